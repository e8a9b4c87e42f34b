package cluster

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/dosh-db/dosh/stream/cluster/internal/jetstream"
	"github.com/dosh-db/dosh/stream/graph"
	"github.com/dosh-db/dosh/stream/store"
	"github.com/dosh-db/dosh/stream/table"
)

// A worker builds a new replica at each start, in the next generation's directory. Removing the
// previous generation commits it, so the lowest generation is always the one that is complete.
// These directory names are stored.
const (
	replicaPrefix = "dosh-copy"
	replicaTrash  = "dosh-trash"
)

// previousReplica is the replica that a worker finds when it starts.
type previousReplica struct {
	parent     string
	generation int
	// progress is zero if the replica is empty, or was written before progress was recorded.
	progress progress
	// tableEnds, by table ID and name, and graphIDs identify the data of a replica that has no progress.
	tableEnds map[tableIdentity]int64
	graphIDs  []string
}

type tableIdentity struct {
	id   int64
	name string
}

func formatReplicaPath(parent string, generation int) string {
	if generation == 0 {
		return filepath.Join(parent, replicaPrefix)
	}
	return filepath.Join(parent, replicaPrefix+"-"+strconv.Itoa(generation))
}

// listGenerations returns the generations in parent, in ascending order.
func listGenerations(parent string) (generations []int, err error) {
	entries, err := os.ReadDir(parent)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		generation, _ := strconv.Atoi(strings.TrimPrefix(entry.Name(), replicaPrefix+"-")) // 0 has no suffix
		if generation >= 0 && entry.Name() == formatReplicaPath("", generation) {
			generations = append(generations, generation)
		}
	}
	slices.Sort(generations)
	return generations, err
}

// findPreviousReplica reads the complete replica in parent, which it creates empty if there is none.
func findPreviousReplica(parent string, logger *slog.Logger) (*previousReplica, error) {
	generations, err := listGenerations(parent)
	if err != nil {
		return nil, err
	}
	r := &previousReplica{parent: parent}
	if len(generations) == 0 {
		return r, os.MkdirAll(r.path(), 0o700)
	}
	r.generation = generations[0]
	if err := r.withStore(logger, r.readContents); err != nil {
		return nil, fmt.Errorf("reading the replica in %s: %w; to discard it and get the data from JetStream, move that directory away", parent, err)
	}
	return r, nil
}

func (r *previousReplica) path() string     { return formatReplicaPath(r.parent, r.generation) }
func (r *previousReplica) nextPath() string { return formatReplicaPath(r.parent, r.generation+1) }

// withStore opens the replica for the duration of a call.
func (r *previousReplica) withStore(logger *slog.Logger, call func(*store.Store) error) error {
	replica, err := store.Open(store.Options{Dir: r.path(), Logger: logger})
	if err != nil {
		return err
	}
	return errors.Join(call(replica), replica.Close())
}

func (r *previousReplica) readContents(replica *store.Store) (err error) {
	if r.progress, err = readProgress(replica); err != nil || r.progress.streamID != "" {
		return err
	}
	tables, err := table.Open(replica, table.Options{})
	if err != nil {
		return err
	}
	defer tables.Close()
	r.tableEnds = map[tableIdentity]int64{}
	for _, t := range tables.List() {
		r.tableEnds[tableIdentity{t.ID(), t.Name()}] = t.End()
	}
	r.graphIDs, err = listGraphIDs(replica)
	return err
}

// listGraphIDs returns the IDs in ascending order.
func listGraphIDs(replica *store.Store) (ids []string, err error) {
	keys, err := replica.KV().Keys("")
	for _, key := range keys {
		if id, defines := graph.IDOf(key); defines {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids, err
}

func (r *previousReplica) isEmpty() bool {
	return len(r.progress.writes) == 0 && len(r.tableEnds) == 0 && len(r.graphIDs) == 0
}

// checkReplacement returns jetstream.ErrStreamLost unless next, which has caught up with streamID, has all the data of r.
func (r *previousReplica) checkReplacement(next *replica, streamID string) error {
	if writes := next.progress.copyWrites(); !writes.includes(r.progress.writes) {
		if streamID != r.progress.streamID {
			return fmt.Errorf("%w: the stream has ID %s, expected %s, and lacks writes of this worker's replica", jetstream.ErrStreamLost, streamID, r.progress.streamID)
		}
		return fmt.Errorf("%w: the stream lacks writes of this worker's replica, and its last write has sequence %d", jetstream.ErrStreamLost, writes.findLastSeq())
	}
	for identity, end := range r.tableEnds {
		if t := next.tables.Set().Get(identity.name); t == nil || t.ID() != identity.id || t.End() < end {
			return fmt.Errorf("%w: the stream lacks table %s, or some of the %d rows that this worker's replica has", jetstream.ErrStreamLost, identity.name, end)
		}
	}
	graphIDs, err := listGraphIDs(next.store)
	for _, id := range r.graphIDs {
		if _, found := slices.BinarySearch(graphIDs, id); err == nil && !found {
			return fmt.Errorf("%w: the stream lacks the graph with ID %s that this worker's replica has", jetstream.ErrStreamLost, id)
		}
	}
	return err
}

// removeIncomplete deletes what an unfinished join left, and nothing else: a data directory may be any directory.
func (r *previousReplica) removeIncomplete() error {
	return errors.Join(os.RemoveAll(r.nextPath()), os.RemoveAll(filepath.Join(r.parent, replicaTrash)), os.RemoveAll(filepath.Join(r.parent, snapshotStagingDir)))
}

// replaceWith makes next durable, and then deletes r.
func (r *previousReplica) replaceWith(next *replica) error {
	next.isSoleReplica.Store(true)
	if err := next.store.Sync(); err != nil {
		return err
	}
	return store.RemoveTree(r.path(), filepath.Join(r.parent, replicaTrash))
}
