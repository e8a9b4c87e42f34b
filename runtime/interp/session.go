package interp

import (
	"context"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/value"
)

// Session is one user's variables, functions and current catalog. One thread
// at a time may run its top-level statements.
type Session struct {
	Host *Host
	// Catalog is the current catalog, set by `use catalog`.
	Catalog string
	// MatchedRows is the number of rows that the latest update or delete matched.
	MatchedRows atomic.Int64
	// OnAssert, if set, receives each assert's outcome, and a failure does not end the script.
	OnAssert func(pos lang.Pos, label string, passed bool)

	functions *namespace
	variables *variables
	top       frame
	lock      sessionLock
	// semaphore is full while the session is acquired.
	semaphore chan struct{}

	mu       sync.Mutex
	out      io.Writer
	seeds    *rand.Rand
	identity Identity
}

// NewSession returns an empty session that prints to out, one Write for each line.
func (h *Host) NewSession(out io.Writer) *Session {
	modules := &moduleSet{host: h, loaded: map[string]*namespace{}}
	modules.root = newNamespace("", modules)
	seed := h.Seed
	if seed == 0 {
		seed = rand.Uint64()
	}
	return &Session{Host: h, functions: modules.root, variables: newVariables(), out: out, seeds: rand.New(rand.NewPCG(seed, 0)),
		identity: Identity{ID: h.sessionCount.Add(1), User: Guest}, semaphore: make(chan struct{}, 1)}
}

// NewDetached returns a session for background work, with this one's functions
// and catalog but none of its variables.
func (s *Session) NewDetached(out io.Writer) *Session {
	detached := s.Host.NewSession(out)
	detached.functions, detached.Catalog = s.functions, s.Catalog
	identity := s.Identity()
	identity.ID = detached.identity.ID
	detached.identity = identity
	return detached
}

// NewThread returns a thread that ctx interrupts.
func (s *Session) NewThread(ctx context.Context) *Thread {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.newThread(ctx, s.seeds.Uint64())
}

// Print writes a line to the session's output.
func (s *Session) Print(text string) {
	_, _ = s.Write([]byte(text + "\n")) // a closed output is not a script error
}

// Write writes to the session's output, from any goroutine.
func (s *Session) Write(data []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.out == nil {
		return len(data), nil
	}
	return s.out.Write(data)
}

// Variable returns a top-level variable.
func (s *Session) Variable(name string) (value.Value, bool) {
	if slot, ok := s.variables.slots[name]; ok && slot < len(s.top.slots) && !s.top.slots[slot].IsUnset() {
		return s.top.slots[slot], true
	}
	return value.Value{}, false
}

// Lookup implements Scope for the session's variables and functions.
func (s *Session) Lookup(name string) (value.Value, bool) {
	if x, ok := s.Variable(name); ok {
		return x, true
	}
	return s.functions.Lookup(name)
}

// SetVariable assigns a top-level variable. Unset removes it.
func (s *Session) SetVariable(name string, x value.Value) {
	slot := s.variables.declare(name)
	s.growTopFrame()
	s.top.slots[slot] = prepareForVariable(x, name)
	delete(s.variables.readOnly, name)
}

func (s *Session) growTopFrame() {
	for len(s.top.slots) < len(s.variables.slots) {
		s.top.slots = append(s.top.slots, value.Unset())
	}
}

// VariableNames returns the names of the top-level variables, oldest first.
func (s *Session) VariableNames() []string {
	slots := s.variables.slots
	names := slices.SortedFunc(maps.Keys(slots), func(a, b string) int { return slots[a] - slots[b] })
	return slices.DeleteFunc(names, func(name string) bool { _, ok := s.Variable(name); return !ok })
}

// FunctionNames returns the names of the session's functions, then those of the modules it uses.
func (s *Session) FunctionNames() []string {
	names := s.functions.definedNames()
	for _, module := range s.functions.importedModules() {
		for _, name := range module.definedNames() {
			names = append(names, module.module+"::"+name)
		}
	}
	return names
}

// Undefine removes one of the session's functions.
func (s *Session) Undefine(name string) { s.functions.undefine(name) }

// Run runs a script at the top level, and returns the value of its last
// statement if that is an expression.
func (th *Thread) Run(src *lang.Source) (value.Value, error) {
	script, err := lang.Parse(src)
	if err != nil {
		return value.Value{}, err
	}
	return th.Exec(script.Stmts, nil)
}

// Exec is Run for parsed statements. echo, if not nil, receives the value of each expression statement that a console displays.
func (th *Thread) Exec(stmts []lang.Stmt, echo func(value.Value) error) (last value.Value, err error) {
	defer th.recoverPanic(th.depth, &err)
	if th.concurrentSession == th.Session {
		th.raisef(lang.Pos{}, "a script cannot be run from a parallel call, whose threads share the session's variables; use each or loop")
	}
	if len(stmts) > 0 {
		if module, ok := stmts[0].(*lang.Module); ok {
			th.raiseIfError(module.Pos, th.Session.DefineModules(true, Module{module.Name, stmts}))
			return last, nil
		}
	}
	// The frame makes nested script runs count towards the call depth.
	depthFrame, top := th.pushFrame(0), &th.Session.top
	defer func(outer *Thread) { top.th = outer }(top.th)
	top.th = th
	defer th.Session.lock.swapScriptThread(th.Session.lock.swapScriptThread(th))
	for returned := false; len(stmts) > 0 && !returned; {
		end := slices.IndexFunc(stmts, func(s lang.Stmt) bool { _, ok := s.(*lang.Go); return ok })
		if end < 0 {
			end = len(stmts)
		}
		last, returned = execSection(th, stmts[:end], echo)
		stmts = stmts[min(end+1, len(stmts)):]
	}
	th.popFrame(depthFrame)
	return last, nil
}

// execSection compiles the statements up to a `go`, then runs them.
func execSection(th *Thread, stmts []lang.Stmt, echo func(value.Value) error) (last value.Value, returned bool) {
	s := th.Session
	c := &stmtCompiler{host: s.Host, namespace: s.functions, variables: s.variables, session: s}
	c.declareAssigned(stmts)
	for _, node := range stmts {
		if def, ok := node.(*lang.Def); ok && !s.Host.Registry.isReserved(def.Func.Name) {
			s.functions.declare(def.Func.Name)
		} else if use, ok := node.(*lang.Use); ok && !use.Catalog {
			_ = s.functions.importModule(use.Name) // the statement reports a failure when it runs
		}
	}
	compiled := make([]stmt, len(stmts))
	for i, node := range stmts {
		if e, ok := node.(*lang.ExprStmt); ok {
			compiled[i] = c.compileTopLevelExpr(e, &last, echo)
		} else {
			compiled[i] = c.compileStmt(node)
		}
	}
	s.growTopFrame()
	// A function may be called above its definition.
	for i, node := range slices.Backward(stmts) {
		if _, ok := node.(*lang.Def); ok {
			compiled[i](&s.top)
		}
	}
	for i, run := range compiled {
		last = value.Value{}
		if beforeStatement := s.Host.BeforeStatement; beforeStatement != nil {
			th.raiseIfError(stmts[i].Position(), beforeStatement(th, stmts[i]))
		}
		s.lock.swapScriptThread(th)
		th.raiseIfError(stmts[i].Position(), th.Interrupted())
		if run(&s.top) == flowReturn {
			last, s.top.result = s.top.result, value.Value{}
			if echo != nil && !last.IsVoid() {
				th.raiseIfError(stmts[i].Position(), echo(last))
			}
			return last, true
		}
	}
	return last, false
}

// compileTopLevelExpr compiles a top-level expression, whose value is stored in last and passed to echo unless it is silent.
func (c *stmtCompiler) compileTopLevelExpr(s *lang.ExprStmt, last *value.Value, echo func(value.Value) error) stmt {
	eval, silent := c.compileExpr(s.X), echo == nil || c.isSilent(s.X)
	return func(f *frame) controlFlow {
		*last = eval(f)
		if _, isHandle := value.As[Receiver](*last); !silent && !isHandle && !last.IsVoid() {
			f.th.raiseIfError(s.Pos, f.th.Interrupted())
			f.th.raiseIfError(s.Pos, echo(*last))
		}
		return flowNext
	}
}

func (c *symbolTable) isSilent(e lang.Expr) bool {
	call, ok := e.(*lang.Call)
	if !ok {
		return false
	}
	name, ok := call.Fn.(*lang.Ident)
	if !ok {
		return false
	}
	b := c.findBuiltin(name.Name)
	return b != nil && b.Is(Silent) || c.host.Registry.getTraits(name.Name)&InPlace != 0
}

// UseCatalog sets the session's current catalog.
func (s *Session) UseCatalog(name string) error {
	if s.Host.Catalogs == nil || !s.Host.Catalogs.HasCatalog(name) {
		return fmt.Errorf("catalog %s does not exist; create it with createCatalog(%q)", name, name)
	}
	s.Catalog = name
	return nil
}
