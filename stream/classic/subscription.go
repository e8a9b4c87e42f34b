package classic

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream"
	"github.com/dosh-db/dosh/stream/table"
)

// The special values of SubscriptionOptions.Offset.
const (
	OffsetNewRows  = -1
	OffsetResume   = -2
	OffsetEarliest = -3
)

// Topic names a subscription. Action may be empty.
type Topic struct{ Table, Action string }

func (t Topic) String() string { return strings.TrimSuffix(t.Table+"/"+t.Action, "/") }

// WorkerKey groups the subscriptions that run on one goroutine, in the order of their tables' appends. A subscription
// with the zero key has a worker of its own.
type WorkerKey struct {
	Name string
	// Session is set in the key of the handlers that use that session's unshared values.
	Session      *interp.Session
	subscription *Subscription
}

// SubscriptionOptions defines a subscription.
type SubscriptionOptions struct {
	Topic
	Offset int64
	// Handler receives rows, which it may retain, and the offset of the last row read.
	Handler func(th *interp.Thread, rows *value.Table, last int64) error
	// Filter, if not nil, returns the rows to handle.
	Filter func(th *interp.Thread, rows *value.Table) (*value.Table, error)
	// CanMergeAppends is set if one call of Handler with several appends equals one call for each.
	CanMergeAppends bool
	// CapturedValues lists the session's unshared values that Handler and Filter use. If there are any, both run with
	// the session lock.
	CapturedValues []value.Value
	WorkerKey      WorkerKey

	// BatchSize, if positive, buffers rows until that many have arrived or Throttle has elapsed.
	BatchSize int
	Throttle  time.Duration
	// TimeTrigger calls Handler after each Throttle, even with no rows.
	TimeTrigger   bool
	PersistOffset bool
	// StatusColumns holds the caller's values for the subscription's row in getStreamingStat.
	StatusColumns []value.Value
}

// SubscriptionStats is a subscription's progress. LastOffset and LastFailedOffset are -1 if there is no such row.
type SubscriptionStats struct {
	WorkerID                     int
	NextOffset, QueuedRows       int64
	ProcessedRows, FailedRows    int64
	LastOffset, LastFailedOffset int64
	LastFailureTime              time.Time
	LastError                    string
}

// Subscription delivers the rows of a table to a handler, in order and once each. Unread rows stay in the table, so a
// slow subscription does not block its publisher.
type Subscription struct {
	SubscriptionOptions
	source      *stream.Table
	failures    *failureReports
	worker      *worker
	offsetStore *offsetStore
	session     *interp.Session
	cancel      context.CancelFunc
	unwatch     func()
	isRemoved   atomic.Bool
	done        chan struct{}
	// handledOffset is the offset of the first row that is not yet handled or filtered out.
	handledOffset atomic.Int64

	mu    sync.Mutex
	stats SubscriptionStats

	// Only the worker accesses the remaining fields.
	ctx          context.Context
	thread       *interp.Thread
	interrupt    context.CancelFunc
	reader       *table.Reader
	hasReadError bool
	// backlogEnd is the end of the rows that existed at the start. They count as one append.
	backlogEnd int64
	// run has been read, and its appends from runIndex on are not yet consumed.
	run      table.ReadResult
	runIndex int
	// batch holds the consumed rows that are not yet delivered. batchEnd is the offset after the last consumed row.
	batch     []*value.Table
	batchRows int
	batchEnd  int64
	// emptyBatch has the columns of a batch, for a call without rows.
	emptyBatch *value.Table
	deadline   time.Time
	// unloggedFailures is the rows that have failed with the same error since its last log line.
	unloggedFailures offsetRange

	// sequencer is nil unless the offset is durable.
	sequencer *sequencer
	nextBase  int64
	// redoEnd, if not 0, is the end of a batch that a crash interrupted, and redoBase its base.
	redoEnd, redoBase int64
}

const (
	// maxReadRows bounds how many rows of small appends are read at once.
	maxReadRows = 4096
	// catchUpRows is the backlog from which batches grow beyond BatchSize, up to about this size.
	catchUpRows = 1 << 16
)

func (b *Broker) newSubscription(session *interp.Session, source *stream.Table, o SubscriptionOptions) (*Subscription, error) {
	s := &Subscription{SubscriptionOptions: o, source: source, failures: &b.failures, done: make(chan struct{}), emptyBatch: source.Schema().Empty()}
	s.offsetStore = &offsetStore{source: source.Stored, action: o.Action}
	s.reader = source.Stored.NewReader(table.FromFirst, nil)
	start, err := s.resolveStartOffset(session.Host)
	s.backlogEnd = source.Stored.End()
	if err == nil && o.PersistOffset {
		err = s.beginPersisting(b, start)
	}
	if err != nil {
		s.reader.Close()
		return nil, err
	}
	s.reader.SeekTo(start)
	s.handledOffset.Store(start)
	s.batchEnd, s.stats = start, SubscriptionStats{LastOffset: -1, LastFailedOffset: -1}
	s.ctx, s.cancel = context.WithCancel(stream.WithHandlerContext(context.Background()))
	s.thread = session.NewDetached(session).NewThread(s.ctx)
	for _, x := range o.CapturedValues {
		s.session = session
		b.captures.addValue(s.ctx, x)
	}
	if o.TimeTrigger {
		s.deadline = session.Host.Now().Add(o.Throttle)
	}
	return s, nil
}

// resolveStartOffset returns the offset of the first row to handle.
func (s *Subscription) resolveStartOffset(host *interp.Host) (int64, error) {
	first, end := s.reader.Offset(), s.source.Stored.End()
	if err := s.source.Stored.Err(); err != nil {
		return 0, err
	}
	switch s.Offset {
	case OffsetNewRows:
		return end, nil
	case OffsetEarliest:
		return first, nil
	case OffsetResume:
		last, stored := s.offsetStore.loadOffset()
		if !stored || !s.PersistOffset {
			return end, nil
		}
		if last+1 < first {
			host.Logger.Warn(fmt.Sprintf("subscription %s: rows %d to %d are no longer retained, and are skipped", s.Topic, last+1, first-1))
		}
		return min(max(last+1, first), end), nil
	}
	if s.Offset < first || s.Offset > end {
		return 0, fmt.Errorf("offset must be from %d to %d for table %s, or -1 (new rows), -2 (resume) or -3 (the earliest retained row); got %d", first, end, s.Table, s.Offset)
	}
	return s.Offset, nil
}

// releaseResources runs on the worker, after the subscription's removal.
func (s *Subscription) releaseResources() {
	s.flushFailureLog()
	s.cancel()
	s.unwatch()
	s.reader.Close()
	close(s.done)
}

// Stats returns the subscription's progress.
func (s *Subscription) Stats() SubscriptionStats {
	s.mu.Lock()
	defer s.mu.Unlock()
	stats := s.stats
	stats.WorkerID, stats.NextOffset = s.worker.id, s.handledOffset.Load()
	stats.QueuedRows = max(s.source.Stored.End()-stats.NextOffset, 0)
	return stats
}

// hasPendingWork reports whether the subscription has unhandled rows, or a timer that may be due.
func (s *Subscription) hasPendingWork() bool {
	return s.TimeTrigger || s.handledOffset.Load() < s.source.Stored.End()
}

// peekSeq returns the sequence number of the next append, if there is one.
func (s *Subscription) peekSeq() (table.Seq, bool) {
	if s.hasReadError || s.isRemoved.Load() {
		return 0, false
	}
	if s.runIndex == len(s.run.Ends) {
		var err error
		s.runIndex = 0
		if s.run, err = s.reader.Next(table.Latest, maxReadRows); err != nil {
			s.hasReadError = true
			s.recordFailure(s.batchEnd, 0, fmt.Errorf("reading the row at offset %d: %w", s.batchEnd, err))
		}
		if s.run.Rows == nil {
			return 0, false
		}
	}
	return s.run.Seqs[s.runIndex], true
}

// consumeAppend adds the next append to the batch, and delivers the batch if it is full. It may consume several appends
// if isOnlySubscription, since no order among tables applies.
func (s *Subscription) consumeAppend(isOnlySubscription bool) {
	startRow, ends := int(s.batchEnd-s.run.Offset), s.run.Ends
	backlog := s.source.Stored.End() - s.batchEnd
	switch {
	case s.batchEnd < s.backlogEnd:
		last, _ := slices.BinarySearch(ends, int32(min(s.backlogEnd-s.run.Offset, value.MaxLen)))
		s.runIndex = min(last, len(ends)-1)
	case !isOnlySubscription:
	case s.CanMergeAppends && s.BatchSize <= 0, s.BatchSize > 0 && backlog > catchUpRows:
		s.runIndex = len(ends) - 1
	case s.BatchSize > 0 && s.Filter == nil:
		fullIndex, _ := slices.BinarySearch(ends, int32(min(startRow+s.BatchSize-s.batchRows, value.MaxLen)))
		s.runIndex = min(fullIndex, len(ends)-1)
	}
	if s.batchEnd < s.redoEnd {
		last, _ := slices.BinarySearch(ends, int32(min(s.redoEnd-s.run.Offset, value.MaxLen)))
		s.runIndex = min(s.runIndex, last)
	}
	endRow := int(ends[s.runIndex])
	s.runIndex++
	s.batchEnd = s.run.Offset + int64(endRow)
	s.addToBatch(s.run.Rows.Slice(startRow, endRow))
	switch {
	case s.batchEnd < s.redoEnd:
	case s.batchRows == 0:
		s.redoEnd = 0
		s.commitOffset()
	case s.batchEnd == s.redoEnd:
		s.deliverBatch()
	case s.batchEnd < s.backlogEnd && s.batchRows < catchUpRows:
	case s.batchRows >= s.BatchSize && (s.BatchSize <= 0 || backlog-int64(endRow-startRow) <= catchUpRows || s.batchRows >= catchUpRows):
		s.deliverBatch()
	case s.deadline.IsZero():
		s.deadline = s.thread.Now().Add(s.Throttle)
	}
}

func (s *Subscription) addToBatch(rows *value.Table) {
	if s.Filter != nil {
		rowCount := rows.Len()
		if err := s.runScript(func() (err error) { rows, err = s.Filter(s.thread, rows); return err }); err != nil {
			s.recordFailure(s.batchEnd-int64(rowCount), rowCount, err)
			return
		}
	}
	if rows.Len() > 0 {
		s.batch, s.batchRows = append(s.batch, rows), s.batchRows+rows.Len()
	}
}

// deliverBatch calls the handler. After a failure the subscription continues with the next rows.
func (s *Subscription) deliverBatch() {
	rowCount := s.batchRows
	if s.isRemoved.Load() {
		s.deadline = time.Time{}
		return
	}
	hasWrites, err := s.runSequenced(func() (err error) {
		var rows *value.Table
		switch len(s.batch) {
		case 0:
			rows = s.emptyBatch.Snapshot()
		case 1:
			rows = s.batch[0]
		default:
			if rows, err = value.Concat(s.batch...); err != nil {
				return err
			}
		}
		return s.Handler(s.thread, rows, s.batchEnd-1)
	})
	clear(s.batch)
	s.batch, s.batchRows, s.deadline = s.batch[:0], 0, time.Time{}
	if s.TimeTrigger {
		s.deadline = s.thread.Now().Add(s.Throttle)
	}
	if err != nil {
		s.recordFailure(s.handledOffset.Load(), rowCount, err)
		// A batch without durable writes stays beyond the persisted offset, so a corrected handler can resume with it.
		if hasWrites {
			s.commitOffset()
		}
		s.handledOffset.Store(s.batchEnd)
		return
	}
	s.flushFailureLog()
	s.mu.Lock()
	s.stats.ProcessedRows, s.stats.LastOffset = s.stats.ProcessedRows+int64(rowCount), s.batchEnd-1
	s.mu.Unlock()
	s.commitOffset()
}

// commitOffset marks all consumed rows as handled. An interrupted batch is not persisted, so it is redelivered on resume.
func (s *Subscription) commitOffset() {
	if s.PersistOffset && s.batchEnd > s.handledOffset.Load() && s.ctx.Err() == nil {
		if err := s.offsetStore.storeOffset(s.batchEnd - 1); err != nil {
			s.recordFailure(s.batchEnd, 0, fmt.Errorf("storing the offset: %w", err))
		}
	}
	s.handledOffset.Store(s.batchEnd)
}

// runScript runs code on the subscription's thread, with the session lock if it has captured values.
func (s *Subscription) runScript(code func() error) error {
	monitor := &s.worker.monitor
	if s.session != nil {
		if s.interrupt == nil || s.thread.Interrupted() != nil {
			var ctx context.Context
			ctx, s.interrupt = context.WithCancel(s.ctx)
			s.thread.SetContext(ctx)
		}
		monitor.awaitedSession.Store(s.session)
		unlock, err := s.session.LockForTask(s.thread, s.interrupt)
		monitor.awaitedSession.Store(nil)
		if err != nil {
			return err
		}
		defer unlock()
	}
	monitor.callCount.Add(1)
	monitor.current.Store(s)
	defer monitor.current.Store(nil)
	return s.thread.Protect(code)
}
