package interp

import (
	"errors"
	"fmt"
	"strings"

	"github.com/mattn/go-runewidth"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/value"
)

// The kinds of Error, as bound by a catch clause.
const (
	KindUser    = "USER"
	KindRuntime = "SYSTEM_Runtime"
	KindSyntax  = "SYSTEM_Syntax"
)

var (
	// ErrInterrupted is the cause when a thread's context ended. Scripts cannot catch it.
	ErrInterrupted = errors.New("interrupted")
	// ErrUnknownFunction is the cause when a script calls an undefined function.
	ErrUnknownFunction = errors.New("unknown function")
	// ErrInternal is the cause when a bug in dosh is detected.
	ErrInternal = errors.New("internal error")
)

// Error is a script error with its source position and call stack.
type Error struct {
	Pos     lang.Pos
	Kind    string
	Message string
	// Stack holds the script functions that were running, innermost first.
	Stack []StackEntry

	thrown value.Value
	cause  error
}

// StackEntry is a running function and the position of its call.
type StackEntry struct {
	Function string
	CalledAt lang.Pos
}

func (e *Error) Error() string {
	if !e.Pos.IsKnown() {
		return e.Message
	}
	return e.Pos.Location() + ": " + e.Message
}

func (e *Error) Unwrap() error { return e.cause }

// maxReportedCalls limits the stack trace of a deep recursion.
const maxReportedCalls = 12

// FormatError formats err for display: the message, the source line with a caret, and the call stack.
func FormatError(err error) string {
	var out strings.Builder
	out.WriteString(err.Error())
	if scriptErr, ok := errors.AsType[*Error](err); ok {
		writeExcerpt(&out, scriptErr.Pos)
		for i, entry := range scriptErr.Stack {
			if i == maxReportedCalls {
				fmt.Fprintf(&out, "\n  ... and %d more calls", len(scriptErr.Stack)-i)
				break
			}
			if fmt.Fprintf(&out, "\n  in %s", entry.Function); entry.CalledAt.IsKnown() {
				fmt.Fprintf(&out, ", called at %s", entry.CalledAt.Location())
			}
		}
	} else if syntax, ok := errors.AsType[*lang.SyntaxError](err); ok {
		writeExcerpt(&out, syntax.Pos)
	}
	return out.String()
}

// excerptRadius is the number of characters shown on each side of the caret.
const excerptRadius = 100

func writeExcerpt(out *strings.Builder, pos lang.Pos) {
	_, column, text := pos.Locate()
	if strings.TrimSpace(text) == "" {
		return
	}
	line := []rune(strings.ReplaceAll(text, "\t", " "))
	caret := min(column-1, len(line))
	from, to := max(0, caret-excerptRadius), min(len(line), caret+excerptRadius)
	indent := strings.Repeat(" ", runewidth.StringWidth(string(line[from:caret])))
	fmt.Fprintf(out, "\n    %s\n    %s^", string(line[from:to]), indent)
}

// raise unwinds to the nearest try or entry point. An error that already has a source position keeps it. function, if
// not empty, names the builtin that failed.
func (th *Thread) raise(pos lang.Pos, function string, err error) {
	panic(th.newError(pos, function, err))
}

func (th *Thread) newError(pos lang.Pos, function string, err error) *Error {
	err = th.recordMemoryError(err)                                   // err may come from a forked thread
	if scriptErr, ok := err.(*Error); ok && scriptErr.Pos.IsKnown() { //nolint:errorlint // a wrapped *Error has additional context
		return scriptErr
	}
	if !pos.IsKnown() {
		pos = th.currentPos()
	}
	scriptErr := &Error{Pos: pos, Kind: KindRuntime, Message: err.Error(), cause: err}
	if interrupt := th.Interrupted(); interrupt != nil {
		scriptErr.Message, scriptErr.cause = interrupt.Error(), interrupt
	} else if syntax, ok := err.(*lang.SyntaxError); ok { //nolint:errorlint // as above
		scriptErr.Pos, scriptErr.Kind, scriptErr.Message = syntax.Pos, KindSyntax, syntax.Message
	} else if function != "" {
		scriptErr.Message = function + ": " + scriptErr.Message
	}
	scriptErr.Stack = th.stackTrace()
	return scriptErr
}

// AttachPos attaches pos to err, unless err is nil or has a source position.
func (th *Thread) AttachPos(pos lang.Pos, err error) error {
	if err == nil {
		return nil
	}
	return th.newError(pos, "", err)
}

func (th *Thread) raisef(pos lang.Pos, format string, args ...any) {
	th.raise(pos, "", fmt.Errorf(format, args...))
}

func (th *Thread) raiseIfError(pos lang.Pos, err error) {
	if err != nil {
		th.raise(pos, "", err)
	}
}

// recoverPanic, when deferred, converts a panic to *err and pops the frames above depth.
func (th *Thread) recoverPanic(depth int, err *error) {
	recovered := recover()
	if recovered == nil {
		return
	}
	scriptErr, ok := recovered.(*Error)
	if failure, isKernelFailure := recovered.(*kernel.Failure); isKernelFailure {
		scriptErr = th.newError(lang.Pos{}, "", failure.Err)
	} else if !ok {
		scriptErr = th.newError(lang.Pos{}, "", fmt.Errorf("%w: %v", ErrInternal, recovered))
	}
	th.unwindTo(depth)
	*err = scriptErr
}

// Protect calls f, and returns a script error or a panic inside it as an error. A goroutine that a builtin starts must
// run its work in the Protect of a forked thread.
func (th *Thread) Protect(f func() error) (err error) {
	defer th.recoverPanic(th.depth, &err)
	return f()
}

// toCatchValue returns the pair that a catch clause binds.
func (e *Error) toCatchValue() value.Value {
	payload := e.thrown
	if e.Kind != KindUser {
		payload = value.NewString(e.Message)
	}
	return value.NewPair(value.Pack([]value.Value{value.NewString(e.Kind), payload}))
}
