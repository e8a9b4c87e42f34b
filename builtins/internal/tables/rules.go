package tables

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

var anyTable = types.Type{Form: types.Table}

// TypeFromArgs returns the type of FromArgs's result.
func TypeFromArgs(c *types.Call, first int) types.Type {
	if c.Arg(first).Form == types.Pair {
		return interp.ConstantSchema(c.Arg(first+1), c.Arg(first+2))
	}
	var names []string
	var columns []types.Type
	for i := first; i < len(c.Args); i++ {
		labels, argColumns := []string{c.Label(i)}, []types.Type{c.Args[i]}
		switch x := c.Args[i]; {
		case x.Form >= types.Dict && x.Items != nil:
			labels, argColumns = x.Names, x.Items
		case x.IsTuple() && x.Items != nil && x.Item().Form == types.Vector && c.Label(i) == "":
			labels, argColumns = make([]string, len(x.Items)), x.Columns()
		case x.IsTuple() && x.Item().Form != types.Scalar && x.Item().Rows != types.WithinRow, x.Form == types.UnknownForm, x.Form >= types.Matrix,
			x.Form == types.Vector && x.Elem() == types.Unknown && c.Label(i) == "":
			return anyTable // the number of columns depends on the values
		}
		for j, column := range argColumns {
			if column.Rows == types.Independent {
				column.Rows = c.Args[i].Rows
			}
			names, columns = append(names, cmp.Or(labels[j], "col"+strconv.Itoa(len(names)))), append(columns, column.AsVector())
		}
	}
	return types.TableOf(names, columns)
}

func keyedRule(first int) types.Rule {
	return func(c *types.Call) types.Type { return TypeFromArgs(c, first).Rearranged() }
}

func jsonTableType(c *types.Call) types.Type {
	names, _ := c.Arg(1).Field("name")
	dataTypes, _ := c.Arg(1).Field("type")
	if t := c.Arg(1).Const.Table(); t != nil && t.Column("name") != nil && t.Column("type") != nil {
		names, dataTypes = types.Of(t.Column("name").Value()), types.Of(t.Column("type").Value())
	}
	return interp.ConstantSchema(names, dataTypes)
}

func hasColumns(t types.Type) bool { return t.Form == types.Table && t.Items != nil }

// unknownColumnsType is the type of a table, or a handle to one, whose columns have changed.
func unknownColumnsType(t types.Type) types.Type { return types.New(t.Form, types.Unknown) }

// findColumnIndexes returns the indexes in t of the columns that a constant names, or nil.
func findColumnIndexes(t, names types.Type) []int {
	if !hasColumns(t) || names.Texts() == nil {
		return nil
	}
	indexes, err := value.Schema{Names: t.Names}.Indexes(names.Texts()...)
	if err != nil {
		return nil
	}
	return indexes
}

func pickColumns(t types.Type, indexes []int) types.Type {
	picked := types.TableOf(nil, nil)
	for _, i := range indexes {
		picked.Names, picked.Items = append(picked.Names, t.Names[i]), append(picked.Items, t.Items[i])
	}
	return picked
}

func complementIndexes(t types.Type, indexes []int) (others []int) {
	for i := range t.Names {
		if !slices.Contains(indexes, i) {
			others = append(others, i)
		}
	}
	return others
}

func addedColumnsType(c *types.Call) types.Type {
	t, added := c.Arg(0), interp.ConstantSchema(c.Arg(1), c.Arg(2))
	if !hasColumns(t) || !hasColumns(added) {
		return unknownColumnsType(t)
	}
	return types.TableOf(slices.Concat(t.Names, added.Names), slices.Concat(t.Items, added.Items))
}

func droppedColumnsType(c *types.Call) types.Type {
	if dropped := findColumnIndexes(c.Arg(0), c.Arg(1)); dropped != nil {
		return pickColumns(c.Arg(0), complementIndexes(c.Arg(0), dropped))
	}
	return unknownColumnsType(c.Arg(0))
}

func reorderedType(c *types.Call) types.Type {
	if leadingColumns := findColumnIndexes(c.Arg(0), c.Arg(1)); leadingColumns != nil {
		return pickColumns(c.Arg(0), append(leadingColumns, complementIndexes(c.Arg(0), leadingColumns)...))
	}
	return unknownColumnsType(c.Arg(0))
}

func renamedType(c *types.Call) types.Type {
	t, names := c.Arg(0).WithoutConstants(), c.Arg(1).Texts()
	if t.Form != types.Table {
		return t
	}
	indexes := complementIndexes(t, nil)[:min(len(names), len(t.Names))]
	if c.Arg(2).IsPassed() {
		indexes, names = findColumnIndexes(t, c.Arg(1)), c.Arg(2).Texts()
	}
	if names == nil || len(indexes) != len(names) {
		return anyTable
	}
	t.Names = slices.Clone(t.Names)
	for i, index := range indexes {
		t.Names[index] = names[i]
	}
	return t
}

func replacedColumnsType(c *types.Call) types.Type {
	t, columns := c.Arg(0).WithoutConstants(), []types.Type{c.Arg(2)}
	if c.Arg(1).Form != types.Scalar && c.Arg(2).Leaf() == types.Unknown {
		columns = c.Arg(2).Items
	}
	indexes := findColumnIndexes(t, c.Arg(1))
	if indexes == nil {
		return t.MapItems(func(column types.Type) types.Type { return column.WithLeaf(types.Unknown) })
	}
	for i, index := range indexes {
		if t.Items[index] = t.Items[index].WithLeaf(types.Unknown); len(columns) == len(indexes) {
			t.Items[index] = columns[i].AsVector()
		}
	}
	return t
}

// updatedType follows the update statement: a column keeps its type, and a new name adds one.
func updatedType(c *types.Call) types.Type {
	t, names := c.Arg(0).WithRows(), c.Arg(1).Texts()
	if !hasColumns(t) || names == nil {
		return unknownColumnsType(t)
	}
	for _, name := range names {
		if _, exists := t.Field(name); exists {
			continue
		}
		column := types.VectorOf(types.Unknown)
		if values := c.Arg(2); len(names) == 1 && values.IsPlain() {
			column = values.AsVector().WithoutConstants()
		}
		t.Names, t.Items = append(slices.Clip(t.Names), name), append(t.Items, column)
	}
	return t
}

func columnNamesType(c *types.Call) types.Type {
	if c.Arg(0).Form == types.Table {
		return types.VectorOf(value.String)
	}
	return types.VectorOf(types.Unknown)
}

func unionType(c *types.Call) types.Type {
	list := []types.Type{c.Arg(0), c.Arg(1)}
	switch first := c.Arg(0); {
	case first.Form == types.Table || first.IsNull():
	case c.Arg(1).IsPassed() && c.Arg(1).Elem() != value.Bool:
		if c.Arg(1).Form == types.Table && first.IsTuple() {
			c.Args[1] = c.Args[1].WithRows()
			return c.Args[1]
		}
		return types.Dynamic
	case first.IsTuple() && first.Items != nil:
		list = slices.Clone(first.Items)
	default:
		list = []types.Type{first.Item()}
	}
	list = slices.DeleteFunc(list, func(t types.Type) bool { return !t.IsPassed() })
	if len(list) == 0 || !hasColumns(list[0]) {
		return anyTable
	}
	byName := list[0].WithRows()
	for _, t := range list[1:] {
		if !hasColumns(t) {
			byName = anyTable
			break
		}
		for i, name := range t.Names {
			if _, exists := byName.Field(name); !exists {
				byName.Names, byName.Items = append(slices.Clip(byName.Names), name), append(byName.Items, t.WithRows().Items[i])
			}
		}
	}
	return types.Switch(c.Arg(2), false, byName, list[0].WithRows())
}

// classifyUnion classifies a call that appends a tuple of tables to its second argument as mutating.
func classifyUnion(args []types.Type) interp.Trait {
	if len(args) > 1 && args[0].IsTuple() && args[1].IsPassed() && args[1].Elem() != value.Bool {
		return interp.Mutates
	}
	return interp.LooksAhead
}

func unpivotedType(c *types.Call) types.Type {
	labels := types.VectorOf(value.Symbol)
	if c.Arg(3).IsPassed() {
		labels = c.Apply(c.Arg(3), types.VectorOf(value.String)).AsVector().Rearranged()
	}
	t := c.Arg(0).WithRows()
	keys, stacked := findColumnIndexes(t, c.Arg(1)), findColumnIndexes(t, c.Arg(2))
	if stacked == nil || keys == nil && c.Arg(1).IsPassed() {
		return anyTable
	}
	elem, out := value.Void, pickColumns(t, keys)
	for _, index := range stacked {
		elem = types.Promote(elem, t.Items[index].Elem())
	}
	return types.TableOf(append(out.Names, "valueType", "value"), append(out.Items, labels, types.VectorOf(elem)))
}

func ungroupedType(c *types.Call) types.Type {
	if !hasColumns(c.Arg(0)) {
		return anyTable
	}
	return c.Arg(0).WithoutConstants().MapItems(func(column types.Type) types.Type { return types.VectorOf(types.CommonLeaf(column)) })
}

func insertRule(result types.Type) types.Rule {
	return func(c *types.Call) types.Type {
		c.Store(c.Arg(0).WithRows())
		return result
	}
}

func keySliceType(c *types.Call) types.Type {
	t, names := c.Arg(0).Rearranged(), c.Arg(2)
	indexes := findColumnIndexes(t, names)
	switch {
	case !names.IsPassed() && hasColumns(t):
		return t
	case names.IsPassed() && names.Form == types.Scalar && indexes != nil:
		return t.Items[indexes[0]]
	case indexes != nil:
		return types.TableOf(names.Texts(), pickColumns(t, indexes).Items)
	case !names.IsPassed() || names.Form == types.Vector:
		return anyTable
	default:
		return types.Dynamic
	}
}

func coalescedType(c *types.Call) types.Type {
	elem := value.Void
	for _, x := range c.Args {
		elem = types.Promote(elem, x.Elem())
	}
	return types.Broadcast(elem, c.Args)
}
