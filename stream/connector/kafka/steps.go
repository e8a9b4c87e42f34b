package kafka

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/dosh-db/dosh/stream/connector"
)

const (
	// stepTopicPrefix is stored in Kafka, as the start of a step topic's name.
	stepTopicPrefix = "dosh-steps-"
	maxTopicLength  = 249
	// noStep is stored, as the step of a sink that has written nothing.
	noStep = connector.NoStep
	// firstSearchOffsets is how far from the end of the step topic the search for a step begins.
	firstSearchOffsets = 256
)

// stepLog keeps a sink's last step in partition 0 of a compacted topic, as a decimal number under the sink's transactional id.
type stepLog struct {
	client          *kgo.Client
	topic           string
	transactionalID string
}

// formatStepTopic may map two topics to one step topic, whose keys still distinguish their sinks.
func formatStepTopic(outputTopic string) string {
	name := stepTopicPrefix + outputTopic
	return name[:min(len(name), maxTopicLength)]
}

// ensureStepTopic creates the step topic of output, with its replication factor, unless it exists.
func ensureStepTopic(ctx context.Context, client *kgo.Client, output topic) error {
	name := formatStepTopic(output.name)
	_, err := fetchTopic(ctx, client, name)
	if !errors.Is(err, errNoTopic) {
		return err
	}
	spec := kmsg.NewCreateTopicsRequestTopic()
	spec.Topic, spec.NumPartitions, spec.ReplicationFactor = name, 1, int16(len(output.partitions[0].Replicas))
	// Only closed segments are compacted, and the default size is 1 GB.
	spec.Configs = []kmsg.CreateTopicsRequestTopicConfig{{Name: cleanupPolicy, Value: new("compact")}, {Name: "segment.bytes", Value: new(strconv.Itoa(64 << 20))}}
	request := kmsg.NewPtrCreateTopicsRequest()
	request.Topics = []kmsg.CreateTopicsRequestTopic{spec}
	response, err := request.RequestWith(ctx, client)
	if err != nil {
		return err
	}
	for _, created := range response.Topics {
		if err := kerr.ErrorForCode(created.ErrorCode); err != nil && !errors.Is(err, kerr.TopicAlreadyExists) {
			return fmt.Errorf("it could not be created; create it with one partition and cleanup.policy=compact: %w", err)
		}
	}
	return nil
}

func (l stepLog) newRecord(step int64) *kgo.Record {
	return &kgo.Record{Topic: l.topic, Key: []byte(l.transactionalID), Value: strconv.AppendInt(nil, step, 10)}
}

// readStep returns the last committed step. Earlier producers must have been fenced.
func (l stepLog) readStep(ctx context.Context) (step int64, found bool, err error) {
	t, offsets, err := listOffsets(ctx, l.client, l.topic, firstOffset(), writtenEnd())
	if err != nil {
		return 0, false, err
	}
	first, end := offsets[0][0], offsets[1][0]
	for span := int64(firstSearchOffsets); end > first; span *= 8 {
		start := max(first, end-span)
		record, err := l.findLastRecord(ctx, t, start, end)
		if err != nil {
			return 0, false, err
		}
		if record != nil && record.Value == nil {
			break
		}
		if record != nil {
			if step, err = strconv.ParseInt(string(record.Value), 10, 64); err != nil {
				return 0, false, fmt.Errorf("the message at offset %d is not a step number: %w", record.Offset, err)
			}
			return step, true, nil
		}
		end = start
	}
	return 0, false, nil
}

// findLastRecord returns the sink's last record from offset start to at least end, or nil. It waits for open transactions before end.
func (l stepLog) findLastRecord(ctx context.Context, t topic, start, end int64) (last *kgo.Record, err error) {
	for start < end {
		batches, err := t.fetchBatches(ctx, l.client, 0, start)
		if err != nil {
			return nil, err
		}
		for _, record := range batches.records {
			if string(record.Key) == l.transactionalID {
				last = record
			}
		}
		start = batches.nextOffset
	}
	return last, nil
}

// stepPartitioner sends the records of the step topic to their own Partition, and others as the client does by default.
type stepPartitioner struct{ stepTopic string }

func (p stepPartitioner) ForTopic(name string) kgo.TopicPartitioner {
	if name == p.stepTopic {
		return kgo.ManualPartitioner().ForTopic(name)
	}
	return kgo.UniformBytesPartitioner(64<<10, true, true, nil).ForTopic(name)
}
