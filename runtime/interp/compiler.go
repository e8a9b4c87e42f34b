package interp

import (
	"fmt"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/value"
)

// controlFlow is the outcome of a statement.
type controlFlow uint8

const (
	flowNext controlFlow = iota
	flowBreak
	flowContinue
	flowReturn
)

// The three kinds of compiled code. An expr never returns Unset, except for a skipped argument.
type (
	expr      func(*frame) value.Value
	condition func(*frame) bool
	stmt      func(*frame) controlFlow
)

// exprCompiler compiles the expressions of one function, or of one part of a script's top level.
type exprCompiler struct {
	symbolTable
	// privateContainer is the expression that compileContainerOperand is compiling.
	privateContainer lang.Expr
	// nestedDefaults holds the shared defaults of the functions compiled so far.
	nestedDefaults []defaultSlot
	// nesting is the depth of the node that is being compiled.
	nesting int
}

// stmtCompiler compiles the statements of one function, or of one part of a script's top level.
type stmtCompiler struct {
	exprCompiler
	// loopDepth is the number of loops around the statement that is being compiled.
	loopDepth int
}

func raiseSyntaxError(pos lang.Pos, format string, args ...any) {
	panic(&Error{Pos: pos, Kind: KindSyntax, Message: fmt.Sprintf(format, args...)})
}

// compileFunc compiles def with a new compiler. configure may be nil.
func compileFunc(host *Host, ns *namespace, def *lang.Func, configure func(*symbolTable)) (p *program, err error) {
	defer func() {
		if recovered := recover(); recovered != nil {
			if err, _ = recovered.(error); err == nil {
				panic(recovered)
			}
		}
	}()
	c := &stmtCompiler{host: host, namespace: ns, variables: newVariables()}
	if configure != nil {
		configure(&c.symbolTable)
	}
	return c.compileFunction(def), nil
}

// compileFunction compiles def. c must be new, and compiles nothing else.
func (c *stmtCompiler) compileFunction(def *lang.Func) *program {
	p := &program{Def: def, namespace: c.namespace, defaults: make([]value.Value, len(def.Params))}
	params := make([]Param, len(def.Params))
	for i, param := range def.Params {
		if c.variables.declare(param.Name) != i {
			raiseSyntaxError(param.Pos, "two parameters are named %s", param.Name)
		}
		params[i] = Param{Name: param.Name, Optional: param.Default != nil, Mutable: param.Mutable}
		if p.defaults[i] = value.Unset(); param.Default != nil {
			p.defaults[i] = value.Publish(value.Keep(c.evalDefault(param))) // all threads that call the function share it
		}
		if param.Mutable {
			p.mutableParams = append(p.mutableParams, i)
		} else {
			c.variables.readOnly[param.Name] = "it is a read-only parameter; declare it `mutable " + param.Name + "`"
		}
	}
	c.declareAssigned(def.Body)
	p.sig, p.body = newSignature(params), c.compileTail(def.Body)
	p.captures, p.slotCount = c.captures, len(c.variables.slots)
	p.sharedDefaults = append(p.findSharedDefaults(), c.nestedDefaults...)
	if p.plainArity = len(params); len(p.mutableParams)+len(p.captures) > 0 {
		p.plainArity = -1
	}
	return p
}

// evalDefault evaluates the default of param, which must not use a variable.
func (c *symbolTable) evalDefault(param lang.Param) value.Value {
	if x, ok := c.evalConstant(param.Default); ok {
		return x
	}
	x, err := c.host.newScratchThread().Eval(param.Default, c.namespace)
	if err != nil {
		raiseSyntaxError(param.Default.Position(), "the default of %s must be a constant", param.Name)
	}
	return x
}

// prepareForVariable returns the value to store when x is assigned to the variable called name.
func prepareForVariable(x value.Value, name string) value.Value {
	if x.Tag() == value.TagTable {
		value.NameTable(x, name)
	}
	return value.Keep(x)
}

// compileClosure compiles a function definition that is nested in other code.
func (c *exprCompiler) compileClosure(def *lang.Func) expr {
	inner := &stmtCompiler{host: c.host, namespace: c.namespace, variables: newVariables(), bound: c.bound}
	if c.session == nil {
		inner.parent = &c.symbolTable
	}
	p := inner.compileFunction(def)
	p.bound, c.nestedDefaults = c.bound, append(c.nestedDefaults, p.sharedDefaults...)
	if len(p.captures) == 0 {
		return constantExpr(value.NewObject(&Func{program: p}))
	}
	return func(f *frame) value.Value {
		fn := &Func{program: p, captured: make([]value.Value, len(p.captures))}
		self := value.NewObject(fn)
		for i, variable := range p.captures {
			if fn.captured[i] = value.Keep(f.slots[variable.from]); variable.name == def.Name {
				fn.captured[i] = self
			}
		}
		return self
	}
}

func constantExpr(x value.Value) expr { return func(*frame) value.Value { return x } }
