package kernel

import (
	"fmt"
	"math"

	"github.com/dosh-db/dosh/runtime/value"
)

// Op is a binary operator.
type Op uint8

// The operators. Or ignores a NULL if the other operand is not NULL; the other logical operators propagate it.
const (
	Add Op = iota
	Sub
	Mul
	Div
	Ratio
	Mod
	Lt
	Le
	Gt
	Ge
	Eq
	Ne
	And
	Or
	Xor
	BitAnd
	BitOr
	BitXor
	LShift
	RShift
)

func (op Op) String() string {
	return [...]string{"+", "-", "*", "/", `\`, "%", "<", "<=", ">", ">=", "==", "!=", "&&", "||", "xor", "&", "|", "^", "<<", ">>"}[op]
}

func (op Op) isArithmetic() bool { return op <= Mod }
func (op Op) isComparison() bool { return op >= Lt && op <= Ne }
func (op Op) isLogical() bool    { return op >= And && op <= Xor }

// acceptsOrder reports whether the comparison is true of operands for which Compare returns order.
func (op Op) acceptsOrder(order int) bool {
	switch op {
	case Lt:
		return order < 0
	case Le:
		return order <= 0
	case Gt:
		return order > 0
	case Ge:
		return order >= 0
	default:
		return (order == 0) == (op == Eq)
	}
}

// strategy is the family of loops that implements an operation.
type strategy uint8

const (
	undefined strategy = iota
	onIntegers
	onFloats
	onDecimals
	onComplexes
	concatenation
	comparison
	onBooleans
	durationShift
)

// operationPlan is everything that an operation's types decide. Scalars and columns use the same plan, so their results are equal.
type operationPlan struct {
	strategy strategy
	// operandType is the type that both operands are cast to first; Any leaves them unchanged.
	operandType value.Type
	result      value.Type
}

func planOperation(op Op, a, b value.Type) operationPlan {
	// An untyped NULL takes the type of the other operand, or is an integer in arithmetic with a time.
	if a == value.Void {
		a = inferNullType(op, b)
	}
	if b == value.Void {
		b = inferNullType(op, a)
	}
	switch {
	case op.isComparison():
		return planComparison(a, b)
	case op.isLogical() && castsToBool(a) && castsToBool(b):
		return operationPlan{onBooleans, value.Bool, value.Bool}
	case op.isArithmetic():
		return planArithmetic(op, a, b)
	case op.isLogical() || !a.IsInteger() || !b.IsInteger():
		return operationPlan{}
	case op >= LShift:
		return operationPlan{onIntegers, max(a, b, value.Int), max(a, b, value.Int)}
	default:
		return operationPlan{onIntegers, max(a, b), max(a, b)}
	}
}

// ResultType returns the result type for two element types, if the operator is defined for them. A DECIMAL result that
// overflows that type is widened.
func (op Op) ResultType(a, b value.Type) (t value.Type, defined bool) {
	p := planOperation(op, a, b)
	return p.result, p.strategy != undefined
}

// IsPredicate reports whether the operator returns BOOL for all operands.
func (op Op) IsPredicate() bool { return op.isComparison() || op.isLogical() }

func inferNullType(op Op, other value.Type) value.Type {
	if other == value.Void || other.IsTemporal() && op.isArithmetic() {
		return value.Int
	}
	return other
}

func castsToBool(t value.Type) bool { return t.IsNumeric() || t.IsTemporal() }

// getCountType returns the integer type that stores a time, and any other type unchanged.
func getCountType(t value.Type) value.Type {
	switch {
	case !t.IsTemporal():
		return t
	case t.Storage() == value.StoreInt32:
		return value.Int
	default:
		return value.Long
	}
}

func planComparison(a, b value.Type) operationPlan {
	if a.IsTemporal() != b.IsTemporal() {
		a, b = getCountType(a), getCountType(b)
	}
	t, ok := value.CommonType(a, b)
	switch {
	case !ok && a.HasClock() && b.HasClock():
		t, ok = value.NanoTime, true // an instant is compared with a time of day by its time of day
	case t == value.Float && a != b:
		t = value.Double
	case t.IsDecimal() && a != b, t.IsTemporal() && a != b && t.Storage() == value.StoreInt32:
		t = getExactType(t)
	}
	if !ok {
		return operationPlan{}
	}
	return operationPlan{comparison, t, value.Bool}
}

// getExactType returns the type to compare in if a cast to t might overflow.
func getExactType(t value.Type) value.Type {
	if t == value.DateTime {
		return value.Timestamp
	} else if t.IsDecimal() {
		return value.Any
	}
	return t
}

func planArithmetic(op Op, a, b value.Type) operationPlan {
	switch {
	case a.IsNumeric() && b.IsNumeric():
		return planNumbers(op, a, b)
	case op == Add && (a.IsText() || b.IsText()) && a.Storage() != value.StoreValue && b.Storage() != value.StoreValue:
		if a == value.Blob || b == value.Blob {
			return operationPlan{concatenation, value.Blob, value.Blob}
		}
		return operationPlan{concatenation, value.String, value.String}
	case a.Base() == value.Duration || b.Base() == value.Duration:
		return planDuration(op, a, b)
	case a.IsTemporal() || b.IsTemporal():
		return planTemporal(op, a, b)
	case op != Mod && (a == value.Complex || a.IsNumeric()) && (b == value.Complex || b.IsNumeric()):
		return operationPlan{onComplexes, value.Complex, value.Complex}
	default:
		return operationPlan{}
	}
}

func planNumbers(op Op, a, b value.Type) operationPlan {
	t, _ := value.CommonType(a, b)
	switch {
	case op == Ratio:
		return operationPlan{onFloats, value.Double, value.Double}
	case t.IsFloating():
		return operationPlan{onFloats, value.Double, t}
	case t.IsDecimal():
		return operationPlan{onDecimals, value.Any, getDecimalResultType(op, a, b, t)}
	case t == value.Bool:
		t = value.Int
	}
	return operationPlan{onIntegers, t, t}
}

func planTemporal(op Op, a, b value.Type) operationPlan {
	if a.IsTemporal() && b.IsTemporal() {
		if t, ok := value.CommonType(a, b); ok && op == Sub {
			return operationPlan{onIntegers, t, getCountType(t)}
		}
		if op == Add && a == value.Timestamp && b == a {
			return operationPlan{onIntegers, a, a} // scripts write timestamp(n) for n milliseconds
		}
		return operationPlan{}
	}
	time, number := a, b
	if b.IsTemporal() {
		time, number = b, a
	}
	switch {
	case !number.IsNumeric():
		return operationPlan{}
	case op == Add || op == Sub && time == a:
		return operationPlan{onIntegers, value.Long, time}
	default:
		return planNumbers(op, getCountType(a), getCountType(b))
	}
}

func planDuration(op Op, a, b value.Type) operationPlan {
	if b.Base() != value.Duration {
		if op == Sub {
			return operationPlan{}
		}
		a, b = b, a
	}
	switch {
	case a.IsTemporal() && (op == Add || op == Sub):
		return operationPlan{durationShift, value.Any, ShiftedType(a, b.Unit())}
	case a.IsInteger() && op == Mul:
		return operationPlan{onIntegers, value.Long, b}
	default:
		return operationPlan{}
	}
}

func newUndefinedError(op Op, a, b value.Type) error {
	return fmt.Errorf("%s is not defined for %s and %s", op, a, b)
}

// Binary applies an operator to operands of any form, as Map2 pairs them. On two sets it is a set operation. Two
// numeric or temporal scalars cause no allocation.
func Binary(op Op, a, b value.Value) (value.Value, error) {
	switch {
	case a.IsScalar() && b.IsScalar():
		return op.applyToScalars(a, b)
	case a.Set() != nil && b.Set() != nil:
		return op.applyToSets(a.Set(), b.Set())
	default:
		return broadcast{f: op.Columns, numbersOnly: op.isArithmetic()}.applyToValues(a, b)
	}
}

func (op Op) applyToScalars(a, b value.Value) (value.Value, error) {
	p := planOperation(op, a.Type(), b.Type())
	if p.strategy == undefined {
		return a, newUndefinedError(op, a.Type(), b.Type())
	}
	a, err := castScalar(a, p.operandType)
	if err != nil {
		return a, err
	}
	if b, err = castScalar(b, p.operandType); err != nil {
		return a, err
	}
	switch p.strategy {
	case onIntegers:
		y := b.RawLong()
		if op == LShift && p.result == value.Int {
			y = min(y, 32) // with a larger shift, the 64-bit result could equal NULL
		}
		return value.NewCounted(p.result, wrapCount(p.result, op.applyToIntegers(a.RawLong(), y))), nil
	case onFloats:
		return value.NewFloating(p.result, op.applyToFloats(a.RawDouble(), b.RawDouble())), nil
	case comparison:
		if p.operandType.IsFloating() && (math.IsNaN(a.RawDouble()) || math.IsNaN(b.RawDouble())) {
			return value.NewBool(op == Ne), nil // as in the loops over vectors
		}
		return value.NewBool(op.acceptsOrder(value.Compare(a, b))), nil
	case onBooleans:
		return toBoolValue(op.applyToBooleans(toBoolElement(a), toBoolElement(b))), nil
	case concatenation:
		return value.Cast(value.NewString(a.Text()+b.Text()), p.result)
	case onDecimals:
		return op.applyToDecimalScalars(a, b, p.result)
	case onComplexes:
		return value.NewWide(p.result, op.applyToComplexes(a.Wide(), b.Wide())), nil
	default:
		return op.shiftScalar(a, b)
	}
}

func castScalar(x value.Value, t value.Type) (value.Value, error) {
	if x.Tag() == value.Tag(t) || t == value.Any {
		return x, nil
	}
	return value.Cast(x, t)
}

func castColumn(v *value.Vector, t value.Type) (*value.Vector, error) {
	if t == value.Any || t.IsText() && v.Type().IsText() {
		return v, nil
	}
	return value.CastVector(v, t)
}

// Columns applies the operator to two flat columns, as Map2 passes them.
func (op Op) Columns(a, b *value.Vector) (*value.Vector, error) {
	p := planOperation(op, a.Type(), b.Type())
	if p.strategy == undefined {
		return nil, newUndefinedError(op, a.Type(), b.Type())
	}
	a, err := castColumn(a, p.operandType)
	if err != nil {
		return nil, err
	}
	if b, err = castColumn(b, p.operandType); err != nil {
		return nil, err
	}
	switch p.strategy {
	case onIntegers:
		return op.applyToIntegerColumns(a, b, p.result), nil
	case onFloats:
		return value.OfFloats(p.result, op.applyToFloatSlices(a.Doubles(), b.Doubles())), nil
	case comparison:
		return value.Of(value.Bool, op.compareColumns(a, b)), nil
	case onBooleans:
		return value.Of(value.Bool, op.applyToBooleanSlices(value.Data[int8](a), value.Data[int8](b))), nil
	case concatenation:
		return value.Of(p.result, ZipWith(a.Strings(), b.Strings(), func(x, y string) string { return x + y })), nil
	case onDecimals:
		return op.applyToDecimalColumns(a, b, p.result)
	case onComplexes:
		return value.Of(p.result, ZipWith(value.Data[value.Wide](a), value.Data[value.Wide](b), op.applyToComplexes)), nil
	default:
		return op.shiftColumns(a, b)
	}
}
