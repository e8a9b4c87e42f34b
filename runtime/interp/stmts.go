package interp

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/value"
)

func newJump(to controlFlow) stmt { return func(*frame) controlFlow { return to } }

func (c *stmtCompiler) compileBlock(body []lang.Stmt) stmt { return c.compileSteps(body).exec }

// newAction compiles a statement that either continues with the next one or fails.
func newAction(pos lang.Pos, run func(*frame) error) stmt {
	return func(f *frame) controlFlow {
		f.th.raiseIfError(pos, run(f))
		return flowNext
	}
}

func newUnsupportedStmt(pos lang.Pos, subject string) stmt {
	return newAction(pos, func(*frame) error { return errors.New(subject + " not supported in dosh") })
}

func discardResult(eval expr) stmt {
	return func(f *frame) controlFlow {
		eval(f)
		return flowNext
	}
}

func (c *stmtCompiler) compileStmt(s lang.Stmt) stmt {
	return compileNested(&c.exprCompiler, s.Position(), func() stmt { return c.compileStmtNode(s) })
}

func (c *stmtCompiler) compileStmtNode(s lang.Stmt) stmt {
	switch s := s.(type) {
	case *lang.ExprStmt:
		return discardResult(c.compileExpr(s.X))
	case *lang.Assign, *lang.If:
		return c.compileBlock([]lang.Stmt{s})
	case *lang.Def:
		return c.compileDef(s)
	case *lang.Block:
		if s.Transaction {
			return newUnsupportedStmt(s.Pos, "transaction blocks are")
		}
		return c.compileBlock(s.Body)
	case *lang.For:
		return c.compileFor(s)
	case *lang.DoWhile:
		return c.compileDoWhile(s)
	case *lang.Break:
		return c.compileLoopJump(s.Pos, "break", flowBreak)
	case *lang.Continue:
		return c.compileLoopJump(s.Pos, "continue", flowContinue)
	case *lang.Return:
		return c.compileReturn(s)
	case *lang.Try:
		return c.compileTry(s)
	case *lang.Throw:
		return c.compileThrow(s)
	case *lang.Assert:
		return c.compileAssert(s)
	case *lang.Timer:
		return c.compileTimer(s)
	case *lang.Share:
		return discardResult(c.compileOperatorCall(s.Pos, "share", s.X, &lang.Literal{Kind: lang.StringLiteral, Text: s.Name}))
	case *lang.Use:
		return c.compileUse(s)
	case *lang.Include:
		return newAction(s.Pos, func(f *frame) error { return includeFile(f.th, s) })
	case *lang.Module:
		raiseSyntaxError(s.Pos, "a module statement must come first in its file")
	case *lang.Class:
		return newUnsupportedStmt(s.Pos, "classes are")
	}
	return newJump(flowNext) // go inside a block, test annotations and mapr, which only plans for a cluster, are no-ops
}

func (c *stmtCompiler) compileLoopJump(pos lang.Pos, keyword string, to controlFlow) stmt {
	if c.loopDepth == 0 {
		raiseSyntaxError(pos, "%s is outside any loop", keyword)
	}
	return newJump(to)
}

func (c *stmtCompiler) compileDef(s *lang.Def) stmt {
	name, create := s.Func.Name, c.compileClosure(s.Func)
	if c.session == nil {
		return prependSteps(steps{}, c.compileAssignVariable(&lang.Ident{Pos: s.Pos, Name: name}, newComputedOperand(create), &lang.Assign{})).exec
	}
	if c.host.Registry.isReserved(name) {
		raiseSyntaxError(s.Pos, "%s is a built-in function and cannot be redefined", name)
	}
	return func(f *frame) controlFlow {
		fn, _ := value.As[*Func](create(f))
		c.namespace.define(name, fn)
		return flowNext
	}
}

func (c *stmtCompiler) compileReturn(s *lang.Return) stmt {
	result := c.compileReturnValue(s)
	return func(f *frame) controlFlow {
		f.result = result(f)
		return flowReturn
	}
}

func (c *stmtCompiler) compileReturnValue(s *lang.Return) expr {
	if direct := c.compileRowReturn(s.X); direct != nil {
		return direct
	}
	return c.compileExpr(orNull(s.X))
}

func (c *stmtCompiler) compileTry(s *lang.Try) stmt {
	body, slot, handler := c.compileBlock(s.Body), c.declare(s.Name), c.compileBlock(s.Catch)
	runBody := func(f *frame) (outcome controlFlow, err error) {
		defer f.th.recoverPanic(f.th.depth, &err)
		return body(f), nil
	}
	return func(f *frame) controlFlow {
		outcome, err := runBody(f)
		scriptErr, ok := errors.AsType[*Error](err)
		if !ok {
			return outcome
		}
		f.th.raiseIfError(scriptErr.Pos, f.th.Interrupted())
		f.slots[slot] = value.Keep(scriptErr.toCatchValue())
		return handler(f)
	}
}

func (c *stmtCompiler) compileThrow(s *lang.Throw) stmt {
	eval := c.compileExpr(s.X)
	return func(f *frame) controlFlow {
		thrown := eval(f)
		if thrown.Form() == value.FormPair && slices.Contains([]string{KindUser, KindRuntime, KindSyntax}, thrown.Vector().At(0).Text()) {
			thrown = thrown.Vector().At(1) // a caught error that is rethrown
		}
		scriptErr := f.th.newError(s.Pos, "", errors.New(thrown.String()))
		scriptErr.Kind, scriptErr.thrown = KindUser, value.Keep(thrown)
		panic(scriptErr)
	}
}

func (c *stmtCompiler) compileAssert(s *lang.Assert) stmt {
	label, test := c.compileExpr(orNull(s.Label)), c.compileExpr(s.Cond)
	if identifier, ok := s.Label.(*lang.Ident); ok {
		label = constantExpr(value.NewString(identifier.Name))
	}
	return newAction(s.Pos, func(f *frame) error {
		name, passed := lang.Print(s.Cond), allTrue(test(f), 0)
		if x := label(f); !x.IsVoid() {
			name = x.String() + ": " + name
		}
		if report := f.th.Session.OnAssert; report != nil {
			report(s.Pos, name, passed)
		} else if !passed {
			return fmt.Errorf("assertion failed: %s", name)
		}
		return nil
	})
}

// allTrue reports whether every element of x is true. An element deeper than value.MaxDepth counts as false.
func allTrue(x value.Value, depth int) bool {
	if depth > value.MaxDepth {
		return false
	}
	if t := x.Table(); t != nil {
		return !slices.ContainsFunc(t.Columns(), func(v *value.Vector) bool { return !allTrue(v.Value(), depth) })
	}
	if v := x.Elements(); v != nil {
		return !slices.ContainsFunc(v.Values(), func(item value.Value) bool { return !allTrue(item, depth+1) })
	}
	return x.IsScalar() && x.Type().IsNumeric() && !x.IsNull() && x.Double() != 0
}

func (c *stmtCompiler) compileTimer(s *lang.Timer) stmt {
	count, body := c.compileExpr(orNull(s.Count)), c.compileBlock(s.Body)
	return func(f *frame) controlFlow {
		n := int64(1)
		if x := count(f); s.Count != nil {
			if n = x.Long(); n < 1 {
				f.th.raisef(s.Pos, "timer's count must be a positive integer, got %s", formatBrief(x))
			}
		}
		start, outcome := time.Now(), flowNext
		for ; n > 0 && outcome == flowNext; n-- {
			f.th.tick()
			outcome = body(f)
		}
		f.th.Print(fmt.Sprintf("Time elapsed: %.3f ms", time.Since(start).Seconds()*1000))
		return outcome
	}
}

func (c *stmtCompiler) compileUse(s *lang.Use) stmt {
	return newAction(s.Pos, func(f *frame) error {
		if s.Catalog {
			return f.th.Session.UseCatalog(s.Name)
		}
		return c.namespace.importModule(s.Name)
	})
}

// includeFile runs a file whose path is relative to the including script.
func includeFile(th *Thread, s *lang.Include) error {
	path := s.Path
	if !filepath.IsAbs(path) && s.IsKnown() {
		path = filepath.Join(filepath.Dir(s.Source.Name), path)
	}
	_, err := th.RunFile(path)
	return err
}

// RunFile is Run for a file name in a script, which is subject to the sandbox.
func (th *Thread) RunFile(name string) (value.Value, error) {
	path, err := th.Session.Host.ResolvePath(name)
	if err != nil {
		return value.Value{}, err
	}
	src, err := th.Session.Host.ScriptEncoding.readSource(path)
	if err != nil {
		return value.Value{}, err
	}
	return th.Run(src)
}
