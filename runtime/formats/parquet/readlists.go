package parquet

import (
	"slices"

	"github.com/dosh-db/dosh/runtime/value"
)

// listBuilder rebuilds nested lists from repetition and definition levels.
type listBuilder []listLayer

// listLayer holds all lists of one nesting depth.
type listLayer struct {
	// elementLevel is the definition level from which a list has an element. One less means an empty list.
	elementLevel int
	// offsets has the index of each list's first element in the next layer.
	offsets []int
	// nulls has the indexes of the null lists.
	nulls []int
}

func newListBuilder(listLevels []int) listBuilder {
	layers := make(listBuilder, len(listLevels))
	for depth, level := range listLevels {
		layers[depth].elementLevel = level
	}
	return layers
}

func (b listBuilder) countRows() int { return len(b[0].offsets) }

// addLevels records the lists that start in a page, which follows elementCount leaf elements.
func (b listBuilder) addLevels(repetitions, definitions []byte, elementCount int) {
	innermost := len(b) - 1
	for i, definition := range definitions {
		level := int(definition)
		// An entry of repetition level n continues the n outer lists and starts the others.
		for depth := int(repetitions[i]); depth <= innermost && (depth == 0 || level >= b[depth-1].elementLevel); depth++ {
			layer, offset := &b[depth], elementCount
			if depth < innermost {
				offset = len(b[depth+1].offsets)
			}
			if level < layer.elementLevel-1 {
				layer.nulls = append(layer.nulls, len(layer.offsets))
			}
			layer.offsets = append(layer.offsets, offset)
		}
		if level >= b[innermost].elementLevel {
			elementCount++
		}
	}
}

// buildLists groups elements into a column of columnType. A null list is NULL if keepNulls is set, and otherwise empty.
func (b listBuilder) buildLists(elements *value.Vector, columnType value.Type, keepNulls bool) *value.Vector {
	var lists []value.Value
	for _, layer := range slices.Backward(b) {
		offsets := append(layer.offsets, elements.Len())
		lists = make([]value.Value, len(layer.offsets))
		for i := range lists {
			lists[i] = value.Keep(elements.Slice(offsets[i], offsets[i+1]).Value())
		}
		if keepNulls {
			for _, i := range layer.nulls {
				lists[i] = value.Null()
			}
		}
		elements = value.Of(value.Any, lists)
	}
	return value.Of(columnType, lists)
}
