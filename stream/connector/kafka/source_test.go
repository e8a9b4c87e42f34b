package kafka_test

import (
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/dosh-db/dosh/internal/core"
	"github.com/dosh-db/dosh/internal/testutil"
)

// formatSourceScript returns a script that submits a graph that copies the CSV numbers of the topic in to the table copy.
func formatSourceScript(options string) string {
	return `g = createStreamGraph("g")
g.kafkaSource("numbers", BROKERS, "in", ["x"], [INT], format="csv"` + options + `).sink("copy")
g.submit()
`
}

const readCopyScript = `waitStreamGraph("g"); sort(exec x from orca_table.copy)`

func TestKafkaInvalidMessagesAreRejectedOnce(t *testing.T) {
	for format, payloads := range map[string][]string{
		"json": {
			`{"N":9,"sym":"a","n":1}`, `{"sym":"b",`, `"n":2}`, `{"n":3,"SYM":"c","more":[1]}`, `{"sym":"d","n":1.5}`, ``,
			`[{"sym":"e","n":5},{"sym":"f\n","n":6}]`, `{"sym":"g","n":7}` + "\n" + `{"n":"x"}`, "\xff", `{"sym":"h","n":NaN}`,
		},
		"csv": {"a,1", `"b,2`, `b",2,2`, "c,3\r\n", "d,1.5", "", "e,5\n\"f\n\",6", "g,7\nx,x", "\xff,1", "h,"},
	} {
		t.Run(format, func(t *testing.T) {
			t.Parallel()
			f := newFakeCluster(t).openRuntime(core.Options{})
			f.sendPayloads(1, payloads...)
			f.Run(fmt.Sprintf(`g = createStreamGraph("g")
				g.kafkaSource("ticks", BROKERS, "in", ["sym", "n"], [SYMBOL, INT], format=%q).sink("copy")
				g.submit()`, format))
			for range 2 {
				f.AssertResult(`waitStreamGraph("g"); exec n from orca_table.copy`, "[1,3,5,6,]")
				f.AssertResult(`concat(exec sym from orca_table.copy, "")`, "acef\nh")
				f.AssertResult(`exec offset from orca_table.ticks_errors where partition = 1, topic = "in", error != ""`, "[1,2,4,5,7,8]")
				f.AssertResult(`string((exec payload from orca_table.ticks_errors)[2])`, payloads[4])
				f.AssertResult(`(exec error from orca_table.ticks_errors)[2] like "%1.5%INT%"`, "true")
				f.restartRuntime()
			}
		})
	}
}

func TestKafkaSourceFollowsTheLifecycle(t *testing.T) {
	t.Parallel()
	f := newFakeCluster(t).openRuntime(core.Options{})
	f.sendPayloads(0, "1")
	f.AssertResult(formatSourceScript(`, startFrom="latest"`)+readCopyScript, "[]")
	f.sendPayloads(0, "2")
	f.AssertResult(readCopyScript, "[2]")

	f.Run(`stopStreamGraph("g")`)
	f.sendPayloads(1, "3")
	f.restartRuntime()
	f.AssertResult(`exec x from orca_table.numbers`, "[2]")
	f.AssertResult(`startStreamGraph("g");`+readCopyScript, "[2,3]")

	f.addPartition("in")
	f.sendPayloads(partitionCount, "4")
	f.AssertResult(readCopyScript, "[2,3,4]")
	f.AssertResult(formatSourceScript(`, timeout=9`)+readCopyScript, "[2,3,4]")

	f.AssertError(`o = createStreamGraph("other"); o.kafkaSource("numbers", BROKERS, "in", ["x"], [INT]); o.submit()`, "already ingests into")
	f.AssertError(`dropOrcaStreamTable("numbers_errors")`, "used by")
	f.Run(`dropStreamGraph("g", true)`)
	f.AssertError(`select * from orca_table.numbers_errors`, "numbers_errors")
	f.AssertResult(formatSourceScript("")+readCopyScript, "[1,2,3,4]")
}

func TestKafkaSourceReadsOnlyWhatIsCommitted(t *testing.T) {
	t.Parallel()
	f := newFakeCluster(t).openRuntime(core.Options{})
	f.Run(formatSourceScript(""))
	producer := f.newClient(kgo.TransactionalID("upstream"))
	defer producer.Close()
	for _, step := range []struct {
		payload        string
		end            kgo.TransactionEndTry
		whileOpen, all string
	}{{"1", kgo.TryCommit, "[]", "[1]"}, {"2", kgo.TryAbort, "[1]", "[1]"}, {"3", kgo.TryCommit, "[1]", "[1,3]"}} {
		testutil.RequireNoError(t, producer.BeginTransaction())
		testutil.RequireNoError(t, producer.ProduceSync(t.Context(), newRecords(0, step.payload)...).FirstErr())
		f.AssertResult(readCopyScript, step.whileOpen)
		testutil.RequireNoError(t, producer.EndTransaction(t.Context(), step.end))
		f.AssertResult(readCopyScript, step.all)
	}
	f.AssertResult(`exec count(*) from orca_table.numbers_errors`, "0")
}

func TestKafkaDeletedOffsetsAreReported(t *testing.T) {
	t.Parallel()
	f := newFakeCluster(t).openRuntime(core.Options{})
	f.sendPayloads(2, "1")
	f.AssertResult(formatSourceScript("")+readCopyScript, "[1]")
	f.Run(`stopStreamGraph("g")`)
	f.sendPayloads(2, "2", "3", "4")
	testutil.RequireNoError(t, f.DeleteRecords("in", 2, 3))
	f.Run(`startStreamGraph("g")`)
	f.waitForStatus("error", "offsets 1 to 2 of partition 2 were deleted")
	f.AssertResult(`exec x from orca_table.copy`, "[1]")
	f.AssertResult(formatSourceScript(`, skipDeleted=true`)+readCopyScript, "[1,4]")
	f.AssertResult(`exec offset from orca_table.numbers_errors where error like "%deleted%"`, "[1]")
}

func TestKafkaRecreatedTopicIsReported(t *testing.T) {
	t.Parallel()
	f := newFakeCluster(t).openRuntime(core.Options{})
	f.sendPayloads(0, "1")
	f.AssertResult(formatSourceScript("")+readCopyScript, "[1]")
	testutil.RequireNoError(t, f.DeleteTopic("in"))
	testutil.RequireNoError(t, f.CreateTopic("in", 1, nil))
	f.sendPayloads(0, "2", "3")
	f.waitForStatus("error", "recreated")
	f.AssertResult(`exec x from orca_table.copy`, "[1]")
	f.AssertResult(formatSourceScript(`, skipDeleted=true`)+readCopyScript, "[1,2,3]")
}

func TestKafkaSourceRecoversFromOutage(t *testing.T) {
	t.Parallel()
	f := newFakeCluster(t).openRuntime(core.Options{})
	f.sendPayloads(0, "1")
	f.Run(formatSourceScript(", timeout=1"))
	f.waitUntilCaughtUp()
	f.isDown.Store(true)
	f.waitForStatus("error", "reading kafka://127.0.0.1")
	f.AssertResult(`appendOrcaStreamTable("numbers", table([2] as x)); exec x from orca_table.copy`, "[1,2]")
	f.isDown.Store(false)
	f.waitForStatus("running", "")
	f.sendPayloads(0, "3")
	f.waitUntilCaughtUp()
	f.AssertResult(`exec x from orca_table.copy`, "[1,2,3]")
}
