package wire

import (
	"github.com/dosh-db/dosh/runtime/value"
)

// readElements reads n elements. After an error the vector is empty.
func (d *decoder) readElements(t value.Type, n int) *value.Vector {
	if d.reserveBytes(1, objectCost) {
		if v := d.decodeElements(t, n); d.err == nil {
			return v
		}
	}
	return value.NewVector(value.Void, 0)
}

// decodeElements is like readElements, but may return nil after an error.
func (d *decoder) decodeElements(t value.Type, n int) *value.Vector {
	switch t.Base() {
	case value.Void:
		if !d.reserveBytes(n, 1) { // VOID elements have no encoded bytes
			return nil
		}
		return value.Nulls(t, n)
	case value.Bool:
		return value.Of(t, normalizeBools(readNumbers[int8](d, n)))
	case value.Short:
		return value.Of(t, widenNumbers(d, readNumbers[int16](d, n), nullShort, int32(value.NullInt32)))
	case value.Float:
		return value.Of(t, widenNumbers(d, readNumbers[float32](d, n), nullFloat, float64(value.NullDouble)))
	case value.String:
		return value.Of(t, d.readTexts(n))
	case value.Blob:
		return value.Of(t, readEach(d, n, func() string { return d.readFixedText(d.readCount()) }))
	case value.Symbol:
		return d.readSymbols(n)
	case codedSymbol:
		return d.readCodedSymbols(n)
	case value.Duration:
		return d.readDurations(n)
	case value.Any:
		return value.Tuple(readEach(d, n, d.readValue)...)
	}
	switch t.Storage() {
	case value.StoreInt8:
		return value.Of(t, readNumbers[int8](d, n))
	case value.StoreInt32:
		return value.Of(t, readNumbers[int32](d, n))
	case value.StoreInt64:
		return value.Of(t, readNumbers[int64](d, n))
	case value.StoreFloat64:
		return value.Of(t, readNumbers[float64](d, n))
	case value.StoreWide:
		return value.Of(t, readNumbers[value.Wide](d, n))
	default:
		return d.readArrays(t, n)
	}
}

func readEach[T any](d *decoder, n int, read func() T) []T {
	items := allocate[T](d, n)
	for i := 0; i < len(items) && d.err == nil; i++ {
		items[i] = read()
	}
	return items
}

// normalizeBools converts each true value to 1, which kernels require.
func normalizeBools(items []int8) []int8 {
	for i, item := range items {
		if item != 0 && item != value.NullInt8 {
			items[i] = 1
		}
	}
	return items
}

func widenNumbers[From int16 | float32, To int32 | float64](d *decoder, items []From, nullIn From, nullOut To) []To {
	out := allocate[To](d, len(items))
	convertNumbers(out, items, nullIn, nullOut)
	return out
}

// convertNumbers fills out from the first len(out) items, mapping nullIn to nullOut.
func convertNumbers[From, To int16 | int32 | float32 | float64](out []To, items []From, nullIn From, nullOut To) {
	for i := range out {
		if out[i] = To(items[i]); items[i] == nullIn {
			out[i] = nullOut
		}
	}
}

// readSymbols reads SYMBOL elements that are sent as strings.
func (d *decoder) readSymbols(n int) *value.Vector {
	const blockSize = 1024
	d.reserveBytes(2, objectCost)
	symbols, codes, names := value.NewSymbols(), allocate[int32](d, n), allocate[string](d, min(n, blockSize))
	for index := 0; index < n && d.reserveBytes(len(names), 4); index += len(names) {
		names = names[:min(blockSize, n-index)]
		// Reserve as if every name were new, and then refund the known ones.
		if d.fillTexts(names); d.reserveBytes(len(names), keyCost) {
			known := symbols.Len()
			copy(codes[index:], symbols.Codes(names))
			d.budget += int64(len(names)-(symbols.Len()-known)) * keyCost
		}
	}
	return value.OfCodes(symbols, codes)
}

// symbolBase is a sender's symbol dictionary; codes maps the sender's codes to local ones.
type symbolBase struct {
	symbols *value.Symbols
	codes   []int32
}

func (d *decoder) readCodedSymbols(n int) *value.Vector {
	id, names := readNumber[int32](d), d.readTexts(d.readCount())
	base, known := d.bases[id]
	if !known || len(names) > 0 {
		if !d.reserveBytes(len(names)+4, keyCost) {
			return nil
		}
		base.symbols = value.NewSymbols()
		if base.codes = base.symbols.Codes(names); d.bases == nil {
			d.bases = map[int32]symbolBase{}
		}
		d.bases[id] = base
	}
	codes := readNumbers[int32](d, n)
	for i, code := range codes {
		if uint(code) >= uint(len(base.codes)) {
			d.failMalformed("a symbol's code is not in its dictionary")
			return nil
		}
		codes[i] = base.codes[code]
	}
	return value.OfCodes(base.symbols, codes)
}

type duration struct{ count, unit int32 }

func (d *decoder) readDurations(n int) *value.Vector {
	encoded, counts := readNumbers[duration](d, n), allocate[int64](d, n)
	var unit int32
	for i := range counts {
		if counts[i] = int64(encoded[i].count); encoded[i].count == value.NullInt32 {
			counts[i] = value.NullLong
		}
		unit = encoded[i].unit
		d.requireValid(unit == encoded[0].unit, "the durations of one vector must have one unit")
	}
	if !d.requireValid(unit >= 0 && int(unit) <= value.Duration.MaxScale(), "a duration has an unknown unit") {
		return nil
	}
	return value.Of(value.Duration.WithScale(int(unit)), counts)
}

// readArrays reads the rows of an array vector. They arrive in blocks, each with the row lengths and then the elements.
func (d *decoder) readArrays(t value.Type, n int) *value.Vector {
	d.reserveBytes(n, objectCost/2)
	rows := allocate[value.Value](d, n)
	for index := 0; index < n && d.err == nil; {
		count, width, _ := int(readNumber[uint16](d)), readNumber[uint8](d), readNumber[uint8](d)
		d.requireValid(count > 0 && count <= n-index, "an array vector block has an invalid row count")
		d.requireValid(width == 1 || width == 2 || width == 4, "an array vector's length width must be 1, 2 or 4")
		total := int64(0)
		ends := readEach(d, count, func() int {
			switch width {
			case 1:
				total += int64(readNumber[uint8](d))
			case 2:
				total += int64(readNumber[uint16](d))
			default:
				total += int64(d.readCount())
			}
			return int(total)
		})
		d.requireValid(total <= value.MaxLen, "an array vector has too many elements")
		elements, start := d.readElements(t.Elem(), int(total)), 0
		for i := 0; i < count && d.err == nil; i++ {
			rows[index], start, index = elements.Slice(start, ends[i]).Keep().Value(), ends[i], index+1
		}
	}
	return value.Of(t, rows)
}
