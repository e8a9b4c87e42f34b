package stream_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

const parallelPrelude = `
def countRows(mutable rowCount, msg) {
    rowCount += 1
    return {"t": msg["t"], "k": msg["k"], "j": msg["j"], "x": rowCount}
}
def rekeyRow(msg) {
    if (msg["x"] % 5 != 0) { return {"t": msg["t"], "k": "k" + string(msg["x"] % 3), "j": msg["j"], "x": msg["x"]} }
}
def newRowCounter() {
    counts = dict(["all"], [0])
    return def(msg) {
        counts["all"] = counts["all"] + 1
        return {"t": msg["t"], "k": msg["k"], "j": msg["j"], "x": counts["all"]}
    }
}
def newScaler() {
    factors = dict(0 1 2, 3 5 7)
    return msg -> {"t": msg["t"], "k": msg["k"], "j": msg["j"], "x": msg["x"] * nullFill(factors[msg["j"]], 1) % 100}
}
def appendRows(name, times, keys, amounts) {
    appendOrcaStreamTable(name, table(2024.01.01T09:30:00 + times as t, ["", "k0", "k1", "k2", "k3", "k4"][keys] as k,
        [0, int(NULL), 1, 2][(keys + amounts) % 4] as j, amounts as x))
}
`

// chainableStages have the input and output columns t, k, j and x.
var chainableStages = []string{
	`reactiveStateEngine(<[t, j, int(msum(x, 3, 1)) as x]>, "k")`,
	`reactiveStateEngine(<[t, j, int(cumsum(x)) as x]>, "k", <x % 4 != 0>)`,
	`reactiveStateEngine(<[t, k, int(cumsum(x)) as x]>, "j")`,
	`reactiveStateEngine(<[t, int(cumsum(x)) as x]>, ["j", "k"])`,
	`reactiveStateEngine(<[t, k, j, int(cumsum(x)) as x]>)`,
	`reactiveStateEngine(<[t, "k" + string(x % 2) as k, j, x]>)`,
	`reactiveStateEngine(<[t, j, int(cumsum(x)) as x]>, "k", keyPurgeFilter=<x > 20>)`,
	`timeSeriesEngine(4, 4, <[last(j) as j, int(sum(x)) as x]>, "t", false, "k")`,
	`timeSeriesEngine(9, 3, <[last(j) as j, int(sum(x)) as x]>, "t", false, "k", fill="ffill")`,
	`timeSeriesEngine(7, 7, <[last(j) as j, int(sum(x)) as x]>, "t", false, "k", acceptedDelay=2)`,
	`timeSeriesEngine(4, 4, <[last(j) as j, int(sum(x)) as x]>, "t", false, "k", updateTime=0)`,
	`timeSeriesEngine(4, 4, <[last(j) as j, int(sum(x)) as x]>, "t", false, "k", updateTime=2)`,
	`timeSeriesEngine(4, 4, <[last(j) as j, int(sum(x)) as x]>, "t", false, "k", forceTriggerTime=2)`,
	`timeSeriesEngine(4, 4, <[last(k) as k, last(j) as j, int(sum(x)) as x]>, "t")`,
	`dailyTimeSeriesEngine(5, 5, <[last(j) as j, int(sum(x)) as x]>, 09:30:00, 09:31:00, "t", false, "k")`,
	`timeBucketEngine(09:30:00 09:30:07 09:30:20 09:31:00, <[last(j) as j, int(sum(x)) as x]>, "t", "k")`,
	`sessionWindowEngine(3, <[last(j) as j, int(sum(x)) as x]>, "t", false, "k")`,
	`sessionWindowEngine(3, <[last(j) as j, int(sum(x)) as x]>, "t", false, "k", forceTriggerTime=1)`,
	`thresholdEngine(20, <[last(j) as j, int(sum(x)) as x]>, "x", "k", "t")`,
	`udfEngine(countRows, ["t", "k", "j", "x"], ["rowCount"], [0])`,
	`udfEngine(rekeyRow, ["t", "k", "j", "x"])`,
	`udfEngine(newRowCounter(), ["t", "k", "j", "x"])`,
	`udfEngine(newScaler(), ["t", "k", "j", "x"])`,
	`map(msg -> select t, k, j, int(x + size(x)) as x from msg where x % 3 != 0)`,
}

// finalStages output other columns. In a join, right is the other source.
var finalStages = []string{
	`reactiveStateEngine(<[cumsum(x)]>, "k")`,
	`narrowReactiveStateEngine(<[cumsum(x), cummax(x)]>, ["sum", "max"], "k")`,
	`dualOwnershipReactiveStateEngine(<[cumsum(x)]>, <[cummax(x)]>, "k", "j")`,
	`dualOwnershipReactiveStateEngine(<[cumsum(x)]>, <[cummax(x)]>, "k", ["k", "j"])`,
	`sparseReactiveStateEngine(table(["k0", "k1", "k1"] as k, ["cumsum(x)", "cumsum(x)", "prev(x)"] as formula, ["a", "b", "c"] as outputMetricKey), "k")`,
	`crossSectionalEngine(<[sum(x)]>, "k", "perRow", useSystemTime=false, timeColumn="t")`,
	`anomalyDetectionEngine(<[x > 7, sum(x) > 9, x > avg(x)]>, "t", "k", 7, 7)`,
	`ruleEngine(dict([string(NULL)], [[<cumsum(x) % 2 == 0>]]), ["k", "x"])`,
	`lookupJoinEngine(right, <[x, rx]>, "k")`,
	`lookupJoinEngine(right, <[k, x, rx]>, "j")`,
	`lookupJoinEngine(right, <[cumsum(rx)]>, "j")`,
	`leftSemiJoinEngine(right, <[x, rx]>, "k")`,
	`leftSemiJoinEngine(right, <[x, rx]>, "j")`,
	`snapshotJoinEngine(right, <[x, rx]>, "k", "t", isInnerJoin=false)`,
	`snapshotJoinEngine(right, <[x, rx]>, "j", "t", isInnerJoin=false)`,
	`asofJoinEngine(right, <[x, rx]>, "k", "t")`,
	`asofJoinEngine(right, <[x, rx]>, "k", "t", delayedTime=2)`,
	`windowJoinEngine(right, -2:1, <[x, sum(rx)]>, "k", "t")`,
	`equalJoinEngine(right, <[x, rx]>, "k", "t", garbageSize=3)`,
}

func drawIntegers(t *rapid.T, name string, count, lowest, highest int) string {
	return strings.ReplaceAll(fmt.Sprint(rapid.SliceOfN(rapid.IntRange(lowest, highest), count, count).Draw(t, name)), " ", ", ")
}

func TestParallelEqualsSerial(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		stages := rapid.SliceOfN(rapid.SampledFrom(chainableStages), 0, 2).Draw(t, "stages")
		pipeline := strings.Join(append(stages, rapid.SampledFrom(finalStages).Draw(t, "final stage")), ".")
		parallelize := fmt.Sprintf("parallelize(%q, %d)", rapid.SampledFrom([]string{"k", "k", "j"}).Draw(t, "column"), rapid.IntRange(2, 5).Draw(t, "count"))
		f := newFixture(t, withPrelude(parallelPrelude))
		f.Run(fmt.Sprintf(`
			g = createStreamGraph("job")
			input = g.source("input", ["t", "k", "j", "x"], [DATETIME, SYMBOL, INT, INT])
			right = g.source("other", ["t", "k", "j", "rx"], [DATETIME, SYMBOL, INT, INT])
			input.%[1]s.sink("serial")
			input.%[2]s.%[1]s.sync().sink("parallel")
			g.submit()`, pipeline, parallelize))
		second := 0
		for range rapid.IntRange(3, 12).Draw(t, "append count") {
			rowCount := rapid.IntRange(2, 20).Draw(t, "row count")
			script := fmt.Sprintf("appendRows(%q, %d + int(cumsum(%s)), %s, %s)", rapid.SampledFrom([]string{"input", "input", "other"}).Draw(t, "table"), second,
				drawIntegers(t, "time steps", rowCount, -1, 2), drawIntegers(t, "keys", rowCount, 0, 5), drawIntegers(t, "amounts", rowCount, 1, 12))
			f.Run(script)
			second += rowCount / 2
			switch rapid.IntRange(0, 7).Draw(t, "event") {
			case 0:
				f.Run(`stopStreamGraph("job"); startStreamGraph("job")`)
			case 1:
				f.killAndReopen()
			case 2:
				f.Run(`waitStreamGraph("job")`)
				f.advanceClock(10 * time.Second)
			}
		}
		f.Run(`waitStreamGraph("job")`)
		serial, parallel := f.Run(`select * from orca_table.serial`).Table(), f.Run(`select * from orca_table.parallel`).Table()
		for i, name := range serial.Names() {
			if expected, actual := fmt.Sprint(serial.Columns()[i].Values()), fmt.Sprint(parallel.Columns()[i].Values()); expected != actual {
				t.Fatalf("column %s: expected %s, actual %s", name, expected, actual)
			}
		}
	})
}
