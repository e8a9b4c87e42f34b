package web

import (
	"errors"
	"net/http"
	"net/netip"
	"strings"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/repl/server/auth"
	"github.com/dosh-db/dosh/runtime/formats/delimited"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/logging"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/runtime/value/stdjson"
)

// newThread returns a thread of a new session, which is interrupted when the client disconnects.
func (h *handler) newThread(r *http.Request) *interp.Thread {
	session := h.runtime.Host.NewSession(logging.NewWriter(h.runtime.Host.Logger))
	identity := session.Identity()
	client, _ := netip.ParseAddrPort(r.RemoteAddr) // cannot fail for a TCP socket
	identity.User, identity.IP, identity.Port = auth.User, client.Addr().Unmap().String(), int(client.Port())
	session.SetIdentity(identity)
	return session.NewThread(r.Context())
}

func (h *handler) handleQuery(w http.ResponseWriter, r *http.Request) error {
	format := "json"
	if strings.HasPrefix(r.Header.Get("Accept"), "text/csv") {
		format = "csv"
	}
	options, err := parseQueryParameters(r, map[string]string{"catalog": "", "format": format, "escapeFormulas": "true"})
	if err != nil {
		return err
	}
	escape, err := parseFlag("escapeFormulas", options["escapeFormulas"])
	if err != nil {
		return err
	}
	if format = options["format"]; format != "json" && format != "csv" {
		return httpErrorf(http.StatusBadRequest, "format must be json or csv, got %q", format)
	}
	script, err := readBody(w, r, maxScriptBodyBytes)
	if err != nil {
		return err
	}
	th := h.newThread(r)
	result, err := evaluateScript(th, options["catalog"], string(script))
	if err == nil && format == "json" {
		err = th.ReserveCopies(result, interp.TextCopyCount)
	}
	if err != nil {
		return newScriptError(err)
	}
	if format == "csv" {
		return writeCSV(w, r, result, delimited.WriteOptions{EscapeFormulas: escape, ISODates: true})
	}
	text, err := stdjson.Append(nil, result)
	if err != nil {
		return httpErrorf(http.StatusNotAcceptable, "the script ran, but %w", err)
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = newDeadlineWriter(w).Write(append(text, '\n')) // fails only if the client has disconnected
	return nil
}

// evaluateScript returns the value of the last statement of script, with any kind of table read into memory.
func evaluateScript(th *interp.Thread, catalog, script string) (result value.Value, err error) {
	err = th.Protect(func() error {
		defer th.LockSession()()
		if catalog != "" {
			if err := th.Session.UseCatalog(catalog); err != nil {
				return err
			}
		}
		if result, err = th.Run(&lang.Source{Name: "query", Text: script}); err != nil || !interp.IsTable(result) {
			return err
		}
		rows, err := th.Snapshot(result)
		if err == nil {
			result = rows.Value()
		}
		return err
	})
	return result, err
}

func newScriptError(err error) error {
	var pos lang.Pos
	if syntaxErr, ok := errors.AsType[*lang.SyntaxError](err); ok {
		pos = syntaxErr.Pos
	}
	if scriptErr, ok := errors.AsType[*interp.Error](err); ok {
		pos = scriptErr.Pos
	}
	response := newErrorResponse(http.StatusBadRequest, err)
	if pos.IsKnown() {
		response.Line, response.Column, _ = pos.Locate()
	}
	return response
}

func writeCSV(w http.ResponseWriter, r *http.Request, result value.Value, options delimited.WriteOptions) error {
	if result.Table() == nil {
		return httpErrorf(http.StatusNotAcceptable, "the script ran, but only a table can be written as CSV, and it returned %s", value.Describe(result))
	}
	w.Header().Set("Content-Type", "text/csv; charset=utf-8; header=present")
	if delimited.Write(r.Context(), newDeadlineWriter(w), result.Table(), options) != nil {
		panic(http.ErrAbortHandler) // so that the client detects the truncated response
	}
	return nil
}
