package value

import "fmt"

// RowsFor converts args to rows for a table of this schema. They may be a table, a tuple of columns or scalars, a
// dictionary by column name, or one argument for each column. Scalars are broadcast to the length of the vectors. The
// columns are not yet converted to the schema's types.
func RowsFor(schema Schema, args ...Value) (*Table, error) {
	if len(args) == 1 {
		switch x, width := args[0], len(schema.Names); {
		case x.Table() != nil:
			return x.Table(), nil
		case x.Dict() != nil:
			return convertDictToRows(schema, x.Dict())
		case x.Matrix() != nil:
			args = make([]Value, x.Matrix().Cols)
			for i := range args {
				args[i] = x.Matrix().Column(i).Value()
			}
		case x.Vector() != nil && (width > 1 || x.IsTuple() && x.Len() == 1 && !x.Vector().Columnar()):
			args = x.Vector().Values()
		}
	}
	return convertColumnsToRows(schema, args)
}

func convertDictToRows(schema Schema, d *Dict) (*Table, error) {
	keys, values := d.Entries()
	if !keys.typ.IsText() {
		return nil, fmt.Errorf("a dictionary of rows needs column names as keys, not %s", keys.typ)
	}
	args := make([]Value, len(schema.Names))
	for i, name := range keys.Strings() {
		index := schema.Index(name)
		if index < 0 {
			return nil, NoColumn(schema.Names, name)
		}
		args[index] = values.At(i)
	}
	return convertColumnsToRows(schema, args)
}

func convertColumnsToRows(schema Schema, args []Value) (*Table, error) {
	if len(args) != len(schema.Names) {
		return nil, fmt.Errorf("the table has %d columns %s, but %d values were given", len(schema.Names), schema, len(args))
	}
	n, longest := 1, -1
	for i, x := range args {
		if !isColumnFor(x, schema.Types[i]) {
			continue
		}
		if longest >= 0 && x.Len() != n {
			return nil, fmt.Errorf("column %s has %d values, but column %s has %d", schema.Names[i], x.Len(), schema.Names[longest], n)
		}
		n, longest = x.Len(), i
	}
	columns := make([]*Vector, len(args))
	for i, x := range args {
		switch t := schema.Types[i]; {
		case isColumnFor(x, t):
			columns[i] = x.Vector().Copy()
		case x.IsVoid():
			columns[i] = Nulls(t, n)
		case t == Any && n > 1 && x.Tag() == TagVector && x.Len() == n:
			columns[i] = x.Vector().Copy()
		default:
			columns[i] = Repeat(x, n)
		}
	}
	return TableOf(schema.Names, columns), nil
}

// isColumnFor reports whether x holds an element for each row. For a column of
// vectors, a plain vector is the content of one row.
func isColumnFor(x Value, t Type) bool {
	return x.Vector() != nil && (t.Storage() != StoreValue || x.Type().Storage() == StoreValue)
}

// TryAppendRow appends a scalar to each column without building a table of them, and reports whether it did. It returns
// false for a keyed table and for any append that could fail; the caller then uses RowsFor and Append.
func (t *Table) TryAppendRow(row []Value) bool {
	if len(row) == 0 || len(row) != len(t.columns) || t.key != nil || t.Len() >= MaxLen || t.checkWritable() != nil {
		return false
	}
	for i, x := range row {
		typ := t.columns[i].typ
		isExact := x.tag == Tag(typ) && typ != Void && typ.Storage() != StoreValue
		isWidened := x.tag == Tag(String) && typ == Symbol || x.tag == Tag(Int) && (typ == Long || typ == Double)
		if !isExact && !isWidened {
			return false
		}
	}
	for i, x := range row {
		_ = t.columns[i].Push(x) // these conversions cannot fail
	}
	return true
}
