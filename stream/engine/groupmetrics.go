package engine

import (
	"fmt"
	"slices"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/query/metric"
	"github.com/dosh-db/dosh/runtime/value"
)

// groupMetrics computes metrics over complete groups of rows. Like a query, it returns one row per group, or one per
// input row if any metric does.
type groupMetrics struct {
	plan   *metric.Plan
	output value.Schema
	// isPerRow marks the outputs that have a value for each row. Other per-row values are collected into arrays.
	isPerRow []bool
	// isDynamic marks the outputs for which only a result determines isPerRow.
	isDynamic []bool
}

// newGroupMetrics compiles metrics over an input whose first groupColumns columns have one value per group. If asArrays
// is set and no types are declared, per-row values are collected into arrays.
func newGroupMetrics(b *builder, items []metric.Item, input value.Schema, groupColumns int, declared []value.Type, asArrays bool) *groupMetrics {
	const name = "metrics"
	items = b.expandMultiResults(items, input, metric.Batch, declared)
	opt := metric.Options{Mode: metric.Batch, GroupColumns: groupColumns, IsRepeated: true}
	typed := b.compileMetrics(name, items, input, opt)
	opt.Untyped = true
	m := &groupMetrics{plan: b.compileMetrics(name, items, input, opt), output: typed.Output,
		isPerRow: typed.ByRow, isDynamic: make([]bool, len(typed.ByRow))}
	for i, t := range m.output.Types {
		switch {
		case typed.Dynamic[i] && len(declared) == len(m.isPerRow):
			b.mayRound = true
			m.isDynamic[i], m.isPerRow[i], m.output.Types[i] = declared[i].Storage() != value.StoreValue, false, declared[i]
		case typed.Dynamic[i]:
			m.isDynamic[i], m.isPerRow[i], b.isDynamic = !asArrays, false, true
		case len(declared) == len(m.isPerRow):
			nested := t.Storage() == value.StoreValue
			if declared[i].Storage() == value.StoreValue {
				m.isPerRow[i] = m.isPerRow[i] && nested && !asArrays
			} else {
				m.isPerRow[i] = m.isPerRow[i] || nested
			}
			b.requireType(name, m.output.Names[i], t.Elem(), declared[i].Elem())
			m.output.Types[i] = declared[i]
		case asArrays && m.isPerRow[i]:
			m.output.Types[i], m.isPerRow[i] = kernel.Ragged(t, nil).Type(), false
		}
	}
	return m
}

// evaluate returns the results for rowCount rows, and the group of each result row.
func (m *groupMetrics) evaluate(th *interp.Thread, input []*value.Vector, rowCount int,
	g kernel.Groups) (results []*value.Vector, groupIDs []int32, err error) {
	columns, err := m.plan.EvalColumns(th, input, rowCount, g)
	if err != nil {
		return nil, nil, err
	}
	for i, column := range columns {
		if m.isDynamic[i] {
			m.isPerRow[i] = !column.PerGroup || column.Ragged
		}
	}
	for i, column := range columns {
		if m.isPerRow[i] && column.PerGroup && column.Values.Type().Storage() == value.StoreValue && m.output.Types[i].Storage() != value.StoreValue {
			return m.flattenResults(columns, column.Values, g)
		}
	}
	var rows []int32
	if slices.Contains(m.isPerRow, true) {
		rows, groupIDs = listRowsByGroup(g, rowCount)
	} else {
		groupIDs = value.RowRange(0, g.Count)
	}
	results = make([]*value.Vector, len(columns))
	for i, column := range columns {
		if m.isPerRow[i] && !column.PerGroup {
			results[i] = column.Values.Take(rows)
		} else {
			results[i] = column.PackByGroup(g).Take(groupIDs)
		}
		if results[i], err = m.conformOutput(i, results[i]); err != nil {
			return nil, nil, fmt.Errorf("%s: %w", m.output.Names[i], err)
		}
	}
	return results, groupIDs, nil
}

// flattenResults completes evaluate for functions that return a vector of any length per group, such as its top three
// values. lists is one such result.
func (m *groupMetrics) flattenResults(columns []metric.Column, lists *value.Vector,
	g kernel.Groups) (results []*value.Vector, groupIDs []int32, err error) {
	for group, list := range lists.Values() {
		groupIDs = padSlice(groupIDs, len(groupIDs)+list.Len(), int32(group))
	}
	results = make([]*value.Vector, len(columns))
	for i, column := range columns {
		if m.isPerRow[i] {
			results[i], err = concatenateCells(column.PackByGroup(g).Values(), lists.Values(), m.output.Types[i])
		} else {
			results[i], err = m.conformOutput(i, column.PackByGroup(g).Take(groupIDs))
		}
		if err != nil {
			return nil, nil, fmt.Errorf("%s: %w", m.output.Names[i], err)
		}
	}
	return results, groupIDs, nil
}

// concatenateCells concatenates cells, each of which must be as long as the same element of reference.
func concatenateCells(cells, reference []value.Value, t value.Type) (*value.Vector, error) {
	out := value.NewVector(t, 0)
	for i, cell := range cells {
		if cell.Len() != reference[i].Len() {
			return nil, fmt.Errorf("returns %d values, but another metric returns %d", cell.Len(), reference[i].Len())
		}
		if err := out.Append(value.AsVector(cell)); err != nil {
			return nil, err
		}
	}
	return out, nil
}

func (m *groupMetrics) conformOutput(output int, v *value.Vector) (*value.Vector, error) {
	t := m.output.Types[output]
	if v.Type() == t {
		return v, nil
	}
	if !t.IsArray() {
		return value.CoerceVector(v, t)
	}
	// A function may return a scalar for a group of one row or of no rows.
	arrays := value.NewVector(t, v.Len())
	for _, cell := range v.Values() {
		if err := arrays.Push(cell); err != nil {
			return nil, err
		}
	}
	return arrays, nil
}

// listRowsByGroup lists rowCount rows in group order, with noRow for an empty group.
func listRowsByGroup(g kernel.Groups, rowCount int) (rows, groupIDs []int32) {
	layout := metric.NewLayout(g, rowCount)
	if layout.Rows == nil {
		layout.Rows = value.RowRange(0, rowCount)
	}
	rows, groupIDs = make([]int32, 0, rowCount), make([]int32, 0, rowCount)
	for group := range g.Count {
		if rows = append(rows, layout.Rows[layout.Starts[group]:layout.Starts[group+1]]...); layout.GroupSize(group) == 0 {
			rows = append(rows, noRow)
		}
		groupIDs = padSlice(groupIDs, len(rows), int32(group))
	}
	return rows, groupIDs
}

// outputBuffer accumulates an output from several tables.
type outputBuffer struct{ rows *value.Table }

func (c *outputBuffer) appendRows(th *interp.Thread, more *value.Table) error {
	if c.rows == nil {
		c.rows = more
		return nil
	}
	if err := checkOutputGrowth(th, c.rows.Len(), c.rows.Len()+more.Len(), len(more.Names())); err != nil {
		return err
	}
	return c.rows.Append(more)
}
