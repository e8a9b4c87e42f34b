package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

// newSchemaCodec saves the types that the first output resolved. Declared types take precedence.
func (u *udfOutput) newSchemaCodec() stateCodec {
	return stateCodec{
		name: entryOutputColumns, isAuxiliary: true,
		save: func(e *value.Encoder) {
			if e.Bool(u.output.Types != nil); u.output.Types != nil {
				e.Schema(u.output)
			}
		},
		load: func(d *value.Decoder) {
			if !d.Bool() {
				return
			}
			if saved := d.Schema(); u.declared == nil && (u.output.Names == nil || slices.Equal(saved.Names, u.output.Names)) {
				u.output = saved
			}
		},
	}
}

// newWidenedTypesCodec saves the widened form of the declared types. It matches while those are unchanged.
func (u *udfOutput) newWidenedTypesCodec() stateCodec {
	return stateCodec{
		name: entryWidenedTypes, signature: fmt.Sprint(u.declared), isAuxiliary: true,
		save: func(e *value.Encoder) { e.Schema(u.output) },
		load: func(d *value.Decoder) {
			if saved := d.Schema(); len(saved.Types) == len(u.declared) {
				u.output.Types = saved.Types
			}
		},
	}
}

func (u *udfOutput) listOutputCodecs() []stateCodec {
	codec := u.newWidenedTypesCodec()
	if u.declared == nil || slices.Equal(u.declared, u.output.Types) {
		codec.save = nil
	}
	return []stateCodec{u.newSchemaCodec(), codec}
}

func (u *udfOutput) inheritOutput(old *udfOutput) {
	if u.declared == nil && old.output.Types != nil {
		u.output = old.output
	}
}

func (u *batchUDF) inheritState(old operator) { u.inheritOutput(&old.(*batchUDF).udfOutput) }

func (u *rowUDF) inheritState(old operator) {
	previous := old.(*rowUDF)
	u.inheritOutput(&previous.udfOutput)
	u.variables = previous.variables
}

func (u *batchUDF) listCodecs() []stateCodec { return u.listOutputCodecs() }

func (u *batchUDF) viewState(*interp.Thread) (value.Value, error) {
	return value.Record(nil, nil).Value(), nil
}

// computeVariableSignature distinguishes initial values whose saved states are not interchangeable.
func computeVariableSignature(x value.Value) string {
	switch {
	case x.Table() != nil:
		key, _ := x.Table().Key()
		return fmt.Sprint(signatureTable, x.Table().Schema(), key.Columns)
	case x.Dict() != nil:
		return fmt.Sprint(signatureDictionary, x.Dict().KeyType(), x.Type())
	default:
		return fmt.Sprint(x.Form(), x.Type())
	}
}

// deepCopy returns values that share nothing with the originals or one another.
func deepCopy(th *interp.Thread, values ...value.Value) ([]value.Value, error) {
	copies := make([]value.Value, len(values))
	for i, x := range values {
		message, segment, err := NewStateWriter(th, nil).SaveValues([]value.Value{x})
		if err != nil {
			return nil, err
		}
		heap, err := th.NewHeapReader(segment)
		if err != nil {
			return nil, err
		}
		d := heap.Decoder(message)
		if copies[i] = d.Value(); d.Err() != nil {
			return nil, d.Err()
		}
	}
	return copies, nil
}

func (u *rowUDF) listCodecs() []stateCodec {
	codecs := u.listOutputCodecs()
	for i, name := range u.names {
		codecs = append(codecs, stateCodec{
			name: prefixVariable + name, signature: u.signatures[i],
			save: func(e *value.Encoder) { e.Value(u.variables[i]) },
			load: func(d *value.Decoder) { u.variables[i] = d.Value() },
		})
	}
	return append(codecs, stateCodec{name: entryLinkedVariables, isAuxiliary: true, load: u.loadLinkedVariables})
}

// loadLinkedVariables reads the variables that alias one another from a format 1 snapshot, which has no heap.
func (u *rowUDF) loadLinkedVariables(d *value.Decoder) {
	for range d.Count(3) {
		name, signature, x := d.Text(), d.Text(), d.Value()
		if index := slices.Index(u.names, name); index >= 0 && u.signatures[index] == signature {
			u.variables[index] = x
		}
	}
}

func (u *rowUDF) viewState(th *interp.Thread) (value.Value, error) {
	copies, err := deepCopy(th, u.variables...)
	if err != nil {
		return value.Null(), err
	}
	return value.Record(u.names, copies).Value(), nil
}

func (u *rowUDF) copyVariable(th *interp.Thread, name string) (value.Value, error) {
	index := slices.Index(u.names, name)
	if index < 0 {
		return value.Null(), fmt.Errorf("there is no variable %q; the variables are %s", name, strings.Join(u.names, ", "))
	}
	copies, err := deepCopy(th, u.variables[index])
	if err != nil {
		return value.Null(), err
	}
	return copies[0], nil
}
