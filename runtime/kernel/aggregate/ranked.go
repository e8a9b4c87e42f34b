package aggregate

import (
	"math"

	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/value"
)

// Ties says which of several rows of equal rank are among the top ones.
type Ties uint8

// The ways to break a tie.
const (
	Oldest Ties = iota
	Newest
	AllTied
)

// Top selects the top-ranked rows of a window. A row with a NULL rank is never selected.
type Top struct {
	// Count is the number of rows, unless a positive fraction of the window is given.
	Count     int
	Fraction  float64
	Direction Direction
	Ties      Ties
	// IsUnbounded guarantees that no row leaves the window, so the rows outside the top can be deleted.
	IsUnbounded bool
}

// treapNode is a row in a treap, best first. Node 0 is the nil node. Its memory layout is stored, as is that of treap.
type treapNode struct {
	rank        uint64
	row         int64
	left, right int32
	size        int32
	next        int32 // the next row of the group, or the next free node
}

type treap struct {
	rows                 int64
	root, oldest, newest int32
	_                    int32
}

// rankedSlider keeps each window in a treap whose nodes summarize their subtrees, so that a row costs O(log window) for
// any number of top rows.
type rankedSlider[S any] struct {
	*monoid[S]
	top                            Top
	trees                          States[treap]
	nodes                          []treapNode
	rowSummaries, subtreeSummaries []S // by node: the summary of its row, and of its subtree
	buffer                         []S
}

func (m *monoid[S]) Ranked(top Top) Slider {
	return &rankedSlider[S]{monoid: m, top: top, nodes: make([]treapNode, 1), rowSummaries: make([]S, 1), subtreeSummaries: make([]S, 1)}
}

func (r *rankedSlider[S]) Slide(groups kernel.Groups, sizes []int32, columns []*value.Vector) *value.Vector {
	last := len(columns) - 1
	trees, ranks := r.trees.Grow(groups.Count), r.top.Direction.Rank(columns[last])
	out := r.summarizeRows(&r.buffer, columns[:last])
	for i, id := range groups.RowIDs(len(out)) {
		t := &trees[id]
		r.foldFirst(&out[i], t.root, r.advanceWindow(t, ranks[i], out[i], sizes[i]))
	}
	return r.finish(out)
}

// advanceWindow advances a window by one row, and returns the number of top rows.
func (r *rankedSlider[S]) advanceWindow(t *treap, rank uint64, summary S, size int32) int32 {
	t.rows++
	for t.oldest != 0 && r.nodes[t.oldest].row <= t.rows-int64(size) {
		expired := t.oldest
		t.oldest = r.nodes[expired].next
		t.root = r.remove(t.root, expired)
	}
	count := int32(min(r.top.Count, math.MaxInt32))
	if r.top.Fraction > 0 {
		count = max(1, int32(float64(size)*r.top.Fraction))
	}
	isBelowTop := r.top.IsUnbounded && r.nodes[t.root].size >= count && rank < r.nodes[r.findNth(t.root, count)].rank
	if rank != 0 && !isBelowTop {
		r.insertRow(t, rank, summary)
	}
	count = min(count, r.nodes[t.root].size)
	if r.top.Ties == AllTied && count > 0 {
		count = r.countAtLeast(t.root, r.nodes[r.findNth(t.root, count)].rank)
	}
	for r.top.IsUnbounded && r.nodes[t.root].size > count {
		t.root = r.remove(t.root, r.findNth(t.root, count+1))
	}
	return count
}

func (r *rankedSlider[S]) insertRow(t *treap, rank uint64, summary S) {
	id := r.nodes[0].next
	if id == 0 {
		id = int32(len(r.nodes))
		r.nodes, r.rowSummaries, r.subtreeSummaries = append(r.nodes, treapNode{}), append(r.rowSummaries, summary), append(r.subtreeSummaries, summary)
	}
	r.nodes[0].next = r.nodes[id].next
	r.nodes[id], r.rowSummaries[id] = treapNode{rank: rank, row: t.rows}, summary
	t.root = r.insert(t.root, id)
	switch {
	case r.top.IsUnbounded:
	case t.oldest == 0:
		t.oldest = id
	default:
		r.nodes[t.newest].next = id
	}
	t.newest = id
}

func (r *rankedSlider[S]) freeNode(id int32) {
	r.nodes[id] = treapNode{next: r.nodes[0].next}
	r.nodes[0].next = id
}

func (r *rankedSlider[S]) isBefore(a, b int32) bool {
	x, y := &r.nodes[a], &r.nodes[b]
	return x.rank > y.rank || x.rank == y.rank && x.row > y.row == (r.top.Ties == Newest)
}

// computePriority hashes a row's number, so the structure of the treap depends on nothing else.
func (r *rankedSlider[S]) computePriority(id int32) uint64 {
	h := uint64(r.nodes[id].row) * 0x9e3779b97f4a7c15
	return (h ^ h>>32) * 0xd6e8feb86659fd93
}

func (r *rankedSlider[S]) updateSummary(id int32) int32 {
	n, sum := &r.nodes[id], &r.subtreeSummaries[id]
	r.combine(sum, &r.subtreeSummaries[n.left], &r.rowSummaries[id])
	r.combine(sum, sum, &r.subtreeSummaries[n.right])
	n.size = r.nodes[n.left].size + 1 + r.nodes[n.right].size
	return id
}

func (r *rankedSlider[S]) insert(root, id int32) int32 {
	switch n := &r.nodes[root]; {
	case root == 0 || r.computePriority(id) > r.computePriority(root):
		r.nodes[id].left, r.nodes[id].right = r.split(root, id)
		root = id
	case r.isBefore(id, root):
		n.left = r.insert(n.left, id)
	default:
		n.right = r.insert(n.right, id)
	}
	return r.updateSummary(root)
}

func (r *rankedSlider[S]) split(root, id int32) (before, after int32) {
	switch n := &r.nodes[root]; {
	case root == 0:
		return 0, 0
	case r.isBefore(root, id):
		n.right, after = r.split(n.right, id)
		return r.updateSummary(root), after
	default:
		before, n.left = r.split(n.left, id)
		return before, r.updateSummary(root)
	}
}

func (r *rankedSlider[S]) remove(root, id int32) int32 {
	switch n := &r.nodes[root]; {
	case root == id:
		root = r.merge(n.left, n.right)
		r.freeNode(id)
		return root
	case r.isBefore(id, root):
		n.left = r.remove(n.left, id)
	default:
		n.right = r.remove(n.right, id)
	}
	return r.updateSummary(root)
}

func (r *rankedSlider[S]) merge(a, b int32) int32 {
	switch {
	case a == 0 || b == 0:
		return a + b
	case r.computePriority(a) > r.computePriority(b):
		r.nodes[a].right = r.merge(r.nodes[a].right, b)
		return r.updateSummary(a)
	default:
		r.nodes[b].left = r.merge(a, r.nodes[b].left)
		return r.updateSummary(b)
	}
}

// findNth returns the node at a position that exists, counted from 1.
func (r *rankedSlider[S]) findNth(root, position int32) int32 {
	for {
		n := &r.nodes[root]
		switch ownPosition := r.nodes[n.left].size + 1; {
		case position < ownPosition:
			root = n.left
		case position > ownPosition:
			root, position = n.right, position-ownPosition
		default:
			return root
		}
	}
}

func (r *rankedSlider[S]) countAtLeast(root int32, rank uint64) (count int32) {
	for root != 0 {
		n := &r.nodes[root]
		if root = n.left; n.rank >= rank {
			root, count = n.right, count+r.nodes[n.left].size+1
		}
	}
	return count
}

func (r *rankedSlider[S]) foldFirst(sum *S, root, count int32) {
	*sum = r.subtreeSummaries[0]
	for count > 0 {
		n := &r.nodes[root]
		ownPosition := r.nodes[n.left].size + 1
		if count < ownPosition {
			root = n.left
			continue
		}
		r.combine(sum, sum, &r.subtreeSummaries[n.left])
		r.combine(sum, sum, &r.rowSummaries[root])
		root, count = n.right, count-ownPosition
	}
}

func (r *rankedSlider[S]) Reset(groups []int32) {
	for _, group := range groups {
		if int(group) < len(r.trees.items) {
			t := &r.trees.items[group]
			for t.root != 0 {
				t.root = r.remove(t.root, t.root)
			}
			*t = treap{}
		}
	}
}

func (r *rankedSlider[S]) Save(e *value.Encoder) {
	r.trees.Save(e)
	Encode(e, r.nodes)
	Encode(e, r.rowSummaries)
	Encode(e, r.subtreeSummaries)
}

func (r *rankedSlider[S]) Load(d *value.Decoder) {
	r.trees.Load(d)
	r.nodes, r.rowSummaries, r.subtreeSummaries = Decode[treapNode](d), Decode[S](d), Decode[S](d)
	d.Require(len(r.nodes) > 0 && len(r.rowSummaries) == len(r.nodes) &&
		len(r.subtreeSummaries) == len(r.nodes), "the ranked rows do not match their summaries")
}

// topLister is a ranked window that returns its top rows instead of aggregating them.
type topLister struct{ *rankedSlider[float64] }

// NewLister returns an array vector of DOUBLE: for each window the numbers of the first column in its top rows, best
// first, as the second column ranks them.
func (top Top) NewLister() Slider {
	m := &monoid[float64]{typ: value.Double.ArrayOf(), combine: func(_, _, _ *float64) {}}
	return topLister{m.Ranked(top).(*rankedSlider[float64])}
}

func (l topLister) Slide(groups kernel.Groups, sizes []int32, columns []*value.Vector) *value.Vector {
	trees, xs, ranks := l.trees.Grow(groups.Count), columns[0].Doubles(), l.top.Direction.Rank(columns[1])
	rows := make([]value.Value, len(xs))
	for i, id := range groups.RowIDs(len(xs)) {
		t := &trees[id]
		list := make([]float64, l.advanceWindow(t, ranks[i], xs[i], sizes[i]))
		for j := range list {
			list[j] = l.rowSummaries[l.findNth(t.root, int32(j+1))]
		}
		rows[i] = value.Keep(value.Of(value.Double, list).Value())
	}
	return value.Of(l.typ, rows)
}
