package aggregate

import "github.com/dosh-db/dosh/runtime/value"

// selectedRow is the rank and index of the selected row among rowCount rows. Its memory layout is stored.
type selectedRow struct {
	rank            uint64 // 0 if no row was selected
	index, rowCount int64
}

// selectedItem is a selectedRow with its element. Its memory layout is stored.
type selectedItem[I Item] struct {
	selectedRow
	item I
}

// RowSelector selects the row with the highest rank.
type RowSelector struct {
	// Rank returns the ranks of the rows of the first column in a new slice, with 0 for those that cannot be selected.
	// If it is nil, all ranks are equal.
	Rank func(*value.Vector) []uint64
	// Latest breaks a tie in favour of the later row.
	Latest bool
	// MaxDistance, if positive, is the maximum number of rows after the selected one.
	MaxDistance int
}

// RankNonNull assigns rank 1 to the rows that are neither NULL nor equal to except.
func RankNonNull(except value.Value) func(*value.Vector) []uint64 {
	return func(v *value.Vector) []uint64 {
		ranks := make([]uint64, v.Len())
		for i, isNull := range v.NullMask() {
			ranks[i] = uint64(1 - isNull)
		}
		for i := 0; i < len(ranks) && !except.IsNull(); i++ {
			if ranks[i] != 0 && value.Compare(v.At(i), except) == 0 {
				ranks[i] = 0
			}
		}
		return ranks
	}
}

// Rank ranks the rows of a column of numbers or times by their values.
func (d Direction) Rank(v *value.Vector) []uint64 {
	keys := Keys(v)
	for i, key := range keys {
		keys[i] = d.ApplyDirection(key)
	}
	return keys
}

// Element is the selected row's element of the last column, whose type is t.
func (p RowSelector) Element(t value.Type) Statistic {
	if HasExactKeys(t) {
		return newElementSelector[uint64](p, t)
	}
	return newElementSelector[value.Value](p, t)
}

// Position is the index of the selected row, or -1.
func (p RowSelector) Position() Statistic {
	return &monoid[selectedRow]{
		typ: value.Int,
		lift: func(columns []*value.Vector, out []selectedRow) {
			for i, rank := range p.Rank(columns[0]) {
				out[i] = selectedRow{rank: rank, rowCount: 1}
			}
		},
		combine: func(out, a, b *selectedRow) { *out = a.combine(*b, p.prefersLater(*a, *b)) },
		finish: finishAs(value.Int, func(s selectedRow) int32 {
			if s.rank == 0 {
				return -1
			}
			return int32(s.index)
		}),
	}
}

func (p RowSelector) prefersLater(a, b selectedRow) bool {
	return b.rank > a.rank || b.rank == a.rank && p.Latest
}

func (a selectedRow) combine(b selectedRow, later bool) selectedRow {
	if later {
		return selectedRow{b.rank, a.rowCount + b.index, a.rowCount + b.rowCount}
	}
	return selectedRow{a.rank, a.index, a.rowCount + b.rowCount}
}

func combineSelectedItems[I Item](out, a, b *selectedItem[I], later bool) {
	out.selectedRow, out.item = a.combine(b.selectedRow, later), choosePointer(later, b, a).item
}

func newElementSelector[I Item](p RowSelector, t value.Type) *monoid[selectedItem[I]] {
	return &monoid[selectedItem[I]]{
		typ: t,
		lift: func(columns []*value.Vector, out []selectedItem[I]) {
			for i, item := range Items[I](columns[len(columns)-1]) {
				out[i] = selectedItem[I]{selectedRow{rank: 1, rowCount: 1}, item}
			}
			if p.Rank != nil {
				for i, rank := range p.Rank(columns[0]) {
					out[i].rank = rank
				}
			}
		},
		combine: func(out, a, b *selectedItem[I]) {
			combineSelectedItems(out, a, b, p.prefersLater(a.selectedRow, b.selectedRow))
		},
		add: func(states []selectedItem[I], ids []int32, columns []*value.Vector) {
			addSelections(p, states, ids, columns)
		},
		finish: func(summaries []selectedItem[I]) *value.Vector {
			items := make([]I, len(summaries))
			for i, s := range summaries {
				if s.rank != 0 && (p.MaxDistance <= 0 || s.rowCount-s.index-1 <= int64(p.MaxDistance)) {
					items[i] = s.item
				}
			}
			return FromItems(t, items)
		},
	}
}

// addSelections reads an element only if it is selected.
func addSelections[I Item](p RowSelector, states []selectedItem[I], ids []int32, columns []*value.Vector) {
	var ranks []uint64
	if p.Rank != nil {
		ranks = p.Rank(columns[0])
	}
	item := newItemReader[I](columns[len(columns)-1])
	for i := range columns[0].Len() {
		s, candidate := &states[0], selectedRow{rank: 1}
		if ids != nil {
			s = &states[ids[i]]
		}
		if ranks != nil {
			candidate.rank = ranks[i]
		}
		if p.prefersLater(s.selectedRow, candidate) {
			s.rank, s.index, s.item = candidate.rank, s.rowCount, item(i)
		}
		s.rowCount++
	}
}

func newItemReader[I Item](v *value.Vector) func(i int) I {
	if read, ok := any(v.At).(func(int) I); ok {
		return read
	}
	items := Items[I](v)
	return func(i int) I { return items[i] }
}

// newComparingMonoid selects the highest or lowest of elements that have no keys, such as text.
func newComparingMonoid(d Direction, latest bool, t value.Type) *monoid[selectedItem[value.Value]] {
	p := RowSelector{Rank: RankNonNull(value.Null()), Latest: latest}
	m := newElementSelector[value.Value](p, t)
	m.add = nil
	m.combine = func(out, a, b *selectedItem[value.Value]) {
		later := p.prefersLater(a.selectedRow, b.selectedRow)
		if a.rank != 0 && b.rank != 0 {
			if order := value.Compare(b.item, a.item); order != 0 {
				later = order > 0 == (d == Highest)
			}
		}
		combineSelectedItems(out, a, b, later)
	}
	return m
}

// Position is the index of the highest or lowest element of a column of type t, or -1.
func (d Direction) Position(t value.Type, latest bool) Statistic {
	if HasExactKeys(t) {
		return RowSelector{Rank: d.Rank, Latest: latest}.Position()
	}
	m := newComparingMonoid(d, latest, t)
	positions := RowSelector{}.Position().(*monoid[selectedRow])
	m.typ = positions.typ
	m.finish = func(summaries []selectedItem[value.Value]) *value.Vector {
		return positions.finish(mapSlice(summaries, func(s selectedItem[value.Value]) selectedRow { return s.selectedRow }))
	}
	return m
}
