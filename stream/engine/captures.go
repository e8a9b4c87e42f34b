package engine

import (
	"fmt"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/query/metric"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/state"
)

// An engine's code can mutate what it holds: captured variables, arguments of
// partial applications, defaults and constants. A capture that was mutated is
// state, like a UDF variable. An unchanged one is rebuilt from the definition,
// so a lookup table adds nothing to a snapshot and an upgrade can replace it.

type capture struct {
	interp.Capture
	signature string
	// baseline is nil once the capture is known to have been mutated.
	baseline *value.Baseline
	// digest is the fingerprint of the unchanged value, computed on first use.
	digest string
}

type captureSet struct {
	finder   interp.CaptureFinder
	captures []*capture
	counts   map[state.Key]int
	// hasMutation is set if the engine's code contains any operation that mutates a value in place.
	hasMutation bool
}

// TrackCaptures makes the captures part of the state. The engine must be new, and the only user of its arguments.
func (e *Engine) TrackCaptures(th *interp.Thread) {
	var args []value.Value
	for i, name := range e.spec.Names {
		if name != "initValues" { // the variables start as copies of these
			args = append(args, e.spec.Values[i])
		}
	}
	e.captures = &captureSet{counts: map[state.Key]int{}}
	e.captures.addCaptures(th, args, e.plans)
	e.plans = nil
}

func (s *captureSet) addCaptures(th *interp.Thread, args []value.Value, plans []*metric.Plan) {
	var found []interp.Capture
	for _, x := range args {
		found = append(found, s.finder.FindInArgument(x)...)
	}
	for _, plan := range plans {
		for _, x := range plan.RetainedValues() {
			found = append(found, s.finder.Find(captureMetricConstant, x)...)
		}
	}
	s.hasMutation = s.hasMutation || th.MayMutate(args)
	for _, candidate := range found {
		values, indexes := candidate.MutableValues()
		c := &capture{Capture: candidate, signature: fmt.Sprint(indexes), baseline: value.NewBaseline(values)}
		for _, x := range values {
			c.signature += " " + computeVariableSignature(x)
		}
		id := state.Key{Name: c.Name, Signature: c.signature}
		s.counts[id]++
		c.signature += fmt.Sprint(signatureOrdinal, s.counts[id])
		s.captures = append(s.captures, c)
	}
}

// listCaptures returns the captures. The set is nil unless they are tracked.
func (s *captureSet) listCaptures() []*capture {
	if s == nil {
		return nil
	}
	return s.captures
}

// mayBeMutated is a conservative static estimate.
func (s *captureSet) mayBeMutated() bool {
	return len(s.listCaptures()) > 0 && s.hasMutation
}

// unchangedSignature is the signature under which the capture is saved only to preserve an alias. It matches in another
// version only if the value is the same there.
func (c *capture) unchangedSignature(th *interp.Thread) string {
	if c.digest == "" {
		// A value that cannot be stored has the digest of what precedes the error. Saving it fails anyway.
		sum, _ := th.ComputeFingerprint(c.Value)
		c.digest = fmt.Sprintf(signatureUnchanged, sum[:16])
	}
	return c.signature + c.digest
}

func (w *StateWriter) newCaptureCodec(c *capture, signature string) stateCodec {
	w.saved[c] = true
	return stateCodec{name: c.Name, signature: signature, isAuxiliary: c.baseline != nil, save: func(e *value.Encoder) { e.Int(w.heap.Add(c.Value)) }}
}

func (w *StateWriter) listMutatedCaptureCodecs(e *Engine) (codecs []stateCodec) {
	for _, c := range e.captures.listCaptures() {
		if values, _ := c.MutableValues(); c.baseline == nil || c.baseline.Differs(values) {
			c.baseline = nil
			codecs = append(codecs, w.newCaptureCodec(c, c.signature))
		}
	}
	return codecs
}

func (w *StateWriter) listAliasedCaptureCodecs(e *Engine) (codecs []stateCodec) {
	for _, c := range e.captures.listCaptures() {
		if !w.saved[c] && (w.heap.Contains(c.Value) || c.baseline.Overlaps(&w.heap)) {
			codecs = append(codecs, w.newCaptureCodec(c, c.unchangedSignature(w.th)))
		}
	}
	return codecs
}

// captureBinding is the heap entry from which a capture is restored.
type captureBinding struct {
	entry            int
	found, isMutated bool
}

// bindCaptures looks up the captures that have no binding yet. Compiled code
// points at them, so they are restored in place.
func (r *Restoration) bindCaptures() {
	captures := r.engine.captures.listCaptures()[len(r.bindings):]
	if len(captures) == 0 {
		return
	}
	savedNames := make(map[string]bool, len(r.unmatched))
	for id := range r.unmatched {
		savedNames[id.Name] = true
	}
	for _, c := range captures {
		data, isMutated := r.takeEntry(state.Key{Name: c.Name, Signature: c.signature})
		binding := captureBinding{found: isMutated, isMutated: isMutated}
		if !isMutated && savedNames[c.Name] {
			data, binding.found = r.takeEntry(state.Key{Name: c.Name, Signature: c.unchangedSignature(r.th)})
		}
		if binding.found {
			binding.entry = value.NewDecoder(data).Int()
			r.heap.Bind(binding.entry, c.Value)
		}
		r.bindings = append(r.bindings, binding)
	}
}

func (r *Restoration) loadCaptures() error {
	captures := r.engine.captures.listCaptures()
	for i, binding := range r.bindings {
		if !binding.found {
			continue
		}
		c := captures[i]
		if err := r.heap.Overwrite(binding.entry, c.Value); err != nil {
			return fmt.Errorf("restoring %s: %w", c.Name, err)
		}
		if c.baseline = nil; !binding.isMutated {
			values, _ := c.MutableValues()
			c.baseline = value.NewBaseline(values)
		}
	}
	return nil
}
