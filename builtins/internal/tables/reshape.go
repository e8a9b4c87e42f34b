package tables

import (
	"errors"
	"fmt"
	"slices"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/query/metric"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

func reshapeBuiltins() []interp.Builtin {
	return []interp.Builtin{
		{Name: "unionAll", Params: "tableA, [tableB], [byColName=false], [partition]", Fn: unionAll,
			Doc:    "The rows of tableA followed by those of tableB, or of each table in tuple tableA.",
			Traits: interp.LooksAhead | interp.TakesHandles, Returns: unionType, Classify: classifyUnion},
		{Name: "unpivot", Params: "obj, [keyColNames], [valueColNames], [func]", Fn: unpivot,
			Doc:    "Stacks the columns valueColNames of obj into one, with a column that names each value's source column.",
			Traits: interp.LooksAhead, Returns: unpivotedType},
		{Name: "ungroup", Params: "X", Fn: ungroup, Doc: "Table X with each element of its array columns expanded to a separate row.",
			Traits: interp.LooksAhead, Returns: ungroupedType},
		{Name: "oneHot", Params: "obj, encodingColumns", Fn: oneHot,
			Doc:    "obj with each of encodingColumns replaced by one BOOL column for each distinct value.",
			Traits: interp.LooksAhead, Returns: types.TableResult},
	}
}

func unionAll(c *interp.Call) (value.Value, error) {
	sources, target := []value.Value{c.Arg(0), c.Arg(1)}, value.Unset()
	if c.Arg(0).IsTuple() {
		if sources = c.Vector(0).Values(); interp.IsTable(c.Arg(1)) {
			target = c.Arg(1)
		}
	}
	sources = slices.DeleteFunc(slices.Clone(sources), value.Value.IsVoid)
	if len(sources) == 0 {
		return value.Value{}, errors.New("there are no tables to combine")
	}
	tables := make([]*value.Table, len(sources))
	var rowCount int64
	for i, x := range sources {
		var err error
		if tables[i], err = c.Snapshot(x); err != nil {
			return x, err
		}
		rowCount += int64(tables[i].Len())
	}
	if err := c.ReserveRows(rowCount, tables[0].Schema().Types); err != nil {
		return value.Value{}, err
	}
	if c.BoolOr(2, false) {
		alignByName(tables)
		c.Abort(c.ReserveRows(rowCount, tables[0].Schema().Types))
	}
	combined, err := c.AppendCache.Concat(tables...)
	if err != nil || target.IsUnset() {
		return toTableResult(combined, err)
	}
	_, err = c.Append(target, combined.Value())
	return target, err
}

// alignByName gives every table the union of all columns, in order of first appearance.
func alignByName(tables []*value.Table) {
	var union value.Schema
	for _, t := range tables {
		for i, name := range t.Names() {
			if union.Index(name) < 0 {
				union.Names, union.Types = append(union.Names, name), append(union.Types, t.Columns()[i].Type())
			}
		}
	}
	for i, t := range tables {
		columns := make([]*value.Vector, len(union.Names))
		for j, name := range union.Names {
			if columns[j] = t.Column(name); columns[j] == nil {
				columns[j] = value.Nulls(union.Types[j], t.Len())
			}
		}
		tables[i] = value.TableOf(union.Names, columns)
	}
}

func readColumns(c *interp.Call, t *value.Table, i int) ([]string, []*value.Vector) {
	names := c.Texts(i)
	indexes, err := t.Schema().Indexes(names...)
	c.Abort(err)
	for j, index := range indexes {
		names[j] = t.Names()[index]
	}
	return names, t.Pick(indexes)
}

func unpivot(c *interp.Call) (value.Value, error) {
	t := c.Table(0)
	var names []string
	var columns []*value.Vector
	if c.Has(1) {
		names, columns = readColumns(c, t, 1)
	}
	sourceNames, stacked := readColumns(c, t, 2)
	if len(stacked) == 0 {
		return value.Value{}, c.BadArg(2, "one or more column names")
	}
	if err := c.Reserve(int64(t.Len())*int64(len(stacked)), value.Long); err != nil {
		return value.Value{}, err
	}
	labels := value.OfStrings(value.Symbol, sourceNames)
	if c.Has(3) {
		x, err := c.Call(c.Func(3), newStringVector(sourceNames))
		if err != nil {
			return x, err
		}
		if labels = x.Vector(); labels == nil || labels.Len() != len(sourceNames) {
			return x, errors.New("func must return a value for each of the column names")
		}
	}
	values, err := metric.Concat(stacked)
	if err != nil {
		return value.Value{}, err
	}
	rows, sourceIndexes := make([]int32, values.Len()), make([]int32, values.Len())
	for i := range rows {
		rows[i], sourceIndexes[i] = int32(i%t.Len()), int32(i/t.Len())
	}
	for i, v := range columns {
		columns[i] = v.Take(rows)
	}
	return toTableResult(value.NewTable(append(names, "valueType", "value"), append(columns, labels.Take(sourceIndexes), values)))
}

func ungroup(c *interp.Call) (value.Value, error) {
	t := c.Table(0)
	isNested := func(v *value.Vector) bool { return v.Type().Storage() == value.StoreValue }
	first := slices.IndexFunc(t.Columns(), isNested)
	if first < 0 || t.Len() == 0 {
		return t.Value(), nil
	}
	referenceRows := t.Columns()[first].Values()
	var rowCount int64
	for _, x := range referenceRows {
		rowCount += int64(x.Len())
	}
	c.Abort(c.ReserveBytes(rowCount * int64(len(t.Columns())+1) * value.Long.ElementBytes()))
	rows := make([]int32, 0, rowCount)
	for row, x := range referenceRows {
		for range x.Len() {
			rows = append(rows, int32(row))
		}
	}
	columns := make([]*value.Vector, len(t.Columns()))
	for i, v := range t.Columns() {
		if !isNested(v) {
			columns[i] = v.Take(rows)
			continue
		}
		columns[i] = value.NewVector(kernel.RowType(v), len(rows))
		for row, x := range v.Values() {
			if x.Len() != referenceRows[row].Len() {
				return x, fmt.Errorf("in row %d, column %s has %d elements but column %s has %d",
					row, t.Names()[i], x.Len(), t.Names()[first], referenceRows[row].Len())
			}
			if err := columns[i].Append(value.AsVector(x)); err != nil {
				return x, fmt.Errorf("column %s: %w", t.Names()[i], err)
			}
		}
	}
	return value.TableOf(t.Names(), columns).Value(), nil
}

func oneHot(c *interp.Call) (value.Value, error) {
	t := c.Table(0)
	encoded, sources := readColumns(c, t, 1)
	var names []string
	var columns []*value.Vector
	for i, source := range sources {
		index, ids := value.Group(source)
		if err := c.Reserve(int64(index.Len())*int64(len(ids)), value.Bool); err != nil {
			return value.Value{}, err
		}
		for id, key := range index.Keys()[0].Values() {
			name := value.ScalarText(key)
			if key.Type() == value.Bool && !key.IsNull() {
				name = value.NewLong(key.Long()).String()
			}
			names = append(names, encoded[i]+"_"+name)
			columns = append(columns, value.OfBools(len(ids), func(row int) bool { return int(ids[row]) == id }))
		}
	}
	for i, name := range t.Names() {
		if !slices.Contains(encoded, name) {
			names, columns = append(names, name), append(columns, t.Columns()[i])
		}
	}
	return value.TableOf(metric.DeduplicateNames(names), columns).Value(), nil
}
