package web

import (
	"context"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dosh-db/dosh/internal/core"
	"github.com/dosh-db/dosh/repl/server/auth"
	"github.com/dosh-db/dosh/runtime/clock"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

var postPaths = []string{
	"/api/query", "/api/logout", "/api/tables/trades/rows",
	"/api/graphs/bars/start", "/api/graphs/bars/stop", "/api/graphs/bars/checkpoint",
}

func TestEndpointsRequireLogin(t *testing.T) {
	f := startMarketServer(t)
	routes := []string{"GET /metrics", "GET /api/status", "GET /api/tables/trades/tail", "GET /nowhere"}
	for _, path := range postPaths {
		routes = append(routes, "POST "+path)
		f.sendRequest("GET "+path, "").assertResponse(405)
		f.sendRequest("POST "+path, "", "Origin", "http://127.0.0.1:1").assertResponse(403)
	}
	for _, route := range routes {
		if result := f.sendRequest(route, "", "Authorization", "").assertResponse(401); !strings.HasPrefix(result.Header.Get("WWW-Authenticate"), "Basic") {
			t.Errorf("%s sends no Basic challenge", route)
		}
		f.sendRequest(route, "", "Authorization", "", pageHeader, "1").assertResponse(401)
	}
	f.AssertResult(`exec status from getStreamGraphMeta("bars")`, `["running"]`)

	if page := f.sendRequest("GET /", "", "Authorization", "").assertResponse(200, "<form"); page.Header.Get("Content-Security-Policy") != contentSecurityPolicy {
		t.Error("the page has no Content-Security-Policy")
	}
	f.sendRequest("GET /page/nothing.js", "", "Authorization", "").assertResponse(404)
}

func TestWrongPasswordsAreLimited(t *testing.T) {
	f := startServer(t, core.Options{})
	wrong := f.newRequest("GET /api/status", "")
	wrong.SetBasicAuth(auth.User, "wrong")
	f.doRequest(wrong).assertResponse(401, "incorrect")
	for i := 0; f.sendRequest("POST /api/login", "user=admin&password=wrong").StatusCode == 401; i++ {
		if i == 100 {
			t.Fatal("failed logins are not rate-limited")
		}
	}
	f.doRequest(wrong).assertResponse(429)
}

func TestCookieLogin(t *testing.T) {
	f := startServer(t, core.Options{Clock: clock.NewManual(time.Date(2024, 1, 2, 0, 0, 0, 0, time.UTC))})
	form := url.Values{"user": {auth.User}, "password": {password}}.Encode()
	login := func() (pageHeaders []string) {
		c := f.sendRequest("POST /api/login", form, "Authorization", "").assertResponse(204).Cookies()[0]
		if !c.HttpOnly || c.SameSite != http.SameSiteStrictMode || c.Secure {
			t.Errorf("the cookie is %s", c)
		}
		return []string{"Authorization", "", "Cookie", c.Name + "=" + c.Value, pageHeader, "1"}
	}
	first, second := login(), login()
	f.sendRequest("GET /api/status", "", first...).assertResponse(200, `"graphs":[],"tables":[]`)
	f.sendRequest("GET /api/status", "", first[:4]...).assertResponse(401)
	f.sendRequest("POST /api/logout", "", first...).assertResponse(204)
	f.sendRequest("GET /api/status", "", first...).assertResponse(401)
	f.sendRequest("GET /api/status", "", second...).assertResponse(200)
	if err := f.runtime.AdvanceClock(t.Context(), loginIdleTimeout); err != nil {
		t.Fatal(err)
	}
	f.sendRequest("GET /api/status", "", second...).assertResponse(401)

	recorded := httptest.NewRecorder()
	New(f.runtime, &auth.Guard{Password: auth.NewPassword(password), TLS: true}).
		ServeHTTP(recorded, httptest.NewRequest("POST", f.url+"/api/login", strings.NewReader(form)))
	if !recorded.Result().Cookies()[0].Secure {
		t.Error("under TLS the cookie is not Secure")
	}
}

func TestLoginsAreBounded(t *testing.T) {
	var l loginStore
	var tokens []string
	for i := range int64(maxLogins + 1) {
		tokens = append(tokens, l.addToken(time.Unix(i, 0)))
	}
	if now := time.Unix(maxLogins, 0); l.renewToken(tokens[0], now) || !l.renewToken(tokens[1], now) || len(l.lastUsed) != maxLogins {
		t.Errorf("expected only the oldest login to be evicted; %d remain", len(l.lastUsed))
	}
}

func TestQuery(t *testing.T) {
	f := startServerWithScript(t, "createCatalog(\"plant\")\ncreateOrcaStreamTable(\"plant.orca_table.t\", [\"x\"], [INT])")
	const query, table = "POST /api/query", `table(["=1+1"] as s, [9007199254740993] as n)`
	f.sendRequest(query, "x = 1..3\nx * 2").assertResponse(200, "[2,4,6]")
	f.sendRequest(query, "x").assertResponse(400, `"line":1`) // each request has its own session
	f.sendRequest(query, table).assertResponse(200, `[{"s": "=1+1","n": 9007199254740993}]`)
	f.sendRequest(query, table, "Accept", "text/csv").assertResponse(200, "s,n\n'=1+1,9007199254740993\n")
	f.sendRequest(query+"?format=csv&escapeFormulas=false", table).assertResponse(200, "s,n\n=1+1,")
	f.sendRequest(query+"?catalog=plant", "select count(*) as n from orca_table.t").assertResponse(200, `[{"n": 0}]`)
	f.sendRequest(query, "getCurrentSessionAndUser()[1]").assertResponse(200, `"admin"`)

	f.sendRequest(query, "1\n  2 + )").assertResponse(400, `"line":2,"column":7`)
	f.sendRequest(query, "1\n  nosuch(1)").assertResponse(400, "nosuch", `"line":2,"column":3`)
	f.sendRequest(query+"?format=csv", "1").assertResponse(406, "only a table")
	f.sendRequest(query+"?format=xml", "1").assertResponse(400, "json or csv")
	f.sendRequest(query+"?catalogue=plant", "1").assertResponse(400, "catalog, escapeFormulas, format")
	f.sendRequest(query+"?catalog=none", "1").assertResponse(400, "none")
}

func TestDisconnectCancelsQuery(t *testing.T) {
	started, ended := make(chan struct{}), make(chan struct{})
	f := startServer(t, core.Options{Functions: []interp.Builtin{{Name: "hang", Traits: interp.Effect, Fn: func(c *interp.Call) (value.Value, error) {
		ctx := c.Context()
		close(started)
		<-ctx.Done()
		close(ended)
		return value.Value{}, ctx.Err()
	}}}})
	ctx, disconnect := context.WithCancel(t.Context())
	go func() {
		<-started
		disconnect()
	}()
	if result, err := f.tryRequest(f.newRequest("POST /api/query", "hang()").WithContext(ctx)); err == nil {
		t.Fatalf("the cancelled query returned %s", result.body)
	}
	<-ended
}

func TestStopAndStart(t *testing.T) {
	f := startMarketServer(t)
	const orders = "POST /api/graphs/orders/"
	f.sendRequest(orders+"start", "").assertResponse(409, "allowNonRestoredState")
	f.sendRequest(orders+"start?skipRestorestate=true", "").assertResponse(400, "skipRestoreState")
	f.sendRequest(orders+"start?skipRestoreState=yes", "").assertResponse(400, "true or false")
	f.sendRequest(orders+"start", "activateLatestVersion=false").assertResponse(400, "query string")
	f.sendRequest("POST /api/graphs/order/start", "").assertResponse(404, "orders")

	f.sendRequest(orders+"start?activateLatestVersion=false", "").assertResponse(200, `"status":"running"`)
	f.AssertResult("exec total from orca_table.totals", "[1,2,3,4,5]")
	f.sendRequest(orders+"checkpoint", "").assertResponse(200, `"snapshots":[{"id":2,"kind":"checkpoint"`)
	f.sendRequest(orders+"stop?skipSavepoint=true", "").assertResponse(200, `"status":"stopped"`, `"snapshots":[{"id":2,`)
	f.Run(`appendOrcaStreamTable("fills", table([60] as qty))`)
	f.sendRequest(orders+"start?allowNonRestoredState=true", "").assertResponse(200, `"versions":[{"number":2`)
	f.sendRequest(orders+"stop", "").assertResponse(200, `"snapshots":[{"id":3,"kind":"savepoint"`)
	f.Run(`appendOrcaStreamTable("fills", table([700] as qty))`)
	f.sendRequest(orders+"start?skipRestoreState=true", "").assertResponse(200)
	f.Run(`appendOrcaStreamTable("fills", table([8000] as qty))`)
	f.AssertResult("exec total from orca_table.totals", "[1,2,3,4,5,60,8000]")
}

func TestStatusAndMetrics(t *testing.T) {
	f := startMarketServer(t)
	f.sendRequest(appendTradesRoute, "2024.01.02T09:00:05,A,1,1\n2024.01.02T09:00:09,A,2,2\n", "Content-Type", csvWithoutHeader).assertResponse(200)
	f.sendRequest(appendTradesRoute, "2024.01.02T09:00:01,A,3,9223372036854775807\n", "Content-Type", csvWithoutHeader).assertResponse(200)
	f.sendRequest("POST /api/graphs/bars/checkpoint", "").assertResponse(200)

	graphs := decodeJSON[statusResponse](f.sendRequest("GET /api/status", "").assertResponse(200)).Graphs
	if alarms, orders := graphs[0], graphs[2]; !strings.Contains(alarms.Reason, "too hot") || len(orders.Versions) != 2 || orders.Versions[0].Nodes[0].Lag != 2 {
		t.Errorf("the graphs are %+v", graphs)
	}
	const bars = `graph="default.orca_graph.bars"`
	const seconds = bars + `,node="seconds",position="1",type="timeSeriesEngine"`
	metrics := f.sendRequest("GET /metrics", "").assertResponse(200,
		`dosh_table_rows_total{table="default.orca_table.trades"} 3`+"\n",
		`dosh_node_rows_in_total{`+seconds+"} 3\n",
		`dosh_node_rows_out_total{`+seconds+"} 1\n",
		`dosh_engine_late_rows_total{`+seconds+"} 1\n",
		`dosh_source_lag_rows{graph="default.orca_graph.orders",node="fills",position="0",type="source"} 2`+"\n",
		`dosh_graph_status{graph="default.orca_graph.alarms",status="failed"} 1`,
		`dosh_graph_status{graph="default.orca_graph.alarms",status="running"} 0`,
		`dosh_checkpoint_age_seconds{`+bars, `dosh_checkpoint_duration_seconds{`+bars, `dosh_engine_state_bytes{`+seconds, "go_goroutines")
	if strings.Contains(metrics.body, `dosh_engine_state_bytes{`+seconds+"} 0\n") {
		t.Error("an engine with an open window has no state")
	}

	f.Run(`g = createStreamGraph("duplicates"); g.source("x", ["x"], [INT]).map(msg -> msg).map(msg -> msg).sink("y"); g.submit()`)
	f.sendRequest("GET /metrics", "").assertResponse(200, `duplicates",node="map",position="1"`, `duplicates",node="map",position="2"`)

	tail := decodeJSON[tailResponse](f.sendRequest("GET /api/tables/trades/tail?rows=2", "").assertResponse(200, `"cells":["2","9223372036854775807"]`))
	if tail.Offset != 1 || !slices.Equal(tail.Columns[0].Counts, []int64{1704186009000, 1704186001000}) {
		t.Errorf("the tail is %+v", tail)
	}
	f.sendRequest("GET /api/tables/trades/tail?rows=1001", "").assertResponse(400, "1000")
}
