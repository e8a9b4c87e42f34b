package web

import (
	"errors"
	"net/http"

	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream"
	"github.com/dosh-db/dosh/stream/classic"
	"github.com/dosh-db/dosh/stream/store"
	"github.com/dosh-db/dosh/stream/table"
)

// targetTable is a stream table of either API.
type targetTable struct {
	stored *table.Table
	// classic is set for a shared table, which may add timestamps or purge its cache.
	classic *classic.Table
}

// findTable returns the table named in the request path.
func (h *handler) findTable(r *http.Request) (targetTable, error) {
	name := r.PathValue("name")
	shared, isShared := h.runtime.Host.Shared(name)
	if classic, ok := value.As[*classic.Table](shared); ok {
		return targetTable{classic.Handle().Stored, classic}, nil
	}
	find := h.runtime.Streams.Tables.ResolveTable // its error lists the existing tables
	if isShared {
		find = h.runtime.Broker.ResolveSource
	}
	t, err := find(stream.DefaultCatalog, name)
	if err != nil {
		return targetTable{}, newErrorResponse(http.StatusNotFound, err)
	}
	return targetTable{stored: t.Stored}, nil
}

func (t targetTable) inputSchema() value.Schema {
	if t.classic != nil {
		return t.classic.InputSchema()
	}
	return t.stored.Schema()
}

// appendResponse is the response to an append.
type appendResponse struct {
	// Appended is less than the rows sent if a keyed table had some of their keys.
	Appended  int  `json:"appended"`
	Duplicate bool `json:"duplicate"`
}

func (h *handler) appendRows(w http.ResponseWriter, r *http.Request) error {
	t, err := h.findTable(r)
	if err != nil {
		return err
	}
	if r.URL.RawQuery != "" {
		return httpErrorf(http.StatusBadRequest, "an append takes no parameters; its options are the headers Content-Type and Idempotency-Key")
	}
	keys := r.Header.Values("Idempotency-Key")
	if len(keys) > 1 || len(keys) == 1 && (keys[0] == "" || len(keys[0]) > maxKeyBytes) {
		return httpErrorf(http.StatusBadRequest, "expected at most one Idempotency-Key, of 1 to %d bytes", maxKeyBytes)
	}
	parse, err := selectParser(r.Header.Get("Content-Type"))
	if err != nil {
		return err
	}
	body, err := readBody(w, r, maxRowsBodyBytes)
	if err != nil {
		return err
	}

	var response appendResponse
	// A retry is not parsed, so it is recognized even after the table has gained columns.
	write := func(offsets ...table.WriterOffset) error {
		rows, err := parse(r.Context(), body, t.inputSchema())
		if err != nil {
			return newRowsError(err)
		}
		response.Appended, err = h.writeRows(r, t, table.Write{Rows: rows, WriterOffsets: offsets, SkipKnownWriters: true})
		return err
	}
	if len(keys) == 0 {
		err = write()
	} else {
		response.Duplicate, err = h.keys.writeOnce(t.stored, keys[0], body, func(m table.WriterOffset) error { return write(m) })
	}
	switch {
	case errors.Is(err, store.ErrFull):
		return newErrorResponse(http.StatusInsufficientStorage, err)
	case errors.Is(err, store.ErrUnavailable), store.IsFileLimit(err):
		return newErrorResponse(http.StatusServiceUnavailable, err)
	case errors.Is(err, table.ErrDropped):
		return newErrorResponse(http.StatusNotFound, err)
	case err != nil:
		return err
	}
	return writeJSON(w, http.StatusOK, response)
}

func (h *handler) writeRows(r *http.Request, t targetTable, w table.Write) (stored int, err error) {
	if t.classic == nil {
		return t.stored.Write(w)
	}
	th := h.newThread(r)
	err = th.Protect(func() error {
		stored, err = t.classic.AppendOnce(th, w.Rows, w.WriterOffsets)
		return err
	})
	return stored, err
}
