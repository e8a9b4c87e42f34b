package classic

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

// sessionLockTimeout bounds the wait of a thread that holds another lock, which the session's script may be waiting for.
const sessionLockTimeout = 10 * time.Second

var errSessionLockTimeout = fmt.Errorf("a handler binds a variable of a session that has been running for %v; use a syncDict or a shared table", sessionLockTimeout)

// runWithSessionLock calls work once th can access the unshared values of session.
func runWithSessionLock(th *interp.Thread, session *interp.Session, work func() error) error {
	if session.IsAccessibleTo(th) {
		return work()
	}
	defer th.SetContext(th.Context())
	ctx, cancel := context.WithCancelCause(th.Context())
	defer cancel(nil)
	th.SetContext(ctx)
	stopTimeout := func() bool { return true }
	if th.LockCount > 0 {
		stopTimeout = time.AfterFunc(sessionLockTimeout, func() { cancel(errSessionLockTimeout) }).Stop
	}
	unlock, err := session.LockForTask(th, func() { cancel(nil) })
	if stopTimeout(); err != nil {
		return err
	}
	defer unlock()
	return work()
}

// captureSet holds the unshared values that handlers and engines may modify. It is safe for concurrent use.
type captureSet struct {
	mu     sync.Mutex
	values []*value.Value
}

// addValue registers x until ctx is cancelled. Scalars are immutable, and objects synchronize their own reads.
func (c *captureSet) addValue(ctx context.Context, x value.Value) {
	if x.IsScalar() || x.Object() != nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.values = append(c.values, &x)
	context.AfterFunc(ctx, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.values = slices.DeleteFunc(c.values, func(captured *value.Value) bool { return captured == &x })
	})
}

func (c *captureSet) contains(x value.Value) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.ContainsFunc(c.values, func(captured *value.Value) bool { return value.Same(*captured, x) })
}

// WaitBeforeStatement waits for the subscriptions if a top-level statement names a captured value or a
// synchronized dictionary. Handlers may modify those, and unlike a shared table they do not wait when they are read.
func (b *Broker) WaitBeforeStatement(th *interp.Thread, statement lang.Stmt) error {
	if len(b.Subscriptions()) == 0 {
		return nil
	}
	session, found := th.Session, false
	lang.Walk(statement, func(n lang.Node) bool {
		if name, ok := n.(*lang.Ident); ok && !found {
			x, isSessionVariable := session.Variable(name.Name)
			if !isSessionVariable {
				x, _ = session.Host.Shared(name.Name)
			}
			found = x.Dict() != nil && x.Dict().Synchronized() || isSessionVariable && b.captures.contains(x)
		}
		_, isDef := n.(*lang.Def)
		return !found && !isDef
	})
	if !found {
		return nil
	}
	return th.WaitIdle(nil)
}
