package server

import (
	"fmt"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/repl/server/internal/wire"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

// encodeResult returns the reply for x. If blockRows is positive, a longer table is split into blocks of that many rows.
func (c *conn) encodeResult(th *interp.Thread, x value.Value, blockRows int) (wire.Frame, error) {
	// The encoder copies text and short vectors, and a container may reference the same one many times.
	if x.IsTuple() || x.Type() == value.String {
		if err := th.ReserveCopies(x, 1); err != nil {
			return nil, err
		}
	}
	if blockRows > 0 && interp.IsTable(x) {
		rows, err := th.Snapshot(x)
		if err != nil {
			return nil, err
		}
		if x = rows.Value(); rows.Len() > blockRows {
			var blocks []value.Value
			for lo := 0; lo < rows.Len(); lo += blockRows {
				blocks = append(blocks, rows.Slice(lo, min(lo+blockRows, rows.Len())).Value())
			}
			x = value.Tuple(blocks...).Value()
		}
	}
	return wire.Message{Session: c.id, Value: x}.Encode(th.Context(), newResolver(th))
}

// newResolver returns a resolver that converts a table of any kind to its rows, and any other object to its text.
func newResolver(th *interp.Thread) wire.Resolver {
	return func(x value.Value) (value.Value, error) {
		if interp.IsTable(x) && x.Type() != value.DataSource {
			rows, err := th.Snapshot(x)
			return rows.Value(), err
		}
		ref := wire.Reference{ObjectType: x.Type()}
		switch o := x.Object().(type) {
		case *interp.Builtin:
			ref.Function, ref.Text = wire.BuiltinFunction, o.FuncName()
		case *interp.Func:
			ref.Function, ref.Text = wire.ScriptFunction, o.FuncName()
		case wire.Reference:
			ref = o
		default:
			ref.Function, ref.Text = wire.PartialFunction, o.String()
		}
		return value.NewObject(ref), nil
	}
}

// bindReferences replaces the functions and code in a client's value, which arrive as text, with the session's objects.
// It modifies x in place.
func bindReferences(th *interp.Thread, x value.Value) (value.Value, error) {
	if ref, ok := value.As[wire.Reference](x); ok {
		return bindReference(th, ref)
	}
	if x.Type() != value.Any {
		return x, nil
	}
	items, setItem := x.Vector(), func(i int, item value.Value) error { return x.Vector().Set(i, item) }
	if d := x.Dict(); d != nil {
		keys := d.Keys()
		items, setItem = d.Values(), func(i int, item value.Value) error { return d.Set(keys.At(i), item) }
	}
	for i, item := range items.Values() {
		bound, err := bindReferences(th, item)
		if err == nil && !value.Same(bound, item) {
			err = setItem(i, bound)
		}
		if err != nil {
			return x, err
		}
	}
	return x, nil
}

func bindReference(th *interp.Thread, ref wire.Reference) (value.Value, error) {
	switch ref.ObjectType {
	case value.FunctionDef:
		fn, err := resolveFunction(th, ref.Text)
		if err != nil {
			return value.Null(), err
		}
		return value.NewObject(fn), nil
	case value.Code:
		e, err := lang.ParseExpr(&lang.Source{Name: "code", Text: ref.Text})
		if _, isCode := e.(*lang.Meta); err != nil || !isCode {
			return value.Null(), fmt.Errorf("%.100q is not code between < and >", ref.Text)
		}
		return th.Eval(e, th.Session)
	default:
		return value.Null(), fmt.Errorf("a %s cannot be sent to the server", ref.ObjectType)
	}
}
