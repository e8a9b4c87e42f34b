package classic

import "sync"

// sequenceBlock is the distance by which a writer's numbers jump when it restarts. The jump is synced
// before use, so a number that a power loss left in a target is never reused for different rows.
const sequenceBlock = 1 << 32

// writerNameFormat turns a writer ID into the name that is stored in target tables and journals.
const writerNameFormat = "classic/%x"

// lineage identifies one run of a subscription: it is kept when the subscription resumes at its
// persisted offset, and replaced when it starts anywhere else.
type lineage struct {
	Table  string `json:"table"`
	Action string `json:"action"`
	ID     int64  `json:"id"`
}

// writeOrigin describes the subscriptions whose rows cause a sequencer's writes.
type writeOrigin struct {
	broker   *Broker
	lineages []lineage
	// canRestoreShared lets an engine restore state that other subscriptions built.
	canRestoreShared bool
}

// sequencer is the interp.WriteSequencer of a subscription or an engine. The nth write of a step
// to a target has the number stepBase+n, so a step that is repeated with its base repeats its numbers.
type sequencer struct {
	writeOrigin
	writer string
	// beforeFirstWrite, if not nil, persists what is needed to repeat the step.
	beforeFirstWrite func() error

	mu          sync.Mutex
	stepBase    int64
	writeCounts map[any]int64
	maxCount    int64
}

func (q *sequencer) beginStep(base int64) {
	q.stepBase, q.maxCount = base, 0
	clear(q.writeCounts)
}

// nextBase returns the base for the step after this one.
func (q *sequencer) nextBase() int64 { return q.stepBase + q.maxCount }

// Sequence holds the lock during write, so that the threads of a ploop reach a target in the order of their numbers.
func (q *sequencer) Sequence(target any, write func(writer string, number int64) error) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.maxCount == 0 && q.beforeFirstWrite != nil {
		if err := q.beforeFirstWrite(); err != nil {
			return err
		}
	}
	if q.writeCounts == nil {
		q.writeCounts = map[any]int64{}
	}
	count := q.writeCounts[target] + 1
	q.writeCounts[target], q.maxCount = count, max(q.maxCount, count)
	return write(q.writer, q.stepBase+count)
}
