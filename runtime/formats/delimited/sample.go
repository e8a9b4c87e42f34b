package delimited

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/dosh-db/dosh/runtime/formats/cells"
)

const sampleRows = 200

// record is a non-empty row, split for layout detection.
type record struct {
	cells         []string
	nonEmptyCount int // cells that are not empty
	line          int // from 0
	// start and end are its byte offsets in its block.
	start, end int
	// isSpaced is set if a space follows each delimiter, as after a comma in a sentence.
	isSpaced bool
	// endsWithEmptyQuotes is set if the last cell is "", which no footer has.
	endsWithEmptyQuotes bool
}

// readRecord reads the next row of block, of which s.in is a suffix. An empty row has nil cells.
func (s *rowScanner) readRecord(block []byte) (record, *cells.Error) {
	r := record{line: s.line, start: len(block) - len(s.in)}
	s.truncate(0)
	if last, err := s.scanRow(); err != nil || last == 0 {
		return r, err
	}
	text, bounds := string(s.out), append(s.starts, uint32(len(s.out)))
	r.cells = make([]string, len(s.starts))
	for i := range r.cells {
		if r.cells[i] = text[bounds[i] : bounds[i+1]-1]; r.cells[i] != "" {
			r.nonEmptyCount++
		}
	}
	r.end = len(block) - len(s.in)
	raw := bytes.TrimRight(block[r.start:r.end], "\r\n")
	r.isSpaced = r.nonEmptyCount > 1 && bytes.Count(raw, []byte(s.delimiter+" ")) >= r.nonEmptyCount-1 && raw[0] != '"' && !bytes.Contains(raw, []byte(s.delimiter+`"`))
	r.endsWithEmptyQuotes = bytes.HasSuffix(raw, []byte(s.delimiter+`""`))
	return r, nil
}

// sampleRecords returns the first rows of a block, up to any parse error.
func sampleRecords(block []byte, d dialect) (records []record) {
	s := rowScanner{dialect: d, in: block}
	for len(s.in) > 0 && len(records) < sampleRows {
		r, err := s.readRecord(block)
		if err != nil {
			break
		} else if r.cells != nil {
			records = append(records, r)
		}
	}
	return records
}

// dropProse returns records without those that resemble a title or footer, if the others form a table.
func dropProse(records []record) []record {
	rows := slices.DeleteFunc(slices.Clone(records), record.isProse)
	if width, count := findCommonWidth(rows); count < 2 && width < 3 {
		return records
	}
	return rows
}

// findCommonWidth returns the most common cell count in the second half of records, which has no titles, and the number of
// records that have it.
func findCommonWidth(records []record) (width, count int) {
	counts := map[int]int{}
	for _, r := range records[len(records)/2:] {
		n := len(r.cells)
		if counts[n]++; cmp.Or(counts[n]-counts[width], n-width) > 0 {
			width = n
		}
	}
	for _, r := range records {
		if len(r.cells) == width {
			count++
		}
	}
	return width, count
}

func haveEqualWidth(records []record) bool {
	return !slices.ContainsFunc(records, func(r record) bool { return len(r.cells) != len(records[0].cells) })
}

func hasValues(r record) bool { return slices.ContainsFunc(r.cells, cells.IsValue) }

// looksLikeNames reports whether no cell starts with a number.
func looksLikeNames(r record) bool {
	return !slices.ContainsFunc(r.cells, func(cell string) bool {
		cell = strings.TrimLeft(cell, "+-.")
		return cell != "" && cell[0] >= '0' && cell[0] <= '9'
	})
}

// findUsedWidth returns the number of columns up to the last non-empty cell of any record.
func findUsedWidth(records []record) (width int) {
	for _, r := range records {
		for n := len(r.cells); n > width; n-- {
			if r.cells[n-1] != "" {
				width = n
			}
		}
	}
	return width
}
