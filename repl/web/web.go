// Package web implements a server's HTTP API: appends, queries, Prometheus metrics and the status page.
package web

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/dosh-db/dosh/internal/core"
	"github.com/dosh-db/dosh/repl/server/auth"
)

// contentSecurityPolicy lets the page load only its own files, and disables the DOM APIs that parse text as markup.
const contentSecurityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

type handler struct {
	runtime *core.Runtime
	guard   *auth.Guard
	logins  loginStore
	keys    idempotencyKeys
	// public serves the page's files and the login; private serves everything else.
	public, private http.ServeMux
}

// New returns the HTTP handler for runtime. It checks passwords with guard; the enclosing server must check Host and Origin.
func New(runtime *core.Runtime, guard *auth.Guard) http.Handler {
	h := &handler{runtime: runtime, guard: guard, keys: idempotencyKeys{retainCount: minRetainedKeys}}
	h.public.Handle("GET /{$}", endpoint(servePage))
	h.public.Handle("GET /page/{file}", endpoint(servePage))
	h.public.Handle("POST /api/login", endpoint(h.handleLogin))
	h.public.Handle("/", endpoint(h.servePrivate))

	h.private.Handle("POST /api/logout", endpoint(h.handleLogout))
	h.private.Handle("POST /api/query", endpoint(h.handleQuery))
	h.private.Handle("GET /api/status", endpoint(h.handleStatus))
	h.private.Handle("POST /api/graphs/{name}/start", endpoint(h.startGraph))
	h.private.Handle("POST /api/graphs/{name}/stop", endpoint(h.stopGraph))
	h.private.Handle("POST /api/graphs/{name}/checkpoint", endpoint(h.checkpointGraph))
	h.private.Handle("GET /api/tables/{name}/tail", endpoint(h.handleTail))
	h.private.Handle("POST /api/tables/{name}/rows", endpoint(h.appendRows))
	h.private.Handle("GET /metrics", h.newMetricsHandler())
	return h
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", contentSecurityPolicy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("Referrer-Policy", "same-origin")
	header.Set("Cache-Control", "no-store")
	if r.ContentLength != 0 {
		// Set here, since even a rejected request waits for the start of the body.
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(stallTimeout))
	}
	h.public.ServeHTTP(w, r)
}

// endpoint is a handler whose error ServeHTTP writes as JSON.
type endpoint func(http.ResponseWriter, *http.Request) error

func (e endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	err := e(w, r)
	if err == nil {
		return
	}
	response, ok := errors.AsType[*errorResponse](err)
	if !ok {
		response = newErrorResponse(http.StatusInternalServerError, err)
	}
	if r.Context().Err() != nil { // if the client is still connected, the server is stopping
		response.status = http.StatusServiceUnavailable
	}
	_ = writeJSON(w, response.status, response)
}

// errorResponse is an error with its HTTP status and JSON body.
type errorResponse struct {
	status  int
	Message string `json:"error"`
	Line    int    `json:"line,omitempty"`
	Column  int    `json:"column,omitempty"`
}

func (e *errorResponse) Error() string { return e.Message }

func newErrorResponse(status int, cause error) *errorResponse {
	return &errorResponse{status: status, Message: cause.Error()}
}

func httpErrorf(status int, format string, args ...any) *errorResponse {
	return newErrorResponse(status, fmt.Errorf(format, args...))
}

func writeJSON[T any](w http.ResponseWriter, status int, x T) error {
	text, err := json.Marshal(x)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = newDeadlineWriter(w).Write(append(text, '\n')) // fails only if the client has disconnected
	return nil
}

// parseQueryParameters returns defaults, overridden by the request's query parameters. It rejects a parameter that is
// not in defaults.
func parseQueryParameters(r *http.Request, defaults map[string]string) (map[string]string, error) {
	for name, values := range r.URL.Query() {
		if _, ok := defaults[name]; !ok {
			known := strings.Join(slices.Sorted(maps.Keys(defaults)), ", ")
			return nil, httpErrorf(http.StatusBadRequest, "unknown parameter %q; the valid parameters are: %s", name, known)
		}
		defaults[name] = values[len(values)-1]
	}
	return defaults, nil
}

func parseFlag(name, text string) (bool, error) {
	if text != "true" && text != "false" {
		return false, httpErrorf(http.StatusBadRequest, "%s must be true or false, got %q", name, text)
	}
	return text == "true", nil
}
