package files

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"time"

	"github.com/dosh-db/dosh/runtime/formats/delimited"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

// TextArgs are the indexes of loadText's arguments in a call. Apart from Filename and Decimal, 0 means that the
// function has no such parameter.
type TextArgs struct {
	Filename, Delimiter, Schema, SkipRows, ArrayDelimiter, ContainHeader, ArrayMarker int
	// Decimal is the index of the first of FormatParams.
	Decimal int
}

// FormatParams end the parameters of each function that reads delimited text.
const FormatParams = inputParams + ", [sheet], [skipFooter], [escapeFormulas]"

// Offsets from TextArgs.Decimal.
const (
	encodingOffset       = 2
	sheetOffset          = 4
	skipFooterOffset     = 5
	escapeFormulasOffset = 6
)

// isCSVName reports whether a file name ends in .csv or .csv.gz, for which escapeFormulas defaults to true.
func isCSVName(name string) bool {
	return strings.EqualFold(filepath.Ext(trimGzipSuffix(name)), ".csv")
}

// makeTextArgs returns the indexes of textParams if they start at index i.
func makeTextArgs(i int) TextArgs {
	return TextArgs{Delimiter: i, Schema: i + 1, SkipRows: i + 2, ArrayDelimiter: i + 3, ContainHeader: i + 4, ArrayMarker: i + 5, Decimal: i + 6}
}

func (a TextArgs) readOptions(c *interp.Call) (*input, delimited.Options) {
	hasArg := func(i int) bool { return i > 0 && c.Has(i) }
	in := readInputArg(c, a.Filename, a.Decimal+encodingOffset)
	o := delimited.Options{Style: readStyleArgs(c, a.Decimal), OnWarning: in.newWarningLogger(c.Thread)}
	o.Fields, o.Positions = readSchemaArg(c, a.Schema)
	if hasArg(a.Delimiter) {
		o.Delimiter = c.Text(a.Delimiter)
	}
	if hasArg(a.SkipRows) {
		if o.SkipRows = c.Int(a.SkipRows); o.SkipRows < 0 {
			c.Abort(c.BadArg(a.SkipRows, "0 or more"))
		}
	}
	if hasArg(a.ArrayDelimiter) {
		if len(c.Text(a.ArrayDelimiter)) != 1 {
			c.Abort(c.BadArg(a.ArrayDelimiter, "one character"))
		}
		o.ArrayDelimiter = c.Text(a.ArrayDelimiter)[0]
	}
	if hasArg(a.ContainHeader) {
		if o.Header = delimited.NoHeader; c.Bool(a.ContainHeader) {
			o.Header = delimited.WithHeader
		}
	}
	if hasArg(a.ArrayMarker) {
		for _, x := range c.Vector(a.ArrayMarker).Values() {
			o.ArrayMarker += value.ScalarText(x)
		}
	}
	skipFooterIndex := a.Decimal + skipFooterOffset
	if o.DetectFooter, o.FooterRows = !c.Has(skipFooterIndex), c.IntOr(skipFooterIndex, 0); o.FooterRows < 0 {
		c.Abort(c.BadArg(skipFooterIndex, "0 or more"))
	}
	c.Abort(in.wrapError(in.unpack()))
	if sheetName := c.TextOr(a.Decimal+sheetOffset, ""); in.workbook != nil {
		c.Abort(in.wrapError(in.convertWorkbook(c.Thread, sheetName, &o)))
	} else if sheetName != "" {
		c.Abort(in.wrapError(errors.New("sheet applies only to .xlsx workbooks")))
	}
	o.Size, o.UnescapeFormulas = in.size, c.BoolOr(a.Decimal+escapeFormulasOffset, isCSVName(in.contentName))
	return in, o
}

// prepareLoad prepares to read an entire input, possibly more than once.
func (a TextArgs) prepareLoad(c *interp.Call) (*input, delimited.Source, delimited.Options) {
	in, o := a.readOptions(c)
	open, err := in.makeReopenable(c.Thread)
	c.Abort(in.wrapError(err))
	th, label := c.Thread, "loading "+filepath.Base(in.name)
	o.Reserve = th.ReserveBytes
	o.Progress = func(rows int, bytes int64) {
		p := interp.Progress{Label: label, Done: bytes, Total: in.size, Unit: "bytes"}
		if bytes > in.size { // the input is compressed
			p = interp.Progress{Label: label, Done: int64(rows), Unit: "rows"}
		}
		th.ReportProgress(p)
	}
	return in, open, o
}

// LoadText is loadText for a function that has its arguments at other indexes.
func LoadText(c *interp.Call, args TextArgs) (*value.Table, error) {
	in, open, options := args.prepareLoad(c)
	t, err := delimited.Load(c.Context(), open, options)
	return t, in.wrapError(err)
}

// validateInput parses an entire file to resolve its types and find parse errors, and keeps no rows.
func (a TextArgs) validateInput(c *interp.Call) (*input, *delimited.ValidatedInput) {
	in, open, options := a.prepareLoad(c)
	s, err := delimited.Validate(c.Context(), open, options)
	c.Abort(in.wrapError(err))
	return in, s
}

// ForEachTextBatch validates an entire file, and then calls visit with its rows in batches of one schema.
func ForEachTextBatch(c *interp.Call, args TextArgs, visit func(*value.Table) error) error {
	const batchBytes = 64 << 20
	in, s := args.validateInput(c)
	var visitErr error
	err := s.ForEachBatch(c.Context(), batchBytes, func(t *value.Table) error {
		visitErr = visit(t)
		return visitErr
	})
	if visitErr != nil {
		return visitErr
	}
	return in.wrapError(err)
}

func loadText(c *interp.Call) (value.Value, error) {
	return toTableResult(LoadText(c, makeTextArgs(1)))
}

func extractTextSchema(c *interp.Call) (value.Value, error) {
	in, open, options := TextArgs{Delimiter: 1, SkipRows: 2, Decimal: 3}.prepareLoad(c)
	options.TypesOnly = true
	s, err := delimited.Validate(c.Context(), open, options)
	if err != nil {
		return value.Null(), in.wrapError(err)
	}
	return buildSchemaTable(s.Schema()), nil
}

// chunkSource is a data source that reads part of a file.
type chunkSource struct {
	name  string
	chunk delimited.Chunk
}

func (s *chunkSource) Type() value.Type { return value.DataSource }

func (s *chunkSource) String() string { return "DataSource< " + s.name + " >" }

func (s *chunkSource) Snapshot(th *interp.Thread) (*value.Table, error) {
	if err := th.CheckExternalAccess("a file"); err != nil {
		return nil, err
	}
	t, err := s.chunk.Read(th.Context())
	return t, wrapFileError(s.name, err)
}

func textChunkDS(c *interp.Call) (value.Value, error) {
	if c.Long(1) <= 0 {
		return value.Null(), c.BadArg(1, "a positive number of megabytes")
	}
	in, s := makeTextArgs(2).validateInput(c)
	var sources []value.Value
	for _, chunk := range s.Chunks(min(c.Long(1), 1<<30) << 20) {
		sources = append(sources, value.NewObject(&chunkSource{name: in.name, chunk: chunk}))
	}
	return value.Tuple(sources...).Value(), nil
}

func saveText(c *interp.Call) (value.Value, error) {
	o := delimited.WriteOptions{
		Delimiter: c.TextOr(2, ""), NoHeader: !c.BoolOr(4, true), EscapeFormulas: c.BoolOr(6, isCSVName(c.Text(1))), ISODates: c.BoolOr(7, false),
		ProtectLastRow: true,
	}
	var t *value.Table
	if x := c.Arg(0); x.Matrix() != nil || x.Vector() != nil {
		t, o.NoHeader = convertToTable(x), true
	} else {
		t = readTableArg(c, 0)
	}
	bom := c.Choice(5, "", "UTF-8") != ""
	return saveFile(c, 1, c.BoolOr(3, false), func(out io.Writer, isEmpty bool) error {
		err := terminateLastLine(out, isEmpty)
		if o.NoHeader = o.NoHeader || !isEmpty; bom && isEmpty {
			_, err = io.WriteString(out, "\ufeff")
		}
		if err != nil {
			return err
		}
		return delimited.Write(c.Context(), out, t, o)
	})
}

// convertToTable returns the cells of a matrix or vector as a table.
func convertToTable(x value.Value) *value.Table {
	m := x.Matrix()
	if m == nil {
		m = value.NewMatrix(x.Vector(), x.Len(), 1)
	}
	names, columns := make([]string, m.Cols), make([]*value.Vector, m.Cols)
	for i := range columns {
		names[i], columns[i] = fmt.Sprint("col", i), m.Column(i)
	}
	return value.TableOf(names, columns)
}

func saveTextFile(c *interp.Call) (value.Value, error) {
	content, modified := c.Text(0), time.Time{}
	if c.Has(3) {
		modified = time.UnixMilli(c.Long(3))
	}
	_, err := saveFile(c, 1, c.BoolOr(2, false), func(out io.Writer, _ bool) error {
		_, err := io.WriteString(out, content)
		return err
	})
	if err == nil && c.Has(3) {
		err = wrapFileError(c.Text(1), readPathArg(c, 1).Chtimes(time.Time{}, modified))
	}
	return value.Null(), err
}
