package server

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dosh-db/dosh/repl"
	"github.com/dosh-db/dosh/repl/server/internal/wire"
	"github.com/dosh-db/dosh/runtime/interp"
)

// maxGuestRequestBytes limits the size of a request before login.
const maxGuestRequestBytes = 16 << 10

var (
	errDisconnected = errors.New("the connection is closed")
	errLoginTimeout = errors.New("login timed out")
	errCancelled    = errors.New("the job was cancelled")
)

// conn is one client and its session. One goroutine reads its requests and another executes them, so that a disconnect
// is detected during a script.
type conn struct {
	server     *server
	socket     net.Conn
	transport  transport
	clientAddr netip.AddrPort
	// rowFilter is the filter parameter of a WebSocket's URL, which applies to all its subscriptions.
	rowFilter string

	id      int64
	session *repl.Session
	// ctx is cancelled when the connection ends, with the reason as its cause.
	ctx    context.Context
	cancel context.CancelCauseFunc

	loggedIn atomic.Bool
	// loginSignal wakes the reader if it is waiting for the result of a login.
	loginSignal chan struct{}
	loginTimer  *time.Timer
	currentJob  atomic.Pointer[job]
	// isConsole is set for dosh's own client, which also accepts Print messages between requests.
	isConsole atomic.Bool

	sendMu        sync.Mutex
	subscriptions subscriptionSet
}

// job is a request that is queued or running on a connection.
type job struct {
	*wire.Request
	sequence int64
	received time.Time
	ctx      context.Context
	cancel   context.CancelCauseFunc
	done     chan struct{}
}

// connKey is the key of the conn in a thread's context.
type connKey struct{}

// requireConn returns the connection whose request made call, or aborts call.
func requireConn(call *interp.Call) *conn {
	c, ok := call.Context().Value(connKey{}).(*conn)
	if !ok {
		call.Abort(errors.New("can be called only by a client of a server"))
	}
	return c
}

// serveConnection serves a client until either side ends the connection, and then closes socket.
func (s *server) serveConnection(socket net.Conn, t transport, rowFilter string) {
	defer socket.Close()
	c := &conn{server: s, socket: socket, transport: t, rowFilter: rowFilter, loginSignal: make(chan struct{}, 1)}
	c.ctx, c.cancel = context.WithCancelCause(context.WithValue(s.ctx, connKey{}, c))
	c.clientAddr, _ = netip.ParseAddrPort(socket.RemoteAddr().String()) // cannot fail for a TCP socket
	c.session = repl.NewSession(s.runtime, c)
	identity := c.session.State().Identity()
	identity.IP, identity.Port = c.clientAddr.Addr().Unmap().String(), int(c.clientAddr.Port())
	c.session.State().SetIdentity(identity)
	c.id = identity.ID
	c.loginTimer = time.AfterFunc(s.LoginTimeout, func() { c.cancel(errLoginTimeout) })
	defer c.loginTimer.Stop()
	// Closing the socket unblocks any read or write that is still pending.
	context.AfterFunc(c.ctx, func() { time.AfterFunc(shutdownTimeout, func() { _ = socket.Close() }) })
	s.trackConnection(c, true)
	defer s.trackConnection(c, false)

	jobs, readErr := make(chan *job, 1), make(chan error, 1)
	go func() {
		defer close(jobs)
		err := c.readRequests(jobs)
		c.cancel(errDisconnected)
		readErr <- err
	}()
	c.runJobs(jobs)
	c.subscriptions.stopAll()
	select {
	case err := <-readErr:
		if err != nil {
			c.sendMessage(wire.Message{Kind: wire.Failure, Session: c.id, Text: err.Error()})
		}
		t.closeGracefully()
	default:
		if errors.Is(context.Cause(c.ctx), errLoginTimeout) {
			c.sendMessage(wire.Message{Kind: wire.Failure, Session: c.id, Text: errLoginTimeout.Error()})
		}
		_ = socket.Close()
		for range jobs { // wait for the reader to exit
		}
	}
}

func (s *server) trackConnection(c *conn, isOpen bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if delete(s.conns, c); isOpen {
		s.conns[c] = true
	}
}

// runJobs executes jobs until the connection ends. After a disconnect, it first drains the queue.
func (c *conn) runJobs(jobs <-chan *job) {
	for {
		var next *job
		select {
		case next = <-jobs:
		case <-c.ctx.Done():
			if errors.Is(context.Cause(c.ctx), errDisconnected) {
				next = <-jobs // the reader is about to close jobs
			}
		}
		if next == nil {
			return
		}
		c.runJob(next)
	}
}

// readRequests queues requests until the input ends, or returns the error of an invalid request.
func (c *conn) readRequests(jobs chan<- *job) (err error) {
	defer func() {
		if recovered := recover(); recovered != nil {
			err = fmt.Errorf("%w: %v", interp.ErrInternal, recovered)
		}
	}()
	var lastJob *job
	for sequence := int64(1); c.transport.waitForRequest() == nil; sequence++ {
		if lastJob != nil && !c.loggedIn.Load() {
			select { // the last job may be a login, which raises the size limit
			case <-lastJob.done:
			case <-c.loginSignal:
			case <-c.ctx.Done():
				return nil
			}
		}
		request, err := c.readRequest()
		if err != nil {
			return err
		}
		if request.Command == wire.Interrupt {
			if lastJob != nil {
				lastJob.cancel(errCancelled)
			}
			continue
		}
		lastJob = c.newJob(request, sequence)
		select {
		case jobs <- lastJob:
		case <-c.ctx.Done():
			return nil
		}
	}
	return nil
}

func (c *conn) readRequest() (*wire.Request, error) {
	limit, loggedIn := c.server.MaxRequest, c.loggedIn.Load()
	if !loggedIn {
		limit = min(limit, maxGuestRequestBytes)
	}
	request, err := c.transport.readRequest(limit)
	switch {
	case errors.Is(err, wire.ErrTooLarge) && !loggedIn:
		err = fmt.Errorf("%w before login", err)
	case errors.Is(err, wire.ErrTooLarge):
		err = fmt.Errorf("%w, measured in memory; send smaller requests, or raise --max-request", err)
	case errors.Is(err, os.ErrDeadlineExceeded):
		err = fmt.Errorf("%w: timed out after %s waiting for the rest of the request", wire.ErrMalformed, c.server.StallTimeout)
	}
	return request, err
}

func (c *conn) newJob(request *wire.Request, sequence int64) *job {
	j := &job{Request: request, sequence: sequence, received: c.server.runtime.Host.Now(), done: make(chan struct{})}
	parent, release := c.ctx, context.CancelFunc(func() {})
	if request.Flags&wire.Async != 0 {
		parent, release = repl.WithGracePeriod(parent) // the client may disconnect right after sending it
	}
	ctx, cancel := context.WithCancelCause(parent)
	j.ctx, j.cancel = ctx, func(cause error) { cancel(cause); release() }
	return j
}

// sendFrame writes frame. A partial frame corrupts the stream, so an error closes the socket.
func (c *conn) sendFrame(frame wire.Frame) error {
	c.sendMu.Lock()
	defer c.sendMu.Unlock()
	err := c.transport.sendFrame(frame)
	if err != nil {
		_ = c.socket.Close()
	}
	return err
}

// sendMessage sends a message that contains no object. It ignores errors, since they cannot be reported to the client.
func (c *conn) sendMessage(m wire.Message) {
	if frame, err := m.Encode(context.Background(), nil); err == nil {
		_ = c.sendFrame(frame)
	}
}

// Write receives the session's printed output. Between requests, that comes from the session's handlers and goes to the log.
func (c *conn) Write(line []byte) (int, error) {
	text := strings.TrimSuffix(string(line), "\n")
	switch j := c.currentJob.Load(); {
	case c.isConsole.Load() && c.ctx.Err() == nil, j != nil && j.Prints && j.Flags&wire.Async == 0:
		c.sendMessage(wire.Message{Kind: wire.Print, Text: text})
	case j == nil:
		c.server.runtime.Host.Logger.Warn(text)
	}
	return len(line), nil
}
