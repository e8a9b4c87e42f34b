package kafka

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/dosh-db/dosh/runtime/formats/cells"
	"github.com/dosh-db/dosh/runtime/formats/delimited"
	"github.com/dosh-db/dosh/runtime/formats/jsonrows"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/runtime/value/stdjson"
)

// decoder converts messages to rows. A message's result never depends on the adjacent messages.
type decoder struct {
	*Config
	fields []cells.Field
	text   []byte

	tables  []*value.Table
	rejects []reject
}

// reject is a message that yields no rows, or a range of missing messages.
type reject struct {
	*kgo.Record
	// nextOffset is the offset that follows it.
	nextOffset int64
	reason     string
}

func newDecoder(c *Config, schema value.Schema) *decoder {
	return &decoder{Config: c, fields: cells.FieldsOf(schema)}
}

// CheckReadable fails unless payloads can be read as rows of these columns.
func (c *Config) CheckReadable(schema value.Schema) error {
	_, err := newDecoder(c, schema).parseMessages(context.Background(), nil)
	return err
}

// decodeMessages returns the rows of the valid messages, or nil, and the invalid messages, both in order.
func (d *decoder) decodeMessages(ctx context.Context, messages []*kgo.Record) (rows *value.Table, rejects []reject, err error) {
	d.tables, d.rejects = nil, nil
	for len(messages) > 0 {
		n := slices.IndexFunc(messages, d.mustParseAlone)
		if n < 0 {
			n = len(messages)
		}
		n = max(n, 1)
		d.parseOrBisect(ctx, messages[:n])
		messages = messages[n:]
	}
	switch {
	case ctx.Err() != nil: // the cancellation may have made valid messages fail
		return nil, nil, context.Cause(ctx)
	case len(d.tables) == 1:
		rows = d.tables[0]
	case len(d.tables) > 1:
		rows, err = value.Concat(d.tables...)
	}
	return rows, d.rejects, err
}

// mustParseAlone reports whether a message must be parsed by itself. The others can be joined by newlines, and the row
// count shows whether each was complete. JSON cannot continue across "}\n{", and a line of CSV yields at most one row.
func (d *decoder) mustParseAlone(m *kgo.Record) bool {
	text := bytes.TrimSpace(m.Value)
	if d.Format == CSV {
		return len(text) == 0 || bytes.ContainsAny(bytes.TrimRight(m.Value, "\r\n"), "\r\n")
	}
	return len(text) == 0 || text[0] != '{' || text[len(text)-1] != '}'
}

// parseOrBisect parses messages together, and bisects them until it has isolated each invalid one.
func (d *decoder) parseOrBisect(ctx context.Context, messages []*kgo.Record) {
	rows, err := d.parseMessages(ctx, messages)
	if err == nil && rows.Len() < len(messages) {
		err = errors.New("the message contains no row")
	}
	switch half := len(messages) / 2; {
	case ctx.Err() != nil:
	case err == nil:
		d.tables = append(d.tables, rows)
	case half == 0:
		d.rejects = append(d.rejects, reject{messages[0], messages[0].Offset + 1, err.Error()})
	default:
		d.parseOrBisect(ctx, messages[:half])
		d.parseOrBisect(ctx, messages[half:])
	}
}

func (d *decoder) parseMessages(ctx context.Context, messages []*kgo.Record) (*value.Table, error) {
	d.text = d.text[:0]
	for _, m := range messages {
		d.text = append(append(d.text, bytes.TrimRight(m.Value, "\r\n")...), '\n')
	}
	// Otherwise the style would be inferred from whichever messages arrive together.
	style := cells.Style{Decimal: '.', DateOrder: "YMD"}
	if d.Format == CSV {
		return delimited.Parse(ctx, d.text, delimited.Options{
			Delimiter: cmp.Or(d.Delimiter, ","), Header: delimited.NoHeader, Fields: d.fields, Style: style,
		})
	}
	return jsonrows.Parse(ctx, d.text, jsonrows.Options{Fields: d.fields, Style: style})
}

// encoder converts each row to a message.
type encoder struct {
	*Config
	keyIndex int // or -1 for messages without a key
}

// newEncoder rejects columns in which some value could not be encoded, since that row would block all later ones.
func newEncoder(c *Config, schema value.Schema) (*encoder, error) {
	if index := slices.Index(schema.Types, value.Any); index >= 0 {
		return nil, fmt.Errorf("column %s is of type ANY; convert it to text first, as with toStdJson", schema.Names[index])
	}
	e := &encoder{Config: c, keyIndex: -1}
	if c.KeyColumn != "" {
		indexes, err := schema.Indexes(c.KeyColumn)
		if err != nil {
			return nil, fmt.Errorf("keyColumn: %w", err)
		}
		e.keyIndex = indexes[0]
	}
	_, err := e.encodeRows(context.Background(), schema.Empty())
	return e, err
}

func (e *encoder) encodeRows(ctx context.Context, rows *value.Table) ([]kgo.Record, error) {
	messages := make([]kgo.Record, rows.Len())
	fill := e.fillJSON
	if e.Format == CSV {
		fill = e.fillCSV
	}
	if err := fill(ctx, messages, rows); err != nil || e.keyIndex < 0 {
		return messages, err
	}
	keys, column := make([]byte, 0, 8*len(messages)), rows.Columns()[e.keyIndex]
	for i := range messages {
		start := len(keys)
		keys = append(keys, value.ScalarText(column.At(i))...)
		messages[i].Key = keys[start:]
	}
	return messages, nil
}

func (e *encoder) fillJSON(_ context.Context, messages []kgo.Record, rows *value.Table) (err error) {
	const block = 64 << 10
	var text []byte
	for i := range messages {
		if cap(text) < 512 {
			text = make([]byte, 0, min(block, 1024*(len(messages)-i)))
		}
		if text, err = stdjson.AppendRow(text, rows, i); err != nil {
			return err
		}
		messages[i].Value, text = text, text[len(text):]
	}
	return nil
}

func (e *encoder) fillCSV(ctx context.Context, messages []kgo.Record, rows *value.Table) error {
	var out bytes.Buffer
	if err := delimited.Write(ctx, &out, rows, delimited.WriteOptions{Delimiter: e.Delimiter, NoHeader: true}); err != nil {
		return err
	}
	// The writer quotes each cell that holds a quote or a line end.
	text, start, row, quoted := out.Bytes(), 0, 0, false
	for i, c := range text {
		if c == '"' {
			quoted = !quoted
		} else if c == '\n' && !quoted {
			messages[row].Value, start, row = text[start:i], i+1, row+1
		}
	}
	return nil
}
