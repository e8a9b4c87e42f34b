package metric

import (
	"fmt"

	"github.com/dosh-db/dosh/runtime/value"
)

// Serializable is state that can be stored.
type Serializable interface {
	Save(e *value.Encoder)
	Load(d *value.Decoder)
}

// StateCodec is one entry of a State, with the means to save and load it. Its strings are stored.
type StateCodec struct {
	// Name is the canonical text of what is computed.
	Name string
	// Signature lists the types that it is computed from. Saved state is restored only to an entry with the same
	// name and signature.
	Signature string
	State     Serializable
	// columnTypes holds the type of each column argument of a kernel.
	columnTypes []value.Type
}

// Codecs returns the entries of the state: the kernels in order, and then the buffered rows.
func (s *State) Codecs() []StateCodec {
	names := s.plan.StateNames()
	parts := make([]StateCodec, len(names))
	for i, m := range s.kernels {
		var types []value.Type
		for _, index := range m.columnArgs {
			types = append(types, s.plan.kernels[i].args[index].Type())
		}
		parts[i] = StateCodec{names[i], fmt.Sprint(types), m.state(), types}
	}
	if last := len(parts) - 1; s.buffer != nil {
		parts[last] = StateCodec{names[last], fmt.Sprint(s.buffer.rows.Schema().Types), s.buffer, nil}
	}
	return parts
}
