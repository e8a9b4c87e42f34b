package interp

import (
	"slices"

	"github.com/dosh-db/dosh/runtime/value"
)

// lockSet records the locks on shared values that one Thread holds.
type lockSet struct {
	// LockCount counts the locks that the thread holds and a subscription's handler might need.
	LockCount int

	lockedDicts []*value.Dict
	// inTableUpdate is set while the thread has locked a published table.
	inTableUpdate bool
	// waitState cancels a wait for a lock.
	waitState *interruptState
}

// inheritLocks makes l, the set of a forked thread, hold the locks of parent.
func (l *lockSet) inheritLocks(parent *lockSet) {
	l.LockCount, l.lockedDicts, l.inTableUpdate = parent.LockCount, slices.Clone(parent.lockedDicts), parent.inTableUpdate
}

// WithDictLock is d.Exclusive, but reentrant for one thread.
func (l *lockSet) WithDictLock(d *value.Dict, update func() error) error {
	if !d.Value().IsPublished() || slices.Contains(l.lockedDicts, d) {
		return update()
	}
	return d.Exclusive(l.waitState.ctx, func() error {
		l.lockedDicts = append(l.lockedDicts, d)
		l.LockCount++
		defer func() { l.lockedDicts, l.LockCount = l.lockedDicts[:len(l.lockedDicts)-1], l.LockCount-1 }()
		return update()
	})
}

// updateTable calls change with exclusive access to the in-memory table in x.
func (l *lockSet) updateTable(x value.Value, mode value.UpdateMode, change func(*value.Table) error) error {
	if x.IsPublished() {
		if l.inTableUpdate {
			mode |= value.NoWait
		}
		defer func(outer bool) { l.inTableUpdate, l.LockCount = outer, l.LockCount-1 }(l.inTableUpdate)
		l.inTableUpdate = true
		l.LockCount++
	}
	return value.UpdateTable(l.waitState.ctx, x, mode, change)
}
