package engine

import (
	"slices"
	"time"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

// asofJoin joins each left row to the latest right row that is not after it.
type asofJoin struct{ *orderedJoin }

func newAsofJoin(b *builder) operator {
	o := newOrderedJoin(b)
	if o.limit, o.isAsof = 1, true; o.readDelay(b, "delayedTime", left) {
		b.require(!o.usesSystemTime(), "delayedTime", "needs a timeColumn")
		o.timeout = computeIdleDeadline(time.Unix(0, 0), o.delay, o.timeSources[left].unit)
	}
	o.compileRowMetrics(b, o.timeAndKeySchema())
	return asofJoin{o}
}

func (a asofJoin) processRows(th *interp.Thread, port int, rows *value.Table) (*value.Table, error) {
	if err := a.processBatch(th, port, rows); err != nil {
		return nil, err
	}
	return a.emitPairs(th, a.gatherTimeAndKeys)
}

func (a asofJoin) fireTimers(th *interp.Thread) (*value.Table, error) {
	a.releaseTimedOut(th)
	return a.emitPairs(th, a.gatherTimeAndKeys)
}

// mergeBatch pairs the left rows of many keys together, with the result that releaseLeftRow would give row by row. Each
// step of a merge loads memory that the previous step chose, and the next side is unpredictable. So the merges are
// interleaved, and select by masks instead of branches.
type mergeBatch struct {
	merges []merge
	active []int32
	// pairs has a range for each merge, as long as the left queue of its key.
	pairs [][2]int32
}

// merge is the progress of one key up to watermark, the time of its last right row.
type merge struct {
	watermark          int64
	left, right, match int32
	start, end         int32 // in pairs
	consumedRightRows  int32
}

// mergeTouchedKeys creates a merge for each key of the batch, and runs them to completion.
func (o *orderedJoin) mergeTouchedKeys(keys []int32) {
	m, leftRows, rightRows := &o.merges, &o.sides[left], &o.sides[right]
	m.merges, m.active = m.merges[:0], m.active[:0]
	var pairCount int32
	for i, row := range o.touchedRows {
		key := keys[row]
		lefts, rights, watermark := leftRows.keys[key], rightRows.keys[key], o.watermarks[key].last[right]
		m.merges = append(m.merges, merge{watermark: watermark, left: lefts.head, right: rights.head, match: noRow, start: pairCount, end: pairCount})
		if lefts.size > 0 && rights.size > 0 && leftRows.times[lefts.head] < watermark {
			m.active, pairCount = append(m.active, int32(i)), pairCount+lefts.size
		}
	}
	m.pairs = slices.Grow(m.pairs[:0], int(pairCount))[:pairCount]
	for active := m.active; len(active) > 0; {
		active = m.advanceMerges(active, leftRows, rightRows)
	}
}

// advanceMerges advances each active merge by one row, and returns those that are not finished.
func (m *mergeBatch) advanceMerges(active []int32, leftRows, rightRows *rowQueues) []int32 {
	n := 0
	for _, i := range active {
		k := &m.merges[i]
		l, r := k.left, k.right
		// All ones if the right row is later, so that the left row is next. The last right row always is.
		laterMask := int32((leftRows.times[l] - rightRows.times[r]) >> 63)
		m.pairs[k.end] = [2]int32{l, k.match}
		l ^= (l ^ leftRows.next[l]) & laterMask
		k.left, k.right, k.match = l, r^(r^rightRows.next[r])&^laterMask, k.match^(k.match^r)&^laterMask
		k.end, k.consumedRightRows = k.end-laterMask, k.consumedRightRows+1+laterMask
		endMask := l >> 31
		active[n] = i
		n -= int((leftRows.times[l&^endMask]-k.watermark)>>63) &^ int(endMask)
	}
	return active[:n]
}

// releaseMerged outputs the pairs of a key's merge, and drops the rows that it consumed.
func (o *orderedJoin) releaseMerged(key int32, k *merge) {
	if k.end == k.start {
		return
	}
	p, first, n := &o.pairs, len(o.pairs.keys), int(k.end-k.start)
	p.keys, p.rows[left], p.rows[right] = extendLength(p.keys, n), extendLength(p.rows[left], n), extendLength(p.rows[right], n)
	keys, lefts, rights := p.keys[first:][:n], p.rows[left][first:][:n], p.rows[right][first:][:n]
	for i, pair := range o.merges.pairs[k.start:][:n] {
		keys[i], lefts[i], rights[i] = key, pair[left], pair[right]
	}
	if o.sides[left].skipTo(key, k.left, int32(n)); k.match != noRow {
		o.sides[right].skipTo(key, k.match, k.consumedRightRows-1)
	}
}
