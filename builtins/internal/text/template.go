package text

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

// placeholder is %[(key)][flags][width][.precision]verb.
type placeholder struct {
	key, flags       string
	width, precision int // sizeUnspecified, or sizeFromArgument for *
	verb             byte
}

const (
	sizeUnspecified  = -1
	sizeFromArgument = -2
)

func stringFormat(c *interp.Call) (value.Value, error) {
	text, err := fillTemplate(c.Text(0), c.Rest(1))
	return value.NewString(text), err
}

func fillTemplate(template string, args []value.Value) (string, error) {
	if len(args) == 0 {
		return strings.ReplaceAll(template, "%%", "%"), nil
	}
	var out strings.Builder
	usedCount := 0
	for rest := template; ; {
		literal, after, found := strings.Cut(rest, "%")
		if out.WriteString(literal); !found {
			break
		} else if rest, found = strings.CutPrefix(after, "%"); found {
			out.WriteByte('%')
			continue
		}
		var p placeholder
		var err error
		if p, rest, err = parsePlaceholder(after); err != nil {
			return "", err
		}
		var x value.Value
		if x, usedCount, err = p.consumeArgument(args, usedCount); err == nil {
			literal, err = p.format(x)
		}
		if err != nil {
			return "", fmt.Errorf("%%%.40s: %w", after[:len(after)-len(rest)], err)
		} else if out.Len()+len(literal) > value.MaxLen/2 {
			return "", errors.New("the result would exceed 1 GB")
		}
		out.WriteString(literal)
	}
	if usedCount < len(args) {
		return "", fmt.Errorf("the format takes %d values, but %d were given", usedCount, len(args))
	}
	return out.String(), nil
}

func parsePlaceholder(text string) (p placeholder, rest string, err error) {
	rest = text
	if keyed, ok := strings.CutPrefix(text, "("); ok {
		p.key, rest, _ = strings.Cut(keyed, ")")
	}
	afterFlags := strings.TrimLeft(rest, "#+-0")
	p.flags = rest[:len(rest)-len(afterFlags)]
	p.width, rest = parseSize(afterFlags)
	p.precision = sizeUnspecified
	if afterPoint, ok := strings.CutPrefix(rest, "."); ok {
		p.precision, rest = parseSize(afterPoint)
	}
	if rest == "" {
		return p, rest, fmt.Errorf("the placeholder %%%.40s has no type letter; write %%%% for a percent sign", text)
	}
	p.verb = rest[0]
	return p, rest[1:], nil
}

func parseSize(text string) (size int, rest string) {
	if rest, ok := strings.CutPrefix(text, "*"); ok {
		return sizeFromArgument, rest
	}
	if rest = strings.TrimLeftFunc(text, isDigit); rest == text {
		return sizeUnspecified, text
	}
	size, _ = strconv.Atoi(text[:len(text)-len(rest)]) // overflow yields the largest int
	return size, rest
}

// consumeArgument returns the value to format and the new count of used arguments. It sets a width or precision that is
// passed with the value.
func (p *placeholder) consumeArgument(args []value.Value, usedCount int) (value.Value, int, error) {
	if p.key != "" {
		if d := args[0].Dict(); d != nil {
			if x, found := d.Lookup(value.NewString(p.key)); found {
				return x, max(usedCount, 1), nil
			}
		}
		return args[0], usedCount, fmt.Errorf("expected a dictionary with the key %.40s", p.key)
	} else if usedCount == len(args) {
		return args[0], usedCount, fmt.Errorf("only %d values were given", len(args))
	}
	x := args[usedCount]
	if p.width != sizeFromArgument && p.precision != sizeFromArgument {
		return x, usedCount + 1, nil
	}
	items := value.AsVector(x).Values()
	for _, size := range []*int{&p.width, &p.precision} {
		if *size == sizeFromArgument && len(items) > 1 && items[0].Long() >= 0 {
			*size, items = int(items[0].Long()), items[1:]
		}
	}
	if len(items) != 1 || p.width == sizeFromArgument || p.precision == sizeFromArgument {
		return x, usedCount, errors.New("expected a tuple of a size for each *, followed by the value")
	}
	return items[0], usedCount + 1, nil
}

// verbsByType lists the type letters that format a value as string() does, each at the index of its type.
const verbsByType = " bc   dMtmsDTnN"

func (p placeholder) format(x value.Value) (string, error) {
	if max(p.width, p.precision) > maxPaddedLength {
		return "", fmt.Errorf("a width or precision can be at most %d", maxPaddedLength)
	}
	text, ok := p.formatUnpadded(x)
	if !ok {
		return "", fmt.Errorf("this placeholder cannot format %s", value.Describe(x))
	}
	padLength, filler := max(p.width-utf8.RuneCountInString(text), 0), " "
	padWithZeros := strings.Contains(p.flags, "0") && x.Type().IsNumeric() && !x.IsNull()
	switch {
	case strings.Contains(p.flags, "-"):
		// Trailing zeros would change a number that has no decimal point.
		if padWithZeros && strings.Contains(text, ".") {
			filler = "0"
		}
		return text + strings.Repeat(filler, padLength), nil
	case padWithZeros:
		digits := strings.TrimLeft(text, "+-")
		return text[:len(text)-len(digits)] + strings.Repeat("0", padLength) + digits, nil
	default:
		return strings.Repeat(filler, padLength) + text, nil
	}
}

func (p placeholder) formatUnpadded(x value.Value) (text string, ok bool) {
	t, sign := x.Type(), ""
	if strings.Contains(p.flags, "+") {
		sign = "+"
	}
	switch {
	case p.verb == 'A' || !x.IsScalar() && p.verb == 'S':
		return x.String(), true
	case !x.IsScalar():
		return "", false
	case x.IsNull():
		return "", true
	case strings.IndexByte("hil", p.verb) >= 0:
		return fmt.Sprintf("%"+sign+"d", x.Long()), t.IsInteger()
	case strings.IndexByte("oxX", p.verb) >= 0:
		verb := string(rune(p.verb))
		if strings.Contains(p.flags, "#") {
			verb = strings.Replace("#"+verb, "#o", "O", 1)
		}
		return fmt.Sprintf("%"+sign+verb, x.Long()), t.IsInteger()
	case p.verb == 'f' || p.verb == 'F':
		if p.precision == sizeUnspecified {
			p.precision = 6
		}
		return fmt.Sprintf("%"+sign+".*f", p.precision, x.Double()), t.IsNumeric()
	case p.verb == 'W' || p.verb == 'S':
		if p.precision == sizeUnspecified {
			p.precision = math.MaxInt32
		}
		return takeFirstRunes(value.ScalarText(x), int64(p.precision)), t.IsText() || t == value.Char
	default:
		return value.ScalarText(x), int(t) < len(verbsByType) && verbsByType[t] == p.verb && p.verb != ' '
	}
}
