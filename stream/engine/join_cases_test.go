package engine_test

import "strings"

const (
	// sidesScript numbers the left rows, and renames the right columns.
	sidesScript = `
		l = select time, sym, price, qty, rowNo(time) as n from t
		q = select time, sym, price as bid, qty as size from r
		reached = dict(STRING, DATETIME)
		for (row in r) { reached[row.sym] = row.time }
		def passed(reached, sym, time) { return reached[string(sym)] > time }
	`
	// longDelay prevents one key's rows from ending the wait of another.
	longDelay = ", maxDelayedTime=100000"
	// framesScript is the query that loops over the left rows, with a condition that selects each frame from the right rows.
	framesScript = sidesScript + `
		expected = table(1:0, ["time", "sym", "price", "total", "n"], [DATETIME, STRING, DOUBLE, LONG, INT])
		before = dict(STRING, DATETIME)
		for (row in l) {
			u = select * from q where sym = row.sym, FRAME
			if (reached[row.sym] > row.time + REACH) { insert into expected values(row.time, row.sym, row.price, sum(u.size) * row.qty, count(u.size)) }
			before[row.sym] = row.time
		}
		select * from expected order by sym`
	frameMetrics    = "<[price, sum(right.qty) * qty as total, count(right.qty) as n]>, `sym, `time"
	orderBySymQuery = `select * from out order by sym`
)

func newFrameCase(name, call, options, frame, reach string) engineCase {
	return engineCase{
		name: name, script: call + frameMetrics + options, actual: orderBySymQuery,
		expected: strings.NewReplacer("FRAME", frame, "REACH", reach).Replace(framesScript),
	}
}

func listJoinCases() []engineCase {
	const pairMetrics = "<[price, right.price as bid, qty * right.qty as product]>, `sym"
	// arrivalScript joins the sides by order of arrival, which the fixture provides as the column arrival.
	const arrivalScript = `l = select arrival, sym, price, qty from table(t, leftArrivals as arrival)
		q = select arrival, sym, price as bid, qty as size from table(r, rightArrivals as arrival)
	`
	cases := []engineCase{
		{
			name: "asof", script: "asofJoinEngine(NULL, " + pairMetrics + ", `time, garbageSize=1)", actual: orderBySymQuery,
			expected: sidesScript + "select time, sym, price, bid, qty * size from aj(l, q, `sym`time) where passed(reached, sym, time) order by sym",
		},
		{
			name: "sorted asof", script: "asofJoinEngine(NULL, " + pairMetrics + ", `time, garbageSize=1, sortByTime=true)",
			actual:   `select * from out order by time, sym`,
			expected: sidesScript + "select time, sym, price, bid, qty * size from aj(l, q, `sym`time) where time < max(r.time) order by time, sym",
		},
		{
			name: "asof by system time", script: "asofJoinEngine(NULL, " + pairMetrics + ", useSystemTime=true)",
			actual:   `select sym, price, bid, product from out order by sym`,
			expected: arrivalScript + "select sym, price, bid, qty * size from aj(l, q, `sym`arrival) order by sym",
		},
		{
			name: "window join", script: "windowJoinEngine(NULL, -4:2, <[price, sum(right.qty), max(right.price)]>, `sym, `time" + longDelay + ")", actual: orderBySymQuery,
			expected: sidesScript + "select time, sym, price, sum_size, max_bid from wj(l, q, -4:2, <[sum(size), max(bid)]>, `sym`time) " +
				"where passed(reached, sym, time + 2) order by sym",
		},
		newFrameCase("past window", "windowJoinEngine(NULL, -9s:-2s, ", longDelay+", garbageSize=1)", "time between (row.time - 9):(row.time - 2)", "-2"),
		newFrameCase("between left rows", "windowJoinEngine(NULL, 0:0, ", longDelay+")", "time >= before[row.sym], time < row.time", "-1"),
		newFrameCase("closed right between", "windowJoinEngine(NULL, 0:0, ", longDelay+", closed='right')",
			"time > before[row.sym], time <= row.time", "0"),
		newFrameCase("nearest", "nearestJoinEngine(NULL, 3, ", longDelay+", garbageSize=1)", "time <= row.time context by sym limit -3", "0"),
		{
			name: "equal", script: "equalJoinEngine(NULL, <[left.price, right.price as bid]>, `sym, `time)",
			actual:   `select count(*) > 0 from out group by time, sym order by time, sym`,
			expected: sidesScript + "select count(*) > 0 from ej(l, q, `sym`time) group by time, sym order by time, sym",
		},
		{
			name: "lookup", script: "lookupJoinEngine(NULL, " + pairMetrics + ")",
			expected: arrivalScript + "select sym, price, bid, qty * size from aj(l, q, `sym`arrival)",
		},
		{
			name: "lookup of duplicates", script: "lookupJoinEngine(NULL, " + pairMetrics + ", keepDuplicates=true)",
			expected: arrivalScript + "select sym, price, bid, qty * size from ej(l, q, `sym) where q.arrival < l.arrival order by l.arrival, q.arrival",
		},
		{
			name: "left semi", script: "leftSemiJoinEngine(NULL, " + pairMetrics + ")", actual: orderBySymQuery,
			expected: arrivalScript + "select sym, price, bid, qty * size from lsj(l, q, `sym) where sym in q.sym order by sym",
		},
		{
			name: "snapshot", script: "snapshotJoinEngine(NULL, " + pairMetrics + ", `time, true, true)",
			actual:   `select sym, price, bid, product from out order by sym, price, bid, product`,
			expected: arrivalScript + "select sym, price, bid, qty * size as product from ej(l, q, `sym) order by sym, price, bid, product",
		},
	}
	for _, c := range [][2]string{
		{"delayed asof", "asofJoinEngine(NULL, <[price, cumsum(right.qty)]>, `sym`venue, `time, delayedTime=1)"},
		{"windows with a row per match", "windowJoinEngine(NULL, -3:3, <[price, right.qty, avg(right.price)]>, `sym, `time, nullFill=(NULL, NULL, 0, 0, 0))"},
		{"sorted windows", spanOfScript + "windowJoinEngine(NULL, -3:1, <spanOf(right.qty)>, `sym, `time, garbageSize=1, sortByTime=true)"},
		{"windows with a short delay", "windowJoinEngine(NULL, 0:0, <[right.qty, right.venue]>, `sym, `time, garbageSize=1, maxDelayedTime=1)"},
		{"system windows", "windowJoinEngine(NULL, -2000:1000, <sum(right.qty)>, `sym, useSystemTime=true)"},
		{"equal with sweeps", "equalJoinEngine(NULL, " + pairMetrics + ", `time, 1, 2)"},
		{"lookup by time", "lookupJoinEngine(NULL, <deltas(right.price)>, `sym, `time)"},
		{"updated semi", "leftSemiJoinEngine(NULL, " + pairMetrics + "`qty, updateRightTable=true)"},
		{"outer snapshot", "snapshotJoinEngine(NULL, " + pairMetrics + ", isInnerJoin=false)"},
	} {
		cases = append(cases, engineCase{name: c[0], script: c[1], isOutOfOrder: true})
	}
	return cases
}

func listMonitorCases() []engineCase {
	buildSectionScript := func(options string) string {
		return "crossSectionalEngine(<[sum(qty) as total, max(price) as high]>, `sym, useSystemTime=false, timeColumn=`time, " + options + ")"
	}
	// buildSectionsQuery returns the query for a table of timestamps, with the number of rows seen at each.
	buildSectionsQuery := func(timestamps string) string {
		return `expected = table(1:0, ["time", "total", "high"], [DATETIME, LONG, DOUBLE])
			u = select *, rowNo(time) + 1 as seen from t
			for (s in (` + timestamps + `)) {
				latest = select * from t[0:s.seen] context by sym limit -1
				insert into expected values(s.sectionTime, sum(latest.qty), max(latest.price))
			}
			expected`
	}
	cases := []engineCase{
		{name: "section per row", script: buildSectionScript("triggeringPattern='perRow'"),
			expected: buildSectionsQuery(`select time as sectionTime, seen from u`)},
		{
			name: "section by time", script: buildSectionScript("triggeringPattern='keyCount', triggeringInterval=9"),
			expected: buildSectionsQuery(`select max(seen) as seen from u where time < max(time) group by time as sectionTime order by sectionTime`),
		},
		{
			name: "section by data", script: buildSectionScript("triggeringPattern='dataInterval', triggeringInterval=10"),
			expected: buildSectionsQuery(`select max(seen) as seen from u where time < bar(max(time), 10) group by bar(time, 10) + 10 as sectionTime order by sectionTime`),
		},
		{
			name: "anomalies of rows", script: "anomalyDetectionEngine(<[qty > 7, qty < prev(qty)]>, `time, `sym)",
			actual:   `select time, sym from out where type = 1 order by sym`,
			expected: `select time, sym from (select time, sym, qty < prev(qty) as fell from t context by sym) where fell order by sym`,
		},
		{
			name: "anomalies of windows", script: "anomalyDetectionEngine(<[qty > 7, sum(qty) > 9]>, `time, `sym, 10, 10)",
			actual: `select time, sym from out where type = 1 order by sym, time`,
			expected: spanOfScript + strings.Replace(buildClosedBarsQuery(`select bar(time, 10) + 10 as stop, * from t`, ">= stop, v > 9"),
				"select * from (select stop", "select stop, sym from (select stop", 1),
		},
		{
			name: "rules", script: "ruleEngine(dict(['A', ''], [[<qty < 8>, <qty > 2>], [<price < 9>]]), `sym`qty, ruleSetColumn=`sym)",
			expected: `select sym, qty, iif(sym == "A", iif(qty >= 8, 0, iif(qty <= 2, 1, 00i)), iif(price < 9, 00i, 0)) from t`,
		},
		{
			name: "threshold", script: "thresholdEngine(12, <[sum(qty) as v, last(price)]>, `qty, `sym, `time)", actual: orderBySymQuery,
			expected: `u = select *, (cumsum(qty) - qty) / 12 as n, cumsum(qty) / 12 as m from t context by sym
				select time, sym, v, c from (select last(time) as time, sum(qty) as v, last(price) as c, last(m) as m from u group by sym, n)
					where m > n order by sym, n`,
		},
	}
	for _, c := range [][2]string{
		{"section per batch", "crossSectionalEngine(<[sym, rank(price)]>, `sym, contextByColumn=`venue, keyFilter=<sym != `C>, updatedContextGroupsOnly=true)"},
		{"section at intervals", "crossSectionalEngine(<avg(price)>, `sym`venue, 'interval', 500)"},
		{"section with pending keys", buildSectionScript("triggeringPattern='keyCount', triggeringInterval=(3, 2), lastBatchOnly=true")},
		{"section with a pending timeout", buildSectionScript("triggeringPattern='keyCount', triggeringInterval=(2, 1s)")},
		{"late sections", buildSectionScript("triggeringPattern='dataInterval', triggeringInterval=3")},
		{"mixed anomalies", "anomalyDetectionEngine(<[qty > avg(qty), max(price) > 8, price < med(price) - prev(qty)]>, `time, `sym, 6, 3)"},
		{"rules with state", "ruleEngine(dict(['x', ''], [[<cumsum(qty) < 30>, <qty > 2>], [<deltas(qty) > 0>]]), `sym, 'all', `venue)"},
		{"threshold sessions", "thresholdEngine(9, <med(price)>, `qty, `sym, `time, 09:30:02 09:30:40, 09:30:20 09:32:00, true, 2, true)"},
	} {
		cases = append(cases, engineCase{name: c[0], script: c[1], isOutOfOrder: true})
	}
	return cases
}
