package delimited

import (
	"bytes"
	"slices"
	"strings"

	"github.com/dosh-db/dosh/runtime/formats/cells"
)

// Plain text beyond these limits is parsed as rows, which bounds the buffer.
const (
	maxFooterRows  = 200
	maxFooterBytes = 8 << 20
)

// footerFinder finds the rows at the end of a block that are a footer if the input ends there. The blockSplitter
// withholds them until another row follows, so they never affect a column's type.
type footerFinder struct {
	dialect
	// fixedRowCount, if positive, is the footer's length, and disables detection.
	fixedRowCount int
	profile       rowProfile
	// afterEmptyLine is set if the previous block ended with an empty line.
	afterEmptyLine bool
}

// findStart returns the offset of the footer in block, or len(block).
func (f *footerFinder) findStart(block []byte, isLastBlock bool) int {
	if f.fixedRowCount > 0 {
		return f.findLastRows(block, f.fixedRowCount)
	}
	if isLastBlock {
		// Most small files need no profile.
		if r, found := f.readLastRecord(block, len(block)); !found || isDataRow(r, len(f.profile.columns)) {
			return len(block)
		}
	}
	f.sampleRows(block)
	var candidates []record // last line first
	for end := len(block); len(candidates) < maxFooterRows && len(block)-end < maxFooterBytes; {
		r, found := f.readLastRecord(block, end)
		if !found {
			break
		} else if !f.profile.mayBeFooterLine(r) {
			// A column may have become text since the sampled rows.
			f.profile.addRow(r)
			break
		}
		candidates, end = append(candidates, r), r.start
	}
	start := len(block)
	for _, r := range slices.Backward(candidates) {
		if len(block)-r.start < maxFooterBytes && f.profile.mayBeFooterLine(r) && f.profile.startsFooter(r, f.endsWithEmptyLine(block[:r.start])) {
			start = r.start
			break
		}
	}
	f.afterEmptyLine = f.endsWithEmptyLine(block[:start])
	return start
}

// sampleRows adds the first rows of the input to the profile. Plain text counts only once a row follows it.
func (f *footerFinder) sampleRows(block []byte) {
	if f.profile.rowCount >= sampleRows {
		return
	}
	records, next := sampleRecords(block, f.dialect), 0
	for i, r := range records {
		if f.profile.mayBeFooterLine(r) {
			continue
		}
		for ; next <= i; next++ {
			f.profile.addRow(records[next])
			f.profile.hasEmptyLines = f.profile.hasEmptyLines || f.endsWithEmptyLine(block[:records[next].start])
		}
	}
}

func (f *footerFinder) endsWithEmptyLine(data []byte) bool {
	end := len(f.trimEmptyRows(data))
	if lineCount := CountLines(data[end:]); end > 0 {
		return lineCount > 1
	}
	return len(data) > 0 || f.afterEmptyLine
}

func (d dialect) trimEmptyRows(data []byte) []byte {
	return bytes.TrimRight(data, " \t\r\n"+d.delimiter)
}

// findLastRows returns the offset of the last count rows of data that are not empty, or 0 if it has fewer.
func (d dialect) findLastRows(data []byte, count int) int {
	start := len(data)
	for ; count > 0 && start > 0; count-- {
		rows := d.trimEmptyRows(data[:start])
		// An odd number of quotes may close a cell that started on an earlier line.
		if start = findLastLineEnd(rows); bytes.Count(rows[start:], []byte{'"'})%2 == 1 {
			start = d.findLastRowEnd(rows[:start])
		}
	}
	return start
}

// readLastRecord returns the last row of block[:end] that is not empty. It reports false if there is none or its quotes are malformed.
func (d dialect) readLastRecord(block []byte, end int) (record, bool) {
	if len(d.trimEmptyRows(block[:end])) == 0 {
		return record{}, false
	}
	s := rowScanner{dialect: d, in: block[d.findLastRows(block[:end], 1):end]}
	r, err := s.readRecord(block[:end])
	return r, err == nil && r.cells != nil
}

// endsWithFullRow reports whether the last row of block has width cells, and more than one is non-empty.
func (d dialect) endsWithFullRow(block []byte, width int) bool {
	r, found := d.readLastRecord(block, len(block))
	return found && len(r.cells) == width && r.nonEmptyCount >= min(width, 2)
}

// newFooterWarning describes a skipped footer that starts on the given line.
func newFooterWarning(footer []byte, line int, d dialect) *cells.Error {
	first, _ := cutLine(footer)
	text := cells.Quote(strings.Trim(string(d.trimEmptyRows(first)), `" `))
	return &cells.Error{Line: line, Message: text + " and any lines below it are skipped as a footer; pass skipFooter to set the number of footer lines"}
}
