package parquet

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	pq "github.com/parquet-go/parquet-go"

	"github.com/dosh-db/dosh/runtime/value"
)

// rangeError reports a stored value that a type cannot hold.
type rangeError struct {
	row  int
	text string
	typ  value.Type
}

func (e *rangeError) Error() string {
	target := e.typ.String()
	if e.typ == value.Any {
		target = "NANOTIMESTAMP or TIMESTAMP"
	}
	return fmt.Sprintf("%s in row %d does not fit %s; pass a schema with another type for the column, such as STRING", e.text, e.row, target)
}

// columnReader concatenates the pages of one column.
type columnReader struct {
	decoder
	out   *value.Vector
	lists listBuilder
	// dictionary is the decoded dictionary of the current chunk.
	dictionary *value.Vector
	// dictionaryOutOfRange is set if it has a value that typ cannot hold.
	dictionaryOutOfRange bool
	sources              []int32
}

func newColumnReader(l leaf, element value.Type, capacity int) *columnReader {
	out := value.NewVector(element, capacity)
	return &columnReader{decoder: decoder{leaf: l, typ: element, symbols: out.Symbols()}, out: out, lists: newListBuilder(l.listLevels)}
}

func (r *columnReader) readChunk(ctx context.Context, pages pq.Pages) error {
	defer pages.Close()
	r.dictionary = nil
	for ctx.Err() == nil {
		page, err := pages.ReadPage()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		err = r.addPage(page)
		if pq.Release(page); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

func (r *columnReader) addPage(page pq.Page) error {
	values, indexes, outOfRange, err := r.decodePage(page)
	if err != nil {
		return err
	}
	if outOfRange {
		if err := r.checkRange(page, values, indexes); err != nil {
			return err
		}
	}
	switch {
	case len(r.listLevels) > 0:
		r.lists.addLevels(page.RepetitionLevels(), page.DefinitionLevels(), r.out.Len())
		appendGathered(r.out, values, r.findSources(page, indexes))
	case page.NumNulls() > 0:
		appendGathered(r.out, values, r.findSources(page, indexes))
	case page.Dictionary() != nil:
		appendGathered(r.out, values, indexes)
	default:
		return r.out.Append(values)
	}
	return nil
}

// decodePage returns the page's non-null values, or its dictionary and the indexes into that.
// It sets outOfRange if r.typ cannot hold one of values.
func (r *columnReader) decodePage(page pq.Page) (values *value.Vector, indexes []int32, outOfRange bool, err error) {
	data, dictionary := page.Data(), page.Dictionary()
	if dictionary == nil {
		values, err = r.decode(data, int(page.NumValues()-page.NumNulls()))
		return values, nil, err == nil && r.canFail() && containsNull(values), err
	}
	if r.dictionary == nil {
		// A separate decoder keeps the dictionary out of the buffer that pages reuse.
		d := decoder{leaf: r.leaf, typ: r.typ, symbols: r.symbols}
		if r.dictionary, err = d.decode(dictionary.Page().Data(), dictionary.Len()); err != nil {
			return nil, nil, false, err
		}
		r.dictionaryOutOfRange = r.canFail() && containsNull(r.dictionary)
	}
	return r.dictionary, data.Int32(), r.dictionaryOutOfRange, nil
}

// checkRange returns a rangeError for the first non-null entry of the page that
// decoded as NULL. There may be none, as a dictionary can have unused values.
func (r *columnReader) checkRange(page pq.Page, values *value.Vector, indexes []int32) error {
	data, definitions, maxLevel := page.Data(), page.DefinitionLevels(), byte(r.column.MaxDefinitionLevel())
	if page.Dictionary() != nil {
		data = page.Dictionary().Page().Data()
	}
	next := 0
	for entry := range int(page.NumValues()) {
		if maxLevel > 0 && definitions[entry] != maxLevel {
			continue
		}
		index := next
		if next++; page.Dictionary() != nil {
			index = int(indexes[index])
		}
		if !values.At(index).IsNull() {
			continue
		}
		row := r.out.Len() + entry
		if len(r.listLevels) > 0 {
			row = r.lists.countRows() + bytes.Count(page.RepetitionLevels()[:entry+1], []byte{0}) - 1
		}
		return &rangeError{row: row, text: r.formatValue(data, index), typ: r.typ}
	}
	return nil
}

// findSources returns, for each element of a page, the index of its value, or -1 for a null.
func (r *columnReader) findSources(page pq.Page, indexes []int32) []int32 {
	definitions, maxLevel, elementLevel := page.DefinitionLevels(), r.column.MaxDefinitionLevel(), 0
	if depth := len(r.listLevels); depth > 0 {
		elementLevel = r.listLevels[depth-1]
	}
	r.sources = slices.Grow(r.sources[:0], len(definitions))
	sources, count, next := r.sources[:len(definitions)], 0, int32(0)
	for _, level := range definitions {
		// Nulls are unpredictable, so the loop does not branch on them.
		var defined int32
		if int(level) == maxLevel {
			defined = 1
		}
		sources[count] = next | (defined - 1)
		if next += defined; int(level) >= elementLevel {
			count++
		}
	}
	if sources = sources[:count]; indexes != nil {
		for i, source := range sources {
			if source >= 0 {
				sources[i] = indexes[source]
			}
		}
	}
	return sources
}

// appendGathered appends values.Take(sources) to out, without the intermediate vector.
func appendGathered(out, values *value.Vector, sources []int32) {
	switch out.Type().Storage() {
	case value.StoreInt8:
		gatherElements[int8](out, values, sources)
	case value.StoreInt32, value.StoreSymbol:
		gatherElements[int32](out, values, sources)
	case value.StoreInt64:
		gatherElements[int64](out, values, sources)
	case value.StoreFloat64:
		gatherElements[float64](out, values, sources)
	case value.StoreString:
		gatherElements[string](out, values, sources)
	case value.StoreWide:
		gatherElements[value.Wide](out, values, sources)
	case value.StoreValue:
		gatherElements[value.Value](out, values, sources)
	}
}

func gatherElements[T value.Elem](out, values *value.Vector, sources []int32) {
	start := out.Len()
	out.Resize(start + len(sources))
	target, items := value.Mutable[T](out)[start:], value.Data[T](values)
	for i, source := range sources {
		if source >= 0 {
			target[i] = items[source]
		}
	}
}

func (r *columnReader) buildColumn() *value.Vector {
	v := r.out
	if depth := len(r.listLevels); depth > 0 {
		// A row of an array vector cannot be NULL, and a list of text follows the same rule.
		v = r.lists.buildLists(v, r.getColumnType(r.typ), depth > 1 || r.isTuple)
	}
	if v.Type() == value.Any {
		v.SetColumnar(!slices.ContainsFunc(v.Values(), func(x value.Value) bool { return x.Vector() == nil }))
	}
	return v
}
