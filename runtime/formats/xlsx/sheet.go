//go:build !dosh_minimal

package xlsx

import (
	"bytes"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/dosh-db/dosh/runtime/formats/delimited"
)

// sheetBuilder collects the cells that have a value, in the order of the file.
type sheetBuilder struct {
	reserve func(int64) error
	// text holds the cells' CSV forms one after another.
	text              []byte
	cells             []cellEntry
	firstColumn       int
	lastNonStringRows []int
}

// cellEntry has a cell's row and column, both from 1, and its end in sheetBuilder.text.
type cellEntry struct {
	row, column int32
	end         int
}

func (d *cellDecoder) readSheet(ctx context.Context, content io.Reader, o Options) (*Sheet, error) {
	decoder, b := xml.NewDecoder(content), sheetBuilder{reserve: o.Reserve, firstColumn: excelize.MaxColumns}
	for row, column := 0, 0; ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return b.build()
		} else if err != nil {
			return nil, err
		}
		switch element, _ := token.(xml.StartElement); element.Name.Local {
		case "row":
			row, column = row+1, 0
			if number := getAttribute(&element, "r"); number != "" {
				row, err = strconv.Atoi(number)
			}
			if ctx.Err() != nil {
				err = context.Cause(ctx)
			}
		case "c":
			column++
			if reference := getAttribute(&element, "r"); reference != "" {
				column, row, err = excelize.CellNameToCoordinates(reference)
			}
			if err == nil && row > o.SkipRows {
				err = d.addCell(&b, decoder, &element, row, column)
			} else if err == nil {
				err = decoder.Skip()
			}
		case "", "worksheet", "sheetData":
		default: // other elements may contain unrelated ones named row
			err = decoder.Skip()
		}
		if err != nil {
			return nil, err
		}
	}
}

func (d *cellDecoder) addCell(b *sheetBuilder, decoder *xml.Decoder, start *xml.StartElement, row, column int) error {
	text, isString, err := d.decodeCell(decoder, start)
	if err == nil && text != "" {
		err = b.appendCell(row, column, text, isString)
	}
	if err == nil {
		return nil
	}
	reference, referenceErr := excelize.CoordinatesToCellName(column, row)
	if referenceErr != nil {
		return referenceErr
	}
	return fmt.Errorf("cell %s: %w", reference, err)
}

func (b *sheetBuilder) appendCell(row, column int, text string, isString bool) error {
	if row > excelize.TotalRows || column > excelize.MaxColumns {
		return errors.New("the cell is outside the sheet")
	}
	if n := len(b.cells); n > 0 && slices.Compare([]int32{int32(row), int32(column)}, []int32{b.cells[n-1].row, b.cells[n-1].column}) <= 0 {
		return errors.New("the cell is repeated or out of order")
	}
	// A shared string may be repeated in any number of cells, so the size of the file is no bound.
	if needed := len(b.text) + 2*len(text) + len(`""`); needed > cap(b.text) {
		if err := b.reserve(2 * int64(needed)); err != nil {
			return err
		}
		b.text = slices.Grow(b.text, needed)
	}
	if isString || strings.ContainsAny(text, ",\"\r\n") {
		text = `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
	}
	b.text = append(b.text, text...)
	b.cells = append(b.cells, cellEntry{row: int32(row), column: int32(column), end: len(b.text)})
	b.firstColumn = min(b.firstColumn, column)
	b.lastNonStringRows = append(b.lastNonStringRows, make([]int, max(column-len(b.lastNonStringRows), 0))...)
	if !isString {
		b.lastNonStringRows[column-1] = row
	}
	return nil
}

// build pads every row that has a value to the same number of cells.
func (b *sheetBuilder) build() (*Sheet, error) {
	if len(b.cells) == 0 {
		return nil, errors.New("the sheet is empty")
	}
	s, rowCount := &Sheet{lastNonStringRows: b.lastNonStringRows[b.firstColumn-1:]}, int(b.cells[len(b.cells)-1].row)
	size := len(b.text) + min(rowCount, len(b.cells))*len(s.lastNonStringRows) + rowCount
	if err := b.reserve(int64(size)); err != nil {
		return nil, err
	}
	s.CSV = make([]byte, 0, size)
	commas, remaining, textStart, line := bytes.Repeat([]byte{','}, len(s.lastNonStringRows)), b.cells, 0, 1
	for row := 1; row <= rowCount; row++ {
		rowStart, column := len(s.CSV), b.firstColumn
		for ; len(remaining) > 0 && int(remaining[0].row) == row; remaining = remaining[1:] {
			cell := remaining[0]
			s.CSV = append(append(s.CSV, commas[:int(cell.column)-column]...), b.text[textStart:cell.end]...)
			column, textStart = int(cell.column), cell.end
		}
		if len(s.CSV) > rowStart {
			s.CSV = append(s.CSV, commas[:len(b.lastNonStringRows)-column]...)
		}
		s.CSV, s.rowLines = append(s.CSV, '\n'), append(s.rowLines, line)
		line += delimited.CountLines(s.CSV[rowStart:])
	}
	return s, nil
}
