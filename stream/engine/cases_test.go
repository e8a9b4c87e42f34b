package engine_test

import "strings"

func listUDFCases() []engineCase {
	return []engineCase{{
		name:     "map",
		script:   `map(rows -> select sym, price * qty as amount from rows where qty > 3)`,
		expected: `select sym, price * qty from t where qty > 3`,
	}, {
		name: "udf by row",
		script: `
			def countRow(mutable totals, mutable seen, msg) {
				seen += 1
				totals[msg["sym"]] = nullFill(totals[msg["sym"]], 0) + msg["qty"]
				if (msg["qty"] > 2) { return {"seen": seen, "total": totals[msg["sym"]]} }
			}
			udfEngine(countRow, ["seen", "total"], ["totals", "seen"], [dict(STRING, LONG), 0])`,
		expected: `select seen, total from table(1..t.size() as seen, contextby(cumsum, t.qty, t.sym) as total, t.qty as qty) where qty > 2`,
	}}
}

const (
	// barItems has incremental metrics, and one that needs a window's rows.
	barItems = `first(price) as o, max(price) as h, last(price) as c, sum(qty) as v, wavg(price, qty) as w, ` +
		`sum(price * qty) / count(qty) as m, spanOf(qty) as s`
	spanOfScript    = "defg spanOf(x) { return max(x) - min(x) + size(x) }\n"
	orderByKeyQuery = `select * from out order by sym, time`
)

// buildClosedBarsQuery returns the query for the windows of source, with their end in the column stop, that a later row
// of their key has closed.
func buildClosedBarsQuery(source, closedBy string) string {
	return `
		last_ = dict(STRING, DATETIME)
		for (row in t) { last_[row.sym] = row.time }
		select * from (select stop, sym, ` + barItems + ` from (` + source + `) group by sym, stop)
			where last_[string(sym)] ` + closedBy + ` order by sym, stop`
}

func listWindowCases() []engineCase {
	buildSeriesScript := func(sizes, options string) string {
		return spanOfScript + "timeSeriesEngine(" + sizes + ", <[" + barItems + "]>, `time, keyColumn=`sym" + options + ")"
	}
	buildDailyScript := func(sizes, options string) string {
		return spanOfScript + "dailyTimeSeriesEngine(" + sizes + ", <[" + barItems + "]>, 09:30:05 09:31:00, 09:30:42 09:32:00, `time, keyColumn=`sym" + options + ")"
	}
	buildSessionScript := func(options string) string {
		return spanOfScript + "sessionWindowEngine(5, <[" + barItems + "]>, keyColumn=`sym" + options + ")"
	}
	cases := []engineCase{
		{name: "tumbling", script: buildSeriesScript("10, 10", ""), actual: orderByKeyQuery,
			expected: buildClosedBarsQuery(`select bar(time, 10) + 10 as stop, * from t`, ">= stop")},
		{
			name: "closed right", script: buildSeriesScript("10, 10", ", closed='right'"), actual: orderByKeyQuery,
			expected: buildClosedBarsQuery(`select bar(time - 1, 10) + 10 as stop, * from t`, "> stop"),
		},
		{
			name: "sliding", script: buildSeriesScript("6, 2", ""), actual: orderByKeyQuery,
			expected: buildClosedBarsQuery(`select bar(time, 2) + 2 * k as stop, * from cj(t, table(1..3 as k))`, ">= stop"),
		},
		{
			name: "subwindow", script: buildSeriesScript("10, 10", ", subWindow=2:7"), actual: orderByKeyQuery,
			expected: buildClosedBarsQuery(`select bar(time, 10) + 7 as stop, * from t where (time - bar(time, 10)) between 2:6`, ">= stop"),
		},
		{
			name: "delay in order", script: buildSeriesScript("10, 10", ", acceptedDelay=4"), actual: orderByKeyQuery,
			expected: buildClosedBarsQuery(`select bar(time, 10) + 10 as stop, * from t`, ">= stop + 4"),
		},
		{
			name: "updates end with the whole window", script: buildSeriesScript("10, 10", ", updateTime=2"),
			actual:   `select * from (select * from out context by sym, time limit -1) order by sym, time`,
			expected: buildClosedBarsQuery(`select bar(time, 10) + 10 as stop, * from t`, "> 2000.01.01T00:00:00"),
		},
		{
			name: "forced", script: buildSeriesScript("10, 10", ", forceTriggerTime=0"), actual: orderByKeyQuery,
			expected: strings.Replace(buildClosedBarsQuery(`select bar(time, 10) + 10 as stop, * from t`, ">= stop"), "last_[string(sym)]", "max(t.time)", 1),
		},
		{
			name: "daily", script: buildDailyScript("10, 10", ""), actual: orderByKeyQuery,
			expected: buildClosedBarsQuery(`select iif(second(time) < 09:30:42,
				min(bar(max(time, 2024.01.02T09:30:05) - 5, 10) + 15, 2024.01.02T09:30:42),
				bar(max(time, 2024.01.02T09:31:00), 10) + 10) as stop, * from t where second(time) < 09:32:00`, ">= stop"),
		},
		{
			name: "sessions", script: buildSessionScript(", timeColumn=`time, forceTriggerTime=30, useSessionStartTime=false"),
			actual: `select sum(v) as v from out`, expected: `select sum(qty) from t`,
		},
		{
			name: "sessions by gaps", script: buildSessionScript(", timeColumn=`time"), actual: orderByKeyQuery,
			expected: `u = select *, cumsum(nullFill(deltas(time), 0) >= 5) as n from t context by sym
				select start, sym, o, h, c, v, w, m, s from (select first(time) as start, ` + barItems + ` from
					(select * from u context by sym having n < max(n)) group by sym, n) order by sym, start`,
		},
		{
			name: "system time", script: spanOfScript + "timeSeriesEngine(2000, 2000, <[" + barItems + "]>, useSystemTime=true, keyColumn=`sym)",
			actual: `select sum(v) as v from out`, expected: `select sum(qty) from t`,
		},
	}
	for _, c := range [][2]string{
		{"no keys", "timeSeriesEngine(4, 2, <[sum(qty), med(price)]>, `time, fill=0)"},
		{"two keys and sizes", "timeSeriesEngine([3, 9], 3, (<sum(qty)>, <[avg(price), first(qty)]>), `time, keyColumn=`sym`venue, fill=[0, 'ffill', 'null'])"},
		{"fill", buildSeriesScript("5, 5", ", fill=['ffill', 'null', 'ffill', 0, 1.5, 'null', 'ffill']")},
		{"forced fill", buildSeriesScript("10, 5", ", fill='ffill', forceTriggerTime=3")},
		{"sliding delay", buildSeriesScript("9, 3", ", acceptedDelay=5, fill='null'")},
		{"forced delay", buildSeriesScript("3, 3", ", acceptedDelay=5, forceTriggerTime=7, closed='right'")},
		{"every update", buildSeriesScript("10, 5", ", updateTime=0")},
		{"delayed updates", buildSeriesScript("10, 10", ", updateTime=1, acceptedDelay=3")},
		{"purged", buildSeriesScript("5, 5", ", forceTriggerTime=1, keyPurgeFreqInSecond=1")},
		{"filled system time", "timeSeriesEngine(2000, 1000, <sum(qty)>, useSystemTime=true, keyColumn=`sym, fill=0, acceptedDelay=500)"},
		{"merged sessions", buildDailyScript("20, 10", ", mergeSession=[true], mergeSessionEnd=true, fill='ffill', forceTriggerTime=2")},
		{"session ends", buildDailyScript("10, 10", ", mergeLastWindow=true, forceTriggerSessionEndTime=1, updateTime=5, closed='right'")},
		{"buckets", "timeBucketEngine(09:30:02 09:30:10 09:30:13 09:31:00, <[sum(qty), last(price)]>, `time, `sym, fill='null')"},
		{"updated sessions", buildSessionScript(", timeColumn=`time, updateTime=2, forceTriggerTime=1")},
		{"system sessions", spanOfScript + "sessionWindowEngine(1000, <[" + barItems + "]>, useSystemTime=true, keyColumn=`sym)"},
	} {
		cases = append(cases, engineCase{name: c[0], script: c[1], isOutOfOrder: true})
	}
	return cases
}

// newContextByCase returns the case of metrics for which context by and a reactive engine have equal results.
func newContextByCase(name, definitions, metrics string) engineCase {
	return engineCase{
		name: name, script: definitions + "\nreactiveStateEngine(<[" + metrics + "]>, `sym)",
		actual: `select * from out order by sym`, expected: "select * from (select sym, " + metrics + " from t context by sym) order by sym",
	}
}

func listReactiveCases() []engineCase {
	return []engineCase{
		newContextByCase("window functions", "", `time, ema(price, 3), mavg(deltas(price), 4), mstd(price, 5), cumsum(qty), `+
			`tmsum(time, qty, 5s), prev(venue), ffill(price), mmax(price, 3) - mmin(price, 3) as spread`),
		newContextByCase("state functions", `
			@state
			def band(x, n) { middle = mavg(x, n); return middle - mstd(x, n), middle + mstd(x, n) }
			@state
			def inside(x, n) { low, high = band(x, n); return (x - low) \ (high - low) }`,
			"inside(price, 4) as position, band(qty, 3) as `low`high"),
		newContextByCase("templates", spanOfScript, `moving(spanOf, qty, 4, 2) as a, moving(wsum, [price, qty], 3) as b, tmoving(spanOf, time, qty, 6s) as c, `+
			`window(sum, qty, -3:-1) as d, talib(msum, deltas(qty), 3) as f, segmentby(cumsum, qty, venue) as g, `+
			`accumulate(def (x, y): 0.5 * x + y, double(qty), 1.0) as h, iterate(1 2, 0.25 0.5, price) as i, talibNull(prev(qty), price) as `+"`j`k"),
		{
			name: "iterations",
			script: "reactiveStateEngine(<[stateIterate(qty, qty, 1, ffill, [0.5, 0.5]) as a, conditionalIterate(qty > 4, qty, cumlastNot) as b," +
				"genericStateIterate(qty, 0, 0, add) as c, genericStateIterate([qty], qty, 2, def (past, x): past[1] + x) as d," +
				"conditionalIterate(qty > 4, price, tmavg{time, , 6s}), genericTStateIterate(time, qty, price, 5s, def (past, x): avg(past) + x)]>, `sym)",
			actual: `select sym, a, b, c, d from out order by sym`,
			expected: `select * from (select sym, accumulate(def (x, y): 0.5 * (x + y), double(qty)) as a, ffill(iif(qty > 4, qty, NULL)) as b,
				cumsum(qty) as c, cumsum(qty) - iif(cumcount(qty) > 1, first(qty), 0) as d from t context by sym) order by sym`,
		},
		{
			name: "arrays", script: "reactiveStateEngine(<byColumn(cumsum, fixedLengthArrayVector(qty, 2 * qty)) as totals>, `sym)",
			actual:   `select sym, totals[1] as x from out order by sym`,
			expected: `select * from (select sym, cumsum(2 * qty) from t context by sym) order by sym`,
		},
		{
			name: "array changes", script: "reactiveStateEngine(<[fixedLengthArrayVector(qty, 2 * qty) as book, (book - prev(book))[1] as x]>, `sym)",
			actual: `select sym, x from out order by sym`, expected: `select * from (select sym, deltas(2 * qty) from t context by sym) order by sym`,
		},
		{
			name: "filter", script: `reactiveStateEngine(<cumsum(qty) as qty>, filter=<qty > 4>)`,
			expected: `select total from (select cumsum(qty) as total, qty from t) where qty > 4`,
		},
		{name: "purged keys", script: "reactiveStateEngine(<[cumsum(qty) as total, mavg(price, 2)]>, `sym`venue, keyPurgeFilter=<total > 12>)"},
		{
			name: "narrow", script: "narrowReactiveStateEngine(<[time, cumsum(qty), mavg(price, 2)]>, `total`mean, `sym)",
			actual:   `select sym, metricValue from out where metricName = "total" order by sym`,
			expected: `select * from (select sym, cumsum(qty) from t context by sym) order by sym`,
		},
		{
			name: "dual", script: "dualOwnershipReactiveStateEngine(<cumsum(qty) as a>, <cumsum(qty) as b>, `sym, `venue)",
			expected: `table(t.sym, t.venue, contextby(cumsum, t.qty, t.sym) as a, contextby(cumsum, t.qty, t.venue) as b)`,
		},
		{
			name: "sparse",
			script: "n = 2\nsparseReactiveStateEngine(table(`A`B`B`B as sym, ['cumsum(qty)', 'msum(qty, n)', 'cumsum(qty)', 'cumsum(qty)'] as formula," +
				"`a`m`b`again as name), `sym, `time)",
			actual:   `select sym, outputValue from out where outputMetricKey in ["a", "again"] order by sym`,
			expected: `select * from (select sym, cumsum(qty) from t where sym != "C" context by sym) order by sym`,
		},
		{
			name: "stateless", columns: []string{"sym", "venue", "price"},
			script: "reactiveStatelessEngine([dict(`outputName`formula`p`q, (`D:`x, <p + q>, `A:`x, `B:`y))," +
				"dict(`outputName`formula`p`q, (`E:`x, <p * q>, `D:`x, `C:`x))])",
		},
	}
}
