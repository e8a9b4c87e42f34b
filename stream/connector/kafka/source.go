package kafka

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/connector"
)

const (
	// refreshInterval is how often a source fetches its topic's state. The client retries an unreachable broker
	// silently, so this is also how an outage is detected.
	refreshInterval = time.Second
	// maxPollMessages bounds the messages of one append.
	maxPollMessages = 8192
)

// source is the connector.Source of a topic.
type source struct {
	*dialer
	schema value.Schema
}

// NewSource implements connector.Connector.
func (Connector) NewSource(config connector.Config) (connector.Source, error) {
	d, err := newDialer(config)
	if err != nil {
		return nil, err
	}
	return &source{d, config.Schema}, nil
}

// topicState is the topic's state on the brokers, compared with the committed offsets.
type topicState struct {
	topic
	firstOffsets, stableEnds []int64
	positions                []position
	truncations              map[int]truncation
}

// fetchState takes offsets that were read before the call, since a later position could be beyond the ends that it lists.
func (s *source) fetchState(ctx context.Context, client *kgo.Client, committed connector.Offsets) (state topicState, err error) {
	err = s.withTimeout(ctx, func(ctx context.Context) error {
		t, offsets, err := listOffsets(ctx, client, s.Topic, firstOffset(), stableEnd(), writtenEnd())
		if err != nil {
			return err
		}
		state = topicState{topic: t, firstOffsets: offsets[0], stableEnds: offsets[1], positions: t.findPositions(committed)}
		state.truncations, err = t.findTruncations(ctx, client, state.positions, offsets[2])
		return err
	})
	return state, err
}

// fetchStateWithNewClient is fetchState on a separate connection.
func (s *source) fetchStateWithNewClient(ctx context.Context, committed connector.Offsets) (topicState, error) {
	client, err := s.newClient()
	if err != nil {
		return topicState{}, err
	}
	defer client.Close()
	return s.fetchState(ctx, client, committed)
}

// FetchEndOffsets returns the offsets that follow every committed message.
func (s *source) FetchEndOffsets(ctx context.Context, committed connector.Offsets) (connector.Offsets, error) {
	state, err := s.fetchStateWithNewClient(ctx, committed)
	if err != nil {
		return nil, s.redactError(err)
	}
	ends := connector.Offsets{}
	for partition, pos := range state.positions {
		if _, isTruncated := state.truncations[partition]; isTruncated {
			pos.generation++
		}
		ends[state.formatOffsetKey(partition, pos.generation)] = state.stableEnds[partition]
	}
	return ends, nil
}

// errTopicChanged ends a consumer whose positions must be recomputed.
var errTopicChanged = errors.New("the topic has changed")

// Run reads the topic into a table.
func (s *source) Run(ctx context.Context, committer connector.Committer) error {
	for {
		r := consumer{source: s, committer: committer, decoder: newDecoder(s.Config, s.schema)}
		err := r.initializeOffsets(ctx)
		if err == nil {
			err = r.consumePartitions(ctx)
		}
		if !errors.Is(err, errTopicChanged) {
			return s.redactError(err)
		}
	}
}

// consumer reads one set of partitions for a source.
type consumer struct {
	*source
	committer connector.Committer
	decoder   *decoder
	topic     topic
	// positions has the stored position of each partition.
	positions []position
}

// initializeOffsets resolves and commits each partition's start offset.
func (r *consumer) initializeOffsets(ctx context.Context) error {
	stored := r.committer.Offsets()
	state, err := r.fetchStateWithNewClient(ctx, stored)
	if err != nil {
		return err
	}
	r.topic, r.positions = state.topic, state.positions
	var gaps []reject
	offsets := connector.Offsets{}
	_, isKnown := stored[state.formatOffsetKey(0, 0)]
	isRecreated := !isKnown && slices.ContainsFunc(slices.Collect(maps.Keys(stored)), func(key string) bool { return strings.HasPrefix(key, state.formatKeyPrefix()) })
	if isRecreated {
		gaps = append(gaps, reject{&kgo.Record{Offset: -1}, 0, "the topic was deleted and recreated, and the number of unread messages in the old one is unknown"})
	}
	for partition := range r.positions {
		pos, first := &r.positions[partition], state.firstOffsets[partition]
		if truncation, isTruncated := state.truncations[partition]; isTruncated {
			gaps = append(gaps, reject{&kgo.Record{Partition: int32(partition), Offset: truncation.resumeOffset}, truncation.resumeOffset, truncation.formatReason(partition, *pos)})
			offsets[state.formatOffsetKey(partition, pos.generation)] = closedGeneration
			*pos = position{pos.generation + 1, truncation.resumeOffset, noEpoch}
		}
		switch {
		case !isKnown && !isRecreated && r.FromLatest:
			pos.offset = state.stableEnds[partition]
		case !isKnown && !isRecreated:
			pos.offset = first
		case pos.offset < first:
			reason := fmt.Sprintf("offsets %d to %d of partition %d were deleted before they were read", pos.offset, first-1, partition)
			gaps = append(gaps, reject{&kgo.Record{Partition: int32(partition), Offset: pos.offset}, first, reason})
			offsets[state.formatOffsetKey(partition, pos.generation)+gapEndSuffix] = first
			pos.offset, pos.epoch = first, noEpoch
		}
		state.setPosition(offsets, partition, *pos)
	}
	if len(gaps) > 0 && !r.SkipDeleted {
		return fmt.Errorf("%s; submit the graph with skipDeleted=true to continue", gaps[0].reason)
	}
	return r.commitBatch(nil, gaps, offsets)
}

func (r *consumer) consumePartitions(ctx context.Context) error {
	offsets := map[int32]kgo.Offset{}
	for partition, pos := range r.positions {
		offsets[int32(partition)] = kgo.NewOffset().At(pos.offset).WithEpoch(pos.epoch)
	}
	client, err := r.newClient(
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{r.Topic: offsets}),
		kgo.ConsumeResetOffset(kgo.NoResetOffset()), kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		// Transaction markers have offsets too, so the position must pass them to reach the end.
		kgo.KeepControlRecords(),
		kgo.FetchMaxBytes(8<<20), kgo.FetchMaxWait(refreshInterval/2), kgo.DisableFetchSessions(),
	)
	if err != nil {
		return err
	}
	defer client.Close()
	for {
		before := slices.Clone(r.positions)
		if err := r.pollMessages(ctx, client, refreshInterval); err != nil {
			return err
		}
		state, err := r.fetchState(ctx, client, r.committer.Offsets())
		if err != nil {
			return err
		}
		if state.id != r.topic.id || len(state.partitions) != len(r.positions) || len(state.truncations) > 0 {
			return errTopicChanged
		}
		for partition, pos := range r.positions {
			if pos == before[partition] && pos.offset >= state.firstOffsets[partition] {
				if err := r.skipEmptyBatches(ctx, client, state, partition); err != nil {
					return err
				}
			}
		}
		r.committer.ReportHealthy()
	}
}

// skipEmptyBatches advances a partition's position to its next message or its stable end. The client skips batches that
// are compacted or aborted, but reports its position only through records.
func (r *consumer) skipEmptyBatches(ctx context.Context, client *kgo.Client, state topicState, partition int) error {
	for pos := &r.positions[partition]; pos.offset < state.stableEnds[partition]; {
		var batches fetchedBatches
		err := r.withTimeout(ctx, func(ctx context.Context) (err error) {
			batches, err = state.fetchBatches(ctx, client, partition, pos.offset)
			return err
		})
		if err != nil || len(batches.records) > 0 || batches.nextOffset == pos.offset {
			return err
		}
		pos.offset, pos.epoch = batches.nextOffset, batches.lastEpoch
		offsets := connector.Offsets{}
		r.topic.setPosition(offsets, partition, *pos)
		if err := r.commitBatch(nil, nil, offsets); err != nil {
			return err
		}
	}
	return nil
}

// pollMessages commits the messages that arrive within duration.
func (r *consumer) pollMessages(ctx context.Context, client *kgo.Client, duration time.Duration) error {
	pollCtx, cancel := context.WithTimeout(ctx, duration)
	defer cancel()
	for pollCtx.Err() == nil {
		fetches := client.PollRecords(pollCtx, maxPollMessages)
		// After a truncation the client rewinds automatically, so the records of that poll must not be stored.
		for _, fetchErr := range fetches.Errors() {
			if pollCtx.Err() != nil && errors.Is(fetchErr.Err, pollCtx.Err()) {
				continue
			}
			if _, isTruncated := errors.AsType[*kgo.ErrDataLoss](fetchErr.Err); isTruncated || errors.Is(fetchErr.Err, kerr.OffsetOutOfRange) {
				if err := r.initializeOffsets(ctx); err != nil { // its error names the missing offsets
					return err
				}
			}
			return fmt.Errorf("partition %d: %w", fetchErr.Partition, fetchErr.Err)
		}
		if err := r.commitFetches(ctx, fetches); err != nil {
			return err
		}
		if fetches.NumRecords() > 0 {
			r.committer.ReportHealthy()
		}
	}
	return context.Cause(ctx)
}

// commitFetches commits the rows of one poll, with the offsets that follow them.
func (r *consumer) commitFetches(ctx context.Context, fetches kgo.Fetches) error {
	offsets := connector.Offsets{}
	messages := make([]*kgo.Record, 0, fetches.NumRecords())
	for _, fetch := range fetches {
		for _, t := range fetch.Topics {
			if t.TopicID != r.topic.id && t.TopicID != [16]byte{} {
				return errTopicChanged
			}
			for _, p := range t.Partitions {
				if n := len(p.Records); n > 0 {
					pos, last := &r.positions[p.Partition], p.Records[n-1]
					pos.offset, pos.epoch = last.Offset+1, last.LeaderEpoch
					r.topic.setPosition(offsets, int(p.Partition), *pos)
					messages = append(messages, p.Records...)
				}
			}
		}
	}
	if len(offsets) == 0 {
		return nil
	}
	// A message without a value is a tombstone, which deletes a key from a compacted topic.
	rows, rejects, err := r.decoder.decodeMessages(ctx, slices.DeleteFunc(messages, func(m *kgo.Record) bool { return m.Attrs.IsControl() || m.Value == nil }))
	if err != nil {
		return err
	}
	return r.commitBatch(rows, rejects, offsets)
}

// commitBatch commits rows and rejects with the offsets that follow them.
func (r *consumer) commitBatch(rows *value.Table, rejects []reject, offsets connector.Offsets) error {
	batch := connector.Batch{Rows: rows, Offsets: offsets}
	for _, m := range rejects {
		batch.Rejects = append(batch.Rejects, connector.Reject{
			Topic: r.Topic, Partition: m.Partition, Offset: m.Offset, Key: m.Key, Payload: m.Value, Reason: m.reason,
			OffsetKey: r.topic.formatOffsetKey(int(m.Partition), r.positions[m.Partition].generation), NextOffset: m.nextOffset,
		})
	}
	return r.committer.Commit(batch)
}
