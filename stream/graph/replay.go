package graph

import "fmt"

// replayer repeats the journal records after one restart point. Each runs with its original version, clock and seed.
type replayer struct {
	loader   *loader
	executor *executor // nil stands for the initial state
	position progress
}

func (p *replayer) replayJournal() error {
	err := p.loader.journal.scanRecords(p.position.Next, func(r *record) (bool, error) {
		if err := p.replayRecord(r); err != nil {
			return false, fmt.Errorf("replaying step %d: %w", p.position.Next, err)
		}
		p.position.applyRecord(r)
		return true, p.loader.lock.ctx.Err()
	})
	if err == nil {
		err = p.ensureExecutor()
	}
	if err == nil {
		p.executor.setReplaying(false)
		p.executor.outputs.isDurable = false
	}
	return err
}

func (p *replayer) ensureExecutor() error {
	if p.executor != nil {
		return nil
	}
	v, err := p.loader.metadata.findVersion(p.position.Version)
	if err == nil {
		p.executor, err = p.loader.newExecutor(p.loader.lock.ctx, v)
	}
	return err
}

func (p *replayer) replayRecord(r *record) (err error) {
	md := p.loader.metadata
	if r.kind == recordStop || r.kind == recordFailure || r.kind == recordRollback || md.progress.isRolledBack(p.position.Next) {
		return nil
	}
	if r.kind != recordActivation || !r.isReset {
		if err := p.ensureExecutor(); err != nil {
			return err
		}
	}
	if r.kind == recordActivation {
		return p.replayActivation(r)
	}
	ex := p.executor
	ex.setReplaying(true)
	ex.outputs.isDurable = md.isObserved || p.position.Next < md.progress.ActivatedAt
	ex.beginStep(r)
	switch r.kind {
	case recordStep:
		err = p.replayReads(r.reads)
	case recordTick:
		err = ex.fireTimers(r.clock)
	case recordChange:
		err = ex.applyChange(r)
	default:
		ex.popPendingCall()
	}
	if err != nil {
		return err
	}
	writes, err := ex.endStep()
	if err != nil {
		return err
	}
	return p.writeMissingOutput(r, writes)
}

func (p *replayer) replayActivation(r *record) error {
	next, _, err := p.loader.buildSuccessor(p.executor, r)
	if err != nil {
		return err
	}
	if p.executor != nil && p.executor != next {
		p.executor.close()
	}
	p.executor = next
	return next.applyActivation(r)
}

func (p *replayer) replayReads(reads []sourceRead) error {
	for _, read := range reads {
		s, run, err := p.executor.sources.repeatRead(read)
		if err != nil {
			return err
		}
		if err := p.executor.processRun(s, run); err != nil {
			return err
		}
	}
	return nil
}
