// Package meta declares the builtins that create, inspect and evaluate metacode.
package meta

import (
	"errors"
	"fmt"
	"slices"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

// Builtins returns the metacode functions.
func Builtins() []interp.Builtin {
	return slices.Concat(exprBuiltins(), sqlBuiltins(), inspectBuiltins(), []interp.Builtin{
		{Name: "eval", Params: "X", Fn: eval, Doc: "Evaluates metacode X and returns its value.",
			Traits: interp.LooksAhead | interp.TakesHandles | interp.DynamicCode, Returns: types.DynamicResult},
		{Name: "parseExpr", Params: "X, [varDict], [modules], [overloadedOperators]", Fn: parseExpr,
			Doc:    "The metacode parsed from string X, or from each string in vector X.",
			Traits: interp.LooksAhead | interp.BuildsContainer | interp.ReadsSession | interp.DynamicCode, Returns: codeRule(1, func(x types.Type) bool { return x.Form != types.Scalar })},
		{Name: "runSQL", Params: "X, [sqlStd='ddb'], [variables]", Fn: runSQL,
			Doc:    "Runs the query in string X, with variables from the dictionary variables.",
			Traits: interp.Effect | interp.DynamicCode, Returns: types.DynamicResult},
	})
}

func eval(c *interp.Call) (value.Value, error) { return evaluate(c.Thread, c.Arg(0)) }

// evaluate runs metacode, or each metacode item of a tuple. Any other value is returned unchanged.
func evaluate(th *interp.Thread, x value.Value) (value.Value, error) {
	if code, ok := value.As[*interp.Code](x); ok {
		return th.EvalCode(code)
	}
	if !x.IsTuple() {
		return x, nil
	}
	results := slices.Clone(x.Vector().Values())
	for i, item := range results {
		if code, ok := value.As[*interp.Code](item); ok {
			var err error
			if results[i], err = th.EvalCode(code); err != nil {
				return x, err
			}
		}
	}
	return value.Tuple(results...).Value(), nil
}

// mapItems returns f of a scalar, or a tuple of f of each element of a vector.
func mapItems(x value.Value, f func(i int, item value.Value) (value.Value, error)) (value.Value, error) {
	if x.Vector() == nil {
		return f(0, x)
	}
	results := make([]value.Value, x.Len())
	for i := range results {
		var err error
		if results[i], err = f(i, x.Vector().At(i)); err != nil {
			return x, err
		}
	}
	return value.Tuple(results...).Value(), nil
}

// dictScope resolves a name in dict at evaluation time, or else in the session.
type dictScope struct {
	dict    *value.Dict
	session *interp.Session
}

func (s dictScope) Lookup(name string) (value.Value, bool) {
	if x, ok := s.dict.Lookup(value.NewString(name)); ok {
		return x, true
	}
	return s.session.Lookup(name)
}

func readScope(c *interp.Call, i int) interp.Scope {
	if !c.Has(i) {
		return nil
	}
	if !c.Dict(i).KeyType().IsText() {
		c.Abort(c.BadArg(i, "a dictionary with names as keys"))
	}
	return dictScope{c.Dict(i), c.Session}
}

func parseExpr(c *interp.Call) (value.Value, error) {
	texts, scope := c.Texts(0), readScope(c, 1)
	if c.Has(2) {
		for _, module := range c.Texts(2) {
			if _, err := c.CallNamed("loadModule", value.NewString(module)); err != nil {
				return value.Value{}, err
			}
		}
	}
	return mapItems(c.Arg(0), func(i int, _ value.Value) (value.Value, error) {
		e, err := lang.ParseExpr(&lang.Source{Name: "parseExpr", Text: texts[i]})
		if err != nil {
			return value.Value{}, fmt.Errorf("%w", err) // wrapped, so that the position of the call is also reported
		}
		if c.Has(3) {
			e = overloadOperators(e, c.Dict(3))
		}
		return (&interp.Code{Expr: e, Scope: scope}).Value(), nil
	})
}

func overloadOperators(e lang.Expr, operators *value.Dict) lang.Expr {
	return lang.Rewrite(e, func(e lang.Expr) lang.Expr {
		if b, ok := e.(*lang.Binary); ok {
			if fn, ok := operators.Lookup(value.NewString(b.Op)); ok {
				return newCallExpr(interp.Embed(fn), overloadOperators(b.X, operators), overloadOperators(b.Y, operators))
			}
		}
		return nil
	})
}

func runSQL(c *interp.Call) (value.Value, error) {
	if dialect := c.Choice(1, "ddb", "oracle", "mysql"); dialect != "ddb" {
		return value.Value{}, fmt.Errorf("the dialect %s is not supported", dialect)
	}
	source := &lang.Source{Name: "runSQL", Text: c.Text(0)}
	scope := readScope(c, 2)
	if scope == nil {
		return c.Run(source)
	}
	script, err := lang.Parse(source)
	if err != nil {
		return value.Value{}, fmt.Errorf("%w", err)
	}
	var last value.Value
	for _, stmt := range script.Stmts {
		s, ok := stmt.(*lang.ExprStmt)
		if !ok {
			return last, c.AttachPos(stmt.Position(), errors.New("runSQL with variables accepts only queries and expressions"))
		}
		if last, err = c.Eval(s.X, scope); err != nil {
			return last, err
		}
	}
	return last, nil
}

func mayContainCode(x types.Type) bool { return x.Form != types.Scalar && x.Leaf() == types.Unknown }

// codeRule is the rule of a function that returns one metacode value, or possibly a tuple of them if isList is true for
// one of the first argCount arguments.
func codeRule(argCount int, isList func(types.Type) bool) types.Rule {
	return func(c *types.Call) types.Type {
		if slices.ContainsFunc(c.Args[:min(argCount, len(c.Args))], isList) {
			return types.Dynamic
		}
		return types.ScalarOf(value.Code)
	}
}
