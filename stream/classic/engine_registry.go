package classic

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/engine"
)

// EngineRegistry holds the classic engines and routers of one runtime, by name. It is safe for concurrent use.
type EngineRegistry struct {
	// broker stores the state of durable engines, and tracks captured values.
	broker *Broker

	mu      sync.Mutex
	engines []namedEngine
}

// namedEngine is an Engine or a Router.
type namedEngine interface {
	engine.Handle
	// stop makes it reject further rows, permanently.
	stop()
	// stateJournal is nil if it has no state.
	stateJournal() *journal
	// attachJournal restores the state that is saved for the subscription that th runs for.
	attachJournal(th *interp.Thread) error
}

// CreateEngine creates and registers an engine, whose name must be unused.
func (r *EngineRegistry) CreateEngine(th *interp.Thread, o EngineOptions) (engine.Handle, error) {
	e, err := newEngine(th, o)
	if err != nil {
		return nil, err
	}
	var handle namedEngine = e
	if _, err := e.operator.Query(e.background, engine.TableQuery); err == nil {
		handle = readableEngine{e}
	}
	if err := r.registerEngine(handle); err != nil {
		e.cancel()
		return nil, err
	}
	r.registerCaptures(e.background.Context(), o.Output.Table)
	if e.lookup != nil {
		e.lookup.scheduleRead()
	}
	// withLock schedules the deadlines of a restored snapshot.
	return handle, e.withLock(th, func() error { return nil })
}

func (r *EngineRegistry) registerCaptures(ctx context.Context, values ...value.Value) {
	for _, x := range values {
		r.broker.captures.addValue(ctx, x)
	}
}

func (r *EngineRegistry) registerEngine(e namedEngine) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.indexLocked(e.EngineName()) >= 0 {
		return fmt.Errorf("there is already an engine named %s; remove it with dropStreamEngine(%[1]q)", e.EngineName())
	}
	r.engines = append(r.engines, e)
	return nil
}

func (r *EngineRegistry) indexLocked(name string) int {
	return slices.IndexFunc(r.engines, func(e namedEngine) bool { return e.EngineName() == name })
}

// FindEngine returns the engine or router with a name.
func (r *EngineRegistry) FindEngine(name string) (engine.Handle, error) {
	return r.lookupEngine(name, false)
}

func (r *EngineRegistry) lookupEngine(name string, shouldRemove bool) (namedEngine, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	index := r.indexLocked(name)
	if index < 0 {
		return nil, fmt.Errorf("there is no engine named %s", name)
	}
	e := r.engines[index]
	if shouldRemove {
		r.engines = slices.Delete(r.engines, index, index+1)
	}
	return e, nil
}

// ListEngines returns the engines and routers, oldest first.
func (r *EngineRegistry) ListEngines() []engine.Handle {
	r.mu.Lock()
	defer r.mu.Unlock()
	handles := make([]engine.Handle, len(r.engines))
	for i, e := range r.engines {
		handles[i] = e
	}
	return handles
}

// DropEngine stops an engine or router, frees its name and deletes its saved state.
func (r *EngineRegistry) DropEngine(name string) error {
	e, err := r.lookupEngine(name, true)
	if err != nil {
		return err
	}
	e.stop()
	if j := e.stateJournal(); j != nil {
		j.disableWrites()
		return deleteEngineState(r.broker.store, name)
	}
	return nil
}

// restoreEngine restores an engine for the resuming subscription that th runs for.
func (r *EngineRegistry) restoreEngine(th *interp.Thread, name string) error {
	e, err := r.lookupEngine(name, false)
	if err != nil {
		th.Log(fmt.Sprintf("engine %s has saved state but has not been created; the state is restored when the subscription next appends to an engine of that name", name))
		return nil
	}
	return e.attachJournal(th)
}

// Close stops every engine and its timers. Unless ctx is cancelled, it checkpoints those that are durable.
func (r *EngineRegistry) Close(ctx context.Context) (err error) {
	r.mu.Lock()
	all := slices.Clone(r.engines)
	r.mu.Unlock()
	var engines []*Engine
	for _, handle := range all {
		if e := AsEngine(handle); e != nil {
			// All timers are interrupted first, so that none logs a dropped output engine as its own failure.
			e.cancel()
			engines = append(engines, e)
		}
	}
	for _, handle := range all {
		handle.stop()
	}
	for _, e := range engines {
		if ctx.Err() == nil {
			err = errors.Join(err, e.checkpointState())
		}
	}
	return err
}
