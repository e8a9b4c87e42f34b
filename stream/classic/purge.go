package classic

import (
	"errors"
	"slices"

	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/table"
)

// PurgePolicy determines when a table in memory discards its oldest rows, which it does before an append. Rows that a
// subscriber has not read are retained.
type PurgePolicy struct {
	// MaxRows, if not 0, is the row count above which the older half is discarded.
	MaxRows int
	// Otherwise, once the times in TimeColumn span more than Interval, the rows older than Retention are discarded.
	// Both are in the column's unit.
	TimeColumn          int
	Interval, Retention int64
}

type cachePurger struct {
	PurgePolicy
	// firstRetained is the offset of the first row to retain, and oldestTime is its time, or null if unknown.
	firstRetained, oldestTime int64
}

// EnablePurge bounds a table in memory.
func (t *Table) EnablePurge(p PurgePolicy) error {
	return t.withAdminLocks(func(_ *Broker, stored *table.Table) error {
		if !stored.Spec().Volatile {
			return errors.New("the table is persisted, so its memory is already bounded")
		}
		first, _ := stored.Bounds()
		t.purger = &cachePurger{PurgePolicy: p, firstRetained: first, oldestTime: value.NullLong}
		t.updateSettings(func(s *Settings) { s.IsPurgeEnabled = true })
		return nil
	})
}

func (p *cachePurger) purgeBeforeAppend(stored *table.Table, rows *value.Table) error {
	firstStored, end := stored.Bounds()
	previousFirst, rowCount, maxRows := p.firstRetained, end-p.firstRetained, int64(p.MaxRows)
	if maxRows == 0 {
		if err := p.skipExpiredRows(stored, slices.Max(rows.Columns()[p.TimeColumn].Longs())); err != nil {
			return err
		}
	} else if rowCount+int64(rows.Len()) > maxRows {
		p.firstRetained = max(p.firstRetained, end-max(rowCount, maxRows)/2)
	}
	// A keyed table rebuilds its index after each purge, so it does not retry a purge that a lagging subscriber limited.
	if p.firstRetained > previousFirst || p.firstRetained > firstStored && len(stored.Spec().Key) == 0 {
		stored.DiscardRows(p.firstRetained)
	}
	return nil
}

// skipExpiredRows advances firstRetained past the expired rows, but not past the last row.
func (p *cachePurger) skipExpiredRows(stored *table.Table, newestTime int64) error {
	end := stored.End()
	if newestTime == value.NullLong || p.firstRetained == end || p.oldestTime != value.NullLong && newestTime-p.oldestTime <= p.Interval {
		return nil
	}
	rows, err := stored.ReadRange(p.firstRetained, end, []int{p.TimeColumn})
	if err != nil {
		return err
	}
	times, index := rows.Columns()[0].Longs(), 0
	if times[0] < newestTime-p.Interval {
		for index < len(times)-1 && times[index] < newestTime-p.Retention {
			index++
		}
	}
	p.firstRetained, p.oldestTime = p.firstRetained+int64(index), times[index]
	return nil
}
