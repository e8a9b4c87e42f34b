package value

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
)

// Table is named columns of equal length, in memory. Column names ignore case.
type Table struct {
	// Name is that of the first variable that held the table. Joins use it to qualify columns.
	Name string

	names   []string // shared between tables, so never changed in place
	columns []*Vector
	key     *tableKey

	access atomic.Uint32
	// guard is set in a published table, and origin in a view of one.
	guard  atomic.Pointer[tableGuard]
	origin *Table
}

// TableOf returns a table of distinct names and columns of equal length, without checking either. It takes ownership of
// the slice of columns.
func TableOf(names []string, columns []*Vector) *Table {
	for i, column := range columns {
		columns[i] = column.Keep()
	}
	return &Table{names: names, columns: columns}
}

// NewTable is TableOf for names and columns that a script supplied.
func NewTable(names []string, columns []*Vector) (*Table, error) {
	if err := checkColumns(names, columns); err != nil {
		return nil, err
	}
	return TableOf(names, columns), nil
}

func checkColumns(names []string, columns []*Vector) error {
	if len(names) != len(columns) {
		return fmt.Errorf("there are %d column names but %d columns", len(names), len(columns))
	}
	seen := make(map[string]bool, len(names))
	for i, name := range names {
		folded := strings.ToLower(name)
		if seen[folded] {
			return fmt.Errorf("two columns are named %s", name)
		}
		seen[folded] = true
		if n, expected := columns[i].Len(), columns[0].Len(); n != expected {
			return fmt.Errorf("column %s has %d rows, but column %s has %d", name, n, names[0], expected)
		}
	}
	return nil
}

// Len returns the number of rows.
func (t *Table) Len() int {
	if len(t.columns) == 0 {
		return 0
	}
	return t.columns[0].Len()
}

// Names returns the column names. The caller must not modify them.
func (t *Table) Names() []string { return t.names }

// Columns returns the columns, without copying. The caller must not modify them.
func (t *Table) Columns() []*Vector { return t.columns }

// Column returns the named column, without copying, or nil.
func (t *Table) Column(name string) *Vector {
	if i := ColumnIndex(t.names, name); i >= 0 {
		return t.columns[i]
	}
	return nil
}

// Pick returns the columns at the given indexes, without copying.
func (t *Table) Pick(indexes []int) []*Vector {
	columns := make([]*Vector, len(indexes))
	for i, index := range indexes {
		columns[i] = t.columns[index]
	}
	return columns
}

// Schema returns the names and types of the columns.
func (t *Table) Schema() Schema {
	types := make([]Type, len(t.columns))
	for i, column := range t.columns {
		types[i] = column.typ
	}
	return Schema{t.names, types}
}

// Map returns a table without a key that holds f of each column.
func (t *Table) Map(f func(*Vector) *Vector) *Table {
	columns := make([]*Vector, len(t.columns))
	for i, column := range t.columns {
		columns[i] = f(column)
	}
	return TableOf(t.names, columns)
}

// Slice returns the rows in [lo, hi), without copying them.
func (t *Table) Slice(lo, hi int) *Table {
	return t.Map(func(v *Vector) *Vector { return v.Slice(lo, hi) })
}

// Snapshot returns the rows as they are now, without copying them.
func (t *Table) Snapshot() *Table {
	out := t.Map((*Vector).Copy)
	out.Name = t.Name
	return out
}

// Take returns the given rows. A row out of range, such as -1, gives nulls.
func (t *Table) Take(rows []int32) *Table {
	return t.Map(func(v *Vector) *Vector { return v.Take(rows) })
}

// Row returns one row as a dictionary.
func (t *Table) Row(row int) *Dict {
	d := NewDict(String, Any)
	d.Ordered = true
	for i, column := range t.columns {
		d.Put(t.names[i], column.At(row))
	}
	return d
}

// Append adds rows, whose columns match by position and convert as CoerceVector
// does. In a keyed table a row replaces the one with its key. After an error
// the table is unchanged.
func (t *Table) Append(rows *Table) error {
	if err := t.checkWritable(); err != nil {
		return err
	}
	if !slices.EqualFunc(t.columns, rows.columns, func(a, b *Vector) bool { return a.typ == b.typ }) {
		var err error
		if rows, err = t.Schema().Conform(rows, CoerceVector); err != nil {
			return err
		}
	}
	if t.Len() > MaxLen-rows.Len() {
		return fmt.Errorf("a table in memory cannot hold more than %d rows", MaxLen)
	}
	if t.key != nil {
		return t.upsert(rows)
	}
	for i, column := range t.columns {
		if err := column.Append(rows.columns[i]); err != nil {
			return err
		}
	}
	return nil
}

// Reset replaces the table's columns. Every in-place change other than an append uses it. A keyed table must keep its
// key columns, and their rows distinct. After an error the table is unchanged.
func (t *Table) Reset(names []string, columns []*Vector) error {
	if err := cmp.Or(t.checkWritable(), checkColumns(names, columns)); err != nil {
		return err
	}
	next := &Table{Name: t.Name, names: names, columns: make([]*Vector, len(columns))}
	unclaimed := make(map[*Vector]bool, len(t.columns))
	for _, column := range t.columns {
		unclaimed[column] = true
	}
	for i, column := range columns {
		if next.columns[i] = column; !unclaimed[column] {
			next.columns[i] = column.Keep()
		}
		delete(unclaimed, column)
	}
	if t.key != nil {
		if err := next.inheritKey(t); err != nil {
			return err
		}
	}
	t.assign(next)
	return nil
}

// SetColumn replaces the column of that name, or adds it at the end.
func (t *Table) SetColumn(name string, column *Vector) error {
	names, columns := t.names, slices.Clone(t.columns)
	if i := ColumnIndex(names, name); i >= 0 {
		columns[i] = column
	} else {
		names, columns = append(slices.Clip(names), name), append(columns, column)
	}
	return t.Reset(names, columns)
}

// Concat returns the rows of one or more tables in the schema of the first.
func Concat(tables ...*Table) (*Table, error) {
	if len(tables) == 1 {
		return tables[0].Snapshot(), nil
	}
	total := 0
	for _, t := range tables {
		total += t.Len()
	}
	out := tables[0].Map(func(v *Vector) *Vector {
		column := v.Empty()
		column.Reserve(min(total, MaxLen))
		return column
	})
	for _, t := range tables {
		if err := out.Append(t); err != nil {
			return nil, err
		}
	}
	return out, nil
}
