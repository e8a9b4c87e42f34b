// Package logging adapts log/slog to the plain lines that the console and Options.Log receive.
package logging

import (
	"context"
	"io"
	"log"
	"log/slog"
	"slices"
)

// New returns a logger that writes each record to w as one line: its message, then its attributes.
// If w is nil, records are discarded.
func New(w io.Writer) *slog.Logger {
	if w == nil {
		return slog.New(slog.DiscardHandler)
	}
	return slog.New(lineHandler{out: log.New(w, "", 0)})
}

// NewWriter returns a writer that logs each Write as one record.
func NewWriter(logger *slog.Logger) io.Writer {
	return slog.NewLogLogger(logger.Handler(), slog.LevelInfo).Writer()
}

// lineHandler omits the time and level, and does not quote: messages can hold source excerpts and script output.
type lineHandler struct {
	out        *log.Logger
	attributes []slog.Attr
}

func (lineHandler) Enabled(context.Context, slog.Level) bool { return true }

func (h lineHandler) Handle(_ context.Context, record slog.Record) error {
	line := record.Message
	for _, attribute := range slices.AppendSeq(slices.Clip(h.attributes), record.Attrs) {
		line += " " + attribute.String()
	}
	return h.out.Output(0, line+"\n")
}

func (h lineHandler) WithAttrs(attributes []slog.Attr) slog.Handler {
	return lineHandler{h.out, slices.Concat(h.attributes, attributes)}
}

func (h lineHandler) WithGroup(string) slog.Handler { return h }
