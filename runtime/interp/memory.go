package interp

import (
	"errors"
	"fmt"

	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/memory"
	"github.com/dosh-db/dosh/runtime/value"
)

// ErrOutOfMemory is the cause when an allocation would exceed Sandbox.MemoryLimit. It depends on the rest of the
// process, so a retry may succeed.
var ErrOutOfMemory = errors.New("not enough memory")

// minMeasuredBytes is the smallest request, in bytes, for which the heap is measured.
const minMeasuredBytes = 1 << 20

// memoryGuard enforces Sandbox.MemoryLimit for one Thread.
type memoryGuard struct {
	sandbox    *Sandbox
	step       *StepContext
	interrupts *interruptState
	// memoryTicks counts down to the next heap check.
	memoryTicks int
	reservation memory.Reservation
}

// Reserve returns an error unless memory is available for elementCount elements of type t. Go cannot recover from
// running out of memory, so a builtin calls it before any allocation whose size depends on an argument.
func (g *memoryGuard) Reserve(elementCount int64, t value.Type) error {
	if elementCount < 0 || elementCount > value.MaxLen {
		return fmt.Errorf("cannot allocate %d elements: the size must be from 0 to %d", elementCount, value.MaxLen)
	}
	if bytes := elementCount * t.ElementBytes(); bytes >= minMeasuredBytes {
		return g.reserve(bytes, fmt.Sprintf("%d elements of %s need", elementCount, t))
	}
	return nil
}

// ReserveRows is Reserve for the rows of a table with columns of these types.
func (g *memoryGuard) ReserveRows(rowCount int64, types []value.Type) error {
	if rowCount < 0 || rowCount > value.MaxLen {
		return g.Reserve(rowCount, value.Bool)
	}
	var bytes int64
	for _, t := range types {
		bytes += rowCount * t.ElementBytes()
	}
	if bytes < minMeasuredBytes {
		return nil
	}
	return g.reserve(bytes, fmt.Sprintf("%d rows need", rowCount))
}

// ReserveBytes is Reserve for memory that is not one vector, such as text or temporary buffers.
func (g *memoryGuard) ReserveBytes(bytes int64) error {
	if bytes < minMeasuredBytes {
		return nil
	}
	return g.reserve(bytes, "the operation needs")
}

func (g *memoryGuard) reserve(bytes int64, subject string) error {
	limit := g.sandbox.MemoryLimit
	if used, fits := g.reservation.Request(bytes, limit); !fits {
		return g.recordMemoryError(fmt.Errorf("%w: %s %d MB, with %d MB in use and a limit of %d MB", ErrOutOfMemory, subject, bytes>>20, used>>20, limit>>20))
	}
	return nil
}

// checkMemory detects growth that was not reserved, such as a vector's in a loop.
func (g *memoryGuard) checkMemory() error {
	g.memoryTicks = pollInterval
	limit := g.sandbox.MemoryLimit
	if used, fits := memory.CheckHeap(0, limit); !fits {
		return g.recordMemoryError(fmt.Errorf("%w: %d MB are in use, and the limit is %d MB", ErrOutOfMemory, used>>20, limit>>20))
	}
	return nil
}

// recordMemoryError makes ErrOutOfMemory interrupt a graph's thread, and returns err. A replay has a different amount
// of memory available, so a script must not catch it and continue.
func (g *memoryGuard) recordMemoryError(err error) error {
	if g.step.Graph != nil && g.interrupts.memoryError == nil && errors.Is(err, ErrOutOfMemory) {
		g.interrupts.memoryError = err
	}
	return err
}

// AccountElements counts elements that are allocated without a reservation, and checks the heap against the limit about
// once per million.
func (g *memoryGuard) AccountElements(count int) error { return g.advanceMemoryTicks(1 + count>>10) }

// advanceMemoryTicks counts down by ticks, and checks the heap if the check is due.
func (g *memoryGuard) advanceMemoryTicks(ticks int) error {
	if g.memoryTicks -= ticks; g.memoryTicks >= 0 {
		return nil
	}
	return g.checkMemory()
}

// columnOverhead is about the size of an empty column, in elements.
const columnOverhead = 16

// accountAllocation triggers an earlier heap check in proportion to a result's size,
// so that a value which doubles is detected within an iteration or two.
func (g *memoryGuard) accountAllocation(result value.Value) {
	size := max(result.Len(), len(result.Text()))
	if t := result.Table(); t != nil {
		size = (size + columnOverhead) * len(t.Columns())
	} else if m := result.Matrix(); m != nil {
		size = m.Cells.Len()
	}
	if size >>= 10; size > 0 {
		if g.memoryTicks -= size; g.memoryTicks < 0 {
			g.interrupts.ticks = 0
		}
	}
}

// TextCopyCount is the count for ReserveCopies that covers formatting a value into a growing buffer.
const TextCopyCount = 3

// ReserveCopies reserves count copies of x with all its text. Such a copy can be far
// larger than x, whose elements may all refer to one string or vector.
func (g *memoryGuard) ReserveCopies(x value.Value, count int64) error {
	return g.ReserveBytes(count * value.ExpandedBytes(x, g.sandbox.MemoryLimit))
}

// ReserveElements reserves bytesPerElement for every element of x, at any depth.
func (g *memoryGuard) ReserveElements(x value.Value, bytesPerElement int64) error {
	return g.ReserveBytes(bytesPerElement * value.CountElements(x, g.sandbox.MemoryLimit/bytesPerElement))
}

// IndexChecked is kernel.Index after reserving memory for the result.
func (g *memoryGuard) IndexChecked(x value.Value, subscripts ...value.Value) (value.Value, error) {
	if err := g.ReserveBytes(kernel.EstimateIndexBytes(x, subscripts)); err != nil {
		return x, err
	}
	return kernel.Index(x, subscripts...)
}

// reserveResult reserves the result of a builtin that returns one element for each element of its largest argument. An
// aggregate needs that much only to flatten nested values.
func (c *Call) reserveResult() error {
	if c.memoryTicks < 0 { // a higher-order function may call builtins without polling
		if err := c.checkMemory(); err != nil {
			return err
		}
	}
	mapsElements := c.builtin.MapsElements() || c.builtin.Is(Sequential) || c.builtin.Series != nil
	if !mapsElements && c.builtin.Aggregate == nil {
		return nil
	}
	var bytes int64
	for _, arg := range c.Args {
		if arg.IsTuple() || mapsElements && !arg.IsScalar() {
			bytes = max(bytes, 8*value.CountElements(arg, c.sandbox.MemoryLimit/8))
		}
	}
	return c.ReserveBytes(bytes)
}
