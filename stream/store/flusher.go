package store

import (
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"
)

// flushDelay leaves half of the one-second durability bound for the sync itself.
const flushDelay = 500 * time.Millisecond

// flusher syncs the dirty logs. It has a timer only while there is one.
type flusher struct {
	logger      *slog.Logger
	atFileLimit atomic.Bool
	flushMu     sync.Mutex // held during a flush, so that a caller waits for one in progress

	mu    sync.Mutex
	dirty []*segmentLog
	timer *time.Timer
}

func (f *flusher) addDirtyLog(l *segmentLog) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.dirty = append(f.dirty, l)
	if f.timer == nil {
		f.timer = time.AfterFunc(flushDelay, func() {
			err := f.flush()
			// At the descriptor limit every flush fails, and only the first failure is logged.
			if repeated := f.atFileLimit.Swap(IsFileLimit(err)); err != nil && (!repeated || !IsFileLimit(err)) {
				f.logger.Warn(err.Error())
			}
		})
	}
}

// expediteFlush starts the scheduled flush immediately.
func (f *flusher) expediteFlush() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.timer != nil && f.timer.Stop() {
		f.timer.Reset(0)
	}
}

func (f *flusher) flush() error {
	f.flushMu.Lock()
	defer f.flushMu.Unlock()

	f.mu.Lock()
	logs := f.dirty
	if f.timer != nil {
		f.timer.Stop()
	}
	f.dirty, f.timer = nil, nil
	f.mu.Unlock()

	var errs []error
	for _, l := range logs {
		err := l.sync()
		if errs = append(errs, err); err != nil && !IsFileLimit(err) { // at the limit the log has added itself again
			// The log stays dirty, with no timer, so that no later flush reports success.
			f.mu.Lock()
			f.dirty = append(f.dirty, l)
			f.mu.Unlock()
		}
	}
	return errors.Join(errs...)
}
