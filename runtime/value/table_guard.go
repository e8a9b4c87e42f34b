package value

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"unsafe"
)

// tableGuard synchronizes a published table. Readers get an immutable view, which is created on demand: consecutive
// writes with no read between them copy nothing.
type tableGuard struct {
	// writer is full during UpdateTable.
	writer chan struct{}
	// mu guards the fields of the table.
	mu   sync.Mutex
	view atomic.Pointer[Table]
	// named is set once NameTable has run.
	named atomic.Bool
}

// UpdateMode specifies how UpdateTable locks a published table.
type UpdateMode uint8

const (
	// AllowReads is for a change that may read the table again, as script code can. It sees the earlier rows.
	AllowReads UpdateMode = 1 << iota
	// NoWait fails if another change is in progress, for a caller that could otherwise deadlock.
	NoWait
)

var (
	errTableBusy = errors.New("the table is being changed by another statement, so it cannot be changed from inside an update or delete")
	errTableView = errors.New("the table is used by several threads, and this function cannot change it")
)

// Table returns the in-memory table in v, or nil. Of a published table it returns an
// immutable view of the current rows; use UpdateTable to change one.
func (v Value) Table() *Table {
	if v.tag != TagTable {
		return nil
	}
	return (*Table)(v.ptr).currentView()
}

func (t *Table) currentView() *Table {
	g := t.guard.Load()
	if g == nil {
		return t
	}
	if view := g.view.Load(); view != nil {
		return view
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.loadView(t)
}

// loadView requires mu.
func (g *tableGuard) loadView(t *Table) *Table {
	view := g.view.Load()
	if view == nil {
		view = t.Snapshot()
		view.origin, view.key = t, t.key.clone()
		for i, column := range view.columns {
			column.setFlag(published | capacityTaken | t.columns[i].flags.Load()&publishesElements)
		}
		g.view.Store(view)
	}
	return view
}

// Value returns t as a script value. For a view it returns the published table.
func (t *Table) Value() Value {
	if t != nil && t.origin != nil { // a builtin returns a nil table with its error
		t = t.origin
	}
	return Value{tag: TagTable, ptr: unsafe.Pointer(t)}
}

// tableLen is Len without creating a view, which would make the next overwrite copy a column.
func (v Value) tableLen() int {
	t := (*Table)(v.ptr)
	if g := t.guard.Load(); g != nil {
		if view := g.view.Load(); view != nil {
			return view.Len()
		}
		g.mu.Lock()
		defer g.mu.Unlock()
	}
	return t.Len()
}

// checkWritable rejects a direct change to a table that other goroutines may be reading.
func (t *Table) checkWritable() error {
	if t.origin != nil {
		return errTableView
	}
	if t.access.Load()&readOnly != 0 {
		return ErrReadOnly
	}
	return nil
}

// UpdateTable calls change with exclusive access to the in-memory table in x.
func UpdateTable(ctx context.Context, x Value, mode UpdateMode, change func(*Table) error) error {
	t := (*Table)(x.ptr)
	if err := t.checkWritable(); err != nil {
		return err
	}
	g := t.guard.Load()
	if g == nil {
		return change(t)
	}
	select {
	case g.writer <- struct{}{}:
	default:
		if mode&NoWait != 0 {
			return errTableBusy
		}
		select {
		case g.writer <- struct{}{}:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	defer func() { <-g.writer }()
	g.mu.Lock()
	defer g.mu.Unlock()
	if mode&AllowReads != 0 {
		g.loadView(t) // readers that find a view do not take mu
	} else {
		g.view.Store(nil)
	}
	// The working copy has no guard, so that change can use it like any other table.
	workingCopy := &Table{}
	workingCopy.assign(t)
	defer func() {
		for _, column := range workingCopy.columns {
			column.PublishElements()
		}
		t.assign(workingCopy)
		g.view.Store(nil)
	}()
	return change(workingCopy)
}

// assign copies the content of other to t, but not its synchronization state.
func (t *Table) assign(other *Table) {
	t.Name, t.names, t.columns, t.key = other.Name, other.names, other.columns, other.key
}

// NameTable sets the name of the table in x, unless it has one or is in use by another goroutine.
func NameTable(x Value, name string) {
	if t := (*Table)(x.ptr); t.access.Load() == 0 {
		if t.Name == "" {
			t.Name = name
		}
	} else if g := t.guard.Load(); g != nil && !g.named.Load() {
		// After a failure, the next assignment to a variable tries again.
		_ = UpdateTable(context.Background(), x, NoWait, func(t *Table) error {
			t.Name = cmp.Or(t.Name, name)
			g.named.Store(true)
			return nil
		})
	}
}
