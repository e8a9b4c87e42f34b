package kafka_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/dosh-db/dosh/internal/core"
	"github.com/dosh-db/dosh/internal/testutil"
)

// formatSinkScript returns a script that submits a graph that writes the table numbers to a topic as CSV.
func formatSinkScript(topic, options string) string {
	return `g = createStreamGraph("g")
g.source("numbers", ["x"], [INT]).kafkaSink(BROKERS, "` + topic + `", format="csv"` + options + `)
g.submit()
`
}

func formatAppendScript(x string) string {
	return `appendOrcaStreamTable("numbers", table([` + x + `] as x));`
}

func (b *fakeCluster) assertOutput(expected ...string) {
	b.t.Helper()
	var actual []string
	for _, r := range b.readCommitted("out") {
		actual = append(actual, strings.TrimPrefix(string(r.Key)+" "+string(r.Value), " "))
	}
	if slices.Sort(actual); !slices.Equal(actual, expected) {
		b.t.Fatalf("messages in topic out: expected %q, actual %q", expected, actual)
	}
}

func TestKafkaPayloadsRoundTrip(t *testing.T) {
	for format, first := range map[string]string{
		"json": `a {"sym": "a","at": "2024.03.01 09:30:00.001","price": 0.1,"n": 9007199254740993,"note": "x,\"y\"\nz","bids": [1.5,2]}`,
		"csv":  "a a,2024.03.01T09:30:00.001,0.1,9007199254740993,\"x,\"\"y\"\"\nz\",\"1.5,2\"",
	} {
		t.Run(format, func(t *testing.T) {
			t.Parallel()
			f := newFakeCluster(t).openRuntime(core.Options{})
			f.Run(`format = "` + format + `"
				names = ["sym", "at", "price", "n", "note", "bids"]
				types = [SYMBOL, TIMESTAMP, DOUBLE, LONG, STRING, DOUBLE[]]
				w = createStreamGraph("w")
				w.source("sent", names, types).kafkaSink(BROKERS, "out", format, keyColumn="sym")
				w.submit()
				bids = array(DOUBLE[], 0).append!([1.5 2.0, [3.0]])
				rows = table(["a", "b"] as sym, [2024.03.01T09:30:00.001, NULL] as at, [0.1, NULL] as price,
					[9007199254740993, NULL] as n, ["x,\"y\"\nz", ""] as note, bids)
				appendOrcaStreamTable("sent", rows)
				waitStreamGraph("w")
				g = createStreamGraph("g")
				g.kafkaSource("back", BROKERS, "out", names, types, format)
				g.submit()
				waitStreamGraph("g")`)
			f.AssertResult(`toStdJson(select * from orca_table.back order by sym)`, f.Run(`toStdJson(rows)`).String())
			var actual []string
			for _, r := range f.readCommitted("out") {
				actual = append(actual, string(r.Key)+" "+string(r.Value))
			}
			if !slices.Contains(actual, first) {
				t.Fatalf("expected topic out to contain %q, actual %q", first, actual)
			}
		})
	}
}

func TestKafkaSinkRecoversFromOutage(t *testing.T) {
	t.Parallel()
	f := newFakeCluster(t).openRuntime(core.Options{})
	f.Run(formatSinkScript("out", ", timeout=1") + formatAppendScript("1"))
	f.waitUntilCaughtUp()
	f.isDown.Store(true)
	f.Run(formatAppendScript("2"))
	f.waitForStatus("error", "writing to kafka://127.0.0.1")
	f.Run(formatAppendScript("3"))
	f.isDown.Store(false)
	f.waitForStatus("running", "")
	f.waitUntilCaughtUp()
	f.assertOutput("1", "2", "3")
}

func TestKafkaSinkRetriesRejectedRequests(t *testing.T) {
	t.Parallel()
	f := newFakeCluster(t).openRuntime(core.Options{})
	f.Run(formatSinkScript("out", ""))
	for i, key := range []kmsg.Key{kmsg.InitProducerID, kmsg.Produce, kmsg.AddPartitionsToTxn, kmsg.EndTxn} {
		fault := f.Fault(kfake.Fault{Keys: []kmsg.Key{key}, Err: kerr.TransactionalIDAuthorizationFailed})
		f.Run(formatAppendScript(string(rune('1' + i))))
		if f.waitUntilCaughtUp(); fault.Hits() != 1 {
			t.Fatalf("%s: expected 1 rejected request, actual %d", key.Name(), fault.Hits())
		}
	}
	f.assertOutput("1", "2", "3", "4")
}

func TestKafkaSinkEndsLocalConfig(t *testing.T) {
	t.Parallel()
	f := newFakeCluster(t).openRuntime(core.Options{})
	f.Run(`createOrcaStreamTable("numbers", ["x"], [INT]);` + formatAppendScript("1") + `
		g = createStreamGraph("g")
		numbers = g.sourceByName("numbers")
		numbers.setLocalConfigOnce({"subscription.sourceOffset": -1}).kafkaSink(BROKERS, "out", "csv")
		numbers.sink("copy")
		g.submit();` + formatAppendScript("2"))
	f.AssertResult(readCopyScript, "[1,2]")
	f.assertOutput("2")
}

func TestKafkaUpgradeCorrectsWrongTopic(t *testing.T) {
	t.Parallel()
	f := newFakeCluster(t).openRuntime(core.Options{})
	f.Run(formatSinkScript("uot", "") + formatAppendScript("1"))
	f.waitForStatus("error", "no such topic")
	f.Run(formatSinkScript("out", "") + `waitStreamGraph("g")`)
	f.assertOutput("1")
}

func TestKafkaRowBeyondTheTopicsLimitFailsTheGraph(t *testing.T) {
	t.Parallel()
	f := newFakeCluster(t).openRuntime(core.Options{})
	testutil.RequireNoError(t, f.CreateTopic("small", 1, map[string]string{"max.message.bytes": "1000"}))
	f.Run(`g = createStreamGraph("g")
		g.source("notes", ["note"], [STRING]).kafkaSink(BROKERS, "small", "csv")
		g.submit()
		appendOrcaStreamTable("notes", table([repeat("x", 2000000)] as note))`)
	f.waitForStatus("failed", "max.message.bytes")
	client := f.newClient()
	defer client.Close()
	request := kmsg.NewPtrIncrementalAlterConfigsRequest()
	request.Resources = []kmsg.IncrementalAlterConfigsRequestResource{{
		ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: "small",
		Configs: []kmsg.IncrementalAlterConfigsRequestResourceConfig{{Name: "max.message.bytes", Value: new("3000000")}},
	}}
	_, err := request.RequestWith(t.Context(), client)
	testutil.RequireNoError(t, err)
	f.Run(`startStreamGraph("g")`)
	f.waitUntilCaughtUp()
	if actual := f.readCommitted("small"); len(actual) != 1 || len(actual[0].Value) != 2000000 {
		t.Fatalf("expected one message of 2000000 bytes, actual %d messages", len(actual))
	}
}

func TestKafkaSinkFencesCopiesOfAGraph(t *testing.T) {
	t.Parallel()
	f := newFakeCluster(t).openRuntime(core.Options{})
	f.Run(formatSinkScript("out", "") + formatAppendScript("1"))
	f.closeRuntime()
	backup := t.TempDir()
	testutil.RequireNoError(t, os.CopyFS(backup, os.DirFS(f.Options.Dir)))
	f.reopenRuntime()
	f.Run(formatAppendScript("2") + `waitStreamGraph("g")`)

	staleCopy := f.openRuntime(core.Options{Dir: backup})
	staleCopy.Run(formatAppendScript("3"))
	staleCopy.waitForStatus("failed", "another copy")
	f.Run(formatAppendScript("4"))
	f.waitForStatus("failed", "another copy")
	f.assertOutput("1", "2")

	f.Run(`startStreamGraph("g"); waitStreamGraph("g")`)
	f.assertOutput("1", "2", "4")
}
