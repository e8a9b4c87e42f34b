package query

import (
	"fmt"
	"slices"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/parallel"
	"github.com/dosh-db/dosh/runtime/query/metric"
	"github.com/dosh-db/dosh/runtime/value"
)

// keyIDs numbers the keys of both sides of a join consistently. A row that cannot match has ID 0.
type keyIDs struct {
	left, right []int32
	count       int // exceeds every id
}

func (j *join) computeKeyIDs(keys []joinKey) keyIDs {
	ids, direct := computeSymbolIDs(keys, j.right.rowCount)
	switch {
	case len(keys) == 0:
		ids = keyIDs{slices.Repeat([]int32{1}, j.left.rowCount), slices.Repeat([]int32{1}, j.right.rowCount), 2}
	case !direct || j.nullsMatch:
		ids = computeHashedIDs(keys, j.nullsMatch)
	}
	ids.left, ids.right = applyMask(ids.left, j.filters[0]), applyMask(ids.right, j.filters[1])
	return ids
}

// computeSymbolIDs uses the right side's dictionary codes as IDs, in which NULL is already 0.
func computeSymbolIDs(keys []joinKey, rightRows int) (keyIDs, bool) {
	if len(keys) != 1 {
		return keyIDs{}, false
	}
	left, right := keys[0].left, keys[0].right
	if left.Symbols() == nil || right.Symbols() == nil || max(left.Symbols().Len(), right.Symbols().Len()) > left.Len()+rightRows+64 {
		return keyIDs{}, false
	}
	ids := keyIDs{value.Data[int32](left), value.Data[int32](right), right.Symbols().Len()}
	if left.Symbols() == right.Symbols() {
		return ids, true
	}
	names := left.Symbols().Names()
	codes := make([]int32, len(names))
	for i, name := range names {
		if code := right.Symbols().Find(name); code > 0 && int(code) < ids.count {
			codes[i] = code
		}
	}
	if !isIdentity(codes) {
		ids.left = takeIndexes(codes, ids.left)
	}
	return ids, true
}

func computeHashedIDs(keys []joinKey, nullsMatch bool) keyIDs {
	var left, right []*value.Vector
	for _, k := range keys {
		left, right = append(left, k.left), append(right, k.right)
	}
	index, rightIDs := value.Group(right...)
	// Adding one maps an unknown key's -1 to 0. A key with a NULL is mapped to 0 too.
	finalIDs := value.RowRange(0, index.Len()+1)
	for _, column := range index.Keys() {
		for id, isNull := range column.NullMask() {
			if isNull == 1 && !nullsMatch {
				finalIDs[id+1] = 0
			}
		}
	}
	ids := keyIDs{index.Find(left, nil), rightIDs, index.Len() + 1}
	for _, side := range [][]int32{ids.left, ids.right} {
		parallel.ForEachRange(parallel.WorkerCount(len(side)), len(side), func(_, lo, hi int) {
			for i, id := range side[lo:hi] {
				side[lo+i] = finalIDs[id+1]
			}
		})
	}
	return ids
}

func applyMask(ids []int32, mask []int8) []int32 {
	if mask == nil {
		return ids
	}
	out := make([]int32, len(ids))
	for i, id := range ids {
		out[i] = id * int32(mask[i]&1)
	}
	return out
}

// buckets lists the rows of one side by the id of their key.
type buckets struct{ rows, starts []int32 }

func newBuckets(ids []int32, count int) buckets {
	layout := metric.NewLayout(kernel.Groups{IDs: ids, Count: count}, len(ids))
	if layout.Rows == nil {
		layout.Rows = value.RowRange(0, len(ids))
	}
	layout.Starts[0] = layout.Starts[1] // id 0 matches nothing
	return buckets{layout.Rows, layout.Starts}
}

func (b buckets) getRows(id int32) []int32 { return b.rows[b.starts[id]:b.starts[id+1]] }

// rowPairs lists matching rows of the two sides.
type rowPairs struct{ left, right []int32 }

// reserveMemory reserves memory for rowCount result rows, as if all columns were gathered.
func (j *join) reserveMemory(th *interp.Thread, rowCount int64) error {
	width := len(j.left.columns) + len(j.right.columns)
	if err := th.ReserveRows(rowCount, slices.Repeat([]value.Type{value.Long}, width+1)); err != nil {
		return fmt.Errorf("the join would return %d rows: %w", rowCount, err)
	}
	return nil
}

// findMatches pairs each probe row with each of its matches, or with -1 if it has none in an outer join.
func (j *join) findMatches(ev *evaluator, probe, build []int32, count int) (probeRows, buildRows []int32, err error) {
	if err := ev.th.Interrupted(); err != nil {
		return nil, nil, err
	}
	b := newBuckets(build, count)
	if j.residual != nil {
		return j.findFilteredMatches(ev, probe, b)
	}
	minMatches, maxMatches := 0, value.MaxLen
	if j.isOuter() {
		minMatches = 1
	}
	if j.kind == interp.LeftSemiJoin {
		maxMatches = 1
	}
	workers := parallel.WorkerCount(len(probe))
	offsets := make([]int64, workers+1)
	parallel.ForEachRange(workers, len(probe), func(w, lo, hi int) {
		var total int64
		for _, id := range probe[lo:hi] {
			total += int64(min(max(len(b.getRows(id)), minMatches), maxMatches))
		}
		offsets[w+1] = total
	})
	for w := range workers {
		offsets[w+1] += offsets[w]
	}
	if err := j.reserveMemory(ev.th, offsets[workers]); err != nil {
		return nil, nil, err
	}
	probeRows, buildRows = make([]int32, offsets[workers]), make([]int32, offsets[workers])
	parallel.ForEachRange(workers, len(probe), func(w, lo, hi int) {
		offset := offsets[w]
		for row, nextCheck := lo, offset+batchRows; row < hi; row++ {
			if offset >= nextCheck {
				if nextCheck = offset + batchRows; ev.th.Context().Err() != nil {
					return
				}
			}
			found := b.getRows(probe[row])
			if len(found) < minMatches {
				probeRows[offset], buildRows[offset] = int32(row), -1
				offset++
			}
			for _, buildRow := range found[:min(len(found), maxMatches)] {
				probeRows[offset], buildRows[offset] = int32(row), buildRow
				offset++
			}
		}
	})
	return probeRows, buildRows, ev.th.Interrupted()
}

func (j *join) isOuter() bool { return j.kind >= interp.LeftJoin && j.kind <= interp.FullJoin }

// findFilteredMatches is findMatches for a join with residual conditions. It filters one batch of pairs at a time, so
// that only the passing pairs accumulate.
func (j *join) findFilteredMatches(ev *evaluator, probe []int32, b buckets) (probeRows, buildRows []int32, err error) {
	probeRows, buildRows = []int32{}, []int32{}
	var batch rowPairs
	for from := 0; from < len(probe); {
		batch.left, batch.right = batch.left[:0], batch.right[:0]
		end := from
		for ; end < len(probe) && len(batch.left) < batchRows; end++ {
			for _, buildRow := range b.getRows(probe[end]) {
				batch.left, batch.right = append(batch.left, int32(end)), append(batch.right, buildRow)
			}
		}
		passingPairs, err := j.filterPairs(ev, batch)
		if err != nil {
			return nil, nil, err
		}
		for row := int32(from); row < int32(end); row++ {
			found := 0
			for ; len(passingPairs) > 0 && batch.left[passingPairs[0]] == row; passingPairs = passingPairs[1:] {
				if found++; found == 1 || j.kind != interp.LeftSemiJoin {
					probeRows, buildRows = append(probeRows, row), append(buildRows, batch.right[passingPairs[0]])
				}
			}
			if found == 0 && j.isOuter() {
				probeRows, buildRows = append(probeRows, row), append(buildRows, -1)
			}
		}
		if err := j.reserveMemory(ev.th, int64(len(probeRows))); err != nil {
			return nil, nil, err
		}
		from = end
	}
	return probeRows, buildRows, nil
}

// filterPairs returns the indexes of the pairs that satisfy the residual conditions.
func (j *join) filterPairs(ev *evaluator, p rowPairs) ([]int32, error) {
	if j.kind == interp.RightJoin {
		p.left, p.right = p.right, p.left
	}
	f := concatColumns(j.left.take(p.left), j.right.take(p.right), "right")
	indexColumn := f.addHiddenColumn(value.Of(value.Int, value.RowRange(0, f.rowCount)))
	f, err := filterRows(ev, f, j.residual)
	if err != nil {
		return nil, err
	}
	return value.Data[int32](f.columns[f.findColumn(indexColumn)].values()), ev.th.Interrupted()
}
