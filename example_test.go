package dosh_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/dosh-db/dosh"
)

func must[T any](x T, err error) T {
	if err != nil {
		log.Fatal(dosh.Report(err))
	}
	return x
}

const barsScript = `
g = createStreamGraph("bars")
g.source("ticks", ["time", "sym", "qty"], [TIMESTAMP, SYMBOL, LONG])
 .timeSeriesEngine(60000, 60000, <[sum(qty) as volume]>, "time", keyColumn="sym")
 .sink("minutes")
g.submit()`

// A graph and its open windows outlive the process that defined them.
func Example() {
	ctx, dir := context.Background(), must(os.MkdirTemp("", "dosh"))
	defer os.RemoveAll(dir)
	marketOpen := time.Date(2026, 3, 2, 9, 30, 0, 0, time.UTC)
	tick := func(rt *dosh.Runtime, after time.Duration, qty int) {
		ticks := must(rt.Stream(ctx, "ticks"))
		must(0, ticks.Append(dosh.Col("time", []time.Time{marketOpen.Add(after)}), dosh.Col("sym", []string{"ACME"}), dosh.Col("qty", []int{qty})))
	}

	rt := must(dosh.Open(dosh.Options{Dir: dir}))
	must(rt.Eval(ctx, barsScript))
	tick(rt, 5*time.Second, 100)
	must(0, rt.Close())

	rt = must(dosh.Open(dosh.Options{Dir: dir}))
	defer rt.Close()
	tick(rt, 40*time.Second, 20)
	tick(rt, 70*time.Second, 3)
	minutes := must(rt.Eval(ctx, "select * from orca_table.minutes")).Table()
	fmt.Println(must(dosh.ColumnOf[time.Time](minutes, "time")), must(dosh.ColumnOf[int](minutes, "volume")))
	// Output: [2026-03-02 09:31:00 +0000 UTC] [120]
}

func ExampleSession_Set() {
	ctx, rt := context.Background(), must(dosh.Open(dosh.Options{Memory: true}))
	defer rt.Close()

	must(0, rt.Set(ctx, "prices", dosh.Vector([]float64{10, 11, 15})))
	fmt.Println(must(dosh.As[float64](must(rt.Eval(ctx, "avg(prices)")))))
	fmt.Println(must(dosh.AsSlice[float64](must(rt.Eval(ctx, "deltas(prices)")))))
	// Output:
	// 12
	// [NaN 1 4]
}

func ExampleFunc1() {
	fahrenheit := dosh.Func1("fahrenheit", func(celsius float64) (float64, error) { return celsius*9/5 + 32, nil })
	rt := must(dosh.Open(dosh.Options{Memory: true, Functions: []dosh.Function{fahrenheit}}))
	defer rt.Close()

	fmt.Println(must(rt.Eval(context.Background(), "fahrenheit([0, NULL, 100])")))
	// Output: [32,,212]
}

func ExampleStream_Subscribe() {
	ctx, rt := context.Background(), must(dosh.Open(dosh.Options{Memory: true}))
	defer rt.Close()
	must(rt.Eval(ctx, `
		g = createStreamGraph("totals")
		g.source("sales", ["amount"], [INT]).reactiveStateEngine(<cumsum(amount) as total>).sink("running")
		g.submit()`))
	must(0, must(rt.Stream(ctx, "sales")).Append(dosh.Col("amount", []int{5, 7})))

	errStop := errors.New("stopped by the handler")
	err := must(rt.Stream(ctx, "running")).Subscribe(ctx, 0, func(offset int64, rows *dosh.Table) error {
		fmt.Println(offset, must(dosh.ColumnOf[int](rows, "total")))
		return errStop
	})
	fmt.Println(err)
	// Output:
	// 0 [5 12]
	// stopped by the handler
}
