package metric

import (
	"cmp"
	"fmt"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/value"
)

// lookbackKernel is the kernel of a template that calls a function for each row, with the group's earlier rows or results.
type lookbackKernel struct {
	typ value.Type
	// prototypes holds an empty vector of the type of each column of a lookbackBuffer.
	prototypes []*value.Vector
	buffers    []lookbackBuffer
	// computeRow returns the result of a row, and updates the buffer of its group.
	computeRow func(th *interp.Thread, lookback *lookbackBuffer, row []value.Value) (value.Value, error)
}

// lookbackBuffer is a group's latest rows, oldest first.
type lookbackBuffer struct {
	columns []*value.Vector
	// start is the number of leading rows that are no longer needed.
	start int
	// firstTime is the time of the group's first row.
	firstTime int64
}

func (t *lookbackBuffer) len() int { return t.columns[0].Len() - t.start }

func (t *lookbackBuffer) push(row ...value.Value) error {
	if size := t.columns[0].Len(); t.start > 8 && t.start > size/2 {
		rest := value.RowRange(t.start, size)
		for i, column := range t.columns {
			t.columns[i] = column.Take(rest)
		}
		t.start = 0
	}
	for i, column := range t.columns {
		if err := column.Push(row[i]); err != nil {
			for _, done := range t.columns[:i] {
				done.Resize(column.Len())
			}
			return err
		}
	}
	return nil
}

// keepLast drops all but the last n rows.
func (t *lookbackBuffer) keepLast(n int) { t.start += max(t.len()-n, 0) }

// keepAfter drops the rows whose time, in the first column, is not after start.
func (t *lookbackBuffer) keepAfter(start int64) {
	for t.len() > 0 && t.columns[0].At(t.start).RawLong() <= start {
		t.start++
	}
}

// getLast returns the last row's element in a column.
func (t *lookbackBuffer) getLast(column int) value.Value {
	return t.columns[column].At(t.columns[column].Len() - 1)
}

// getWindow returns the first n rows of the columns from firstColumn on.
func (t *lookbackBuffer) getWindow(firstColumn, n int) []value.Value {
	args := make([]value.Value, 0, len(t.columns)+1)
	for _, column := range t.columns[firstColumn:] {
		args = append(args, column.Slice(t.start, t.start+n).Value())
	}
	return args
}

func (h *lookbackKernel) Type() value.Type { return h.typ }

// Step is never called, because a lookbackKernel is a scriptKernel.
func (h *lookbackKernel) Step(kernel.Groups, []*value.Vector) *value.Vector {
	panic("Step called on a script kernel, which requires a thread")
}

func (h *lookbackKernel) getBuffer(group int32) *lookbackBuffer {
	t := &h.buffers[group]
	if t.columns == nil {
		for _, prototype := range h.prototypes {
			t.columns = append(t.columns, prototype.Empty())
		}
	}
	return t
}

func (h *lookbackKernel) stepOnThread(th *interp.Thread, g kernel.Groups, columns []*value.Vector) (*value.Vector, error) {
	h.buffers = append(h.buffers, make([]lookbackBuffer, max(g.Count-len(h.buffers), 0))...)
	out, row := value.NewVector(h.typ, columns[0].Len()), make([]value.Value, len(columns))
	for i, group := range g.RowIDs(columns[0].Len()) {
		for j, column := range columns {
			row[j] = column.At(i)
		}
		x, err := h.computeRow(th, h.getBuffer(group), row)
		if err == nil && h.typ.IsInteger() && !x.IsNull() && x.Double() != float64(x.Long()) {
			err = fmt.Errorf("expected the function to return %s, actual %s; cast its result to one type", h.typ, value.Describe(x))
		}
		if err == nil {
			err = cmp.Or(out.Push(x), th.Interrupted())
		}
		if err != nil {
			return nil, err
		}
	}
	return out, nil
}

func (h *lookbackKernel) Reset(groups []int32) {
	for _, group := range groups {
		if int(group) < len(h.buffers) {
			h.buffers[group] = lookbackBuffer{}
		}
	}
}

// Save concatenates the buffers, so that a symbol dictionary is written once.
func (h *lookbackKernel) Save(e *value.Encoder) {
	sizes, firstTimes := make([]int32, len(h.buffers)), make([]int64, len(h.buffers))
	for i, t := range h.buffers {
		if t.columns != nil {
			sizes[i], firstTimes[i] = int32(t.len()), t.firstTime
		}
	}
	value.EncodeSlice(e, sizes)
	value.EncodeSlice(e, firstTimes)
	for c, prototype := range h.prototypes {
		all := prototype.Empty()
		for _, t := range h.buffers {
			if t.columns != nil {
				e.Fail(all.Append(t.columns[c].Slice(t.start, t.columns[c].Len())))
			}
		}
		e.Vector(all)
	}
}

func (h *lookbackKernel) Load(d *value.Decoder) {
	sizes, firstTimes := value.DecodeSlice[int32](d), value.DecodeSlice[int64](d)
	h.buffers = make([]lookbackBuffer, len(sizes))
	for _, prototype := range h.prototypes {
		all, from := d.Vector(), 0
		for i, size := range sizes {
			if !d.Require(all.Type() == prototype.Type() && len(firstTimes) == len(sizes) && size >= 0 && from+int(size) <= all.Len(), "lookback rows") {
				return
			}
			t := &h.buffers[i]
			t.columns, t.firstTime, from = append(t.columns, all.Slice(from, from+int(size))), firstTimes[i], from+int(size)
		}
	}
}
