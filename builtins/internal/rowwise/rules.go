package rowwise

import (
	"slices"
	"strings"
	"sync"

	"github.com/dosh-db/dosh/builtins/internal/aggregates"
	"github.com/dosh-db/dosh/builtins/internal/collections"
	"github.com/dosh-db/dosh/builtins/internal/higherorder"
	"github.com/dosh-db/dosh/builtins/internal/windows"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

// baseRegistry holds the builtins that the row functions call. Only type rules need it, so it is not built at start-up.
var baseRegistry = sync.OnceValue(func() *interp.Registry {
	return interp.NewRegistry(slices.Concat(aggregates.Builtins(), windows.Builtins(), collections.Builtins(), higherorder.Builtins()))
})

// baseType returns the result type of the builtin base for args.
func baseType(c *types.Call, base string, args ...types.Type) types.Type {
	return baseRegistry().Lookup(base).Returns(&types.Call{Args: args, Apply: c.Apply})
}

// perRowType returns the type of a result with one elem for each row of the operands.
func perRowType(operands []types.Type, elem value.Type) types.Type {
	var columns []types.Type
	for _, x := range operands {
		if x.Form == types.Vector && x.Leaf() == types.Unknown && x.Items == nil && x.Item().Form <= types.Scalar {
			return types.New(types.UnknownForm, elem) // a tuple of scalars is one row
		} else if x.IsTuple() && x.Items != nil {
			columns = append(columns, x.Items...)
		} else {
			columns = append(columns, x)
		}
	}
	return types.Broadcast(elem, columns)
}

func perRowRule(elem value.Type) types.Rule {
	return func(c *types.Call) types.Type { return perRowType(c.Args, elem) }
}

func reduceRowsRule(base string) types.Rule {
	return func(c *types.Call) types.Type {
		cells := rowCellsType(c.Args...)
		elem := baseType(c, base, cells).Leaf()
		if elem == value.String && cells.Elem() == value.Symbol {
			elem = value.Symbol // the results stay in one vector
		}
		return perRowType(c.Args, elem)
	}
}

// rowCellsType returns the type of a vector of the cells in one row of the operands.
func rowCellsType(operands ...types.Type) types.Type {
	cells := types.VectorOf(types.CommonLeaf(operands...))
	cells.Rows = types.TupleOf(operands...).WithinRow().Rows
	return cells
}

func isVector(t types.Type) bool {
	return t.Form == types.Scalar || t.IsPlain() && t.Form != types.Matrix
}

// classifyAligned returns the Classify of a function whose two operands start at index first. A vector paired with a
// wider operand is broadcast to each of its rows, and so is read in full.
func classifyAligned(first int) func([]types.Type) interp.Trait {
	return func(args []types.Type) interp.Trait {
		c := types.Call{Args: args}
		isBroadcast := func(x, other types.Type) bool {
			return x.Form == types.Vector && x.IsPlain() && x.DependsOnRows() && (other.Form > types.Pair || other.Elem() == value.Any || other.Elem().IsArray())
		}
		if x, y := c.Arg(first), c.Arg(first+1); isBroadcast(x, y) || isBroadcast(y, x) {
			return interp.LooksAhead
		}
		return interp.Elementwise
	}
}

// findLayoutOperand returns the operand whose layout alignOperands selects.
func findLayoutOperand(operands []types.Type) types.Type {
	layout := types.Absent
	for _, x := range operands {
		if layout.Form == types.Never || layout.Form == types.Scalar || isVector(layout) && !isVector(x) {
			layout = x
		}
	}
	return layout
}

// rebuiltType returns the result type of rowView.rebuild.
func rebuiltType(source types.Type, elem value.Type) types.Type {
	switch {
	case source.Form == types.Table:
		return source.WithoutConstants().MapItems(func(types.Type) types.Type { return types.VectorOf(elem) })
	case source.IsTuple() && source.Item().Form == types.Vector:
		return types.ListOf(types.VectorOf(elem))
	case source.Elem().IsArray():
		return types.Ragged(elem)
	case source.Form == types.Set:
		return types.Dynamic
	default:
		return source.WithLeaf(elem)
	}
}

func alongRowsRule(base string, columnArgCount int, reduces bool) types.Rule {
	return func(c *types.Call) types.Type {
		args := slices.Clone(c.Args)
		for i := range min(columnArgCount, len(args)) {
			args[i] = rowCellsType(args[i])
		}
		layout, elem := findLayoutOperand(c.Args[:min(columnArgCount, len(args))]), baseType(c, base, args...).Leaf()
		if reduces {
			return types.Broadcast(elem, []types.Type{layout})
		}
		return rebuiltType(layout, elem)
	}
}

func shiftedType(c *types.Call) types.Type { return rebuiltType(c.Arg(0), types.CommonLeaf(c.Arg(0))) }

// raggedResultType returns the result type of splitIntoRows for rows that come from source.
func raggedResultType(source types.Type, elem value.Type) types.Type {
	switch {
	case source.IsTuple():
		return types.ListOf(types.VectorOf(elem))
	case source.Form != types.Table && source.Leaf() == types.Unknown:
		return types.VectorOf(types.Unknown)
	default:
		return types.Ragged(elem)
	}
}

func rowAtType(c *types.Call) types.Type {
	x, y := c.Arg(0), c.Arg(1)
	switch elem := types.CommonLeaf(x); {
	case !y.IsPassed():
		return raggedResultType(x, value.Int)
	case types.CommonLeaf(y) == value.Bool || y.Elem().IsArray():
		return raggedResultType(x, elem)
	case y.IsPlain() && y.Form == types.Scalar:
		return types.VectorOf(elem)
	case y.IsPlain():
		return y.WithLeaf(elem)
	default:
		return types.New(types.UnknownForm, elem)
	}
}

func alignedType(c *types.Call) types.Type {
	indexes := raggedResultType(c.Arg(0), value.Int)
	return types.TupleOf(indexes, indexes)
}

func operandTypes(c *types.Call) []types.Type {
	if c.Arg(2).IsPassed() {
		return c.Args[1:3]
	}
	return []types.Type{c.Arg(1)}
}

// applyToGroupsType returns the result type of applyToGroups, given that of func.
func applyToGroupsType(layout, result types.Type) types.Type {
	switch {
	case result.Form == types.Scalar:
		return types.Pack(result)
	case result.Form == types.Vector && result.IsPlain() && layout.Elem().IsArray():
		return types.Ragged(result.Elem())
	default:
		return types.New(types.UnknownForm, result.Leaf()) // the lengths of the results determine the form
	}
}

func byRowType(c *types.Call) types.Type {
	var rows []types.Type
	for _, x := range operandTypes(c) {
		rows = append(rows, rowCellsType(x))
	}
	return applyToGroupsType(findLayoutOperand(operandTypes(c)), c.Apply(c.Arg(0), rows...))
}

func byColumnType(c *types.Call) types.Type {
	operands := operandTypes(c)
	x := operands[0]
	switch {
	case x.Form == types.Matrix:
		return baseType(c, "each", append([]types.Type{c.Arg(0)}, operands...)...)
	case x.IsPlain():
		return c.Apply(c.Arg(0), operands...)
	}
	columns := make([]types.Type, len(operands))
	for i, operand := range operands {
		columns[i] = types.Type{}
		if operand.Elem().IsArray() {
			columns[i] = types.VectorOf(operand.Leaf())
		}
		columns[i].Rows = max(operand.Rows, operand.Item().Rows)
	}
	result := c.Apply(c.Arg(0), columns...)
	if x.Elem().IsArray() {
		return applyToGroupsType(x, result)
	}
	return types.Dynamic
}

func rowGroupbyType(c *types.Call) types.Type {
	var args []types.Type
	for _, x := range c.Arg(1).Columns() {
		args = append(args, rowCellsType(x))
	}
	names := []string{"key", "value"}
	keysAndValues := []types.Type{types.Ragged(types.CommonLeaf(c.Arg(2))), types.Ragged(c.Apply(c.Arg(0), args...).Leaf())}
	mode, _ := c.Arg(3).Text("tuple")
	switch strings.ToLower(mode) {
	case "dict":
		return types.RecordOf(names, keysAndValues)
	case "table":
		return types.TableOf(names, keysAndValues)
	case "tuple":
		return types.TupleOf(keysAndValues...)
	default:
		return types.Dynamic
	}
}
