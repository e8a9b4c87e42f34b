package collections

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

func joinBuiltins() []interp.Builtin {
	return []interp.Builtin{
		{Name: "join", Operator: "<-", Params: "X, Y", Doc: "X followed by Y; for a table or matrix X, the columns of Y are appended. Also X<-Y.", Fn: newCopyingBuiltin(join),
			Traits: interp.LooksAhead | interp.UsesArgLabels | interp.BuildsContainer, Returns: joinType, Classify: classifyJoin},
		{Name: "join!", Params: "X, Y", Doc: "Appends Y to X in place; for a table or matrix X, as columns.", Fn: joinInPlace,
			Traits: interp.Mutates | interp.TakesHandles | interp.UsesArgLabels, Returns: types.InPlace(joinInPlaceType)},
		{Name: "append!", Params: "obj, newData", Aliases: []string{"push!"},
			Doc: "Appends newData to obj: elements to a vector or set, columns to a matrix, or rows to a table.", Fn: appendInPlace,
			Traits: interp.AppendsRows | interp.Mutates | interp.TakesHandles, Returns: types.InPlace(appendedType)},
		{Name: "appendTuple!", Params: "X, Y, [wholistic=false]", Doc: "Appends the elements of tuple Y to tuple X, or Y as one element if wholistic is true.", Fn: appendTuple,
			Traits: interp.Mutates, Returns: types.InPlace(appendedTupleType)},
	}
}

func join(c *interp.Call, x value.Value) (value.Value, error) {
	y, err := resolveRelation(c, c.Arg(1))
	switch {
	case err != nil:
		return x, err
	case x.Table() != nil:
		return joinColumns(x.Table(), y, c.Label(1))
	case x.Matrix() != nil:
		return joinMatrix(c, x.Matrix(), y)
	case x.IsTuple() && !y.IsTuple():
		out, err := c.AppendCache.Vector(x.Vector(), value.Tuple(y))
		return out.Value(), err
	default:
		out, err := concatenate(c, []*value.Vector{value.AsVector(x), value.AsVector(y)})
		return out.Value(), err
	}
}

// commonType returns the type that can hold the elements of all vectors, or ANY if there is none.
func commonType(vectors []*value.Vector) value.Type {
	t := value.Void
	for _, v := range vectors {
		switch next := v.Type(); {
		case next == t || next == value.Void || next == value.Any && v.Len() == 0:
		case t == value.Void:
			t = next
		case t == value.Symbol && next == value.String:
		default:
			var ok bool
			if t, ok = value.CommonType(t, next); !ok {
				return value.Any
			}
		}
	}
	if t == value.Void && len(vectors) > 0 {
		return vectors[0].Type()
	}
	return t
}

// concatenate returns the elements of vectors, in order.
func concatenate(c *interp.Call, vectors []*value.Vector) (*value.Vector, error) {
	t, total := commonType(vectors), 0
	for _, v := range vectors {
		total += v.Len()
	}
	if err := c.Reserve(int64(total), t); err != nil {
		return nil, err
	}
	if len(vectors) == 2 && vectors[0].Type() == t && t != value.Any && vectors[1].Len() > 0 {
		return c.AppendCache.Vector(vectors[0], vectors[1])
	}
	out := value.NewVector(t, total)
	out.SetColumnar(t == value.Any && vectors[0].Columnar())
	for _, v := range vectors {
		if v.Len() == 0 {
			continue
		}
		if err := out.Append(v); err != nil {
			return nil, err
		}
	}
	return unaliasElements(out), nil
}

func joinColumns(t *value.Table, y value.Value, label string) (value.Value, error) {
	names, columns := slices.Clone(t.Names()), slices.Clone(t.Columns())
	switch {
	case y.Table() != nil:
		names, columns = append(names, y.Table().Names()...), append(columns, y.Table().Columns()...)
	case y.Tag() == value.TagVector:
		if label == "" {
			label = "col" + strconv.Itoa(len(names))
		}
		names, columns = append(names, label), append(columns, y.Vector())
	default:
		return y, fmt.Errorf("a table can be joined with a table or vector, not %s", value.Describe(y))
	}
	out, err := value.NewTable(names, columns)
	return out.Value(), err
}

func joinMatrix(c *interp.Call, m *value.Matrix, y value.Value) (value.Value, error) {
	if y.Elements() == nil {
		return y, fmt.Errorf("a matrix can be joined with a matrix or vector, not %s", value.Describe(y))
	}
	cells, err := value.CoerceVector(m.Cells.Copy(), commonType([]*value.Vector{m.Cells, y.Elements()}))
	if err != nil {
		return y, err
	}
	out := m.Value().WithElements(cells)
	if err := kernel.AppendTo(out, y); err != nil {
		return y, err
	}
	if other := y.Matrix(); other != nil && other.ColLabels != nil && m.ColLabels != nil {
		out.Matrix().ColLabels, err = concatenate(c, []*value.Vector{m.ColLabels, other.ColLabels})
	}
	return out, err
}

func joinInPlace(c *interp.Call) (value.Value, error) {
	if !interp.IsTable(c.Arg(0)) {
		return appendInPlace(c)
	}
	// Y is read before X is locked, since they may be the same table.
	y, err := resolveRelation(c, c.Arg(1))
	if err != nil {
		return y, err
	}
	return newInPlaceBuiltin(func(c *interp.Call, x value.Value) (value.Value, error) {
		return joinColumns(x.Table(), y, c.Label(1))
	})(c)
}

func appendInPlace(c *interp.Call) (value.Value, error) {
	x, appended := c.Args[0], c.Args[1]
	if x.Object() != nil || x.Tag() == value.TagTable {
		_, err := c.Append(x, appended)
		return x, err
	}
	// Memory is checked each time the length crosses a multiple of maxCapacityHint.
	if v := x.Vector(); v != nil && v.Len()/maxCapacityHint != (v.Len()+appended.Len())/maxCapacityHint && (appended.IsScalar() || v.Type() != value.Any) {
		if err := c.Reserve(int64(v.Len()+appended.Len()), v.Type()); err != nil {
			return x, err
		}
	}
	return x, kernel.AppendTo(x, appended)
}

func appendTuple(c *interp.Call) (value.Value, error) {
	for i := range 2 {
		if !c.Arg(i).IsTuple() {
			return value.Null(), c.BadArg(i, "a tuple")
		}
	}
	x, y := c.Arg(0), c.Arg(1)
	if !c.BoolOr(2, false) {
		return x, x.Vector().Append(value.Tuple(slices.Clone(y.Vector().Values())...))
	}
	if x.Vector().Columnar() {
		return x, c.BadArg(2, "false for a columnar tuple")
	}
	return x, x.Vector().Push(y)
}
