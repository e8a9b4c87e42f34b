package interp

import (
	"errors"
	"fmt"
	"slices"

	"github.com/dosh-db/dosh/runtime/value"
)

// IsTable reports whether x is a table or a Relation.
func IsTable(x value.Value) bool {
	_, ok := value.As[Relation](x)
	return ok || x.Tag() == value.TagTable
}

// Snapshot returns x if it is a table, or the current rows if it is a Relation.
func (th *Thread) Snapshot(x value.Value) (*value.Table, error) {
	if t := x.Table(); t != nil {
		return t, nil
	}
	if r, ok := value.As[Relation](x); ok {
		return r.Snapshot(th)
	}
	return nil, fmt.Errorf("expected a table, got %s", formatBrief(x))
}

// Append adds rows, in any form that value.RowsFor accepts, to a table or an Appender, and returns the row count.
func (th *Thread) Append(target value.Value, rows ...value.Value) (int, error) {
	appender, isAppender := value.As[Appender](target)
	if target.Tag() != value.TagTable && !isAppender {
		return 0, fmt.Errorf("cannot append rows to %s", formatBrief(target))
	}
	if target.IsPublished() {
		return appendPublished(th, target, rows)
	}
	table := target.Table()
	if !isAppender && table.TryAppendRow(rows) {
		return 1, nil
	}
	var batch *value.Table
	var err error
	switch {
	case len(rows) == 1 && IsTable(rows[0]):
		batch, err = th.Snapshot(rows[0])
	case isAppender:
		batch, err = value.RowsFor(InputSchemaOf(appender), rows...)
	default:
		batch, err = value.RowsFor(table.Schema(), rows...)
	}
	if err != nil {
		return 0, err
	}
	n := batch.Len()
	if err := th.ReserveBytes(int64(n) * int64(len(batch.Columns())) * value.Long.ElementBytes()); err != nil {
		return 0, err
	}
	th.accountAllocation(batch.Value())
	if isAppender {
		return n, appender.Append(th, batch)
	}
	return n, table.Append(batch)
}

// Modify calls change on a table, or on a Modifier's table under its lock.
func (th *Thread) Modify(target value.Value, change func(*value.Table) error) error {
	if target.Tag() == value.TagTable {
		return th.updateTable(target, value.AllowReads, change)
	}
	if m, ok := value.As[Modifier](target); ok {
		return m.Modify(th, change)
	}
	if IsTable(target) {
		return errors.New("this table is append-only and cannot be modified")
	}
	return fmt.Errorf("expected a table, got %s", formatBrief(target))
}

// ModifyRows is Modify for a change that runs no script code and reads only inputs.
// It overwrites the rows of a published table without copying its columns.
func (th *Thread) ModifyRows(target value.Value, inputs []value.Value, change func(*value.Table) error) error {
	if target.Tag() != value.TagTable || !target.IsPublished() || slices.ContainsFunc(inputs, mayReadPublishedTable) {
		return th.Modify(target, change)
	}
	return th.updateTable(target, 0, change)
}

// ReadKeyed is ModifyRows for a reader that needs the key, which a Snapshot of a shared table does not have.
func (th *Thread) ReadKeyed(x value.Value, inputs []value.Value, read func(*value.Table) error) error {
	if x.Tag() == value.TagTable && x.IsReadOnly() {
		return read(x.Table())
	}
	return th.ModifyRows(x, inputs, read)
}

func appendPublished(th *Thread, target value.Value, rows []value.Value) (rowCount int, err error) {
	if len(rows) == 1 && IsTable(rows[0]) {
		// The source is read before the target is locked, so that two locks are never held together.
		batch, err := th.Snapshot(rows[0])
		if err != nil {
			return 0, err
		}
		rows = []value.Value{batch.Snapshot().Value()}
	}
	err = th.ModifyRows(target, rows, func(t *value.Table) (err error) {
		rowCount, err = th.Append(t.Value(), rows...)
		return err
	})
	return rowCount, err
}

// mayReadPublishedTable reports whether converting x to rows could read a published table.
func mayReadPublishedTable(x value.Value) bool {
	if d := x.Dict(); d != nil {
		x = d.Values().Value()
	}
	isPublishedTable := func(item value.Value) bool { return item.Tag() == value.TagTable && item.IsPublished() }
	return isPublishedTable(x) || x.IsTuple() && slices.ContainsFunc(x.Vector().Values(), isPublishedTable)
}
