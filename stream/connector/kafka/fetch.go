package kafka

import (
	"context"
	"encoding/binary"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	fetchBatchesBytes      = 256 << 10
	fetchBatchesWaitMillis = 100
	// readCommitted is the isolation level in a request.
	readCommitted = 1
	// noEpoch is Kafka's value for an unknown leader epoch.
	noEpoch = -1
)

// fetchedBatches is the result of one fetch from one partition.
type fetchedBatches struct {
	// records has the committed messages and the transaction markers.
	records []*kgo.Record
	// nextOffset follows the last batch, and lastEpoch is that batch's leader epoch.
	nextOffset int64
	lastEpoch  int32
}

// fetchBatches reads a partition once from offset. Unlike a consumer, it also reports the progress
// through batches that yield no record. It fails if the leader has changed since t was described.
func (t topic) fetchBatches(ctx context.Context, client *kgo.Client, partition int, offset int64) (fetchedBatches, error) {
	metadata := t.partitions[partition]
	query := kmsg.NewFetchRequestTopicPartition()
	query.Partition, query.CurrentLeaderEpoch = metadata.Partition, metadata.LeaderEpoch
	query.FetchOffset, query.PartitionMaxBytes = offset, fetchBatchesBytes
	request := kmsg.NewPtrFetchRequest()
	request.IsolationLevel, request.MinBytes, request.MaxWaitMillis = readCommitted, 1, fetchBatchesWaitMillis
	request.Topics = []kmsg.FetchRequestTopic{{Topic: t.name, TopicID: t.id, Partitions: []kmsg.FetchRequestTopicPartition{query}}}
	response, err := request.RequestWith(ctx, client.Broker(int(metadata.Leader)))
	if err == nil {
		err = kerr.ErrorForCode(response.ErrorCode)
	}
	if err != nil {
		return fetchedBatches{}, fmt.Errorf("partition %d: %w", partition, err)
	}
	if len(response.Topics) == 0 || len(response.Topics[0].Partitions) == 0 {
		return fetchedBatches{nextOffset: offset}, nil // the response was throttled
	}
	found := &response.Topics[0].Partitions[0]
	options := kgo.ProcessFetchPartitionOpts{
		KeepControlRecords: true, Offset: offset, IsolationLevel: kgo.ReadCommitted(), Topic: t.name, Partition: metadata.Partition,
	}
	parsed, nextOffset := kgo.ProcessFetchPartition(options, found, kgo.DefaultDecompressor(), nil)
	if parsed.Err != nil {
		return fetchedBatches{}, fmt.Errorf("partition %d: %w", partition, parsed.Err)
	}
	return fetchedBatches{parsed.Records, nextOffset, findLastEpoch(found.RecordBatches)}, nil
}

// findLastEpoch returns the leader epoch of the last complete record batch.
func findLastEpoch(batches []byte) int32 {
	const lengthOffset, epochOffset, magicOffset = 8, 12, 16
	epoch := int32(noEpoch)
	for len(batches) > magicOffset && batches[magicOffset] == 2 {
		size := epochOffset + uint64(binary.BigEndian.Uint32(batches[lengthOffset:]))
		if size > uint64(len(batches)) {
			break
		}
		epoch, batches = int32(binary.BigEndian.Uint32(batches[epochOffset:])), batches[size:]
	}
	return epoch
}
