// Package report builds the tables that status and metadata functions return.
package report

import (
	"strings"
	"time"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

// Table is a result table that is built one row at a time.
type Table struct {
	call    *interp.Call
	schema  value.Schema
	columns []*value.Vector
}

// New returns an empty table with columns such as "id STRING, bytes LONG".
func New(c *interp.Call, columns string) Table {
	var schema value.Schema
	for column := range strings.SplitSeq(columns, ", ") {
		name, typeName, _ := strings.Cut(column, " ")
		t, _ := value.TypeNamed(typeName)
		schema.Names, schema.Types = append(schema.Names, name), append(schema.Types, t)
	}
	return Table{c, schema, schema.Empty().Columns()}
}

// Add appends a row. The columns after the last of cells are NULL.
func (t Table) Add(cells ...value.Value) {
	for i, column := range t.columns {
		cell := value.Null()
		if i < len(cells) {
			cell = cells[i]
		}
		t.call.Abort(column.Push(cell))
	}
}

// Value returns the rows added so far.
func (t Table) Value() value.Value { return value.TableOf(t.schema.Names, t.columns).Value() }

// Time returns instant as a TIMESTAMP, which is NULL for the zero time.
func Time(instant time.Time) value.Value {
	if instant.IsZero() {
		return value.NullOf(value.Timestamp)
	}
	return value.WallClock(instant, value.Timestamp)
}
