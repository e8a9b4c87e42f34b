package parquet

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/parquet-go/parquet-go/encoding"

	"github.com/dosh-db/dosh/runtime/value"
)

// decoder converts the physical values of a column to one of its candidate types.
type decoder struct {
	leaf
	typ     value.Type
	symbols *value.Symbols
	buffer  []int64
}

// decode converts n non-null values. One that d.typ cannot hold becomes NULL.
// The vector may share memory with data, and is valid until the next call.
func (d *decoder) decode(data encoding.Values, n int) (*value.Vector, error) {
	switch {
	case n == 0 && d.typ == value.Symbol:
		return value.OfCodes(d.symbols, nil), nil
	case n == 0:
		return value.NewVector(d.typ, 0), nil
	case d.typ.IsText():
		return d.decodeTexts(data, n), nil
	case d.kind == instantKind || d.kind == timeOfDayKind:
		return d.decodeTimes(data, n), nil
	}
	switch data.Kind() {
	case encoding.Boolean:
		bits := data.Boolean()
		return value.OfBools(n, func(i int) bool { return bits[i/8]>>(i%8)&1 != 0 }), nil
	case encoding.Float:
		floats := make([]float64, n)
		for i, f := range data.Float()[:n] {
			floats[i] = float64(f)
		}
		return value.Of(value.Float, floats), nil
	case encoding.Double:
		return value.Of(value.Double, data.Double()[:n]), nil
	case encoding.Int32, encoding.Int64:
		return d.decodeIntegers(data, n), nil
	default:
		return d.decodeBytes(data, n)
	}
}

// canFail reports whether a NULL from decode means that d.typ cannot hold the value.
// For the other types it is the stored value, such as the empty string or the nil UUID.
func (d *decoder) canFail() bool {
	return d.kind != plainKind && !d.typ.IsText() || d.typ == value.Double || d.typ.IsCounted() && d.typ != value.Bool
}

func containsNull(v *value.Vector) bool {
	switch v.Type().Storage() {
	case value.StoreInt32:
		return slices.Contains(value.Data[int32](v), value.NullInt32)
	case value.StoreInt64:
		return slices.Contains(value.Data[int64](v), value.NullLong)
	case value.StoreFloat64:
		return slices.Contains(value.Data[float64](v), value.NullDouble)
	case value.StoreWide:
		return slices.Contains(value.Data[value.Wide](v), value.NullWide(v.Type()))
	default:
		return slices.Contains(v.NullMask(), 1)
	}
}

func (d *decoder) getBuffer(n int) []int64 {
	d.buffer = slices.Grow(d.buffer[:0], n)[:n]
	return d.buffer
}

// loadIntegers returns n INT32 or INT64 values, for reading only.
func (d *decoder) loadIntegers(data encoding.Values, n int) []int64 {
	if data.Kind() == encoding.Int64 {
		return data.Int64()[:n]
	}
	counts, mask := d.getBuffer(n), int64(-1)
	if d.kind == unsignedKind {
		mask = math.MaxUint32
	}
	for i, count := range data.Int32()[:n] {
		counts[i] = int64(count) & mask
	}
	return counts
}

// getRange returns the inclusive range of the counts that d.typ holds.
func (d *decoder) getRange() (minimum, maximum int64) {
	switch t := d.typ; {
	case t == value.Void:
		return 0, -1
	case d.kind == unsignedKind:
		return 0, math.MaxInt64
	// A value that dosh wrote is read back even if it is outside the nominal range of its type.
	case t == value.Short && !d.isAnnotated:
		maximum = math.MaxInt16
	case t.IsTimeOfDay() && !d.isAnnotated:
		return 0, t.PerDay() - 1
	case t.Storage() == value.StoreInt8:
		maximum = math.MaxInt8
	case t.Storage() == value.StoreInt32:
		maximum = math.MaxInt32
	default:
		maximum = math.MaxInt64
	}
	return -maximum, maximum
}

func (d *decoder) decodeIntegers(data encoding.Values, n int) *value.Vector {
	if data.Kind() == encoding.Int32 && d.typ.Storage() == value.StoreInt32 {
		minimum, maximum := d.getRange()
		if counts := data.Int32()[:n]; maximum == math.MaxInt32 || areInRange(counts, int32(minimum), int32(maximum)) {
			return value.Of(d.typ, counts)
		}
	}
	counts := d.loadIntegers(data, n)
	if d.typ.Storage() != value.StoreWide {
		return d.narrowCounts(counts)
	}
	wides := make([]value.Wide, n)
	for i, count := range counts {
		if wides[i] = value.WideOf(count); d.kind == unsignedKind {
			wides[i].Hi = 0
		}
	}
	return value.Of(d.typ, wides)
}

func areInRange[T int32 | int64](counts []T, minimum, maximum T) bool {
	return !slices.ContainsFunc(counts, func(count T) bool { return count < minimum || count > maximum })
}

// narrowCounts returns counts as a vector of d.typ, with NULL for those outside its range.
func (d *decoder) narrowCounts(counts []int64) *value.Vector {
	minimum, maximum := d.getRange()
	if minimum == -math.MaxInt64 || areInRange(counts, minimum, maximum) {
		return value.OfCounts(d.typ, counts)
	}
	narrowed := slices.Clone(counts)
	for i, count := range counts {
		if count < minimum || count > maximum {
			narrowed[i] = value.NullLong
		}
	}
	return value.OfCounts(d.typ, narrowed)
}

// getBytes returns value i of a BYTE_ARRAY or FIXED_LEN_BYTE_ARRAY page.
func getBytes(data encoding.Values, i int) []byte {
	if data.Kind() == encoding.FixedLenByteArray {
		bytes, size := data.FixedLenByteArray()
		return bytes[i*size : (i+1)*size]
	}
	bytes, offsets := data.ByteArray()
	return bytes[offsets[i]:offsets[i+1]]
}

// splitBytes copies byte arrays into strings that share one allocation.
func splitBytes(data encoding.Values, n int) []string {
	texts := make([]string, n)
	if data.Kind() == encoding.FixedLenByteArray {
		bytes, size := data.FixedLenByteArray()
		joined := string(bytes)
		for i := range texts {
			texts[i] = joined[i*size : (i+1)*size]
		}
		return texts
	}
	bytes, offsets := data.ByteArray()
	joined := string(bytes)
	for i := range texts {
		texts[i] = joined[offsets[i]:offsets[i+1]]
	}
	return texts
}

func (d *decoder) decodeTexts(data encoding.Values, n int) *value.Vector {
	var texts []string
	if d.kind == plainKind && (data.Kind() == encoding.ByteArray || data.Kind() == encoding.FixedLenByteArray) {
		texts = splitBytes(data, n)
	} else {
		texts = make([]string, n)
		for i := range texts {
			texts[i] = d.formatValue(data, i)
		}
	}
	if d.typ == value.Symbol {
		return value.OfCodes(d.symbols, d.symbols.Codes(texts))
	}
	return value.Of(d.typ, texts)
}

// decodeBytes converts byte arrays to a type other than text.
func (d *decoder) decodeBytes(data encoding.Values, n int) (*value.Vector, error) {
	switch {
	case d.typ == value.Any:
		items := make([]value.Value, n)
		for i := range items {
			cell := value.NewDecoder(slices.Clone(getBytes(data, i)))
			if items[i] = cell.Value(); cell.Err() != nil {
				return nil, cell.Err()
			}
		}
		return value.Tuple(items...), nil
	case d.kind == float16Kind:
		floats := make([]float64, n)
		for i := range floats {
			floats[i] = decodeFloat16(binary.LittleEndian.Uint16(getBytes(data, i)))
		}
		return value.Of(value.Float, floats), nil
	case d.kind == intervalKind:
		counts := d.getBuffer(n)
		for i := range counts {
			counts[i] = decodeInterval(getBytes(data, i)).countUnits(d.typ.Unit())
		}
		return value.Of(d.typ, counts), nil
	case d.typ.Storage() == value.StoreWide:
		wides := make([]value.Wide, n)
		for i := range wides {
			wides[i] = decodeBigEndian(getBytes(data, i))
		}
		return value.Of(d.typ, wides), nil
	default:
		counts := d.getBuffer(n)
		for i := range counts {
			counts[i] = value.NullLong
			if digits := decodeBigEndian(getBytes(data, i)); digits.FitsLong() {
				counts[i] = int64(digits.Lo)
			}
		}
		return d.narrowCounts(counts), nil
	}
}

// decodeBigEndian reads a two's complement integer. It returns the NULL of DECIMAL128 if that needs over 128 bits.
func decodeBigEndian(bytes []byte) value.Wide {
	if len(bytes) == 16 {
		return value.WideOfBytes([16]byte(bytes))
	}
	var w value.Wide
	if len(bytes) > 0 {
		w = value.WideOf(int64(int8(bytes[0])) >> 7)
	}
	for _, b := range bytes {
		if top := int64(w.Hi) >> 55; top != 0 && top != -1 {
			return value.NullWide(value.Decimal128)
		}
		w = value.Wide{Hi: w.Hi<<8 | w.Lo>>56, Lo: w.Lo<<8 | uint64(b)}
	}
	return w
}

// decodeFloat16 converts the bits of an IEEE 754 binary16 number.
func decodeFloat16(bits uint16) float64 {
	var magnitude float64
	switch exponent, fraction := int(bits>>10&0x1f), float64(bits&0x3ff); {
	case exponent == 0:
		magnitude = math.Ldexp(fraction, -24)
	case exponent < 0x1f:
		magnitude = math.Ldexp(1024+fraction, exponent-25)
	case fraction == 0:
		magnitude = math.Inf(1)
	default:
		return math.NaN()
	}
	if bits>>15 != 0 {
		return -magnitude
	}
	return magnitude
}
