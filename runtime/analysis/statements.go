package analysis

import (
	"maps"
	"slices"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

// stmtAnalyzer follows the control flow through the statements of one function.
type stmtAnalyzer struct {
	*frame
	result types.Type
	// atReturn joins the variables at every return, and atThrow at every statement of the enclosing try.
	atReturn, atThrow variables
	// rowConditionCount counts the conditions so far that depend on the rows.
	rowConditionCount int
}

// analyzeBody analyzes the function's body and returns its result type.
func (f *stmtAnalyzer) analyzeBody() types.Type {
	def := f.function.def
	for i, name := range f.function.captures {
		if t := f.instance.captured[i]; t.Form != types.Never {
			f.variables[name] = t
		}
	}
	if slices.Contains(f.function.captures, def.Name) {
		f.variables[def.Name] = newClosureType(f.function, f.instance.captured)
	}
	for i, p := range def.Params {
		f.variables[p.Name] = f.instance.Params[i]
	}
	f.analyzeBlock(def.Body)
	f.recordReturn(types.Null)
	if f.atReturn != nil {
		f.instance.FinalParams = make([]types.Type, len(def.Params))
		for i, p := range def.Params {
			f.instance.FinalParams[i] = f.atReturn[p.Name]
		}
	}
	if f.rowConditionCount > 0 && !f.result.DependsOnRows() {
		return withRows(f.result, types.WithinRow)
	}
	return f.result
}

func (f *stmtAnalyzer) recordReturn(t types.Type) {
	if f.variables != nil {
		f.result, f.atReturn, f.variables = joinPaths(f.result, t), joinVariables(f.atReturn, f.variables), nil
	}
}

// joinPaths joins the types of two branches, of which each row takes one. A scalar that is joined with a column is
// treated as a column.
func joinPaths(a, b types.Type) types.Type {
	if a.Form != b.Form && a.Form != types.Never && (isColumn(a) && b.Form == types.Scalar || isColumn(b) && a.Form == types.Scalar) {
		return Column(types.VectorOf(types.Promote(a.Elem(), b.Elem())))
	}
	return types.Join(a, b)
}

func (f *stmtAnalyzer) analyzeBlock(body []lang.Stmt) {
	for _, s := range body {
		if f.variables == nil {
			return
		}
		if f.analyzeStmt(s); f.atThrow != nil {
			f.atThrow = joinVariables(f.atThrow, f.variables)
		}
	}
}

// IsCheck reports whether a statement can only fail or print, so that no result depends on what it reads.
func IsCheck(s lang.Stmt, builtinOf func(callee lang.Expr) *interp.Builtin) bool {
	switch s := s.(type) {
	case *lang.Throw, *lang.Assert:
		return true
	case *lang.If:
		return !slices.ContainsFunc(slices.Concat(s.Then, s.Else), func(inner lang.Stmt) bool { return !IsCheck(inner, builtinOf) })
	case *lang.ExprStmt:
		if call, ok := s.X.(*lang.Call); ok {
			b := builtinOf(call.Fn)
			return b != nil && b.Is(interp.Silent) && !b.Is(interp.Mutates)
		}
	}
	return false
}

func (f *stmtAnalyzer) analyzeStmt(s lang.Stmt) {
	if f.instance.CrossRow == nil && IsCheck(s, f.findCalledBuiltin) {
		defer func() { f.instance.CrossRow = nil }()
	}
	switch s := s.(type) {
	case *lang.ExprStmt:
		f.inferExpr(s.X)
	case *lang.Assign:
		f.analyzeAssign(s)
	case *lang.Def:
		f.setVariable(s.Func.Name, f.inferExpr(s.Func))
	case *lang.Block:
		f.analyzeBlock(s.Body)
	case *lang.Timer:
		f.analyzeBlock(s.Body)
	case *lang.If:
		f.analyzeIf(s)
	case *lang.For:
		f.analyzeFor(s)
	case *lang.DoWhile:
		f.analyzeDoWhile(s)
	case *lang.Break, *lang.Continue:
		f.analyzeLoopJump(s)
	case *lang.Return:
		f.recordReturn(f.inferExprOrNull(s.X))
	case *lang.Try:
		f.analyzeTry(s)
	case *lang.Throw:
		f.inferExpr(s.X)
		f.variables = nil
	case *lang.Assert:
		f.inferExpr(s.Cond)
	case *lang.Share, *lang.Include:
		f.instance.Traits |= interp.Effect
	}
}

// analyzeCondition analyzes a condition. known is set if it is a constant, and then isTrue is its value.
func (f *stmtAnalyzer) analyzeCondition(e lang.Expr) (isTrue, known bool) {
	t := f.inferShortCircuit(e)
	if isRowCount(t) {
		f.reportCrossRow(e, lang.Print(e), ReasonRowCount)
	}
	if f.lowerToRow(t); t.DependsOnRows() {
		f.rowConditionCount++
	}
	return evalConstantCondition(t)
}

func evalConstantCondition(t types.Type) (isTrue, known bool) {
	known = t.IsConst && t.Form == types.Scalar && (t.IsNull() || t.Elem().IsNumeric())
	return known && !t.Const.IsNull() && t.Const.Double() != 0, known
}

// inferShortCircuit is inferExpr for a condition, in which && and || short-circuit.
func (f *stmtAnalyzer) inferShortCircuit(e lang.Expr) types.Type {
	binary, ok := e.(*lang.Binary)
	if !ok || binary.Op != "&&" && binary.Op != "||" && binary.Op != "and" && binary.Op != "or" {
		return f.inferExpr(e)
	}
	left := f.inferShortCircuit(binary.X)
	isTrue, known := evalConstantCondition(left)
	if known && isTrue == (interp.OperatorName(binary.Op) == "or") {
		return left
	}
	right := f.inferShortCircuit(binary.Y)
	if known {
		return right
	}
	return inheritRowDependence(types.ScalarOf(value.Bool), f.lowerToRow(left, right)...)
}

func (f *stmtAnalyzer) analyzeIf(s *lang.If) {
	conditionCount := f.rowConditionCount
	isTrue, known := f.analyzeCondition(s.Cond)
	switch {
	case known && isTrue:
		f.analyzeBlock(s.Then)
	case known:
		f.analyzeBlock(s.Else)
	case f.returnsEmptyTable(s):
		before := maps.Clone(f.variables)
		f.recordReturn(types.Null)
		f.variables = before
		f.analyzeBlock(s.Else)
	default:
		before := maps.Clone(f.variables)
		f.analyzeBlock(s.Then)
		afterThen := f.variables
		f.variables = before
		f.analyzeBlock(s.Else)
		f.joinBranch(afterThen, f.rowConditionCount > conditionCount)
	}
}

// returnsEmptyTable recognizes if (size(t) == 0) return t. An empty result does not constrain the columns of the other results.
func (f *stmtAnalyzer) returnsEmptyTable(s *lang.If) bool {
	test, isBinary := s.Cond.(*lang.Binary)
	if !isBinary || test.Op != "==" || lang.Print(test.Y) != "0" || len(s.Then) != 1 {
		return false
	}
	count, isCall := test.X.(*lang.Call)
	result, isReturn := s.Then[0].(*lang.Return)
	if !isCall || !isReturn || result.X == nil || len(count.Args) != 1 || f.instance.Types[count.Args[0].Value].Form != types.Table {
		return false
	}
	b := f.findCalledBuiltin(count.Fn)
	return b != nil && b.Is(interp.ReturnsLength) && lang.Print(result.X) == lang.Print(count.Args[0].Value)
}

func (f *stmtAnalyzer) analyzeTry(s *lang.Try) {
	outer := f.atThrow
	f.atThrow = maps.Clone(f.variables)
	f.suppressDepth++
	f.analyzeBlock(s.Body)
	f.suppressDepth--
	afterBody := f.variables
	if f.variables, f.atThrow = f.atThrow, outer; outer != nil {
		f.atThrow = joinVariables(outer, f.variables)
	}
	// A failure in one row must not affect the results of the others.
	byRow := slices.ContainsFunc(lang.FreeNames(&lang.Func{Body: s.Body}), func(name string) bool { return f.variables[name].DependsOnRows() })
	if byRow {
		f.lowerToRow(slices.Collect(maps.Values(f.variables))...)
		f.rowConditionCount++
	}
	f.setVariable(s.Name, types.New(types.Pair, value.String))
	f.analyzeBlock(s.Catch)
	f.joinBranch(afterBody, byRow)
}
