package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// topic is a topic's metadata at one moment.
type topic struct {
	name string
	// id distinguishes it from an earlier topic of the same name. Brokers before Kafka 2.8 return zeros.
	id [16]byte
	// partitions is indexed by partition number.
	partitions []kmsg.MetadataResponseTopicPartition
}

var errNoTopic = errors.New("there is no such topic")

func fetchTopic(ctx context.Context, client *kgo.Client, name string) (topic, error) {
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{{Topic: &name}}
	response, err := request.RequestWith(ctx, client)
	if err != nil {
		return topic{}, err
	}
	if len(response.Topics) != 1 || response.Topics[0].ErrorCode == kerr.UnknownTopicOrPartition.Code {
		return topic{}, errNoTopic
	}
	found := response.Topics[0]
	if found.ErrorCode == 0 && len(found.Partitions) == 0 {
		return topic{}, errNoTopic
	}
	slices.SortFunc(found.Partitions, func(a, b kmsg.MetadataResponseTopicPartition) int { return cmp.Compare(a.Partition, b.Partition) })
	return topic{name, found.TopicID, found.Partitions}, kerr.ErrorForCode(found.ErrorCode)
}

// listOffsets returns a topic, and for each bound the offsets of its partitions.
func listOffsets(ctx context.Context, client *kgo.Client, name string, bounds ...offsetBound) (t topic, offsets [][]int64, err error) {
	offsets = make([][]int64, len(bounds))
	t, err = fetchTopic(ctx, client, name)
	for i := 0; i < len(bounds) && err == nil; i++ {
		offsets[i], err = t.fetchOffsets(ctx, client, bounds[i])
	}
	return t, offsets, err
}

// offsetBound selects the start or an end of a partition.
type offsetBound struct {
	timestamp int64
	isolation int8
}

func firstOffset() offsetBound { return offsetBound{timestamp: -2} }

// stableEnd is where the oldest open transaction begins, or else the end.
func stableEnd() offsetBound { return offsetBound{timestamp: -1, isolation: readCommitted} }

func writtenEnd() offsetBound { return offsetBound{timestamp: -1} }

// fetchOffsets requests a bound from each partition's leader.
func (t topic) fetchOffsets(ctx context.Context, client *kgo.Client, b offsetBound) ([]int64, error) {
	query := kmsg.ListOffsetsRequestTopic{Topic: t.name}
	for i := range t.partitions {
		p := kmsg.NewListOffsetsRequestTopicPartition()
		p.Partition, p.Timestamp = int32(i), b.timestamp
		query.Partitions = append(query.Partitions, p)
	}
	request := kmsg.NewPtrListOffsetsRequest()
	request.IsolationLevel, request.Topics = b.isolation, []kmsg.ListOffsetsRequestTopic{query}
	response, err := request.RequestWith(ctx, client)
	if err != nil {
		return nil, err
	}
	offsets, responseCount := make([]int64, len(t.partitions)), 0
	for _, found := range response.Topics {
		for _, p := range found.Partitions {
			if err := kerr.ErrorForCode(p.ErrorCode); err != nil {
				return nil, fmt.Errorf("partition %d: %w", p.Partition, err)
			}
			if p.Partition >= 0 && int(p.Partition) < len(offsets) {
				offsets[p.Partition], responseCount = p.Offset, responseCount+1
			}
		}
	}
	if responseCount != len(offsets) {
		return nil, fmt.Errorf("the brokers responded for %d of %d partitions", responseCount, len(offsets))
	}
	return offsets, nil
}

const (
	maxMessageBytes = "max.message.bytes"
	cleanupPolicy   = "cleanup.policy"
	// The client accepts no lower limit on a batch.
	minBatchLimit = 512
	maxBatchLimit = 64 << 20
)

// topicLimits holds a topic's constraints on the messages that it receives.
type topicLimits struct {
	maxBatchBytes int
	// needsKey is set for a compacted topic.
	needsKey bool
}

func fetchTopicLimits(ctx context.Context, client *kgo.Client, name string) (topicLimits, error) {
	request := kmsg.NewPtrDescribeConfigsRequest()
	request.Resources = []kmsg.DescribeConfigsRequestResource{
		{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: name, ConfigNames: []string{maxMessageBytes, cleanupPolicy}},
	}
	response, err := request.RequestWith(ctx, client)
	if err != nil {
		return topicLimits{}, err
	}
	// This is the brokers' default, for a service that does not report the setting.
	configs := map[string]string{maxMessageBytes: "1000012"}
	for _, resource := range response.Resources {
		if err := kerr.ErrorForCode(resource.ErrorCode); errors.Is(err, kerr.TopicAuthorizationFailed) {
			return topicLimits{}, fmt.Errorf("the sink needs the DescribeConfigs ACL on topic %s, to read its %s: %w", name, maxMessageBytes, err)
		} else if err != nil {
			return topicLimits{}, fmt.Errorf("reading %s of topic %s: %w", maxMessageBytes, name, err)
		}
		for _, config := range resource.Configs {
			if config.Value != nil {
				configs[config.Name] = *config.Value
			}
		}
	}
	limit, err := strconv.Atoi(configs[maxMessageBytes])
	if err == nil && limit < minBatchLimit {
		err = fmt.Errorf("%s of topic %s is %d, but must be at least %d", maxMessageBytes, name, limit, minBatchLimit)
	}
	return topicLimits{min(limit, maxBatchLimit), strings.Contains(configs[cleanupPolicy], "compact")}, err
}
