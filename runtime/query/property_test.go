package query_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	_ "github.com/dosh-db/dosh/lang/testseed"
	"github.com/dosh-db/dosh/runtime/value"
)

const null = value.NullLong

// row is the input of the reference implementations. Its key represents a value of any type.
type row struct{ key, time, x int64 }

// keyTypes covers each way of numbering keys: by code, by offset and by hash.
var keyTypes = []value.Type{value.Symbol, value.String, value.Int, value.Long, value.Double}

func newTable(rows []row, keyType value.Type) *value.Table {
	keys := value.NewVector(keyType, len(rows))
	times, xs := make([]int64, len(rows)), make([]int64, len(rows))
	for i, r := range rows {
		key := value.NewLong(r.key)
		switch {
		case r.key == null:
			key = value.Null()
		case keyType.IsText():
			key = value.NewString(fmt.Sprintf("%05d", r.key))
		case keyType == value.Long:
			key = value.NewLong(r.key << 40)
		}
		if err := keys.Push(key); err != nil {
			panic(err)
		}
		times[i], xs[i] = r.time, r.x
	}
	return value.TableOf([]string{"k", "time", "x", "id"},
		[]*value.Vector{keys, value.Of(value.Long, times), value.Of(value.Long, xs), value.Of(value.Int, value.RowRange(0, len(rows)))})
}

func (s session) defineTable(name string, rows []row, keyType value.Type) {
	s.th.Session.SetVariable(name, newTable(rows, keyType).Value())
}

// assertRows checks the result of a query whose columns are all integers.
func (s session) assertRows(script string, expected [][]int64) {
	s.T.Helper()
	t := s.Run(script).Table()
	if t.Len() != len(expected) {
		s.T.Fatalf("%s: actual %d rows, expected %d", script, t.Len(), len(expected))
	}
	for c, column := range t.Columns() {
		for i, actual := range column.Longs() {
			if actual != expected[i][c] {
				s.T.Fatalf("%s: row %d, column %s: actual %d, expected %d", script, i, t.Names()[c], actual, expected[i][c])
			}
		}
	}
}

func generateRows(random *rand.Rand, n, keys int, sorted bool) []row {
	rows := make([]row, n)
	for i := range rows {
		rows[i] = row{int64(random.IntN(keys + 1)), int64(random.IntN(n + 1)), int64(random.IntN(20))}
		if rows[i].key == 0 {
			rows[i].key = null
		}
		if rows[i].x == 0 {
			rows[i].x = null
		}
	}
	if sorted {
		slices.SortStableFunc(rows, func(a, b row) int { return cmp.Compare(a.time, b.time) })
	}
	return rows
}

func drawRows(t *rapid.T, label string) []row {
	random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, label), 0))
	return generateRows(random, rapid.IntRange(0, 40).Draw(t, "rows"), rapid.IntRange(1, 6).Draw(t, "keys"), rapid.Bool().Draw(t, "sorted"))
}

func addIgnoringNull(sum, x int64) int64 {
	switch {
	case x == null:
		return sum
	case sum == null:
		return x
	}
	return sum + x
}

// groupByKey lists each key's rows, with the keys ascending.
func groupByKey(rows []row) [][]int64 {
	members := map[int64][]int64{}
	var keys []int64
	for i, r := range rows {
		if members[r.key] == nil {
			keys = append(keys, r.key)
		}
		members[r.key] = append(members[r.key], int64(i))
	}
	slices.Sort(keys)
	groups := make([][]int64, len(keys))
	for i, key := range keys {
		groups[i] = members[key]
	}
	return groups
}

func checkGrouping(s session, rows []row) {
	var grouped, running, lastTwo [][]int64
	for _, ids := range groupByKey(rows) {
		sum, maximum := int64(null), int64(null)
		for _, id := range ids {
			sum, maximum = addIgnoringNull(sum, rows[id].x), max(maximum, rows[id].x)
			running = append(running, []int64{id, sum, int64(len(ids))})
		}
		grouped = append(grouped, []int64{ids[0], int64(len(ids)), sum, maximum})
		for _, id := range ids[max(len(ids)-2, 0):] {
			lastTwo = append(lastTwo, []int64{id})
		}
	}
	s.Run("defg total(x): sum(x)")
	s.assertRows("select a, n, s, m from (select first(id) as a, count(*) as n, sum(x * 1) as s, max(x) as m from l group by k)", grouped)
	s.assertRows("select a, n, s, m from (select first(id) as a, count(*) as n, total(x) as s, max(x) as m from l group by k, id < 0)", grouped)
	s.assertRows("select id, cumsum(x), count(*) from l context by k", running)
	s.assertRows("select id from l context by k limit -2", lastTwo)
	slices.SortFunc(running, func(a, b []int64) int { return cmp.Compare(a[0], b[0]) })
	s.assertRows("select id, sum(x) over (partition by k order by id), count(*) over (partition by k) from l", running)

	var sorted [][]int64
	for i, r := range rows {
		if r.x > 3 && r.time%3 != 0 {
			sorted = append(sorted, []int64{r.x, int64(i)})
		}
	}
	slices.SortStableFunc(sorted, func(a, b []int64) int { return cmp.Compare(b[0], a[0]) })
	s.assertRows("select x, id from l where x > 3, time % 3 != 0 order by x desc, id", sorted)
	s.assertRows("select top 7 x, id from l where x > 3 and time % 3 != 0 order by x desc", sorted[:min(7, len(sorted))])
}

func TestGroupingMatchesReference(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s, rows := newSession(t), drawRows(t, "seed")
		s.defineTable("l", rows, rapid.SampledFrom(keyTypes).Draw(t, "type"))
		checkGrouping(s, rows)
	})
}

func nestedLoopJoin(left, right []row, outer, firstOnly bool, matches func(a, b row) bool) (pairs [][]int64) {
	for i, a := range left {
		found := false
		for j, b := range right {
			if a.key == b.key && a.key != null && matches(a, b) && (!found || !firstOnly) {
				pairs, found = append(pairs, []int64{int64(i), int64(j)}), true
			}
		}
		if outer && !found {
			pairs = append(pairs, []int64{int64(i), null})
		}
	}
	return pairs
}

func naiveAsOfJoin(left, right []row) (pairs [][]int64) {
	byKey := map[int64][]int64{}
	for _, ids := range groupByKey(right) {
		slices.SortStableFunc(ids, func(a, b int64) int { return cmp.Compare(right[a].time, right[b].time) })
		byKey[right[ids[0]].key] = ids
	}
	for i, a := range left {
		best := int64(null)
		for _, j := range byKey[a.key] {
			if a.key == null || right[j].time > a.time {
				break
			}
			best = j
		}
		pairs = append(pairs, []int64{int64(i), best})
	}
	return pairs
}

func TestJoinsMatchReference(t *testing.T) {
	always, less := func(_, _ row) bool { return true }, func(a, b row) bool { return a.x < b.x }
	rapid.Check(t, func(t *rapid.T) {
		s, left, right := newSession(t), drawRows(t, "left"), drawRows(t, "right")
		keyType := rapid.SampledFrom(keyTypes).Draw(t, "type")
		s.defineTable("l", left, keyType)
		s.defineTable("r", right, keyType)
		const ids = "select l.id, r.id from "
		s.assertRows(ids+"ej(l, r, `k)", nestedLoopJoin(left, right, false, false, always))
		s.assertRows(ids+"lj(l, r, `k)", nestedLoopJoin(left, right, true, false, always))
		s.assertRows(ids+"lsj(l, r, `k)", nestedLoopJoin(left, right, true, true, always))
		s.assertRows(ids+"l inner join r on r.k = l.k and l.x < r.x", nestedLoopJoin(left, right, false, false, less))
		s.assertRows(ids+"l left semijoin r on l.k = r.k and l.x < r.x", nestedLoopJoin(left, right, true, true, less))
		s.assertRows(ids+"r right join l on l.k = r.k and l.x < r.x", nestedLoopJoin(left, right, true, false, less))
		s.assertRows(ids+"l, r where l.k = r.k, isValid(l.k)", nestedLoopJoin(left, right, false, false, always))
		s.assertRows(ids+"aj(l, r, `k`time)", naiveAsOfJoin(left, right))

		full := nestedLoopJoin(left, right, true, false, always)
		for _, pair := range nestedLoopJoin(right, left, true, false, always) {
			if pair[1] == null {
				full = append(full, []int64{null, pair[0]})
			}
		}
		s.assertRows(ids+"fj(l, r, `k)", full)

		before := rapid.Int64Range(1, 10).Draw(t, "before")
		sums := make([][]int64, len(left))
		for i := range sums {
			sums[i] = []int64{null, 0}
		}
		for _, pair := range nestedLoopJoin(left, right, false, false, func(a, b row) bool { return b.time >= a.time-before && b.time <= a.time+2 }) {
			sums[pair[0]] = []int64{addIgnoringNull(sums[pair[0]][0], right[pair[1]].x), sums[pair[0]][1] + 1}
		}
		s.assertRows("select s, n from wj(l, r, -"+strconv.FormatInt(before, 10)+":2, <[sum(x) as s, count(id) as n]>, `k`time)", sums)
	})
}

// Large tables take other code paths: chunked filters, parallel workers and scattering.
func TestLargeTablesMatchReference(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for i, keyType := range []value.Type{value.Symbol, value.Int, value.Long} {
		s, left, right := newSession(t), generateRows(random, 140_000, 5000, i != 1), generateRows(random, 140_000, 5000, i == 0)
		s.defineTable("l", left, keyType)
		s.defineTable("r", right, keyType)
		checkGrouping(s, left)
		s.assertRows("select l.id, r.id from aj(l, r, `k`time)", naiveAsOfJoin(left, right))
	}
}
