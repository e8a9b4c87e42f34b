package server

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/repl/server/internal/wire"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

// runJob executes j and sends the reply.
func (c *conn) runJob(j *job) {
	defer close(j.done)
	defer j.cancel(nil)
	c.currentJob.Store(j)
	th := c.session.State().NewThread(j.ctx)
	needsReply := j.Flags&wire.Async == 0 || j.Command == wire.Connect
	var reply wire.Frame
	err := th.Protect(func() error {
		defer th.LockSession()()
		x, err := c.evaluateRequest(th, j.Request)
		if err == nil && needsReply {
			reply, err = c.encodeResult(th, x, j.FetchSize)
		}
		return err
	})
	c.currentJob.Store(nil)
	c.syncLoginState()
	switch {
	case err != nil && needsReply:
		c.sendMessage(wire.Message{Kind: wire.Failure, Session: c.id, Text: err.Error()})
	case err != nil && c.loggedIn.Load():
		th.Session.Host.Logger.Warn(fmt.Sprintf("an asynchronous request from %s failed: %v", c.clientAddr, err))
	case needsReply:
		_ = c.sendFrame(reply) // an error has already closed the socket
	}
	c.subscriptions.startPending()
}

func (c *conn) evaluateRequest(th *interp.Thread, r *wire.Request) (value.Value, error) {
	switch {
	case r.Flags&(wire.PythonSyntax|wire.KdbSyntax) != 0:
		return value.Null(), errors.New("sessions in Python or kdb+ syntax are not supported")
	case r.Flags&wire.OtherSQL != 0:
		return value.Null(), errors.New("the SQL dialects of Oracle and MySQL are not supported")
	case r.Command == wire.Connect:
		return value.Null(), c.handleConnect(r.Text)
	case r.Command == wire.Function:
		if x, handled, err := c.handleHandshake(r.Text, r.Args); handled {
			return x, err
		}
	}
	if r.Flags&wire.ClearVariables != 0 {
		defer dropVariablesExcept(th.Session, th.Session.VariableNames())
	}
	switch {
	case r.Command == wire.Script:
		return c.runScript(th, r.Text)
	case !c.loggedIn.Load():
		return value.Null(), errLoginRequired
	case r.Command == wire.Function:
		return c.callFunction(th, r.Text, r.Args)
	default:
		return value.Null(), uploadVariables(th, strings.Split(r.Text, ","), r.Args)
	}
}

func dropVariablesExcept(session *interp.Session, kept []string) {
	for _, name := range session.VariableNames() {
		if !slices.Contains(kept, name) {
			session.SetVariable(name, value.Unset())
		}
	}
}

// runScript runs text. A guest may send a script that begins with a login.
func (c *conn) runScript(th *interp.Thread, text string) (value.Value, error) {
	script, err := lang.Parse(&lang.Source{Name: "script", Text: text})
	if err != nil && c.loggedIn.Load() {
		return value.Null(), err
	} else if err != nil {
		return value.Null(), errLoginRequired
	}
	stmts := script.Stmts
	if user, password, ok := parseLeadingLogin(stmts); ok {
		if err := c.login(user, password); err != nil {
			return value.Null(), err
		}
		stmts = stmts[1:]
	}
	if !c.loggedIn.Load() {
		return value.Null(), errLoginRequired
	}
	return th.Exec(stmts, nil)
}

func (c *conn) callFunction(th *interp.Thread, name string, args []value.Value) (value.Value, error) {
	fn, err := c.lookupFunction(th, name)
	for i := 0; i < len(args) && err == nil; i++ {
		args[i], err = bindReferences(th, args[i])
	}
	if err != nil {
		return value.Null(), err
	}
	return th.Call(fn, args...)
}

func (c *conn) lookupFunction(th *interp.Thread, name string) (interp.Function, error) {
	if builtin := c.server.calls.Lookup(name); builtin != nil {
		return builtin, nil
	}
	return resolveFunction(th, name)
}

// resolveFunction returns the function for text, which is a name or an expression such as tableInsert{t}.
func resolveFunction(th *interp.Thread, text string) (interp.Function, error) {
	if fn, ok := th.LookupFunction(text); ok {
		return fn, nil
	}
	if _, defined := th.Resolve(text, th.Session); !defined && isName(text) {
		return nil, th.NewUnknownFunctionError(text)
	}
	e, err := lang.ParseExpr(&lang.Source{Name: "function", Text: text})
	if err != nil {
		return nil, err
	}
	x, err := th.Eval(e, th.Session)
	fn, ok := value.As[interp.Function](x)
	if err == nil && !ok {
		err = fmt.Errorf("%s is %s, not a function", text, value.Describe(x))
	}
	return fn, err
}

func isName(text string) bool {
	tokens := lang.Tokenize(text)
	return len(tokens) == 1 && tokens[0].Kind == lang.NameToken && tokens[0].Text == text
}

// uploadVariables sets all the variables, or none if there is an error.
func uploadVariables(th *interp.Thread, names []string, values []value.Value) (err error) {
	if len(names) != len(values) {
		return fmt.Errorf("the upload has %d variable names but %d values", len(names), len(values))
	}
	for i, name := range names {
		if !isName(name) {
			return fmt.Errorf("%q is not a valid variable name", name)
		}
		if _, shared := th.Session.Host.Shared(name); shared {
			return fmt.Errorf("%s is a shared variable, which an upload cannot replace", name)
		}
		if values[i], err = bindReferences(th, values[i]); err != nil {
			return err
		}
		if values[i].IsUnset() {
			values[i] = value.Null()
		}
	}
	for i, name := range names {
		th.Session.SetVariable(name, values[i])
	}
	return nil
}
