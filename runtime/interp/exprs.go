package interp

import (
	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/value"
)

func (c *exprCompiler) compileExpr(e lang.Expr) expr {
	return compileNested(c, e.Position(), func() expr { return c.compileExprNode(e) })
}

func (c *exprCompiler) compileExprNode(e lang.Expr) expr {
	if x, ok := c.evalConstant(e); ok {
		if v := x.Vector(); v != nil {
			// Each evaluation gets its own header, because the script may append to it.
			return func(*frame) value.Value { return x.WithElements(v.Copy()) }
		}
		return constantExpr(x)
	}
	if call := c.resolveBracketless(e); call != nil {
		return c.compileExpr(call)
	}
	switch e := e.(type) {
	case *lang.Ident:
		return c.compileName(e)
	case *lang.Embedded:
		return constantExpr(embeddedValue(e))
	case *lang.VectorLit:
		return c.compileItems(e.Items, func(items []value.Value) value.Value { return value.Pack(items).Value() })
	case *lang.TupleLit:
		return c.compileItems(e.Items, func(items []value.Value) value.Value { return value.Tuple(items...).Value() })
	case *lang.DictLit:
		return c.compileDict(e)
	case *lang.Unary:
		return c.compileUnary(e)
	case *lang.Binary:
		return c.compileBinary(e)
	case *lang.Range:
		return c.compileOperatorCall(e.Pos, "pair", orNull(e.Lo), orNull(e.Hi))
	case *lang.Ternary:
		return c.compileTernary(e)
	case *lang.Call:
		return c.compileCall(e)
	case *lang.Partial:
		return c.compilePartial(e)
	case *lang.Operator:
		return constantExpr(value.NewObject(c.requireBuiltin(e.Pos, operatorNames[e.Op])))
	case *lang.Adverb:
		return c.compileAdverb(e)
	case *lang.FuncRef:
		find := c.compileRequiredLookup(e.Pos, e.Name)
		return func(f *frame) value.Value { return value.NewObject(find(f)) }
	case *lang.Index:
		return c.compileIndex(e, false)
	case *lang.Member:
		return c.compileMember(e, false)
	case *lang.Func:
		return c.compileClosure(e)
	case *lang.Meta:
		return c.compileMetacode(e)
	case *lang.Alias:
		return c.compileExpr(e.X)
	case *lang.TableAlias:
		return c.compileExpr(e.X)
	case lang.SQL:
		return c.compileQuery(e)
	default:
		return func(f *frame) value.Value {
			f.th.raisef(e.Position(), "%s is only valid in a query", lang.Print(e))
			return value.Value{}
		}
	}
}

func orNull(e lang.Expr) lang.Expr {
	if e == nil {
		return &lang.Literal{Kind: lang.NullLiteral, Text: "NULL"}
	}
	return e
}

// compileExprs compiles list, in which nil is an omitted argument.
func (c *exprCompiler) compileExprs(list []lang.Expr) []expr {
	compiled := make([]expr, len(list))
	for i, e := range list {
		if e == nil {
			compiled[i] = constantExpr(value.Unset())
		} else {
			compiled[i] = c.compileExpr(e)
		}
	}
	return compiled
}

func evalAll(f *frame, list []expr) []value.Value {
	values := make([]value.Value, len(list))
	for i, eval := range list {
		values[i] = eval(f)
	}
	return values
}

func (c *exprCompiler) compileItems(list []lang.Expr, build func([]value.Value) value.Value) expr {
	items := c.compileExprs(list)
	return func(f *frame) value.Value { return build(evalAll(f, items)) }
}

func parseLiteral(e *lang.Literal) (value.Value, error) {
	switch e.Kind {
	case lang.BoolLiteral:
		return value.NewBool(e.Text[0] == 't' || e.Text[0] == 'T'), nil
	case lang.NumberLiteral:
		return value.ParseNumber(e.Text)
	case lang.StringLiteral:
		return value.NewString(e.Text), nil
	case lang.CharLiteral:
		if e.Text == "" {
			return value.NullOf(value.Char), nil
		}
		return value.NewCounted(value.Char, int64(int8(e.Text[0]))), nil
	case lang.TemporalLiteral:
		return value.ParseTemporal(e.Text)
	case lang.DurationLiteral:
		return value.ParseDuration(e.Text)
	default:
		return value.Value{}, nil
	}
}

// evalConstant returns the value of a literal, a vector of literals, or a name
// whose scalar value is fixed.
func (c *symbolTable) evalConstant(e lang.Expr) (value.Value, bool) {
	switch e := e.(type) {
	case *lang.Literal:
		x, err := parseLiteral(e)
		if err != nil {
			raiseSyntaxError(e.Pos, "%v", err)
		}
		return x, true
	case *lang.Ident:
		if _, isVariable := c.findSlot(e.Name); isVariable {
			break
		}
		if x, ok := c.bound[e.Name]; ok {
			return x, x.IsScalar()
		}
		return LookupConstant(e.Name)
	case *lang.VectorLit:
		items := make([]value.Value, len(e.Items))
		for i, item := range e.Items {
			if _, nested := item.(*lang.VectorLit); nested {
				return value.Value{}, false
			}
			var ok bool
			if items[i], ok = c.evalConstant(item); !ok {
				return value.Value{}, false
			}
		}
		return value.Pack(items).Value(), true
	}
	return value.Value{}, false
}

func embeddedValue(e *lang.Embedded) value.Value {
	switch x := e.Value.(type) {
	case value.Value:
		return value.BindByReference(x)
	case value.Object:
		return value.NewObject(x)
	default:
		return value.NewString(x.String())
	}
}

func (c *exprCompiler) compileDict(e *lang.DictLit) expr {
	keys, values := c.compileExprs(e.Keys), c.compileExprs(e.Values)
	return func(f *frame) value.Value {
		if len(keys) == 0 {
			return value.NewDict(value.String, value.Any).Value()
		}
		d, err := value.DictOf(value.Pack(evalAll(f, keys)), value.Tuple(evalAll(f, values)...))
		f.th.raiseIfError(e.Pos, err)
		return d.Value()
	}
}

func (c *exprCompiler) compileTernary(e *lang.Ternary) expr {
	test, then, orElse := c.compileExpr(e.Cond), c.compileExpr(e.Then), c.compileExpr(e.Else)
	s := &callSite{pos: e.Pos}
	return func(f *frame) value.Value {
		switch choice := test(f); {
		case !choice.IsScalar():
			return f.th.applyFunction(c.requireBuiltin(e.Pos, "iif"), []value.Value{choice, then(f), orElse(f)}, s)
		case toCondition(f.th, e.Pos, choice):
			return then(f)
		default:
			return orElse(f)
		}
	}
}

func (c *exprCompiler) compileMetacode(e *lang.Meta) expr {
	if c.session != nil {
		return constantExpr((&Code{Expr: e.X}).Value())
	}
	c.captureFreeNames(e.X)
	cacheSite, names := &CacheSite{Root: e.X}, lang.FreeNames(e.X)
	return func(f *frame) value.Value {
		bound := Bindings{}
		for _, name := range names {
			if x, ok := (frameScope{&c.symbolTable, f}).Lookup(name); ok {
				bound[name] = value.Keep(x)
			}
		}
		code := &Code{Expr: e.X, Scope: bound}
		code.site.Store(cacheSite)
		return code.Value()
	}
}

func (c *exprCompiler) compileQuery(e lang.SQL) expr {
	c.captureFreeNames(e)
	s, stmt := &callSite{pos: e.Position()}, &Statement{e, &CacheSite{Root: e}}
	height, _ := lang.MeasureHeight(e) // the parser, or the builtin that built e, has checked its size
	return func(f *frame) value.Value { return runQuery(f.th, stmt, height, frameScope{&c.symbolTable, f}, s) }
}

// runDynamicQuery runs a statement that was built at run time. cacheSite, which may be nil, belongs to a subexpression of it.
func runDynamicQuery(th *Thread, e lang.SQL, cacheSite *CacheSite, scope Scope, s *callSite) value.Value {
	height, err := lang.MeasureHeight(e)
	if th.raiseIfError(s.pos, err); cacheSite != nil {
		e = &Statement{e, cacheSite}
	}
	return runQuery(th, e, height, scope, s)
}

func runQuery(th *Thread, e lang.SQL, height int, scope Scope, s *callSite) value.Value {
	if height >= nestingInterval {
		defer th.restoreNesting(addNesting(th, s.pos, queryLevelCost*height))
	}
	f := th.pushFrame(0)
	f.call.site = s
	th.raiseIfError(s.pos, th.Interrupted())
	result, err := th.Session.Host.Query(th, e, scope)
	th.raiseIfError(s.pos, err)
	if th.popFrame(f); result.IsUnset() {
		return value.Value{}
	}
	th.accountAllocation(result)
	return result
}
