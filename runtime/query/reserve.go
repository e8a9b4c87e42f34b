package query

import (
	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
)

// reserveWorkspace reserves memory for the row indexes and keys with which q groups or sorts f.
func reserveWorkspace(th *interp.Thread, q *lang.Select, f *frame) error {
	var bytesPerRow int64
	switch {
	case q.ContextBy != nil || q.PivotBy != nil || q.CGroupBy != nil, q.OrderBy != nil && q.GroupBy == nil:
		bytesPerRow = 24
	case q.GroupBy != nil:
		bytesPerRow = 8
	}
	if err := th.ReserveBytes(int64(f.rowCount) * bytesPerRow); err != nil {
		return withPosition(q, err)
	}
	return nil
}

// reserveGather reserves memory for the columns that frame.toTable will copy.
func reserveGather(th *interp.Thread, f *frame) error {
	var bytes int64
	for i := range f.columns {
		if c := &f.columns[i]; !c.hidden && c.selection != nil && c.gathered == nil {
			bytes += int64(f.rowCount) * c.base.Type().ElementBytes()
		}
	}
	return th.ReserveBytes(bytes)
}
