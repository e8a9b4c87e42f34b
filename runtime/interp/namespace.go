package interp

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/dosh-db/dosh/runtime/value"
)

// functionCell is the indirection through which calls find a named function, so that a redefinition affects them.
type functionCell struct {
	fn atomic.Pointer[Func]
	// isDefined is set if the namespace defines the name, and does not just import it.
	isDefined bool
}

// namespace holds the functions of a session, a module or a stored function.
type namespace struct {
	module  string
	modules *moduleSet // nil for a stored function, which includes its dependencies

	mu      sync.Mutex
	cells   map[string]*functionCell
	imports []*namespace
}

func newNamespace(module string, modules *moduleSet) *namespace {
	return &namespace{module: module, modules: modules, cells: map[string]*functionCell{}}
}

func (ns *namespace) getCell(name string) *functionCell {
	ns.mu.Lock()
	defer ns.mu.Unlock()
	return ns.getCellLocked(name)
}

func (ns *namespace) getCellLocked(name string) *functionCell {
	if ns.cells[name] == nil {
		ns.cells[name] = &functionCell{}
	}
	return ns.cells[name]
}

// declare marks name as defined here before its function is compiled.
func (ns *namespace) declare(name string) {
	defer ns.invalidateCaches()
	ns.mu.Lock()
	defer ns.mu.Unlock()
	ns.getCellLocked(name).isDefined = true
}

// define binds name to fn.
func (ns *namespace) define(name string, fn *Func) {
	defer ns.invalidateCaches()
	ns.mu.Lock()
	defer ns.mu.Unlock()
	c := ns.getCellLocked(name)
	c.isDefined = true
	c.fn.Store(fn)
}

func (ns *namespace) undefine(name string) {
	defer ns.invalidateCaches()
	ns.mu.Lock()
	defer ns.mu.Unlock()
	if c := ns.cells[name]; c != nil {
		c.isDefined = false
		c.fn.Store(nil)
	}
}

// findOwn returns the function that the namespace itself defines as name, and whether it declares the name.
func (ns *namespace) findOwn(name string) (*Func, bool) {
	ns.mu.Lock()
	defer ns.mu.Unlock()
	if c := ns.cells[name]; c != nil && c.isDefined {
		return c.fn.Load(), true
	}
	return nil, false
}

func (ns *namespace) definedNames() []string {
	ns.mu.Lock()
	defer ns.mu.Unlock()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(ns.cells)), func(name string) bool { return !ns.cells[name].isDefined })
}

func (ns *namespace) addImport(module *namespace) {
	defer ns.invalidateCaches()
	ns.mu.Lock()
	defer ns.mu.Unlock()
	others := slices.DeleteFunc(slices.Clone(ns.imports), func(used *namespace) bool { return used.module == module.module })
	ns.imports = append(others, module) // readers may still hold the old slice
	for _, c := range ns.cells {
		if !c.isDefined {
			c.fn.Store(nil)
		}
	}
}

func (ns *namespace) importModule(name string) error {
	if ns.modules == nil {
		return nil // a stored function includes its dependencies
	}
	module, err := ns.modules.load(name)
	if err == nil {
		ns.addImport(module)
	}
	return err
}

func (ns *namespace) importedModules() []*namespace {
	ns.mu.Lock()
	defer ns.mu.Unlock()
	return ns.imports
}

// shadowsBuiltin reports whether the namespace or an imported module has a function called name, which then shadows a builtin.
func (ns *namespace) shadowsBuiltin(name string) bool {
	has := func(in *namespace) bool { _, isDeclared := in.findOwn(name); return isDeclared }
	return has(ns) || slices.ContainsFunc(ns.importedModules(), has)
}

// findDefined is findFunction without the views.
func (ns *namespace) findDefined(name string) (*Func, error) {
	if fn, isDeclared := ns.findOwn(name); isDeclared || ns.modules == nil {
		return fn, nil
	}
	if separator := strings.LastIndex(name, "::"); separator >= 0 {
		return ns.findQualified(name[:separator], name[separator+2:])
	}
	var found *Func
	for _, module := range ns.importedModules() {
		if fn, _ := module.findOwn(name); fn != nil && found != nil {
			return nil, fmt.Errorf("%s is ambiguous: write %s or %s", name, found.FuncName(), fn.FuncName())
		} else if fn != nil {
			found = fn
		}
	}
	return found, nil
}

func (ns *namespace) findQualified(path, name string) (*Func, error) {
	if path == "" {
		fn, _ := ns.modules.root.findOwn(name)
		return fn, nil
	}
	for _, module := range append([]*namespace{ns}, ns.importedModules()...) {
		if module.module == path || strings.HasSuffix(module.module, "::"+path) {
			fn, _ := module.findOwn(name)
			return fn, nil
		}
	}
	module, err := ns.modules.load(path)
	if err != nil {
		return nil, err
	}
	fn, _ := module.findOwn(name)
	return fn, nil
}

// Lookup implements Scope for the namespace's functions.
func (ns *namespace) Lookup(name string) (value.Value, bool) {
	if fn, _ := ns.findFunction(name); fn != nil {
		return value.NewObject(fn), true
	}
	return value.Value{}, false
}
