package server

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/dosh-db/dosh/internal/core"
	"github.com/dosh-db/dosh/internal/doshtest"
	"github.com/dosh-db/dosh/internal/testutil"
	"github.com/dosh-db/dosh/repl/server/auth"
	"github.com/dosh-db/dosh/repl/server/client"
	"github.com/dosh-db/dosh/repl/server/internal/wire"
	"github.com/dosh-db/dosh/runtime/value"
)

const password = "open sesame"

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// fixture is a server on a free loopback port.
type fixture struct {
	testing.TB
	address string
	runtime *core.Runtime
	ctx     context.Context
	// stop stops the server and waits for it.
	stop func()
}

func startServer(t testing.TB, options Options) *fixture {
	return startServerWith(t, core.Options{Memory: true}, options)
}

func startServerWith(t testing.TB, runtimeOptions core.Options, options Options) *fixture {
	f := &fixture{TB: t}
	listener, err := Listen("127.0.0.1:0", nil, false)
	testutil.RequireNoError(f, err)
	f.runtime, err = Open(runtimeOptions)
	testutil.RequireNoError(f, err)
	if options.Guard == nil {
		options.Guard = &auth.Guard{Password: auth.NewPassword(password)}
	}
	var cancel context.CancelFunc
	f.ctx, cancel = context.WithTimeout(context.Background(), testutil.Timeout)
	serveCtx, stopServer := context.WithCancel(f.ctx)
	var wg sync.WaitGroup
	wg.Go(func() { Serve(serveCtx, listener, f.runtime, options) })
	f.address, f.stop = listener.Addr().String(), func() { stopServer(); wg.Wait() }
	t.Cleanup(func() {
		f.stop()
		cancel()
		testutil.RequireNoError(f, f.runtime.Close())
	})
	return f
}

func (f *fixture) assertError(err error, expected string) {
	f.Helper()
	if err == nil || !strings.Contains(err.Error(), expected) {
		f.Errorf("actual error %v, expected %q", err, expected)
	}
}

func (f *fixture) dial(onMessage func(wire.Message)) *client.Conn {
	f.Helper()
	c, err := client.Dial(f.ctx, client.Options{Address: f.address, Password: password, OnMessage: onMessage})
	testutil.RequireNoError(f, err)
	f.Cleanup(c.Close)
	return c
}

// scripts returns the script assertions for a connection.
func (f *fixture) scripts(c *client.Conn) doshtest.Scripts {
	return doshtest.Scripts{T: f, Evaluate: c.Run}
}

func subscribeArgs(table string, offset int64) []value.Value {
	return []value.Value{value.NewString("localhost"), value.NewInt(0), value.NewString(table), value.NewString("test"), value.NewLong(offset)}
}

// rawClient is a connection that can send arbitrary bytes.
type rawClient struct {
	*fixture
	socket net.Conn
	in     *bufio.Reader
}

func (f *fixture) dialGuest() *rawClient {
	socket, err := net.Dial("tcp", f.address)
	testutil.RequireNoError(f, err)
	testutil.RequireNoError(f, socket.SetDeadline(time.Now().Add(testutil.Timeout)))
	f.Cleanup(func() { socket.Close() })
	return &rawClient{f, socket, bufio.NewReader(socket)}
}

func (f *fixture) dialAdmin() *rawClient {
	p := f.dialGuest()
	p.roundTrip(wire.Request{Command: wire.Connect, Text: "login\nadmin\n" + password}, "")
	return p
}

func (p *rawClient) write(data string) {
	_, err := io.WriteString(p.socket, data)
	testutil.RequireNoError(p, err)
}

func (p *rawClient) send(request wire.Request) {
	frame, err := request.Encode(p.ctx)
	testutil.RequireNoError(p, err)
	p.write(string(bytes.Join(frame, nil)))
}

// assertReply reads a reply, which must be a Failure that contains expectedError, or a Result if that is "".
func (p *rawClient) assertReply(expectedError string) value.Value {
	p.Helper()
	m, err := wire.ReadMessage(p.in, 1<<30)
	if testutil.RequireNoError(p, err); (m.Kind == wire.Failure) != (expectedError != "") || !strings.Contains(m.Text, expectedError) {
		p.Errorf("actual %+v, expected the error %q", m, expectedError)
	}
	return m.Value
}

func (p *rawClient) roundTrip(request wire.Request, expectedError string) value.Value {
	p.Helper()
	p.send(request)
	return p.assertReply(expectedError)
}

func (p *rawClient) assertClosed() {
	p.Helper()
	if rest, err := io.ReadAll(p.in); err != nil || len(rest) > 0 {
		p.Errorf("actual %q, %v; expected the connection to close", rest, err)
	}
}

func scriptRequest(text string) wire.Request { return wire.Request{Command: wire.Script, Text: text} }

func callRequest(function string, args ...value.Value) wire.Request {
	return wire.Request{Command: wire.Function, Text: function, Args: args}
}
