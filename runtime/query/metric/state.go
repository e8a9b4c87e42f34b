package metric

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

// State is the per-group state of a PerGroup or PerRow plan. It is not safe for concurrent use.
type State struct {
	plan       *Plan
	kernels    []boundKernel
	buffer     *rowBuffer
	values     []value.Value // by node, for the current batch
	args       []value.Value
	columnArgs []*value.Vector
	star       *value.Vector
}

// NewState returns an empty state.
func (p *Plan) NewState() *State {
	s := &State{plan: p, values: make([]value.Value, len(p.nodes))}
	for _, k := range p.kernels {
		m, err := k.node.newKernel(k.args, k.isSeries)
		if err != nil {
			panic(fmt.Errorf("%s rejected arguments that it accepted at compile time: %w", k.node.builtin.Name, err))
		}
		s.kernels = append(s.kernels, m)
	}
	if len(p.buffered) > 0 {
		s.buffer = newRowBuffer(p.input, p.bufferColumns)
	}
	return s
}

// Step returns each output for a batch of rows. An output that is a plain column reference aliases that column of rows.
func (s *State) Step(th *interp.Thread, rows *value.Table, g kernel.Groups) ([]*value.Vector, error) {
	defer clear(s.values)
	n := rows.Len()
	if err := s.evalNodes(th, s.plan.rowSteps, rows.Columns(), n, g); err != nil {
		return nil, err
	}
	outputs := make([]*value.Vector, len(s.plan.outputs))
	for i, output := range s.plan.outputs {
		var err error
		if outputs[i], err = s.plan.convertOutput(th, i, s.getOutputColumn(output, n)); err != nil {
			return nil, err
		}
	}
	return outputs, nil
}

// getOutputColumn returns an output for rowCount rows. A constant vector is repeated in each row, even if its length is rowCount.
func (s *State) getOutputColumn(output *node, rowCount int) *value.Vector {
	if output.kind == constantNode && !output.constant.IsScalar() {
		return Pack([]value.Value{output.constant}).Take(make([]int32, rowCount))
	}
	return toColumn(s.values[output.id], rowCount)
}

// toColumn returns x if it is a column of n rows, and otherwise repeats it.
func toColumn(x value.Value, n int) *value.Vector {
	switch {
	case x.Form() == value.FormVector && x.Len() == n:
		return x.Vector()
	case x.IsScalar():
		return value.Repeat(x, n)
	default:
		return Pack([]value.Value{x}).Take(make([]int32, n))
	}
}

// Add accumulates a batch of rows into their groups.
func (s *State) Add(th *interp.Thread, rows *value.Table, g kernel.Groups) error {
	if s.buffer != nil {
		if err := s.buffer.add(rows, g); err != nil {
			return err
		}
	}
	if rows.Len() > chunkRows {
		return s.addInParallel(th, rows, g)
	}
	defer clear(s.values)
	return s.evalNodes(th, s.plan.rowSteps, rows.Columns(), rows.Len(), g)
}

// AddRows is Add for the listed rows only. neededColumns holds the indexes of the columns that the plan reads.
func (s *State) AddRows(th *interp.Thread, input *value.Table, neededColumns []int, rows []int32, g kernel.Groups) error {
	if s.buffer != nil {
		return s.Add(th, input.Take(rows), g)
	}
	defer clear(s.values)
	columns := make([]*value.Vector, len(input.Columns()))
	for _, index := range neededColumns {
		columns[index] = input.Columns()[index].Take(rows)
	}
	return s.evalNodes(th, s.plan.rowSteps, columns, len(rows), g)
}

func (s *State) evalNodes(th *interp.Thread, steps []*node, columns []*value.Vector, rowCount int, g kernel.Groups) error {
	for _, n := range steps {
		if err := s.evalNode(th, n, columns, rowCount, g); err != nil {
			return err
		}
	}
	return nil
}

func (s *State) evalNode(th *interp.Thread, n *node, columns []*value.Vector, rowCount int, g kernel.Groups) (err error) {
	x := &s.values[n.id]
	switch {
	case n.kind == columnNode:
		*x = columns[n.index].Value()
	case n.kind == constantNode:
		*x = n.constant
	case n.kind == starNode:
		if s.star == nil || s.star.Len() != rowCount {
			s.star = value.Zeros(value.Char, rowCount).Keep()
		}
		*x = s.star.Value()
	case s.plan.kernelSlots[n.id] > 0:
		*x, err = s.processRows(th, s.plan.kernelSlots[n.id]-1, rowCount, g)
	case n.callsEachRow:
		*x, err = s.callEachRow(th, n, rowCount)
	case n.kind == partNode || s.plan.mode != PerRow:
		*x, err = s.call(th, n)
	default:
		*x, err = s.callOnColumns(th, n, rowCount)
	}
	return err
}

// callOnColumns runs a row-wise operation on whole columns. If a builtin that it calls accepts only scalars, it falls
// back to one call for each row.
func (s *State) callOnColumns(th *interp.Thread, n *node, rowCount int) (value.Value, error) {
	x, err := s.call(th, n)
	if !isColumn(n.typ) || n.typ.Form != types.Vector {
		return x, err
	}
	if err == nil && x.IsScalar() {
		return value.Repeat(x, rowCount).Value(), nil
	}
	if err == nil && x.Form() == value.FormVector && x.Len() == rowCount {
		return x, nil
	}
	if n.acceptsScalars && th.Interrupted() == nil && !errors.Is(err, interp.ErrOutOfMemory) {
		return s.callEachRow(th, n, rowCount)
	}
	return x, cmp.Or(err, n.errorf(th, "%s returns %s of length %d for %d rows", n.text(), value.Describe(x), x.Len(), rowCount))
}

// callEachRow runs an operation on each row, and converts the column to its static type, regardless of the batch's values.
func (s *State) callEachRow(th *interp.Thread, n *node, rowCount int) (value.Value, error) {
	results, err := n.callEach(th, rowCount, func(input, row int) value.Value {
		x := s.values[n.inputs[input].id]
		if isColumn(n.inputs[input].typ) {
			return x.Vector().At(row)
		}
		return x
	})
	if elem := n.typ.Elem(); err == nil && elem != types.Unknown && elem != value.Any {
		column, err := convertLossless(Pack(results), elem)
		if err != nil {
			return value.Value{}, n.errorf(th, "%s: %w", n.text(), err)
		}
		return column.Value(), nil
	}
	return value.Tuple(results...).Value(), err
}

func (s *State) call(th *interp.Thread, n *node) (value.Value, error) {
	s.args = s.args[:0]
	for _, input := range n.inputs {
		s.args = append(s.args, s.values[input.id])
	}
	x, err := n.call(th, s.args)
	clear(s.args)
	return x, err
}

func (s *State) callEachGroup(th *interp.Thread, n *node, count int) (value.Value, error) {
	results, err := n.callEach(th, count, func(input, i int) value.Value {
		x := s.values[n.inputs[input].id]
		if x.Form() == value.FormVector && x.Len() == count {
			return x.Vector().At(i)
		}
		return x
	})
	if err != nil {
		return value.Value{}, err
	}
	return Pack(results).Value(), nil
}

// processRows passes a batch to the kernel in slot, and returns the results if it is a series.
func (s *State) processRows(th *interp.Thread, slot, rowCount int, g kernel.Groups) (value.Value, error) {
	call, m := &s.plan.kernels[slot], &s.kernels[slot]
	s.columnArgs = s.columnArgs[:0]
	for _, index := range m.columnArgs {
		x := call.args[index]
		if arg := call.node.args[index]; arg != nil && arg.kind != constantNode {
			x = s.values[arg.id]
		}
		column := toColumn(x, rowCount)
		if expectedType := call.args[index].Type(); column.Type() != expectedType {
			converted, err := convertLossless(column, expectedType)
			if err != nil {
				return x, call.node.errorf(th, "%s: %w", call.node.text(), err)
			}
			column = converted
		}
		s.columnArgs = append(s.columnArgs, column)
	}
	var results value.Value
	if scriptSeries, ok := m.series.(scriptKernel); ok {
		column, err := scriptSeries.stepOnThread(th, g, s.columnArgs)
		if err != nil {
			return results, th.AttachPos(call.node.expr.Position(), err)
		}
		results = column.Value()
	} else if m.series != nil {
		results = m.series.Step(g, s.columnArgs).Value()
	} else if rowCount > 0 {
		m.aggregate.Add(g, s.columnArgs)
	}
	clear(s.columnArgs)
	return results, nil
}

// convertLossless converts v to t, and fails if that changes a value.
func convertLossless(v *value.Vector, t value.Type) (*value.Vector, error) {
	out, err := value.CoerceVector(v, t)
	if err == nil && v.Type().IsNumeric() && !t.IsFloating() && t != value.Any && !slices.Equal(out.Doubles(), v.Doubles()) {
		err = fmt.Errorf("expected a result of type %s, actual %s; cast it to one type", t, v.Type())
	}
	return out, err
}

func (p *Plan) convertOutput(th *interp.Thread, output int, v *value.Vector) (*value.Vector, error) {
	if p.Output.Types == nil || v.Type() == p.Output.Types[output] {
		return v, nil
	}
	convert := convertLossless
	if p.hasDeclaredTypes {
		convert = value.CoerceVector
	}
	v, err := convert(v, p.Output.Types[output])
	if err != nil {
		return nil, p.outputs[output].errorf(th, "%s: %w", p.Output.Names[output], err)
	}
	return v, nil
}

// Results returns each output for the listed groups, and changes no state.
func (s *State) Results(th *interp.Thread, groups []int32) ([]*value.Vector, error) {
	p := s.plan
	defer clear(s.values)
	for _, n := range p.groupSteps {
		var err error
		switch x := &s.values[n.id]; {
		case n.kind == constantNode:
			*x = n.constant
		case p.kernelSlots[n.id] > 0:
			*x = s.kernels[p.kernelSlots[n.id]-1].aggregate.Results(groups).Keep().Value()
		case n.kind == rowNode:
			*x, err = s.call(th, n)
		default:
			*x, err = s.callEachGroup(th, n, len(groups))
		}
		if err != nil {
			return nil, err
		}
	}
	outputs := make([]*value.Vector, len(p.outputs))
	if err := s.evalBuffered(th, groups, outputs); err != nil {
		return nil, err
	}
	for i, n := range p.outputs {
		if outputs[i] == nil {
			outputs[i] = s.getOutputColumn(n, len(groups))
		}
		var err error
		if outputs[i], err = p.convertOutput(th, i, outputs[i]); err != nil {
			return nil, err
		}
	}
	return outputs, nil
}

func (s *State) evalBuffered(th *interp.Thread, groups []int32, outputs []*value.Vector) error {
	if s.buffer == nil {
		return nil
	}
	p := s.plan
	roots := make([]*node, len(p.buffered))
	for i, index := range p.buffered {
		roots[i] = p.outputs[index]
	}
	input, g := s.buffer.take(groups)
	columns, err := p.eval(th, roots, input, len(g.IDs), g)
	for i, column := range columns {
		if index := p.buffered[i]; len(groups) == 0 && p.Output.Types != nil {
			outputs[index] = value.NewVector(p.Output.Types[index], 0)
		} else {
			outputs[index] = column.PackByGroup(g)
		}
	}
	return err
}

// Reset clears the state of groups.
func (s *State) Reset(groups []int32) {
	for _, m := range s.kernels {
		m.state().Reset(groups)
	}
	if s.buffer != nil {
		s.buffer.reset(groups)
	}
}
