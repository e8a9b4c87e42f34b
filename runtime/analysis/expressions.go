package analysis

import (
	"slices"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

// inferExpr infers and records the type of e. If e cannot return, the code after it becomes unreachable.
func (f *frame) inferExpr(e lang.Expr) types.Type {
	if e == nil || f.variables == nil {
		return types.Absent
	}
	f.stepCount++
	t := f.inferNode(e)
	if t.Form == types.Never || f.variables == nil {
		f.variables = nil
		return types.Absent
	}
	if table, ok := value.As[interp.Relation](t.Const); ok && f.th.Graph != nil {
		_, err := table.Snapshot(f.th)
		f.reportExternalAccess(e, err)
	}
	if previous, visited := f.instance.Types[e]; visited {
		f.instance.Types[e] = types.Join(previous, t)
	} else {
		f.instance.Types[e] = t
	}
	return t
}

func (f *frame) inferExprOrNull(e lang.Expr) types.Type {
	if e == nil {
		return types.Of(value.Null())
	}
	return f.inferExpr(e)
}

func (f *frame) inferExprs(list []lang.Expr) []types.Type {
	results := make([]types.Type, len(list))
	for i, e := range list {
		results[i] = f.inferExpr(e)
	}
	return results
}

func (f *frame) inferNode(e lang.Expr) types.Type {
	if call := interp.ResolveBracketlessCall(e, f.isFunctionName); call != nil {
		return f.inferExpr(call)
	}
	switch e := e.(type) {
	case *lang.Literal, *lang.Embedded:
		if x, err := f.th.Eval(e, nil); err == nil {
			return Constant(x)
		}
	case *lang.Ident:
		return f.inferName(e)
	case *lang.VectorLit:
		return inferVectorLiteral(f.inferExprs(e.Items))
	case *lang.TupleLit:
		return inferTuple(f.inferExprs(e.Items))
	case *lang.DictLit:
		return inferDictLiteral(f.inferExprs(e.Keys), f.inferExprs(e.Values))
	case *lang.Unary:
		return f.callNamed(e, map[string]string{"-": "neg", "!": "not"}[e.Op], f.inferExpr(e.X))
	case *lang.Binary:
		return f.inferBinary(e, e.Op, f.inferExpr(e.X), f.inferExpr(e.Y))
	case *lang.Range:
		return f.inferBinary(e, ":", f.inferExprOrNull(e.Lo), f.inferExprOrNull(e.Hi))
	case *lang.Ternary:
		return f.inferTernary(e)
	case *lang.Call:
		return f.inferCall(e)
	case *lang.Partial:
		return f.inferPartial(e)
	case *lang.Adverb:
		return f.inferPartial(interp.AdverbPartial(e))
	case *lang.Operator:
		fn, _ := f.lookupFunction("::" + interp.OperatorName(e.Op))
		return fn
	case *lang.FuncRef:
		fn, _ := f.lookupFunction(e.Name)
		return fn
	case *lang.Index:
		return f.inferIndex(e, f.inferExpr(e.X), f.inferExprs(e.Subscripts))
	case *lang.Member:
		return f.inferMember(e)
	case *lang.Func:
		return f.inferClosure(e)
	case *lang.Meta:
		return f.inferMetacode(e)
	case *lang.Alias:
		return f.inferExpr(e.X)
	case *lang.TableAlias:
		return f.inferExpr(e.X)
	case *lang.Case:
		return f.inferCase(e)
	default:
		return f.inferSQL(e)
	}
	return types.Dynamic
}

func extractConstants(list []types.Type) (values []value.Value, allConstant bool) {
	for _, t := range list {
		if t.Form == types.Never {
			values = append(values, value.Unset())
		} else if values = append(values, t.Const); !t.IsConst || t.Form == types.UnknownForm {
			return nil, false
		}
	}
	return values, true
}

func inferTuple(items []types.Type) types.Type {
	if values, ok := extractConstants(items); ok {
		return Constant(value.Tuple(values...).Value())
	}
	return types.TupleOf(items...)
}

// inferVectorLiteral returns the type of [items...].
func inferVectorLiteral(items []types.Type) types.Type {
	if values, ok := extractConstants(items); ok {
		return Constant(value.Pack(values).Value())
	}
	nulls, known := make([]value.Value, len(items)), true
	for i, item := range items {
		if item.Form > types.Scalar || item.Elem() == value.FunctionDef {
			return types.TupleOf(items...)
		}
		if known = known && item.IsPlain(); known {
			nulls[i] = value.NullOf(item.Elem())
		}
	}
	if !known {
		return inheritRowDependence(types.VectorOf(types.Unknown), items...)
	}
	if packed := value.Pack(nulls); packed.Type() != value.Any {
		return inheritRowDependence(types.VectorOf(packed.Type()), items...)
	}
	return types.TupleOf(items...)
}

// inferDictLiteral returns the type of {key: value, ...}.
func inferDictLiteral(keys, values []types.Type) types.Type {
	result := types.RecordOf(nil, nil)
	if len(keys) > 0 {
		if keyType := inferVectorLiteral(keys).Elem(); keyType != value.String {
			result = types.DictOf(keyType, value.Any)
			result.Rest = &types.Absent
		}
	}
	for i, key := range keys {
		result = withItem(result, key, values[i])
	}
	return inheritRowDependence(result, keys...)
}

// inferBinary analyzes a binary operator.
func (f *frame) inferBinary(node lang.Node, op string, x, y types.Type) types.Type {
	if t, ok := inferRowCountOperation(op, x, y); ok {
		return t
	}
	// A vector that is combined with a column applies to each row, regardless of the batch length.
	isList := func(t types.Type) bool { return t.Form == types.Vector && !t.DependsOnRows() }
	isPlainColumn := func(t types.Type) bool { return isColumn(t) && !t.Elem().IsArray() }
	if isPlainColumn(x) && isList(y) || isPlainColumn(y) && isList(x) {
		lowered := f.lowerToRow(x, y)
		x, y = lowered[0], lowered[1]
	}
	return f.callNamed(node, interp.OperatorName(op), x, y)
}

// inferRowCountOperation recognizes the uses of size(column) whose result is the same for every batch of rows.
func inferRowCountOperation(op string, x, y types.Type) (types.Type, bool) {
	equals := func(t types.Type, n int64) bool { return t.IsConst && t.Form == types.Scalar && t.Const.Long() == n }
	switch {
	case op == "-" && x.Rows == types.RowCount && equals(y, 1):
		return withRows(x, types.LastRowIndex), true
	case op == ":" && equals(x, 0) && y.Rows == types.RowCount:
		return withRows(types.New(types.Pair, y.Elem()), types.RowIndexes), true
	case (op == "==" || op == "!=") && x.Rows == types.RowCount && y.Rows == types.RowCount:
		return types.Of(value.NewBool(op == "==")), true
	case (op == "==" || op == "!=" || op == ">") && x.Rows == types.RowCount && equals(y, 0):
		return types.Of(value.NewBool(op != "==")), true
	}
	return types.Dynamic, false
}

func (f *frame) inferTernary(e *lang.Ternary) types.Type {
	test := f.inferExpr(e.Cond)
	if isTrue, known := evalConstantCondition(test); known && isTrue {
		return f.inferExpr(e.Then)
	} else if known {
		return f.inferExpr(e.Else)
	}
	then, orElse := f.inferConditionalExpr(e.Then), f.inferConditionalExpr(e.Else)
	if test.Form == types.Scalar || test.Form == types.UnknownForm {
		return inheritRowDependence(joinPaths(then, orElse), test)
	}
	return f.callNamed(e, "iif", test, then, orElse)
}

// inferConditionalExpr is inferExpr for an expression that may not be evaluated, so that the code after it stays reachable.
func (f *frame) inferConditionalExpr(e lang.Expr) types.Type {
	before := joinVariables(nil, f.variables)
	t := f.inferExpr(e)
	f.variables = joinVariables(before, f.variables)
	return t
}

func (f *frame) inferCase(e *lang.Case) types.Type {
	tests := f.inferExprs(slices.Concat([]lang.Expr{e.Subject}, e.Whens))
	results := append(f.inferExprs(e.Thens), f.inferExprOrNull(e.Else))
	if slices.ContainsFunc(results, func(t types.Type) bool { return !t.IsPlain() || t.Form != types.Scalar && !isColumn(t) }) {
		tests, results = f.lowerToRow(tests...), f.lowerToRow(results...)
	}
	all := slices.Concat(tests, results)
	if !slices.ContainsFunc(tests, func(t types.Type) bool { return t.Form == types.Vector }) {
		joined := types.Absent
		for _, t := range results {
			joined = joinPaths(joined, t)
		}
		return inheritRowDependence(joined, tests...)
	}
	elem := value.Void
	for _, t := range results {
		elem = types.Promote(elem, t.Elem())
	}
	if slices.ContainsFunc(all, isColumn) {
		return Column(types.VectorOf(elem))
	}
	return inheritRowDependence(types.VectorOf(elem), all...)
}

func newClosureType(fn *function, captured []types.Type) types.Type {
	t := types.ScalarOf(value.FunctionDef)
	t.Closure = &types.Closure{Code: fn, Captured: captured}
	return t
}

func (f *frame) inferClosure(def *lang.Func) types.Type {
	fn := f.function.resolveLiteral(def)
	captured := make([]types.Type, len(fn.captures))
	for i, name := range fn.captures {
		t, isSet := f.variables[name]
		if captured[i] = t; !isSet || name == def.Name {
			captured[i] = types.Absent
		}
	}
	return newClosureType(fn, captured)
}

// inferMetacode includes the effects of <code> on the rows that it captures, because it is expected to be evaluated.
func (f *frame) inferMetacode(e *lang.Meta) types.Type {
	code := types.ScalarOf(value.Code)
	if !slices.ContainsFunc(lang.FreeNames(e.X), func(name string) bool { return f.variables[name].DependsOnRows() }) {
		return code
	}
	f.suppressDepth++
	f.lowerToRow(f.inferConditionalExpr(e.X))
	f.suppressDepth--
	return withRows(code, types.WithinRow)
}
