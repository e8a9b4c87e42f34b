package store_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/dosh-db/dosh/internal/testutil"
	_ "github.com/dosh-db/dosh/lang/testseed"
	"github.com/dosh-db/dosh/runtime/logging"
	"github.com/dosh-db/dosh/stream/store"
	"github.com/dosh-db/dosh/stream/store/storetest"
)

func TestLogMatchesModelUnderFaults(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		files := storetest.NewFS()
		s, l := openLog(t, store.Options{Dir: "d", FS: files}, 2000)
		defer func() { testutil.RequireNoError(t, s.Close()) }()
		var model []string
		var synced, needed, serial int
		reopen := func(next *storetest.FS) {
			testutil.RequireNoError(t, s.Close())
			files = next
			s, l = openLog(t, store.Options{Dir: "d", FS: files}, 2000)
		}
		add := func(t *rapid.T, put func([]byte) error) {
			serial++
			record := strings.Repeat(fmt.Sprint(serial, ","), rapid.SampledFrom([]int{0, 1, 30, 300, 20000}).Draw(t, "size"))
			if err := put([]byte(record)); err == nil {
				model = append(model, record)
			} else if !errors.Is(err, store.ErrFull) {
				t.Fatal(err)
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"append": func(t *rapid.T) {
				for range rapid.IntRange(1, 8).Draw(t, "count") {
					add(t, l.Append)
				}
			},
			"begin": func(t *rapid.T) { add(t, l.AppendToNewSegment) },
			"full disk": func(t *rapid.T) {
				files.SetWriteLimit(rapid.Int64Range(0, 200).Draw(t, "writeLimit"))
				add(t, l.Append)
				add(t, l.AppendToNewSegment)
				files.SetWriteLimit(-1)
			},
			"sync":  func(t *rapid.T) { testutil.RequireNoError(t, s.Sync()); synced = len(model) },
			"close": func(t *rapid.T) { testutil.RequireNoError(t, s.Close()); synced = len(model); reopen(files) },
			"kill":  func(*rapid.T) { reopen(files.CloneAfterKill()) },
			"power cut": func(t *rapid.T) {
				reopen(files.CloneAfterPowerLoss(rapid.Uint64().Draw(t, "seed")))
				_, next := l.Bounds()
				if int(next) < synced || int(next) > len(model) {
					t.Fatalf("%d records are left of %d, of which %d were synced", next, len(model), synced)
				}
				model, needed = model[:next], min(needed, int(next))
			},
			"truncate head": func(t *rapid.T) {
				needed = rapid.IntRange(needed, len(model)).Draw(t, "before")
				testutil.RequireNoError(t, l.TruncateHead(int64(needed)))
			},
			"truncate tail": func(t *rapid.T) {
				from := rapid.IntRange(needed, len(model)).Draw(t, "from")
				testutil.RequireNoError(t, l.TruncateTail(int64(from)))
				model, synced = model[:from], from
			},
			"": func(t *rapid.T) {
				first, next := l.Bounds()
				if int(first) > needed || int(next) != len(model) {
					t.Fatalf("the log holds %d to %d, expected %d to %d", first, next, needed, len(model))
				}
				assertRecords(t, l, first, model[first:])
				assertRecords(t, l, int64(needed), model[needed:])
			},
		})
	})
}

func TestTornTailIsTruncatedAndLogged(t *testing.T) {
	corruptions := map[string]func([]byte) []byte{
		"shortened": func(data []byte) []byte { return data[:len(data)-3] },
		"garbage":   func(data []byte) []byte { return append(data, "\x20\x00\x00\x00half a record"...) },
	}
	for name, change := range corruptions {
		t.Run(name, func(t *testing.T) {
			var log testutil.Buffer
			o := store.Options{Dir: t.TempDir(), Logger: logging.New(&log)}
			s, l := openLog(t, o, 0)
			records := appendRecords(t, l, 10)
			testutil.RequireNoError(t, s.Close())
			path := filepath.Join(o.Dir, "logs", "1", "0000000000000000.log")
			data, err := os.ReadFile(path)
			testutil.RequireNoError(t, err)
			testutil.RequireNoError(t, os.WriteFile(path, change(data), 0o600))

			s, l = openLog(t, o, 0)
			if name == "shortened" {
				records = records[:9]
			}
			assertRecords(t, l, 0, append(records, appendRecords(t, l, 2)...))
			if testutil.RequireNoError(t, s.Close()); len(log.Lines()) != 1 || !strings.Contains(log.String(), path) {
				t.Errorf("log: %s", &log)
			}
		})
	}
}

// Every byte of every synced file is flipped in turn.
func TestCorruptionIsNeverReadAsData(t *testing.T) {
	files := storetest.NewFS()
	s, l := openLog(t, store.Options{Dir: "d", FS: files}, 90)
	records := appendRecords(t, l, 9)
	testutil.RequireNoError(t, s.Close())
	for _, path := range files.Files() {
		for at := 0; strings.HasSuffix(path, store.SegmentSuffix) && at < len(files.ReadFile(path)); at++ {
			corrupted := files.CloneAfterKill()
			corrupted.Corrupt(path, at)
			s, err := store.Open(store.Options{Dir: "d", FS: corrupted})
			testutil.RequireNoError(t, err)
			var actual []string
			if l, err = s.OpenLog("logs/1", 90); err == nil {
				actual, err = readAll(l, 0)
			}
			switch testutil.RequireNoError(t, s.Close()); {
			case !slices.Equal(actual, records[:len(actual)]):
				t.Fatalf("%s byte %d: read %q", path, at, actual)
			case at >= store.SyncPointOffset && at < store.HeaderBytes: // the sync point is only an optimization
				if err != nil || len(actual) != len(records) {
					t.Fatalf("%s byte %d: %d records, %v", path, at, len(actual), err)
				}
			case errors.Is(err, store.ErrNewerFormat):
				store.AssertError(t, err, store.ErrNewerFormat, path)
			default:
				store.AssertError(t, err, store.ErrCorrupt, path)
			}
		}
	}
}

func TestOpeningSkipsOldSegments(t *testing.T) {
	files := storetest.NewFS()
	s, l := openLog(t, store.Options{Dir: "d", FS: files}, 100)
	records := appendRecords(t, l, 50)
	testutil.RequireNoError(t, s.Close())
	files.Corrupt(filepath.Join("d", "logs", "1", "0000000000000000.log"), 0)
	s, l = openLog(t, store.Options{Dir: "d", FS: files}, 100)
	assertRecords(t, l, 20, records[20:])
	testutil.RequireNoError(t, s.Close())
}

func TestFlusherSyncsWithinASecondAndStopsItsTimer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		files := storetest.NewFS()
		s, l := openLog(t, store.Options{Dir: "d", FS: files}, 100)
		records := appendRecords(t, l, 50)
		time.Sleep(time.Second)
		if synctest.Wait(); s.HasFlushTimer() {
			t.Error("the flusher still has a timer")
		}
		for seed := range uint64(20) {
			after, l := openLog(t, store.Options{Dir: "d", FS: files.CloneAfterPowerLoss(seed)}, 100)
			assertRecords(t, l, 0, records)
			testutil.RequireNoError(t, after.Close())
		}
		testutil.RequireNoError(t, s.Close())
	})
}

// On Linux, long runs of small records are written through a memory mapping.
func TestSmallRecordsOnDisk(t *testing.T) {
	dir := t.TempDir()
	s, l := openLog(t, store.Options{Dir: dir}, 3<<19)
	follower := l.Read(0)
	defer follower.Close()
	var records []string
	for range 4 {
		large := strings.Repeat("x", 50_000)
		testutil.RequireNoError(t, l.Append([]byte(large)))
		added := append([]string{large}, appendRecords(t, l, 30_000)...)
		for _, expected := range added {
			if actual, err := follower.Next(); err != nil || string(actual) != expected {
				t.Fatalf("actual %q, %v, expected %q", actual, err, expected)
			}
		}
		records = append(records, added...)
	}
	killed := t.TempDir()
	testutil.RequireNoError(t, os.CopyFS(filepath.Join(killed, "logs"), os.DirFS(filepath.Join(dir, "logs"))))
	testutil.RequireNoError(t, s.Close())
	for _, dir := range []string{dir, killed} {
		s, l := openLog(t, store.Options{Dir: dir, Logger: testutil.NewFailingLogger(t)}, 0)
		assertRecords(t, l, 0, records)
		testutil.RequireNoError(t, s.Close())
	}
}

func FuzzSegment(f *testing.F) {
	f.Add(store.EncodeSegment([]byte("row")))
	f.Add([]byte{})
	f.Fuzz(func(t *testing.T, data []byte) {
		files := storetest.NewFS()
		file, err := files.Open(filepath.Join("d", "logs", "1", "0000000000000000.log"), store.Create)
		testutil.RequireNoError(t, err)
		_, err = file.WriteAt(data, 0)
		testutil.RequireNoError(t, err)
		s, err := store.Open(store.Options{Dir: "d", FS: files})
		testutil.RequireNoError(t, err)
		defer func() { testutil.RequireNoError(t, s.Close()) }()
		l, err := s.OpenLog("logs/1", 0)
		if err != nil {
			return
		}
		records, _ := readAll(l, 0)
		for _, record := range records {
			if !bytes.Contains(data, []byte(record)) {
				t.Fatalf("read %q, which is not in the file", record)
			}
		}
	})
}

func BenchmarkLogAppend(b *testing.B) {
	for _, size := range []int{48, 100_000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			s, l := openLog(b, store.Options{Dir: b.TempDir()}, 16<<20)
			record := make([]byte, size)
			b.SetBytes(int64(size))
			for b.Loop() {
				testutil.RequireNoError(b, l.Append(record))
			}
			testutil.RequireNoError(b, s.Close())
		})
	}
}
