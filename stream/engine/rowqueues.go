package engine

import (
	"slices"

	"github.com/dosh-db/dosh/runtime/value"
)

const (
	// noRow ends a queue, and reads as NULL from any column.
	noRow int32 = -1
	// maxDeadRows is the number of dropped rows that never triggers a compaction, so that small queues are seldom moved.
	maxDeadRows = 16384
)

// rowQueues holds a queue of rows for each key. Batches are stored unsplit, and a queue is a linked list of row
// indexes, so no cell is read until it is output. An index and its successors stay valid until compact, even after they
// are dropped.
type rowQueues struct {
	schema  value.Schema
	columns []*value.Vector
	// times, next and, unless it is empty, deadlines have an element for each stored row.
	times, deadlines []int64
	next             []int32
	keys             []rowQueue
	liveCount        int
}

type rowQueue struct{ head, tail, size int32 }

func newRowQueues(schema value.Schema) rowQueues {
	return rowQueues{schema: schema, columns: schema.Empty().Columns()}
}

// growKeys ensures that keyCount keys have a queue.
func (q *rowQueues) growKeys(keyCount int) {
	q.keys = padSlice(q.keys, keyCount, rowQueue{head: noRow, tail: noRow})
}

// storeRows stores rows that are in no queue yet, and returns the index of the first.
func (q *rowQueues) storeRows(columns []*value.Vector, times []int64) (int32, error) {
	first, n := len(q.next), columns[0].Len()
	for i, column := range columns {
		if err := q.columns[i].Append(column); err != nil {
			return 0, err
		}
	}
	q.next = slices.Grow(q.next, n)[:first+n]
	q.times = append(q.times, times...)
	return int32(first), nil
}

// push puts a stored row at the end of a key's queue.
func (q *rowQueues) push(key, row int32) {
	k := &q.keys[key]
	empty := (k.size - 1) >> 31 // a mask, since a branch would often be mispredicted
	q.next[k.tail^(k.tail^row)&empty], q.next[row] = row, noRow
	k.head, k.tail, k.size = k.head^(k.head^row)&empty, row, k.size+1
	q.liveCount++
}

// pop drops the first row of a non-empty queue, and returns it.
func (q *rowQueues) pop(key int32) int32 {
	row := q.keys[key].head
	q.skipTo(key, q.next[row], 1)
	return row
}

// skipTo drops the n rows of a queue that precede row.
func (q *rowQueues) skipTo(key, row, n int32) {
	k := &q.keys[key]
	k.head, k.size, q.liveCount = row, k.size-n, q.liveCount-int(n)
}

func (q *rowQueues) clear(key int32) {
	q.liveCount -= int(q.keys[key].size)
	q.keys[key] = rowQueue{head: noRow, tail: noRow}
}

// pushOrReplace pushes a row, which replaces the key's other rows unless keepAll is set.
func (q *rowQueues) pushOrReplace(key, row int32, keepAll bool) {
	if !keepAll {
		q.clear(key)
	}
	q.push(key, row)
}

// listRows returns the rows of every queue, in key order.
func (q *rowQueues) listRows() []int32 {
	rows := make([]int32, 0, q.liveCount)
	for _, k := range q.keys {
		for row := k.head; row != noRow; row = q.next[row] {
			rows = append(rows, row)
		}
	}
	return rows
}

// relink rebuilds the queues from their sizes, over rows that are in key order.
func (q *rowQueues) relink() {
	q.next = slices.Grow(q.next[:0], q.liveCount)[:q.liveCount]
	for row := range q.next {
		q.next[row] = int32(row + 1)
	}
	var offset int32
	for key, k := range q.keys {
		if q.keys[key] = (rowQueue{noRow, noRow, 0}); k.size > 0 {
			q.keys[key], q.next[offset+k.size-1] = rowQueue{offset, offset + k.size - 1, k.size}, noRow
			offset += k.size
		}
	}
}

// compact frees the dropped rows, once they are enough to amortize moving the others.
func (q *rowQueues) compact() error {
	if len(q.next)-q.liveCount <= q.liveCount+len(q.keys)/2+maxDeadRows {
		return nil
	}
	rows := q.listRows()
	kept, times, due := takeRows(q.columns, rows), takeLongs(q.times, rows), q.takeDeadlines(rows)
	if q.deadlines = due; len(q.next) > 8*maxDeadRows {
		// This releases the capacity that a backlog allocated.
		q.columns, q.times, q.next = kept, times, nil
	} else {
		q.times = append(q.times[:0], times...)
		for i, column := range q.columns {
			column.Resize(0)
			if err := column.Append(kept[i]); err != nil {
				return err
			}
		}
	}
	q.relink()
	return nil
}

func (q *rowQueues) takeDeadlines(rows []int32) []int64 {
	if len(q.deadlines) == 0 {
		return nil
	}
	return takeLongs(q.deadlines, rows)
}

func (q *rowQueues) save(e *value.Encoder) {
	rows, sizes := q.listRows(), make([]int32, len(q.keys))
	for key, k := range q.keys {
		sizes[key] = k.size
	}
	value.EncodeSlice(e, sizes)
	value.EncodeSlice(e, takeLongs(q.times, rows))
	value.EncodeSlice(e, q.takeDeadlines(rows))
	e.Table(value.TableOf(q.schema.Names, takeRows(q.columns, rows)))
}

// load reads the queues of an engine with keyCount keys.
func (q *rowQueues) load(d *value.Decoder, keyCount int) {
	sizes, times, due, saved := value.DecodeSlice[int32](d), value.DecodeSlice[int64](d), value.DecodeSlice[int64](d), d.Table()
	queues, total := make([]rowQueue, len(sizes)), 0
	for key, size := range sizes {
		queues[key].size = size
		total += int(size)
	}
	isConsistent := total == len(times) && total == saved.Len() && (len(due) == 0 || len(due) == total)
	if d.Require(isConsistent && len(sizes) <= keyCount && allInRange(sizes, total+1), "invalid rows of a join") {
		q.columns, q.times, q.deadlines, q.keys, q.liveCount = conformColumnsByName(saved, q.schema), times, due, queues, total
		q.relink()
	}
}
