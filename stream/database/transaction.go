package database

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

// transactionManager runs a table's transactions, one at a time.
type transactionManager struct {
	committer *committer
	// bufferLimit is the limit on the total size of the table's write buffers, in bytes.
	bufferLimit int64
	// writeLock is full during a transaction, and lockHolder is then its script thread, if any.
	writeLock  chan struct{}
	lockHolder atomic.Pointer[interp.Thread]
}

func newTransactionManager(c *committer, bufferLimit int64) *transactionManager {
	return &transactionManager{committer: c, bufferLimit: bufferLimit, writeLock: make(chan struct{}, 1)}
}

// runTransaction runs work in a transaction for a script.
func (m *transactionManager) runTransaction(th *interp.Thread, work func(*transaction) error) error {
	if err := checkExternalAccess(th); err != nil {
		return err
	}
	if m.lockHolder.Load() == th {
		return fmt.Errorf("%s cannot be modified from within its own update", m.committer.state.name)
	}
	return m.withWriteLock(th.Context(), func() error {
		m.lockHolder.Store(th)
		th.LockCount++
		defer func() {
			th.LockCount--
			m.lockHolder.Store(nil)
		}()
		return m.runLocked(th.Context(), work)
	})
}

func (m *transactionManager) withWriteLock(ctx context.Context, action func() error) error {
	select {
	case m.writeLock <- struct{}{}:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	defer func() { <-m.writeLock }()
	return action()
}

// runLocked runs work and commits. On failure it deletes the files that the transaction wrote.
func (m *transactionManager) runLocked(ctx context.Context, work func(*transaction) error) (err error) {
	state := m.committer.state
	tx := &transaction{
		ctx: ctx, state: state, committer: m.committer, bufferLimit: m.bufferLimit,
		baseDef: state.def.Load(), def: state.def.Load(), partitions: map[string]*stagedPartition{},
	}
	state.addReference()
	defer state.releaseReference()
	committed := false
	defer func() {
		if !committed && !isAmbiguousCommit(err) {
			state.files.release(tx.writtenFiles)
		}
	}()
	if err := work(tx); err != nil {
		return err
	}
	err = tx.commit()
	committed = err == nil
	return err
}

// flushBuffers writes every write buffer to a file.
func (m *transactionManager) flushBuffers(ctx context.Context) error {
	return m.withWriteLock(ctx, func() error {
		return m.runLocked(ctx, func(tx *transaction) error {
			tx.stagePartitions((*partition).hasBufferedRows)
			return tx.flushBuffers(0)
		})
	})
}

// flushIfOverLimit writes buffers to files if they exceed bufferLimit, unless a transaction is in progress.
func (m *transactionManager) flushIfOverLimit(ctx context.Context) error {
	if m.committer.storage.isInMemory() || m.committer.state.bufferBytes.Load() <= m.bufferLimit {
		return nil
	}
	select {
	case m.writeLock <- struct{}{}:
		defer func() { <-m.writeLock }()
		return m.runLocked(ctx, func(*transaction) error { return nil })
	default:
		return nil
	}
}

// transaction is a write that may create and replace files. None of it is visible before its single commit.
// Only the holder of the write lock uses it.
type transaction struct {
	ctx         context.Context
	state       *tableState
	committer   *committer
	bufferLimit int64
	// baseDef is the definition at the start, and def the one to commit.
	baseDef, def  *Definition
	partitions    map[string]*stagedPartition
	bufferBytes   int64
	writtenFiles  []*dataFile
	writerOffsets map[string]int64
	// schemaFixed is set once a partition has been rewritten, after which the columns cannot change.
	schemaFixed bool
}

// stagedPartition is a transaction's copy of a partition.
type stagedPartition struct {
	partition
	// baseRowCount is the length of the table's write buffer when it was copied.
	baseRowCount int
	// replaced is set by any change other than an append to the buffer.
	replaced bool
}

// stagePartition returns the transaction's copy of a partition, and creates it on first use.
func (tx *transaction) stagePartition(key partitionKey) *stagedPartition {
	id := key.id()
	p := tx.partitions[id]
	if p != nil {
		return p
	}
	p = &stagedPartition{partition: partition{key: key}}
	tx.state.mu.Lock()
	defer tx.state.mu.Unlock()
	if live := tx.state.partitions[id]; live != nil {
		p.files, p.buffer, p.bufferBytes, p.baseRowCount = live.files, live.buffer.Snapshot(), live.bufferBytes, live.buffer.Len()
	} else {
		p.buffer = tx.def.Schema.Empty()
	}
	tx.partitions[id] = p
	tx.bufferBytes += p.bufferBytes
	return p
}

// stagePartitions stages the table's partitions for which include is true, and returns them in key order.
func (tx *transaction) stagePartitions(include func(*partition) bool) []*stagedPartition {
	keys := tx.state.listKeys(include)
	staged := make([]*stagedPartition, len(keys))
	for i, key := range keys {
		staged[i] = tx.stagePartition(key)
	}
	return staged
}

// readPartition returns a modifiable copy of a partition's rows.
func (tx *transaction) readPartition(th *interp.Thread, p *stagedPartition) (*value.Table, error) {
	columns := tx.baseDef.allColumnIndexes()
	if err := tx.baseDef.reserveMemory(th, p.countStoredRows(), columns); err != nil {
		return nil, err
	}
	return tx.state.files.readPartition(tx.ctx, tx.baseDef, &p.partition, columns)
}

func (tx *transaction) clearPartitions(partitions ...*stagedPartition) {
	for _, p := range partitions {
		tx.bufferBytes -= p.bufferBytes
		p.files, p.buffer, p.bufferBytes, p.replaced = nil, tx.def.Schema.Empty(), 0, true
	}
}

// appendRows appends rows from a script.
func (tx *transaction) appendRows(rows *value.Table) error {
	edits, err := tx.state.splitScriptRows(tx.def, rows)
	if err != nil {
		return err
	}
	return tx.appendToBuffers(edits...)
}

// appendToBuffers appends rows that are grouped by partition.
func (tx *transaction) appendToBuffers(edits ...partitionEdit) error {
	for _, edit := range edits {
		p, bytes := tx.stagePartition(edit.key), value.Bytes(edit.rows.Value())
		if p.buffer.Len() == 0 {
			p.buffer = edit.rows
		} else if err := p.buffer.Append(edit.rows); err != nil {
			return err
		}
		p.bufferBytes += bytes
		tx.bufferBytes += bytes
	}
	if tx.bufferBytes > 4*tx.bufferLimit {
		return tx.flushToTarget(2 * tx.bufferLimit)
	}
	return context.Cause(tx.ctx)
}

func (tx *transaction) commit() error {
	files := tx.state.files
	if !files.storage.isInMemory() && tx.state.bufferBytes.Load()+tx.bufferBytes > tx.bufferLimit && tx.def == tx.baseDef {
		tx.stagePartitions((*partition).hasBufferedRows)
	}
	if err := tx.flushToTarget(tx.bufferLimit / 2); err != nil {
		return err
	}
	if len(tx.writtenFiles) > 0 {
		if err := files.syncDirectory(); err != nil {
			return err
		}
	}
	if err := tx.committer.commitEdit(tx.buildEdit); err != nil {
		return err
	}
	// A long transaction may have merged some of its own files into others.
	var liveFiles []*dataFile
	for _, p := range tx.partitions {
		liveFiles = append(liveFiles, p.files...)
	}
	files.release(subtractFiles(tx.writtenFiles, liveFiles))
	return nil
}

// buildEdit returns the transaction's effect on the current state, keeping concurrently appended rows. It requires committer.mu.
func (tx *transaction) buildEdit() (e tableEdit, err error) {
	if e.writerOffsets = tx.writerOffsets; tx.def != tx.baseDef {
		e.def = tx.def
		for id, live := range tx.state.partitions {
			if p := tx.partitions[id]; p == nil || p.baseRowCount != live.buffer.Len() {
				return e, errors.New("rows were appended while the columns were being changed, so nothing was changed")
			}
		}
	}
	for id, p := range tx.partitions {
		if !p.replaced {
			if p.buffer.Len() > p.baseRowCount {
				e.partitions = append(e.partitions, partitionEdit{key: p.key, rows: p.buffer.Slice(p.baseRowCount, p.buffer.Len())})
			}
			continue
		}
		if live := tx.state.partitions[id]; live != nil && live.buffer.Len() > p.baseRowCount {
			if err := p.buffer.Append(live.buffer.Slice(p.baseRowCount, live.buffer.Len())); err != nil {
				return e, err
			}
		}
		e.partitions = append(e.partitions, partitionEdit{key: p.key, replace: true, files: p.files, rows: p.buffer})
	}
	return e, nil
}
