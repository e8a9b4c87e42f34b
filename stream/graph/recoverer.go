package graph

import (
	"errors"
	"fmt"
	"slices"

	"github.com/dosh-db/dosh/stream/store"
	"github.com/dosh-db/dosh/stream/table"
)

// Recover reads every stored graph, and after a power loss truncates journals and
// sinks to a consistent point. It runs nothing: each graph waits for Resume.
// A graph that is too corrupt to read is returned as failed, and can be dropped.
func Recover(env *Env) ([]*Graph, error) {
	keys, err := env.Storage.KV().Keys(keyPrefix)
	if err != nil {
		return nil, err
	}
	var graphs []*Graph
	var recoverers []*recoverer
	for _, key := range keys {
		id, isMetaKey := IDOf(key)
		if !isMetaKey {
			continue
		}
		g, err := readGraph(env, id)
		if err != nil {
			return nil, err
		}
		if graphs = append(graphs, g); g.closeCause != nil {
			continue
		}
		r := newRecoverer(g)
		if err := r.detectMissingData(); err != nil {
			return nil, fmt.Errorf("graph %s: %w", g.Name(), err)
		}
		recoverers = append(recoverers, r)
	}
	// Truncating one graph's sink may remove rows that another has read.
	for hasTruncated := true; hasTruncated; {
		hasTruncated = false
		for _, r := range recoverers {
			isTruncated, err := r.truncateToConsistentPoint()
			if err != nil {
				return nil, fmt.Errorf("graph %s: %w", r.metadata.getName(), err)
			}
			hasTruncated = hasTruncated || isTruncated
		}
	}
	// This loads stored tables, so it must follow the truncation.
	for _, r := range recoverers {
		if err := r.migrateBindings(); err != nil {
			r.metadata.logWarning("its sinks could not be bound to their stored tables: %v", err)
		}
	}
	return graphs, nil
}

// readGraph returns a stored graph that is not running. If it is corrupt or destroyed, it is closed.
func readGraph(env *Env, id string) (*Graph, error) {
	stored, err := getJSON[storedMeta](env, formatMetaKey(id))
	if err != nil {
		stored = storedMeta{ID: id, Name: unreadableNamePrefix + id, Checkpointing: defaultSettings(checkpointRules)}
	}
	g := newGraph(env, stored)
	if err == nil {
		err = newRecoverer(g).readMetadata()
	}
	if err != nil && !errors.Is(err, store.ErrCorrupt) {
		return nil, fmt.Errorf("graph %s: %w", stored.Name, err)
	}
	if md := g.metadata; err != nil {
		md.logWarning("%v", err)
		md.progress.Status, md.progress.Reason = Failed, err.Error()
		clear(md.versions)
	}
	if err != nil || stored.Destroyed {
		g.closeCause = g.Err()
	}
	return g, nil
}

// unreadableNamePrefix starts the name by which scripts can drop a graph whose own name is unreadable. A drop stores it.
const unreadableNamePrefix = "damaged.orca_graph."

// recoverer reads a graph's metadata and repairs its logs. It runs before the graph is shared, and so takes no lock.
type recoverer struct {
	env       *Env
	metadata  *metadata
	journal   *journal
	versions  *versionStore
	snapshots *snapshotStore
}

func newRecoverer(g *Graph) *recoverer {
	return &recoverer{env: g.env, metadata: g.metadata, journal: g.journal, versions: g.versions, snapshots: g.snapshots}
}

func (r *recoverer) readMetadata() error {
	md := r.metadata
	numbers, err := r.env.listNumbers(md.id, keyKindVersion)
	if err != nil {
		return err
	}
	var corruption error
	for _, number := range numbers {
		if v, err := getJSON[*Version](r.env, formatKey(md.id, keyKindVersion, number)); err == nil {
			md.versions[number] = v
		} else if corruption = err; !errors.Is(err, store.ErrCorrupt) {
			return err
		}
	}
	if md.stored.Destroyed {
		return corruption
	}
	if err := r.journal.openLog(); err != nil {
		return err
	}
	if err := r.snapshots.readManifests(); err != nil {
		return err
	}
	if _, err := r.rebuildProgress(nil); err != nil {
		return err
	}
	if md.versions[md.progress.Version] == nil || md.versions[md.stored.Latest] == nil {
		return errors.Join(corruption, fmt.Errorf("its stored definition is %w", store.ErrCorrupt))
	}
	return nil
}

// rebuildProgress computes the graph's progress from its newest manifest and the journal after it. Given
// sourceEnds, it stops at the first step that read beyond one of them, and reports whether it did.
func (r *recoverer) rebuildProgress(sourceEnds []int64) (hasStoppedEarly bool, err error) {
	md := r.metadata
	first, next := r.journal.log.Bounds()
	p, lastActivation := findKnownProgress(md.snapshots, first, md.stored.Latest), md.progress.ActivatedAt
	err = r.journal.scanRecords(p.Next, func(rec *record) (bool, error) {
		if hasStoppedEarly = p.Next > lastActivation && rec.readsBeyond(sourceEnds); !hasStoppedEarly {
			p.applyRecord(rec)
		}
		return !hasStoppedEarly, nil
	})
	if errors.Is(err, store.ErrCorrupt) {
		md.logWarning("%v", err)
		p.Next, p.ResetAt, p.Status, p.Reason, p.IsStateLost, err = next, noRecord, Failed, err.Error(), true, nil
	}
	md.progress = p
	return hasStoppedEarly, err
}

// truncateToConsistentPoint drops the steps whose input was lost in a power loss, and the output whose steps were.
func (r *recoverer) truncateToConsistentPoint() (isTruncated bool, err error) {
	md := r.metadata
	if md.progress.IsStateLost || md.progress.ActivatedAt == noRecord {
		return false, nil
	}
	v := md.getCurrentVersion()
	ends, isAhead := slices.Clone(md.progress.Positions), false
	for i, index := range v.FindNodes(OpSource) {
		if t := r.env.Tables.Get(v.Nodes[index].Name); t != nil && t.Err() == nil && i < len(ends) && t.End() < ends[i] {
			ends[i], isAhead = t.End(), true
		}
	}
	if isAhead {
		if isTruncated, err = r.rebuildProgress(ends); isTruncated && err == nil {
			err = r.journal.log.TruncateTail(md.progress.Next)
		}
	}
	last := table.WriterOffset{Writer: md.id, Step: md.progress.Next - 1}
	if err == nil {
		for _, b := range md.getCurrentBindings() {
			err = errors.Join(err, r.env.Databases.TruncateWALAfter(b.TableID, last))
		}
	}
	for _, t := range md.listTables(OpTable) {
		if err == nil {
			var isShortened bool
			isShortened, err = t.TruncateAfter(last)
			isTruncated = isTruncated || isShortened
		}
	}
	if errors.Is(err, table.ErrSynced) {
		r.markStateLost(fmt.Errorf("%s is %w: %w", r.journal.getName(), store.ErrCorrupt, err))
		return isTruncated, nil
	}
	return isTruncated, err
}

// findKnownProgress returns the latest progress that is known without reading the journal, which starts at firstRecord.
func findKnownProgress(snapshots []Snapshot, firstRecord int64, latestVersion int) progress {
	for _, s := range slices.Backward(snapshots) {
		if s.Progress.Version > 0 && s.Progress.Next >= firstRecord {
			return s.Progress.clone()
		}
	}
	p := newProgress()
	if firstRecord > 0 {
		p.Next, p.Version, p.ResetAt, p.IsStateLost = firstRecord, latestVersion, noRecord, true
		p.Status, p.Reason = Failed, errNoRestartPoint.Error()
	}
	return p
}

func (r *record) readsBeyond(sourceEnds []int64) bool {
	return r.kind == recordStep && slices.ContainsFunc(r.reads, func(read sourceRead) bool {
		return read.source < len(sourceEnds) && read.end > sourceEnds[read.source]
	})
}

// RemoveDestroyedJournals deletes the journals of destroyed graphs, which a crash may
// have left. A journal that belongs to no graph is reported and kept.
func RemoveDestroyedJournals(s *store.Store, graphs []*Graph) error {
	owners := map[string]*Graph{}
	for _, g := range graphs {
		owners[g.journal.getName()] = g
	}
	names, err := s.ListNames(JournalDirectory)
	for _, name := range names {
		if g := owners[name]; g == nil {
			s.Warn(fmt.Sprintf("%s has no catalog entry, so its graph does not run; it is kept in case the catalog is restored", s.Path(name)))
		} else if g.metadata.stored.Destroyed {
			err = errors.Join(err, s.RemoveLog(name))
		}
	}
	return err
}
