package query

import (
	"errors"
	"fmt"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
)

// positionedError is an error with its position in the statement.
type positionedError struct {
	error
	pos lang.Pos
}

func (p positionedError) Unwrap() error { return p.error }

func errorAt(n lang.Node, format string, args ...any) error {
	return positionedError{fmt.Errorf(format, args...), n.Position()}
}

// withPosition attaches the position of n to err, unless err is nil or already has one.
func withPosition(n lang.Node, err error) error {
	if _, has := errors.AsType[positionedError](err); has || err == nil {
		return err
	}
	return positionedError{err, n.Position()}
}

// toScriptError converts a positionedError to an interp error.
func toScriptError(th *interp.Thread, err error) error {
	if p, ok := errors.AsType[positionedError](err); ok && p.pos.IsKnown() {
		return th.AttachPos(p.pos, p.error)
	}
	return err
}
