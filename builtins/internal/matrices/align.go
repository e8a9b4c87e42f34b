package matrices

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dosh-db/dosh/builtins/internal/grouped"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/value"
)

// joinKind determines which labels two matrices keep when they are aligned.
type joinKind int

const (
	outerJoin joinKind = iota
	innerJoin
	leftJoin
	rightJoin
	asofJoin
)

func parseJoinKind(name string) (joinKind, error) {
	kind, ok := map[string]joinKind{
		"outer": outerJoin, "fj": outerJoin, "inner": innerJoin, "ej": innerJoin, "left": leftJoin, "lj": leftJoin, "right": rightJoin, "asof": asofJoin, "aj": asofJoin,
	}[strings.ToLower(name)]
	if !ok {
		return kind, fmt.Errorf(`how must be "outer", "inner", "left", "right" or "asof", got %q`, name)
	}
	return kind, nil
}

// labelMatch holds the labels of a join, with the index of each on either side or -1.
type labelMatch struct {
	labels      *value.Vector
	left, right []int32
}

// matchLabels joins the labels a and b. Duplicate labels form a cross product. An outer join is sorted; a right join
// keeps the order of b, and the others that of a.
func matchLabels(c *interp.Call, a, b *value.Vector, kind joinKind) (labelMatch, error) {
	if a == nil || b == nil {
		return labelMatch{}, errors.New("both matrices must have labels on the aligned axis")
	}
	if kind == rightJoin {
		m, err := matchLabels(c, b, a, leftJoin)
		return labelMatch{m.labels, m.right, m.left}, err
	}
	allLabels := grouped.Concatenate([]*value.Vector{a, b})
	if allLabels.Type().Storage() == value.StoreValue {
		return labelMatch{}, fmt.Errorf("labels of %s cannot be matched with labels of %s", a.Type(), b.Type())
	}
	_, groups := grouped.GroupSorted(allLabels)
	ids := groups.IDs[:a.Len()]
	rightIndexes, ends := grouped.GatherRows(kernel.Groups{IDs: groups.IDs[a.Len():], Count: groups.Count})
	pairCount := int64(allLabels.Len())
	for _, id := range ids {
		pairCount += int64(ends[id+1] - ends[id])
	}
	if err := c.Reserve(pairCount, value.Long); err != nil && kind != asofJoin {
		return labelMatch{}, err
	}
	var m labelMatch
	addPair := func(left, right int32) { m.left, m.right = append(m.left, left), append(m.right, right) }
	inLeft := make([]bool, groups.Count)
	for i, id := range ids {
		matches := rightIndexes[ends[id]:ends[id+1]]
		if inLeft[id] = true; kind == asofJoin {
			matches = rightIndexes[max(ends[id+1]-1, 0):ends[id+1]]
		}
		for _, rightIndex := range matches {
			addPair(int32(i), rightIndex)
		}
		if len(matches) == 0 && kind != innerJoin {
			addPair(int32(i), -1)
		}
	}
	source := slices.Clone(m.left)
	if kind != outerJoin {
		m.labels = allLabels.Take(source)
		return m, nil
	}
	for i, id := range groups.IDs[a.Len():] {
		if !inLeft[id] {
			addPair(-1, int32(i))
			source = append(source, int32(a.Len()+i))
		}
	}
	labels := allLabels.Take(source)
	order := kernel.OrderBy(labels)
	reorder := func(indexes []int32) []int32 { return value.Data[int32](value.Of(value.Int, indexes).Take(order)) }
	return labelMatch{labels.Take(order), reorder(m.left), reorder(m.right)}, nil
}

// alignAxis gives two matrices the same row labels if byRow is set, and otherwise the same column labels.
func alignAxis(c *interp.Call, operands *[2]*value.Matrix, byRow bool, name string) {
	kind, err := parseJoinKind(name)
	c.Abort(err)
	a, b := operands[0].RowLabels, operands[1].RowLabels
	if !byRow {
		a, b = operands[0].ColLabels, operands[1].ColLabels
	}
	matched, err := matchLabels(c, a, b, kind)
	c.Abort(err)
	for i, indexes := range [][]int32{matched.left, matched.right} {
		rows, cols := indexes, value.RowRange(0, operands[i].Cols)
		if !byRow {
			rows, cols = value.RowRange(0, operands[i].Rows), indexes
		}
		reserveMatrix(c, len(rows), len(cols), operands[i].Cells.Type())
		m := operands[i].Take(rows, cols)
		if operands[i], m.Indexing = m, value.PlainMatrix; byRow {
			m.RowLabels = matched.labels
		} else {
			m.ColLabels = matched.labels
		}
	}
}

func align(c *interp.Call) (value.Value, error) {
	operands := [2]*value.Matrix{c.Matrix(0), c.Matrix(1)}
	c.BoolOr(4, true) // the results are always copies
	rowJoin, colJoin, hasColJoin := strings.Cut(c.TextOr(2, "outer"), ",")
	if !hasColJoin {
		colJoin = rowJoin
	}
	unspecified := c.Arg(3).IsVoid() || c.Arg(3).IsNull()
	if unspecified || c.Bool(3) {
		alignAxis(c, &operands, true, rowJoin)
	}
	if unspecified || !c.Bool(3) {
		alignAxis(c, &operands, false, colJoin)
	}
	return value.Tuple(operands[0].Value(), operands[1].Value()).Value(), nil
}

func merge(c *interp.Call) (value.Value, error) {
	operands := [2]*value.Matrix{c.Matrix(0), c.Matrix(1)}
	for i, m := range operands {
		if m.Indexing == value.PlainMatrix {
			return value.Null(), c.BadArg(i, "an indexed matrix or series")
		}
	}
	alignAxis(c, &operands, true, c.TextOr(2, "inner"))
	for i, m := range operands {
		if m.ColLabels == nil && m.Cols == 1 {
			m.ColLabels = value.Repeat(value.NewString(fmt.Sprint("series", i+1)), 1)
		}
	}
	merged, err := c.CallNamed("concatMatrix", value.Tuple(operands[0].Value(), operands[1].Value()).Value())
	if err == nil {
		merged.Matrix().Indexing = value.IndexedMatrix
	}
	return merged, err
}
