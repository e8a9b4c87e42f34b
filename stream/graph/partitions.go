package graph

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/engine"
)

// minParallelRows is the row count below which dispatching to other threads costs more than it saves.
const minParallelRows = 256

// partitionBatch is one partition's rows of a batch.
type partitionBatch struct {
	rows *value.Table
	// origins holds, for each row, the row of the unsplit batch that caused it. It is nil if that is not known.
	origins []int32
}

func (p partitionBatch) rowCount() int {
	if p.rows == nil {
		return 0
	}
	return p.rows.Len()
}

func countRows(batches []partitionBatch) (total int) {
	for _, p := range batches {
		total += p.rowCount()
	}
	return total
}

// splitRows assigns rows to the node's partitions by its Column. Null keys go to partition 0, if the version keeps them.
func (n *node) splitRows(rows *value.Table) ([]partitionBatch, error) {
	keys := rows.Column(n.Column)
	if keys == nil {
		return nil, value.NoColumn(rows.Names(), n.Column)
	}
	batches, averageRows := make([]partitionBatch, n.Parallelism), rows.Len()/n.Parallelism
	for row, partition := range n.partitioner.assignPartitions(keys, n.Parallelism) {
		if partition == noPartition {
			if partition = 0; !n.version.SerialResults {
				continue
			}
		}
		p := &batches[partition]
		if p.origins == nil {
			p.origins = make([]int32, 0, averageRows+averageRows/4+1)
		}
		p.origins = append(p.origins, int32(row))
	}
	for partition, p := range batches {
		if p.origins != nil {
			batches[partition].rows = rows.Take(p.origins)
		}
	}
	return batches, nil
}

const noPartition = -1

// partitioner finds the partition of each key. It hashes each name of a SYMBOL dictionary once.
type partitioner struct {
	symbols         *value.Symbols
	partitionByCode []int16 // for each code, its partition plus two; zero if not computed yet
	partitions      []int16
}

// assignPartitions returns each row's partition. The result is valid until the next call.
func (p *partitioner) assignPartitions(keys *value.Vector, count int) []int16 {
	p.partitions = slices.Grow(p.partitions[:0], keys.Len())[:keys.Len()]
	symbols := keys.Symbols()
	if symbols == nil || symbols != p.symbols && symbols.Len() > 4*keys.Len() {
		for row := range p.partitions {
			p.partitions[row] = hashToPartition(keys.At(row), count)
		}
		return p.partitions
	}
	if symbols != p.symbols {
		p.symbols, p.partitionByCode = symbols, p.partitionByCode[:0]
	}
	p.partitionByCode = append(p.partitionByCode, make([]int16, symbols.Len()-len(p.partitionByCode))...)
	for row, code := range value.Data[int32](keys) {
		if p.partitionByCode[code] == 0 {
			p.partitionByCode[code] = hashToPartition(keys.At(row), count) + 2
		}
		p.partitions[row] = p.partitionByCode[code] - 2
	}
	return p.partitions
}

// hashToPartition is part of the stored format: a key's saved state is in the partition that it returned.
func hashToPartition(key value.Value, count int) int16 {
	var bits uint64
	switch t := key.Type(); {
	case key.IsNull():
		return noPartition
	case t.IsCounted():
		bits = uint64(key.RawLong())
	case t.IsFloating():
		bits = math.Float64bits(key.RawDouble() + 0) // adding zero makes -0 equal 0
	default:
		text := value.ScalarText(key)
		for i := range len(text) {
			bits = (bits ^ uint64(text[i])) * 0x100000001b3
		}
	}
	return int16((bits ^ bits>>32) * 0x9e3779b97f4a7c15 >> 32 * uint64(count) >> 32)
}

// partitionRows splits rows for a partitioned engine, or for the parallelize of a format 1 version. The right side of a
// join is broadcast to every partition, unless its rows can match only in one.
func (ex *executor) partitionRows(e edge, b batch) error {
	n, rows := e.to, b.rows
	if e.port > 0 && !n.joinsOnPartitionColumn() {
		return ex.processPartitions(e, slices.Repeat([]partitionBatch{{rows, value.RowRange(0, rows.Len())}}, n.Parallelism), b.ends)
	}
	batches, err := n.splitRows(rows)
	switch {
	case err != nil:
		return &nodeError{node: n, err: err}
	case n.Op == OpEngine:
		return ex.processPartitions(e, batches, b.ends)
	default:
		return ex.emitPartitions(n, batches, b.ends)
	}
}

func (n *node) joinsOnPartitionColumn() bool {
	matching := n.engines[0].Spec().Arg("matchingColumn")
	return matching.Type().IsText() && value.ColumnIndex(value.AsVector(matching).Strings(), n.Column) >= 0
}

// mergePartitions concatenates the partitions, in the order of a single thread where that is known. ends divides the
// unsplit batch into appends.
func mergePartitions(batches []partitionBatch, ends []int32) (batch, error) {
	var tables []*value.Table
	var order []int32
	for _, p := range batches {
		if p.rowCount() > 0 {
			tables, order = append(tables, p.rows), append(order, p.origins...)
		}
	}
	if len(tables) == 0 {
		return batch{}, nil
	}
	rows, err := concatWidened(tables)
	if err != nil || len(order) != rows.Len() {
		return batch{rows: rows}, err
	}
	if len(tables) > 1 {
		rows = rows.Take(sortByOrigin(order))
	}
	if ends != nil {
		slices.Sort(order)
		ends = mapAppendEnds(order, ends)
	}
	return batch{rows, ends}, nil
}

// sortByOrigin is a stable counting sort of row numbers.
func sortByOrigin(order []int32) []int32 {
	starts := make([]int32, slices.Max(order)+2)
	for _, origin := range order {
		starts[origin+1]++
	}
	for i := 1; i < len(starts); i++ {
		starts[i] += starts[i-1]
	}
	rows := make([]int32, len(order))
	for row, origin := range order {
		rows[starts[origin]] = int32(row)
		starts[origin]++
	}
	return rows
}

// emitPartitions passes the output of a parallel node to its consumers.
func (ex *executor) emitPartitions(from *node, batches []partitionBatch, ends []int32) error {
	total := countRows(batches)
	if from.rowCount += int64(total); total == 0 {
		return nil
	}
	for _, e := range from.consumers {
		if err := ex.receivePartitions(from, e, batches, ends); err != nil {
			return err
		}
	}
	return nil
}

// receivePartitions keeps the rows partitioned if the consumer has the same partitioning, and otherwise merges them.
func (ex *executor) receivePartitions(from *node, e edge, batches []partitionBatch, ends []int32) error {
	n, isFormat1 := e.to, !ex.version.SerialResults
	if n.Op == OpTimer && isFormat1 {
		return ex.emitPartitions(n, batches, ends)
	}
	if n.Op == OpEngine && n.engines == nil && !n.mustBuffer() {
		if err := ex.ensureEngines(n, batches[slices.IndexFunc(batches, func(p partitionBatch) bool { return p.rowCount() > 0 })].rows.Schema()); err != nil {
			return err
		}
	}
	// An engine that is not keyed by the column may have changed its values.
	isSplitByColumn := isFormat1 || from.partitioning == engine.PartitionedByKey
	if isSplitByColumn && n.isPartitioned && !n.mustBuffer() && n.Parallelism == from.Parallelism && strings.EqualFold(n.Column, from.Column) &&
		(e.port == 0 || n.joinsOnPartitionColumn()) {
		conformed, err := ex.conformPartitions(e, batches)
		if err != nil {
			return err
		}
		return ex.processPartitions(e, conformed, ends)
	}
	b, err := mergePartitions(batches, ends)
	if err != nil {
		return &nodeError{node: from, err: err}
	}
	return ex.receiveBatch(e, b)
}

func (ex *executor) processPartitions(e edge, batches []partitionBatch, ends []int32) error {
	n := e.to
	if err := n.alignPartitions(batches); err != nil {
		return &nodeError{node: n, err: err}
	}
	// Partitions that could access a shared variable run sequentially, so that a replay gives the same result.
	isParallel := (countRows(batches) >= minParallelRows || n.remotes != nil) && len(ex.version.Shared) == 0
	results, errs := make([]partitionBatch, len(batches)), make([]error, len(batches))
	var goroutines sync.WaitGroup
	ex.partitionRounds++
	for partition, p := range batches {
		process := func() { results[partition], errs[partition] = ex.processPartition(e, partition, p) }
		switch {
		case p.rowCount() == 0:
		case isParallel:
			goroutines.Go(process)
		default:
			process()
		}
	}
	goroutines.Wait()
	if err := cmp.Or(errs...); err != nil {
		return &nodeError{node: n, err: err}
	}
	return ex.emitPartitions(n, results, ends)
}

// alignPartitions aligns every partition's windows to the first row of the unsplit batch, as a single thread would.
func (n *node) alignPartitions(batches []partitionBatch) error {
	// In a format 1 version each partition of an anomaly detection engine has its own origin.
	if !slices.ContainsFunc(n.engines, (*engine.Engine).NeedsAlignment) || n.Kind == "anomalyDetectionEngine" && !n.version.SerialResults {
		return nil
	}
	all, err := mergePartitions(batches, nil)
	if all.rows != nil {
		for _, e := range n.engines {
			e.AlignWindows(all.rows)
		}
	}
	return err
}

func (ex *executor) processPartition(e edge, partition int, in partitionBatch) (partitionBatch, error) {
	rows, origins, err := ex.runPartition(e.to, partition, PartitionInput{Port: e.port, Rows: in.rows})
	out := partitionBatch{rows: rows}
	if err != nil || out.rowCount() == 0 || in.origins == nil {
		return out, err
	}
	switch {
	case len(origins) == out.rowCount():
		out.origins = make([]int32, len(origins))
		for i, origin := range origins {
			out.origins[i] = in.origins[min(max(int(origin), 0), in.rowCount()-1)]
		}
	case out.rowCount() == in.rowCount():
		out.origins = in.origins
	}
	return out, nil
}
