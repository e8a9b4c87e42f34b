// Package xlsx converts a sheet of an Excel workbook to CSV, so that the reader
// of delimited text finds its header, footer and column types.
//
// excelize reads the workbook's sheet list, styles and shared strings. The sheet's
// cells are decoded here: excelize's row iterator omits their types and styles and
// ignores XML errors, and its cell getters expand the sheet to a dense grid in memory.
package xlsx

import (
	"archive/zip"
	"sort"
	"strings"

	"github.com/dosh-db/dosh/runtime/formats/cells"
)

const (
	workbookPath      = "xl/workbook.xml"
	relationshipsPath = "xl/_rels/workbook.xml.rels"
)

// Options select the sheet and configure its conversion.
type Options struct {
	// SheetName is matched ignoring case. If empty, it is the first visible worksheet.
	SheetName string
	// SkipRows is a number of sheet rows to leave empty at the start.
	SkipRows int
	// DecimalComma writes numbers with a decimal comma, for a workbook whose text cells have one.
	DecimalComma bool
	// Reserve is called before memory is allocated.
	Reserve func(bytes int64) error
}

// IsWorkbook reports whether a zip archive is an .xlsx or .xlsm file.
func IsWorkbook(archive *zip.Reader) bool { return findPart(archive, workbookPath) != nil }

func findPart(archive *zip.Reader, name string) *zip.File {
	for _, part := range archive.File {
		if strings.EqualFold(strings.ReplaceAll(part.Name, `\`, "/"), name) {
			return part
		}
	}
	return nil
}

// Sheet is a worksheet as CSV.
type Sheet struct {
	Name string
	// VisibleSheetNames lists the workbook's worksheets that are not hidden.
	VisibleSheetNames []string
	// CSV has a row for each row of the sheet, and its columns from the first to the last that has a value.
	CSV []byte
	// rowLines holds the first line of each row. A cell may span several lines.
	rowLines []int
	// lastNonStringRows holds, for each column, the last row whose cell is not a string, or 0.
	lastNonStringRows []int
}

// FindRow returns the sheet row that contains a line of CSV. Both count from 1.
func (s *Sheet) FindRow(line int) int { return sort.SearchInts(s.rowLines, line+1) }

// GetTypeHint keeps a column from becoming numeric if all its cells from firstLine on are strings.
func (s *Sheet) GetTypeHint(columnIndex, firstLine int) cells.Hint {
	if columnIndex < len(s.lastNonStringRows) && s.lastNonStringRows[columnIndex] < s.FindRow(firstLine) {
		return cells.Quoted
	}
	return cells.NoHint
}
