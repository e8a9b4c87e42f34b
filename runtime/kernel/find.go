package kernel

import (
	"slices"

	"github.com/dosh-db/dosh/runtime/value"
)

// FindAll returns the first index in candidates of each of searchKeys, or -1. Both have one type, where all text types
// count as one.
func FindAll(candidates, searchKeys *value.Vector) []int32 {
	if symbols := searchKeys.Symbols(); symbols != nil && symbols.Len() < searchKeys.Len() {
		byCode := FindAll(candidates, value.Of(value.String, symbols.Names()))
		return value.Data[int32](value.Of(value.Int, byCode).Take(value.Data[int32](searchKeys)))
	}
	index, ids := value.Group(candidates)
	positions := index.Find([]*value.Vector{searchKeys}, nil)
	if index.Len() < candidates.Len() {
		first := FirstRows(ids, index.Len())
		for i, id := range positions {
			if id >= 0 {
				positions[i] = first[id]
			}
		}
	}
	return positions
}

// FirstRows returns the first row of each of count groups.
func FirstRows(ids []int32, count int) []int32 {
	first := make([]int32, count)
	for row, id := range slices.Backward(ids) {
		first[id] = int32(row)
	}
	return first
}

// lookupValues returns the dictionary's value for each key.
func lookupValues(d *value.Dict, keys *value.Vector) (*value.Vector, error) {
	// Building a new index for a vectorized search is faster once there are more lookups than keys.
	if t := d.KeyType(); keys.Len() > 2*d.Len() && (keys.Type() == t || t.IsText() && keys.Type().IsText()) {
		candidates, values := d.Entries()
		return values.Take(FindAll(candidates, keys)), nil
	}
	out := value.NewVector(d.ValueType(), keys.Len())
	for i := range keys.Len() {
		item, err := d.Get(keys.At(i))
		if err == nil {
			err = out.Push(item)
		}
		if err != nil {
			return nil, err
		}
	}
	return out, nil
}
