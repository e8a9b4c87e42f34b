package cells

import (
	"fmt"
	"math"
	"math/bits"
	"slices"
	"strings"
	"sync/atomic"
	"unicode/utf8"

	"github.com/dosh-db/dosh/runtime/value"
)

// Column builds one column from chunks of cells. After the first chunk, several goroutines may call Parse concurrently;
// the results are then passed to Add in order.
type Column struct {
	field      Field
	number     int // its position in the file, from 1, or 0 if unknown
	style      Style
	hint       Hint
	candidates []candidateFormat
	remaining  atomic.Uint64 // bit mask of the candidates that have parsed every cell
	isStarted  atomic.Bool

	// The accumulated state of the added chunks:
	out            *value.Vector
	outCandidate   int  // index of the candidate that produced out
	isStale        bool // chunks were parsed with incompatible candidates
	hasValues      bool
	hasFractions   bool // a number with a fractional part was parsed
	nullTokenCount int
	textEvidence
	warnings [warningKindCount]*Error
}

// textEvidence records cells that parse as numbers, but are text unless other cells are unambiguous numbers.
type textEvidence struct {
	hasCodes bool // such as 73456E208
	hasNames bool // such as NA
}

// The kinds of warning. A chunk records the first cell of each kind.
const (
	ambiguityWarning    = iota // the conflicting candidate gives another value
	textFallbackWarning        // this cell made the column text
	nullTokenWarning
	shortYearWarning
	warningKindCount
)

// Buffer is the memory that one goroutine reuses for one column.
type Buffer struct {
	int8s          []int8
	int32s         []int32
	int64s         []int64
	doubles        []float64
	strings        []string
	memo           memo
	longSymbols    map[string]int32 // codes of the symbols that are too long for memo
	candidate      int              // index of the candidate whose results memo holds
	conflictBuffer *Buffer

	nullTokenCount, firstNullTokenRow int
	textEvidence
}

// reuseSlice returns a slice of n items that reuses the memory of *items.
func reuseSlice[T any](items *[]T, n int) []T {
	if cap(*items) < n {
		*items = make([]T, n+n/8)
	}
	return (*items)[:n]
}

// acceptNull reports whether text, which is cell i, is a null token. It counts tokens such as NA, which could also be data.
func (b *Buffer) acceptNull(text string, i int) bool {
	if !isNullToken(text) {
		return false
	}
	if text != "" && text != `\N` && !strings.EqualFold(text, "null") {
		b.hasNames = b.hasNames || !isNaNToken(text)
		if b.nullTokenCount++; b.nullTokenCount == 1 {
			b.firstNullTokenRow = i
		}
	}
	return true
}

// Chunk is the result of Parse. It is valid until its Buffer is used again.
type Chunk struct {
	vector         *value.Vector
	candidate      int
	nullTokenCount int
	textEvidence
	warnings [warningKindCount]*ParseError
}

// ParseError identifies a cell that does not parse, or that causes a warning.
type ParseError struct {
	// Row counts from 0 within the chunk.
	Row     int
	Message string
}

// NewColumn returns an empty column. number is its position in the file, from 1, for messages.
func NewColumn(f Field, number int, hint Hint, style Style) (*Column, error) {
	c := &Column{field: f, number: number, style: style, hint: hint}
	if f.Type == value.Void {
		c.candidates = listInferredCandidates(hint, style)
	} else {
		var err error
		if c.candidates, err = listDeclaredCandidates(f, hint, style); err != nil {
			return nil, c.NewError(0, err.Error())
		}
	}
	c.remaining.Store(1<<len(c.candidates) - 1)
	return c, nil
}

// Clone returns an empty column that has only c's current candidate.
func (c *Column) Clone() *Column {
	clone := &Column{field: c.field, number: c.number, style: c.style, hint: c.hint, candidates: c.candidates, hasValues: true}
	clone.remaining.Store(1 << c.currentCandidate())
	clone.isStarted.Store(true)
	return clone
}

// NewError returns an error for this column at line.
func (c *Column) NewError(line int, message string) *Error {
	return &Error{Line: line, Column: c.number, Name: c.field.Name, Message: message}
}

func (c *Column) isInferred() bool { return c.field.Type == value.Void }

// currentCandidate returns the index of the narrowest remaining candidate, or at least len(c.candidates) if none remains.
func (c *Column) currentCandidate() int { return bits.TrailingZeros64(c.remaining.Load()) }

func (c *Column) isRemaining(r int) bool { return c.remaining.Load()>>r&1 != 0 }

func (c *Column) eliminate(r int) { c.remaining.And(^(1 << r)) }

func (c *Column) parseAs(r int, cells *Cells, b *Buffer) (*value.Vector, int) {
	if b.nullTokenCount, b.textEvidence = 0, (textEvidence{}); b.candidate != r {
		b.candidate, b.memo, b.longSymbols = r, memo{}, nil
	}
	return c.candidates[r].parse(cells, b)
}

// Parse parses cells with the narrowest remaining candidate that accepts them all.
func (c *Column) Parse(cells Cells, b *Buffer) (Chunk, *ParseError) {
	isFirstChunk := cells.Len > 0 && !c.isStarted.Swap(true)
	maxInvalidRow, hasEliminated := 0, false
	for r := c.currentCandidate(); ; r = c.currentCandidate() {
		candidate := c.candidates[r]
		if isFirstChunk && candidate.kind == textKind && candidate.typ == value.Symbol && isMostlyDistinct(&cells) && c.eliminateUnlessLast(r) {
			continue
		}
		v, invalidRow := c.parseAs(r, &cells, b)
		if invalidRow == noInvalidRow {
			chunk := Chunk{vector: v, candidate: r, nullTokenCount: b.nullTokenCount, textEvidence: b.textEvidence}
			c.recordWarnings(&chunk, &cells, b)
			if hasEliminated && candidate.kind == textKind {
				chunk.warnings[textFallbackWarning] = explainTextFallback(&cells, maxInvalidRow, c.hint)
			}
			return chunk, nil
		}
		maxInvalidRow, hasEliminated = max(maxInvalidRow, invalidRow), true
		if !c.eliminateUnlessLast(r) {
			return Chunk{}, &ParseError{Row: maxInvalidRow, Message: c.describeInvalidCell(cells.getTrimmed(maxInvalidRow))}
		}
	}
}

// eliminateUnlessLast never eliminates the last candidate, so that other chunks can still be parsed and an earlier error be found.
func (c *Column) eliminateUnlessLast(r int) bool {
	for {
		remaining := c.remaining.Load()
		if rest := remaining &^ (1 << r); rest == 0 {
			return false
		} else if c.remaining.CompareAndSwap(remaining, rest) {
			return true
		}
	}
}

func (c *Column) describeInvalidCell(text string) string {
	switch {
	case !utf8.ValidString(text):
		return NotUTF8(text)
	case c.isInferred():
		return Quote(text) + " does not match the column's inferred type; the file may have changed"
	case c.field.Format != "":
		return fmt.Sprintf("%s is not a valid %s in the format %s", Quote(text), c.field.Type, c.field.Format)
	case c.field.Type.IsTemporal():
		return fmt.Sprintf("%s is not a valid %s%s", Quote(text), c.field.Type, FormatAdvice)
	default:
		return fmt.Sprintf("%s is not a valid %s", Quote(text), c.field.Type)
	}
}

// recordWarnings records a chunk's warnings, and tests the conflicting candidate.
func (c *Column) recordWarnings(chunk *Chunk, cells *Cells, b *Buffer) {
	candidate := c.candidates[chunk.candidate]
	if chunk.nullTokenCount > 0 {
		chunk.warnings[nullTokenWarning] = &ParseError{Row: b.firstNullTokenRow, Message: Quote(cells.getTrimmed(b.firstNullTokenRow))}
	}
	if candidate.kind == shortYearKind {
		if row := slices.Index(chunk.vector.NullMask(), 0); row >= 0 {
			message := fmt.Sprintf(`%s is read with the year first, as %s; pass dateOrder="DMY" if the day comes first`, Quote(cells.getTrimmed(row)), chunk.vector.At(row))
			chunk.warnings[shortYearWarning] = &ParseError{Row: row, Message: message}
		}
	}
	if candidate.conflictIndex == 0 || !c.isRemaining(candidate.conflictIndex) {
		return
	}
	if b.conflictBuffer == nil {
		b.conflictBuffer = &Buffer{}
	}
	other, invalidRow := c.parseAs(candidate.conflictIndex, cells, b.conflictBuffer)
	if invalidRow != noInvalidRow {
		c.eliminateUnlessLast(candidate.conflictIndex)
		return
	}
	for row := range cells.Len {
		if x, y := chunk.vector.At(row), other.At(row); value.Compare(x, y) != 0 {
			chunk.warnings[ambiguityWarning] = &ParseError{Row: row, Message: fmt.Sprintf("%s is ambiguous: it may mean %s or %s", Quote(cells.getTrimmed(row)), x, y)}
			return
		}
	}
}

// explainTextFallback returns a warning for the cell that makes a chunk of mostly numbers or times text, or nil.
func explainTextFallback(cells *Cells, maxInvalidRow int, hint Hint) *ParseError {
	valueCount, textCount, textRow := 0, 0, maxInvalidRow
	for i := range cells.Len {
		switch text := cells.getTrimmed(i); {
		case isNullToken(text):
		case isCode(text):
			return nil
		case IsValue(text):
			valueCount++
		default:
			if textCount++; textCount == 1 {
				textRow = i
			}
		}
	}
	if valueCount <= textCount {
		return nil
	}
	if textCount == 0 && hint == Quoted {
		return &ParseError{Row: textRow, Message: Quote(cells.getTrimmed(textRow)) + " is stored as a string, so the column is read as text; pass a schema to set another type"}
	}
	if text := cells.getTrimmed(textRow); dropCurrency(text) != text {
		return &ParseError{Row: textRow, Message: Quote(text) + " has a currency, so the column is read as text; pass a schema with a numeric type"}
	}
	return &ParseError{Row: textRow, Message: Quote(cells.getTrimmed(textRow)) + " does not match the column's other numbers or times, so the column is read as text"}
}

// Add appends a chunk. getLine maps a row of the chunk to its line.
func (c *Column) Add(chunk Chunk, getLine func(row int) int) error {
	for kind, warning := range chunk.warnings {
		if warning != nil && c.warnings[kind] == nil {
			c.warnings[kind] = c.NewError(getLine(warning.Row), warning.Message)
		}
	}
	c.nullTokenCount += chunk.nullTokenCount
	c.recordEvidence(chunk)
	if c.out == nil {
		c.out, c.outCandidate = chunk.vector.Empty(), chunk.candidate
	}
	if chunk.candidate > c.outCandidate {
		c.out, c.outCandidate = c.widen(c.out, c.outCandidate, chunk.candidate), chunk.candidate
	}
	if v := c.widen(chunk.vector, chunk.candidate, c.outCandidate); !c.isStale {
		return c.out.Append(v)
	}
	return nil
}

func (c *Column) recordEvidence(chunk Chunk) {
	c.hasCodes, c.hasNames = c.hasCodes || chunk.hasCodes, c.hasNames || chunk.hasNames
	c.hasValues = c.hasValues || slices.Contains(chunk.vector.NullMask(), 0)
	if r := c.candidates[chunk.candidate]; !c.hasFractions && r.kind == plainKind && r.convention == decimalPoint && !r.typ.IsArray() {
		c.hasFractions = slices.ContainsFunc(chunk.vector.Doubles(), func(f float64) bool { return f != math.Trunc(f) })
	}
}

// widen converts v from one candidate to a later one. If that requires parsing the cells again, it marks the column stale.
func (c *Column) widen(v *value.Vector, from, to int) *value.Vector {
	old, next := c.candidates[from], c.candidates[to]
	switch {
	case from == to:
		return v
	case old.kind == blankKind:
		nulls, _ := next.parse(&Cells{}, &Buffer{})
		nulls.Resize(v.Len())
		return nulls
	case old.kind == plainKind && next.kind == plainKind && old.typ == value.Int:
		if wider, err := value.CastVector(v, next.typ); err == nil {
			return wider
		}
	}
	c.isStale = true
	return v.Empty()
}

// Reserve allocates capacity for rowCount more rows. It has no effect before the first Add.
func (c *Column) Reserve(rowCount int) {
	if c.out == nil || c.isStale {
		return
	}
	switch c.out.Type().Storage() {
	case value.StoreInt32, value.StoreSymbol:
		c.out = copyWithCapacity[int32](c.out, rowCount)
	case value.StoreInt64:
		c.out = copyWithCapacity[int64](c.out, rowCount)
	case value.StoreFloat64:
		c.out = copyWithCapacity[float64](c.out, rowCount)
	default:
		c.out.Reserve(rowCount)
	}
}

// copyWithCapacity copies v into new memory with capacity for rowCount more rows. Growing a slice would also zero the spare
// capacity, and so touch all of it on one core before any row is read.
func copyWithCapacity[T value.Number](v *value.Vector, rowCount int) *value.Vector {
	items := make([]T, 0, v.Len()+rowCount)
	out := value.Of(v.Type(), append(items, value.Data[T](v)...))
	if v.Type() == value.Symbol {
		return value.OfCodes(v.Symbols(), value.Data[int32](out))
	}
	return out
}

// Type returns the type of the current candidate.
func (c *Column) Type() value.Type { return c.candidates[c.currentCandidate()].typ }

// Take returns the rows added since the last Take.
func (c *Column) Take() *value.Vector {
	v := c.out
	if v == nil {
		return value.NewVector(c.Type(), 0)
	}
	c.out = v.Empty()
	return v
}
