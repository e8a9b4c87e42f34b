package kernel

import (
	"fmt"

	"github.com/dosh-db/dosh/runtime/value"
)

// maxOutOfRange is the number of NULL elements that a subscript may select beyond the indexed value. Without it,
// x[0:2000000000] would exhaust memory.
const maxOutOfRange = 1 << 24

// indexSpan is the range [lo, hi) that a pair selects.
type indexSpan struct {
	lo, hi   int
	reversed bool
}

func isPosition(x value.Value) bool {
	return x.Tag() >= value.Tag(value.Char) && x.Tag() <= value.Tag(value.Long)
}

func newSubscriptTypeError(subscript value.Value) error {
	return fmt.Errorf("a subscript must be integers, booleans or a pair of integers, not %s", value.Describe(subscript))
}

// parseSpan reads a pair, whose open ends default to 0 and n.
func parseSpan(pair value.Value, n int) (indexSpan, error) {
	if t := pair.Type(); !t.IsInteger() && t != value.Void {
		return indexSpan{}, newSubscriptTypeError(pair)
	}
	from, to := pair.Vector().At(0).Long(), pair.Vector().At(1).Long()
	if from == value.NullLong {
		from = 0
	}
	if to == value.NullLong {
		to = int64(n)
		from = min(from, to)
	}
	lo, hi := min(from, to), max(from, to)
	if lo < -maxOutOfRange || hi > min(int64(n)+maxOutOfRange, value.MaxLen) {
		return indexSpan{}, fmt.Errorf("the range %d:%d extends too far beyond the length %d", from, to, n)
	}
	return indexSpan{int(lo), int(hi), from > to}, nil
}

func (s indexSpan) listIndexes() []int32 {
	rows := value.RowRange(s.lo, s.hi)
	if s.reversed {
		for i := range rows {
			rows[i] = int32(s.hi - 1 - i)
		}
	}
	return rows
}

// findSliceBounds reports whether a subscript selects a contiguous, ascending range of n elements.
func findSliceBounds(subscript value.Value, n int) (lo, hi int, ok bool) {
	if subscript.IsUnset() {
		return 0, n, true
	}
	if subscript.Tag() != value.TagPair {
		return 0, 0, false
	}
	s, err := parseSpan(subscript, n)
	return s.lo, s.hi, err == nil && !s.reversed && s.lo >= 0 && s.hi <= n
}

// Positions returns the indexes among n elements that a subscript selects: all if it is Unset. Some may be out of
// range. The result is read-only.
func Positions(subscript value.Value, n int) ([]int32, error) {
	switch t := subscript.Type(); {
	case subscript.IsUnset():
		return value.RowRange(0, n), nil
	case subscript.Tag() == value.TagPair:
		s, err := parseSpan(subscript, n)
		return s.listIndexes(), err
	case !subscript.IsScalar() && subscript.Elements() == nil:
		return nil, newSubscriptTypeError(subscript)
	case t == value.Bool && subscript.IsScalar():
		if subscript.Long() != 1 {
			n = 0
		}
		return value.RowRange(0, n), nil
	case t == value.Bool:
		if subscript.Len() != n {
			return nil, fmt.Errorf("the condition has %d elements, but the indexed value has %d", subscript.Len(), n)
		}
		return value.TrueRows(value.Data[int8](subscript.Elements())), nil
	case t == value.Int:
		return value.Data[int32](value.AsVector(subscript)), nil
	case t.IsInteger() || t == value.Void || subscript.Len() == 0:
		return narrowPositions(value.AsVector(subscript).Longs()), nil
	case t == value.Any:
		for _, item := range subscript.Elements().Values() {
			if !isPosition(item) && !item.IsVoid() {
				return nil, newSubscriptTypeError(item)
			}
		}
		return narrowPositions(subscript.Elements().Longs()), nil
	default:
		return nil, newSubscriptTypeError(subscript)
	}
}

func narrowPositions(wide []int64) []int32 {
	rows := make([]int32, len(wide))
	for i, position := range wide {
		rows[i] = int32(min(max(position, value.NullInt32), value.MaxLen))
	}
	return rows
}

// PositionsWithin is Positions for an assignment, where each index must be in range.
func PositionsWithin(subscript value.Value, n int) ([]int32, error) {
	rows, err := Positions(subscript, n)
	for _, row := range rows {
		if row == value.NullInt32 {
			return nil, fmt.Errorf("a position is NULL or negative; the length is %d", n)
		} else if uint(row) >= uint(n) {
			return nil, newOutOfRangeError(int64(row), n)
		}
	}
	return rows, err
}

func newOutOfRangeError(position int64, n int) error {
	if position == value.NullLong {
		return fmt.Errorf("the position is NULL; the length is %d", n)
	}
	return fmt.Errorf("position %d is out of range; the length is %d", position, n)
}

// findColumnIndexes returns the columns of t that names or indexes select.
func findColumnIndexes(t *value.Table, subscript value.Value) ([]int, error) {
	if subscript.Type().IsText() {
		return value.Schema{Names: t.Names()}.Indexes(value.AsVector(subscript).Strings()...)
	}
	rows, err := PositionsWithin(subscript, len(t.Names()))
	if err != nil {
		return nil, fmt.Errorf("column subscript: %w", err)
	}
	indexes := make([]int, len(rows))
	for i, row := range rows {
		indexes[i] = int(row)
	}
	return indexes, nil
}

// hasRows reports whether the elements of v are rows that a subscript can index.
func hasRows(v *value.Vector) bool { return v.Type().IsArray() || v.Columnar() }
