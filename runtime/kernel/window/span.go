package window

import (
	"fmt"
	"math"

	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/kernel/aggregate"
	"github.com/dosh-db/dosh/runtime/value"
)

// Span is a window that extends a duration back from each row. A time that is NULL or earlier than the previous time is
// treated as the previous time.
type Span struct {
	// Closed includes the rows exactly at the window's start.
	Closed bool
	// IncludePrevious also includes the last row before the window's start, and makes the result NULL until there is one.
	IncludePrevious bool

	ticks    int64
	calendar value.Value // a duration that has no fixed length, or NULL
}

// NewSpan returns the span of a positive integer or duration over times of type t.
func NewSpan(length value.Value, t value.Type) (*Span, error) {
	if length.Type().Base() != value.Duration {
		return &Span{ticks: length.Long()}, nil
	}
	if ticks, ok := Ticks(length, t); ok {
		return &Span{ticks: int64(min(math.Ceil(ticks), 0x1p62))}, nil
	}
	if !t.HasDate() || kernel.ShiftedType(t, length.Type().Unit()) != t {
		return nil, fmt.Errorf("a window of %s is not valid for times of type %s", length, t)
	}
	return &Span{calendar: length}, nil
}

// Ticks returns a duration in the unit of type t, if its length is fixed.
func Ticks(duration value.Value, t value.Type) (float64, bool) {
	n, unit := float64(duration.RawLong()), duration.Type().Unit()
	switch length, tick := unit.Nanos(), t.Tick(); {
	case t == value.Month && unit == value.Years:
		return 12 * n, true
	case length == 0 || tick == 0:
		return n, t == value.Month && unit == value.Months
	case length >= tick:
		return n * float64(length/tick), true
	default:
		return n / float64(tick/length), true
	}
}

// computeSizes returns the size of each row's window, and the rows whose window is incomplete.
func (s *Span) computeSizes(queues []aggregate.Queue[int64], ids []int32, column *value.Vector) (sizes, nullRows []int32) {
	times, lowerBounds, extraRows := column.Counts(), s.computeLowerBounds(column), 0
	if s.IncludePrevious {
		extraRows = 1
	}
	sizes = make([]int32, len(times))
	for i, id := range ids {
		queue, now := &queues[id], times[i]
		if n := queue.Len(); n > 0 {
			now = max(now, queue.Items()[n-1])
		}
		queue.Push(now)
		queued, expiredCount := queue.Items(), 0
		for expiredCount < len(queued)-1 && queued[expiredCount] <= lowerBounds[i] && lowerBounds[i] != value.NullLong {
			expiredCount++
		}
		if s.IncludePrevious && expiredCount == 0 {
			nullRows = append(nullRows, int32(i))
		}
		queue.Drop(max(expiredCount-extraRows, 0))
		sizes[i] = int32(queue.Len())
	}
	return sizes, nullRows
}

// computeLowerBounds returns for each time the latest time that is outside its window, or NULL.
func (s *Span) computeLowerBounds(column *value.Vector) []int64 {
	ticks := s.ticks
	if s.Closed {
		ticks = min(ticks, math.MaxInt64-1) + 1
	}
	lowerBounds := make([]int64, column.Len())
	for i, t := range column.Counts() {
		if !s.calendar.IsVoid() {
			t = kernel.Shift(column.Type(), t, -s.calendar.RawLong(), s.calendar.Type().Unit())
		}
		lowerBounds[i] = max(t, value.NullLong+ticks) - ticks
	}
	return lowerBounds
}
