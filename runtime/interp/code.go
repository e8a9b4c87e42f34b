package interp

import (
	"strings"
	"sync/atomic"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/value"
)

// Code is metacode: an expression as a value.
type Code struct {
	Expr lang.Expr
	// Scope holds the variables of the enclosing function. Nil means the session's variables at the time of evaluation.
	Scope Scope

	site atomic.Pointer[CacheSite]
}

// Type implements value.Object.
func (c *Code) Type() value.Type { return value.Code }

func (c *Code) String() string {
	return "< " + lang.Show(lang.Rewrite(c.Expr, elideNestedCode)) + " >"
}

// elideNestedCode keeps the text of an embedded value finite, since it may contain the metacode itself.
func elideNestedCode(e lang.Expr) lang.Expr {
	if embedded, ok := e.(*lang.Embedded); ok {
		if x, ok := embedded.Value.(value.Value); ok && (x.Type() == value.Any || x.Type() == value.Code || x.Tag() == value.TagTable) {
			return &lang.Embedded{Pos: embedded.Pos, Value: value.WithoutCode(x)}
		}
	}
	return nil
}

// Value returns c as a script value.
func (c *Code) Value() value.Value { return value.NewObject(c) }

// Embed returns a syntax node that evaluates to x.
func Embed(x value.Value) lang.Expr { return &lang.Embedded{Value: value.Keep(x)} }

// operatorNames maps each operator to the builtin that implements it.
var operatorNames = map[string]string{
	"+": "add", "-": "sub", "*": "mul", "/": "div", `\`: "ratio", "%": "mod", "**": "dot",
	"<": "lt", "<=": "le", ">": "gt", ">=": "ge", "==": "eq", "!=": "ne",
	"&&": "and", "and": "and", "||": "or", "or": "or", "!": "not",
	"&": "bitAnd", "|": "bitOr", "^": "bitXor", "<<": "lshift", ">>": "rshift",
	"$": "cast", "<-": "join", "..": "seq", ":": "pair", "@": "eachAt",
}

// OperatorName returns the name of the builtin that a binary operator calls.
func OperatorName(op string) string { return operatorNames[op] }

// ColumnLabel returns the name of the column that e produces: its alias, the column itself, sum_qty for a call, price_mul for
// an operator. It is "" for a constant.
func ColumnLabel(e lang.Expr) string {
	switch e := e.(type) {
	case *lang.Alias:
		if len(e.Names) > 0 {
			return e.Names[0]
		}
	case *lang.Ident:
		return trimQualifier(e.Name)
	case *lang.Member:
		return e.Name
	case *lang.Index:
		return ColumnLabel(e.X)
	case *lang.Unary:
		return joinLabels(map[string]string{"-": "neg", "!": "not"}[e.Op], ColumnLabel(e.X))
	case *lang.Binary:
		first := ColumnLabel(e.X)
		if left, ok := e.X.(*lang.Binary); ok && left.Op == e.Op && first != "" {
			return first
		}
		if first == "" {
			first = ColumnLabel(e.Y)
		}
		if first != "" {
			return joinLabels(first, operatorNames[e.Op])
		}
	case *lang.Partial:
		return ColumnLabel(e.Fn)
	case *lang.Over:
		return ColumnLabel(e.Call)
	case *lang.Call:
		if len(e.Args) == 0 {
			return ColumnLabel(e.Fn)
		}
		function := ColumnLabel(e.Fn)
		if function == lambdaName {
			return "_" + ColumnLabel(e.Args[0].Value)
		}
		if _, isOperation := e.Args[0].Value.(*lang.Binary); isOperation {
			return function
		}
		return joinLabels(function, ColumnLabel(e.Args[0].Value))
	case *lang.Embedded:
		if x, ok := e.Value.(value.Value); ok {
			if fn, ok := value.As[Function](x); ok {
				return trimQualifier(fn.FuncName())
			}
		}
	}
	return ""
}

func joinLabels(a, b string) string { return strings.Trim(a+"_"+b, "_") }
