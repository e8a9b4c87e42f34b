package engine

import (
	"slices"

	"github.com/dosh-db/dosh/runtime/value"
)

// paneAssigner maps timestamps to numbered panes. A window is a range of panes, and has the number of its last pane.
type paneAssigner interface {
	// findPane returns the first pane that has not ended at t, and whether it contains t.
	findPane(t int64) (p int64, inside bool)
	paneStart(p int64) int64
	paneEnd(p int64) int64
	// paneLimit returns an exclusive upper bound: from any time in pane p, all times below it are in p.
	paneLimit(p int64) int64
}

// gridPanes assigns contiguous panes of equal length.
type gridPanes struct {
	step, origin int64
	// shift is 1 if a pane includes its end and not its start.
	shift int64
	// alignment is the multiple to which the first timestamp is rounded down to give the origin.
	alignment int64
}

func (g *gridPanes) alignOrigin(first int64) {
	g.origin = value.FloorDiv(first, g.alignment) * g.alignment
}

func (g *gridPanes) findPane(t int64) (int64, bool) {
	return value.FloorDiv(t-g.shift-g.origin, g.step), true
}

func (g *gridPanes) paneStart(p int64) int64 { return g.origin + p*g.step }

func (g *gridPanes) paneEnd(p int64) int64 { return g.paneStart(p + 1) }

func (g *gridPanes) paneLimit(p int64) int64 { return g.paneEnd(p) + g.shift }

// findAlignment returns the round duration to which the first window is aligned.
func findAlignment(t value.Type, step int64, roundTime bool) int64 {
	const second, minute = 1000, 60 * 1000
	var sizes, roundedSizes []int64
	switch t {
	case value.Month:
		return 12
	case value.Minute, value.Second, value.DateTime:
		sizes = []int64{2, 3, 5, 10, 15, 20, 30, 60}
		roundedSizes = []int64{120, 180, 300, 600, 900, 1200, 1800, 3600}
	case value.Time, value.Timestamp:
		sizes = []int64{2, 5, 10, 20, 25, 50, 100, 200, 250, 500, second, 2 * second, 3 * second, 5 * second,
			10 * second, 15 * second, 20 * second, 30 * second, minute}
		roundedSizes = []int64{2 * minute, 5 * minute, 10 * minute, 15 * minute, 20 * minute, 30 * minute, 60 * minute}
	case value.NanoTime, value.NanoTimestamp:
		sizes = []int64{2, 5, 10, 20, 25, 50, 100, 200, 250, 500, 1000}
		roundedSizes = []int64{1e6, 1e7, 1e8, 1e9, 2e9, 3e9, 5e9, 10e9, 15e9, 20e9, 30e9, 60e9}
	default:
		return 1
	}
	if roundTime {
		sizes = append(sizes, roundedSizes...)
	}
	i, _ := slices.BinarySearch(sizes, step)
	return sizes[min(i, len(sizes)-1)]
}

// subWindowPanes restricts each pane of another assigner to the same range of offsets.
type subWindowPanes struct {
	base            paneAssigner
	from, to, shift int64
}

func (c subWindowPanes) findPane(t int64) (int64, bool) {
	p, inside := c.base.findPane(t)
	if inside && t >= c.paneLimit(p) {
		return p + 1, false
	}
	return p, inside && (c.from == 0 || t-c.shift >= c.paneStart(p))
}

func (c subWindowPanes) paneStart(p int64) int64 { return c.base.paneStart(p) + c.from }

func (c subWindowPanes) paneEnd(p int64) int64 {
	return min(c.base.paneStart(p)+c.to, c.base.paneEnd(p))
}

func (c subWindowPanes) paneLimit(p int64) int64 {
	return min(c.base.paneStart(p)+c.to+c.shift, c.base.paneLimit(p))
}

// bucketPanes assigns the same panes of unequal length every day.
type bucketPanes struct {
	unitsPerDay int64
	cutPoints   []int64
	// first and last hold the earliest and latest time of day in each bucket.
	first, last []int64
}

func (c *bucketPanes) splitPane(p int64) (midnight, bucket int64) {
	n := int64(len(c.last))
	return value.FloorDiv(p, n) * c.unitsPerDay, value.FloorMod(p, n)
}

func (c *bucketPanes) findPane(t int64) (int64, bool) {
	offset := value.FloorMod(t, c.unitsPerDay)
	i, _ := slices.BinarySearch(c.last, offset)
	return value.FloorDiv(t, c.unitsPerDay)*int64(len(c.last)) + int64(i), i < len(c.last) && offset >= c.first[i]
}

func (c *bucketPanes) paneStart(p int64) int64 {
	midnight, i := c.splitPane(p)
	return midnight + c.cutPoints[i]
}

func (c *bucketPanes) paneEnd(p int64) int64 {
	midnight, i := c.splitPane(p)
	return midnight + c.cutPoints[i+1]
}

// paneLimit excludes the bucket's last time, because a row at that time also closes the bucket.
func (c *bucketPanes) paneLimit(p int64) int64 {
	midnight, i := c.splitPane(p)
	return midnight + c.last[i]
}
