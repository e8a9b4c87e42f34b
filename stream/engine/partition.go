package engine

import (
	"slices"

	"github.com/dosh-db/dosh/runtime/query/metric"
	"github.com/dosh-db/dosh/runtime/value"
)

// Partitioning says whether several instances of an engine, each with the rows of some values of a column, together
// produce the output of a single instance.
type Partitioning int

const (
	// Unpartitionable means that the rows of one value can affect the output for another, or its order.
	Unpartitionable Partitioning = iota
	// PartitionedByKey means that the column is a key of the engine, and of its output.
	PartitionedByKey
	// PartitionedByRow means that each output row depends on one input row. A join needs all right rows in each instance.
	PartitionedByRow
)

// Partitioning returns how the engine can be partitioned by a column of its first input. It needs TrackCaptures.
func (e *Engine) Partitioning(columnName string) Partitioning {
	index := e.inputs[0].Index(columnName)
	// An ANY cell can hold a container that rows of several partitions share.
	mayMutateInput := e.captures.hasMutation && slices.ContainsFunc(e.inputs,
		func(input value.Schema) bool { return slices.Contains(input.Types, value.Any) })
	switch {
	case index < 0 || e.captures.mayBeMutated() || mayMutateInput:
		return Unpartitionable
	case isKeyLocal(e.op, e.spec, index):
		return PartitionedByKey
	case isRowLocal(e.op):
		return PartitionedByRow
	default:
		return Unpartitionable
	}
}

// isKeyLocal reports whether the input column at index is a key, and no option lets one key
// affect another. Timers count as such options: they order their output across keys.
func isKeyLocal(op operator, spec Spec, index int) bool {
	isKey := func(keys *keyTable) bool { return slices.Contains(keys.columns, index) }
	// A purge depends on the fraction of all keys that match its filter.
	isLocal := func(s *keyedMetrics) bool { return isKey(s.keys) && s.purge == nil }
	isMatched := func(j *join) bool {
		return spec.Arg("matchingColumn").Type().IsText() && slices.Contains(j.keyColumns[left], index)
	}
	switch op := op.(type) {
	case *reactiveEngine:
		return isLocal(&op.keyedMetrics)
	case *narrowEngine:
		return isLocal(&op.keyedMetrics)
	case *dualEngine:
		return isLocal(&op.halves[0]) && isLocal(&op.halves[1])
	case *sparseEngine:
		return isKey(op.keys)
	case *timeWindows:
		return isKey(op.keys) && op.arrays == nil && op.forceDelay == disabled && op.updateInterval <= 0 &&
			op.sessionEnd.delay == disabled && op.purgeInterval <= 0
	case *sessionWindows:
		return isKey(op.keys) && op.forceDelay == disabled && op.updateInterval <= 0
	case *thresholdEngine:
		return isKey(op.keys) && op.sessionEndDelay == 0 && !op.resetsDaily
	case *anomalyEngine:
		return isKey(op.keys)
	case *lookupJoin:
		return isMatched(op.join)
	case *semiJoin:
		return isMatched(op.join)
	case *snapshotJoin:
		return isMatched(op.join)
	case asofJoin:
		return isMatched(op.join) && op.delay == disabled && !op.usesSystemTime()
	default:
		return false
	}
}

func isRowLocal(op operator) bool {
	switch op := op.(type) {
	case *rowUDF:
		return len(op.variables) == 0
	case *reactiveEngine:
		return op.purge == nil && !slices.ContainsFunc(op.states, func(s *metric.State) bool { return len(s.Codecs()) > 0 })
	case *lookupJoin:
		return !op.hasMetricState
	default:
		return false
	}
}

// findUnalignedWindows returns the windows of op if their origin depends on a first row that has not arrived.
func findUnalignedWindows(op operator) *timeWindows {
	w, _ := op.(*timeWindows)
	if a, ok := op.(*anomalyEngine); ok {
		w = a.windows
	}
	if w == nil || w.grid == nil || w.isAligned || w.source.isSystemClock() {
		return nil
	}
	return w
}

// NeedsAlignment reports whether AlignWindows would have an effect.
func (e *Engine) NeedsAlignment() bool { return findUnalignedWindows(e.op) != nil }

// AlignWindows sets the origin of the windows as if rows were the first input, unless it is already set.
func (e *Engine) AlignWindows(rows *value.Table) {
	if w := findUnalignedWindows(e.op); w != nil {
		for _, t := range w.source.readTimes(rows) {
			if t >= minTime && t <= maxTime {
				w.alignOrigin(t)
			}
		}
	}
}
