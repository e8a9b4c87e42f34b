package engine

import (
	"strconv"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/query/metric"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/state"
)

// stateCodec saves and loads one state entry of a running engine.
type stateCodec struct {
	name, signature string
	isAuxiliary     bool
	// save is nil if there is nothing to save, or if only format 1 snapshots have the entry.
	save func(*value.Encoder)
	load func(*value.Decoder)
	// metric or vector is the saved state, if Rebuild can convert it to wider types.
	metric *metric.StateCodec
	vector *value.Vector
}

func (p stateCodec) key() state.Key { return state.Key{Name: p.name, Signature: p.signature} }

// restoreFinisher is an operator that derives further state after its entries are loaded.
type restoreFinisher interface {
	finishRestore(th *interp.Thread) error
}

// listCodecs numbers the codecs with equal keys, so that each matches its own entry.
func (e *Engine) listCodecs() []stateCodec {
	counters := []*int64{&e.stats.RowsIn, &e.stats.RowsOut, &e.stats.RightRows}
	codecs := append(e.op.listCodecs(), newCountersCodec(entryRowCounts, "", counters...))
	if e.traits.isDynamic {
		codecs = append(codecs, e.resolvedTypes.newCodec(e.op.outputSchema()))
	}
	seen := make(map[state.Key]int, len(codecs))
	for i, codec := range codecs {
		key := codec.key()
		if seen[key]++; seen[key] > 1 {
			codecs[i].signature += signatureOrdinal + strconv.Itoa(seen[key])
		}
	}
	return codecs
}

// newCountersCodec returns the codec of auxiliary state that consists of a few integers.
func newCountersCodec(name, signature string, counters ...*int64) stateCodec {
	return stateCodec{
		name: name, signature: signature, isAuxiliary: true,
		save: func(e *value.Encoder) {
			for _, n := range counters {
				e.Long(*n)
			}
		},
		load: func(d *value.Decoder) {
			for _, n := range counters {
				*n = d.Long()
			}
		},
	}
}

// newSliceCodec returns the codec of auxiliary state that is a slice of numbers, or of structs of numbers.
func newSliceCodec[T any](name, signature string, items *[]T) stateCodec {
	return stateCodec{
		name: name, signature: signature, isAuxiliary: true,
		save: func(e *value.Encoder) { value.EncodeSlice(e, *items) },
		load: func(d *value.Decoder) { *items = value.DecodeSlice[T](d) },
	}
}

// newVectorCodec returns the codec of auxiliary state that is a vector.
func newVectorCodec(name, signature string, v *value.Vector) stateCodec {
	return stateCodec{
		name: name, signature: v.Type().String() + signature, isAuxiliary: true, vector: v,
		save: func(e *value.Encoder) { e.Vector(v) },
		load: func(d *value.Decoder) {
			if saved := d.Vector(); d.Require(saved.Type() == v.Type(), "invalid type of "+name) {
				v.Replace(saved)
			}
		},
	}
}
