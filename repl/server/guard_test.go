package server

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/dosh-db/dosh/internal/core"
	"github.com/dosh-db/dosh/internal/testutil"
	"github.com/dosh-db/dosh/repl/server/internal/wire"
	"github.com/dosh-db/dosh/runtime/value"
)

func TestRequestsRequireLogin(t *testing.T) {
	t.Parallel()
	f := startServer(t, Options{})
	p, leak := f.dialGuest(), "share(table([1] as n), `leak)"
	p.roundTrip(wire.Request{Command: wire.Connect}, "")
	for _, request := range []wire.Request{
		scriptRequest(leak), scriptRequest(""), scriptRequest("1 +"), scriptRequest("version()"), scriptRequest(leak + "; login(`admin, `x)"),
		scriptRequest("login(`admin, " + leak + ")"), scriptRequest(fmt.Sprintf("login(`admin, %q + %s)", password, leak)),
		callRequest("runScript", value.NewString(leak)), callRequest("login{`admin}", value.NewString(password)),
		callRequest("publishTable", subscribeArgs("t", 0)...), callRequest(wire.CompleteCall, value.NewString(""), value.NewInt(0)),
		{Command: wire.Variable, Text: "x", Args: []value.Value{value.NewInt(1)}},
	} {
		p.roundTrip(request, "log in first")
	}
	p.roundTrip(scriptRequest("login(`admin, `wrong); "+leak), "incorrect")
	p.roundTrip(scriptRequest(fmt.Sprintf("login(`root, %q); %s", password, leak)), "incorrect")
	if names := f.runtime.Host.SharedNames(); len(names) > 0 {
		t.Errorf("a guest has shared %v", names)
	}
	p.roundTrip(scriptRequest(fmt.Sprintf("login(password=%q, userId='admin'); x = 1", password)), "")
	p.roundTrip(scriptRequest("x; login(`admin, `wrong)"), "incorrect")
	p.roundTrip(scriptRequest("x; logout()"), "")
	p.roundTrip(scriptRequest("x"), "log in first")
}

// The Java, C++ and Python clients use this login.
func TestEncryptedLogin(t *testing.T) {
	t.Parallel()
	f := startServer(t, Options{})
	p := f.dialGuest()
	p.roundTrip(callRequest("scramClientFirst", value.NewString("admin"), value.NewString("nonce")), "Can't recognize function name scramClientFirst")
	block, _ := pem.Decode([]byte(p.roundTrip(callRequest("getDynamicPublicKey"), "").Text()))
	key, err := x509.ParsePKIXPublicKey(block.Bytes)
	testutil.RequireNoError(t, err)
	encrypt := func(text string) value.Value {
		ciphertext, err := rsa.EncryptPKCS1v15(rand.Reader, key.(*rsa.PublicKey), []byte(text)) //nolint:staticcheck // as the clients do
		testutil.RequireNoError(t, err)
		lines := base64.StdEncoding.EncodeToString(ciphertext)
		return value.NewString(lines[:76] + "\r\n" + lines[76:])
	}
	yes := value.NewBool(true)
	p.roundTrip(callRequest("login", encrypt("admin"), encrypt("wrong"), yes), "incorrect")
	p.roundTrip(callRequest("login", encrypt("admin"), value.NewString(password), yes), "incorrect")
	if actual := p.roundTrip(callRequest("login", encrypt("admin"), encrypt(password), yes), ""); !value.Equal(actual, yes) {
		t.Errorf("login returned %s", actual)
	}
	p.roundTrip(scriptRequest("1"), "")
}

func TestFailedLoginsAreLimitedAcrossConnections(t *testing.T) {
	t.Parallel()
	f := startServer(t, Options{})
	before := f.dialAdmin()
	for range 10 {
		f.dialGuest().roundTrip(scriptRequest("login(`admin, `guess)"), "incorrect")
	}
	f.dialGuest().roundTrip(callRequest("login", value.NewString("admin"), value.NewString(password)), "too many failed logins")
	before.roundTrip(scriptRequest("1"), "")
}

func TestSlowClientsTimeOut(t *testing.T) {
	t.Parallel()
	f := startServer(t, Options{LoginTimeout: 500 * time.Millisecond})
	silent, guest := f.dialGuest(), f.dialGuest()
	guest.write("API 0 8\nconn")
	guest.assertReply("login timed out")
	guest.assertClosed()
	silent.assertClosed()

	f = startServer(t, Options{StallTimeout: 200 * time.Millisecond})
	idle, stalled := f.dialAdmin(), f.dialAdmin()
	stalled.write("API 0 100\nscript\n1")
	stalled.assertReply("waiting for the rest of the request")
	stalled.assertClosed()
	idle.roundTrip(scriptRequest("1"), "")
}

func TestInvalidFramesAreRejected(t *testing.T) {
	t.Parallel()
	f := startServer(t, Options{MaxRequest: 1 << 20})
	const upload = "API 0 14\nvariable\nx\n1\n1"
	for frame, expectedError := range map[string]string{
		"API 0 2000000\n":                                   "the limit is 1.0 MiB",
		"API 0 -1\n":                                        "invalid length",
		"API 0 99999999999999999999\n":                      "invalid length",
		"APIARY\n":                                          "must begin with API",
		"API" + strings.Repeat("x", 4000):                   "header line is too long",
		"API 0 4\nwhat":                                     "unknown command",
		"API 0 14\nvariable\nx\n1\n0":                       "little-endian",
		"API 0 22\nfunction\nf\n999999999\n1":               "too large",
		upload + "\x10\x01\xff\xff\xff\x7f\x01\x00\x00\x00": "too large",
		upload + "\x1a\x01":                                 "compressed columns",
		upload + "\x63\x09":                                 "data form 9",
		upload + "\x12\x00" + strings.Repeat("x", 4<<20):    "too large",
	} {
		p := f.dialAdmin()
		p.write(frame)
		p.assertReply(expectedError)
		p.assertClosed()
	}
	guest := f.dialGuest()
	guest.write("API 0 20000\n")
	guest.assertReply("16 KiB before login")
}

func TestWebSocketMessageIsExactlyOneRequest(t *testing.T) {
	t.Parallel()
	f := startServer(t, Options{})
	for message, expected := range map[string]string{
		"API 0 8\nconnect\n": "OK", "API 0 8\nconn": "unexpected end of input", "API 0 8\nconnect\nmore": "unexpected data after the request", "": "unexpected end of input",
	} {
		socket, _, err := websocket.Dial(f.ctx, "ws://"+f.address, nil)
		testutil.RequireNoError(t, err)
		testutil.RequireNoError(t, socket.Write(f.ctx, websocket.MessageBinary, []byte(message)))
		if _, reply, err := socket.Read(f.ctx); !strings.Contains(string(reply), expected) {
			t.Errorf("%q: unexpected reply %q, error %v", message, reply, err)
		}
		_ = socket.CloseNow()
	}
}

func TestHostAndOrigin(t *testing.T) {
	t.Parallel()
	f := startServer(t, Options{Web: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTeapot) })})
	const upgrade = "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n"
	for head, expected := range map[string]int{
		"/health HTTP/1.1\r\nHost: probe.example\r\n":                                   http.StatusOK,
		"/ HTTP/1.1\r\nHost: localhost:1\r\n":                                           http.StatusTeapot,
		"/ HTTP/1.1\r\nHost: other.example\r\n":                                         http.StatusForbidden,
		"/ HTTP/1.1\r\nHost: other.example\r\n" + upgrade:                               http.StatusForbidden,
		"/ HTTP/1.1\r\nHost: localhost:1\r\nOrigin: http://localhost:2\r\n" + upgrade:   http.StatusForbidden,
		"/ HTTP/1.1\r\nHost: localhost:1\r\nOrigin: http://localhost:1\r\n" + upgrade:   http.StatusSwitchingProtocols,
		"/ HTTP/1.1\r\nHost: localhost\r\nFill: " + strings.Repeat("x", 1<<16) + "\r\n": http.StatusRequestHeaderFieldsTooLarge,
	} {
		p := f.dialGuest()
		p.write("GET " + head + "\r\n")
		if response, err := http.ReadResponse(p.in, nil); err != nil || response.StatusCode != expected {
			t.Errorf("%.80q: actual %v, %v; expected status %d", head, response, err, expected)
		}
	}
}

func TestOnlyLoopbackWithoutTLS(t *testing.T) {
	for _, address := range []string{":0", "0.0.0.0:0", "[::]:0"} {
		if _, err := resolveAddress(address, false); err == nil {
			t.Errorf("%s was allowed", address)
		}
		if _, err := resolveAddress(address, true); err != nil {
			t.Error(err)
		}
	}
}

func TestScriptsAreConfinedToFileRoot(t *testing.T) {
	t.Parallel()
	parentDir := t.TempDir()
	data, files := filepath.Join(parentDir, "data"), filepath.Join(parentDir, "files")
	f := startServerWith(t, core.Options{Dir: data}, Options{})
	_, err := f.dial(nil).Run(f.ctx, `run("a.dos")`)
	f.assertError(err, "file access is turned off")

	testutil.RequireNoError(t, os.Mkdir(files, 0o700))
	for root, dir := range map[string]string{parentDir: data, data: data, files: filepath.Join(files, "new", "data")} {
		_, err := Open(core.Options{Dir: dir, FileRoot: root})
		f.assertError(err, "must not overlap")
	}
	f = startServerWith(t, core.Options{Dir: filepath.Join(parentDir, "second"), FileRoot: files}, Options{})
	c := f.dial(nil)
	testutil.RequireNoError(t, os.WriteFile(filepath.Join(files, "a.dos"), []byte("def f(): 7"), 0o600))
	f.scripts(c).Run(`run("a.dos")`)
	f.scripts(c).AssertResult("f()", "7")
	_, err = c.Run(f.ctx, `run("../data/FORMAT")`)
	f.assertError(err, "outside the root directory")
}
