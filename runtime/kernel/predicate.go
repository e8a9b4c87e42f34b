package kernel

import (
	"cmp"
	"fmt"

	"github.com/dosh-db/dosh/runtime/value"
)

func boolToInt8(b bool) int8 {
	if b {
		return 1
	}
	return 0
}

// compareColumns takes columns of one storage, of text, or of different decimal types.
func (op Op) compareColumns(a, b *value.Vector) []int8 {
	switch t := a.Type(); {
	case t.IsText():
		return op.compareTexts(a, b)
	case t != b.Type():
	case t.Storage() == value.StoreInt8:
		return compareSlices(op, value.Data[int8](a), value.Data[int8](b))
	case t.Storage() == value.StoreInt32:
		return compareSlices(op, value.Data[int32](a), value.Data[int32](b))
	case t.Storage() == value.StoreInt64:
		return compareSlices(op, value.Data[int64](a), value.Data[int64](b))
	case t.Storage() == value.StoreFloat64:
		return compareSlices(op, value.Data[float64](a), value.Data[float64](b))
	}
	return ZipWith(a.Values(), b.Values(), func(x, y value.Value) int8 { return boolToInt8(op.acceptsOrder(value.Compare(x, y))) })
}

// mirror returns the equivalent comparison for exchanged operands.
func (op Op) mirror() Op {
	switch op {
	case Lt, Le:
		return op + (Gt - Lt)
	case Gt, Ge:
		return op - (Gt - Lt)
	default:
		return op
	}
}

func compareSlices[T cmp.Ordered](op Op, a, b []T) []int8 {
	if len(b) == 1 {
		return compareWithScalar(op, a, b[0])
	}
	if len(a) == 1 {
		return compareWithScalar(op.mirror(), b, a[0])
	}
	if op == Gt || op == Ge {
		op, a, b = op.mirror(), b, a
	}
	out, b := make([]int8, len(a)), b[:len(a)]
	switch op {
	case Lt:
		for i, x := range a {
			out[i] = boolToInt8(x < b[i])
		}
	case Le:
		for i, x := range a {
			out[i] = boolToInt8(x <= b[i])
		}
	default:
		flip := boolToInt8(op == Ne)
		for i, x := range a {
			out[i] = boolToInt8(x == b[i]) ^ flip
		}
	}
	return out
}

// compareWithScalar is the loop of most filters.
func compareWithScalar[T cmp.Ordered](op Op, a []T, y T) []int8 {
	out := make([]int8, len(a))
	switch op {
	case Lt:
		for i, x := range a {
			out[i] = boolToInt8(x < y)
		}
	case Le:
		for i, x := range a {
			out[i] = boolToInt8(x <= y)
		}
	case Gt:
		for i, x := range a {
			out[i] = boolToInt8(x > y)
		}
	case Ge:
		for i, x := range a {
			out[i] = boolToInt8(x >= y)
		}
	default:
		flip := boolToInt8(op == Ne)
		for i, x := range a {
			out[i] = boolToInt8(x == y) ^ flip
		}
	}
	return out
}

// compareTexts compares symbol codes instead of strings where that is sufficient.
func (op Op) compareTexts(a, b *value.Vector) []int8 {
	if a.Len() == 1 && b.Len() != 1 {
		op, a, b = op.mirror(), b, a
	}
	switch symbols := a.Symbols(); {
	case symbols == nil:
	case op >= Eq && symbols == b.Symbols():
		return compareSlices(op, value.Data[int32](a), value.Data[int32](b))
	case op >= Eq && b.Len() == 1:
		return compareWithScalar(op, value.Data[int32](a), symbols.Find(b.At(0).Text()))
	case b.Len() == 1 && symbols.Len() < a.Len():
		byCode := compareWithScalar(op, symbols.Names(), b.At(0).Text())
		return value.Data[int8](value.Of(value.Bool, byCode).Take(value.Data[int32](a)))
	}
	return compareSlices(op, a.Strings(), b.Strings())
}

// applyToBooleans uses the bits of 0, 1 and NULL, which is only the sign bit, so it needs no branch.
func (op Op) applyToBooleans(x, y int8) int8 {
	const null = value.NullInt8
	nullBit := (x | y) & null
	switch op {
	case And:
		return nullBit | x&y&1
	case Or:
		return x&y&null | (x|y)&1
	default:
		return nullBit | (x^y)&1&^(nullBit>>7)
	}
}

func (op Op) applyToBooleanSlices(a, b []int8) []int8 {
	p, n := Zip(a, b)
	out := make([]int8, n)
	for i := range out {
		out[i] = op.applyToBooleans(p.At(i))
	}
	return out
}

func toBoolElement(x value.Value) int8 {
	if x.RawLong() == value.NullLong {
		return value.NullInt8
	}
	return int8(x.RawLong())
}

func toBoolValue(b int8) value.Value {
	if b == value.NullInt8 {
		return value.NullOf(value.Bool)
	}
	return value.NewBool(b != 0)
}

// Not returns !x, for any form. NULL stays NULL.
func Not(x value.Value) (value.Value, error) {
	if t := x.Type(); t.IsText() {
		return x, fmt.Errorf("! is not defined for %s", t)
	}
	return Binary(Xor, x, value.NewBool(true))
}

// applyToSets implements the set operators: | or +, &, -, ^, and the subset tests.
func (op Op) applyToSets(a, b *value.Set) (value.Value, error) {
	all, inA, inB, err := unionKeys(a.Keys(), b.Keys(), false)
	if err != nil {
		return value.Null(), err
	}
	onlyA, onlyB := all.Len()-b.Len(), all.Len()-a.Len()
	var keep func(a, b bool) bool
	switch op {
	case Lt, Le, Gt, Ge, Eq, Ne:
		if onlyA > 0 && onlyB > 0 {
			return value.NewBool(op == Ne), nil
		}
		return value.NewBool(op.acceptsOrder(onlyA - onlyB)), nil
	case Add, BitOr, Or:
		return value.SetOf(all).Value(), nil
	case BitAnd, And:
		keep = func(a, b bool) bool { return a && b }
	case Sub:
		keep = func(a, b bool) bool { return a && !b }
	case BitXor, Xor:
		keep = func(a, b bool) bool { return a != b }
	default:
		return value.Null(), fmt.Errorf("%s is not defined for sets", op)
	}
	kept := ZipWith(inA, inB, func(i, j int32) int8 { return boolToInt8(keep(i >= 0, j >= 0)) })
	return value.SetOf(all.Take(value.TrueRows(kept))).Value(), nil
}
