package parquet

import (
	"bytes"
	"context"
	"testing"

	"pgregory.net/rapid"

	"github.com/dosh-db/dosh/internal/testutil"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/runtime/value/valuetest"
)

// roundTripCells writes an ANY column, and returns it as read and the depth of its Parquet lists.
func roundTripCells(t testutil.T, column *value.Vector, options Options) (*value.Vector, int) {
	var data bytes.Buffer
	testutil.RequireNoError(t, Write(&data, value.TableOf([]string{"x"}, []*value.Vector{column}), options))
	f := openBytes(t, data.Bytes())
	table, err := f.Read(context.Background(), nil)
	testutil.RequireNoError(t, err)
	return table.Columns()[0], f.leaves[0].column.MaxRepetitionLevel()
}

func drawList(t *rapid.T, element value.Type, depth int) value.Value {
	length := rapid.IntRange(-1, 3).Draw(t, "length")
	if length < 0 {
		return value.Null()
	} else if depth == 1 {
		return valuetest.Vector(t, element, length).Value()
	}
	items := make([]value.Value, length)
	for i := range items {
		items[i] = drawList(t, element, depth-1)
	}
	return value.Tuple(items...).Value()
}

func TestUniformVectorsRoundTripAsLists(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		element := valuetest.Types().Filter(func(t value.Type) bool { return t != value.Month }).Draw(t, "element")
		depth := rapid.IntRange(1, 3).Draw(t, "depth")
		first := valuetest.Vector(t, element, 2).Value()
		for range depth - 1 {
			first = value.Tuple(first).Value()
		}
		cells := []value.Value{first}
		for range rapid.IntRange(0, 8).Draw(t, "rows") {
			cells = append(cells, drawList(t, element, depth))
		}
		expected := value.Tuple(cells...)
		actual, actualDepth := roundTripCells(t, expected, Options{InferLists: true, GroupRows: 4})
		if actualDepth != depth || !value.Equal(actual.Value(), expected.Value()) {
			t.Fatalf("expected %s at depth %d, actual %s at depth %d", expected.Value(), depth, actual.Value(), actualDepth)
		}
	})
}

func TestOtherCellsRoundTripAsBlobs(t *testing.T) {
	texts, ints := value.Of(value.String, []string{"a"}).Value(), value.Of(value.Int, []int32{1}).Value()
	for _, c := range []struct {
		other      value.Value
		inferLists bool
	}{
		{texts, false},
		{ints, true},
		{value.NewString("b"), true},
		{value.Tuple(texts).Value(), true},
		{value.Tuple(value.Null()).Value(), true},
		{value.NewPair(value.Of(value.String, []string{"a", "b"})), true},
	} {
		expected := value.Tuple(texts, c.other)
		if actual, depth := roundTripCells(t, expected, Options{InferLists: c.inferLists}); depth != 0 || !value.Equal(actual.Value(), expected.Value()) {
			t.Errorf("expected %s at depth 0, actual %s at depth %d", expected.Value(), actual.Value(), depth)
		}
	}
}
