// Package client implements the TCP client behind `dosh --connect`.
package client

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/dosh-db/dosh/repl/server/auth"
	"github.com/dosh-db/dosh/repl/server/internal/wire"
	"github.com/dosh-db/dosh/runtime/value"
)

// Options configures a connection.
type Options struct {
	// Address is host:port, with the prefix tls:// for TLS.
	Address  string
	Password string
	// TLS, if not nil, replaces the default settings for a tls:// address.
	TLS *tls.Config
	// OnMessage, if not nil, receives each message that is not a reply, in order, on the connection's goroutine.
	OnMessage func(wire.Message)
}

// ErrConnectionLost is wrapped by the errors of a connection that has ended.
var ErrConnectionLost = errors.New("the connection to the server is lost")

const (
	dialTimeout = 10 * time.Second
	// cancelTimeout is how long the server has to reply after a request is interrupted.
	cancelTimeout = 5 * time.Second
)

// Conn is a logged-in connection. Its requests are serialized.
type Conn struct {
	socket    net.Conn
	requestMu sync.Mutex
	replies   chan wire.Message
	// closed is closed after closeErr is set.
	closed   chan struct{}
	closeErr error
}

// Dial connects to a server and logs in.
func Dial(ctx context.Context, options Options) (*Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	dial := new(net.Dialer).DialContext
	address, secure := strings.CutPrefix(options.Address, "tls://")
	if secure {
		dial = (&tls.Dialer{Config: options.TLS}).DialContext
	}
	socket, err := dial(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("cannot connect to %s: %w", options.Address, err)
	}
	c := &Conn{socket: socket, replies: make(chan wire.Message, 1), closed: make(chan struct{})}
	go c.readMessages(options.OnMessage)
	defer context.AfterFunc(ctx, func() { _ = socket.Close() })()
	if _, err = c.Do(ctx, &wire.Request{Command: wire.Connect}); err == nil {
		_, err = c.Call(ctx, "login", value.NewString(auth.User), value.NewString(options.Password))
	} else if !secure {
		err = fmt.Errorf("%w; if it uses TLS, its address is tls://%s", err, address)
	}
	if err != nil {
		c.Close()
		return nil, fmt.Errorf("cannot log in to %s: %w", options.Address, err)
	}
	return c, nil
}

func (c *Conn) readMessages(onMessage func(wire.Message)) {
	defer close(c.closed)
	defer c.socket.Close()
	in := bufio.NewReaderSize(c.socket, 32<<10)
	for {
		m, err := wire.ReadMessage(in, min(math.MaxInt, 8<<30))
		switch {
		case err != nil:
			c.closeErr = fmt.Errorf("%w (%v)", ErrConnectionLost, err) //nolint:errorlint // callers must not see io.EOF
			return
		case m.Kind == wire.Result, m.Kind == wire.Failure:
			select {
			case c.replies <- m:
			default:
				c.closeErr = fmt.Errorf("%w (received a reply without a request)", ErrConnectionLost)
				return
			}
		case onMessage != nil:
			onMessage(m)
		}
	}
}

// Do sends request and returns its result. Cancelling ctx interrupts the request, and the session keeps its variables.
func (c *Conn) Do(ctx context.Context, request *wire.Request) (value.Value, error) {
	c.requestMu.Lock()
	defer c.requestMu.Unlock()
	if err := context.Cause(ctx); err != nil {
		return value.Null(), err
	}
	if err := c.sendRequest(ctx, request); err != nil || request.Flags&wire.Async != 0 {
		return value.Null(), err
	}
	for interrupted := ctx.Done(); ; {
		select {
		case m := <-c.replies:
			return unpackReply(m)
		case <-c.closed:
			if len(c.replies) > 0 {
				return unpackReply(<-c.replies)
			}
			return value.Null(), c.closeErr
		case <-interrupted:
			interrupted = nil
			defer time.AfterFunc(cancelTimeout, func() { _ = c.socket.Close() }).Stop()
			_ = c.sendRequest(context.Background(), &wire.Request{Command: wire.Interrupt}) // has no arguments, so encoding cannot fail
		}
	}
}

func unpackReply(m wire.Message) (value.Value, error) {
	if m.Kind == wire.Failure {
		return value.Null(), errors.New(m.Text)
	}
	return m.Value, nil
}

// sendRequest fails only if request cannot be encoded. If the server has closed the connection, readMessages reports why.
func (c *Conn) sendRequest(ctx context.Context, request *wire.Request) error {
	frame, err := request.Encode(ctx)
	if err == nil {
		buffers := net.Buffers(frame)
		_, _ = buffers.WriteTo(c.socket)
	}
	return err
}

// Run runs a script, and returns the value of its last statement.
func (c *Conn) Run(ctx context.Context, script string) (value.Value, error) {
	return c.Do(ctx, &wire.Request{Command: wire.Script, Text: script, Prints: true})
}

// Call calls a function.
func (c *Conn) Call(ctx context.Context, function string, args ...value.Value) (value.Value, error) {
	return c.Do(ctx, &wire.Request{Command: wire.Function, Text: function, Args: args, Prints: true})
}

// Wait returns nil when ctx is cancelled, or an error when the connection ends.
func (c *Conn) Wait(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return nil
	case <-c.closed:
		return c.closeErr
	}
}

// Close closes the connection, which cancels any request. OnMessage is not called afterwards.
func (c *Conn) Close() {
	_ = c.socket.Close() // already closed if the server disconnected
	<-c.closed
}
