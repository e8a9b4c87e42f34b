package jsonrows

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/runtime/value/stdjson"
)

// Write writes one object per row and line, inside an array unless asLines is set.
func Write(ctx context.Context, out io.Writer, t *value.Table, asLines bool) (err error) {
	var text []byte
	if !asLines {
		text = append(text, "[\n"...)
	}
	for row := range t.Len() {
		if text, err = stdjson.AppendRow(text, t, row); err != nil {
			return fmt.Errorf("row %d: %w", row, err)
		}
		if !asLines && row < t.Len()-1 {
			text = append(text, ',')
		}
		if text = append(text, '\n'); len(text) > batchBytes {
			if _, err := out.Write(text); err != nil || ctx.Err() != nil {
				return errors.Join(err, context.Cause(ctx))
			}
			text = text[:0]
		}
	}
	if !asLines {
		text = append(text, "]\n"...)
	}
	_, err = out.Write(text)
	return err
}
