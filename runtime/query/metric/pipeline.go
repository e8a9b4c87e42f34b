package metric

import (
	"errors"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

// InlinePipelineCalls returns an expression for each output of items, in which every call that compares keys or closes windows
// is inlined. It names only columns; all other values are embedded.
func InlinePipelineCalls(th *interp.Thread, items []Item, input value.Schema) ([]lang.Expr, error) {
	b := newBuilder(th, input, PerRow)
	b.isPipeline = true
	var outputs []lang.Expr
	expansions := map[*node]expansion{}
	for _, item := range items {
		b.resolver.scope = item.Scope
		e, width := item.Expr, 1
		alias, aliased := e.(*lang.Alias)
		if aliased {
			width = len(alias.Names)
		}
		n, err := b.build(e, true)
		if err != nil {
			return nil, err
		}
		parts := []*node{n}
		if n.items != nil && (width == 1 || width == len(n.items)) {
			parts = n.items
		}
		for _, part := range parts {
			expanded := b.graph.expandNode(part, expansions)
			if expanded.size > maxNodes {
				return nil, part.errorf(th, "this metric has more than %d operations after its functions are inlined", maxNodes)
			}
			if aliased && len(parts) == 1 {
				expanded.expr = &lang.Alias{Pos: alias.Pos, X: expanded.expr, Names: alias.Names}
			}
			outputs = append(outputs, expanded.expr)
		}
		if aliased && width == 1 {
			b.resolver.setAlias(alias.Names[0], n)
		}
	}
	for _, check := range b.inliner.checks {
		if _, used := expansions[check]; !used {
			return nil, th.AttachPos(check.expr.Position(), errors.New("a function that uses a row function or rolling cannot have a statement without a result"))
		}
	}
	return outputs, nil
}

// expansion is a node's full expression, and its node count.
type expansion struct {
	expr lang.Expr
	size int
}

func (g *nodeGraph) expandNode(n *node, memo map[*node]expansion) expansion {
	if expanded, ok := memo[n]; ok {
		return expanded
	}
	expanded := expansion{size: 1}
	switch n.kind {
	case constantNode:
		expanded.expr = embedValue(n.expr.Position(), n.constant)
	case columnNode:
		expanded.expr = &lang.Ident{Pos: n.expr.Position(), Name: g.input.Names[n.index]}
	default:
		expanded.expr = lang.Rewrite(n.expr, func(e lang.Expr) lang.Expr {
			if getEmbeddedNode(e) == nil {
				return nil
			}
			inner := g.expandNode(getEmbeddedNode(e), memo)
			expanded.size = min(expanded.size+inner.size, 2*maxNodes)
			return inner.expr
		})
	}
	memo[n] = expanded
	return expanded
}
