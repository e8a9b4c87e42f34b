package cluster_test

import (
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/dosh-db/dosh/internal/core"
	"github.com/dosh-db/dosh/internal/testutil"
	"github.com/dosh-db/dosh/stream"
	"github.com/dosh-db/dosh/stream/cluster/internal/jetstream"
	"github.com/dosh-db/dosh/stream/store"
)

// restartableNATS is a server whose storage can be replaced.
type restartableNATS struct {
	*server.Server
	t         *testing.T
	port      int
	directory string
}

func startRestartableNATS(t *testing.T) *restartableNATS {
	s := &restartableNATS{t: t, directory: t.TempDir()}
	s.Server = startNATS(t, func(o *server.Options) { o.StoreDir = s.directory })
	s.port = s.Addr().(*net.TCPAddr).Port
	return s
}

func (s *restartableNATS) stopServer() {
	s.Shutdown()
	s.WaitForShutdown()
}

func (s *restartableNATS) restartOn(directory string) {
	s.stopServer()
	s.directory = directory
	s.Server = startNATS(s.t, func(o *server.Options) { o.StoreDir, o.Port = directory, s.port })
}

func (s *restartableNATS) backUpStorage() string {
	s.stopServer()
	backup := s.t.TempDir()
	testutil.RequireNoError(s.t, os.CopyFS(backup, os.DirFS(s.directory)))
	s.restartOn(s.directory)
	return backup
}

func (s *restartableNATS) newOptions(dataDirectory string, restore bool) core.Options {
	return core.Options{Dir: dataDirectory, Cluster: stream.ClusterOptions{URL: s.ClientURL(), Restore: restore}}
}

func (s *restartableNATS) startWorker(dataDirectory string) embeddedWorker {
	s.t.Helper()
	return openWorker(s.t, s.newOptions(dataDirectory, false))
}

func (s *restartableNATS) restoreCluster(dataDirectory string) embeddedWorker {
	s.t.Helper()
	return openWorker(s.t, s.newOptions(dataDirectory, true))
}

// runWorker starts a worker, runs a script until the graph job has caught up, and stops the worker.
func (s *restartableNATS) runWorker(dataDirectory, script string, args ...any) {
	s.t.Helper()
	w := s.startWorker(dataDirectory)
	w.runf(script+`; waitStreamGraph("job")`, args...)
	testutil.RequireNoError(s.t, w.runtime.Close())
}

func (s *restartableNATS) assertJoinFails(dataDirectory string, restore bool, expected string) {
	s.t.Helper()
	r, err := core.Open(s.newOptions(dataDirectory, restore))
	if err == nil {
		_ = r.Close()
	}
	if err == nil || !strings.Contains(err.Error(), expected) {
		s.t.Fatalf("joining returned %v, expected an error with %q", err, expected)
	}
}

const (
	appendInputScript       = `appendOrcaStreamTable("input", table([%d] as x))`
	sumGraphWithInputScript = sumGraphScript + appendInputScript
)

func findReplica(t *testing.T, dataDirectory string) string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(dataDirectory, "replica", "*"))
	if err != nil || len(paths) != 1 {
		t.Fatalf("the replica directory holds %q (%v), expected one replica", paths, err)
	}
	return paths[0]
}

// removeProgress gives a replica the layout that it had before progress was recorded.
func removeProgress(t *testing.T, dataDirectory string) {
	replica := findReplica(t, dataDirectory)
	testutil.RequireNoError(t, os.RemoveAll(filepath.Join(replica, "cluster")))
	testutil.RequireNoError(t, os.Rename(replica, filepath.Join(filepath.Dir(replica), "dosh-copy")))
}

// Badger limits a transaction to 15% of its 4 MiB memtable, and counts only the values that it stores inline.
const maxTransactionBytes, maxInlineBytes = (4 << 20) * 15 / 100, 4000

func measureInlineBytes(t *testing.T, catalog store.KV) (size int) {
	keys, err := catalog.Keys("")
	testutil.RequireNoError(t, err)
	for _, key := range keys {
		value, err := catalog.Get(key)
		if !errors.Is(err, store.ErrNotFound) { // a checkpoint may have deleted it
			testutil.RequireNoError(t, err)
		}
		if len(value) < maxInlineBytes {
			size += len(key) + len(value)
		}
	}
	return size
}

func TestJoinLoadsASnapshotOfManyGraphs(t *testing.T) {
	t.Parallel()
	s := startRestartableNATS(t)
	dataDirectory := t.TempDir()
	a := s.startWorker(dataDirectory)
	a.Run(`createOrcaHaStreamTable("input", ["x"], [INT], 2, 1000)
		for (i in 0:250) {
			g = createStreamGraph("job" + string(i))
			g.sourceByName("input").sink(def(note, rows) { return note }{repeat("n", 1500)})
			g.submit()
		}`)
	worker, err := a.runtime.Streams.Cluster()
	testutil.RequireNoError(t, err)
	if size := measureInlineBytes(t, worker.Env().Storage.KV()); size < maxTransactionBytes {
		t.Fatalf("the catalog has %d inline bytes, expected at least %d", size, maxTransactionBytes)
	}
	a.runtime.Abort()
	s.restartOn(t.TempDir())
	s.restoreCluster(dataDirectory).assertText("getStreamGraphMeta().size()", "250")
}

func TestRestoreAfterStreamIsLost(t *testing.T) {
	t.Parallel()
	s := startRestartableNATS(t)
	directoryA, directoryB := t.TempDir(), t.TempDir()
	a, b := s.startWorker(directoryA), s.startWorker(directoryB)
	a.Run(strings.Replace(pipelineScript, `{"interval": 700}`, `{"enable": false}`, 1) + appendBatchScript)
	a.Run(`for (batch in 0:10) appendBatch(batch); waitStreamGraph("job")`)
	b.Run(`waitStreamGraph("job")`)

	s.restartOn(t.TempDir())
	for _, w := range []embeddedWorker{a, b} {
		assertWorkerExits(t, w)
	}
	s.assertJoinFails(directoryA, false, "stream DOSH does not exist")
	testutil.RequireNoError(t, s.startWorker(t.TempDir()).runtime.Close()) // creates an empty stream
	s.assertJoinFails(directoryA, false, "--restore-cluster")

	a, b = s.restoreCluster(directoryA), s.startWorker(directoryB)
	b.Run(appendBatchScript + "for (batch in 10:20) appendBatch(batch)")
	assertMatchesReferenceRun(t, 20, a.scripts, b.scripts, s.startWorker(t.TempDir()).scripts)
	findReplica(t, directoryA)
}

func assertWorkerExits(t *testing.T, w embeddedWorker) {
	t.Helper()
	worker, err := w.runtime.Streams.Cluster()
	testutil.RequireNoError(t, err)
	testutil.WaitUntil(t, "the worker exits", func() bool { return worker.Context().Err() != nil })
	if err := context.Cause(worker.Context()); !errors.Is(err, jetstream.ErrStreamLost) {
		t.Fatalf("the worker exited with %v", err)
	}
	if err := w.runtime.Close(); !errors.Is(err, jetstream.ErrStreamLost) {
		t.Fatalf("Close returned %v", err)
	}
}

func TestRestoreAfterStreamIsTruncated(t *testing.T) {
	t.Parallel()
	s := startRestartableNATS(t)
	stale, newest := t.TempDir(), t.TempDir()
	s.runWorker(stale, sumGraphWithInputScript, 1, 1)
	backup := s.backUpStorage()
	w := s.startWorker(newest)
	w.appendInput("2")
	w.assertText(totalsQuery, "1,3")

	s.restartOn(backup)
	assertWorkerExits(t, w)
	s.assertJoinFails(newest, false, "the stream lacks writes")
	w = s.restoreCluster(newest)
	w.appendInput("3")
	s.startWorker(stale).assertText(totalsQuery, "1,3,6")

	// Restore has no effect on an intact cluster.
	testutil.RequireNoError(t, w.runtime.Close())
	s.restartOn(s.directory)
	s.runWorker(t.TempDir(), appendInputScript, 4)
	s.restoreCluster(newest).assertText(totalsQuery, "1,3,6,10")
}

func TestRestoreDiscardsNoWrites(t *testing.T) {
	t.Parallel()
	s := startRestartableNATS(t)
	stale, newest := t.TempDir(), t.TempDir()
	s.assertJoinFails(stale, true, "no replica to restore from")
	s.runWorker(stale, sumGraphWithInputScript, 1, 1)
	backup := s.backUpStorage()
	s.runWorker(newest, appendInputScript, 2)

	// The stream is truncated, and grows past the newest replica's sequence.
	s.restartOn(backup)
	s.runWorker(t.TempDir(), "for (i in 0:100) "+appendInputScript, 7)
	s.assertJoinFails(newest, true, "back up and delete stream DOSH")

	s.restartOn(t.TempDir())
	testutil.RequireNoError(t, s.restoreCluster(stale).runtime.Close())
	s.assertJoinFails(newest, false, "lacks writes of this worker's replica")

	s.restartOn(t.TempDir())
	s.restoreCluster(newest).assertText(totalsQuery, "1,3")
}

func TestReplicaWithoutProgress(t *testing.T) {
	t.Parallel()
	s := startRestartableNATS(t)
	directoryA, directoryB := t.TempDir(), t.TempDir()
	s.runWorker(directoryA, sumGraphWithInputScript, 1, 1)
	backup := s.backUpStorage()
	removeProgress(t, directoryA)
	for _, directory := range []string{directoryA, directoryB} {
		s.runWorker(directory, appendInputScript, 2)
		removeProgress(t, directory)
	}

	s.restartOn(backup)
	s.assertJoinFails(directoryB, false, "the stream lacks table")
	s.restartOn(t.TempDir())
	s.assertJoinFails(directoryB, false, "does not exist")
	s.runWorker(t.TempDir(), sumGraphScript+"for (i in 0:5) "+appendInputScript, 1, 1)
	s.assertJoinFails(directoryB, true, "the stream lacks the graph")

	s.restartOn(t.TempDir())
	s.restoreCluster(directoryB).appendInput("3")
	s.startWorker(directoryA).assertText(totalsQuery, "1,3,5,8")
}

func TestIncompleteReplicaIsDiscarded(t *testing.T) {
	t.Parallel()
	s := startRestartableNATS(t)
	dataDirectory := t.TempDir()
	s.runWorker(dataDirectory, sumGraphWithInputScript, 1, 5)
	incomplete := filepath.Join(filepath.Dir(findReplica(t, dataDirectory)), "dosh-copy-2")
	testutil.RequireNoError(t, os.MkdirAll(filepath.Join(incomplete, "catalog"), 0o700))
	s.restartOn(t.TempDir())
	s.restoreCluster(dataDirectory).assertText(totalsQuery, "5")
	findReplica(t, dataDirectory)
}
