package interp

import (
	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/value"
)

// codeInspector analyzes the code that is reachable from values, without running it. It has no state of its own.
type codeInspector struct{ resolver *nameResolver }

// codeTree is the syntax tree of a script function or of metacode, with the scope and namespace of its names.
type codeTree struct {
	root      lang.Node
	scope     Scope
	namespace *namespace
}

// codeVisitor is one analysis of reachable code.
type codeVisitor interface {
	// visitValue reports whether to traverse what x holds. pos is where code refers to x, if it does.
	visitValue(x value.Value, pos lang.Pos) bool
	// enterTree returns the function to call for each node, which returns false to skip the node.
	enterTree(tree codeTree) func(lang.Node) bool
	// visitTooDeep replaces visitValue at a depth above value.MaxDepth, which a cycle of containers reaches.
	visitTooDeep(pos lang.Pos)
}

// codeWalker traverses, depth first, the code that values can reach: through containers,
// partial applications, defaults, embedded values, captured variables and callees.
type codeWalker struct {
	resolver    *nameResolver
	visitor     codeVisitor
	depth       int
	visitedCode map[value.Object]bool
	containers  value.IdentityIndex
	// isComplete records, by index in containers, which have been traversed completely.
	isComplete []bool
}

func (i codeInspector) walkReachable(visitor codeVisitor, roots ...value.Value) {
	w := &codeWalker{resolver: i.resolver, visitor: visitor, visitedCode: map[value.Object]bool{}}
	w.walkValues(roots, lang.Pos{})
}

func (w *codeWalker) walkValues(values []value.Value, pos lang.Pos) {
	w.depth++
	for _, x := range values {
		if w.depth > value.MaxDepth {
			w.visitor.visitTooDeep(pos)
		} else if w.visitor.visitValue(x, pos) {
			w.walkContents(x, pos)
		}
	}
	w.depth--
}

func (w *codeWalker) walkContents(x value.Value, pos lang.Pos) {
	switch code := x.Object().(type) {
	case *Func:
		if w.markVisited(code) {
			w.walkTree(codeTree{code.Def, code.Scope(), code.namespace})
			for _, slot := range code.sharedDefaults {
				w.walkValues([]value.Value{*slot.value}, pos)
			}
		}
	case *Code:
		if w.markVisited(code) {
			w.walkTree(codeTree{code.Expr, w.resolver.ScopeOf(code), w.resolver.currentNamespace()})
		}
	case *Partial:
		if w.markVisited(code) {
			w.walkValues(append(code.FixedArgs(), value.NewObject(code.Fn)), pos)
		}
	default:
		w.walkContainer(x, pos)
	}
}

func (w *codeWalker) markVisited(code value.Object) (isNew bool) {
	isNew = !w.visitedCode[code]
	w.visitedCode[code] = true
	return isNew
}

func (w *codeWalker) walkContainer(x value.Value, pos lang.Pos) {
	if x.Table() == nil && (x.IsScalar() || x.Type() != value.Any) {
		return
	}
	id, added := w.containers.Add(x)
	if added {
		w.isComplete = append(w.isComplete, false)
	}
	if w.isComplete[id] {
		return
	}
	var columns []*value.Vector
	switch {
	case x.Table() != nil:
		columns = x.Table().Columns()
	case x.Dict() != nil:
		columns = []*value.Vector{x.Dict().Values()}
	default:
		columns = []*value.Vector{value.AsVector(x)}
	}
	for _, column := range columns {
		if column.Type() == value.Any {
			w.walkValues(value.Data[value.Value](column), pos)
		}
	}
	w.isComplete[id] = true
}

func (w *codeWalker) walkTree(tree codeTree) {
	visitNode := w.visitor.enterTree(tree)
	walkName := func(name string, pos lang.Pos) {
		if x, ok := tree.scope.Lookup(name); ok {
			w.walkValues([]value.Value{x}, pos)
		}
	}
	lang.Walk(tree.root, func(n lang.Node) bool {
		if !visitNode(n) {
			return false
		}
		switch n := n.(type) {
		case *lang.Embedded:
			w.walkValues([]value.Value{embeddedValue(n)}, lang.Pos{})
		case *lang.Ident:
			walkName(n.Name, n.Pos)
		case *lang.Macro:
			walkName(n.Name, n.Pos)
		}
		return true
	})
}

// findMutatedTargets returns the expressions whose values a statement mutates in place.
func findMutatedTargets(n lang.Node) (targets []lang.Expr) {
	switch n := n.(type) {
	case *lang.Assign:
		for _, target := range n.Targets {
			if _, isVariable := target.(*lang.Ident); !isVariable {
				targets = append(targets, target)
			}
		}
	case *lang.Insert:
		targets = append(targets, n.Table)
	case *lang.Update:
		targets = append(targets, n.Table)
	case *lang.Delete:
		targets = append(targets, n.Table)
	case *lang.AlterTable:
		targets = append(targets, n.Table)
	}
	return targets
}
