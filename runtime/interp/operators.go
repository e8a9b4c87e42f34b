package interp

import (
	"math"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/value"
)

// The closures here do scalar INT, LONG and DOUBLE arithmetic inline, and delegate every other case, including NULL, to
// the operator's builtin.

const (
	tagBool   = value.Tag(value.Bool)
	tagInt    = value.Tag(value.Int)
	tagLong   = value.Tag(value.Long)
	tagDouble = value.Tag(value.Double)
	tagString = value.Tag(value.String)
)

// An operator is a type parameter that is identified by its array length. The length is a constant in each
// instantiation, so the compiler removes the switch on it.
type (
	opAdd   [1]struct{}
	opSub   [2]struct{}
	opMul   [3]struct{}
	opDiv   [4]struct{}
	opRatio [5]struct{}
	opMod   [6]struct{}

	opLt [1]struct{}
	opLe [2]struct{}
	opEq [3]struct{}
	opNe [4]struct{}
	opGe [5]struct{}
	opGt [6]struct{}

	inlineOp interface {
		~[1]struct{} | ~[2]struct{} | ~[3]struct{} | ~[4]struct{} | ~[5]struct{} | ~[6]struct{}
	}
)

// operand is an expression that is read without a call if it is a variable. The result of get may then be Unset;
// resolve returns the actual value.
type operand struct {
	slot     int
	eval     expr // nil for a variable
	evalFull expr
}

func (c *exprCompiler) compileOperand(e lang.Expr) operand {
	evalFull := c.compileExpr(e)
	if name, ok := e.(*lang.Ident); ok {
		if slot, ok := c.findSlot(name.Name); ok {
			return operand{slot: slot, evalFull: evalFull}
		}
	}
	return newComputedOperand(evalFull)
}

func newComputedOperand(e expr) operand { return operand{eval: e, evalFull: e} }

func (o *operand) get(f *frame) value.Value {
	if o.eval == nil {
		return f.slots[o.slot]
	}
	return o.eval(f)
}

func (o *operand) resolve(f *frame, x value.Value) value.Value {
	if x.IsUnset() {
		return o.evalFull(f)
	}
	return x
}

// operation is a binary operator with its operands.
type operation struct {
	x, y operand
	// isYConstant is set if y is the constant yValue.
	isYConstant bool
	yValue      value.Value
	builtin     *Builtin
	site        callSite
}

func (c *exprCompiler) compileOperation(e *lang.Binary) *operation {
	o := &operation{x: c.compileOperand(e.X), y: c.compileOperand(e.Y), builtin: c.requireBuiltin(e.Pos, operatorNames[e.Op]), site: callSite{pos: e.Pos}}
	y, isConstant := c.evalConstant(e.Y)
	o.yValue, o.isYConstant = y, isConstant && y.IsScalar()
	return o
}

// callBuiltin applies the operator's builtin.
func (o *operation) callBuiltin(f *frame, a, b value.Value) value.Value {
	a, b = o.x.resolve(f, a), o.y.resolve(f, b)
	callee := f.th.pushFrame(2)
	callee.slots[0], callee.slots[1] = a, b
	return f.th.runBuiltin(o.builtin, o.builtin.signature(), callee, &o.site)
}

func (c *exprCompiler) compileOperatorCall(pos lang.Pos, name string, operands ...lang.Expr) expr {
	return newBuiltinCall(c.requireBuiltin(pos, name), c.compileExprs(operands), &callSite{pos: pos})
}

func (c *exprCompiler) compileBinary(e *lang.Binary) expr {
	switch e.Op {
	case "+":
		return newArithmetic[opAdd](c.compileOperation(e))
	case "-":
		return newArithmetic[opSub](c.compileOperation(e))
	case "*":
		return newArithmetic[opMul](c.compileOperation(e))
	case "/":
		return newArithmetic[opDiv](c.compileOperation(e))
	case `\`:
		return newArithmetic[opRatio](c.compileOperation(e))
	case "%":
		return newArithmetic[opMod](c.compileOperation(e))
	default:
		if chained := c.compileComparisonChain(e); chained != nil {
			return chained
		}
		return c.compileOperatorCall(e.Pos, operatorNames[e.Op], e.X, e.Y)
	}
}

func isIntOrLong(t value.Tag) bool { return t-tagInt <= tagLong-tagInt }

// asDouble returns an INT, LONG or DOUBLE as a float, and NullDouble for any other value.
func asDouble(x value.Value) float64 {
	if x.Tag() == tagDouble {
		return x.RawDouble()
	}
	if isIntOrLong(x.Tag()) && x.RawLong() != value.NullLong {
		return float64(x.RawLong())
	}
	return value.NullDouble
}

// newArithmetic returns one closure, so that the hot path has no calls. Constructors of hot closures are not inlined,
// because the compiler then stops inlining inside the closure.
//
//go:noinline
func newArithmetic[Op inlineOp](o *operation) expr {
	return func(f *frame) value.Value {
		var op Op
		a, b := o.x.get(f), o.yValue
		if !o.isYConstant {
			b = o.y.get(f)
		}
		if !a.IsRealDouble() || !b.IsRealDouble() || len(op) == len(opMod{}) {
			if len(op) == len(opRatio{}) || !isIntOrLong(a.Tag()) || !isIntOrLong(b.Tag()) {
				x, y := asDouble(a), asDouble(b)
				if len(op) == len(opMod{}) || x == value.NullDouble || y == value.NullDouble {
					return o.callBuiltin(f, a, b)
				}
				if result := applyFloatOp[Op](x, y); result.IsFiniteDouble() {
					return result
				}
				return o.callBuiltin(f, a, b)
			}
			x, y := a.RawLong(), b.RawLong()
			if x == value.NullLong || y == value.NullLong || len(op) >= len(opDiv{}) && (x < 0 || y <= 0) {
				return o.callBuiltin(f, a, b)
			}
			switch len(op) {
			case len(opAdd{}):
				x += y
			case len(opSub{}):
				x -= y
			case len(opMul{}):
				x *= y
			case len(opDiv{}):
				x /= y
			default:
				x %= y
			}
			if a.Tag()|b.Tag() == tagLong {
				return value.NewLong(x)
			}
			if x > math.MinInt32 && x <= math.MaxInt32 {
				return value.NewInt(int(x))
			}
			return o.callBuiltin(f, a, b)
		}
		if result := applyFloatOp[Op](a.RawDouble(), b.RawDouble()); result.IsFiniteDouble() {
			return result
		}
		return o.callBuiltin(f, a, b)
	}
}

func applyFloatOp[Op inlineOp](x, y float64) value.Value {
	var op Op
	switch len(op) {
	case len(opAdd{}):
		x += y
	case len(opSub{}):
		x -= y
	case len(opMul{}):
		x *= y
	default:
		x /= y
	}
	return value.NewDouble(x)
}

func (c *exprCompiler) compileUnary(e *lang.Unary) expr {
	if e.Op != "-" {
		return c.compileOperatorCall(e.Pos, "not", e.X)
	}
	operand, neg, s := c.compileExpr(e.X), c.requireBuiltin(e.Pos, "neg"), &callSite{pos: e.Pos}
	return func(f *frame) value.Value {
		switch x := operand(f); {
		case isIntOrLong(x.Tag()):
			return value.NewCounted(value.Type(x.Tag()), -x.RawLong()) // NullLong is its own negation
		case x.Tag() == tagDouble && x.RawDouble() != value.NullDouble:
			return value.NewDouble(-x.RawDouble())
		default:
			return f.th.applyFunction(neg, []value.Value{x}, s)
		}
	}
}

// compileCondition compiles the condition of an if or a loop, in which && and || short-circuit.
func (c *exprCompiler) compileCondition(e lang.Expr) condition {
	return compileNested(c, e.Position(), func() condition { return c.compileConditionNode(e) })
}

func (c *exprCompiler) compileConditionNode(e lang.Expr) condition {
	if b, ok := e.(*lang.Binary); ok && splitNonRepeatableChain(b) == nil {
		switch b.Op {
		case "<":
			return newComparison[opLt](c.compileOperation(b))
		case "<=":
			return newComparison[opLe](c.compileOperation(b))
		case "==":
			return newComparison[opEq](c.compileOperation(b))
		case "!=":
			return newComparison[opNe](c.compileOperation(b))
		case ">=":
			return newComparison[opGe](c.compileOperation(b))
		case ">":
			return newComparison[opGt](c.compileOperation(b))
		case "&&", "and":
			x, y := c.compileCondition(b.X), c.compileCondition(b.Y)
			return func(f *frame) bool { return x(f) && y(f) }
		case "||", "or":
			x, y := c.compileCondition(b.X), c.compileCondition(b.Y)
			return func(f *frame) bool { return x(f) || y(f) }
		}
	}
	if test := c.compileNullTest(e); test != nil {
		return test
	}
	eval, pos := c.compileExpr(e), e.Position()
	return func(f *frame) bool {
		x := eval(f)
		if x.Tag() == tagBool {
			return x.RawLong() == 1
		}
		return toCondition(f.th, pos, x)
	}
}

// compileNullTest compiles isNull or isValid of a variable as a condition, and returns nil for any other expression.
func (c *exprCompiler) compileNullTest(e lang.Expr) condition {
	call, ok := e.(*lang.Call)
	if !ok || len(call.Args) != 1 || call.Args[0].Name != "" || call.Args[0].Value == nil {
		return nil
	}
	name, ok := call.Fn.(*lang.Ident)
	if !ok || !c.callsBuiltin(name.Name, TestsNull|TestsValid) {
		return nil
	}
	if _, isName := call.Args[0].Value.(*lang.Ident); !isName {
		return nil
	}
	x, slowPath, testsNull := c.compileOperand(call.Args[0].Value), c.compileExpr(e), c.callsBuiltin(name.Name, TestsNull)
	return func(f *frame) bool {
		if x := x.get(f); x.IsRealDouble() {
			return !testsNull
		} else if isPlain(x) {
			return x.IsNull() == testsNull
		}
		return toCondition(f.th, call.Pos, slowPath(f))
	}
}

// toCondition converts the condition x to a bool. NULL is false.
func toCondition(th *Thread, pos lang.Pos, x value.Value) bool {
	if v := x.Vector(); v != nil && v.Len() == 1 {
		x = v.At(0)
	}
	if !x.IsScalar() || !x.IsVoid() && !x.Type().IsNumeric() {
		th.raisef(pos, "a condition must be a single true or false value, got %s", formatBrief(x))
	}
	return !x.IsNull() && x.Double() != 0
}

func compare[Op inlineOp, T int64 | float64 | string](x, y T) bool {
	var op Op
	switch len(op) {
	case len(opLt{}):
		return x < y
	case len(opLe{}):
		return x <= y
	case len(opEq{}):
		return x == y
	case len(opNe{}):
		return x != y
	case len(opGe{}):
		return x >= y
	default:
		return x > y
	}
}

//go:noinline
func newComparison[Op inlineOp](o *operation) condition {
	return func(f *frame) bool {
		a, b := o.x.get(f), o.yValue
		if !o.isYConstant {
			b = o.y.get(f)
		}
		if a.IsRealDouble() && b.IsRealDouble() {
			return compare[Op](a.RawDouble(), b.RawDouble())
		}
		if isIntOrLong(a.Tag()) && isIntOrLong(b.Tag()) {
			return compare[Op](a.RawLong(), b.RawLong())
		}
		if x, y := asDouble(a), asDouble(b); x != value.NullDouble && y != value.NullDouble {
			return compare[Op](x, y)
		}
		if a.Tag() == tagString && b.Tag() == tagString {
			return compare[Op](a.Text(), b.Text())
		}
		return toCondition(f.th, o.site.pos, o.callBuiltin(f, a, b))
	}
}
