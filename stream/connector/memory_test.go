package connector_test

import (
	"context"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/dosh-db/dosh"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/connector"
)

const offsetKey = "memory/input"

// memoryConnector is an external system that outlives the runtimes of a test. It has one input log and one output.
type memoryConnector struct {
	mu       sync.Mutex
	messages []string
	output   []int64
	lastStep int64
	// readError is returned by Run. flushError is returned by Flush, after the commit if commitsBeforeError is set.
	readError, flushError error
	commitsBeforeError    bool
}

func newMemoryConnector() *memoryConnector { return &memoryConnector{lastStep: connector.NoStep} }

func (c *memoryConnector) withLock(f func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	f()
}

func (c *memoryConnector) appendMessages(messages ...string) {
	c.withLock(func() { c.messages = append(c.messages, messages...) })
}

func (c *memoryConnector) getOutput() (output []int64) {
	c.withLock(func() { output = slices.Clone(c.output) })
	return output
}

func (*memoryConnector) Scheme() string { return "memory" }

func (c *memoryConnector) NewSource(config connector.Config) (connector.Source, error) {
	return &memorySource{c, config.Schema.Names[0]}, nil
}

func (c *memoryConnector) NewSink(config connector.Config) (connector.Sink, error) {
	column, _ := config.Options.Dict().Lookup(value.NewString("column"))
	_, err := config.Schema.Indexes(column.Text())
	return &memorySink{memoryConnector: c, column: column.Text()}, err
}

// memorySource reads each message as one integer.
type memorySource struct {
	*memoryConnector
	column string
}

func (s *memorySource) FetchEndOffsets(context.Context, connector.Offsets) (ends connector.Offsets, err error) {
	s.withLock(func() { ends = connector.Offsets{offsetKey: int64(len(s.messages))} })
	return ends, nil
}

func (s *memorySource) Run(ctx context.Context, committer connector.Committer) (err error) {
	for err == nil {
		offset := committer.Offsets()[offsetKey]
		var messages []string
		if s.withLock(func() { messages, err = s.messages[offset:], s.readError }); err != nil {
			return err
		}
		committer.ReportHealthy()
		err = s.commitMessages(committer, offset, messages)
		select {
		case <-time.After(time.Millisecond):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return err
}

func (s *memorySource) commitMessages(committer connector.Committer, offset int64, messages []string) (err error) {
	var batch connector.Batch
	var numbers []int64
	for _, message := range messages {
		if number, err := strconv.ParseInt(message, 10, 64); err == nil {
			numbers = append(numbers, number)
		} else {
			batch.Rejects = append(batch.Rejects, connector.Reject{
				Offset: offset, Payload: []byte(message), Reason: err.Error(), OffsetKey: offsetKey, NextOffset: offset + 1,
			})
		}
		offset++
	}
	batch.Offsets = connector.Offsets{offsetKey: offset}
	if batch.Rows, err = dosh.NewTable(dosh.Col(s.column, numbers)); err != nil {
		return err
	}
	return committer.Commit(batch)
}

// memorySink buffers steps until Flush, as a transaction would.
type memorySink struct {
	*memoryConnector
	column      string
	pendingRows []int64
	pendingStep int64
}

func (s *memorySink) Connect(context.Context, connector.Writer) (lastStep int64, err error) {
	s.withLock(func() { lastStep = s.lastStep })
	return lastStep, nil
}

func (*memorySink) ValidateRows(context.Context, *value.Table) error { return nil }

func (s *memorySink) WriteStep(_ context.Context, step int64, rows *value.Table) error {
	numbers, err := dosh.ColumnOf[int64](rows, s.column)
	s.pendingRows, s.pendingStep = append(s.pendingRows, numbers...), step
	return err
}

func (s *memorySink) Flush(context.Context) (err error) {
	s.withLock(func() {
		if err = s.flushError; err == nil || s.commitsBeforeError {
			s.output, s.lastStep, s.pendingRows = append(s.output, s.pendingRows...), s.pendingStep, nil
		}
	})
	return err
}

func (*memorySink) Close() error { return nil }
