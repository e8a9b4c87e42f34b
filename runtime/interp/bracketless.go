package interp

import "github.com/dosh-db/dosh/lang"

// The parser does not know which names are functions, so it parses `sum abs x` like `x add y`, and `abs -1`
// like `a - 1`. The compiler knows the names, and corrects the tree.

func (c *symbolTable) resolveBracketless(e lang.Expr) lang.Expr {
	return ResolveBracketlessCall(e, c.isFunctionName)
}

// ResolveBracketlessCall returns the call without brackets that e denotes, or nil. isFunctionName reports whether an expression is
// a name that can only refer to a function.
func ResolveBracketlessCall(e lang.Expr, isFunctionName func(lang.Expr) bool) lang.Expr {
	switch e := e.(type) {
	case *lang.Call:
		if e.Style != lang.InfixCall || len(e.Args) != 2 {
			return nil
		}
		if _, named := e.Fn.(*lang.Ident); named && isFunctionName(e.Args[0].Value) {
			return newPrefixCall(e.Args[0].Value, newPrefixCall(e.Fn, e.Args[1].Value))
		}
		// A call without brackets takes the rest of the expression as its argument.
		if first, ok := ResolveBracketlessCall(e.Args[0].Value, isFunctionName).(*lang.Call); ok {
			return rewriteInnermostArg(first, func(x lang.Expr) lang.Expr {
				return &lang.Call{Pos: e.Pos, Fn: e.Fn, Args: []lang.Arg{{Value: x}, e.Args[1]}, Style: e.Style}
			})
		}
	case *lang.Binary:
		if e.Op == "-" && isFunctionName(e.X) {
			return newPrefixCall(e.X, &lang.Unary{Pos: e.Pos, Op: "-", X: e.Y})
		}
	}
	return nil
}

func newPrefixCall(fn, arg lang.Expr) *lang.Call {
	return &lang.Call{Pos: fn.Position(), Fn: fn, Args: []lang.Arg{{Value: arg}}, Style: lang.PrefixCall}
}

// rewriteInnermostArg applies rewrite to the innermost argument of nested calls without brackets.
func rewriteInnermostArg(e lang.Expr, rewrite func(lang.Expr) lang.Expr) lang.Expr {
	if call, ok := e.(*lang.Call); ok && call.Style == lang.PrefixCall {
		return newPrefixCall(call.Fn, rewriteInnermostArg(call.Args[0].Value, rewrite))
	}
	return rewrite(e)
}

// isFunctionName reports whether e is a name that can only refer to a function.
func (c *symbolTable) isFunctionName(e lang.Expr) bool {
	name, ok := e.(*lang.Ident)
	if !ok {
		return false
	}
	if _, isVariable := c.findSlot(name.Name); isVariable {
		return false
	}
	if _, isBound := c.bound[name.Name]; isBound {
		return false
	}
	if _, isShared := c.host.Shared(name.Name); isShared {
		return false
	}
	return c.namespace.shadowsBuiltin(name.Name) || c.findBuiltin(name.Name) != nil
}
