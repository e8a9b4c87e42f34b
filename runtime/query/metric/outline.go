package metric

import (
	"slices"
	"strconv"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/analysis"
	"github.com/dosh-db/dosh/runtime/value"
)

// In an inlined function, a statement that is not an assignment, a branch or a loop over constants is outlined into a
// separate function, which the evaluator runs.

// liftExpr builds a function literal, query or metacode that references varying variables, by passing those as arguments.
func (b *builder) liftExpr(e lang.Expr) (*node, error) {
	literal, isFunction := e.(*lang.Func)
	body := []lang.Stmt{&lang.Return{Pos: e.Position(), X: e}}
	if isFunction {
		body = literal.Body
	}
	def := &lang.Func{Pos: e.Position(), Body: body}
	var args []*node
	for _, name := range b.resolver.getVaryingLocals(e) {
		def.Params, args = append(def.Params, lang.Param{Name: name, Mutable: true}), append(args, b.resolver.locals[name])
	}
	if isFunction {
		def.Params, def.Aggregate, def.Annotations = append(def.Params, literal.Params...), literal.Aggregate, literal.Annotations
	}
	fn, err := b.resolver.compileFunction(def)
	if err != nil {
		return nil, err
	}
	call := b.graph.newCall(def.Pos, fn, args)
	if isFunction {
		return b.buildOperation(&lang.Partial{Pos: call.Pos, Fn: call.Fn, Args: call.Args}, false)
	}
	return b.buildOperation(call, false)
}

// outlineStatements builds body as one call, and updates the variables that it modifies. If returns is set, body ends
// the function, and the call is its result.
func (in *inliner) outlineStatements(body []lang.Stmt, returns bool) (*node, error) {
	pos := body[0].Position()
	modified := in.resolver.findModifiedVariables(&lang.Block{Body: body})
	original := &lang.Block{Body: body}
	body = lang.RewriteStatements(body, func(e lang.Expr) lang.Expr { return in.hoistCall(e, modified) })
	modified = slices.DeleteFunc(modified, func(name string) bool {
		return in.resolver.locals[name] == nil && countReferences(in.resolver.inlinedFunc, name) == countReferences(original, name)
	})
	needsVectors := len(in.guards) > 0 && in.resolver.analyzeStatements(body...).NeedsVectors
	for _, guard := range slices.Backward(in.guards) {
		if needsVectors || !analysis.IsCheck(original.Body[0], in.resolver.resolveBuiltin) && guard.isStateful() {
			continue
		}
		guarded := &lang.If{Pos: pos, Cond: in.newTemporary(guard.condition), Then: body}
		if !guard.value {
			guarded.Then, guarded.Else = nil, body
		}
		body = []lang.Stmt{guarded}
	}
	if !returns {
		results := &lang.TupleLit{Pos: pos}
		for _, name := range modified {
			if results.Items = append(results.Items, &lang.Ident{Pos: pos, Name: name}); in.resolver.locals[name] == nil {
				in.resolver.locals[name] = in.graph.internConstant(pos, value.Null())
			}
		}
		result := &lang.Return{Pos: pos, X: results}
		if len(modified) == 1 {
			result.X = results.Items[0]
		}
		body = append(body, result)
	}
	def, args := in.resolver.wrapInFunction(body)
	fn, err := in.resolver.compileFunction(def)
	if err != nil {
		return nil, err
	}
	n, err := in.builder.buildOperation(in.graph.newCall(pos, fn, args), false)
	if err != nil || returns {
		return n, err
	}
	in.checks = append(in.checks, n)
	for i := 0; i < len(modified) && err == nil; i++ {
		in.resolver.locals[modified[i]], err = in.builder.buildPart(n, i, len(modified))
	}
	return nil, err
}

// countReferences counts the uses of name, other than as the variable of a for loop.
func countReferences(root lang.Node, name string) (count int) {
	lang.Walk(root, func(n lang.Node) bool {
		if ident, ok := n.(*lang.Ident); ok && ident.Name == name {
			count++
		}
		loop, isLoop := n.(*lang.For)
		return !isLoop || !slices.Contains(loop.Names, name)
	})
	return count
}

// hoistCall replaces a call that needs earlier rows or whole columns by a variable, if no variable in modified can affect it.
func (in *inliner) hoistCall(e lang.Expr, modified []string) lang.Expr {
	call, isCall := e.(*lang.Call)
	if !isCall || slices.ContainsFunc(lang.FreeNames(call), func(name string) bool { return slices.Contains(modified, name) }) {
		return nil
	}
	if instance := in.resolver.analyzeStatements(&lang.ExprStmt{Pos: call.Pos, X: call}); instance.Sequential == nil && !instance.NeedsVectors {
		return nil
	}
	n, err := in.builder.build(call, false)
	if err != nil {
		return nil // the entire statement is then rejected
	}
	return in.newTemporary(n)
}

// newTemporary binds n to a new variable, and returns a reference to it.
func (in *inliner) newTemporary(n *node) lang.Expr {
	name := temporaryPrefix + strconv.Itoa(n.id)
	in.resolver.locals[name] = n
	return &lang.Ident{Pos: n.expr.Position(), Name: name}
}
