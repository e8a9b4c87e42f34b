package value

import (
	"slices"
	"strings"
	"testing"
)

func TestReorderColumns(t *testing.T) {
	schema := Schema{Names: []string{"a", "b", "c"}, Types: []Type{Long, Long, Long}}
	for _, test := range []struct {
		names    string
		expected []int64 // the input index of each result column; nil for an error
	}{
		{"a b c", []int64{0, 1, 2}},
		{"A B C", []int64{0, 1, 2}},
		{"c a b", []int64{1, 2, 0}},
		{"a C B", []int64{0, 2, 1}},
		{"x y z", []int64{0, 1, 2}},
		{"a y c", []int64{0, 1, 2}},
		{"b a", []int64{0, 1}},
		{"b a z", nil},
		{"x a z", nil},
		{"a A c", nil},
	} {
		names := strings.Fields(test.names)
		var columns []*Vector
		for i := range names {
			columns = append(columns, Of(Long, []int64{int64(i)}))
		}
		rows, err := schema.ReorderColumns(TableOf(names, columns))
		var actual []int64
		if err == nil {
			for _, column := range rows.Columns() {
				actual = append(actual, column.At(0).Long())
			}
		}
		if !slices.Equal(actual, test.expected) {
			t.Errorf("columns %s: expected %v, actual %v (error %v)", test.names, test.expected, actual, err)
		}
	}
}
