package meta

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/query"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

func exprBuiltins() []interp.Builtin {
	return []interp.Builtin{
		{Name: "expr", Params: "args...", Fn: expr,
			Doc:    "Metacode built from the operands and operators in args, in infix order.",
			Traits: interp.LooksAhead | interp.TakesHandles, Returns: types.ScalarResult(value.Code)},
		{Name: "binaryExpr", Params: "X, Y, optr", Fn: binaryExpr,
			Doc:    "Metacode that applies operator optr to X and Y, or to each pair from tuples of metacode.",
			Traits: interp.LooksAhead, Returns: codeRule(2, mayContainCode)},
		{Name: "unifiedExpr", Params: "objs, optrs", Fn: unifiedExpr,
			Doc:    "Metacode that joins the operands objs with the operators optrs.",
			Traits: interp.LooksAhead, Returns: types.ScalarResult(value.Code)},
		{Name: "makeCall", Params: "F, [args...]", Fn: makeCall, Doc: "Metacode that calls function F with args.",
			Traits: interp.LooksAhead | interp.TakesHandles, Returns: types.ScalarResult(value.Code)},
		{Name: "makeUnifiedCall", Params: "func, args", Fn: makeUnifiedCall,
			Doc:    "Metacode that calls func with the items of tuple args.",
			Traits: interp.LooksAhead | interp.HigherOrder, Returns: types.ScalarResult(value.Code)},
	}
}

func newCallExpr(fn lang.Expr, args ...lang.Expr) *lang.Call {
	return &lang.Call{Fn: fn, Args: lang.PositionalArgs(args...)}
}

// toOperand converts x to an expression. A tuple that contains metacode becomes a tuple expression.
func toOperand(a *query.CodeBuilder, x value.Value) lang.Expr {
	switch {
	case x.IsUnset():
		return nil
	case !containsCode(x):
		return a.AddValue(x)
	}
	list := &lang.TupleLit{}
	for _, item := range x.Vector().Values() {
		list.Items = append(list.Items, a.AddValue(item))
	}
	return list
}

func containsCode(x value.Value) bool {
	return x.IsTuple() && slices.ContainsFunc(x.Vector().Values(), func(item value.Value) bool { return item.Type() == value.Code })
}

// buildInfixExpr passes operands and functions through the parser, so that the language's precedence applies.
func buildInfixExpr(th *interp.Thread, items []value.Value) (value.Value, error) {
	a := query.NewCodeBuilder(th)
	tokens, operandsByName := make([]string, len(items)), map[string]lang.Expr{}
	openParens, afterOperand := 0, false
	for i, x := range items {
		fn, isFunction := value.As[interp.Function](x)
		name, operator := "x"+strconv.Itoa(i), interp.OperatorOf(fn)
		tokens[i], operandsByName[name] = name, toOperand(a, x)
		switch {
		case x.IsUnset() || afterOperand && !isFunction:
			return x, fmt.Errorf("item %d must be an operator or a function, but is %s", i+1, value.Describe(x))
		case !isFunction || i == len(items)-1 && !afterOperand:
			afterOperand = true
			continue
		case operator != "" && (afterOperand || operator == "!" || operator == "-"):
			tokens[i] = operator
		case !afterOperand:
			tokens[i], openParens = name+"(", openParens+1
		}
		afterOperand = false
	}
	if !afterOperand {
		return value.Value{}, errors.New("the last item must be an operand")
	}
	e, err := lang.ParseExpr(&lang.Source{Text: strings.Join(tokens, " ") + strings.Repeat(")", openParens)})
	if syntax, ok := errors.AsType[*lang.SyntaxError](err); ok {
		return value.Value{}, errors.New("the items do not form an expression: " + syntax.Message)
	}
	return a.Build(substituteOperands(e, operandsByName)).Value(), err
}

// substituteOperands replaces the placeholders in e, and drops the positions in the generated source text.
func substituteOperands(e lang.Expr, operandsByName map[string]lang.Expr) lang.Expr {
	switch e := e.(type) {
	case *lang.Binary:
		return &lang.Binary{Op: e.Op, X: substituteOperands(e.X, operandsByName), Y: substituteOperands(e.Y, operandsByName)}
	case *lang.Range:
		return &lang.Range{Lo: substituteOperands(e.Lo, operandsByName), Hi: substituteOperands(e.Hi, operandsByName)}
	case *lang.Unary:
		return &lang.Unary{Op: e.Op, X: substituteOperands(e.X, operandsByName)}
	case *lang.Call:
		c := newCallExpr(substituteOperands(e.Fn, operandsByName))
		for _, arg := range e.Args {
			c.Args = append(c.Args, lang.Arg{Value: substituteOperands(arg.Value, operandsByName)})
		}
		c.Style = e.Style
		return c
	case *lang.Ident:
		if operand, ok := operandsByName[e.Name]; ok {
			return operand
		}
		return &lang.Ident{Name: e.Name}
	}
	return e
}

func expr(c *interp.Call) (value.Value, error) { return buildInfixExpr(c.Thread, c.Rest(0)) }

func binaryExpr(c *interp.Call) (value.Value, error) {
	x, y, op := c.Arg(0), c.Arg(1), value.NewObject(c.Func(2))
	if !containsCode(x) && !containsCode(y) {
		return buildInfixExpr(c.Thread, []value.Value{x, op, y})
	}
	if x.Vector() != nil && y.Vector() != nil && x.Len() != y.Len() {
		return x, fmt.Errorf("X has %d items, but Y has %d", x.Len(), y.Len())
	}
	itemAt := func(side value.Value, i int) value.Value {
		if side.Vector() == nil {
			return side
		}
		return side.Vector().At(i)
	}
	list := x
	if !containsCode(x) {
		list = y
	}
	return mapItems(list, func(i int, _ value.Value) (value.Value, error) {
		return buildInfixExpr(c.Thread, []value.Value{itemAt(x, i), op, itemAt(y, i)})
	})
}

func unifiedExpr(c *interp.Call) (value.Value, error) {
	operands, operators := c.Vector(0).Values(), c.Vector(1).Values()
	if len(operands) < 2 || len(operators) != len(operands)-1 && !c.Arg(1).IsScalar() {
		return value.Value{}, fmt.Errorf("%d operands cannot be joined by %d operators", len(operands), len(operators))
	}
	items := operands[:1:1]
	for i, x := range operands[1:] {
		items = append(items, operators[i%len(operators)], x)
	}
	return buildInfixExpr(c.Thread, items)
}

func buildCall(c *interp.Call, args []value.Value) (value.Value, error) {
	a, call := query.NewCodeBuilder(c.Thread), newCallExpr(interp.Embed(value.NewObject(c.Func(0))))
	for _, x := range args {
		call.Args = append(call.Args, lang.Arg{Value: toOperand(a, x)})
	}
	return a.Build(call).Value(), nil
}

func makeCall(c *interp.Call) (value.Value, error) { return buildCall(c, c.Rest(1)) }

func makeUnifiedCall(c *interp.Call) (value.Value, error) {
	if code, ok := value.As[*interp.Code](c.Arg(1)); ok {
		if list, ok := code.Expr.(*lang.TupleLit); ok {
			return (&interp.Code{Expr: newCallExpr(interp.Embed(value.NewObject(c.Func(0))), list.Items...), Scope: code.Scope}).Value(), nil
		}
	}
	return buildCall(c, c.Vector(1).Values())
}
