package classic

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/stream/store"
)

// The format version, the catalog key prefixes and the log name are stored.
const (
	journalVersion = 1
	manifestPrefix = "classic/engine/"
	snapshotPrefix = "classic/state/"
	logNameFormat  = "engines/%x-%d"
)

const (
	// minSnapshotInterval is the size in bytes below which a journal is not replaced by a snapshot.
	minSnapshotInterval = 16 << 20
	maxRetainedBuffer   = 1 << 20
)

// journalManifest is committed with each snapshot of an engine.
type journalManifest struct {
	Version  int   `json:"version"`
	WriterID int64 `json:"writerId"`
	// Epoch counts the snapshots. Each has its own log and its own block of sequence numbers.
	Epoch    int64     `json:"epoch"`
	Lineages []lineage `json:"subscriptions"`
}

func (m journalManifest) logName() string { return fmt.Sprintf(logNameFormat, m.WriterID, m.Epoch) }

// removeLogs removes the log of this epoch, and the one before, which a crash may have left.
func (m journalManifest) removeLogs(s *store.Store) error {
	previous := m
	previous.Epoch--
	return errors.Join(s.RemoveLog(previous.logName()), s.RemoveLog(m.logName()))
}

func loadManifest(s *store.Store, engineName string) (m journalManifest, found bool, err error) {
	if found, err = loadJSON(s, manifestPrefix+engineName, &m); found {
		err = store.CheckVersion(m.Version, journalVersion)
	}
	if err != nil {
		return m, false, fmt.Errorf("reading the saved state of engine %s: %w", engineName, err)
	}
	return m, found, nil
}

// loadJSON decodes the value of a catalog key into target, if the key exists.
func loadJSON(s *store.Store, key string, target any) (found bool, err error) {
	data, err := s.KV().Get(key)
	if errors.Is(err, store.ErrNotFound) {
		return false, nil
	}
	if err == nil {
		err = json.Unmarshal(data, target)
	}
	return err == nil, err
}

func listEnginesOfLineage(s *store.Store, l lineage) (names []string, err error) {
	keys, err := s.KV().Keys(manifestPrefix)
	if err != nil {
		return nil, err
	}
	for _, key := range keys {
		name := strings.TrimPrefix(key, manifestPrefix)
		manifest, _, err := loadManifest(s, name)
		if err != nil {
			return nil, err
		}
		if containsLineage(manifest.Lineages, l) {
			names = append(names, name)
		}
	}
	return names, nil
}

// deleteEngineState deletes the snapshot and the journal of an engine, if it has any.
func deleteEngineState(s *store.Store, name string) error {
	manifest, found, err := loadManifest(s, name)
	if !found && err == nil {
		return nil
	}
	// A manifest that cannot be read is deleted too, since nothing else makes the name usable again.
	if err := s.KV().Commit(store.Delete(manifestPrefix+name), store.Delete(snapshotPrefix+name)); err != nil {
		return err
	}
	return manifest.removeLogs(s)
}

// compactLog replaces the log by a snapshot, so that the next start has nothing to replay.
func (j *journal) compactLog(th *interp.Thread) error {
	if !j.isAttached() || j.needsRecovery || j.logBytes == 0 {
		return nil
	}
	return j.writeSnapshot(th)
}

// writeSnapshot commits the state and begins the next epoch.
func (j *journal) writeSnapshot(th *interp.Thread) error {
	if j.isWriteDisabled.Load() {
		return nil
	}
	s, previous, next := j.sequencer.broker.store, j.manifest, j.manifest
	next.Epoch, next.Lineages = next.Epoch+1, slices.Clone(j.sequencer.lineages)
	e := th.NewEncoder()
	e.Int(len(j.lastSeqByWriter))
	for writer, number := range j.lastSeqByWriter {
		e.Text(writer)
		e.Long(number)
	}
	e.Text(j.machine.stateSignature())
	saveErr := j.machine.saveState(th, e)
	manifest, marshalErr := json.Marshal(next)
	log, openErr := s.OpenLog(next.logName(), 0)
	// The sync makes the input and the output that the snapshot includes durable before the snapshot.
	err := errors.Join(saveErr, e.Err(), marshalErr, openErr, s.Sync())
	if err == nil {
		err = s.KV().Commit(store.Put(manifestPrefix+j.name, manifest), store.Put(snapshotPrefix+j.name, e.Bytes()))
	}
	if err != nil {
		return fmt.Errorf("saving the state: %w", err)
	}
	j.manifest, j.log, j.logBytes, j.snapshotBytes, j.needsRecovery = next, log, 0, len(e.Bytes()), false
	j.sequencer.beginStep(next.Epoch * sequenceBlock)
	if err := previous.removeLogs(s); err != nil {
		s.Warn(fmt.Sprintf("engine %s: removing an obsolete journal: %v", j.name, err))
	}
	return nil
}

func (j *journal) readSnapshot(th *interp.Thread) error {
	data, err := j.sequencer.broker.store.KV().Get(snapshotPrefix + j.name)
	if err != nil {
		return fmt.Errorf("reading the saved state: %w", err)
	}
	d, lastSeqByWriter := th.NewDecoder(data), map[string]int64{}
	for range d.Count(2) {
		writer := d.Text()
		lastSeqByWriter[writer] = d.Long()
	}
	if saved, current := d.Text(), j.machine.stateSignature(); d.Err() == nil && saved != current {
		err = fmt.Errorf("the definition %w: it was a %s, and is a %s", errIncompatibleState, saved, current)
	} else {
		err = j.machine.restoreState(th, d)
	}
	if errors.Is(err, errIncompatibleState) {
		return fmt.Errorf("%w. Restore the earlier definition, or call dropStreamEngine(%q) and create the engine again to start with empty state", err, j.name)
	} else if err != nil {
		return fmt.Errorf("restoring the saved state: %w", err)
	}
	j.lastSeqByWriter = lastSeqByWriter
	return nil
}
