package graph

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/dosh-db/dosh/stream/engine"
	"github.com/dosh-db/dosh/stream/store"
)

// The kinds of snapshot. They are stored.
const (
	KindCheckpoint = "checkpoint"
	KindSavepoint  = "savepoint"
)

// Snapshot is the manifest of a checkpoint or savepoint.
type Snapshot struct {
	ID       int       `json:"ID"`
	Kind     string    `json:"Kind"`
	Created  time.Time `json:"Created"`
	Finished time.Time `json:"Finished"`
	Bytes    int       `json:"Bytes"`
	// ErrorMessage is why the snapshot could not be written, or cannot be read.
	ErrorMessage string   `json:"-"`
	Progress     progress `json:"Progress"`
	// Ends holds the row count of each of the graph's tables, by id. Those rows are durable.
	Ends map[int64]int64 `json:"Ends,omitempty"`
	// Stats has an entry for each node, so that a stopped graph need not be loaded to report them.
	Stats []engine.Stats `json:"Stats,omitempty"`
}

// snapshotHistory is what is known of snapshot attempts beyond the stored manifests.
type snapshotHistory struct {
	lastID              int
	lastEnd             time.Time
	consecutiveFailures int
	failed              []Snapshot // the latest maxFailedSnapshots
}

const maxFailedSnapshots = 16

var errTooManyCheckpointFailures = errors.New("too many checkpoints failed in a row")

// snapshotStore writes a graph's snapshots to the catalog and deletes the expired ones, one write at a time.
type snapshotStore struct {
	env      *Env
	metadata *metadata
	versions *versionStore
	journal  *journal

	// writeDone is closed when the background write ends. The step lock guards it.
	writeDone chan struct{}

	mu      sync.Mutex
	history snapshotHistory
}

// Snapshots returns the stored snapshots, oldest first.
func (g *Graph) Snapshots() []Snapshot { return g.metadata.listSnapshots() }

// FailedCheckpoints returns the latest checkpoints that this process could not write.
func (g *Graph) FailedCheckpoints() []Snapshot { return slices.Clone(g.snapshots.getHistory().failed) }

func (s *snapshotStore) getHistory() snapshotHistory {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.history
}

func (s *snapshotStore) clearHistory() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.history = snapshotHistory{}
}

func (s *snapshotStore) resetFailureCount() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.history.consecutiveFailures = 0
}

func (s *snapshotStore) allocateID() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.history.lastID++
	return s.history.lastID
}

// beginWrite records a background write, which must call end.
func (s *snapshotStore) beginWrite() (end func()) {
	done := make(chan struct{})
	s.writeDone = done
	return func() { close(done) }
}

func (s *snapshotStore) isWriting() bool {
	select {
	case <-s.writeDone:
		s.writeDone = nil
	default:
	}
	return s.writeDone != nil
}

func (s *snapshotStore) awaitWrite() {
	if s.writeDone != nil {
		<-s.writeDone
		s.writeDone = nil
	}
}

// readManifests runs before the graph is shared.
func (s *snapshotStore) readManifests() error {
	md := s.metadata
	ids, err := s.env.listNumbers(md.id, keyKindManifest)
	for _, id := range ids {
		manifest, err := getJSON[Snapshot](s.env, formatKey(md.id, keyKindManifest, id))
		if errors.Is(err, store.ErrCorrupt) {
			md.logWarning("snapshot %d cannot be used: %v", id, err)
			manifest = Snapshot{ID: id, ErrorMessage: err.Error()}
		} else if err != nil {
			return err
		}
		md.snapshots, s.history.lastID = append(md.snapshots, manifest), id
	}
	return err
}

// writeSnapshot stores data and then manifest, after syncing all that they refer to. data starts with the format byte.
func (s *snapshotStore) writeSnapshot(manifest *Snapshot, data []byte) error {
	if err := s.env.Storage.Sync(); err != nil {
		return err
	}
	kv, stateKey := s.env.Storage.KV(), formatKey(s.metadata.id, keyKindState, manifest.ID)
	if err := kv.Commit(store.Put(stateKey, data)); err != nil {
		return err
	}
	manifest.Bytes, manifest.Finished = len(data)-1, s.env.Host.Now()
	timeout := s.metadata.getCheckpointSettings().getDuration(keyTimeout, time.Millisecond)
	if manifest.Kind == KindCheckpoint && manifest.Finished.Sub(manifest.Created) > timeout {
		return errors.Join(fmt.Errorf("the checkpoint exceeded its timeout of %v", timeout), kv.Commit(store.Delete(stateKey)))
	}
	return kv.Commit(putJSON(formatKey(s.metadata.id, keyKindManifest, manifest.ID), manifest))
}

// recordResult adds a snapshot to metadata, or to the failures if err is not nil.
func (s *snapshotStore) recordResult(manifest Snapshot, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	h, md := &s.history, s.metadata
	if h.lastEnd = s.env.Host.Now(); err == nil {
		h.consecutiveFailures = 0
		md.withLock(func() { md.snapshots = append(md.snapshots, manifest) })
		return
	}
	manifest.ErrorMessage, manifest.Finished = err.Error(), h.lastEnd
	h.failed = append(h.failed[max(0, len(h.failed)+1-maxFailedSnapshots):], manifest)
	// A full disk is not the graph's failure: it resumes once there is free space.
	if !isRetryable(err) {
		h.consecutiveFailures++
	}
}

// selectRetained returns the newest valid snapshots, at most limit.
func selectRetained(snapshots []Snapshot, limit int) []Snapshot {
	valid := slices.DeleteFunc(slices.Clone(snapshots), func(s Snapshot) bool { return s.ErrorMessage != "" })
	return valid[max(0, len(valid)-limit):]
}

// deleteExpired deletes the snapshots beyond maxRetainedCheckpoints, with the versions and journal
// records that only they needed. Until the first deletion the complete journal is kept as a fallback.
func (s *snapshotStore) deleteExpired() {
	s.versions.mu.Lock()
	defer s.versions.mu.Unlock()
	md := s.metadata
	all := md.listSnapshots()
	retained := selectRetained(all, int(md.getCheckpointSettings()[keyRetained]))
	if len(retained) == len(all) {
		return
	}
	oldest := retained[0].Progress
	var changes []store.Change
	var errs []error
	for _, kind := range []string{keyKindManifest, keyKindState, keyKindVersion} {
		numbers, err := s.env.listNumbers(md.id, kind)
		errs = append(errs, err)
		for _, number := range numbers {
			isNeeded := slices.ContainsFunc(retained, func(manifest Snapshot) bool { return manifest.ID == number })
			if kind == keyKindVersion {
				isNeeded = number >= oldest.Version
			}
			if !isNeeded {
				changes = append(changes, store.Delete(formatKey(md.id, kind, number)))
			}
		}
	}
	err := errors.Join(append(errs, s.env.Storage.KV().Commit(changes...))...)
	if err == nil {
		md.withLock(func() {
			md.snapshots = retained
			maps.DeleteFunc(md.versions, func(number int, _ *Version) bool { return number < oldest.Version })
		})
		err = s.journal.log.TruncateHead(oldest.Next)
		md.holdRows()
	}
	if err != nil {
		md.logWarning("old snapshots could not be removed: %v", err)
	}
}
