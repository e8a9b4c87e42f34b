package kafka_test

import (
	"context"
	"net"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/goleak"

	"github.com/dosh-db/dosh/internal/core"
	"github.com/dosh-db/dosh/internal/doshtest"
	"github.com/dosh-db/dosh/internal/testutil"
	"github.com/dosh-db/dosh/runtime/value"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const partitionCount = 3

// fakeCluster is a fake cluster on 127.0.0.1 with the topics in and out.
type fakeCluster struct {
	*kfake.Cluster
	t testing.TB
	// securityOptions holds the TLS and SASL options of the test's own clients.
	securityOptions []kgo.Opt
	// isDown closes every connection.
	isDown atomic.Bool
}

func newFakeCluster(t testing.TB, options ...kfake.Opt) *fakeCluster {
	b := &fakeCluster{t: t}
	listen := func(network, address string) (net.Listener, error) {
		l, err := net.Listen(network, address)
		return &listener{l, &b.isDown}, err
	}
	var err error
	b.Cluster, err = kfake.NewCluster(append([]kfake.Opt{kfake.NumBrokers(2), kfake.SeedTopics(partitionCount, "in", "out"), kfake.ListenFn(listen)}, options...)...)
	testutil.RequireNoError(t, err)
	t.Cleanup(b.Close)
	return b
}

type listener struct {
	net.Listener
	isDown *atomic.Bool
}

func (l *listener) Accept() (net.Conn, error) {
	c, err := l.Listener.Accept()
	return &connection{c, l.isDown}, err
}

type connection struct {
	net.Conn
	isDown *atomic.Bool
}

func (c *connection) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if c.isDown.Load() {
		c.Close()
		return 0, net.ErrClosed
	}
	return n, err
}

// expandBrokers replaces each BROKERS with the cluster's addresses.
func (b *fakeCluster) expandBrokers(text string) string {
	return strings.ReplaceAll(text, "BROKERS", `"`+strings.Join(b.ListenAddrs(), ",")+`"`)
}

func (b *fakeCluster) newClient(options ...kgo.Opt) *kgo.Client {
	options = append(options, kgo.SeedBrokers(b.ListenAddrs()...), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.DefaultProduceTopic("in"))
	client, err := kgo.NewClient(append(options, b.securityOptions...)...)
	testutil.RequireNoError(b.t, err)
	return client
}

func newRecords(partition int32, payloads ...string) (records []*kgo.Record) {
	for _, payload := range payloads {
		records = append(records, &kgo.Record{Partition: partition, Value: []byte(payload)})
	}
	return records
}

func (b *fakeCluster) produceRecords(records []*kgo.Record) {
	b.t.Helper()
	client := b.newClient()
	defer client.Close()
	testutil.RequireNoError(b.t, client.ProduceSync(b.t.Context(), records...).FirstErr())
}

func (b *fakeCluster) sendPayloads(partition int32, payloads ...string) {
	b.t.Helper()
	b.produceRecords(newRecords(partition, payloads...))
}

// readCommitted returns the messages that a read-committed consumer receives from a topic, in partition order.
func (b *fakeCluster) readCommitted(topic string) (records []*kgo.Record) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.t.Context(), testutil.Timeout)
	defer cancel()
	for _, p := range b.PartitionInfos(topic) {
		client := b.newClient(
			kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{topic: {p.Partition: kgo.NewOffset().At(0)}}),
			kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords(), kgo.DisableFetchSessions(),
		)
		defer client.Close()
		for next := int64(0); next < p.HighWatermark; {
			fetches := client.PollFetches(ctx)
			testutil.RequireNoError(b.t, fetches.Err())
			for r := range fetches.RecordsAll() {
				if next = r.Offset + 1; !r.Attrs.IsControl() {
					records = append(records, r)
				}
			}
		}
	}
	return records
}

func (b *fakeCluster) addPartition(topic string) {
	client := b.newClient()
	defer client.Close()
	request := kmsg.NewPtrCreatePartitionsRequest()
	request.Topics = []kmsg.CreatePartitionsRequestTopic{{Topic: topic, Count: int32(len(b.PartitionInfos(topic)) + 1)}}
	response, err := request.RequestWith(b.t.Context(), client)
	testutil.RequireNoError(b.t, err)
	testutil.RequireNoError(b.t, kerr.ErrorForCode(response.Topics[0].ErrorCode))
}

// fixture is a runtime in the test's own process, whose scripts can use BROKERS. Its graph is named g.
type fixture struct {
	*doshtest.Runtime
	*fakeCluster
}

func (b *fakeCluster) openRuntime(options core.Options) *fixture {
	if options.Dir == "" {
		options.Dir = b.t.TempDir()
	}
	f := &fixture{doshtest.Open(b.t, options), b}
	f.Evaluate = f.evaluateScript
	return f
}

func (f *fixture) evaluateScript(ctx context.Context, script string) (value.Value, error) {
	return f.Eval(ctx, f.expandBrokers(script))
}

func (f *fixture) closeRuntime() {
	f.t.Helper()
	testutil.RequireNoError(f.t, f.Runtime.Close())
}

// reopenRuntime replaces a closed or aborted runtime.
func (f *fixture) reopenRuntime() {
	f.Reopen()
	f.Evaluate = f.evaluateScript
}

func (f *fixture) restartRuntime() {
	f.t.Helper()
	f.closeRuntime()
	f.reopenRuntime()
}

// waitForStatus waits for a status whose reason contains the given text.
func (f *fixture) waitForStatus(status, reason string) {
	f.t.Helper()
	var actual string
	defer func() { f.t.Logf("status: %s", actual) }()
	testutil.WaitUntil(f.t, status+": "+reason, func() bool {
		actual = f.Run(`(exec string(status) + ": " + reason from getStreamGraphMeta("g"))[0]`).String()
		return strings.HasPrefix(actual, status) && strings.Contains(actual, reason)
	})
}

// waitUntilCaughtUp waits until the graph has processed all its input, retrying while an outage ends.
func (f *fixture) waitUntilCaughtUp() {
	f.t.Helper()
	var err error
	defer func() { testutil.RequireNoError(f.t, err) }()
	testutil.WaitUntil(f.t, "the graph has caught up", func() bool { _, err = f.Try(`waitStreamGraph("g")`); return err == nil })
}
