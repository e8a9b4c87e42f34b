package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
)

// recoverLastStep finds the last step that the topic has, and ensures that the step topic holds it.
//
// A sink is opened before its first step is journaled, and stores noStep then. So in
// a replay a missing step means that it was lost, never that nothing was written.
func (s *sink) recoverLastStep(ctx context.Context, isReplaying bool) error {
	var storedStep int64
	var found bool
	err := retryWhileUnavailable(ctx, func() (err error) {
		storedStep, found, err = s.steps.readStep(ctx)
		return err
	})
	if err != nil {
		return s.wrapStepTopicError(err)
	}
	legacy := groupOffset{s.client, s.steps.transactionalID, s.Topic}
	legacyStep, err := legacy.readStep(ctx)
	if err != nil {
		return err
	}
	if s.lastStep = legacyStep; found {
		s.lastStep = max(storedStep, legacyStep)
	} else if isReplaying && legacyStep == noStep {
		if err := s.checkNothingWritten(ctx); err != nil {
			return err
		}
	}
	if !found || s.lastStep != storedStep {
		if err := s.beginTransaction(ctx); err != nil {
			return err
		}
		if err := s.Flush(ctx); err != nil {
			return s.wrapStepTopicError(err)
		}
	}
	if legacyStep != noStep {
		return legacy.clearStep(ctx)
	}
	return nil
}

// checkNothingWritten fails unless the output topic has never held a message.
func (s *sink) checkNothingWritten(ctx context.Context) error {
	_, offsets, err := listOffsets(ctx, s.client, s.Topic, writtenEnd())
	if err != nil || slices.Max(offsets[0]) == 0 {
		return err
	}
	return fmt.Errorf("topic %s has no message with key %s, so it is unknown which steps since the last snapshot were written; "+
		"to write them all again, send one with that key and the value -1 to its partition 0, or else drop the graph", s.steps.topic, s.steps.transactionalID)
}

func (s *sink) wrapStepTopicError(err error) error {
	if errors.Is(err, kerr.TopicAuthorizationFailed) {
		return fmt.Errorf("the sink needs the Create, Read and Write ACLs on topic %s: %w", s.steps.topic, err)
	}
	return fmt.Errorf("topic %s, which holds the sink's step: %w", s.steps.topic, err)
}

// retryWhileUnavailable repeats a request while a new topic has no leader yet, or an earlier transaction is ending.
func retryWhileUnavailable(ctx context.Context, request func() error) error {
	for {
		err := request()
		if !kerr.IsRetriable(err) && !errors.Is(err, errNoTopic) {
			return err
		}
		select {
		case <-time.After(20 * time.Millisecond):
		case <-ctx.Done():
			return err
		}
	}
}
