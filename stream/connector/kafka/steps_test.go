package kafka_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"github.com/dosh-db/dosh/internal/core"
	"github.com/dosh-db/dosh/internal/testutil"
)

const (
	stepTopic   = "dosh-steps-out"
	waitForSink = `waitStreamGraph("g");`
)

// startWithoutCheckpoints writes 1 and 2 from a graph that replays all its steps after a crash.
func startWithoutCheckpoints(t *testing.T) (f *fixture, lastStep *kgo.Record) {
	f = newFakeCluster(t).openRuntime(core.Options{})
	f.Run(strings.Replace(formatSinkScript("out", ""), "submit()", `submit({"enable": false})`, 1) + formatAppendScript("1") + waitForSink + formatAppendScript("2") + waitForSink)
	steps := f.readCommitted(stepTopic)
	return f, steps[len(steps)-1]
}

func (f *fixture) crashAndReopen(whileDown func()) {
	f.Abort()
	whileDown()
	f.reopenRuntime()
}

func TestKafkaStepIsFoundBehindOtherSinksSteps(t *testing.T) {
	t.Parallel()
	f, _ := startWithoutCheckpoints(t)
	f.crashAndReopen(func() {
		records := make([]*kgo.Record, 3000)
		for i := range records {
			records[i] = &kgo.Record{Topic: stepTopic, Key: fmt.Append(nil, "other-", i), Value: []byte("0")}
		}
		f.produceRecords(records)
		f.Compact()
	})
	f.Run(formatAppendScript("3") + waitForSink)
	f.assertOutput("1", "2", "3")
	if policy := f.TopicInfo(stepTopic).Configs["cleanup.policy"]; policy == nil || *policy != "compact" {
		t.Fatal("the step topic is not compacted")
	}
}

func TestKafkaLostStepRepeatsNoOutput(t *testing.T) {
	t.Parallel()
	f, lastStep := startWithoutCheckpoints(t)
	f.crashAndReopen(func() { testutil.RequireNoError(t, f.DeleteTopic(stepTopic)) })
	f.Run(formatAppendScript("3"))
	f.waitForStatus("error", "no message with key "+string(lastStep.Key))
	f.assertOutput("1", "2")
	f.produceRecords([]*kgo.Record{{Topic: stepTopic, Key: lastStep.Key, Value: lastStep.Value}})
	f.waitUntilCaughtUp()
	f.assertOutput("1", "2", "3")
}

func TestKafkaLostStepIsNotNeededAfterACheckpoint(t *testing.T) {
	t.Parallel()
	f := newFakeCluster(t).openRuntime(core.Options{})
	f.Run(formatSinkScript("out", "") + formatAppendScript("1") + waitForSink + `triggerOrcaCheckpoint("g")`)
	f.crashAndReopen(func() { testutil.RequireNoError(t, f.DeleteTopic(stepTopic)) })
	f.Run(formatAppendScript("2") + waitForSink)
	f.assertOutput("1", "2")
}

func TestKafkaFirstStepSurvivesACrashBeforeItsCommit(t *testing.T) {
	t.Parallel()
	f := newFakeCluster(t).openRuntime(core.Options{})
	f.produceRecords([]*kgo.Record{{Topic: "out", Value: []byte("0")}})
	fault := f.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: "out", Err: kerr.InvalidRecord, Count: -1})
	f.Run(formatSinkScript("out", "") + formatAppendScript("1"))
	f.waitForStatus("error", "INVALID_RECORD")
	f.crashAndReopen(fault.Remove)
	f.waitUntilCaughtUp()
	f.assertOutput("0", "1")
}

func TestKafkaStepMigratesFromGroupOffset(t *testing.T) {
	t.Parallel()
	f, lastStep := startWithoutCheckpoints(t)
	f.crashAndReopen(func() {
		testutil.RequireNoError(t, f.DeleteTopic(stepTopic))
		step, err := strconv.ParseInt(string(lastStep.Value), 10, 64)
		testutil.RequireNoError(t, err)
		request := kmsg.NewPtrOffsetCommitRequest()
		request.Group = string(lastStep.Key)
		request.Topics = []kmsg.OffsetCommitRequestTopic{{
			Topic: "out", TopicID: f.TopicInfo("out").TopicID, Partitions: []kmsg.OffsetCommitRequestTopicPartition{{Offset: step}},
		}}
		client := f.newClient()
		defer client.Close()
		_, err = request.RequestWith(t.Context(), client)
		testutil.RequireNoError(t, err)
	})
	f.Run(formatAppendScript("3") + waitForSink)
	f.assertOutput("1", "2", "3")

	// The group's offset is stale now, and must not substitute for the step topic.
	f.crashAndReopen(func() { testutil.RequireNoError(t, f.DeleteTopic(stepTopic)) })
	f.waitForStatus("error", "no message with key")
	f.assertOutput("1", "2", "3")
}

func TestKafkaSinkNamesMissingACLs(t *testing.T) {
	allow := func(resource kmsg.ACLResourceType, prefix string, operation kmsg.ACLOperation) kfake.ACL {
		return kfake.ACL{Resource: resource, Name: prefix, Pattern: kmsg.ACLResourcePatternTypePrefixed, Operation: operation, Allow: true}
	}
	documented := []kfake.ACL{
		allow(kmsg.ACLResourceTypeTransactionalId, "dosh-", kmsg.ACLOperationWrite),
		allow(kmsg.ACLResourceTypeTopic, "out", kmsg.ACLOperationWrite),
		allow(kmsg.ACLResourceTypeTopic, "out", kmsg.ACLOperationDescribeConfigs),
		allow(kmsg.ACLResourceTypeTopic, "dosh-steps-", kmsg.ACLOperationCreate),
		allow(kmsg.ACLResourceTypeTopic, "dosh-steps-", kmsg.ACLOperationRead),
		allow(kmsg.ACLResourceTypeTopic, "dosh-steps-", kmsg.ACLOperationWrite),
	}
	f := newFakeCluster(t, kfake.EnableSASL(), kfake.EnableACLs(), kfake.Superuser("PLAIN", "test", "test"),
		kfake.User("PLAIN", "first", "secret", documented[:2]...), kfake.User("PLAIN", "second", "secret", documented[:3]...),
		kfake.User("PLAIN", "third", "secret", documented...),
	).openRuntime(core.Options{})
	f.securityOptions = []kgo.Opt{kgo.SASL(plain.Auth{User: "test", Pass: "test"}.AsMechanism())}
	t.Setenv("DOSH_KAFKA_PASSWORD", "secret")
	t.Setenv("DOSH_KAFKA_USER", "first")
	f.Run(formatSinkScript("out", `, tls=false, sasl="PLAIN"`) + formatAppendScript("1"))
	f.waitForStatus("error", "DescribeConfigs ACL on topic out")
	t.Setenv("DOSH_KAFKA_USER", "second")
	f.waitForStatus("error", "Create, Read and Write ACLs on topic "+stepTopic)
	t.Setenv("DOSH_KAFKA_USER", "third")
	f.waitUntilCaughtUp()
	f.assertOutput("1")
}
