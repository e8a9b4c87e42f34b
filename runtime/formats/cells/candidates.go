package cells

import (
	"fmt"
	"slices"

	"github.com/dosh-db/dosh/runtime/value"
)

// convention is a decimal separator or date order. Each has an opposite, under which the same cell has another value.
type convention uint8

const (
	neutral convention = iota
	_
	decimalPoint
	decimalComma
	dayFirst
	monthFirst
	conventionCount
)

func (s convention) opposite() convention { return s ^ 1 }

// noInvalidRow is the row index that a parser returns if every cell parses.
const noInvalidRow = -1

// parser parses cells into a vector that may share b's memory, or returns the row of the first invalid cell.
type parser func(c *Cells, b *Buffer) (v *value.Vector, invalidRow int)

// candidateFormat is one possible type and text format of a column.
type candidateFormat struct {
	typ        value.Type
	parse      parser
	convention convention
	// conflictIndex is the index of the candidate with the opposite convention that must be eliminated before this one is
	// unambiguous, or 0.
	conflictIndex int
	kind          candidateKind
}

type candidateKind uint8

const (
	otherKind     candidateKind = iota
	blankKind                   // only empty cells
	plainKind                   // numbers without separators, which can be cast to a wider type
	shortYearKind               // yy.MM.dd
	textKind
)

// Hint restricts type inference for a file format that distinguishes numbers from strings.
type Hint uint8

// The hints.
const (
	NoHint   Hint = iota
	Unquoted      // numbers or booleans
	Quoted        // times or text
)

// listInferredCandidates returns the candidates for a column without a declared type, narrowest first.
func listInferredCandidates(hint Hint, style Style) []candidateFormat {
	list := []candidateFormat{{typ: value.String, parse: parseBlank, kind: blankKind}}
	if hint != Quoted {
		list = append(list, candidateFormat{typ: value.Bool, parse: newBoolParser(false)})
		if hint == NoHint {
			list = append(list, candidateFormat{typ: value.Date, parse: newTimeParser(value.Date, scanCompactDate, true)})
		}
		list = appendNumberCandidates(list, []value.Type{value.Int, value.Long, value.Double}, style, numberFormat{isInferred: hint == NoHint})
	}
	if hint != Unquoted {
		list = appendTimeCandidates(list, []value.Type{
			value.Month, value.Date, value.Minute, value.Second, value.Time, value.NanoTime,
			value.DateTime, value.Timestamp, value.NanoTimestamp,
		}, style, true)
	}
	return append(list,
		candidateFormat{typ: value.Symbol, parse: newSymbolParser(value.NewSymbols()), kind: textKind},
		candidateFormat{typ: value.String, parse: newStringParser(value.String), kind: textKind})
}

// listDeclaredCandidates returns the candidates for a column with a declared type.
func listDeclaredCandidates(f Field, hint Hint, style Style) ([]candidateFormat, error) {
	switch t := f.Type; {
	case t.IsArray():
		f.Type = t.Elem()
		list, err := listDeclaredCandidates(f, hint, style)
		if err != nil {
			return nil, err
		}
		for i, r := range list {
			list[i].typ, list[i].parse = t, newArrayParser(t, r.parse, style.ArrayDelimiter)
		}
		return list, nil
	case t.IsTemporal() && f.Format != "":
		parse, err := newLayoutParser(t, f.Format)
		return []candidateFormat{{typ: t, parse: parse}}, err
	case t.HasDate():
		epoch := newTimeParser(t, value.ScanEpoch, false)
		if hint != Unquoted {
			epoch = rejectCompactTimes(epoch)
		}
		return append(appendTimeCandidates(nil, []value.Type{t}, style, false), candidateFormat{typ: t, parse: epoch}), nil
	case t.IsTemporal():
		return appendTimeCandidates(nil, []value.Type{t}, style, false), nil
	case t == value.Bool:
		return []candidateFormat{{typ: t, parse: newBoolParser(true)}}, nil
	case t == value.Symbol:
		return []candidateFormat{{typ: t, parse: newSymbolParser(value.NewSymbols())}}, nil
	case t.IsText():
		return []candidateFormat{{typ: t, parse: newStringParser(t)}}, nil
	case t.IsNumeric() && t != value.Char:
		return appendNumberCandidates(nil, []value.Type{t}, style, numberFormat{isDeclared: true}), nil
	case t == value.Char, t.Storage() == value.StoreWide, t.Base() == value.Duration:
		return []candidateFormat{{typ: t, parse: newCastParser(t, numberFormat{isDeclared: true})}}, nil
	default:
		return nil, fmt.Errorf("text cannot be read as %s", t)
	}
}

// appendNumberCandidates appends the plain format of each type, then those with thousands separators, then those with a decimal comma.
func appendNumberCandidates(list []candidateFormat, types []value.Type, style Style, s numberFormat) []candidateFormat {
	// In an integer column, the point of 1.234 is a thousands separator only if the style suggests a decimal comma.
	allowsDecimalComma := style.Decimal == ',' || style.Decimal == 0 && (style.HasSemicolonDelimiter || !types[len(types)-1].IsInteger())
	first := len(list)
	for _, decimal := range []byte{0, '.', ','} {
		s.decimal = decimal
		for _, t := range types {
			r := candidateFormat{typ: t, convention: decimalPoint, parse: newNumberParser(t, s)}
			if decimal == 0 {
				r.kind = plainKind
			}
			if decimal == ',' {
				r.convention = decimalComma
			} else if decimal == 0 && t.IsInteger() {
				r.convention = neutral
			}
			if r.convention == neutral || r.convention == decimalPoint && style.Decimal != ',' || r.convention == decimalComma && allowsDecimalComma {
				list = append(list, r)
			}
		}
	}
	for i := first; allowsDecimalComma && i < len(list); i++ {
		if r := &list[i]; r.convention == decimalPoint && (r.kind != plainKind || style.HasSemicolonDelimiter) {
			r.conflictIndex = len(list) - 1
		}
	}
	return list
}

// appendTimeCandidates appends each type with the year first, then with the day first and with the month first.
func appendTimeCandidates(list []candidateFormat, types []value.Type, style Style, isInferred bool) []candidateFormat {
	dateTypes := slices.DeleteFunc(slices.Clone(types), func(t value.Type) bool { return !t.HasDate() || t == value.Month && isInferred })
	add := func(types []value.Type, order value.DateOrder, r candidateFormat) {
		s := value.TimeParser{Order: order, IsOrderGiven: style.DateOrder != "", RejectsNumbers: isInferred}
		for _, t := range types {
			scan := func(text string) (value.Type, int64, int64) { return s.Scan(text, t) }
			r.typ, r.parse = t, newTimeParser(t, scan, isInferred)
			list = append(list, r)
		}
	}
	add(types, value.LongYearFirst, candidateFormat{})
	switch style.DateOrder {
	case "YMD":
		add(dateTypes, value.ShortYearFirst, candidateFormat{})
	case "DMY":
		add(dateTypes, value.DayMonthYear, candidateFormat{})
	case "MDY":
		add(dateTypes, value.MonthDayYear, candidateFormat{})
	default:
		add(dateTypes, value.ShortYearFirst, candidateFormat{kind: shortYearKind})
		add(dateTypes, value.DayMonthYear, candidateFormat{convention: dayFirst})
		for i := len(list) - len(dateTypes); i < len(list); i++ {
			list[i].conflictIndex = i + len(dateTypes)
		}
		add(dateTypes, value.MonthDayYear, candidateFormat{convention: monthFirst})
	}
	return list
}

func parseBlank(c *Cells, _ *Buffer) (*value.Vector, int) {
	for i := range c.Len {
		if c.getTrimmed(i) != "" {
			return nil, i
		}
	}
	return value.Nulls(value.String, c.Len), noInvalidRow
}
