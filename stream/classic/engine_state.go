package classic

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/engine"
	"github.com/dosh-db/dosh/stream/state"
)

// The kinds of operation on an engine. The numbers are stored in journals, and 0 and 1 are the input ports.
const (
	opTick = iota + 2
	opReload
	opChange
)

// engineSignatureFormat is stored in snapshots. It holds the kind and the inputs, on which the journal's records depend.
const engineSignatureFormat = "%s of %v"

func (e *Engine) applyOperation(th *interp.Thread, op operation) (*value.Table, error) {
	switch op.kind {
	case opTick:
		return e.operator.Tick(th)
	case opReload:
		return nil, e.operator.Reload(th, op.input.Table())
	case opChange:
		change, err := engine.ChangeOf(op.input)
		if err != nil {
			return nil, err
		}
		return e.operator.ApplyChange(th, change)
	default:
		return e.operator.Process(th, op.kind, op.input.Table())
	}
}

func (e *Engine) writeOutput(th *interp.Thread, rows *value.Table) error {
	return e.output.writeRows(th, rows)
}

func (e *Engine) stateSignature() string {
	return fmt.Sprintf(engineSignatureFormat, e.operator.Kind().Name, e.inputs)
}

func (e *Engine) saveState(th *interp.Thread, w *value.Encoder) error {
	entries, err := e.operator.Save(th)
	state.WriteEntries(w, entries)
	return err
}

// restoreState replaces the operator by one with the saved state, if both have the same state entries.
func (e *Engine) restoreState(th *interp.Thread, r *value.Decoder) error {
	saved := state.ReadEntries(r)
	if r.Err() != nil {
		return r.Err()
	}
	restored, err := engine.NewWithOutput(th, e.spec, e.inputs, e.specOutput)
	if err != nil {
		return err
	}
	unmatched, err := restored.Restore(th, saved)
	if err != nil {
		return err
	}
	current, err := restored.Save(th)
	if err != nil {
		return err
	}
	added := state.ListPrimaryNames(slices.DeleteFunc(current, func(entry state.Entry) bool {
		return slices.ContainsFunc(saved, func(old state.Entry) bool { return old.Key() == entry.Key() })
	}))
	if len(unmatched)+len(added) > 0 {
		return fmt.Errorf("the definition %w: it removes [%s] and adds [%s]", errIncompatibleState, strings.Join(unmatched, "; "), strings.Join(added, "; "))
	}
	if rowCount := e.operator.Stats().RowsIn; rowCount > 0 && !e.journal.isAttached() && !e.snapshots.isEnabled() {
		th.Log(fmt.Sprintf("engine %s: its saved state replaces the %d rows that it received before its subscription resumed", e.name, rowCount))
	}
	e.operator = restored
	return nil
}

func (e *Engine) stateJournal() *journal { return e.journal }

func (e *Engine) attachJournal(th *interp.Thread) error {
	return e.withLock(th, func() error { return e.recordError(e.journal.attachToCaller(th)) })
}

// checkpointState saves the state of a stopped engine, once its last operation has returned.
func (e *Engine) checkpointState() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.recordError(e.journal.compactLog(e.background))
}
