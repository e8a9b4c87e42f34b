package metric

import (
	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/analysis"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

// nodeGraph holds the nodes of a plan under construction, in topological order and without duplicates.
// The order of the kernel nodes is stored: it numbers the state entries that have equal names.
type nodeGraph struct {
	input value.Schema
	mode  Mode
	// groupColumns is Options.GroupColumns.
	groupColumns int
	nodes        []*node
	nodesByKey   map[string]*node
	constants    []*node
}

func (g *nodeGraph) internNode(key string, n *node) *node {
	if old := g.nodesByKey[key]; old != nil {
		return old
	}
	if g.nodesByKey == nil {
		g.nodesByKey = map[string]*node{}
	}
	g.nodesByKey[key] = n
	return g.addNode(n)
}

func (g *nodeGraph) addNode(n *node) *node {
	n.id = len(g.nodes)
	g.nodes = append(g.nodes, n)
	if g.mode == PerRow && len(n.inputs) == 0 && n.fn == nil {
		g.inferLeafType(n)
	}
	return n
}

// moveToEnd keeps n after the inputs that it has gained.
func (g *nodeGraph) moveToEnd(n *node) {
	if n.id < len(g.nodes)-1 {
		g.nodes[n.id] = &node{id: n.id}
		g.addNode(n)
	}
}

func (g *nodeGraph) internConstant(pos lang.Pos, x value.Value) *node {
	for _, old := range g.constants {
		c := old.constant
		if value.Same(c, x) || x.Type() == value.FunctionDef && c.Object() == x.Object() || x.Form() <= value.FormPair && c.Tag() == x.Tag() && c.Type() == x.Type() && x.Len() < 16 && value.Equal(c, x) {
			return old
		}
	}
	n := g.addNode(&node{kind: constantNode, constant: value.Keep(x)})
	n.expr = &lang.Embedded{Pos: pos, Value: lazyText{n}}
	g.constants = append(g.constants, n)
	return n
}

// lazyText defers the printing of a constant, which may be large.
type lazyText struct{ n *node }

func (l lazyText) String() string { return string(formatConstant(l.n.constant)) }

func (g *nodeGraph) newCall(pos lang.Pos, fn interp.Function, args []*node) *lang.Call {
	call := &lang.Call{Pos: pos, Fn: g.internConstant(pos, value.NewObject(fn)).toEmbedded(), Args: make([]lang.Arg, len(args))}
	for i, arg := range args {
		if arg != nil {
			call.Args[i].Value = arg.toEmbedded()
		}
	}
	return call
}

func (g *nodeGraph) inferLeafType(n *node) {
	switch n.isTyped, n.shape = true, byRow; n.kind {
	case columnNode:
		if n.typ = newColumnType(g.input.Types[n.index]); n.index < g.groupColumns {
			n.shape = byGroup
		}
	case starNode:
		n.typ = newColumnType(value.Char)
	default:
		n.typ, n.shape = analysis.Constant(n.constant), unshaped
	}
}
