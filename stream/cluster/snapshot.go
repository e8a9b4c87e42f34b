package cluster

import (
	"archive/tar"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/dosh-db/dosh/stream/cluster/internal/jetstream"
	"github.com/dosh-db/dosh/stream/graph"
	"github.com/dosh-db/dosh/stream/store"
)

// A cluster snapshot is a tar file of a replica at one log sequence. A worker joins from the newest.
// Its format number and these file names are stored.
const (
	snapshotFormat     = 1
	stateFile          = "state"
	catalogFile        = "catalog"
	snapshotLogsDir    = "logs"
	snapshotStagingDir = "dosh-image"
)

// catalogBatchKeys is the key count of a commit that loads a snapshot, since Badger limits the size of a transaction.
const catalogBatchKeys = 64

var errSnapshotRead = errors.New("reading the cluster snapshot")

// snapshotHistory is what the log records about snapshots.
type snapshotHistory struct {
	Previous jetstream.Snapshot `json:"Previous"`
	Newest   jetstream.Snapshot `json:"Newest"`
	// LogGrowth is the bytes appended to the log since Newest was stored.
	LogGrowth uint64 `json:"Growth"`
}

// snapshotTracker passes the history, and the result of this worker's last capture, from the replica to the maintainer.
type snapshotTracker struct {
	mu          sync.Mutex // guards the rest
	history     snapshotHistory
	capturedSeq uint64
	captureErr  error
}

func (t *snapshotTracker) getHistory() snapshotHistory {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.history
}

func (t *snapshotTracker) addLogGrowth(bytes uint64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.history.LogGrowth += bytes
}

// recordSnapshot applies the data of an entrySnapshot.
func (t *snapshotTracker) recordSnapshot(data []byte) error {
	var next jetstream.Snapshot
	err := json.Unmarshal(data, &next)
	t.mu.Lock()
	defer t.mu.Unlock()
	if next.Seq > t.history.Newest.Seq {
		t.history = snapshotHistory{Previous: t.history.Newest, Newest: next}
	}
	return err
}

func (t *snapshotTracker) setCapture(seq uint64, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.capturedSeq, t.captureErr = seq, err
}

func (t *snapshotTracker) getCapture() (seq uint64, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.capturedSeq, t.captureErr
}

// snapshotState is what a snapshot holds apart from the catalog and the logs.
type snapshotState struct {
	Format   int                `json:"Format"`
	Position jetstream.Position `json:"Position"`
	Leases   map[string]lease   `json:"Leases"`
	History  snapshotHistory    `json:"Images"`
	// Writes is nil in a snapshot from before it was recorded.
	Writes versionVector `json:"Writes"`
	// SeqOffset is added to the sequences in Writes, so that they keep increasing after a restore.
	SeqOffset uint64 `json:"SeqOffset"`
}

// packSnapshot calls upload with the tar file of the staging directory.
func packSnapshot(stagingDir string, upload func(content io.Reader) error) error {
	var archiving sync.WaitGroup
	defer archiving.Wait()
	content, pipeWriter := io.Pipe()
	defer content.Close()
	archiving.Go(func() {
		archive := tar.NewWriter(pipeWriter)
		pipeWriter.CloseWithError(errors.Join(archive.AddFS(os.DirFS(stagingDir)), archive.Close()))
	})
	return upload(content)
}

// captureSnapshot copies the replica to its staging directory. Only applyEntry calls it.
func (r *replica) captureSnapshot() {
	state := snapshotState{
		Format: snapshotFormat, Position: r.entries.Position(), Leases: r.leases.copyAll(),
		History: r.snapshots.getHistory(), Writes: r.progress.copyWrites(), SeqOffset: r.seqOffset,
	}
	r.snapshots.setCapture(state.Position.Seq, stageSnapshot(r.store, r.stagingDir, state))
}

func stageSnapshot(replica *store.Store, stagingDir string, state snapshotState) error {
	keys, err := replica.KV().Keys("")
	changes := make([]store.Change, len(keys))
	for i := 0; err == nil && i < len(keys); i++ {
		changes[i].Key = keys[i]
		changes[i].Value, err = replica.KV().Get(keys[i])
	}
	if err != nil {
		return err
	}
	return errors.Join(
		os.RemoveAll(stagingDir), os.Mkdir(stagingDir, 0o700),
		os.WriteFile(filepath.Join(stagingDir, stateFile), marshalJSON(state), 0o600),
		os.WriteFile(filepath.Join(stagingDir, catalogFile), encodeChanges(changes), 0o600),
		replica.CloneLogs(filepath.Join(stagingDir, snapshotLogsDir)),
		os.RemoveAll(filepath.Join(stagingDir, snapshotLogsDir, progressLogParent)),
	)
}

// loadSnapshot fills the empty replica from the newest snapshot, and returns that snapshot's position in the log.
func (r *replica) loadSnapshot(conn *jetstream.Conn) (jetstream.Position, error) {
	var state snapshotState
	if err := r.store.Create(); err != nil {
		return state.Position, err
	}
	content, err := conn.OpenSnapshot(context.Background())
	if content != nil {
		err = r.unpackArchive(tar.NewReader(content), &state)
	}
	if err != nil {
		return state.Position, fmt.Errorf("%w: %w", errSnapshotRead, err)
	}
	for name, l := range state.Leases {
		r.leases.compareAndSwap(name, 0, l)
	}
	r.snapshots.history, r.seqOffset = state.History, state.SeqOffset
	if state.Writes == nil {
		state.Writes = versionVector{}
		for writer := range state.Position.Writers {
			state.Writes[writer] = state.Position.Seq
		}
	}
	if err := store.SyncTree(r.store.Dir()); err != nil {
		return state.Position, err
	}
	r.progress, err = createProgressLog(r.store, progress{conn.StreamID(), state.Writes})
	return state.Position, errors.Join(err, openJournals(r.store))
}

// openJournals opens every journal, since a snapshot holds only the logs that are open.
func openJournals(replica *store.Store) error {
	journals, err := replica.ListNames(graph.JournalDirectory)
	for i := 0; err == nil && i < len(journals); i++ {
		_, err = replica.OpenLog(journals[i], graph.JournalSegmentBytes)
	}
	return err
}

func (r *replica) unpackArchive(archive *tar.Reader, state *snapshotState) error {
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return store.CheckVersion(state.Format, snapshotFormat)
		}
		if err == nil && header.Typeflag == tar.TypeReg {
			err = r.unpackFile(header.Name, archive, state)
		}
		if err != nil {
			return err
		}
	}
}

func (r *replica) unpackFile(name string, content io.Reader, state *snapshotState) error {
	if name == stateFile {
		return json.NewDecoder(content).Decode(state)
	}
	data, err := io.ReadAll(content)
	if err != nil {
		return err
	}
	if name == catalogFile {
		return r.loadCatalog(data)
	}
	file, ok := strings.CutPrefix(name, snapshotLogsDir+"/")
	if !ok || !filepath.IsLocal(file) {
		return fmt.Errorf("the archive is %w: unexpected file %q", store.ErrCorrupt, name)
	}
	file = filepath.Join(r.store.Dir(), filepath.FromSlash(file))
	return errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, data, 0o600))
}

// loadCatalog needs no atomicity, since an incomplete replica is never used.
func (r *replica) loadCatalog(data []byte) error {
	changes, err := decodeChanges(data)
	if err != nil {
		return err
	}
	for batch := range slices.Chunk(changes, catalogBatchKeys) {
		if err := r.commitChanges(batch); err != nil {
			return err
		}
	}
	return nil
}
