package server

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/coder/websocket"

	"github.com/dosh-db/dosh/repl/server/internal/wire"
)

// transport carries the protocol's messages. One goroutine reads, and callers serialize sends.
type transport interface {
	// waitForRequest blocks, with no timeout, until a request starts to arrive.
	waitForRequest() error
	readRequest(limit int64) (*wire.Request, error)
	sendFrame(wire.Frame) error
	// closeGracefully ends the connection so that the client can still read what was sent.
	closeGracefully()
}

const (
	readBufferBytes = 32 << 10
	// writeChunkBytes is how much a client must read within StallTimeout.
	writeChunkBytes = 256 << 10
	// lingerTimeout is how long a client has to read the remaining data of a closing connection.
	lingerTimeout = time.Second
)

// socket is a connection with a timeout for stalled clients.
type socket struct {
	net.Conn
	stallTimeout time.Duration
	// source supplies the request bytes. Reads between requests have no deadline.
	source   io.Reader
	inFlight bool
	in       *bufio.Reader
}

func newSocket(conn net.Conn, stallTimeout time.Duration) *socket {
	s := &socket{Conn: conn, stallTimeout: stallTimeout, source: conn}
	s.in = bufio.NewReaderSize(s, readBufferBytes)
	return s
}

// Setting a deadline fails only on a closed connection, which the next read or write reports.

func (s *socket) Read(p []byte) (int, error) {
	if s.inFlight {
		_ = s.SetReadDeadline(time.Now().Add(s.stallTimeout))
		defer func() { _ = s.SetReadDeadline(time.Time{}) }()
	}
	return s.source.Read(p)
}

func (s *socket) readRequest(limit int64) (*wire.Request, error) {
	s.inFlight = true
	defer func() { s.inFlight = false }()
	return wire.ReadRequest(s.in, limit)
}

// writeFrame passes frame to writeChunk in chunks, each with its own deadline.
func (s *socket) writeFrame(frame wire.Frame, writeChunk func(chunk []byte, isLast bool) error) error {
	defer func() { _ = s.SetWriteDeadline(time.Time{}) }()
	remaining := 0
	for _, buffer := range frame {
		remaining += len(buffer)
	}
	for _, buffer := range frame {
		for chunk := range slices.Chunk(buffer, writeChunkBytes) {
			remaining -= len(chunk)
			_ = s.SetWriteDeadline(time.Now().Add(s.stallTimeout))
			if err := writeChunk(chunk, remaining == 0); err != nil {
				return err
			}
		}
	}
	return nil
}

type tcp struct {
	*socket
	conn *peekedConn
}

func (s *server) serveTCP(conn *peekedConn) {
	s.serveConnection(conn, tcp{newSocket(conn, s.StallTimeout), conn}, "")
}

func (t tcp) waitForRequest() error {
	_, err := t.in.Peek(1)
	return err
}

func (t tcp) sendFrame(frame wire.Frame) error {
	return t.writeFrame(frame, func(chunk []byte, _ bool) error {
		_, err := t.conn.Write(chunk)
		return err
	})
}

// closeGracefully drains the input for up to lingerTimeout. Closing with unread input would reset the connection, and
// the client would lose the error message.
func (t tcp) closeGracefully() {
	if t.conn.CloseWrite() == nil && t.SetReadDeadline(time.Now().Add(lingerTimeout)) == nil {
		_, _ = io.Copy(io.Discard, t.conn)
	}
}

// webSocket is a transport with one request per WebSocket message.
type webSocket struct {
	*socket
	conn *websocket.Conn
}

// socketKey is the key of the net.Conn in an HTTP request's context.
type socketKey struct{}

func (s *server) serveWebSocket(w http.ResponseWriter, r *http.Request) {
	s.active.Add(1) // while the HTTP server still waits for this request
	defer s.active.Done()
	// The Guard has checked the origin. A session in another language is rejected at its first request.
	conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{InsecureSkipVerify: true, Subprotocols: []string{"streaming", "python", "q"}})
	if err != nil {
		return // Accept has written the response
	}
	conn.SetReadLimit(-1) // the decoder enforces the limit
	raw, _ := r.Context().Value(socketKey{}).(net.Conn)
	s.serveConnection(raw, webSocket{newSocket(raw, s.StallTimeout), conn}, r.URL.Query().Get("filter"))
}

func (w webSocket) waitForRequest() (err error) {
	_, w.source, err = w.conn.Reader(context.Background())
	w.in.Reset(w.socket)
	return err
}

func (w webSocket) readRequest(limit int64) (*wire.Request, error) {
	request, err := w.socket.readRequest(limit)
	if err != nil {
		return nil, err
	}
	if _, err := w.in.Peek(1); !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%w: unexpected data after the request", wire.ErrMalformed)
	}
	return request, nil
}

func (w webSocket) sendFrame(frame wire.Frame) error {
	var out io.WriteCloser
	return w.writeFrame(frame, func(chunk []byte, isLast bool) (err error) {
		if out == nil && isLast {
			return w.conn.Write(context.Background(), websocket.MessageBinary, chunk)
		}
		if out == nil {
			if out, err = w.conn.Writer(context.Background(), websocket.MessageBinary); err != nil {
				return err
			}
		}
		if _, err = out.Write(chunk); err != nil || !isLast {
			return err
		}
		return out.Close()
	})
}

func (w webSocket) closeGracefully() {
	_ = w.SetDeadline(time.Now().Add(lingerTimeout))
	_ = w.conn.Close(websocket.StatusGoingAway, "")
}
