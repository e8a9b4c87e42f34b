package graph

import (
	"fmt"
	"slices"
	"sync"

	"github.com/dosh-db/dosh/stream/store"
	"github.com/dosh-db/dosh/stream/table"
)

// metadata is the in-memory view of a graph's catalog entries and journal position.
// All components share it, and it can be read during a step.
type metadata struct {
	env *Env
	id  string
	// isObserved marks a read-only copy of a graph that another worker runs.
	isObserved bool

	// mu guards the rest. Only the holder of the step lock changes progress, and may read it without mu.
	mu        sync.Mutex
	stored    storedMeta
	versions  map[int]*Version
	progress  progress
	snapshots []Snapshot // oldest first
	// retryError is why the last step attempt will be retried, or nil.
	retryError error
	// hasNewFailure is set if the graph failed in this process.
	hasNewFailure bool
}

func (md *metadata) withLock(f func()) {
	md.mu.Lock()
	defer md.mu.Unlock()
	f()
}

func (md *metadata) getName() string {
	md.mu.Lock()
	defer md.mu.Unlock()
	return md.stored.Name
}

func (md *metadata) logWarning(format string, args ...any) {
	md.env.Host.Logger.Warn("graph " + md.getName() + ": " + fmt.Sprintf(format, args...))
}

// getInfo ignores the connector sources and the cluster.
func (md *metadata) getInfo() Info {
	md.mu.Lock()
	defer md.mu.Unlock()
	info := Info{
		ID: md.id, Name: md.stored.Name, Created: md.stored.Created, Status: md.progress.Status, Reason: md.progress.Reason,
		Checkpointing: md.stored.Checkpointing, Current: md.versions[md.progress.Version], Latest: md.versions[md.stored.Latest],
	}
	switch {
	case md.stored.Destroyed:
		info.Status, info.Reason, info.Current = Destroyed, "", info.Latest
	case info.Status == Running && md.retryError != nil:
		info.Status, info.Reason = Stalled, md.retryError.Error()
	}
	return info
}

// canAdvance reports whether the graph can process the rows in its source tables, whatever the state of its connector sources.
func (md *metadata) canAdvance() bool {
	md.mu.Lock()
	defer md.mu.Unlock()
	return md.progress.Status == Running && md.retryError == nil
}

func (md *metadata) getCurrentVersion() *Version {
	md.mu.Lock()
	defer md.mu.Unlock()
	return md.versions[md.progress.Version]
}

func (md *metadata) findVersion(number int) (*Version, error) {
	md.mu.Lock()
	defer md.mu.Unlock()
	if v := md.versions[number]; v != nil {
		return v, nil
	}
	return nil, fmt.Errorf("version %d is %w", number, store.ErrCorrupt)
}

func (md *metadata) getCheckpointSettings() Settings {
	md.mu.Lock()
	defer md.mu.Unlock()
	return md.stored.Checkpointing
}

func (md *metadata) listSnapshots() []Snapshot {
	md.mu.Lock()
	defer md.mu.Unlock()
	return slices.Clone(md.snapshots)
}

func (md *metadata) getLastSnapshotBytes() int {
	md.mu.Lock()
	defer md.mu.Unlock()
	if len(md.snapshots) == 0 {
		return 0
	}
	return md.snapshots[len(md.snapshots)-1].Bytes
}

func (md *metadata) markSnapshotCorrupt(id int, cause error) {
	md.mu.Lock()
	defer md.mu.Unlock()
	for i := range md.snapshots {
		if md.snapshots[i].ID == id {
			md.snapshots[i].ErrorMessage = cause.Error()
		}
	}
}

// needsCheckpoint reports whether checkpoints are enabled and one would shorten recovery.
func (md *metadata) needsCheckpoint() bool {
	md.mu.Lock()
	defer md.mu.Unlock()
	savedUpTo := int64(0)
	for _, s := range md.snapshots {
		if s.ErrorMessage == "" {
			savedUpTo = s.Progress.Next
		}
	}
	// An activation that resets the state is as good a restart point as a snapshot.
	return md.stored.Checkpointing[keyEnable] != 0 && md.progress.ChangedAt >= savedUpTo &&
		(md.progress.ChangedAt != md.progress.ResetAt || md.progress.ActivatedAt == noRecord)
}

// listTables returns the readable tables of the current version's sources or table sinks, according to op.
func (md *metadata) listTables(op Op) (tables []*table.Table) {
	v := md.getCurrentVersion()
	for _, index := range v.FindNodes(op) {
		if t := md.env.Tables.Get(v.Nodes[index].Name); t != nil && t.Err() == nil && !slices.Contains(tables, t) {
			tables = append(tables, t)
		}
	}
	return tables
}

// holdRows protects from retention the rows that a replay or a start may need.
func (md *metadata) holdRows() {
	md.mu.Lock()
	defer md.mu.Unlock()
	// An activation may move a position back, so all rows are held if one follows the oldest snapshot.
	var oldest progress
	if len(md.snapshots) > 0 && md.snapshots[0].Progress.ActivatedAt == md.progress.ActivatedAt {
		oldest = md.snapshots[0].Progress
	}
	holds := map[string]int64{}
	for _, v := range md.versions {
		for i, index := range v.FindNodes(OpSource) {
			name, from := v.Nodes[index].Name, int64(0)
			if v.Number == oldest.Version && i < len(oldest.Positions) {
				from = oldest.Positions[i]
			}
			if held, ok := holds[name]; !ok || from < held {
				holds[name] = from
			}
		}
	}
	for _, t := range md.env.Tables.List() {
		if from, ok := holds[t.Name()]; ok {
			t.HoldRows(md.id, from)
		} else {
			t.ReleaseRows(md.id)
		}
	}
}

// NeedsForReplay reports whether rebuilding the state might read the named table through any stored version.
func (g *Graph) NeedsForReplay(name string) bool {
	md := g.metadata
	md.mu.Lock()
	defer md.mu.Unlock()
	for _, v := range md.versions {
		if v.UsesTable(name) && !md.stored.Destroyed {
			return true
		}
	}
	return false
}
