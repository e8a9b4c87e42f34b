package classic

import (
	"context"
	"sync/atomic"

	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream"
)

// storageLocation is the stored table that holds a classic table's rows, until persistence is turned on or off.
type storageLocation struct {
	owner  *Table
	handle *stream.Table
	// start is the offset of the first row that was appended here, and not copied.
	start int64
	// movedCtx is cancelled once next is set.
	movedCtx    context.Context
	signalMoved context.CancelFunc
	next        atomic.Pointer[storageLocation]
}

// setStorage makes handle the table's storage. It needs t.mu, once other goroutines can access t.
func (t *Table) setStorage(handle *stream.Table) {
	next := &storageLocation{owner: t, handle: handle, start: handle.Stored.End()}
	next.movedCtx, next.signalMoved = context.WithCancel(context.Background())
	if previous := t.location.Swap(next); previous != nil {
		previous.forwardTo(next)
	}
}

func (l *storageLocation) forwardTo(next *storageLocation) {
	l.next.Store(next)
	l.signalMoved()
}

// Handle returns the table that currently stores the rows.
func (t *Table) Handle() *stream.Table { return t.location.Load().handle }

// Current returns t, or the table that enableTableShareAndPersistence has shared under its name since.
func (t *Table) Current() *Table {
	for {
		next := t.location.Load().next.Load()
		if next == nil {
			return t
		}
		t = next.owner
	}
}

// Follow is stream.Table.Follow that continues when the table's rows move.
func (t *Table) Follow(ctx context.Context, offset int64, handle func(offset int64, rows *value.Table) error) error {
	current := t.location.Load()
	if offset == stream.FromEnd {
		offset = current.handle.Stored.End()
	}
	for {
		var handlerErr error
		followCtx, cancel := context.WithCancel(ctx)
		stop := context.AfterFunc(current.movedCtx, cancel)
		err := current.handle.Follow(followCtx, offset, func(start int64, rows *value.Table) error {
			offset, handlerErr = start+int64(rows.Len()), handle(start, rows)
			return handlerErr
		})
		stop()
		cancel()
		next := current.next.Load()
		if next == nil || handlerErr != nil || ctx.Err() != nil {
			return err
		}
		if previous := current.handle.Stored; previous != next.handle.Stored {
			if first, end := previous.Bounds(); max(first, offset) < end {
				rows, err := previous.ReadRange(max(first, offset), end, nil)
				if err == nil {
					err = handle(max(first, offset), rows)
				}
				if err != nil {
					return err
				}
			}
			offset = next.start + max(offset-previous.End(), 0)
		}
		current = next
	}
}
