package query

import (
	"errors"
	"slices"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

// Upsert is the arguments of upsert! after the table.
type Upsert struct {
	Rows              *value.Table
	IgnoreNull        bool
	Keys, SortColumns []string
}

// Upserter is a stored table that upsert! can change.
type Upserter interface {
	Upsert(th *interp.Thread, u Upsert) (inserted, updated int, err error)
}

// Apply upserts into t, by its key or else by u.Keys. If several rows of t have the same key, the first is updated.
func (u Upsert) Apply(t *value.Table) (inserted, updated int, err error) {
	key, isKeyed := t.Key()
	if !isKeyed {
		if key.Columns = u.Keys; len(u.Keys) == 0 {
			return 0, 0, errors.New("the table has no key, so keyColNames must be given")
		}
	}
	keyColumns, err := t.Schema().Indexes(key.Columns...)
	if err != nil {
		return 0, 0, err
	}
	rows, err := t.Schema().Conform(u.Rows, value.CoerceVector)
	if err != nil {
		return 0, 0, err
	}
	before := t.Len()
	if isKeyed && !u.IgnoreNull {
		err = t.Append(rows)
		return t.Len() - before, rows.Len() - (t.Len() - before), err
	}
	index, ids := value.Group(rows.Pick(keyColumns)...)
	found := findRows(t, keyColumns, index.Keys())
	merged := mergeRows(t, rows, ids, found, u.IgnoreNull)
	isNew := value.Data[int8](value.OfBools(len(found), func(i int) bool { return found[i] < 0 || isKeyed }))
	if !isKeyed {
		old := value.TrueRows(value.Data[int8](value.OfBools(len(found), func(i int) bool { return found[i] >= 0 })))
		tableRows := value.Data[int32](value.Of(value.Int, found).Take(old))
		for i, column := range merged.Take(old).Columns() {
			if err := t.Columns()[i].Scatter(tableRows, column); err != nil {
				return 0, 0, err
			}
		}
	}
	err = t.Append(merged.Take(value.TrueRows(isNew)))
	inserted = t.Len() - before
	if updated = rows.Len() - inserted; u.IgnoreNull {
		updated -= countNoOpRows(rows, keyColumns, func(row int) bool { return found[ids[row]] >= 0 })
	}
	return inserted, updated, err
}

// countNoOpRows counts the rows that match a stored row and are NULL except for their key.
func countNoOpRows(rows *value.Table, keys []int, matches func(row int) bool) int {
	isNoOp := value.Data[int8](value.OfBools(rows.Len(), matches))
	for i, column := range rows.Columns() {
		if !slices.Contains(keys, i) {
			for row, isNull := range column.NullMask() {
				isNoOp[row] &= isNull
			}
		}
	}
	return len(value.TrueRows(isNoOp))
}

// findRows returns the first row of t that has each of the distinct keys, or -1.
func findRows(t *value.Table, keyColumns []int, keys []*value.Vector) []int32 {
	if key, isKeyed := t.Key(); isKeyed && len(key.Columns) == len(keyColumns) {
		return t.FindRows(keys)
	}
	index, _ := value.Group(keys...)
	found := slices.Repeat([]int32{-1}, index.Len())
	for row, id := range slices.Backward(index.Find(t.Pick(keyColumns), nil)) {
		if id >= 0 {
			found[id] = int32(row)
		}
	}
	return found
}

// mergeRows returns a row for each key: the last of rows with that ID or, if ignoreNull is set, the last non-NULL value
// of each column, including the stored one.
func mergeRows(t, rows *value.Table, ids, found []int32, ignoreNull bool) *value.Table {
	out := t.Take(found)
	for i, column := range rows.Columns() {
		nulls := column.NullMask()
		sourceRows := value.TrueRows(value.Data[int8](value.OfBools(len(ids), func(row int) bool { return !ignoreNull || nulls[row] == 0 })))
		// The types agree, so this cannot fail.
		_ = out.Columns()[i].Scatter(value.Data[int32](value.Of(value.Int, ids).Take(sourceRows)), column.Take(sourceRows))
	}
	return out
}
