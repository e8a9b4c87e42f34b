package metric

import (
	"slices"

	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/value"
)

// WidenFrom copies the state of old, which computes the same expression from narrower types, and reports whether that
// was possible without changing a value.
func (p StateCodec) WidenFrom(old StateCodec) bool {
	if b, ok := p.State.(*rowBuffer); ok {
		from, ok := old.State.(*rowBuffer)
		return ok && b.widenFrom(from)
	}
	if !slices.EqualFunc(old.columnTypes, p.columnTypes, widensNumber) {
		return false
	}
	keepsCategory := func(from, to value.Type) bool { return from.IsFloating() == to.IsFloating() }
	return kernel.Widen(p.State, old.State, !slices.EqualFunc(old.columnTypes, p.columnTypes, keepsCategory))
}

// widensNumber reports whether the types are equal, or are integers or floats of which the second is wider.
func widensNumber(from, to value.Type) bool {
	isPlain := func(t value.Type) bool { return t.IsInteger() || t.IsFloating() }
	return from == to || isPlain(from) && isPlain(to) && value.WiderType(from, to) == to && to != value.Float
}

func (b *rowBuffer) widenFrom(old *rowBuffer) bool {
	rows, err := b.rows.Schema().Conform(old.rows, value.ConvertExactly)
	if err == nil {
		b.rows, b.groupRows, b.liveRowCount = rows, old.groupRows, old.liveRowCount
	}
	return err == nil
}
