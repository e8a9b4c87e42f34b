package kafka_test

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/dosh-db/dosh/internal/testutil"
)

var (
	killCount = flag.Int("kills", 21, "how many times to kill the process")
	seed      = flag.Uint64("seed", 1, "seed of the input and of the kill points")
)

const totalsScript = `g = createStreamGraph("g")
g.kafkaSource("ticks", BROKERS, "in", ["sym", "id", "qty"], [SYMBOL, INT, LONG])
    .reactiveStateEngine(metrics=[<id>, <cumsum(qty) as total>], keyColumn="sym")
    .kafkaSink(BROKERS, "TOPIC", format="csv", keyColumn="sym")
g.submit({"interval": 100})
`

// killPoint is when to kill: at a request, which the brokers then execute or drop, or a random delay after it.
type killPoint struct {
	key       kmsg.Key
	isDropped bool
	isDelayed bool
}

// process runs dosh on a data directory.
type process struct {
	t           *testing.T
	binary, dir string
}

func (p process) newCommand(script string, flags ...string) *exec.Cmd {
	path := filepath.Join(p.dir, "script.dos")
	testutil.RequireNoError(p.t, os.WriteFile(path, []byte(script), 0o600))
	return exec.CommandContext(p.t.Context(), p.binary, append([]string{"run", path, "--data", filepath.Join(p.dir, "data")}, flags...)...)
}

func (p process) runScript(script string) string {
	out, err := p.newCommand(script).CombinedOutput()
	if err != nil {
		p.t.Fatalf("%v: %s", err, out)
	}
	return string(out)
}

// runUntilKilled runs the stored graph, with no script, and produces input until the process has been killed.
func (p process) runUntilKilled(b *fakeCluster, m killPoint, random *rand.Rand, produceInput func()) {
	cmd, log := p.newCommand("", "--follow"), &testutil.Buffer{}
	cmd.Stderr = log
	started, exited := make(chan struct{}), make(chan struct{})
	skip, delay := random.IntN(3), time.Duration(random.IntN(150_000))*time.Microsecond
	var killed atomic.Bool
	kill := func() {
		<-started
		killed.Store(true)
		_ = cmd.Process.Kill()
		<-exited
	}
	b.ControlKey(int16(m.key), func(request kmsg.Request) (kmsg.Response, error, bool) {
		if produce, ok := request.(*kmsg.ProduceRequest); ok && produce.TransactionID == nil {
			return nil, nil, false // the test's own
		}
		if skip--; skip >= 0 {
			return nil, nil, false
		}
		if b.DropControl(); m.isDelayed {
			time.AfterFunc(delay, kill)
		} else if kill(); m.isDropped {
			return nil, net.ErrClosed, true
		}
		return nil, nil, false
	})
	testutil.RequireNoError(p.t, cmd.Start())
	close(started)
	go func() {
		_ = cmd.Wait()
		close(exited)
	}()
	testutil.WaitUntil(p.t, fmt.Sprintf("the kill at %+v", m), func() bool {
		produceInput()
		select {
		case <-exited:
			return true
		default:
			return false
		}
	})
	if !killed.Load() || strings.Contains(log.String(), "another copy") {
		p.t.Fatalf("the process exited or failed before the kill: %s", log)
	}
}

// tradeGenerator generates input, and computes the expected output.
type tradeGenerator struct {
	random  *rand.Rand
	totals  [12]int
	offsets [partitionCount]int
	rows    []string
	rejects []string
}

func (s *tradeGenerator) generateRecords(n int) (records []*kgo.Record) {
	for range n {
		sym, id, qty := s.random.IntN(len(s.totals)), len(s.rows), s.random.IntN(100)
		p := sym % partitionCount
		payload := fmt.Sprintf(`{"sym":"s%d","id":%d,"qty":%d}`, sym, id, qty)
		if s.random.IntN(40) == 0 {
			payload = payload[:len(payload)-2]
			s.rejects = append(s.rejects, fmt.Sprintf("%d %d %s", p, s.offsets[p], payload))
		} else {
			s.totals[sym] += qty
			s.rows = append(s.rows, fmt.Sprintf("s%d,%d,%d", sym, id, s.totals[sym]))
		}
		s.offsets[p]++
		records = append(records, newRecords(int32(p), payload)...)
	}
	return records
}

// sortByKey sorts rows stably by key.
func sortByKey(rows []string) []string {
	key := func(row string) string { return row[:strings.IndexByte(row, ',')] }
	slices.SortStableFunc(rows, func(a, b string) int { return strings.Compare(key(a), key(b)) })
	return rows
}

func compareLines(actual, expected []string) error {
	for i := range min(len(actual), len(expected)) {
		if actual[i] != expected[i] {
			return fmt.Errorf("line %d: expected %s, actual %s; line count: expected %d, actual %d", i, expected[i], actual[i], len(expected), len(actual))
		}
	}
	if len(actual) != len(expected) || len(expected) == 0 {
		return fmt.Errorf("line count: expected %d and more than 0, actual %d", len(expected), len(actual))
	}
	return nil
}

func TestKafkaKilledRunEqualsReferenceRun(t *testing.T) {
	t.Parallel()
	binary := filepath.Join(t.TempDir(), "dosh.exe")
	if out, err := exec.Command("go", "build", "-ldflags=-s -w", "-o", binary, "../../../cmd/dosh").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	b := newFakeCluster(t)
	testutil.RequireNoError(t, b.CreateTopic("reference", partitionCount, nil))
	producer := b.newClient(kgo.ProducerLinger(0))
	defer producer.Close()
	input := &tradeGenerator{random: rand.New(rand.NewPCG(*seed, 0))}
	produceInput := func() {
		testutil.RequireNoError(t, producer.ProduceSync(t.Context(), input.generateRecords(100)...).FirstErr())
	}

	killed, reference := process{t, binary, t.TempDir()}, process{t, binary, t.TempDir()}
	killed.runScript(b.expandBrokers(strings.Replace(totalsScript, "TOPIC", "out", 1)))
	killPoints := []killPoint{
		{key: kmsg.EndTxn}, // Kafka commits, and dosh never receives the response
		{key: kmsg.EndTxn, isDropped: true},
		{key: kmsg.Produce},
		{key: kmsg.Produce, isDropped: true},
		{key: kmsg.AddPartitionsToTxn},
		{key: kmsg.Fetch, isDelayed: true},
		{key: kmsg.EndTxn, isDelayed: true},
	}
	random := rand.New(rand.NewPCG(*seed, 1))
	for i := range *killCount {
		killed.runUntilKilled(b, killPoints[i%len(killPoints)], random, produceInput)
	}

	const finish = `waitStreamGraph("g")
		print(concat(exec string(partition) + " " + string(offset) + " " + string(payload) from orca_table.ticks_errors, "\n"))`
	slices.Sort(input.rejects)
	for topic, out := range map[string]string{
		"out":       killed.runScript(finish),
		"reference": reference.runScript(b.expandBrokers(strings.Replace(totalsScript, "TOPIC", "reference", 1)) + finish),
	} {
		var rows []string
		for _, r := range b.readCommitted(topic) {
			rows = append(rows, string(r.Value))
		}
		rejects := slices.Sorted(strings.SplitSeq(strings.TrimSpace(out), "\n"))
		if err := errors.Join(compareLines(sortByKey(rows), sortByKey(input.rows)), compareLines(rejects, input.rejects)); err != nil {
			t.Errorf("%s, with seed %d: %v", topic, *seed, err)
		}
	}
	t.Logf("%d rows and %d invalid messages through %d kills", len(input.rows), len(input.rejects), *killCount)
}
