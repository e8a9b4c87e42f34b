package graph

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/engine"
)

// The changes that a timerEngine accepts. They are stored in the journal.
const (
	StopTimer   = "stopTimerEngine"
	ResumeTimer = "resumeTimerEngine"
)

// crossGraphTimeout bounds the wait of one graph's function for another graph, which could otherwise deadlock.
const crossGraphTimeout = 10 * time.Second

// withNode runs f on the engine or timer with that label, between two steps.
func (g *Graph) withNode(ctx context.Context, label string, isModifying bool, f func(n *node) error) error {
	load := g.loader.loadAllPartitions
	visit := func() error {
		if err := load(isModifying); err != nil {
			return err
		}
		nodes := g.slot.executor.nodes
		index := slices.IndexFunc(nodes, func(n *node) bool { return n.IsEngine() && n.label == label })
		if index < 0 {
			return fmt.Errorf("graph %s has no engine %s", g.Name(), label)
		}
		return f(nodes[index])
	}
	switch Caller(ctx) {
	case g:
		load = g.slot.executor.fetchRemotes // the executor is making this call, so it cannot be replaced
		return visit()
	case nil:
	default:
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, crossGraphTimeout, fmt.Errorf("graph %s was still busy after %v", g.Name(), crossGraphTimeout))
		defer cancel()
	}
	if g.metadata.isObserved && g.closeCause == nil && !isModifying {
		defer g.slot.discard()
		defer context.AfterFunc(ctx, g.lock.interrupt)()
		return visit()
	}
	return g.withLock(ctx, visit)
}

// Inspect calls read with each partition of an engine. The engine of a stopped graph is loaded for it.
// So is that of an observed graph, which the caller must then not share.
func (g *Graph) Inspect(ctx context.Context, label string, read func(*engine.Engine) error) error {
	return g.withNode(ctx, label, false, func(n *node) error {
		for _, e := range n.engines {
			if err := read(e); err != nil {
				return err
			}
		}
		return nil
	})
}

// Change applies c to an engine or timer, as a step of its own that is durable when Change returns.
func (g *Graph) Change(th *interp.Thread, label string, c engine.Change) error {
	if err := th.CheckPure(c.Value()); err != nil {
		return err
	}
	e := th.NewEncoder()
	if e.Value(c.Value()); e.Err() != nil {
		return e.Err()
	}
	return g.withNode(th.Context(), label, true, func(n *node) error {
		err := g.stepper.runChangeStep(n.index, e.Bytes())
		if err == nil {
			return g.journal.flushAndSync()
		}
		g.slot.discard()
		if nodeErr, ok := errors.AsType[*nodeError](err); ok && nodeErr.node == n {
			return fmt.Errorf("%s: %w", label, nodeErr.err)
		}
		return err
	})
}

func (ex *executor) applyChange(r *record) error {
	x, err := decodeValue(ex.mainThread(), []byte(r.text))
	if err != nil {
		return err
	}
	c, err := engine.ChangeOf(x)
	if err != nil || r.number >= len(ex.nodes) {
		return fmt.Errorf("%w: invalid change record", value.ErrMalformed)
	}
	n := ex.nodes[r.number]
	changes, err := n.splitChange(c)
	if err != nil {
		return &nodeError{node: n, err: err}
	}
	if n.Op == OpTimer {
		if c.Op == ResumeTimer && n.timer.isPaused {
			n.timer.due = r.clock.Add(n.Interval)
		}
		n.timer.isPaused = c.Op == StopTimer
		return nil
	}
	defer ex.markPerAppendSources()
	err = ex.forEachPartition(n, func(partition int, e *engine.Engine) (*value.Table, error) {
		before, _ := e.Output()
		out, err := e.ApplyChange(ex.threads[partition], changes[partition])
		if after, _ := e.Output(); err == nil && len(before.Types) > 0 && !after.Equal(before) {
			err = fmt.Errorf("%s would change the engine's output columns; submit a new version of the graph instead", c.Op)
		}
		if err == nil && ex.version.SerialResults && n.partitioning != engine.Unpartitionable && e.Partitioning(n.Column) != n.partitioning {
			err = fmt.Errorf("%s would give the partitions of parallelize a captured value that they can mutate; submit a new version of the graph instead", c.Op)
		}
		return out, err
	})
	if err != nil {
		return err
	}
	return ex.checkSavable(n)
}

// splitChange returns c for each partition. A warm-up has only that partition's rows.
func (n *node) splitChange(c engine.Change) ([]engine.Change, error) {
	if isTimerChange := c.Op == StopTimer || c.Op == ResumeTimer; isTimerChange != (n.Op == OpTimer) {
		return nil, fmt.Errorf("%s does not apply to a %s", c.Op, n.Type())
	}
	if n.Op == OpEngine && n.engines == nil {
		return nil, errors.New("its input types are not known until it has received rows")
	}
	changes := slices.Repeat([]engine.Change{c}, len(n.engines))
	if c.Op != engine.Warmup || !n.isPartitioned {
		return changes, nil
	}
	input := n.engines[0].Inputs()[0]
	rows, err := value.RowsFor(input, c.Args...)
	if err == nil {
		rows, err = input.Conform(rows, value.CoerceVector)
	}
	if err != nil {
		return nil, err
	}
	batches, err := n.splitRows(value.TableOf(input.Names, slices.Clone(rows.Columns())))
	if err == nil && n.version.SerialResults {
		err = n.alignPartitions(batches)
	}
	for partition, b := range batches {
		if b.rows == nil {
			b.rows = input.Empty()
		}
		changes[partition].Args = []value.Value{b.rows.Value()}
	}
	return changes, err
}
