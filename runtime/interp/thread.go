package interp

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/dosh-db/dosh/runtime/parallel"
	"github.com/dosh-db/dosh/runtime/value"
)

// Thread is the execution state of script code on one goroutine. It calls functions and raises
// errors; each embedded part has one other responsibility. None is safe for concurrent use.
// The parts are embedded by value, so that the evaluator reaches them without an indirection.
type Thread struct {
	callStack
	interruptState
	StepContext
	memoryGuard
	lockSet
	elementTracker
	nameResolver
	codeInspector
	objectCodec

	// AppendCache is the spare capacity for builtins that return an extended copy of an argument.
	AppendCache value.AppendCache
	// concurrentSession is the session if other threads of a parallel call use it too.
	concurrentSession *Session
}

func (s *Session) newThread(ctx context.Context, seed uint64) *Thread {
	th := &Thread{}
	th.callStack = callStack{maxDepth: MaxCallDepth}
	th.interruptState = interruptState{ctx: ctx}
	th.StepContext = StepContext{hostClock: s.Host.Clock, random: rand.New(&th.source)}
	th.memoryGuard = memoryGuard{sandbox: &s.Host.Sandbox, step: &th.StepContext, interrupts: &th.interruptState}
	th.lockSet = lockSet{waitState: &th.interruptState}
	th.nameResolver = nameResolver{Session: s, stack: &th.callStack, stepContext: &th.StepContext}
	th.codeInspector, th.objectCodec = codeInspector{&th.nameResolver}, objectCodec{&th.nameResolver}
	th.Seed(seed)
	return th
}

// Sleep waits for d, or until the thread is interrupted.
func (th *Thread) Sleep(d time.Duration) error {
	defer th.YieldSession()()
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-th.ctx.Done():
	}
	return th.Interrupted()
}

// Print writes a line to the session's output.
func (th *Thread) Print(text string) {
	if !th.Muted {
		th.Session.Print(text)
	}
}

// Log writes a line to the host's log.
func (th *Thread) Log(text string) {
	if !th.Muted {
		th.Session.Host.Logger.Warn(text)
	}
}

// Fork returns a thread for another goroutine. Its seed is drawn from this thread's generator, so a replayed step forks
// identical threads.
func (th *Thread) Fork() *Thread { return th.forkWithSeed(th.random.Uint64()) }

// forkWithSeed is Fork without a draw from this thread's generator, for work whose thread count depends on the machine.
func (th *Thread) forkWithSeed(seed uint64) *Thread {
	fork := th.Session.newThread(th.ctx, seed)
	fork.Graph, fork.Muted, fork.fixedTime = th.Graph, th.Muted, th.fixedTime
	fork.maxDepth, fork.nestingLevels = th.maxDepth-th.depth, th.nestingLevels
	fork.concurrentSession = th.Session
	fork.inheritLocks(&th.lockSet)
	return fork
}

// Call calls fn. Afterwards args holds the final value of each mutable parameter.
func (th *Thread) Call(fn Function, args ...value.Value) (result value.Value, err error) {
	defer th.recoverPanic(th.depth, &err)
	return th.applyFunction(fn, args, nil), nil
}

// CallNamed calls the builtin called name.
func (th *Thread) CallNamed(name string, args ...value.Value) (value.Value, error) {
	b := th.Session.Host.Registry.Lookup(name)
	if b == nil {
		return value.Value{}, fmt.Errorf("%w %s", ErrUnknownFunction, name)
	}
	return th.Call(b, args...)
}

// RunParallel calls task concurrently for each i below n, each on its own thread, and returns the first error. task must
// not use random numbers.
func (th *Thread) RunParallel(n int, task func(th *Thread, i int) error) error {
	if n == 1 {
		return task(th, 0)
	}
	threads, errs := make([]*Thread, n), make([]error, n)
	for i := range threads {
		threads[i] = th.forkWithSeed(uint64(i))
	}
	parallel.ForEach(n, n, func(i int) { errs[i] = task(threads[i], i) })
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	return nil
}
