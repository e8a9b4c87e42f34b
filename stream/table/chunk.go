package table

import (
	"sync/atomic"
	"time"

	"github.com/dosh-db/dosh/runtime/value"
)

// chunk is consecutive appends in memory. A large batch is a chunk of its own, uncopied. Small ones are copied into a
// chunk with spare capacity, which readers share without a lock: they read only the first appendCount appends, and the
// writer only writes beyond those.
type chunk struct {
	offset      int64
	columns     []*value.Vector // trailing columns may be missing, and those that the reader did not select are nil
	ends        []int32
	seqs        []Seq
	appendCount atomic.Int32

	bytes    int64     // approximate memory use
	sealedAt time.Time // when retention first found it closed
}

// rowCount returns the number of rows that can be read.
func (c *chunk) rowCount() int {
	if n := c.appendCount.Load(); n > 0 {
		return int(c.ends[n-1])
	}
	return 0
}

func (c *chunk) end() int64 { return c.offset + int64(c.rowCount()) }

// newChunk returns an empty chunk with capacity for maxAppends appends.
func newChunk(offset int64, maxAppends int) *chunk {
	const bytesPerAppend = 12
	return &chunk{offset: offset, ends: make([]int32, maxAppends), seqs: make([]Seq, maxAppends), bytes: bytesPerAppend * int64(maxAppends)}
}

// publish makes b visible to readers. Its rows are already in the columns, from startRow on.
func (c *chunk) publish(b *batch, startRow int) {
	appendCount := int(c.appendCount.Load())
	for i := range b.appendCount() {
		c.ends[appendCount], c.seqs[appendCount] = int32(startRow)+b.end(i), b.seq+Seq(i)
		appendCount++
	}
	c.appendCount.Store(int32(appendCount))
}

// copyRows copies the rows of b to the columns from startRow on, and returns the bytes that they reference outside the columns.
func (c *chunk) copyRows(b *batch, startRow int) (referencedBytes int64) {
	for i, to := range c.columns {
		if i >= len(b.columns) {
			break // the rest are null already
		}
		switch from := b.columns[i]; to.Type().Storage() {
		case value.StoreFloat64:
			copyItems[float64](to, from, startRow)
		case value.StoreInt64:
			copyItems[int64](to, from, startRow)
		case value.StoreInt32:
			copyItems[int32](to, from, startRow)
		case value.StoreInt8:
			copyItems[int8](to, from, startRow)
		case value.StoreWide:
			copyItems[value.Wide](to, from, startRow)
		case value.StoreSymbol:
			copySymbols(to, from, startRow)
		case value.StoreString:
			copyItems[string](to, from, startRow)
			referencedBytes += estimateReferencedBytes(from)
		case value.StoreValue:
			copyItems[value.Value](to, from, startRow)
			referencedBytes += estimateReferencedBytes(from)
		}
	}
	return referencedBytes
}

func copyItems[T value.Elem](to, from *value.Vector, startRow int) {
	if items := value.Data[T](from); len(items) == 1 {
		value.Data[T](to)[startRow] = items[0]
	} else {
		copy(value.Data[T](to)[startRow:], items)
	}
}

func copySymbols(to, from *value.Vector, startRow int) {
	if to.Symbols() == from.Symbols() {
		copyItems[int32](to, from, startRow)
		return
	}
	codes, names := value.Data[int32](to)[startRow:], from.Symbols().Names()
	for i, code := range value.Data[int32](from) {
		codes[i] = to.Symbols().Code(names[code])
	}
}

// estimateColumnBytes returns the approximate memory use of a column.
func estimateColumnBytes(v *value.Vector) int64 {
	widths := [...]int64{
		value.StoreInt8: 1, value.StoreInt32: 4, value.StoreSymbol: 4, value.StoreInt64: 8,
		value.StoreFloat64: 8, value.StoreString: 16, value.StoreWide: 16, value.StoreValue: 24,
	}
	return widths[v.Type().Storage()]*int64(v.Len()) + estimateReferencedBytes(v)
}

func estimateReferencedBytes(v *value.Vector) (n int64) {
	const vectorBytes = 64
	if storage := v.Type().Storage(); storage == value.StoreString {
		for _, text := range value.Data[string](v) {
			n += int64(len(text))
		}
	} else if storage == value.StoreValue {
		for _, item := range value.Data[value.Value](v) {
			if inner := item.Vector(); inner != nil && value.CheckNesting(item) == nil {
				n += vectorBytes + estimateColumnBytes(inner)
			} else if item.IsScalar() && item.Type().IsText() {
				n += int64(len(item.Text()))
			}
		}
	}
	return n
}

// selectColumns returns rows lo to hi of the columns at indexes, with nulls for those that were added to the table later.
func selectColumns(columns []*value.Vector, indexes []int, types []value.Type, lo, hi int) []*value.Vector {
	out := make([]*value.Vector, len(indexes))
	for i, index := range indexes {
		if index < len(columns) {
			out[i] = columns[index].Slice(lo, hi)
		} else {
			out[i] = value.Nulls(types[index], hi-lo)
		}
	}
	return out
}
