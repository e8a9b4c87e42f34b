package delimited

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/dosh-db/dosh/runtime/formats/cells"
	"github.com/dosh-db/dosh/runtime/value"
)

// maxTitleRows is the maximum number of rows above the header.
const maxTitleRows = 50

// countTitles returns the number of records above the header: those before the first row that names every column, if
// none of them could be a data row.
func countTitles(records []record) int {
	rows := dropProse(records)
	width, _ := findCommonWidth(rows)
	if width == 1 {
		return countSingleColumnTitles(records)
	}
	usedWidth, rowsSpaced := min(width, findUsedWidth(rows[len(rows)/2:])), rows[len(rows)-1].isSpaced
	isFull := func(r record) bool {
		unnamedIndex := len(r.cells) > 2 && r.cells[0] == "" && r.nonEmptyCount == usedWidth-1
		return len(r.cells) == width && (r.nonEmptyCount >= usedWidth || unnamedIndex)
	}
	for i, r := range records[:min(len(records), maxTitleRows)] {
		below := records[i+1:]
		// A title may have as many cells as the header below it.
		if r.isSpaced && !rowsSpaced {
			isSeparated := len(below) > 0 && below[0].start > r.end && r.isProse()
			next := slices.IndexFunc(below, func(r record) bool { return isFull(r) && !r.isSpaced })
			if next >= 0 && hasOnlyNames(below[next]) && (isSeparated || slices.ContainsFunc(below[next:], hasValues)) {
				continue
			}
		}
		if isFull(r) && looksLikeNames(r) {
			// Without a number or time below it, it could also be a row of text.
			if slices.ContainsFunc(below, hasValues) || i > 0 && (len(records[0].cells) == 1 || records[0].isProse()) && len(below) > 0 {
				return i
			}
		}
		if isFull(r) || len(r.cells) == width && r.nonEmptyCount > 2 && !looksLikeNames(r) {
			break
		}
	}
	return 0
}

// countSingleColumnTitles finds titles only above a column of numbers or times, since any title is a valid text cell.
func countSingleColumnTitles(records []record) int {
	header := slices.IndexFunc(records, hasValues) - 1
	if header < 1 || header > maxTitleRows || !records[0].isProse() || len(records[header].cells) > 1 || !hasOnlyNames(records[header]) {
		return 0
	}
	for _, r := range records[header+1:] {
		if isText(r.cells[0]) && !hasFooterPrefix(r.cells[0]) {
			return 0
		}
	}
	// A name followed by text is a header and a non-numeric cell, unless the name resembles a title.
	if records[0].countWords() < phraseWords && !hasFooterPrefix(records[0].cells[0]) && records[header].line == header && records[header-1].nonEmptyCount > 0 {
		return 0
	}
	return header
}

// hasOnlyNames is looksLikeNames for a record without null or empty cells.
func hasOnlyNames(r record) bool {
	return looksLikeNames(r) && !slices.ContainsFunc(r.cells, func(cell string) bool { return !isText(cell) })
}

// layout is the structure of a file, as detected from its first block.
type layout struct {
	dialect
	width int
	// headings are nil if there is no header.
	headings []string
	// headBytes and headLines are the size of the text before the first data row.
	headBytes, headLines int
	titleWarning         *cells.Error
}

// detectLayout detects the layout from the first block. It reports false if the block has no row.
func detectLayout(block []byte, o *Options) (l layout, ok bool, err error) {
	delimiter, body := o.Delimiter, block
	if line, rest := cutLine(block); len(line) == len("sep=;") && bytes.EqualFold(line[:4], []byte("sep=")) && line[4] != '"' && line[4] < utf8.RuneSelf {
		delimiter, body = cmp.Or(delimiter, string(line[4:])), rest
	}
	if delimiter == "" {
		delimiter = findDelimiter(body, o)
	}
	l.dialect = o.makeDialect(delimiter)
	records := sampleRecords(body, l.dialect)
	if o.ArrayMarker == "" && !haveEqualWidth(records) && !haveEqualWidth(dropProse(records)) {
		// Unquoted lists in brackets may be the cause of the unequal widths.
		bracketed := l.dialect
		bracketed.openMarker, bracketed.closeMarker = '[', ']'
		if others := sampleRecords(body, bracketed); len(others) == len(records) && haveEqualWidth(dropProse(others)) {
			l.dialect, records = bracketed, others
		}
	}
	if len(records) == 0 {
		var g grid
		if parseErr := g.splitGeneral(body, l.dialect); parseErr != nil {
			parseErr.Line += CountLines(block[:len(block)-len(body)]) + 1
			return l, false, parseErr
		}
		return l, false, nil
	}
	if o.Header != NoHeader && (o.matchNames(records[0].cells) == nil || !haveEqualWidth(records)) {
		if n := countTitles(records); n > 0 {
			message := fmt.Sprintf("%s and any other lines above the header are skipped; pass skipRows to choose the first line",
				cells.Quote(strings.TrimSpace(strings.Join(records[0].cells, " "))))
			l.titleWarning, records = &cells.Error{Line: records[0].line + 1, Message: message}, records[n:]
		}
	}
	first := records[0]
	l.headBytes = len(block) - len(body) + first.start
	// Trailing columns with no heading and no values result from a delimiter at the end of each row.
	usedWidth := findUsedWidth(records[:1])
	if usedWidth < len(first.cells) {
		usedWidth = max(usedWidth, findUsedWidth(slices.DeleteFunc(slices.Clone(records), func(r record) bool { return o.DetectFooter && !first.isSpaced && r.isProse() })))
	}
	l.width = max(min(len(first.cells), usedWidth), min(len(first.cells), o.countRequiredColumns()), 1)
	if o.Header == WithHeader || o.Header == DetectHeader && (looksLikeNames(first) || o.matchNames(first.cells) != nil) {
		l.headings, l.headBytes = first.cells[:l.width], len(block)-len(body)+first.end
	}
	l.headLines = CountLines(block[:l.headBytes])
	return l, true, nil
}

// countRequiredColumns returns the minimum column count that o.Fields and o.Positions require.
func (o *Options) countRequiredColumns() int {
	if len(o.Positions) > 0 {
		return slices.Max(o.Positions) + 1
	}
	return len(o.Fields)
}

// matchNames returns the index of each field in headings, or nil if one is missing.
func (o *Options) matchNames(headings []string) (positions []int) {
	if len(o.Fields) == 0 {
		return nil
	}
	names := cells.ColumnNames(headings)
	for _, f := range o.Fields {
		at := value.ColumnIndex(headings, f.Name)
		if at < 0 {
			at = value.ColumnIndex(names, f.Name)
		}
		if at < 0 || headings[at] == "" {
			return nil
		}
		positions = append(positions, at)
	}
	return positions
}

// resolveFields returns the columns to load, and the index of each in the file.
func (l *layout) resolveFields(o *Options) ([]cells.Field, []int, error) {
	fields, positions := o.Fields, o.Positions
	if positions == nil {
		positions = o.matchNames(l.headings)
	}
	if fields == nil {
		headings := l.headings
		if headings == nil {
			headings = make([]string, l.width)
		}
		if i := slices.IndexFunc(headings, func(s string) bool { return !utf8.ValidString(s) }); i >= 0 {
			return nil, nil, &cells.Error{Line: l.headLines, Column: i + 1, Message: cells.NotUTF8(headings[i])}
		}
		for _, name := range cells.ColumnNames(headings) {
			fields = append(fields, cells.Field{Name: name})
		}
	}
	if positions == nil {
		if len(fields) != l.width {
			return nil, nil, l.newWidthError(fields)
		}
		if err := l.checkColumnOrder(o.Fields); err != nil {
			return nil, nil, err
		}
		for i := range fields {
			positions = append(positions, i)
		}
	}
	if slices.Min(positions) < 0 || slices.Max(positions) >= l.width {
		return nil, nil, fmt.Errorf("the schema's col must be from 0 to %d, as the file has %d columns", l.width-1, l.width)
	}
	return fields, positions, nil
}

// checkColumnOrder fails if matching fields by position would give a column the name of another. It is the rule of
// value.Schema.ReorderColumns, for a header that lacks one of the fields.
func (l *layout) checkColumnOrder(fields []cells.Field) error {
	if l.headings == nil || fields == nil {
		return nil
	}
	for i, heading := range l.headings {
		index := cells.FieldIndex(fields, heading)
		if heading == "" || index < 0 || index == i || cells.FieldIndex(fields[i:i+1], heading) == 0 || strings.EqualFold(heading, l.headings[index]) {
			continue
		}
		names := make([]string, len(fields))
		for j, f := range fields {
			names[j] = f.Name
		}
		return &cells.Error{Line: l.headLines, Column: i + 1, Name: heading, Message: fmt.Sprintf(
			"ambiguous column order: the header (%s) has only some of the schema's names (%s), and %s at another index; use the header's names in the schema, or add a col column to it",
			strings.Join(l.headings, ", "), strings.Join(names, ", "), fields[index].Name)}
	}
	return nil
}

func (l *layout) newWidthError(fields []cells.Field) error {
	message := fmt.Sprintf("the schema has %d columns and the input has %d", len(fields), l.width)
	for _, f := range fields {
		if l.headings != nil && value.ColumnIndex(cells.ColumnNames(l.headings), f.Name) < 0 {
			return &cells.Error{Line: l.headLines, Message: message + ", none of them named " + f.Name}
		}
	}
	return &cells.Error{Line: l.headLines + 1, Message: message}
}

// ErrEmpty means that the input has no row, not even a header, and no fields were given.
var ErrEmpty = errors.New("the file is empty")
