package graph

import (
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/dosh-db/dosh/stream/scheduler"
	"github.com/dosh-db/dosh/stream/store"
)

// storedMeta is what a graph stores apart from its journal, versions and snapshots.
type storedMeta struct {
	ID            string    `json:"ID"`
	Name          string    `json:"Name"`
	Created       time.Time `json:"Created"`
	Checkpointing Settings  `json:"Checkpointing"`
	Latest        int       `json:"Latest"`
	// Sinks holds the stored table of each sink address that has one.
	Sinks map[string]sinkBinding `json:"Sinks,omitempty"`
	// A destroyed graph keeps only its storedMeta and its latest version.
	Destroyed bool `json:"Destroyed,omitempty"`
}

// versionStore writes a graph's storedMeta and versions to the catalog, and then to metadata. It does not need the step lock.
type versionStore struct {
	env      *Env
	metadata *metadata
	task     *scheduler.Task
	// mu is held while catalog keys of the graph are replaced or deleted. Its holder may read metadata.stored without metadata.mu.
	mu sync.Mutex
}

// updateMeta stores the storedMeta that modify produces, with a new version if modify returns one.
func (s *versionStore) updateMeta(modify func(*storedMeta) (*Version, error)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	md := s.metadata
	stored := md.stored
	v, err := modify(&stored)
	changes := []store.Change{putJSON(formatMetaKey(md.id), stored)}
	if err != nil || slices.Equal(changes[0].Value[1:], mustMarshal(md.stored)) {
		return err
	}
	if v != nil {
		changes = append(changes, putJSON(formatKey(md.id, keyKindVersion, v.Number), v))
	}
	if err := s.env.Storage.KV().Commit(changes...); err != nil {
		return err
	}
	md.withLock(func() {
		if md.stored = stored; v != nil {
			md.versions[v.Number] = v
		}
	})
	md.holdRows()
	s.task.Wake()
	return nil
}

func (s *versionStore) storeBindings(bindings map[string]sinkBinding) error {
	return s.updateMeta(func(stored *storedMeta) (*Version, error) {
		stored.Sinks = bindings
		return nil, nil
	})
}

// markDestroyed deletes all keys but the storedMeta and the latest version.
func (s *versionStore) markDestroyed() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	md := s.metadata
	stored := md.stored
	stored.Destroyed = true
	changes, err := s.env.listDeletions(md.id, formatMetaKey(md.id), formatKey(md.id, keyKindVersion, stored.Latest))
	// Without the journal, recovery could not truncate the graph's output to a consistent point after a power loss.
	if err = errors.Join(err, s.env.Storage.Sync()); err != nil {
		return err
	}
	if err := s.env.Storage.KV().Commit(append(changes, putJSON(formatMetaKey(md.id), stored))...); err != nil {
		return err
	}
	md.withLock(func() { md.stored, md.snapshots = stored, nil })
	return nil
}

// prepareRename returns the changes that apply rename to the graph and to its tables
// and engines. It holds mu until finish, which updates metadata if isCommitted.
func (s *versionStore) prepareRename(rename func(string) string) (changes []store.Change, finish func(isCommitted bool)) {
	s.mu.Lock()
	md := s.metadata
	md.mu.Lock()
	defer md.mu.Unlock()
	stored, versions := md.stored, map[int]*Version{}
	stored.Name = rename(stored.Name)
	for number, old := range md.versions {
		v := *old
		v.Nodes = slices.Clone(v.Nodes)
		for i := range v.Nodes {
			if n := &v.Nodes[i]; n.Name != "" && n.Op != OpExternal {
				n.Name = rename(n.Name)
			}
		}
		if versions[number] = &v; !stored.Destroyed || number == stored.Latest {
			changes = append(changes, putJSON(formatKey(md.id, keyKindVersion, number), &v))
		}
	}
	return append(changes, putJSON(formatMetaKey(md.id), stored)), func(isCommitted bool) {
		if isCommitted {
			md.withLock(func() { md.stored, md.versions = stored, versions })
		}
		s.mu.Unlock()
	}
}
