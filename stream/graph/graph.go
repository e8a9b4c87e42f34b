package graph

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/dosh-db/dosh/stream/scheduler"
	"github.com/dosh-db/dosh/stream/table"
)

// Graph is a stored graph. It wires the components below and implements the
// lifecycle on top of them. Its methods are safe for concurrent use.
type Graph struct {
	env  *Env
	task *scheduler.Task
	// goroutines counts the task and the checkpointer's background work.
	goroutines sync.WaitGroup

	// These synchronize themselves.
	metadata  *metadata
	versions  *versionStore
	snapshots *snapshotStore
	stats     *statsCache
	sources   *sourceSupervisor

	// lock guards the rest.
	lock         *stepLock
	slot         *executorSlot
	journal      *journal
	loader       *loader
	checkpointer *checkpointer
	stepper      *stepper
	activator    *activator
	// closeCause is why the graph can no longer be used, or nil.
	closeCause error
}

// newGraph returns a graph whose journal is not open yet.
func newGraph(env *Env, stored storedMeta) *Graph {
	md := &metadata{env: env, id: stored.ID, stored: stored, versions: map[int]*Version{}, progress: newProgress()}
	g := &Graph{env: env, task: scheduler.NewTask(env.Host.Clock), metadata: md, lock: newStepLock(), slot: &executorSlot{}}
	var partitions PartitionRunner
	if env.Cluster != nil {
		partitions = env.Cluster.NewPartitionRunner()
	}
	g.stats = &statsCache{metadata: md}
	g.sources = &sourceSupervisor{env: env, metadata: md, task: g.task}
	g.journal = &journal{env: env, metadata: md, slot: g.slot}
	g.versions = &versionStore{env: env, metadata: md, task: g.task}
	g.snapshots = &snapshotStore{env: env, metadata: md, versions: g.versions, journal: g.journal}
	g.loader = &loader{
		env: env, metadata: md, lock: g.lock, slot: g.slot, journal: g.journal, snapshots: g.snapshots, partitions: partitions,
		withCaller: func(ctx context.Context) context.Context { return context.WithValue(ctx, callerKey{}, g) },
	}
	g.checkpointer = &checkpointer{
		env: env, metadata: md, slot: g.slot, loader: g.loader, snapshots: g.snapshots, stats: g.stats, task: g.task, goroutines: &g.goroutines,
	}
	g.stepper = &stepper{
		env: env, metadata: md, lock: g.lock, slot: g.slot, journal: g.journal, loader: g.loader,
		checkpointer: g.checkpointer, sources: g.sources, partitions: partitions, task: g.task,
	}
	g.activator = &activator{
		env: env, metadata: md, lock: g.lock, slot: g.slot, journal: g.journal, loader: g.loader,
		checkpointer: g.checkpointer, versions: g.versions, snapshots: g.snapshots, backoff: &g.stepper.backoff,
	}
	return g
}

type callerKey struct{}

// Caller returns the graph whose function sink or timer runs under ctx, or nil.
// That graph's step lock is held for the duration of the call.
func Caller(ctx context.Context) *Graph {
	g, _ := ctx.Value(callerKey{}).(*Graph)
	return g
}

// Name returns the graph's full name.
func (g *Graph) Name() string { return g.metadata.getName() }

// Info returns the graph's status and versions.
func (g *Graph) Info() Info {
	info := g.metadata.getInfo()
	if err := g.sources.getError(); info.Status == Running && err != nil {
		info.Status, info.Reason = Stalled, err.Error()
	}
	if g.Replicated() {
		var reason string
		if info.Worker, reason = g.env.Cluster.Owner(info.Name); g.metadata.isObserved && info.Status == Running && reason != "" {
			info.Status, info.Reason = Stalled, reason
		}
	}
	return info
}

// Err returns why the graph is not running, or nil if it is.
func (g *Graph) Err() error { return g.Info().toError() }

// Info is the part of a graph's state that can be read without waiting for a step.
type Info struct {
	ID, Name      string
	Created       time.Time
	Status        Status
	Reason        string
	Checkpointing Settings
	// Worker names the owner of a replicated graph.
	Worker string
	// Current is the version that runs, or that ran last. Both are nil if the stored graph is corrupt.
	Current, Latest *Version
}

// Active reports whether the graph processes input or is retrying after an error.
func (i Info) Active() bool { return i.Status == Running || i.Status == Stalled }

// IsUpToDate reports whether storing v and checkpointing would change nothing.
func (i Info) IsUpToDate(v *Version, checkpointing Settings) bool {
	return i.Latest != nil && i.Latest.Equal(&v.Definition) &&
		(checkpointing == nil || string(mustMarshal(defaultSettings(checkpointRules).With(checkpointing))) == string(mustMarshal(i.Checkpointing)))
}

// toError returns why the graph is not running, or nil.
func (i Info) toError() error {
	switch i.Status {
	case Running:
		return nil
	case Failed:
		return fmt.Errorf("graph %s has failed: %s", i.Name, i.Reason)
	case Stalled:
		return fmt.Errorf("graph %s is retrying after an error: %s", i.Name, i.Reason)
	default:
		return fmt.Errorf("graph %s is %s", i.Name, i.Status)
	}
}

// withLock runs f between two steps.
func (g *Graph) withLock(ctx context.Context, f func() error) error {
	if err := g.lock.acquire(ctx); err != nil {
		return err
	}
	defer g.releaseLock()
	if g.closeCause != nil {
		return g.closeCause
	}
	if g.metadata.isObserved {
		return errNotOwner
	}
	return f()
}

// withInterruption aborts the step in progress, which is then not journaled, and runs f with the step lock.
func (g *Graph) withInterruption(f func() error) error {
	g.lock.interruptAndAcquire()
	defer g.releaseLock()
	g.slot.discard()
	g.lock.resetContext()
	return f()
}

// releaseLock releases the step lock for a caller, which may have changed the status or the version.
func (g *Graph) releaseLock() {
	g.reconcileSources()
	g.lock.release()
	g.task.Wake()
}

// reconcileSources runs the connector sources of the running version, and no others.
func (g *Graph) reconcileSources() {
	var running *Version
	if g.closeCause == nil && g.metadata.progress.Status == Running {
		running = g.metadata.getCurrentVersion()
	}
	g.sources.switchVersion(running)
}

// runTaskStep is one iteration of the graph's task.
func (g *Graph) runTaskStep() scheduler.Status {
	g.lock.acquireUninterruptibly()
	defer g.lock.release()
	if g.closeCause != nil {
		return scheduler.Done
	}
	g.reconcileSources()
	if !g.stepper.runDueWork() {
		return scheduler.Idle
	}
	if g.metadata.progress.Status != Running {
		g.reconcileSources() // before a caller can restart the failed version
	}
	return scheduler.Runnable
}

// Drain returns once the graph has processed all appends that precede the call and
// fired the timers that were due, or has stopped, failed or begun to retry.
// The only error is that of ctx, which ends the wait but not the step in progress.
func (g *Graph) Drain(ctx context.Context) error {
	info := g.Info()
	if !info.Active() {
		return nil
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		// The rows that one round writes to a keyed buffer are read back in the next.
		roundCount := 1
		for _, n := range info.Current.Nodes {
			if n.readsOwnOutput() {
				roundCount++
			}
		}
		barrier := scheduler.Barrier[table.Seq]{Stages: []scheduler.Stage{g.processEarlierAppends}, Sequence: g.env.Tables.Seq, MaxPathLength: roundCount}
		_ = barrier.WaitIdle(ctx) // only ctx fails it, which is reported below
	}()
	select {
	case <-done:
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}

// processEarlierAppends is the graph's barrier stage. It runs steps on the calling goroutine.
func (g *Graph) processEarlierAppends(ctx context.Context) error {
	upTo, now := g.env.Tables.Seq(), g.env.Host.Now()
	for hasMore := true; hasMore && ctx.Err() == nil; {
		hasMore = false
		_ = g.withLock(ctx, func() error {
			hasMore = g.stepper.catchUp(upTo, now)
			return nil
		})
	}
	return nil
}
