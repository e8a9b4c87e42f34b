package lang

import "slices"

// Walk calls visit for n and, where it returns true, for each child in source order.
func Walk(n Node, visit func(Node) bool) {
	if n != nil && visit(n) {
		visitChildren(n, func(child Node) { Walk(child, visit) })
	}
}

// Contains reports whether match holds for n or any node in it. It does not enter the functions inside n.
func Contains(n Node, match func(Node) bool) (found bool) {
	Walk(n, func(child Node) bool {
		_, isFunc := child.(*Func)
		found = found || match(child)
		return !found && (!isFunc || child == n)
	})
	return found
}

// Rewrite returns a copy of e. Where replace returns a node, that node replaces the whole subtree. Functions are shared
// with e, not entered.
func Rewrite(e Expr, replace func(Expr) Expr) Expr {
	if e == nil {
		return nil
	}
	if replacement := replace(e); replacement != nil {
		return replacement
	}
	m := mapper{copies: true, apply: func(child Expr) Expr { return Rewrite(child, replace) }}
	return m.mapChildren(e)
}

// FreeNames lists the names of variables, functions and macros that e references, in order of first reference, except
// the parameters of its functions.
func FreeNames(e Expr) []string {
	var names []string
	excluded := map[string]int{} // names that are bound here, or already listed
	addName := func(name string) {
		if excluded[name] == 0 {
			excluded[name]++
			names = append(names, name)
		}
	}
	var visit func(Node) bool
	visit = func(n Node) bool {
		switch n := n.(type) {
		case *Ident:
			addName(n.Name)
		case *Macro:
			addName(n.Name)
		case *Func:
			for _, p := range n.Params {
				excluded[p.Name]++
			}
			visitChildren(n, func(child Node) { Walk(child, visit) })
			for _, p := range n.Params {
				excluded[p.Name]--
			}
			return false
		}
		return true
	}
	Walk(e, visit)
	return names
}

// mapper enumerates the children of an expression, once for both uses: to
// visit them, and to copy the node with each child replaced. Unless copies is
// set it writes nothing, so trees may be walked from many goroutines.
type mapper struct {
	apply  func(Expr) Expr
	copies bool
}

func cloneIfCopying[T any](m mapper, n *T) *T {
	if !m.copies {
		return n
	}
	clone := *n
	return &clone
}

func mapEach[T any](m mapper, list *[]T, mapItem func(*T)) {
	if m.copies {
		*list = slices.Clone(*list)
	}
	for i := range *list {
		mapItem(&(*list)[i])
	}
}

// mapTyped maps a child of a fixed type, and ignores a replacement of another type.
func mapTyped[T Expr](m mapper, child *T) {
	if replacement, ok := m.apply(*child).(T); ok && m.copies {
		*child = replacement
	}
}

func (m mapper) mapExprs(children ...*Expr) {
	for _, child := range children {
		if *child == nil {
			continue
		}
		if replacement := m.apply(*child); m.copies {
			*child = replacement
		}
	}
}

func (m mapper) mapLists(lists ...*[]Expr) {
	for _, list := range lists {
		mapEach(m, list, func(x *Expr) { m.mapExprs(x) })
	}
}

// mapPairs maps two lists of equal length, alternating between them.
func (m mapper) mapPairs(first, second *[]Expr) {
	if m.copies {
		*first, *second = slices.Clone(*first), slices.Clone(*second)
	}
	for i := range *first {
		m.mapExprs(&(*first)[i], &(*second)[i])
	}
}

func (m mapper) mapArgs(args *[]Arg) { mapEach(m, args, func(a *Arg) { m.mapExprs(&a.Value) }) }

func (m mapper) mapSortKeys(keys *[]Order) { mapEach(m, keys, func(o *Order) { m.mapExprs(&o.X) }) }

func (m mapper) mapColumnDef(c *ColumnDef) {
	m.mapExprs(&c.Type)
	m.mapArgs(&c.Options)
}

// editNode runs change on n, or on a copy of it.
func editNode[T any](m mapper, n *T, change func(*T)) *T {
	n = cloneIfCopying(m, n)
	change(n)
	return n
}

func (m mapper) mapChildren(e Expr) Expr {
	switch n := e.(type) {
	case *VectorLit:
		return editNode(m, n, func(n *VectorLit) { m.mapLists(&n.Items) })
	case *TupleLit:
		return editNode(m, n, func(n *TupleLit) { m.mapLists(&n.Items) })
	case *DictLit:
		return editNode(m, n, func(n *DictLit) { m.mapPairs(&n.Keys, &n.Values) })
	case *Unary:
		return editNode(m, n, func(n *Unary) { m.mapExprs(&n.X) })
	case *Binary:
		return editNode(m, n, func(n *Binary) { m.mapExprs(&n.X, &n.Y) })
	case *Range:
		return editNode(m, n, func(n *Range) { m.mapExprs(&n.Lo, &n.Hi) })
	case *Ternary:
		return editNode(m, n, func(n *Ternary) { m.mapExprs(&n.Cond, &n.Then, &n.Else) })
	case *Call:
		return editNode(m, n, func(n *Call) { m.mapExprs(&n.Fn); m.mapArgs(&n.Args) })
	case *Partial:
		return editNode(m, n, func(n *Partial) { m.mapExprs(&n.Fn); m.mapArgs(&n.Args) })
	case *Adverb:
		return editNode(m, n, func(n *Adverb) { m.mapExprs(&n.Fn) })
	case *Index:
		return editNode(m, n, func(n *Index) { m.mapExprs(&n.X); m.mapLists(&n.Subscripts) })
	case *Member:
		return editNode(m, n, func(n *Member) { m.mapExprs(&n.X) })
	case *Meta:
		return editNode(m, n, func(n *Meta) { m.mapExprs(&n.X) })
	case *Alias:
		return editNode(m, n, func(n *Alias) {
			if m.mapExprs(&n.X); n.Macro != nil {
				mapTyped(m, &n.Macro)
			}
		})
	}
	return m.mapSQLChildren(e)
}

func (m mapper) mapSQLChildren(e Expr) Expr {
	switch n := e.(type) {
	case *Select:
		return editNode(m, n, func(n *Select) {
			mapEach(m, &n.With, func(t *CommonTable) { m.mapExprs(&t.Query) })
			m.mapLists(&n.Columns)
			m.mapExprs(&n.From)
			m.mapLists(&n.Where, &n.GroupBy, &n.CGroupBy, &n.ContextBy)
			m.mapSortKeys(&n.CSort)
			m.mapLists(&n.PivotBy)
			m.mapExprs(&n.Having)
			m.mapSortKeys(&n.OrderBy)
			m.mapExprs(&n.Offset, &n.Limit)
		})
	case *Union:
		return editNode(m, n, func(n *Union) { m.mapExprs(&n.Left, &n.Right) })
	case *Insert:
		return editNode(m, n, func(n *Insert) {
			m.mapExprs(&n.Table)
			mapEach(m, &n.Rows, func(row *[]Expr) { m.mapLists(row) })
			m.mapExprs(&n.Query)
		})
	case *Update:
		return editNode(m, n, func(n *Update) {
			m.mapExprs(&n.Table)
			mapEach(m, &n.Set, func(s *ColumnAssignment) { m.mapExprs(&s.Column, &s.Value) })
			m.mapExprs(&n.From)
			m.mapLists(&n.Where, &n.ContextBy)
			m.mapSortKeys(&n.CSort)
			m.mapExprs(&n.Having)
		})
	case *Delete:
		return editNode(m, n, func(n *Delete) { m.mapExprs(&n.Table, &n.From); m.mapLists(&n.Where) })
	case *CreateDatabase:
		return editNode(m, n, func(n *CreateDatabase) { m.mapExprs(&n.Name); m.mapLists(&n.PartitionBy); m.mapArgs(&n.Options) })
	case *CreateTable:
		return editNode(m, n, func(n *CreateTable) {
			m.mapExprs(&n.Name)
			mapEach(m, &n.Columns, m.mapColumnDef)
			m.mapLists(&n.PartitionBy)
			m.mapArgs(&n.Options)
		})
	case *AlterTable:
		return editNode(m, n, func(n *AlterTable) { m.mapExprs(&n.Table); m.mapColumnDef(&n.Column) })
	case *Drop:
		return editNode(m, n, func(n *Drop) { m.mapExprs(&n.Name) })
	case *TableAlias:
		return editNode(m, n, func(n *TableAlias) { m.mapExprs(&n.X) })
	case *Join:
		return editNode(m, n, func(n *Join) { m.mapExprs(&n.Left, &n.Right, &n.On) })
	case *Case:
		return editNode(m, n, func(n *Case) { m.mapExprs(&n.Subject); m.mapPairs(&n.Whens, &n.Thens); m.mapExprs(&n.Else) })
	case *Over:
		return editNode(m, n, func(n *Over) {
			mapTyped(m, &n.Call)
			m.mapLists(&n.PartitionBy)
			m.mapSortKeys(&n.OrderBy)
			m.mapExprs(&n.From.Offset, &n.To.Offset)
		})
	}
	return e
}

// visitChildren calls visit for the direct children of any node.
func visitChildren(n Node, visit func(Node)) {
	m := mapper{apply: func(child Expr) Expr { visit(child); return child }}
	visitBodies := func(lists ...[]Stmt) {
		for _, list := range lists {
			for _, s := range list {
				visit(s)
			}
		}
	}
	switch n := n.(type) {
	case *Func:
		mapEach(m, &n.Params, func(p *Param) { m.mapExprs(&p.Default) })
		visitBodies(n.Body)
	case Expr:
		m.mapChildren(n)
	case *ExprStmt:
		m.mapExprs(&n.X)
	case *Assign:
		m.mapLists(&n.Targets)
		m.mapExprs(&n.Value)
	case *Def:
		visit(n.Func)
	case *Block:
		visitBodies(n.Body)
	case *If:
		m.mapExprs(&n.Cond)
		visitBodies(n.Then, n.Else)
	case *For:
		m.mapExprs(&n.X)
		visitBodies(n.Body)
	case *DoWhile:
		visitBodies(n.Body)
		m.mapExprs(&n.Cond)
	case *Return:
		m.mapExprs(&n.X)
	case *Try:
		visitBodies(n.Body, n.Catch)
	case *Throw:
		m.mapExprs(&n.X)
	case *Assert:
		m.mapExprs(&n.Label, &n.Cond)
	case *Timer:
		m.mapExprs(&n.Count)
		visitBodies(n.Body)
	case *Share:
		m.mapExprs(&n.X)
	case *Annotation:
		m.mapArgs(&n.Args)
	case *Class:
		mapEach(m, &n.Fields, m.mapColumnDef)
		mapEach(m, &n.Methods, func(f **Func) { visit(*f) })
	case *MapReduce:
		mapEach(m, &n.Parts, func(part *[]Expr) { m.mapLists(part) })
	}
}

// RewriteStatements returns a copy of statements with Rewrite applied to each of their expressions.
func RewriteStatements(body []Stmt, replace func(Expr) Expr) []Stmt {
	m := mapper{copies: true, apply: func(e Expr) Expr { return Rewrite(e, replace) }}
	rewriteBlocks := func(lists ...*[]Stmt) {
		for _, list := range lists {
			*list = RewriteStatements(*list, replace)
		}
	}
	mapEach(m, &body, func(stmt *Stmt) {
		switch s := (*stmt).(type) {
		case *ExprStmt:
			*stmt = editNode(m, s, func(s *ExprStmt) { m.mapExprs(&s.X) })
		case *Assign:
			*stmt = editNode(m, s, func(s *Assign) { m.mapLists(&s.Targets); m.mapExprs(&s.Value) })
		case *Block:
			*stmt = editNode(m, s, func(s *Block) { rewriteBlocks(&s.Body) })
		case *If:
			*stmt = editNode(m, s, func(s *If) { m.mapExprs(&s.Cond); rewriteBlocks(&s.Then, &s.Else) })
		case *For:
			*stmt = editNode(m, s, func(s *For) { m.mapExprs(&s.X); rewriteBlocks(&s.Body) })
		case *DoWhile:
			*stmt = editNode(m, s, func(s *DoWhile) { rewriteBlocks(&s.Body); m.mapExprs(&s.Cond) })
		case *Return:
			*stmt = editNode(m, s, func(s *Return) { m.mapExprs(&s.X) })
		case *Try:
			*stmt = editNode(m, s, func(s *Try) { rewriteBlocks(&s.Body, &s.Catch) })
		case *Throw:
			*stmt = editNode(m, s, func(s *Throw) { m.mapExprs(&s.X) })
		case *Assert:
			*stmt = editNode(m, s, func(s *Assert) { m.mapExprs(&s.Cond) })
		}
	})
	return body
}
