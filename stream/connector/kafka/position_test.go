package kafka_test

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"net/netip"
	"os"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/dosh-db/dosh/internal/core"
	"github.com/dosh-db/dosh/internal/testutil"
	"github.com/dosh-db/dosh/stream/table"
)

func (b *fakeCluster) listPorts() (ports []int) {
	for _, address := range b.ListenAddrs() {
		ports = append(ports, int(netip.MustParseAddrPort(address).Port()))
	}
	return ports
}

func TestKafkaTruncatedLogSkipsNoMessage(t *testing.T) {
	for name, test := range map[string]struct {
		whileRunning bool
		newMessages  []string
		expected     string
	}{
		"longer":             {false, []string{"4", "5", "6"}, "[1,2,3,4,5,6]"},
		"shorter":            {false, []string{"4"}, "[1,2,3,4]"},
		"same length":        {false, []string{"4", "5"}, "[1,2,3,4,5]"},
		"longer and running": {true, []string{"4", "5", "6"}, "[1,2,3,4,5,6]"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			originalDirectory, truncatedDirectory := t.TempDir(), t.TempDir()
			b := newFakeCluster(t, kfake.DataDir(originalDirectory))
			b.sendPayloads(1, "1")
			b.Close()
			testutil.RequireNoError(t, os.CopyFS(truncatedDirectory, os.DirFS(originalDirectory)))
			// An unclean election picks a replica that has only the first message.
			b = newFakeCluster(t, kfake.DataDir(truncatedDirectory))
			b.ShufflePartitionLeaders()
			b.sendPayloads(1, test.newMessages...)
			b.Close()

			b = newFakeCluster(t, kfake.DataDir(originalDirectory))
			b.sendPayloads(1, "2", "3")
			f := b.openRuntime(core.Options{})
			f.AssertResult(formatSourceScript("")+readCopyScript, "[1,2,3]")
			if !test.whileRunning {
				f.closeRuntime()
			}
			ports := b.listPorts()
			b.Close()
			if f.fakeCluster = newFakeCluster(t, kfake.DataDir(truncatedDirectory), kfake.Ports(ports...)); !test.whileRunning {
				f.reopenRuntime()
			}
			f.waitForStatus("error", "partition 1 was read up to offset 3, but the brokers have truncated it to offset 1;")
			f.AssertResult(`exec x from orca_table.copy`, "[1,2,3]")
			f.AssertResult(formatSourceScript(", skipDeleted=true")+readCopyScript, test.expected)
			f.restartRuntime()
			f.AssertResult(readCopyScript, test.expected)
			f.AssertResult(`exec offset from orca_table.numbers_errors`, "[1]")
		})
	}
}

func TestKafkaLeaderElectionIsNoTruncation(t *testing.T) {
	t.Parallel()
	f := newFakeCluster(t).openRuntime(core.Options{})
	f.sendPayloads(0, "1")
	f.Run(formatSourceScript(", skipDeleted=true") + `waitStreamGraph("g"); stopStreamGraph("g")`)
	f.sendPayloads(0, "2")
	f.ShufflePartitionLeaders()
	f.sendPayloads(0, "3", "4")
	testutil.RequireNoError(t, f.DeleteRecords("in", 0, 3))
	f.AssertResult(`startStreamGraph("g");`+readCopyScript, "[1,4]")
	for _, payload := range []string{"5", "6"} {
		f.restartRuntime()
		f.ShufflePartitionLeaders()
		f.sendPayloads(0, payload)
		f.waitUntilCaughtUp()
	}
	f.AssertResult(readCopyScript, "[1,4,5,6]")
	f.AssertResult(`exec error like "%were deleted%" from orca_table.numbers_errors`, "[true]")
}

func TestKafkaOffsetWithoutEpochResumes(t *testing.T) {
	t.Parallel()
	f := newFakeCluster(t).openRuntime(core.Options{})
	f.Run(formatSourceScript("") + `waitStreamGraph("g"); stopStreamGraph("g")`)
	f.sendPayloads(0, "1", "2")
	f.ShufflePartitionLeaders()
	f.sendPayloads(0, "3")
	numbers, err := f.Streams.Tables.ResolveTable("", "numbers")
	testutil.RequireNoError(t, err)
	numbers.Stored.DeleteWriterOffsets(func(m table.WriterOffset) bool { return strings.HasSuffix(m.Writer, "/epoch") })
	_, err = numbers.Stored.Write(table.Write{WriterOffsets: []table.WriterOffset{{Writer: fmt.Sprintf("kafka/in/%x/0", f.TopicInfo("in").TopicID), Step: 2}}})
	testutil.RequireNoError(t, err)
	f.AssertResult(`startStreamGraph("g");`+readCopyScript, "[3]")
}

func TestKafkaTombstonesAreSkipped(t *testing.T) {
	t.Parallel()
	f := newFakeCluster(t).openRuntime(core.Options{})
	f.produceRecords([]*kgo.Record{{Key: []byte("a")}, {Key: []byte("a"), Value: []byte("1")}, {Key: []byte("a")}, {Partition: 1, Key: []byte("b")}})
	f.AssertResult(formatSourceScript("")+readCopyScript, "[1]")
	f.AssertResult(`size(orca_table.numbers_errors)`, "0")
}

func TestKafkaSourcePassesAbortedBatchBeforeOpenTransaction(t *testing.T) {
	t.Parallel()
	f := newFakeCluster(t).openRuntime(core.Options{})
	aborted, open := f.newClient(kgo.TransactionalID("aborted")), f.newClient(kgo.TransactionalID("open"))
	for i, producer := range []*kgo.Client{aborted, open} {
		defer producer.Close()
		testutil.RequireNoError(t, producer.BeginTransaction())
		testutil.RequireNoError(t, producer.ProduceSync(t.Context(), newRecords(0, fmt.Sprint(i))...).FirstErr())
	}
	testutil.RequireNoError(t, aborted.EndTransaction(t.Context(), kgo.TryAbort))
	f.AssertResult(formatSourceScript("")+readCopyScript, "[]")
	testutil.RequireNoError(t, open.EndTransaction(t.Context(), kgo.TryCommit))
	f.AssertResult(readCopyScript, "[1]")
}

// encodeEmptyBatch returns what compaction leaves of a batch whose records are all removed.
func encodeEmptyBatch(offset int64) []byte {
	const lengthOffset, epochOffset, checksumOffset, attributesOffset = 8, 12, 17, 21
	batch := (&kmsg.RecordBatch{FirstOffset: offset, Magic: 2, ProducerID: -1}).AppendTo(nil)
	binary.BigEndian.PutUint32(batch[lengthOffset:], uint32(len(batch)-epochOffset))
	binary.BigEndian.PutUint32(batch[checksumOffset:], crc32.Checksum(batch[attributesOffset:], crc32.MakeTable(crc32.Castagnoli)))
	return batch
}

func TestKafkaSourcePassesCompactedBatches(t *testing.T) {
	t.Parallel()
	f := newFakeCluster(t).openRuntime(core.Options{})
	testutil.RequireNoError(t, f.DeleteTopic("in"))
	testutil.RequireNoError(t, f.CreateTopic("in", 1, nil))
	const emptyBatchCount = 3
	f.sendPayloads(0, "1", "2", "3")
	f.ControlKey(int16(kmsg.Fetch), func(request kmsg.Request) (kmsg.Response, error, bool) {
		f.KeepControl()
		topic := request.(*kmsg.FetchRequest).Topics[0]
		offset := topic.Partitions[0].FetchOffset
		response := request.ResponseKind().(*kmsg.FetchResponse)
		partition := kmsg.NewFetchResponseTopicPartition()
		partition.HighWatermark, partition.LastStableOffset, partition.RecordBatches = emptyBatchCount, emptyBatchCount, encodeEmptyBatch(offset)
		response.Topics = []kmsg.FetchResponseTopic{{Topic: topic.Topic, TopicID: topic.TopicID, Partitions: []kmsg.FetchResponseTopicPartition{partition}}}
		if offset >= emptyBatchCount {
			return nil, nil, false
		}
		return response, nil, true
	})
	f.AssertResult(formatSourceScript("")+readCopyScript, "[]")
	testutil.RequireNoError(t, f.DeleteRecords("in", 0, emptyBatchCount))
	f.sendPayloads(0, "4")
	f.restartRuntime()
	f.AssertResult(readCopyScript, "[4]")
}
