package database

import (
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/store"
	"github.com/dosh-db/dosh/stream/table"
)

const walSegmentBytes = 4 << 20

// writeAheadLog holds the rows that sinks have added since a table's last record. An append to it needs no sync
// and survives a process crash, so visible rows never depend on a graph's replay. committer.mu guards it.
type writeAheadLog struct {
	storage storage
	tableID int64
	log     store.Log // nil until opened
}

// walEntry is the header of one step's rows in a write-ahead log.
type walEntry struct {
	// index is the entry's number in the log.
	index int64
	// nextRecord is the number of the table's next catalog record when the entry was written.
	nextRecord int64
	offset     table.WriterOffset
}

func (w *writeAheadLog) name() string { return walDirectory + "/" + strconv.FormatInt(w.tableID, 10) }

func (w *writeAheadLog) open() (err error) {
	w.log, err = w.storage.store.OpenLog(w.name(), walSegmentBytes)
	return err
}

// appendEntry appends rows that have the table's columns, using e as a buffer.
func (w *writeAheadLog) appendEntry(e *value.Encoder, entry walEntry, rows *value.Table) error {
	if !w.storage.store.Durable() {
		return nil
	}
	if w.log == nil {
		if err := w.open(); err != nil {
			return err
		}
	}
	e.Reset()
	e.Int(Format)
	e.Long(entry.nextRecord)
	e.Text(entry.offset.Writer)
	e.Long(entry.offset.Step)
	encodeRows(e, rows)
	if err := e.Err(); err != nil {
		return err
	}
	return w.log.Append(e.Bytes())
}

// scanEntries calls visit with each entry and a decoder positioned at its rows, until visit returns false.
func (w *writeAheadLog) scanEntries(visit func(walEntry, *value.Decoder) bool) error {
	index, _ := w.log.Bounds()
	cursor := w.log.Read(index)
	defer cursor.Close()
	for more := true; more; index++ {
		data, err := cursor.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		d := value.NewDecoder(data)
		if err := store.CheckVersion(d.Int(), Format); err != nil {
			return err
		}
		entry := walEntry{index: index, nextRecord: d.Long(), offset: table.WriterOffset{Writer: d.Text(), Step: d.Long()}}
		if more = d.Err() == nil && visit(entry, d); d.Err() != nil {
			return fmt.Errorf("entry %d is %w: %w", index, store.ErrCorrupt, d.Err())
		}
	}
	return nil
}

// truncate deletes the full segments. All their rows must be in a record.
func (w *writeAheadLog) truncate() error {
	if w.log == nil {
		return nil
	}
	_, next := w.log.Bounds()
	return w.log.TruncateHead(next)
}

func (w *writeAheadLog) remove() error {
	w.log = nil
	return w.storage.store.RemoveLog(w.name())
}

// TruncateWALAfter removes from a table's write-ahead log the steps after last, which the writer's journal lost in a power
// loss. It must be called before the table is loaded. Later entries of other writers are removed too: no completed
// sync covered them, so a replay restores them.
func (s *Set) TruncateWALAfter(id int64, last table.WriterOffset) error {
	wal, firstLostIndex := writeAheadLog{storage: s.storage, tableID: id}, int64(-1)
	err := wal.open()
	if err == nil {
		err = wal.scanEntries(func(entry walEntry, _ *value.Decoder) bool {
			if entry.offset.Writer == last.Writer && entry.offset.Step > last.Step {
				firstLostIndex = entry.index
			}
			return firstLostIndex < 0
		})
	}
	if firstLostIndex >= 0 {
		return wal.log.TruncateTail(firstLostIndex)
	}
	if errors.Is(err, store.ErrCorrupt) {
		return nil // recoverState reports it, and reads no further than this scan did
	}
	return err
}
