package classic

import (
	"errors"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

// The values of dispatchType.
const (
	DispatchHash       = "hash"
	DispatchUniform    = "uniform"
	DispatchSaltedHash = "saltedHash"
)

// DispatchOptions defines a router that sends each key to one output of each replica.
type DispatchOptions struct {
	RouterOptions
	KeyColumn int
	KeyType   value.Type
	// Replicas holds groups of tables or engines. Each group receives every row.
	Replicas [][]value.Value
	Method   string
	// HashByBatch sends a whole batch to the output of its first key.
	HashByBatch bool
	// OutputElapsedTime adds columns for the elapsed microseconds and the output time.
	OutputElapsedTime bool
}

// dispatcher is the route of a dispatch router, whose lock guards it.
type dispatcher struct {
	DispatchOptions
	session *interp.Session
	keys    keyAssignment
	// journal makes keys durable. It is nil unless Method is DispatchUniform.
	journal *journal
}

// CreateDispatchRouter creates a router that partitions rows by key.
func (r *EngineRegistry) CreateDispatchRouter(th *interp.Thread, o DispatchOptions) (*Router, error) {
	d := &dispatcher{DispatchOptions: o, session: th.Session, keys: keyAssignment{o.KeyType, value.NewKeyIndex(o.KeyType)}}
	if o.Method == DispatchUniform {
		d.journal = newJournal(o.Name, &d.keys)
	}
	return r.createRouter(th, o.RouterOptions, "StreamDispatchEngine", d.dispatchRows, d.journal, slices.Concat(o.Replicas...))
}

func (d *dispatcher) dispatchRows(th *interp.Thread, rows *value.Table) (writeErr error) {
	startTime := th.Now()
	for _, outputs := range d.Replicas {
		outputIndexes, err := d.selectOutputs(th, rows.Columns()[d.KeyColumn], len(outputs))
		if err != nil {
			return err
		}
		rowsByOutput := make([][]int32, len(outputs))
		for row, index := range outputIndexes {
			if d.HashByBatch {
				index = outputIndexes[0]
			}
			index = max(index, 0) // a null key's bucket is -1
			rowsByOutput[index] = append(rowsByOutput[index], int32(row))
		}
		for index, selected := range rowsByOutput {
			if len(selected) == 0 {
				continue
			}
			partition := rows.Take(selected)
			if d.OutputElapsedTime {
				now := th.Now()
				partition = value.TableOf(InputSchemaOf(outputs[index]).Names, append(partition.Columns(),
					value.Repeat(value.NewLong(now.Sub(startTime).Microseconds()), len(selected)),
					value.Repeat(value.WallClock(now, value.NanoTimestamp), len(selected))))
			}
			writeErr = errors.Join(writeErr, appendToTarget(th, d.session, outputs[index], partition))
		}
	}
	return writeErr
}

// selectOutputs returns the output index of each key.
func (d *dispatcher) selectOutputs(th *interp.Thread, keys *value.Vector, outputCount int) ([]int32, error) {
	if d.Method == DispatchHash {
		x, err := th.CallNamed("hashBucket", keys.Value(), value.NewInt(outputCount))
		if err != nil {
			return nil, err
		}
		return value.Data[int32](x.Vector()), nil
	}
	indexes, err := d.assignKeys(th, keys)
	if err != nil {
		return nil, err
	}
	saltedHashes := map[int32]int32{}
	for row, id := range indexes {
		if d.Method == DispatchSaltedHash {
			if _, isCached := saltedHashes[id]; !isCached {
				// A CRC is linear, so without the multiplication every salt would partition the keys identically.
				sum := uint64(crc32.ChecksumIEEE([]byte(d.Name + value.ScalarText(keys.At(row)))))
				saltedHashes[id] = int32(sum * 0x9e3779b97f4a7c15 >> 33)
			}
			id = saltedHashes[id]
		}
		indexes[row] = id % int32(outputCount)
	}
	return indexes, nil
}

// assignKeys returns the ID of each key, after journaling those that are new.
func (d *dispatcher) assignKeys(th *interp.Thread, keys *value.Vector) ([]int32, error) {
	columns := []*value.Vector{keys}
	if d.journal == nil {
		return d.keys.index.Assign(columns, nil), nil
	}
	if err := d.journal.attachToCaller(th); err != nil {
		return nil, err
	}
	ids := d.keys.index.Find(columns, nil)
	if !slices.Contains(ids, -1) {
		return ids, nil
	}
	// The operation is idempotent and only a new key causes it, so it takes no sequence number.
	defer th.UseSequencer(nil)()
	err := d.journal.executeOperation(th, operation{input: keys.Value()})
	return d.keys.index.Find(columns, ids), err
}

// keyAssignment numbers a dispatcher's keys in order of first appearance. With DispatchUniform the
// number selects the output, so it must be as durable as the state of the engines downstream.
type keyAssignment struct {
	keyType value.Type
	index   *value.KeyIndex
}

// keyAssignmentSignatureFormat is stored in snapshots.
const keyAssignmentSignatureFormat = "uniform dispatch engine with a key of type %v"

func (a *keyAssignment) applyOperation(_ *interp.Thread, op operation) (*value.Table, error) {
	a.index.Assign([]*value.Vector{op.input.Vector()}, nil)
	return nil, nil
}

// writeOutput does nothing: the dispatcher writes the rows, under its caller's sequence numbers.
func (a *keyAssignment) writeOutput(*interp.Thread, *value.Table) error { return nil }

func (a *keyAssignment) stateSignature() string {
	return fmt.Sprintf(keyAssignmentSignatureFormat, a.keyType)
}

func (a *keyAssignment) saveState(_ *interp.Thread, w *value.Encoder) error {
	w.Vector(a.index.Keys()[0])
	return nil
}

func (a *keyAssignment) restoreState(_ *interp.Thread, r *value.Decoder) error {
	keys := r.Vector()
	if r.Err() != nil {
		return r.Err()
	}
	a.index = value.NewKeyIndex(a.keyType)
	a.index.Assign([]*value.Vector{keys}, nil)
	return nil
}
