package stream

import (
	"slices"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/query"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/graph"
	"github.com/dosh-db/dosh/stream/table"
)

// maxScanRows bounds the rows of small appends that a query reads in one batch.
const maxScanRows = 1 << 16

// waitForWriters waits for the subscriptions and graphs that may write the table.
func (t *Table) waitForWriters(th *interp.Thread) error {
	if err := th.WaitIdle(t); err != nil {
		return err
	}
	return t.WaitIdle(th.Context())
}

// Scan yields the columns that a query selects, in batches of rows.
func (t *Table) Scan(th *interp.Thread, scan query.Scan, yield func(*value.Table) error) error {
	if scan.Partitions || th.Graph != nil || graph.ChangelogKey(t.Stored) != nil {
		rows, err := t.Snapshot(th)
		if err != nil {
			return err
		}
		names := make([]string, len(scan.Columns))
		for i, index := range scan.Columns {
			names[i] = rows.Names()[index]
		}
		return yield(value.TableOf(names, rows.Pick(scan.Columns)))
	}
	if err := t.waitForWriters(th); err != nil {
		return err
	}
	end := t.Stored.End() // first, so that the reader's types hold all the rows
	reader := t.Stored.NewReader(table.FromFirst, scan.Columns)
	defer reader.Close()
	for reader.Offset() < end {
		result, err := reader.Next(table.Latest, maxScanRows)
		if err == nil {
			err = yield(result.Rows.Slice(0, int(min(reader.Offset(), end)-result.Offset)))
		}
		if err != nil {
			return err
		}
	}
	return t.Stored.Err()
}

// AddColumns adds columns at the end, which are null in the existing rows.
func (t *Table) AddColumns(th *interp.Thread, added value.Schema) error {
	if err := th.CheckExternalAccess("a stream table"); err != nil {
		return err
	}
	return t.Stored.Alter(func(s *table.Spec) {
		s.Schema = value.Schema{Names: slices.Concat(s.Schema.Names, added.Names), Types: slices.Concat(s.Schema.Types, added.Types)}
	})
}
