package table

import (
	"encoding/binary"
	"time"

	"github.com/dosh-db/dosh/runtime/value"
)

// recordInput is the unread part of a record. Once malformed is set, every read returns zero.
type recordInput struct {
	data      []byte
	malformed bool
}

func (in *recordInput) require(ok bool) bool {
	if !ok {
		in.data, in.malformed = nil, true
	}
	return !in.malformed
}

func (in *recordInput) err() error {
	if in.malformed {
		return value.ErrMalformed
	}
	return nil
}

func (in *recordInput) readBytes(n int) (data []byte) {
	if in.require(n <= len(in.data)) {
		data, in.data = in.data[:n], in.data[n:]
	}
	return data
}

func (in *recordInput) readByte() byte {
	if data := in.readBytes(1); data != nil {
		return data[0]
	}
	return 0
}

func (in *recordInput) readLong() int64 {
	n, size := binary.Varint(in.data)
	if in.require(size > 0) {
		in.data = in.data[size:]
	}
	return n
}

// readCount reads a number that is at most limit.
func (in *recordInput) readCount(limit int) int {
	n, size := binary.Uvarint(in.data)
	if !in.require(size > 0 && n <= uint64(limit)) {
		return 0
	}
	in.data = in.data[size:]
	return int(n)
}

// readLength reads the count of the elements that follow, each of which takes at least one byte.
func (in *recordInput) readLength() int { return in.readCount(len(in.data)) }

func (in *recordInput) readPacked(n int) packedInts {
	flags := in.readByte()
	p := packedInts{width: int(flags &^ zeroIsNull), hasNulls: flags&zeroIsNull != 0, base: in.readLong()}
	in.require(p.width <= 8 && p.width&(p.width-1) == 0 && (p.width > 0 || n == 1))
	p.data = in.readBytes(p.width * n)
	return p
}

// record is a header record or a rows record, with its columns still encoded.
type record struct {
	batch
	header        *segmentHeader
	writerOffsets []WriterOffset
	types         []value.Type // empty unless the record carries them
	body          recordInput
	byteCount     int
}

// decoder reads the records of consecutive segments.
type decoder struct {
	record      record
	scratch     []int32
	appendSizes []int32
	symbols     map[int]*storedSymbols // by column
}

// storedSymbols is a column's dictionary in the current segment.
type storedSymbols struct {
	names []string
	// All the columns that a reader decodes share one dictionary, across segments.
	shared *value.Symbols
	codes  []int32 // the code in shared of each of the leading names
}

func (d *decoder) getSymbols(column int) *storedSymbols {
	if d.symbols[column] == nil {
		if d.symbols == nil {
			d.symbols = map[int]*storedSymbols{}
		}
		d.symbols[column] = &storedSymbols{shared: value.NewSymbols()}
	}
	return d.symbols[column]
}

// parseRecord reads all of a record except its columns. The result is valid until the next call.
func (d *decoder) parseRecord(data []byte) (*record, error) {
	r, in := &d.record, recordInput{data: data}
	kind, previousOffsets := in.readByte(), r.writerOffsets[:cap(r.writerOffsets)]
	*r = record{writerOffsets: previousOffsets[:0], types: r.types[:0], byteCount: len(data)}
	if kind == typedRowsRecord {
		kind = rowsRecord
		for range in.readLength() {
			n := in.readCount(value.MaxLen)
			in.require(n == int(value.Type(n)) && value.Type(n).Valid())
			r.types = append(r.types, value.Type(n))
		}
	}
	for i := range in.readLength() {
		name, offset := in.readBytes(in.readLength()), WriterOffset{Step: in.readLong()}
		if i < len(previousOffsets) && previousOffsets[i].Writer == string(name) {
			offset.Writer = previousOffsets[i].Writer
		} else {
			offset.Writer = string(name)
		}
		r.writerOffsets = append(r.writerOffsets, offset)
	}
	if kind == headerRecord {
		r.header = &segmentHeader{firstRow: in.readLong(), lastSeq: Seq(in.readLong()), startedAt: time.UnixMilli(in.readLong()), byteCount: len(data)}
		in.require(r.header.firstRow >= 0)
	} else if r.rowCount = in.readCount(min(len(in.data), value.MaxLen)); in.require(kind == rowsRecord) && r.rowCount > 0 {
		r.seq = Seq(in.readLong())
		d.parseEnds(&in)
		d.parseSymbols(&in)
	}
	r.body = in
	return r, in.err()
}

func (d *decoder) parseEnds(in *recordInput) {
	r := &d.record
	appendCount := in.readCount(r.rowCount)
	if !in.require(appendCount > 0) || appendCount == 1 {
		return
	}
	r.ends = in.readInt32s(&d.appendSizes, appendCount)
	end := 0
	for i, size := range r.ends {
		in.require(size > 0)
		end += int(size)
		r.ends[i] = int32(end)
	}
	in.require(end == r.rowCount)
}

// readInt32s reads n integers into scratch. It returns nil if the input is malformed.
func (in *recordInput) readInt32s(scratch *[]int32, n int) []int32 {
	p := in.readPacked(n)
	if in.malformed {
		return nil
	}
	unpackInts(resizeScratch(scratch, n), p)
	return *scratch
}

func (d *decoder) parseSymbols(in *recordInput) {
	for column := in.readLength(); column > 0; column = in.readLength() {
		s := d.getSymbols(column - 1)
		knownCount := in.readCount(len(s.names))
		s.names, s.codes = s.names[:knownCount], s.codes[:min(knownCount, len(s.codes))]
		for range in.readLength() {
			s.names = append(s.names, string(in.readBytes(in.readLength())))
		}
	}
}

// newColumn returns an empty vector for decodeInto to fill.
func (d *decoder) newColumn(columnIndex int, t value.Type) *value.Vector {
	if t != value.Symbol {
		return value.NewVector(t, 0)
	}
	s := d.getSymbols(columnIndex)
	if s.shared.Len() > max(maxDictionarySymbols, 2*len(s.names)) {
		s.shared, s.codes = value.NewSymbols(), nil
	}
	return value.OfCodes(s.shared, nil)
}

// decodeInto appends a record's rows to those of columns that are not nil.
func (d *decoder) decodeInto(columns []*value.Vector, r *record) error {
	in := r.body
	storedColumnCount := in.readLength()
	in.require(storedColumnCount > 0)
	for i := 0; i < len(columns) && !in.malformed; i++ {
		if i < storedColumnCount {
			d.decodeColumn(&in, i, columns[i], r.rowCount)
		} else if v := columns[i]; v != nil {
			v.Resize(v.Len() + r.rowCount)
		}
	}
	return in.err()
}

// growVector appends n elements to v, and returns them.
func growVector[T value.Elem](v *value.Vector, n int) []T {
	old := v.Len()
	v.Resize(old + n)
	return value.Data[T](v)[old:]
}

// decodeColumn appends n elements to v, or skips them if v is nil.
func (d *decoder) decodeColumn(in *recordInput, columnIndex int, v *value.Vector, n int) {
	storage := value.Storage(in.readByte())
	in.require(v == nil || v.Type().Storage() == storage)
	switch storage {
	case value.StoreInt8:
		decodeInts[int8](in, v, n)
	case value.StoreInt32:
		decodeInts[int32](in, v, n)
	case value.StoreInt64:
		decodeInts[int64](in, v, n)
	case value.StoreFloat64:
		d.decodeFloats(in, v, n)
	case value.StoreWide:
		decodeRaw[value.Wide](in, v, n, 16)
	case value.StoreSymbol:
		if codes := decodeInts[int32](in, v, n); codes != nil {
			in.require(d.getSymbols(columnIndex).translateCodes(codes))
		}
	case value.StoreString:
		d.decodeStrings(in, v, n)
	case value.StoreValue:
		if data := in.readBytes(in.readLength()); v != nil && !in.malformed {
			nested := value.NewDecoder(data)
			decoded := nested.Vector()
			in.require(nested.Err() == nil && decoded.Type() == v.Type() && decoded.Len() == n && v.Append(decoded) == nil)
			v.SetColumnar(decoded.Columnar())
		}
	default:
		in.require(false)
	}
}

func decodeInts[T integer](in *recordInput, v *value.Vector, n int) (added []T) {
	if p := in.readPacked(n); v != nil && !in.malformed {
		added = growVector[T](v, n)
		unpackInts(added, p)
	}
	return added
}

func decodeRaw[T float64 | value.Wide](in *recordInput, v *value.Vector, n, width int) {
	if data := in.readBytes(width * n); v != nil && !in.malformed {
		copy(value.RawBytes(growVector[T](v, n)), data)
	}
}

func (d *decoder) decodeFloats(in *recordInput, v *value.Vector, n int) {
	switch decimalScale := in.readByte(); {
	case decimalScale == rawFloats:
		decodeRaw[float64](in, v, n, 8)
	case v == nil:
		in.readPacked(n)
	default:
		if digits := in.readInt32s(&d.scratch, n); in.require(decimalScale <= maxDecimalScale) {
			unscaleFloats(growVector[float64](v, n), digits, int(decimalScale))
		}
	}
}

func (d *decoder) decodeStrings(in *recordInput, v *value.Vector, n int) {
	lengths, data := in.readInt32s(&d.scratch, n), in.readBytes(in.readLength())
	if v == nil || in.malformed {
		return
	}
	texts, remaining := growVector[string](v, n), string(data)
	for i, length := range lengths {
		if !in.require(length >= 0 && int(length) <= len(remaining)) {
			return
		}
		texts[i], remaining = remaining[:length], remaining[length:]
	}
}

// translateCodes maps the segment's codes to the reader's, and reports whether all were in the dictionary.
func (s *storedSymbols) translateCodes(codes []int32) bool {
	if len(s.codes) < len(s.names) {
		s.codes = append(s.codes, s.shared.Codes(s.names[len(s.codes):])...)
	}
	sharedCodes := s.codes
	for i, code := range codes {
		if uint(code) >= uint(len(sharedCodes)) {
			return false
		}
		codes[i] = sharedCodes[code]
	}
	return true
}
