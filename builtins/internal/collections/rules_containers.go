package collections

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

// The result types of the builtins that create and modify containers.

func seqType(c *types.Call) types.Type {
	c.RequireScalars(0, 1)
	return types.VectorOf(max(c.Arg(0).Elem(), c.Arg(1).Elem()))
}

func tilType(c *types.Call) types.Type {
	c.RequireScalars(0)
	return types.VectorOf(max(c.Arg(0).Elem(), value.Char))
}

func pairType(c *types.Call) types.Type {
	c.RequireScalars(0, 1)
	a, b := c.Arg(0).Leaf(), c.Arg(1).Leaf()
	if a == types.Unknown || b == types.Unknown || !c.Arg(0).IsPlain() && c.Arg(0).IsPassed() || !c.Arg(1).IsPlain() && c.Arg(1).IsPassed() {
		return types.New(types.Pair, types.Unknown)
	}
	if a == value.Void && b == value.Void {
		return types.New(types.Pair, value.Int)
	}
	return types.New(types.Pair, value.Pack([]value.Value{value.NullOf(a), value.NullOf(b)}).Type())
}

func arrayType(c *types.Call) types.Type {
	c.RequireScalars(1, 2)
	elem := interp.ConstantType(c.Arg(0))
	if form := c.Arg(0).Form; form == types.Vector || form == types.Pair {
		elem = c.Arg(0).Elem()
	}
	if elem == value.Any {
		return types.ListOf(types.Join(types.Null, c.Arg(3).WithoutConstants()))
	}
	return types.VectorOf(elem)
}

func setType(c *types.Call) types.Type { return types.New(types.Set, c.Arg(0).Leaf()) }

func enlistType(c *types.Call) types.Type {
	switch x := c.Arg(0); {
	case x.Form == types.UnknownForm || x.Form == types.Dict && x.Key() == types.Unknown:
		return types.Dynamic
	case x.Form == types.Scalar:
		return x.AsVector()
	case x.Form != types.Dict || !x.Key().IsText():
		return types.TupleOf(x)
	case x.Items == nil:
		return types.TableResult(c)
	default:
		return types.TableOf(x.Names, x.Items).MapItems(func(cell types.Type) types.Type {
			if cell.Form > types.Scalar {
				return types.ListOf(cell.WithoutConstants())
			}
			return cell.AsVector()
		})
	}
}

func dictType(c *types.Call) types.Type {
	keys, values := c.Arg(0), c.Arg(1).AsVector()
	switch keys.Form {
	case types.UnknownForm:
		return types.New(types.Dict, types.Unknown)
	case types.Scalar:
		return emptyDictType(interp.ConstantType(keys), interp.ConstantType(c.Arg(1)))
	default:
	}
	result, names := types.DictOf(keys.Elem(), values.Elem()), keys.Texts()
	switch {
	case names == nil || len(slices.Compact(slices.Sorted(slices.Values(names)))) < len(names):
		result.Rest = values.Rearranged().Rest
	case len(values.Items) == len(names):
		result.Names, result.Items = names, values.Items
	default:
		result.Names, result.Items = names, slices.Repeat([]types.Type{values.Each()}, len(names))
	}
	return result
}

func emptyDictType(key, elem value.Type) types.Type {
	if elem == types.Unknown || elem.IsArray() || elem.Storage() != value.StoreValue {
		return types.DictOf(key, elem)
	}
	result := types.DictOf(key, value.Any)
	if key.IsText() {
		result.Names, result.Items = []string{}, []types.Type{}
	} else {
		result.Rest = new(types.Null)
	}
	return result
}

// classifySyncDict classifies a call with sharedName as an effect.
func classifySyncDict(args []types.Type) interp.Trait {
	if len(args) > 2 && args[2].IsPassed() {
		return interp.Effect
	}
	return interp.ClassifyLookup(0)(args)
}

func keysType(c *types.Call) types.Type {
	switch x := c.Arg(0); x.Form {
	case types.Table:
		return types.VectorOf(value.String)
	case types.Set:
		return types.VectorOf(x.Elem())
	default:
		return types.VectorOf(x.Key())
	}
}

func updatedDictType(c *types.Call) types.Type {
	parameter := c.Arg(3)
	if keys := c.Arg(2); keys.Form == types.UnknownForm && parameter.Form != types.Scalar {
		parameter = types.Type{Rows: parameter.Rows}
	} else if keys.Form != types.Scalar && parameter.Form != types.Dict {
		parameter = parameter.Each()
	}
	initial := parameter
	if c.Arg(4).IsPassed() {
		initial = c.Apply(c.Arg(4), parameter)
	}
	return types.Converge(c.Arg(0).WithItem(initial), func(d types.Type) types.Type {
		return d.WithItem(c.Apply(c.Arg(1), d.Item(), parameter))
	})
}

func modifiedMemberType(c *types.Call) types.Type {
	args := []types.Type{types.Dynamic}
	if parameters := c.Arg(3); parameters.Items != nil && parameters.IsTuple() && c.Arg(2).Form == types.Scalar {
		args = append(args, parameters.Items...)
	} else if parameters.Form != types.Never {
		args = append(args, types.Type{Rows: parameters.Rows})
	}
	c.Apply(c.Arg(1), args...)
	changed := c.Arg(0).Rearranged()
	changed.Rest = nil
	return changed
}

func isTupleStorage(t value.Type) bool { return t.Storage() == value.StoreValue && !t.IsArray() }

// concatenatedElem is commonType for element types.
func concatenatedElem(a, b value.Type) value.Type {
	if a == types.Unknown || b == types.Unknown || a != b && (isTupleStorage(a) || isTupleStorage(b)) {
		return types.Unknown // an empty tuple has no effect on the type
	}
	return commonType([]*value.Vector{value.NewVector(a, 0), value.NewVector(b, 0)})
}

func joinType(c *types.Call) types.Type {
	x, y := c.Arg(0), c.Arg(1)
	switch {
	case x.Form == types.UnknownForm:
		return types.Dynamic
	case x.Form == types.Table:
		return joinedColumnsType(x, y, c.Label(1))
	case x.Form == types.Matrix:
		return types.New(types.Matrix, concatenatedElem(x.Elem(), y.Elem()))
	case x.IsTuple() && y.IsTuple() && x.Items != nil && y.Items != nil:
		return types.TupleOf(slices.Concat(x.Items, y.Items)...)
	case x.IsTuple() && y.IsTuple():
		return x.WithItem(y.Item())
	case x.IsTuple() && (y.Form == types.UnknownForm || y.Form == types.Vector && y.Elem() == types.Unknown):
		return types.VectorOf(value.Any)
	case x.IsTuple() && x.Items != nil:
		return types.TupleOf(append(slices.Clone(x.Items), y)...)
	case x.IsTuple():
		return x.WithItem(y)
	default:
		return types.VectorOf(concatenatedElem(x.AsVector().Elem(), y.AsVector().Elem()))
	}
}

func joinedColumnsType(x, y types.Type, label string) types.Type {
	if y.Form == types.Vector {
		y = types.TableOf([]string{cmp.Or(label, "col"+strconv.Itoa(len(x.Names)))}, []types.Type{y})
	}
	if x.Items == nil || y.Form != types.Table || y.Items == nil {
		return types.Type{Form: types.Table}
	}
	return types.TableOf(slices.Concat(x.Names, y.Names), slices.Concat(x.Items, y.Items))
}

// classifyJoin classifies a join that appends columns as elementwise, since each row keeps its index.
func classifyJoin(args []types.Type) interp.Trait {
	if len(args) > 0 && (args[0].Form == types.Table || args[0].Form == types.Matrix) {
		return interp.Elementwise
	}
	return interp.LooksAhead
}

func joinInPlaceType(c *types.Call) types.Type {
	if c.Arg(0).Form == types.Table {
		return joinType(c)
	}
	return appendedType(c)
}

func appendedType(c *types.Call) types.Type {
	x, appended := c.Arg(0), c.Arg(1)
	switch {
	case x.Form == types.Table:
		return x.WithRows()
	case x.Form == types.Vector && x.Elem() == value.Void:
		return types.VectorOf(appended.AsVector().Elem())
	case x.IsTuple() && appended.Form == types.Vector && appended.Elem().Storage() == value.StoreValue:
		// A columnar tuple is extended by the rows of appended, and any other tuple by appended as one element.
		return x.WithItem(types.OneOf(appended.WithoutConstants(), appended.Item().WithoutConstants()))
	default:
		return x.WithItem(appended)
	}
}

func appendedTupleType(c *types.Call) types.Type {
	return c.Arg(0).WithItem(types.Switch(c.Arg(2), false, c.Arg(1), c.Arg(1).Item()))
}

func filledType(c *types.Call) types.Type {
	x, item := c.Arg(0), c.Arg(2)
	if x.Form == types.Table {
		return types.TableResult(c)
	}
	if c.Arg(1).Form != types.Scalar && item.Form != types.Scalar {
		item = types.Type{Rows: item.Rows}
	}
	return x.WithItem(item)
}

func permutedIndicesType(c *types.Call) types.Type {
	if len(c.Args) > 2 {
		c.Args[2] = c.Args[2].Rearranged()
	}
	return c.Arg(2)
}

func cutType(c *types.Call) types.Type {
	x := c.Arg(0)
	if size, known := c.Arg(1).Int(0); x.Form <= types.Pair && c.Arg(1).Form != types.Vector && (!known || size == 1) {
		return types.VectorOf(value.Any)
	}
	return types.ListOf(sliceRangeType(c))
}

func flattenedType(c *types.Call) types.Type {
	switch x := c.Arg(0); {
	case x.Form == types.Scalar || x.Form >= types.Dict:
		return x.WithoutConstants()
	case x.Form == types.UnknownForm:
		return types.New(types.UnknownForm, x.Elem())
	case !x.IsTuple():
		return types.VectorOf(x.Leaf())
	case x.Items == nil && x.Item().IsPlain():
		return types.VectorOf(x.Item().Elem())
	case x.Items == nil || slices.ContainsFunc(x.Items, func(item types.Type) bool { return !item.IsPlain() }):
		return types.VectorOf(types.Unknown)
	default:
		return types.VectorOf(concatenatedLeaf(x.Items))
	}
}

func concatenatedLeaf(items []types.Type) value.Type {
	elem := value.Void
	for _, item := range items {
		if item.Items != nil {
			elem = concatenatedElem(elem, concatenatedLeaf(item.Items))
		} else {
			elem = concatenatedElem(elem, item.Leaf())
		}
	}
	if elem == value.Any || len(items) == 0 {
		return types.Unknown
	}
	return elem
}

func fixedLengthType(c *types.Call) types.Type {
	if slices.ContainsFunc(c.Args, func(x types.Type) bool { return x.IsTuple() && x.Item().Form != types.Vector }) {
		return types.VectorOf(types.Unknown)
	}
	return types.Ragged(concatenatedLeaf(c.Args))
}
