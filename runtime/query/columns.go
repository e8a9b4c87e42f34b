package query

import (
	"errors"
	"fmt"
	"slices"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

// ColumnAdder is a table that supports adding columns, although it is not an interp.Modifier.
type ColumnAdder interface {
	AddColumns(th *interp.Thread, columns value.Schema) error
}

// AddColumns adds columns of nulls to a table.
func AddColumns(th *interp.Thread, target value.Value, columns value.Schema) error {
	if adder, ok := value.As[ColumnAdder](target); ok {
		return adder.AddColumns(th, columns)
	}
	return th.Modify(target, func(t *value.Table) error {
		if err := th.ReserveRows(int64(t.Len()), columns.Types); err != nil {
			return err
		}
		all := slices.Clone(t.Columns())
		for _, typ := range columns.Types {
			all = append(all, value.Nulls(typ, t.Len()))
		}
		return t.Reset(slices.Concat(t.Names(), columns.Names), all)
	})
}

// DropColumns removes columns from a table.
func DropColumns(th *interp.Thread, target value.Value, names []string) error {
	return th.Modify(target, func(t *value.Table) error {
		dropped, err := t.Schema().Indexes(names...)
		if err != nil {
			return err
		}
		var keptNames []string
		var kept []*value.Vector
		for i, v := range t.Columns() {
			if !slices.Contains(dropped, i) {
				keptNames, kept = append(keptNames, t.Names()[i]), append(kept, v)
			}
		}
		if kept == nil {
			return errors.New("a table must keep at least one column")
		}
		return t.Reset(keptNames, kept)
	})
}

// RenameColumns renames the columns listed in oldNames or, if that is nil, the first len(names) columns.
func RenameColumns(th *interp.Thread, target value.Value, oldNames, names []string) error {
	return th.Modify(target, func(t *value.Table) error {
		if oldNames == nil {
			oldNames = t.Names()[:min(len(names), len(t.Names()))]
		}
		if len(oldNames) != len(names) {
			return fmt.Errorf("got %d new names for %d columns", len(names), len(oldNames))
		}
		columnIndexes, err := t.Schema().Indexes(oldNames...)
		if err != nil {
			return err
		}
		all := slices.Clone(t.Names())
		for i, index := range columnIndexes {
			all[index] = names[i]
		}
		return t.Rename(all)
	})
}
