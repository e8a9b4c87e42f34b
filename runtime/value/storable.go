package value

import "fmt"

// CheckStorable fails if a cell of an ANY column cannot be encoded: a function, a handle, or a value that is nested too deeply.
func CheckStorable(rows *Table) error {
	for i, column := range rows.columns {
		if column.typ != Any {
			continue
		}
		var e Encoder
		for _, cell := range Data[Value](column) {
			e.Reset()
			if e.Value(cell); e.Err() != nil {
				return fmt.Errorf("column %s: %w", rows.names[i], e.Err())
			}
		}
	}
	return nil
}
