package classic

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/engine"
	"github.com/dosh-db/dosh/stream/scheduler"
)

// EngineOptions defines a classic engine.
type EngineOptions struct {
	Name      string
	Spec      engine.Spec
	Inputs    []value.Schema
	Output    OutputOptions
	Snapshots SnapshotOptions
	// Lookup is set for a lookup join that reads its right table itself.
	Lookup *LookupSource
}

// Engine is a classic engine. It runs on the thread that appends to it, and holds
// its lock until the output is written, so that results stay in order.
type Engine struct {
	name   string
	inputs []value.Schema
	// spec and specOutput build an engine with empty state, in any session.
	spec       engine.Spec
	specOutput value.Schema
	// background supplies the session and context of the timers.
	background *interp.Thread
	cancel     context.CancelFunc
	timer      *scheduler.Timer
	isDropped  atomic.Bool
	// lookup is nil unless EngineOptions.Lookup is set.
	lookup *lookupPoller

	mu         sync.Mutex
	lockHolder atomic.Pointer[interp.Thread]
	operator   *engine.Engine
	output     outputTarget
	snapshots  snapshotFiles
	journal    *journal
	lastError  string
}

// newEngine builds an engine and restores its snapshot. No timer is set yet.
func newEngine(th *interp.Thread, o EngineOptions) (*Engine, error) {
	operator, err := engine.NewWithOutput(th, o.Spec, o.Inputs, o.Output.Schema)
	if err != nil {
		// The interpreter prefixes the builtin's name, which makes the kind's name redundant.
		return nil, cmp.Or(errors.Unwrap(err), err)
	}
	e := &Engine{
		name: o.Name, inputs: o.Inputs, spec: operator.Spec().BindVariables(th, o.Inputs), specOutput: o.Output.Schema,
		operator: operator, output: newOutputTarget(th, o.Output), snapshots: newSnapshotFiles(o.Name, o.Snapshots),
	}
	e.journal, e.timer = newJournal(o.Name, e), scheduler.NewTimer(th.Session.Host.Clock, e.fireTimer)
	if err := e.snapshots.restoreLatest(th, operator); err != nil {
		return nil, fmt.Errorf("snapshotDir: %w", err)
	}
	if err := e.output.checkSchema(operator); err != nil {
		return nil, fmt.Errorf("outputTable: %w", err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	e.background, e.cancel = th.Session.NewDetached(th.Session).NewThread(ctx), cancel
	if o.Lookup != nil {
		e.lookup = newLookupPoller(o.Name, *o.Lookup, o.Inputs[1], e.background)
		if err := e.lookup.readTable(th); err != nil {
			cancel()
			return nil, fmt.Errorf("rightTable: %w", err)
		}
	}
	return e, nil
}

// AsEngine returns the Engine that h refers to, or nil if h is a router or belongs to a graph.
func AsEngine(h engine.Handle) *Engine {
	if readable, ok := h.(readableEngine); ok {
		return readable.Engine
	}
	e, _ := h.(*Engine)
	return e
}

// Type implements value.Object.
func (e *Engine) Type() value.Type { return value.Resource }

func (e *Engine) String() string { return "stream engine " + e.name }

// EngineName returns the name that the engine was created with.
func (e *Engine) EngineName() string { return e.name }

// Schema returns the schema of the first input.
func (e *Engine) Schema() value.Schema { return e.inputs[0] }

// Inputs returns the schema of each input. The caller must not modify the slice.
func (e *Engine) Inputs() []value.Schema { return e.inputs }

// Append processes rows.
func (e *Engine) Append(th *interp.Thread, rows *value.Table) error {
	if len(e.inputs) > 1 {
		return fmt.Errorf("engine %s has two inputs; append to getLeftStream or getRightStream of it, or use appendForJoin", e.name)
	}
	return e.processRows(th, 0, rows, NoMessageID)
}

// AppendMessage processes rows on the first input. The next snapshot records messageID, the ID of the last row.
func (e *Engine) AppendMessage(th *interp.Thread, rows *value.Table, messageID int64) error {
	return e.processRows(th, 0, rows, messageID)
}

func (e *Engine) processRows(th *interp.Thread, port int, rows *value.Table, messageID int64) error {
	input := e.inputs[port]
	rows, err := input.Conform(rows, value.CoerceVector)
	if err != nil {
		return fmt.Errorf("engine %s: %w", e.name, err)
	}
	rows = value.TableOf(input.Names, slices.Clone(rows.Columns()))
	return e.withOutputLocks(th, func() error {
		if e.lookup != nil {
			if right := e.lookup.pending.Swap(nil); right != nil {
				if err := e.journal.executeOperation(th, operation{kind: opReload, input: right.Value()}); err != nil {
					return e.recordError(err)
				}
			}
		}
		if err := e.journal.executeOperation(th, operation{kind: port, input: rows.Value()}); err != nil {
			return e.recordError(err)
		}
		return e.recordError(e.snapshots.saveIfDue(th, e.operator, rows.Len(), messageID))
	})
}

// withLock runs work with the engine's lock, then schedules the engine's next deadline.
func (e *Engine) withLock(th *interp.Thread, work func() error) error {
	if th.Graph != nil {
		return th.CheckExternalAccess(e.String())
	}
	if e.lockHolder.Load() == th {
		return fmt.Errorf("engine %s is called recursively from its own metrics or output", e.name)
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.isDropped.Load() {
		return fmt.Errorf("engine %s has been dropped", e.name)
	}
	e.lockHolder.Store(th)
	defer e.lockHolder.Store(nil)
	th.LockCount++
	defer func() { th.LockCount-- }()
	defer e.scheduleTimer()
	return work()
}

// withOutputLocks is withLock for work that may write output. If the output needs the session
// lock, it acquires that first, since the session's script may be waiting for the engine.
func (e *Engine) withOutputLocks(th *interp.Thread, work func() error) error {
	if !e.output.needsSessionLock {
		return e.withLock(th, work)
	}
	return runWithSessionLock(th, e.output.session, func() error { return e.withLock(th, work) })
}

func (e *Engine) scheduleTimer() {
	if due, ok := e.operator.Deadline(); ok {
		e.timer.Schedule(due)
	}
}

func (e *Engine) fireTimer() {
	th := e.background.Session.NewThread(e.background.Context())
	err := e.withOutputLocks(th, func() error {
		return e.recordError(e.journal.executeOperation(th, operation{kind: opTick}))
	})
	if err != nil && !e.isDropped.Load() {
		th.Log(err.Error())
	}
}

// recordError stores err for the statistics, and returns it with the engine's name unless it has a source position.
func (e *Engine) recordError(err error) error {
	if err == nil {
		return nil
	}
	e.lastError = err.Error()
	if _, hasPosition := errors.AsType[*interp.Error](err); hasPosition {
		return err
	}
	return fmt.Errorf("engine %s: %w", e.name, err)
}

// Inspect calls read with the engine's lock held.
func (e *Engine) Inspect(th *interp.Thread, read func(*engine.Engine) error) error {
	if e.lockHolder.Load() == th {
		return read(e.operator)
	}
	return e.withLock(th, func() error { return read(e.operator) })
}

// Status returns the last error and the state of the snapshots. It is valid only within Inspect.
func (e *Engine) Status() (lastError string, snapshots SnapshotStatus) {
	return e.lastError, e.snapshots.SnapshotStatus
}

// Change applies a change, and writes any output.
func (e *Engine) Change(th *interp.Thread, c engine.Change) error {
	return e.withOutputLocks(th, func() error {
		err := e.journal.executeOperation(th, operation{kind: opChange, input: c.Value()})
		if errors.Is(err, engine.ErrRejected) {
			return err
		}
		return e.recordError(err)
	})
}

// AddMetrics applies a change that adds metrics, after adding their columns to the output table.
func (e *Engine) AddMetrics(th *interp.Thread, c engine.Change, columns value.Schema) error {
	return e.withLock(th, func() error {
		if err := e.operator.CheckChange(th, c); err != nil {
			return err
		}
		if err := e.output.addColumns(th, columns); err != nil {
			return fmt.Errorf("adding columns to the output table: %w", err)
		}
		return e.journal.executeOperation(th, operation{kind: opChange, input: c.Value()})
	})
}

func (e *Engine) stop() {
	e.isDropped.Store(true)
	e.cancel()
	e.timer.Stop()
	if e.lookup != nil {
		e.lookup.timer.Stop()
	}
}

// readableEngine is an Engine that can also be read as a table, as a cross-sectional engine can.
type readableEngine struct{ *Engine }

// Snapshot returns the rows that the engine holds.
func (e readableEngine) Snapshot(th *interp.Thread) (*value.Table, error) {
	if err := th.WaitIdle(nil); err != nil {
		return nil, err
	}
	x, err := QueryEngine(th, e, engine.TableQuery)
	return x.Table(), err
}

// QueryEngine runs the query op on an engine of either API. All partitions have the same definition, so any one suffices.
func QueryEngine(th *interp.Thread, h engine.Handle, op string) (x value.Value, err error) {
	err = h.Inspect(th, func(e *engine.Engine) (err error) {
		x, err = e.Query(th, op)
		return err
	})
	if err == nil && x.IsVoid() {
		err = fmt.Errorf("does not apply to %s", h)
	}
	return x, err
}

// JoinInput is one input of a join engine, as a table to append to.
type JoinInput struct {
	Engine *Engine
	// Port is 0 for the left input and 1 for the right.
	Port int
}

// Type implements value.Object.
func (in JoinInput) Type() value.Type { return value.Resource }

func (in JoinInput) String() string {
	return [...]string{"left", "right"}[in.Port] + " input of " + in.Engine.String()
}

// EngineName returns the name of the join engine.
func (in JoinInput) EngineName() string { return in.Engine.name }

// Schema returns the schema of this input.
func (in JoinInput) Schema() value.Schema { return in.Engine.inputs[in.Port] }

// Append processes rows on this input.
func (in JoinInput) Append(th *interp.Thread, rows *value.Table) error {
	return in.Engine.processRows(th, in.Port, rows, NoMessageID)
}
