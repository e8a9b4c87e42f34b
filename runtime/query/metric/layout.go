package metric

import (
	"slices"

	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/value"
)

// Layout lists the rows of each group, in their order.
type Layout struct {
	// Rows holds the rows, sorted by group. It is nil if they are already sorted.
	Rows []int32
	// Starts holds the start index of each group, followed by the row count.
	Starts []int32
}

// NewLayout sorts n rows by group.
func NewLayout(g kernel.Groups, n int) Layout {
	starts := make([]int32, g.Count+1)
	if g.IDs == nil {
		for i := 1; i < len(starts); i++ {
			starts[i] = int32(n)
		}
		return Layout{Starts: starts}
	}
	for _, id := range g.IDs {
		starts[id+1]++
	}
	for i := 1; i < len(starts); i++ {
		starts[i] += starts[i-1]
	}
	if slices.IsSorted(g.IDs) {
		return Layout{Starts: starts}
	}
	rows, next := make([]int32, n), slices.Clone(starts)
	for row, id := range g.IDs {
		rows[next[id]] = int32(row)
		next[id]++
	}
	return Layout{rows, starts}
}

// GroupSize returns the number of rows in a group.
func (l Layout) GroupSize(group int) int { return int(l.Starts[group+1] - l.Starts[group]) }

// Gather returns v with its rows sorted by group.
func (l Layout) Gather(v *value.Vector) *value.Vector {
	if l.Rows == nil {
		return v
	}
	return v.Take(l.Rows)
}

// SliceGroup returns one group's part of a gathered column.
func (l Layout) SliceGroup(gathered *value.Vector, group int) *value.Vector {
	return gathered.Slice(int(l.Starts[group]), int(l.Starts[group+1]))
}

// Scatter is the inverse of Gather.
func (l Layout) Scatter(gathered *value.Vector) *value.Vector {
	if l.Rows == nil {
		return gathered
	}
	inverse := make([]int32, len(l.Rows))
	for i, row := range l.Rows {
		inverse[row] = int32(i)
	}
	return gathered.Take(inverse)
}

// Column is the result of one output for all the rows.
type Column struct {
	// Values has an element for each group if PerGroup is set, else for each row.
	Values   *value.Vector
	PerGroup bool
	// Ragged is set if each group has a vector of another length than the group, from a function that is not an aggregate.
	Ragged bool
}

// ExpandToRows returns the column with an element for each of n rows.
func (c Column) ExpandToRows(g kernel.Groups, n int) *value.Vector {
	switch {
	case !c.PerGroup:
		return c.Values
	case g.IDs == nil:
		return c.Values.Take(make([]int32, n))
	default:
		return c.Values.Take(g.IDs)
	}
}

// PackByGroup returns the column with an element for each group, which is an array
// where the group has a value for each row.
func (c Column) PackByGroup(g kernel.Groups) *value.Vector {
	if c.PerGroup {
		return c.Values
	}
	layout := NewLayout(g, c.Values.Len())
	gathered, rows := layout.Gather(c.Values), make([]value.Value, g.Count)
	for i := range rows {
		rows[i] = layout.SliceGroup(gathered, i).Value()
	}
	if gathered.Type().Storage() == value.StoreValue {
		return value.Tuple(rows...)
	}
	return kernel.Ragged(gathered.Type(), rows)
}

// Concat concatenates vectors, in their common type.
func Concat(parts []*value.Vector) (*value.Vector, error) {
	if len(parts) == 1 {
		return parts[0], nil
	}
	t, total := value.Void, 0
	for _, part := range parts {
		if total += part.Len(); part.Type() != t {
			var ok bool
			if t, ok = value.CommonType(t, part.Type()); !ok {
				t = value.Any
			}
		}
	}
	out := value.NewVector(t, total)
	for _, part := range parts {
		if err := out.Append(part); err != nil {
			return nil, err
		}
	}
	return out, nil
}
