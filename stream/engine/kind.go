package engine

import (
	"slices"
	"strings"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

// Kind describes one kind of engine. Its builtins are generated from it.
type Kind struct {
	// Name is the DStream method, and Params its parameters after the receiver.
	// Params is empty for an engine that graphs do not have. With two inputs, the
	// first parameter is the right stream. Both are stored in the Spec of a graph's engine.
	Name, Params string
	Aliases      []string
	// Classic is the create…Engine function, if there is one.
	Classic, ClassicParams string
	ClassicAliases         []string
	// Doc is one line of help.
	Doc    string
	Inputs int
	// Stateless is set for a node that never has state, and so needs no name.
	Stateless bool
	// Title names the kind in getStreamEngineStat, if that is not the capitalized Name.
	Title string
	// ClassicInput is the input of a classic engine that takes no dummyTable.
	ClassicInput value.Schema

	// build rejects an invalid argument through the builder.
	build func(b *builder) operator
	// prepare parses formulas given as text into metacode, so that their free names can be bound.
	prepare func(s Spec) Spec
}

// Kinds returns every kind of engine.
func Kinds() []*Kind {
	return slices.Concat(
		listUDFKinds(),
		listWindowKinds(),
		listReactiveKinds(),
		listJoinKinds(),
		listMonitorKinds(),
	)
}

// FindKind returns the kind with a Name.
func FindKind(name string) (*Kind, bool) {
	for _, k := range Kinds() {
		if k.Name == name {
			return k, true
		}
	}
	return nil, false
}

// StatTitle returns the key of the kind's table in getStreamEngineStat.
func (k *Kind) StatTitle() string {
	if k.Title != "" {
		return k.Title
	}
	return strings.ToUpper(k.Name[:1]) + k.Name[1:]
}

// HasParameter reports whether the kind has a parameter, in either API.
func (k *Kind) HasParameter(name string) bool {
	return slices.ContainsFunc(parseParameters(k.Params+","+k.ClassicParams), func(p interp.Param) bool { return p.Name == name })
}

// parseParameters returns the parameters in a list such as "x, [y=1]".
func parseParameters(list string) []interp.Param { return (&interp.Builtin{Params: list}).Signature() }
