package lang

import "strings"

func printBlock(p *printer, body []Stmt) {
	p.printBraces(len(body), func(i int) { printStmt(p, body[i]) })
}

func printParams(p *printer, params []Param) {
	p.write("(")
	printList(&p.textWriter, params, func(param Param) {
		if param.Mutable {
			p.write("mutable ")
		}
		p.write(param.Name)
		if param.Default != nil {
			p.write("=")
			p.printElement(param.Default)
		}
	})
	p.write(")")
}

func printFunction(p *printer, f *Func) {
	for _, name := range f.Annotations {
		p.write("@", name)
		p.writeNewline()
	}
	p.write("def")
	if f.Aggregate {
		p.write("g")
	}
	p.write(" ", f.Name)
	printParams(p, f.Params)
	p.write(" ")
	if f.Name == "" && len(f.Body) == 1 {
		if result, ok := f.Body[0].(*Return); ok {
			p.write("{ ")
			printStmt(p, result)
			p.write(" }")
			return
		}
	}
	printBlock(p, f.Body)
}

func printStmt(p *printer, s Stmt) {
	switch s := s.(type) {
	case *ExprStmt:
		printExprStmt(p, s.X)
	case *Assign:
		printAssign(p, s)
	case *Def:
		printFunction(p, s.Func)
	case *Block:
		if s.Transaction {
			p.write("transaction ")
		}
		printBlock(p, s.Body)
	case *If:
		printIf(p, s)
	case *For:
		p.printKeyword("for ("+strings.Join(s.Names, ", ")+" in", s.X)
		p.write(") ")
		printBlock(p, s.Body)
	case *DoWhile:
		p.write("do ")
		printBlock(p, s.Body)
		p.printCondition(" while", s.Cond)
	case *Try:
		p.write("try ")
		printBlock(p, s.Body)
		p.write(" catch (", s.Name, ") ")
		printBlock(p, s.Catch)
	case *Timer:
		if p.write("timer"); s.Count != nil {
			p.printParenthesized(s.Count)
		}
		p.write(" ")
		printBlock(p, s.Body)
	case *Class:
		printClass(p, s)
	case *MapReduce:
		printMapReduce(p, s)
	default:
		printSimpleStmt(p, s)
	}
}

// printSimpleStmt prints a statement that contains no other statement.
func printSimpleStmt(p *printer, s Stmt) {
	switch s := s.(type) {
	case *Break:
		p.write("break")
	case *Continue:
		p.write("continue")
	case *Go:
		p.write("go")
	case *Return:
		p.printKeyword("return", s.X)
	case *Throw:
		p.printKeyword("throw", s.X)
	case *Assert:
		if p.write("assert "); s.Label != nil {
			p.printElement(s.Label)
			p.write(", ")
		}
		p.printExpr(s.Cond, levelLowest)
	case *Share:
		p.printKeyword("share", &Alias{X: s.X, Names: []string{s.Name}})
	case *Module:
		p.write("module ", s.Name)
	case *Use:
		if p.write("use "); s.Catalog {
			p.write("catalog ")
		}
		p.printName(s.Name)
	case *Include:
		p.write("#include ", quote(s.Path, '"'))
	case *Annotation:
		if p.write("@"); s.Args[0].Value == nil {
			p.write(s.Args[0].Name, ";")
		} else {
			p.printArgs(s.Args)
		}
	}
}

// printExprStmt parenthesizes an expression whose start would be parsed as a block, a print statement, or a
// continuation of the previous line.
func printExprStmt(p *printer, x Expr) {
	inner := printer{textWriter: textWriter{indent: p.indent}}
	inner.printExpr(x, levelLowest)
	if text := inner.String(); strings.HasPrefix(text, "{") || operatorLength(text+" ") > 0 && !strings.HasPrefix(text, "::") && !isOneOf(text[:1], "-!") {
		p.write("(", text, ")")
	} else {
		p.write(text)
	}
}

func printAssign(p *printer, s *Assign) {
	if s.Const {
		p.write("const ")
	}
	if s.Ref {
		p.write("&")
	}
	p.printElements(s.Targets)
	p.printKeyword(" "+s.Op+"=", s.Value)
}

func printIf(p *printer, s *If) {
	p.printCondition("if", s.Cond)
	p.write(" ")
	printBlock(p, s.Then)
	if len(s.Else) == 0 {
		return
	}
	p.write(" else ")
	if next, ok := s.Else[0].(*If); ok && len(s.Else) == 1 {
		printIf(p, next)
	} else {
		printBlock(p, s.Else)
	}
}

func printClass(p *printer, s *Class) {
	p.write("class ", s.Name, " ")
	if s.Base != "" {
		p.write(": ", s.Base, " ")
	}
	p.printBraces(len(s.Fields)+len(s.Methods), func(i int) {
		if i < len(s.Fields) {
			p.printKeyword(s.Fields[i].Name+" ::", s.Fields[i].Type)
		} else {
			printFunction(p, s.Methods[i-len(s.Fields)])
		}
	})
}

func printMapReduce(p *printer, s *MapReduce) {
	p.write("mapr ", s.Name)
	printParams(p, s.Params)
	p.write(" ")
	p.printBraces(len(s.Parts), func(i int) {
		last := len(s.Parts[i]) - 1
		p.printElements(s.Parts[i][:last])
		p.printKeyword(" ->", s.Parts[i][last])
	})
}
