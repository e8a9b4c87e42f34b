package cluster

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/dosh-db/dosh/stream/cluster/internal/jetstream"
	"github.com/dosh-db/dosh/stream/store"
)

const (
	// proposeTimeout bounds the wait for an unfenced entry. It outlasts an election or two.
	proposeTimeout = 30 * time.Second
	// retryInterval is the delay before reading a lease again that another worker holds.
	retryInterval = 25 * time.Millisecond
)

var errProposeTimeout = fmt.Errorf("JetStream has not confirmed the write within %v; it may still take effect", proposeTimeout)

// clusterLog appends entries to the log that the workers share. It is safe for concurrent use.
type clusterLog struct{ entries *jetstream.Log }

func (l *clusterLog) Context() context.Context { return l.entries.Context() }

func (l *clusterLog) Sync(ctx context.Context) error {
	_, err := l.propose(ctx, entry{kind: entryBarrier})
	return err
}

// propose appends an entry and returns the result of applying it. A fenced entry
// has no timeout of its own, since its graph cannot continue without the result.
func (l *clusterLog) propose(ctx context.Context, e entry) (int64, error) {
	if e.fence == 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, proposeTimeout, errProposeTimeout)
		defer cancel()
	}
	outcome, err := l.entries.Append(ctx, e.encode())
	if err != nil && (ctx.Err() == nil || errors.Is(err, errProposeTimeout)) {
		err = fmt.Errorf("%w: %w", store.ErrUnavailable, err)
	}
	if err != nil {
		return 0, err
	}
	return outcome.Result, outcome.Rejection
}

// waitBeforeRetry sleeps for retryInterval, and fails once ctx is cancelled or the log is closed.
func (l *clusterLog) waitBeforeRetry(ctx context.Context) error {
	if err := sleepContext(ctx, retryInterval); err != nil {
		return err
	}
	return context.Cause(l.Context())
}

func sleepContext(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
