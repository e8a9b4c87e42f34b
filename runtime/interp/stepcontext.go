package interp

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/dosh-db/dosh/runtime/clock"
	"github.com/dosh-db/dosh/runtime/value"
)

// GraphScope resolves the shared names that a graph's functions can access.
type GraphScope interface {
	Shared(name string) (value.Value, bool)
}

// StepContext holds the inputs that a graph fixes so that a step can be replayed:
// the time, the random numbers and what is accessible. It belongs to one Thread.
type StepContext struct {
	// Graph is set while a graph's step runs. Builtins with the Effect trait are rejected then.
	Graph GraphScope
	// Muted discards the output of Thread.Print and Thread.Log, for a step that is replayed.
	Muted bool

	hostClock clock.Clock
	// fixedTime is the fixed time, or zero to use hostClock.
	fixedTime time.Time
	source    rand.PCG
	random    *rand.Rand
	// externalAccessErr is the latest error of CheckExternalAccess.
	externalAccessErr error
}

// Now returns the current time for scripts.
func (s *StepContext) Now() time.Time {
	if !s.fixedTime.IsZero() {
		return s.fixedTime
	}
	return s.hostClock.Now()
}

// SetClock fixes the result of Now. The zero time restores the host's clock.
func (s *StepContext) SetClock(fixedTime time.Time) { s.fixedTime = fixedTime }

// Rand returns the thread's random number generator.
func (s *StepContext) Rand() *rand.Rand { return s.random }

// Seed reseeds the thread's random number generator.
func (s *StepContext) Seed(seed uint64) { s.source.Seed(seed, seed^0x9e3779b97f4a7c15) }

// CheckExternalAccess rejects access from a graph's step to a resource that is not in the graph's snapshots, because it may
// differ during replay. Outside a step it returns nil.
func (s *StepContext) CheckExternalAccess(resource string) error {
	if s.Graph == nil {
		return nil
	}
	s.externalAccessErr = fmt.Errorf("%s is outside the graph, so an engine or map cannot use it; "+
		"join it as a source, keep it in sharedTable or sharedDict, or use it in a function sink", resource)
	return s.externalAccessErr
}

// ExternalAccessError returns the latest error of CheckExternalAccess, even if a script caught it.
func (s *StepContext) ExternalAccessError() error { return s.externalAccessErr }

// HandleObserver is a GraphScope that is notified when a builtin returns an object that an encoder may be unable to store.
type HandleObserver interface{ ObserveHandle() }

// reportHandle notifies the graph if result is an object other than code, or a tuple of such objects.
func (s *StepContext) reportHandle(result value.Value) {
	if result.IsTuple() && result.Len() > 0 {
		result = result.Vector().At(0)
	}
	if result.Object() == nil || result.Type() == value.FunctionDef || result.Type() == value.Code {
		return
	}
	if observer, ok := s.Graph.(HandleObserver); ok {
		observer.ObserveHandle()
	}
}
