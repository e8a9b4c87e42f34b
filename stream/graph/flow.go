package graph

import (
	"errors"
	"fmt"

	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/engine"
	"github.com/dosh-db/dosh/stream/table"
)

// processRun passes a run of a source's appends through the graph.
func (ex *executor) processRun(s *source, run table.ReadResult) error {
	if len(run.Ends) == 1 {
		return ex.processBatch(s, batch{rows: run.Rows}, run.Offset)
	}
	if !s.isPerAppend && ex.metadata.progress.findSuppressedSinks(s, run.Offset) == nil {
		return ex.processBatch(s, batch{run.Rows, run.Ends}, run.Offset)
	}
	start := 0
	for _, end := range run.Ends {
		if err := ex.processBatch(s, batch{rows: run.Rows.Slice(start, int(end))}, run.Offset+int64(start)); err != nil {
			return err
		}
		start = int(end)
	}
	return nil
}

// processBatch passes b, which starts at offset in the table of s, through the graph.
func (ex *executor) processBatch(s *source, b batch, offset int64) error {
	b.rows = s.narrowRows(b.rows)
	ex.outputs.suppressedSinks, ex.isMerged = ex.metadata.progress.findSuppressedSinks(s, offset), b.ends != nil
	err := ex.emitBatch(s.node, b)
	ex.outputs.suppressedSinks, ex.isMerged = nil, false
	if err == nil {
		err = ex.checkSavable(s.node)
	}
	if nodeErr, ok := errors.AsType[*nodeError](err); ok {
		first, last := offset, offset+int64(b.rows.Len())-1
		if rowErr, ok := errors.AsType[*engine.RowError](nodeErr.err); ok {
			if nodeErr.err = rowErr.Err; nodeErr.rows == b.rows {
				first = offset + int64(rowErr.Row)
				last = first
			}
		}
		if nodeErr.location = fmt.Sprintf(" on row %d of %s", first, s.node.Name); last > first {
			nodeErr.location = fmt.Sprintf(" on rows %d to %d of %s", first, last, s.node.Name)
		}
	}
	return err
}

// emitBatch passes a node's output to its consumers.
func (ex *executor) emitBatch(from *node, b batch) error {
	if b.rows == nil || b.rows.Len() == 0 {
		return nil
	}
	from.rowCount += int64(b.rows.Len())
	for _, e := range from.consumers {
		if err := ex.receiveBatch(e, b); err != nil {
			return err
		}
	}
	return nil
}

func (ex *executor) receiveBatch(e edge, b batch) (err error) {
	n := e.to
	if n.mustBuffer() {
		return ex.bufferInput(e, b.rows)
	}
	if n.Op == OpEngine {
		if n.engines == nil {
			err = ex.ensureEngines(n, b.rows.Schema())
		} else {
			b.rows, err = ex.conformInput(e, b.rows)
		}
		if err != nil {
			return err
		}
	}
	switch {
	case n.isPartitioned || n.Op == OpParallelize && !ex.version.SerialResults:
		return ex.partitionRows(e, b)
	case n.Op == OpEngine:
		out, err := n.engines[0].Process(ex.mainThread(), e.port, b.rows)
		if err != nil {
			return &nodeError{node: n, rows: b.rows, err: err}
		}
		b = b.deriveOutput(out, n.engines[0].Origins())
	case n.output != nil:
		if err := ex.outputs.collectRows(n, b); err != nil {
			return err
		}
	}
	return ex.emitBatch(n, b)
}

// ensureEngines builds the engines of a node whose input types only real rows could determine.
func (ex *executor) ensureEngines(n *node, inputs ...value.Schema) error {
	if n.engines != nil || n.Op != OpEngine {
		return nil
	}
	if err := n.buildEngines(ex.mainThread(), inputs); err != nil {
		return &nodeError{node: n, err: err}
	}
	ex.markPerAppendSources()
	return nil
}

// forEachPartition calls process on each of a node's engines, and emits the results.
func (ex *executor) forEachPartition(n *node, process func(partition int, e *engine.Engine) (*value.Table, error)) error {
	batches := make([]partitionBatch, len(n.engines))
	for partition, e := range n.engines {
		var err error
		if batches[partition].rows, err = process(partition, e); err != nil {
			return &nodeError{node: n, err: err}
		}
	}
	switch {
	case n.engines == nil:
		return nil
	case n.isPartitioned:
		return ex.emitPartitions(n, batches, nil)
	default:
		return ex.emitBatch(n, batch{rows: batches[0].rows})
	}
}
