package engine

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

// stateInheritor is an operator whose state does not depend on its input types.
type stateInheritor interface {
	// inheritState takes the state of an operator with the same definition, and preserves its aliases.
	inheritState(old operator)
}

// Rebuild returns an engine that has the same definition and state, but other
// inputs. The output is as for Resume. It fails if any state would be lost or
// rounded. The receiver must not be used afterwards.
func (e *Engine) Rebuild(th *interp.Thread, inputs []value.Schema, output value.Schema) (next *Engine, err error) {
	defer recoverPanic(&err)
	// This marks the mutated captures, before the new engine can record them as initial values.
	mutated := NewStateWriter(th, nil).listMutatedCaptureCodecs(e)
	if next, err = e.newEmptyCopy(th, inputs, output); err != nil {
		return nil, err
	}
	next.stats = e.stats
	if op, ok := next.op.(stateInheritor); ok {
		op.inheritState(e.op)
		next.captures = e.captures
		return next, nil
	}
	if len(mutated) > 0 {
		return nil, fmt.Errorf("the state of %s cannot be converted", mutated[0].name)
	}
	if err := copyState(th, next, e); err != nil {
		return nil, err
	}
	return next, checkStoredRows(th, next.op, e.op)
}

// newEmptyCopy builds an engine without state from the same spec and changes.
func (e *Engine) newEmptyCopy(th *interp.Thread, inputs []value.Schema, output value.Schema) (*Engine, error) {
	empty, err := Resume(th, e.spec, inputs, output)
	if err != nil {
		return nil, err
	}
	empty.TrackCaptures(th)
	for _, c := range e.changes {
		if _, err := empty.ApplyChange(th, c); err != nil {
			return nil, err
		}
	}
	return empty, nil
}

// copyState loads each state entry of next from old, converted if its types differ.
func copyState(th *interp.Thread, next, old *Engine) error {
	initial, err := old.newEmptyCopy(th, old.inputs, value.Schema{})
	if err != nil {
		return err
	}
	oldCodecs, initialCodecs, codecs := old.op.listCodecs(), initial.op.listCodecs(), next.op.listCodecs()
	hasSameName := func(a, b stateCodec) bool { return a.name == b.name }
	if !slices.EqualFunc(oldCodecs, codecs, hasSameName) {
		if old.stats.RowsIn == 0 && slices.EqualFunc(oldCodecs, initialCodecs, func(a, b stateCodec) bool { return hasSameData(th, a, b) }) {
			return nil
		}
		return errors.New("its metrics have different state for the new type")
	}
	for i, codec := range codecs {
		from := oldCodecs[i]
		if from.signature != codec.signature && i < len(initialCodecs) && hasSameData(th, from, initialCodecs[i]) {
			continue
		}
		if from.signature != codec.signature && !convertCodec(&from, codec) {
			return fmt.Errorf("the state of %s cannot be converted", codec.name)
		}
		encoder := th.NewEncoder()
		if from.save(encoder); encoder.Err() != nil {
			return encoder.Err()
		}
		decoder := th.NewDecoder(encoder.Bytes())
		if codec.load(decoder); decoder.Err() != nil {
			return fmt.Errorf("converting %s: %w", codec.name, decoder.Err())
		}
	}
	if op, ok := next.op.(restoreFinisher); ok {
		return op.finishRestore(th)
	}
	return nil
}

func hasSameData(th *interp.Thread, a, b stateCodec) bool {
	first, second := th.NewEncoder(), th.NewEncoder()
	a.save(first)
	b.save(second)
	return first.Err() == nil && bytes.Equal(first.Bytes(), second.Bytes())
}

// convertCodec makes old save its state with the signature of next, and reports whether that is possible.
func convertCodec(old *stateCodec, next stateCodec) bool {
	switch {
	case old.metric != nil && next.metric != nil && next.metric.WidenFrom(*old.metric):
		// Its save may wrap the kernel's, so only the kernel is replaced.
		old.metric.State = next.metric.State
		return true
	case old.vector != nil && next.vector != nil:
		converted, err := value.ConvertExactly(old.vector, next.vector.Type())
		old.save = func(e *value.Encoder) { e.Vector(converted) }
		return err == nil
	default:
		return false
	}
}

// checkStoredRows fails if a row that old stores cannot be converted for next, which would load it as NULL.
func checkStoredRows(th *interp.Thread, next, old operator) error {
	before, err := old.viewState(th)
	if err != nil || before.Table() == nil {
		return err
	}
	after, err := next.viewState(th)
	if err != nil {
		return err
	}
	for i, name := range before.Table().Names() {
		if column := after.Table().Column(name); column != nil {
			if _, err := value.ConvertExactly(before.Table().Columns()[i], column.Type()); err != nil {
				return fmt.Errorf("column %s of its state: %w", name, err)
			}
		}
	}
	return nil
}
