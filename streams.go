package dosh

import (
	"context"

	"github.com/dosh-db/dosh/internal/core"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream"
	"github.com/dosh-db/dosh/stream/classic"
)

// Stream is a handle of a stream table. Its methods do not wait for any session.
type Stream struct {
	runtime *core.Runtime
	// table is unused if classic is set: a classic table's storage is replaced when persistence is enabled or disabled.
	table *stream.Table
	// classic is set for a shared stream table, which may timestamp and purge its rows.
	classic *classic.Table
}

// Stream returns a stream table by its shared name, its qualified name, or its short name in the session's catalog.
func (s *Session) Stream(ctx context.Context, name string) (t *Stream, err error) {
	err = s.session.WithThread(ctx, func(th *interp.Thread) error {
		source, err := s.runtime.Broker.ResolveSource(th.Session.Catalog, name)
		if err == nil {
			shared, _ := s.runtime.Host.Shared(name)
			classicTable, _ := value.As[*classic.Table](shared)
			t = &Stream{s.runtime, source, classicTable}
		}
		return err
	})
	return t, err
}

// Append adds all the rows or none; once it returns they survive a crash.
// Columns match by name if their names are a permutation of the table's, and
// otherwise by position. Values take their column's precision, but a fraction
// in an integer column, or a number out of range, is an error.
func (t *Stream) Append(columns ...Column) error {
	rows, err := NewTable(columns...)
	if err != nil {
		return err
	}
	return t.AppendTable(rows)
}

// AppendTable is Append for a table.
func (t *Stream) AppendTable(rows *Table) error {
	if t.runtime.Context().Err() != nil {
		return ErrClosed
	}
	if t.classic == nil {
		return t.table.AppendRows(rows)
	}
	classic := t.classic.Current()
	schema := classic.InputSchema()
	rows, err := schema.ReorderColumns(rows)
	if err != nil {
		return err
	}
	if rows, err = schema.Conform(rows, value.ConvertForStorage); err != nil {
		return err
	}
	return classic.Append(t.runtime.State.NewThread(t.runtime.Context()), rows)
}

// Read returns the table's rows, once its upstream graphs have processed all earlier appends.
func (t *Stream) Read(ctx context.Context) (rows *Table, err error) {
	err = t.runtime.RunCall(ctx, func(ctx context.Context) (err error) {
		source := t.table
		if t.classic != nil {
			source = t.classic.Current().Handle()
		}
		rows, err = source.Read(ctx)
		return err
	})
	return rows, err
}

// NewRows is the offset with which Subscribe skips the existing rows.
const NewRows = stream.FromEnd

// Subscribe calls handle with each batch of rows from offset on, in order, on the caller's goroutine. A slow handler
// does not block writers. It returns when ctx is cancelled, handle fails, the table is dropped or the runtime closes.
// To resume later, pass the last offset plus the length of its rows.
func (t *Stream) Subscribe(ctx context.Context, offset int64, handle func(offset int64, rows *Table) error) error {
	follow := t.table.Follow
	if t.classic != nil {
		follow = t.classic.Current().Follow
	}
	return t.runtime.RunCall(ctx, func(ctx context.Context) error { return follow(ctx, offset, handle) })
}
