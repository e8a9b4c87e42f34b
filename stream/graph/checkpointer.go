package graph

import (
	"context"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/memory"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/scheduler"
)

// minPreallocatedBytes is the state size from which the buffer for its copy is allocated in advance.
const minPreallocatedBytes = 4 << 20

// checkpointer decides when a checkpoint is due, and copies the executor's state for the snapshotStore. The step lock guards it.
type checkpointer struct {
	env        *Env
	metadata   *metadata
	slot       *executorSlot
	loader     *loader
	snapshots  *snapshotStore
	stats      *statsCache
	task       *scheduler.Task
	goroutines *sync.WaitGroup

	// dirtySince is when the graph was first seen to need a checkpoint, or the zero time.
	dirtySince time.Time
	// pendingBuffer receives the buffer for the checkpoint that is due.
	pendingBuffer chan []byte
}

// findDueTime returns when the next checkpoint should start, or the zero time.
func (c *checkpointer) findDueTime(now time.Time) time.Time {
	if c.snapshots.isWriting() || c.pendingBuffer != nil && len(c.pendingBuffer) == 0 {
		return time.Time{}
	}
	if !c.metadata.needsCheckpoint() {
		c.dirtySince = time.Time{}
		return c.dirtySince
	}
	c.dirtySince = pickEarlierTime(c.dirtySince, now)
	settings := c.metadata.getCheckpointSettings()
	due := c.dirtySince.Add(settings.getDuration(keyInterval, time.Millisecond))
	if earliest := c.snapshots.getHistory().lastEnd.Add(settings.getDuration(keyMinInterval, time.Millisecond)); earliest.After(due) {
		return earliest
	}
	return due
}

func (c *checkpointer) checkpointIfDue(now time.Time) (err error) {
	if h := c.snapshots.getHistory(); h.consecutiveFailures > 0 && h.consecutiveFailures > int(c.metadata.getCheckpointSettings()[keyFailures]) {
		err = fmt.Errorf("%w: %s", errTooManyCheckpointFailures, h.failed[len(h.failed)-1].ErrorMessage)
	}
	if due := c.findDueTime(now); err != nil || due.IsZero() || due.After(now) {
		return err
	}
	buffer, isReady := c.pollBuffer()
	if !isReady {
		return nil
	}
	return c.beginCheckpoint(buffer, func(id int, err error) {
		if err != nil {
			c.metadata.logWarning("checkpoint %d failed: %v", id, err)
		}
	})
}

// beginCheckpoint copies the state into buffer. Another goroutine writes the copy and then calls onDone.
func (c *checkpointer) beginCheckpoint(buffer []byte, onDone func(id int, err error)) error {
	write, err := c.captureState(KindCheckpoint, buffer)
	if err != nil {
		return err
	}
	endWrite := c.snapshots.beginWrite()
	c.goroutines.Go(func() {
		id, err := write()
		endWrite()
		onDone(id, err)
		c.task.Wake()
	})
	return nil
}

// takeSnapshot returns once the snapshot is stored.
func (c *checkpointer) takeSnapshot(kind string) error {
	write, err := c.captureState(kind, nil)
	if err == nil {
		_, err = write()
	}
	return err
}

// captureState copies the state. write stores the copy, and does not need the step lock.
func (c *checkpointer) captureState(kind string, buffer []byte) (write func() (id int, err error), err error) {
	c.snapshots.awaitWrite()
	if err := c.loader.loadAllPartitions(false); err != nil {
		return nil, err
	}
	if err := c.slot.flushSinks(allSinks); err != nil {
		return nil, err
	}
	md, ex := c.metadata, c.slot.executor
	manifest := Snapshot{ID: c.snapshots.allocateID(), Kind: kind, Created: c.env.Host.Now(), Progress: md.progress.clone(), Ends: map[int64]int64{}}
	for _, t := range slices.Concat(md.listTables(OpSource), md.listTables(OpTable)) {
		if !t.Spec().Volatile {
			manifest.Ends[t.ID()] = t.End()
		}
	}
	c.dirtySince, c.pendingBuffer = time.Time{}, nil
	w := ex.mainThread().NewEncoder()
	saved, saveErr := c.copyState(ex, buffer)
	manifest.Stats = c.stats.update(ex)
	return func() (int, error) {
		err := saveErr
		if err == nil {
			// The format byte is reserved first, so that the encoded state need not be copied after it.
			data := make([]byte, 1+saved.estimateSize())
			data[0] = formatVersion
			w.Use(data[1:])
			saved.encode(w)
			if err = w.Err(); err == nil {
				err = c.snapshots.writeSnapshot(&manifest, append(data[:1], w.Bytes()...))
			}
		}
		if c.snapshots.recordResult(manifest, err); err == nil {
			c.snapshots.deleteExpired()
		}
		return manifest.ID, err
	}, nil
}

// copyState fails the snapshot, but not the graph, without enough memory
// for the copy and its encoding. Each takes about the size of the last snapshot.
func (c *checkpointer) copyState(ex *executor, buffer []byte) (*executorState, error) {
	if err := ex.effectThread.ReserveBytes(int64(2*c.metadata.getLastSnapshotBytes() - len(buffer))); err != nil {
		return nil, err
	}
	return ex.saveState(buffer)
}

// allocateBuffer returns memory for a copy of a large state, or nil. It does not need the step
// lock: faulting in the pages takes several times as long as the copy, so the graph keeps running.
func (c *checkpointer) allocateBuffer() []byte {
	size := c.metadata.getLastSnapshotBytes()
	if size < minPreallocatedBytes {
		return nil
	}
	if _, fits := memory.CheckHeap(int64(size+size/8), c.env.Host.MemoryLimit); !fits {
		return nil
	}
	buffer := make([]byte, size+size/8)
	for offset := 0; offset < len(buffer); offset += os.Getpagesize() {
		buffer[offset] = 1
	}
	return buffer
}

// pollBuffer runs allocateBuffer in the background, and wakes the task when the buffer is ready.
func (c *checkpointer) pollBuffer() (buffer []byte, isReady bool) {
	if c.pendingBuffer == nil {
		if c.metadata.getLastSnapshotBytes() < minPreallocatedBytes {
			return nil, true
		}
		result := make(chan []byte, 1)
		c.pendingBuffer = result
		c.goroutines.Go(func() { result <- c.allocateBuffer(); c.task.Wake() })
	}
	select {
	case buffer = <-c.pendingBuffer:
		c.pendingBuffer = nil
		return buffer, true
	default:
		return nil, false
	}
}

// Checkpoint takes a checkpoint between two steps and returns its id. The graph keeps running while it is written.
func (g *Graph) Checkpoint(ctx context.Context) (id int, err error) {
	result, buffer := make(chan error, 1), g.checkpointer.allocateBuffer()
	err = g.withLock(ctx, func() error {
		return g.checkpointer.beginCheckpoint(buffer, func(writtenID int, err error) { id = writtenID; result <- err })
	})
	if err == nil {
		err = <-result
	}
	return id, err
}

// SnapshotState returns the contents of a snapshot as script values. An id of 0 means the newest.
func (g *Graph) SnapshotState(th *interp.Thread, id int) (*value.Dict, error) {
	g.versions.mu.Lock()
	defer g.versions.mu.Unlock()
	for _, s := range slices.Backward(g.Snapshots()) {
		if s.ID != id && (id != 0 || s.ErrorMessage != "") {
			continue
		}
		ex, err := g.loader.loadSnapshot(th.Context(), s.ID, s.Progress)
		if err != nil {
			return nil, fmt.Errorf("snapshot %d of graph %s: %w", s.ID, g.Name(), err)
		}
		return ex.viewState(th)
	}
	if id == 0 {
		return nil, fmt.Errorf("graph %s has no snapshot yet; triggerOrcaCheckpoint takes one", g.Name())
	}
	return nil, fmt.Errorf("graph %s has no snapshot %d; getOrcaCheckpointJobInfo lists them", g.Name(), id)
}
