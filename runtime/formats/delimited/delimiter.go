package delimited

import (
	"bytes"
	"slices"
	"strings"

	"github.com/dosh-db/dosh/runtime/formats/cells"
)

// commonDelimiters are the candidates for detection, most likely first.
const commonDelimiters = ",;\t|"

// findDelimiter returns the delimiter that gives the most rows of equal width.
func findDelimiter(block []byte, o *Options) string {
	best, bestScore := ",", []int(nil)
	for delimiter := range strings.SplitSeq(commonDelimiters, "") {
		if !bytes.Contains(block, []byte(delimiter)) {
			continue
		}
		if score := scoreDelimiter(sampleRecords(block, o.makeDialect(delimiter)), delimiter); slices.Compare(score, bestScore) > 0 {
			best, bestScore = delimiter, score
		}
	}
	return best
}

// scoreDelimiter rates how much records resemble a table. Scores compare lexicographically, and nil means a single column.
func scoreDelimiter(records []record, delimiter string) []int {
	width, _ := findCommonWidth(dropProse(records))
	if width < 2 || delimiter != "," && len(records[0].cells) != width && !isTitledTable(records, width, delimiter) {
		return nil
	}
	otherDelimiters := strings.Replace(commonDelimiters, delimiter, "", 1)
	isUnsplit := func(cell string) bool { return strings.ContainsAny(cell, otherDelimiters) && !cells.IsValue(cell) }
	uniform, score, rowCount := 0, 0, 0
	if haveEqualWidth(records) {
		uniform = 1
	}
	for _, r := range records {
		if len(r.cells) != width {
			continue
		}
		if rowCount++; r.isProse() {
			continue
		}
		if score++; !slices.ContainsFunc(r.cells, isUnsplit) {
			score++
		}
	}
	return []int{uniform, score, rowCount}
}

// isTitledTable distinguishes a table of the given width below a title from a
// single column whose cells contain the delimiter. Both have a narrower first record.
func isTitledTable(records []record, width int, delimiter string) bool {
	var rowIndexes []int
	for i, r := range records {
		if len(r.cells) == width && (!r.isProse() || r.nonEmptyCount == 1) {
			rowIndexes = append(rowIndexes, i)
		}
	}
	if len(rowIndexes) == 0 || len(rowIndexes) == 1 && width < 3 {
		return false
	}
	first, last := rowIndexes[0], rowIndexes[len(rowIndexes)-1]
	if first > maxTitleRows || 2*len(rowIndexes) <= last-first+1 {
		return false
	}
	title, footer := records[0], records[len(records)-1]
	hasFooter := last < len(records)-1 && footer.isProse()
	hasEmptyLineAbove := first > 0 && records[first].start > records[first-1].end
	return delimiter == "\t" || hasValues(records[last]) || hasEmptyLineAbove || title.countWords() >= phraseWords ||
		hasFooter && hasFooterPrefix(footer.cells[0]) || title.isProse() && (hasFooter || width > 2)
}
