package delimited

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"github.com/dosh-db/dosh/runtime/formats/cells"
	"github.com/dosh-db/dosh/runtime/value"
)

// Reader reads rows as they arrive. An inferred type may be wider in a later batch than in an earlier one.
type Reader struct {
	options  Options
	splitter blockSplitter
	layout
	columns       []*cells.Column
	positions     []int
	hasLayout     bool
	line          int // lines before the next block
	rowCount      int
	rowCapacity   int             // rows for which the columns have capacity
	boundaries    []blockBoundary // the start of the data rows, and the end of each committed block
	totalsWarning *cells.Error    // set while the last row resembles a row of totals
	worker        worker
	err           error
}

// NewReader returns a reader of UTF-8 text. It reads nothing yet.
func NewReader(in io.Reader, options Options) *Reader {
	r := &Reader{options: options}
	r.rewind(in)
	r.splitter.eager = true
	return r
}

func (r *Reader) rewind(in io.Reader) {
	r.splitter = blockSplitter{in: in, blockSize: blockSize, dialect: r.options.makeDialect(",")}
	if r.options.blockSize > 0 {
		r.splitter.blockSize = r.options.blockSize
	}
	r.hasLayout, r.line, r.rowCount, r.rowCapacity, r.boundaries = false, 0, 0, 0, nil
}

// Next blocks until it can return at least one row, or io.EOF. The rows before a malformed one are returned before its error is.
func (r *Reader) Next() (*value.Table, error) {
	for r.err == nil {
		if r.err = r.readPreamble(); r.err == nil {
			r.err = r.readBatch()
		}
		if r.rowCount > 0 {
			r.rowCount = 0
			return cells.TakeTable(r.columns), nil
		}
	}
	if errors.Is(r.err, io.EOF) {
		r.reportWarnings()
	}
	return nil, r.err
}

func (r *Reader) readBatch() (err error) {
	w := &r.worker
	if w.block, err = r.splitter.nextBlock(w.block); err != nil {
		return r.addErrorLine(err)
	}
	for line := r.line; ; r.line, r.rowCount = line, 0 {
		w.parse(r)
		parseErr := r.appendBlock(w)
		if needsReparse, err := cells.ResolveTypes(r.columns); err != nil {
			r.rowCount = 0
			return err
		} else if !needsReparse {
			return parseErr
		}
	}
}

// addErrorLine adds the line number to an error of the splitter.
func (r *Reader) addErrorLine(err error) error {
	if errors.Is(err, errRowTooLong) {
		return &cells.Error{Line: r.line + 1, Message: err.Error()}
	}
	return err
}

// readPreamble reads the text before the data rows. Only the first call has an effect.
func (r *Reader) readPreamble() error {
	if r.hasLayout {
		return nil
	}
	if err := r.options.validate(); err != nil {
		return err
	}
	found, err := r.findLayout()
	if err != nil {
		return r.addErrorLine(err)
	}
	if r.hasLayout = true; !found {
		if r.options.Fields == nil {
			return ErrEmpty
		}
		r.layout = layout{dialect: r.splitter.dialect, width: r.options.countRequiredColumns()}
	}
	if r.boundaries = []blockBoundary{{r.splitter.offset(), r.line}}; r.columns == nil {
		if err := r.makeColumns(); err != nil {
			return err
		}
	}
	if o := &r.options; o.DetectFooter || o.FooterRows > 0 {
		r.splitter.footerFinder = &footerFinder{dialect: r.dialect, fixedRowCount: o.FooterRows, profile: newRowProfile(r.width, o.Fields, r.positions)}
	}
	return nil
}

func (r *Reader) findLayout() (found bool, err error) {
	splitter, skipCount := &r.splitter, r.options.SkipRows
	for !found {
		if splitter.rest, err = splitter.fill(splitter.rest, max(splitter.blockSize, 2*len(splitter.rest))); err != nil {
			return false, err
		}
		if r.line == 0 {
			splitter.rest = bytes.TrimPrefix(splitter.rest, []byte("\ufeff"))
		}
		// A final CR may be half of a CRLF.
		completeLines := splitter.rest[:findLastLineEnd(bytes.TrimSuffix(splitter.rest, []byte{'\r'}))]
		if splitter.atEOF {
			splitter.rest = append(splitter.rest, '\n')
			completeLines = splitter.rest
		}
		for ; skipCount > 0 && len(completeLines) > 0; skipCount, r.line = skipCount-1, r.line+1 {
			_, rest := cutLine(completeLines)
			completeLines, splitter.rest = rest, splitter.rest[len(completeLines)-len(rest):]
		}
		if splitter.atEOF {
			completeLines = completeLines[:splitter.findLastRows(completeLines, r.options.FooterRows)]
		}
		r.layout, found, err = detectLayout(completeLines, &r.options)
		if parseErr, ok := errors.AsType[*cells.Error](err); ok && (splitter.atEOF || len(splitter.rest) > maxRowBytes) {
			parseErr.Line += r.line
			return false, parseErr
		}
		if !found && splitter.atEOF {
			splitter.rest = nil
			return false, nil
		} else if !found && len(splitter.rest) > maxRowBytes {
			return false, errRowTooLong
		}
	}
	if r.titleWarning != nil {
		r.titleWarning.Line += r.line
	}
	if splitter.rest = splitter.rest[r.headBytes:]; splitter.atEOF && len(splitter.rest) > 0 {
		splitter.rest = splitter.rest[:len(splitter.rest)-1] // the line terminator added above
	}
	r.headLines += r.line
	splitter.dialect, r.line = r.dialect, r.headLines
	return true, nil
}

func (r *Reader) makeColumns() error {
	fields, positions, err := r.layout.resolveFields(&r.options)
	if err != nil {
		return err
	}
	style := r.options.Style
	style.HasSemicolonDelimiter = r.delimiter == ";"
	style.PreferPoint = r.options.Delimiter != "" || r.options.Fields != nil
	columns := make([]*cells.Column, len(fields))
	for i, f := range fields {
		hint := cells.NoHint
		if r.options.TypeHint != nil {
			hint = r.options.TypeHint(positions[i], r.headLines+1)
		}
		if columns[i], err = cells.NewColumn(f, positions[i]+1, hint, style); err != nil {
			return err
		}
	}
	r.columns, r.positions = columns, positions
	return nil
}

// reportWarnings passes the warnings to Options.OnWarning, at the end of the input.
func (r *Reader) reportWarnings() {
	var footer *cells.Error
	if r.splitter.footer != nil && r.options.FooterRows == 0 {
		footer = newFooterWarning(r.splitter.footer, r.line+1, r.dialect)
	}
	for _, e := range slices.Concat([]*cells.Error{r.titleWarning}, cells.CollectWarnings(r.columns), []*cells.Error{r.totalsWarning, footer}) {
		if e != nil {
			r.options.reportWarning(e)
		}
	}
	r.options.OnWarning = nil
}

// worker holds the buffers in which one goroutine parses a block.
type worker struct {
	block   []byte
	grid    grid
	buffers []cells.Buffer
	chunks  []cells.Chunk
	// err is the block's first parse error, with its line counted from 0 in the block.
	err *cells.Error
}

// parse parses the rows of the block up to its first error.
func (w *worker) parse(r *Reader) {
	if w.buffers == nil {
		w.buffers, w.chunks = make([]cells.Buffer, len(r.columns)), make([]cells.Chunk, len(r.columns))
	}
	w.err = w.grid.split(w.block, r.dialect, r.width)
	if w.err != nil && w.err.Column <= len(r.headings) {
		w.err.Name = r.headings[w.err.Column-1]
	}
	if w.err != nil && w.err.Message != unclosedQuoteMessage && r.options.DetectFooter && !r.endsWithFullRow(w.block, r.width) {
		w.err.Message += "; if a footer starts here, pass its number of lines as skipFooter"
	}
	for i := 0; i < len(r.columns); i++ {
		var parseErr *cells.ParseError
		if w.chunks[i], parseErr = r.columns[i].Parse(w.grid.getColumn(r.positions[i]), &w.buffers[i]); parseErr != nil {
			w.err = r.columns[i].NewError(w.grid.getLine(parseErr.Row), parseErr.Message)
			w.grid.rowCount, i = parseErr.Row, -1
		}
	}
}

// appendBlock appends a worker's rows to the columns, and returns its parse error. Blocks are added in order.
func (r *Reader) appendBlock(w *worker) error {
	first := r.line + 1
	for i, c := range r.columns {
		if err := c.Add(w.chunks[i], func(row int) int { return first + w.grid.getLine(row) }); err != nil {
			return err
		}
	}
	if r.line, r.rowCount = r.line+w.grid.lineCount, r.rowCount+w.grid.rowCount; w.grid.rowCount > 0 {
		r.totalsWarning = checkTotalsRow(&w.grid, first)
	}
	if w.err != nil {
		w.err.Line += first
		return w.err
	}
	return nil
}

// checkTotalsRow returns a warning if the first cell of g's last row is a label such as "Total", or nil.
func checkTotalsRow(g *grid, firstLine int) *cells.Error {
	at := (g.rowCount - 1) * g.width
	label := string(bytes.Trim(g.data[g.starts[at]:g.starts[at+1]-1], " :"))
	if !isTotalsLabel(label) {
		return nil
	}
	return &cells.Error{Line: firstLine + g.getLine(g.rowCount-1), Message: "the last row starts with " + cells.Quote(label) + " and is loaded as data; pass skipFooter=1 if it holds totals"}
}
