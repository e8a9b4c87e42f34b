package jetstream

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	js "github.com/nats-io/nats.go/jetstream"
)

const (
	// pollInterval is how often a reader checks for messages that it has missed.
	pollInterval     = 250 * time.Millisecond
	maxFetchMessages = 4096
	maxFetchBytes    = 8 << 20
)

// ErrTrimmed closes the log of a worker that needs messages which have been deleted.
var ErrTrimmed = errors.New("the cluster's log no longer holds what this worker has yet to read")

var errRewritten = fmt.Errorf("%w: messages that this worker had applied were replaced; its servers should have sync_interval: always", ErrStreamLost)

const recentCount = 4096

// messageIdentity identifies an applied message.
type messageIdentity struct {
	seq    uint64
	header [frameHeaderBytes]byte
}

// runReader applies the messages that the stream's leader republishes as it stores them, and fetches any that it misses.
// There is no consumer to recover after an election.
func (l *Log) runReader(republished <-chan *nats.Msg) error {
	poll := time.NewTicker(pollInterval)
	defer poll.Stop()
	err := l.catchUp()
	for err == nil {
		select {
		case m := <-republished:
			switch seq := parseSequence(m); {
			case l.conflictsWithApplied(m):
				err = errRewritten
			case seq == l.position.Seq+1 && l.verifiedReconnects == l.conn.nats.Stats().Reconnects:
				err = l.applyMessage(m)
			case seq > l.position.Seq:
				err = l.catchUp()
			}
		case <-poll.C:
			if len(republished) == 0 {
				err = l.catchUp()
				l.resendIfOverdue()
			}
		case <-l.ctx.Done():
			return context.Cause(l.ctx)
		}
	}
	return err
}

// conflictsWithApplied reports whether m has the same sequence as a different message that was applied.
func (l *Log) conflictsWithApplied(m *nats.Msg) bool {
	seq := parseSequence(m)
	old := &l.recent[seq%recentCount]
	return seq != 0 && old.seq == seq && !bytes.HasPrefix(m.Data, old.header[:])
}

func parseSequence(m *nats.Msg) uint64 {
	seq, _ := strconv.ParseUint(m.Header.Get(js.SequenceHeader), 10, 64) // 0 for a status message
	return seq
}

// catchUp reads until a server has no more messages, or none responds. Its errors close the log.
func (l *Log) catchUp() error {
	for hasMore := true; hasMore && l.ctx.Err() == nil; {
		var batch []*nats.Msg
		batch, hasMore = l.conn.fetchMessages(streamName, l.conn.prefix+logSubject, l.position.Seq+1, maxFetchMessages)
		if len(batch) > 0 && parseSequence(batch[0]) > l.position.Seq+1 {
			return ErrTrimmed
		}
		if len(batch) > 0 {
			if verified, err := l.verifyPosition(); !verified {
				return err
			}
		}
		for _, m := range batch {
			if parseSequence(m) != l.position.Seq+1 || l.ctx.Err() != nil {
				break
			}
			if err := l.applyMessage(m); err != nil {
				return err
			}
		}
	}
	return nil
}

// verifyPosition reports whether the stream still holds the last message that was applied. While this worker was not
// receiving, the stream may have been truncated and grown past the position again.
func (l *Log) verifyPosition() (verified bool, err error) {
	reconnects := l.conn.nats.Stats().Reconnects
	if l.position.Seq > 0 && l.recent[l.position.Seq%recentCount].seq == l.position.Seq {
		batch, _ := l.conn.fetchMessages(streamName, l.conn.prefix+logSubject, l.position.Seq, 1)
		if len(batch) == 0 {
			return false, nil
		}
		if l.conflictsWithApplied(batch[0]) {
			return false, errRewritten
		}
	}
	l.verifiedReconnects = reconnects
	return true, nil
}

// fetchMessages requests the messages of subject from sequence fromSeq on, from any server, with a batched direct get.
func (c *Conn) fetchMessages(stream, subject string, fromSeq uint64, maxCount int) (batch []*nats.Msg, hasMore bool) {
	nc := c.nats
	replies, err := nc.SubscribeSync(nats.NewInbox())
	if err != nil {
		return nil, false
	}
	defer replies.Unsubscribe() //nolint:errcheck // it only fails once the connection is closed
	request, err := json.Marshal(struct {
		Seq     uint64 `json:"seq"`
		Subject string `json:"next_by_subj"`
		Count   int    `json:"batch"`
		Bytes   int    `json:"max_bytes"`
	}{fromSeq, subject, maxCount, maxFetchBytes})
	if err != nil || nc.PublishRequest(js.DefaultAPIPrefix+"DIRECT.GET."+stream, replies.Subject, request) != nil {
		return nil, false
	}
	for {
		m, err := replies.NextMsg(attemptTimeout / 2)
		if err != nil {
			return batch, false
		}
		if parseSequence(m) == 0 {
			return batch, len(batch) > 0 && m.Header.Get("Nats-Num-Pending") != "0"
		}
		// The batch must start with the response's first message: only then does a gap mean that the log was trimmed.
		if len(batch) > 0 || m.Header.Get(js.LastSequenceHeader) == "0" {
			batch = append(batch, m)
		}
	}
}

// applyMessage applies the message that follows the position.
func (l *Log) applyMessage(m *nats.Msg) error {
	l.position.Seq++
	l.appliedSeq.Store(l.position.Seq)
	f, err := decodeFrame(m.Data)
	if err != nil {
		return fmt.Errorf("message %d of the cluster's log: %w", l.position.Seq, err)
	}
	l.recent[l.position.Seq%recentCount] = messageIdentity{l.position.Seq, [frameHeaderBytes]byte(m.Data)}
	reassembler := l.position.Writers[f.senderID]
	if reassembler == nil {
		reassembler = &Reassembler{}
		l.position.Writers[f.senderID] = reassembler
	}
	data, accepted := reassembler.acceptFrame(f)
	var outcome Outcome
	if accepted && f.last {
		if outcome, err = l.apply(Entry{Seq: l.position.Seq, Writer: f.senderID, Data: data}); err != nil {
			return fmt.Errorf("applying message %d of the cluster's log: %w", l.position.Seq, err)
		}
	}
	if accepted && f.senderID == l.conn.ID {
		l.confirmOldest(outcome)
	}
	return nil
}
