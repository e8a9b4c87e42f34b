package query_test

import (
	"fmt"
	"testing"
)

const benchSetup = `
n = 4000000
names = symbol("S" + string(0..999))
def ticks(n, names): table(2024.01.02T09:30:00.000 + til(n) as time, names[rand(1000, n)] as sym, rand(10000, n) \ 100 as price, long(rand(1000, n)) as qty)
trades, quotes = ticks(n, names), ticks(n, names)
wide = select string(sym) as text, rand(1000000, n) as id, long(rand(1000000, n)) * 1000003 as sparse, price from trades
lookup = table(names as sym, 1..1000 as weight)
small = select top 100 * from trades
keyed = keyedTable("id", 1..1000000 as id, rand(1.0, 1000000) as x)
growing = table(1:0, ["id", "x"], [INT, DOUBLE])
defg spread(x): max(x) - min(x)
`

func BenchmarkQueries(b *testing.B) {
	s := newSession(b)
	s.Run(benchSetup)
	for _, c := range []struct{ name, script string }{
		{"groupby", "select count(*), sum(qty), avg(price), max(price) from trades group by sym"},
		{"groupby-bar", "select first(price), last(price), wavg(price, qty) from trades group by sym, bar(time, 60000)"},
		{"groupby-text", "select avg(price) from wide group by text"},
		{"groupby-many", "select avg(price) from wide group by id"},
		{"groupby-sparse", "select avg(price) from wide group by sparse"},
		{"groupby-defg", "select spread(price) from trades group by sym"},
		{"interval", "select avg(price) from trades group by interval(time, 1s, 'prev')"},
		{"contextby", "select time, sym, price, mavg(price, 50) from trades context by sym"},
		{"contextby-last", "select * from trades context by sym csort time limit -1"},
		{"over", "select sum(qty) over (partition by sym order by time) from trades"},
		{"pivot", "select last(price) from trades pivot by minute(time), sym"},
		{"sort", "select * from trades where qty > 800, price < 90 order by price desc, time"},
		{"top", "select top 10 * from trades order by price desc"},
		{"lj", "select price * weight from lj(trades, lookup, `sym)"},
		{"aj", "select time, sym, price, quotes.price from aj(trades, quotes, `sym`time)"},
		{"wj", "wj(trades, quotes, -10s:0s, <avg(price)>, `sym`time)"},
		{"1000-small", "for (i in 0:1000) select sym, price from small where qty > i"},
		{"1000-grouped", "for (i in 0:1000) select sum(qty) from small group by sym"},
		{"1000-keyed", "for (i in 0:1000) exec x from keyed where id = i"},
		{"1000-updates", "for (i in 0:1000) update keyed set x = x + 1 where id = i"},
		{"1000-inserts", "for (i in 0:1000) insert into growing values(i, 1.5)"},
	} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				s.Run(c.script)
			}
		})
	}
}

// BenchmarkStatements calls a function that holds one statement, with another argument each time.
func BenchmarkStatements(b *testing.B) {
	for _, c := range []struct{ name, statement string }{
		{"insert", "insert into sink values(i, 1.5)"},
		{"insert-computed", "insert into sink values(i + 1, sqrt(i) * 2)"},
		{"select", "select sym, price from t where qty > i % 7"},
		{"select-computed", "select sym, price * qty as amount from t where qty > i % 7, price < 1000"},
		{"aggregate", "exec sum(price * qty) from t"},
		{"groupby", "select sum(qty), avg(price) from t group by sym"},
		{"groupby-variable", "select sum(qty * i) from t group by sym"},
		{"contextby", "select sym, mavg(price, 3) from t context by sym"},
		{"orderby", "select top 3 * from t order by price * qty desc"},
		{"join", "select price * weight from lj(t, weights, `sym)"},
		{"subquery", "select sym from t where price >= (select avg(price) from t)"},
		{"case", "select case when qty > i then 1 else 0 end from t"},
		{"keyed", "exec weight from weights where sym = `S0"},
		{"update", "update t set price = price + 1 where qty = i % 7"},
		{"delete", "delete from t where qty < -i"},
		{"eval", "eval(<select sym, price from t where qty > i % 7>)"},
		{"filter", "t[<qty > i % 7>]"},
	} {
		for _, rowCount := range []int{1, 100} {
			b.Run(fmt.Sprint(c.name, "/", rowCount), func(b *testing.B) {
				s := newSession(b)
				s.Run(fmt.Sprintf(`
					ids = til(%d)
					t = table(symbol("S" + string(ids %% 5)) as sym, ids + 0.5 as price, ids + 5 as qty)
					weights = keyedTable("sym", symbol("S" + string(0..4)) as sym, 1..5 as weight)
					sink = table(1:0, ["id", "x"], [INT, DOUBLE])
					def runStatement(mutable t, weights, mutable sink, i) { %s }`, rowCount, c.statement))
				b.ReportAllocs()
				b.ResetTimer()
				s.Run(fmt.Sprintf("for (i in 0:%d) runStatement(t, weights, sink, i)", b.N))
			})
		}
	}
}
