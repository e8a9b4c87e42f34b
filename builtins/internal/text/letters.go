package text

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

func letterBuiltins() []interp.Builtin {
	declare := func(name, doc string, returns types.Rule, fn builtinFunc, aliases ...string) interp.Builtin {
		return interp.Builtin{Name: name, Params: "X", Aliases: aliases, Traits: interp.Elementwise, Doc: doc, Returns: returns, Fn: fn}
	}
	return []interp.Builtin{
		declare("upper", "X with the letters a to z in upper case.", caseConvertedType, newCaseConverter(func(s string) string { return mapBytes(s, upperByte) })),
		declare("lower", "X with the letters A to Z in lower case.", caseConvertedType, newCaseConverter(lowerASCII)),
		declare("initcap", "X with each word capitalised.", caseConvertedType, newCaseConverter(initcap)),
		declare("isAlpha", "Whether X consists only of letters.", mapTextRule(value.Bool), newPredicateBuiltin(consistsOf(isLetter))),
		declare("isDigit", "Whether X consists only of digits.", mapTextRule(value.Bool), newPredicateBuiltin(consistsOf(isDigit)), "isNumeric"),
		declare("isAlNum", "Whether X consists only of letters and digits.", mapTextRule(value.Bool), newPredicateBuiltin(consistsOf(isAlphanumeric))),
		declare("isSpace", "Whether X consists only of white space.", mapTextRule(value.Bool), newPredicateBuiltin(consistsOf(func(r rune) bool { return strings.ContainsRune(whiteSpace, r) }))),
		declare("isUpper", "Whether X has letters, all in upper case.", mapTextRule(value.Bool), newPredicateBuiltin(hasOnlyCase(isUpper, isLower))),
		declare("isLower", "Whether X has letters, all in lower case.", mapTextRule(value.Bool), newPredicateBuiltin(hasOnlyCase(isLower, isUpper))),
		declare("isTitle", "Whether each run of letters in X starts with its only upper-case letter.", mapTextRule(value.Bool), newPredicateBuiltin(isTitle)),
		declare("strlen", "The number of bytes in X.", mapTextRule(value.Int), newUnaryTextBuiltin(intResult(), func(s string) int32 { return int32(len(s)) })),
		declare("strlenu", "The number of characters in X.", mapTextRule(value.Int), newUnaryTextBuiltin(intResult(), func(s string) int32 { return int32(utf8.RuneCountInString(s)) })),
		declare("wc", "The number of words in X.", mapTextRule(value.Int), newUnaryTextBuiltin(intResult(), countWords)),
	}
}

const whiteSpace = " \t\r\n"

// Only ASCII letters have a case, so other bytes in any encoding are unchanged.
func isUpper(r rune) bool        { return 'A' <= r && r <= 'Z' }
func isLower(r rune) bool        { return 'a' <= r && r <= 'z' }
func isDigit(r rune) bool        { return '0' <= r && r <= '9' }
func isLetter(r rune) bool       { return isUpper(r) || isLower(r) }
func isAlphanumeric(r rune) bool { return isLetter(r) || isDigit(r) }

func upperByte(b byte) byte {
	if isLower(rune(b)) {
		return b - 'a' + 'A'
	}
	return b
}

func lowerByte(b byte) byte {
	if isUpper(rune(b)) {
		return b - 'A' + 'a'
	}
	return b
}

func lowerASCII(s string) string { return mapBytes(s, lowerByte) }

func mapBytes(s string, f func(byte) byte) string {
	out := []byte(s)
	for i, b := range out {
		out[i] = f(b)
	}
	if string(out) == s {
		return s
	}
	return string(out)
}

func initcap(s string) string {
	inWord := false
	return mapBytes(s, func(b byte) byte {
		startsWord := !inWord
		if inWord = isAlphanumeric(rune(b)); startsWord {
			return upperByte(b)
		}
		return lowerByte(b)
	})
}

// newCaseConverter returns a builtin that applies f and preserves the type, including CHAR, SYMBOL and BLOB.
func newCaseConverter(f func(string) string) builtinFunc {
	return func(c *interp.Call) (value.Value, error) {
		if x := c.Args[0]; x.Tag() == value.Tag(value.String) {
			return value.NewString(f(x.Text())), nil
		}
		if c.Args[0].Type() != value.Symbol {
			c.Abort(c.ReserveCopies(c.Args[0], 1))
		}
		return mapColumns(c.Args[0], func(v *value.Vector) (*value.Vector, error) {
			switch v.Type() {
			case value.Symbol:
				symbols := value.NewSymbols()
				return value.OfCodes(symbols, mapStrings(v, func(s string) int32 { return symbols.Code(f(s)) })), nil
			case value.Char:
				out := v.Copy()
				for i, b := range value.Mutable[int8](out) {
					value.Data[int8](out)[i] = int8(f(string([]byte{byte(b)}))[0])
				}
				return out, nil
			}
			v, err := toTextColumn(v)
			if err != nil {
				return nil, err
			}
			return value.Of(v.Type(), mapStrings(v, f)), nil
		})
	}
}

func consistsOf(isAllowed func(rune) bool) func(string) bool {
	return func(s string) bool {
		return s != "" && !strings.ContainsFunc(s, func(r rune) bool { return !isAllowed(r) })
	}
}

func hasOnlyCase(isCase, isOppositeCase func(rune) bool) func(string) bool {
	return func(s string) bool {
		return strings.ContainsFunc(s, isCase) && !strings.ContainsFunc(s, isOppositeCase)
	}
}

func isTitle(s string) bool {
	inWord := false
	for _, r := range s {
		if isLetter(r) && isUpper(r) == inWord {
			return false
		}
		inWord = isLetter(r)
	}
	return strings.ContainsFunc(s, isLetter)
}

func countWords(s string) (n int32) {
	for range strings.FieldsFuncSeq(s, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		n++
	}
	return n
}
