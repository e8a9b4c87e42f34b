package graph

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/store"
)

// Status is a graph's lifecycle state.
type Status string

// The statuses. The first three are stored.
const (
	Running Status = "running"
	Stopped Status = "stopped"
	Failed  Status = "failed"
	// Stalled is a running graph that is retrying because a resource, such as disk space, is unavailable.
	Stalled   Status = "error"
	Destroyed Status = "destroyed"
)

type recordKind int

// The kinds of journal record. Their numbers are stored.
const (
	recordStep     recordKind = iota + 1 // input was processed
	recordTick                           // the timers that were due fired
	recordChange                         // an engine was warmed up or reconfigured
	recordDelivery                       // the oldest pending call of a function sink or timer returned
	recordActivation
	recordStop
	recordFailure
	recordRollback // an earlier step was cancelled
)

// sourceRead is a range of one source's rows. It starts where the previous one ended.
type sourceRead struct {
	source int // among the version's sources
	end    int64
}

// record is one entry of the journal: all that is needed to repeat a change of state.
type record struct {
	kind  recordKind
	clock time.Time
	seed  uint64
	// reads is a step's input in order, or each source's position at an activation or rollback.
	reads []sourceRead
	// number is the node of a change, or the version of an activation.
	number int
	// isReset marks an activation that restores nothing.
	isReset bool
	// text is an encoded change, the reason for a failure, the retainedOffsets of an activation, or the JSON of rollback.
	text     string
	rollback rollback
}

func (r *record) encode(e *value.Encoder) {
	e.Int(int(r.kind))
	EncodeClock(e, r.clock)
	e.Long(int64(r.seed))
	e.Int(len(r.reads))
	for _, read := range r.reads {
		e.Int(read.source)
		e.Long(read.end)
	}
	e.Int(r.number)
	e.Bool(r.isReset)
	e.Text(r.text)
}

func (r *record) decode(data []byte) error {
	d := value.NewDecoder(data)
	r.kind, r.clock, r.seed, r.reads = recordKind(d.Int()), DecodeClock(d), uint64(d.Long()), r.reads[:0]
	for range d.Count(2) {
		next := sourceRead{source: d.Int(), end: d.Long()}
		d.Require(next.source >= 0 && next.end >= 0, "invalid source position")
		r.reads = append(r.reads, next)
	}
	r.number, r.isReset, r.text = d.Int(), d.Bool(), d.Text()
	if r.kind == recordRollback {
		r.rollback = rollback{}
		d.Fail(json.Unmarshal([]byte(r.text), &r.rollback))
	}
	switch {
	case r.kind > recordRollback:
		return fmt.Errorf("a journal record has the unknown kind %d: %w", r.kind, store.ErrNewerFormat)
	case !d.Require(r.kind > 0 && r.number >= 0 && d.Remaining() == 0, "invalid journal record"):
		return fmt.Errorf("%w: %w", store.ErrCorrupt, d.Err())
	}
	return nil
}

// EncodeClock writes a step's time with its UTC offset, since now() returns the local time.
func EncodeClock(e *value.Encoder, t time.Time) {
	_, offset := t.Zone()
	e.Long(t.UnixNano())
	e.Int(offset)
}

// DecodeClock reads what EncodeClock wrote.
func DecodeClock(d *value.Decoder) time.Time {
	t, offset := time.Unix(0, d.Long()), d.Int()
	if _, local := t.Zone(); local != offset {
		return t.In(time.FixedZone("", offset))
	}
	return t
}

// noRecord stands for a journal record that does not exist.
const noRecord = -1

// progress is the state that follows from the journal's records without executing them.
type progress struct {
	// Next is the number of the next record, which is also the step number of its output.
	Next    int64  `json:"Next"`
	Version int    `json:"Version"`
	Status  Status `json:"Status"`
	Reason  string `json:"Reason,omitempty"`
	// Positions is the next unread row of each source of Version.
	Positions []int64 `json:"Positions"`
	// RetainedOffsets holds the positions of earlier versions in the tables that Version does not read.
	RetainedOffsets retainedOffsets `json:"Bookmarks,omitempty"`
	// ActivatedAt is the latest activation. All output before it is durable.
	ActivatedAt int64 `json:"ActivatedAt"`
	// ResetAt is the latest record that depends on none before it.
	ResetAt int64 `json:"ResetAt"`
	// ChangedAt is the latest record that a replay would have to repeat.
	ChangedAt int64 `json:"ChangedAt"`
	// IsStateLost is set while part of the journal is corrupt or missing, until an activation resets the state.
	IsStateLost bool `json:"Lost,omitempty"`
	// Rollbacks lists the steps since ResetAt that a replay skips.
	Rollbacks []rollback `json:"Rollbacks,omitempty"`
}

func newProgress() progress {
	return progress{Version: 1, Status: Stopped, ActivatedAt: noRecord, ChangedAt: noRecord}
}

func (p progress) clone() progress {
	p.Positions = slices.Clone(p.Positions)
	return p
}

// applyRecord advances p past r.
func (p *progress) applyRecord(r *record) {
	if r.kind == recordRollback {
		p.Rollbacks = append(slices.Clip(p.Rollbacks), r.rollback)
	}
	switch r.kind {
	case recordStop:
		p.Status = Stopped
	case recordFailure:
		p.Status, p.Reason = Failed, r.text
	case recordActivation:
		p.Version, p.Status, p.Reason, p.ActivatedAt = r.number, Running, "", p.Next
		p.Positions, p.RetainedOffsets = make([]int64, len(r.reads)), retainedOffsets(r.text)
		if r.isReset {
			p.ResetAt, p.IsStateLost, p.Rollbacks = p.Next, false, nil
		}
		fallthrough
	default:
		p.ChangedAt = p.Next
		for _, read := range r.reads {
			if read.source < len(p.Positions) {
				p.Positions[read.source] = read.end
			}
		}
	}
	p.Next++
}
