package text

import (
	"strings"
	"unicode/utf8"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

func searchBuiltins() []interp.Builtin {
	const elementwise = interp.Elementwise
	binaryPredicate := func(test func(s, other string) bool) builtinFunc {
		return newBinaryTextBuiltin(boolResult(), func(s, other string) int8 { return boolToInt8(test(s, other)) })
	}
	return []interp.Builtin{
		{Name: "strpos", Params: "X, str", Aliases: []string{"strFind"}, Doc: "The byte index of the first occurrence of str in X, or -1.",
			Fn:     newBinaryTextBuiltin(intResult(), func(s, substring string) int32 { return int32(strings.Index(s, substring)) }),
			Traits: elementwise, Returns: zipRule(value.Int)},
		{Name: "startsWith", Params: "X, str", Doc: "Whether X begins with str.", Fn: binaryPredicate(strings.HasPrefix),
			Traits: elementwise, Returns: zipRule(value.Bool)},
		{Name: "endsWith", Params: "X, str", Doc: "Whether X ends with str.", Fn: binaryPredicate(strings.HasSuffix),
			Traits: elementwise, Returns: zipRule(value.Bool)},
		{Name: "like", Operator: "like", Params: "X, pattern", Doc: "Whether X matches pattern, in which % is any text and ? any one character.", Fn: binaryPredicate(like),
			Traits: elementwise, Returns: zipRule(value.Bool)},
		{Name: "notLike", Params: "X, pattern", Doc: "Whether X does not match pattern; the negation of like.", Fn: binaryPredicate(func(s, pattern string) bool { return !like(s, pattern) }),
			Traits: elementwise, Returns: zipRule(value.Bool)},
		{Name: "ilike", Params: "X, pattern", Doc: "Whether X matches pattern as in like, ignoring case.",
			Fn:     binaryPredicate(func(s, pattern string) bool { return like(lowerASCII(s), lowerASCII(pattern)) }),
			Traits: elementwise, Returns: zipRule(value.Bool)},
		{Name: "strReplace", Params: "str, pattern, replacement", Doc: "str with each occurrence of pattern replaced by replacement.", Fn: strReplace,
			Traits: elementwise, Returns: mapTextRule(value.String)},
	}
}

// newBinaryTextBuiltin returns a builtin of two text arguments, either of which may be a vector.
func newBinaryTextBuiltin[T value.Elem](r resultType[T], f func(s, other string) T) builtinFunc {
	return func(c *interp.Call) (value.Value, error) {
		x, y := c.Args[0], c.Args[1]
		if x.Tag() == value.Tag(value.String) && y.Tag() == x.Tag() {
			return r.toScalar(f(x.Text(), y.Text())), nil
		}
		return zipText(x, y, readTexts, r, f)
	}
}

// like matches the segments between the % signs in order. The leftmost match of a segment leaves the longest remainder,
// so no backtracking is needed.
func like(s, pattern string) bool {
	segment, pattern, hasMore := strings.Cut(pattern, "%")
	s, ok := cutSegment(s, segment)
	if !ok || !hasMore {
		return ok && s == ""
	}
	for {
		if segment, pattern, hasMore = strings.Cut(pattern, "%"); !hasMore {
			return endsWithSegment(s, segment)
		}
		if s, ok = skipPastSegment(s, segment); !ok {
			return false
		}
	}
}

// cutSegment removes the prefix of s that matches segment.
func cutSegment(s, segment string) (string, bool) {
	for {
		literal, rest, hasWildcard := strings.Cut(segment, "?")
		var ok bool
		if s, ok = strings.CutPrefix(s, literal); !ok || !hasWildcard {
			return s, ok
		} else if s == "" {
			return s, false
		}
		_, size := utf8.DecodeRuneInString(s)
		s, segment = s[size:], rest
	}
}

func skipPastSegment(s, segment string) (string, bool) {
	if !strings.Contains(segment, "?") {
		_, rest, ok := strings.Cut(s, segment)
		return rest, ok
	}
	for i := range s {
		if rest, ok := cutSegment(s[i:], segment); ok {
			return rest, true
		}
	}
	return s, false
}

func endsWithSegment(s, segment string) bool {
	if !strings.Contains(segment, "?") {
		return strings.HasSuffix(s, segment)
	}
	rest, ok := cutSegment(takeLastRunes(s, int64(utf8.RuneCountInString(segment))), segment)
	return ok && rest == ""
}

func strReplace(c *interp.Call) (value.Value, error) {
	pattern, replacement, limiter := c.Text(1), c.Text(2), outputLimiter{call: c}
	return mapFallible(c.Arg(0), stringResult(), func(s string) (string, error) {
		if pattern == "" {
			return s, nil
		}
		if growth := len(replacement) - len(pattern); growth > 0 {
			if err := limiter.reserveBytes(int64(growth) * int64(strings.Count(s, pattern))); err != nil {
				return "", err
			}
		}
		return strings.ReplaceAll(s, pattern, replacement), nil
	})
}
