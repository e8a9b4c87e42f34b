package display

import (
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/mattn/go-runewidth"

	"github.com/dosh-db/dosh/runtime/value"
)

// grid is a table or a matrix, accessed by cell.
type grid struct {
	rows, columns int
	header        func(column int) string
	cell          func(row, column int) value.Value
	labels        *value.Vector // a matrix's row labels
	// selectRows, if not nil, returns the indexes of the rows to show, as arguments for cell.
	selectRows func(limit int) []int
}

func newTableGrid(t *value.Table) grid {
	names, columns := t.Names(), t.Columns()
	return grid{
		rows: t.Len(), columns: len(names),
		header: func(column int) string { return names[column] },
		cell:   func(row, column int) value.Value { return columns[column].At(row) },
	}
}

func newMatrixGrid(m *value.Matrix) grid {
	return grid{rows: m.Rows, columns: m.Cols, cell: m.At, labels: m.RowLabels, header: func(column int) string {
		if m.ColLabels != nil {
			return m.ColLabels.At(column).String()
		}
		return "#" + strconv.Itoa(column)
	}}
}

// Excerpt represents a large table by its first and last rows and its row count. Tail may be nil.
type Excerpt struct {
	Head, Tail *value.Table
	Rows       int
}

// Type implements value.Object.
func (*Excerpt) Type() value.Type { return value.Resource }

func (e *Excerpt) String() string { return e.Draw(80, 24, false) }

// Draw formats the excerpt like the full table.
func (e *Excerpt) Draw(width, height int, colour bool) string {
	g, tailRows := newTableGrid(e.Head), 0
	if g.rows = e.Rows; e.Tail != nil {
		tailRows = e.Tail.Len()
	}
	g.selectRows = func(limit int) []int {
		last := min(tailRows, (limit-1)/2)
		first := min(e.Head.Len(), limit-1-last)
		rows := append(selectIndexes(first, first), gap)
		for i := tailRows - last; i < tailRows; i++ {
			rows = append(rows, e.Head.Len()+i)
		}
		return rows
	}
	g.cell = func(row, column int) value.Value {
		if row < e.Head.Len() {
			return e.Head.Columns()[column].At(row)
		}
		return e.Tail.Columns()[column].At(row - e.Head.Len())
	}
	return Viewport{width, height, colour}.formatGrid(g)
}

// gap is the index that represents omitted rows.
const gap = -1

// selectIndexes returns at most limit indexes below n: the first ones, a gap and the last ones.
func selectIndexes(n, limit int) []int {
	indexes := make([]int, min(n, limit))
	for i := range indexes {
		switch {
		case n <= limit || i < limit/2:
			indexes[i] = i
		case i == limit/2:
			indexes[i] = gap
		default:
			indexes[i] = n - limit + i
		}
	}
	return indexes
}

// column is a header and the cells that are shown below it.
type column struct {
	header string
	cells  []string
	// minWidth is the width to which the column may shrink. Only text and lists are truncated.
	width, minWidth int
	isRowLabels     bool
}

// minTextWidth is the width that a text column keeps when the viewport is too narrow.
const minTextWidth = 20

func (v Viewport) buildColumn(header string, rows []int, cell func(row int) value.Value) column {
	c := column{header: Truncate(header, v.Width)}
	c.width = max(1, runewidth.StringWidth(c.header))
	for _, row := range rows {
		text := "…"
		if row != gap {
			x := cell(row)
			if text = formatSummary(x, v.Width, 0); x.IsScalar() && !x.Type().IsText() {
				c.minWidth = max(c.minWidth, len(text))
			}
		}
		c.cells, c.width = append(c.cells, text), max(c.width, runewidth.StringWidth(text))
	}
	c.minWidth = min(c.width, max(c.minWidth, minTextWidth), max(v.Width-3, 1))
	return c
}

// layOutColumns selects the columns that fit, from both ends, and distributes the viewport's width among them.
func (v Viewport) layOutColumns(g grid, rows []int) (columns []column, hidden int) {
	var tail []column
	freeWidth := v.Width + 1
	if g.labels != nil {
		labels := v.buildColumn("", rows, g.labels.At)
		labels.isRowLabels = true
		columns, freeWidth = append(columns, labels), freeWidth-labels.minWidth-1
	}
	for lo, hi := 0, g.columns; lo < hi; {
		fromHead, index := lo <= 2*len(tail)+1, hi-1
		if fromHead {
			index = lo
		}
		c := v.buildColumn(g.header(index), rows, func(row int) value.Value { return g.cell(row, index) })
		// Unless this is the last column, reserve width for the ellipsis column.
		if lo > 0 && c.minWidth+1+min(hi-lo-1, 1)*2 > freeWidth {
			columns = append(columns, v.buildColumn("…", slices.Repeat([]int{gap}, len(rows)), nil))
			hidden, freeWidth = hi-lo, freeWidth-2
			break
		}
		if freeWidth -= c.minWidth + 1; fromHead {
			columns, lo = append(columns, c), lo+1
		} else {
			tail, hi = append([]column{c}, tail...), hi-1
		}
	}
	columns = append(columns, tail...)
	for grew := true; grew; {
		grew = false
		for i := range columns {
			if c := &columns[i]; freeWidth > 0 && c.minWidth < c.width {
				c.minWidth, freeWidth, grew = c.minWidth+1, freeWidth-1, true
			}
		}
	}
	for i := range columns {
		columns[i].width = columns[i].minWidth
	}
	return columns, hidden
}

// formatLine joins the text of each column, padded to the column's width.
func formatLine(columns []column, labelSeparator string, text func(c column) string) string {
	var out strings.Builder
	for _, c := range columns {
		out.WriteString(runewidth.FillRight(runewidth.Truncate(text(c), c.width, "…"), c.width))
		if c.isRowLabels {
			out.WriteString(labelSeparator)
		} else {
			out.WriteByte(' ')
		}
	}
	return strings.TrimRight(out.String(), " ")
}

func (v Viewport) formatHeader(columns []column) []string {
	return []string{
		v.ApplyStyle(Bold, formatLine(columns, " ", func(c column) string { return c.header })),
		v.ApplyStyle(Faint, formatLine(columns, " ", func(c column) string {
			if c.isRowLabels {
				return ""
			}
			return strings.Repeat("-", c.width)
		})),
	}
}

func formatRows(columns []column, rows int) []string {
	lines := make([]string, rows)
	for row := range lines {
		lines[row] = formatLine(columns, "|", func(c column) string { return c.cells[row] })
	}
	return lines
}

func (v Viewport) formatGrid(g grid) string {
	rows := selectIndexes(g.rows, v.maxRows())
	if g.selectRows != nil {
		rows = g.selectRows(v.maxRows())
	}
	columns, hidden := v.layOutColumns(g, rows)
	lines := append(v.formatHeader(columns), formatRows(columns, len(rows))...)
	if len(rows) < g.rows || hidden > 0 {
		formatTotal := func(n, hidden int, noun string) string {
			if hidden == 0 {
				return FormatCount(n, noun)
			}
			return FormatCount(n, noun) + " (" + humanize.Comma(int64(hidden)) + " omitted)"
		}
		hiddenRows := 0
		if len(rows) < g.rows {
			hiddenRows = g.rows - len(rows) + 1
		}
		lines = append(lines, v.ApplyStyle(Faint, formatTotal(g.rows, hiddenRows, "row")+", "+formatTotal(g.columns, hidden, "column")))
	}
	return strings.Join(lines, "\n")
}

// BatchPrinter formats successive batches of a table under one header.
type BatchPrinter struct{ columns []column }

// FormatBatch returns a line for each row, preceded by a new header if the rows need wider columns.
func (p *BatchPrinter) FormatBatch(v Viewport, rows *value.Table) []string {
	columns, _ := v.layOutColumns(newTableGrid(rows), selectIndexes(rows.Len(), rows.Len()))
	var lines []string
	if slices.EqualFunc(p.columns, columns, func(old, c column) bool { return old.header == c.header && old.width >= c.width }) {
		for i := range columns {
			columns[i].width = p.columns[i].width
		}
	} else {
		lines = v.formatHeader(columns)
	}
	p.columns = columns
	return append(lines, formatRows(columns, rows.Len())...)
}
