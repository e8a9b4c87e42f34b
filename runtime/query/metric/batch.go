package metric

import (
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/value"
)

// Eval computes the outputs for all the rows at once.
func (p *Plan) Eval(th *interp.Thread, rows *value.Table, g kernel.Groups) ([]Column, error) {
	columns, err := p.eval(th, p.outputs, rows.Columns(), rows.Len(), g)
	if err != nil || p.Output.Types == nil {
		return columns, err
	}
	for i := range columns {
		if p.mode == PerGroup {
			columns[i] = Column{Values: columns[i].PackByGroup(g), PerGroup: true}
		}
		if columns[i].Values, err = p.convertOutput(th, i, columns[i].Values); err != nil {
			return nil, err
		}
	}
	return columns, nil
}

// EvalColumns is Eval for columns of n rows, of which only those that the plan reads must be valid. The results are not
// converted to the output types.
func (p *Plan) EvalColumns(th *interp.Thread, columns []*value.Vector, n int, g kernel.Groups) ([]Column, error) {
	return p.eval(th, p.outputs, columns, n, g)
}

// nodeResult is a node's value for all groups. One of its fields is set.
type nodeResult struct {
	rows     *value.Vector // an element for each row
	groups   *value.Vector // an element for each group
	unshaped []value.Value // any value for each group
}

// batchEvaluation is one call of Eval.
type batchEvaluation struct {
	th       *interp.Thread
	columns  []*value.Vector
	rowCount int
	groups   kernel.Groups
	results  []nodeResult
	layout   Layout
	// groupColumns is the number of leading columns that have a value for each group.
	groupColumns int
}

func (p *Plan) eval(th *interp.Thread, roots []*node, columns []*value.Vector, rowCount int, g kernel.Groups) ([]Column, error) {
	w := &batchEvaluation{th: th, columns: columns, rowCount: rowCount, groups: g, results: make([]nodeResult, len(p.nodes)), groupColumns: p.groupColumns}
	for _, n := range p.collectDependencies(roots, nil) {
		if err := th.Interrupted(); err != nil {
			return nil, err
		}
		var err error
		if w.results[n.id], err = w.evalNode(n); err != nil {
			return nil, err
		}
	}
	out := make([]Column, len(roots))
	for i, n := range roots {
		out[i] = w.getOutputColumn(n)
	}
	return out, nil
}

func (w *batchEvaluation) getOutputColumn(n *node) Column {
	r := w.results[n.id]
	switch {
	case n.kind == constantNode && n.constant.Form() == value.FormVector && n.constant.Len() == w.rowCount && w.groupColumns == 0:
		return Column{Values: n.constant.Vector()}
	case n.kind == constantNode:
		return Column{Values: Pack([]value.Value{n.constant}).Take(make([]int32, w.groups.Count)), PerGroup: true}
	case r.rows != nil:
		return Column{Values: r.rows}
	case r.groups != nil:
		return Column{Values: r.groups, PerGroup: true}
	}
	if rows := w.concatIndexedSeries(r.unshaped); rows != nil {
		return Column{Values: rows}
	}
	values := Pack(r.unshaped)
	return Column{Values: values, PerGroup: true, Ragged: !n.reduces && (values.Type().IsArray() || values.Columnar())}
}

func (w *batchEvaluation) evalNode(n *node) (nodeResult, error) {
	switch n.kind {
	case columnNode:
		if n.index < w.groupColumns {
			return nodeResult{groups: w.columns[n.index]}, nil
		}
		return nodeResult{rows: w.columns[n.index]}, nil
	case starNode:
		return nodeResult{rows: value.Zeros(value.Char, w.rowCount)}, nil
	case constantNode:
		return nodeResult{}, nil
	}
	var anyRows, anyUnshaped bool
	for _, input := range n.inputs {
		r := w.results[input.id]
		anyRows, anyUnshaped = anyRows || r.rows != nil, anyUnshaped || r.unshaped != nil
	}
	switch {
	case anyUnshaped:
	case n.kind == partNode:
		return w.evalPart(n)
	case n.kind == rowNode && len(n.inputs) > 0:
		if r, ok, err := w.evalElementwise(n, anyRows); ok {
			return r, err
		}
	case n.builtin != nil && anyRows:
		if r, ok := w.evalKernel(n); ok {
			return r, nil
		}
	}
	return w.evalEachGroup(n)
}

func (w *batchEvaluation) getRowValues(n *node) value.Value {
	r := w.results[n.id]
	if r.rows != nil {
		return r.rows.Value()
	}
	return Column{Values: r.groups, PerGroup: true}.ExpandToRows(w.groups, w.rowCount).Value()
}

// evalElementwise runs an elementwise operation on all groups together. If that does not return a column, each group
// must be evaluated separately.
func (w *batchEvaluation) evalElementwise(n *node, perRow bool) (r nodeResult, done bool, err error) {
	args, expectedLength := make([]value.Value, len(n.inputs)), w.groups.Count
	for i, input := range n.inputs {
		if perRow {
			args[i], expectedLength = w.getRowValues(input), w.rowCount
		} else {
			args[i] = w.results[input.id].groups.Value()
		}
	}
	x, err := n.call(w.th, args)
	if err != nil || x.Form() != value.FormVector || x.Len() != expectedLength {
		return r, err != nil && w.th.Interrupted() != nil, err
	}
	if perRow {
		return nodeResult{rows: x.Vector()}, true, nil
	}
	return nodeResult{groups: x.Vector()}, true, nil
}

// tryNewKernel fails for any arguments that the kernel factory rejects: calling the function itself then returns the
// result or the proper error.
func (w *batchEvaluation) tryNewKernel(n *node) (m boundKernel, columns []*value.Vector, ok bool) {
	args := n.getArguments(w.getRowValues)
	m, err := n.newKernel(args, false)
	if err != nil {
		return m, nil, false
	}
	columns = make([]*value.Vector, len(m.columnArgs))
	for i, index := range m.columnArgs {
		if columns[i] = args[index].Vector(); columns[i] == nil {
			columns[i] = value.Repeat(args[index], w.rowCount)
		}
	}
	return m, columns, true
}

func (w *batchEvaluation) evalKernel(n *node) (nodeResult, bool) {
	m, columns, ok := w.tryNewKernel(n)
	if !ok {
		return nodeResult{}, false
	}
	if m.series != nil {
		return nodeResult{rows: m.series.Step(w.groups, columns)}, true
	}
	if w.rowCount > 0 {
		m.aggregate.Add(w.groups, columns)
	}
	return nodeResult{groups: m.aggregate.Results(value.RowRange(0, w.groups.Count))}, true
}

// evalPart extracts one of the results that a kernel or function packed into each element.
func (w *batchEvaluation) evalPart(n *node) (nodeResult, error) {
	from := w.results[n.inputs[0].id]
	packed := from.groups
	if packed == nil {
		if packed = from.rows; packed.Type().Storage() != value.StoreValue {
			return w.evalEachGroup(n)
		}
	}
	parts, err := n.callEach(w.th, packed.Len(), func(_, i int) value.Value { return packed.At(i) })
	if from.groups != nil {
		return nodeResult{groups: Pack(parts)}, err
	}
	return nodeResult{rows: Pack(parts)}, err
}

func (w *batchEvaluation) evalEachGroup(n *node) (nodeResult, error) {
	if w.layout.Starts == nil {
		w.layout = NewLayout(w.groups, w.rowCount)
	}
	inputs := make([]nodeResult, len(n.inputs))
	for i, input := range n.inputs {
		if inputs[i] = w.results[input.id]; inputs[i].rows != nil {
			inputs[i].rows = w.layout.Gather(inputs[i].rows)
		}
	}
	if w.groups.Count == 0 {
		return w.inferEmptyResult(n, inputs), nil
	}
	values, err := n.callEach(w.th, w.groups.Count, func(input, group int) value.Value {
		switch r := inputs[input]; {
		case r.rows != nil:
			return w.layout.SliceGroup(r.rows, group).Value()
		case r.groups != nil:
			return r.groups.At(group)
		default:
			return r.unshaped[group]
		}
	})
	if err != nil {
		return nodeResult{}, err
	}
	return w.combineGroupResults(n, values)
}

// inferEmptyResult infers the type of a column without rows, by a call that may fail.
func (w *batchEvaluation) inferEmptyResult(n *node, inputs []nodeResult) nodeResult {
	args := make([]value.Value, len(inputs))
	for i, r := range inputs {
		if r.rows != nil {
			args[i] = r.rows.Value()
		} else if r.groups != nil {
			args[i] = value.NullOf(r.groups.Type())
		}
	}
	defer muteOutput(w.th)()
	x, err := n.call(w.th, args)
	if err != nil || x.Type().Storage() == value.StoreValue || x.Type() == value.Void {
		return nodeResult{groups: value.NewVector(value.Double, 0)}
	}
	if x.IsScalar() {
		return nodeResult{groups: value.NewVector(x.Type(), 0)}
	}
	return nodeResult{rows: value.NewVector(x.Type(), 0)}
}

func muteOutput(th *interp.Thread) (restore func()) {
	wasMuted := th.Muted
	th.Muted = true
	return func() { th.Muted = wasMuted }
}

// combineGroupResults combines the groups' results into a column, if their forms agree.
func (w *batchEvaluation) combineGroupResults(n *node, values []value.Value) (nodeResult, error) {
	scalarCount, alignedCount := 0, 0
	for group, x := range values {
		switch {
		case x.IsScalar() && x.Object() == nil:
			scalarCount++
		case x.Form() == value.FormVector && x.Len() == w.layout.GroupSize(group) && (!x.IsTuple() || x.Vector().Columnar()):
			alignedCount++
		}
	}
	if scalarCount == len(values) {
		return nodeResult{groups: value.Pack(values)}, nil
	}
	if n.reduces || n.items != nil || scalarCount+alignedCount < len(values) {
		return nodeResult{unshaped: values}, nil
	}
	parts := make([]*value.Vector, len(values))
	for group, x := range values {
		if parts[group] = x.Vector(); x.IsScalar() {
			parts[group] = value.Repeat(x, w.layout.GroupSize(group))
		}
	}
	joined, err := Concat(parts)
	if err != nil {
		return nodeResult{}, n.errorf(w.th, "%w", err)
	}
	return nodeResult{rows: w.layout.Scatter(joined)}, nil
}

// concatIndexedSeries concatenates the groups' results if each is an indexed series with an element for each of its
// rows. Otherwise it returns nil.
func (w *batchEvaluation) concatIndexedSeries(values []value.Value) *value.Vector {
	var parts []*value.Vector
	for group, x := range values {
		if m := x.Matrix(); m == nil || m.Indexing != value.IndexedSeries || w.layout.Starts == nil || m.Rows != w.layout.GroupSize(group) {
			return nil
		}
		parts = append(parts, x.Elements())
	}
	joined, err := Concat(parts)
	if err != nil || parts == nil {
		return nil
	}
	return w.layout.Scatter(joined)
}
