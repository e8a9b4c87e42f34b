package graph

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/engine"
)

// executor is one version of a graph, instantiated with its state. It passes rows through the nodes, from
// sources to outputs, and never writes the journal. The step lock guards it. After any error it is discarded.
type executor struct {
	env      *Env
	metadata *metadata
	version  *Version
	nodes    []*node
	sources  sourceSet
	outputs  outputSet
	// timedNodes is the nodes that can have a deadline.
	timedNodes []*node
	shared     *executorScope
	// threads holds one thread for each partition. The first also runs the nodes that are not parallel.
	threads []*interp.Thread
	// effectThread runs function sinks and timers.
	effectThread *interp.Thread
	// missingDependency is why one of those cannot be called. The state can still be read and transferred.
	missingDependency error
	// pendingCalls is the calls of function sinks and timers that have not returned yet.
	pendingCalls []pendingCall
	// isMerged is set while the rows being processed are several appends.
	isMerged bool

	// clock and seed are the current step's. partitionRounds counts how often it has dispatched work to partitions.
	clock           time.Time
	seed            uint64
	partitionRounds uint64
}

// pendingCall is a call of a function sink, or of a timer if rows is nil.
type pendingCall struct {
	node int
	rows *value.Table
}

// newExecutor builds v in its initial state. awaitWrite waits until the previous step's output is written.
func newExecutor(ctx context.Context, md *metadata, v *Version, effectThread *interp.Thread, awaitWrite func() error) (*executor, error) {
	env := md.env
	ex := &executor{env: env, metadata: md, version: v, effectThread: effectThread, shared: &executorScope{sharedScope: sharedScope{variables: v.Shared}}}
	threadCount := 1
	for _, n := range v.Nodes {
		threadCount = max(threadCount, n.Parallelism)
	}
	for range threadCount {
		th := env.newThread(ctx, md.getName())
		th.Graph, ex.threads = ex.shared, append(ex.threads, th)
	}
	ex.sources = sourceSet{tables: env.Tables}
	ex.outputs = outputSet{env: env, metadata: md, effectThread: effectThread, awaitWrite: awaitWrite}
	var err error
	if ex.shared.values, err = decodeAll(ex.mainThread(), v.Initial); err != nil {
		return nil, err
	}
	for i, label := range v.Labels() {
		n := &node{Node: &v.Nodes[i], version: v, index: i, label: label}
		ex.nodes = append(ex.nodes, n)
		if n.args, err = decodeArgs(ex.mainThread(), v.Args[i]); err != nil && n.Op != OpEngine {
			ex.missingDependency, err = fmt.Errorf("%s: %w", label, err), nil
		}
		if err == nil {
			err = ex.connectNode(n)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", label, err)
		}
	}
	ex.markPerAppendSources()
	return ex, nil
}

func (ex *executor) mainThread() *interp.Thread { return ex.threads[0] }

func (ex *executor) connectNode(n *node) error {
	if n.Op == OpSource {
		ex.sources.all = append(ex.sources.all, newSource(n, ex.version.getSourceSettings(n.index)))
		return nil
	}
	// A row that reaches both sides of a join is stored on the right before the left side probes for it.
	for port, input := range slices.Backward(n.Inputs) {
		ex.nodes[input].consumers = append(ex.nodes[input].consumers, edge{n, port})
	}
	if n.IsEngine() {
		ex.timedNodes = append(ex.timedNodes, n)
	}
	switch n.Op {
	case OpTable, OpExternal, OpFunction:
		n.output = ex.outputs.ensureOutput(n)
	case OpEngine:
		if inputs := n.findInputs(); inputs != nil {
			return n.buildEngines(ex.mainThread(), inputs)
		}
	}
	return nil
}

// markPerAppendSources marks the sources whose appends must be processed one at a time: where a node depends
// on append boundaries, or where two paths meet, so that their row order would depend on how appends were merged.
func (ex *executor) markPerAppendSources() {
	for _, s := range ex.sources.all {
		s.isPerAppend = len(ex.version.Shared) > 0
		visitedNodes, visitedOutputs := map[*node]bool{}, map[*output]bool{}
		var visit func(*node)
		visit = func(from *node) {
			for _, e := range from.consumers {
				n := e.to
				if visitedNodes[n] || visitedOutputs[n.output] || n.dependsOnAppendBoundaries(ex.env.Tables) {
					s.isPerAppend = true
				}
				if s.isPerAppend {
					return
				}
				if visitedNodes[n] = true; n.output != nil {
					visitedOutputs[n.output] = true
				}
				visit(n)
			}
		}
		visit(s.node)
	}
}

// applyActivation moves the sources to the positions in r, and starts the timers that are new.
func (ex *executor) applyActivation(r *record) error {
	for _, n := range ex.timedNodes {
		if n.Op == OpTimer {
			n.timer.due = pickEarlierTime(n.timer.due, r.clock.Add(n.Interval))
		}
	}
	positions := make([]int64, len(r.reads))
	for i, read := range r.reads {
		positions[i] = read.end
	}
	return ex.sources.seekAll(positions)
}

// beginStep sets the clock and the random seed from r.
func (ex *executor) beginStep(r *record) {
	ex.clock, ex.seed, ex.partitionRounds = r.clock, r.seed, 0
	for partition, th := range ex.threads {
		th.SetClock(r.clock)
		th.Seed(r.seed + uint64(partition))
	}
}

// endStep queues the step's calls of function sinks, and returns the rest of its output.
func (ex *executor) endStep() (writes []sinkWrite, err error) {
	for _, o := range ex.outputs.all {
		if len(o.batches) == 0 {
			continue
		}
		w, err := o.takeWrite()
		if err != nil {
			return nil, err
		}
		if o.node.Op == OpFunction {
			ex.pendingCalls = append(ex.pendingCalls, pendingCall{o.node.index, w.rows})
		} else {
			writes = append(writes, w)
		}
	}
	return writes, nil
}

func (ex *executor) setReplaying(isReplaying bool) {
	ex.outputs.isReplaying = isReplaying
	for _, th := range ex.threads {
		th.Muted = isReplaying
	}
}

func (ex *executor) isReplaying() bool { return ex.outputs.isReplaying }

// pickEarlierTime returns the earlier of two times, where the zero time means never.
func pickEarlierTime(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// findNextDeadline returns when the next timer is due, or the zero time.
func (ex *executor) findNextDeadline() (deadline time.Time) {
	for _, n := range ex.timedNodes {
		if n.Op == OpTimer && !n.timer.isPaused {
			deadline = pickEarlierTime(deadline, n.timer.due)
		}
		if n.canReleaseBacklog() {
			return time.Unix(0, 0) // an upgrade has made the input types known
		}
		for partition := range n.engines {
			deadline = pickEarlierTime(deadline, n.getDeadline(partition))
		}
	}
	return deadline
}

// fireTimers fires each timer that is due, once however late it is.
func (ex *executor) fireTimers(now time.Time) error {
	for _, n := range ex.timedNodes {
		if n.Op == OpTimer && !n.timer.isPaused && !n.timer.due.After(now) {
			ex.pendingCalls = append(ex.pendingCalls, pendingCall{node: n.index})
			if n.timer.due = n.timer.due.Add(n.Interval); !n.timer.due.After(now) {
				n.timer.due = now.Add(n.Interval)
			}
		}
		if n.canReleaseBacklog() {
			if err := ex.releaseBacklog(n); err != nil {
				return err
			}
		}
		ex.partitionRounds++
		err := ex.forEachPartition(n, func(partition int, _ *engine.Engine) (*value.Table, error) {
			if due := n.getDeadline(partition); due.IsZero() || due.After(now) {
				return nil, nil
			}
			rows, _, err := ex.runPartition(n, partition, PartitionInput{})
			return rows, err
		})
		if err == nil {
			err = ex.checkSavable(n)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (ex *executor) invokeCall(call pendingCall) error {
	n := ex.nodes[call.node]
	args := n.args.Vector().Values()
	fn, _ := value.As[interp.Function](args[0])
	args = append([]value.Value(nil), args[1:]...)
	if call.rows != nil {
		args = append(args, call.rows.Snapshot().Value())
	}
	if _, err := ex.effectThread.Call(fn, args...); err != nil {
		return &nodeError{node: n, err: err}
	}
	return nil
}

func (ex *executor) popPendingCall() {
	if len(ex.pendingCalls) > 0 {
		ex.pendingCalls[0] = pendingCall{}
		ex.pendingCalls = ex.pendingCalls[1:]
	}
}

// close releases the executor's remote partitions, readers and sinks.
func (ex *executor) close() {
	for _, n := range ex.nodes {
		for _, remote := range n.remotes {
			if remote != nil {
				remote.Close()
			}
		}
	}
	for _, s := range ex.sources.all {
		s.close()
	}
	ex.outputs.closeSinks()
}
