package aggregate

import (
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/value"
)

// fold keeps one summary per group, for both the aggregate and the cumulative form.
type fold[S any] struct {
	*monoid[S]
	States[S]
	buffer []S
}

func (m *monoid[S]) Aggregate() kernel.Aggregate { return &fold[S]{monoid: m} }
func (m *monoid[S]) Running() kernel.Series      { return &fold[S]{monoid: m} }

func (f *fold[S]) Add(groups kernel.Groups, columns []*value.Vector) {
	if f.add != nil {
		f.add(f.Grow(groups.Count), groups.IDs, columns)
		return
	}
	forEachChunk(groups, columns, func(groups kernel.Groups, columns []*value.Vector) {
		states, rows := f.Grow(groups.Count), f.summarizeRows(&f.buffer, columns)
		for i, id := range groups.RowIDs(len(rows)) {
			f.combine(&states[id], &states[id], &rows[i])
		}
	})
}

func (f *fold[S]) Step(groups kernel.Groups, columns []*value.Vector) *value.Vector {
	if f.scan != nil {
		return f.scan(f.Grow(groups.Count), groups.RowIDs(columns[0].Len()), columns)
	}
	return StepInChunks(groups, columns, func(groups kernel.Groups, columns []*value.Vector) *value.Vector {
		states, rows := f.Grow(groups.Count), f.summarizeRows(&f.buffer, columns)
		for i, id := range groups.RowIDs(len(rows)) {
			f.combine(&states[id], &states[id], &rows[i])
			rows[i] = states[id]
		}
		return f.finish(rows)
	})
}

func (f *fold[S]) Results(groups []int32) *value.Vector {
	if len(groups) == 1 && int(groups[0]) < len(f.items) {
		return f.finish(f.items[groups[0]:][:1])
	}
	summaries := make([]S, len(groups))
	for i, group := range groups {
		if int(group) < len(f.items) {
			summaries[i] = f.items[group]
		}
	}
	return f.finish(summaries)
}

func (f *fold[S]) Merge(later kernel.Aggregate, into kernel.Groups) {
	laterStates := later.(*fold[S]).items
	states := f.Grow(into.Count)
	for i := range laterStates {
		group := i
		if into.IDs != nil {
			group = int(into.IDs[i])
		}
		f.combine(&states[group], &states[group], &laterStates[i])
	}
}

// twoStackSlider splits a window in two. Each older row holds the summary from itself to the split, and the newer rows
// share one summary. When no older row remains, the newer rows become the older ones, so each row is combined three
// times in total.
type twoStackSlider[S any] struct {
	*monoid[S]
	rows   Queues[S]
	newer  States[S]
	older  States[int32] // how many rows are before the split
	buffer []S
}

func (m *monoid[S]) Sliding() Slider { return &twoStackSlider[S]{monoid: m} }

func (s *twoStackSlider[S]) Slide(groups kernel.Groups, sizes []int32, columns []*value.Vector) *value.Vector {
	return s.SlideExcept(nil, groups, sizes, columns)
}

func (s *twoStackSlider[S]) SlideExcept(maskedRows []int32, groups kernel.Groups, sizes []int32, columns []*value.Vector) *value.Vector {
	queues, newer, older := s.rows.Grow(groups.Count), s.newer.Grow(groups.Count), s.older.Grow(groups.Count)
	out := s.summarizeRows(&s.buffer, columns)
	var identity S
	for i, id := range groups.RowIDs(len(out)) {
		queue := &queues[id]
		queue.Push(out[i])
		expiredCount := max(queue.Len()-int(sizes[i]), 0)
		queue.Drop(expiredCount)
		rows := queue.Items()
		if older[id] -= int32(expiredCount); older[id] > 0 {
			s.combine(&newer[id], &newer[id], &out[i])
			s.combine(&out[i], &rows[0], &newer[id])
			continue
		}
		for j := len(rows) - 2; j >= 0; j-- {
			s.combine(&rows[j], &rows[j], &rows[j+1])
		}
		out[i], newer[id], older[id] = rows[0], identity, int32(len(rows))
	}
	ResetGroups(out, maskedRows)
	return s.finish(out)
}

func (s *twoStackSlider[S]) components() Components { return Components{&s.rows, &s.newer, &s.older} }
func (s *twoStackSlider[S]) Reset(groups []int32)   { s.components().Reset(groups) }
func (s *twoStackSlider[S]) Save(e *value.Encoder)  { s.components().Save(e) }
func (s *twoStackSlider[S]) Load(d *value.Decoder)  { s.components().Load(d) }

// Component is a component of a kernel's state.
type Component interface {
	Reset(groups []int32)
	Save(e *value.Encoder)
	Load(d *value.Decoder)
}

// Components is the state of a kernel that consists of several components.
type Components []Component

// Reset resets every component.
func (p Components) Reset(groups []int32) {
	for _, component := range p {
		component.Reset(groups)
	}
}

// Save writes every component.
func (p Components) Save(e *value.Encoder) {
	for _, component := range p {
		component.Save(e)
	}
}

// Load reads what Save wrote.
func (p Components) Load(d *value.Decoder) {
	for _, component := range p {
		component.Load(d)
	}
}

// flattened passes the elements of the rows of array vectors to an aggregate.
type flattened struct{ kernel.Aggregate }

// Flattened returns an aggregate of one array vector that treats each element as a row.
func Flattened(inner kernel.Aggregate) kernel.Aggregate { return flattened{inner} }

func (f flattened) Add(groups kernel.Groups, columns []*value.Vector) {
	var ids []int32
	for i, id := range groups.IDs {
		for range columns[0].At(i).Len() {
			ids = append(ids, id)
		}
	}
	f.Aggregate.Add(kernel.Groups{IDs: ids, Count: groups.Count}, []*value.Vector{kernel.FlattenRows(columns[0])})
}
