package interp

import (
	"sync"

	"github.com/dosh-db/dosh/runtime/value"
)

// sessionLock guards a session's unshared values, which have no locks of their own. The session's
// script holds it except while it blocks. A background task can acquire it then, or after the script
// has ended. Deferred work runs whenever the lock changes holder, and between top-level statements.
type sessionLock struct {
	mu sync.Mutex
	// scriptThread is the thread that runs the session's statements, if any.
	scriptThread *Thread
	// taskThread is the background thread that holds the lock, if any. interruptTask interrupts it.
	taskThread    *Thread
	interruptTask func()
	// isScriptWaiting gives the script priority over further tasks.
	isScriptWaiting bool
	changed         chan struct{} // nil without waiters
	deferred        []func()
}

func (l *sessionLock) broadcastLocked() {
	if l.changed != nil {
		close(l.changed)
		l.changed = nil
	}
}

// waitLocked releases mu until the holder changes or done is closed.
func (l *sessionLock) waitLocked(done <-chan struct{}) {
	if l.changed == nil {
		l.changed = make(chan struct{})
	}
	changed := l.changed
	l.mu.Unlock()
	defer l.mu.Lock()
	select {
	case <-changed:
	case <-done:
	}
}

func (l *sessionLock) runDeferredLocked() {
	for _, work := range l.deferred {
		work()
	}
	l.deferred = nil
}

// swapScriptThread waits until no task holds the lock, runs the deferred work and makes th the script thread.
// An interruption of th also interrupts the task.
func (l *sessionLock) swapScriptThread(th *Thread) (previous *Thread) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.taskThread != nil {
		l.isScriptWaiting = true
		if th.Interrupted() == nil {
			l.waitLocked(th.ctx.Done())
		} else {
			l.interruptTask()
			l.waitLocked(nil)
		}
	}
	l.isScriptWaiting = false
	l.runDeferredLocked()
	previous, l.scriptThread = l.scriptThread, th
	l.broadcastLocked()
	return previous
}

// LockSession acquires the session lock as a running statement does, until unlock is called.
// It is for a caller that calls a function or reads a result outside Exec.
func (th *Thread) LockSession() (unlock func()) {
	previous := th.Session.lock.swapScriptThread(th)
	return func() { th.Session.lock.swapScriptThread(previous) }
}

// YieldSession releases the session lock while the thread blocks, until reacquire is called.
func (th *Thread) YieldSession() (reacquire func()) {
	l := &th.Session.lock
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.scriptThread != th {
		return func() {}
	}
	l.runDeferredLocked()
	l.scriptThread = nil
	l.broadcastLocked()
	return func() { l.swapScriptThread(th) }
}

// LockForTask acquires the session lock for th, a thread of another session. interrupt must interrupt th.
func (s *Session) LockForTask(th *Thread, interrupt func()) (unlock func(), err error) {
	l := &s.lock
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.scriptThread != nil || l.taskThread != nil || l.isScriptWaiting {
		if err := th.Interrupted(); err != nil {
			return nil, err
		}
		l.waitLocked(th.ctx.Done())
	}
	l.taskThread, l.interruptTask = th, interrupt
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.runDeferredLocked()
		l.taskThread, l.interruptTask = nil, nil
		l.broadcastLocked()
	}, nil
}

// IsAccessibleTo reports whether th belongs to the session, or th or the thread that forked it holds the lock as a task.
func (s *Session) IsAccessibleTo(th *Thread) bool {
	s.lock.mu.Lock()
	defer s.lock.mu.Unlock()
	task := s.lock.taskThread
	return th.Session == s || task == th || task != nil && task.Session == th.concurrentSession
}

// IsScriptRunning reports whether the session's script holds the lock.
func (s *Session) IsScriptRunning() bool {
	s.lock.mu.Lock()
	defer s.lock.mu.Unlock()
	return s.lock.scriptThread != nil
}

// TryModify runs the deferred work and then modify, which changes target, an unshared value of the session.
// It runs nothing and returns false if the lock excludes th, or target is read-only. modify must not use the lock.
func (s *Session) TryModify(th *Thread, target value.Value, modify func()) bool {
	l := &s.lock
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.scriptThread != nil && th.Session != s || l.taskThread != nil && l.taskThread != th || target.IsReadOnly() {
		return false
	}
	l.runDeferredLocked()
	modify()
	return true
}

// Defer queues work that accesses the session's unshared values, and runs the queue if the lock is free.
// work may run on any goroutine, and must not use the lock.
func (s *Session) Defer(work func()) {
	l := &s.lock
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.deferred = append(l.deferred, work); l.scriptThread == nil && l.taskThread == nil {
		l.runDeferredLocked()
	}
}

// WaitIdle waits until background tasks have handled all earlier appends, before a read of
// readTarget, which may be nil. A thread that holds a lock or runs a graph does not wait.
func (th *Thread) WaitIdle(readTarget value.Object) error {
	if waitIdle := th.Session.Host.WaitIdle; waitIdle != nil && th.LockCount == 0 && th.Graph == nil {
		return waitIdle(th, readTarget)
	}
	return nil
}
