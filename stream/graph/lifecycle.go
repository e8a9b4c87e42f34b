package graph

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/dosh-db/dosh/stream/store"
	"github.com/dosh-db/dosh/stream/table"
)

// Create stores a new, stopped graph with v as its first version. It replaces
// previous, a destroyed graph of the same name, if that is not nil.
func Create(env *Env, name string, v *Version, checkpointing Settings, previous *Graph) (*Graph, error) {
	id, incrementCount := env.newID()
	stored := storedMeta{ID: id, Name: name, Created: env.Host.Now(), Latest: 1, Checkpointing: defaultSettings(checkpointRules).With(checkpointing)}
	g, first := newGraph(env, stored), *v
	first.Number, g.metadata.versions[1] = 1, &first
	changes := []store.Change{incrementCount, putJSON(formatMetaKey(id), stored), putJSON(formatKey(id, keyKindVersion, 1), &first)}
	if previous != nil {
		deletions, err := previous.env.listDeletions(previous.metadata.id)
		if err != nil {
			return nil, err
		}
		changes = append(changes, deletions...)
	}
	if err := g.journal.openLog(); err != nil {
		return nil, err
	}
	if _, next := g.journal.log.Bounds(); next > 0 {
		// An older catalog and a fixed seed have repeated an id.
		return Create(env, name, v, checkpointing, previous)
	}
	if err := env.Storage.KV().Commit(changes...); err != nil {
		return nil, errors.Join(err, env.Storage.RemoveLog(g.journal.getName()))
	}
	g.Resume()
	return g, nil
}

// Resume starts the task of a graph that Recover returned.
func (g *Graph) Resume() {
	if g.closeCause == nil {
		g.metadata.holdRows()
		g.goroutines.Go(func() { g.task.Run(g.runTaskStep) })
	}
}

// Store makes v the next version, unless it equals the latest one. If checkpointing
// is not nil it replaces the checkpoint settings. It does not wait for a step.
func (g *Graph) Store(v *Version, checkpointing Settings) error {
	return g.versions.updateMeta(func(stored *storedMeta) (*Version, error) {
		if checkpointing != nil {
			stored.Checkpointing = defaultSettings(checkpointRules).With(checkpointing)
		}
		if latest := g.Info().Latest; latest == nil {
			return nil, g.Err()
		} else if latest.Equal(&v.Definition) {
			return nil, nil
		}
		next := *v
		stored.Latest++
		next.Number = stored.Latest
		return &next, nil
	})
}

// ConfigureCheckpoints replaces the checkpoint settings that are in overrides.
func (g *Graph) ConfigureCheckpoints(overrides Settings) error {
	return g.versions.updateMeta(func(stored *storedMeta) (*Version, error) {
		stored.Checkpointing = stored.Checkpointing.With(overrides)
		return nil, nil
	})
}

// Start activates a stopped or failed graph. It returns once the graph is running, or changes nothing.
func (g *Graph) Start(ctx context.Context, options StartOptions) error {
	checkRunning := func() (isRunning bool, err error) {
		info := g.Info()
		if info.Active() && (options != StartOptions{} || info.Current != info.Latest) {
			return true, fmt.Errorf("graph %s is running; stop it first, with stopStreamGraph", info.Name)
		}
		return info.Active(), nil
	}
	if isRunning, err := checkRunning(); isRunning {
		return err
	}
	return g.withLock(ctx, func() error {
		if isRunning, err := checkRunning(); isRunning {
			return err
		}
		return g.activateVersion(options)
	})
}

// Upgrade activates the latest version, unless it is running already. A running
// graph, which the caller has drained, switches versions at a savepoint.
func (g *Graph) Upgrade(ctx context.Context) error {
	isUpToDate := func() bool {
		info := g.Info()
		return info.Active() && info.Current == info.Latest
	}
	if isUpToDate() {
		return nil
	}
	return g.withLock(ctx, func() error {
		if isUpToDate() {
			return nil
		}
		return g.activateVersion(StartOptions{})
	})
}

func (g *Graph) activateVersion(options StartOptions) error {
	err := g.stepper.recoverPanics(func() error { return g.activator.activateVersion(options) })
	if err == nil {
		return nil
	}
	if g.metadata.progress.Status != Running {
		g.slot.discard()
	}
	return fmt.Errorf("graph %s: %w", g.Name(), err)
}

// Stop stops the graph between two steps, with a savepoint. The caller has drained it.
func (g *Graph) Stop(ctx context.Context) error {
	return g.withLock(ctx, func() error {
		if g.metadata.progress.Status == Stopped {
			return nil
		}
		err := g.checkpointer.takeSnapshot(KindSavepoint)
		if _, isUnsavable := errors.AsType[*saveError](err); isUnsavable {
			g.metadata.logWarning("stopped without a savepoint, so its next start replays the journal: %v", err)
		} else if err != nil {
			return fmt.Errorf("graph %s: no savepoint could be written (skipSavepoint=true stops it without one): %w", g.Name(), err)
		}
		g.slot.discard()
		return g.journal.commitFinalRecord(g.journal.newRecord(recordStop))
	})
}

// Halt stops the graph immediately, even during a step, and writes no savepoint.
func (g *Graph) Halt() error {
	return g.withInterruption(func() error {
		if g.closeCause != nil || g.metadata.progress.Status == Stopped {
			return g.closeCause
		}
		return g.journal.commitFinalRecord(g.journal.newRecord(recordStop))
	})
}

// Close drains and checkpoints a running graph, and ends its task. It stops waiting when ctx
// is cancelled. It returns the graph's error if that occurred in this process and is still current.
func (g *Graph) Close(ctx context.Context) error {
	md := g.metadata
	err := g.Drain(ctx)
	if err == nil {
		err = g.withLock(ctx, func() error {
			if !md.canAdvance() || !md.needsCheckpoint() {
				return nil
			}
			return g.checkpointer.takeSnapshot(KindCheckpoint)
		})
	}
	info := g.Info()
	md.mu.Lock()
	retryError, hasNewFailure := md.retryError, md.hasNewFailure
	md.mu.Unlock()
	retryError = cmp.Or(retryError, g.sources.getError())
	g.Abort()
	switch {
	case info.Status == Failed && hasNewFailure, info.Status == Stalled && !isMissingDependency(retryError):
		return info.toError()
	case info.Status != Running || ctx.Err() != nil || err == nil:
		return nil
	default:
		return fmt.Errorf("graph %s: %w", info.Name, err)
	}
}

// Abort ends the graph's task immediately and writes nothing more, as a crash would.
func (g *Graph) Abort() {
	_ = g.withInterruption(func() error {
		g.closeCause = store.ErrClosed
		return nil
	})
	g.goroutines.Wait()
}

// Destroy stops the graph immediately, and removes its journal and snapshots.
func (g *Graph) Destroy() error {
	err := g.withInterruption(func() error {
		g.snapshots.awaitWrite()
		if err := g.versions.markDestroyed(); err != nil {
			return err
		}
		g.snapshots.clearHistory()
		g.closeCause = g.Err()
		return nil
	})
	if err != nil {
		return err
	}
	g.goroutines.Wait()
	g.env.ReleaseRows(g.metadata.id)
	for _, t := range g.env.Tables.List() {
		t.DeleteWriterOffsets(func(offset table.WriterOffset) bool { return offset.Writer == g.metadata.id })
	}
	return g.env.Storage.RemoveLog(g.journal.getName())
}

// Purge deletes the remaining catalog keys of a destroyed graph.
func (g *Graph) Purge() error {
	changes, err := g.env.listDeletions(g.metadata.id)
	if err != nil {
		return err
	}
	return g.env.Storage.KV().Commit(changes...)
}

// Rename returns the changes that apply rename to the names of the graph, its tables and its
// engines. It holds the step lock until the caller has tried to commit them and called finish.
func (g *Graph) Rename(ctx context.Context, rename func(string) string) (changes []store.Change, finish func(isCommitted bool), err error) {
	if err := g.lock.acquire(ctx); err != nil {
		return nil, nil, err
	}
	g.slot.discard()
	changes, finishRename := g.versions.prepareRename(rename)
	return changes, func(isCommitted bool) {
		finishRename(isCommitted)
		g.releaseLock()
	}, nil
}
