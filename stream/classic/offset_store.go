package classic

import (
	"strconv"
	"strings"
	"sync"

	"github.com/dosh-db/dosh/stream"
	"github.com/dosh-db/dosh/stream/table"
)

// offsetStore persists a subscription's offset as a writer offset in the source table's own log. It therefore costs one
// small write, is never ahead of the rows after a power loss, and is deleted with the table. A writer offset can only
// increase, so each start uses a new generation, and the highest generation is the valid one.
type offsetStore struct {
	source *table.Table
	action string

	mu sync.Mutex
	// offsetWriter is the writer name of the current generation. It is empty unless offsets are being stored.
	offsetWriter                    string
	batchEndWriter, batchBaseWriter string
}

// resumeState is what a subscription stores with its offset, as one writer offset for each field. All are zero for an
// offset that was persisted without them.
type resumeState struct {
	// writerID identifies the subscription in the writer offsets of its target tables.
	writerID  int64
	lineageID int64
	// backlogEnd is the end of the rows that existed when the lineage began.
	backlogEnd int64
	// reservedBase is the base of the first new batch in the latest process.
	reservedBase int64
	// batchEnd and batchBase describe the last batch that made a durable write.
	batchEnd, batchBase int64
}

// These parts of the writer names are stored: subscription/ACTION/GENERATION for the offset, and a suffix for each other field.
const (
	subscriptionPrefix = "subscription/"
	writerIDSuffix     = "/writer"
	lineageSuffix      = "/lineage"
	backlogEndSuffix   = "/backlogEnd"
	reservedBaseSuffix = "/reservedBase"
	batchEndSuffix     = "/batchEnd"
	batchBaseSuffix    = "/batchBase"
)

// mapFieldsBySuffix returns each field under the suffix of its writer name.
func (p *resumeState) mapFieldsBySuffix() map[string]*int64 {
	return map[string]*int64{
		writerIDSuffix: &p.writerID, lineageSuffix: &p.lineageID, backlogEndSuffix: &p.backlogEnd, reservedBaseSuffix: &p.reservedBase,
		batchEndSuffix: &p.batchEnd, batchBaseSuffix: &p.batchBase,
	}
}

// noOffsetStep is stored as the step of a generation that has no offset.
const noOffsetStep = -2

func (p *offsetStore) writerPrefix() string { return subscriptionPrefix + p.action + "/" }

func (p *offsetStore) findLatestGeneration() (generation int, step int64) {
	step = noOffsetStep
	for _, m := range p.source.WriterOffsets() {
		suffix, hasPrefix := strings.CutPrefix(m.Writer, p.writerPrefix())
		if n, err := strconv.Atoi(suffix); hasPrefix && err == nil && n > generation {
			generation, step = n, m.Step
		}
	}
	return generation, step
}

// loadOffset returns the offset of the last row that was handled.
func (p *offsetStore) loadOffset() (last int64, stored bool) {
	_, step := p.findLatestGeneration()
	return max(step, -1), step != noOffsetStep
}

func (p *offsetStore) loadResumeState() (state resumeState) {
	generation, _ := p.findLatestGeneration()
	for suffix, field := range state.mapFieldsBySuffix() {
		*field, _ = p.source.WriterOffset(p.writerPrefix() + strconv.Itoa(generation) + suffix)
	}
	return state
}

// beginGeneration stores last and state under a new generation, and deletes the older ones.
func (p *offsetStore) beginGeneration(last int64, state resumeState) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	generation, _ := p.findLatestGeneration()
	writer := p.writerPrefix() + strconv.Itoa(generation+1)
	writerOffsets := []table.WriterOffset{{Writer: writer, Step: last}}
	for suffix, field := range state.mapFieldsBySuffix() {
		writerOffsets = append(writerOffsets, table.WriterOffset{Writer: writer + suffix, Step: *field})
	}
	if _, err := p.source.Write(table.Write{WriterOffsets: writerOffsets}); err != nil {
		return err
	}
	p.source.DeleteWriterOffsets(func(m table.WriterOffset) bool {
		return strings.HasPrefix(m.Writer, p.writerPrefix()) && m.Writer != writer && !strings.HasPrefix(m.Writer, writer+"/")
	})
	p.offsetWriter, p.batchEndWriter, p.batchBaseWriter = writer, writer+batchEndSuffix, writer+batchBaseSuffix
	return nil
}

func (p *offsetStore) storeOffset(last int64) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.writeLocked(table.WriterOffset{Writer: p.offsetWriter, Step: last})
}

// storeBatch stores that the rows from start up to end are being handled, with sequence numbers above base.
func (p *offsetStore) storeBatch(start, end, base int64) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.writeLocked(table.WriterOffset{Writer: p.offsetWriter, Step: start - 1}, table.WriterOffset{Writer: p.batchEndWriter, Step: end}, table.WriterOffset{Writer: p.batchBaseWriter, Step: base})
}

func (p *offsetStore) writeLocked(writerOffsets ...table.WriterOffset) error {
	if p.offsetWriter == "" {
		return nil
	}
	_, err := p.source.Write(table.Write{WriterOffsets: writerOffsets})
	return err
}

// clearOffset deletes the offset. It keeps the resumeState, so that the writer's sequence numbers keep increasing.
func (p *offsetStore) clearOffset() error {
	return p.beginGeneration(noOffsetStep, p.loadResumeState())
}

// removeOffset deletes the offset, and disables further writes.
func (p *offsetStore) removeOffset() error {
	if _, stored := p.loadOffset(); !stored {
		return nil
	}
	err := p.clearOffset()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.offsetWriter = ""
	return err
}

// LoadPersistedOffset returns the persisted offset of the last row that an action handled, or -1.
func LoadPersistedOffset(source *stream.Table, action string) int64 {
	last, _ := (&offsetStore{source: source.Stored, action: action}).loadOffset()
	return last
}

// RemoveOffset deletes a topic's persisted offset. A running subscription stores it again after its next rows.
func (b *Broker) RemoveOffset(source *stream.Table, topic Topic) error {
	if s := b.FindSubscription(topic); s != nil && s.PersistOffset {
		return s.offsetStore.clearOffset()
	}
	return (&offsetStore{source: source.Stored, action: topic.Action}).removeOffset()
}
