package classic

import (
	"fmt"
	"slices"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/engine"
)

// OutputOptions is the destination of an engine's results. The zero value discards them.
type OutputOptions struct {
	// Table is a table or an engine, and Schema is its schema.
	Table  value.Value
	Schema value.Schema
	// Handler, if not nil, receives the rows in place of Table: as a table if AsTable, or else as a tuple of columns.
	Handler interp.Function
	AsTable bool
	// Callback, if not nil, also receives each row of a rule engine.
	Callback interp.Function
}

// outputTarget writes an engine's results. The engine's lock guards it.
type outputTarget struct {
	OutputOptions
	// session created the engine, and owns Table if that is unshared.
	session *interp.Session
	// needsSessionLock is set if the output binds a vector of session.
	needsSessionLock bool
}

func newOutputTarget(th *interp.Thread, o OutputOptions) outputTarget {
	target := outputTarget{OutputOptions: o, session: th.Session}
	// The functions run on any thread that appends, and on timers.
	for _, fn := range []interp.Function{o.Handler, o.Callback} {
		if fn != nil {
			interp.PublishReferences(value.NewObject(fn))
			target.needsSessionLock = target.needsSessionLock || needsSessionLock(th, value.NewObject(fn), false)
		}
	}
	target.needsSessionLock = target.needsSessionLock || needsSessionLock(th, o.Table, false)
	return target
}

// destination returns the function, table or engine that receives the rows.
func (o *outputTarget) destination() value.Value {
	if o.Handler != nil {
		return value.NewObject(o.Handler)
	}
	return o.Table
}

// checkSchema rejects a table that cannot store the output of e.
func (o *outputTarget) checkSchema(e *engine.Engine) error {
	output, isKnown := e.Output()
	if !isKnown || o.Schema.Names == nil {
		return nil
	}
	if len(output.Names) != len(o.Schema.Names) {
		return fmt.Errorf("has %d columns %s, but the engine outputs %d: %s", len(o.Schema.Names), o.Schema, len(output.Names), output)
	}
	_, err := o.convertRows(output.Empty().Take([]int32{-1}))
	return err
}

// convertRows gives rows the table's column names and types. As with insert into, a LONG sum converts to an INT column.
func (o *outputTarget) convertRows(rows *value.Table) (*value.Table, error) {
	if o.Schema.Names == nil {
		return rows, nil
	}
	if !slices.EqualFunc(rows.Columns(), o.Schema.Types, func(v *value.Vector, t value.Type) bool { return v.Type() == t }) {
		var err error
		if rows, err = o.Schema.Conform(rows, value.CoerceVector); err != nil {
			return nil, err
		}
	}
	if slices.Equal(rows.Names(), o.Schema.Names) {
		return rows, nil
	}
	return value.TableOf(o.Schema.Names, slices.Clone(rows.Columns())), nil
}

func (o *outputTarget) writeRows(th *interp.Thread, rows *value.Table) error {
	if rows == nil || o.Handler == nil && o.Callback == nil && o.Table.IsVoid() {
		return nil
	}
	rows, err := o.convertRows(rows)
	switch {
	case err != nil:
	case o.Handler != nil:
		_, err = th.Call(o.Handler, NewHandlerMessage(rows, o.AsTable))
	case !o.Table.IsVoid():
		err = appendToTarget(th, o.session, o.Table, rows)
	}
	for row := 0; err == nil && o.Callback != nil && row < rows.Len(); row++ {
		_, err = th.Call(o.Callback, rows.Slice(row, row+1).Value())
	}
	return err
}

// NewHandlerMessage returns rows as a handler's argument: a table, or a tuple of columns.
func NewHandlerMessage(rows *value.Table, asTable bool) value.Value {
	if asTable {
		return rows.Value()
	}
	columns := make([]value.Value, len(rows.Columns()))
	for i, column := range rows.Columns() {
		columns[i] = column.Value()
	}
	return value.Tuple(columns...).Value()
}

func (o *outputTarget) addColumns(th *interp.Thread, added value.Schema) error {
	if o.Schema.Names == nil {
		return nil
	}
	types := make([]value.Value, len(added.Types))
	for i, t := range added.Types {
		types[i] = t.Constant()
	}
	// Deferred appends have the table's current schema, so they must run first.
	th.YieldSession()()
	if _, err := th.CallNamed("addColumn", o.Table, value.Of(value.String, slices.Clone(added.Names)).Value(), value.Pack(types).Value()); err != nil {
		return err
	}
	o.Schema = value.Schema{Names: slices.Concat(o.Schema.Names, added.Names), Types: slices.Concat(o.Schema.Types, added.Types)}
	return nil
}
