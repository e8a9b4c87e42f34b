package lang

import "strings"

// Print returns the canonical text of a node, without comments. It parses back to the same tree, except that a call may
// have another CallStyle. The text is stored in format 1, in function sources, digests and state entry names, so it
// must not change.
func Print(n Node) string {
	var p printer
	switch n := n.(type) {
	case Stmt:
		printStmt(&p, n)
	case Expr:
		p.printExpr(n, levelLowest)
	}
	return p.String()
}

// Show prints x as DolphinDB's console shows metacode: like Print, but with parentheses around arithmetic inside a comparison.
func Show(x Expr) string {
	p := printer{parenthesizesComparisons: true}
	p.printExpr(x, levelLowest)
	return p.String()
}

// printer prints expressions. The functions in print_stmt.go and print_sql.go use it to print statements and SQL.
type printer struct {
	textWriter
	parenthesizesComparisons bool
}

// printElement prints a list element. A query is parenthesized, since it would consume the following commas.
func (p *printer) printElement(x Expr) {
	switch x := x.(type) {
	case nil:
	case *Alias, *TableAlias, *Operator, *Star:
		p.printExpr(x, levelLowest)
	default:
		p.printExpr(x, levelTernary)
	}
}

func (p *printer) printElements(list []Expr) { printList(&p.textWriter, list, p.printElement) }

func (p *printer) printArgs(args []Arg) {
	if len(args) == 1 && args[0].Name == "" && args[0].Value != nil {
		p.printExpr(args[0].Value, levelLowest)
		return
	}
	printList(&p.textWriter, args, func(a Arg) {
		if a.Name != "" {
			p.write(a.Name, "=")
		}
		p.printElement(a.Value)
	})
}

// precedenceOf returns the precedence level of the printed text of x.
func precedenceOf(x Expr) int {
	switch x := x.(type) {
	case *Binary:
		return operatorLevel(x.Op)
	case *Range:
		if x.Lo == nil || x.Hi == nil {
			return levelTernary
		}
		return levelRange
	case *Unary:
		return levelUnary
	case *Ternary, *Meta:
		return levelTernary
	case *Call:
		if !printsInfix(x) {
			return levelPrimary
		}
		if ident, ok := x.Fn.(*Ident); ok && isPredicateName(ident.Name) && ident.Name != "between" && ident.Name != "notBetween" {
			return levelCompare
		}
		return levelTernary
	case *Case:
		return levelPrimary
	case *Alias, *Operator, *TableAlias, *Join, SQL:
		return levelLowest
	}
	return levelPrimary
}

// printExpr prints x, in parentheses if its precedence is below level.
func (p *printer) printExpr(x Expr, level int) {
	if precedenceOf(x) < level {
		p.printParenthesized(x)
		return
	}
	switch x := x.(type) {
	case *Literal:
		p.printLiteral(x)
	case *Ident:
		p.printIdent(x.Name)
	case *VectorLit:
		p.printVector(x)
	case *TupleLit:
		p.printEnclosed("(", x.Items, ")")
	case *DictLit:
		p.printDict(x)
	case *Unary:
		p.printUnary(x)
	case *Binary:
		p.printBinary(x)
	case *Range:
		p.printRange(x)
	case *Ternary:
		p.printExpr(x.Cond, levelPrimary)
		p.write(" ? ")
		p.printExpr(x.Then, levelUnary)
		p.write(" : ")
		p.printExpr(x.Else, levelUnary)
	case *Call:
		p.printCall(x)
	case *Partial:
		p.printCallee(x.Fn)
		p.write("{")
		p.printArgs(x.Args)
		p.write("}")
	case *Operator:
		p.write(x.Op)
	case *Adverb:
		p.printCallee(x.Fn)
		p.write(":", x.Name, x.Rule)
	case *FuncRef:
		p.write("&", x.Name)
	case *Index:
		p.printReceiver(x.X)
		p.printEnclosed("[", x.Subscripts, "]")
	case *Member:
		p.printReceiver(x.X)
		p.write(".")
		p.printName(x.Name)
	case *Func:
		printFunction(p, x)
	case *Meta:
		p.write("< ")
		p.printExpr(x.X, levelLowest)
		p.write(" >")
	case *Alias:
		p.printAlias(x)
	case *Macro:
		p.printMacro(x)
	case *Embedded:
		p.write(x.Value.String())
	default:
		printSQL(p, x)
	}
}

func (p *printer) printParenthesized(x Expr) {
	p.write("(")
	p.printExpr(x, levelLowest)
	p.write(")")
}

func (p *printer) printEnclosed(open string, list []Expr, closer string) {
	p.write(open)
	p.printElements(list)
	p.write(closer)
}

// printsSpaced reports whether x parses back to the same tree when printed as 1 2 3.
func printsSpaced(x *VectorLit) bool {
	var last *Literal
	for _, item := range x.Items {
		literal, ok := item.(*Literal)
		if !ok || last != nil && strings.HasPrefix(literal.Text, "-") && literal.Kind != StringLiteral && !allowsSignedSuccessor(last) {
			return false
		}
		last = literal
	}
	return x.Spaced && len(x.Items) > 1
}

func (p *printer) printVector(x *VectorLit) {
	if !printsSpaced(x) {
		p.printEnclosed("[", x.Items, "]")
		return
	}
	words := mapSlice(x.Items, func(item Expr) string {
		if s := item.(*Literal); s.Kind == StringLiteral && s.Text != "" && wordLength(s.Text) == len(s.Text) {
			return "`" + s.Text
		}
		return Print(item)
	})
	for i, word := range words {
		if i > 0 && (word[0] != '`' || words[i-1][0] != '`') {
			p.write(" ")
		}
		if i > 0 && matchesPattern(words[i-1], "9999.99.99") && matchesPattern(word, "99:") {
			p.write(" ") // one space would make a single DATETIME
		}
		p.write(word)
	}
}

func (p *printer) printDict(x *DictLit) {
	p.write("{")
	for i, key := range x.Keys {
		if i > 0 {
			p.write(", ")
		}
		if _, ok := key.(*Literal); ok {
			p.printExpr(key, levelPrimary)
		} else {
			p.printParenthesized(key)
		}
		p.write(": ")
		p.printElement(x.Values[i])
	}
	p.write("}")
}

// startsWithConstant reports whether the text of x starts with a literal or a sign.
func startsWithConstant(x Expr) bool {
	switch x := x.(type) {
	case *Literal, *Embedded:
		return true
	case *VectorLit:
		return printsSpaced(x)
	}
	return false
}

func (p *printer) printUnary(x *Unary) {
	p.write(x.Op)
	if x.Op == "-" && startsWithConstant(x.X) {
		p.printParenthesized(x.X)
		return
	}
	p.printExpr(x.X, levelPrimary)
}

func (p *printer) printBinary(x *Binary) {
	level := operatorLevel(x.Op)
	left, right := level, level+1
	if level == levelCompare {
		left++ // a < b < c would chain
		if p.parenthesizesComparisons {
			left, right = levelRange, levelRange
		}
	}
	p.printExpr(x.X, left)
	p.write(" ", x.Op, " ")
	p.printExpr(x.Y, right)
}

func (p *printer) printRange(x *Range) {
	if x.Lo != nil {
		p.printExpr(x.Lo, levelRange)
		p.write(" ")
	}
	p.write(":")
	if x.Hi != nil {
		p.write(" ")
		p.printExpr(x.Hi, levelRange+1)
	}
}

func (p *printer) printAlias(x *Alias) {
	p.printExpr(x.X, levelTernary)
	p.write(" as ")
	switch {
	case x.Macro != nil:
		p.printMacro(x.Macro)
	case len(x.Names) == 1:
		p.printName(x.Names[0])
	default:
		names := mapSlice(x.Names, func(name string) Expr { return &Literal{Kind: StringLiteral, Text: name} })
		p.printVector(&VectorLit{Items: names, Spaced: true})
	}
}

// printKeyword prints a word and the expression after it, if there is one.
func (p *printer) printKeyword(word string, x Expr) {
	if p.write(word); x != nil {
		p.write(" ")
		p.printExpr(x, levelLowest)
	}
}

func (p *printer) printCondition(word string, x Expr) {
	p.write(word, " ")
	p.printParenthesized(x)
}
