package table

import (
	"slices"

	"github.com/dosh-db/dosh/runtime/value"
)

// keyFilter selects the rows that a keyed table stores. It is rebuilt from the retained rows, and is not stored itself.
type keyFilter struct {
	columns          []int // the indexes of the key columns, and then of the time columns
	keyColumnCount   int
	index            *value.KeyIndex
	ids              []int32
	newest           []newestRow // by key id; latest-keyed tables only
	filteredRowCount int64       // rows filtered so far
}

type newestRow struct {
	time [2]int64
	row  int64 // counts from the same origin as filteredRowCount
}

// buildKeyFilter reads the keys of the retained rows of t. It requires the table's lock.
func buildKeyFilter(t *Table) (*keyFilter, error) {
	spec := t.spec.Load()
	columns, err := spec.Schema.Indexes(slices.Concat(spec.Key, spec.Time)...)
	if err != nil {
		return nil, err
	}
	f := &keyFilter{columns: columns, keyColumnCount: len(spec.Key)}
	f.index = value.NewKeyIndex(selectByIndex(spec.Schema.Types, columns[:f.keyColumnCount])...)

	first, _ := t.Bounds()
	r := t.NewReader(first, columns)
	defer r.Close()
	for {
		result, err := r.readUpTo(Latest, value.MaxLen, t.End())
		if err != nil || result.Rows == nil {
			return f, err
		}
		f.selectRows(result.Rows.Columns(), batch{rowCount: result.Rows.Len()})
	}
}

func selectByIndex[T any](items []T, indexes []int) []T {
	out := make([]T, len(indexes))
	for i, index := range indexes {
		out[i] = items[index]
	}
	return out
}

// filterByKey returns the rows of b that the key of t accepts. It requires the table's lock.
func filterByKey(t *Table, b batch) (batch, error) {
	if t.keys == nil {
		keys, err := buildKeyFilter(t)
		if err != nil {
			return b, err
		}
		t.keys = keys
	}
	mask := t.keys.selectRows(selectColumns(b.columns, t.keys.columns, t.Schema().Types, 0, b.rowCount), b)
	if !slices.Contains(mask, 0) {
		return b, nil
	}
	rows := value.TrueRows(mask)
	kept := batch{rowCount: len(rows)}
	if kept.rowCount == 0 {
		return kept, nil
	}
	for _, column := range b.columns {
		kept.columns = append(kept.columns, column.Take(rows))
	}
	for _, end := range b.ends {
		keptBefore, _ := slices.BinarySearch(rows, end)
		kept.ends = append(kept.ends, int32(keptBefore))
	}
	kept.ends = omitEmptyAppends(kept.ends)
	return kept, nil
}

// selectRows returns a mask with 1 for each row of b to store. columns are the key and time columns of b.
func (f *keyFilter) selectRows(columns []*value.Vector, b batch) []int8 {
	nextNewID := int32(f.index.Len())
	f.ids = f.index.Assign(columns[:f.keyColumnCount], f.ids)
	mask := make([]int8, b.rowCount)
	if times := columns[f.keyColumnCount:]; len(times) > 0 {
		f.selectNewerRows(mask, times[0].Longs(), times[len(times)-1].Longs(), b)
		return mask
	}
	// Ids are assigned in order of first appearance.
	for row, id := range f.ids {
		if id == nextNewID {
			mask[row] = 1
			nextNewID++
		}
	}
	return mask
}

// selectNewerRows selects, in each append, the newest row of each key if it is newer than the last one stored.
func (f *keyFilter) selectNewerRows(mask []int8, dates, times []int64, b batch) {
	start := 0
	for i := range b.appendCount() {
		end := int(b.end(i))
		for row := start; row < end; row++ {
			id, candidate := int(f.ids[row]), newestRow{[2]int64{dates[row], times[row]}, f.filteredRowCount + int64(row)}
			if id == len(f.newest) {
				f.newest, mask[row] = append(f.newest, candidate), 1
			} else if old := f.newest[id]; slices.Compare(candidate.time[:], old.time[:]) > 0 {
				if old.row >= f.filteredRowCount+int64(start) {
					mask[old.row-f.filteredRowCount] = 0
				}
				f.newest[id], mask[row] = candidate, 1
			}
		}
		start = end
	}
	f.filteredRowCount += int64(b.rowCount)
}
