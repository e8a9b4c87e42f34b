package analysis

import (
	"cmp"
	"slices"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

// maxFoldedCount prevents constant folding of a call such as take(0, n) for a large n.
const maxFoldedCount = 1 << 12

// builtinCall is a call of a builtin under analysis.
type builtinCall struct {
	*frame
	builtin *interp.Builtin
	args    []types.Type
	site    *callSite
}

// callBuiltin analyzes a call with args in parameter order, and stores their types after the call in args.
func (f *frame) callBuiltin(b *interp.Builtin, args []types.Type, site *callSite) types.Type {
	f.instance.Traits |= b.Traits & (interp.Volatile | interp.Effect)
	c := &builtinCall{f, b, args, site}
	if result, folded := c.foldConstants(); folded {
		return result
	}
	if !slices.ContainsFunc(args, types.Type.DependsOnRows) {
		result, _ := c.applyTypeRule(args, true)
		return result
	}
	f.instance.NeedsPipeline = f.instance.NeedsPipeline || b.NeedsPipeline()
	class := b.ClassOf(args)
	switch {
	case slices.ContainsFunc(args, isRowCount):
		return c.inferWithRowCount()
	case b.Is(interp.ReturnsLength) && c.hasRowsOf(toColumn(args[0])):
		result, _ := c.applyTypeRule(args, true)
		return withRows(result, types.RowCount)
	case class == interp.Mutates || class == interp.Effect:
		return c.inferMutation()
	case class == interp.Sequential || b.Template != interp.NoTemplate && class != interp.Elementwise:
		return c.inferSequential()
	case class == interp.Elementwise, b.Aggregate != nil && len(args) == 1 && args[0].IsTuple() && args[0].Items != nil:
		return c.inferElementwise()
	default:
		return c.inferFullColumn(class)
	}
}

// foldConstants evaluates a pure builtin on constants.
func (c *builtinCall) foldConstants() (result types.Type, folded bool) {
	values, allConstant := extractConstants(c.args)
	isCostly := func(t types.Type) bool {
		return runsCode(t) || t.Const.Len() > maxFoldedCount ||
			!c.builtin.MapsElements() && t.Form == types.Scalar && t.Elem().IsInteger() && t.Const.Long() > maxFoldedCount
	}
	if !allConstant || c.builtin.IsHostFunction || c.builtin.Is(interp.Volatile|interp.Effect|interp.Mutates|interp.Silent|interp.UsesArgLabels) || slices.ContainsFunc(c.args, isCostly) {
		return result, false
	}
	defer func(muted bool) { c.th.Muted = muted }(c.th.Muted)
	c.th.Muted = true
	x, err := c.th.Call(c.builtin, values...)
	return Constant(x), err == nil
}

// applyTypeRule applies the builtin's type rule. sharesRows is set if a column that the builtin passes to a function
// has the caller's rows.
func (c *builtinCall) applyTypeRule(args []types.Type, sharesRows bool) (result types.Type, needsScalars bool) {
	call := &types.Call{Args: slices.Clone(args), Shared: c.inferSharedVariable}
	for _, arg := range c.site.args {
		call.Labels = append(call.Labels, interp.ColumnLabel(arg.Value))
	}
	applied := false
	call.Apply = func(fn types.Type, passed ...types.Type) types.Type {
		applied = true
		return c.applyFunctionArgument(fn, slices.Clone(passed), args, sharesRows)
	}
	if c.builtin.Returns != nil {
		result = c.builtin.Returns(call)
	}
	if !applied && sharesRows && slices.ContainsFunc(args, func(t types.Type) bool { return runsCode(t) && t.DependsOnRows() }) {
		c.lowerToRow(args...)
	}
	if c.builtin.Is(interp.Mutates) && len(args) > 0 {
		c.args[0] = withRows(call.Args[0].WithoutConstants(), args[0].Rows)
		c.args[0].IsRow = false
	}
	if result.Form == types.Never {
		return types.Dynamic, call.NeedsScalars
	}
	if result.Elem() != value.FunctionDef {
		result.Const, result.IsConst = value.Value{}, false
	}
	result.IsRow = false
	return result, call.NeedsScalars
}

// applyFunctionArgument analyzes a call that a higher-order builtin makes.
func (c *builtinCall) applyFunctionArgument(fn types.Type, passed, builtinArgs []types.Type, sharesRows bool) types.Type {
	site := &callSite{node: c.site.node}
	before := joinVariables(nil, c.variables)
	defer func() { c.variables = before }()
	if !sharesRows {
		return c.applyFunction(Independent(fn), mapTypes(passed, Independent), site)
	}
	// A value that the builtin extracts from a column belongs to one row.
	iteratesRows := false
	if slices.ContainsFunc(builtinArgs, func(t types.Type) bool {
		return isColumn(t) && (t.Form != types.Matrix || c.builtin.CrossSectionFunc != "")
	}) {
		for i, t := range passed {
			isEntireArg := slices.ContainsFunc(builtinArgs, func(arg types.Type) bool {
				return arg.Contains(func(part types.Type) bool { return types.Identical(part, t) })
			})
			if !isEntireArg && t.DependsOnRows() {
				passed[i], iteratesRows = withRows(t, types.WithinRow), true
				c.instance.NeedsVectors = c.instance.NeedsVectors || slices.ContainsFunc(builtinArgs, func(arg types.Type) bool { return isColumn(arg) && arg.IsPlain() })
			}
		}
	}
	outer := c.instance.Sequential
	c.instance.Sequential = nil
	result := c.applyFunction(fn, passed, site)
	if inner := c.instance.Sequential; inner != nil && iteratesRows {
		c.instance.CrossRow = cmp.Or(c.instance.CrossRow, &Site{inner.Pos, inner.Operation, "needs earlier rows, but " + c.builtin.Name + " passes it one row at a time"})
	}
	c.instance.Sequential = cmp.Or(outer, c.instance.Sequential)
	return result
}

// inferSharedVariable returns the type of a graph's shared variable, whose content any of the graph's functions may change.
func (c *builtinCall) inferSharedVariable(name string) types.Type {
	if c.th.Graph == nil {
		return types.Dynamic
	}
	x, declared := c.th.Graph.Shared(name)
	switch {
	case !declared:
		c.reportError(c.site.node, "the graph has no shared variable %s; declare it with sharedDict, sharedTable or sharedKeyedTable", name)
		return types.Dynamic
	case x.Dict() != nil:
		return types.DictOf(x.Dict().KeyType(), x.Dict().ValueType())
	default:
		return types.Of(x).WithoutConstants()
	}
}

func (c *builtinCall) hasRowsOf(t types.Type) bool {
	return isColumn(t) && !t.Elem().IsArray() || t.Form == types.Table && holdsColumn(t)
}

// inferPerRow analyzes a call that is made for one row at a time.
func (c *builtinCall) inferPerRow() types.Type {
	result, _ := c.applyTypeRule(c.lowerToRow(c.args...), true)
	return withRows(OneRow(result), types.WithinRow)
}

func (c *builtinCall) inferCrossRow(reason string) types.Type {
	operation := c.builtin.Name
	switch e := c.site.node.(type) {
	case *lang.Binary, *lang.Range:
		operation = lang.Print(e)
	}
	c.reportCrossRow(c.site.node, operation, reason)
	result, _ := c.applyTypeRule(c.args, false)
	if result.Form == types.Scalar || c.builtin.Is(interp.FillsVector|interp.Reduces) {
		return withRows(result, types.WithinRow)
	}
	return asColumns(result)
}

func (c *builtinCall) inferWithRowCount() types.Type {
	first, last := c.args[0], c.args[len(c.args)-1]
	fromZero := first.IsConst && first.Const.Long() == 0 && last.Rows == types.LastRowIndex
	isFillArg := func(t types.Type) bool {
		return t.Rows == types.RowCount || t.Form <= types.Scalar && !t.DependsOnRows()
	}
	switch {
	case c.builtin.Is(interp.GeneratesRange) && (fromZero || len(c.args) == 1 && first.Rows == types.RowCount):
		return withRows(types.VectorOf(last.Elem()), types.RowIndexes)
	case c.builtin.Is(interp.FillsVector) && !slices.ContainsFunc(c.args, func(t types.Type) bool { return !isFillArg(t) }):
		c.instance.NeedsVectors = true
		result, _ := c.applyTypeRule(c.args, true)
		return Column(result)
	case first.Elem() == value.FunctionDef && last.Rows == types.RowIndexes && len(c.args) == 2 && c.builtin.ClassOf(c.args) == interp.Elementwise:
		c.instance.NeedsVectors = true
		result, _ := c.applyTypeRule(c.args, true)
		return Column(result)
	}
	return c.inferCrossRow(ReasonRowCount)
}

func (c *builtinCall) inferMutation() types.Type {
	if rows := c.loop.findRowLoop(); rows != nil && c.args[0].Form == types.Vector && len(c.args) == 2 && c.args[1].Form == types.Scalar {
		result, _ := c.applyTypeRule(c.args, true)
		c.args[0] = Column(c.args[0])
		return result
	}
	if target := toColumn(c.args[0]); c.builtin.Is(interp.Mutates) && isColumn(target) && target.IsPlain() {
		pure := c.builtin.PureForm
		if pure == nil {
			return c.inferCrossRow("mutates the entire column")
		}
		c.instance.NeedsVectors = true
		c.args[0] = c.callBuiltin(pure, slices.Clone(c.args), c.site)
		return c.args[0]
	}
	before := slices.Clone(c.args)
	result := c.inferPerRow()
	if c.builtin.Is(interp.Mutates) {
		c.args[0] = inheritRowDependence(c.args[0], before...)
	}
	return result
}

func (c *builtinCall) inferElementwise() types.Type {
	isRowVector := func(t types.Type) bool { return t.Rows == types.WithinRow && t.Form != types.Scalar }
	// If each(f, x) also returns a vector for a scalar x, the code expects the entire column.
	if len(c.args) == 2 && runsCode(c.args[0]) && isRowScalar(c.args[1]) && c.loop.findRowLoop() == nil {
		columnArgs := []types.Type{c.args[0], toColumn(c.args[1])}
		ofScalar, _ := c.applyTypeRule(c.args, false)
		if ofColumn, _ := c.applyTypeRule(columnArgs, false); ofScalar.Form == types.Vector && types.Identical(ofScalar, ofColumn) {
			c.args = columnArgs
		}
	}
	if !slices.ContainsFunc(c.args, holdsColumn) || slices.ContainsFunc(c.args, isRowVector) {
		return c.inferPerRow()
	}
	result, needsScalars := c.applyTypeRule(c.args, true)
	switch {
	case needsScalars:
		return c.inferPerRow()
	case result.Form == types.Scalar && c.builtin.CrossSectionFunc != "":
		return Column(types.VectorOf(result.Elem()))
	case result.Form == types.Scalar && result.Elem() != value.FunctionDef:
		return Independent(result) // such as typestr(x)
	case result.Form == types.Table:
		return Column(result.MapItems(Column))
	}
	return asColumns(result)
}

func (c *builtinCall) inferSequential() types.Type {
	args, overRows := slices.Clone(c.args), false
	for i, arg := range args {
		switch {
		case isRowScalar(arg) && arg.Elem() != value.FunctionDef || arg.Rows == types.WithinRow && arg.Form == types.UnknownForm:
			args[i], overRows = Column(types.VectorOf(arg.Elem())), true
		case isColumn(arg) && arg.Elem().IsArray():
			overRows = overRows || c.builtin.Template != interp.NoTemplate || c.hasKernel()
		default:
			overRows = overRows || holdsColumn(arg)
		}
	}
	if !overRows {
		return c.inferPerRow()
	}
	c.instance.Sequential = cmp.Or(c.instance.Sequential, &Site{c.site.node.Position(), c.builtin.Name, "needs earlier rows"})
	result, _ := c.applyTypeRule(args, false)
	if result.Form == types.Scalar {
		result = types.VectorOf(result.Elem())
	}
	return asColumns(Independent(result))
}

// hasKernel reports whether the builtin's Series accepts these arguments.
func (c *builtinCall) hasKernel() bool {
	args := slices.Repeat([]value.Value{value.Unset()}, max(len(c.builtin.Signature()), len(c.args)))
	for i, arg := range c.args {
		if arg.IsConst {
			args[i] = arg.Const
		} else if arg.Elem().Valid() {
			args[i] = value.NewVector(arg.Elem(), 0).Value()
		}
	}
	if c.builtin.Series == nil {
		return false
	}
	_, _, err := c.builtin.Series(args)
	return err == nil
}

// inferFullColumn analyzes a builtin that reads its entire argument. Given one value of each row, it either spans the rows, as
// avg and rank do, or builds a result from that value, as toStdJson does.
func (c *builtinCall) inferFullColumn(class interp.Trait) types.Type {
	spansRows := func(t types.Type) bool { return c.hasRowsOf(t) || isRowScalar(t) && !runsCode(t) }
	index := slices.IndexFunc(c.args, spansRows)
	if index < 0 {
		if slices.ContainsFunc(c.args, func(t types.Type) bool { return t.Elem() == value.FunctionDef }) && !slices.ContainsFunc(c.args, isColumn) {
			result, _ := c.applyTypeRule(c.args, true)
			return result
		}
		return c.inferPerRow()
	}
	asVector := slices.Clone(c.args)
	asVector[index] = toColumn(asVector[index])
	ofVector, needsScalars := c.applyTypeRule(asVector, false)
	isText := ofVector.Form == types.Scalar && ofVector.Elem().IsText() && c.builtin.Aggregate == nil
	switch {
	case needsScalars || isText || c.builtin.IsHostFunction || c.builtin.Is(interp.ReturnsLength|interp.FillsVector|interp.BuildsContainer):
		return c.inferPerRow()
	case class == interp.Reduces:
		return c.inferCrossRow(ReasonAggregate)
	default:
		return c.inferCrossRow("reads all the rows at once")
	}
}
