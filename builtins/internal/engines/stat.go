package engines

import (
	"cmp"
	"slices"
	"strings"

	"github.com/dosh-db/dosh/builtins/internal/report"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/classic"
	"github.com/dosh-db/dosh/stream/engine"
)

// ownerName is reported as the user of every engine, since dosh has no accounts.
const ownerName = "admin"

// statField is one column of a row of getStreamEngineStat.
type statField struct {
	Name  string
	Value value.Value
}

func (a *api) statBuiltins() []interp.Builtin {
	return []interp.Builtin{{
		Name: "getStreamEngineStat", Aliases: []string{"getAggregatorStat"}, Traits: interp.Effect, Fn: a.getStreamEngineStat,
		Doc:     "A table for each kind of engine in use, with rows in and out, late rows, keys, open windows and state size.",
		Returns: types.FormResult(types.Dict, types.Unknown),
	}, {
		Name: "getStreamEngineList", Traits: interp.Effect, Fn: a.getStreamEngineList, Doc: "The kind and name of every engine.", Returns: types.TableResult,
	}}
}

// listHandles lists the classic engines, and then those of graphs.
func (a *api) listHandles(th *interp.Thread) []engine.Handle {
	handles := a.registry.ListEngines()
	if a.listGraphEngines != nil {
		handles = append(handles, a.listGraphEngines(th)...)
	}
	return handles
}

// visitStatRows calls visit with the row of every engine that can be inspected. Measuring the state costs as much as saving it.
func (a *api) visitStatRows(th *interp.Thread, shouldMeasure bool, visit func(title string, row []statField)) error {
	if err := th.WaitIdle(nil); err != nil {
		return err
	}
	for _, h := range a.listHandles(th) {
		var title string
		var row []statField
		if r, ok := h.(*classic.Router); ok {
			title, row = describeRouter(r)
		} else {
			title, row = describeEngine(th, h, shouldMeasure)
		}
		if title != "" {
			visit(title, append([]statField{{"name", value.NewString(h.EngineName())}, {"user", value.NewString(ownerName)}}, row...))
		}
	}
	return th.Interrupted()
}

func (a *api) getStreamEngineList(c *interp.Call) (value.Value, error) {
	var titles, names []string
	err := a.visitStatRows(c.Thread, false, func(title string, row []statField) {
		titles, names = append(titles, title), append(names, row[0].Value.Text())
	})
	columns := []*value.Vector{value.Of(value.String, titles), value.Of(value.String, names), value.Repeat(value.NewString(ownerName), len(names))}
	return value.TableOf([]string{"engineType", "engineName", "user"}, columns).Value(), err
}

func (a *api) getStreamEngineStat(c *interp.Call) (value.Value, error) {
	var titles []string
	rows := map[string][][]statField{}
	err := a.visitStatRows(c.Thread, true, func(title string, row []statField) {
		if rows[title] = append(rows[title], row); len(rows[title]) == 1 {
			titles = append(titles, title)
		}
	})
	tables := make([]value.Value, len(titles))
	for i, title := range titles {
		tables[i] = buildStatTable(rows[title]).Value()
	}
	return value.Record(titles, tables).Value(), err
}

func buildStatTable(rows [][]statField) *value.Table {
	names, columns := make([]string, len(rows[0])), make([]*value.Vector, len(rows[0]))
	for i, field := range rows[0] {
		cells := make([]value.Value, len(rows))
		for j, row := range rows {
			cells[j] = row[i].Value
		}
		names[i], columns[i] = field.Name, value.Pack(cells)
	}
	return value.TableOf(names, columns)
}

func describeRouter(r *classic.Router) (title string, row []statField) {
	title, rowCount, lastError := r.Stats()
	return title, []statField{{"status", value.NewString("OK")}, {"lastErrMsg", value.NewString(lastError)}, {"numRows", value.NewLong(rowCount)}}
}

// describeEngine sums the statistics of an engine's partitions. title is empty if the engine no longer exists.
func describeEngine(th *interp.Thread, h engine.Handle, shouldMeasure bool) (title string, row []statField) {
	var total engine.Stats
	var kind *engine.Kind
	var spec engine.Spec
	lastError, snapshots := "", classic.SnapshotStatus{SavedMessageID: classic.NoMessageID}
	err := h.Inspect(th, func(e *engine.Engine) (err error) {
		if shouldMeasure {
			err = e.MeasureState(th)
		}
		kind, spec, total = e.Kind(), e.Spec(), total.Add(e.Stats())
		if classicEngine := classic.AsEngine(h); classicEngine != nil {
			lastError, snapshots = classicEngine.Status()
		}
		return err
	})
	if kind == nil {
		return "", nil
	}
	if err != nil {
		lastError = err.Error()
	}
	status := "OK"
	if inGraph, ok := h.(interface{ GraphStatus() (string, string) }); ok {
		graphStatus, reason := inGraph.GraphStatus()
		status, lastError = cmp.Or(graphStatus, status), cmp.Or(lastError, reason)
	}
	row = slices.Concat(
		[]statField{{"status", value.NewString(status)}, {"lastErrMsg", value.NewString(lastError)}},
		describeSettings(kind, spec), describeCounts(kind, total), describeSnapshots(snapshots))
	return kind.StatTitle(), row
}

// describeSettings returns the reported arguments that the kind accepts.
func describeSettings(kind *engine.Kind, spec engine.Spec) (row []statField) {
	for _, name := range []string{"windowSize", "step", "sessionGap", "delayedTime", "triggeringInterval", "garbageSize"} {
		if kind.HasParameter(name) {
			largest := slices.Max(append([]int64{value.NullLong}, value.AsVector(spec.Arg(name)).Longs()...))
			row = append(row, statField{strings.Replace(name, "windowSize", "windowTime", 1), value.NewLong(largest)})
		}
	}
	if kind.HasParameter("useSystemTime") {
		arg := spec.Arg("useSystemTime")
		row = append(row, statField{"useSystemTime", value.NewBool(arg.Long() > 0 || arg.IsNull() && strings.Contains(kind.ClassicParams, "useSystemTime=true"))})
	}
	for _, name := range []string{"triggeringPattern", "metrics", "metrics1", "metrics2"} {
		if x := spec.Arg(name); kind.HasParameter(name) {
			text := cmp.Or(x.Text(), x.String())
			if x.Table() != nil {
				text = value.Describe(x)
			}
			row = append(row, statField{name, value.NewString(text)})
		}
	}
	return row
}

func describeCounts(kind *engine.Kind, s engine.Stats) []statField {
	row := []statField{{"numGroups", value.NewInt(s.Keys)}, {"numRows", value.NewLong(s.RowsIn)}}
	if kind.Inputs == 2 {
		row = append(row, statField{"leftTableNumRows", value.NewLong(s.RowsIn - s.RightRows)}, statField{"rightTableNumRows", value.NewLong(s.RightRows)})
	}
	return append(row,
		statField{"numOutputRows", value.NewLong(s.RowsOut)}, statField{"numLateRows", value.NewLong(s.LateRows)},
		statField{"numSkippedRows", value.NewLong(s.SkippedRows)}, statField{"numOpenWindows", value.NewInt(s.OpenWindows)},
		statField{"numMetrics", value.NewInt(s.Metrics)}, statField{"memoryUsed", value.NewLong(s.StateBytes)})
}

func describeSnapshots(s classic.SnapshotStatus) []statField {
	return []statField{
		{"snapshotDir", value.NewString(s.Directory.String())}, {"snapshotInterval", value.NewLong(s.IntervalRows)},
		{"snapshotMsgId", value.NewLong(s.SavedMessageID)}, {"snapshotTimestamp", report.Time(s.SavedAt)},
	}
}
