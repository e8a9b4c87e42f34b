package jetstream

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	js "github.com/nats-io/nats.go/jetstream"
)

const (
	logSubject    = "log"
	storedSubject = "stored"
	// maxInFlight is the most messages of a worker that may be published but unconfirmed.
	maxInFlight = 64
	// resendTimeout is how long a message may stay unconfirmed while the reader has caught up.
	resendTimeout = time.Second
)

// Entry is one item of the log.
type Entry struct {
	// Seq is the stream sequence of its last message.
	Seq uint64
	// Writer is the ID of the connection that appended it.
	Writer string
	Data   []byte
}

// Outcome is the result of applying an entry. It is the same on every worker, and is returned to the writer.
type Outcome struct {
	Result    int64
	Rejection error
}

// Position is how far the log has been read.
type Position struct {
	Seq     uint64                  `json:"Seq"`
	Writers map[string]*Reassembler `json:"Writers"`
}

// Log is a sequence of entries of any size, which every worker applies in the same order.
//
// Each worker numbers its messages, and resends them until it reads them back. Readers accept only the number that they
// expect next from that worker. So an entry is applied atomically and exactly once, however often JetStream stores it,
// without relying on the duplicate window or on atomic batches.
type Log struct {
	conn       *Conn
	apply      func(Entry) (Outcome, error)
	ctx        context.Context
	cancel     context.CancelCauseFunc
	ackSubject string
	goroutines sync.WaitGroup
	// appliedSeq is position.Seq, for other goroutines.
	appliedSeq atomic.Uint64
	// Only the reader goroutine uses these.
	position Position
	recent   [recentCount]messageIdentity
	// verifiedReconnects is the reconnect count when the stream was last found to hold the message at the position.
	verifiedReconnects uint64

	mu             sync.Mutex
	nextNumber     uint64
	pending        []pendingMessage // unconfirmed, oldest first
	sentCount      int              // how many of them have been published
	lastProgressAt time.Time        // when the oldest was last sent, or became the oldest
	publishErr     error            // JetStream's response to the latest message, if it was an error
}

type pendingMessage struct {
	message []byte
	applied chan Outcome // nil unless it ends an entry
}

// NewLog returns the cluster's log. Start must precede Append.
func (c *Conn) NewLog() *Log {
	l := &Log{conn: c, ackSubject: nats.NewInbox()}
	l.ctx, l.cancel = context.WithCancelCause(context.Background())
	return l
}

// Start calls apply for each entry after from, on one goroutine. An error from apply
// closes the log. Close must follow, even if Start fails.
func (l *Log) Start(from Position, apply func(Entry) (Outcome, error)) error {
	if from.Writers == nil {
		from.Writers = map[string]*Reassembler{}
	}
	l.position, l.apply = from, apply
	republished := make(chan *nats.Msg, 4*maxInFlight)
	_, err := l.conn.nats.ChanSubscribe(l.conn.prefix+storedSubject, republished)
	if err == nil {
		_, err = l.conn.nats.Subscribe(l.ackSubject, l.handleAck)
	}
	if err != nil {
		return err
	}
	l.goroutines.Go(func() { l.cancel(l.runReader(republished)) })
	l.goroutines.Go(func() { l.cancel(l.monitorStream()) })
	return nil
}

// Context is cancelled when the log is closed or fails. Its cause says why.
func (l *Log) Context() context.Context { return l.ctx }

// Close fails the appends in progress, and returns once apply will not be called again.
func (l *Log) Close() {
	l.cancel(ErrClosed)
	l.goroutines.Wait()
}

// Append returns once this worker has applied the entry, and so all earlier ones. If ctx is cancelled first, the entry
// stays queued and may still be stored.
func (l *Log) Append(ctx context.Context, data []byte) (Outcome, error) {
	if l.ctx.Err() != nil {
		return Outcome{}, context.Cause(l.ctx)
	}
	applied := make(chan Outcome, 1)
	l.mu.Lock()
	if len(l.pending) == 0 {
		l.lastProgressAt = time.Now()
	}
	for _, message := range splitIntoFrames(l.conn.ID, l.nextNumber, data, l.conn.chunkBytes) {
		l.pending = append(l.pending, pendingMessage{message: message})
		l.nextNumber++
	}
	l.pending[len(l.pending)-1].applied = applied
	l.sendPending()
	l.mu.Unlock()
	select {
	case outcome := <-applied:
		return outcome, nil
	case <-l.ctx.Done():
		return Outcome{}, context.Cause(l.ctx)
	case <-ctx.Done():
		if publishErr := l.getPublishError(); publishErr != nil {
			return Outcome{}, fmt.Errorf("%w (%w)", context.Cause(ctx), publishErr)
		}
		return Outcome{}, context.Cause(ctx)
	}
}

// getPublishError returns why messages are not being stored, if that is known.
func (l *Log) getPublishError() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.publishErr
}

// sendPending publishes pending messages, up to maxInFlight. It requires mu.
func (l *Log) sendPending() {
	for ; l.sentCount < min(len(l.pending), maxInFlight); l.sentCount++ {
		if err := l.conn.nats.PublishRequest(l.conn.prefix+logSubject, l.ackSubject, l.pending[l.sentCount].message); err != nil {
			l.publishErr = fmt.Errorf("there is no connection to NATS: %w", err)
		}
	}
}

func (l *Log) handleAck(m *nats.Msg) {
	var ack struct{ Error *js.APIError }
	var publishErr error
	if json.Unmarshal(m.Data, &ack) != nil {
		publishErr = js.ErrNoStreamResponse
	} else if ack.Error != nil {
		publishErr = ack.Error
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.publishErr = publishErr
}

// confirmOldest is called for each of this worker's own messages as it is read back.
func (l *Log) confirmOldest(outcome Outcome) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if applied := l.pending[0].applied; applied != nil {
		applied <- outcome
	}
	l.pending[0] = pendingMessage{}
	l.pending, l.sentCount, l.lastProgressAt = l.pending[1:], max(l.sentCount-1, 0), time.Now()
	l.sendPending()
}

// resendIfOverdue restarts from the oldest unconfirmed message, if resendTimeout has passed.
func (l *Log) resendIfOverdue() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.pending) > 0 && time.Since(l.lastProgressAt) > resendTimeout {
		l.sentCount, l.lastProgressAt = 0, time.Now()
		l.sendPending()
	}
}

// Position returns the position after the entry that is being applied. Only apply may call it.
func (l *Log) Position() Position {
	position := Position{Seq: l.position.Seq, Writers: map[string]*Reassembler{}}
	for id, s := range l.position.Writers {
		position.Writers[id] = &Reassembler{s.Next, slices.Clone(s.Partial)}
	}
	return position
}
