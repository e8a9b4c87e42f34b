package store

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/dosh-db/dosh/internal/testutil"
	"github.com/dosh-db/dosh/runtime/logging"
)

func randomBytes(seed, n int) []byte {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{byte(seed), byte(seed >> 8)}).Read(data)
	return data
}

func openKV(t testing.TB, dir string) ClosableKV {
	t.Helper()
	kv, err := osFS{}.OpenKV(dir, testutil.NewFailingLogger(t))
	testutil.RequireNoError(t, err)
	return kv
}

func measureDirectory(t testutil.T, dir string) (files int, size int64) {
	testutil.RequireNoError(t, filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil {
			if info, err := entry.Info(); err == nil && !info.IsDir() {
				files, size = files+1, size+info.Size()
			}
		}
		return nil
	}))
	return files, size
}

func TestBadgerMatchesInMemoryKV(t *testing.T) {
	dir, random := t.TempDir(), rand.New(rand.NewPCG(1, 2))
	kv, reference := openKV(t, dir), &memKV{values: map[string][]byte{}}
	sizes := []int{0, 1, 100, 4 << 10, 100_000, chunkBytes, chunkBytes + 1, 3 * chunkBytes}
	for i := range 60 {
		changes := []Change{Delete(fmt.Sprint("a/", random.IntN(3)))}
		for _, prefix := range []string{"a/", "b/"} {
			changes = append(changes, Put(fmt.Sprint(prefix, random.IntN(3)), randomBytes(i, sizes[random.IntN(len(sizes))])))
		}
		testutil.RequireNoError(t, kv.Commit(changes...))
		testutil.RequireNoError(t, reference.Commit(changes...))
		if i%13 == 0 {
			testutil.RequireNoError(t, kv.Close())
			kv = openKV(t, dir)
		}
		for _, prefix := range []string{"", "a/"} {
			actual, err := kv.Keys(prefix)
			expected, _ := reference.Keys(prefix)
			if testutil.RequireNoError(t, err); !slices.Equal(actual, expected) {
				t.Fatalf("the keys are %q, expected %q", actual, expected)
			}
		}
		for key, expected := range reference.values {
			AssertValue(t, kv, key, expected)
		}
	}
	testutil.RequireNoError(t, kv.Close())
	if _, size := measureDirectory(t, dir); size > 32<<20 || kv.(*badgerKV).generation < 2 {
		t.Errorf("garbage was not freed: %d MB", size>>20)
	}
}

func TestCorruptValueIsReportedAfterCompaction(t *testing.T) {
	dir := t.TempDir()
	kv := openKV(t, dir)
	testutil.RequireNoError(t, kv.Commit(Put("older", randomBytes(1, 50_000))))
	testutil.RequireNoError(t, kv.Commit(Put("newer", randomBytes(2, 3*chunkBytes))))
	testutil.RequireNoError(t, kv.Close())
	logs, _ := filepath.Glob(filepath.Join(dir, "1", "*.vlog"))
	testutil.RequireNoError(t, os.Truncate(logs[len(logs)-1], chunkBytes))

	kv, err := osFS{}.OpenKV(dir, logging.New(nil))
	testutil.RequireNoError(t, err)
	for range 2 {
		_, err := kv.Get("newer")
		AssertError(t, err, ErrCorrupt, dir)
		AssertValue(t, kv, "older", randomBytes(1, 50_000))
		kv.(*badgerKV).compact(true)
	}
	testutil.RequireNoError(t, kv.Close())
}

func TestOpenRemovesFilesLeftByKill(t *testing.T) {
	dir := t.TempDir()
	kv := openKV(t, dir)
	testutil.RequireNoError(t, kv.Commit(Put("a", randomBytes(1, 9000))))
	testutil.RequireNoError(t, kv.Close())
	testutil.RequireNoError(t, os.Mkdir(filepath.Join(dir, "draft"), 0o700))
	for _, name := range []string{"1/00009.mem", "1/000009.vlog", "1/000009.sst", "draft/MANIFEST"} {
		testutil.RequireNoError(t, os.WriteFile(filepath.Join(dir, name), nil, 0o600))
	}
	kv = openKV(t, dir)
	AssertValue(t, kv, "a", randomBytes(1, 9000))
	kv.(*badgerKV).compact(true)
	testutil.RequireNoError(t, kv.Close())
}

func TestCommitRequiresFreeSpace(t *testing.T) {
	dir, free := t.TempDir(), int64(1<<20)
	open := func() (ClosableKV, error) {
		return openBadger(dir, testutil.NewFailingLogger(t), func(string) (int64, error) { return free, nil })
	}
	_, err := open()
	AssertError(t, err, ErrFull, dir)
	free = 12 << 20
	kv, err := open()
	testutil.RequireNoError(t, err)
	changes := []Change{Put("small", nil), Put("large", randomBytes(1, 10<<20))}
	AssertError(t, kv.Commit(changes...), ErrFull, dir)
	_, err = kv.Get("small")
	AssertError(t, err, ErrNotFound, "small")
	free = 1 << 30
	testutil.RequireNoError(t, kv.Commit(changes...))
	AssertValue(t, kv, "large", changes[1].Value)
	testutil.RequireNoError(t, kv.Close())
}

// BenchmarkCheckpoints writes 5,000 snapshots and keeps the last two. It reports the size of the closed directory,
// whose files are not sparse.
func BenchmarkCheckpoints(b *testing.B) {
	for _, size := range []int{2_000, 200_000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			dir, snapshot := b.TempDir(), randomBytes(1, size)
			var maxFileCount int
			var maxBytes int64
			for b.Loop() {
				for run := range 10 {
					kv := openKV(b, dir)
					for i := run * 500; i < (run+1)*500; i++ {
						testutil.RequireNoError(b, kv.Commit(Put(fmt.Sprint(i), snapshot), Delete(fmt.Sprint(i-2))))
					}
					testutil.RequireNoError(b, kv.Close())
					files, bytes := measureDirectory(b, dir)
					maxFileCount, maxBytes = max(maxFileCount, files), max(maxBytes, bytes)
				}
			}
			b.ReportMetric(float64(maxFileCount), "peak-files")
			b.ReportMetric(float64(maxBytes)/1e6, "peak-MB")
		})
	}
}
