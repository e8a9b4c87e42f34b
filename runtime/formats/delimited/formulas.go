package delimited

import (
	"bytes"
	"errors"
	"strconv"
	"strings"
)

// formulaPrefixes are the first characters that make a spreadsheet evaluate a cell.
// The set is part of the stored format: loading unescapes exactly what saving escaped.
const formulaPrefixes = "=+-@\t\r"

// needsFormulaEscape reports whether text is a formula after zero or more apostrophes.
// Escaping adds one apostrophe to exactly these texts, so unescaping is its exact inverse.
func needsFormulaEscape(text string) bool {
	text = strings.TrimLeft(text, "'")
	return text != "" && strings.IndexByte(formulaPrefixes, text[0]) >= 0 && !isSignedNumber(text)
}

// isSignedNumber reports whether text is a number such as -5, +3.2e4 or -1,234.5%.
// Saved files depend on this rule, so it must not follow the formats that package cells accepts.
func isSignedNumber(text string) bool {
	text = strings.ReplaceAll(strings.TrimSuffix(text, "%"), ",", "")
	if strings.Trim(text, "0123456789+-.eE") != "" {
		return false
	}
	_, err := strconv.ParseFloat(text, 64)
	return !errors.Is(err, strconv.ErrSyntax)
}

// UnescapeFormula removes the apostrophe that WriteOptions.EscapeFormulas added to cell, if any.
func UnescapeFormula(cell string) string {
	if rest, found := strings.CutPrefix(cell, "'"); found && needsFormulaEscape(rest) {
		return rest
	}
	return cell
}

// mayHaveEscapedFormula reports whether an apostrophe precedes a formula prefix anywhere in block.
func mayHaveEscapedFormula(block []byte) bool {
	for {
		_, after, found := bytes.Cut(block, []byte{'\''})
		if !found || len(after) == 0 {
			return false
		} else if strings.IndexByte(formulaPrefixes, after[0]) >= 0 {
			return true
		}
		block = after
	}
}
