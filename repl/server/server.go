// Package server serves a runtime on one port: DolphinDB's client protocol over
// TCP and WebSocket, and plain HTTP.
package server

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rsa"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dosh-db/dosh/internal/core"
	"github.com/dosh-db/dosh/repl/server/auth"
	"github.com/dosh-db/dosh/repl/server/internal/wire"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/parallel"
)

// Options configures a server. Only Guard is required.
type Options struct {
	Guard *auth.Guard
	// Web handles the HTTP requests other than /health and WebSocket upgrades, after the Host and Origin checks. It
	// must do its own authentication. A request's context is cancelled when the server stops.
	Web http.Handler
	// MaxRequest limits the size of one request in bytes, both encoded and decoded.
	MaxRequest int64
	// LoginTimeout is how long a connection may take to log in.
	LoginTimeout time.Duration
	// StallTimeout is how long a client may pause while sending a request or receiving a message.
	StallTimeout time.Duration
}

// The defaults of Options.
const (
	DefaultMaxRequest   = 256 << 20
	defaultLoginTimeout = 30 * time.Second
	defaultStallTimeout = time.Minute
)

const (
	// shutdownTimeout is how long in-flight replies may take after the server stops.
	shutdownTimeout = 3 * time.Second
	// acceptRetryDelay follows an Accept error, which usually means that file descriptors are exhausted.
	acceptRetryDelay = 100 * time.Millisecond
	idleTimeout      = 2 * time.Minute
	maxHeaderBytes   = 32 << 10
)

// errStopping is the cancellation cause of the scripts that a shutdown interrupts.
var errStopping = errors.New("the server is stopping")

type server struct {
	Options
	runtime *core.Runtime
	// calls are the functions that a client can call, but a script cannot.
	calls *interp.Registry
	// loginKey returns the RSA key for clients that encrypt their credentials.
	loginKey func() (*rsa.PrivateKey, error)
	// ctx is cancelled when shutdown begins. Shutdown then waits for active.
	ctx    context.Context
	active sync.WaitGroup

	mu    sync.Mutex
	conns map[*conn]bool
}

// Serve serves the listener's connections until ctx is cancelled. It then interrupts their scripts and closes them and
// the listener, but not the runtime.
func Serve(ctx context.Context, listener net.Listener, runtime *core.Runtime, options Options) {
	options.MaxRequest = cmp.Or(options.MaxRequest, DefaultMaxRequest)
	options.LoginTimeout = cmp.Or(options.LoginTimeout, defaultLoginTimeout)
	options.StallTimeout = cmp.Or(options.StallTimeout, defaultStallTimeout)
	runtime.Host.SetAuthenticator(options.Guard.CheckScriptLogin)
	serverCtx, stopServer := context.WithCancelCause(context.WithoutCancel(ctx))
	s := &server{Options: options, runtime: runtime, ctx: serverCtx, conns: map[*conn]bool{}, loginKey: sync.OnceValues(newLoginKey),
		calls: interp.NewRegistry(slices.Concat(subscriptionCalls(), consoleCalls()))}

	httpListener := newChannelListener(listener.Addr())
	httpServer := &http.Server{
		Handler: s, ReadHeaderTimeout: s.LoginTimeout, IdleTimeout: idleTimeout, MaxHeaderBytes: maxHeaderBytes,
		BaseContext: func(net.Listener) context.Context { return serverCtx },
		ConnContext: func(ctx context.Context, c net.Conn) context.Context { return context.WithValue(ctx, socketKey{}, c) },
		ErrorLog:    slog.NewLogLogger(runtime.Host.Logger.Handler(), slog.LevelWarn),
	}
	s.active.Go(func() { _ = httpServer.Serve(httpListener) }) // returns only after Shutdown
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	s.acceptConnections(listener, httpListener)

	stopServer(errStopping)
	shutdownCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownTimeout)
	defer cancel()
	if httpServer.Shutdown(shutdownCtx) != nil {
		_ = httpServer.Close()
	}
	parallel.AwaitGroup(shutdownCtx, interp.InterruptTimeout, &s.active) // a script may be inside a builtin with no cancellation point
}

func (s *server) acceptConnections(listener net.Listener, httpListener *channelListener) {
	for failing := false; ; {
		socket, err := listener.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err == nil:
			s.active.Go(func() { s.routeConnection(socket, httpListener) })
		default:
			if !failing {
				s.runtime.Host.Logger.Warn(fmt.Sprintf("cannot accept connections, retrying: %v", err))
			}
			time.Sleep(acceptRetryDelay)
		}
		failing = err != nil
	}
}

// routeConnection detects the protocol of socket from its first bytes, and dispatches it.
func (s *server) routeConnection(socket net.Conn, httpListener *channelListener) {
	peekCtx, cancel := context.WithTimeout(s.ctx, s.LoginTimeout)
	defer cancel()
	stopClose := context.AfterFunc(peekCtx, func() { _ = socket.Close() })
	peeked := &peekedConn{socket, bufio.NewReader(socket)}
	prefix, err := peeked.in.Peek(len(wire.RequestPrefix))
	switch {
	case !stopClose() || err != nil:
		_ = socket.Close()
	case string(prefix) == wire.RequestPrefix:
		s.serveTCP(peeked)
	default:
		httpListener.enqueue(peeked)
	}
}

// listConnections returns the open connections of the client protocol.
func (s *server) listConnections() []*conn {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.conns))
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/health" { // before the Host check, since a health probe may use any host name
		w.Header().Set("Cache-Control", "no-store")
		fmt.Fprintln(w, "ok")
		return
	}
	switch err := s.Guard.CheckRequest(r); {
	case err != nil:
		http.Error(w, err.Error(), http.StatusForbidden)
	case strings.EqualFold(r.Header.Get("Upgrade"), "websocket"):
		s.serveWebSocket(w, r)
	case s.Web != nil:
		s.Web.ServeHTTP(w, r)
	default:
		http.NotFound(w, r)
	}
}
