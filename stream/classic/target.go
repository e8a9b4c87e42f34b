package classic

import (
	"context"
	"fmt"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

// IsAppendable reports whether x is a table or an engine that rows can be appended to.
func IsAppendable(x value.Value) bool {
	_, ok := value.As[interp.Appender](x)
	return ok || x.Table() != nil
}

// InputSchemaOf returns the columns that an append to x supplies. x must be appendable.
func InputSchemaOf(x value.Value) value.Schema {
	if appender, ok := value.As[interp.Appender](x); ok {
		return interp.InputSchemaOf(appender)
	}
	return x.Table().Schema()
}

// appendToTarget appends rows, from any thread, to a table or engine that the script of session supplied.
// If target is an unshared table that th cannot access now, the append is deferred and its error is logged.
func appendToTarget(th *interp.Thread, session *interp.Session, target value.Value, rows *value.Table) (err error) {
	t := target.Table()
	if t == nil {
		_, err = th.Append(target, rows.Value())
		return err
	}
	if session.TryModify(th, t.Value(), func() { err = appendToTable(t, rows) }) {
		return err
	}
	session.Defer(func() {
		if err := appendToTable(t, rows); err != nil {
			session.Host.Logger.Warn(fmt.Sprintf("appending to table %s: %v", t.Value().Table().Name, err))
		}
	})
	return nil
}

func appendToTable(target, rows *value.Table) error {
	return value.UpdateTable(context.Background(), target.Value(), 0, func(t *value.Table) error { return t.Append(rows) })
}
