// Package interp compiles syntax trees to Go closures and runs them. It defines builtins and name resolution, and does
// not depend on storage.
//
// Inside the package a script error unwinds as a panic of *Error, which keeps
// error checks out of every closure. Each exported entry point recovers it.
package interp

import (
	"strings"
	"sync/atomic"

	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

// Trait is a property of a builtin that its callers rely on.
type Trait uint32

// The traits. The first six are the effect classes, of which each builtin has exactly one. The class of a higher-order
// builtin excludes the effects of its function argument.
const (
	// Elementwise: row i of the result depends only on row i of the arguments.
	Elementwise Trait = 1 << iota
	// Reduces: returns one result for all rows.
	Reduces
	// Sequential: row i of the result depends on the rows up to i.
	Sequential
	// LooksAhead: any part of the result may depend on any row.
	LooksAhead
	// Mutates: changes its first argument.
	Mutates
	// Effect: reads or changes external state, so a graph cannot replay it.
	Effect

	// Opaque: the class does not describe the shape of the result, so SQL calls it like a script function. An
	// Elementwise one, such as table or typestr, need not return an element for each row, and one that Reduces does not
	// make a query an aggregate query.
	Opaque
	// Volatile: reads the thread's clock or random numbers.
	Volatile
	// Silent: the console does not echo the result. InPlace implies it.
	Silent
	// InPlace: its first argument is compiled as a reference, which may be to an element. Names that end in ! imply it.
	InPlace
	// HigherOrder: its first argument is a function, even where a column has that name.
	HigherOrder
	// DynamicCode: runs or returns code that is known only at run time, as eval and funcByName do.
	DynamicCode
	// ReadsSession: may access a top-level variable by a name that is known only at run time.
	ReadsSession
	// WritesSession: may define, share or remove a top-level variable.
	WritesSession
	// TakesHandles: receives a Relation itself, not a snapshot of its rows.
	TakesHandles
	// UsesArgLabels: calls Call.Label.
	UsesArgLabels
	// ReplacesNulls: given a number that is not NULL and another of its type, returns the first.
	ReplacesNulls
	// ReturnsLength: given a vector, returns its length.
	ReturnsLength
	// FillsVector: given scalars, returns a vector of the requested length whose elements do not depend on their index.
	FillsVector
	// GeneratesRange: given integers, returns the consecutive integers up to the last argument.
	GeneratesRange
	// BuildsContainer: given scalars, returns a container of them, as join does.
	BuildsContainer
	// SpansCells: in pivot by, applies to the whole matrix, not to each cell. A Series implies it.
	SpansCells
	// AppendsRows: given a table and rows, does nothing but append them.
	AppendsRows
	// TestsNull: given a scalar, returns whether it is NULL.
	TestsNull
	// TestsValid: given a scalar, returns whether it is not NULL.
	TestsValid
	// BuildsDict: given keys and values, returns their dictionary.
	BuildsDict
	// TestsMembership: searches its second argument, which in SQL may be a subquery, for its first.
	TestsMembership
	// GroupsByInterval: as a key of group by, creates a group for every time interval, including empty ones.
	GroupsByInterval
	// Wildcard: as an argument of undef, matches every name.
	Wildcard
	// TimeWindow: its Series takes a time column first, and has a time-based window.
	TimeWindow
	// CountsNullRows: a NULL row in its TimeWindow changes the result.
	CountsNullRows

	// EffectClasses is the mask of the effect classes.
	EffectClasses = Elementwise | Reduces | Sequential | LooksAhead | Mutates | Effect
)

// Template identifies how an engine evaluates a builtin incrementally if it has no kernel.
type Template uint8

// The templates.
const (
	NoTemplate Template = iota
	MovingTemplate
	TimeMovingTemplate
	WindowTemplate
	RollingTemplate
	AccumulateTemplate
	IterateTemplate
	GenericIterateTemplate
	GenericTimeIterateTemplate
	StateIterateTemplate
	ConditionalIterateTemplate
	TalibTemplate
	TalibNullTemplate
	SegmentTemplate
	ByColumnTemplate
	ByRowTemplate
	// DifferenceTemplate subtracts each row of an array vector from the next.
	DifferenceTemplate
)

// Builtin declares a function written in Go. Argument binding, help and completion all read this declaration.
type Builtin struct {
	// Name is "mavg", or "DStream::map" for a method of a Receiver.
	Name string
	// Params has the form "X, window, [minPeriods]" or "obj, [args...]". A default, as in "[ascending=true]", is
	// documentation only.
	Params  string
	Doc     string
	Aliases []string
	Traits  Trait
	Returns types.Rule
	Fn      func(c *Call) (value.Value, error)

	// Classify is set if the effect class depends on the arguments, as max(X) reduces and max(X, Y) does not.
	Classify func(args []types.Type) Trait
	Template Template
	Join     JoinKind
	// CrossSectionFunc names the builtin that computes a row function over a cross section: "rank" for rowRank.
	CrossSectionFunc string

	// Operator is the symbol or keyword that calls the builtin.
	Operator string
	// Cumulative names the builtin that returns each intermediate result of a fold with this one: "cumsum" for add.
	Cumulative string
	// PureForm returns what this builtin stores in place, as sort does for sort!. The Registry sets it.
	PureForm *Builtin

	// IsHostFunction is set for a function of the host program, which another host may not have.
	IsHostFunction bool

	// Aggregate and Series construct the function's incremental kernel, if it has one.
	Aggregate kernel.Factory[kernel.Aggregate]
	Series    kernel.Factory[kernel.Series]

	// parsed is set on first use, so that start-up does not parse every signature.
	parsed *atomic.Pointer[signature]
}

// Is reports whether the builtin has any of the traits.
func (b *Builtin) Is(traits Trait) bool { return b.Traits&traits != 0 }

// MapsElements reports whether every call returns one element for each element of its arguments.
func (b *Builtin) MapsElements() bool { return b.Traits&(Elementwise|Opaque) == Elementwise }

// ClassOf returns the effect class of a call with these arguments.
func (b *Builtin) ClassOf(args []types.Type) Trait {
	if b.Classify != nil {
		return b.Classify(args)
	}
	return b.Traits & EffectClasses
}

// NeedsPipeline reports whether streamEngineParser creates a separate engine for a call.
func (b *Builtin) NeedsPipeline() bool {
	return b.CrossSectionFunc != "" || b.Template == RollingTemplate
}

// Type implements value.Object.
func (b *Builtin) Type() value.Type { return value.FunctionDef }

func (b *Builtin) String() string { return b.Name }

// FuncName returns the name without a method's class.
func (b *Builtin) FuncName() string { return trimQualifier(b.Name) }

// Signature returns the parameters.
func (b *Builtin) Signature() []Param { return b.signature().params }

func (b *Builtin) signature() *signature {
	if b.parsed == nil {
		return parseSignature(b.Params)
	}
	s := b.parsed.Load()
	if s == nil {
		s = parseSignature(b.Params)
		b.parsed.Store(s)
	}
	return s
}

func trimQualifier(name string) string { return name[strings.LastIndexByte(name, ':')+1:] }
