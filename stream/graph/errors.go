package graph

import (
	"errors"
	"time"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/connector"
	"github.com/dosh-db/dosh/stream/store"
	"github.com/dosh-db/dosh/stream/table"
)

// nodeError is an error in a node's computation. It is permanent unless its cause isRetryable.
type nodeError struct {
	node *node
	// rows is the node's input, and location names the source rows that caused it.
	rows     *value.Table
	location string
	err      error
}

func (e *nodeError) Error() string {
	return e.node.label + " failed" + e.location + ": " + e.err.Error()
}

func (e *nodeError) Unwrap() error { return e.err }

// isRetryable reports whether err comes from storage, the cluster or memory pressure, so that the same work may succeed later.
func isRetryable(err error) bool {
	return errors.Is(err, store.ErrFull) || errors.Is(err, store.ErrClosed) || errors.Is(err, store.ErrUnavailable) ||
		errors.Is(err, errPartitionLost) || errors.Is(err, interp.ErrOutOfMemory) || store.IsFileLimit(err)
}

// isPermanent reports whether err fails the graph. Any other error is retried.
func isPermanent(err error) bool {
	if _, ok := errors.AsType[*nodeError](err); ok {
		return !isRetryable(err)
	}
	if _, ok := errors.AsType[*connector.PermanentError](err); ok {
		return true
	}
	for _, cause := range []error{
		store.ErrCorrupt, store.ErrNewerFormat, value.ErrMalformed, table.ErrExpired,
		interp.ErrInternal, errTooManyCheckpointFailures, connector.ErrOtherWriter,
	} {
		if errors.Is(err, cause) {
			return true
		}
	}
	return false
}

// isMissingDependency reports whether err names a function, shared table or connector that another host program could provide.
func isMissingDependency(err error) bool {
	return errors.Is(err, interp.ErrUnknownFunction) || errors.Is(err, interp.ErrNotShared) || errors.Is(err, errNoConnector)
}

// The delay before a retry doubles between these bounds.
const (
	minBackoff = 50 * time.Millisecond
	maxBackoff = 5 * time.Second
)

// retryBackoff is the state of exponential backoff. The zero value means that the last attempt succeeded.
type retryBackoff struct {
	delay   time.Duration
	retryAt time.Time
}

// recordFailure schedules the next retry, and reports whether it is the first.
func (b *retryBackoff) recordFailure(now time.Time) (isFirst bool) {
	b.delay = min(max(2*b.delay, minBackoff), maxBackoff)
	b.retryAt = now.Add(b.delay)
	return b.delay == minBackoff
}

// reset reports whether there had been a failure.
func (b *retryBackoff) reset() (hadFailed bool) {
	if b.delay == 0 {
		return false
	}
	*b = retryBackoff{}
	return true
}
