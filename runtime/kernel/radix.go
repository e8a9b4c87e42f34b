package kernel

import (
	"math/bits"
	"runtime"
	"slices"
	"sync/atomic"

	"github.com/dosh-db/dosh/runtime/parallel"
)

// This is an MSD radix sort. Each pass distributes a span into buckets between its own minimum and maximum code, so it
// adapts to any distribution, and after one pass a bucket fits the cache. A later key is read only for the rows that
// tie on the earlier keys.
const (
	maxInsertionSortRows = 32 // spans up to this long are sorted by insertion
	maxDigitBits         = 11
	minParallelRows      = 1 << 16 // the minimum number of rows per goroutine
)

// sortSpan is a range of rows with their codes for the current sort key.
type sortSpan struct {
	codes []uint64
	rows  []int32
}

func (s sortSpan) slice(lo, hi int) sortSpan { return sortSpan{s.codes[lo:hi], s.rows[lo:hi]} }

func (s sortSpan) copyFrom(from sortSpan) {
	copy(s.codes, from.codes)
	copy(s.rows, from.rows)
}

func newSortSpan(n int) sortSpan { return sortSpan{make([]uint64, n), make([]int32, n)} }

// digit maps a code to its bucket.
type digit struct {
	minCode uint64
	shift   uint
	buckets int
}

func newDigit(minCode, maxCode uint64, rows int) digit {
	width := min(bits.Len(uint(rows))-1, maxDigitBits)
	shift := uint(max(bits.Len64(maxCode-minCode)-width, 0))
	return digit{minCode, shift, int((maxCode-minCode)>>shift) + 1}
}

func (d digit) countCodes(codes []uint64, counts []int32) {
	for _, code := range codes {
		counts[(code-d.minCode)>>(d.shift&63)]++
	}
}

// scatter moves each row to the next index of its bucket.
func (d digit) scatter(from, to sortSpan, next []int32) {
	for i, code := range from.codes {
		bucket := (code - d.minCode) >> (d.shift & 63)
		index := next[bucket]
		next[bucket]++
		to.codes[index], to.rows[index] = code, from.rows[i]
	}
}

func findCodeRange(codes []uint64) (minCode, maxCode uint64) {
	minCode, maxCode = codes[0], codes[0]
	for _, code := range codes {
		minCode, maxCode = min(minCode, code), max(maxCode, code)
	}
	return minCode, maxCode
}

// sorter is one goroutine's working memory.
type sorter struct {
	cancel  cancellation
	scratch sortSpan
	ends    []int32 // a stack of the bucket ends of the active passes
}

// sort orders s by its codes, and then ties by the later keys.
func (w *sorter) sort(s sortSpan, laterKeys []keyEncoder) {
	n := len(s.rows)
	if n <= maxInsertionSortRows {
		w.insertionSort(s, laterKeys)
		return
	}
	if w.cancel.isCancelled() {
		return
	}
	minCode, maxCode := findCodeRange(s.codes)
	if minCode == maxCode {
		w.breakTies(s, laterKeys)
		return
	}
	if len(w.scratch.rows) < n {
		w.scratch = newSortSpan(max(n, 2*len(w.scratch.rows)))
	}
	d, base := newDigit(minCode, maxCode, n), len(w.ends)
	w.ends = append(w.ends, make([]int32, d.buckets)...)
	ends, start := w.ends[base:], int32(0)
	d.countCodes(s.codes, ends)
	for bucket, count := range ends {
		ends[bucket], start = start, start+count
	}
	d.scatter(s, w.scratch, ends)
	s.copyFrom(w.scratch)
	start = 0
	for _, end := range ends {
		if end-start > 1 {
			w.sort(s.slice(int(start), int(end)), laterKeys)
		}
		start = end
	}
	w.ends = w.ends[:base]
}

func (w *sorter) breakTies(s sortSpan, laterKeys []keyEncoder) {
	if len(laterKeys) > 0 {
		laterKeys[0](s.rows, s.codes)
		w.sort(s, laterKeys[1:])
	}
}

func (w *sorter) insertionSort(s sortSpan, laterKeys []keyEncoder) {
	codes, rows := s.codes, s.rows[:len(s.codes)]
	for i := 1; i < len(codes); i++ {
		code, row, j := codes[i], rows[i], i
		for ; j > 0 && codes[j-1] > code; j-- {
			codes[j], rows[j] = codes[j-1], rows[j-1]
		}
		codes[j], rows[j] = code, row
	}
	for start, i := 0, 1; len(laterKeys) > 0 && i <= len(codes); i++ {
		if i == len(codes) || codes[i] != codes[start] {
			if i-start > 1 {
				w.breakTies(s.slice(start, i), laterKeys)
			}
			start = i
		}
	}
}

func radixSort(cancel cancellation, rows []int32, encoders []keyEncoder) {
	s := sortSpan{make([]uint64, len(rows)), rows}
	workers := min(runtime.GOMAXPROCS(0), len(rows)/minParallelRows)
	if workers < 2 {
		(&sorter{cancel: cancel}).breakTies(s, encoders)
		return
	}
	parallelSorter{workers, cancel}.breakTies(s, newSortSpan(len(rows)), encoders)
}

// parallelSorter divides the passes over a large span among several goroutines.
type parallelSorter struct {
	workers int
	cancel  cancellation
}

// forEachWorker runs work on an equal part of s for each worker.
func (c parallelSorter) forEachWorker(s sortSpan, work func(worker int, part sortSpan)) {
	parallel.ForEachRange(c.workers, len(s.rows), func(worker, lo, hi int) { work(worker, s.slice(lo, hi)) })
}

func (c parallelSorter) breakTies(s, scratch sortSpan, laterKeys []keyEncoder) {
	if len(laterKeys) > 0 {
		c.forEachWorker(s, func(_ int, part sortSpan) { laterKeys[0](part.rows, part.codes) })
		c.sort(s, scratch, laterKeys[1:])
	}
}

func (c parallelSorter) sort(s, scratch sortSpan, laterKeys []keyEncoder) {
	limits := make([]uint64, 2*c.workers)
	c.forEachWorker(s, func(worker int, part sortSpan) { limits[2*worker], limits[2*worker+1] = findCodeRange(part.codes) })
	minCode, maxCode := findCodeRange(limits)
	if c.cancel.isCancelled() {
		return
	}
	if minCode == maxCode {
		c.breakTies(s, scratch, laterKeys)
		return
	}
	starts := c.distributeRows(newDigit(minCode, maxCode, len(s.rows)), s, scratch)
	// A bucket that is too large for one worker is sorted by all of them instead.
	maxSerialRows := max(len(s.rows)/c.workers/2, c.workers*minParallelRows)
	var next atomic.Int32
	c.forEachWorker(s, func(int, sortSpan) {
		w := sorter{cancel: c.cancel}
		for bucket := int(next.Add(1)); bucket < len(starts); bucket = int(next.Add(1)) {
			lo, hi := starts[bucket-1], starts[bucket]
			if s.slice(lo, hi).copyFrom(scratch.slice(lo, hi)); hi-lo <= maxSerialRows {
				w.sort(s.slice(lo, hi), laterKeys)
			}
		}
	})
	for bucket, hi := range starts[1:] {
		if lo := starts[bucket]; hi-lo > maxSerialRows {
			c.sort(s.slice(lo, hi), scratch.slice(lo, hi), laterKeys)
		}
	}
}

// distributeRows moves the rows of s into their buckets in scratch, and returns the start of each bucket and the end of the last.
func (c parallelSorter) distributeRows(d digit, s, scratch sortSpan) []int {
	next := slices.Collect(slices.Chunk(make([]int32, c.workers*d.buckets), d.buckets))
	c.forEachWorker(s, func(worker int, part sortSpan) { d.countCodes(part.codes, next[worker]) })
	starts, index := make([]int, d.buckets+1), int32(0)
	for bucket := range d.buckets {
		for _, counts := range next {
			counts[bucket], index = index, index+counts[bucket]
		}
		starts[bucket+1] = int(index)
	}
	c.forEachWorker(s, func(worker int, part sortSpan) { d.scatter(part, scratch, next[worker]) })
	return starts
}
