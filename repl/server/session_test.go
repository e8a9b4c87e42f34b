package server

import (
	"context"
	"fmt"
	"testing"

	"github.com/dosh-db/dosh/repl/server/internal/wire"
	"github.com/dosh-db/dosh/runtime/value"
)

const infiniteLoop = `print("on"); do {} while (true)`

func TestLoginInAGraphChecksThePassword(t *testing.T) {
	t.Parallel()
	f := startServer(t, Options{})
	s := f.scripts(f.dial(nil))
	s.Run(`createCatalog("c"); use catalog c
		share table(0:0, ["outcome"], [STRING]) as outcomes
		def tryLogin(rows) {
			outcome = "accepted"
			try { login("admin", "wrong") } catch (ex) { outcome = "rejected" }
			objByName("outcomes", true).tableInsert(outcome)
		}
		g = createStreamGraph("g"); g.source("s", ["n"], [INT]).sink(tryLogin); g.submit()
		appendOrcaStreamTable("s", table([1] as n)); waitStreamGraph("g")`)
	s.AssertResult("exec outcome from outcomes", `["rejected"]`)
}

func TestEachConnectionHasItsOwnVariablesAndCatalog(t *testing.T) {
	t.Parallel()
	f := startServer(t, Options{})
	a, b := f.dial(nil), f.dial(nil)
	f.scripts(a).Run("x = 1; createCatalog(`one); use catalog one; share table(1 2 as n) as both")
	f.scripts(b).Run("x = 2")
	f.scripts(a).AssertResult("(x, getCurrentCatalog(), getCurrentSessionAndUser()[1 2])", `(1,"one",("admin","127.0.0.1"))`)
	f.scripts(b).AssertResult("(x, isNull(getCurrentCatalog()), sum(both.n))", "(2,true,3)")
}

func TestCallsAndUploads(t *testing.T) {
	t.Parallel()
	f := startServer(t, Options{})
	p, one := f.dialAdmin(), value.NewInt(1)
	upload := func(names string, values ...value.Value) wire.Request {
		return wire.Request{Command: wire.Variable, Text: names, Args: values}
	}
	p.roundTrip(scriptRequest("t = table(0:0, [`n], [INT]); plusOne = add{1}; share table([1] as n) as both"), "")
	p.roundTrip(callRequest("tableInsert{t}", one), "")
	p.roundTrip(upload("a,b", one, value.Unset()), "")
	p.roundTrip(upload("a,2b", value.NewInt(9), one), "not a valid variable name")
	p.roundTrip(upload("a,b", one), "2 variable names but 1 values")
	p.roundTrip(upload("both", one), "shared variable")
	p.roundTrip(callRequest("t"), "not a function")
	p.roundTrip(callRequest("summ", one), "unknown function summ")
	p.roundTrip(callRequest("sum", one, one, one), "sum")
	p.roundTrip(scriptRequest(`d = dict(STRING, ANY); d["self"] = d; d`), "contains itself")
	p.roundTrip(scriptRequest(`throw "OK"`), "OK")
	p.roundTrip(wire.Request{Command: wire.Script, Text: "1", Flags: wire.PythonSyntax}, "not supported")
	p.roundTrip(wire.Request{Command: wire.Script, Text: "scratch = 1", Flags: wire.ClearVariables}, "")
	if actual := p.roundTrip(callRequest("plusOne", one), ""); actual.Long() != 2 {
		t.Errorf("plusOne(1) returned %s", actual)
	}
	if actual := p.roundTrip(scriptRequest("(a, b, t.n, defined(`scratch, VAR))"), "").String(); actual != "(1,,[1],false)" {
		t.Errorf("unexpected variables %s", actual)
	}
	blocks := p.roundTrip(wire.Request{Command: wire.Script, Text: "table(1..5 as n)", FetchSize: 2}, "")
	if blocks.Len() != 3 || blocks.Vector().At(2).Table().Column("n").Value().String() != "[5]" {
		t.Errorf("unexpected blocks %s", blocks)
	}
}

func TestAsynchronousRequestsOutliveTheirConnection(t *testing.T) {
	t.Parallel()
	f := startServer(t, Options{})
	observer, p := f.dial(nil), f.dialGuest()
	f.scripts(observer).Run("share streamTable(0:0, [`n], [INT]) as t")
	// The rows exceed maxGuestRequestBytes, and are sent before the login completes.
	for _, request := range []wire.Request{
		callRequest("login", value.NewString("admin"), value.NewString(password)),
		callRequest("tableInsert{t}", value.Zeros(value.Int, 100_000).Value()),
		scriptRequest("sleep(50); t.tableInsert(1)"), scriptRequest("t.tableInsert(2)"),
	} {
		request.Flags = wire.Async
		p.send(request)
	}
	p.socket.Close()
	f.scripts(observer).WaitUntil("size(t) == 100002")
}

func TestDisconnectCancelsScript(t *testing.T) {
	t.Parallel()
	f := startServer(t, Options{})
	observer, p := f.dial(nil), f.dialGuest()
	p.send(scriptRequest(fmt.Sprintf("login(`admin, %q); %s", password, infiniteLoop)))
	p.send(scriptRequest("1"))
	f.scripts(observer).WaitUntil(`size(getConsoleJobs()) == 2`)
	f.scripts(observer).AssertResult(`any(getConsoleJobs()["desc"] like "%" + "ses" + "ame%")`, "false")
	p.socket.Close()
	f.scripts(observer).WaitUntil(`size(getConsoleJobs()) == 1`)
}

func TestInterruptKeepsSession(t *testing.T) {
	t.Parallel()
	f := startServer(t, Options{})
	ctx, interrupt := context.WithCancel(f.ctx)
	c := f.dial(func(wire.Message) { interrupt() })
	_, err := c.Run(ctx, "x = 7; "+infiniteLoop)
	f.assertError(err, "cancelled")
	f.scripts(c).AssertResult("x", "7")
}

func TestShutdownInterruptsScriptsAndClosesConnections(t *testing.T) {
	t.Parallel()
	f := startServer(t, Options{})
	started, stopped := make(chan struct{}), make(chan struct{})
	idle, silent, c := f.dialAdmin(), f.dialGuest(), f.dial(func(wire.Message) { close(started) })
	go func() { <-started; f.stop(); close(stopped) }()
	_, err := c.Run(f.ctx, infiniteLoop)
	f.assertError(err, "the server is stopping")
	idle.assertClosed()
	silent.assertClosed()
	<-stopped
}
