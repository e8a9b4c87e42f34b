package jsonrows

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/dosh-db/dosh/runtime/formats/cells"
	"github.com/dosh-db/dosh/runtime/value/stdjson"
)

const (
	// maxChunkBytes keeps the offsets of cells within 32 bits.
	maxChunkBytes = math.MaxUint32 / 2
	// sampleRowCount is the number of rows from which a chunk's size is estimated.
	sampleRowCount = 256

	truncatedMessage = "invalid JSON: the text ends before the value that starts here is complete"
	sparseMessage    = "the objects have too few members in common to form a table; pass a schema to select the columns"
)

// isTooSparse bounds the cell count of a table by the size of its text, since objects that each have a unique member
// would make it quadratic.
func isTooSparse(rowCount, columnCount, byteCount int) bool {
	return rowCount*columnCount > 8*byteCount+1<<20
}

// chunk holds the cells of consecutive rows. Its line numbers, also in errors, are relative to firstLine.
type chunk struct {
	options   *Options
	byteCount int
	columns   []*column
	lines     []int32 // of each row
	firstLine int

	decoder       stdjson.Decoder
	text          string
	newlineCount  int // before countedOffset
	countedOffset int

	members       map[string]*member
	foldedColumns map[string]*column // by lower-case name, if members that differ in case share a column
	// previous is the last member read. The next is most often the one that followed it before.
	previous *member
	// inexact holds the current object's members that match a field inexactly, until it is known whether another matches exactly.
	inexact  []memberValue
	elements []stdjson.Token // of the current object's arrays
}

type memberValue struct {
	*member
	token    stdjson.Token
	elements []stdjson.Token
}

func newChunk(options *Options, byteCount int) *chunk {
	c := &chunk{options: options, byteCount: byteCount, members: map[string]*member{}, foldedColumns: map[string]*column{}, previous: &member{}}
	for _, field := range options.Fields {
		c.columns = append(c.columns, newColumn(field, options))
	}
	return c
}

// scan adds the rows that start in text[:end].
func (c *chunk) scan(ctx context.Context, text string, end int) error {
	if c.byteCount > maxChunkBytes {
		return errors.New("JSON of more than 2 GB must have one object on each line, without an enclosing array")
	}
	c.text, c.countedOffset = text, 0
	for c.decoder.Reset(text); c.decoder.NextOffset() < end; {
		var err error
		if c.decoder.IsAtArray() {
			var array stdjson.Token
			array, err = c.decoder.ReadChildren(func(stdjson.Token) error { return c.scanRow(ctx) })
			err = c.locateError(err, array)
		} else {
			err = c.scanRow(ctx)
		}
		if err != nil {
			return cmp.Or(context.Cause(ctx), c.locateError(err, stdjson.Token{Offset: c.decoder.NextOffset()}))
		}
	}
	c.countLines(end)
	return nil
}

// countLines returns the line of an offset. Offsets must not decrease.
func (c *chunk) countLines(offset int) int {
	c.newlineCount += strings.Count(c.text[c.countedOffset:offset], "\n")
	c.countedOffset = offset
	return c.newlineCount
}

// locateError adds the line and column to a syntax error. A truncated value is reported at the start of enclosing.
func (c *chunk) locateError(err error, enclosing stdjson.Token) error {
	syntax, ok := errors.AsType[*stdjson.SyntaxError](err)
	if !ok {
		return err
	}
	offset, message := syntax.Offset, "invalid JSON: "+syntax.Err.Error()
	if errors.Is(syntax, io.ErrUnexpectedEOF) {
		offset, message = enclosing.Offset, truncatedMessage
	}
	line := c.countLines(len(c.text)) - strings.Count(c.text[offset:], "\n")
	return &cells.Error{Line: line, Column: offset - strings.LastIndexByte(c.text[:offset], '\n'), Message: message}
}

func (c *chunk) scanRow(ctx context.Context) error {
	if len(c.lines)%1024 == 0 && ctx.Err() != nil {
		return ctx.Err()
	}
	if !c.decoder.IsAtObject() {
		token, err := c.decoder.ReadToken()
		if err != nil {
			return err
		}
		return &cells.Error{Line: c.countLines(token.Offset), Message: "a row must be a JSON object, got " + cells.Quote(token.Raw)}
	}
	object, err := c.scanMembers()
	if err == nil {
		err = c.checkSize()
	}
	line := c.countLines(object.Offset)
	if err == nil {
		if c.lines = append(c.lines, int32(line)); len(c.lines) == sampleRowCount {
			c.reserveCells(object.Offset + len(object.Raw))
		}
		return nil
	} else if parseErr, ok := errors.AsType[*cells.Error](err); ok {
		parseErr.Line = line
	}
	return c.locateError(err, object)
}

// reserveCells extrapolates from the rows in the first sampleBytes of the text, so that cells are not copied as they grow.
func (c *chunk) reserveCells(sampleBytes int) {
	cellBytes := 0
	for _, column := range c.columns {
		cellBytes += column.cells.Size()
	}
	if cellBytes > 2*sampleBytes { // mostly nulls, which the size of the text does not bound
		return
	}
	for _, column := range c.columns {
		column.cells.Reserve(1.1 * float64(len(c.text)) / float64(sampleBytes))
	}
}

func (c *chunk) checkSize() error {
	rowCount := len(c.lines) + 1
	if limit := c.options.MaxCells; limit > 0 && rowCount*len(c.columns) > limit {
		return &cells.Error{Message: fmt.Sprintf("the rows exceed the limit of %d cells, nulls included", limit)}
	} else if c.options.Fields == nil && isTooSparse(rowCount, len(c.columns), c.byteCount) {
		return &cells.Error{Message: sparseMessage}
	}
	return nil
}

// scanMembers adds the members of the next object to their columns.
func (c *chunk) scanMembers() (stdjson.Token, error) {
	row, hasMembers, hasColumns := len(c.lines), false, false
	c.inexact, c.elements = c.inexact[:0], c.elements[:0]
	object, err := c.decoder.ReadChildren(func(name stdjson.Token) error {
		m, err := c.findMember(name)
		if err != nil {
			return err
		}
		if hasMembers = true; m.column == nil {
			_, err := c.decoder.ReadToken()
			return err
		}
		hasColumns = true
		v, err := c.readValue(m)
		switch {
		case err != nil:
			return err
		case !m.isExact:
			c.inexact = append(c.inexact, v)
			return nil
		case m.column.cells.Len() > row:
			return m.column.newError(stdjson.NewDuplicateError(m.name))
		}
		return m.column.add(row, v.token, v.elements)
	})
	if err != nil {
		return object, err
	} else if hasMembers && !hasColumns && !c.options.isTableFunction {
		return object, &cells.Error{Message: "the object has none of the columns, such as " + c.options.Fields[0].Name}
	}
	return object, c.addInexact(row)
}

// readValue consumes the value of a member, with its elements if the column may be an array vector.
func (c *chunk) readValue(m *member) (v memberValue, err error) {
	v.member = m
	if !m.column.needsElements() || !c.decoder.IsAtArray() {
		v.token, err = c.decoder.ReadToken()
		return v, err
	}
	start := len(c.elements)
	v.token, err = c.decoder.ReadChildren(func(stdjson.Token) error {
		element, err := c.decoder.ReadToken()
		c.elements = append(c.elements, element)
		return err
	})
	v.elements = c.elements[start:]
	return v, err
}

// addInexact gives each column that no member matched exactly the one member that matches it inexactly.
func (c *chunk) addInexact(row int) error {
	c.inexact = slices.DeleteFunc(c.inexact, func(v memberValue) bool { return v.column.cells.Len() > row })
	for _, v := range c.inexact {
		if v.column.cells.Len() > row {
			first := c.inexact[slices.IndexFunc(c.inexact, func(other memberValue) bool { return other.column == v.column })]
			if first.member == v.member {
				return v.column.newError(stdjson.NewDuplicateError(v.name))
			}
			return v.column.newError(fmt.Errorf("the members %s and %s both match the column, and neither does exactly", cells.Quote(first.name), cells.Quote(v.name)))
		}
		if err := v.column.add(row, v.token, v.elements); err != nil {
			return err
		}
	}
	return nil
}
