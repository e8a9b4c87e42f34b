package table

import (
	"slices"
	"sync"
	"sync/atomic"
)

// watcherList holds the channels to signal after a write. It is copy-on-write, so that notifyAll takes no lock.
type watcherList struct {
	mu       sync.Mutex // serializes updates
	channels atomic.Pointer[[]chan<- struct{}]
}

func (l *watcherList) update(change func([]chan<- struct{}) []chan<- struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	next := change(slices.Clone(*l.channels.Load()))
	l.channels.Store(&next)
}

func (l *watcherList) notifyAll() {
	for _, channel := range *l.channels.Load() {
		select {
		case channel <- struct{}{}:
		default:
		}
	}
}

// Watch sends on wake, unless that would block, after each write and when the
// table is dropped or closed. A channel of capacity 1 loses no wake-up.
func (t *Table) Watch(wake chan<- struct{}) (cancel func()) {
	t.watchers.update(func(channels []chan<- struct{}) []chan<- struct{} { return append(channels, wake) })
	return sync.OnceFunc(func() {
		t.watchers.update(func(channels []chan<- struct{}) []chan<- struct{} {
			i := slices.Index(channels, wake)
			return slices.Delete(channels, i, i+1)
		})
	})
}
