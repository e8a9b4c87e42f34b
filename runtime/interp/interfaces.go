package interp

import "github.com/dosh-db/dosh/runtime/value"

// Relation is a table that is stored outside the script's memory or guarded by a lock.
type Relation interface {
	value.Object
	// Snapshot returns the current rows. Later changes do not affect them.
	Snapshot(th *Thread) (*value.Table, error)
}

// RowCounter is a Relation that returns its row count without reading its rows.
type RowCounter interface {
	Rows(th *Thread) (int, error)
}

// Appender accepts rows: it is a table of any kind, or an engine.
type Appender interface {
	value.Object
	Schema() value.Schema
	// Append adds rows atomically. It converts the columns by position.
	Append(th *Thread, rows *value.Table) error
}

// InputSchemaOf returns the columns that an append must supply. An Appender that generates its last columns declares the
// others with an InputSchema method.
func InputSchemaOf(a Appender) value.Schema {
	if withInput, ok := a.(interface{ InputSchema() value.Schema }); ok {
		return withInput.InputSchema()
	}
	return a.Schema()
}

// Modifier is a Relation that can be changed in place.
type Modifier interface {
	Modify(th *Thread, change func(*value.Table) error) error
}

// Receiver is an object with methods: the builtins named Class::method. The
// console does not echo one.
type Receiver interface {
	Class() string
}

// Sharer is an object that is notified when `share` names it and when `undef` removes the name.
type Sharer interface {
	ShareAs(th *Thread, name string) error
	Unshare(th *Thread, name string) error
}
