package metric

import (
	"errors"
	"slices"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/value"
)

// The templates in this file accept a builtin window function, and wrap its kernel.

const expectedWindowFunction = "a built-in window function, such as mavg{, 3} or cumsum"

// kernelWithGroupValue is the state of such a template: the inner kernel's, and one value for each group.
type kernelWithGroupValue struct {
	*innerKernel
	groupValues *value.Vector
}

func (s *kernelWithGroupValue) Reset(groups []int32) {
	s.innerKernel.Reset(groups)
	clearGroups(s.groupValues, groups)
}

// clearGroups sets the elements of groupValues at groups to NULL, ignoring those out of range.
func clearGroups(groupValues *value.Vector, groups []int32) {
	for _, group := range groups {
		if int(group) < groupValues.Len() {
			_ = groupValues.Set(int(group), value.Null()) // NULL is valid for every type
		}
	}
}

func (s *kernelWithGroupValue) Save(e *value.Encoder) {
	e.Vector(s.groupValues)
	s.innerKernel.Save(e)
}

func (s *kernelWithGroupValue) Load(d *value.Decoder) {
	if groupValues := d.Vector(); d.Require(groupValues.Type() == s.groupValues.Type(), "state of an iteration") {
		s.groupValues = groupValues
		s.innerKernel.Load(d)
	}
}

// prepareGroups returns g with an explicit ID for each row, and grows groupValues to its group count.
func (s *kernelWithGroupValue) prepareGroups(g kernel.Groups, rows int) kernel.Groups {
	s.groupValues.Resize(max(g.Count, s.groupValues.Len()))
	return kernel.Groups{IDs: g.RowIDs(rows), Count: g.Count}
}

// scatterResults writes results to the given rows of out, and returns out. A kernel with several results produces a
// tuple of columns.
func (a *innerKernel) scatterResults(out *value.Vector, size int, rows []int32, results *value.Vector) *value.Vector {
	multiSeries, isMultiSeries := a.Series.(kernel.MultiSeries)
	if !isMultiSeries {
		if out == nil {
			out = value.Nulls(results.Type(), size)
		}
		_ = out.Scatter(rows, results) // the types are the same
		return out
	}
	columns := make([]value.Value, len(multiSeries.Types()))
	for i, t := range multiSeries.Types() {
		column := value.Nulls(t, size)
		if out != nil {
			column = out.At(i).Vector()
		}
		_ = column.Scatter(rows, results.At(i).Vector())
		columns[i] = column.Value()
	}
	return value.Tuple(columns...)
}

func (t *template) expandTalib() kernelFactory {
	var rest []*node
	for _, e := range t.args[1:] {
		if e != nil {
			rest = append(rest, t.buildExpr(e))
		}
	}
	in := t.parseInnerCall(0, rest...)
	t.require(in != nil && len(t.columnArgs) > 0, 0, expectedWindowFunction)
	return func(args []value.Value, _ []*value.Vector) (kernel.Series, error) {
		a, err := in.newKernel(args, t.columnArgs, value.Void)
		return &talibKernel{kernelWithGroupValue{a, value.NewVector(value.Bool, 0)}}, err
	}
}

// talibKernel skips each group's rows until one has no NULL.
type talibKernel struct{ kernelWithGroupValue }

func (k *talibKernel) Step(g kernel.Groups, columns []*value.Vector) *value.Vector {
	size := columns[0].Len()
	g = k.prepareGroups(g, size)
	hasStarted, rows := value.Mutable[int8](k.groupValues), make([]int32, 0, size)
	for row, id := range g.IDs {
		if hasStarted[id] == 1 || !slices.ContainsFunc(columns, func(column *value.Vector) bool { return column.At(row).IsNull() }) {
			hasStarted[id], rows = 1, append(rows, int32(row))
		}
	}
	return k.scatterResults(nil, size, rows, k.stepRows(selectGroups(g, rows), columns, rows, nil))
}

func (t *template) expandSegmentBy() kernelFactory {
	in := t.parseInnerCall(0, t.buildList(1)...)
	t.require(in != nil, 0, expectedWindowFunction)
	t.addColumn(2)
	return func(args []value.Value, columns []*value.Vector) (kernel.Series, error) {
		a, err := in.newKernel(args, t.columnArgs, value.Void)
		return &segmentKernel{kernelWithGroupValue{a, columns[len(columns)-1]}}, err
	}
}

// segmentKernel resets a group whenever its last column changes.
type segmentKernel struct{ kernelWithGroupValue }

func (k *segmentKernel) Step(g kernel.Groups, columns []*value.Vector) (out *value.Vector) {
	labels := columns[len(columns)-1]
	g = k.prepareGroups(g, labels.Len())
	changes := func(row int) bool {
		id, label := int(g.IDs[row]), labels.At(row)
		changed := !value.Equal(label, k.groupValues.At(id))
		if changed {
			_ = k.groupValues.Set(id, label) // the types are the same
		}
		return changed
	}
	for round, rows := range splitIntoRounds(g.IDs, changes) {
		groups := selectGroups(g, rows)
		if round > 0 {
			k.innerKernel.Reset(slices.Compact(slices.Sorted(slices.Values(groups.IDs))))
		}
		out = k.scatterResults(out, labels.Len(), rows, k.stepRows(groups, columns, rows, nil))
	}
	return out
}

// expandByColumn leaves a call of a stateless function unchanged.
func (t *template) expandByColumn() kernelFactory {
	operands := []*node{t.buildArgument(1)}
	if len(t.args) > 2 && t.args[2] != nil {
		operands = append(operands, t.buildArgument(2))
	}
	in := t.parseInnerCall(0, operands...)
	if in == nil {
		return nil
	}
	return func(args []value.Value, columns []*value.Vector) (kernel.Series, error) {
		args = slices.Clone(args)
		for i, index := range t.columnArgs {
			args[index] = value.NewVector(columns[i].Type().Elem(), 0).Value()
		}
		a, err := in.newKernel(args, t.columnArgs, value.Void)
		if err == nil && (!a.Type().ArrayOf().Valid() || a.Type().IsArray() || !slices.ContainsFunc(columns, isArray)) {
			err = errors.New("in an engine, X must be an array vector, and the function must return one number for each element")
		}
		return &elementKernel{innerKernel: a}, err
	}
}

func isArray(v *value.Vector) bool { return v.Type().IsArray() }

// elementKernel assigns each array index of each group its own group in the inner kernel.
type elementKernel struct {
	*innerKernel
	elementGroups [][]int32
	groupCount    int
}

func (k *elementKernel) Type() value.Type { return k.innerKernel.Type().ArrayOf() }

func (k *elementKernel) Step(g kernel.Groups, columns []*value.Vector) *value.Vector {
	arrays := columns[slices.IndexFunc(columns, isArray)].Values()
	k.elementGroups = append(k.elementGroups, make([][]int32, max(g.Count-len(k.elementGroups), 0))...)
	ids := []int32{}
	for row, group := range g.RowIDs(len(arrays)) {
		for ; len(k.elementGroups[group]) < arrays[row].Len(); k.groupCount++ {
			k.elementGroups[group] = append(k.elementGroups[group], int32(k.groupCount))
		}
		ids = append(ids, k.elementGroups[group][:arrays[row].Len()]...)
	}
	flat := make([]*value.Vector, len(columns))
	for i, column := range columns {
		flat[i] = value.NewVector(column.Type().Elem(), len(ids))
		for row, array := range arrays {
			cell, end := column.At(row), flat[i].Len()+array.Len()
			if cell.IsScalar() {
				cell = value.Repeat(cell, array.Len()).Value()
			}
			_ = flat[i].Append(cell.Vector()) // the types are the same
			flat[i].Resize(end)
		}
	}
	results := k.stepRows(kernel.Groups{IDs: ids, Count: k.groupCount}, flat, value.RowRange(0, len(ids)), nil)
	rows, from := make([]value.Value, len(arrays)), 0
	for row, array := range arrays {
		rows[row], from = results.Slice(from, from+array.Len()).Value(), from+array.Len()
	}
	return kernel.Ragged(results.Type(), rows)
}

func (k *elementKernel) Reset(groups []int32) {
	for _, group := range groups {
		if int(group) < len(k.elementGroups) {
			k.innerKernel.Reset(k.elementGroups[group])
		}
	}
}

func (k *elementKernel) Save(e *value.Encoder) {
	e.Int(len(k.elementGroups))
	for _, elementGroups := range k.elementGroups {
		value.EncodeSlice(e, elementGroups)
	}
	k.innerKernel.Save(e)
}

func (k *elementKernel) Load(d *value.Decoder) {
	k.elementGroups, k.groupCount = make([][]int32, d.Count(1)), 0
	for i := range k.elementGroups {
		k.elementGroups[i] = value.DecodeSlice[int32](d)
		k.groupCount += len(k.elementGroups[i])
	}
	isInvalid := func(group int32) bool { return group < 0 || int(group) >= k.groupCount }
	d.Require(!slices.ContainsFunc(slices.Concat(k.elementGroups...), isInvalid), "positions of arrays")
	k.innerKernel.Load(d)
}

// feedbackKernel is an iteration that passes its results to a window function, whose result is an input of the group's next row.
type feedbackKernel struct {
	kernelWithGroupValue
	typ value.Type
	// isTimeWindow is set if the window ends at the time of the current row, not of the previous one.
	isTimeWindow bool
	// rowCounts holds each group's row count.
	rowCounts []int64
	// computeRow returns the result of a row that has precedingCount rows before it in its group.
	computeRow func(columns []*value.Vector, row int, precedingCount int64, previous value.Value) value.Value
}

func (t *template) newFeedbackKernel(in *innerCall, args []value.Value, typ value.Type) (*feedbackKernel, error) {
	a, err := in.newKernel(args, t.columnArgs, typ)
	if err != nil {
		return nil, err
	}
	if a.Type().Storage() == value.StoreValue {
		return nil, errors.New("the function must return one value for each row")
	}
	return &feedbackKernel{kernelWithGroupValue: kernelWithGroupValue{a, value.NewVector(a.Type(), 0)}, typ: typ, isTimeWindow: in.builtin.Is(interp.TimeWindow)}, nil
}

// parseIterateFunc parses the function of an iteration. A time window must ignore the extra NULLs that Step passes to it.
func (t *template) parseIterateFunc(i int) *innerCall {
	in := t.parseInnerCall(i, nil)
	t.require(in != nil && !in.builtin.Is(interp.CountsNullRows), i, expectedWindowFunction)
	return in
}

func (t *template) expandStateIterate() kernelFactory {
	t.addColumn(0)
	t.addColumn(1)
	initialRows, in, weights := int64(t.parseCount(2, 1)), t.parseIterateFunc(3), value.AsVector(t.parseConstant(4))
	t.require(weights.Len() == 2 && weights.Type().IsNumeric(), 4, "two numbers")
	return func(args []value.Value, columns []*value.Vector) (kernel.Series, error) {
		if !columns[0].Type().IsNumeric() || !columns[1].Type().IsNumeric() {
			return nil, errors.New("both X and initial must be numeric")
		}
		k, err := t.newFeedbackKernel(in, args, value.Double)
		if err != nil {
			return nil, err
		}
		w := weights.Doubles()
		k.computeRow = func(columns []*value.Vector, row int, precedingCount int64, windowResult value.Value) value.Value {
			switch x := columns[0].At(row); {
			case precedingCount < initialRows:
				return columns[1].At(row)
			case x.IsNull() || windowResult.IsNull():
				return value.Null()
			default:
				return value.NewDouble(float64(w[0]*x.Double()) + float64(w[1]*windowResult.Double()))
			}
		}
		return k, nil
	}
}

func (t *template) expandConditionalIterate() kernelFactory {
	t.addColumn(0)
	t.addColumn(1)
	in := t.parseIterateFunc(2)
	return func(args []value.Value, columns []*value.Vector) (kernel.Series, error) {
		if columns[0].Type() != value.Bool {
			return nil, errors.New("cond must be true or false")
		}
		k, err := t.newFeedbackKernel(in, args, columns[1].Type())
		// The result type must be wide enough for the function's results.
		if err == nil && k.typ.IsNumeric() && k.innerKernel.Type() != k.typ {
			wider, _ := value.CommonType(k.typ, k.innerKernel.Type())
			k, err = t.newFeedbackKernel(in, args, wider)
		}
		if err != nil {
			return nil, err
		}
		k.computeRow = func(columns []*value.Vector, row int, _ int64, windowResult value.Value) value.Value {
			if value.Data[int8](columns[0])[row] == 1 {
				return columns[1].At(row)
			}
			return windowResult
		}
		return k, nil
	}
}

func (k *feedbackKernel) Type() value.Type { return k.typ }

// Step processes the first row of every group together, then the second, and so on.
func (k *feedbackKernel) Step(g kernel.Groups, columns []*value.Vector) *value.Vector {
	size := columns[0].Len()
	g = k.prepareGroups(g, size)
	k.rowCounts = append(k.rowCounts, make([]int64, max(g.Count-len(k.rowCounts), 0))...)
	out := value.Nulls(k.typ, size)
	for _, rows := range splitIntoRounds(g.IDs, func(int) bool { return true })[1:] {
		groups := selectGroups(g, rows)
		windowResults := k.groupValues.Take(groups.IDs)
		if k.isTimeWindow {
			// A NULL advances the window to this row's time without adding a value.
			windowResults = k.stepRows(groups, columns, rows, value.Nulls(k.typ, len(rows)))
		}
		for i, id := range groups.IDs {
			_ = out.Set(int(rows[i]), k.computeRow(columns, int(rows[i]), k.rowCounts[id], windowResults.At(i))) // a value that cannot be converted stays NULL
			k.rowCounts[id]++
		}
		_ = k.groupValues.Scatter(groups.IDs, k.stepRows(groups, columns, rows, out.Take(rows))) // the types are the same
	}
	return out
}

func (k *feedbackKernel) Reset(groups []int32) {
	k.kernelWithGroupValue.Reset(groups)
	for _, group := range groups {
		if int(group) < len(k.rowCounts) {
			k.rowCounts[group] = 0
		}
	}
}

func (k *feedbackKernel) Save(e *value.Encoder) {
	value.EncodeSlice(e, k.rowCounts)
	k.kernelWithGroupValue.Save(e)
}

func (k *feedbackKernel) Load(d *value.Decoder) {
	k.rowCounts = value.DecodeSlice[int64](d)
	k.kernelWithGroupValue.Load(d)
}
