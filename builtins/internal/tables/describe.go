package tables

import (
	"fmt"
	"slices"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/query"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

func describeBuiltins() []interp.Builtin {
	return []interp.Builtin{
		{Name: "schema", Params: "table", Fn: schema,
			Doc:    "A dictionary that describes table; colDefs lists its columns.",
			Traits: interp.Elementwise | interp.Opaque | interp.TakesHandles, Returns: types.RecordResult},
		{Name: "columnNames", Aliases: []string{"colNames"}, Params: "X", Fn: columnNames,
			Doc:    "The column names of table X, or the column labels of matrix X.",
			Traits: interp.Elementwise | interp.Opaque | interp.TakesHandles, Returns: columnNamesType},
		{Name: "rows", Params: "X", Fn: rows, Doc: "The number of rows of X.",
			Traits: interp.SpansCells | interp.Reduces | interp.Opaque | interp.ReturnsLength | interp.TakesHandles, Returns: types.ScalarResult(value.Int)},
		{Name: "cols", Aliases: []string{"columns"}, Params: "X", Fn: cols, Doc: "The number of columns of X.",
			Traits: interp.Elementwise | interp.Opaque | interp.TakesHandles, Returns: types.ScalarResult(value.Int)},
		{Name: "summary", Params: "X, [interpolation='linear'], [characteristic], [percentile], [precision], [partitionSampling]", Fn: summary,
			Doc:    "The minimum, maximum, counts, mean, standard deviation and percentiles of each numeric column of X.",
			Traits: interp.LooksAhead, Returns: types.TableResult},
	}
}

// Describer is an object that adds entries to the result of schema(). It may have no columns, like a database.
type Describer interface {
	Describe(th *interp.Thread, description *value.Dict) error
}

func readSchema(c *interp.Call, i int) value.Schema {
	s, err := query.SchemaOf(c.Thread, c.Arg(i))
	if err != nil && !interp.IsTable(c.Arg(i)) {
		err = c.BadArg(i, "a table")
	}
	c.Abort(err)
	return s
}

func newStringVector(items []string) value.Value {
	return value.Of(value.String, slices.Clone(items)).Value()
}

func schema(c *interp.Call) (value.Value, error) {
	d := value.Record(nil, nil)
	describer, isDescriber := value.As[Describer](c.Arg(0))
	if !isDescriber || interp.IsTable(c.Arg(0)) {
		d.Put("chunkPath", value.Null())
		d.Put("partitionColumnIndex", value.NewInt(-1))
		d.Put("colDefs", buildColumnDefs(readSchema(c, 0)).Value())
	}
	if isDescriber {
		return d.Value(), describer.Describe(c.Thread, d)
	}
	if _, isShared := value.As[*interp.SharedTable](c.Arg(0)); !isShared && c.Arg(0).Table() == nil {
		return d.Value(), nil
	}
	return d.Value(), c.ReadKeyed(c.Arg(0), nil, func(t *value.Table) error {
		if key, ok := t.Key(); ok && len(key.Columns) == 1 {
			d.Put("keyColumn", value.NewString(key.Columns[0]))
		} else if ok {
			d.Put("keyColumn", newStringVector(key.Columns))
		}
		return nil
	})
}

func buildColumnDefs(s value.Schema) *value.Table {
	n := len(s.Names)
	typeNames, ids, scales := make([]string, n), make([]int32, n), make([]int32, n)
	for i, t := range s.Types {
		if typeNames[i], ids[i], scales[i] = t.String(), int32(t.Base()), value.NullInt32; t.Elem().IsDecimal() {
			scales[i] = int32(t.Scale())
		}
	}
	return value.TableOf([]string{"name", "typeString", "typeInt", "extra", "comment"}, []*value.Vector{
		newStringVector(s.Names).Vector(), value.Of(value.String, typeNames), value.Of(value.Int, ids), value.Of(value.Int, scales), value.Nulls(value.String, n),
	})
}

func columnNames(c *interp.Call) (value.Value, error) {
	m := c.Arg(0).Matrix()
	switch {
	case m == nil:
		return newStringVector(readSchema(c, 0).Names), nil
	case m.ColLabels == nil:
		return value.Null(), nil
	default:
		return m.ColLabels.Copy().Value(), nil
	}
}

func rows(c *interp.Call) (value.Value, error) {
	x := c.Arg(0)
	if counted, ok := value.As[interp.RowCounter](x); ok {
		n, err := counted.Rows(c.Thread)
		if n > value.MaxLen {
			return value.NewLong(int64(n)), err
		}
		return value.NewInt(n), err
	}
	switch {
	case interp.IsTable(x):
		return value.NewInt(c.Table(0).Len()), nil
	case x.Matrix() != nil:
		return value.NewInt(x.Matrix().Rows), nil
	default:
		return value.NewInt(x.Len()), nil
	}
}

func cols(c *interp.Call) (value.Value, error) {
	switch x := c.Arg(0); {
	case interp.IsTable(x):
		return value.NewInt(len(readSchema(c, 0).Names)), nil
	case x.Matrix() != nil:
		return value.NewInt(x.Matrix().Cols), nil
	default:
		return value.NewInt(1), nil
	}
}

func summary(c *interp.Call) (value.Value, error) {
	t := c.Table(0)
	method := value.NewString(c.Choice(1, "linear", "nearest", "lower", "higher", "midpoint"))
	measures := []string{"avg", "std"}
	if c.Has(2) {
		measures = c.Texts(2)
	}
	if slices.ContainsFunc(measures, func(m string) bool { return m != "avg" && m != "std" }) {
		return value.Value{}, c.BadArg(2, `"avg", "std" or both`)
	}
	percents := []float64{25, 50, 75}
	if c.Has(3) {
		percents = c.Vector(3).Doubles()
	}
	out := value.Schema{
		Names: slices.Concat([]string{"name", "min", "max", "nonNullCount", "count"}, slices.Compact(measures), []string{"percentile"}),
		Types: []value.Type{value.String, value.Double, value.Double, value.Long, value.Long},
	}
	out.Types = append(append(out.Types, slices.Repeat([]value.Type{value.Double}, len(out.Names)-6)...), value.Double.ArrayOf())
	statistics := out.Empty()
	for i, v := range t.Columns() {
		if !v.Type().IsNumeric() || v.Type() == value.Bool {
			continue
		}
		x := value.Of(value.Double, v.Doubles()).Value()
		computeStatistic := func(function string, args ...value.Value) value.Value {
			y, err := c.CallNamed(function, append([]value.Value{x}, args...)...)
			c.Abort(err)
			return y
		}
		row := []value.Value{value.NewString(t.Names()[i]), computeStatistic("min"), computeStatistic("max"), computeStatistic("count"), value.NewInt(v.Len())}
		for _, measure := range out.Names[5 : len(out.Names)-1] {
			row = append(row, computeStatistic(measure))
		}
		levels := make([]float64, len(percents))
		for j, percent := range percents {
			levels[j] = computeStatistic("percentile", value.NewDouble(percent), method).Double()
		}
		for j, cell := range append(row, value.Of(value.Double, levels).Value()) {
			if err := statistics.Columns()[j].Push(cell); err != nil {
				return value.Value{}, fmt.Errorf("column %s: %w", t.Names()[i], err)
			}
		}
	}
	return statistics.Value(), nil
}
