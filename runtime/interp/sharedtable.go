package interp

import (
	"errors"
	"sync"

	"github.com/dosh-db/dosh/runtime/value"
)

// SharedTable is an in-memory table that is safe for concurrent use.
type SharedTable struct {
	// ReadOnly rejects every change. It is set before the table is shared.
	ReadOnly bool

	// accessMu is held for a complete change, which may run script code that reads the table.
	accessMu sync.Mutex
	mu       sync.Mutex
	table    *value.Table
	owner    *Thread
}

// NewSharedTable returns a SharedTable that guards t.
func NewSharedTable(t *value.Table) *SharedTable {
	s := &SharedTable{table: t}
	if !t.Value().IsPublished() {
		s.publishCells()
	}
	return s
}

// publishCells publishes the containers in ANY columns, so that other threads can read them safely.
func (s *SharedTable) publishCells() {
	for _, column := range s.table.Columns() {
		column.PublishElements()
	}
}

// Type implements value.Object.
func (s *SharedTable) Type() value.Type { return value.Resource }

func (s *SharedTable) String() string {
	s.accessMu.Lock()
	defer s.accessMu.Unlock()
	return s.table.Value().String()
}

// Schema returns the table's columns.
func (s *SharedTable) Schema() value.Schema {
	s.accessMu.Lock()
	defer s.accessMu.Unlock()
	return s.table.Value().Table().Schema()
}

// Modify calls change with the table locked.
func (s *SharedTable) Modify(th *Thread, change func(*value.Table) error) error {
	if s.ReadOnly {
		return errors.New("the table was shared as read-only")
	}
	return s.WithLock(th, change)
}

// WithLock calls access with the table locked. The lock is reentrant for one thread.
func (s *SharedTable) WithLock(th *Thread, access func(*value.Table) error) error {
	if err := th.CheckExternalAccess("a shared table"); err != nil {
		return err
	}
	s.mu.Lock()
	isOwner := s.owner == th
	s.mu.Unlock()
	if !isOwner {
		s.accessMu.Lock()
		s.setOwner(th)
		defer s.accessMu.Unlock()
		defer s.setOwner(nil)
		th.LockCount++
		defer func() { th.LockCount-- }()
	}
	if x := s.table.Value(); x.IsPublished() { // another thread holds the underlying table
		return th.Modify(x, access)
	}
	defer s.publishCells()
	return access(s.table)
}

// Read is WithLock after the subscriptions have written their pending rows to the table.
func (s *SharedTable) Read(th *Thread, access func(*value.Table) error) error {
	if err := th.WaitIdle(s); err != nil {
		return err
	}
	return s.WithLock(th, access)
}

func (s *SharedTable) setOwner(th *Thread) {
	s.mu.Lock()
	s.owner = th
	s.mu.Unlock()
}

// Snapshot returns the current rows.
func (s *SharedTable) Snapshot(th *Thread) (rows *value.Table, err error) {
	err = s.Read(th, func(t *value.Table) error { rows = t.Snapshot(); return nil })
	return rows, err
}

// Rows returns the number of rows.
func (s *SharedTable) Rows(th *Thread) (n int, err error) {
	err = s.Read(th, func(t *value.Table) error { n = t.Len(); return nil })
	return n, err
}

// Append adds rows.
func (s *SharedTable) Append(th *Thread, rows *value.Table) error {
	return s.Modify(th, func(t *value.Table) error { return t.Append(rows) })
}
