package query

import (
	"slices"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/query/metric"
	"github.com/dosh-db/dosh/runtime/value"
)

// pivotGrid is the matrix whose rows and columns are the keys of a pivot by.
type pivotGrid struct {
	ev                    *evaluator
	source                *frame
	rowKeys               []*value.Vector
	columnKeys            *value.Vector
	rowCount, columnCount int
	cellIndexes           []int32 // each source row's cell index, in column-major order
}

func executePivotBy(ev *evaluator, q *lang.Select, f *frame, items []selectItem) (value.Value, error) {
	keys, err := ev.evalColumns(f, q.PivotBy)
	if err != nil {
		return value.Value{}, err
	}
	last := len(keys) - 1
	rowGroups, err := groupRowsSorted(ev.th, keys[:last], f.rowCount)
	if err != nil {
		return value.Value{}, err
	}
	columnGroups, err := groupRowsSorted(ev.th, keys[last:], f.rowCount)
	if err != nil {
		return value.Value{}, err
	}
	p := &pivotGrid{ev: ev, source: f, rowKeys: takeFromEach(keys[:last], rowGroups.firstRows), columnKeys: keys[last].Take(columnGroups.firstRows),
		rowCount: len(rowGroups.usedSlots), columnCount: len(columnGroups.usedSlots), cellIndexes: rowGroups.toDense().IDs}
	if err := ev.th.Reserve(int64(p.rowCount)*int64(p.columnCount)*int64(len(items)), value.Double); err != nil {
		return value.Value{}, errorAt(q, "pivot by would return %d rows and %d columns: %w", p.rowCount, p.columnCount, err)
	}
	for i, col := range columnGroups.toDense().IDs {
		p.cellIndexes[i] += col * int32(p.rowCount)
	}
	out := &frame{rowCount: p.rowCount}
	for i, name := range getColumnNames(q.PivotBy[:last]) {
		out.columns = append(out.columns, newComputedColumn(name, p.rowKeys[i]))
	}
	for _, it := range items {
		x, err := p.evalItem(it.expr)
		if err != nil {
			return x, err
		}
		if q.Exec && len(items) == 1 && last == 1 {
			return p.addLabels(x), nil
		}
		if err := p.addColumns(out, it, x, len(items) > 1); err != nil {
			return x, err
		}
	}
	return finishSelect(ev, q, projection{frame: out}, len(out.columns))
}

func (p *pivotGrid) addLabels(x value.Value) value.Value {
	if m := x.Matrix(); m != nil && m.Rows == p.rowCount && m.Cols == p.columnCount {
		out := value.NewMatrix(m.Cells, m.Rows, m.Cols)
		out.RowLabels, out.ColLabels = p.rowKeys[0], p.columnKeys
		return out.Value()
	}
	return x
}

func (p *pivotGrid) addColumns(out *frame, it selectItem, x value.Value, prefixed bool) error {
	m := x.Matrix()
	if m == nil || m.Rows != p.rowCount || m.Cols != p.columnCount {
		v, err := toColumn(it.expr, x, p.rowCount)
		name := it.names[0]
		if !it.hasAlias && getCalleeName(it.expr) != "" {
			name = getCalleeName(it.expr)
		}
		out.columns = append(out.columns, newComputedColumn(name, v))
		return err
	}
	for col := range m.Cols {
		name := "NULL"
		if key := p.columnKeys.At(col); !key.IsNull() {
			name = value.ScalarText(key)
		}
		if prefixed {
			name = it.names[0] + "_" + name
		}
		out.columns = append(out.columns, newComputedColumn(name, m.Column(col)))
	}
	return nil
}

// evalItem evaluates a select item. Functions along rows or columns, as in rowSum(ffill(last(price))), apply to the
// grid; their operands define its cells.
func (p *pivotGrid) evalItem(e lang.Expr) (value.Value, error) {
	bound, err := p.ev.bind(p.source, e)
	if err != nil {
		return value.Value{}, err
	}
	outer := lang.Rewrite(bound, func(part lang.Expr) lang.Expr {
		if err != nil || !readsColumns(p.source, part) {
			return part
		}
		if p.needsGrid(part) {
			return nil
		}
		var cells *value.Vector
		if cells, err = p.computeCells(part); err != nil {
			return part
		}
		return interp.Embed(value.NewMatrix(cells, p.rowCount, p.columnCount).Value())
	})
	if err != nil {
		return value.Value{}, err
	}
	return p.ev.th.Eval(outer, p.ev.scope)
}

func (p *pivotGrid) needsGrid(e lang.Expr) bool {
	rest, _ := metric.SplitAggregates(p.ev.th, metric.Item{Expr: e, Scope: p.ev.scope}, p.source.schema())
	return containsNode(rest.Expr, func(n lang.Node) bool {
		call, ok := n.(*lang.Call)
		if !ok {
			return false
		}
		b := p.ev.th.Session.Host.Registry.Lookup(getCalleeName(call))
		return b != nil && (b.Series != nil || b.Is(interp.SpansCells))
	})
}

// computeCells returns each cell's aggregate, or else the value of its last row.
func (p *pivotGrid) computeCells(bound lang.Expr) (*value.Vector, error) {
	f, it := p.source, metric.Item{Expr: bound, Scope: p.ev.scope}
	sourceRows := slices.Repeat([]int32{-1}, p.rowCount*p.columnCount)
	if !metric.HasAggregate(p.ev.th, it, f.schema()) {
		v, err := p.ev.evalColumn(f, bound)
		if err != nil {
			return nil, err
		}
		for row, cell := range p.cellIndexes {
			sourceRows[cell] = int32(row)
		}
		return takeRows(v, sourceRows), nil
	}
	g := groupRows([]*value.Vector{value.Of(value.Int, p.cellIndexes)}, f.rowCount)
	outputs, err := computeAggregates(p.ev, f, []metric.Item{it}, nil, g)
	if err != nil {
		return nil, err
	}
	for i, row := range g.firstRows {
		sourceRows[p.cellIndexes[row]] = int32(i)
	}
	return takeRows(outputs[0], sourceRows), nil
}
