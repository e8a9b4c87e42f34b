package database

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/store"
	"github.com/dosh-db/dosh/stream/table"
)

// committer makes a table's edits durable and then visible, one at a time.
type committer struct {
	storage storage
	state   *tableState

	// mu serializes commits. It guards the fields below and tableFiles.allocation.
	mu      sync.Mutex
	records recordLog
	wal     writeAheadLog
	// uncommitted holds the partitions with rows that are in wal but not yet in a record.
	uncommitted map[*partition]bool
}

func newCommitter(s storage, tableID int64, name *tableName, levels func() []Level) *committer {
	return &committer{
		storage: s,
		state: &tableState{
			name: name, levels: levels, files: &tableFiles{storage: s, tableID: tableID, tableName: name},
			partitions: map[string]*partition{}, writerOffsets: map[string]int64{},
		},
		records:     recordLog{storage: s, tableID: tableID},
		wal:         writeAheadLog{storage: s, tableID: tableID},
		uncommitted: map[*partition]bool{},
	}
}

// createTable commits the first record of a new table, and its ID as the last one used.
func (c *committer) createTable(def *Definition, firstRecord []byte) error {
	c.state.def.Store(def)
	c.records.next = 1
	return c.storage.commit(store.Put(recordKey(c.records.tableID, 0), firstRecord), encodeLastID(c.records.tableID))
}

// dropTable deletes a table that its database no longer lists. Scans in progress run to completion.
func (c *committer) dropTable() {
	_ = c.loadTable() // for its allocation; a corrupt table is dropped with the stored one
	c.mu.Lock()
	defer c.mu.Unlock()
	c.state.markDropped()
}

// loadTable recovers the table's state, unless it is loaded already. A failure leaves the state unchanged.
func (c *committer) loadTable() error {
	state := c.state
	if state.def.Load() != nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := state.checkNotDropped(); err != nil || state.def.Load() != nil {
		return err
	}
	loaded := newCommitter(c.storage, c.records.tableID, state.name, state.levels)
	if err := loaded.recoverState(); err != nil {
		return fmt.Errorf("table %s: %w", state.name, err)
	}
	c.records, c.wal, c.uncommitted = loaded.records, loaded.wal, loaded.uncommitted
	state.publishLoaded(loaded.state)
	return nil
}

// recoverState replays the records, deletes orphaned files, and replays the write-ahead log.
func (c *committer) recoverState() error {
	if err := c.records.replayInto(c.state); err != nil {
		return err
	}
	if err := c.state.files.reconcileDirectory(c.state.partitions); err != nil {
		return err
	}
	err := c.wal.open()
	if err == nil {
		err = c.wal.scanEntries(c.replayWALEntry)
	}
	if !errors.Is(err, store.ErrCorrupt) {
		return err
	}
	// The writer offsets stop before the corrupt entry, so a graph's replay writes the rest again.
	s := c.storage.store
	s.Warn(fmt.Sprintf("table %s: %s: %v; its later rows are restored only if their graph still exists", c.state.name, s.Path(c.wal.name()), err))
	return c.removeWALLocked()
}

// replayWALEntry applies an entry whose rows are in no record.
func (c *committer) replayWALEntry(entry walEntry, d *value.Decoder) bool {
	if step, ok := c.state.writerOffsets[entry.offset.Writer]; ok && entry.offset.Step <= step {
		return true
	}
	if entry.nextRecord > c.records.next {
		d.Fail(fmt.Errorf("it follows catalog record %d, but the last record is %d", entry.nextRecord-1, c.records.next-1))
		return false
	}
	def := c.state.def.Load()
	rows := decodeRows(d, def.Schema)
	if d.Err() != nil {
		return false
	}
	edits, err := def.splitRows(c.state.levels(), rows)
	if d.Fail(err); err == nil {
		c.applyUncommitted(entry.offset, edits)
	}
	return true
}

// appendRows commits rows from a script to the write buffers, together with writerOffsets.
func (c *committer) appendRows(rows *value.Table, writerOffsets map[string]int64) error {
	return c.commitEdit(func() (tableEdit, error) {
		edits, err := c.state.splitScriptRows(c.state.def.Load(), rows)
		return tableEdit{writerOffsets: writerOffsets, partitions: edits}, err
	})
}

// appendStep logs one step of a sink and makes it visible. conform returns its rows for the current definition.
func (c *committer) appendStep(offset table.WriterOffset, buffer *value.Encoder, conform func(*Definition) (*value.Table, error)) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.state.checkNotDropped(); err != nil {
		return err
	}
	def := c.state.def.Load()
	rows, err := conform(def)
	if err != nil {
		return err
	}
	edits, err := def.partitionRows(c.state.levels(), rows)
	if err == nil {
		err = c.wal.appendEntry(buffer, walEntry{nextRecord: c.records.next, offset: offset}, rows)
	}
	if err == nil {
		c.applyUncommitted(offset, edits)
	}
	return err
}

// applyUncommitted makes a sink's logged rows visible. It requires mu.
func (c *committer) applyUncommitted(offset table.WriterOffset, edits []partitionEdit) {
	c.state.applyEdit(tableEdit{writerOffsets: map[string]int64{offset.Writer: offset.Step}, partitions: edits}, c.uncommitted)
}

// commitEdit calls build with mu held, and commits the result unless it changes neither the definition nor a partition.
func (c *committer) commitEdit(build func() (tableEdit, error)) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.state.checkNotDropped(); err != nil {
		return err
	}
	e, err := build()
	if err != nil || e.def == nil && len(e.partitions) == 0 {
		return err
	}
	return c.commitLocked(e)
}

// commitDefinition commits the rows in the write-ahead log, which have the old columns, and then def.
func (c *committer) commitDefinition(def *Definition) error {
	return c.commitEdit(func() (tableEdit, error) { return tableEdit{def: def}, c.commitWALLocked() })
}

// commitLocked stores an edit, with the rows that sinks have written before it, and applies it.
func (c *committer) commitLocked(e tableEdit) error {
	if c.storage.isInMemory() {
		c.state.applyEdit(e, nil)
		return nil
	}
	if len(c.uncommitted) > 0 {
		// A graph's journal must be durable before its output, which cannot be rolled back after a power loss.
		if err := c.storage.store.Sync(); err != nil {
			return err
		}
	}
	if err := c.records.appendEdit(c.prependUncommitted(e)); err != nil {
		return err
	}
	for p := range c.uncommitted {
		p.committedRowCount = p.buffer.Len()
	}
	clear(c.uncommitted)
	if err := c.wal.truncate(); err != nil {
		c.storage.warnOnError("truncating the write-ahead log of "+c.state.name.String(), err)
	}
	c.state.files.release(c.state.applyEdit(e, nil))
	if c.records.needsCompaction(c.state) {
		c.storage.warnOnError("compacting the records of "+c.state.name.String(), c.records.compact(c.state))
	}
	return nil
}

// prependUncommitted returns e with the uncommitted rows of each partition that it does not replace.
func (c *committer) prependUncommitted(e tableEdit) tableEdit {
	if len(c.uncommitted) == 0 {
		return e
	}
	replaced := map[string]bool{}
	for _, edit := range e.partitions {
		replaced[edit.key.id()] = edit.replace
	}
	var earlier []partitionEdit
	for p := range c.uncommitted {
		if !replaced[p.key.id()] {
			earlier = append(earlier, partitionEdit{key: p.key, rows: p.buffer.Slice(p.committedRowCount, p.buffer.Len())})
		}
	}
	offsets := maps.Clone(c.state.writerOffsets)
	maps.Copy(offsets, e.writerOffsets)
	e.writerOffsets, e.partitions = offsets, slices.Concat(earlier, e.partitions)
	return e
}

// commitWAL commits the rows that are only in the write-ahead log.
func (c *committer) commitWAL() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.commitWALLocked()
}

func (c *committer) commitWALLocked() error {
	if len(c.uncommitted) == 0 || c.state.dropped {
		return nil
	}
	return c.commitLocked(tableEdit{})
}

// removeWAL commits the rows in the write-ahead log and deletes it, if it is open.
func (c *committer) removeWAL() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.wal.log == nil {
		return nil
	}
	return c.removeWALLocked()
}

func (c *committer) removeWALLocked() error {
	if err := c.commitWALLocked(); err != nil {
		return err
	}
	return c.wal.remove()
}

// allocateFiles commits count new file numbers, before their files are written, and returns the first.
func (c *committer) allocateFiles(count int) (first int64, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.state.checkNotDropped(); err != nil {
		return 0, err
	}
	return c.state.files.allocateNumbers(count)
}
