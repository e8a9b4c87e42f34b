package classic

import (
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/engine"
)

// CaptureAnalysis finds the unshared values that handlers use through their bound
// arguments and closures. It publishes every other value that it visits.
type CaptureAnalysis struct {
	// Values have no lock, and the handler or its session may modify them.
	Values []value.Value
	// EngineName is the last engine that was found, if any.
	EngineName string

	thread *interp.Thread
}

// NewCaptureAnalysis returns an empty analysis for handlers that th supplies.
func NewCaptureAnalysis(th *interp.Thread) *CaptureAnalysis { return &CaptureAnalysis{thread: th} }

// AddValue analyzes a handler, a filter or an output.
func (a *CaptureAnalysis) AddValue(x value.Value) { a.visitValue(x, false) }

// visitValue analyzes x, which is bound to a mutable parameter if isMutable.
func (a *CaptureAnalysis) visitValue(x value.Value, isMutable bool) {
	if e := findTargetEngine(x); e != nil {
		// An engine synchronizes its own appends to an unshared table.
		if output := e.output.destination(); output.Object() != nil {
			a.visitValue(output, false)
		}
		a.EngineName = e.name
		return
	}
	switch object := x.Object().(type) {
	case *interp.Partial:
		params := object.Fn.Signature()
		_, isBuiltin := object.Fn.(*interp.Builtin)
		for i, arg := range object.FixedArgs() {
			a.visitValue(arg, isBuiltin && i == 0 || i < len(params) && params[i].Mutable)
		}
		a.visitValue(value.NewObject(object.Fn), false)
	case *interp.Func:
		for _, captured := range object.Captured() {
			a.visitValue(captured, true)
		}
	case *Router:
		a.EngineName = object.name
		a.Values = append(a.Values, object.capturedValues...)
	case interface{ EngineName() string }:
		a.EngineName = object.EngineName()
	case nil:
		isSynchronized := x.Dict() != nil && x.Dict().Synchronized()
		isVectorVariable := x.Elements() != nil && a.thread.HasVariable(x)
		if x.Tag() == value.TagTable || isMutable && !x.IsScalar() && !x.IsUnset() && !isSynchronized || isVectorVariable {
			a.Values = append(a.Values, x)
		} else {
			value.PublishContents(x)
		}
	default:
		value.Publish(x)
	}
}

// findTargetEngine returns the Engine that processes appends to x, or nil.
func findTargetEngine(x value.Value) *Engine {
	switch object := x.Object().(type) {
	case JoinInput:
		return object.Engine
	case engine.Handle:
		return AsEngine(object)
	default:
		return nil
	}
}

// needsSessionLock reports whether x, an engine's output, binds a vector or matrix that it
// or the session of th can modify. isMutable is set if x is bound to a mutable parameter.
func needsSessionLock(th *interp.Thread, x value.Value, isMutable bool) bool {
	if e := findTargetEngine(x); e != nil {
		return e.output.needsSessionLock
	}
	switch object := x.Object().(type) {
	case *interp.Partial:
		params := object.Fn.Signature()
		for i, arg := range object.FixedArgs() {
			if needsSessionLock(th, arg, i == 0 && interp.HasTrait(object.Fn, interp.Mutates) || i < len(params) && params[i].Mutable) {
				return true
			}
		}
		return needsSessionLock(th, value.NewObject(object.Fn), false)
	case *Router:
		return len(object.capturedValues) > 0
	default:
		return x.Elements() != nil && (isMutable || th.HasVariable(x))
	}
}
