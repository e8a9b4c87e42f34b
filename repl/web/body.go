package web

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"os"
	"time"

	"github.com/dustin/go-humanize"
)

// The size limits of request bodies.
const (
	maxRowsBodyBytes   = 32 << 20
	maxScriptBodyBytes = 1 << 20
	maxLoginBodyBytes  = 4 << 10
)

// stallTimeout is how long a client may pause while sending a request or receiving a response.
const stallTimeout = time.Minute

// readBody returns the entire body. If Content-Length exceeds limit, it rejects the request without reading.
func readBody(w http.ResponseWriter, r *http.Request, limit int64) ([]byte, error) {
	if encoding := r.Header.Get("Content-Encoding"); encoding != "" && encoding != "identity" {
		return nil, httpErrorf(http.StatusUnsupportedMediaType, "Content-Encoding %q is not supported; send the body uncompressed", encoding)
	}
	if r.ContentLength > limit {
		w.Header().Set("Connection", "close")
		return nil, newTooLargeError(limit)
	}
	controller := http.NewResponseController(w)
	body := bytes.NewBuffer(make([]byte, 0, max(r.ContentLength, 0)+bytes.MinRead))
	_, err := body.ReadFrom(deadlineReader{http.MaxBytesReader(w, r.Body, limit), controller})
	switch _, exceeded := errors.AsType[*http.MaxBytesError](err); {
	case exceeded:
		return nil, newTooLargeError(limit)
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, httpErrorf(http.StatusRequestTimeout, "timed out after %s waiting for the request body", stallTimeout)
	case err != nil:
		return nil, httpErrorf(http.StatusBadRequest, "incomplete request body: %w", err)
	}
	// A deadline that expired later would be treated as a disconnect, and cancel the script.
	_ = controller.SetReadDeadline(time.Time{})
	return body.Bytes(), nil
}

func newTooLargeError(limit int64) error {
	return httpErrorf(http.StatusRequestEntityTooLarge, "the request body exceeds %s; send smaller requests", humanize.IBytes(uint64(limit)))
}

// deadlineReader gives each read a deadline of stallTimeout. Setting it fails only on a closed connection, which the
// read then reports.
type deadlineReader struct {
	io.Reader
	controller *http.ResponseController
}

func (r deadlineReader) Read(buf []byte) (int, error) {
	_ = r.controller.SetReadDeadline(time.Now().Add(stallTimeout))
	return r.Reader.Read(buf)
}

// deadlineWriter gives each chunk of a response a deadline of stallTimeout.
type deadlineWriter struct {
	io.Writer
	controller *http.ResponseController
}

func newDeadlineWriter(w http.ResponseWriter) io.Writer {
	return deadlineWriter{w, http.NewResponseController(w)}
}

func (w deadlineWriter) Write(data []byte) (written int, err error) {
	const chunkBytes = 256 << 10
	for written < len(data) && err == nil {
		_ = w.controller.SetWriteDeadline(time.Now().Add(stallTimeout))
		var n int
		n, err = w.Writer.Write(data[written:min(written+chunkBytes, len(data))])
		written += n
	}
	return written, err
}
