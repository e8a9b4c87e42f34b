package classic

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/stream/table"
)

// A subscription with persistOffset stores the bounds of a batch before the batch's first durable
// write, and its offset after the handler returns. After a crash in between, the same batch is
// delivered with the same sequence numbers, and each target skips the writes that it already holds.

// isDurable reports whether a subscription's offset outlives the process.
func (b *Broker) isDurable(source *table.Table, o SubscriptionOptions) bool {
	return o.PersistOffset && b.store.Durable() && !source.Spec().Volatile
}

// canResume reports whether the subscription starts right after its persisted offset.
func (o SubscriptionOptions) canResume(p *offsetStore) bool {
	last, stored := p.loadOffset()
	return o.PersistOffset && stored && (o.Offset == OffsetResume || o.Offset == last+1 && last >= 0)
}

// restoreEngines restores the engines that a resuming subscription has appended to. It runs before any row is
// delivered, so that a changed engine fails the subscription and timers fire without new rows.
func (b *Broker) restoreEngines(th *interp.Thread, source *table.Table, o SubscriptionOptions) error {
	p := &offsetStore{source: source, action: o.Action}
	if !b.isDurable(source, o) || !o.canResume(p) {
		return nil
	}
	ownLineage := lineage{Table: source.Name(), Action: o.Action, ID: p.loadResumeState().lineageID}
	names, err := listEnginesOfLineage(b.store, ownLineage)
	if err != nil {
		return err
	}
	defer th.UseSequencer(&sequencer{writeOrigin: writeOrigin{broker: b, lineages: []lineage{ownLineage}, canRestoreShared: true}})()
	for _, name := range names {
		if err := b.Engines.restoreEngine(th, name); err != nil {
			return err
		}
	}
	return nil
}

// canResumeLineage reports whether a subscription could still resume in that lineage.
func (b *Broker) canResumeLineage(l lineage) bool {
	source := b.tables.Get(l.Table)
	if source == nil {
		return false
	}
	p := &offsetStore{source: source, action: l.Action}
	_, stored := p.loadOffset()
	return stored && p.loadResumeState().lineageID == l.ID
}

func containsLineage(lineages []lineage, l lineage) bool {
	return slices.ContainsFunc(lineages, func(other lineage) bool { return other.ID == l.ID })
}

// beginPersisting stores the start offset, and prepares to repeat a batch that a crash interrupted.
func (s *Subscription) beginPersisting(b *Broker, start int64) error {
	source, resumed := s.source.Stored, s.canResume(s.offsetStore)
	last, _ := s.offsetStore.loadOffset()
	state := s.offsetStore.loadResumeState()
	if state.writerID == 0 {
		state.writerID = newID()
	}
	if !resumed || state.lineageID == 0 {
		state.lineageID, state.backlogEnd = newID(), s.backlogEnd
	}
	if !resumed || start != last+1 || state.batchEnd <= start || state.batchEnd > source.End() {
		state.batchEnd = 0
	}
	state.reservedBase = max(state.reservedBase, state.batchBase) + sequenceBlock
	if err := s.offsetStore.beginGeneration(start-1, state); err != nil || !b.isDurable(source, s.SubscriptionOptions) {
		return err
	}
	// Rows appended after the first start are batched as they would have been without a restart.
	s.backlogEnd = min(s.backlogEnd, state.backlogEnd)
	s.redoEnd, s.redoBase, s.nextBase = state.batchEnd, state.batchBase, state.reservedBase
	s.sequencer = &sequencer{
		writeOrigin: writeOrigin{broker: b, lineages: []lineage{{source.Name(), s.Action, state.lineageID}}, canRestoreShared: resumed || s.Offset == OffsetResume},
		writer:      fmt.Sprintf(writerNameFormat, state.writerID),
		beforeFirstWrite: func() error {
			return s.offsetStore.storeBatch(s.handledOffset.Load(), s.batchEnd, s.sequencer.stepBase)
		},
	}
	return b.store.Sync()
}

// newID returns a positive number that is unique across data directories, which may write to one replicated table.
func newID() int64 { return rand.Int64N(1<<62) + 1 }

// runSequenced calls handle with the batch's durable writes numbered, and reports whether it made any.
func (s *Subscription) runSequenced(handle func() error) (hasWrites bool, err error) {
	q := s.sequencer
	if q == nil {
		return false, s.runScript(handle)
	}
	if s.redoEnd > 0 && s.batchEnd == s.redoEnd {
		q.beginStep(s.redoBase)
	} else {
		q.beginStep(s.nextBase)
	}
	err = s.runScript(func() error {
		defer s.thread.UseSequencer(q)()
		return handle()
	})
	s.redoEnd, s.nextBase = 0, max(s.nextBase, q.nextBase())
	return q.maxCount > 0, err
}
