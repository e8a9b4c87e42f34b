package kafka

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// groupOffset is where sinks kept their step before the step topic: the offset of a
// consumer group in the output topic's partition 0. It is read in order to migrate them.
type groupOffset struct {
	client       *kgo.Client
	group, topic string
}

var errNoPartitionInResponse = errors.New("the broker's response has no entry for the consumer group's partition")

// readStep returns noStep if there is no offset. New sinks need no ACL on the group, so a denial counts as no offset.
func (o groupOffset) readStep(ctx context.Context) (step int64, err error) {
	err = retryWhileUnavailable(ctx, func() (err error) {
		step, err = o.fetchOffset(ctx)
		return err
	})
	if errors.Is(err, kerr.GroupIDNotFound) || errors.Is(err, kerr.GroupAuthorizationFailed) {
		return noStep, nil
	}
	return step, err
}

func (o groupOffset) fetchOffset(ctx context.Context) (int64, error) {
	request := kmsg.NewPtrOffsetFetchRequest()
	request.Group, request.RequireStable = o.group, true
	request.Topics = []kmsg.OffsetFetchRequestTopic{{Topic: o.topic, Partitions: []int32{0}}}
	response, err := request.RequestWith(ctx, o.client)
	switch {
	case err != nil:
		return 0, err
	case response.ErrorCode != 0:
		return 0, kerr.ErrorForCode(response.ErrorCode)
	case len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1:
		return 0, errNoPartitionInResponse
	}
	found := response.Topics[0].Partitions[0]
	return found.Offset, kerr.ErrorForCode(found.ErrorCode)
}

// clearStep keeps a stale step from being used if the step topic is lost.
func (o groupOffset) clearStep(ctx context.Context) error {
	partition := kmsg.NewOffsetCommitRequestTopicPartition()
	partition.Offset = noStep
	request := kmsg.NewPtrOffsetCommitRequest()
	request.Group = o.group
	request.Topics = []kmsg.OffsetCommitRequestTopic{{Topic: o.topic, Partitions: []kmsg.OffsetCommitRequestTopicPartition{partition}}}
	response, err := request.RequestWith(ctx, o.client)
	if err != nil {
		return err
	}
	if len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1 {
		return errNoPartitionInResponse
	}
	return kerr.ErrorForCode(response.Topics[0].Partitions[0].ErrorCode)
}
