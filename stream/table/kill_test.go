package table

import (
	"bufio"
	"bytes"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"testing"
	"time"

	"github.com/dosh-db/dosh/internal/testutil"
	"github.com/dosh-db/dosh/stream/store"
)

var (
	killCount = flag.Int("kills", 8, "how often TestKilledProcess kills its writer")
	writerDir = flag.String("writer-dir", "", "makes TestKilledProcess write to this directory until it is killed")
)

func openOnDisk(t testutil.T, dir string) (*store.Store, *Table) {
	s, err := store.Open(store.Options{Dir: dir})
	testutil.RequireNoError(t, err)
	set, err := Open(s, Options{SegmentBytes: 100_000})
	testutil.RequireNoError(t, err)
	table := set.Get("t")
	if table == nil {
		table, err = set.Create(Spec{Name: "t", Schema: newLongSchema("a")})
		testutil.RequireNoError(t, err)
	}
	return s, table
}

// makeSnapshot is sometimes large enough to be stored in chunks.
func makeSnapshot(end int64) []byte {
	return bytes.Repeat(fmt.Appendf(nil, "%016d", end), []int{1, 1000, 150_000}[end%3])
}

// writeUntilKilled prints the table's end each time that rows and a snapshot are stored.
func writeUntilKilled(t *testing.T) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); {
		s, table := openOnDisk(t, *writerDir)
		for range 4 {
			for i := range 500 {
				end, n := int(table.End()), 1+i/499*rand.IntN(20_000)
				mustWrite(t, table, Write{Rows: newLongRows(makeRange(end, end+n)), WriterOffsets: []WriterOffset{{"w", int64(end + n)}}})
			}
			end := table.End()
			testutil.RequireNoError(t, s.KV().Commit(store.Put("snapshot", makeSnapshot(end)), store.Put("end", fmt.Append(nil, end))))
			fmt.Fprintln(os.Stdout, end)
		}
		testutil.RequireNoError(t, s.Close())
	}
}

func TestKilledProcess(t *testing.T) {
	if *writerDir != "" {
		writeUntilKilled(t)
		return
	}
	random := rand.New(rand.NewPCG(1, 1))
	var dir string
	var acknowledged int64
	for i := range *killCount {
		if i%20 == 0 {
			dir, acknowledged = t.TempDir(), 0
		}
		var out bytes.Buffer
		writer := exec.CommandContext(t.Context(), os.Args[0], "-test.run=TestKilledProcess", "-writer-dir", dir)
		writer.Stdout, writer.Stderr = &out, &out
		testutil.RequireNoError(t, writer.Start())
		time.Sleep(time.Duration(random.Int64N(int64(150 * time.Millisecond))))
		testutil.RequireNoError(t, writer.Process.Kill())
		_ = writer.Wait() // it reports the kill
		for lines := bufio.NewScanner(bytes.NewReader(out.Bytes())); lines.Scan(); {
			var err error
			if acknowledged, err = strconv.ParseInt(lines.Text(), 10, 64); err != nil {
				t.Fatalf("the writer failed: %s", &out)
			}
		}
		// Half of the time the next writer is the first to recover the directory.
		if i%2 == 1 {
			assertRecovered(t, dir, acknowledged)
		}
	}
}

func assertRecovered(t *testing.T, dir string, acknowledged int64) {
	t.Helper()
	s, table := openOnDisk(t, dir)
	defer func() { testutil.RequireNoError(t, s.Close()) }()
	assertEqual(t, "rows", readColumn(t, table, 0), makeRange(0, int(table.End())))
	text, err := s.KV().Get("end")
	if errors.Is(err, store.ErrNotFound) && acknowledged == 0 {
		return
	}
	testutil.RequireNoError(t, err)
	end, _ := strconv.ParseInt(string(text), 10, 64)
	snapshot, err := s.KV().Get("snapshot")
	testutil.RequireNoError(t, err)
	if step, _ := table.WriterOffset("w"); step != table.End() || end > step || end < acknowledged || !bytes.Equal(snapshot, makeSnapshot(end)) {
		t.Fatalf("%d rows, writer offset %d, snapshot at %d, acknowledged %d", table.End(), step, end, acknowledged)
	}
}
