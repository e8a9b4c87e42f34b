package cells

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/currency"
)

// dropCurrency removes one currency from before or after the digits, as in -$5, ($5.00), 5,00 € or USD 5.
func dropCurrency(text string) string {
	first := strings.IndexFunc(text, unicode.IsDigit)
	if first < 0 {
		return text
	}
	last := strings.LastIndexFunc(text, unicode.IsDigit)
	_, size := utf8.DecodeRuneInString(text[last:])
	isPunctuation := func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("+-−().,", r) }
	if prefix := text[:first]; isCurrency(prefix, isPunctuation) {
		return keepPunctuation(prefix, isPunctuation) + text[first:]
	}
	if suffix := text[last+size:]; isCurrency(suffix, isPunctuation) {
		return text[:last+size] + keepPunctuation(suffix, isPunctuation)
	}
	return text
}

// keepPunctuation returns the punctuation of text, without spaces.
func keepPunctuation(text string, isPunctuation func(rune) bool) string {
	return strings.Map(func(r rune) rune {
		if !isPunctuation(r) || unicode.IsSpace(r) {
			return -1
		}
		return r
	}, text)
}

// isCurrency reports whether text, apart from punctuation, is a currency symbol with an optional country prefix, as in
// HK$, or an ISO 4217 code. A code needs a space, since TOP1 is a name. Cents would change the unit.
func isCurrency(text string, isPunctuation func(rune) bool) bool {
	word := strings.TrimFunc(text, isPunctuation)
	sign := strings.TrimLeft(word, "ABCDEFGHIJKLMNOPQRSTUVWXYZ")
	if sign == "" && word != "" {
		_, err := currency.ParseISO(word)
		return err == nil && strings.ContainsFunc(text, unicode.IsSpace)
	}
	r, size := utf8.DecodeRuneInString(sign)
	return size == len(sign) && len(word)-size <= 3 && (unicode.Is(unicode.Sc, r) && r != '¢' || strings.ContainsRune("元円원", r))
}
