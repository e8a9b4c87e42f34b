package interp

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/dosh-db/dosh/runtime/value"
)

// Globals holds the shared variables, function views and authenticator of one runtime. It is safe for concurrent use.
type Globals struct {
	mu            sync.RWMutex
	shared        map[string]value.Value
	views         map[string]View
	authenticator Authenticator
	// namesVersion is incremented after each change to a function, module, view or shared name.
	namesVersion atomic.Uint64
}

// Authenticator checks the credentials that a script passes to login.
type Authenticator func(user, password string) error

// SetAuthenticator sets the authenticator of every session, including those of running graphs and jobs.
func (g *Globals) SetAuthenticator(authenticator Authenticator) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.authenticator = authenticator
}

// Authenticator returns the authenticator, or nil if login accepts any password.
func (g *Globals) Authenticator() Authenticator {
	g.mu.RLock()
	defer g.mu.RUnlock()
	return g.authenticator
}

// Share makes x visible to every session under a name.
func (g *Globals) Share(name string, x value.Value) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.shared == nil {
		g.shared = map[string]value.Value{}
	}
	g.shared[name] = x
	g.namesVersion.Add(1)
}

// Shared returns a shared variable.
func (g *Globals) Shared(name string) (value.Value, bool) {
	g.mu.RLock()
	defer g.mu.RUnlock()
	x, ok := g.shared[name]
	return x, ok
}

// Unshare removes a shared variable.
func (g *Globals) Unshare(name string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	delete(g.shared, name)
	g.namesVersion.Add(1)
}

// SharedNames returns the names of the shared variables, sorted.
func (g *Globals) SharedNames() []string {
	g.mu.RLock()
	defer g.mu.RUnlock()
	return slices.Sorted(maps.Keys(g.shared))
}
