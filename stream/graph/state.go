package graph

import (
	"errors"
	"slices"
	"time"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/engine"
	"github.com/dosh-db/dosh/stream/state"
)

// executorState is a copy of an executor's state at one instant. Its encoding is stored.
type executorState struct {
	version *Version
	nodes   []nodeState
	shared  []byte // the shared variables, in one message
	// sharedHeap holds the heap segments that they have added. The other segments are entries of engines.
	sharedHeap   [][]byte
	pendingCalls []pendingCall
}

type nodeState struct {
	inputs     []value.Schema
	partitions [][]state.Entry
	timer      timerState
	backlog    joinBacklog
	// rowCount is unknownRowCount in a format 1 snapshot.
	rowCount int64
	// isInexact marks partitions whose results differ from those of one engine. It is not stored.
	isInexact bool
}

const unknownRowCount = -1

// saveError is a value in the state that cannot be stored.
type saveError struct {
	// node is nil for a shared variable.
	node *node
	err  error
}

func (e *saveError) Error() string {
	if e.node == nil {
		return "orcaObj: " + e.err.Error()
	}
	return e.node.label + ": " + e.err.Error()
}

func (e *saveError) Unwrap() error { return e.err }

// saveState copies the state into buffer, and allocates once that is full.
func (ex *executor) saveState(buffer []byte) (*executorState, error) {
	s := &executorState{version: ex.version, nodes: make([]nodeState, len(ex.nodes)), pendingCalls: slices.Clone(ex.pendingCalls)}
	w := engine.NewStateWriter(ex.mainThread(), buffer)
	for i, n := range ex.nodes {
		saved := &s.nodes[i]
		saved.timer, saved.rowCount, saved.isInexact = n.timer, n.rowCount, n.isInexact()
		saved.backlog = n.backlog.clone()
		for _, e := range n.engines {
			entries, err := w.SaveEngine(e)
			if err != nil {
				return nil, &saveError{n, err}
			}
			saved.inputs, saved.partitions = e.Inputs(), append(saved.partitions, entries)
		}
	}
	var err error
	if s.shared, s.sharedHeap, err = w.SaveValues(ex.shared.values); err != nil {
		return nil, &saveError{nil, err}
	}
	for hasGrown := true; hasGrown; {
		hasGrown = false
		for i, n := range ex.nodes {
			for partition, e := range n.engines {
				entries, err := w.SaveAliasedCaptures(e)
				if err != nil {
					return nil, &saveError{n, err}
				}
				s.nodes[i].partitions[partition], hasGrown = append(s.nodes[i].partitions[partition], entries...), hasGrown || len(entries) > 0
			}
		}
	}
	return s, nil
}

// checkSavable fails the work that began at a node, if a function has stored
// a handle in the state. A replay is not checked: its steps are committed.
func (ex *executor) checkSavable(from *node) error {
	if !ex.shared.hasNewHandle.Load() {
		return nil
	}
	if ex.shared.hasNewHandle.Store(false); ex.isReplaying() {
		return nil
	}
	_, err := ex.saveState(nil)
	if cause, ok := errors.AsType[*saveError](err); ok && cause.node != nil {
		return &nodeError{node: cause.node, err: cause.err}
	} else if err != nil {
		return &nodeError{node: from, err: err}
	}
	return nil
}

// estimateSize returns approximately how many bytes encode writes.
func (s *executorState) estimateSize() int {
	const overheadBytes = 256
	total := len(s.shared) + overheadBytes
	for _, segment := range s.sharedHeap {
		total += len(segment) + overheadBytes
	}
	for _, n := range s.nodes {
		total += overheadBytes
		for _, entry := range slices.Concat(n.partitions...) {
			total += len(entry.Name) + len(entry.Signature) + len(entry.Data) + overheadBytes
		}
	}
	return total
}

func (s *executorState) encode(w *value.Encoder) {
	for _, n := range s.nodes {
		w.Int(len(n.inputs))
		for _, input := range n.inputs {
			w.Schema(input)
		}
		w.Int(len(n.partitions))
		for _, entries := range n.partitions {
			state.WriteEntries(w, entries)
		}
		if w.Bool(!n.timer.due.IsZero()); !n.timer.due.IsZero() {
			w.Long(n.timer.due.UnixNano())
		}
		w.Bool(n.timer.isPaused)
	}
	value.EncodeSlice(w, s.shared)
	w.Int(len(s.pendingCalls))
	for _, call := range s.pendingCalls {
		w.Int(call.node)
		if w.Bool(call.rows != nil); call.rows != nil {
			w.Table(call.rows)
		}
	}
	// Format 1 ends here.
	w.Int(len(s.sharedHeap))
	for _, segment := range s.sharedHeap {
		value.EncodeSlice(w, segment)
	}
	for _, n := range s.nodes {
		w.Long(n.rowCount)
	}
	for _, n := range s.nodes {
		n.backlog.encode(w)
	}
}

func decodeState(r *value.Decoder, v *Version) (*executorState, error) {
	s := &executorState{version: v, nodes: make([]nodeState, len(v.Nodes))}
	for i := range s.nodes {
		n := &s.nodes[i]
		for range r.Count(1) {
			n.inputs = append(n.inputs, r.Schema())
		}
		for range r.Count(1) {
			n.partitions = append(n.partitions, state.ReadEntries(r))
		}
		if r.Bool() {
			n.timer.due = time.Unix(0, r.Long())
		}
		n.timer.isPaused, n.rowCount = r.Bool(), unknownRowCount
	}
	s.shared = r.View()
	for range r.Count(2) {
		call := pendingCall{node: r.Int()}
		if r.Bool() {
			call.rows = r.Table()
		}
		if r.Require(call.node >= 0 && call.node < len(v.Nodes), "node index of a pending call") {
			s.pendingCalls = append(s.pendingCalls, call)
		}
	}
	if r.Remaining() > 0 {
		for range r.Count(1) {
			s.sharedHeap = append(s.sharedHeap, r.View())
		}
		for i := range s.nodes {
			s.nodes[i].rowCount = r.Long()
		}
	}
	for i := 0; i < len(s.nodes) && r.Remaining() > 0; i++ {
		s.nodes[i].backlog = decodeBacklog(r, len(v.Nodes[i].Inputs))
	}
	r.Require(r.Remaining() == 0, "trailing bytes after a snapshot")
	return s, r.Err()
}

// viewState returns the state as a script sees it: a value for each engine, and the shared variables under orcaObj.
func (ex *executor) viewState(th *interp.Thread) (*value.Dict, error) {
	all := value.Record(nil, nil)
	all.Ordered = true
	for _, n := range ex.nodes {
		if n.Stateless || n.engines == nil {
			continue
		}
		x, err := viewPartitions(th, n.engines)
		if err != nil {
			return nil, err
		}
		all.Put(n.label, x)
	}
	if len(ex.shared.variables) > 0 {
		shared := value.Record(nil, nil)
		for i, v := range ex.shared.variables {
			shared.Put(v.Name, ex.shared.values[i])
		}
		all.Put("orcaObj", shared.Value())
	}
	return all, nil
}

// viewPartitions concatenates the partitions' views if they are tables, and otherwise returns a tuple of them.
func viewPartitions(th *interp.Thread, engines []*engine.Engine) (x value.Value, err error) {
	views, tables := make([]value.Value, len(engines)), make([]*value.Table, len(engines))
	for partition, e := range engines {
		view, viewErr := e.View(th)
		views[partition], tables[partition], err = view, view.Table(), errors.Join(err, viewErr)
	}
	if err != nil || len(views) == 1 {
		return views[0], err
	}
	if slices.Contains(tables, nil) {
		return value.Tuple(views...).Value(), nil
	}
	joined, err := value.Concat(tables...)
	if err != nil {
		return x, err
	}
	return joined.Value(), nil
}
