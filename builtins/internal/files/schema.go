package files

import (
	"fmt"

	"github.com/dosh-db/dosh/runtime/formats/cells"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

// readSchemaArg reads a table with the columns name and type, and optionally format and col.
func readSchemaArg(c *interp.Call, i int) (fields []cells.Field, positions []int) {
	if i == 0 || !c.Has(i) {
		return nil, nil
	}
	t := c.Table(i)
	names, types := t.Column("name"), t.Column("type")
	if names == nil || types == nil || t.Len() == 0 {
		c.Abort(c.BadArg(i, "a table with the columns name and type, and a row for each column"))
	}
	for row, name := range names.Strings() {
		f, ok := cells.Field{Name: name}, false
		if f.Type, ok = interp.TypeOf(types.At(row)); !ok || f.Type == value.Void {
			c.Abort(fmt.Errorf("the schema gives column %s the invalid type %s", name, types.At(row)))
		} else if name == "" || value.ColumnIndex(names.Strings()[:row], name) >= 0 {
			c.Abort(fmt.Errorf("the schema's names must be distinct and not empty, but row %d has %q", row, name))
		}
		if formats := t.Column("format"); formats != nil {
			f.Format = formats.At(row).Text()
		}
		if columns := t.Column("col"); columns != nil {
			positions = append(positions, int(columns.At(row).Long()))
		}
		fields = append(fields, f)
	}
	return fields, positions
}

// buildSchemaTable is the inverse of readSchemaArg.
func buildSchemaTable(schema value.Schema) value.Value {
	names, types := make([]string, len(schema.Names)), make([]string, len(schema.Names))
	for i, t := range schema.Types {
		names[i], types[i] = schema.Names[i], t.String()
	}
	return value.TableOf([]string{"name", "type"}, []*value.Vector{value.Of(value.String, names), value.Of(value.String, types)}).Value()
}

// readStyleArgs reads decimal at argument i, unless i is 0, and dateOrder after it.
func readStyleArgs(c *interp.Call, i int) (style cells.Style) {
	if i > 0 && c.Has(i) {
		style.Decimal = c.Choice(i, ".", ",")[0]
	}
	if i > 0 && c.Has(i+1) {
		style.DateOrder = c.Choice(i+1, "DMY", "MDY", "YMD")
	}
	return style
}
