package web

import (
	"bufio"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/dosh-db/dosh/internal/core"
	"github.com/dosh-db/dosh/runtime/value"
)

const (
	createTrades      = "createOrcaStreamTable(\"trades\", `time`sym`price`id, [TIMESTAMP, SYMBOL, DOUBLE, LONG])"
	appendTradesRoute = "POST /api/tables/trades/rows"
	csvHeader         = "time,sym,price,id\n"

	csvWithHeader, csvWithoutHeader, jsonLines = "text/csv", "text/csv; header=absent", "application/jsonl"
)

func (f *fixture) newKeyedRequest(key string, id int) *http.Request {
	return f.newRequest(appendTradesRoute, fmt.Sprintf(",A,1,%d\n,B,2,%[1]d\n", id), "Content-Type", csvWithoutHeader, "Idempotency-Key", key)
}

func TestEachFormatGivesTheSameRows(t *testing.T) {
	for name, c := range map[string]struct{ contentType, body string }{
		"csv":       {csvWithHeader, csvHeader + "2024.01.02T03:04:05.006,\"a,\"\"b\",1.5,9007199254740993\n,,,-1\n"},
		"reordered": {csvWithHeader + "; charset=UTF-8", "\ufeff\r\nID, price,sym,time\r\n9007199254740993,1.5,\"a,\"\"b\",2024-01-02 03:04:05.006\r\n-1,,,"},
		"no header": {csvWithoutHeader, "2024-01-02T03:04:05.006,\"a,\"\"b\",1.5,9007199254740993\n,,,-1\n"},
		"lines":     {jsonLines, `{"id":9007199254740993,"sym":"a,\"b","price":1.5,"time":1704164645006}` + "\n" + `{"id":-1,"price":null}`},
		"case":      {jsonLines, "\ufeff" + `{"ID":1,"id":9007199254740993,"Sym":"a,\"b","price":1.5,"time":1704164645.006}` + "\r\n" + `{"id":-1,"Id":2,"price":NaN}`},
		"array":     {"application/json", `[{"id":"9007199254740993","sym":"a,\"b","price":1.5,"time":"2024.01.02 03:04:05.006"},{"id":-1}]`},
	} {
		t.Run(name, func(t *testing.T) {
			f := startServerWithScript(t, createTrades)
			f.sendRequest(appendTradesRoute, c.body, "Content-Type", c.contentType).assertResponse(200, `{"appended":2,"duplicate":false}`)
			f.sendRequest("POST /api/query?format=csv", "orca_table.trades").
				assertResponse(200, csvHeader+"2024-01-02 03:04:05.006,\"a,\"\"b\",1.5,9007199254740993\n,,,-1\n")
		})
	}
}

func TestInvalidRowsAppendNothing(t *testing.T) {
	f := startServerWithScript(t, createTrades)
	const validRow = "2024.01.02T03:04:05.006,A,1,1\n"
	for _, c := range []struct {
		contentType, body string
		line, column      int
		message           string
	}{
		{csvWithHeader, csvHeader + validRow + ",B,abc,2\n", 3, 3, "not a valid DOUBLE"},
		{csvWithHeader, "id,price,sym,time\n1,1,A,\n2.5,1,B,\n", 3, 1, "not a valid LONG"},
		{csvWithHeader, csvHeader + validRow + ",B,1,99999999999999999999\n", 3, 4, "LONG"},
		{csvWithHeader, csvHeader + validRow + ",B,1,2,3\n", 3, 5, "cells"},
		{csvWithHeader, csvHeader + validRow + ",B", 3, 3, "cells"},
		{csvWithHeader, csvHeader + ",B,1,2,3\n" + validRow, 2, 0, "4 columns"},
		{csvWithHeader, csvHeader + validRow + ",\"B,1,2\n", 3, 2, "quot"},
		{csvWithHeader, csvHeader + validRow + ",\xff,1,2\n", 3, 2, "UTF-8"},
		{csvWithHeader, validRow + validRow, 1, 1, "header=absent"},
		{csvWithHeader, "time,sym,price\n", 1, 0, "lacks the column id"},
		{csvWithHeader, "time,sym,price,id,SYM\n", 1, 5, "twice"},
		{csvWithHeader, "", 1, 0, "expected a header"},
		{csvWithoutHeader, csvHeader + validRow, 1, 1, "not a valid TIMESTAMP; nothing"},
		{jsonLines, `{"id":1}` + "\n" + `{"id":1.5}`, 2, 0, "column id"},
		{jsonLines, `{"id":1}` + "\n" + `{"id":2,"prise":1}`, 2, 0, `no column "prise"`},
		{jsonLines, `{"id":1}` + "\n" + `{"id":2,}`, 2, 9, "invalid JSON"},
		{jsonLines, `{"id":1}` + "\n" + `{"id":2,"price":1`, 2, 1, "the text ends"},
		{jsonLines, `{"id":1}` + "\n7", 2, 0, "object"},
	} {
		actual := decodeJSON[errorResponse](f.sendRequest(appendTradesRoute, c.body, "Content-Type", c.contentType, "Idempotency-Key", "k").assertResponse(400, "nothing was appended"))
		if actual.Line != c.line || actual.Column != c.column || !strings.Contains(actual.Message, c.message) {
			t.Errorf("%q: actual %+v, expected line %d, column %d and %q", c.body, actual, c.line, c.column, c.message)
		}
	}
	f.sendRequest(appendTradesRoute, validRow).assertResponse(415, "text/csv")
	f.sendRequest(appendTradesRoute, validRow, "Content-Type", "text/csv; charset=gbk").assertResponse(415, "utf-8")
	f.sendRequest(appendTradesRoute, validRow, "Content-Type", csvWithoutHeader, "Content-Encoding", "gzip").assertResponse(415, "gzip")
	f.sendRequest(appendTradesRoute+"?key=1", validRow, "Content-Type", csvWithoutHeader).assertResponse(400, "no parameters")
	f.sendRequest("POST /api/tables/trade/rows", validRow, "Content-Type", csvWithoutHeader).assertResponse(404, "default.orca_table.trades")
	f.doRequest(f.newKeyedRequest(strings.Repeat("k", maxKeyBytes+1), 1)).assertResponse(400, "Idempotency-Key")
	f.AssertResult("size(orca_table.trades)", "0")
	f.doRequest(f.newKeyedRequest("k", 1)).assertResponse(200, `"appended":2`) // the rejected requests did not consume the key
}

func TestBodyLimits(t *testing.T) {
	f := startServerWithScript(t, createTrades)
	// sendTruncated sends a request whose body is shorter than its Content-Length.
	sendTruncated := func(length int, body string) int {
		socket, err := net.Dial("tcp", strings.TrimPrefix(f.url, "http://"))
		if err != nil {
			t.Fatal(err)
		}
		defer socket.Close()
		fmt.Fprintf(socket, "%s HTTP/1.1\r\nHost: localhost\r\nAuthorization: %s\r\nContent-Type: %s\r\nContent-Length: %d\r\n\r\n%s",
			appendTradesRoute, f.newRequest(appendTradesRoute, "").Header.Get("Authorization"), csvWithoutHeader, length, body)
		if body != "" {
			_ = socket.(*net.TCPConn).CloseWrite()
		}
		response, err := http.ReadResponse(bufio.NewReader(socket), nil)
		if err != nil {
			t.Fatal(err)
		}
		return response.StatusCode
	}
	if actual := sendTruncated(maxRowsBodyBytes+1, ""); actual != 413 {
		t.Errorf("expected 413 before an oversized body is sent, actual %d", actual)
	}
	if actual := sendTruncated(100, ",A,1,1\n"); actual == 200 {
		t.Error("a truncated body was accepted")
	}
	f.AssertResult("size(orca_table.trades)", "0")

	chunked := f.newRequest("POST /api/query", strings.Repeat(" ", maxScriptBodyBytes+1))
	chunked.ContentLength = -1
	f.doRequest(chunked).assertResponse(413, "1.0 MiB")

	f.Run(`createOrcaStreamTable("wide", "c" + string(1..1000), take(INT, 1000))`)
	f.sendRequest("POST /api/tables/wide/rows", strings.Repeat("{}\n", 40_000), "Content-Type", jsonLines).assertResponse(400, "nulls included")
}

func TestKeyedAndClassicTables(t *testing.T) {
	f := startServerWithScript(t, "share keyedStreamTable(`id, 1:0, `id`at, [INT, TIMESTAMP]) as ticks\nsetStreamTableTimestamp(ticks, `at)\nshare table(1 2 as x) as plain")
	for _, expected := range []string{`{"appended":2,"duplicate":false}`, `{"appended":0,"duplicate":true}`} {
		f.sendRequest("POST /api/tables/ticks/rows", "id\n1\n2\n1\n", "Content-Type", csvWithHeader, "Idempotency-Key", "k").assertResponse(200, expected)
	}
	f.AssertResult("exec id from ticks where isValid(ticks.at)", "[1,2]")
	f.sendRequest("GET /api/tables/ticks/tail", "").assertResponse(200, `"cells":["1","2"]`)
	f.sendRequest("POST /api/tables/plain/rows", "x\n1\n", "Content-Type", csvWithHeader).assertResponse(404, "not a stream table")
}

func TestConcurrentRetriesAppendOnce(t *testing.T) {
	f := startServerWithScript(t, createTrades)
	var clients sync.WaitGroup
	for range 8 {
		clients.Go(func() {
			for id := range 50 {
				if result, err := f.tryRequest(f.newKeyedRequest(strconv.Itoa(id), id)); err != nil || result.StatusCode != 200 {
					t.Error(result.body, err)
				}
			}
		})
	}
	clients.Wait()
	f.doRequest(f.newKeyedRequest("7", 8)).assertResponse(422, "a different body")
	f.AssertResult("eqObj(exec id from orca_table.trades, long((0..99) / 2))", "true")
}

func TestOldKeysAreDeleted(t *testing.T) {
	const retainCount, sent = 20, 100
	options := core.Options{Dir: t.TempDir()}
	var f *fixture
	for id := range sent {
		if id%35 == 0 {
			if f != nil {
				f.stop()
			}
			f = startServer(t, options)
			f.handler.keys.retainCount = retainCount
			f.Run(createTrades)
		}
		f.doRequest(f.newKeyedRequest(strconv.Itoa(id), id)).assertResponse(200, `"duplicate":false`)
		oldest := max(0, id-retainCount+1)
		f.doRequest(f.newKeyedRequest(strconv.Itoa(oldest), oldest)).assertResponse(200, `"duplicate":true`)
		if table, _ := f.runtime.Broker.ResolveSource("", "trades"); len(table.Stored.WriterOffsets()) > retainCount+retainCount/10 {
			t.Fatalf("%d keys are retained", len(table.Stored.WriterOffsets()))
		}
	}
	f.doRequest(f.newKeyedRequest("0", 0)).assertResponse(200, `"duplicate":false`)
}

const childDataDirVariable = "DOSH_WEB_TEST_DATA_DIR"

// TestRetriesAcrossKills retries the request that a killed server did not answer, and the last one that it did. The
// server is a child process that runs this test.
func TestRetriesAcrossKills(t *testing.T) {
	if dir := os.Getenv(childDataDirVariable); dir != "" {
		f := startServer(t, core.Options{Dir: dir})
		f.Run(createTrades)
		fmt.Println(f.url)
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	dir, next, random := t.TempDir(), 0, rand.New(rand.NewPCG(1, 2))
	for range 5 {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestRetriesAcrossKills$")
		child.Env = append(os.Environ(), childDataDirVariable+"="+dir)
		_, _ = child.StdinPipe()
		out, _ := child.StdoutPipe()
		if err := child.Start(); err != nil {
			t.Fatal(err)
		}
		f := &fixture{TB: t}
		if _, err := fmt.Fscanln(out, &f.url); err != nil {
			t.Fatal(err)
		}
		if next > 0 {
			f.doRequest(f.newKeyedRequest(strconv.Itoa(next-1), next-1)).assertResponse(200, `"duplicate":true`)
		}
		for killAt := next + 20; ; next++ {
			if next == killAt {
				time.AfterFunc(time.Duration(random.IntN(5000))*time.Microsecond, func() { _ = child.Process.Kill() })
			}
			result, err := f.tryRequest(f.newKeyedRequest(strconv.Itoa(next), next))
			if err != nil {
				break
			}
			result.assertResponse(200)
		}
		_ = child.Wait()
	}
	f := startServer(t, core.Options{Dir: dir})
	f.doRequest(f.newKeyedRequest(strconv.Itoa(next), next)).assertResponse(200)
	f.AssertResult(fmt.Sprintf("eqObj(exec id from orca_table.trades, long((0..%d) / 2))", 2*next+1), "true")
}

func FuzzRows(f *testing.F) {
	f.Add(csvWithHeader, csvHeader+",A,1,2\n")
	f.Add(csvWithoutHeader, "2024.01.02T03:04:05,\"A\",1,2")
	f.Add(jsonLines, `{"id":1,"sym":"A"}`)
	schema := value.Schema{Names: strings.Split("time,sym,price,id", ","), Types: []value.Type{value.Timestamp, value.Symbol, value.Double, value.Long}}
	f.Fuzz(func(t *testing.T, contentType, body string) {
		parse, err := selectParser(contentType)
		if err != nil {
			return
		}
		if rows, err := parse(t.Context(), []byte(body), schema); err == nil && !rows.Schema().Equal(schema) {
			t.Errorf("unexpected schema %s", rows.Schema())
		}
	})
}

// BenchmarkIngest appends over loopback to a table on disk, with a new idempotency key for each request.
func BenchmarkIngest(b *testing.B) {
	for _, format := range []struct{ name, contentType, row string }{
		{"csv", csvWithoutHeader, "2024-01-02 09:30:%02d.%03d,S%d,%.2f,%d\n"},
		{"jsonl", jsonLines, `{"time":"2024-01-02 09:30:%02d.%03d","sym":"S%d","price":%.2f,"id":%d}` + "\n"},
	} {
		for _, rows := range []int{1, 1000, 100_000} {
			b.Run(fmt.Sprintf("%s/%d", format.name, rows), func(b *testing.B) {
				f := startServer(b, core.Options{Dir: b.TempDir()})
				f.Run(createTrades)
				var body strings.Builder
				for i := range rows {
					fmt.Fprintf(&body, format.row, i/1000%60, i%1000, i%100, 100+float64(i%977)/100, i)
				}
				b.SetBytes(int64(body.Len()))
				for i := 0; b.Loop(); i++ {
					f.sendRequest(appendTradesRoute, body.String(), "Content-Type", format.contentType, "Idempotency-Key", strconv.Itoa(i)).assertResponse(200)
				}
				b.ReportMetric(float64(rows*b.N)/b.Elapsed().Seconds(), "rows/s")
			})
		}
	}
}

func TestCSVFormulaEscapesRoundTrip(t *testing.T) {
	f := startServerWithScript(t, createTrades)
	const body = csvHeader + ",'=1+1,1,1\n,'tis,2,2\n"
	f.sendRequest(appendTradesRoute, body, "Content-Type", csvWithHeader).assertResponse(200)
	f.sendRequest("POST /api/query?format=csv", "orca_table.trades").assertResponse(200, body)
	f.sendRequest(appendTradesRoute, body, "Content-Type", csvWithHeader+"; escapeFormulas=false").assertResponse(200)
	f.sendRequest("POST /api/query", "exec sym from orca_table.trades").assertResponse(200, `["=1+1","'tis","'=1+1","'tis"]`)
}

func TestCSVAppendGuessesNoFooterOrColumnOrder(t *testing.T) {
	f := startServerWithScript(t, createTrades)
	f.sendRequest(appendTradesRoute, csvHeader+",A,1,1\nEnd of report\n", "Content-Type", csvWithHeader).assertResponse(400, "line 3")
	f.sendRequest(appendTradesRoute, "time,sym,id,px\n,A,1,1\n", "Content-Type", csvWithHeader).assertResponse(400, "the table has no column")
}
