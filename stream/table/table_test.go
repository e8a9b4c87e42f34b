package table

import (
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/dosh-db/dosh/internal/testutil"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/store"
)

func TestAppendChecksAndWidensColumns(t *testing.T) {
	f := newFixture(t, tinyOptions)
	defer f.close(t)
	table := f.createTable(t, Spec{Name: "t", Schema: newLongSchema("id", "volume")})
	newRows := func(volume *value.Vector) *value.Table {
		return value.TableOf([]string{"x", "y"}, []*value.Vector{value.Of(value.Int, []int32{1}), volume})
	}
	_, err := table.Append(newRows(value.Of(value.Double, []float64{2.5})))
	assertError(t, err, nil, "column volume is LONG")
	_, err = table.Append(newLongRows(makeRange(0, 1)))
	assertError(t, err, nil, "2 columns")
	_, err = table.Write(Write{Rows: newLongRows(makeRange(0, 3), makeRange(0, 3)), Ends: []int32{2, 1}})
	assertError(t, err, nil, "Write.Ends")

	mustWrite(t, table, Write{Rows: newRows(value.Of(value.Int, []int32{7}))})
	mustWrite(t, table, Write{Rows: newLongRows(makeRange(0, 1)), AllowMissingColumns: true})
	for range 2 {
		assertEqual(t, "volume", readColumn(t, f.Get("t"), 1), []int64{7, value.NullLong})
		f.reopen(t, f.files.CloneAfterKill())
	}
}

func TestRowsAreIsolatedFromLaterChanges(t *testing.T) {
	set, err := Open(store.OpenInMemory(), Options{})
	testutil.RequireNoError(t, err)
	for _, n := range []int{3, 1000} {
		table, err := set.Create(Spec{Volatile: true, Schema: newLongSchema("a")})
		testutil.RequireNoError(t, err)
		input := newLongRows(makeRange(0, n))
		mustWrite(t, table, Write{Rows: input})
		snapshot, err := table.Snapshot(nil)
		testutil.RequireNoError(t, err)
		testutil.RequireNoError(t, input.Columns()[0].Set(0, value.NewLong(-1)))
		testutil.RequireNoError(t, snapshot.Append(input))
		testutil.RequireNoError(t, snapshot.Columns()[0].Set(1, value.NewLong(-1)))
		mustWrite(t, table, Write{Rows: newLongRows(makeRange(n, n+2))})
		assertEqual(t, "rows", readColumn(t, table, 0), makeRange(0, n+2))
	}
}

func TestCatalogSurvivesRestarts(t *testing.T) {
	f := newFixture(t, tinyOptions)
	defer f.close(t)
	f.createTable(t, Spec{Name: "scratch", Schema: newLongSchema("a"), Volatile: true})
	if files := f.files.Files(); len(files) > 0 {
		t.Fatalf("a volatile table created %v", files)
	}
	kept := f.createTable(t, Spec{Name: "kept", Schema: newLongSchema("a"), Meta: []byte("note")})
	dropped := f.createTable(t, Spec{Name: "dropped", Schema: newLongSchema("a")})
	mustWrite(t, kept, Write{Rows: newLongRows(makeRange(0, 3))})
	mustWrite(t, dropped, Write{Rows: newLongRows(makeRange(0, 3))})
	_, err := f.Create(kept.Spec())
	assertError(t, err, ErrExists, "kept")
	assertError(t, f.Rename(map[*Table]string{kept: "dropped"}), ErrExists, "dropped")
	assertError(t, kept.Alter(func(s *Spec) { s.Schema.Types[0] = value.Int }), nil, "only be added at the end")
	testutil.RequireNoError(t, f.Drop(dropped))
	_, err = dropped.Append(newLongRows(makeRange(0, 1)))
	assertError(t, err, ErrDropped, "dropped")
	testutil.RequireNoError(t, f.Rename(map[*Table]string{kept: "renamed"}))

	f.reopen(t, f.files.CloneAfterKill())
	if all := f.List(); len(all) != 1 || all[0].Name() != "renamed" || string(all[0].Spec().Meta) != "note" {
		t.Fatalf("the tables are %v", all)
	}
	recreated := f.createTable(t, dropped.Spec())
	if mustWrite(t, recreated, Write{Rows: newLongRows(makeRange(0, 1))}); recreated.ID() == dropped.ID() || recreated.End() != 1 || recreated.LastSeq() <= kept.LastSeq() {
		t.Errorf("the new table has id %d, %d rows and append %d", recreated.ID(), recreated.End(), recreated.LastSeq())
	}
}

func TestNewerTableFormatIsRejected(t *testing.T) {
	s := store.OpenInMemory()
	var e value.Encoder
	e.Int(widenedFormat + 1)
	testutil.RequireNoError(t, s.KV().Commit(store.Put(specKey(1), e.Bytes())))
	_, err := Open(s, Options{})
	assertError(t, err, store.ErrNewerFormat, specKey(1))
}

func TestKeyedTableKeepsTheFirstRow(t *testing.T) {
	f := newFixture(t, tinyOptions)
	defer f.close(t)
	table := f.createTable(t, Spec{Name: "t", Schema: newLongSchema("key", "n"), Key: []string{"key"}})
	if n := mustWrite(t, table, Write{Rows: newLongRows([]int64{1, 2, 1, 2, 3}, makeRange(0, 5)), Ends: []int32{2, 4, 5}}); n != 3 {
		t.Errorf("stored %d rows", n)
	}
	f.files.SetWriteLimit(0)
	_, err := table.Append(newLongRows([]int64{4}, []int64{99}))
	assertError(t, err, store.ErrFull, "table t")
	f.files.SetWriteLimit(-1)
	mustWrite(t, table, Write{Rows: newLongRows([]int64{4, 3}, makeRange(5, 7))})
	f.reopen(t, f.files.CloneAfterKill())
	mustWrite(t, f.Get("t"), Write{Rows: newLongRows([]int64{4, 5}, makeRange(7, 9))})

	result, err := f.Get("t").NewReader(0, []int{1}).ReadUntil(5)
	testutil.RequireNoError(t, err)
	assertEqual(t, "rows", result.Rows.Columns()[0].Longs(), []int64{0, 1, 4, 5, 8})
	assertEqual(t, "ends", result.Ends, []int32{2, 3, 4, 5})
}

func TestLatestKeyedTableKeepsNewerRows(t *testing.T) {
	f := newFixture(t, tinyOptions)
	defer f.close(t)
	table := f.createTable(t, Spec{Name: "t", Schema: newLongSchema("key", "time", "n"), Key: []string{"key"}, Time: []string{"time"}})
	// Within an append only a key's newest row counts; across appends, each newer one.
	mustWrite(t, table, Write{Rows: newLongRows([]int64{1, 1, 2, 1, 1, 2}, []int64{10, 12, 10, 11, 13, 10}, makeRange(0, 6)), Ends: []int32{4, 6}})
	f.reopen(t, f.files.CloneAfterKill())
	mustWrite(t, f.Get("t"), Write{Rows: newLongRows([]int64{1, 2, 3}, []int64{13, 11, 1}, makeRange(6, 9))})
	assertEqual(t, "rows", readColumn(t, f.Get("t"), 2), []int64{1, 2, 4, 7, 8})
}

func TestSyncedAppendMakesEarlierAppendsDurable(t *testing.T) {
	f := newFixture(t, tinyOptions)
	defer f.close(t)
	unsynced := f.createTable(t, Spec{Name: "lazy", Schema: newLongSchema("a")})
	synced := f.createTable(t, Spec{Name: "eager", Schema: newLongSchema("a"), SyncAppends: true})
	mustWrite(t, unsynced, Write{Rows: newLongRows(makeRange(0, 900))})
	mustWrite(t, synced, Write{Rows: newLongRows(makeRange(0, 900))})
	before := f.files.CloneAfterKill()
	for seed := range uint64(10) {
		f.reopen(t, before.CloneAfterPowerLoss(seed))
		for _, table := range f.List() {
			assertEqual(t, table.Name(), readColumn(t, table, 0), makeRange(0, 900))
		}
	}
}

func TestCorruptionAffectsOnlyItsOwnRows(t *testing.T) {
	f := newFixture(t, tinyOptions)
	defer f.close(t)
	table := f.createTable(t, Spec{Name: "t", Schema: newLongSchema("a")})
	f.createTable(t, Spec{Name: "other", Schema: newLongSchema("a")})
	const rows, segments = 1000, 6
	for i := range segments {
		mustWrite(t, table, Write{Rows: newLongRows(makeRange(i*rows, (i+1)*rows))})
	}
	testutil.RequireNoError(t, f.store.Sync())
	intact := f.files.CloneAfterKill()
	paths := slices.DeleteFunc(intact.Files(), func(path string) bool { return filepath.Ext(path) != ".log" })
	for _, path := range paths[:2] {
		files := intact.CloneAfterKill()
		testutil.RequireNoError(t, files.Remove(path))
		f.reopen(t, files)
		_, err := f.Get("t").Snapshot(nil)
		assertError(t, err, store.ErrCorrupt, filepath.Dir(path))
	}
	for corruptIndex, path := range paths {
		for _, byteOffset := range []int{42, -1} {
			files := intact.CloneAfterKill()
			files.Corrupt(path, byteOffset)
			f.reopen(t, files)
			for i := range segments {
				actual, err := f.Get("t").ReadRange(int64(i*rows), int64((i+1)*rows), nil)
				if i == corruptIndex || corruptIndex == segments-1 { // the last segment holds the table's state
					assertError(t, err, store.ErrCorrupt, path)
				} else {
					testutil.RequireNoError(t, err)
					assertEqual(t, "rows", actual.Columns()[0].Longs(), makeRange(i*rows, (i+1)*rows))
				}
			}
			mustWrite(t, f.Get("other"), Write{Rows: newLongRows(makeRange(0, 1))})
			testutil.RequireNoError(t, f.Drop(f.Get("t")))
		}
	}
}

func TestRetentionKeepsRowsOfReadersAndHolds(t *testing.T) {
	for _, volatile := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			f := newFixture(t, Options{})
			defer f.close(t)
			table := f.createTable(t, Spec{Name: "t", Schema: newLongSchema("a"), Key: []string{"a"}, Retention: time.Hour, Volatile: volatile})
			f.StartRetention()
			assertFirstRow := func(first int) {
				t.Helper()
				synctest.Wait()
				assertEqual(t, "rows", readColumn(t, table, 0), makeRange(first, 30))
			}
			table.HoldRows("graph", 15)
			r := table.NewReader(25, nil)
			for i := range 3 {
				mustWrite(t, table, Write{Rows: newLongRows(makeRange(10*i, 10*i+10)), WriterOffsets: []WriterOffset{{"w", int64(i)}}})
				time.Sleep(19 * time.Minute)
			}
			assertFirstRow(0)
			time.Sleep(2 * time.Hour)
			assertFirstRow(10)
			_, err := table.ReadRange(9, 12, nil)
			assertError(t, err, ErrExpired, "row 9")
			table.ReleaseRows("graph")
			time.Sleep(time.Hour)
			assertFirstRow(20)
			r.Close()
			time.Sleep(time.Hour)
			assertFirstRow(30)
			if !volatile {
				if files := strings.Join(f.files.Files(), " "); strings.Count(files, ".log") != 1 {
					t.Errorf("the files are %s", files)
				}
				f.reopen(t, f.files.CloneAfterPowerLoss(1))
				table = f.Get("t")
			}
			assertEqual(t, "writer offsets", table.WriterOffsets(), []WriterOffset{{"w", 2}})
			if mustWrite(t, table, Write{Rows: newLongRows(makeRange(29, 30))}); table.End() != 31 {
				t.Errorf("an expired key was rejected, or offsets moved: the end is %d", table.End())
			}
		})
	}
}

func TestMemoryIsBounded(t *testing.T) {
	f := newFixture(t, Options{CacheBytes: 1 << 20})
	defer f.close(t)
	stored := f.createTable(t, Spec{Name: "stored", Schema: newLongSchema("a")})
	cache := f.createTable(t, Spec{Name: "cache", Schema: newLongSchema("a"), Volatile: true, CacheRows: 20_000})
	lagging := stored.NewReader(0, nil)
	defer lagging.Close()
	const total = 300_000
	for row := 0; row < total; row += 100 {
		mustWrite(t, stored, Write{Rows: newLongRows(makeRange(row, row+100))})
		mustWrite(t, cache, Write{Rows: newLongRows(makeRange(row, row+100))})
	}
	if cachedRows := total - stored.FirstCachedOffset(); cachedRows*8 > 1<<20 {
		t.Errorf("%d rows are in memory", cachedRows)
	}
	assertEqual(t, "stored", readColumn(t, stored, 0), makeRange(0, total))
	first, _ := cache.Bounds()
	if kept := total - first; kept < 20_000 || kept > 35_000 {
		t.Errorf("the cache has %d rows", kept)
	}
	assertEqual(t, "cache", readColumn(t, cache, 0), makeRange(int(first), total))
}

// A reader that merges tables while they are written must see one order with no gap.
func TestAppendsHaveOneOrder(t *testing.T) {
	f := newFixture(t, tinyOptions)
	defer f.close(t)
	const appends = 3000
	wake := make(chan struct{}, 1)
	var tables []*Table
	var readers []*Reader
	var writers sync.WaitGroup
	defer writers.Wait()
	for _, name := range []string{"a", "b", "c"} {
		table := f.createTable(t, Spec{Name: name, Schema: newLongSchema("a")})
		defer table.Watch(wake)()
		tables, readers = append(tables, table), append(readers, table.NewReader(0, nil))
	}
	for _, table := range tables {
		writers.Go(func() {
			for i := range appends {
				if _, err := table.Append(newLongRows(makeRange(i, i+1))); err != nil {
					t.Error(err)
				}
			}
		})
	}
	for readCount := Seq(0); readCount < 3*appends; {
		<-wake
		visibleSeq := max(f.VisibleSeq(tables...), readCount)
		for _, r := range readers {
			for {
				result, err := r.Next(visibleSeq, 100)
				if testutil.RequireNoError(t, err); result.Rows == nil {
					break
				}
				assertEqual(t, "rows", result.Rows.Columns()[0].Longs(), makeRange(int(result.Offset), int(r.Offset())))
				readCount += Seq(len(result.Seqs))
			}
		}
		if readCount != visibleSeq {
			t.Fatalf("%d appends could be read up to VisibleSeq %d", readCount, visibleSeq)
		}
	}
}
