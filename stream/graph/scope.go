package graph

import (
	"sync/atomic"

	"github.com/dosh-db/dosh/runtime/value"
)

// sharedScope gives a graph's functions its shared variables.
type sharedScope struct {
	variables []Variable
	values    []value.Value
}

// Shared returns the shared variable with that name.
func (s *sharedScope) Shared(name string) (value.Value, bool) {
	for i := range s.variables {
		if s.variables[i].Name == name {
			return s.values[i], true
		}
	}
	return value.Value{}, false
}

// executorScope is the scope of an executor's threads.
type executorScope struct {
	sharedScope
	// hasNewHandle is set from the creation of a handle until checkSavable.
	hasNewHandle atomic.Bool
}

// ObserveHandle makes an executorScope an interp.HandleObserver.
func (s *executorScope) ObserveHandle() { s.hasNewHandle.Store(true) }
