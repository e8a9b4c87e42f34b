package database_test

import "testing"

func benchmarkScript(b *testing.B, script string) {
	f := openOnDisk(b)
	f.Run(`n = 2000000
		t = table(2024.01.01T00:00:00.000 + (1..n) * 86l as ts, rand(symbol("S" + string(1..1000)), n) as sym, round(rand(100.0, n), 2) as price, rand(1000, n) as qty)
		db = database("dfs://db", COMPO, [database(, VALUE, [2024.01.01]), database(, HASH, [SYMBOL, 4])])
		pt = db.createPartitionedTable(t, "t", ["ts", "sym"]).append!(t)`)
	for b.Loop() {
		f.Run(script)
	}
}

func BenchmarkAppendTwoMillion(b *testing.B) { benchmarkScript(b, "pt.append!(t)") }
func BenchmarkAppendTen(b *testing.B)        { benchmarkScript(b, "pt.append!(t[0:10])") }
func BenchmarkGroupTwoMillion(b *testing.B) {
	benchmarkScript(b, "select wavg(price, qty) from pt group by sym")
}
