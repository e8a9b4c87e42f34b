package engine

import (
	"cmp"

	"github.com/dosh-db/dosh/runtime/query/metric"
	"github.com/dosh-db/dosh/runtime/value"
)

// selectColumns returns the schema of the columns with these indexes.
func selectColumns(s value.Schema, columns []int) value.Schema {
	var out value.Schema
	for _, index := range columns {
		out.Names, out.Types = append(out.Names, s.Names[index]), append(out.Types, s.Types[index])
	}
	return out
}

// newColumnSchema returns the schema of one column.
func newColumnSchema(name string, t value.Type) value.Schema {
	return value.Schema{Names: []string{name}, Types: []value.Type{t}}
}

// concatSchemas concatenates schemas. A duplicate name gets a numeric suffix, and an empty name becomes "constant".
func concatSchemas(schemas ...value.Schema) value.Schema {
	var out value.Schema
	for _, s := range schemas {
		out.Names, out.Types = append(out.Names, s.Names...), append(out.Types, s.Types...)
	}
	for i, name := range out.Names {
		out.Names[i] = cmp.Or(name, "constant")
	}
	out.Names = metric.DeduplicateNames(out.Names)
	return out
}

// conformColumnsByName returns saved rows in the columns of schema. A column that is new, or cannot be converted to its
// new type, is NULL.
func conformColumnsByName(saved *value.Table, schema value.Schema) []*value.Vector {
	columns := make([]*value.Vector, len(schema.Names))
	for i, name := range schema.Names {
		if old := saved.Column(name); old != nil {
			if column, err := value.Widen(old, schema.Types[i]); err == nil {
				columns[i] = column
				continue
			}
		}
		columns[i] = value.Nulls(schema.Types[i], saved.Len())
	}
	return columns
}
