package streams

import (
	"errors"
	"slices"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/query"
	"github.com/dosh-db/dosh/runtime/value"
)

func newCall(name string, args ...lang.Expr) *lang.Call {
	return &lang.Call{Fn: &lang.Ident{Name: name}, Args: lang.PositionalArgs(args...)}
}

func newComparison(x lang.Expr, op string, y value.Value) lang.Expr {
	return &lang.Binary{Op: op, X: x, Y: interp.Embed(y)}
}

func replayDS(c *interp.Call) (value.Value, error) {
	code := c.Code(0)
	q, ok := code.Expr.(*lang.Select)
	if !ok || q.From == nil || q.Exec {
		return value.Null(), c.BadArg(0, "a select statement as metacode")
	}
	runQuery := func(q *lang.Select) *value.Table {
		rows, err := query.PrepareDeferred(q, c.ScopeOf(code)).Snapshot(c.Thread)
		c.Abort(err)
		return rows
	}
	schema := runQuery(&lang.Select{With: q.With, Columns: []lang.Expr{&lang.Star{}}, From: q.From, Limit: interp.Embed(value.NewInt(1))}).Schema()
	readTimeColumn := func(i int) (lang.Expr, value.Type) {
		index := 0
		if c.Has(i) {
			index = readColumnArg(c, i, schema)
		}
		if !schema.Types[index].IsTemporal() {
			c.Abort(c.BadArg(i, "the name of a temporal column"))
		}
		return &lang.Ident{Name: schema.Names[index]}, schema.Types[index]
	}
	day, dayType := readTimeColumn(1)
	order, slots := []lang.Order{{X: day}}, [][]lang.Expr{nil}
	if dayType.HasClock() && dayType.HasDate() {
		day = newCall("date", day)
	}
	if c.Has(2) {
		timeExpr, timeType := readTimeColumn(2)
		order = append(order, lang.Order{X: timeExpr})
		slots = buildTimeSlots(c, timeExpr, timeType)
	} else if c.Has(3) {
		return value.Null(), errors.New("timeRepartitionSchema needs timeColumn")
	}
	days := [][]lang.Expr{nil}
	if !dayType.IsTimeOfDay() {
		days = nil
		key := &lang.Ident{Name: "replayDay"}
		dayCounts := runQuery(&lang.Select{
			With: q.With, Columns: []lang.Expr{newCall("count", order[0].X)}, From: q.From, Where: q.Where,
			GroupBy: []lang.Expr{&lang.Alias{X: day, Names: []string{key.Name}}}, OrderBy: []lang.Order{{X: key}},
		})
		for _, date := range dayCounts.Column(key.Name).Values() {
			days = append(days, []lang.Expr{newComparison(day, "==", date)})
		}
	}
	c.Abort(c.Reserve(int64(len(days))*int64(len(slots)), value.Any))
	scope := c.BindFreeNames(code, func(name string) bool { return schema.Index(name) >= 0 }).Scope
	var sources []value.Value
	for _, dayCondition := range days {
		for _, slotCondition := range slots {
			sourceQuery := *q
			sourceQuery.Where = slices.Concat(dayCondition, slotCondition, q.Where)
			if q.OrderBy == nil && q.GroupBy == nil && q.PivotBy == nil && !q.Distinct {
				sourceQuery.OrderBy = order
			}
			sources = append(sources, value.NewObject(query.PrepareDeferred(&sourceQuery, scope)))
		}
	}
	return value.Tuple(sources...).Value(), nil
}

// buildTimeSlots returns the conditions of each interval of a day: before the first boundary, between boundaries, and
// from the last.
func buildTimeSlots(c *interp.Call, timeExpr lang.Expr, typ value.Type) [][]lang.Expr {
	if !c.Has(3) {
		return [][]lang.Expr{nil}
	}
	boundaries := c.Vector(3)
	if !boundaries.Type().IsTemporal() || !slices.IsSorted(boundaries.Longs()) {
		c.Abort(c.BadArg(3, "an ascending vector of times"))
	}
	if typ.HasDate() && boundaries.Type().IsTimeOfDay() {
		timeExpr = newCall("nanotime", timeExpr)
	}
	slots := make([][]lang.Expr, boundaries.Len()+1)
	for i, boundary := range boundaries.Values() {
		slots[i] = append(slots[i], newComparison(timeExpr, "<", boundary))
		slots[i+1] = append(slots[i+1], newComparison(timeExpr, ">=", boundary))
	}
	return slots
}
