package engine

import (
	"fmt"
	"slices"

	"github.com/dosh-db/dosh/runtime/value"
)

// arrayKeys expands a row whose key is an array, such as the price levels of an order book, into one row per element.
type arrayKeys struct {
	key  int
	flat value.Schema
}

// readArrayKeys returns nil if no key column is an array. It always returns the input schema of the metrics.
func readArrayKeys(b *builder) (*arrayKeys, value.Schema) {
	input := b.inputs[0]
	for _, index := range b.readColumns("keyColumn", input) {
		if input.Types[index].IsArray() {
			flat := value.Schema{Names: input.Names, Types: slices.Clone(input.Types)}
			for i, t := range flat.Types {
				flat.Types[i] = t.Elem()
			}
			return &arrayKeys{index, flat}, flat
		}
	}
	return nil, input
}

func (a *arrayKeys) flattenRows(rows *value.Table) (*value.Table, error) {
	keys := rows.Columns()[a.key].Values()
	var repeats []int32
	for row, key := range keys {
		repeats = padSlice(repeats, len(repeats)+key.Len(), int32(row))
	}
	columns := make([]*value.Vector, len(a.flat.Types))
	for c, column := range rows.Columns() {
		if !column.Type().IsArray() {
			columns[c] = column.Take(repeats)
			continue
		}
		columns[c] = value.NewVector(a.flat.Types[c], len(repeats))
		for row, cell := range column.Values() {
			if cell.Len() != keys[row].Len() {
				return nil, &RowError{row, fmt.Errorf("column %s has %d elements, but the key %s has %d",
					a.flat.Names[c], cell.Len(), a.flat.Names[a.key], keys[row].Len())}
			}
			if err := columns[c].Append(value.AsVector(cell)); err != nil {
				return nil, &RowError{row, err}
			}
		}
	}
	return value.TableOf(a.flat.Names, columns), nil
}
