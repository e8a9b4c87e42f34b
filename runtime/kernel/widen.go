package kernel

import "github.com/dosh-db/dosh/runtime/value"

// Saver is a kernel, or a component of its state.
type Saver interface {
	Save(e *value.Encoder)
}

// Widener is a Saver that can continue from the state of narrower numbers.
type Widener interface {
	// WidenFrom takes the state of old, which was created with equal arguments except for narrower integers or floats,
	// and reports whether the conversion was exact. toFloat is set if a column changes from an integer to a floating
	// type.
	WidenFrom(old Saver, toFloat bool) bool
}

// Widen calls next.WidenFrom, and returns false if next is not a Widener.
func Widen(next, old Saver, toFloat bool) bool {
	w, ok := next.(Widener)
	return ok && w.WidenFrom(old, toFloat)
}
