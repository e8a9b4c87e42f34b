package text

import (
	"math"
	"strings"
	"unicode/utf8"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

func sliceBuiltins() []interp.Builtin {
	const elementwise = interp.Elementwise
	declareTrim := func(name, doc string, trim func(s, cutset string) string, cutset string) interp.Builtin {
		return interp.Builtin{Name: name, Params: "X", Traits: elementwise, Doc: doc, Returns: mapTextRule(value.String),
			Fn: newUnaryTextBuiltin(stringResult(), func(s string) string { return trim(s, cutset) })}
	}
	return []interp.Builtin{
		declareTrim("trim", "X without leading and trailing spaces.", strings.Trim, " "),
		declareTrim("ltrim", "X without leading white space.", strings.TrimLeft, whiteSpace),
		declareTrim("rtrim", "X without trailing white space.", strings.TrimRight, whiteSpace),
		declareTrim("strip", "X without leading and trailing spaces, tabs and line breaks.", strings.Trim, whiteSpace),
		{Name: "left", Params: "X, n", Doc: "The first n characters of X.", Fn: newEdgeBuiltin(takeFirstRunes),
			Traits: elementwise, Returns: zipRule(value.String)},
		{Name: "right", Params: "X, n", Doc: "The last n characters of X.", Fn: newEdgeBuiltin(takeLastRunes),
			Traits: elementwise, Returns: zipRule(value.String)},
		{Name: "substr", Params: "X, offset, [length]", Doc: "Up to length bytes of X, starting at offset.", Fn: newSubstringBuiltin(takeFirstBytes),
			Traits: elementwise, Returns: zipRule(value.String)},
		{Name: "substru", Params: "X, offset, [length]", Doc: "Up to length characters of X, starting at offset.", Fn: newSubstringBuiltin(takeFirstRunes),
			Traits: elementwise, Returns: zipRule(value.String)},
		{Name: "charAt", Params: "X, Y", Doc: "The byte of X at index Y, as a CHAR.", Fn: charAt,
			Traits: elementwise, Returns: zipRule(value.Char)},
		{Name: "lpad", Params: "str, length, [pattern]", Doc: "str padded on the left with pattern, or truncated, to length characters.", Fn: newPadBuiltin(true),
			Traits: elementwise, Returns: mapTextRule(value.String)},
		{Name: "rpad", Params: "str, length, [pattern]", Doc: "str padded on the right with pattern, or truncated, to length characters.", Fn: newPadBuiltin(false),
			Traits: elementwise, Returns: mapTextRule(value.String)},
		{Name: "repeat", Params: "X, n", Doc: "X repeated n times.", Fn: repeat,
			Traits: elementwise, Returns: mapTextRule(value.String)},
	}
}

func takeFirstBytes(s string, n int64) string { return s[:min(max(n, 0), int64(len(s)))] }

func takeFirstRunes(s string, n int64) string {
	for i := range s {
		if n <= 0 {
			return s[:i]
		}
		n--
	}
	return s
}

func takeLastRunes(s string, n int64) string {
	start := len(s)
	for ; n > 0 && start > 0; n-- {
		_, size := utf8.DecodeLastRuneInString(s[:start])
		start -= size
	}
	return s[start:]
}

func newEdgeBuiltin(cut func(string, int64) string) builtinFunc {
	return func(c *interp.Call) (value.Value, error) {
		if c.Arg(1).IsScalar() {
			n := c.Long(1)
			return mapText(c.Arg(0), stringResult(), func(s string) string { return cut(s, n) })
		}
		return zipText(c.Arg(0), c.Arg(1), readLongs, stringResult(), cut)
	}
}

func newSubstringBuiltin(prefix func(string, int64) string) builtinFunc {
	suffixFrom := func(s string, offset int64) string {
		if offset < 0 {
			return ""
		}
		return s[len(prefix(s, offset)):]
	}
	return func(c *interp.Call) (value.Value, error) {
		if c.Arg(1).IsScalar() && c.Arg(2).IsScalar() {
			offset, length := c.Long(1), int64(c.IntOr(2, math.MaxInt32))
			return mapText(c.Arg(0), stringResult(), func(s string) string { return prefix(suffixFrom(s, offset), length) })
		}
		rest, err := zipText(c.Arg(0), c.Arg(1), readLongs, stringResult(), suffixFrom)
		if err != nil || !c.Has(2) {
			return rest, err
		}
		return zipText(rest, c.Arg(2), readLongs, stringResult(), prefix)
	}
}

func charAt(c *interp.Call) (value.Value, error) {
	chars := resultType[int8]{value.Char, func(b int8) value.Value {
		if b == value.NullInt8 {
			return value.NullOf(value.Char)
		}
		return value.NewCounted(value.Char, int64(b))
	}}
	return zipText(c.Arg(0), c.Arg(1), readLongs, chars, func(s string, i int64) int8 {
		if uint64(i) >= uint64(len(s)) {
			return value.NullInt8
		}
		return int8(s[i])
	})
}

// maxPaddedLength is the limit to which DolphinDB clamps a longer length.
const maxPaddedLength = 65536

func newPadBuiltin(onLeft bool) builtinFunc {
	return func(c *interp.Call) (value.Value, error) {
		length, pattern := min(readNonNegative(c, 1, 0), maxPaddedLength), c.TextOr(2, " ")
		if pattern == "" {
			pattern = " "
		}
		filler, limiter := strings.Repeat(pattern, length/utf8.RuneCountInString(pattern)+1), outputLimiter{call: c}
		return mapFallible(c.Arg(0), stringResult(), func(s string) (string, error) {
			padLength := length - utf8.RuneCountInString(s)
			if padLength <= 0 {
				return takeFirstRunes(s, int64(length)), nil
			}
			padding := takeFirstRunes(filler, int64(padLength))
			if onLeft {
				return padding + s, limiter.reserveBytes(int64(length))
			}
			return s + padding, limiter.reserveBytes(int64(length))
		})
	}
}

func repeat(c *interp.Call) (value.Value, error) {
	n, limiter := min(readNonNegative(c, 1, 0), value.MaxLen+1), outputLimiter{call: c}
	return mapFallible(c.Arg(0), stringResult(), func(s string) (string, error) {
		if err := limiter.reserveBytes(int64(len(s)) * int64(n)); err != nil {
			return "", err
		}
		return strings.Repeat(s, n), nil
	})
}
