package classic

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/engine"
)

// RouterOptions is what all kinds of router have.
type RouterOptions struct {
	Name  string
	Input value.Schema
}

type routeFunc func(th *interp.Thread, rows *value.Table) error

// Router is an engine that forwards rows and computes nothing. Like an Engine, it runs on the thread that appends to it.
type Router struct {
	name  string
	input value.Schema
	// kind is the key of its table in getStreamEngineStat.
	kind    string
	route   routeFunc
	session *interp.Session
	// capturedValues lists the unshared values of session that the router's handlers use.
	capturedValues []value.Value
	// ctx is cancelled when the router is dropped.
	ctx    context.Context
	cancel context.CancelFunc
	// journal is nil unless the router has state.
	journal *journal

	mu         sync.Mutex
	lockHolder atomic.Pointer[interp.Thread]
	rowCount   atomic.Int64
	lastError  atomic.Pointer[string]
}

// createRouter creates and registers a router that forwards rows to targets, which are tables, engines or functions.
func (r *EngineRegistry) createRouter(th *interp.Thread, o RouterOptions, kind string, route routeFunc, j *journal, targets []value.Value) (*Router, error) {
	analysis := NewCaptureAnalysis(th)
	for _, target := range targets {
		if target.Table() == nil {
			analysis.AddValue(target)
		}
	}
	ctx, cancel := context.WithCancel(context.Background())
	router := &Router{name: o.Name, input: o.Input, kind: kind, route: route, session: th.Session, capturedValues: analysis.Values, ctx: ctx, cancel: cancel, journal: j}
	if err := r.registerEngine(router); err != nil {
		cancel()
		return nil, err
	}
	r.registerCaptures(ctx, slices.Concat(targets, analysis.Values)...)
	return router, nil
}

// CreateBroadcastRouter creates a router that appends every row to each of outputs.
func (r *EngineRegistry) CreateBroadcastRouter(th *interp.Thread, o RouterOptions, outputs []value.Value) (*Router, error) {
	session := th.Session
	return r.createRouter(th, o, "StreamBroadcastEngine", func(th *interp.Thread, rows *value.Table) (err error) {
		for _, output := range outputs {
			err = errors.Join(err, appendToTarget(th, session, output, rows))
		}
		return err
	}, nil, outputs)
}

// NewReorderRouter returns an unregistered router that appends to target, with its columns in the order of columnNames.
func (r *EngineRegistry) NewReorderRouter(session *interp.Session, o RouterOptions, target value.Value, columnNames []string) *Router {
	indexes, _ := o.Input.Indexes(columnNames...)
	ctx, cancel := context.WithCancel(context.Background())
	router := &Router{name: o.Name, input: o.Input, session: session, ctx: ctx, cancel: cancel, route: func(th *interp.Thread, rows *value.Table) error {
		return appendToTarget(th, session, target, value.TableOf(columnNames, rows.Pick(indexes)))
	}}
	// It cannot be dropped by name, so target stays captured until the router is unreachable.
	r.registerCaptures(ctx, target)
	runtime.AddCleanup(router, func(cancel context.CancelFunc) { cancel() }, cancel)
	return router
}

// Type implements value.Object.
func (r *Router) Type() value.Type { return value.Resource }

func (r *Router) String() string { return "stream engine " + r.name }

// EngineName returns the name that the router was created with.
func (r *Router) EngineName() string { return r.name }

// Schema returns the input schema.
func (r *Router) Schema() value.Schema { return r.input }

// Stats returns the router's kind, the number of rows that it has received, and its last error.
func (r *Router) Stats() (kind string, rowCount int64, lastError string) {
	if message := r.lastError.Load(); message != nil {
		lastError = *message
	}
	return r.kind, r.rowCount.Load(), lastError
}

// Append forwards rows.
func (r *Router) Append(th *interp.Thread, rows *value.Table) error {
	return r.withOutputLocks(th, func() error {
		rows, err := r.input.Conform(rows, value.CoerceVector)
		if err != nil || rows.Len() == 0 {
			return err
		}
		r.rowCount.Add(int64(rows.Len()))
		return r.route(th, value.TableOf(r.input.Names, slices.Clone(rows.Columns())))
	})
}

// withOutputLocks acquires the session lock, if needed, before the router's, since the session's script may be waiting for the router.
func (r *Router) withOutputLocks(th *interp.Thread, work func() error) error {
	if err := th.CheckExternalAccess("a stream engine"); err != nil {
		return err
	}
	if len(r.capturedValues) == 0 {
		return r.withLock(th, work)
	}
	return runWithSessionLock(th, r.session, func() error { return r.withLock(th, work) })
}

func (r *Router) withLock(th *interp.Thread, work func() error) error {
	if r.lockHolder.Load() == th {
		return fmt.Errorf("engine %s is called recursively from its own output", r.name)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ctx.Err() != nil {
		return fmt.Errorf("engine %s has been dropped", r.name)
	}
	r.lockHolder.Store(th)
	th.LockCount++
	defer func() { th.LockCount--; r.lockHolder.Store(nil) }()
	if err := work(); err != nil {
		r.lastError.Store(new(err.Error()))
		return fmt.Errorf("engine %s: %w", r.name, err)
	}
	return nil
}

// Inspect does not call its callback, since a router has no operator.
func (r *Router) Inspect(*interp.Thread, func(*engine.Engine) error) error { return nil }

// Change rejects every change.
func (r *Router) Change(*interp.Thread, engine.Change) error {
	return fmt.Errorf("does not apply to %s", r)
}

func (r *Router) stop() { r.cancel() }

func (r *Router) stateJournal() *journal { return r.journal }

func (r *Router) attachJournal(th *interp.Thread) error {
	if r.journal == nil {
		return nil
	}
	return r.withOutputLocks(th, func() error { return r.journal.attachToCaller(th) })
}
