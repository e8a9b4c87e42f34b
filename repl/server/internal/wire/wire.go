// Package wire reads and writes DolphinDB's client protocol: requests, replies, subscription messages and the values in
// them. All numbers are little-endian.
package wire

import (
	"errors"
	"math"

	"github.com/dosh-db/dosh/runtime/value"
)

// The errors for invalid input. After either, the rest of the input cannot be read.
var (
	ErrMalformed = errors.New("malformed message")
	ErrTooLarge  = errors.New("message too large")
)

// The type numbers that only the protocol has.
const (
	compressed value.Type = 26
	// codedSymbol is a SYMBOL vector sent as a dictionary and codes.
	codedSymbol = 128 + value.Symbol
)

const (
	nullShort = math.MinInt16
	nullFloat = -math.MaxFloat32
	// explicitNull is the content of a VOID scalar that is NULL. Other contents mean an omitted argument.
	explicitNull = 1
)

// The flags of a matrix.
const (
	hasRowLabels = 1 << iota
	hasColLabels
)

// FunctionKind is the kind that is sent with a function's name.
type FunctionKind uint8

// The kinds of function.
const (
	BuiltinFunction FunctionKind = 0
	ScriptFunction  FunctionKind = 3
	PartialFunction FunctionKind = 4
)

// Reference is the wire representation of a function, metacode or a handle: its text.
type Reference struct {
	ObjectType value.Type
	Function   FunctionKind
	Text       string
}

// Type implements value.Object.
func (r Reference) Type() value.Type { return r.ObjectType }

func (r Reference) String() string { return r.Text }

func isReference(t value.Type) bool { return t >= value.FunctionDef && t <= value.Resource }

// supportsArrays reports whether the protocol has array vectors of elem.
func supportsArrays(elem value.Type) bool {
	return !elem.IsText() && elem != value.Void && elem.Base() != value.Duration
}
