package collections

import (
	"strings"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

func groupingBuiltins() []interp.Builtin {
	return []interp.Builtin{
		{Name: "distinct", Params: "X", Doc: "The distinct elements of X, in order of first appearance.", Fn: distinct,
			Traits: interp.LooksAhead, Returns: distinctType},
		{Name: "isDuplicated", Params: "X, [keep=FIRST]", Doc: "Whether each element of X is a duplicate; keep exempts the FIRST occurrence, the LAST or NONE.", Fn: isDuplicated,
			Traits: interp.LooksAhead, Returns: types.VectorResult(value.Bool), Classify: classifyDuplicates},
		{Name: "groups", Params: "X, [mode='dict']", Doc: "The indexes of each distinct value of X; mode is dict, table, vector or tuple.", Fn: groups,
			Traits: interp.LooksAhead, Returns: groupsType},
		{Name: "segment", Params: "X, [segmentOffset=true]", Doc: "For each element of X, the start index of its run of equal values, or the run's number if segmentOffset is false.", Fn: segment,
			Traits: interp.Sequential, Returns: types.VectorResult(value.Int)},
	}
}

func distinct(c *interp.Call) (value.Value, error) {
	v := c.Vector(0)
	if v.Type().IsArray() {
		flat, err := flatten(c, v.Value(), 0)
		if err != nil {
			return flat, err
		}
		v = flat.Vector()
	}
	index, _ := value.Group(v)
	return index.Keys()[0].Value(), nil
}

// The values of the script constants LAST, FIRST and NONE.
const (
	keepLast = iota + 1
	keepFirst
	keepNone
)

func readKeepOption(c *interp.Call, i int) int {
	if !c.Arg(i).Type().IsText() {
		return c.IntOr(i, keepFirst)
	}
	for keep, name := range [...]string{keepLast: "LAST", keepFirst: "FIRST", keepNone: "NONE"} {
		if strings.EqualFold(name, c.Text(i)) {
			return keep
		}
	}
	return -1
}

// classifyDuplicates classifies isDuplicated as sequential if keep is FIRST.
func classifyDuplicates(args []types.Type) interp.Trait {
	c := &types.Call{Args: args}
	if keep, known := c.Arg(1).Int(keepFirst); known && keep == keepFirst && c.Arg(0).Form != types.Matrix {
		return interp.Sequential
	}
	return interp.LooksAhead
}

func isDuplicated(c *interp.Call) (value.Value, error) {
	c.Abort(c.ReserveElements(c.Arg(0), 16))
	columns, err := extractKeyColumns(c.Arg(0))
	if err != nil {
		return value.Null(), err
	}
	keep := readKeepOption(c, 1)
	if keep < keepLast || keep > keepNone {
		return value.Null(), c.BadArg(1, "FIRST, LAST or NONE")
	}
	index, ids := value.Group(columns...)
	first, last := kernel.FirstRows(ids, index.Len()), make([]int32, index.Len())
	for row, id := range ids {
		last[id] = int32(row)
	}
	return value.OfBools(len(ids), func(row int) bool {
		return keep != keepLast && int(first[ids[row]]) != row || keep != keepFirst && int(last[ids[row]]) != row
	}).Value(), nil
}

// groupRows returns the distinct elements of v, and the indexes of each.
func groupRows(v *value.Vector) (*value.Vector, [][]int32) {
	index, ids := value.Group(v)
	rows, sizes, buffer := make([][]int32, index.Len()), make([]int32, index.Len()), make([]int32, len(ids))
	for _, id := range ids {
		sizes[id]++
	}
	for id, size := range sizes {
		rows[id], buffer = buffer[:0:size], buffer[size:]
	}
	for row, id := range ids {
		rows[id] = append(rows[id], int32(row))
	}
	return index.Keys()[0], rows
}

func groups(c *interp.Call) (value.Value, error) {
	keys, rows := groupRows(c.Vector(0))
	groupIndexes := make([]value.Value, len(rows))
	for i, group := range rows {
		groupIndexes[i] = newIntVector(group).Value()
	}
	mode := c.Choice(1, "dict", "table", "vector", "tuple")
	if mode == "dict" {
		d, err := value.DictOf(keys, value.Tuple(groupIndexes...))
		return d.Value(), err
	}
	sorted, err := argsort(c.Thread, keys, true)
	if mode == "tuple" {
		return value.Tuple(groupIndexes...).Take(sorted).Value(), err
	}
	index := kernel.Ragged(value.Int, groupIndexes).Take(sorted)
	if mode == "vector" {
		return index.Value(), err
	}
	return value.TableOf([]string{"key", "index"}, []*value.Vector{keys.Take(sorted), index}).Value(), err
}

// findRunStarts returns the start index of each run of equal elements, followed by v.Len().
func findRunStarts(v *value.Vector) []int32 {
	switch v.Type().Storage() {
	case value.StoreInt32, value.StoreSymbol:
		return findChangeIndexes(value.Data[int32](v))
	case value.StoreInt8, value.StoreInt64:
		return findChangeIndexes(v.Counts())
	case value.StoreFloat64:
		return findChangeIndexes(v.Doubles())
	case value.StoreString:
		return findChangeIndexes(v.Strings())
	default:
		_, ids := value.Group(v)
		return findChangeIndexes(ids)
	}
}

func findChangeIndexes[T comparable](items []T) []int32 {
	var starts []int32
	for i, item := range items {
		if i == 0 || item != items[i-1] {
			starts = append(starts, int32(i))
		}
	}
	return append(starts, int32(len(items)))
}

func segment(c *interp.Call) (value.Value, error) {
	v, useOffsets := c.Vector(0), c.BoolOr(1, true)
	starts, out := findRunStarts(v), make([]int32, v.Len())
	for run := range len(starts) - 1 {
		label := int32(run)
		if useOffsets {
			label = starts[run]
		}
		for i := starts[run]; i < starts[run+1]; i++ {
			out[i] = label
		}
	}
	return newIntVector(out).Value(), nil
}
