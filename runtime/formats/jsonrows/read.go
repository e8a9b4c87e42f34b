// Package jsonrows reads and writes tables as JSON objects, one for each row:
// in an array, or one after another as in JSON Lines.
//
// The input is split into chunks, which are scanned in parallel into the cells of
// each column. The columns are then converted in parallel by package cells.
package jsonrows

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"strings"
	"unsafe"

	"github.com/dosh-db/dosh/runtime/formats/cells"
	"github.com/dosh-db/dosh/runtime/parallel"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/runtime/value/stdjson"
)

// Options configure reading.
type Options struct {
	// Fields are the members to load. If nil, all are, with inferred types. A member whose name
	// differs from a field's in letter case is used only in an object without an exact match.
	Fields []cells.Field
	// OnlyFields rejects a member that is not among Fields, which is otherwise skipped.
	OnlyFields bool
	// MaxCells, if not 0, limits the rows times the columns.
	MaxCells int
	cells.Style
	// OnWarning, if not nil, is called for a value that was parsed in a way that may be unintended.
	OnWarning func(*cells.Error)

	// isTableFunction selects the rules of parseJsonTable: see ParseTexts.
	isTableFunction bool
	isCaseSensitive bool
	// chunkBytes replaces defaultChunkBytes in tests.
	chunkBytes int
}

// defaultChunkBytes does not depend on the core count, so neither does any result.
const defaultChunkBytes = 1 << 20

// Parse returns the rows of data, or the first parse error as a *cells.Error.
func Parse(ctx context.Context, data []byte, options Options) (*value.Table, error) {
	return parse(ctx, data, 1, options)
}

func parse(ctx context.Context, data []byte, firstLine int, options Options) (*value.Table, error) {
	// The result does not alias text.
	text := strings.TrimPrefix(unsafe.String(unsafe.SliceData(data), len(data)), stdjson.ByteOrderMark)
	bounds := []int{0, len(text)}
	if options.MaxCells == 0 { // otherwise each chunk could allocate up to the limit
		bounds = splitChunks(text, cmp.Or(options.chunkBytes, defaultChunkBytes))
	}
	chunks, scanErrors := make([]*chunk, len(bounds)-1), make([]error, len(bounds)-1)
	parallel.ForEach(runtime.GOMAXPROCS(0), len(chunks), func(i int) {
		// With the next chunk's first byte, an unclosed row gives the same error wherever the input is split.
		start, end := bounds[i], bounds[i+1]
		chunks[i] = newChunk(&options, end-start)
		scanErrors[i] = chunks[i].scan(ctx, text[start:min(end+1, len(text))], end-start)
	})
	for i, c := range chunks {
		c.firstLine, firstLine = firstLine, firstLine+c.newlineCount
		if parseErr, ok := errors.AsType[*cells.Error](scanErrors[i]); ok {
			parseErr.Line += c.firstLine
		}
		if scanErrors[i] != nil {
			return nil, scanErrors[i]
		}
	}
	names, vectors, err := convertChunks(ctx, chunks, &options)
	if err != nil {
		return nil, err
	}
	return value.TableOf(names, vectors), nil
}

// splitChunks returns the offsets at which the chunks of text start, and then its length. It splits
// between a line that ends with } and one that starts with {, which in valid JSON are two top-level values.
func splitChunks(text string, chunkBytes int) []int {
	bounds := []int{0}
	for offset := chunkBytes; offset < len(text); {
		index := strings.Index(text[offset:], "\n{")
		if index < 0 {
			break
		}
		if offset += index + 1; strings.HasSuffix(strings.TrimRight(text[:offset], " \t\r\n"), "}") {
			bounds, offset = append(bounds, offset), offset+chunkBytes
		}
	}
	return append(bounds, len(text))
}

// ParseTexts returns the columns of the objects in texts, by the rules of parseJsonTable. Names stay as written, so
// they may differ only in case. Only BOOL, INT, LONG, DOUBLE and STRING are inferred. An object without any of the
// fields is a row of nulls. In an error, each text starts a new line.
func ParseTexts(ctx context.Context, texts []string, fields []cells.Field, isCaseSensitive bool) ([]string, []*value.Vector, error) {
	options := Options{
		Fields: fields, Style: cells.Style{Decimal: '.', DateOrder: "YMD"},
		isTableFunction: true, isCaseSensitive: isCaseSensitive,
	}
	byteCount := 0
	for _, text := range texts {
		byteCount += len(text)
	}
	c := newChunk(&options, byteCount)
	for _, text := range texts {
		text = strings.TrimPrefix(text, stdjson.ByteOrderMark)
		c.newlineCount++
		if err := c.scan(ctx, text, len(text)); err != nil {
			return nil, nil, err
		}
	}
	return convertChunks(ctx, []*chunk{c}, &options)
}
