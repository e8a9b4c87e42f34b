package delimited

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/dosh-db/dosh/runtime/formats/cells"
	"github.com/dosh-db/dosh/runtime/value"
)

// valueWords may occur in a number, time, boolean or null.
var valueWords = strings.Fields(`january february march april may june july august september october november december
	am pm utc gmt infinity nan nat null none true false`)

// countWords returns the number of words in text that cannot be part of a value, even of a truncated one.
func countWords(text string) (count int) {
	const hanRunesPerWord = 3
	for word := range strings.FieldsFuncSeq(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) }) {
		first, _ := utf8.DecodeRuneInString(word)
		switch runeCount := utf8.RuneCountInString(word); {
		case runeCount < 2:
		case unicode.Is(unicode.Han, first):
			count += (runeCount + hanRunesPerWord - 1) / hanRunesPerWord
		case !slices.ContainsFunc(valueWords, func(valueWord string) bool { return strings.HasPrefix(valueWord, word) }):
			count++
		}
	}
	return count
}

var footerPrefixPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^(` + strings.Join([]string{
		`[-=*#_~]{3}`, `(\*+|#+|--|//) \pL`, `©`, `\(c\) `, `copyright\W+\d`, `all rights reserved`,
		`(report |file )?(generated|exported|downloaded|printed|created|retrieved|updated)( (on|at|by|from|with) |:| \d)`,
		`(source|notes?|disclaimer|(total |number of )?(rows|records)|(row|record) count|(file )?(creation|export) (time|date))\s*:`, `disclaimer$`,
		`no (rows|records|data) (found|available)`, `共\s*\d+\s*条`,
		`end of (the )?(report|statement|file|data|export|list)`, `page \d+( of \d+|/\d+)?$`, `\(?\d+ (rows?|records?)\b`,
		`数据来源`, `资料来源`, `免责声明`, `(注|备注|说明|导出时间)[:：]`,
	}, "|") + `)`)
})

// hasFooterPrefix reports whether text has a prefix that is typical of report footers and not of names.
func hasFooterPrefix(text string) bool { return footerPrefixPattern().MatchString(text) }

// isTotalsLabel reports whether text is the first cell of a row of totals.
func isTotalsLabel(text string) bool {
	return value.ColumnIndex([]string{"total", "totals", "grand total", "sum", "合计", "总计", "summe"}, strings.Trim(text, " :")) >= 0
}

// isTrailerLabel reports whether text is the first cell of a trailer line whose other cells may be values.
func isTrailerLabel(text string) bool {
	return isTotalsLabel(text) || value.ColumnIndex([]string{"generated", "exported", "trailer", "count", "row count", "record count"}, text) >= 0
}

// isText reports whether a cell is neither a number, time or null nor a prefix of one.
func isText(cell string) bool {
	return !cells.IsValue(cell) && (countWords(cell) > 0 || len(cell) > 2 && strings.ContainsRune("-=*#_~", rune(cell[0])) && hasFooterPrefix(cell))
}

// isProse reports whether a cell has several words or a footer prefix.
func isProse(cell string) bool {
	return isText(cell) && (countWords(cell) > 1 || hasFooterPrefix(cell))
}

// Minimum word counts of a line that is classified as a sentence.
const (
	phraseWords   = 3 // with other evidence
	sentenceWords = 8 // without
)

// isSentence distinguishes a sentence from a name of several words, most of which are capitalized.
func isSentence(text string) bool {
	words := strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) })
	lowerCaseCount := 0
	for _, word := range words {
		if first, _ := utf8.DecodeRuneInString(word); unicode.IsLower(first) {
			lowerCaseCount++
		}
	}
	return (2*lowerCaseCount > len(words) || strings.ContainsAny(text, "，。：")) && countWords(text) >= phraseWords
}

func (r record) countWords() int { return countWords(strings.Join(r.cells, " ")) }

// isProse reports whether a record resembles a title or footer, regardless of the column types.
func (r record) isProse() bool {
	switch {
	case r.nonEmptyCount == 1:
		return strings.ContainsAny(r.cells[0], " :：") && isText(r.cells[0]) || isProse(r.cells[0])
	case !r.isSpaced:
		return false
	case hasValues(r):
		return hasFooterPrefix(r.cells[0]) || r.countWords() >= sentenceWords
	default:
		return r.countWords() >= phraseWords
	}
}
