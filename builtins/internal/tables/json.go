package tables

import (
	"fmt"
	"slices"

	"github.com/dosh-db/dosh/runtime/formats/cells"
	"github.com/dosh-db/dosh/runtime/formats/jsonrows"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/query/metric"
	"github.com/dosh-db/dosh/runtime/value"
)

func parseJSONTable(c *interp.Call) (value.Value, error) {
	names, columns, err := jsonrows.ParseTexts(c.Context(), c.Texts(0), readJSONSchema(c, 1), c.BoolOr(2, true))
	if err != nil {
		return value.Value{}, err
	}
	return toTableResult(value.NewTable(metric.DeduplicateNames(names), columns))
}

// readJSONSchema returns the fields of an optional schema. Unlike a file's, their names may differ only in case.
func readJSONSchema(c *interp.Call, index int) (fields []cells.Field) {
	if !c.Has(index) {
		return nil
	}
	schema := c.Table(index)
	names, types, formats := schema.Column("name"), schema.Column("type"), schema.Column("format")
	if names == nil || types == nil || schema.Len() == 0 {
		c.Abort(c.BadArg(index, "a table with the columns name and type"))
	}
	for row, name := range names.Strings() {
		t, ok := interp.TypeOf(types.At(row))
		if !ok || t == value.Void {
			c.Abort(fmt.Errorf("column %s: %s is not a data type", name, types.At(row)))
		} else if slices.ContainsFunc(fields, func(f cells.Field) bool { return f.Name == name }) {
			c.Abort(fmt.Errorf("the schema has the duplicate column name %q", name))
		}
		if fields = append(fields, cells.Field{Name: name, Type: t}); formats != nil {
			fields[row].Format = formats.At(row).Text()
		}
	}
	return fields
}
