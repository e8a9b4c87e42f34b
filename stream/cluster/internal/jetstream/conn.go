// Package jetstream gives the workers of a cluster what they share through NATS: one ordered log, snapshots of it,
// heartbeats and remote calls. Their payloads are opaque to it.
package jetstream

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	js "github.com/nats-io/nats.go/jetstream"
)

const (
	// Batched direct gets, with which the log is read, appeared in nats-server 2.11.0.
	minServerMajor, minServerMinor = 2, 11
	// maxChunkBytes is the largest payload of one message, unless the server allows less.
	maxChunkBytes = 256 << 10
	// reservedHeaderBytes is left free in each message, since headers count towards the server's limit.
	reservedHeaderBytes = 1024
	// attemptTimeout bounds one attempt of a request, which may be lost in an election.
	attemptTimeout = 2 * time.Second
	retryTimeout   = 30 * time.Second
	retryInterval  = 100 * time.Millisecond
)

// ErrClosed is the error of the operations that Close interrupts.
var ErrClosed = errors.New("this worker has left the cluster")

// Conn is one worker's connection to a cluster.
type Conn struct {
	// ID is unique among all the connections that the cluster has ever had.
	ID string

	nats                      *nats.Conn
	js                        js.JetStream
	logStream, snapshotStream js.Stream
	// prefix starts every subject. It is unique to each stream, so a worker never receives another cluster's messages.
	prefix     string
	chunkBytes int
}

// Dial connects to one of the comma-separated urls. Credentials come from the URL or the environment. OpenStreams or
// Restore must follow.
func Dial(urls, name string) (*Conn, error) {
	options, err := loadCredentials()
	if err != nil {
		return nil, err
	}
	nc, err := nats.Connect(urls, append(options,
		nats.Name("dosh "+name), nats.MaxReconnects(-1), nats.ReconnectWait(retryInterval), nats.ReconnectJitter(retryInterval, retryInterval),
		nats.PingInterval(time.Second), nats.MaxPingsOutstanding(2), nats.FlusherTimeout(attemptTimeout),
		// A lost message is resent or times out, so neither a reconnect buffer nor an error report is needed.
		nats.ReconnectBufSize(-1), nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}),
	)...)
	if err != nil {
		return nil, fmt.Errorf("connecting to NATS: %w", redactURL(err))
	}
	c := &Conn{ID: rand.Text()[:idBytes], nats: nc, chunkBytes: min(maxChunkBytes, int(nc.MaxPayload())-reservedHeaderBytes)}
	if c.js, err = js.New(nc); err == nil && c.chunkBytes < reservedHeaderBytes {
		err = fmt.Errorf("its max_payload must be at least %d bytes", 2*reservedHeaderBytes)
	}
	if err = cmp.Or(checkServerVersion(nc.ConnectedServerVersion()), err); err != nil {
		nc.Close()
		return nil, fmt.Errorf("the NATS server: %w", err)
	}
	return c, nil
}

func checkServerVersion(version string) error {
	var major, minor int
	_, _ = fmt.Sscanf(version, "%d.%d", &major, &minor) // an unparsable version is rejected as 0.0
	if cmp.Or(cmp.Compare(major, minServerMajor), cmp.Compare(minor, minServerMinor)) < 0 {
		return fmt.Errorf("its version is %q, but dosh needs nats-server %d.%d.0 or later", version, minServerMajor, minServerMinor)
	}
	return nil
}

// redactURL keeps a password out of the error message for a URL that does not parse.
func redactURL(err error) error {
	if strings.Contains(err.Error(), "@") || strings.HasPrefix(err.Error(), "parse ") {
		return errors.New("the URL is malformed; it should look like nats://user:password@host:4222")
	}
	return err
}

// loadCredentials reads the same environment variables as the nats command.
func loadCredentials() (options []nats.Option, err error) {
	if user := os.Getenv("NATS_USER"); user != "" {
		options = append(options, nats.UserInfo(user, os.Getenv("NATS_PASSWORD")))
	}
	if token := os.Getenv("NATS_TOKEN"); token != "" {
		options = append(options, nats.Token(token))
	}
	if file := os.Getenv("NATS_CREDS"); file != "" {
		options = append(options, nats.UserCredentials(file))
	}
	if file := os.Getenv("NATS_CA"); file != "" {
		options = append(options, nats.RootCAs(file))
	}
	switch cert, key := os.Getenv("NATS_CERT"), os.Getenv("NATS_KEY"); {
	case cert != "" && key != "":
		options = append(options, nats.ClientCert(cert, key))
	case cert != "" || key != "":
		return nil, errors.New("NATS_CERT and NATS_KEY must be set together")
	}
	return options, nil
}

// permanentError is an error that a retry cannot clear.
type permanentError struct{ error }

func (e permanentError) Unwrap() error { return e.error }

// retryWithTimeout retries attempt until it succeeds, for up to retryTimeout, which outlasts an election.
func retryWithTimeout(ctx context.Context, attempt func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, retryTimeout)
	defer cancel()
	var lastErr error
	for {
		attemptCtx, cancel := context.WithTimeout(ctx, attemptTimeout)
		err := attempt(attemptCtx)
		cancel()
		if _, ok := errors.AsType[permanentError](err); ok || err == nil ||
			errors.Is(err, js.ErrJetStreamNotEnabled) || errors.Is(err, js.ErrJetStreamNotEnabledForAccount) {
			return err
		}
		if ctx.Err() == nil {
			lastErr = err
		}
		select {
		case <-ctx.Done():
			return cmp.Or(lastErr, context.Cause(ctx))
		case <-time.After(retryInterval):
		}
	}
}

// Close disconnects, once the buffered messages have been sent or have timed out.
func (c *Conn) Close() { c.nats.Close() }
