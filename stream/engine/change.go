package engine

import (
	"errors"
	"fmt"
	"slices"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/query/metric"
	"github.com/dosh-db/dosh/runtime/value"
)

// Handle is a script's reference to an engine, in a graph or classic.
type Handle interface {
	value.Object
	EngineName() string
	// Inspect calls read while the engine is idle, once for each partition.
	Inspect(th *interp.Thread, read func(*Engine) error) error
	// Change applies a change, and delivers any output.
	Change(th *interp.Thread, c Change) error
}

// HandleLister lists the engines of graphs, for the statistics.
type HandleLister func(th *interp.Thread) []Handle

// Change is a change of state other than by input or time.
type Change struct {
	// Op is Warmup, or the script function that requests the change, such as "addMetrics". It is stored.
	Op   string
	Args []value.Value
}

// Warmup is the Change that takes a table as input and discards the output. The name is stored.
const Warmup = "warmup"

// TableQuery is the Query for the rows of an engine that can be read as a table.
const TableQuery = "table"

// ErrRejected marks a change that was rejected, and left the engine unchanged.
var ErrRejected = errors.New("the change was rejected")

type rejectedError struct{ error }

func (r rejectedError) Unwrap() []error { return []error{r.error, ErrRejected} }

// redefiner is an operator whose definition can change while it runs.
type redefiner interface {
	// applyChange reports whether it supports c.Op. It rejects invalid arguments through b, before it changes anything.
	applyChange(b *builder, c Change) bool
}

// querier is an operator that supports queries of its definition or rows.
type querier interface {
	runQuery(op string) (value.Value, bool)
}

// Value returns the change as one value, to be stored.
func (c Change) Value() value.Value {
	return value.Tuple(append([]value.Value{value.NewString(c.Op)}, c.Args...)...).Value()
}

// ChangeOf is the inverse of Change.Value.
func ChangeOf(x value.Value) (Change, error) {
	if !x.IsTuple() || x.Len() == 0 {
		return Change{}, errors.New("the stored change of an engine is corrupt")
	}
	fields := x.Vector().Values()
	return Change{Op: fields[0].Text(), Args: fields[1:]}, nil
}

// changeLog lists the changes to an engine's definition, oldest first.
type changeLog []Change

func (changes changeLog) save(e *value.Encoder) {
	e.Int(len(changes))
	for _, c := range changes {
		e.Value(c.Value())
	}
}

// NewChange returns a change that does not depend on the session of its arguments.
func NewChange(th *interp.Thread, inputs []value.Schema, op string, args ...value.Value) Change {
	c := Change{Op: op}
	for _, x := range args {
		c.Args = append(c.Args, bindCode(th, mapNested(x, nil, copyIfMutable), inputs))
	}
	return c
}

// bindArguments returns a copy of b that has the change's arguments under these names.
func (c Change) bindArguments(b *builder, names ...string) *builder {
	bound := *b
	n := min(len(names), len(c.Args))
	bound.spec = Spec{Kind: b.spec.Kind, Names: names[:n], Values: c.Args[:n]}
	return &bound
}

// CheckChange returns the error with which ApplyChange would reject an AddMetrics, and changes nothing.
func (e *Engine) CheckChange(th *interp.Thread, c Change) error {
	return e.changeDefinition(&builder{th: th, spec: e.spec, inputs: e.inputs, isDryRun: true}, c)
}

// ApplyChange makes a change, and returns the output or nil.
func (e *Engine) ApplyChange(th *interp.Thread, c Change) (*value.Table, error) {
	if c.Op == Warmup {
		return nil, e.warmUp(th, c.Args)
	}
	b := &builder{th: th, spec: e.spec, inputs: e.inputs}
	if err := e.changeDefinition(b, c); err != nil {
		return nil, rejectedError{err}
	}
	if e.captures != nil {
		e.captures.addCaptures(th, c.Args, *b.plans)
	}
	e.changes = append(e.changes, Change{c.Op, slices.Clone(c.Args)})
	return nil, nil
}

func (e *Engine) changeDefinition(b *builder, c Change) (err error) {
	defer recoverPanic(&err)
	b.plans = new([]*metric.Plan)
	if op, ok := e.op.(redefiner); ok && op.applyChange(b, c) {
		return nil
	}
	return fmt.Errorf("a %s does not support this change", e.kind.Name)
}

func (e *Engine) warmUp(th *interp.Thread, args []value.Value) (err error) {
	if len(e.inputs) != 1 {
		return rejectedError{errors.New("a join engine cannot be warmed up")}
	}
	rows, err := value.RowsFor(e.inputs[0], args...)
	if err == nil {
		rows, err = e.inputs[0].Conform(rows, value.CoerceVector)
	}
	if err != nil {
		return rejectedError{err}
	}
	defer recoverPanic(&err)
	if rows.Len() > 0 {
		_, err = e.op.processRows(th, 0, value.TableOf(e.inputs[0].Names, slices.Clone(rows.Columns())))
	}
	return err
}

// Query runs a read-only query. op is the name of the script function that requests it.
func (e *Engine) Query(_ *interp.Thread, op string) (value.Value, error) {
	if q, ok := e.op.(querier); ok {
		if x, known := q.runQuery(op); known {
			return x, nil
		}
	}
	return value.Null(), fmt.Errorf("does not apply to a %s", e.kind.Name)
}
