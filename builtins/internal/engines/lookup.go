package engines

import (
	"slices"
	"time"

	"github.com/dosh-db/dosh/builtins/internal/temporal"
	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/classic"
	"github.com/dosh-db/dosh/stream/engine"
)

// readSpec returns the definition of the engine. A join's metrics may name its tables.
func (a namedArgs) readSpec(kind *engine.Kind, inputs []value.Schema) engine.Spec {
	spec := kind.NewClassicSpec(a.Args)
	if kind.Inputs == 1 {
		return spec
	}
	tables := []value.Value{a.Arg(a.paramIndex("leftTable")), a.Arg(a.paramIndex("rightTable"))}
	return spec.QualifyColumns(a.Thread, func(_ string, x value.Value) int {
		if value.Same(tables[0], tables[1]) {
			return -1
		}
		if port := slices.IndexFunc(tables, func(t value.Value) bool { return value.Same(t, x) }); port >= 0 {
			return port
		}
		// The engine may have been given an empty copy of the table that the metrics name.
		if t, ok := value.As[interp.Appender](x); ok && !inputs[0].Equal(inputs[1]) {
			return slices.IndexFunc(inputs, t.Schema().Equal)
		}
		return -1
	})
}

func (a namedArgs) readRightSchema() value.Schema {
	index := a.paramIndex("rightTable")
	if _, isCode := value.As[*interp.Code](a.Arg(index)); !isCode {
		return ReadSchema(a.Call, index)
	}
	rows, err := classic.ReadLookupTable(a.Thread, a.Arg(index))
	a.Abort(err)
	return rows.Schema()
}

// readLookupSource returns nil unless checkTimes is given. The engine validates checkTimes.
func (a namedArgs) readLookupSource() *classic.LookupSource {
	if !a.Has(a.paramIndex("checkTimes")) {
		return nil
	}
	checkTimes := a.Arg(a.paramIndex("checkTimes"))
	source := &classic.LookupSource{Table: a.Arg(a.paramIndex("rightTable"))}
	if typ := checkTimes.Type(); typ.IsTimeOfDay() && checkTimes.Dict() == nil {
		var timesOfDay []time.Duration
		for _, count := range value.AsVector(checkTimes).Counts() {
			timesOfDay = append(timesOfDay, time.Duration(max(count, 0)*typ.Tick()))
		}
		source.NextReadTime = func(now time.Time) time.Time { return findNextTimeOfDay(now, timesOfDay) }
	} else {
		source.NextReadTime = func(now time.Time) time.Time {
			return now.Add(max(time.Duration(checkTimes.Long()*typ.Unit().Nanos()), time.Millisecond))
		}
	}
	isUnshared := source.Table.Table() != nil
	if code, ok := value.As[*interp.Code](source.Table); ok {
		code = a.BindFreeNames(code, nil)
		source.Table = code.Value()
		isUnshared = slices.ContainsFunc(lang.FreeNames(code.Expr), func(name string) bool {
			x, _ := code.Scope.Lookup(name)
			return x.Table() != nil
		})
	}
	if isUnshared {
		source.Session = a.Session
	}
	return source
}

// findNextTimeOfDay returns the first instant after now at which the wall clock shows one of timesOfDay.
func findNextTimeOfDay(now time.Time, timesOfDay []time.Duration) time.Time {
	next, today := now.AddDate(0, 0, 2), value.WallClock(now, value.Date).RawLong()
	for _, timeOfDay := range timesOfDay {
		for day := range int64(2) {
			candidate := temporal.ResolveWallClock(today+day, timeOfDay, now.Location())
			if candidate.After(now) && candidate.Before(next) {
				next = candidate
			}
		}
	}
	return next
}
