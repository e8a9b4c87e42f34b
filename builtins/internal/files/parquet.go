package files

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/dosh-db/dosh/runtime/formats/cells"
	"github.com/dosh-db/dosh/runtime/formats/parquet"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

func withParquet(c *interp.Call, use func(*parquet.File) (value.Value, error)) (value.Value, error) {
	name := c.Text(0)
	file, err := resolveInputPath(c, 0).Open()
	c.Abort(wrapFileError(name, err))
	defer file.Close()
	info, err := file.Stat()
	c.Abort(wrapFileError(name, err))
	f, err := parquet.Open(file, info.Size())
	c.Abort(wrapFileError(name, err))
	x, err := use(f)
	return x, wrapFileError(name, err)
}

// getParquetSchema returns the file's schema, with names that are valid and distinct.
func getParquetSchema(f *parquet.File) value.Schema {
	schema := f.Schema()
	return value.Schema{Names: cells.ColumnNames(schema.Names), Types: schema.Types}
}

func extractParquetSchema(c *interp.Call) (value.Value, error) {
	return withParquet(c, func(f *parquet.File) (value.Value, error) {
		if err := f.ResolveTypes(c.Context(), nil); err != nil {
			return value.Null(), err
		}
		return buildSchemaTable(getParquetSchema(f)), nil
	})
}

func loadParquet(c *interp.Call) (value.Value, error) {
	return withParquet(c, func(f *parquet.File) (value.Value, error) {
		fields, columns := selectParquetColumns(c, getParquetSchema(f))
		lo := c.IntOr(3, 0)
		if lo < 0 || lo > f.GroupCount() {
			c.Abort(c.BadArg(3, fmt.Sprint("from 0 to ", f.GroupCount())))
		} else if c.IntOr(4, 0) < 0 {
			c.Abort(c.BadArg(4, "0 or more"))
		}
		hi, rows, bytes := lo+min(c.IntOr(4, f.GroupCount()), f.GroupCount()-lo), int64(0), int64(0)
		for group := lo; group < hi; group++ {
			rows += int64(f.GroupRowCount(group))
		}
		names, hasSchema := make([]string, len(fields)), c.Has(1)
		for i, field := range fields {
			names[i], bytes = field.Name, bytes+rows*field.Type.ElementBytes()
		}
		c.Abort(c.ReserveBytes(bytes))
		if hasSchema {
			for i, field := range fields {
				f.SetTargetType(columns[i], field.Type)
			}
		} else if hi-lo < f.GroupCount() {
			if err := f.ResolveTypes(c.Context(), slices.Compact(slices.Sorted(slices.Values(columns)))); err != nil {
				return value.Null(), err
			}
		}
		t, err := f.ReadGroups(c.Context(), lo, hi, columns)
		if err != nil {
			return value.Null(), err
		}
		vectors := slices.Clone(t.Columns())
		if hasSchema {
			for i, field := range fields {
				if vectors[i], err = castColumn(vectors[i], field.Type); err != nil {
					return value.Null(), fmt.Errorf("column %s: %w", field.Name, err)
				}
			}
		}
		return toTableResult(value.NewTable(names, vectors))
	})
}

// castColumn casts v to t, and fails if a value would become NULL.
func castColumn(v *value.Vector, t value.Type) (*value.Vector, error) {
	if v.Type() == t {
		return v, nil
	}
	cast, err := value.CastVector(v, t)
	if err != nil {
		return nil, err
	}
	if row := findNewNull(v, cast); row >= 0 {
		return nil, fmt.Errorf("%s in row %d is not a valid %s", v.At(row), row, t)
	}
	return cast, nil
}

// findNewNull returns the first index at which cast has or contains a NULL that original lacks, or -1.
func findNewNull(original, cast *value.Vector) int {
	before, nested := original.NullMask(), original.Type().Storage() == value.StoreValue
	for i, null := range cast.NullMask() {
		if null > before[i] {
			return i
		}
		if !nested {
			continue
		}
		if from, to := original.At(i).Vector(), cast.At(i).Vector(); from != nil && to != nil && findNewNull(from, to) >= 0 {
			return i
		}
	}
	return -1
}

// selectParquetColumns returns the fields to load and their indexes in the file.
func selectParquetColumns(c *interp.Call, schema value.Schema) ([]cells.Field, []int) {
	if len(schema.Names) == 0 {
		c.Abort(wrapFileError(c.Text(0), errors.New("the Parquet file has no columns")))
	}
	fields, columns := readSchemaArg(c, 1)
	var err error
	switch {
	case c.Has(2) && c.Arg(2).Type().IsText():
		columns, err = schema.Indexes(c.Texts(2)...)
		c.Abort(err)
	case c.Has(2):
		columns = nil
		for _, n := range c.Vector(2).Longs() {
			columns = append(columns, int(n))
		}
	case columns == nil && fields != nil && !slices.ContainsFunc(fields, func(f cells.Field) bool { return schema.Index(f.Name) < 0 }):
		for _, f := range fields {
			columns = append(columns, schema.Index(f.Name))
		}
	case columns == nil:
		for i := range schema.Names {
			columns = append(columns, i)
		}
	}
	if len(columns) == 0 || slices.Min(columns) < 0 || slices.Max(columns) >= len(schema.Names) {
		c.Abort(fmt.Errorf("the columns to load must be names, or indexes from 0 to %d", len(schema.Names)-1))
	}
	if fields == nil {
		fields = cells.FieldsOf(schema)
	} else if len(fields) == len(columns) {
		return fields, columns
	} else if len(fields) != len(schema.Names) {
		c.Abort(fmt.Errorf("the schema has %d columns, but %d are selected", len(fields), len(columns)))
	}
	selected := make([]cells.Field, len(columns))
	for i, column := range columns {
		selected[i] = fields[column]
	}
	return selected, columns
}

func saveParquet(c *interp.Call) (value.Value, error) {
	t, options := readTableArg(c, 0), parquet.Options{Compression: c.TextOr(2, ""), InferLists: true}
	return saveFile(c, 1, false, func(out io.Writer, _ bool) error { return parquet.Write(out, t, options) })
}
