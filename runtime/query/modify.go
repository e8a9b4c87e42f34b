package query

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/query/metric"
	"github.com/dosh-db/dosh/runtime/value"
)

// modification is an update or delete of one table or partition.
type modification struct {
	ev    *evaluator
	table *value.Table
	// matched holds the rows that satisfy where, joined as in the from clause.
	matched *frame
	// convert converts new values to their column's type.
	convert func(*value.Vector, value.Type) (*value.Vector, error)
}

// modifyTable calls apply, which returns its matched row count, on the target's rows. apply evaluates assignedValues,
// within groups if inGroups is set.
func modifyTable(ev *evaluator, table, from lang.Expr, where, assignedValues []lang.Expr, inGroups bool, apply func(modification) (int, error)) error {
	target, name, err := newSourceReader(ev).resolveSource(table)
	if err != nil {
		return err
	}
	total, convert := 0, value.CoerceVector
	modifyPartition := func(t *value.Table) (int, error) {
		c := modification{ev: ev, table: t, convert: convert}
		var err error
		if c.matched, err = c.matchRows(table, name, from, where); err != nil {
			return 0, err
		}
		n, err := apply(c)
		total += n
		return n, err
	}
	if stored, ok := value.As[Rewriter](target); ok {
		convert = value.ConvertForStorage
		rewrite, sample := Rewrite{Change: modifyPartition, MergePartitions: inGroups}, newFrame(stored.Schema().Empty(), name)
		if from == nil {
			rewrite.Where = extractConditions(ev, sample, where)
			rewrite.MergePartitions = inGroups || slices.ContainsFunc(slices.Concat(where, assignedValues), func(e lang.Expr) bool { return !isChunkSafe(ev, sample, e) })
		}
		err = stored.Rewrite(ev.th, rewrite)
	} else {
		err = ev.th.Modify(target, func(t *value.Table) error {
			_, err := modifyPartition(t)
			return err
		})
	}
	ev.th.Session.MatchedRows.Store(int64(total))
	return withPosition(table, err)
}

func (c modification) matchRows(table lang.Expr, name string, from lang.Expr, where []lang.Expr) (*frame, error) {
	if from == nil {
		return filterRows(c.ev, newFrame(c.table, name), where)
	}
	if alias, ok := table.(*lang.TableAlias); ok {
		table = alias.X
	}
	// The join must read the same table that is being modified.
	text, ev := lang.Print(table), c.ev
	if variable, ok := table.(*lang.Ident); ok {
		ev = ev.withVariable(variable.Name, c.table.Value())
	} else if _, embedded := table.(*lang.Embedded); !embedded {
		from = lang.Rewrite(from, func(e lang.Expr) lang.Expr {
			if _, isAlias := e.(*lang.TableAlias); !isAlias && lang.Print(e) == text {
				return &lang.TableAlias{Pos: e.Position(), X: interp.Embed(c.table.Value()), Name: name}
			}
			return nil
		})
	}
	f, err := newSourceReader(ev).readFrom(from, where)
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(f.columns, func(col column) bool { return col.origin == c.table }) {
		return nil, errorAt(from, "the from clause must join the table that is being modified")
	}
	if f, err = filterRows(ev, f, where); err != nil {
		return nil, err
	}
	if rows := c.getTableRows(f); slices.Contains(rows, -1) {
		f = f.take(value.TrueRows(value.Data[int8](value.OfBools(len(rows), func(i int) bool { return rows[i] >= 0 }))))
	}
	return f, nil
}

// getTableRows returns the table row of each row of f, or nil for all rows in order.
func (c modification) getTableRows(f *frame) []int32 {
	index := slices.IndexFunc(f.columns, func(col column) bool { return col.origin == c.table })
	if index < 0 || f.columns[index].selection == nil {
		return nil
	}
	if rows := f.columns[index].selection.rowIndexes(); rows != nil {
		return rows
	}
	return []int32{}
}

func executeDelete(ev *evaluator, s *lang.Delete) error {
	return modifyTable(ev, s.Table, s.From, s.Where, nil, false, func(c modification) (int, error) {
		before, kept := c.table.Len(), []int32(nil)
		if rows := c.getTableRows(c.matched); rows != nil {
			if len(rows) == 0 {
				return 0, nil
			}
			keep := slices.Repeat([]int8{1}, before)
			for _, row := range rows {
				keep[row] = 0
			}
			kept = value.TrueRows(keep)
		}
		return before - len(kept), c.table.Reset(c.table.Names(), takeFromEach(c.table.Columns(), kept))
	})
}

func executeUpdate(ev *evaluator, s *lang.Update) error {
	if s.ContextBy == nil && (s.CSort != nil || s.Having != nil) {
		return errorAt(s, "in an update, csort and having require context by")
	}
	items, assignedValues := make([]selectItem, len(s.Set)), make([]lang.Expr, len(s.Set))
	for i, assignment := range s.Set {
		assignedValues[i] = assignment.Value
		items[i] = selectItem{expr: assignment.Value, names: []string{interp.ColumnLabel(assignment.Column)}, hasAlias: true}
	}
	return modifyTable(ev, s.Table, s.From, s.Where, assignedValues, s.ContextBy != nil, func(c modification) (int, error) {
		if err := ev.th.AccountElements(c.matched.rowCount * len(items)); err != nil {
			return 0, err
		}
		values, err := c.computeNewValues(s, items)
		if err != nil {
			return 0, err
		}
		for i, assignment := range s.Set {
			if values[i], err = c.convertColumn(items[i].names[0], values[i]); err != nil {
				return 0, withPosition(assignment.Column, err)
			}
		}
		rows := c.getTableRows(c.matched)
		for i, v := range values {
			if err := c.writeColumn(items[i].names[0], rows, v); err != nil {
				return 0, err
			}
		}
		return c.matched.rowCount, nil
	})
}

// computeNewValues evaluates the assignments, and narrows matched to the rows that they apply to.
func (c *modification) computeNewValues(s *lang.Update, items []selectItem) ([]*value.Vector, error) {
	values := make([]*value.Vector, len(items))
	if s.ContextBy == nil {
		for i, it := range items {
			x, err := c.ev.evalOnFrame(c.matched, it.expr)
			if err != nil {
				return nil, err
			}
			if old := c.table.Column(it.names[0]); old != nil && old.Type().IsArray() && x.Type().Storage() != value.StoreValue {
				x = metric.Pack([]value.Value{value.AsVector(x).Value()}).Take(make([]int32, c.matched.rowCount)).Value()
			}
			if values[i], err = toColumn(it.expr, x, c.matched.rowCount); err != nil {
				return nil, err
			}
			values[i] = values[i].Copy()
		}
		return values, nil
	}
	groups, err := groupAndSort(c.ev, c.matched, s.ContextBy, s.CSort)
	if err != nil {
		return nil, err
	}
	if s.Having != nil {
		items = append(slices.Clip(items), selectItem{expr: s.Having, names: []string{havingColumn}})
	}
	out, err := projectGroups(c.ev, &groups, items)
	if err != nil {
		return nil, err
	}
	if c.matched = groups.frame; out.rowCount != c.matched.rowCount {
		return nil, errorAt(s, "an update must produce a value for each row of a group")
	}
	if rows, err := filterWithinGroups(c.ev, &lang.Select{Having: s.Having}, out, nil); err != nil {
		return nil, err
	} else if rows != nil {
		out, c.matched = out.take(rows), c.matched.take(rows)
	}
	for i := range values {
		values[i] = out.columns[i].values().Copy()
	}
	return values, nil
}

// convertColumn converts new values to their column's type, before anything is modified.
func (c modification) convertColumn(name string, v *value.Vector) (*value.Vector, error) {
	if key, _ := c.table.Key(); slices.ContainsFunc(key.Columns, func(k string) bool { return strings.EqualFold(k, name) }) {
		return nil, fmt.Errorf("column %s is part of the table's key, and cannot be updated", name)
	}
	old := c.table.Column(name)
	if old == nil {
		if v.Type() == value.Void {
			return nil, fmt.Errorf("the new column %s has no type; use a typed NULL such as double(NULL)", name)
		}
		return v, nil
	}
	converted, err := c.convert(v, old.Type())
	if err != nil {
		return nil, fmt.Errorf("column %s is %s: %w", name, old.Type(), err)
	}
	return converted, nil
}

func (c modification) writeColumn(name string, rows []int32, v *value.Vector) error {
	if rows == nil {
		return c.table.SetColumn(name, v)
	}
	if c.table.Column(name) == nil {
		if err := c.table.SetColumn(name, value.Nulls(v.Type(), c.table.Len())); err != nil {
			return err
		}
	}
	return c.table.Column(name).Scatter(rows, v)
}
