package engine

import (
	"fmt"
	"math"
	"slices"

	"github.com/dosh-db/dosh/runtime/query/metric"
	"github.com/dosh-db/dosh/runtime/value"
)

// maxOpenWindows is the maximum number of open windows per key.
const maxOpenWindows = 1 << 20

func listWindowKinds() []*Kind {
	return []*Kind{{
		Name: "timeSeriesEngine",
		Params: "windowSize, step, metrics, [timeColumn], [useSystemTime=false], [keyColumn], [updateTime], [useWindowStartTime], " +
			"[roundTime=true], [fill='none'], [forceTriggerTime], [keyPurgeFreqInSecond=-1], [closed='left'], [subWindow], " +
			"[parallelism=1], [acceptedDelay=0]",
		Classic: "createTimeSeriesEngine", ClassicAliases: []string{"createTimeSeriesAggregator"},
		ClassicParams: classicSeriesParams + "[forceTriggerTime], [raftGroup], [keyPurgeFreqInSec=-1], " + classicSeriesTail,
		Doc:           "Aggregates each key's rows over tumbling or sliding time windows.",
		Inputs:        1, build: newTimeSeries,
	}, {
		Name: "dailyTimeSeriesEngine",
		Params: "windowSize, step, metrics, sessionBegin, [sessionEnd], [timeColumn], [useSystemTime=false], [keyColumn], [updateTime], " +
			"[useWindowStartTime], [roundTime=true], [fill='none'], [mergeSessionEnd=false], [forceTriggerTime], " +
			"[forceTriggerSessionEndTime], [keyPurgeFreqInSecond], [closed='left'], [subWindow], [parallelism=1], [acceptedDelay=0], " +
			"[keyPurgeDaily=true], [mergeLastWindow=false], [mergeSession]",
		Classic: "createDailyTimeSeriesEngine",
		ClassicParams: classicSeriesParams + "[sessionBegin], [sessionEnd], [mergeSessionEnd=false], [forceTriggerTime], [raftGroup], " +
			"[forceTriggerSessionEndTime], [keyPurgeFreqInSec=-1], " + classicSeriesTail +
			", [keyPurgeDaily=true], [mergeLastWindow=false], [mergeSession]",
		Doc:    "Aggregates over time windows that are aligned to each day's trading sessions.",
		Inputs: 1, build: newDailyTimeSeries,
	}, {
		Name: "timeBucketEngine",
		Params: "timeCutPoints, metrics, timeColumn, [keyColumn], [useWindowStartTime], [closed='left'], [fill='none'], " +
			"[keyPurgeFreqInSecond=-1], [parallelism=1]",
		Classic: "createTimeBucketEngine",
		ClassicParams: "name, timeCutPoints, metrics, dummyTable, outputTable, timeColumn, [keyColumn], [useWindowStartTime], " +
			"[closed='left'], [fill='none'], [keyPurgeFreqInSec=-1], [outputElapsedMicroseconds=false], [parallelism=1], " +
			"[outputHandler], [msgAsTable=false], [snapshotDir], [snapshotIntervalInMsgCount]",
		Doc:    "Aggregates between listed times of day, closing each bucket with its last row.",
		Inputs: 1, build: newTimeBucket,
	}, {
		Name: "sessionWindowEngine",
		Params: "sessionGap, metrics, [timeColumn], [useSystemTime=false], [keyColumn], [updateTime], [useSessionStartTime=true], " +
			"[forceTriggerTime]",
		Classic: "createSessionWindowEngine",
		ClassicParams: "name, sessionGap, metrics, dummyTable, outputTable, [timeColumn], [useSystemTime=false], [keyColumn], " +
			"[updateTime], [useSessionStartTime=true], [snapshotDir], [snapshotIntervalInMsgCount], [raftGroup], [forceTriggerTime]",
		Doc:    "Aggregates each key's rows in sessions, which end after sessionGap without a row.",
		Inputs: 1, build: newSessionWindows,
	}}
}

const (
	classicSeriesParams = "name, windowSize, step, metrics, dummyTable, outputTable, [timeColumn], [useSystemTime=false], [keyColumn], " +
		"[garbageSize], [updateTime], [useWindowStartTime], [roundTime=true], [snapshotDir], [snapshotIntervalInMsgCount], [fill='none'], "
	classicSeriesTail = "[closed='left'], [outputElapsedMicroseconds=false], [subWindow], [parallelism=1], [acceptedDelay=0], " +
		"[outputHandler], [msgAsTable=false]"
)

func newTimeSeries(b *builder) operator {
	w := newTimeWindows(b)
	w.readSizes(b, w.source)
	w.grid = &gridPanes{step: w.step, shift: w.shift, alignment: findAlignment(w.source.typ, w.step, b.readFlag("roundTime", true))}
	w.assigner, w.signature = w.grid, fmt.Sprint(signatureGrid, w.step, w.grid.alignment)
	return w.finishBuild(b)
}

func newTimeBucket(b *builder) operator {
	const name = "timeCutPoints"
	w := newTimeWindows(b)
	cutPoints := readTimesOfDay(b, name, w.source)
	buckets := &bucketPanes{unitsPerDay: w.source.unitsPerDay(), cutPoints: cutPoints}
	b.require(len(cutPoints) >= 2, name, "must have at least two elements")
	// A bucket that excludes its end stops one unit of the cut points' type before it.
	tick := max(int64(getTimeUnit(b.arg(name).Type())/w.source.unit), 1)
	for i, end := range cutPoints[1:] {
		b.require(cutPoints[i] < end, name, "must be increasing")
		buckets.first, buckets.last = append(buckets.first, cutPoints[i]+w.shift), append(buckets.last, end-tick*(1-w.shift))
	}
	w.assigner = buckets
	w.signature = fmt.Sprint(signatureBuckets, buckets.first, buckets.last)
	w.closesOnLastTime = true
	w.panesPerDay = int64(len(buckets.last))
	return w.finishBuild(b)
}

// newTimeWindows reads the arguments that the pane assigner depends on.
func newTimeWindows(b *builder) *timeWindows {
	b.validateHints()
	arrays, input := readArrayKeys(b)
	w := &timeWindows{openWindows: newOpenWindows(b, input), arrays: arrays, firstUnforced: math.MinInt64, previousTime: minTime}
	w.sizes, w.step, w.maxPanes, w.sortsByTime = []int64{1}, 1, 1, b.spec.isClassic
	w.sessionEnd = sessionEndTimer{delay: disabled, dueTime: never, unit: w.source.unit}
	if b.readChoice("closed", "left", "right") == "right" {
		w.shift = 1
	}
	return w
}

// finishBuild reads the arguments that depend on the pane assigner.
func (w *timeWindows) finishBuild(b *builder) operator {
	w.usesStartTime = b.readFlag("useWindowStartTime", false)
	b.require(!w.usesStartTime || slices.Min(w.sizes) == w.maxPanes, "useWindowStartTime", "cannot be true when windows differ in size")
	w.readTriggers(b, w.source)
	w.readSubWindow(b, w.source)
	w.signature += fmt.Sprint(signatureClosed, w.shift)

	var items []metric.Item
	var panes []int64
	groups := []value.Value{b.arg("metrics")}
	if len(w.sizes) > 1 {
		groups = value.AsVector(b.arg("metrics")).Values()
		b.require(len(groups) == len(w.sizes), "metrics", "must be a tuple with an element for each of the %d window sizes", len(w.sizes))
	}
	for i, group := range groups {
		items = append(items, b.parseItems("metrics", group)...)
		panes = padSlice(panes, len(items), w.sizes[i])
	}
	widths := w.addMetrics(b, "metrics", items, panes)
	if columns := readFillColumns(b, widths, w.metrics.schema.Types); columns != nil {
		w.fill = &filler{columns}
	}
	w.readPurge(b)

	w.isSliding, w.span = w.maxPanes > 1, w.maxPanes
	if w.acceptedDelay > 0 {
		// Each session of a day can end in a short pane.
		w.span += w.acceptedDelay/w.step + 2 + w.sessionEnd.daily.countShortPanes(w.acceptedDelay)
		b.require(w.span <= maxOpenWindows, "acceptedDelay", "would keep more than %d windows open for each key", maxOpenWindows)
	}
	if w.nextForceTime = math.MaxInt64; w.forceDelay != disabled {
		w.nextForceTime = math.MinInt64
	}
	return w
}

func (w *timeWindows) readPurge(b *builder) {
	name := b.findGivenName("keyPurgeFreqInSecond", "keyPurgeFreqInSec")
	if w.purgeInterval = b.readOptionalInteger(name, disabled, disabled); w.purgeInterval > 0 {
		b.require(w.keys.index != nil, name, "requires a keyColumn")
		b.require(w.fill == nil, name, "cannot be given with fill")
		b.require(w.forceDelay != disabled || w.closesOnLastTime, name, "requires forceTriggerTime, because otherwise a key's last window stays open")
		b.isPerAppend = true
	}
}

func (w *timeWindows) applyChange(b *builder, c Change) bool {
	if c.Op != AddMetrics {
		return false
	}
	b = c.bindArguments(b, "newMetrics", "newMetricsSchema", "windowSize", "fill")
	size := b.readOptionalInteger("windowSize", 1, w.sizes[0]*w.step)
	b.require(size%w.step == 0 && slices.Contains(w.sizes, size/w.step), "windowSize", "must be one of the engine's window sizes")
	w.extendMetrics(b, size/w.step)
	return true
}

// AddMetrics is the Change that adds output columns. Its arguments are the metrics, an empty table of their columns, a
// window size and a fill method. The name is stored.
const AddMetrics = "addMetrics"

// extendMetrics applies an AddMetrics. The new metrics receive only later rows.
func (o *openWindows) extendMetrics(b *builder, panes int64) {
	b.expect(b.arg("newMetricsSchema").Table() != nil, "newMetricsSchema", "a table")
	declared := b.arg("newMetricsSchema").Table().Schema()
	items := b.readItems("newMetrics")
	metrics := o.metrics
	widths := metrics.addMetrics(b, "newMetrics", items, slices.Repeat([]int64{panes}, len(items)), declared.Types)
	added := len(metrics.outputs) - len(o.metrics.outputs)
	b.require(added == len(declared.Types), "newMetricsSchema", "has %d columns, but there are %d new metrics", len(declared.Types), added)
	fills := readFillColumns(b, widths, declared.Types)
	b.require(fills == nil || o.fill != nil, "fill", "cannot be given, because the engine was created without fill")
	if b.isDryRun {
		return
	}
	if o.metrics, o.output = metrics, concatSchemas(o.output, declared); o.fill != nil {
		o.fill.columns = padSlice(append(o.fill.columns, fills...), len(metrics.outputs), fillColumn{})
	}
}
