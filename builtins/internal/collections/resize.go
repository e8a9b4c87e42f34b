package collections

import (
	"errors"
	"fmt"
	"slices"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

func resizeBuiltins() []interp.Builtin {
	return []interp.Builtin{
		{Name: "take", Params: "X, n", Doc: "n elements or rows of X, repeated cyclically; the last ones if n is negative. A vector n repeats X[i] n[i] times.", Fn: take,
			Traits: interp.LooksAhead | interp.FillsVector, Returns: takeType},
		{Name: "stretch", Params: "X, n", Doc: "X resized to length n by repeating each element or row about equally often.", Fn: stretch,
			Traits: interp.LooksAhead | interp.FillsVector, Returns: stretchType},
		{Name: "reverse", Params: "X", Doc: "X in reverse order.", Fn: newCopyingBuiltin(reverse),
			Traits: interp.LooksAhead, Returns: permutedType},
		{Name: "shuffle", Params: "X", Doc: "X in random order.", Fn: newCopyingBuiltin(shuffle),
			Traits: interp.LooksAhead | interp.Volatile, Returns: permutedType},
		{Name: "shuffle!", Params: "X", Doc: "Reorders X randomly, in place.", Fn: newInPlaceBuiltin(shuffle),
			Traits: interp.Mutates | interp.Volatile | interp.TakesHandles, Returns: types.InPlace(types.RearrangedResult)},
	}
}

// getDimensions returns the number of rows of x, and the number of elements in each.
func getDimensions(x value.Value) (rows, width int) {
	if m := x.Matrix(); m != nil {
		return m.Rows, m.Cols
	} else if t := x.Table(); t != nil {
		return t.Len(), len(t.Names())
	}
	return x.Len(), 1
}

func takeRows(x value.Value, rows []int32) (value.Value, error) {
	switch x.Tag() {
	case value.TagTable:
		return x.Table().Take(rows).Value(), nil
	case value.TagMatrix:
		return x.Matrix().Take(rows, value.RowRange(0, x.Matrix().Cols)).Value(), nil
	case value.TagDict:
		keys, values := x.Dict().Entries()
		return x.Dict().Like(keys.Take(rows), values.Take(rows)).Value(), nil
	default:
		return unaliasElements(value.AsVector(x).Take(rows)).Value(), nil
	}
}

// unaliasElements gives each element of a new tuple its own vector, so that modifying one in place does not affect its repetitions.
func unaliasElements(v *value.Vector) *value.Vector {
	if v.Type() == value.Any {
		value.Tuple(value.Mutable[value.Value](v)...)
	}
	return v
}

// reserveRows checks that n rows of x fit in memory.
func reserveRows(c *interp.Call, x value.Value, n int64) error {
	_, width := getDimensions(x)
	t := x.Type()
	if x.Table() != nil {
		t = value.Double
	}
	return c.Reserve(min(n, 1<<40)*int64(min(max(width, 1), 1<<22)), t)
}

// takeCyclic returns n elements of v from index start, wrapping around at the end.
func takeCyclic(v *value.Vector, start, n int) *value.Vector {
	if v.Len() == 0 {
		return v.Take(slices.Repeat([]int32{-1}, n))
	}
	if start+n <= v.Len() && v.Type() != value.Any {
		return v.Part(start, start+n)
	}
	out := v.Empty()
	out.Reserve(n)
	// Appending elements of the same type cannot fail.
	_ = out.Append(v.Slice(start, min(v.Len(), start+n)))
	_ = out.Append(v.Slice(0, min(start, n-out.Len())))
	for out.Len() < n {
		_ = out.Append(out.Slice(0, min(out.Len(), n-out.Len())))
	}
	return unaliasElements(out)
}

func take(c *interp.Call) (value.Value, error) {
	x := c.Arg(0)
	if x.Dict() != nil {
		x = value.Tuple(x).Value()
	}
	rowCount, width := getDimensions(x)
	if counts := c.Arg(1).Vector(); counts != nil {
		if !counts.Type().IsInteger() || counts.Len() != rowCount {
			return x, c.BadArg(1, fmt.Sprintf("an integer, or a vector of %d integers", rowCount))
		}
		rows, err := repeatRows(c, counts.Longs(), width)
		if err != nil {
			return x, err
		}
		return takeRows(x, rows)
	}
	signedCount := c.Long(1)
	n, start := max(signedCount, -signedCount), 0
	if err := reserveRows(c, x, n); err != nil {
		return x, err
	}
	if signedCount < 0 && rowCount > 0 {
		start = (rowCount - int(n)%rowCount) % rowCount
	}
	switch x.Tag() {
	case value.TagTable:
		return x.Table().Map(func(v *value.Vector) *value.Vector { return takeCyclic(v, start, int(n)) }).Value(), nil
	case value.TagMatrix:
		return takeRows(x, value.Data[int32](takeCyclic(newIntVector(value.RowRange(0, rowCount)), start, int(n))))
	case value.TagVector, value.TagPair, value.TagSet:
		return takeCyclic(value.AsVector(x), start, int(n)).Value(), nil
	default:
		return value.Repeat(x, int(n)).Value(), nil
	}
}

// repeatRows returns each index i counts[i] times, after checking that so many rows of width elements fit in memory.
func repeatRows(c *interp.Call, counts []int64, width int) ([]int32, error) {
	total := int64(0)
	for _, count := range counts {
		total = min(total+min(max(count, 0), 1<<40), 1<<40)
	}
	if err := c.Reserve(total*int64(min(max(width, 1), 1<<22)), value.Double); err != nil {
		return nil, err
	}
	rows := make([]int32, 0, total)
	for i, count := range counts {
		for range count {
			rows = append(rows, int32(i))
		}
	}
	return rows, nil
}

func stretch(c *interp.Call) (value.Value, error) {
	x, n := c.Arg(0), c.Long(1)
	rowCount, width := getDimensions(x)
	if n < 0 {
		return x, c.BadArg(1, "a non-negative integer")
	} else if rowCount == 0 && n > 0 {
		return x, errors.New("cannot stretch an empty X")
	}
	counts := make([]int64, rowCount)
	for i := range counts {
		if counts[i] = n / int64(rowCount); int64(i) < n%int64(rowCount) {
			counts[i]++
		}
	}
	rows, err := repeatRows(c, counts, width)
	if err != nil {
		return x, err
	}
	return takeRows(x, rows)
}

// permute reorders all elements of a vector, pair or matrix, or a table's rows.
func permute(x value.Value, reorder func(rows []int32)) (value.Value, error) {
	if x.IsScalar() {
		return x, nil
	}
	rows := value.RowRange(0, x.Len())
	reorder(rows)
	if elements := x.Elements(); elements != nil {
		return x.WithElements(elements.Take(rows)), nil
	}
	return takeRows(x, rows)
}

func reverse(_ *interp.Call, x value.Value) (value.Value, error) {
	return permute(x, slices.Reverse[[]int32])
}

func shuffle(c *interp.Call, x value.Value) (value.Value, error) {
	return permute(x, func(rows []int32) {
		c.Rand().Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
	})
}
