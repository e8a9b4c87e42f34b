package engine

import (
	"slices"
	"strings"

	"github.com/dosh-db/dosh/runtime/value"
)

// filler supplies the metrics of empty windows.
type filler struct{ columns []fillColumn }

type fillColumn struct {
	constant value.Value
	// previous holds each key's last result, and is nil unless it is carried forward.
	previous *value.Vector
}

// readFillColumns reads the argument fill, for metrics with these output counts. It returns nil for "none".
func readFillColumns(b *builder, widths []int, types []value.Type) []fillColumn {
	const name = "fill"
	methods := value.AsVector(b.arg(name)).Values()
	isKeyword := func(method value.Value, word string) bool { return strings.EqualFold(method.Text(), word) }
	if !b.has(name) || len(methods) == 1 && isKeyword(methods[0], "none") {
		return nil
	}
	switch len(methods) {
	case len(types):
	case 1:
		methods = slices.Repeat(methods, len(types))
	case len(widths):
		var expanded []value.Value
		for i, width := range widths {
			expanded = append(expanded, slices.Repeat(methods[i:i+1], width)...)
		}
		methods = expanded
	default:
		b.require(false, name, "has %d elements, but there are %d metrics", len(methods), len(types))
	}
	columns := make([]fillColumn, len(types))
	for i, method := range methods {
		b.require(!isKeyword(method, "none"), name, `"none" cannot be combined with other fill methods`)
		switch {
		case isKeyword(method, "ffill"):
			columns[i].previous = value.NewVector(types[i], 0)
		case !isKeyword(method, "null"):
			b.require(method.IsNull() || method.Type().IsText() == types[i].IsText(), name,
				`must be "none", "null", "ffill" or a value of type %s, but got %s`, types[i], method)
			b.checkError(name, value.NewVector(types[i], 1).Push(method))
			columns[i].constant = method
		}
	}
	return columns
}

// fillResults expands results, which has a row for each slot except noSlot, to all the due windows.
func (f *filler) fillResults(results []*value.Vector, keys, slots []int32, groups int, isEmpty func(metric int, slot int32) bool) error {
	for c, column := range f.columns {
		// The fill values are appended to the results, and gathered from that combined vector.
		combined, resultCount := results[c].Copy(), int32(results[c].Len())
		var err error
		if column.previous == nil {
			err = combined.Push(column.constant)
		} else {
			err = combined.Append(column.previous.Take(keys))
		}
		if err != nil {
			return err
		}
		results[c] = combined.Take(column.findSourceRows(keys, slots, resultCount, func(slot int32) bool { return isEmpty(c, slot) }))
		if column.previous != nil {
			column.previous.Resize(groups)
			if err := column.previous.Scatter(keys, results[c]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c fillColumn) findSourceRows(keys, slots []int32, resultCount int32, isEmpty func(slot int32) bool) []int32 {
	sourceRows, latest := make([]int32, len(keys)), map[int32]int32{}
	var next int32
	for i, key := range keys {
		earlier, seen := latest[key]
		switch {
		case !isEmpty(slots[i]):
			if sourceRows[i] = next; c.previous != nil {
				latest[key] = next
			}
		case c.previous == nil:
			sourceRows[i] = resultCount
		case seen:
			sourceRows[i] = earlier
		default:
			sourceRows[i] = resultCount + int32(i)
		}
		if slots[i] != noSlot {
			next++
		}
	}
	return sourceRows
}

func (f *filler) listCodecs(metrics value.Schema, signature string) []stateCodec {
	var codecs []stateCodec
	for i, column := range f.columns {
		if column.previous != nil {
			codecs = append(codecs, newVectorCodec(prefixLastValue+metrics.Names[i], signature, column.previous))
		}
	}
	return codecs
}
