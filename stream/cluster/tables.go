package cluster

import (
	"context"
	"fmt"

	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/store"
	"github.com/dosh-db/dosh/stream/table"
)

// The kinds of change in an entryTable. Their numbers are stored.
const (
	changeCreate = iota + 1
	changeWrite
	changeAlter
	changeDrop
	changeExpire
	changeDeleteOffsets
)

// tableReplicator is a table.Replicator that encodes each change as an entry of the cluster log.
type tableReplicator struct {
	// propose is clusterLog.propose.
	propose func(context.Context, entry) (int64, error)
}

func newTableChange(kind int, id int64) *value.Encoder {
	var e value.Encoder
	e.Int(kind)
	e.Long(id)
	return &e
}

func newSpecChange(kind int, id int64, spec *table.Spec) *value.Encoder {
	e := newTableChange(kind, id)
	value.EncodeSlice(e, spec.Encode())
	return e
}

func (r tableReplicator) proposeChange(fence uint64, change *value.Encoder) (int64, error) {
	if err := change.Err(); err != nil {
		return 0, err
	}
	return r.propose(context.Background(), entry{kind: entryTable, fence: fence, data: change.Bytes()})
}

func (r tableReplicator) CreateTable(spec *table.Spec) (int64, error) {
	return r.proposeChange(0, newSpecChange(changeCreate, 0, spec))
}

func (r tableReplicator) AlterTable(id int64, spec *table.Spec) error {
	_, err := r.proposeChange(0, newSpecChange(changeAlter, id, spec))
	return err
}

func (r tableReplicator) DropTable(id int64) error {
	_, err := r.proposeChange(0, newTableChange(changeDrop, id))
	return err
}

func (r tableReplicator) DeleteWriterOffsets(id int64, writers []string) error {
	e := newTableChange(changeDeleteOffsets, id)
	e.Texts(writers)
	_, err := r.proposeChange(0, e)
	return err
}

// expireRows makes every worker delete the rows of t before offset.
func (r tableReplicator) expireRows(t *table.Table, offset int64, fence uint64) error {
	e := newTableChange(changeExpire, t.ID())
	e.Long(offset)
	if _, err := r.proposeChange(fence, e); err != nil {
		return fmt.Errorf("table %s: %w", t.Name(), err)
	}
	return nil
}

func (r tableReplicator) WriteRows(id int64, w table.Write) (int, error) {
	e := newTableChange(changeWrite, id)
	e.Bool(w.SkipKnownWriters)
	e.Int(len(w.WriterOffsets))
	for _, offset := range w.WriterOffsets {
		e.Text(offset.Writer)
		e.Long(offset.Step)
	}
	value.EncodeSlice(e, w.Ends)
	if e.Bool(w.Rows != nil); w.Rows != nil {
		e.Table(w.Rows)
	}
	storedRows, err := r.proposeChange(w.Fence, e)
	return int(storedRows), err
}

func decodeWrite(d *value.Decoder) (table.Write, error) {
	w := table.Write{AllowMissingColumns: true, SkipKnownWriters: d.Bool()}
	for range d.Count(2) {
		w.WriterOffsets = append(w.WriterOffsets, table.WriterOffset{Writer: d.Text(), Step: d.Long()})
	}
	if w.Ends = value.DecodeSlice[int32](d); d.Bool() {
		w.Rows = d.Table()
	}
	return w, d.Err()
}

// applyTableChange decodes the data of an entryTable and applies it. Its results are as table.Replica describes.
func applyTableChange(tables *table.Replica, change []byte) (result int64, rejection, err error) {
	d := value.NewDecoder(change)
	kind, t := d.Int(), tables.FindTable(d.Long())
	if kind != changeCreate && t == nil {
		return 0, fmt.Errorf("it %w", table.ErrDropped), d.Err()
	}
	switch kind {
	case changeCreate, changeAlter:
		spec, err := table.DecodeSpec(value.DecodeSlice[byte](d))
		if err != nil {
			return 0, nil, err
		}
		if t == nil {
			return tables.CreateTable(spec)
		}
		rejection, err = tables.AlterTable(t, spec)
		return 0, rejection, err
	case changeWrite:
		w, err := decodeWrite(d)
		if err != nil {
			return 0, nil, err
		}
		storedRows, rejection, err := tables.WriteRows(t, w)
		return int64(storedRows), rejection, err
	case changeExpire:
		return 0, nil, tables.ExpireRows(t, d.Long())
	case changeDeleteOffsets:
		return 0, nil, tables.DeleteWriterOffsets(t, d.Texts())
	case changeDrop:
		return 0, nil, tables.DropTable(t)
	default:
		return 0, nil, fmt.Errorf("a change of kind %d was %w", kind, store.ErrNewerFormat)
	}
}
