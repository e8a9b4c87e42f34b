package text

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

func formatBuiltins() []interp.Builtin {
	return []interp.Builtin{
		{Name: "format", Params: "X, format", Doc: "X as text in format: temporalFormat for times, and decimalFormat for numbers.", Fn: format,
			Traits: interp.Elementwise, Returns: formattedType},
		{Name: "decimalFormat", Params: "X, format", Doc: `The numbers in X as text, by a format such as "#,##0.00", "0.0%" or "0.00E0".`, Fn: decimalFormat,
			Traits: interp.Elementwise, Returns: types.MapResult(value.String, value.Type.IsNumeric)},
		{Name: "stringFormat", Params: "format, [args...]", Doc: "format with each placeholder, such as %i, %.2F or %W, replaced by a value from args.", Fn: stringFormat,
			Traits: interp.LooksAhead, Returns: types.ScalarResult(value.String)},
	}
}

func format(c *interp.Call) (value.Value, error) {
	if c.Arg(0).Type().Elem().IsTemporal() {
		return c.CallNamed("temporalFormat", c.Arg(0), c.Arg(1))
	}
	return decimalFormat(c)
}

func decimalFormat(c *interp.Call) (value.Value, error) {
	patterns, err := parseNumberPatterns(c.Text(1))
	if err != nil {
		return value.Null(), err
	}
	limiter := outputLimiter{call: c}
	return kernel.Map(c.Arg(0), func(v *value.Vector) (*value.Vector, error) {
		if !v.Type().IsNumeric() && v.Type() != value.Void {
			return nil, fmt.Errorf("expected numbers, got %s", v.Type())
		}
		out := make([]string, v.Len())
		for i := range out {
			out[i] = patterns.format(v.At(i))
			if err := limiter.reserveBytes(int64(len(out[i]))); err != nil {
				return nil, err
			}
		}
		return value.Of(value.String, out), nil
	})
}

// numberPattern is the positive or negative subpattern of a decimalFormat pattern.
type numberPattern struct {
	prefix, suffix                       string
	minIntegerDigits, groupSize          int
	minFractionDigits, maxFractionDigits int
	exponentDigits                       int // 0 without scientific notation
	percent                              bool
}

type numberPatterns struct{ positive, negative numberPattern }

func parseNumberPatterns(text string) (p numberPatterns, err error) {
	first, second, hasNegative := strings.Cut(text, ";")
	if p.positive, err = parseNumberPattern(first); err == nil && hasNegative {
		p.negative, err = parseNumberPattern(second)
	} else {
		p.negative = p.positive
		p.negative.prefix = "-" + p.negative.prefix
	}
	return p, err
}

func parseNumberPattern(text string) (numberPattern, error) {
	const digitChars = "0#.,"
	start := strings.IndexAny(text, digitChars)
	if start < 0 {
		return numberPattern{}, fmt.Errorf("the format %.40q has no digit placeholder, 0 or #", text)
	}
	p := numberPattern{prefix: text[:start], suffix: strings.TrimLeft(text[start:], digitChars)}
	integerPart, fraction, _ := strings.Cut(text[start:len(text)-len(p.suffix)], ".")
	if exponent, ok := strings.CutPrefix(p.suffix, "E0"); ok {
		p.suffix = strings.TrimLeft(exponent, "0")
		p.exponentDigits = 1 + len(exponent) - len(p.suffix)
	}
	if comma := strings.LastIndexByte(integerPart, ','); comma >= 0 {
		p.groupSize = len(integerPart) - comma - 1
	}
	p.minIntegerDigits, p.minFractionDigits, p.maxFractionDigits = strings.Count(integerPart, "0"), strings.Count(fraction, "0"), len(fraction)
	p.percent = strings.Contains(p.suffix, "%")
	switch {
	case strings.Trim(fraction[p.minFractionDigits:], "#") != "" || strings.Trim(fraction[:p.minFractionDigits], "0") != "":
		return p, fmt.Errorf("after the decimal point, the format %.40q must have 0s and then #s", text)
	case p.percent && p.exponentDigits > 0:
		return p, fmt.Errorf("the format %.40q cannot have both %% and E", text)
	}
	return p, nil
}

func (p numberPatterns) format(x value.Value) string {
	f := x.Double()
	if x.IsNull() {
		return ""
	} else if math.IsNaN(f) || math.IsInf(f, 0) {
		return value.ScalarText(x)
	} else if f < 0 {
		if text, isZero := p.negative.format(toDecimalDigits(x)); !isZero {
			return text
		}
	}
	text, _ := p.positive.format(toDecimalDigits(x))
	return text
}

// decimalDigits is the number 0.digits × 10^point. Its first digit is not 0.
type decimalDigits struct {
	digits []byte
	point  int
}

// toDecimalDigits returns the absolute value of x. A float yields its shortest decimal form, so that 0.345 rounds up
// although it is stored as 0.34499….
func toDecimalDigits(x value.Value) decimalDigits {
	var text string
	switch t := x.Type(); {
	case t == value.Float:
		text = strconv.FormatFloat(x.RawDouble(), 'f', -1, 32)
	case t == value.Double:
		text = strconv.FormatFloat(x.RawDouble(), 'f', -1, 64)
	case t.IsDecimal():
		text = value.ScalarText(x)
	default:
		text = strconv.FormatInt(x.RawLong(), 10)
	}
	integerPart, fraction, _ := strings.Cut(strings.TrimPrefix(text, "-"), ".")
	digits := strings.TrimLeft(integerPart+fraction, "0")
	if digits == "" {
		return decimalDigits{}
	}
	return decimalDigits{[]byte(digits), len(digits) - len(fraction)}
}

// round keeps the first n digits, and rounds ties away from zero.
func (d decimalDigits) round(n int) decimalDigits {
	if n >= len(d.digits) {
		return d
	} else if n < 0 {
		return decimalDigits{}
	} else if d.digits[n] < '5' {
		return decimalDigits{d.digits[:n], d.point}
	}
	for ; n > 0; n-- {
		if d.digits[n-1] < '9' {
			d.digits[n-1]++
			return decimalDigits{d.digits[:n], d.point}
		}
	}
	return decimalDigits{[]byte{'1'}, d.point + 1}
}

func (d decimalDigits) digitAt(i int) byte {
	if uint(i) < uint(len(d.digits)) {
		return d.digits[i]
	}
	return '0'
}

// format returns the text of d, and whether it rounded to zero.
func (p numberPattern) format(d decimalDigits) (text string, isZero bool) {
	if p.percent && len(d.digits) > 0 {
		d.point += 2
	}
	exponent := 0
	if leadingDigits := max(p.minIntegerDigits, 1); p.exponentDigits == 0 {
		d = d.round(d.point + p.maxFractionDigits)
	} else if len(d.digits) > 0 {
		d = d.round(leadingDigits + p.maxFractionDigits)
		exponent, d.point = d.point-leadingDigits, leadingDigits
	}
	fractionDigits := p.maxFractionDigits
	for fractionDigits > p.minFractionDigits && d.digitAt(d.point+fractionDigits-1) == '0' {
		fractionDigits--
	}
	out, integerDigits := []byte(p.prefix), max(d.point, p.minIntegerDigits, 0)
	if integerDigits == 0 && fractionDigits == 0 {
		integerDigits = 1
	}
	for remaining := integerDigits; remaining > 0; remaining-- {
		if out = append(out, d.digitAt(d.point-remaining)); p.groupSize > 0 && remaining > 1 && (remaining-1)%p.groupSize == 0 {
			out = append(out, ',')
		}
	}
	if fractionDigits > 0 {
		out = append(out, '.')
	}
	for i := range fractionDigits {
		out = append(out, d.digitAt(d.point+i))
	}
	if p.exponentDigits > 0 {
		out = fmt.Appendf(out, "E%.*d", p.exponentDigits, exponent)
	}
	return string(out) + p.suffix, len(d.digits) == 0
}
