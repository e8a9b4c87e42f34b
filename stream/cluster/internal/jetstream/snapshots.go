package jetstream

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/nats-io/nats.go"
	js "github.com/nats-io/nats.go/jetstream"
)

// Snapshots have a stream of their own. Each is a sequence of frames under its own subject, followed by a message that
// points to it as the newest. JetStream's object store would do the same with consumers, which can be assigned to a
// dead node. These names are stored.
const (
	snapshotStreamName  = "DOSH_IMAGES"
	snapshotSubjectRoot = "dosh-image."
	newestSubjectSuffix = "newest"
)

// Snapshot describes a stored snapshot, which replaces the log up to Seq.
type Snapshot struct {
	Seq   uint64 `json:"Seq"`
	Bytes uint64 `json:"Bytes"`
	// FirstFrameSeq is the sequence of its first frame in the snapshot stream.
	FirstFrameSeq uint64 `json:"First"`
}

func (c *Conn) formatSnapshotSubject(seq uint64) string {
	return snapshotSubjectRoot + c.prefix + strconv.FormatUint(seq, 10)
}

func (c *Conn) formatNewestSubject() string {
	return snapshotSubjectRoot + c.prefix + newestSubjectSuffix
}

func (c *Conn) openSnapshotStream(ctx context.Context) (err error) {
	c.snapshotStream, err = c.ensureStream(ctx, js.StreamConfig{Name: snapshotStreamName, Description: "The snapshots of a dosh cluster", Subjects: []string{snapshotSubjectRoot + ">"}})
	return err
}

// fetchNewestSnapshot returns the newest snapshot and the sequence of the message that points to it, or zeros.
func (c *Conn) fetchNewestSnapshot(ctx context.Context) (snapshot Snapshot, pointerSeq uint64, err error) {
	m, err := c.snapshotStream.GetLastMsgForSubject(ctx, c.formatNewestSubject())
	if errors.Is(err, js.ErrMsgNotFound) {
		return snapshot, 0, nil
	} else if err != nil {
		return snapshot, 0, err
	}
	return snapshot, m.Sequence, json.Unmarshal(m.Data, &snapshot)
}

// OpenSnapshot returns the content of the newest snapshot, or nil if there is none.
func (c *Conn) OpenSnapshot(ctx context.Context) (io.Reader, error) {
	var snapshot Snapshot
	err := retryWithTimeout(ctx, func(ctx context.Context) (err error) {
		snapshot, _, err = c.fetchNewestSnapshot(ctx)
		return err
	})
	if err != nil || snapshot.Seq == 0 {
		return nil, err
	}
	return &snapshotReader{conn: c, subject: c.formatSnapshotSubject(snapshot.Seq), fromSeq: snapshot.FirstFrameSeq}, nil
}

type snapshotReader struct {
	conn    *Conn
	subject string
	// fromSeq is the sequence at which to look for the frame with nextNumber.
	fromSeq, nextNumber uint64
	fetched             []*nats.Msg
	frame               frame
}

func (r *snapshotReader) Read(p []byte) (int, error) {
	for len(r.frame.data) == 0 {
		if r.frame.last {
			return 0, io.EOF
		}
		// Any server responds, even during an election, so a timeout means that the snapshot has been replaced.
		ctx, cancel := context.WithTimeout(context.Background(), 2*attemptTimeout)
		err := retryWithTimeout(ctx, r.readNextFrame)
		if cancel(); err != nil {
			return 0, err
		}
	}
	n := copy(p, r.frame.data)
	r.frame.data = r.frame.data[n:]
	return n, nil
}

// readNextFrame moves to the next frame, or skips a duplicate.
func (r *snapshotReader) readNextFrame(context.Context) error {
	if len(r.fetched) == 0 {
		r.fetched, _ = r.conn.fetchMessages(snapshotStreamName, r.subject, r.fromSeq, maxFetchMessages)
	}
	if len(r.fetched) > 0 {
		m := r.fetched[0]
		if f, err := decodeFrame(m.Data); err != nil {
			return permanentError{err}
		} else if f.number <= r.nextNumber {
			if r.fetched, r.fromSeq = r.fetched[1:], parseSequence(m)+1; f.number == r.nextNumber {
				r.frame, r.nextNumber = f, r.nextNumber+1
			}
			return nil
		}
	}
	r.fetched = nil
	return fmt.Errorf("frame %d is missing", r.nextNumber)
}

// WriteSnapshot stores a snapshot of the log up to seq. It returns the zero Snapshot if a newer one was stored first.
func (c *Conn) WriteSnapshot(ctx context.Context, seq uint64, content io.Reader) (Snapshot, error) {
	snapshot, chunks := Snapshot{Seq: seq}, bufio.NewReaderSize(content, c.chunkBytes)
	for f := (frame{senderID: c.ID}); !f.last; f.number++ {
		var err error
		f.data, err = chunks.Peek(c.chunkBytes)
		if f.last = errors.Is(err, io.EOF); err != nil && !f.last {
			return Snapshot{}, err
		}
		err = retryWithTimeout(ctx, func(ctx context.Context) error {
			ack, err := c.js.Publish(ctx, c.formatSnapshotSubject(seq), f.encode())
			if err == nil && f.number == 0 {
				snapshot.FirstFrameSeq = ack.Sequence
			}
			return err
		})
		if err != nil {
			return Snapshot{}, err
		}
		sent, _ := chunks.Discard(len(f.data)) // they are in the buffer
		snapshot.Bytes += uint64(sent)
	}
	err := retryWithTimeout(ctx, func(ctx context.Context) error {
		newest, pointerSeq, err := c.fetchNewestSnapshot(ctx)
		if newest.Seq > seq {
			snapshot = Snapshot{}
		}
		if err != nil || newest.Seq >= seq {
			return err
		}
		data, err := json.Marshal(snapshot)
		if err == nil {
			_, err = c.js.Publish(ctx, c.formatNewestSubject(), data, js.WithExpectLastSequencePerSubject(pointerSeq))
		}
		return err
	})
	return snapshot, err
}

// TrimLog deletes the log entries that previous covers, and the snapshots before it.
func (c *Conn) TrimLog(ctx context.Context, previous, newest Snapshot) error {
	return retryWithTimeout(ctx, func(ctx context.Context) error {
		// The server treats a purge up to sequence 0 as a purge of everything.
		if first := min(previous.FirstFrameSeq, newest.FirstFrameSeq); first > 1 {
			if err := c.snapshotStream.Purge(ctx, js.WithPurgeSequence(first)); err != nil {
				return err
			}
		}
		return c.logStream.Purge(ctx, js.WithPurgeSequence(previous.Seq+1))
	})
}
