package query

import (
	"slices"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/value"
)

// lookUpByKey uses a keyed table's index to find a small superset of the rows that satisfy where.
func lookUpByKey(ev *evaluator, f *frame, where []lang.Expr) ([]int32, bool) {
	if f.source == nil || len(where) == 0 {
		return nil, false
	}
	key, keyed := f.source.Key()
	if !keyed {
		return nil, false
	}
	conditions := extractConditions(ev, f, where)
	keys, count := make([]*value.Vector, len(key.Columns)), 1
	for i, name := range key.Columns {
		index := f.findColumn(name)
		found := slices.IndexFunc(conditions, func(c Condition) bool {
			return c.Column == index && c.Function == "" && (c.Op == "==" || c.Op == "in")
		})
		if found < 0 && i > 0 && key.Indexed {
			rows := f.source.RowsWithFirstKey(keys[0])
			if len(rows) > f.rowCount/16 { // a scan is then faster than sorting them
				return nil, false
			}
			slices.Sort(rows)
			return rows, true
		} else if found < 0 {
			return nil, false
		}
		if keys[i] = convertToKeyType(value.AsVector(conditions[found].Value), f.columns[index].base.Type()); keys[i] == nil {
			return nil, false
		}
		if count *= keys[i].Len(); count > max(f.rowCount, 1) {
			return nil, false
		}
	}
	rows := slices.DeleteFunc(f.source.FindRows(cartesianProduct(keys, count)), func(row int32) bool { return row < 0 })
	slices.Sort(rows)
	return slices.Compact(rows), true
}

// convertToKeyType converts constants to a key column's type, or returns nil if that would change the meaning of equality.
func convertToKeyType(v *value.Vector, t value.Type) *value.Vector {
	if from := v.Type(); from == t || from.IsText() && t.IsText() {
		return v
	} else if !from.IsInteger() || !t.IsInteger() {
		return nil
	}
	converted, _ := value.CoerceVector(v, t)
	return converted
}

// cartesianProduct returns the count combinations of one element of each vector.
func cartesianProduct(vectors []*value.Vector, count int) []*value.Vector {
	out, stride := make([]*value.Vector, len(vectors)), 1
	for i, v := range vectors {
		if out[i] = v; v.Len() != count {
			rows := make([]int32, count)
			for row := range rows {
				rows[row] = int32(row / stride % v.Len())
			}
			out[i] = v.Take(rows)
		}
		stride *= v.Len()
	}
	return out
}
