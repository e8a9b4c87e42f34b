package replay

import (
	"fmt"
	"math"
	"slices"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/value"
)

// inputCursor holds the loaded rows of an Input that are not yet replayed. It removes each source from Sources as it loads it.
type inputCursor struct {
	Input
	rows *value.Table
	// times is in nanoseconds, and maxTime is its maximum.
	times   []int64
	maxTime int64
}

// loadNextSource adds the rows of the next source to the loaded rows.
func (f *inputCursor) loadNextSource(th *interp.Thread) error {
	rows, err := th.Snapshot(f.Sources[0])
	if f.Sources = f.Sources[1:]; err != nil || rows.Len() == 0 {
		return err
	}
	times, err := f.computeRowTimes(rows)
	if err != nil {
		return err
	}
	if len(f.times) == 0 {
		f.rows, f.times = rows.Snapshot(), times
	} else {
		f.rows, err = value.Concat(f.rows, rows)
		f.times = slices.Concat(f.times, times)
	}
	f.maxTime = slices.Max(f.times)
	return err
}

const nanosPerDay = 24 * 60 * 60 * 1e9

// computeRowTimes takes the day from the date column, unless the time column has its own. A null time comes first.
func (f *inputCursor) computeRowTimes(rows *value.Table) ([]int64, error) {
	times := make([]int64, rows.Len())
	for _, name := range []string{f.DateColumn, f.TimeColumn} {
		if name == "" {
			continue
		}
		column := rows.Column(name)
		if column == nil {
			return nil, value.NoColumn(rows.Names(), name)
		}
		typ := column.Type()
		if !typ.IsTemporal() {
			return nil, fmt.Errorf("the column %s must be temporal, not %s", name, typ)
		}
		for i, count := range column.Longs() {
			if count == value.NullLong || times[i] == value.NullLong {
				times[i] = value.NullLong
				continue
			}
			days, nanos := value.SplitTime(typ, count)
			if !typ.HasDate() {
				days = value.FloorDiv(times[i], nanosPerDay)
			}
			times[i] = days*nanosPerDay + nanos
		}
	}
	return times, nil
}

// takeBefore removes and returns the rows whose time is below limit, or all rows for noLimit.
func (f *inputCursor) takeBefore(limit int64) (rows *value.Table, times []int64) {
	if len(f.times) == 0 || limit == noLimit || f.maxTime < limit {
		rows, times, f.rows, f.times = f.rows, f.times, nil, nil
		return rows, times
	}
	var taken, remaining []int32
	var remainingTimes []int64
	for row, time := range f.times {
		if time < limit {
			taken, times = append(taken, int32(row)), append(times, time)
		} else {
			remaining, remainingTimes = append(remaining, int32(row)), append(remainingTimes, time)
		}
	}
	if taken != nil {
		rows, f.rows, f.times = f.rows.Take(taken), f.rows.Take(remaining), remainingTimes
	}
	return rows, times
}

const noLimit = math.MaxInt64

// mergedChunk holds rows of the inputs that precede every row not yet loaded.
type mergedChunk struct {
	// rows has a table for each input, or nil. starts has each table's first index in their concatenation, and then the total.
	rows   []*value.Table
	starts []int32
	// order lists those indexes in replay order, and times has the corresponding times.
	order []int32
	times []int64
}

// findNextCursor returns the cursor whose next source is needed first, and a lower bound of that source's times.
func findNextCursor(cursors []*inputCursor) (next *inputCursor, minTime int64) {
	minTime = noLimit
	for _, cursor := range cursors {
		loadedUntil := cursor.maxTime
		if len(cursor.times) == 0 {
			loadedUntil = math.MinInt64
		}
		if len(cursor.Sources) > 0 && (next == nil || loadedUntil < minTime) {
			next, minTime = cursor, loadedUntil
		}
	}
	return next, minTime
}

// mergeInputs yields the rows of the inputs ordered by time, then by sortColumns. A single input without sortColumns
// keeps its order.
func mergeInputs(th *interp.Thread, cursors []*inputCursor, sortColumns []string, yield func(mergedChunk) error) error {
	keepsOrder := len(cursors) == 1 && sortColumns == nil
	for next, _ := findNextCursor(cursors); next != nil; {
		if err := next.loadNextSource(th); err != nil {
			return err
		}
		var limit int64
		if next, limit = findNextCursor(cursors); keepsOrder || cursors[0].DateColumn+cursors[0].TimeColumn == "" {
			limit = noLimit
		}
		chunk := mergedChunk{starts: []int32{0}}
		for _, cursor := range cursors {
			rows, times := cursor.takeBefore(limit)
			chunk.rows, chunk.times = append(chunk.rows, rows), append(chunk.times, times...)
			chunk.starts = append(chunk.starts, int32(len(chunk.times)))
		}
		if keepsOrder {
			chunk.order = value.RowRange(0, len(chunk.times))
		} else if err := chunk.sortRows(sortColumns); err != nil {
			return fmt.Errorf("sortColumns: %w", err)
		}
		if err := yield(chunk); err != nil {
			return err
		}
	}
	return nil
}

func (s *mergedChunk) sortRows(columns []string) error {
	times := value.Of(value.Long, s.times)
	keys := []kernel.SortKey{{Column: times}}
	for _, name := range columns {
		column, err := concatColumn(s.rows, name)
		if err != nil {
			return err
		}
		if column != nil {
			keys = append(keys, kernel.SortKey{Column: column})
		}
	}
	s.order = kernel.Order(keys...)
	s.times = times.Take(s.order).Longs()
	return nil
}

// concatColumn concatenates a column of tables, with nulls for a table without it. It returns nil if no table has it.
func concatColumn(tables []*value.Table, name string) (*value.Vector, error) {
	var result *value.Vector
	for _, t := range tables {
		if t != nil && t.Column(name) != nil {
			result = t.Column(name).Empty()
		}
	}
	for _, t := range tables {
		if t == nil || result == nil {
			continue
		}
		column := t.Column(name)
		if column == nil {
			column = value.Nulls(result.Type(), t.Len())
		}
		if err := result.Append(column); err != nil {
			return nil, fmt.Errorf("column %s: %w", name, err)
		}
	}
	return result, nil
}

// selectRows returns each input's rows among order[start:end], and the index of each of those rows in the concatenation of tables.
func (s *mergedChunk) selectRows(start, end int) (tables []*value.Table, indexes []int32) {
	selected, cursorIndexes := make([][]int32, len(s.rows)), make([]int, end-start)
	indexes = make([]int32, end-start)
	for i, number := range s.order[start:end] {
		cursorIndex, _ := slices.BinarySearch(s.starts[1:], number+1)
		cursorIndexes[i], indexes[i] = cursorIndex, int32(len(selected[cursorIndex]))
		selected[cursorIndex] = append(selected[cursorIndex], number-s.starts[cursorIndex])
	}
	tables, starts := make([]*value.Table, len(s.rows)), make([]int32, len(s.rows)+1)
	for cursorIndex, rows := range selected {
		if starts[cursorIndex+1] = starts[cursorIndex] + int32(len(rows)); rows != nil {
			tables[cursorIndex] = s.rows[cursorIndex].Take(rows)
		}
	}
	for i, cursorIndex := range cursorIndexes {
		indexes[i] += starts[cursorIndex]
	}
	return tables, indexes
}
