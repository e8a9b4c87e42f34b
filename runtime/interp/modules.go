package interp

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/fileroot"
)

// moduleSet holds the modules that a session has loaded.
type moduleSet struct {
	host *Host
	root *namespace

	mu     sync.Mutex
	loaded map[string]*namespace
}

func (m *moduleSet) get(name string) *namespace {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.loaded[name]
}

func (m *moduleSet) put(name string, module *namespace) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.loaded[name] = module
}

// load returns module a::b, and reads it from a/b.dos in a module directory if it is not loaded yet.
func (m *moduleSet) load(name string) (*namespace, error) {
	if module := m.get(name); module != nil {
		return module, nil
	}
	return m.loadFrom(name, m.defaultDirs())
}

// defaultDirs returns Config.ModuleDirs, to which the sandbox does not apply.
func (m *moduleSet) defaultDirs() []fileroot.Path {
	dirs := make([]fileroot.Path, len(m.host.ModuleDirs))
	for i, dir := range m.host.ModuleDirs {
		dirs[i] = fileroot.Unconfined(dir)
	}
	return dirs
}

func (m *moduleSet) loadFrom(name string, dirs []fileroot.Path) (*namespace, error) {
	file := filepath.Join(strings.Split(name, "::")...) + ".dos"
	if !filepath.IsLocal(file) {
		return nil, fmt.Errorf("%q is not a valid module name", name)
	}
	var searched []string
	for _, dir := range dirs {
		src, err := m.host.ScriptEncoding.readSource(dir.Join(file))
		if errors.Is(err, fs.ErrNotExist) {
			searched = append(searched, dir.String())
			continue
		} else if err != nil {
			return nil, err
		}
		script, err := lang.Parse(src)
		if err != nil {
			return nil, err
		}
		err = m.define(Module{name, script.Stmts})
		return m.get(name), err
	}
	return nil, fmt.Errorf("module %s was not found: there is no %s in the module directory (%s)", name, file, strings.Join(searched, ", "))
}

// Module is a module's name and parsed statements.
type Module struct {
	Name  string
	Stmts []lang.Stmt
}

// define creates modules from their def and use statements. As in DolphinDB, other statements do not run. All modules
// are registered before any is compiled, so that they can use one another.
func (m *moduleSet) define(modules ...Module) (err error) {
	namespaces := make([]*namespace, len(modules))
	for i, module := range modules {
		namespaces[i] = newNamespace(module.Name, m)
		for _, s := range module.Stmts {
			if def, ok := s.(*lang.Def); ok {
				namespaces[i].declare(def.Func.Name)
			}
		}
		previous := m.get(module.Name)
		m.put(module.Name, namespaces[i])
		defer func() {
			if err != nil {
				m.put(module.Name, previous)
			}
		}()
	}
	for i, module := range modules {
		for _, s := range module.Stmts {
			if err := m.declare(namespaces[i], s); err != nil {
				return err
			}
		}
	}
	return nil
}

func (m *moduleSet) declare(module *namespace, s lang.Stmt) error {
	switch s := s.(type) {
	case *lang.Use:
		if s.Catalog {
			return nil
		}
		return module.importModule(s.Name)
	case *lang.Def:
		p, err := compileFunc(m.host, module, s.Func, nil)
		if err == nil {
			module.define(s.Func.Name, &Func{program: p})
		}
		return err
	default:
		return nil
	}
}

// LoadModule makes a module's functions callable. dir, if not empty, replaces the module directories and is subject to the sandbox.
func (s *Session) LoadModule(name, dir string) error {
	dirs := s.functions.modules.defaultDirs()
	if dir != "" {
		path, err := s.Host.ResolvePath(dir)
		if err != nil {
			return err
		}
		dirs = []fileroot.Path{path}
	}
	module, err := s.functions.modules.loadFrom(name, dirs)
	if err == nil {
		s.functions.addImport(module)
	}
	return err
}

// DefineModules creates and imports modules. One that is already loaded is kept unless reload is set.
func (s *Session) DefineModules(reload bool, modules ...Module) error {
	set := s.functions.modules
	toDefine := slices.DeleteFunc(slices.Clone(modules), func(m Module) bool { return !reload && set.get(m.Name) != nil })
	if err := set.define(toDefine...); err != nil {
		return err
	}
	for _, module := range modules {
		s.functions.addImport(set.get(module.Name))
	}
	return nil
}
