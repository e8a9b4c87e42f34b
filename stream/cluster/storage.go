package cluster

import (
	"context"
	"errors"

	"github.com/dosh-db/dosh/stream/store"
)

// replicatedStorage is a graph.Storage that reads the worker's replica and writes to the cluster log.
type replicatedStorage struct {
	log     *clusterLog
	replica *store.Store
	// fence is the epoch of the lease under which it writes, or 0.
	fence uint64
}

func (s replicatedStorage) withFence(epoch uint64) replicatedStorage {
	s.fence = epoch
	return s
}

func (s replicatedStorage) writeEntry(e entry) error {
	e.fence = s.fence
	_, err := s.log.propose(context.Background(), e)
	return err
}

func (s replicatedStorage) KV() store.KV { return replicatedKV{s.replica.KV(), s} }

func (s replicatedStorage) OpenLog(name string, segmentBytes int64) (store.Log, error) {
	log, err := s.replica.OpenLog(name, segmentBytes)
	return replicatedJournal{log, s, name}, err
}

func (s replicatedStorage) RemoveLog(name string) error {
	return s.writeEntry(entry{kind: entryRemoveJournal, name: name})
}

// Sync does nothing, since each write returns only once JetStream has stored it.
func (s replicatedStorage) Sync() error { return nil }

type replicatedKV struct {
	store.KV
	storage replicatedStorage
}

func (kv replicatedKV) Commit(changes ...store.Change) error {
	return kv.storage.writeEntry(entry{kind: entryCommit, data: encodeChanges(changes)})
}

type replicatedJournal struct {
	store.Log
	storage replicatedStorage
	name    string
}

func (j replicatedJournal) Append(record []byte) error {
	return j.storage.writeEntry(entry{kind: entryJournal, name: j.name, data: record})
}

func (j replicatedJournal) TruncateHead(before int64) error {
	return j.storage.writeEntry(entry{kind: entryTrimJournal, name: j.name, number: before})
}

// A replicated journal has no segments of its own, and never loses its last records in a power loss.
func (replicatedJournal) AppendToNewSegment([]byte) error { return errors.ErrUnsupported }
func (replicatedJournal) TruncateTail(int64) error        { return errors.ErrUnsupported }
