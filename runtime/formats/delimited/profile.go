package delimited

import (
	"slices"
	"strings"
	"unicode"

	"github.com/dosh-db/dosh/runtime/formats/cells"
	"github.com/dosh-db/dosh/runtime/value"
)

// columnProfile summarizes the sampled cells of one column.
type columnProfile struct {
	hasValues       bool // numbers or times
	hasText         bool
	hasFooterPrefix bool
	hasSentence     bool
	hasNonCode      bool // a cell with a space or a letter that is not upper case
	maxWordCount    int
}

func (c *columnProfile) addCell(cell string) {
	c.hasNonCode = c.hasNonCode || strings.ContainsFunc(cell, func(r rune) bool { return r == ' ' || unicode.IsLetter(r) && !unicode.IsUpper(r) })
	if cells.IsValue(cell) {
		c.hasValues = true
	} else if isText(cell) {
		c.hasText, c.maxWordCount = true, max(c.maxWordCount, countWords(cell))
		c.hasFooterPrefix = c.hasFooterPrefix || hasFooterPrefix(cell)
		c.hasSentence = c.hasSentence || isSentence(cell)
	}
}

// rejectsCell reports whether the column holds only numbers or times, and cell is neither one nor a prefix of one.
func (c *columnProfile) rejectsCell(cell string) bool {
	return c.hasValues && !c.hasText && isText(cell)
}

// rowProfile summarizes the sampled rows, to distinguish a footer from a truncated or malformed row.
// It does not read the columns' inferred types, which depend on the timing of the workers.
type rowProfile struct {
	columns       []columnProfile
	rowCount      int
	hasSpacedRow  bool
	hasSparseRow  bool // a row with only one non-empty cell
	hasEmptyLines bool
}

func newRowProfile(width int, fields []cells.Field, positions []int) rowProfile {
	p := rowProfile{columns: make([]columnProfile, width)}
	for i, f := range fields {
		column := &p.columns[positions[i]]
		column.hasValues = f.Type.IsTemporal() || f.Type.IsNumeric() && f.Type != value.Char
		column.hasText = !column.hasValues
	}
	return p
}

func (p *rowProfile) addRow(r record) {
	p.rowCount++
	p.hasSpacedRow, p.hasSparseRow = p.hasSpacedRow || r.isSpaced, p.hasSparseRow || r.nonEmptyCount == 1
	for i, cell := range r.cells[:min(len(r.cells), len(p.columns))] {
		p.columns[i].addCell(cell)
	}
}

// isDataRow reports whether r is a data row under every profile.
func isDataRow(r record, width int) bool {
	first := r.cells[0]
	switch {
	case r.endsWithEmptyQuotes:
		return true
	case !isText(first):
		return first != "" || r.nonEmptyCount != 1
	default:
		return len(r.cells) == width && !r.isSpaced && hasValues(r) && !hasFooterPrefix(first) && !isTrailerLabel(first)
	}
}

// mayBeFooterLine reports whether r is plain text that a footer may contain.
func (p *rowProfile) mayBeFooterLine(r record) bool {
	first, width := r.cells[0], len(p.columns)
	if index := findUsedWidth([]record{r}) - 1; r.nonEmptyCount == 1 && index > 0 {
		return index < width && p.columns[index].rejectsCell(r.cells[index]) && hasFooterPrefix(r.cells[index])
	} else if isDataRow(r, width) {
		return false
	}
	rejected := p.columns[0].rejectsCell(first)
	if r.nonEmptyCount == 1 {
		return rejected || width > 1 && isProse(first) && (len(r.cells) < width || !p.hasSparseRow)
	}
	// The line contains the delimiter. It is malformed as a row if its width or a later cell is wrong.
	malformed := len(r.cells) < width || findUsedWidth([]record{r}) > width
	for i := 1; i < min(len(r.cells), width); i++ {
		malformed = malformed || p.columns[i].rejectsCell(r.cells[i])
	}
	isPrefixed := hasFooterPrefix(first) && !p.columns[0].hasFooterPrefix
	isPunctuated, wordCount, onlyText := r.isSpaced && !p.hasSpacedRow, r.countWords(), !hasValues(r)
	switch {
	case rejected:
		return isTrailerLabel(first) || isPrefixed && (onlyText || countWords(first) > 0) ||
			isProse(first) && (isPunctuated || len(r.cells) < width) ||
			onlyText && wordCount >= phraseWords && (isPunctuated || malformed)
	case isPunctuated:
		return isPrefixed || malformed && onlyText && wordCount > phraseWords || (malformed || onlyText) && wordCount >= sentenceWords
	default:
		return isPrefixed && malformed
	}
}

// startsFooter reports whether r, which passes mayBeFooterLine, is neither a row nor a truncated one.
func (p *rowProfile) startsFooter(r record, afterEmptyLine bool) bool {
	if r.nonEmptyCount > 1 || r.cells[0] == "" {
		return true
	}
	first, column := r.cells[0], &p.columns[0]
	wordCount := countWords(first)
	switch {
	case column.hasFooterPrefix:
		return false
	case hasFooterPrefix(first):
		return true
	case len(p.columns) == 1:
		return wordCount >= phraseWords
	case column.rejectsCell(first):
		// One word with a digit may be an identifier, and a short one a truncated currency code.
		isWord := len(first) > len("USD") && !strings.ContainsFunc(first, unicode.IsDigit)
		return wordCount > 1 || len(r.cells) < len(p.columns) && (isWord || slices.Contains([]string{"END", "EOF"}, first))
	case wordCount >= max(sentenceWords, 2*column.maxWordCount):
		return true
	case p.rowCount > 0 && !column.hasNonCode:
		// Upper-case text is a sentence only if it is longer than most names.
		return isSentence(first) || wordCount > phraseWords+1
	default:
		endsWithPeriod := strings.HasSuffix(first, ".") || strings.HasSuffix(first, "。")
		return !column.hasSentence && isSentence(first) && (endsWithPeriod || afterEmptyLine && !p.hasEmptyLines)
	}
}
