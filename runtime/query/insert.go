package query

import (
	"slices"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

// SchemaOf returns the schema of a table, or of any other value that accepts rows.
func SchemaOf(th *interp.Thread, x value.Value) (value.Schema, error) {
	if known, ok := value.As[interface{ Schema() value.Schema }](x); ok {
		return known.Schema(), nil
	}
	t, err := th.Snapshot(x)
	if err != nil {
		return value.Schema{}, err
	}
	return t.Schema(), nil
}

// Insert appends rows as th.Append does, and returns the increase in row count, which for a keyed table excludes rows
// that replaced another.
func Insert(th *interp.Thread, target value.Value, rows ...value.Value) (added int, err error) {
	if _, isShared := value.As[*interp.SharedTable](target); !isShared && target.Tag() != value.TagTable {
		return th.Append(target, rows...)
	}
	if len(rows) == 1 && interp.IsTable(rows[0]) {
		// It is read before the target is locked, so that no two locks are ever held.
		batch, err := th.Snapshot(rows[0])
		if err != nil {
			return 0, err
		}
		rows = []value.Value{batch.Value()}
	}
	err = th.ModifyRows(target, rows, func(t *value.Table) error {
		before := t.Len()
		_, err := th.Append(t.Value(), rows...)
		added = t.Len() - before
		return err
	})
	return added, err
}

func executeInsert(ev *evaluator, s *lang.Insert) error {
	target, err := newSourceReader(ev).evalTable(s.Table)
	if err != nil {
		return err
	}
	var rows []value.Value
	if s.Query == nil && s.Columns == nil && len(s.Rows) == 1 {
		rows, err = ev.evalAll(s.Rows[0])
	} else {
		var t *value.Table
		if t, err = buildInsertedRows(ev, s, target); err == nil {
			rows = []value.Value{t.Value()}
		}
	}
	if err != nil {
		return withPosition(s, err)
	}
	n, err := Insert(ev.th, target, rows...)
	ev.th.Session.MatchedRows.Store(int64(n))
	return withPosition(s, err)
}

// buildInsertedRows returns the rows of an insert with all of the target's columns.
func buildInsertedRows(ev *evaluator, s *lang.Insert, target value.Value) (*value.Table, error) {
	schema, err := SchemaOf(ev.th, target)
	if err != nil {
		return nil, err
	}
	columnIndexes, err := schema.Indexes(s.Columns...)
	if err != nil {
		return nil, err
	}
	listedSchema := schema
	if s.Columns != nil {
		t, err := value.NewTable(s.Columns, schema.Empty().Pick(columnIndexes))
		if err != nil {
			return nil, err
		}
		listedSchema = t.Schema()
	}
	rows, err := evalInsertSource(ev, s, listedSchema)
	if err != nil || s.Columns == nil {
		return rows, err
	}
	if rows, err = listedSchema.Conform(rows, func(v *value.Vector, _ value.Type) (*value.Vector, error) { return v, nil }); err != nil {
		return nil, err
	}
	columns := make([]*value.Vector, len(schema.Types))
	for i, t := range schema.Types {
		if index := slices.Index(columnIndexes, i); index >= 0 {
			columns[i] = rows.Columns()[index]
		} else {
			columns[i] = value.Nulls(t, rows.Len())
		}
	}
	return value.TableOf(schema.Names, columns), nil
}

func evalInsertSource(ev *evaluator, s *lang.Insert, schema value.Schema) (*value.Table, error) {
	if s.Query != nil {
		return ev.evalAsTable(s.Query)
	}
	var all *value.Table
	for _, row := range s.Rows {
		values, err := ev.evalAll(row)
		if err != nil {
			return nil, err
		}
		rows, err := value.RowsFor(schema, values...)
		if err != nil || len(s.Rows) == 1 {
			return rows, err
		}
		if all == nil {
			all = schema.Empty()
		}
		if err := all.Append(rows); err != nil {
			return nil, err
		}
	}
	return all, nil
}
