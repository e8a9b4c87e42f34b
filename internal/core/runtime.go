// Package core wires the interpreter, the stream services and the builtins into one runtime.
// The public API, the console, the server and the test runner are all built on it.
package core

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/dosh-db/dosh/builtins"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/memory"
	"github.com/dosh-db/dosh/runtime/parallel"
	"github.com/dosh-db/dosh/stream"
	"github.com/dosh-db/dosh/stream/classic"
	"github.com/dosh-db/dosh/stream/connector"
)

// ErrClosed is the cause when a runtime is used after Close, or interrupted by it.
var ErrClosed = errors.New("the runtime is closed")

// Options configures a Runtime. A zero MemoryLimit is derived from the machine, the cgroup and the rlimits.
type Options struct {
	interp.Config
	interp.Sandbox
	stream.Options
	// Functions are added to the builtins. Their names must be unused.
	Functions []interp.Builtin
	// Extend, if set, returns the final list of builtins.
	Extend func([]interp.Builtin) []interp.Builtin
}

// Runtime runs scripts and the graphs of one data directory. It has a Session of its own.
type Runtime struct {
	*Session

	Host    *interp.Host
	Streams *stream.Runtime
	Broker  *classic.Broker
	jobs    builtins.Jobs

	// ctx is cancelled when Shutdown begins, which then waits for activeCalls.
	ctx         context.Context
	cancel      context.CancelCauseFunc
	mu          sync.Mutex
	activeCalls sync.WaitGroup
	closeOnce   sync.Once
}

// Open returns a runtime, and resumes the graphs that were running in its data directory.
func Open(options Options) (*Runtime, error) {
	if options.MemoryLimit == 0 {
		options.MemoryLimit = memory.DefaultLimit()
	}
	if options.Output != nil {
		options.Output = &lockedWriter{out: options.Output}
	}
	options.Connectors = slices.Concat(builtinConnectors, options.Connectors)
	if err := checkSchemes(options.Connectors); err != nil {
		return nil, err
	}
	options.JoinCluster = joinCluster
	r := &Runtime{Streams: stream.New(options.Options)}
	r.ctx, r.cancel = context.WithCancelCause(context.Background())
	r.Broker = classic.New(r.Streams)
	registry, err := r.newRegistry(options)
	if err != nil {
		return nil, err
	}
	r.Host = interp.NewHost(options.Config, options.Sandbox, interp.Services{
		Registry: registry, Query: builtins.NewQueryEngine(r.Streams).Run, Catalogs: r.Streams.Catalog,
		WaitIdle: r.Broker.WaitBeforeRead, BeforeStatement: r.Broker.WaitBeforeStatement,
	})
	r.Session = r.NewSession(options.Output)
	if err := r.Streams.Start(r.Host); err != nil {
		return nil, err
	}
	if err := r.startServices(); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

func checkSchemes(connectors []connector.Connector) error {
	isUsed := map[string]bool{}
	for _, c := range connectors {
		if c == nil || c.Scheme() == "" || strings.ContainsAny(c.Scheme(), ":/") {
			return errors.New("a connector must have a non-empty scheme without ':' or '/'")
		}
		if isUsed[c.Scheme()] || c.Scheme() == "dfs" {
			return fmt.Errorf("connector scheme %q is already in use", c.Scheme())
		}
		isUsed[c.Scheme()] = true
	}
	return nil
}

func (r *Runtime) newRegistry(options Options) (*interp.Registry, error) {
	all := slices.Concat(builtins.All(), builtins.Streaming(r.Streams, r.Broker), r.jobs.Builtins(filepath.Dir(options.Dir)))
	for _, f := range options.Functions {
		if slices.ContainsFunc(all, func(b interp.Builtin) bool { return b.Name == f.Name || slices.Contains(b.Aliases, f.Name) }) {
			return nil, fmt.Errorf("there is already a function named %s", f.Name)
		}
		all = append(all, f)
	}
	if options.Extend != nil {
		all = options.Extend(all)
	}
	return builtins.NewRegistry(all), nil
}

func (r *Runtime) startServices() error {
	if err := r.Broker.Start(r.Host); err != nil {
		return err
	}
	directory, err := r.Streams.Store()
	if err != nil {
		return err
	}
	return r.jobs.Open(r.Host, directory)
}

// Context returns a context that is cancelled with ErrClosed when Shutdown begins.
func (r *Runtime) Context() context.Context { return r.ctx }

// RunCall runs f under a context that Shutdown also cancels, and makes Shutdown wait for it.
func (r *Runtime) RunCall(ctx context.Context, f func(context.Context) error) error {
	r.mu.Lock()
	if r.ctx.Err() != nil {
		r.mu.Unlock()
		return ErrClosed
	}
	r.activeCalls.Add(1)
	r.mu.Unlock()
	defer r.activeCalls.Done()

	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(r.ctx, func() { cancel(ErrClosed) })()
	return f(ctx)
}

// CancelJobs interrupts every job and rejects new ones, so that Shutdown does not wait for them.
func (r *Runtime) CancelJobs() { r.jobs.CancelAll() }

// Close is Shutdown without a deadline.
func (r *Runtime) Close() error { return r.Shutdown(context.Background()) }

// Shutdown interrupts the active calls, waits for jobs, subscriptions and graphs
// until ctx is cancelled, and releases the data directory.
func (r *Runtime) Shutdown(ctx context.Context) (err error) {
	r.closeOnce.Do(func() {
		r.mu.Lock()
		r.cancel(ErrClosed)
		r.mu.Unlock()
		parallel.AwaitGroup(ctx, interp.InterruptTimeout, &r.activeCalls)
		r.jobs.Close(ctx)
		err = errors.Join(r.Broker.Close(ctx), r.Streams.Shutdown(ctx))
	})
	return err
}

// lockedWriter serializes the output of the runtime's own session and of the graphs.
type lockedWriter struct {
	mu  sync.Mutex
	out io.Writer
}

func (w *lockedWriter) Write(data []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.out.Write(data)
}
