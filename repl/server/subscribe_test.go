package server

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/dosh-db/dosh/internal/core"
	"github.com/dosh-db/dosh/internal/testutil"
	"github.com/dosh-db/dosh/repl/server/internal/wire"
	"github.com/dosh-db/dosh/runtime/value"
)

// Half the connections use a classic table, and half a graph's source and sink. Each must receive every writer's rows
// once and in order.
func TestManyConnectionsAppendAndSubscribeTogether(t *testing.T) {
	t.Parallel()
	const connections, appends, rowsEach = 200, 5, 4
	const total = connections / 2 * appends * rowsEach
	f := startServerWith(t, core.Options{Dir: t.TempDir()}, Options{})
	f.scripts(f.dial(nil)).Run(`share streamTable(0:0, ["writer", "n"], [INT, INT]) as classic
		createCatalog("c"); use catalog c
		createOrcaStreamTable("output", ["writer", "n"], [INT, INT])
		g = createStreamGraph("g"); g.source("input", ["writer", "n"], [INT, INT]).map(t -> t).sink("output"); g.submit()`)
	var clients sync.WaitGroup
	for writer := range connections {
		table, add := "classic", "tableInsert{classic}"
		if writer%2 == 1 {
			table, add = "c.orca_table.output", `appendOrcaStreamTable{"c.orca_table.input"}`
		}
		received, next, complete := int64(0), make([]int32, connections), make(chan struct{})
		c := f.dial(func(m wire.Message) {
			if !m.Value.IsTuple() {
				return
			}
			writers, numbers := value.Data[int32](m.Value.Vector().At(0).Vector()), value.Data[int32](m.Value.Vector().At(1).Vector())
			for i, from := range writers {
				if numbers[i] != next[from] {
					t.Errorf("%s: writer %d: actual row %d, expected row %d", table, from, numbers[i], next[from])
				}
				next[from] = numbers[i] + 1
			}
			if received += int64(len(writers)); m.LastOffset != received-1 {
				t.Errorf("%s: offset %d after %d rows", table, m.LastOffset, received)
			} else if received == total {
				close(complete)
			}
		})
		clients.Go(func() {
			for i := range appends {
				if i == writer%appends { // some subscribe before the first rows, and some catch up
					if _, err := c.Call(f.ctx, "publishTable", subscribeArgs(table, 0)...); err != nil {
						t.Error(err)
					}
				}
				rows := value.TableOf([]string{"writer", "n"},
					[]*value.Vector{value.Repeat(value.NewInt(writer), rowsEach), value.Of(value.Int, value.RowRange(i*rowsEach, (i+1)*rowsEach))})
				if _, err := c.Call(f.ctx, add, rows.Value()); err != nil {
					t.Error(err)
				}
			}
			select {
			case <-complete:
			case <-f.ctx.Done():
				t.Errorf("connection %d did not receive all rows", writer)
			}
		})
	}
	clients.Wait()
}

func TestSlowSubscriberBlocksNoWriterAndLosesNoRows(t *testing.T) {
	t.Parallel()
	const rows = 3_000_000 // exceeds the socket buffers
	f := startServer(t, Options{})
	caughtUp := make(chan struct{})
	slow, fast := f.dialAdmin(), f.dial(func(m wire.Message) {
		if m.LastOffset == rows-1 {
			close(caughtUp)
		}
	})
	f.scripts(fast).Run("share streamTable(0:0, [`n], [LONG]) as t")
	slow.roundTrip(callRequest("publishTable", subscribeArgs("t", -1)...), "")
	_, err := fast.Call(f.ctx, "publishTable", subscribeArgs("t", -1)...)
	testutil.RequireNoError(t, err)
	f.scripts(f.dial(nil)).AssertResult(fmt.Sprintf("for (i in 0:30) t.tableInsert(long(i * 100000 + 0..99999)); size(t) == %d", rows), "true")
	<-caughtUp

	slow.assertReply("") // the schema
	for next := int64(0); next < rows; {
		for _, n := range slow.assertReply("").Vector().At(0).Vector().Longs() {
			if n != next {
				t.Fatalf("actual row %d, expected %d", n, next)
			}
			next++
		}
	}
}

func TestStalledSubscriberIsDisconnected(t *testing.T) {
	t.Parallel()
	f := startServer(t, Options{StallTimeout: 200 * time.Millisecond})
	observer, stalled := f.dial(nil), f.dialAdmin()
	stalled.roundTrip(scriptRequest("share streamTable(0:0, [`n], [LONG]) as t"), "")
	stalled.roundTrip(callRequest("publishTable", subscribeArgs("t", -1)...), "")
	// This script runs until the connection ends.
	stalled.send(scriptRequest("do { sleep(10) } while (true)"))
	f.scripts(observer).WaitUntil("size(getConsoleJobs()) == 2")
	f.scripts(observer).Run("t.tableInsert(long(1..5000000))")
	f.scripts(observer).WaitUntil("size(getConsoleJobs()) == 1")
}

func TestSubscriptionValidationAndStop(t *testing.T) {
	t.Parallel()
	f := startServer(t, Options{})
	p, other := f.dialAdmin(), f.dialAdmin()
	p.roundTrip(scriptRequest("share streamTable([1] as n) as t; share table([1] as n) as plain"), "")
	p.roundTrip(callRequest("publishTable", subscribeArgs("plain", 0)...), "not a stream table")
	p.roundTrip(callRequest("publishTable", subscribeArgs("t", -2)...), "offset")
	p.roundTrip(callRequest("publishTable", append(subscribeArgs("t", 0), value.Zeros(value.Int, 1).Value())...), "no filter column")
	p.roundTrip(callRequest("publishTable", value.NewString("localhost"), value.NewInt(9), value.NewString("t")), "does not connect to subscribers")

	topic := p.roundTrip(callRequest("getSubscriptionTopic", value.NewString("t"), value.NewString("test")), "").Vector().At(0).Text()
	p.roundTrip(callRequest("publishTable", subscribeArgs("t", -1)...), "")
	if m, err := wire.ReadMessage(p.in, 1<<20); err != nil || m.Text != topic || m.Value.Table().Len() != 0 {
		t.Errorf("actual %+v, %v; expected the schema of %s", m, err, topic)
	}
	other.roundTrip(callRequest("stopPublishTable", subscribeArgs("t", 0)[:4]...), "")
	if got := p.roundTrip(scriptRequest("t.tableInsert(2); sleep(50); 7"), ""); got.Long() != 7 {
		t.Errorf("received %s after the subscription was stopped", got)
	}
}

// BenchmarkIngest appends batches of ticks to a table on disk, waiting for each reply.
func BenchmarkIngest(b *testing.B) {
	for _, size := range []int{1, 100, 10_000} {
		for _, symbols := range []string{"symbol", "string"} {
			b.Run(fmt.Sprintf("%s/%d", symbols, size), func(b *testing.B) {
				f := startServerWith(b, core.Options{Dir: b.TempDir()}, Options{})
				c := f.dial(nil)
				batch, err := c.Run(f.ctx, fmt.Sprintf(`createCatalog("c"); use catalog c
					createOrcaStreamTable("ticks", ["time", "sym", "price", "qty"], [TIMESTAMP, SYMBOL, DOUBLE, LONG]); n = %d
					table(now() + 1..n as time, %s("S" + string(rand(1000, n))) as sym, rand(100.0, n) as price, long(rand(1000, n)) as qty)`, size, symbols))
				testutil.RequireNoError(b, err)
				for b.Loop() {
					_, err := c.Call(f.ctx, "appendOrcaStreamTable", value.NewString("ticks"), batch)
					testutil.RequireNoError(b, err)
				}
				b.ReportMetric(float64(b.N*size)/b.Elapsed().Seconds(), "rows/s")
				f.scripts(c).AssertResult("size(orca_table.ticks)", fmt.Sprint(b.N*size))
			})
		}
	}
}
