package kafka

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/connector"
)

const (
	// commitInterval bounds a transaction of a graph that never becomes idle.
	commitInterval = 100 * time.Millisecond
	// transactionTimeout is when the brokers abort a transaction that a dead process left open.
	transactionTimeout = time.Minute
	// maxEncodeRows bounds the rows that are encoded at a time.
	maxEncodeRows = 4096
	// transactionalIDFormat takes the writer ID and the CRC of the address. It is stored in Kafka: a change duplicates output.
	transactionalIDFormat = "dosh-%s-%08x"
)

// sink is the connector.Sink of a topic. After any error it is only closed.
type sink struct {
	*dialer
	encoder *encoder
	client  *kgo.Client
	// topicLimits is as of Connect.
	topicLimits
	// ctx is cancelled with the first error, which also fails the buffered messages.
	ctx    context.Context
	cancel context.CancelCauseFunc
	steps  stepLog
	// producerID and producerEpoch are those that fenced the earlier producers.
	producerID    int64
	producerEpoch int16

	lastStep         int64 // the last that was written, or noStep
	transactionStart time.Time
	lastCommit       time.Time
}

// NewSink implements connector.Connector.
func (Connector) NewSink(config connector.Config) (_ connector.Sink, err error) {
	s := &sink{}
	if s.dialer, err = newDialer(config); err != nil {
		return nil, err
	}
	if s.encoder, err = newEncoder(s.Config, config.Schema); err != nil {
		return nil, err
	}
	s.ctx, s.cancel = context.WithCancelCause(context.Background())
	return s, nil
}

// Connect precedes the journaling of the sink's first step, so an upgrade can still correct a wrong address.
func (s *sink) Connect(ctx context.Context, writer connector.Writer) (lastStep int64, err error) {
	if err := s.withTimeout(ctx, func(ctx context.Context) error { return s.initProducer(ctx, writer) }); err != nil {
		s.cancel(err)
		return 0, s.redactError(err)
	}
	return s.lastStep, nil
}

// initProducer fences off earlier producers of this graph, which ends their last transaction, and finds the last step.
func (s *sink) initProducer(ctx context.Context, writer connector.Writer) error {
	id := fmt.Sprintf(transactionalIDFormat, writer.ID, crc32.ChecksumIEEE([]byte(s.Address())))
	s.steps = stepLog{topic: formatStepTopic(s.Topic), transactionalID: id}
	err := s.prepareTopics(ctx)
	if err != nil {
		return err
	}
	s.client, err = s.dialer.newClient(
		kgo.TransactionalID(id), kgo.TransactionTimeout(transactionTimeout), kgo.DefaultProduceTopic(s.Topic),
		kgo.ProducerBatchMaxBytes(int32(s.maxBatchBytes)), kgo.MaxBufferedRecords(8*maxEncodeRows),
		kgo.RecordPartitioner(stepPartitioner{s.steps.topic}),
		// In later protocols each transaction changes the producer epoch, which Close needs.
		kgo.MaxVersions(kversion.V3_8_0()),
	)
	if err != nil {
		return err
	}
	s.steps.client = s.client
	if s.producerID, s.producerEpoch, err = s.client.ProducerID(ctx); err != nil {
		return err
	}
	return s.recoverLastStep(ctx, writer.IsReplaying)
}

// prepareTopics reads the limits of the output topic, which must exist, and creates the step topic.
func (s *sink) prepareTopics(ctx context.Context) error {
	client, err := s.dialer.newClient()
	if err != nil {
		return err
	}
	defer client.Close()
	output, err := fetchTopic(ctx, client, s.Topic)
	if err != nil {
		return err
	}
	if s.topicLimits, err = fetchTopicLimits(ctx, client, s.Topic); err != nil {
		return err
	}
	if err := ensureStepTopic(ctx, client, output); err != nil {
		return s.wrapStepTopicError(err)
	}
	return nil
}

// WriteStep adds a step's rows to the open transaction.
func (s *sink) WriteStep(ctx context.Context, step int64, rows *value.Table) error {
	if err := s.beginTransaction(ctx); err != nil {
		return err
	}
	for start := 0; start < rows.Len(); start += maxEncodeRows {
		if err := s.runOperation(ctx, func() error { return s.produceRows(rows.Slice(start, min(start+maxEncodeRows, rows.Len()))) }); err != nil {
			return err
		}
	}
	if s.lastStep = step; time.Since(s.lastCommit) < commitInterval {
		return nil
	}
	return s.Flush(ctx)
}

// beginTransaction opens a transaction unless one is open.
func (s *sink) beginTransaction(ctx context.Context) error {
	if !s.transactionStart.IsZero() {
		return nil
	}
	s.transactionStart = time.Now()
	return s.runOperation(ctx, s.client.BeginTransaction)
}

func (s *sink) produceRows(rows *value.Table) error {
	messages, err := s.encoder.encodeRows(s.ctx, rows)
	if err != nil {
		return err
	}
	handleResult := s.handleProduceResult
	for i := range messages {
		s.client.Produce(s.ctx, &messages[i], handleResult)
	}
	return nil
}

func (s *sink) handleProduceResult(_ *kgo.Record, err error) {
	if err != nil {
		s.cancel(err)
	}
}

// Flush commits the open transaction, if any.
func (s *sink) Flush(ctx context.Context) error {
	if s.transactionStart.IsZero() {
		return nil
	}
	err := s.runOperation(ctx, func() error {
		s.client.Produce(s.ctx, s.steps.newRecord(s.lastStep), s.handleProduceResult)
		return s.client.Flush(s.ctx)
	})
	if err == nil {
		err = s.runOperation(ctx, func() error { return s.client.EndTransaction(s.ctx, kgo.TryCommit) })
	}
	if err == nil {
		s.transactionStart, s.lastCommit = time.Time{}, time.Now()
	}
	return err
}

// runOperation runs one operation of a transaction, and fails the sink if it returns an error, times out or is interrupted.
func (s *sink) runOperation(ctx context.Context, operation func() error) error {
	defer context.AfterFunc(ctx, func() { s.cancel(context.Cause(ctx)) })()
	defer time.AfterFunc(s.Timeout, func() { s.cancel(s.newTimeoutError()) }).Stop()
	if err := operation(); err != nil {
		s.cancel(err)
	}
	err := context.Cause(s.ctx)
	switch isFenced := errors.Is(err, kerr.ProducerFenced) || errors.Is(err, kerr.InvalidProducerEpoch); {
	// The brokers also fence a producer whose transaction has timed out, and that producer may retry.
	case isFenced && time.Now().Round(0).Sub(s.transactionStart) < transactionTimeout:
		return connector.ErrOtherWriter
	case errors.Is(err, kerr.MessageTooLarge):
		return fmt.Errorf("a row is larger than the topic's max.message.bytes, which must be raised: %w", err)
	}
	return s.redactError(err)
}

// Close aborts the open transaction if it can do so promptly, since it blocks the topic's consumers.
func (s *sink) Close() error {
	defer s.cancel(nil)
	if s.client == nil {
		return nil
	}
	defer s.client.Close()
	if !s.transactionStart.IsZero() {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second/2)
		defer cancel()
		// The client's own abort may take a new epoch, which would fence a producer that has replaced this one.
		abort := kmsg.NewPtrEndTxnRequest()
		abort.TransactionalID, abort.ProducerID, abort.ProducerEpoch = s.steps.transactionalID, s.producerID, s.producerEpoch
		_, _ = abort.RequestWith(ctx, s.client) // otherwise the next producer or the timeout aborts it
	}
	return nil
}
