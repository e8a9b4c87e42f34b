package analysis

import (
	"slices"
	"strings"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

// function is a function definition with its names resolved.
type function struct {
	def *lang.Func
	// scope resolves the names that are not variables. It may be nil.
	scope interp.Scope
	// variables lists the parameters and assigned names, and captures the names captured from the enclosing function.
	variables, captures []string
	literals            map[*lang.Func]*function

	instances     []*Instance
	instanceCount int
}

// FuncName implements the Code of a types.Closure.
func (fn *function) FuncName() string {
	if fn.def.Name == "" {
		return "lambda"
	}
	return fn.def.Name
}

// Signature returns the parameters.
func (fn *function) Signature() []interp.Param {
	params := make([]interp.Param, len(fn.def.Params))
	for i, p := range fn.def.Params {
		params[i] = interp.Param{Name: p.Name, Optional: p.Default != nil, Mutable: p.Mutable}
	}
	return params
}

func (fn *function) declares(name string) bool {
	return slices.Contains(fn.variables, name) || slices.Contains(fn.captures, name)
}

func newFunction(def *lang.Func, scope interp.Scope) *function {
	fn := &function{def: def, scope: scope, variables: interp.AssignedNames(def.Body)}
	for _, p := range def.Params {
		fn.variables = append(fn.variables, p.Name)
	}
	return fn
}

func (a *Analyzer) resolveFunction(fn *interp.Func) *function {
	if a.functions[fn] == nil {
		a.functions[fn] = newFunction(fn.Def, fn.Scope())
	}
	return a.functions[fn]
}

// resolveLiteral resolves a function that is nested in fn.
func (fn *function) resolveLiteral(def *lang.Func) *function {
	if inner := fn.literals[def]; inner != nil {
		return inner
	}
	inner := newFunction(def, fn.scope)
	inner.captures = slices.DeleteFunc(lang.FreeNames(def), func(name string) bool { return !fn.declares(name) })
	if fn.literals == nil {
		fn.literals = map[*lang.Func]*function{}
	}
	fn.literals[def] = inner
	return inner
}

// Constant returns the type of a value that the code holds. The content of a dictionary, set or table is not treated as constant.
func Constant(x value.Value) types.Type { return withoutReferences(types.Of(x)) }

func withoutReferences(t types.Type) types.Type {
	if t.Form >= types.Set {
		return t.WithoutConstants()
	}
	if t.IsTuple() && t.Contains(func(part types.Type) bool { return part.Form >= types.Set }) {
		t.Const, t.IsConst = value.Value{}, false
	}
	return t.MapItems(withoutReferences)
}

// nameScope resolves the names in one function that are not its variables.
type nameScope struct {
	thread   *interp.Thread
	function *function
	// relations holds the tables of the enclosing queries.
	relations []relation
}

// lookupOuter resolves a name that is neither a variable nor a column.
func (s *nameScope) lookupOuter(name string) (types.Type, bool) {
	if s.function.scope != nil {
		if x, ok := s.function.scope.Lookup(name); ok {
			return Constant(x), true
		}
	}
	if x, ok := interp.LookupConstant(name); ok {
		return types.Of(x), true
	}
	if _, isShared := s.thread.Session.Host.Shared(name); isShared && s.thread.Graph == nil {
		return types.Dynamic, true
	}
	return s.lookupFunction(name)
}

func (s *nameScope) findBuiltin(name string) *interp.Builtin {
	return s.thread.Session.Host.Registry.Lookup(name)
}

// lookupFunction returns the function called name, even if a variable shadows it.
func (s *nameScope) lookupFunction(name string) (types.Type, bool) {
	if s.function.scope != nil {
		if x, _ := s.function.scope.Lookup(name); x.Type() == value.FunctionDef && x.IsScalar() {
			return types.Of(x), true
		}
	}
	b := s.findBuiltin(name)
	if b == nil && len(s.relations) > 0 {
		b = s.findBuiltin(strings.ToLower(name)) // SQL allows COUNT(*)
	}
	if b != nil {
		return types.Of(value.NewObject(b)), true
	}
	if fn, ok := s.thread.LookupFunction(name); ok {
		return types.Of(value.NewObject(fn)), true
	}
	return types.Dynamic, false
}

func (s *nameScope) findCalledBuiltin(callee lang.Expr) *interp.Builtin {
	name, ok := callee.(*lang.Ident)
	if !ok || s.function.declares(name.Name) {
		return nil
	}
	fn, _ := s.lookupFunction(name.Name)
	b, _ := value.As[*interp.Builtin](fn.Const)
	return b
}

// testsForKey reports whether the function passes name to a call, as it does to test whether a row has that column.
func (s *nameScope) testsForKey(name string) bool {
	return lang.Contains(s.function.def, func(n lang.Node) bool {
		call, ok := n.(*lang.Call)
		return ok && slices.ContainsFunc(call.Args, func(arg lang.Arg) bool {
			text, ok := arg.Value.(*lang.Literal)
			return ok && text.Text == name
		})
	})
}

// withRelation calls analyze with the columns of r in scope.
func (s *nameScope) withRelation(r relation, hasUnknownColumns bool, analyze func()) {
	r.hasUnknownColumns = r.hasUnknownColumns || hasUnknownColumns
	s.relations = append(s.relations, r)
	analyze()
	s.relations = s.relations[:len(s.relations)-1]
}

// lookupName resolves name as a column, a variable or an outer name.
func (f *frame) lookupName(name string) (types.Type, bool) {
	for _, r := range slices.Backward(f.relations) {
		if column, ok := r.findColumn(name); ok {
			return column, true
		}
	}
	if t, ok := f.variables[name]; ok {
		return t, true
	}
	return f.lookupOuter(name)
}

func (f *frame) inferName(e *lang.Ident) types.Type {
	t, found := f.lookupName(e.Name)
	if t.Rows == types.LoopCarried {
		f.reportCrossRow(e, "the variable "+e.Name, "carries a value from row to row in a loop")
		return withRows(t, types.WithinRow)
	}
	if _, isShared := f.th.Session.Host.Shared(e.Name); isShared && !found && !f.function.declares(e.Name) && len(f.relations) == 0 {
		f.reportExternalAccess(e, f.th.CheckExternalAccess("the shared variable "+e.Name))
	}
	if last := len(f.relations) - 1; last >= 0 {
		// A column whose name is unknown could also shadow a function or constant.
		r := f.relations[last]
		switch _, isColumn := r.findColumn(e.Name); {
		case isColumn:
		case r.hasUnknownColumns && !f.function.declares(e.Name):
			return inheritRowDependence(types.Dynamic, r.table)
		case !found && !f.function.declares(e.Name):
			f.reportError(e, "%w", value.NoColumn(r.table.Names, e.Name))
		}
	} else if !found && f.th.Graph != nil && !f.function.declares(e.Name) {
		f.reportError(e, "%s is not defined%s", e.Name, interp.FormatSuggestion(e.Name, f.function.variables))
	}
	return t
}

// inferCallee returns the type of the function in a call or partial application.
func (f *frame) inferCallee(e lang.Expr) types.Type {
	name, isName := e.(*lang.Ident)
	if !isName {
		return f.inferExpr(e)
	}
	fn, isFunction := f.lookupFunction(name.Name)
	// The variable is the callee if it holds a function, or if no function has its name.
	if t, isSet := f.variables[name.Name]; isSet && (!isFunction || t.Elem() == value.FunctionDef) {
		return t
	}
	if isFunction {
		return fn
	}
	t, found := f.lookupName(name.Name)
	if !found && !f.function.declares(name.Name) && !f.th.Session.Host.Registry.IsMethod(name.Name) {
		f.reportError(e, "%w", f.th.NewUnknownFunctionError(name.Name))
	}
	return t
}

// isFunctionName reports whether e is a name that can only refer to a function.
func (f *frame) isFunctionName(e lang.Expr) bool {
	name, ok := e.(*lang.Ident)
	if !ok || f.function.declares(name.Name) {
		return false
	}
	t, _ := f.lookupName(name.Name)
	return t.Elem() == value.FunctionDef && !slices.ContainsFunc(f.relations, func(r relation) bool { return r.hasUnknownColumns })
}
