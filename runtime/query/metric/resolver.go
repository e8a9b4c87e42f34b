package metric

import (
	"cmp"
	"slices"
	"strings"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/analysis"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

// resolver resolves the names in the expression being built, and classifies its operations (classify.go).
type resolver struct {
	th      *interp.Thread
	graph   *nodeGraph
	checker *typeChecker
	// isRepeated is set if the plan is evaluated more than once.
	isRepeated bool

	scope   interp.Scope
	aliases map[string]*node // of earlier items, in lower case
	// locals holds the variables of inlinedFunc, the function being inlined, in which columns are not visible.
	locals      map[string]*node
	inlinedFunc *lang.Func
}

// localScope exposes the constant variables of the function being inlined to code that is compiled inside it.
type localScope struct {
	resolver *resolver
	outer    interp.Scope
}

func (s localScope) Lookup(name string) (value.Value, bool) {
	if local := s.resolver.locals[name]; local != nil && local.kind == constantNode {
		return local.constant, true
	}
	return s.outer.Lookup(name)
}

func (r *resolver) setAlias(name string, n *node) {
	if r.aliases == nil {
		r.aliases = map[string]*node{}
	}
	r.aliases[strings.ToLower(name)] = n
}

// findNode returns the node of the column, alias or local variable name, or nil.
func (r *resolver) findNode(name *lang.Ident) *node {
	if r.locals != nil {
		return r.locals[name.Name]
	}
	index := r.graph.input.Index(name.Name)
	if index < 0 {
		return r.aliases[strings.ToLower(name.Name)]
	}
	lower := strings.ToLower(name.Name)
	return r.graph.internNode("column "+lower, &node{kind: columnNode, index: index, expr: &lang.Ident{Pos: name.Pos, Name: lower}})
}

func (r *resolver) isInput(name string) bool {
	if r.locals != nil {
		return r.locals[name] != nil
	}
	return r.graph.input.Index(name) >= 0 || r.aliases != nil && r.aliases[strings.ToLower(name)] != nil
}

// resolveFunction returns the function that e names, or nil if it is known only at run time.
func (r *resolver) resolveFunction(e lang.Expr) interp.Function {
	var x value.Value
	switch e := e.(type) {
	case *lang.Ident:
		if local := r.locals[e.Name]; local != nil {
			x = local.constant
		} else {
			x, _ = r.th.Resolve(e.Name, r.scope)
		}
		if _, ok := value.As[interp.Function](x); !ok {
			fn, _ := r.th.LookupFunction(e.Name)
			return fn
		}
	case *lang.FuncRef:
		fn, _ := r.th.LookupFunction(e.Name)
		return fn
	case *lang.Embedded:
		if n := getEmbeddedNode(e); n != nil {
			x = n.constant
		} else {
			x, _ = r.th.Eval(e, r.scope)
		}
	}
	fn, _ := value.As[interp.Function](x)
	return fn
}

func (r *resolver) resolveBuiltin(callee lang.Expr) *interp.Builtin {
	builtin, _ := r.resolveFunction(callee).(*interp.Builtin)
	return builtin
}

// resolvePrefixCalls converts a call such as "sum abs x" to ordinary calls.
func (r *resolver) resolvePrefixCalls(e lang.Expr) lang.Expr {
	return cmp.Or(interp.ResolveBracketlessCall(e, func(e lang.Expr) bool {
		name, ok := e.(*lang.Ident)
		if !ok || r.isInput(name.Name) {
			return false
		}
		x, _ := r.th.Resolve(name.Name, r.scope)
		return x.Type() == value.FunctionDef
	}), e)
}

// getVaryingLocals returns the non-constant local variables that e references.
func (r *resolver) getVaryingLocals(e lang.Expr) []string {
	return slices.DeleteFunc(lang.FreeNames(e), func(name string) bool { return r.locals[name] == nil || r.locals[name].kind == constantNode })
}

func (r *resolver) isMutableParameter(name string) bool {
	return r.inlinedFunc != nil && slices.ContainsFunc(r.inlinedFunc.Params, func(p lang.Param) bool { return p.Mutable && p.Name == name })
}

func (r *resolver) compileFunction(def *lang.Func) (*interp.Func, error) {
	x, err := r.th.Eval(def, r.scope)
	fn, _ := value.As[*interp.Func](x)
	return fn, err
}

// findModifiedVariables returns the variables that s may assign or modify in place.
func (r *resolver) findModifiedVariables(s lang.Stmt) []string {
	names := interp.AssignedNames([]lang.Stmt{s})
	add := func(targets ...lang.Expr) {
		for _, target := range targets {
			if target == nil {
				continue
			}
			if referenced := lang.FreeNames(target); len(referenced) > 0 && r.locals[referenced[0]] != nil && !slices.Contains(names, referenced[0]) {
				names = append(names, referenced[0])
			}
		}
	}
	lang.Walk(s, func(n lang.Node) bool {
		switch n := n.(type) {
		case *lang.Assign:
			add(n.Targets...)
		case *lang.Insert:
			add(n.Table)
		case *lang.Update:
			add(n.Table)
		case *lang.Delete:
			add(n.Table)
		case *lang.Call:
			fn := r.resolveFunction(n.Fn)
			for i := 0; fn != nil && i < min(len(n.Args), len(fn.Signature())); i++ {
				if fn.Signature()[i].Mutable || i == 0 && interp.HasTrait(fn, interp.Mutates) {
					add(n.Args[i].Value)
				}
			}
		}
		return true
	})
	return names
}

// wrapInFunction returns body as a function of the variables that it references, and the nodes of those variables.
func (r *resolver) wrapInFunction(body []lang.Stmt) (*lang.Func, []*node) {
	def := &lang.Func{Pos: body[0].Position()}
	var args []*node
	modified := r.findModifiedVariables(&lang.Block{Body: body})
	for _, name := range lang.FreeNames(&lang.Func{Body: body}) {
		if r.locals[name] == nil {
			continue
		}
		// The body gets a copy, since other nodes read the same column.
		input := &lang.Ident{Pos: def.Pos, Name: inputPrefix + name}
		def.Params, args = append(def.Params, lang.Param{Name: input.Name}), append(args, r.locals[name])
		var source lang.Expr = input
		if slices.Contains(modified, name) && r.locals[name].typ.Contains(isReference) && !r.isMutableParameter(name) {
			source = &lang.Call{Pos: def.Pos, Fn: &lang.FuncRef{Pos: def.Pos, Name: "::deepCopy"}, Args: lang.PositionalArgs(input)}
		}
		def.Body = append(def.Body, &lang.Assign{Pos: def.Pos, Targets: []lang.Expr{&lang.Ident{Pos: def.Pos, Name: name}}, Value: source})
	}
	def.Body = append(def.Body, body...)
	return def, args
}

// isReference reports whether assigning a value of this type shares it.
func isReference(t types.Type) bool { return t.Form >= types.Set }

// analyzeStatements analyzes statements of the function being inlined.
func (r *resolver) analyzeStatements(body ...lang.Stmt) *analysis.Instance {
	if len(body) == 0 {
		return &analysis.Instance{}
	}
	def, args := r.wrapInFunction(body)
	fn, err := r.compileFunction(def)
	if err != nil {
		return &analysis.Instance{} // building them reports it
	}
	return r.checker.analyzeCall(fn, args).Callees[fn.Def][0]
}

// isStateful reports whether body calls a function that depends on earlier rows.
func (r *resolver) isStateful(body ...lang.Stmt) bool {
	return r.analyzeStatements(body...).Sequential != nil
}
