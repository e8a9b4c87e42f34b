package interp

import (
	"slices"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/value"
)

// Call is one call of a builtin. It is reused, so a builtin must not retain it or
// its Args. An accessor that finds an invalid argument does not return: it aborts
// the call with an error that names the parameter. Accessors must therefore run
// on the calling goroutine.
type Call struct {
	*Thread
	ArgReader

	builtin *Builtin
	site    *callSite
}

// abortingArgHandler is the ArgHandler of a Call.
type abortingArgHandler struct{ *Call }

func (h abortingArgHandler) Fail(err error) { h.Abort(err) }

// Builtin returns the function that was called.
func (c *Call) Builtin() *Builtin { return c.builtin }

// Pos returns the source position of the innermost call that has one.
func (c *Call) Pos() lang.Pos { return c.currentPos() }

// Expr returns the source expression of argument i, or nil.
func (c *Call) Expr(i int) lang.Expr {
	if c.site == nil {
		return nil
	}
	return c.site.argExpr(c.builtin, i)
}

// Label returns the column name derived from argument i, or "".
func (c *Call) Label(i int) string {
	e := c.Expr(i)
	if _, aliased := e.(*lang.Alias); !aliased && c.Arg(i).Vector() != nil && c.Arg(i).Vector().Name() != "" {
		return c.Arg(i).Vector().Name()
	}
	if e != nil {
		return ColumnLabel(e)
	}
	return ""
}

// ParamName returns the name of parameter i.
func (c *Call) ParamName(i int) string { return c.builtin.signature().paramName(i) }

// Abort ends the call with err, unless it is nil.
func (c *Call) Abort(err error) {
	if err != nil {
		c.raise(c.currentPos(), c.builtin.FuncName(), err)
	}
}

// Table returns argument i, which must be a table. For a Relation it returns a snapshot.
func (c *Call) Table(i int) *value.Table {
	c.Require(IsTable(c.Arg(i)), i, "a table")
	t, err := c.Snapshot(c.Arg(i))
	c.Abort(err)
	return t
}

// Object returns argument i, which must be an object of type T. expected describes T in the error.
func Object[T any](c *Call, i int, expected string) T { return c.readObject[T](i, expected) }

// PositionalCount returns the number of leading arguments that were passed without a keyword.
func (c *Call) PositionalCount() int {
	if c.site != nil {
		if n := slices.IndexFunc(c.site.keywords, func(keyword string) bool { return keyword != "" }); n >= 0 {
			return n
		}
	}
	return len(c.Args)
}
