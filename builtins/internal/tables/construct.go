package tables

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/query/metric"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

func constructorBuiltins() []interp.Builtin {
	return []interp.Builtin{
		{Name: "table", Params: "X, [args...]", Fn: table,
			Doc:    "A table of the given columns, or table(capacity:size, colNames, colTypes).",
			Traits: interp.Elementwise | interp.Opaque | interp.UsesArgLabels, Returns: func(c *types.Call) types.Type { return TypeFromArgs(c, 0) }},
		{Name: "keyedTable", Params: "keyColumns, X, [args...]", Fn: newKeyedTableBuiltin(false, false),
			Doc:    "A table in which a new row replaces the row with the same keyColumns.",
			Traits: interp.LooksAhead | interp.UsesArgLabels, Returns: keyedRule(1)},
		{Name: "indexedTable", Params: "keyColumns, X, [args...]", Fn: newKeyedTableBuiltin(true, false),
			Doc:    "A keyed table that sliceByKey can also search by a prefix of keyColumns.",
			Traits: interp.LooksAhead | interp.UsesArgLabels, Returns: keyedRule(1)},
		{Name: "latestKeyedTable", Params: "keyColumns, timeColumn, X, [args...]", Fn: newKeyedTableBuiltin(false, true),
			Doc:    "A keyed table that ignores a row whose timeColumn is older than that of the key's current row.",
			Traits: interp.LooksAhead | interp.UsesArgLabels, Returns: keyedRule(2)},
		{Name: "latestIndexedTable", Params: "keyColumns, timeColumn, X, [args...]", Fn: newKeyedTableBuiltin(true, true),
			Doc:    "An indexed table that ignores a row whose timeColumn is older than that of the key's current row.",
			Traits: interp.LooksAhead | interp.UsesArgLabels, Returns: keyedRule(2)},
		{Name: "parseJsonTable", Params: "json, [schema], [keyCaseSensitive=true]", Fn: parseJSONTable,
			Doc:    "A table with a row for each JSON object in json.",
			Traits: interp.LooksAhead, Returns: jsonTableType},
	}
}

func table(c *interp.Call) (value.Value, error) {
	t, err := FromArgs(c, 0)
	return toTableResult(t, err)
}

func toTableResult(t *value.Table, err error) (value.Value, error) {
	if err != nil {
		return value.Value{}, err
	}
	return t.Value(), nil
}

func newKeyedTableBuiltin(indexed, latest bool) func(*interp.Call) (value.Value, error) {
	return func(c *interp.Call) (value.Value, error) {
		key, first := value.Key{Columns: c.Texts(0), Indexed: indexed}, 1
		if latest {
			key.Time, first = c.Text(1), 2
		}
		t, err := FromArgs(c, first)
		if err != nil {
			return value.Value{}, err
		}
		for _, name := range key.Columns {
			if v := t.Column(name); v != nil && v.Type().Storage() == value.StoreValue {
				return value.Value{}, fmt.Errorf("the key column %s cannot be of type %s", name, v.Type())
			}
		}
		if v := t.Column(key.Time); latest && v != nil && !v.Type().IsTemporal() && !v.Type().IsInteger() {
			return value.Value{}, fmt.Errorf("timeColumn must hold times or integers, not %s", v.Type())
		}
		return toTableResult(t.Keyed(key))
	}
}

// FromArgs returns the table that a call's arguments describe from index first, in any form that table() accepts. The
// builtin needs the UsesArgLabels trait.
func FromArgs(c *interp.Call, first int) (*value.Table, error) {
	if c.Arg(first).Form() == value.FormPair {
		return newTableFromTypes(c, first)
	}
	var b tableBuilder
	for i := first; i < len(c.Args); i++ {
		if err := b.addArgument(c, i); err != nil {
			return nil, err
		}
	}
	return b.build()
}

func newTableFromTypes(c *interp.Call, first int) (*value.Table, error) {
	sizes := c.Arg(first).Vector()
	if len(c.Args) != first+3 || !sizes.Type().IsInteger() {
		return nil, errors.New("expected an integer pair capacity:size, followed by the column names and the column types")
	}
	capacity, size := sizes.At(0).Long(), sizes.At(1).Long()
	if capacity < 0 || size < 0 {
		return nil, fmt.Errorf("capacity:size must not be negative, got %s", c.Arg(first))
	}
	names, types := c.Texts(first+1), c.Types(first+2)
	if len(names) != len(types) || len(names) == 0 {
		return nil, fmt.Errorf("there are %d column names and %d types", len(names), len(types))
	}
	if err := c.ReserveRows(size, types); err != nil {
		return nil, fmt.Errorf("cannot allocate %d rows: %w", size, err)
	}
	columns := make([]*value.Vector, len(types))
	for i, t := range types {
		columns[i] = value.Zeros(t, int(size))
	}
	return value.NewTable(names, columns)
}

// tableBuilder collects columns. An unnamed one is called col followed by its index.
type tableBuilder struct {
	names         []string
	columns       []*value.Vector
	scalarIndexes []int
}

func (b *tableBuilder) addColumn(name string, x value.Value) {
	if name == "" {
		name = "col" + strconv.Itoa(len(b.columns))
	}
	if x.IsScalar() {
		b.scalarIndexes = append(b.scalarIndexes, len(b.columns))
	}
	v := value.AsVector(x)
	if isRagged(x) {
		v = v.Copy()
		v.SetColumnar(true)
	}
	b.names, b.columns = append(b.names, name), append(b.columns, v)
}

// isRagged reports whether x is a tuple of vectors, and possibly scalars, of one type.
func isRagged(x value.Value) bool {
	if !x.IsTuple() || !slices.ContainsFunc(x.Vector().Values(), func(item value.Value) bool { return !item.IsScalar() }) {
		return false
	}
	t := x.Vector().At(0).Type()
	return t != value.Any && !slices.ContainsFunc(x.Vector().Values(), func(item value.Value) bool {
		return item.Form() > value.FormVector || item.Type() != t
	})
}

func (b *tableBuilder) addArgument(c *interp.Call, i int) error {
	x := c.Arg(i)
	var aliases []string
	if alias, ok := c.Expr(i).(*lang.Alias); ok {
		aliases = alias.Names
	}
	var names []string
	var columns []value.Value
	switch {
	case x.IsUnset():
		return c.BadArg(i, "a column")
	case interp.IsTable(x):
		t := c.Table(i)
		names = t.Names()
		columns, _ = metric.SplitResults(t.Value(), len(names), -1)
	case x.Matrix() != nil:
		columns, _ = metric.SplitResults(x, x.Matrix().Cols, -1)
		names = formatLabels(x.Matrix().ColLabels)
	case x.Dict() != nil && x.Dict().KeyType().IsText():
		names, columns = x.Dict().Keys().Strings(), x.Dict().Values().Values()
	case x.Dict() != nil || x.Set() != nil:
		return c.BadArg(i, "a vector, matrix, tuple or table")
	case isColumnTuple(x) && (len(aliases) != 1 || x.Len() == 1 && b.rowCount() != 1):
		columns = x.Vector().Values()
	default:
		names, columns = []string{c.Label(i)}, []value.Value{x}
	}
	if len(aliases) == len(columns) {
		names = aliases
	} else if len(aliases) > 1 {
		return fmt.Errorf("%d names were given for %d columns", len(aliases), len(columns))
	}
	for j, column := range columns {
		if j < len(names) {
			b.addColumn(names[j], column)
		} else {
			b.addColumn("", column)
		}
	}
	return nil
}

func formatLabels(labels *value.Vector) []string {
	if labels == nil {
		return nil
	}
	names := make([]string, labels.Len())
	for i := range names {
		names[i] = value.ScalarText(labels.At(i))
	}
	return names
}

// isColumnTuple reports whether x is a tuple of vectors of equal length.
func isColumnTuple(x value.Value) bool {
	if !x.IsTuple() || x.Len() == 0 || x.Vector().Columnar() {
		return false
	}
	items := x.Vector().Values()
	return !slices.ContainsFunc(items, func(item value.Value) bool {
		return item.Form() != value.FormVector || item.Len() != items[0].Len()
	})
}

// rowCount returns the length of the first column that is not a scalar, or else 1.
func (b *tableBuilder) rowCount() int {
	for i, v := range b.columns {
		if !slices.Contains(b.scalarIndexes, i) {
			return v.Len()
		}
	}
	return 1
}

func (b *tableBuilder) build() (*value.Table, error) {
	if len(b.columns) == 0 {
		return nil, errors.New("a table needs at least one column")
	}
	rowCount := b.rowCount()
	for _, index := range b.scalarIndexes {
		b.columns[index] = b.columns[index].Take(make([]int32, rowCount))
	}
	return value.NewTable(b.names, b.columns)
}
