package repl

import (
	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/repl/display"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

// State returns the session's variables and functions, for a server.
func (s *Session) State() *interp.Session { return s.state }

// ExecScript runs a script on th and passes each top-level value to show. Unless viewport is zero, a large stored table
// is passed as a *display.Excerpt.
func ExecScript(th *interp.Thread, src *lang.Source, viewport display.Viewport, show func(value.Value)) error {
	script, err := lang.Parse(src)
	if err != nil {
		return err
	}
	newEcho := NewEcho
	if viewport != (display.Viewport{}) {
		newEcho = newPreviewEcho
	}
	_, err = th.Exec(script.Stmts, newEcho(th, show))
	return err
}
