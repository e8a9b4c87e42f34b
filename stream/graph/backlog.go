package graph

import (
	"fmt"
	"slices"

	"github.com/dosh-db/dosh/runtime/value"
)

// maxBacklogRows bounds the rows that one join buffers until it is built.
const maxBacklogRows = 1_000_000

// joinBacklog is the input of a join that cannot be built until the first row of each dynamic input has determined its
// types. It is part of the node's state.
type joinBacklog struct {
	batches  []portRows
	rowCount int
	// schemas holds the columns of each port's first batch.
	schemas [2]value.Schema
}

type portRows struct {
	port int
	rows *value.Table
}

func (q *joinBacklog) addRows(port int, rows *value.Table) {
	if q.schemas[port].Types == nil {
		q.schemas[port] = rows.Schema()
	}
	q.batches, q.rowCount = append(q.batches, portRows{port, rows}), q.rowCount+rows.Len()
}

func (q *joinBacklog) clone() joinBacklog {
	return joinBacklog{slices.Clip(q.batches), q.rowCount, q.schemas}
}

func (q *joinBacklog) encode(e *value.Encoder) {
	e.Int(len(q.batches))
	for _, b := range q.batches {
		e.Int(b.port)
		e.Table(b.rows)
	}
}

func decodeBacklog(d *value.Decoder, portCount int) (q joinBacklog) {
	for range d.Count(2) {
		if port, rows := d.Int(), d.Table(); d.Require(port >= 0 && port < portCount, "port of buffered rows") {
			q.addRows(port, rows)
		}
	}
	return q
}

// canReleaseBacklog reports whether a node has buffered rows that it can process now.
func (n *node) canReleaseBacklog() bool {
	return n.backlog.rowCount > 0 && n.findInputs() != nil
}

// bufferInput adds rows to a join's backlog, and processes that once the input types are known.
func (ex *executor) bufferInput(e edge, rows *value.Table) error {
	n := e.to
	// A cell may be an engine's state, which can change while the rows wait.
	rows, err := value.DeepCopyCells(rows.Snapshot())
	if err != nil {
		return &nodeError{node: n, err: err}
	}
	if n.backlog.addRows(e.port, rows); n.canReleaseBacklog() {
		return ex.releaseBacklog(n)
	}
	if n.backlog.rowCount > maxBacklogRows {
		return &nodeError{node: n, err: fmt.Errorf("more than %d rows are buffered until its other input has a first row, which gives that input's types; "+
			"cast the results of the step before that input, as in double(x)", maxBacklogRows)}
	}
	return nil
}

// releaseBacklog builds a join if necessary, and passes it the buffered rows in order.
func (ex *executor) releaseBacklog(n *node) error {
	if err := ex.ensureEngines(n, n.findInputs()...); err != nil {
		return err
	}
	batches := n.backlog.batches
	n.backlog = joinBacklog{}
	for _, b := range batches {
		if err := ex.receiveBatch(edge{n, b.port}, batch{rows: b.rows}); err != nil {
			return err
		}
	}
	return nil
}

// mustBuffer reports whether a node's input has to go through its backlog.
func (n *node) mustBuffer() bool {
	return len(n.Inputs) > 1 && n.engines == nil || n.backlog.rowCount > 0
}
