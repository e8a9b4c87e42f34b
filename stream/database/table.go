package database

import (
	"errors"
	"sync/atomic"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

// ErrDropped is the error of a handle whose table or database has been dropped.
var ErrDropped = errors.New("has been dropped")

// Table is a stored table. It is safe for concurrent use.
//
// A small append only extends write buffers, so it goes directly to the committer and does not wait for
// a transaction, which may run script code for any length of time. Only a transaction changes the files.
//
// The lock order is transactionManager.writeLock, committer.mu, tableState.mu.
type Table struct {
	db           *Database
	id           int64
	name         *tableName
	state        *tableState
	committer    *committer
	transactions *transactionManager
}

// tableName is a table's current name, which its components share for their messages.
type tableName struct {
	database string
	table    atomic.Pointer[string]
}

func (n *tableName) unqualified() string { return *n.table.Load() }

func (n *tableName) String() string { return n.database + "/" + n.unqualified() }

func (db *Database) newTable(id int64, name string) *Table {
	t := &Table{db: db, id: id, name: &tableName{database: db.name}}
	t.name.table.Store(&name)
	t.committer = newCommitter(db.set.storage, id, t.name, db.Levels)
	t.state = t.committer.state
	t.transactions = newTransactionManager(t.committer, db.set.options.WriteBufferBytes)
	return t
}

// Type implements value.Object.
func (t *Table) Type() value.Type { return value.Resource }

// TypeString returns the result of typestr.
func (t *Table) TypeString() string {
	switch {
	case t.InMemory():
		return "SEGMENTED IN-MEMORY TABLE"
	case len(t.PartitionBy()) == 0:
		return "SNAPSHOT DIMENSION TABLE"
	}
	return "SEGMENTED DFS TABLE"
}

func (t *Table) String() string { return t.name.String() }

// Name returns the table's name within its database.
func (t *Table) Name() string { return t.name.unqualified() }

// ID returns the number that names the table's directory. It is never reused.
func (t *Table) ID() int64 { return t.id }

// Database returns the table's database.
func (t *Table) Database() *Database { return t.db }

// Path identifies the table in a graph's stored functions. It is nil for an in-memory table.
func (t *Table) Path() []string {
	if t.InMemory() {
		return nil
	}
	return []string{t.db.name + "/", t.Name()} // the slash, which is stored, distinguishes a database from a schema
}

// Schema returns the table's columns.
func (t *Table) Schema() value.Schema { return t.state.def.Load().Schema }

// PartitionBy returns the names of the partitioning columns. The caller must not modify them.
func (t *Table) PartitionBy() []string { return t.state.def.Load().PartitionBy }

// InMemory reports whether the table belongs to an in-memory database.
func (t *Table) InMemory() bool { return t.db.set.storage.isInMemory() }

// checkExternalAccess fails if th may not use stored tables.
func checkExternalAccess(th *interp.Thread) error { return th.CheckExternalAccess("a stored table") }

// waitForWriters waits until the subscriptions and graphs that write to the table are idle.
func (t *Table) waitForWriters(th *interp.Thread) error {
	if err := checkExternalAccess(th); err != nil {
		return err
	}
	if err := th.WaitIdle(nil); err != nil || t.db.set.options.WaitForWriters == nil {
		return err
	}
	return t.db.set.options.WaitForWriters(th.Context(), t)
}
