package engine

import (
	"errors"
	"slices"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

// lookupJoin joins each left row immediately to the stored right rows of its key.
type lookupJoin struct {
	*join
	keepAll, isInner bool
	// hasMetricState is set if the metrics have state, so that even an unmatched key needs a group id.
	hasMetricState bool
	leftGroups     []int32
}

func newLookupJoin(b *builder) operator {
	l := &lookupJoin{join: newJoin(b), keepAll: b.readFlag("keepDuplicates", false)}
	l.isInner = b.readFlag("isInnerJoin", l.keepAll)
	b.require(l.isInner || !l.keepAll, "isInnerJoin", "cannot be false when keepDuplicates is true")
	if name := "rightTimeColumn"; b.has(name) {
		indexes := b.readColumns(name, b.inputs[right])
		given := selectColumns(b.inputs[right], indexes)
		b.expect(len(indexes) == 1 && (given.Types[0].IsTemporal() || given.Types[0].IsInteger()), name, "the name of one time column")
		l.timeSources[right].columns = indexes
		l.signature += given.String()
	}
	if name := "checkTimes"; b.has(name) {
		x := b.arg(name)
		isInterval := x.IsScalar() && x.Type().Base() == value.Duration && x.Long() > 0 && x.Type().Unit().Nanos() > 0
		// A graph ignores checkTimes, and an earlier release stored a dictionary without rejecting it.
		isTimesOfDay := x.Type().IsTimeOfDay() && x.Len() > 0 && (x.Dict() == nil || b.isResumed)
		b.expect(isInterval || isTimesOfDay, name, "a positive duration, or times of day")
	}
	l.compileRowMetrics(b, l.keys.schema)
	l.hasMetricState = len(l.state.Codecs()) > 0
	return l
}

func (l *lookupJoin) processRows(th *interp.Thread, port int, rows *value.Table) (*value.Table, error) {
	if port == right {
		return nil, l.storeRightRows(th, rows)
	}
	keyColumns, err := l.extractKeys(left, rows)
	if err != nil {
		return nil, err
	}
	if l.hasMetricState {
		l.keys.assignGroups(keyColumns)
	}
	l.growKeys(l.keys.groupCount())
	l.leftGroups = l.keys.index.Find(keyColumns.Columns(), l.leftGroups)
	if l.keepAll {
		if err := l.reservePairs(th, left, l.leftGroups); err != nil {
			return nil, err
		}
	}
	for row, key := range l.leftGroups {
		if key >= 0 && l.sides[right].keys[key].size > 0 {
			l.pairWithAllMatches(key, left, int32(row))
		} else if !l.isInner {
			l.pairs.add(key, left, int32(row), noRow)
		}
	}
	l.recordOrigins(left, 0)
	return l.emitPairsFrom(th, rows.Columns(), func() []*value.Vector { return takeRows(keyColumns.Columns(), l.pairs.rows[left]) })
}

func (l *lookupJoin) storeRightRows(th *interp.Thread, rows *value.Table) error {
	keys, first, err := l.storeBatch(th, right, rows)
	if err != nil {
		return err
	}
	side, byTime := &l.sides[right], !l.keepAll && !l.timeSources[right].isSystemClock()
	for i, key := range keys {
		row := first + int32(i)
		if storedRow := side.keys[key].head; byTime && storedRow != noRow && side.times[row] < side.times[storedRow] {
			l.lateRows++
		} else {
			side.pushOrReplace(key, row, l.keepAll)
		}
	}
	return l.endStep()
}

// Reload replaces the right rows of a lookup join with the current rows of its right table.
func (e *Engine) Reload(th *interp.Thread, rows *value.Table) (err error) {
	defer recoverPanic(&err)
	l, ok := e.op.(*lookupJoin)
	if !ok {
		return errors.New("only a lookup join has a table to reload")
	}
	if l.sides[right] = newRowQueues(e.inputs[right]); !l.hasMetricState {
		l.keys, l.sides[left] = newKeyTable(l.keys.schema, l.keys.columns), newRowQueues(e.inputs[left])
	}
	lateRows := l.lateRows
	err = l.storeRightRows(th, rows)
	l.lateRows = lateRows
	return err
}

// semiJoin holds each left row until its key has a right row.
type semiJoin struct {
	*join
	keepLatest bool
}

func newSemiJoin(b *builder) operator {
	s := &semiJoin{newJoin(b), b.readFlag("updateRightTable", false)}
	s.compileRowMetrics(b, s.keys.schema)
	return s
}

func (s *semiJoin) processRows(th *interp.Thread, port int, rows *value.Table) (*value.Table, error) {
	keys, first, err := s.storeBatch(th, port, rows)
	if err != nil {
		return nil, err
	}
	leftRows, rightRows := &s.sides[left], &s.sides[right]
	for i, key := range keys {
		switch row, match := first+int32(i), rightRows.keys[key].head; {
		case port == left && match == noRow:
			leftRows.push(key, row)
		case port == left:
			s.pairs.add(key, left, row, match)
		case match == noRow || s.keepLatest:
			rightRows.pushOrReplace(key, row, false)
			for leftRows.keys[key].size > 0 {
				s.pairs.add(key, right, row, leftRows.pop(key))
			}
		}
	}
	s.recordOrigins(port, first)
	return s.emitPairs(th, s.gatherKeys)
}

// snapshotJoin joins each row of either side to the other side's stored rows of its key.
type snapshotJoin struct {
	*join
	keepAll [2]bool
	isInner bool
}

func newSnapshotJoin(b *builder) operator {
	s := &snapshotJoin{newJoin(b), [2]bool{b.readFlag("keepLeftDuplicates", false), b.readFlag("keepRightDuplicates", false)},
		b.readFlag("isInnerJoin", true)}
	if b.has("timeColumn") {
		s.readTimeSources(b)
	}
	l, r := s.timeSources[left], s.timeSources[right]
	s.compileRowMetrics(b, concatSchemas(s.keys.schema,
		buildJoinedSchema([]value.Schema{newColumnSchema(l.name, l.typ), newColumnSchema(r.name, r.typ)})))
	return s
}

func (s *snapshotJoin) processRows(th *interp.Thread, port int, rows *value.Table) (*value.Table, error) {
	keys, first, err := s.storeBatch(th, port, rows)
	if err == nil && s.keepAll[1-port] {
		err = s.reservePairs(th, port, keys)
	}
	if err != nil {
		return nil, err
	}
	for i, key := range keys {
		row := first + int32(i)
		if s.sides[port].pushOrReplace(key, row, s.keepAll[port]); s.sides[1-port].keys[key].size == 0 && !s.isInner {
			s.pairs.add(key, port, row, noRow)
		} else {
			s.pairWithAllMatches(key, port, row)
		}
	}
	s.recordOrigins(port, first)
	return s.emitPairs(th, func() []*value.Vector { return append(s.gatherKeys(), s.gatherTimes(left), s.gatherTimes(right)) })
}

// fillStats excludes the left rows, which do not wait for a match.
func (s *snapshotJoin) fillStats(stats *Stats) {
	s.join.fillStats(stats)
	stats.OpenWindows = 0
}

// equalJoin holds each row until the other side has one of the same key and time.
type equalJoin struct {
	*join
	// matchKeys numbers the pairs of key and time. Each has a queue.
	matchKeys *keyTable
	watermark *globalWatermark
	// Once matchKeys has more than garbageSize keys, and more than twice keptCount of the last sweep, the rows more
	// than maxDelay before newestTime are dropped.
	garbageSize, maxDelay, keptCount, newestTime int64
	expiredRows                                  int64
}

func newEqualJoin(b *builder) operator {
	e := &equalJoin{join: newJoin(b), garbageSize: b.readOptionalInteger("garbageSize", 1, 5000), newestTime: minTime}
	e.readTimeSources(b)
	unit := e.timeSources[left].unit
	if e.watermark, e.maxDelay = newGlobalWatermark(unit), computeDefaultDelay(unit); b.has("maxDelayedTime") {
		e.maxDelay = b.readDuration("maxDelayedTime", unit)
	}
	e.matchKeys = newKeyTable(concatSchemas(newColumnSchema("key", value.Int), newColumnSchema("time", value.Long)), makeIndexRange(2))
	e.compileRowMetrics(b, e.timeAndKeySchema())
	b.isPerAppend = true
	return e
}

func (e *equalJoin) processRows(th *interp.Thread, port int, rows *value.Table) (*value.Table, error) {
	keys, first, err := e.storeBatch(th, port, rows)
	if err != nil {
		return nil, err
	}
	times, other := e.sides[port].times[first:], &e.sides[1-port]
	matchKeys := e.matchKeys.assignRowIDs(value.TableOf(e.matchKeys.schema.Names,
		[]*value.Vector{value.Of(value.Int, keys), value.Of(value.Long, times)}))
	e.growKeys(e.matchKeys.groupCount())
	for i, matchKey := range matchKeys {
		row := first + int32(i)
		if other.keys[matchKey].size == 0 {
			e.sides[port].push(matchKey, row)
		}
		for other.keys[matchKey].size > 0 {
			e.pairs.add(keys[i], port, row, other.pop(matchKey))
		}
	}
	e.recordOrigins(port, first)
	// The sweep uses the time before this batch, so that one side can be loaded completely before the other.
	horizon := e.newestTime - e.maxDelay
	e.newestTime = max(e.newestTime, e.watermark.observeTimes(keys, times))
	out, err := e.emitPairs(th, e.gatherTimeAndKeys)
	if int64(e.matchKeys.keyCount()) > max(e.garbageSize, 2*e.keptCount) {
		e.sweepExpired(horizon)
	}
	return out, err
}

// sweepExpired deletes the match keys that were joined or are before horizon, and the keys that then have none.
func (e *equalJoin) sweepExpired(horizon int64) {
	all := e.matchKeys.listGroups()
	columns := e.matchKeys.takeKeys(all)
	keys, times := value.Data[int32](columns[0]), value.Data[int64](columns[1])
	inUse := make([]bool, e.keys.groupCount())
	var deleted []int32
	for i, matchKey := range all {
		rowCount := e.sides[left].keys[matchKey].size + e.sides[right].keys[matchKey].size
		if rowCount > 0 && times[i] >= horizon {
			inUse[keys[i]] = true
			continue
		}
		e.sides[left].clear(matchKey)
		e.sides[right].clear(matchKey)
		deleted, e.expiredRows = append(deleted, matchKey), e.expiredRows+int64(rowCount)
	}
	e.matchKeys.deleteKeys(deleted)
	e.keptCount = int64(e.matchKeys.keyCount())
	if int64(e.keys.keyCount()) > max(e.garbageSize, 2*e.keptCount) && len(e.state.Codecs()) == 0 {
		e.keys.deleteKeys(slices.DeleteFunc(slices.Clone(e.keys.listGroups()), func(key int32) bool { return inUse[key] }))
	}
}

func (e *equalJoin) fillStats(s *Stats) {
	e.join.fillStats(s)
	s.SkippedRows, s.OpenWindows = e.expiredRows, e.sides[left].liveCount+e.sides[right].liveCount
}

func (e *equalJoin) listCodecs() []stateCodec {
	return e.listCodecsWith(e.matchKeys, "", e.matchKeys.newCodec(e.signature), e.watermark.newCodec(e.signature),
		newCountersCodec(entrySweeps, e.signature, &e.keptCount, &e.newestTime, &e.expiredRows))
}
