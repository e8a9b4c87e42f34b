package cells

import (
	"cmp"
	"math/cmplx"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/dosh-db/dosh/runtime/value"
)

func (c *Cells) getText(i int) string {
	if c.Exact {
		return c.getRaw(i)
	}
	return strings.Trim(c.getRaw(i), " \t")
}

func newStringParser(t value.Type) parser {
	return func(c *Cells, b *Buffer) (*value.Vector, int) {
		out, size := reuseSlice(&b.strings, c.Len), 0
		for i := range out {
			out[i] = c.getText(i)
			if size += len(out[i]); t != value.Blob && !utf8.ValidString(out[i]) {
				return nil, i
			}
		}
		// One allocation holds all strings of the chunk.
		var joined strings.Builder
		joined.Grow(size)
		for i, text := range out {
			joined.WriteString(text)
			out[i] = joined.String()[joined.Len()-len(text):]
		}
		return value.Of(t, out), noInvalidRow
	}
}

func newSymbolParser(symbols *value.Symbols) parser {
	return func(c *Cells, b *Buffer) (*value.Vector, int) {
		out := reuseSlice(&b.int32s, c.Len)
		data, starts, stride, gap := c.Data, c.Starts, c.Stride, c.Gap
		b.memo.prepare()
		for i, at := 0, 0; i < len(out); i, at = i+1, at+stride {
			lo := starts[at]
			n := starts[at+1] - gap - lo
			k := makeMemoKey(data, lo, min(n, maxKeyBytes), n+1)
			if n <= maxKeyBytes {
				if s := b.memo.findSlot(k); s.size != 0 {
					out[i] = int32(s.value)
					continue
				}
			} else if code, known := b.longSymbols[c.getText(i)]; known {
				out[i] = code
				continue
			}
			text := strings.Clone(c.getText(i))
			if !utf8.ValidString(text) {
				return nil, i
			}
			out[i] = symbols.Code(text)
			b.cacheSymbol(k, text, c.getRaw(i), out[i])
		}
		return value.OfCodes(symbols, out), noInvalidRow
	}
}

func (b *Buffer) cacheSymbol(k memoKey, text, raw string, code int32) {
	if len(raw) > maxKeyBytes {
		if b.longSymbols == nil || len(b.longSymbols) > maxMemoSlots {
			b.longSymbols = map[string]int32{}
		}
		b.longSymbols[text] = code
	} else if raw == strings.Trim(raw, " \t") { // surrounding spaces are significant only if Cells.Exact is set
		b.memo.add(k, int64(code))
	}
}

// isMostlyDistinct reports whether cells are better stored as STRING than as SYMBOL.
func isMostlyDistinct(c *Cells) bool {
	const (
		minRowCount = 1000
		tickerBytes = 12
	)
	if c.Len < minRowCount {
		return false
	}
	seen, size := map[string]bool{}, 0
	for i := range c.Len {
		seen[c.getRaw(i)] = true
		size += len(c.getRaw(i))
	}
	return 2*len(seen) > c.Len && size > tickerBytes*c.Len
}

// newBoolParser returns a parser of true and false and, if lenient, of 1, t, y, yes and their opposites.
func newBoolParser(lenient bool) parser {
	words := []string{"false", "true", "0", "1", "f", "t", "n", "y", "no", "yes"}
	if !lenient {
		words = words[:2]
	}
	return func(c *Cells, b *Buffer) (*value.Vector, int) {
		out := reuseSlice(&b.int8s, c.Len)
		for i := range out {
			text := c.getTrimmed(i)
			if at := value.ColumnIndex(words, text); at >= 0 {
				out[i] = int8(at % 2)
			} else if out[i] = value.NullInt8; !b.acceptNull(text, i) {
				return nil, i
			}
		}
		return value.Of(value.Bool, out), noInvalidRow
	}
}

// newCastParser returns a parser that casts one cell at a time, for the less common types.
func newCastParser(t value.Type, s numberFormat) parser {
	return func(c *Cells, b *Buffer) (*value.Vector, int) {
		out := value.NewVector(t, c.Len)
		for i := range c.Len {
			text := c.getTrimmed(i)
			x, ok := castCell(text, t, s)
			if !ok {
				x, ok = value.Null(), b.acceptNull(text, i)
			}
			if !ok || out.Push(x) != nil {
				return nil, i
			}
		}
		return out, noInvalidRow
	}
}

func castCell(text string, t value.Type, s numberFormat) (value.Value, bool) {
	switch {
	case t.IsDecimal():
		n, ok := s.parseNumeral(text, nil)
		x, err := n.Decimal(t)
		return x, ok && err == nil && !x.IsNull()
	case t == value.Char && len(text) > 1:
		n, ok := s.parseInteger(text)
		return value.NewCounted(t, n), ok && n > value.NullInt8 && n < -value.NullInt8
	case t == value.Complex:
		z, err := strconv.ParseComplex(text, 128)
		return value.NewWide(t, value.WideOfParts(real(z), imag(z))), err == nil && !cmplx.IsNaN(z)
	case t == value.Point:
		left, right, _ := strings.Cut(strings.Trim(text, "()"), ",")
		x, isX := s.parseFloat(strings.TrimSpace(left))
		y, isY := s.parseFloat(strings.TrimSpace(right))
		return value.NewWide(t, value.WideOfParts(x, y)), isX && isY
	}
	x, err := value.Cast(value.NewString(text), t)
	return x, err == nil && text != ""
}

// newArrayParser returns a parser of cells that each list the elements of one row, optionally in brackets.
func newArrayParser(t value.Type, parse parser, delimiter byte) parser {
	separator := string([]byte{cmp.Or(delimiter, ',')})
	return func(c *Cells, b *Buffer) (*value.Vector, int) {
		var elements List
		ends := make([]int, c.Len)
		for i := range ends {
			text := c.getTrimmed(i)
			if len(text) >= 2 && text[0] == '[' && text[len(text)-1] == ']' {
				text = text[1 : len(text)-1]
			}
			if text != "" {
				for element := range strings.SplitSeq(text, separator) {
					elements.Add(element)
				}
			}
			ends[i] = elements.Len()
		}
		flat := elements.Cells()
		v, invalidRow := parse(&flat, b)
		if b.nullTokenCount = 0; invalidRow != noInvalidRow {
			row := 0
			for ends[row] <= invalidRow {
				row++
			}
			return nil, row
		}
		v = v.Take(value.RowRange(0, v.Len())) // the rows outlive the buffer
		rows, start := make([]value.Value, c.Len), 0
		for i, end := range ends {
			rows[i], start = value.Keep(v.Slice(start, end).Value()), end
		}
		return value.Of(t, rows), noInvalidRow
	}
}
