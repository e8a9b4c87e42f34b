package metric

import (
	"slices"

	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/value"
)

// rowBuffer retains the rows of each group, for functions that have no kernel.
type rowBuffer struct {
	inputWidth   int   // of the input
	columns      []int // the indexes of the retained input columns
	rows         *value.Table
	groupRows    [][]int32 // by group: the indexes of its rows in rows
	liveRowCount int
}

func newRowBuffer(input value.Schema, columns []int) *rowBuffer {
	names := make([]string, len(columns))
	for i, index := range columns {
		names[i] = input.Names[index]
	}
	return &rowBuffer{inputWidth: len(input.Names), columns: columns, rows: value.TableOf(names, input.Empty().Pick(columns))}
}

func (b *rowBuffer) add(rows *value.Table, g kernel.Groups) error {
	first := int32(b.rows.Len())
	if err := b.rows.Append(value.TableOf(b.rows.Names(), rows.Pick(b.columns))); err != nil {
		return err
	}
	if grow := g.Count - len(b.groupRows); grow > 0 {
		b.groupRows = append(b.groupRows, make([][]int32, grow)...)
	}
	for i := range rows.Len() {
		var id int32
		if g.IDs != nil {
			id = g.IDs[i]
		}
		b.groupRows[id] = append(b.groupRows[id], first+int32(i))
	}
	b.liveRowCount += rows.Len()
	return nil
}

// take returns the rows of groups as input columns, with the groups renumbered by their index in groups.
func (b *rowBuffer) take(groups []int32) ([]*value.Vector, kernel.Groups) {
	rows, ids := []int32{}, []int32{}
	for i, group := range groups {
		if int(group) < len(b.groupRows) {
			rows = append(rows, b.groupRows[group]...)
		}
		for len(ids) < len(rows) {
			ids = append(ids, int32(i))
		}
	}
	input := make([]*value.Vector, b.inputWidth)
	for i, column := range b.rows.Take(rows).Columns() {
		input[b.columns[i]] = column
	}
	return input, kernel.Groups{IDs: ids, Count: len(groups)}
}

func (b *rowBuffer) reset(groups []int32) {
	for _, group := range groups {
		if int(group) < len(b.groupRows) {
			b.liveRowCount -= len(b.groupRows[group])
			b.groupRows[group] = b.groupRows[group][:0]
		}
	}
	// Compaction visits every group, so it is deferred until the dead rows amortize that cost.
	if b.rows.Len() > 2*b.liveRowCount+len(b.groupRows)+1024 {
		b.compact()
	}
}

func (b *rowBuffer) compact() {
	b.rows = b.rows.Take(slices.Concat(b.groupRows...))
	var next int32
	for _, members := range b.groupRows {
		for i := range members {
			members[i] = next
			next++
		}
	}
}

// Save writes the rows of every group.
func (b *rowBuffer) Save(e *value.Encoder) {
	b.compact()
	sizes := make([]int32, len(b.groupRows))
	for i, members := range b.groupRows {
		sizes[i] = int32(len(members))
	}
	e.Table(b.rows)
	value.EncodeSlice(e, sizes)
}

// Load reads what Save wrote.
func (b *rowBuffer) Load(d *value.Decoder) {
	rows, sizes := d.Table(), value.DecodeSlice[int32](d)
	if d.Err() != nil || !d.Require(slices.Equal(rows.Schema().Types, b.rows.Schema().Types), "columns of buffered rows") {
		return
	}
	members, liveRowCount := make([][]int32, len(sizes)), 0
	for i, size := range sizes {
		if !d.Require(size >= 0 && liveRowCount+int(size) <= rows.Len(), "size of a buffered group") {
			return
		}
		members[i] = value.RowRange(liveRowCount, liveRowCount+int(size))
		liveRowCount += int(size)
	}
	b.rows, b.groupRows, b.liveRowCount = rows, members, liveRowCount
}
