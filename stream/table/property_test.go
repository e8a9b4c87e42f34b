package table

import (
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/dosh-db/dosh/internal/testutil"
	_ "github.com/dosh-db/dosh/lang/testseed"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/store"
	"github.com/dosh-db/dosh/stream/store/storetest"
)

// model is a table, with a naive in-memory copy of its expected contents.
type model struct {
	*fixture
	table       *Table
	reader      *Reader // follows the table across writes
	rows        *value.Table
	ends        []int64 // of each append
	writes      []int64 // the end of each write; its step is its index plus one
	syncedCount int     // the number of synced writes
}

func (m *model) restart(t *rapid.T, files *storetest.FS) {
	offset := m.reader.Offset()
	m.reader.Close()
	m.reopen(t, files)
	m.table = m.Get("t")
	m.reader = m.table.NewReader(offset, []int{1, 0})
}

func (m *model) writeRandomRows(t *rapid.T) {
	random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
	w, total := Write{WriterOffsets: []WriterOffset{{"w", int64(len(m.writes) + 1)}}}, 0
	for range 1 + random.IntN(3) {
		total += []int{0, 1, 1, 2, 20, 270}[random.IntN(6)]
		w.Ends = append(w.Ends, int32(total))
	}
	w.Rows = generateRows(random, m.rows.Schema(), total)
	if _, err := m.table.Write(w); errors.Is(err, store.ErrFull) {
		return
	} else if testutil.RequireNoError(t, err); mustWrite(t, m.table, w) != 0 {
		t.Fatal("a repeated write was stored")
	}
	for _, end := range slices.Compact(w.Ends) {
		if end > 0 {
			m.ends = append(m.ends, int64(m.rows.Len())+int64(end))
		}
	}
	testutil.RequireNoError(t, m.rows.Append(w.Rows))
	m.writes = append(m.writes, int64(m.rows.Len()))
}

// truncateTo discards all but the first writeCount writes.
func (m *model) truncateTo(writeCount int) {
	end := append([]int64{0}, m.writes...)[writeCount]
	m.writes, m.syncedCount, m.rows = m.writes[:writeCount], min(m.syncedCount, writeCount), m.rows.Slice(0, int(end))
	m.ends = slices.DeleteFunc(m.ends, func(e int64) bool { return e > end })
}

func (m *model) assertResult(t *rapid.T, result ReadResult, columns []int) {
	end := result.Offset + int64(result.Rows.Len())
	expected := m.rows.Slice(int(result.Offset), int(end))
	assertSameRows(t, result.Rows, value.TableOf(selectByIndex(expected.Names(), columns), expected.Pick(columns)))
	var ends []int32
	for _, e := range m.ends {
		if e > result.Offset && e < end {
			ends = append(ends, int32(e-result.Offset))
		}
	}
	if end > result.Offset {
		ends = append(ends, int32(end-result.Offset))
	}
	assertEqual(t, "ends", result.Ends, ends)
	if len(result.Seqs) != len(ends) || !slices.IsSorted(result.Seqs) || len(slices.Compact(slices.Clone(result.Seqs))) != len(ends) {
		t.Fatalf("appends are numbered %v", result.Seqs)
	}
}

func (m *model) listActions() map[string]func(*rapid.T) {
	return map[string]func(*rapid.T){
		"write": func(t *rapid.T) {
			for range rapid.IntRange(1, 4).Draw(t, "count") {
				m.writeRandomRows(t)
			}
		},
		"full disk": func(t *rapid.T) {
			m.files.SetWriteLimit(rapid.Int64Range(0, 300).Draw(t, "freeBytes"))
			m.writeRandomRows(t)
			m.files.SetWriteLimit(-1)
			m.writeRandomRows(t)
		},
		"sync": func(t *rapid.T) { testutil.RequireNoError(t, m.store.Sync()); m.syncedCount = len(m.writes) },
		"kill": func(t *rapid.T) { m.restart(t, m.files.CloneAfterKill()) },
		"power loss": func(t *rapid.T) {
			m.restart(t, m.files.CloneAfterPowerLoss(rapid.Uint64().Draw(t, "seed")))
			step, _ := m.table.WriterOffset("w")
			if int(step) < m.syncedCount {
				t.Fatalf("%d writes are left, but %d were synced", step, m.syncedCount)
			}
			m.truncateTo(int(step))
		},
		"truncate": func(t *rapid.T) {
			m.restart(t, m.files.CloneAfterKill())
			step := rapid.IntRange(0, len(m.writes)).Draw(t, "step")
			truncated, err := m.table.TruncateAfter(WriterOffset{"w", int64(step)})
			if testutil.RequireNoError(t, err); truncated != (step < len(m.writes)) {
				t.Fatalf("truncated is %v", truncated)
			}
			m.truncateTo(step)
		},
		"add column": func(t *rapid.T) {
			n := len(m.rows.Names())
			if n == len(allStoragesSchema.Names) {
				t.Skip()
			}
			testutil.RequireNoError(t, m.rows.SetColumn(allStoragesSchema.Names[n], value.Nulls(allStoragesSchema.Types[n], m.rows.Len())))
			testutil.RequireNoError(t, m.table.Alter(func(s *Spec) { s.Schema = m.rows.Schema() }))
		},
		"follow": func(t *rapid.T) {
			for range 3 {
				result, err := m.reader.Next(Latest, rapid.IntRange(1, 50).Draw(t, "rows"))
				if testutil.RequireNoError(t, err); result.Rows != nil {
					m.assertResult(t, result, []int{1, 0})
				} else if m.reader.Offset() < int64(m.rows.Len()) {
					t.Fatal("the reader stopped early")
				}
			}
		},
		"range": func(t *rapid.T) {
			lo := rapid.IntRange(0, m.rows.Len()).Draw(t, "lo")
			hi := rapid.IntRange(lo, m.rows.Len()).Draw(t, "hi")
			columns := rapid.SliceOfNDistinct(rapid.IntRange(0, len(m.rows.Names())-1), 1, 3, rapid.ID).Draw(t, "columns")
			r := m.table.NewReader(int64(lo), columns)
			defer r.Close()
			result, err := r.ReadUntil(int64(hi))
			if testutil.RequireNoError(t, err); result.Rows.Len() != hi-lo {
				t.Fatalf("expected %d rows, actual %d", hi-lo, result.Rows.Len())
			}
			m.assertResult(t, result, columns)
		},
		"": func(t *rapid.T) {
			if step, _ := m.table.WriterOffset("w"); int(step) != len(m.writes) || int(m.table.End()) != m.rows.Len() {
				t.Fatalf("step %d and %d rows, expected %d and %d", step, m.table.End(), len(m.writes), m.rows.Len())
			}
		},
	}
}

func TestTableEqualsItsModelThroughFaults(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.SampledFrom([]int{2, 4, 8}).Draw(t, "columns")
		schema := value.Schema{Names: allStoragesSchema.Names[:n], Types: allStoragesSchema.Types[:n]}
		m := &model{fixture: newFixture(t, tinyOptions), rows: schema.Empty()}
		defer m.close(t)
		m.table = m.createTable(t, Spec{Name: "t", Schema: schema})
		m.reader = m.table.NewReader(0, []int{1, 0})
		t.Repeat(m.listActions())
		rows, err := m.table.Snapshot(nil)
		testutil.RequireNoError(t, err)
		assertSameRows(t, rows, m.rows)
	})
}
