package value

import (
	"fmt"
	"strings"
)

// Layout is a compiled date and time format such as "yyyy-MM-dd HH:mm:ss.SSS".
// It reads and writes without allocating, and any goroutine may use it.
//
// The fields are y (yy, yyyy), M (MM, MMM), d, H, h, m, s, a, SSS, nnnnnn and nnnnnnnnn. Any other character is a literal.
type Layout struct {
	fields []layoutField
	typ    Type
}

type layoutField struct {
	letter byte
	width  int
	// fixedWidth is set where the digits are adjacent to another field's, so that only the width separates them.
	fixedWidth bool
}

const (
	layoutLetters = "yMdHhmsaSn"
	monthNames    = "JANFEBMARAPRMAYJUNJULAUGSEPOCTNOVDEC"
)

func (f layoutField) isLiteral() bool { return strings.IndexByte(layoutLetters, f.letter) < 0 }

func (f layoutField) isNumeric() bool {
	return !f.isLiteral() && f.letter != 'a' && (f.letter != 'M' || f.width != 3)
}

func (f layoutField) isValid() bool {
	switch f.letter {
	case 'y':
		return f.width <= 2 || f.width == 4
	case 'M':
		return f.width <= 3
	case 'S':
		return f.width == 3
	case 'n':
		return f.width == 6 || f.width == 9
	default:
		return f.width <= 2
	}
}

// CompileLayout parses a format.
func CompileLayout(format string) (*Layout, error) {
	l := &Layout{}
	for rest := format; rest != ""; {
		f := layoutField{letter: rest[0], width: 1}
		if !f.isLiteral() {
			f.width = len(rest) - len(strings.TrimLeft(rest, rest[:1]))
		}
		if !f.isValid() {
			return nil, fmt.Errorf("%q in the format %q is not one of y, yy, yyyy, M, MM, MMM, dd, HH, hh, mm, ss, aa, SSS, nnnnnn and nnnnnnnnn", rest[:f.width], format)
		}
		f.fixedWidth = f.letter == 'S' || f.letter == 'n'
		if last := len(l.fields) - 1; last >= 0 && f.isNumeric() && l.fields[last].isNumeric() {
			f.fixedWidth, l.fields[last].fixedWidth = true, true
		}
		l.fields, rest = append(l.fields, f), rest[f.width:]
	}
	l.typ = inferLayoutType(format)
	return l, nil
}

func inferLayoutType(format string) Type {
	has := func(letters string) bool { return strings.ContainsAny(format, letters) }
	clock := Void
	for i, finer := range []Type{DateHour, Minute, Second, Time, NanoTime} {
		if has([]string{"Hh", "m", "s", "S", "n"}[i]) {
			clock = finer
		}
	}
	switch {
	case !has("yMd") && clock != DateHour:
		return clock
	case !has("y") || !has("M") || !has("d") && clock != Void:
		return Void
	case !has("d"):
		return Month
	case clock == Void:
		return Date
	default:
		return clock.WithDate()
	}
}

// Type returns the type of the result of Parse, or Void if the fields match no type.
func (l *Layout) Type() Type { return l.typ }

// Parse returns the count that text represents, or NullLong if it does not match the layout.
func (l *Layout) Parse(text string) int64 {
	s := timeScanner{rest: text}
	year, month, day, nanos := 1970, 1, 1, int64(0)
	for _, f := range l.fields {
		switch f.letter {
		case 'y':
			year = s.scanYear(f)
		case 'M':
			month = s.scanMonth(f)
		case 'd':
			day = s.scanField(f, 31)
		case 'H':
			nanos += int64(s.scanField(f, 23)) * DateHour.Tick()
		case 'h':
			nanos += int64(s.scanField(f, 12)%12) * DateHour.Tick()
		case 'm':
			nanos += int64(s.scanField(f, 59)) * Minute.Tick()
		case 's':
			nanos += int64(s.scanField(f, 59)) * nanosPerSecond
		case 'S', 'n':
			nanos += int64(s.scanField(f, nanosPerSecond)) * powersOfTen[9-f.width]
		case 'a':
			if s.scanWord("AMPM", 2) == 1 && nanos < NanosPerDay/2 {
				nanos += NanosPerDay / 2
			}
		default:
			s.failed = !s.skip(f.letter) || s.failed
		}
	}
	if s.failed || s.rest != "" || l.typ == Void || nanos >= NanosPerDay || !isValidDate(year, month, day) {
		return NullLong
	}
	return JoinTime(l.typ, DaysOf(year, month, day), nanos)
}

func (s *timeScanner) scanField(f layoutField, limit int) int {
	if f.fixedWidth {
		return s.scanNumber(f.width, f.width, limit)
	}
	return s.scanNumber(1, 9, limit)
}

func (s *timeScanner) scanYear(f layoutField) int {
	const pivotYear = 40
	before := len(s.rest)
	switch year, digits := s.scanField(f, 9999), before-len(s.rest); {
	case digits != 2:
		s.failed = s.failed || digits != 4
		return year
	case year < pivotYear:
		return 2000 + year
	default:
		return 1900 + year
	}
}

func (s *timeScanner) scanMonth(f layoutField) int {
	if f.width == 3 {
		return s.scanWord(monthNames, 3) + 1
	}
	return s.scanField(f, 12)
}

// scanWord matches, ignoring case, one of the concatenated words of the given size, and returns its index.
func (s *timeScanner) scanWord(words string, size int) int {
	for i := 0; i < len(words) && len(s.rest) >= size; i += size {
		if strings.EqualFold(s.rest[:size], words[i:i+size]) {
			s.rest = s.rest[size:]
			return i / size
		}
	}
	s.failed = true
	return 0
}

// Append writes a count of a temporal type. NULL writes nothing.
func (l *Layout) Append(out []byte, t Type, n int64) []byte {
	if n == NullLong {
		return out
	}
	days, nanos := SplitTime(t, n)
	year, month, day := CivilOf(days)
	seconds := nanos / nanosPerSecond
	for _, f := range l.fields {
		switch f.letter {
		case 'y':
			if f.width == 2 {
				out = appendPadded(out, int64(FloorMod(year, 100)), 2)
			} else {
				out = appendPadded(out, int64(year), 4)
			}
		case 'M':
			if f.width == 3 {
				out = append(out, monthNames[3*month-3:3*month]...)
			} else {
				out = appendPadded(out, int64(month), f.width)
			}
		case 'd':
			out = appendPadded(out, int64(day), f.width)
		case 'H':
			out = appendPadded(out, seconds/3600, f.width)
		case 'h':
			out = appendPadded(out, seconds/3600%12, f.width)
		case 'm':
			out = appendPadded(out, seconds/60%60, f.width)
		case 's':
			out = appendPadded(out, seconds%60, f.width)
		case 'S', 'n':
			out = appendPadded(out, nanos%nanosPerSecond/powersOfTen[9-f.width], f.width)
		case 'a':
			out = append(out, "AP"[seconds/(12*3600)], 'M')
		default:
			out = append(out, f.letter)
		}
	}
	return out
}

// ParseColumn is Parse for each text. The layout's Type must not be Void.
func (l *Layout) ParseColumn(texts []string) *Vector {
	counts := make([]int64, len(texts))
	for i, text := range texts {
		counts[i] = l.Parse(text)
	}
	return OfCounts(l.typ, counts)
}

// FormatColumn is Append for each element of a temporal vector.
func (l *Layout) FormatColumn(v *Vector) *Vector {
	texts := make([]string, v.Len())
	var buffer []byte
	for i, n := range v.Counts() {
		buffer = l.Append(buffer[:0], v.typ, n)
		texts[i] = string(buffer)
	}
	return Of(String, texts)
}
