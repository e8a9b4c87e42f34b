package classic

import (
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dosh-db/dosh/runtime/interp"
)

// handlerTimeout bounds a read's wait for one handler call, since the handler may be waiting for the reader.
// It is in real time, so that it also expires under a manual clock.
const handlerTimeout = 10 * time.Second

// handlerMonitor tells waiting readers whether a worker is blocked. The worker writes only the atomic fields.
type handlerMonitor struct {
	// awaitedSession is the session whose lock the worker is acquiring, if any.
	awaitedSession atomic.Pointer[interp.Session]
	// current is the subscription whose handler or filter is running, if any.
	current   atomic.Pointer[Subscription]
	callCount atomic.Int64

	mu sync.Mutex
	// observedCall is the callCount that a reader first saw running at observedAt.
	observedCall int64
	observedAt   time.Time
	isLogged     bool
}

// isBlockedOnSession reports whether the worker needs a session whose script is running.
func (m *handlerMonitor) isBlockedOnSession() bool {
	session := m.awaitedSession.Load()
	return session != nil && session.IsScriptRunning()
}

// hasTimedOut reports whether the running call has exceeded handlerTimeout, and logs that once for each call.
func (m *handlerMonitor) hasTimedOut() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	call, s := m.callCount.Load(), m.current.Load()
	if s == nil {
		return false
	}
	if call != m.observedCall {
		m.observedCall, m.observedAt, m.isLogged = call, time.Now(), false
	}
	if time.Since(m.observedAt) < handlerTimeout {
		return false
	}
	if !m.isLogged {
		m.isLogged = true
		s.thread.Session.Host.Logger.Warn(fmt.Sprintf("subscription %s: its handler has not returned for %v, so reads no longer wait for it", s.Topic, handlerTimeout))
	}
	return true
}
