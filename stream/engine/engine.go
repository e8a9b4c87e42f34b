// Package engine implements the streaming engines. Each is written once, and serves both as a node of a stream graph
// and as a classic create…Engine call. An engine transforms rows and does no I/O: its caller supplies the clock, stores
// its state and delivers its output.
package engine

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/query/metric"
	"github.com/dosh-db/dosh/runtime/value"
)

// operator is the logic of one kind of engine.
type operator interface {
	// outputSchema describes the output. Its Types are nil until they are known.
	outputSchema() value.Schema
	// processRows takes one or more rows, and returns nil for no output.
	processRows(th *interp.Thread, port int, rows *value.Table) (*value.Table, error)
	// listCodecs lists the units of state, in the order in which they must be loaded.
	listCodecs() []stateCodec
	// viewState returns a readable copy of the state.
	viewState(th *interp.Thread) (value.Value, error)
	// fillStats sets the statistics that only the operator has.
	fillStats(s *Stats)
}

// timedOperator is an operator that also has wall-clock timers.
type timedOperator interface {
	deadline() (time.Time, bool)
	fireTimers(th *interp.Thread) (*value.Table, error)
}

// originTracker is an operator whose output rows do not correspond one-to-one to its input rows.
type originTracker interface {
	origins() []int32
}

// originList is the originTracker that an operator embeds and fills.
type originList struct{ originRows []int32 }

func (t *originList) origins() []int32 { return t.originRows }

// Stats holds the counters and sizes of an engine.
type Stats struct {
	RowsIn  int64 `json:"RowsIn"`
	RowsOut int64 `json:"RowsOut"`
	// RightRows is the number of RowsIn from the right input of a join.
	RightRows int64 `json:"RightRows"`
	// LateRows arrived out of order, after their window had closed, or with a NULL time.
	LateRows int64 `json:"LateRows"`
	// SkippedRows were outside every session, bucket or subwindow.
	SkippedRows int64 `json:"SkippedRows"`
	Keys        int   `json:"Keys"`
	OpenWindows int   `json:"OpenWindows"`
	Metrics     int   `json:"Metrics"`
	// StateBytes is the size of the state at the last Save or MeasureState.
	StateBytes int64 `json:"StateBytes"`
}

// Add returns the combined statistics of two partitions of an engine.
func (s Stats) Add(t Stats) Stats {
	return Stats{
		RowsIn: s.RowsIn + t.RowsIn, RowsOut: s.RowsOut + t.RowsOut, RightRows: s.RightRows + t.RightRows,
		LateRows: s.LateRows + t.LateRows, SkippedRows: s.SkippedRows + t.SkippedRows, Keys: s.Keys + t.Keys,
		OpenWindows: s.OpenWindows + t.OpenWindows, Metrics: max(s.Metrics, t.Metrics), StateBytes: s.StateBytes + t.StateBytes,
	}
}

// RowError is the failure of one row of a batch.
type RowError struct {
	Row int
	Err error
}

func (e *RowError) Error() string { return e.Err.Error() }

func (e *RowError) Unwrap() error { return e.Err }

// Engine is a running engine. One goroutine at a time may use it.
type Engine struct {
	kind   *Kind
	spec   Spec
	inputs []value.Schema
	op     operator
	timer  timedOperator
	traits traits
	stats  Stats
	// resolvedTypes holds the output types of a dynamic engine, once it has had output.
	resolvedTypes dynamicTypes
	// changes lists the changes to the definition, which Restore applies again.
	changes changeLog
	// plans holds the compiled metrics in which TrackCaptures has not searched yet.
	plans []*metric.Plan
	// captures is nil until TrackCaptures.
	captures *captureSet
	// measuredRows is the sum of RowsIn and RowsOut when StateBytes was last computed.
	measuredRows int64
}

// New builds an engine with empty state. It calls no user function, except to compute a constant.
func New(th *interp.Thread, spec Spec, inputs []value.Schema) (*Engine, error) {
	return NewWithOutput(th, spec, inputs, value.Schema{})
}

// NewWithOutput is New for an engine whose output columns are declared. They replace the inferred columns, and are the
// names that keyPurgeFilter refers to.
func NewWithOutput(th *interp.Thread, spec Spec, inputs []value.Schema, output value.Schema) (*Engine, error) {
	return (&builder{th: th, spec: spec, inputs: inputs, declared: output}).buildEngine()
}

// Resume builds a graph's engine, whose definition was accepted before with this output, which may have no types. A
// metric is never rounded to its declared type: its column widens instead.
func Resume(th *interp.Thread, spec Spec, inputs []value.Schema, output value.Schema) (*Engine, error) {
	if len(output.Types) == 0 {
		output = value.Schema{}
	}
	e, err := (&builder{th: th, spec: spec, inputs: inputs, declared: output, isResumed: true}).buildEngine()
	if err != nil || !e.traits.mayRound {
		return e, err
	}
	inferred, err := (&builder{th: th, spec: spec, inputs: inputs, isResumed: true}).buildEngine()
	if err != nil || len(inferred.InternalTypes()) != len(e.InternalTypes()) {
		return e, nil
	}
	inferred.traits.isDynamic, inferred.resolvedTypes = true, e.InternalTypes()
	return inferred, nil
}

func (b *builder) buildEngine() (e *Engine, err error) {
	spec, inputs := b.spec, b.inputs
	kind, ok := FindKind(spec.Kind)
	if !ok {
		return nil, fmt.Errorf("unknown engine kind %s", spec.Kind)
	}
	if len(inputs) != kind.Inputs {
		return nil, fmt.Errorf("%s takes %d inputs, not %d", kind.Name, kind.Inputs, len(inputs))
	}
	defer func() {
		if err != nil {
			e, err = nil, fmt.Errorf("%s: %w", kind.Name, err)
		}
	}()
	defer recoverPanic(&err)
	b.plans = new([]*metric.Plan)
	op := kind.build(b)
	timer, _ := op.(timedOperator)
	return &Engine{kind: kind, spec: spec, inputs: inputs, op: op, timer: timer, traits: b.traits, plans: *b.plans}, nil
}

// recoverPanic converts a rejected argument, a kernel failure or a bug to an error.
func recoverPanic(err *error) {
	switch cause := recover().(type) {
	case nil:
	case *argumentError:
		*err = cause
	case *kernel.Failure:
		*err = cause.Err
	case error:
		*err = fmt.Errorf("internal error: %w", cause)
	default:
		*err = fmt.Errorf("internal error: %v", cause)
	}
}

// Kind returns the engine's kind.
func (e *Engine) Kind() *Kind { return e.kind }

// Spec returns the definition of the engine.
func (e *Engine) Spec() Spec { return e.spec }

// Inputs returns the schema of each input.
func (e *Engine) Inputs() []value.Schema { return e.inputs }

// Output returns the schema of the output, and false while a dynamic type is unresolved. Any output can widen it.
func (e *Engine) Output() (value.Schema, bool) {
	s := e.op.outputSchema()
	if e.traits.isDynamic {
		if s.Types = e.resolvedTypes; s.Types == nil {
			return s, false
		}
	}
	if e.traits.elapsed != nil {
		s = e.traits.elapsed.insertColumns(s.Empty(), 0, 0).Schema()
	}
	return s, s.Types != nil
}

// IsPerAppend reports whether the results depend on the boundaries between appends.
func (e *Engine) IsPerAppend() bool { return e.traits.isPerAppend }

// Process takes rows with the schema of input port, and returns the output or nil. It is deterministic for a given
// clock and seed of th. After an error the state may reflect any subset of the rows.
func (e *Engine) Process(th *interp.Thread, port int, rows *value.Table) (out *value.Table, err error) {
	n := rows.Len()
	if n == 0 {
		return nil, nil
	}
	// State grows without reservations. A graph can wait for memory, where a classic engine would lose the rows.
	if th.Graph != nil {
		if err := th.AccountElements(n); err != nil {
			return nil, err
		}
	}
	defer recoverPanic(&err)
	e.stats.RowsIn += int64(n)
	if port > 0 {
		e.stats.RightRows += int64(n)
	}
	startTime := e.traits.elapsed.readStartTime()
	if out, err = e.op.processRows(th, port, rows); err != nil {
		return nil, err
	}
	return e.finishOutput(out, startTime, n)
}

func (e *Engine) finishOutput(out *value.Table, startTime time.Time, rowsIn int) (_ *value.Table, err error) {
	if out == nil || out.Len() == 0 {
		return nil, nil
	}
	if e.traits.isDynamic {
		if out, err = e.resolvedTypes.resolveTypes(out); err != nil {
			return nil, err
		}
	}
	e.stats.RowsOut += int64(out.Len())
	if e.traits.elapsed != nil {
		return e.traits.elapsed.insertColumns(out, time.Since(startTime), rowsIn), nil
	}
	return out, nil
}

// Origins returns the input row that caused each row of the last output of Process, valid until the next call. It is
// nil if the rows correspond one-to-one, or if the engine does not track them.
func (e *Engine) Origins() []int32 {
	if t, ok := e.op.(originTracker); ok {
		return t.origins()
	}
	return nil
}

// Deadline returns when Tick is next due, if ever.
func (e *Engine) Deadline() (time.Time, bool) {
	if e.timer == nil {
		return time.Time{}, false
	}
	return e.timer.deadline()
}

// Tick fires the timers that are due by the clock of th, and returns the output or nil.
func (e *Engine) Tick(th *interp.Thread) (out *value.Table, err error) {
	if e.timer == nil {
		return nil, nil
	}
	defer recoverPanic(&err)
	startTime := e.traits.elapsed.readStartTime()
	if out, err = e.timer.fireTimers(th); err != nil {
		return nil, err
	}
	return e.finishOutput(out, startTime, 0)
}

// View returns a readable copy of the state: a dictionary of the variables for a UDF engine, and a table for the others.
func (e *Engine) View(th *interp.Thread) (x value.Value, err error) {
	defer recoverPanic(&err)
	return e.op.viewState(th)
}

// Variable returns a copy of a variable of a UDF engine.
func (e *Engine) Variable(th *interp.Thread, name string) (value.Value, error) {
	udf, ok := e.op.(*rowUDF)
	if !ok {
		return value.Null(), errors.New("only a udfEngine that was given variableNames has variables")
	}
	return udf.copyVariable(th, name)
}

// Stats returns the engine's statistics.
func (e *Engine) Stats() Stats {
	s := e.stats
	e.op.fillStats(&s)
	return s
}

// elapsedColumns describes the columns of outputElapsedMicroseconds.
type elapsedColumns struct {
	index        int
	hasBatchSize bool
}

// readStartTime reads the clock only if the option is set.
func (c *elapsedColumns) readStartTime() time.Time {
	if c == nil {
		return time.Time{}
	}
	return time.Now()
}

func (c *elapsedColumns) insertColumns(out *value.Table, elapsed time.Duration, rowsIn int) *value.Table {
	names := []string{"elapsedMicroseconds"}
	columns := []*value.Vector{value.Repeat(value.NewLong(elapsed.Microseconds()), out.Len())}
	if c.hasBatchSize {
		names, columns = append(names, "batchSize"), append(columns, value.Repeat(value.NewInt(rowsIn), out.Len()))
	}
	return value.TableOf(
		slices.Insert(slices.Clone(out.Names()), c.index, names...),
		slices.Insert(slices.Clone(out.Columns()), c.index, columns...))
}
