package stream

import (
	"context"
	"fmt"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/graph"
	"github.com/dosh-db/dosh/stream/table"
)

// Table is the handle by which scripts and Go callers use a stream table. Its reads first wait for the running graphs upstream.
type Table struct {
	// Stored is the underlying table, whose reads do not wait.
	Stored *table.Table
	graphs *graphSet
}

// Type makes a Table a value.Object.
func (t *Table) Type() value.Type { return value.Resource }

func (t *Table) String() string { return t.Stored.Name() }

// Schema returns the table's columns.
func (t *Table) Schema() value.Schema { return t.Stored.Schema() }

// Append adds rows for a script.
func (t *Table) Append(th *interp.Thread, rows *value.Table) error {
	if err := th.CheckExternalAccess("a stream table"); err != nil {
		return err
	}
	if th.Sequencer() == nil {
		return t.appendWithOffsets(th, rows, nil)
	}
	return t.WriteSequenced(th, func(offsets []table.WriterOffset) error { return t.appendWithOffsets(th, rows, offsets) })
}

// AppendRows adds all the rows or none. Once it returns they survive a crash of
// the process. Columns match as value.Schema.ReorderColumns describes.
func (t *Table) AppendRows(rows *value.Table) error { return t.appendWithOffsets(nil, rows, nil) }

func (t *Table) appendWithOffsets(th *interp.Thread, rows *value.Table, offsets []table.WriterOffset) error {
	rows, err := t.Schema().ReorderColumns(rows)
	if err != nil {
		return fmt.Errorf("table %s: %w", t, err)
	}
	_, err = t.WriteFrom(th, table.Write{Rows: rows, WriterOffsets: offsets})
	return err
}

// WaitIdle waits until the running graphs upstream have processed all that was appended so far.
func (t *Table) WaitIdle(ctx context.Context) error {
	if t.Stored.Replicated() && graph.Caller(ctx) == nil {
		if err := t.graphs.backend.cluster.Sync(ctx); err != nil {
			return fmt.Errorf("reading table %s: %w", t, err)
		}
	}
	return t.graphs.drain(ctx, t.graphs.listWriters(t.Stored.Name())...)
}

// Read returns the rows that a query sees.
func (t *Table) Read(ctx context.Context) (*value.Table, error) {
	if err := t.WaitIdle(ctx); err != nil {
		return nil, err
	}
	rows, err := t.Stored.Snapshot(nil)
	if err != nil {
		return nil, err
	}
	if key := graph.ChangelogKey(t.Stored); key != nil {
		if rows, err = rows.Keyed(value.Key{Columns: key}); err != nil {
			return nil, err
		}
		rows = rows.Snapshot()
	}
	rows.Name = graph.ShortName(t.Stored.Name())
	return rows, nil
}

// Snapshot is Read for a script.
func (t *Table) Snapshot(th *interp.Thread) (*value.Table, error) {
	if err := th.CheckExternalAccess("a stream table"); err != nil {
		return nil, err
	}
	if err := th.WaitIdle(t); err != nil {
		return nil, err
	}
	return t.Read(th.Context())
}

// Rows returns the number of rows that a query sees.
func (t *Table) Rows(th *interp.Thread) (int, error) {
	if th.Graph != nil || graph.ChangelogKey(t.Stored) != nil {
		rows, err := t.Snapshot(th)
		if err != nil {
			return 0, err
		}
		return rows.Len(), nil
	}
	if err := t.waitForWriters(th); err != nil {
		return 0, err
	}
	first, end := t.Stored.Bounds()
	return int(end - first), t.Stored.Err()
}

// FromEnd is the offset with which Follow skips the existing rows.
const FromEnd = -1

// maxFollowRows bounds the rows of small appends that Follow passes in one batch.
const maxFollowRows = 8192

// Follow calls handle with each batch of rows from offset on, in order, on the caller's goroutine. It returns when ctx
// is cancelled, handle fails, or the table is dropped or closed.
func (t *Table) Follow(ctx context.Context, offset int64, handle func(offset int64, rows *value.Table) error) error {
	first, end := t.Stored.Bounds()
	if offset == FromEnd {
		offset = end
	}
	wake := make(chan struct{}, 1)
	defer t.Stored.Watch(wake)()
	reader := t.Stored.NewReader(max(offset, first), nil)
	defer reader.Close()
	for ctx.Err() == nil {
		result, err := reader.Next(table.Latest, maxFollowRows)
		if err == nil && result.Rows != nil {
			err = handle(result.Offset, result.Rows)
		} else if err == nil {
			select {
			case <-wake:
			case <-ctx.Done():
			}
		}
		if err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}
