package cells

import (
	"fmt"
	"strings"
	"time"

	"github.com/dosh-db/dosh/runtime/value"
)

// scanFunc parses a time into the arguments of value.JoinTime. t is Void if text is not a time.
type scanFunc func(text string) (t value.Type, days, nanos int64)

// newTimeParser returns a parser of type t. If isLossless, it rejects a cell that would lose precision.
func newTimeParser(t value.Type, scan scanFunc, isLossless bool) parser {
	return (&timeReader{typ: t, scan: scan, isLossless: isLossless, endsInTimeOfDay: true}).parse
}

// scanCompactDate parses yyyyMMdd for the years in which it is more likely a date than a number.
func scanCompactDate(text string) (value.Type, int64, int64) {
	if len(text) != len("20240131") || !isDigits(text) || text < "1900" || text >= "2101" {
		return value.Void, 0, 0
	}
	return value.ScanTime(text)
}

// rejectCompactTimes wraps an epoch parser to reject a chunk whose cells could all be yyyyMMddHH or yyyyMMddHHmm.
func rejectCompactTimes(parse parser) parser {
	return func(c *Cells, b *Buffer) (*value.Vector, int) {
		first := noInvalidRow
		for i := range c.Len {
			text := c.getTrimmed(i)
			if isNullToken(text) {
				continue
			}
			if len(text) != len("2024013109") && len(text) != len("202401310930") || text[8:10] > "24" {
				return parse(c, b)
			}
			if t, _, _ := scanCompactDate(text[:8]); t == value.Void {
				return parse(c, b)
			}
			if first == noInvalidRow {
				first = i
			}
		}
		if first == noInvalidRow {
			return parse(c, b)
		}
		return nil, first
	}
}

func newLayoutParser(t value.Type, format string) (parser, error) {
	layout, err := value.CompileLayout(format)
	if err != nil {
		return nil, err
	}
	if !isConvertible(t, layout.Type(), false) {
		return nil, fmt.Errorf("format %s does not match the type %s", format, t)
	}
	scan := func(text string) (value.Type, int64, int64) {
		n := layout.Parse(text)
		if n == value.NullLong {
			return value.Void, 0, 0
		}
		days, nanos := value.SplitTime(layout.Type(), n)
		return layout.Type(), days, nanos
	}
	formatWithoutFraction := strings.TrimSuffix(strings.TrimRight(format, "Sn"), ".")
	return (&timeReader{typ: t, scan: scan, endsInTimeOfDay: strings.HasSuffix(formatWithoutFraction, "HH:mm:ss") && !strings.Contains(format, "a")}).parse, nil
}

// isConvertible reports whether a time of type from converts to type t.
func isConvertible(t, from value.Type, isLossless bool) bool {
	switch {
	case from == value.Void || t.HasDate() && !from.HasDate() || t.IsTimeOfDay() && !from.HasClock():
		return false
	case isLossless && t != from:
		return t.HasDate() == from.HasDate() && t != value.Month && from != value.Month && t.Tick() <= from.Tick()
	default:
		return true
	}
}

// timeReader parses a column of times. Scanning a date is slow and dates repeat, so it caches the text before a
// trailing HH:mm:ss and parses only that suffix for each cell.
type timeReader struct {
	typ             value.Type
	scan            scanFunc
	isLossless      bool
	endsInTimeOfDay bool // whether a suffix of the form HH:mm:ss is the time of day
}

func (r *timeReader) parse(c *Cells, b *Buffer) (*value.Vector, int) {
	out := reuseSlice(&b.int64s, c.Len)
	data, starts, stride, gap := c.Data, c.Starts, c.Stride, c.Gap
	b.memo.prepare()
	var last memoSlot
	var layout timeOfDayLayout
	for i, at := 0, 0; i < len(out); i, at = i+1, at+stride {
		lo := starts[at]
		n := starts[at+1] - gap - lo
		if n != layout.size {
			layout = r.detectLayout(c.getRaw(i))
		}
		k, timeOfDay, isCacheable := memoKey{}, int64(0), layout.isUsable
		if isCacheable {
			k = makeMemoKey(data, lo, layout.prefix, n<<8|layout.prefix)
			if layout.prefix < n {
				timeOfDay, isCacheable = layout.parseTimeOfDay(data, lo+layout.prefix)
			}
		}
		if isCacheable {
			if k != last.memoKey {
				last = *b.memo.findSlot(k)
			}
			if last.size != 0 {
				out[i] = last.value + timeOfDay
				continue
			}
		}
		text := c.getTrimmed(i)
		from, days, nanos := r.scan(text)
		if out[i] = value.NullLong; isConvertible(r.typ, from, r.isLossless) {
			out[i] = value.JoinTime(r.typ, days, nanos)
		}
		switch {
		case out[i] == value.NullLong && !b.acceptNull(text, i):
			return nil, i
		case !isCacheable:
			layout.size = 0 // the next cell may have another layout of the same size
		case out[i] != value.NullLong && (layout.prefix == n || r.isDayInRange(days)):
			b.memo.add(k, out[i]-timeOfDay)
		}
	}
	return value.OfCounts(r.typ, out), noInvalidRow
}

func (r *timeReader) isDayInRange(days int64) bool {
	return value.JoinTime(r.typ, days, 0) != value.NullLong && value.JoinTime(r.typ, days, value.NanosPerDay-1) != value.NullLong
}

// timeOfDayLayout locates the time of day in cells of one size.
type timeOfDayLayout struct {
	size, prefix      uint32
	isUsable          bool
	fractionDigits    uint32 // digits after the seconds
	unitsPerSecond    int64  // units of the column's type in a second
	unitsPerLastDigit int64
}

const timeOfDayBytes = len("00:00:00")

func (r *timeReader) detectLayout(text string) timeOfDayLayout {
	s := timeOfDayLayout{size: uint32(len(text)), prefix: uint32(len(text))}
	if tick := r.typ.Tick(); r.endsInTimeOfDay && tick > 0 && tick <= int64(time.Second) {
		start := strings.LastIndexByte(text, ':') - len("00:00")
		fractionDigits, step := max(len(text)-start-timeOfDayBytes-1, 0), int64(time.Second)
		for range min(fractionDigits, 10) {
			step /= 10
		}
		isValid := start >= 0 && (len(text) == start+timeOfDayBytes || fractionDigits > 0) && step >= tick
		if isValid && text[start+2] == ':' && (start == 0 || !isDigit(text[start-1])) {
			s.prefix, s.fractionDigits, s.unitsPerSecond, s.unitsPerLastDigit = uint32(start), uint32(fractionDigits), int64(time.Second)/tick, step/tick
		}
	}
	s.isUsable = s.size > 0 && s.prefix <= maxKeyBytes
	return s
}

// parseTimeOfDay parses the HH:mm:ss and fraction at data[lo:] into units of the column's type.
func (s *timeOfDayLayout) parseTimeOfDay(data []byte, lo uint32) (int64, bool) {
	const (
		pattern = 0x30303A30303A3030 // 00:00:00
		limits  = 0x767A7F767A7F767D // added to a digit, sets its high bit if it is above 29:59:59's
	)
	w := loadWord(data, lo) ^ pattern
	ok := (w+limits|w)&highBits == 0
	w = w*10 + w>>8
	hours := w & 0xFF
	n := int64(hours*3600+(w>>24&0xFF)*60+w>>48&0xFF) * s.unitsPerSecond
	if s.fractionDigits > 0 {
		fraction, areDigits := parseShortDigits(loadWord(data, lo+9), min(s.fractionDigits, 8))
		if s.fractionDigits == 9 {
			fraction, areDigits = fraction*10+uint64(data[lo+17]-'0'), areDigits && isDigit(data[lo+17])
		}
		n, ok = n+int64(fraction)*s.unitsPerLastDigit, ok && areDigits && data[lo+8] == '.'
	}
	return n, ok && hours < 24
}
