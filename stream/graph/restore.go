package graph

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/engine"
	"github.com/dosh-db/dosh/stream/state"
)

// unmatchedState names the saved state that matches nothing in a version.
type unmatchedState struct {
	names []string
	// ambiguous names the engines among them whose state more than one new engine might own.
	ambiguous []string
	// unsaved names the state of matched engines that the snapshot lacks.
	unsaved []string
	// auxiliary names the unmatched auxiliary entries of matched engines. An upgrade discards them.
	auxiliary []string
}

func (u *unmatchedState) addEntries(owner string, entries []string) {
	u.names = appendEntryNames(u.names, owner, entries)
}

// appendEntryNames skips duplicates, since each partition of a node has the same entries.
func appendEntryNames(names []string, owner string, entries []string) []string {
	for _, entry := range entries {
		if text := entry + " of " + owner; !slices.Contains(names, text) {
			names = append(names, text)
		}
	}
	return names
}

// checkOwnVersion returns the warnings or the error for a snapshot that was restored into the version that saved it.
// Everything matches then, unless an earlier release planned that version's metrics incorrectly.
func (u *unmatchedState) checkOwnVersion() (warnings []string, err error) {
	if len(u.unsaved) > 0 {
		warnings = append(warnings, "its plan has changed, so earlier results may be wrong; this state was not saved before, and starts empty: "+strings.Join(u.unsaved, "; "))
	}
	if len(u.names) > 0 {
		warnings = append(warnings, "its plan has changed; this saved state is no longer used: "+strings.Join(u.names, "; "))
	}
	if warnings == nil && len(u.auxiliary) > 0 {
		err = fmt.Errorf("this build has no state that matches the saved %s", strings.Join(u.auxiliary, "; "))
	}
	return warnings, err
}

// restoreState loads into a new executor whatever matches of s, which may be of another version. With convertsTypes, an
// engine whose input has become wider is restored in the saved types and then rebuilt.
func (ex *executor) restoreState(s *executorState, convertsTypes bool) (*unmatchedState, error) {
	matching, labels, unmatched := matchNodes(&s.version.Definition, &ex.version.Definition), s.version.Labels(), &unmatchedState{}
	matching.pairStateless(s)
	heap, err := ex.mainThread().NewHeapReader(s.listHeapSegments())
	if err != nil {
		return nil, err
	}
	restorations := make([][]*engine.Restoration, len(ex.nodes))
	for i, oldIndex := range matching.oldIndexes {
		if oldIndex < 0 {
			continue
		}
		n, saved := ex.nodes[i], s.nodes[oldIndex]
		if matching.isMatched[oldIndex], err = n.restorePartitionCount(ex.mainThread(), s, oldIndex, convertsTypes); err != nil {
			return nil, fmt.Errorf("restoring %s: %w", n.label, err)
		} else if !matching.isMatched[oldIndex] {
			continue
		}
		n.timer, n.backlog = saved.timer, saved.backlog.clone()
		for partition, entries := range saved.partitions {
			restorations[i] = append(restorations[i], n.engines[partition].NewRestoration(ex.mainThread(), heap, entries))
		}
	}
	for i, n := range ex.nodes {
		for _, r := range restorations[i] {
			unmatchedNames, err := r.Load()
			if err != nil {
				return nil, fmt.Errorf("restoring %s: %w", n.label, err)
			}
			unmatched.addEntries(labels[matching.oldIndexes[i]], unmatchedNames)
			unmatched.unsaved = appendEntryNames(unmatched.unsaved, n.label, r.Unsaved)
			unmatched.auxiliary = appendEntryNames(unmatched.auxiliary, n.label, r.Discarded)
		}
		if inputs := n.findInputs(); convertsTypes && n.Op == OpEngine && n.engines != nil && inputs != nil &&
			!equalSchemas(inputs, n.engines[0].Inputs()) && equalSchemas(narrowInputs(inputs, n.engines[0].Inputs()), n.engines[0].Inputs()) {
			if err := n.rebuildEngines(ex.mainThread(), inputs); err != nil {
				return nil, err
			}
		}
	}
	for i, saved := range s.nodes {
		if names := saved.listStateNames(); !matching.isMatched[i] && len(names) > 0 {
			if unmatched.addEntries(labels[i], names); matching.isAmbiguous[i] {
				unmatched.ambiguous = append(unmatched.ambiguous, labels[i])
			}
		}
	}
	for _, call := range s.pendingCalls {
		if nextIndex := slices.Index(matching.oldIndexes, call.node); nextIndex >= 0 && matching.isMatched[call.node] {
			ex.pendingCalls = append(ex.pendingCalls, pendingCall{nextIndex, call.rows})
		} else if call.rows != nil {
			unmatched.addEntries(labels[call.node], []string{"the undelivered rows"})
		}
	}
	ex.markPerAppendSources()
	ex.restoreRowCounts(s)
	return unmatched, ex.restoreShared(s, heap, unmatched)
}

func (s *executorState) listHeapSegments() [][]byte {
	segments := slices.Clone(s.sharedHeap)
	for _, n := range s.nodes {
		for _, entries := range n.partitions {
			segments = append(segments, state.ListHeapSegments(entries)...)
		}
	}
	return segments
}

// pairStateless finds successors for the engines whose only state is what their code has captured, such as a map. The
// rules are tried in order, and each applies if it leaves one candidate.
func (m *nodeMatching) pairStateless(s *executorState) {
	sameCode := func(old, next int) bool { return m.old.Nodes[old].Digest == m.next.Nodes[next].Digest }
	samePosition := func(old, next int) bool {
		return m.oldLineages[old].inputHash == m.nextLineages[next].inputHash && m.hasSameSinks(old, next)
	}
	both := func(old, next int) bool { return sameCode(old, next) && samePosition(old, next) }
	for _, isSuccessor := range []func(old, next int) bool{both, sameCode, samePosition, m.hasSameSinks} {
		for old, saved := range s.nodes {
			if m.isMatched[old] || !m.old.Nodes[old].Stateless || len(saved.listStateNames()) == 0 {
				continue
			}
			var candidates []int
			for next := range m.next.Nodes {
				if n := &m.next.Nodes[next]; m.oldIndexes[next] < 0 && n.Stateless && n.Kind == m.old.Nodes[old].Kind && isSuccessor(old, next) {
					candidates = append(candidates, next)
				}
			}
			if m.isAmbiguous[old] = len(candidates) > 1; len(candidates) == 1 {
				m.pairNodes(old, candidates[0])
			}
		}
	}
}

// isInexact reports whether a node is partitioned although that changes its results, as in a format 1 version.
func (n *node) isInexact() bool {
	return len(n.engines) > 1 && n.partitioning == engine.Unpartitionable
}

// restorePartitionCount gives the node as many engines as the saved node oldIndex has, and reports whether it can. The
// states of several engines cannot be merged, nor can that of one be split.
func (n *node) restorePartitionCount(th *interp.Thread, s *executorState, oldIndex int, convertsTypes bool) (isRestorable bool, err error) {
	old, saved := &s.version.Nodes[oldIndex], s.nodes[oldIndex]
	hasSameParallelism := max(n.Parallelism, 1) == max(old.Parallelism, 1) && (n.Parallelism <= 1 || n.Column == old.Column)
	// One engine's state matches any parallelize, but the replayed activation of a format 1 version must drop it again.
	if n.Type() != old.Type() || !hasSameParallelism && (len(saved.partitions) > 1 || !n.version.SerialResults) {
		return false, nil
	}
	if len(saved.partitions) == 0 {
		return true, nil
	}
	inputs := n.version.listDeclaredInputs(n.Node)
	if n.engines == nil || equalSchemas(inputs, s.version.listDeclaredInputs(old)) {
		inputs = saved.inputs // real rows have determined or widened them
	} else if convertsTypes {
		inputs = narrowInputs(inputs, saved.inputs)
	}
	if n.engines == nil || !equalSchemas(inputs, n.engines[0].Inputs()) {
		if err := n.buildEngines(th, inputs); err != nil {
			return false, err
		}
	}
	hasState, isUpgrade := len(saved.listStateNames()) > 0, s.version != n.version
	switch {
	case len(saved.partitions) == len(n.engines):
		return true, nil
	case isUpgrade && !hasState:
		return false, nil
	case len(saved.partitions) == 1:
		n.engines, n.isPartitioned = n.engines[:1], false
		return true, nil
	case len(saved.partitions) != n.Parallelism:
		return false, fmt.Errorf("%w: the snapshot has %d partitions, but the node has %d", value.ErrMalformed, len(saved.partitions), n.Parallelism)
	case isUpgrade && (!saved.isInexact || n.engines[0].Inputs()[0].Index(n.Column) < 0):
		return false, nil
	default:
		return true, n.addPartitions(th)
	}
}

func (n nodeState) listStateNames() []string {
	var names []string
	for _, entries := range n.partitions {
		names = append(names, state.ListPrimaryNames(entries)...)
	}
	if n.backlog.rowCount > 0 {
		names = append(names, "the buffered input rows")
	}
	return names
}

// listContents names everything in s.
func (s *executorState) listContents() []string {
	var all unmatchedState
	for i, label := range s.version.Labels() {
		all.addEntries(label, s.nodes[i].listStateNames())
	}
	for _, v := range s.version.Shared {
		all.names = append(all.names, "shared variable "+v.Name)
	}
	if len(s.pendingCalls) > 0 {
		all.names = append(all.names, "undelivered calls of function sinks and timers")
	}
	return all.names
}

// restoreRowCounts restores the counts of the nodes that are not engines. A format 1
// snapshot has none, so there they follow from those of the adjacent engines.
func (ex *executor) restoreRowCounts(s *executorState) {
	if s.version != ex.version {
		return
	}
	for i, n := range ex.nodes {
		switch {
		case s.nodes[i].rowCount != unknownRowCount:
			n.rowCount = s.nodes[i].rowCount
		case n.Op == OpEngine:
			n.rowCount = ex.getStats(n).RowsOut
		case n.Op == OpSource:
			n.rowCount = ex.countConsumedRows(n)
		default:
			n.rowCount = ex.nodes[n.Inputs[0]].rowCount
		}
	}
}

// countConsumedRows returns the highest row count that an engine has received from a node, directly or through nodes
// that are not engines.
func (ex *executor) countConsumedRows(from *node) (rowCount int64) {
	for _, e := range from.consumers {
		stats := ex.getStats(e.to)
		switch {
		case e.to.Op != OpEngine:
			rowCount = max(rowCount, ex.countConsumedRows(e.to))
		case e.port == 0:
			rowCount = max(rowCount, stats.RowsIn-stats.RightRows)
		default:
			rowCount = max(rowCount, stats.RightRows)
		}
	}
	return rowCount
}

func (ex *executor) restoreShared(s *executorState, heap *value.HeapReader, unmatched *unmatchedState) error {
	d := heap.Decoder(s.shared)
	for _, old := range s.version.Shared {
		x := d.Value()
		if index := slices.IndexFunc(ex.version.Shared, func(v Variable) bool { return v.Name == old.Name && v.Signature == old.Signature }); index >= 0 {
			ex.shared.values[index] = x
		} else {
			unmatched.names = append(unmatched.names, "shared variable "+old.Name)
		}
	}
	return d.Err()
}
