package lang

import (
	"slices"
	"strings"
)

func lowerSingleExpression(l *lowerer, list []*statementSyntax) Expr {
	switch {
	case len(list) == 0:
		l.failExpected(len(l.tokens)-1, "a value")
	case len(list) > 1:
		l.failUnexpected(list[1].Pos.Offset)
	case list[0].Simple == nil || list[0].Simple.Op != nil:
		l.fail(list[0].Pos.Offset, "expected an expression, found a statement")
	}
	if left := list[0].Simple.Left; len(left) == 1 && len(l.tokens) == 2 && l.tokens[0].is("*") {
		return &Star{Pos: l.pos(0)}
	}
	return l.lowerValueList(list[0].Simple.Left)
}

// lowerStatements lowers a list, and attaches annotations such as @state to the function that follows them.
func lowerStatements(l *lowerer, list []*statementSyntax) []Stmt {
	var stmts []Stmt
	annotationCount := 0 // the number of bare annotations at the end of stmts
	for _, syntax := range list {
		s := lowerStatement(l, syntax)
		if def, ok := s.(*Def); ok && annotationCount > 0 {
			first := len(stmts) - annotationCount
			def.Func.Start = stmts[first].Position().Offset
			def.Func.Annotations = mapSlice(stmts[first:], func(s Stmt) string { return s.(*Annotation).Args[0].Name })
			stmts = stmts[:first]
		}
		if annotationCount++; syntax.Annotation == nil || !syntax.Annotation.Bare {
			annotationCount = 0
		}
		if s != nil {
			stmts = append(stmts, s)
		}
	}
	return stmts
}

// lowerBody lowers the body of an if, for or similar statement.
func lowerBody(l *lowerer, s *statementSyntax) []Stmt {
	switch {
	case s == nil:
		return nil
	case s.Block != nil && l.tokens[s.Pos.Offset].word == "block":
		return lowerStatements(l, s.Block.Statements)
	}
	return lowerStatements(l, []*statementSyntax{s})
}

// lowerStatement returns nil for the declaration of a function, which does nothing.
func lowerStatement(l *lowerer, s *statementSyntax) Stmt {
	tokenIndex := s.Pos.Offset
	pos := l.pos(tokenIndex)
	switch {
	case s.Simple != nil:
		return lowerSimpleStatement(l, pos, s.Simple)
	case s.If != nil:
		return &If{Pos: pos, Cond: l.lowerValue(s.If.Cond), Then: lowerBody(l, s.If.Then), Else: lowerBody(l, s.If.Else)}
	case s.Block != nil:
		return &Block{Pos: pos, Body: lowerStatements(l, s.Block.Statements), Transaction: l.tokens[tokenIndex].word == "transaction"}
	case s.Def != nil:
		if f := l.lowerFunction(s.Def); f != nil {
			return &Def{Pos: pos, Func: f}
		}
		return nil
	case s.Keyword != nil:
		return lowerKeywordStatement(l, tokenIndex, s.Keyword.Rest)
	case s.For != nil:
		return lowerFor(l, pos, s.For)
	case s.Do != nil:
		return &DoWhile{Pos: pos, Body: lowerBody(l, s.Do.Body), Cond: l.lowerValue(s.Do.Cond)}
	case s.Try != nil:
		return &Try{Pos: pos, Body: lowerBody(l, s.Try.Body), Name: l.text(s.Try.Name), Catch: lowerBody(l, s.Try.Catch)}
	case s.Timer != nil:
		return &Timer{Pos: pos, Count: l.lowerSubscript(s.Timer.Count), Body: lowerBody(l, s.Timer.Body)}
	case s.Class != nil:
		return lowerClass(l, pos, s.Class)
	case s.MapReduce != nil:
		return lowerMapReduce(l, tokenIndex, s.MapReduce)
	}
	return lowerAnnotation(l, tokenIndex, s.Annotation)
}

func lowerSimpleStatement(l *lowerer, pos Pos, s *simpleSyntax) Stmt {
	if s.Op != nil {
		return lowerAssign(l, s)
	}
	items := l.getItems(s.Left[0].First.X)
	isParenthesized := len(items) == 2 && items[1].opens("(") && len(s.Left) == 1
	if items[0].Text != "print" || len(items) == 1 || isParenthesized {
		return &ExprStmt{Pos: pos, X: l.lowerValueList(s.Left)}
	}
	args := append([]Arg{{Value: l.lowerSuffixes(l.lowerRest(items, 1), s.Left[0])}}, mapSlice(s.Left[1:], l.lowerArg)...)
	return &ExprStmt{Pos: pos, X: &Call{Pos: pos, Fn: &Ident{Pos: pos, Name: "print"}, Args: args, Style: PrefixCall}}
}

func lowerAssign(l *lowerer, s *simpleSyntax) *Assign {
	a := &Assign{Pos: l.pos(s.Op.Pos.Offset), Op: strings.TrimSuffix(l.text(*s.Op), "="), Targets: mapSlice(s.Left, l.lowerValue)}
	if tuple, ok := a.Targets[0].(*TupleLit); ok && len(a.Targets) == 1 && len(tuple.Items) > 0 {
		a.Targets = tuple.Items
	}
	for i, target := range a.Targets {
		switch target := target.(type) {
		case *Ident, *Index, *Member:
		case *FuncRef:
			a.Ref, a.Targets[i] = true, &Ident{Pos: target.Pos, Name: target.Name}
		default:
			failAt(target, "only a variable, an element or a member can be assigned to")
		}
	}
	a.Value = l.lowerValueList(s.Right)
	return a
}

// lowerKeywordStatement lowers a statement that is a keyword and the expressions after it.
func lowerKeywordStatement(l *lowerer, tokenIndex int, rest *simpleSyntax) Stmt {
	pos, word := l.pos(tokenIndex), l.tokens[tokenIndex].word
	switch {
	case word == "break":
		return &Break{pos}
	case word == "continue":
		return &Continue{pos}
	case word == "go":
		return &Go{pos}
	case rest == nil:
		return &Return{Pos: pos}
	case word == "const" && rest.Op == nil:
		l.fail(tokenIndex, "expected const name = value")
	case word == "const":
		a := lowerAssign(l, rest)
		a.Const = true
		return a
	case rest.Op != nil:
		l.failUnexpected(rest.Op.Pos.Offset)
	case word == "return":
		return &Return{Pos: pos, X: l.lowerValueList(rest.Left)}
	case word == "assert" && len(rest.Left) == 2:
		return &Assert{Pos: pos, Label: l.lowerValue(rest.Left[0]), Cond: l.lowerValue(rest.Left[1])}
	case len(rest.Left) > 1:
		l.failUnexpected(rest.Left[1].First.X.Segments[0].Pos.Offset - 1)
	}
	return lowerKeywordWithValue(l, tokenIndex, rest.Left[0])
}

func lowerKeywordWithValue(l *lowerer, tokenIndex int, v *valueSyntax) Stmt {
	switch pos, word := l.pos(tokenIndex), l.tokens[tokenIndex].word; word {
	case "throw":
		return &Throw{Pos: pos, X: l.lowerValue(v)}
	case "assert":
		x := l.lowerValue(v)
		if tuple, ok := x.(*TupleLit); ok && len(tuple.Items) == 2 {
			return &Assert{Pos: pos, Label: tuple.Items[0], Cond: tuple.Items[1]}
		}
		return &Assert{Pos: pos, Cond: x}
	case "share":
		alias, ok := l.lowerValue(v).(*Alias)
		if !ok || len(alias.Names) != 1 {
			l.fail(tokenIndex, "expected share table as name")
		}
		return &Share{Pos: pos, X: alias.X, Name: alias.Names[0]}
	case "module":
		return &Module{Pos: pos, Name: l.parseSingleName(l.getPlainItems(v))}
	case "#include":
		return &Include{Pos: pos, Path: l.parseSingleName(l.getPlainItems(v))}
	default:
		return &Use{Pos: pos, Name: l.parseSingleName(l.getPlainItems(v)), Catalog: word == "use catalog"}
	}
}

func lowerFor(l *lowerer, pos Pos, s *forSyntax) Stmt {
	loop := &For{Pos: pos}
	last := s.Head[len(s.Head)-1]
	for _, v := range s.Head[:len(s.Head)-1] {
		loop.Names = append(loop.Names, l.parseSingleName(l.getPlainItems(v)))
	}
	items := l.getItems(last.First.X)
	if !items[0].isName() || len(items) < 2 || !items[1].isWord("in") && !items[1].isOp(":") {
		l.fail(items[0].start, "expected for (name in values)")
	}
	loop.Names = append(loop.Names, items[0].Text)
	loop.X, loop.Body = l.lowerSuffixes(l.lowerRest(items, 2), last), lowerBody(l, s.Body)
	return loop
}

func lowerAnnotation(l *lowerer, tokenIndex int, s *annotationSyntax) Stmt {
	topic := strings.Trim(l.tokens[tokenIndex].Text, "@: \t\r\n")
	if s.Bare {
		if l.tokens[tokenIndex+1].role == roleEnd {
			l.failExpected(tokenIndex+1, "a function after @"+topic)
		}
		return &Annotation{Pos: l.pos(tokenIndex), Args: []Arg{{Name: topic}}}
	}
	args := mapSlice(s.Args, l.lowerArg)
	if slices.ContainsFunc(args, func(a Arg) bool { return a.Name == "" }) {
		l.fail(tokenIndex, "expected an annotation of the form @topic:name=value")
	}
	args[0].Name = topic + ":" + args[0].Name
	return &Annotation{Pos: l.pos(tokenIndex), Args: args}
}

func lowerClass(l *lowerer, pos Pos, s *classSyntax) Stmt {
	class := &Class{Pos: pos, Name: l.text(s.Name)}
	if s.Base != nil {
		class.Base = l.text(*s.Base)
	}
	for _, member := range s.Body.Statements {
		switch {
		case member.Def != nil:
			if f := l.lowerFunction(member.Def); f != nil {
				class.Methods = append(class.Methods, f)
			}
		case member.Simple != nil && member.Simple.Op == nil && len(member.Simple.Left) == 1:
			class.Fields = append(class.Fields, lowerField(l, l.getPlainItems(member.Simple.Left[0])))
		case member.Annotation == nil:
			l.failExpected(member.Pos.Offset, "an attribute or a method")
		}
	}
	return class
}

// lowerField lowers "name :: TYPE". Without spaces, the scanner reads "::" as a module separator.
func lowerField(l *lowerer, items []item) ColumnDef {
	pos := l.pos(items[0].start)
	name, typeName, hasSeparator := strings.Cut(items[0].Text, "::")
	rest := items[1:]
	if !hasSeparator && len(rest) > 0 {
		typeName, hasSeparator = strings.CutPrefix(rest[0].Text, "::")
		rest = rest[1:]
	}
	if !hasSeparator || !items[0].isName() || typeName == "" && len(rest) == 0 {
		l.fail(items[0].start, "expected an attribute of the form name :: TYPE")
	}
	if typeName == "" {
		return ColumnDef{Pos: pos, Name: name, Type: l.lowerExpr(rest)}
	}
	var typ Expr = &Ident{Pos: pos, Name: typeName}
	if len(rest) > 0 {
		p := &precedenceParser{lowerer: l, items: rest}
		if typ = p.parsePostfix(typ); p.hasNext() {
			typ = newPrefixCall(pos, typ, l.lowerExpr(rest[p.nextIndex:]))
		}
	}
	return ColumnDef{Pos: pos, Name: name, Type: typ}
}

// lowerMapReduce lowers mapr f(x) { mappers -> reducer; ... }. Each part ends with its reducer.
func lowerMapReduce(l *lowerer, tokenIndex int, s *functionSyntax) Stmt {
	const usage = "expected mapr name(x) { mapper(x) -> reducer }"
	if s.Block == nil || s.Name == nil {
		l.fail(s.EndPos.Offset, usage)
	}
	m := &MapReduce{Pos: l.pos(tokenIndex), Name: l.text(*s.Name), Params: mapSlice(s.Params, l.lowerParam)}
	for _, part := range s.Block.Statements {
		if part.Simple == nil || part.Simple.Op != nil {
			l.fail(part.Pos.Offset, usage)
		}
		values := part.Simple.Left
		last := l.getPlainItems(values[len(values)-1])
		arrow := indexOfOp(last, "->")
		if arrow <= 0 {
			l.fail(part.Pos.Offset, usage)
		}
		m.Parts = append(m.Parts, append(mapSlice(values[:len(values)-1], l.lowerValue), l.lowerExpr(last[:arrow]), l.lowerRest(last, arrow+1)))
	}
	return m
}
