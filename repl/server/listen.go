package server

import (
	"bufio"
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"sync"
)

// DefaultAddress is the address that Listen uses if none is given.
const DefaultAddress = "127.0.0.1:8848"

// Listen opens a server's port, with TLS if config is not nil. Without TLS it rejects a non-loopback address, unless
// insecure is set.
func Listen(address string, config *tls.Config, insecure bool) (net.Listener, error) {
	tcpAddr, err := resolveAddress(cmp.Or(address, DefaultAddress), config != nil || insecure)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", tcpAddr.String())
	if err != nil || config == nil {
		return listener, err
	}
	return tls.NewListener(listener, config), nil
}

func resolveAddress(address string, allowRemote bool) (*net.TCPAddr, error) {
	tcpAddr, err := net.ResolveTCPAddr("tcp", address)
	if err == nil && !allowRemote && !tcpAddr.IP.IsLoopback() {
		return nil, fmt.Errorf("%s is not a loopback address, and passwords would be sent unencrypted; "+
			"pass --tls-cert and --tls-key, or allow it with --insecure", address)
	}
	return tcpAddr, err
}

// peekedConn is a connection whose first bytes are buffered for protocol detection.
type peekedConn struct {
	net.Conn
	in *bufio.Reader
}

func (c *peekedConn) Read(p []byte) (int, error) { return c.in.Read(p) }

// CloseWrite lets net/http deliver an error to a client that is still sending.
func (c *peekedConn) CloseWrite() error {
	if halfCloser, ok := c.Conn.(interface{ CloseWrite() error }); ok {
		return halfCloser.CloseWrite()
	}
	return errors.ErrUnsupported
}

// channelListener is a net.Listener that passes already accepted connections to the HTTP server.
type channelListener struct {
	address   net.Addr
	conns     chan net.Conn
	done      chan struct{}
	closeOnce sync.Once
}

func newChannelListener(address net.Addr) *channelListener {
	return &channelListener{address: address, conns: make(chan net.Conn), done: make(chan struct{})}
}

func (l *channelListener) enqueue(conn net.Conn) {
	select {
	case l.conns <- conn:
	case <-l.done:
		_ = conn.Close()
	}
}

func (l *channelListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.done:
		return nil, net.ErrClosed
	}
}

func (l *channelListener) Close() error {
	l.closeOnce.Do(func() { close(l.done) })
	return nil
}

func (l *channelListener) Addr() net.Addr { return l.address }
