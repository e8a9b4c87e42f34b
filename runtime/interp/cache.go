package interp

import (
	"sync"
	"sync/atomic"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/value"
)

// Statement is SQL with the CacheSite of its source text. Services.Query may receive one.
type Statement struct {
	lang.SQL
	Site *CacheSite
}

// CacheSite owns the compiled forms of one statement or metacode expression, so that they are freed together.
type CacheSite struct {
	// Root is the syntax tree that all executions share.
	Root lang.Expr
	// QueryCaches belongs to Services.Query, whose types this package cannot import.
	QueryCaches FreeList[any]

	evaluators  FreeList[*Evaluator]
	hasExecuted atomic.Bool
}

// MarkExecuted reports whether the site was executed before. Code that runs once is not worth caching.
func (s *CacheSite) MarkExecuted() bool { return s.hasExecuted.Load() || s.hasExecuted.Swap(true) }

// maxFreeItems bounds a FreeList, which deep recursion would fill with one item for each level.
const maxFreeItems = 64

// FreeList gives each concurrent or recursive execution its own item, so that the items need no lock. Unlike a
// sync.Pool, it is freed with its owner and is not emptied by garbage collection.
type FreeList[T any] struct {
	mu    sync.Mutex
	items []T
}

// Get removes and returns an item, or returns the zero T if there is none.
func (l *FreeList[T]) Get() (item T) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if last := len(l.items) - 1; last >= 0 {
		item, l.items[last] = l.items[last], item
		l.items = l.items[:last]
	}
	return item
}

// Put adds an item that is no longer in use.
func (l *FreeList[T]) Put(item T) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.items) < maxFreeItems {
		l.items = append(l.items, item)
	}
}

// Environment identifies all that name resolution depends on besides a Scope.
// Compiled code is valid only while the Environment is equal to the one that it was compiled in.
type Environment struct {
	namespace, sessionNamespace *namespace
	namesVersion                uint64
	isInGraph                   bool
}

// invalidateCaches must be called after any change to the namespace's name resolution.
func (ns *namespace) invalidateCaches() {
	if ns.modules != nil {
		ns.modules.host.namesVersion.Add(1)
	}
}

// getSite returns the code's CacheSite, which it creates on first use.
func (c *Code) getSite() *CacheSite {
	if c.site.Load() == nil {
		c.site.CompareAndSwap(nil, &CacheSite{Root: c.Expr})
	}
	return c.site.Load()
}

// EvalCode returns the value of metacode.
func (th *Thread) EvalCode(code *Code) (value.Value, error) {
	site := code.getSite()
	if !site.MarkExecuted() {
		return th.Eval(code.Expr, th.ScopeOf(code))
	}
	evaluator := site.evaluators.Get()
	if evaluator == nil {
		evaluator = NewEvaluator(code.Expr)
	}
	defer site.evaluators.Put(evaluator)
	return evaluator.Eval(th, th.ScopeOf(code))
}
