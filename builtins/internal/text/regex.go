package text

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

func regexBuiltins(cache *patternCache) []interp.Builtin {
	const elementwise = interp.Elementwise
	return []interp.Builtin{
		{Name: "regexFind", Params: "str, pattern, [offset]", Doc: "The byte index of the first match of pattern in str at or after offset, or -1.", Fn: cache.regexFind,
			Traits: elementwise, Returns: mapTextRule(value.Int)},
		{Name: "regexCount", Params: "str, pattern, [offset=0]", Doc: "The number of matches of pattern in str at or after offset.", Fn: cache.regexCount,
			Traits: elementwise, Returns: mapTextRule(value.Int)},
		{Name: "regexFindStr", Params: "str, pattern, [onlyFirst=true], [offset]", Doc: "The first match of pattern in str, or all matches if onlyFirst is false.", Fn: cache.regexFindStr,
			Traits: elementwise, Returns: foundTextType},
		{Name: "regexReplace", Params: "str, pattern, replacement, [offset]",
			Doc: "str with each match of pattern replaced by replacement, in which $1 is the first group.", Fn: cache.regexReplace,
			Traits: elementwise, Returns: mapTextRule(value.String)},
	}
}

// patternCache avoids recompiling the pattern of a function that is called for each row.
type patternCache struct {
	mu       sync.RWMutex
	compiled map[string]*regexp.Regexp
}

const maxCachedPatterns = 256

// readPattern returns the compiled regular expression in a call's second argument.
func (p *patternCache) readPattern(c *interp.Call) *regexp.Regexp {
	source := c.Text(1)
	p.mu.RLock()
	re := p.compiled[source]
	p.mu.RUnlock()
	if re != nil {
		return re
	}
	re, err := regexp.Compile(source)
	c.Abort(err)
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.compiled == nil || len(p.compiled) >= maxCachedPatterns {
		p.compiled = map[string]*regexp.Regexp{}
	}
	p.compiled[source] = re
	return re
}

// makeInterruptible adds cancellation points to match, which applies the call's pattern to a string.
// Package regexp has none, so an interrupted match on a long string finishes in the background.
func makeInterruptible[T any](c *interp.Call, match func(string) T) func(string) T {
	patternLength := len(c.Text(1))
	return func(s string) T {
		c.Abort(c.Interrupted())
		return interp.RunInterruptible(c, len(s)*patternLength, func() T { return match(s) })
	}
}

func (p *patternCache) regexFind(c *interp.Call) (value.Value, error) {
	re, offset := p.readPattern(c), readNonNegative(c, 2, 0)
	return mapText(c.Arg(0), intResult(), makeInterruptible(c, func(s string) int32 {
		if offset <= len(s) {
			if match := re.FindStringIndex(s[offset:]); match != nil {
				return int32(offset + match[0])
			}
		}
		return -1
	}))
}

func (p *patternCache) regexCount(c *interp.Call) (value.Value, error) {
	re, offset := p.readPattern(c), readNonNegative(c, 2, 0)
	return mapText(c.Arg(0), intResult(), makeInterruptible(c, func(s string) int32 { return int32(len(findMatches(re, s, offset))) }))
}

// findMatches returns the non-empty matches at or after offset.
func findMatches(re *regexp.Regexp, s string, offset int) []string {
	return slices.DeleteFunc(re.FindAllString(s[min(offset, len(s)):], -1), func(match string) bool { return match == "" })
}

func (p *patternCache) regexFindStr(c *interp.Call) (value.Value, error) {
	re, offset := p.readPattern(c), readNonNegative(c, 3, 0)
	if !c.BoolOr(2, true) {
		return mapToVectors(c, makeInterruptible(c, func(s string) *value.Vector { return value.Of(value.String, findMatches(re, s, offset)) }),
			func(rows []value.Value) *value.Vector { return value.Tuple(rows...) })
	}
	return mapText(c.Arg(0), stringResult(), makeInterruptible(c, func(s string) string {
		if first := re.FindString(s[min(offset, len(s)):]); first != "" {
			return first
		} else if all := findMatches(re, s, offset); len(all) > 0 {
			return all[0]
		}
		return ""
	}))
}

func (p *patternCache) regexReplace(c *interp.Call) (value.Value, error) {
	re, template, offset, limiter := p.readPattern(c), toGoTemplate(c.Text(2)), readNonNegative(c, 3, 0), outputLimiter{call: c}
	groupRefCount := int64(strings.Count(template, "${"))
	findAll := makeInterruptible(c, func(s string) [][]int { return re.FindAllStringSubmatchIndex(s, -1) })
	var out []byte
	return mapFallible(c.Arg(0), stringResult(), func(s string) (string, error) {
		if offset > len(s) {
			return s, nil
		}
		if err := limiter.reserveBytes(int64(len(s))); err != nil {
			return "", err
		}
		rest, copiedEnd := s[offset:], 0
		out = append(out[:0], s[:offset]...)
		for _, match := range findAll(rest) {
			if err := limiter.reserveBytes(int64(len(template)) + groupRefCount*int64(match[1]-match[0])); err != nil {
				return "", err
			}
			out, copiedEnd = re.ExpandString(append(out, rest[copiedEnd:match[0]]...), template, rest, match), match[1]
		}
		return string(append(out, rest[copiedEnd:]...)), nil
	})
}

// toGoTemplate rewrites $1, \1 and $& for package regexp, which would read $1x as the group named 1x. Any other $ is literal.
func toGoTemplate(replacement string) string {
	var out strings.Builder
	for rest := replacement; rest != ""; {
		first, after := rest[0], rest[1:]
		digits := after[:len(after)-len(strings.TrimLeftFunc(after, isDigit))]
		switch {
		case (first == '$' || first == '\\') && digits != "":
			out.WriteString("${" + digits + "}")
			after = after[len(digits):]
		case strings.HasPrefix(rest, "$&"):
			out.WriteString("${0}")
			after = after[1:]
		case strings.HasPrefix(rest, "${"):
			out.WriteByte(first)
		case first == '$':
			out.WriteString("$$")
			after = strings.TrimPrefix(after, "$")
		default:
			out.WriteByte(first)
		}
		rest = after
	}
	return out.String()
}
