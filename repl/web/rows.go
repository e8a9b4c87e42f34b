package web

import (
	"bytes"
	"cmp"
	"context"
	"encoding/csv"
	"errors"
	"io"
	"mime"
	"net/http"
	"slices"
	"strings"

	"github.com/dosh-db/dosh/runtime/formats/cells"
	"github.com/dosh-db/dosh/runtime/formats/delimited"
	"github.com/dosh-db/dosh/runtime/formats/jsonrows"
	"github.com/dosh-db/dosh/runtime/value"
)

// rowParser parses body into the column types of schema. Unlike a file loader, it infers no header, delimiter or
// format, since a wrong inference would append wrong rows.
type rowParser func(ctx context.Context, body []byte, schema value.Schema) (*value.Table, error)

func selectParser(contentType string) (rowParser, error) {
	media, options, _ := mime.ParseMediaType(contentType) // a malformed type is rejected below
	if charset := strings.ToLower(options["charset"]); charset != "" && charset != "utf-8" && charset != "us-ascii" {
		return nil, httpErrorf(http.StatusUnsupportedMediaType, "the charset must be utf-8, got %q", charset)
	}
	escaped, err := parseFlag("escapeFormulas", cmp.Or(options["escapeformulas"], "true"))
	if err != nil {
		return nil, err
	}
	format := csvFormat{escapeFormulas: escaped}
	switch header := options["header"]; {
	case media == "text/csv" && (header == "" || header == "present"):
		return format.parseWithHeader, nil
	case media == "text/csv" && header == "absent":
		return func(ctx context.Context, body []byte, schema value.Schema) (*value.Table, error) {
			return format.parseRows(ctx, body, 0, cells.FieldsOf(schema))
		}, nil
	case media == "application/jsonl", media == "application/x-ndjson", media == "application/json":
		return parseJSONLines, nil
	}
	return nil, httpErrorf(http.StatusUnsupportedMediaType,
		`Content-Type must be "text/csv", "text/csv; header=absent" or "application/jsonl", got %q`, contentType)
}

func newRowsError(err error) error {
	message, _, _ := strings.Cut(err.Error(), cells.FormatAdvice) // this hint applies only to loadText
	response := httpErrorf(http.StatusBadRequest, "%s; nothing was appended", message)
	if cellErr, ok := errors.AsType[*cells.Error](err); ok {
		response.Line, response.Column = cellErr.Line, cellErr.Column
	}
	return response
}

// fixedStyle returns the only cell format that does not depend on the other cells of a batch.
func fixedStyle() cells.Style { return cells.Style{Decimal: '.', DateOrder: "YMD"} }

// csvFormat holds the parameters of Content-Type text/csv.
type csvFormat struct {
	// escapeFormulas is true by default, as it is for a query's result and for saveText to a .csv file.
	escapeFormulas bool
}

func (f csvFormat) parseRows(ctx context.Context, body []byte, skip int, fields []cells.Field) (*value.Table, error) {
	return delimited.Parse(ctx, body, delimited.Options{
		Delimiter: ",", Header: delimited.NoHeader, SkipRows: skip, Fields: fields, Style: fixedStyle(), UnescapeFormulas: f.escapeFormulas,
	})
}

// parseWithHeader requires a header that names each column once, so that a data row is never mistaken for it.
func (f csvFormat) parseWithHeader(ctx context.Context, body []byte, schema value.Schema) (*value.Table, error) {
	headerReader := csv.NewReader(io.LimitReader(bytes.NewReader(bytes.TrimPrefix(body, []byte("\ufeff"))), maxScriptBodyBytes))
	headerReader.LazyQuotes = true
	headerNames, err := headerReader.Read()
	if err != nil {
		return nil, &cells.Error{Line: 1, Message: "expected a header with the columns " + strings.Join(schema.Names, ",")}
	}
	line, _ := headerReader.FieldPos(len(headerNames) - 1)
	fields, fieldIndexes := make([]cells.Field, len(headerNames)), slices.Repeat([]int{-1}, len(schema.Names))
	for i, headerName := range headerNames {
		name := strings.TrimSpace(headerName)
		if f.escapeFormulas {
			name = delimited.UnescapeFormula(name)
		}
		index := schema.Index(name)
		if index < 0 {
			return nil, &cells.Error{Line: line, Column: i + 1, Message: "the table has no column " + cells.Quote(headerName) +
				`; for rows without a header, send Content-Type "text/csv; header=absent"`}
		} else if fieldIndexes[index] >= 0 {
			return nil, &cells.Error{Line: line, Column: i + 1, Message: "the header names " + schema.Names[index] + " twice"}
		}
		fields[i], fieldIndexes[index] = cells.Field{Name: schema.Names[index], Type: schema.Types[index]}, i
	}
	if index := slices.Index(fieldIndexes, -1); index >= 0 {
		return nil, &cells.Error{Line: line, Message: "the header lacks the column " + schema.Names[index]}
	}
	rows, err := f.parseRows(ctx, body, line, fields)
	if err != nil {
		return nil, err
	}
	return value.TableOf(schema.Names, rows.Pick(fieldIndexes)), nil
}

func parseJSONLines(ctx context.Context, body []byte, schema value.Schema) (*value.Table, error) {
	// A CSV cell takes at least one byte, so the body limit bounds the cells. Absent JSON members take none, and need MaxCells.
	return jsonrows.Parse(ctx, body, jsonrows.Options{Fields: cells.FieldsOf(schema), OnlyFields: true, MaxCells: maxRowsBodyBytes, Style: fixedStyle()})
}
