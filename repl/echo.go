package repl

import (
	"fmt"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/repl/display"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream"
	"github.com/dosh-db/dosh/stream/graph"
)

// NewEcho returns a callback for Thread.Exec that passes each value to show, after reading a table of any kind into
// memory. It reserves the memory to format the entire value.
func NewEcho(th *interp.Thread, show func(value.Value)) func(value.Value) error {
	return func(x value.Value) error {
		x, err := materializeTable(th, x)
		if err == nil {
			err = th.ReserveCopies(x, interp.TextCopyCount)
		}
		if err == nil {
			show(x)
		}
		return err
	}
}

// materializeTable reads a table of any kind into memory. It returns other values unchanged.
func materializeTable(th *interp.Thread, x value.Value) (value.Value, error) {
	if !interp.IsTable(x) {
		return x, nil
	}
	rows, err := th.Snapshot(x)
	if err != nil {
		return x, err
	}
	return rows.Value(), nil
}

const (
	// excerptRows is the number of rows read from each end of a large table. It exceeds a terminal's height.
	excerptRows    = 200
	largeTableRows = 100_000
)

// newPreviewEcho is NewEcho for a terminal, which formats only what fits. For a large table that is not in memory, show
// receives a *display.Excerpt.
func newPreviewEcho(th *interp.Thread, show func(value.Value)) func(value.Value) error {
	showInMemory := func(x value.Value) error {
		x, err := materializeTable(th, x)
		if err == nil {
			show(x)
		}
		return err
	}
	return func(x value.Value) error {
		counted, ok := value.As[interp.RowCounter](x)
		if _, inMemory := counted.(*interp.SharedTable); !ok || inMemory || !interp.IsTable(x) {
			return showInMemory(x)
		}
		rows, err := counted.Rows(th)
		if err != nil || rows < largeTableRows {
			return showInMemory(x)
		}
		excerpt := &display.Excerpt{Rows: rows}
		if t, ok := counted.(*stream.Table); ok && graph.ChangelogKey(t.Stored) == nil {
			first, end := t.Stored.Bounds()
			if excerpt.Head, err = t.Stored.ReadRange(first, min(first+excerptRows, end), nil); err == nil {
				excerpt.Tail, err = t.Stored.ReadRange(max(end-excerptRows, first), end, nil)
			}
		} else {
			excerpt.Head, err = queryFirstRows(th, x)
		}
		if err == nil {
			show(value.NewObject(excerpt))
		}
		return err
	}
}

func queryFirstRows(th *interp.Thread, table value.Value) (*value.Table, error) {
	query, err := lang.ParseExpr(&lang.Source{Name: "preview", Text: fmt.Sprintf("select top %d * from t", excerptRows)})
	if err != nil {
		return nil, err
	}
	rows, err := th.Eval(query, interp.Bindings{"t": table})
	return rows.Table(), err
}
