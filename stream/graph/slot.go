package graph

// executorSlot holds a graph's executor and its output write in progress. Any error in writing
// output discards the executor, and the next load writes what is missing. The step lock guards it.
type executorSlot struct {
	// executor is nil until it is needed, and again after an error.
	executor *executor
	// pendingWrite receives the result of an output write that overlaps the next step.
	pendingWrite chan error
}

// startWrite runs write in the background. No other write may be pending.
func (s *executorSlot) startWrite(write func() error) {
	result := make(chan error, 1)
	go func() { result <- write() }()
	s.pendingWrite = result
}

// awaitWrite waits for the pending write, if any.
func (s *executorSlot) awaitWrite() error {
	if s.pendingWrite == nil {
		return nil
	}
	err := <-s.pendingWrite
	s.pendingWrite = nil
	if err != nil {
		s.discard()
	}
	return err
}

// discard closes the executor without flushing its sinks.
func (s *executorSlot) discard() {
	if s.pendingWrite != nil {
		<-s.pendingWrite //nolint:errcheck // the next load writes whatever is missing
	}
	if s.executor != nil {
		s.executor.close()
	}
	s.executor, s.pendingWrite = nil, nil
}

// flushSinks completes the pending write and flushes the sinks in scope.
func (s *executorSlot) flushSinks(scope flushScope) error {
	err := s.awaitWrite()
	if err == nil && s.executor != nil {
		if err = s.executor.outputs.flushSinks(scope); err != nil {
			s.discard()
		}
	}
	return err
}
