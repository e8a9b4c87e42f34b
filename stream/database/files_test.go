package database_test

import (
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"

	"github.com/dosh-db/dosh/internal/doshtest"
	"github.com/dosh-db/dosh/internal/testutil"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/store"
	"github.com/dosh-db/dosh/stream/store/storetest"
)

const createTenDays = `
n = 40000
t = table(timestamp(2024.01.01 + (0..(n - 1)) / 4000) + 1 as ts, take(0..3, n) as k, 1..n as id, rand(1.0, n) as x, rand(1.0, n) as y)
database("dfs://db", COMPO, [database(, VALUE, [2024.01.01]), database(, HASH, [INT, 4])]).createPartitionedTable(t, "t", ["ts", "k"]).append!(t)
flushOLAPCache()
`

func TestQueriesPruneFilesAndColumns(t *testing.T) {
	f := newFixture(t, 0)
	f.Run(createTenDays + "names = table(0 1 as k, `a`b as name)\nid = 5")
	for script, expected := range map[string]int{
		"select * from stored()":                                                          40,
		"select * from stored() where date(ts) = 2024.01.03":                              4,
		"select * from stored() where ts.date() in 2024.01.03 2024.01.09":                 8,
		"select * from stored() where ts >= 2024.01.09 and k = 2":                         2,
		"select * from stored() where k in 1 5":                                           10,
		"select * from stored() where id between 4001 : 8000":                             4,
		"select * from stored() where month(ts) = 2024.02M":                               0,
		"select top 1 * from stored() where date(ts) = 2024.01.10, k = 0":                 1,
		"select name from lj(stored(), names, `k) where date(ts) = 2024.01.03":            4,
		"select name from names join stored() s on names.k = s.k where s.ts < 2024.01.03": 8,
		"select x from aj(stored(), stored(), `k`id) where k = 1":                         10,
		"select x from fj(stored(), names, `k) where id = 1":                              40,
		"size(stored())": 0,
		"delete from stored() where k = 1, id > 39999": 0,
	} {
		if files, _ := f.measureReads(script); files != expected {
			t.Errorf("%s read %d files, expected %d", script, files, expected)
		}
	}
	_, columnBytes := f.measureReads("select sum(k) from stored()")
	if _, totalBytes := f.measureReads("select * from stored()"); columnBytes*3 > totalBytes {
		t.Errorf("one small column took %d bytes, and all of them %d", columnBytes, totalBytes)
	}
}

func TestSmallAppendsLeaveFewFiles(t *testing.T) {
	f := newFixture(t, 256<<10)
	f.Run(`pt = database("dfs://db", HASH, [INT, 2]).createPartitionedTable(table(1:0, ["k", "x"], [INT, DOUBLE]), "t", "k")
		for (i in 0:3000) {
			pt.append!(table(0 1 0 1 as k, rand(1.0, 4) as x))
			if (i % 10 == 0) flushOLAPCache()
		}`)
	written := f.fs.writtenBytes
	f.closeAndReopen()
	f.AssertResult("size(stored())", "12000")
	f.assertNoOrphans()
	if files := f.listParquetFiles(); len(files) > 2*6 {
		t.Errorf("300 flushes left %d files", len(files))
	}
	// Rewriting every row at each flush would write 150 times the data.
	if size := int(f.Run("sum(getTabletsMeta().diskUsage)").Long()); written > 15*size {
		t.Errorf("%d bytes were written to keep %d", written, size)
	}
}

func TestRecordsAreCompacted(t *testing.T) {
	f := newFixture(t, 0)
	f.Run(`pt = database("dfs://db", VALUE, [1]).createDimensionTable(table(1:0, ["k"], [INT]), "t")
		for (i in 0:2500) pt.tableInsert(i)`)
	if keys, _ := f.getStore().KV().Keys("history/table/"); len(keys) > 1024 {
		t.Errorf("there are %d records", len(keys))
	}
	f.reopenOn(f.fs.CloneAfterKill())
	f.AssertResult("eqObj(stored().k, 0..2499)", "true")
	f.Run(`dropDatabase("dfs://db")`)
	if keys, _ := f.getStore().KV().Keys("history/table/"); len(keys)+len(f.listParquetFiles()) > 0 {
		t.Errorf("a drop left %v and %v", keys, f.listParquetFiles())
	}
}

func TestInterruptedWriteIsRolledBack(t *testing.T) {
	for _, write := range []string{"stored().append!(t)", "update stored() set id = 0"} {
		f := newFixture(t, 64<<10)
		f.Run(createTenDays)
		var crashes []*storetest.FS
		f.fs.onWrite = func() {
			crashes = append(crashes, f.fs.CloneAfterKill(), f.fs.CloneAfterPowerLoss(uint64(len(crashes))))
		}
		f.Run(write)
		for i := 0; i < len(crashes); i += 13 {
			f.reopenOn(crashes[i])
			f.AssertResult("exec sum(id) from stored()", "800020000")
			f.assertNoOrphans()
		}
		if len(crashes) < 80 {
			t.Fatalf("%s made only %d writes", write, len(crashes)/2)
		}
	}
}

func TestFullDiskLosesNothing(t *testing.T) {
	f := newFixture(t, 64<<10)
	f.Run(createTenDays)
	f.fs.SetWriteLimit(100 << 10)
	f.AssertError("stored().append!(t)", "full")
	f.assertNoOrphans()
	f.fs.SetWriteLimit(0)
	f.AssertError("stored().append!(t[0:1])", "full")
	f.fs.SetWriteLimit(-1)
	f.Run("stored().append!(t[0:1])")
	f.reopenOn(f.fs.CloneAfterKill())
	f.AssertResult("size(stored())", "40001")
}

func TestFileCorruptionIsReportedOrHarmless(t *testing.T) {
	f := newFixture(t, 0)
	f.Run(createTenDays)
	const read = "select * from stored() where date(ts) = 2024.01.01, k = 0"
	expected, clean := f.Run(read), f.fs.CloneAfterKill()
	file := f.Run("getTabletsMeta().files[0]").Vector().At(0).Text()
	size, random := int(f.Run("getTabletsMeta().diskUsage[0]").Long()), rand.New(rand.NewPCG(1, 2))
	for i := range 300 {
		fs, offset := clean.CloneAfterKill(), random.IntN(size)
		if i < 100 {
			offset = i // the first page's header, which no Parquet checksum covers
		}
		fs.Corrupt(file, offset)
		f.reopenOn(fs)
		if actual, err := f.Try(read); err != nil {
			f.AssertError(read, file)
			f.AssertError(read, "corrupt")
		} else if !value.Equal(actual, expected) {
			t.Fatalf("corruption at byte %d changed the rows without an error", offset)
		}
	}
	testutil.RequireNoError(f.T, f.fs.Remove(file))
	f.AssertError(read, file)
	f.AssertResult("exec count(*) from stored() where k = 1", "10000")
	f.Run(`dropPartition(database("dfs://db"), [2024.01.01, 0])`)
	f.AssertResult("exec count(x) from stored()", "39000")
}

func TestCorruptOrNewerRecords(t *testing.T) {
	const record = "history/table/1/0000000000000001"
	f := newFixture(t, 0)
	f.Run(`database("dfs://db", VALUE, [1]).createDimensionTable(table(1:0, ["k"], [INT]), "t").tableInsert(1)`)
	corrupted := f.fs.CloneAfterKill()
	corrupted.Corrupt(record, 0)

	var newer value.Encoder
	newer.Int(2)
	testutil.RequireNoError(f.T, f.getStore().KV().Commit(store.Put(record, newer.Bytes())))
	f.reopenOn(f.fs.CloneAfterKill())
	f.AssertError("stored()", "newer version")

	f.reopenOn(corrupted)
	f.AssertError("stored()", record)
	f.AssertError("stored()", "corrupt")
	f.Run(`dropTable(database("dfs://db"), "t")`)
}

func TestScanKeepsItsSnapshot(t *testing.T) {
	f := newFixture(t, 0)
	f.Run(createTenDays)
	rows := 0
	f.scanColumn(t.Context(), 2, func(chunk *value.Table) error {
		if rows == 0 {
			f.Run(`stored().append!(t); compactTable(stored()); dropDatabase("dfs://db")`)
		}
		rows += chunk.Len()
		return nil
	})
	if rows != 40000 || len(f.listParquetFiles()) > 0 {
		t.Errorf("the scan returned %d rows and left %d files", rows, len(f.listParquetFiles()))
	}
}

func TestConcurrentWritersAndReaders(t *testing.T) {
	f := newFixture(t, 8<<10)
	f.Run(`database("dfs://db", VALUE, [0]).createPartitionedTable(table(1:0, ["k", "x", "updateCount"], [INT, INT, INT]), "t", "k")`)
	var wg sync.WaitGroup
	// Each append sums to 0, so a reader can detect a partial one.
	for _, script := range []string{
		"for (i in 1..300) pt.append!(table(0 1 as k, [i, -i] as x, 0 0 as updateCount))",
		"for (i in 1..30) pt.append!(table(take(0..3, 100) as k, take([i, -i], 100) as x, take(0, 100) as updateCount))",
		"for (i in 1..30) update pt set x = -x, updateCount = updateCount + 1",
		`for (i in 1..100) if ((exec sum(x) from pt) > 0 || size(pt) % 2 != 0) throw "a partial write was visible"`,
	} {
		wg.Go(func() {
			if _, err := (doshtest.Scripts{T: t, Evaluate: f.NewSession(nil).Eval}).Try("pt = loadTable('dfs://db', `t)\n" + script); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	f.reopenOn(f.fs.CloneAfterKill())
	f.AssertResult("[size(stored()), sum(stored().x)]", "[3600,0]")
	f.assertNoOrphans()
}

func TestAggregatesTableLargerThanMemory(t *testing.T) {
	const limit, batches, batchRows = 32 << 20, 80, 1 << 17
	f := openOnDisk(t)
	f.Run(fmt.Sprintf(`n = %d
		pt = database("dfs://db", VALUE, [0]).createPartitionedTable(table(1:0, ["k", "a", "b", "c"], [LONG, LONG, LONG, DOUBLE]), "t", "k")
		for (i in 0:%d) pt.append!(table(take(i %% 2, n) as k, 1..n as a, take(0..9, n) as b, take(0.5, n) as c))`, batchRows, batches))
	f.Host.MemoryLimit = limit
	f.AssertResult("exec sum(s) from (select sum(a) + sum(k) + sum(c) as s from pt group by b)", fmt.Sprint(batches*batchRows*(batchRows+3)/2))
	f.AssertError("select * from pt", "not enough memory")
	f.AssertError("pt.a", "not enough memory")
}

func TestSinkIsExactlyOnce(t *testing.T) {
	for seed := range uint64(30) {
		random := rand.New(rand.NewPCG(seed, 0))
		f := newFixture(t, 1<<10)
		f.Run(`database("dfs://db", HASH, [INT, 3]).createPartitionedTable(table(1:0, ["x"], [INT]), "t", "x")
			g = createStreamGraph("copy")
			g.source("input", ["x"], [INT]).sink("dfs://db/t")
			g.submit()`)
		for range 25 {
			f.Run(fmt.Sprintf(`first = size(orca_table.input)
				for (i in 0:%d) appendOrcaStreamTable("input", table(first + 9 * i + 0..8 as x))`, 1+random.IntN(10)))
			switch random.IntN(6) {
			case 0:
				f.reopenOn(f.fs.CloneAfterKill())
			case 1:
				f.reopenOn(f.fs.CloneAfterPowerLoss(random.Uint64()))
			case 2:
				f.Run(`triggerOrcaCheckpoint("copy")`)
			case 3:
				f.Run("size(stored())")
				f.reopenOn(f.fs.CloneAfterPowerLoss(random.Uint64()))
			}
			if random.IntN(3) == 0 {
				f.AssertResult("eqObj(sort(stored().x), exec x from orca_table.input)", "true")
			}
		}
	}
}
