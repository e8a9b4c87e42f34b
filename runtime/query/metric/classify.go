package metric

import (
	"slices"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/analysis"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

func isVolatile(fn interp.Function) bool { return interp.HasTrait(fn, interp.Volatile) }

// needsReevaluation reports whether a call of fn must be repeated for each batch.
func (r *resolver) needsReevaluation(fn interp.Function) bool {
	if script, ok := fn.(*interp.Func); ok && r.isRepeated {
		return r.checker.analyzer().Call(script, make([]types.Type, len(script.Signature()))...).Traits != 0
	}
	return r.isRepeated && interp.HasTrait(fn, interp.Volatile|interp.Effect)
}

// getArgumentTypes returns the types of a call's arguments in parameter order. It determines only which are columns.
func (r *resolver) getArgumentTypes(builtin *interp.Builtin, call *lang.Call) []types.Type {
	args, _ := BindArguments(builtin, call) // the call itself reports an unknown keyword
	argTypes := make([]types.Type, len(args))
	for i, arg := range args {
		if arg == nil {
			argTypes[i] = types.Absent
		} else if r.varies(arg) {
			argTypes[i] = analysis.Column(types.VectorOf(types.Unknown))
		}
	}
	return argTypes
}

func (r *resolver) getEffectClass(builtin *interp.Builtin, call *lang.Call) interp.Trait {
	if builtin.Classify == nil {
		return builtin.ClassOf(nil)
	}
	return builtin.ClassOf(r.getArgumentTypes(builtin, call))
}

func (r *resolver) isReduction(fn interp.Function, call *lang.Call) bool {
	switch fn := fn.(type) {
	case *interp.Builtin:
		return (fn.Aggregate != nil || fn.Is(interp.Reduces)) && !fn.Is(interp.Opaque) && r.getEffectClass(fn, call) == interp.Reduces
	case *interp.Func:
		return fn.IsAggregate()
	}
	return false
}

// varies reports whether e reads a column, or for another reason cannot be computed once at compile time.
func (r *resolver) varies(e lang.Expr) bool {
	found := false
	var visit func(lang.Node) bool
	visit = func(n lang.Node) bool {
		switch n := n.(type) {
		case *lang.Ident:
			found = found || r.isInput(n.Name)
		case *lang.Star:
			found = true
		case *lang.Embedded:
			found = found || getEmbeddedNode(n) != nil
		case *lang.Call:
			n = analysis.NormalizeSQLCall(n)
			if name, isName := n.Fn.(*lang.Ident); !isName || r.locals[name.Name] != nil {
				lang.Walk(n.Fn, visit)
			}
			found = found || r.isRepeated && r.needsReevaluation(r.resolveFunction(n.Fn))
			for _, arg := range n.Args {
				if arg.Value != nil {
					lang.Walk(arg.Value, visit)
				}
			}
			return false
		case *lang.Select, *lang.Union, *lang.Meta, *lang.Func:
			found = found || r.locals != nil && len(r.getVaryingLocals(n.(lang.Expr))) > 0
			return false
		}
		return !found
	}
	lang.Walk(e, visit)
	return found
}

// isElementwise reports whether the top-level operation of e is elementwise.
func (r *resolver) isElementwise(e lang.Expr) bool {
	switch e := e.(type) {
	case *lang.Unary, *lang.Ternary, *lang.Case:
		return true
	case *lang.Binary:
		if e.Op == "$" {
			_, isReshape := e.Y.(*lang.Range)
			return !isReshape
		}
		return e.Op != ".." && e.Op != "<-" && e.Op != "**" && e.Op != "@"
	case *lang.Index:
		if len(e.Subscripts) != 1 || e.Subscripts[0] == nil {
			return false
		}
		if !r.varies(e.X) {
			return r.isDictionary(e.X)
		}
		return r.isArrayColumn(e.X) && !r.varies(e.Subscripts[0])
	case *lang.Call:
		builtin, ok := r.resolveFunction(e.Fn).(*interp.Builtin)
		if !ok || builtin.Is(interp.HigherOrder|interp.Opaque) || r.getEffectClass(builtin, e) != interp.Elementwise {
			return false
		}
		return builtin.Is(interp.Elementwise) || builtin.Aggregate != nil || len(e.Args) > 1 && r.isSearched(builtin, e, 1)
	}
	return false
}

// isDictionary reports whether e names a dictionary, as in weights[sym].
func (r *resolver) isDictionary(e lang.Expr) bool {
	switch e.(type) {
	case *lang.Ident, *lang.Embedded:
		x, err := r.th.Eval(e, r.scope)
		return err == nil && x.Dict() != nil
	}
	return false
}

func (r *resolver) isArrayColumn(e lang.Expr) bool {
	n := getEmbeddedNode(e)
	if name, ok := e.(*lang.Ident); ok {
		n = r.findNode(name)
	}
	return n != nil && (n.kind == columnNode && r.graph.input.Types[n.index].IsArray() || isColumn(n.typ) && n.typ.Elem().IsArray())
}

// isRowWise is isElementwise for all of e. It is false if an operand may be a constant vector, which would have to be
// as long as the table.
func (r *resolver) isRowWise(e lang.Expr) bool {
	var operands []lang.Expr
	switch x := e.(type) {
	case nil, *lang.Literal:
		return true
	case *lang.Alias:
		return len(x.Names) == 1 && r.isRowWise(x.X)
	case *lang.Range:
		return r.isRowWise(x.Lo) && r.isRowWise(x.Hi)
	case *lang.Ident, *lang.Embedded:
		if r.varies(e) {
			return true
		}
		constant, err := r.th.Eval(e, r.scope)
		return err == nil && (constant.IsScalar() || constant.Form() == value.FormPair)
	case *lang.Unary:
		operands = []lang.Expr{x.X}
	case *lang.Binary:
		operands = []lang.Expr{x.X, x.Y}
	case *lang.Ternary:
		operands = []lang.Expr{x.Cond, x.Then, x.Else}
	case *lang.Case:
		operands = append(append([]lang.Expr{x.Subject, x.Else}, x.Whens...), x.Thens...)
	case *lang.Index:
		operands = x.Subscripts
	case *lang.Call:
		builtin, isBuiltin := r.resolveFunction(x.Fn).(*interp.Builtin)
		if !isBuiltin {
			return false
		}
		operands, _ = BindArguments(builtin, x)
		for i, operand := range operands {
			if operand != nil && r.isSearched(builtin, x, i) {
				if !r.isShortList(operand) {
					return false
				}
				operands[i] = nil
			}
		}
	}
	for _, operand := range operands {
		if !r.isRowWise(operand) {
			return false
		}
	}
	return r.isElementwise(e)
}

// isSearched reports whether a builtin reads the entire argument at index for each row, as in does with its second.
func (r *resolver) isSearched(builtin *interp.Builtin, call *lang.Call, index int) bool {
	if builtin.Classify == nil {
		return false
	}
	args := r.getArgumentTypes(builtin, call)
	if index >= len(args) {
		return false
	}
	asColumn := slices.Clone(args)
	asColumn[index] = analysis.Column(types.VectorOf(types.Unknown))
	return builtin.Classify(args) != builtin.Classify(asColumn)
}

// isShortList reports whether e is cheap to evaluate and index again for each chunk of a table.
func (r *resolver) isShortList(e lang.Expr) bool {
	switch e.(type) {
	case *lang.Ident, *lang.Embedded, *lang.VectorLit, *lang.TupleLit, *lang.Literal:
		x, err := r.th.Eval(e, r.scope)
		return err == nil && (x.Len() <= 1024 || x.Set() != nil)
	}
	return false
}
