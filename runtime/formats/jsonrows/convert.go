package jsonrows

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/dosh-db/dosh/runtime/formats/cells"
	"github.com/dosh-db/dosh/runtime/parallel"
	"github.com/dosh-db/dosh/runtime/value"
)

// converter makes one column of the table from its parts in all chunks.
type converter struct {
	field  cells.Field
	kinds  kinds
	parts  []*column // by chunk, and nil where no row has the member
	column *cells.Column
}

// convertChunks returns the names and columns of the table.
func convertChunks(ctx context.Context, chunks []*chunk, options *Options) ([]string, []*value.Vector, error) {
	converters, err := mergeColumns(chunks, options)
	if err != nil {
		return nil, nil, err
	}
	names, columns := make([]string, len(converters)), make([]*cells.Column, len(converters))
	for i, c := range converters {
		names[i] = c.field.Name
	}
	if options.Fields == nil && !options.isTableFunction {
		names = cells.ColumnNames(names)
	}
	for i, c := range converters {
		c.field.Name = names[i]
		if c.column, err = c.newCellColumn(options); err != nil {
			return nil, nil, err
		}
		columns[i] = c.column
	}
	workerCount, parseErrors := parallel.WorkerCount(len(chunks)*len(chunks[0].lines)*len(columns)), make([]error, len(columns))
	for needsReparse := true; needsReparse; {
		parallel.ForEach(workerCount, len(columns), func(i int) { parseErrors[i] = converters[i].parseCells(ctx, chunks) })
		if err := cmp.Or(context.Cause(ctx), getEarliestError(parseErrors)); err != nil {
			return nil, nil, err
		}
		if needsReparse, err = cells.ResolveTypes(columns); err != nil {
			return nil, nil, err
		}
	}
	vectors := make([]*value.Vector, len(converters))
	for i, c := range converters {
		// Quoted numbers stay text by design, so they need no warning.
		if options.OnWarning != nil && c.kinds&(hasNumeralString|hasNumber) != hasNumeralString {
			for _, warning := range cells.CollectWarnings(columns[i : i+1]) {
				options.OnWarning(warning)
			}
		}
		if vectors[i], err = c.takeVector(options); err != nil {
			return nil, nil, err
		}
	}
	return names, vectors, nil
}

// mergeColumns returns the columns of all chunks, in order of first appearance.
func mergeColumns(chunks []*chunk, options *Options) (converters []*converter, err error) {
	byName, rowCount, byteCount := map[string]*converter{}, 0, 0
	for _, c := range chunks {
		byteCount += c.byteCount
	}
	for i, c := range chunks {
		for _, part := range c.columns {
			merged := byName[part.field.Name]
			if merged == nil {
				merged = &converter{field: part.field, parts: make([]*column, len(chunks))}
				converters, byName[part.field.Name] = append(converters, merged), merged
			}
			merged.parts[i], merged.kinds = part, merged.kinds|part.kinds
		}
		if rowCount += len(c.lines); options.Fields == nil && isTooSparse(rowCount, len(converters), byteCount) {
			return nil, &cells.Error{Line: c.firstLine, Message: sparseMessage}
		}
	}
	if len(converters) == 0 {
		return nil, errors.New("the input has no JSON object with a member")
	}
	return converters, nil
}

func getEarliestError(errs []error) (earliest error) {
	line := 0
	for _, err := range errs {
		if parseErr, ok := errors.AsType[*cells.Error](err); ok && (earliest == nil || parseErr.Line < line) {
			earliest, line = err, parseErr.Line
		}
	}
	return cmp.Or(earliest, cmp.Or(errs...))
}

func (c *converter) newCellColumn(options *Options) (*cells.Column, error) {
	field, hint, style := c.field, cells.Unquoted, options.Style
	switch {
	case field.Type == value.Void:
		field.Type = inferType(c.kinds, options.isTableFunction)
	case field.Type == value.Any && options.isTableFunction:
		field.Type = value.String // its cells are empty
	default:
		field.Type = field.Type.Elem()
	}
	// In a numeric column, a string without a digit may represent a number or null, as "Infinity" and "n/a" do.
	hasOnlyWords := c.field.Type == value.Void && c.kinds&(hasNumber|hasDigitString) == hasNumber
	if c.kinds&(hasString|hasBlankString) != 0 && !hasOnlyWords {
		hint = cells.Quoted
	}
	if c.field.Type == value.Void && hint == cells.Unquoted || c.kinds&hasNumber != 0 && style.Decimal == 0 {
		style.Decimal = '.'
	}
	return cells.NewColumn(field, 0, hint, style)
}

// inferType returns the type that the kinds of a column's values determine, or Void if it must be inferred from the cells.
func inferType(k kinds, isTableFunction bool) value.Type {
	const elementKinds = hasIntElement | hasLongElement | hasDoubleElement
	switch {
	case k == hasNaN:
		return value.Double
	case isTableFunction && k&(hasString|hasBlankString|hasArray|hasNested) != 0:
		return value.String
	case k&(hasString|hasBlankString) == hasBlankString: // cells would make these NULL
		return value.Symbol
	case k&^(elementKinds|hasNaN) != hasArray, k&hasLongElement != 0 && k&hasDoubleElement != 0:
		return value.Void
	case k&elementKinds == 0, k&hasDoubleElement != 0:
		return value.Double.ArrayOf()
	default:
		return value.Long.ArrayOf()
	}
}

// parseCells parses the cells of every chunk into c.column.
func (c *converter) parseCells(ctx context.Context, chunks []*chunk) error {
	var buffer cells.Buffer
	remainingRowCount := 0
	for _, chunk := range chunks[1:] {
		remainingRowCount += len(chunk.lines)
	}
	for i, chunk := range chunks {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		part := c.parts[i]
		if part == nil {
			part = newColumn(c.field, chunk.options)
		}
		part.padTo(len(chunk.lines))
		getLine := func(index int) int {
			if c.field.Type.IsArray() {
				index, _ = slices.BinarySearch(part.ends, index+1)
			}
			return chunk.firstLine + int(chunk.lines[index])
		}
		parsed, parseErr := c.column.Parse(part.getScalars().Cells(), &buffer)
		if parseErr != nil {
			return c.column.NewError(getLine(parseErr.Row), parseErr.Message)
		}
		if err := c.column.Add(parsed, getLine); err != nil {
			return fmt.Errorf("column %s: %w", c.field.Name, err)
		}
		if i == 0 && remainingRowCount > 0 {
			c.column.Reserve(remainingRowCount)
		}
	}
	return nil
}

// takeVector returns the finished column.
func (c *converter) takeVector(options *Options) (*value.Vector, error) {
	v := c.column.Take()
	switch t := c.field.Type; {
	case t == value.Any:
		return value.Tuple(c.parts[0].values...), nil // ParseTexts makes one chunk
	case t == value.Void && v.Type() == value.Symbol && options.isTableFunction:
		return value.CoerceVector(v, value.String)
	case t.Elem().IsTemporal() && c.kinds&hasNumber != 0:
		v = c.mergeCounts(v)
	}
	if !c.field.Type.IsArray() {
		return v, nil
	}
	var rows []value.Value
	offset := 0
	for _, part := range c.parts {
		start := offset
		for _, end := range part.ends {
			rows, start = append(rows, value.Keep(v.Slice(start, offset+end).Value())), offset+end
		}
		offset = start
	}
	return value.Of(c.field.Type, rows), nil
}

// mergeCounts returns v with the times that were numbers.
func (c *converter) mergeCounts(v *value.Vector) *value.Vector {
	counts, offset := v.Counts(), 0
	for _, part := range c.parts {
		for i, count := range part.counts {
			if count != value.NullLong {
				counts[offset+i] = count
			}
		}
		offset += part.getScalars().Len()
	}
	return value.OfCounts(v.Type(), counts)
}
