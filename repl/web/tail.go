package web

import (
	"fmt"
	"net/http"
	"strconv"

	"github.com/dosh-db/dosh/runtime/value"
)

const (
	maxTailRows = 1000
	// maxCellChars is the length at which a cell's text is truncated.
	maxCellChars = 200
)

// tailResponse holds the newest rows of a table, formatted for display.
type tailResponse struct {
	Offset  int64        `json:"offset"`
	Rows    int          `json:"rows"`
	Columns []tailColumn `json:"columns"`
}

type tailColumn struct {
	Name string `json:"name"`
	Type string `json:"type"`
	// Kind is number, time, text or other.
	Kind string `json:"kind"`
	// Cells are text, since a JavaScript number holds only 53 bits. NULL is null.
	Cells []*string `json:"cells"`
	// Counts are the numeric values of a time column, for the chart's axis.
	Counts []int64 `json:"counts,omitempty"`
}

func (h *handler) handleTail(w http.ResponseWriter, r *http.Request) error {
	options, err := parseQueryParameters(r, map[string]string{"rows": "100"})
	if err != nil {
		return err
	}
	rowCount, err := strconv.ParseInt(options["rows"], 10, 64)
	if err != nil || rowCount < 0 || rowCount > maxTailRows {
		return httpErrorf(http.StatusBadRequest, "rows must be from 0 to %d, got %q", maxTailRows, options["rows"])
	}
	t, err := h.findTable(r)
	if err != nil {
		return err
	}
	first, end := t.stored.Bounds()
	response := tailResponse{Offset: max(first, end-rowCount)}
	rows, err := t.stored.ReadRange(response.Offset, end, nil)
	if err != nil {
		return err
	}
	response.Rows = rows.Len()
	for i, column := range rows.Columns() {
		response.Columns = append(response.Columns, describeColumn(rows.Names()[i], column))
	}
	return writeJSON(w, http.StatusOK, response)
}

func describeColumn(name string, v *value.Vector) tailColumn {
	t := v.Type()
	c := tailColumn{Name: name, Type: t.String(), Kind: "other", Cells: make([]*string, v.Len())}
	switch {
	case t.IsTemporal():
		c.Kind, c.Counts = "time", v.Counts()
	case t.IsNumeric() && t != value.Bool && t != value.Char:
		c.Kind = "number"
	case t.IsText():
		c.Kind = "text"
	}
	for i := range c.Cells {
		if x := v.At(i); !x.IsScalar() {
			c.Cells[i] = new(truncateCell(x.String()))
		} else if !x.IsNull() {
			c.Cells[i] = new(truncateCell(value.ScalarText(x)))
		}
	}
	return c
}

func truncateCell(text string) string {
	if prefix := fmt.Sprintf("%.*s", maxCellChars, text); len(prefix) < len(text) {
		return prefix + "…"
	}
	return text
}
