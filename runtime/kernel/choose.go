package kernel

import "github.com/dosh-db/dosh/runtime/value"

// Choose returns yes where mask is true, no where it is false, and NULL where it
// is NULL. Both have one type, and one element or as many as the mask.
func Choose(mask []int8, yes, no *value.Vector) *value.Vector {
	t := yes.Type()
	switch t.Storage() {
	case value.StoreInt8:
		return value.Of(t, chooseItems(mask, yes, no, int8(value.NullInt8)))
	case value.StoreInt32:
		return value.Of(t, chooseItems(mask, yes, no, int32(value.NullInt32)))
	case value.StoreInt64:
		return value.Of(t, chooseItems(mask, yes, no, int64(value.NullLong)))
	case value.StoreFloat64:
		return value.Of(t, chooseItems(mask, yes, no, value.NullDouble))
	case value.StoreString:
		return value.Of(t, chooseItems(mask, yes, no, ""))
	case value.StoreWide:
		return value.Of(t, chooseItems(mask, yes, no, value.NullWide(t)))
	case value.StoreSymbol:
		symbols := yes.Symbols()
		if no.Symbols().Len() > symbols.Len() {
			symbols = no.Symbols()
		}
		return value.OfCodes(symbols, chooseItems[int32](mask, symbols.Recode(yes), symbols.Recode(no), 0))
	default:
		items := chooseItems(mask, yes, no, value.Nulls(t, 1).At(0))
		out := value.Tuple(items...).Retype(t)
		out.SetColumnar(yes.Columnar() || no.Columnar())
		return out
	}
}

func chooseItems[T value.Elem](mask []int8, yes, no *value.Vector, null T) []T {
	// Indexing the sides by the mask avoids a branch that cannot be predicted.
	sides := [2][]T{value.Data[T](no), value.Data[T](yes)}
	var strides [2]int
	for i, side := range sides {
		if len(side) != 1 {
			strides[i] = 1
		}
	}
	out := make([]T, len(mask))
	for i, b := range mask {
		out[i] = sides[b&1][i*strides[b&1]]
		if b == value.NullInt8 {
			out[i] = null
		}
	}
	return out
}
