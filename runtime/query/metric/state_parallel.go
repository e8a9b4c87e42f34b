package metric

import (
	"slices"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/parallel"
	"github.com/dosh-db/dosh/runtime/value"
)

// chunkRows is the number of rows that are computed at a time, so that intermediate columns stay in the CPU cache.
const chunkRows = 1 << 14

// addInParallel is Add in chunks, with the aggregates partitioned among workers.
func (s *State) addInParallel(th *interp.Thread, rows *value.Table, g kernel.Groups) error {
	partitions := s.plan.partitionSteps(parallel.WorkerCount(rows.Len()))
	return th.RunParallel(len(partitions), func(th *interp.Thread, partition int) error {
		worker := &State{plan: s.plan, kernels: s.kernels, values: make([]value.Value, len(s.values))}
		neededColumns, columns := getColumnIndexes(partitions[partition]), make([]*value.Vector, len(rows.Columns()))
		for lo := 0; lo < rows.Len(); lo += chunkRows {
			if err := th.Interrupted(); err != nil {
				return err
			}
			hi := min(lo+chunkRows, rows.Len())
			for _, index := range neededColumns {
				columns[index] = rows.Columns()[index].Slice(lo, hi)
			}
			if err := worker.evalNodes(th, partitions[partition], columns, hi-lo, g.Slice(lo, hi)); err != nil {
				return err
			}
		}
		return nil
	})
}

// partitionSteps splits the row steps into lists that have no kernel in common.
func (p *Plan) partitionSteps(workers int) [][]*node {
	workers = min(workers, len(p.kernels))
	if workers < 2 || slices.ContainsFunc(p.kernels, func(k kernelCall) bool { return k.isSeries }) {
		return [][]*node{p.rowSteps}
	}
	partitions := make([][]*node, workers)
	for i, k := range p.kernels {
		partitions[i%workers] = append(partitions[i%workers], k.node)
	}
	for i, roots := range partitions {
		partitions[i] = p.collectDependencies(roots, nil)
	}
	return partitions
}
