package interp

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// View is a function that every session of a host can call.
type View struct {
	Name, Body string
	Owner      string
	Created    time.Time
	// Load returns the function, which a stored view compiles at its first use.
	Load func() (*Func, error)
}

// AddView registers view under its name, and replaces any view with that name.
func (g *Globals) AddView(view View) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.views == nil {
		g.views = map[string]View{}
	}
	g.views[view.Name] = view
	g.namesVersion.Add(1)
}

// DropViews removes the views whose names satisfy matches.
func (g *Globals) DropViews(matches func(name string) bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	maps.DeleteFunc(g.views, func(name string, _ View) bool { return matches(name) })
	g.namesVersion.Add(1)
}

// Views returns the views, sorted by name.
func (g *Globals) Views() []View {
	g.mu.RLock()
	defer g.mu.RUnlock()
	return slices.SortedFunc(maps.Values(g.views), func(a, b View) int { return strings.Compare(a.Name, b.Name) })
}

// loadView returns the function of a view, or nil. It logs why a stored one cannot be loaded.
func (h *Host) loadView(name string) *Func {
	h.mu.RLock()
	view, found := h.views[name]
	h.mu.RUnlock()
	if !found {
		return nil
	}
	fn, err := view.Load()
	if err != nil {
		h.Logger.Warn(err.Error())
	}
	return fn
}

// findFunction returns the script function that name resolves to, or nil. Views have the lowest priority.
func (ns *namespace) findFunction(name string) (*Func, error) {
	fn, err := ns.findDefined(name)
	if fn == nil && ns.modules != nil {
		if view := ns.modules.host.loadView(name); view != nil {
			return view, nil
		}
	}
	return fn, err
}

// ModuleFunctions returns the functions of a module, which it loads if necessary.
func (s *Session) ModuleFunctions(name string) ([]*Func, error) {
	module, err := s.functions.modules.load(name)
	if err != nil {
		return nil, err
	}
	var functions []*Func
	for _, functionName := range module.definedNames() {
		if fn, _ := module.findOwn(functionName); fn != nil {
			functions = append(functions, fn)
		}
	}
	if len(functions) == 0 {
		return nil, fmt.Errorf("module %s has no functions", name)
	}
	return functions, nil
}

// ClearModuleCache makes the next `use` of each module read its file again.
func (s *Session) ClearModuleCache() {
	modules := s.functions.modules
	modules.mu.Lock()
	defer modules.mu.Unlock()
	clear(modules.loaded)
	s.functions.invalidateCaches()
}
