package interp

import (
	"fmt"
	"maps"
	"slices"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/value"
)

// variables maps each variable of a function, or of a session, to its slot.
type variables struct {
	slots map[string]int
	// readOnly maps each read-only variable to the reason, for error messages.
	readOnly map[string]string
}

func newVariables() *variables {
	return &variables{slots: map[string]int{}, readOnly: map[string]string{}}
}

func (v *variables) declare(name string) int {
	slot, ok := v.slots[name]
	if !ok {
		slot = len(v.slots)
		v.slots[name] = slot
	}
	return slot
}

// symbolTable resolves the names of one function, or of one part of a script's top level, at compile time.
// Compiled code keeps it for the names that are resolved at run time, and then only reads it.
type symbolTable struct {
	host      *Host
	namespace *namespace
	variables *variables
	// session is set at the top level, and parent in a nested function.
	session  *Session
	parent   *symbolTable
	captures []capture
	// bound holds the names whose values were fixed before compilation.
	bound Bindings
	// row is set in a function that runs once for each row of a batch.
	row *rowPlan
}

// declareAssigned declares each variable that stmts assign, so that a use before the assignment, as in a loop, resolves to it.
func (c *symbolTable) declareAssigned(stmts []lang.Stmt) {
	for _, s := range stmts {
		lang.Walk(s, func(n lang.Node) bool {
			switch n := n.(type) {
			case *lang.Assign:
				for _, target := range n.Targets {
					if name, ok := target.(*lang.Ident); ok {
						c.declare(name.Name)
					}
				}
			case *lang.For:
				for _, name := range n.Names {
					c.declare(name)
				}
			case *lang.Try:
				c.declare(n.Name)
			case *lang.Def:
				if c.session == nil {
					c.declare(n.Func.Name)
				}
			case *lang.CreateTable:
				if name, ok := n.Name.(*lang.Ident); ok {
					c.declare(name.Name)
				}
			case *lang.Func:
				return false
			}
			return true
		})
	}
}

func (c *symbolTable) declare(name string) int {
	if slot, ok := c.findSlot(name); ok {
		return slot
	}
	return c.variables.declare(name)
}

// findSlot returns the slot of a variable, and captures it if it belongs to an enclosing function.
func (c *symbolTable) findSlot(name string) (int, bool) {
	if c.row != nil && name == c.row.param {
		c.row.escapes = true
	}
	if slot, ok := c.variables.slots[name]; ok || c.parent == nil {
		return slot, ok
	}
	from, ok := c.parent.findSlot(name)
	if !ok {
		return 0, false
	}
	to := c.variables.declare(name)
	c.captures = append(c.captures, capture{name, from, to})
	return to, true
}

// findReadSlot returns the slot that name is read from. At the top level any name may become a variable while the script runs.
func (c *symbolTable) findReadSlot(name string) (int, bool) {
	slot, ok := c.findSlot(name)
	if _, isConstant := LookupConstant(name); !ok && !isConstant && c.session != nil && c.findBuiltin(name) == nil {
		return c.declare(name), true
	}
	return slot, ok
}

// declareWritable returns the slot of an assignment's target variable, and rejects a read-only one.
func (c *symbolTable) declareWritable(pos lang.Pos, name string) int {
	if reason := c.variables.readOnly[name]; reason != "" {
		raiseSyntaxError(pos, "cannot assign to %s: %s", name, reason)
	}
	return c.declare(name)
}

// captureFreeNames captures the variables that e refers to, so that they are accessible at run time.
func (c *symbolTable) captureFreeNames(e lang.Expr) {
	for _, name := range lang.FreeNames(e) {
		c.findSlot(name)
	}
}

// findBuiltin returns the builtin called name, or nil if there is none or a script function shadows it.
func (c *symbolTable) findBuiltin(name string) *Builtin {
	if c.namespace.shadowsBuiltin(name) {
		return nil
	}
	return c.host.Registry.Lookup(name)
}

// requireBuiltin returns a builtin that the language itself depends on.
func (c *symbolTable) requireBuiltin(pos lang.Pos, name string) *Builtin {
	b := c.host.Registry.Lookup(name)
	if b == nil {
		raiseSyntaxError(pos, "the required builtin %s is not registered", name)
	}
	return b
}

// callsBuiltin reports whether a call of name always resolves to a builtin that has any of the traits.
func (c *symbolTable) callsBuiltin(name string, traits Trait) bool {
	_, isVariable := c.findSlot(name)
	_, isBound := c.bound[name]
	return !isVariable && !isBound && c.findBuiltin(name) != nil && c.findBuiltin(name).Is(traits)
}

func (c *symbolTable) compileName(e *lang.Ident) expr {
	outer := c.compileOuterName(e.Name)
	fallback := func(f *frame) value.Value {
		x, ok := outer(f)
		if !ok {
			f.th.raise(e.Pos, "", c.newUndefinedError(f, e.Name))
		}
		return x
	}
	slot, ok := c.findReadSlot(e.Name)
	if !ok {
		return fallback
	}
	return func(f *frame) value.Value {
		if x := f.slots[slot]; !x.IsUnset() {
			return x
		}
		return fallback(f)
	}
}

// compileOuterName compiles the lookup of name for when no variable of that name is set.
func (c *symbolTable) compileOuterName(name string) func(*frame) (value.Value, bool) {
	x, isResolved := c.bound[name]
	if !isResolved {
		x, isResolved = LookupConstant(name)
	}
	if isResolved {
		value.BindByReference(x)
		return func(*frame) (value.Value, bool) { return x, true }
	}
	if b := c.findBuiltin(name); b != nil {
		x, isResolved = value.NewObject(b), true
	}
	return func(f *frame) (value.Value, bool) {
		shared, isShared := c.host.Shared(name)
		if isShared && f.th.Graph == nil {
			return shared, true
		}
		if isResolved {
			return x, true
		}
		fn, ok := c.namespace.Lookup(name)
		if isShared && !ok {
			f.th.raiseIfError(lang.Pos{}, f.th.CheckExternalAccess("the shared variable "+name))
		}
		return fn, ok
	}
}

func (c *symbolTable) newUndefinedError(f *frame, name string) error {
	if _, err := c.namespace.findFunction(name); err != nil {
		return err
	}
	if _, isVariable := c.variables.slots[name]; isVariable && c.session == nil {
		return fmt.Errorf("%s is used before it is assigned", name)
	}
	if c.host.Registry.isUnsupported(name) {
		return f.th.newUnknownFunctionError(name, c.namespace)
	}
	candidates := slices.Sorted(maps.Keys(c.variables.slots))
	if c.session != nil {
		candidates = c.session.VariableNames()
	} else if f.fn != nil && !f.fn.synthetic && FormatSuggestion(name, candidates) == "" {
		return fmt.Errorf("%s is not defined here; a function can access only its parameters, its local variables and shared variables", name)
	}
	return fmt.Errorf("%s is not defined%s", name, FormatSuggestion(name, append(candidates, c.namespace.definedNames()...)))
}

// compileLookup compiles the lookup of a function that is not a variable. The lookup returns nil if there is none.
func (c *symbolTable) compileLookup(name string) func(*frame) Function {
	if fn, ok := value.As[Function](c.bound[name]); ok {
		return func(*frame) Function { return fn }
	}
	if b := c.findBuiltin(name); b != nil {
		return func(*frame) Function { return b }
	}
	cell := c.namespace.getCell(name)
	return func(f *frame) Function {
		if fn := cell.fn.Load(); fn != nil {
			return fn
		}
		if fn, _ := c.namespace.findFunction(name); fn != nil {
			if c.host.loadView(name) != fn { // another session can drop a view, so it is not cached
				cell.fn.Store(fn)
			}
			return fn
		}
		if c.session != nil {
			x, _ := c.session.Variable(name)
			fn, _ := value.As[Function](x)
			return fn
		}
		return nil
	}
}

// compileRequiredLookup is compileLookup for a function that must exist.
func (c *symbolTable) compileRequiredLookup(pos lang.Pos, name string) func(*frame) Function {
	find := c.compileLookup(name)
	return func(f *frame) Function {
		fn := find(f)
		if fn == nil {
			_, err := c.namespace.findFunction(name)
			f.th.raiseIfError(pos, err)
			f.th.raise(pos, "", f.th.newUnknownFunctionError(name, c.namespace))
		}
		return fn
	}
}
