package database_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	_ "github.com/dosh-db/dosh/lang/testseed"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/database"
)

// row is a row of the model, in which day is a DATE's count and v may be NULL.
type row struct{ day, sym, k, v int64 }

type layout struct {
	scheme, columns string
	partition       func(row) [2]int64
}

func listLayouts() []layout {
	return []layout{
		{"VALUE, [1970.01.01]", "`ts", func(r row) [2]int64 { return [2]int64{r.day} }},
		{"RANGE, 0 3 4 10", "`k", func(r row) [2]int64 { return [2]int64{min(max(r.k, 2), 4)} }},
		{"LIST, [`s0`s2, [`s1]]", "`sym", func(r row) [2]int64 { return [2]int64{r.sym % 2} }},
		{"COMPO, [database(, VALUE, [1970.01M]), database(, HASH, [LONG, 3])]", "`ts`k", func(r row) [2]int64 { return [2]int64{r.day / 31, r.k % 3} }},
	}
}

// model is the reference implementation of a table: a list of rows.
type model struct {
	layout
	sorted bool
	keep   database.KeepPolicy
	rows   []row
}

func (m *model) findRow(r row) int {
	return slices.IndexFunc(m.rows, func(old row) bool { return m.partition(old) == m.partition(r) && old.sym == r.sym && old.k == r.k })
}

func (m *model) append(rows []row) {
	for _, r := range rows {
		if index := m.findRow(r); index < 0 || m.keep == database.KeepAll {
			m.rows = append(m.rows, r)
		} else if m.keep == database.KeepLast {
			m.rows[index] = r
		}
	}
}

func (m *model) upsert(rows []row) {
	for _, r := range rows {
		if index := m.findRow(r); index >= 0 {
			m.rows[index] = r
		} else {
			m.rows = append(m.rows, r)
		}
	}
}

// sortRows sorts rows stably by partition and, with sortWithin, by the sort columns.
func (m *model) sortRows(rows []row, sortWithin bool) []row {
	return slices.SortedStableFunc(slices.Values(rows), func(a, b row) int {
		pa, pb := m.partition(a), m.partition(b)
		if order := slices.Compare(pa[:], pb[:]); order != 0 || !sortWithin {
			return order
		}
		return cmp.Or(cmp.Compare(a.sym, b.sym), cmp.Compare(a.k, b.k))
	})
}

func drawRows(t *rapid.T) []row {
	return rapid.SliceOfN(rapid.Custom(func(t *rapid.T) row {
		return row{
			day: rapid.SampledFrom([]int64{0, 1, 2, 40}).Draw(t, "day"), sym: rapid.Int64Range(0, 2).Draw(t, "sym"),
			k: rapid.Int64Range(0, 9).Draw(t, "k"), v: rapid.OneOf(rapid.Int64Range(0, 50), rapid.Just[int64](value.NullLong)).Draw(t, "v"),
		}
	}), 1, 40).Draw(t, "rows")
}

const msPerDay = 86_400_000

func buildTable(rows []row) value.Value {
	var ts, k, v []int64
	var sym []string
	for _, r := range rows {
		ts, sym, k, v = append(ts, r.day*msPerDay+r.k), append(sym, fmt.Sprint("s", r.sym)), append(k, r.k), append(v, r.v)
	}
	return value.TableOf([]string{"ts", "sym", "k", "v"}, []*value.Vector{
		value.Of(value.Timestamp, ts), value.OfStrings(value.Symbol, sym), value.Of(value.Long, k), value.Of(value.Long, v),
	}).Value()
}

func extractRows(x value.Value) (rows []row) {
	columns := x.Table().Columns()
	for i := range x.Len() {
		rows = append(rows, row{columns[0].At(i).Long() / msPerDay, int64(columns[1].At(i).Text()[1] - '0'), columns[2].At(i).Long(), columns[3].At(i).Long()})
	}
	return rows
}

// drawWhere returns a where clause, and the equivalent Go predicate.
func drawWhere(t *rapid.T) (string, func(row) bool) {
	var texts []string
	var tests []func(row) bool
	for range rapid.IntRange(1, 2).Draw(t, "conditions") {
		n := rapid.Int64Range(0, 10).Draw(t, "n")
		day := value.NewCounted(value.Date, n%4)
		choices := []struct {
			text string
			test func(row) bool
		}{
			{fmt.Sprint("k = ", n), func(r row) bool { return r.k == n }},
			{fmt.Sprint("k > ", n), func(r row) bool { return r.k > n }},
			{fmt.Sprint(n, ".5 >= k"), func(r row) bool { return r.k <= n }},
			{fmt.Sprintf("k in [%d, 1]", n), func(r row) bool { return r.k == n || r.k == 1 }},
			{fmt.Sprint("v >= ", n*5), func(r row) bool { return r.v >= n*5 }},
			{fmt.Sprint("v < ", n*5), func(r row) bool { return r.v < n*5 }},
			{"v = NULL", func(r row) bool { return r.v == value.NullLong }},
			{fmt.Sprint("sym = `s", n%4), func(r row) bool { return r.sym == n%4 }},
			{fmt.Sprint("sym > `s", n%3), func(r row) bool { return r.sym > n%3 }},
			{fmt.Sprint("date(ts) = ", day), func(r row) bool { return r.day == n%4 }},
			{fmt.Sprint("ts >= ", day), func(r row) bool { return r.day >= n%4 }},
			{"month(ts) = 1970.02M", func(r row) bool { return r.day > 30 }},
		}
		chosen := choices[rapid.IntRange(0, len(choices)-1).Draw(t, "condition")]
		texts, tests = append(texts, chosen.text), append(tests, chosen.test)
	}
	return strings.Join(texts, ", "), func(r row) bool {
		return !slices.ContainsFunc(tests, func(test func(row) bool) bool { return !test(r) })
	}
}

func TestStoredTableEqualsModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f := newFixture(t, rapid.SampledFrom([]int64{256, 4096, 1 << 20}).Draw(t, "writeBufferBytes"))
		m := &model{layout: listLayouts()[rapid.IntRange(0, 3).Draw(t, "layout")], sorted: rapid.Bool().Draw(t, "sorted")}
		options := ""
		if m.sorted {
			m.keep = database.KeepPolicy(rapid.IntRange(0, 2).Draw(t, "keep"))
			options = ", sortColumns=`sym`k, keepDuplicates=" + m.keep.String()
		}
		f.State.SetVariable("input", buildTable(nil))
		f.Run(fmt.Sprintf(`database("dfs://db", %s).createPartitionedTable(input, "t", %s%s)`, m.scheme, m.columns, options))
		runWithRows := func(t *rapid.T, script string) []row {
			rows := drawRows(t)
			f.State.SetVariable("input", buildTable(rows))
			f.Run(script)
			return rows
		}
		assertQuery := func(where string, test func(row) bool) {
			expected := m.sortRows(slices.DeleteFunc(slices.Clone(m.rows), func(r row) bool { return !test(r) }), m.sorted)
			if actual := m.sortRows(extractRows(f.Run("select * from stored()"+where)), false); !slices.Equal(actual, expected) {
				t.Fatalf("%s returned\n%v, expected\n%v", where, actual, expected)
			}
		}
		appendRows := func(t *rapid.T) { m.append(runWithRows(t, "stored().append!(input)")) }
		t.Repeat(map[string]func(*rapid.T){
			"append":       appendRows,
			"append again": appendRows,
			"upsert":       func(t *rapid.T) { m.upsert(runWithRows(t, "stored().upsert!(input, keyColNames=`sym`k)")) },
			"update": func(t *rapid.T) {
				where, test := drawWhere(t)
				f.Run("update stored() set v = k + 20 where " + where)
				for i, old := range m.rows {
					if test(old) {
						m.rows[i].v = old.k + 20
					}
				}
			},
			"delete": func(t *rapid.T) {
				where, test := drawWhere(t)
				f.Run("delete from stored() where " + where)
				m.rows = slices.DeleteFunc(m.rows, test)
			},
			"reopen": func(t *rapid.T) {
				switch rapid.IntRange(0, 3).Draw(t, "method") {
				case 0:
					f.closeAndReopen()
				case 1:
					f.reopenOn(f.fs.CloneAfterKill())
				case 2:
					f.reopenOn(f.fs.CloneAfterPowerLoss(rapid.Uint64().Draw(t, "seed")))
				default:
					f.Run("compactTable(stored())")
				}
			},
			"": func(t *rapid.T) {
				assertQuery("", func(row) bool { return true })
				where, test := drawWhere(t)
				assertQuery(" where "+where, test)
				f.AssertResult("size(stored())", fmt.Sprint(len(m.rows)))
				f.assertNoOrphans()
			},
		})
	})
}
