package web

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/dosh-db/dosh/internal/core"
	"github.com/dosh-db/dosh/internal/doshtest"
	"github.com/dosh-db/dosh/internal/testutil"
	"github.com/dosh-db/dosh/repl/server"
	"github.com/dosh-db/dosh/repl/server/auth"
)

const password = "open sesame"

// fixture is a server on a loopback port, and an HTTP client for it.
type fixture struct {
	testing.TB
	doshtest.Scripts
	runtime *core.Runtime
	handler *handler
	url     string
	stop    func()
}

func startServer(t testing.TB, options core.Options) *fixture {
	options.Memory = options.Dir == ""
	runtime := testutil.Must(server.Open(options))(t)
	listener := testutil.Must(server.Listen("127.0.0.1:0", nil, false))(t)
	guard := &auth.Guard{Password: auth.NewPassword(password)}
	f := &fixture{TB: t, Scripts: doshtest.Scripts{T: t, Evaluate: runtime.Eval}, runtime: runtime, handler: New(runtime, guard).(*handler), url: "http://" + listener.Addr().String()}
	ctx, cancel := context.WithCancel(context.Background())
	var wg sync.WaitGroup
	wg.Go(func() { server.Serve(ctx, listener, runtime, server.Options{Guard: guard, Web: f.handler}) })
	f.stop = func() {
		http.DefaultClient.CloseIdleConnections()
		cancel()
		wg.Wait()
		_ = runtime.Close() // it reports the graphs that the test made fail
	}
	t.Cleanup(f.stop)
	return f
}

func startServerWithScript(t testing.TB, script string) *fixture {
	f := startServer(t, core.Options{})
	f.Run(script)
	return f
}

func startMarketServer(t testing.TB) *fixture {
	f := startServer(t, core.Options{})
	if _, err := f.runtime.EvalFile(t.Context(), "testdata/market.dos"); err != nil {
		t.Fatal(err)
	}
	f.Run("select * from orca_table.checked") // waits for its graph to fail
	return f
}

// newRequest returns an authenticated request. The headers are name-value pairs; an empty value removes a header.
func (f *fixture) newRequest(route, body string, headers ...string) *http.Request {
	method, path, _ := strings.Cut(route, " ")
	request := testutil.Must(http.NewRequestWithContext(f.Context(), method, f.url+path, strings.NewReader(body)))(f)
	request.SetBasicAuth(auth.User, password)
	for i := 0; i < len(headers); i += 2 {
		if request.Header.Set(headers[i], headers[i+1]); headers[i+1] == "" {
			request.Header.Del(headers[i])
		}
	}
	return request
}

type httpResult struct {
	*http.Response
	fixture *fixture
	body    string
}

func (f *fixture) tryRequest(request *http.Request) (httpResult, error) {
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return httpResult{}, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return httpResult{response, f, string(text)}, err
}

func (f *fixture) doRequest(request *http.Request) httpResult {
	f.Helper()
	result := testutil.Must(f.tryRequest(request))(f)
	return result
}

func (f *fixture) sendRequest(route, body string, headers ...string) httpResult {
	f.Helper()
	return f.doRequest(f.newRequest(route, body, headers...))
}

// assertResponse checks the status, and that the body contains each of texts.
func (result httpResult) assertResponse(status int, texts ...string) httpResult {
	result.fixture.Helper()
	ok := result.StatusCode == status
	for _, text := range texts {
		ok = ok && strings.Contains(result.body, text)
	}
	if !ok {
		result.fixture.Errorf("%s %s: actual %d %.2000s\nexpected %d with %q", result.Request.Method, result.Request.URL.RequestURI(), result.StatusCode, result.body, status, texts)
	}
	return result
}

func decodeJSON[T any](result httpResult) (x T) {
	result.fixture.Helper()
	if err := json.Unmarshal([]byte(result.body), &x); err != nil {
		result.fixture.Fatalf("%v in %s", err, result.body)
	}
	return x
}
