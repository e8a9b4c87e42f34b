package lang

// printReceiver prints the expression before a dot or subscript.
func (p *printer) printReceiver(x Expr) {
	if s, ok := x.(*Literal); startsWithConstant(x) && (!ok || s.Kind != StringLiteral) {
		p.printParenthesized(x)
		return
	}
	p.printExpr(x, levelPrimary)
}

func (p *printer) printCallee(fn Expr) {
	switch fn := fn.(type) {
	case *Operator:
		p.write(fn.Op)
	case *Embedded:
		p.write(fn.Value.String())
	case *Member:
		p.printParenthesized(fn) // x.f(y) would be a method call
	case *Func:
		p.write("{")
		printFunction(p, fn)
		p.write("}")
	default:
		p.printReceiver(fn)
	}
}

func (p *printer) printCall(x *Call) {
	args := x.Args
	_, named := x.Fn.(*Ident)
	switch {
	case printsInfix(x):
		p.printInfixCall(x)
		return
	case x.Style == MethodCall && named && len(args) > 0 && args[0].Name == "" && args[0].Value != nil:
		p.printReceiver(args[0].Value)
		p.write(".")
		args = args[1:]
	}
	p.printCallee(x.Fn)
	p.write("(")
	if x.Distinct {
		p.write("distinct ")
	}
	p.printArgs(args)
	p.write(")")
}

func (p *printer) printInfixCall(x *Call) {
	operand := func(x Expr) {
		switch x.(type) {
		case *Ident, *Literal, *VectorLit, *Member, *Macro, *Embedded:
			p.printExpr(x, levelPrimary)
		default:
			p.printParenthesized(x)
		}
	}
	if name, ok := x.Fn.(*Ident); ok && isPredicateName(name.Name) {
		operand = func(x Expr) { p.printExpr(x, levelCompare+1) }
	}
	operand(x.Args[0].Value)
	p.write(" ")
	p.printCallee(x.Fn)
	p.write(" ")
	operand(x.Args[1].Value)
}

func isPredicateName(name string) bool {
	level, known := wordLevel(name)
	return known && level == levelCompare
}

// printsInfix reports whether x parses back to the same tree when printed as an infix call.
func printsInfix(x *Call) bool {
	if x.Style != InfixCall || len(x.Args) != 2 || x.Args[0].Value == nil || x.Args[1].Value == nil {
		return false
	}
	switch fn := x.Fn.(type) {
	case *Ident:
		_, known := wordLevel(fn.Name)
		_, afterName := x.Args[0].Value.(*Ident)
		return known || afterName && isPlainName(fn.Name) && !takesOneArgument(fn.Name)
	case *Adverb:
		_, isOperator := fn.Fn.(*Operator)
		_, afterName := x.Args[0].Value.(*Ident)
		return isOperator && afterName
	}
	return false
}
