package query_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
	"weak"

	"github.com/dosh-db/dosh/internal/doshtest"
	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/query"
	"github.com/dosh-db/dosh/runtime/value"
)

// cachedStatements read the names that stateChanges change.
var cachedStatements = []string{
	"select * from t where x > k",
	"select sym, x * k + e as y, abs(x) from t where x in list or sym = label",
	"select t.x, X, w from t where x between (k - 2):(k + 2) order by x * k desc, sym limit window",
	"select top 2 f(x), g(x) from t",
	"select COUNT(*), count(distinct sym), max(x) - k from t",
	"select sum(x * k), f(x) as fx from t group by sym having sum(x) > k order by g(x)",
	"select sum(x in list), last(x) + sum(list), first(x) + list[0] from t group by x % window",
	"select sum(x) + f(k), avg(x) from t group by sym",
	"select sum(x) + rand(1000, 1)[0] from t group by sym",
	"select sum(x) + each(rand{1000}, [1])[0][0] from t group by sym",
	"select sum(x) + long(now()) from t group by sym",
	"select sum(x) + objByName(`k) + size(other) from t group by sym",
	"select sum(x) + eval(parseExpr('k')) from t group by sym",
	"select sum(x * weights[sym]) from t group by sym",
	"select sum(x) + weights[`a] from t group by sym",
	"select sum(x) + common[`a] from t group by sym",
	"select sum(x) from t group by sym cgroup by x order by x",
	"select sym, mavg(x, window), x + k, label from t context by sym csort x",
	"select moving(f, x, window + 1), cumsum(w) from t context by sym having sum(x) > k",
	"select x, x + k, sum(x) from t group by interval(x, window, 'null')",
	"select interval(x, window, 'prev') as bucket, max(x) + k from t group by interval(x, window, 'prev')",
	"select last(x) + k from t pivot by sym, x",
	"select sum(x + k) over (partition by sym order by x) from t",
	"select x, y + k from lj(t, other, `sym) where y > w",
	"select a.x, b.y from t a join other b on a.sym = b.sym and b.y > k",
	"select * from t where x > (select avg(y) + k from other)",
	"select x, (select sum(y * x) + k from other where other.sym = t.sym) as total from t",
	"select * from t where sym in (exec sym from other where y > k), x > any(list)",
	"select sum(z) from (select x + k as z from t) group by z > 3",
	"with u as (exec x + k from t) select * from u union all select y from other",
	"select _$column, _$$columns from t where _$column != NULL",
	"select max(_$column) from t group by _$$columns",
	"select case when x > k then label when x in list then `listed else sym end from t",
	"case when k > 2 then f(k) else list end",
	"exec y from other where sym = label",
	"select list(x) from t",
	"select sum abs x, w - 1 from t",
	"select each(v -> v + k, x) from t",
	"insert into t values(label, k + size(list))",
	"insert into other values(label, f(k) + kk)",
	"insert into t (x, sym) values(k * 2, `b), (window, label)",
	"update t set x = x + k where sym = label",
	"update t set x = cumsum(x) % (window + 5) context by sym",
	"delete from t where x = k + 1",
	"eval(<select x + k from t where f(x) > 0>)",
	"eval(<k + f(list)>)",
	"t[<x > k and w != 1>]",
}

var stateChanges = []string{
	"k = 1", "k = 3", "k = 3l", "k = 2.5", "k = NULL", "k = `a", "k = 1 2 3 4", "undef(`k)", "kk = 1", "undef(`kk)",
	"window = 2", "window = 3", "label = `a", "label = `b", "e = 10", "undef(`e)",
	"list = 1 2", "list = 1.0 2.0", "list.append!(4)", "list[0] = 5", "list = 1:2", "list = til(300)", "list = (1, 2)", "list = abs",
	"w = 1", "w = 2", "undef(`w)", "w = neg", "weights[`a] = weights[`a] + 1", "common[`a] = common[`a] + 1",
	"def f(x): x + 1", "def f(x): sum(x)", "defg f(x): max(x)", "def f(x): g(x)", "def f(x): rand(100, 1)[0]", "undef(`f, DEF)",
	"f = sum", "f = add{k}", "f = x -> x * 2", "undef(`f)", "def g(x): first(x)", "defg g(x): min(x)", "def COUNT(x): 7", "undef(`COUNT, DEF)",
	"column = `x", "column = `sym", "columns = `sym`x", "columns[0] = `x",
	"t = table(`a`b`a`b as sym, 1 2 3 4 as x)", "t = table(symbol(`a`b`c) as sym, 1.5 2.5 NULL as x)", "t = table(3 1 2 as X, `b`b`a as sym)",
	"t = select * from t where false", "update t set w = 5", "update t set k = 2", "update t set f = 1", "update t set max = 1", "t.rename!(`x, `z)",
	"t.replaceColumn!(`x, long(t.x))", "other = table(`b`a as sym, 7 1 as y, 1 2 as x)", "insert into other values(`c, 9)",
	"undef(`t); share table(`a`a as sym, 5 6 as x) as t", "undef(`t, SHARED)", "share table(1 2 as a) as w", "undef(`w, SHARED)",
}

const initialState = `
t = table(["a", "b", "a", "b"] as sym, 1 2 3 4 as x)
other = keyedTable("sym", ["a", "b"] as sym, 2 5 as y)
k, w, window, label, list, column, columns = 2, 0, 2, "a", 1 3, "x", ["sym"]
weights = dict(["a", "b"], 1 2)
def f(x): x * 2
def g(x): max(x)
`

// describeResult formats a value with its types, or an error.
func describeResult(x value.Value, err error) string {
	if err != nil {
		return "error: " + err.Error()
	}
	if t := x.Table(); t != nil {
		return fmt.Sprint(t.Schema(), "\n", x)
	}
	return fmt.Sprint(value.Describe(x), "\n", x)
}

func parseStatements(t *testing.T, text string) []lang.Stmt {
	script, err := lang.Parse(&lang.Source{Name: "test", Text: text})
	if err != nil {
		t.Fatal(err)
	}
	return script.Stmts
}

// findRelevantChanges returns the changes that share a name with a statement.
func findRelevantChanges(statement string) []string {
	words := regexp.MustCompile(`[A-Za-z]+`)
	names := words.FindAllString(statement, -1)
	return slices.DeleteFunc(slices.Clone(stateChanges), func(change string) bool {
		return !slices.ContainsFunc(words.FindAllString(change, -1), func(word string) bool { return slices.Contains(names, word) })
	})
}

// compareWithFreshCompilation executes a statement through one cache site in one session, and
// without any cache in another, between random changes. It returns how many executions succeeded.
func compareWithFreshCompilation(t *testing.T, statement string, seed uint64) (successCount int) {
	var threads [2]*interp.Thread
	for i := range threads {
		threads[i] = doshtest.NewHost(interp.Sandbox{}).NewSession(nil).NewThread(context.Background())
	}
	cached, fresh := threads[0], threads[1]
	var history []string
	applyChange := func(script string) {
		history = append(history, script)
		stmts := parseStatements(t, script)
		for _, th := range threads {
			_, _ = th.Exec(stmts, nil) // a change that does not fit the state fails in both sessions
			th.SetClock(time.Unix(int64(len(history)), 0))
		}
	}
	e := parseStatements(t, statement)[0].(*lang.ExprStmt).X
	code, site := &interp.Code{Expr: e}, &interp.CacheSite{Root: e}
	random, changes := rand.New(rand.NewPCG(seed, 0)), findRelevantChanges(statement)
	applyChange(`syncDict(["a"], [1], "common")` + initialState)
	for range 30 {
		var actual, expected string
		for range 1 + random.IntN(3) {
			if sql, isSQL := e.(lang.SQL); isSQL && seed%2 == 0 {
				actual = describeResult(query.Run(cached, &interp.Statement{SQL: sql, Site: site}, cached.Session))
				expected = describeResult(query.Run(fresh, sql, fresh.Session))
			} else {
				actual, expected = describeResult(cached.EvalCode(code)), describeResult(fresh.Eval(e, fresh.Session))
			}
			for _, name := range []string{"t", "other", "list"} {
				actualValue, _ := cached.Resolve(name, cached.Session)
				expectedValue, _ := fresh.Resolve(name, fresh.Session)
				actual, expected = fmt.Sprint(actual, "\n", actualValue), fmt.Sprint(expected, "\n", expectedValue)
			}
			if actual != expected {
				t.Fatalf("%s\nseed %d, after %q\ncached: %s\nfresh: %s", statement, seed, history, actual, expected)
			}
		}
		if !strings.HasPrefix(expected, "error") {
			successCount++
		} else if random.IntN(2) == 0 {
			applyChange(initialState)
		}
		applyChange(changes[random.IntN(len(changes))])
	}
	return successCount
}

func TestCachedStatementEqualsFreshCompilation(t *testing.T) {
	for i, statement := range cachedStatements {
		successCount := 0
		for seed := range 4 {
			successCount += compareWithFreshCompilation(t, statement, uint64(i*4+seed))
		}
		if successCount == 0 {
			t.Errorf("%s never succeeded, so no results were compared", statement)
		}
	}
}

func TestRepeatedStatementIsNotRecompiled(t *testing.T) {
	s := newSession(t)
	s.Run(initialState)
	for _, statement := range []string{
		"insert into t values(label, k * 2 + 1)", "select x * k from t where x > k + 1", "update t set x = x * 1 where x > k * 1",
		"select sum(x * k) from t group by sym", "select mavg(x, window) from t context by sym", "select _$column + 1 from t where x > k + 1",
	} {
		sql := parseStatements(t, statement)[0].(*lang.ExprStmt).X.(lang.SQL)
		countAllocations := func(stmt lang.SQL) float64 {
			return testing.AllocsPerRun(20, func() {
				if _, err := query.Run(s.th, stmt, s.th.Session); err != nil {
					t.Fatal(err)
				}
			})
		}
		const compilationAllocations = 10 // the least that one expression needs
		if fresh, cached := countAllocations(sql), countAllocations(&interp.Statement{SQL: sql, Site: &interp.CacheSite{Root: sql}}); cached > fresh-compilationAllocations {
			t.Errorf("%s makes %v allocations with a cache and %v without", statement, cached, fresh)
		}
	}
}

// TestInsertOfScalarsEqualsInsertOfVectors compares the path for one row of scalars with the general one.
func TestInsertOfScalarsEqualsInsertOfVectors(t *testing.T) {
	s := newSession(t)
	values := []string{"true", "'a'", "1h", "2", "int(NULL)", "3l", "1.5f", "2.5", "double(NULL)", "`a", "''", "2024.01.02",
		"2024.01.02T03:04:05.006", "decimal32(1.25, 2)", "decimal128(1.25, 2)", "int128('" + strings.Repeat("1", 32) + "')", "blob('b')"}
	for _, typeName := range []string{"BOOL", "CHAR", "SHORT", "INT", "LONG", "FLOAT", "DOUBLE", "STRING", "SYMBOL", "DATE", "TIMESTAMP",
		"DECIMAL32(2)", "DECIMAL32(1)", "DECIMAL128(2)", "INT128", "BLOB"} {
		for _, x := range values {
			insertTwice := func(row string) string {
				return describeResult(s.Run(fmt.Sprintf(`t = table(1:0, ["id", "x"], [INT, %s])
					for (i in 0:2) { before = t.copy(); try { insert into t values(%s) } catch (failure) {} }
					unionAll(t, before)`, typeName, row)), nil)
			}
			if actual, expected := insertTwice("i, "+x), insertTwice("[i], ["+x+"]"); actual != expected {
				t.Errorf("%s into %s: actual %s, expected %s", x, typeName, actual, expected)
			}
		}
	}
}

func TestCacheKeepsNoVariableAlive(t *testing.T) {
	s := newSession(t)
	s.Run(initialState + `
		def runQueries(t, large) {
			few, search = large[0:3], find{large}
			select x + large[0] from t where x in large
			select sum(x in large) from t group by sym
			select sum(x in few) from t group by sym
			select sum(search(x)) from t group by sym
			select * from t where x in (exec x from table(large as x))
			t[<x in large>]
			return eval(<exec max(x) from table(large as x)>)
		}`)
	large := value.RowRange(0, 10000)
	elements := weak.Make(&large[0])
	s.th.Session.SetVariable("large", value.Of(value.Int, large).Value())
	s.Run("for (i in 0:4) runQueries(t, large)\nundef(`large)")
	if runtime.GC(); elements.Value() != nil {
		t.Error("the vector is still reachable after undef")
	}
	s.Run("runQueries(t, 1 2 3)")
}
