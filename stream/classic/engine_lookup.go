package classic

import (
	"fmt"
	"sync/atomic"
	"time"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/scheduler"
)

// LookupSource is the right table of a lookup join that reads it periodically.
type LookupSource struct {
	// Table is a table, or metacode that evaluates to one.
	Table value.Value
	// NextReadTime returns the time of the first read after now.
	NextReadTime func(now time.Time) time.Time
	// Session is set if the table is unshared, so that reads need that session's lock.
	Session *interp.Session
}

// ReadLookupTable returns a snapshot of x, which is a LookupSource.Table.
func ReadLookupTable(th *interp.Thread, x value.Value) (rows *value.Table, err error) {
	if code, ok := value.As[*interp.Code](x); ok {
		if x, err = th.EvalCode(code); err != nil {
			return nil, err
		}
	}
	if rows, err = th.Snapshot(x); err != nil {
		return nil, err
	}
	return rows.Snapshot(), nil
}

// lookupPoller reads a LookupSource on a timer. It does not take the engine's lock.
type lookupPoller struct {
	engineName string
	source     LookupSource
	schema     value.Schema
	background *interp.Thread
	timer      *scheduler.Timer
	// pending is the result of the latest read, until the engine loads it before its next rows.
	pending atomic.Pointer[value.Table]
}

func newLookupPoller(engineName string, source LookupSource, schema value.Schema, background *interp.Thread) *lookupPoller {
	p := &lookupPoller{engineName: engineName, source: source, schema: schema, background: background}
	p.timer = scheduler.NewTimer(background.Session.Host.Clock, func() {
		if source.Session == nil {
			p.pollTable()
		} else {
			source.Session.Defer(p.pollTable)
		}
	})
	return p
}

func (p *lookupPoller) readTable(th *interp.Thread) error {
	rows, err := ReadLookupTable(th, p.source.Table)
	if err == nil {
		rows, err = p.schema.Conform(rows, value.CoerceVector)
	}
	if err == nil {
		p.pending.Store(rows)
	}
	return err
}

func (p *lookupPoller) scheduleRead() {
	p.timer.Schedule(p.source.NextReadTime(p.background.Session.Host.Now()))
}

// pollTable reads the table and schedules the next read. After an error the previous rows stay in use.
func (p *lookupPoller) pollTable() {
	ctx := p.background.Context()
	if ctx.Err() != nil {
		return
	}
	th := p.background.Session.NewThread(ctx)
	if err := p.readTable(th); err != nil {
		th.Log(fmt.Sprintf("engine %s: reading rightTable: %v", p.engineName, err))
	}
	p.scheduleRead()
}
