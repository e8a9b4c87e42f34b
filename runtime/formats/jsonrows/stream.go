package jsonrows

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"

	"github.com/dosh-db/dosh/runtime/formats/cells"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/runtime/value/stdjson"
)

const (
	batchBytes   = 256 << 10
	maxLineBytes = 64 << 20
)

// Reader reads JSON Lines as they arrive. Without Fields, each batch has the columns of its own rows.
type Reader struct {
	ctx     context.Context
	lines   *bufio.Scanner
	options Options
	line    int
	err     error
}

// NewReader returns a reader of one object per line.
func NewReader(ctx context.Context, in io.Reader, options Options) *Reader {
	lines := bufio.NewScanner(in)
	lines.Buffer(make([]byte, batchBytes), maxLineBytes)
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		n := bytes.LastIndexByte(data, '\n') + 1
		if atEOF {
			n = len(data)
		}
		if n == 0 {
			return 0, nil, nil
		}
		return n, data[:n], nil
	})
	return &Reader{ctx: ctx, lines: lines, options: options, line: 1}
}

// Next blocks until it can return at least one row, or io.EOF. The rows before a malformed one are returned before its error is.
func (r *Reader) Next() (*value.Table, error) {
	for r.err == nil && r.lines.Scan() {
		data, first := r.lines.Bytes(), r.line
		data = bytes.TrimPrefix(data, []byte(stdjson.ByteOrderMark))
		r.line += bytes.Count(data, []byte{'\n'})
		for len(bytes.TrimSpace(data)) > 0 {
			rows, err := parse(r.ctx, data, first, r.options)
			if err == nil && rows.Len() > 0 {
				return rows, nil
			}
			parseErr, hasPosition := errors.AsType[*cells.Error](err)
			if err != nil {
				r.err = err
			}
			if !hasPosition {
				break
			} else if parseErr.Message == truncatedMessage {
				parseErr.Message += "; a stream needs each object on one line"
			}
			data = takeLines(data, min(parseErr.Line-first, bytes.Count(data[:len(data)-1], []byte{'\n'})))
		}
	}
	if r.err == nil {
		r.err = r.lines.Err()
	}
	if errors.Is(r.err, bufio.ErrTooLong) {
		r.err = &cells.Error{Line: r.line, Message: "the line is longer than 64 MB"}
	} else if r.err == nil {
		r.err = io.EOF
	}
	return nil, r.err
}

func takeLines(data []byte, n int) []byte {
	end := 0
	for range n {
		end += bytes.IndexByte(data[end:], '\n') + 1
	}
	return data[:end]
}
