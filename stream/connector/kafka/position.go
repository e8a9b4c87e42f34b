package kafka

import (
	"context"
	"fmt"
	"math"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/dosh-db/dosh/stream/connector"
)

const (
	// These constants are stored in the source table, as its offset keys and values.
	keyPrefix   = "kafka/"
	epochSuffix = "/epoch"
	// gapEndSuffix ends the key of the offset that follows skipped messages. The stored epoch precedes them.
	gapEndSuffix = "/gapEnd"
	// closedGeneration is the offset of a generation that a truncation has ended.
	closedGeneration = math.MaxInt64
)

// position is where a source continues in a partition.
type position struct {
	// generation counts the partition's truncations. Committed offsets only increase, so each generation has its own keys.
	generation int
	offset     int64
	// epoch is the leader epoch of the message before offset, or noEpoch.
	epoch int32
}

// formatKeyPrefix returns the start of each offset key for a topic of this name.
func (t topic) formatKeyPrefix() string { return keyPrefix + t.name + "/" }

// formatOffsetKey returns the key of the next offset to read in a partition. It is stored.
func (t topic) formatOffsetKey(partition, generation int) string {
	key := fmt.Sprintf("%s%x/%d", t.formatKeyPrefix(), t.id, partition)
	if generation == 0 {
		return key
	}
	return fmt.Sprintf("%s/%d", key, generation)
}

// setPosition records the position of a partition in offsets.
func (t topic) setPosition(offsets connector.Offsets, partition int, pos position) {
	key := t.formatOffsetKey(partition, pos.generation)
	offsets[key], offsets[key+epochSuffix] = pos.offset, int64(pos.epoch)
}

// findPositions returns the position of each partition. One without a committed offset is at 0.
func (t topic) findPositions(committed connector.Offsets) []position {
	positions := make([]position, len(t.partitions))
	for partition := range positions {
		pos := position{epoch: noEpoch}
		for committed[t.formatOffsetKey(partition, pos.generation)] == closedGeneration {
			pos.generation++
		}
		key := t.formatOffsetKey(partition, pos.generation)
		pos.offset = committed[key]
		if epoch, found := committed[key+epochSuffix]; found && pos.offset > committed[key+gapEndSuffix] {
			pos.epoch = int32(epoch)
		}
		positions[partition] = pos
	}
	return positions
}

// truncation is a partition that has lost messages which were read.
type truncation struct {
	// resumeOffset is where the log diverges if isExact is set, and otherwise is at or after that.
	resumeOffset int64
	isExact      bool
}

func (tr truncation) formatReason(partition int, pos position) string {
	if tr.isExact {
		return fmt.Sprintf("partition %d was read up to offset %d, but the brokers have truncated it to offset %d", partition, pos.offset, tr.resumeOffset)
	}
	return fmt.Sprintf("partition %d was read up to offset %d, but the brokers have truncated it to offset %d or earlier", partition, pos.offset, tr.resumeOffset)
}

// detectTruncation compares a position with the leader's log. epochEnd is where the
// position's epoch ends there: in the latest epoch that is not newer, or undefined (-1).
func detectTruncation(pos position, epochEnd kgo.EpochOffset, leaderEpoch int32, endOffset int64) (truncation, bool) {
	if epochEnd.Offset < 0 {
		return truncation{resumeOffset: min(pos.offset, endOffset)}, pos.offset > endOffset || leaderEpoch != noEpoch && pos.epoch > leaderEpoch
	}
	// Within the leader's own epoch the end moves, so it is not where the log diverged.
	isExact := epochEnd.Epoch == pos.epoch && pos.epoch != leaderEpoch
	return truncation{min(pos.offset, epochEnd.Offset), isExact}, epochEnd.Offset < pos.offset || epochEnd.Epoch < pos.epoch
}

// findTruncations returns them by partition. The positions must be from before t was described and endOffsets were listed.
func (t topic) findTruncations(ctx context.Context, client *kgo.Client, positions []position, endOffsets []int64) (map[int]truncation, error) {
	epochEnds, err := t.fetchEpochEnds(ctx, client, positions)
	if err != nil {
		return nil, err
	}
	truncations := map[int]truncation{}
	for partition, pos := range positions {
		if found, isTruncated := detectTruncation(pos, epochEnds[partition], t.partitions[partition].LeaderEpoch, endOffsets[partition]); isTruncated {
			truncations[partition] = found
		}
	}
	return truncations, nil
}

// fetchEpochEnds requests from each leader the end offset of a position's epoch. The offset is -1 if that is unknown.
func (t topic) fetchEpochEnds(ctx context.Context, client *kgo.Client, positions []position) ([]kgo.EpochOffset, error) {
	ends := make([]kgo.EpochOffset, len(positions))
	var queries []kmsg.OffsetForLeaderEpochRequestTopicPartition
	for partition, pos := range positions {
		ends[partition] = kgo.EpochOffset{Epoch: noEpoch, Offset: -1}
		// The leader rejects the request if the metadata, and so its leader epoch, is stale.
		if leaderEpoch := t.partitions[partition].LeaderEpoch; pos.epoch != noEpoch && leaderEpoch != noEpoch {
			queries = append(queries, kmsg.OffsetForLeaderEpochRequestTopicPartition{Partition: int32(partition), CurrentLeaderEpoch: leaderEpoch, LeaderEpoch: pos.epoch})
		}
	}
	if len(queries) == 0 {
		return ends, nil
	}
	request := kmsg.NewPtrOffsetForLeaderEpochRequest()
	request.ReplicaID, request.Topics = -1, []kmsg.OffsetForLeaderEpochRequestTopic{{Topic: t.name, Partitions: queries}}
	response, err := request.RequestWith(ctx, client)
	if err != nil {
		return nil, err
	}
	for _, found := range response.Topics {
		for _, p := range found.Partitions {
			if err := kerr.ErrorForCode(p.ErrorCode); err != nil {
				return nil, fmt.Errorf("partition %d: %w", p.Partition, err)
			}
			if p.Partition >= 0 && int(p.Partition) < len(ends) {
				ends[p.Partition] = kgo.EpochOffset{Epoch: p.LeaderEpoch, Offset: p.EndOffset}
			}
		}
	}
	return ends, nil
}
