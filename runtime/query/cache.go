package query

import (
	"slices"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

const (
	// maxVariants is how many results are kept for one step on one node, each for other schemas or constants.
	maxVariants = 8
	// A cache is cleared once it has more than baseNodeLimit nodes plus nodeLimitFactor for each node of the statement,
	// since the nodes of evicted variants stay registered.
	baseNodeLimit, nodeLimitFactor = 4096, 4 * maxVariants
)

// statementCache holds what earlier executions of a statement have bound and compiled.
// One execution uses it at a time. A nil cache stores nothing.
type statementCache struct {
	root        lang.Expr
	environment interp.Environment
	// nodes has a key for each node of root and of the cached trees, and a nil value until one is used.
	// Any other node was built for one execution, and may embed that execution's values.
	nodes     map[lang.Expr]*nodeCache
	nodeLimit int
	// layout is the one that was stored last, which the next variant usually shares.
	layout []columnKey
}

// nodeCache holds the results of each step for one node.
type nodeCache struct {
	evaluator *interp.Evaluator
	// hasMacros and embedsValues describe the node's tree. See the functions of those names.
	hasMacros, embedsValues bool

	expansions   variants[lang.SQL]
	bindings     variants[lang.Expr]
	selectLists  variants[[]selectItem]
	aggregations variants[*aggregation]
	plans        variants[*groupPlan]
	asSelect     *lang.Select
	// planMissCount is the number of consecutive failed searches of plans.
	planMissCount int
}

// acquireCache returns a cache of the site for the caller's exclusive use, or nil on the site's first execution.
func acquireCache(site *interp.CacheSite) *statementCache {
	if !site.MarkExecuted() {
		return nil
	}
	if c, ok := site.QueryCaches.Get().(*statementCache); ok {
		return c
	}
	return &statementCache{root: site.Root}
}

// getNode returns the cache of e, or nil if e cannot be cached.
func (ev *evaluator) getNode(e lang.Expr) *nodeCache {
	c := ev.cache
	if c == nil {
		return nil
	}
	if environment := ev.th.Environment(); environment != c.environment || len(c.nodes) > c.nodeLimit {
		c.environment, c.nodes = environment, map[lang.Expr]*nodeCache{}
		c.register(c.root)
		c.nodeLimit = baseNodeLimit + nodeLimitFactor*len(c.nodes)
	}
	node, isRegistered := c.nodes[e]
	if isRegistered && node == nil {
		node = &nodeCache{hasMacros: hasMacros(e), embedsValues: embedsValues(e, ev.outer != nil)}
		c.nodes[e] = node
	}
	return node
}

// register lets the nodes of a tree be cached.
func (c *statementCache) register(root lang.Expr) {
	lang.Walk(root, func(n lang.Node) bool {
		e, isExpr := n.(lang.Expr)
		if _, isRegistered := c.nodes[e]; !isExpr || isRegistered {
			return false
		}
		c.nodes[e] = nil
		return true
	})
}

// columnKey is all of a column that binding and compilation can depend on.
type columnKey struct {
	name, table, localName, displayName string
	hidden                              bool
	typ                                 value.Type
}

func (f *frame) hasLayout(layout []columnKey) bool {
	if len(layout) != len(f.columns) {
		return false
	}
	for i := range layout {
		c, key := &f.columns[i], &layout[i]
		if c.name != key.name || c.table != key.table || c.localName != key.localName || c.displayName != key.displayName || c.hidden != key.hidden || c.base.Type() != key.typ {
			return false
		}
	}
	return true
}

func (c *statementCache) internLayout(f *frame) []columnKey {
	if !f.hasLayout(c.layout) {
		c.layout = make([]columnKey, len(f.columns))
		for i, col := range f.columns {
			c.layout[i] = columnKey{col.name, col.table, col.localName, col.displayName, col.hidden, col.base.Type()}
		}
	}
	return c.layout
}

// variant is a result with the conditions under which it is valid.
type variant[T any] struct {
	layout       []columnKey
	dependencies []dependency
	result       T
}

// variants holds the results of one step on one node, oldest first.
type variants[T any] []variant[T]

// find returns the result that is valid for f and scope, and for which accept, unless nil, is true.
func (list variants[T]) find(scope interp.Scope, f *frame, accept func(T) bool) (result T, found bool) {
	for i := len(list) - 1; i >= 0; i-- {
		if v := &list[i]; f.hasLayout(v.layout) && (accept == nil || accept(v.result)) && dependenciesHold(v.dependencies, scope) {
			return v.result, true
		}
	}
	return result, false
}

// add runs step and stores its result, unless that depends on a value that cannot be cached. step may read only the
// layout of f and the scope of the evaluator that it is given.
func (list *variants[T]) add(ev *evaluator, f *frame, level dependencyLevel, step func(*evaluator) (T, error)) (result T, stored bool, err error) {
	recorder := &recordingScope{scope: ev.scope, host: ev.th.Session.Host, level: level}
	recording := *ev
	recording.scope, recording.cache = recorder, nil
	if result, err = step(&recording); err != nil || recorder.isUncacheable {
		return result, false, err
	}
	if len(*list) == maxVariants {
		*list = slices.Delete(*list, 0, 1)
	}
	*list = append(*list, variant[T]{ev.cache.internLayout(f), recorder.dependencies, result})
	return result, true, nil
}
