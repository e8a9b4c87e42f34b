package jetstream

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	js "github.com/nats-io/nats.go/jetstream"
)

const (
	// These names, and logSubject and storedSubject, are stored in the stream's configuration.
	streamName  = "DOSH"
	subjectRoot = "dosh."

	// streamCheckInterval is how often a running worker compares the stream with what it has applied.
	streamCheckInterval = time.Second
	// maxStreamMismatches is how many consecutive checks must fail, since a server that is recovering can report stale state.
	maxStreamMismatches = 5
)

// RestoredSeq is the sequence of a restored stream's first snapshot. Readers skip that message, and its writer resends
// it. The stream cannot continue the old sequences: nats-server 2.11.0 purges a stream that has a first_seq when it
// restarts.
const RestoredSeq = 1

// ErrStreamLost reports that the stream is missing, was replaced, or lacks messages that a worker has applied.
var ErrStreamLost = errors.New("JetStream has lost the cluster's data")

var errStreamMissing = fmt.Errorf("%w: stream %s does not exist", ErrStreamLost, streamName)

// OpenStreams binds the connection to the cluster's streams. If the log's stream
// does not exist, it is created if create is set, and otherwise the error is ErrStreamLost.
func (c *Conn) OpenStreams(ctx context.Context, create bool) error {
	err := retryWithTimeout(ctx, func(ctx context.Context) (err error) {
		if create {
			c.logStream, err = c.ensureStream(ctx, newLogConfig(c.ID))
		} else if c.logStream, err = c.js.Stream(ctx, streamName); errors.Is(err, js.ErrStreamNotFound) {
			return permanentError{errStreamMissing}
		}
		if err == nil {
			c.prefix, err = parseSubjectPrefix(c.logStream.CachedInfo().Config)
		}
		return err
	})
	if err == nil {
		err = retryWithTimeout(ctx, c.openSnapshotStream)
	}
	if err != nil && !errors.Is(err, ErrStreamLost) {
		return fmt.Errorf("the JetStream streams %s and %s: %w", streamName, snapshotStreamName, err)
	}
	return err
}

// StreamID identifies the stream among all that have had its name.
func (c *Conn) StreamID() string { return parseStreamID(c.prefix) }

func parseStreamID(prefix string) string {
	return strings.TrimSuffix(strings.TrimPrefix(prefix, subjectRoot), ".")
}

func formatSubjectPrefix(streamID string) string { return subjectRoot + streamID + "." }

func newLogConfig(streamID string) js.StreamConfig {
	prefix := formatSubjectPrefix(streamID)
	return js.StreamConfig{
		Name: streamName, Description: "The log of a dosh cluster", Subjects: []string{prefix + logSubject},
		RePublish: &js.RePublish{Source: prefix + logSubject, Destination: prefix + storedSubject},
	}
}

func parseSubjectPrefix(config js.StreamConfig) (prefix string, err error) {
	var ok bool
	if len(config.Subjects) == 1 && config.RePublish != nil && config.AllowDirect {
		prefix, ok = strings.CutSuffix(config.Subjects[0], logSubject)
	}
	if !ok || config.MaxAge != 0 || config.Discard != js.DiscardNew {
		return "", permanentError{errors.New("it was not created by dosh, or has limits that would discard messages")}
	}
	return prefix, nil
}

// ensureStream creates a stream unless it exists.
func (c *Conn) ensureStream(ctx context.Context, config js.StreamConfig) (js.Stream, error) {
	stream, err := c.js.Stream(ctx, config.Name)
	if !errors.Is(err, js.ErrStreamNotFound) {
		return stream, err
	}
	config.Storage, config.Replicas, config.Discard, config.DenyDelete, config.AllowDirect = js.FileStorage, 3, js.DiscardNew, true, true
	if c.nats.ConnectedClusterName() == "" {
		config.Replicas = 1
	}
	return c.js.CreateStream(ctx, config)
}

// Restore creates a stream, with a new ID, that starts from a snapshot at RestoredSeq. It first deletes the existing
// stream if that has the ID replacedID, and fails if there is another.
func (c *Conn) Restore(ctx context.Context, replacedID string, snapshot io.Reader) error {
	// The snapshot is stored first, so no worker can find the stream without it.
	c.prefix = formatSubjectPrefix(c.ID)
	if err := retryWithTimeout(ctx, c.openSnapshotStream); err != nil {
		return err
	}
	if _, err := c.WriteSnapshot(ctx, RestoredSeq, snapshot); err != nil {
		return err
	}
	config := newLogConfig(c.ID)
	return retryWithTimeout(ctx, func(ctx context.Context) error {
		for {
			stream, err := c.ensureStream(ctx, config)
			if err != nil {
				return err
			}
			prefix, err := parseSubjectPrefix(stream.CachedInfo().Config)
			if err != nil || prefix == c.prefix {
				return err
			}
			if id := parseStreamID(prefix); id != replacedID {
				return permanentError{fmt.Errorf("another worker created stream %s (ID %s) during the restore", streamName, id)}
			}
			if err := c.js.DeleteStream(ctx, streamName); err != nil {
				return err
			}
		}
	})
}

// checkStream returns ErrStreamLost unless the stream is the one that was opened and reaches appliedSeq.
// Any other error means that its state is unknown.
func (c *Conn) checkStream(ctx context.Context, appliedSeq uint64) error {
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	stream, err := c.js.Stream(ctx, streamName)
	if errors.Is(err, js.ErrStreamNotFound) {
		return errStreamMissing
	} else if err != nil {
		return err
	}
	info := stream.CachedInfo()
	switch {
	case len(info.Config.Subjects) == 0 || info.Config.Subjects[0] != c.prefix+logSubject:
		return fmt.Errorf("%w: stream %s (ID %s) was replaced by another", ErrStreamLost, streamName, c.StreamID())
	case info.Cluster != nil && info.Cluster.Leader == "":
		return js.ErrNoStreamResponse // only a leader's state is current
	case info.State.LastSeq < appliedSeq:
		return fmt.Errorf("%w: stream %s ends at sequence %d, but this worker has applied sequence %d", ErrStreamLost, streamName, info.State.LastSeq, appliedSeq)
	}
	return nil
}

// monitorStream returns when the log is closed or its stream is lost. The reader alone would not detect a loss, since a
// missing or truncated stream just sends no messages.
func (l *Log) monitorStream() error {
	for mismatchCount := 0; ; {
		select {
		case <-l.ctx.Done():
			return context.Cause(l.ctx)
		case <-time.After(streamCheckInterval):
		}
		err := l.conn.checkStream(l.ctx, l.appliedSeq.Load())
		if !errors.Is(err, ErrStreamLost) {
			mismatchCount = 0
		} else if mismatchCount++; mismatchCount == maxStreamMismatches {
			return err
		}
	}
}
