package lang

import "fmt"

// Node is any part of a syntax tree. Its position is where an error is reported: the operator of a binary expression,
// the name in a call.
type Node interface{ Position() Pos }

// Expr is a node that has a value. Brackets that only group leave no node.
type Expr interface {
	Node
	expr()
}

// LiteralKind determines how a Literal's Text is interpreted.
type LiteralKind uint8

// The kinds of literal.
const (
	NullLiteral     LiteralKind = iota // NULL
	BoolLiteral                        // true, false
	NumberLiteral                      // 12, -1.5e3, 0x1F, 1b, 3h, 7l, 2.5f, 1.20P, and typed nulls such as 00i
	StringLiteral                      // "a", 'ab', `a
	CharLiteral                        // 'a'
	TemporalLiteral                    // 2024.01.02, 2024.01M, 09:30m, 2024.01.02T09:30:00.000
	DurationLiteral                    // 5s, 3ms, 1H, 2B
)

// Literal is a constant. Text is the decoded content of a string or character, and the source text of any other kind,
// including a sign adjacent to a number.
type Literal struct {
	Pos
	Kind LiteralKind
	Text string
}

// Ident names a variable, column, function or constant. A module's path is
// part of the name: "ta::sma", or "::round" for the built-in.
type Ident struct {
	Pos
	Name string
}

// VectorLit is [a, b], or with Spaced set, 1 2 3 and `a`b. An empty slot, as
// in [1,,3], holds a NullLiteral.
type VectorLit struct {
	Pos
	Items  []Expr
	Spaced bool
}

// TupleLit is (a, b).
type TupleLit struct {
	Pos
	Items []Expr
}

// DictLit is {"k": v}. A key written as a bare name is a StringLiteral.
type DictLit struct {
	Pos
	Keys, Values []Expr
}

// Unary is -x or !x.
type Unary struct {
	Pos
	Op string
	X  Expr
}

// Binary is x op y, where op is one of || && < <= > >= == != | ^ & << >> + - *
// / \ % ** $ <- .. and @. Other spellings (<>, = in a condition) are reduced to
// these, except the words "and" and "or", which treat NULL differently.
type Binary struct {
	Pos
	Op   string
	X, Y Expr
}

// Range is the pair lo:hi. Inside an index either end may be nil.
type Range struct {
	Pos
	Lo, Hi Expr
}

// Ternary is cond ? a : b.
type Ternary struct {
	Pos
	Cond, Then, Else Expr
}

// Arg is one argument. Name is set for name=value, and Value is nil for an
// argument that was skipped.
type Arg struct {
	Name  string
	Value Expr
}

// CallStyle is how a call was written. It does not change what the call means.
type CallStyle uint8

// The ways to write a call.
const (
	PlainCall  CallStyle = iota // f(x, y)
	MethodCall                  // x.f(y); x is Args[0]
	InfixCall                   // x f y, which covers x in y and x like y
	PrefixCall                  // f x
)

// Call applies a function. SQL's predicates are calls too: "x between a and b"
// is between(x, a:b), "x not in y" is notIn(x, y), "x is null" is isNull(x).
type Call struct {
	Pos
	Fn    Expr
	Args  []Arg
	Style CallStyle
	// Distinct is set by count(distinct x).
	Distinct bool
}

// Partial is f{a, , c}.
type Partial struct {
	Pos
	Fn   Expr
	Args []Arg
}

// Operator is an operator used as a value, as in each(+, x, y).
type Operator struct {
	Pos
	Op string
}

// Adverb is a higher-order operator applied to a function, as in f:E. "x +:E y" is an InfixCall of an Adverb of an Operator.
type Adverb struct {
	Pos
	Fn Expr
	// Name is the letter: E, L, R, P, O, A, T, C, G, X, H or V.
	Name string
	// Rule is the optional letter after it, which says how results are assembled.
	Rule string
}

// FuncRef is &name: the function, even where a variable shadows it.
type FuncRef struct {
	Pos
	Name string
}

// Index is x[a] or x[a, b]. A subscript that was omitted is nil.
type Index struct {
	Pos
	X          Expr
	Subscripts []Expr
}

// Member is x.name without a call.
type Member struct {
	Pos
	X    Expr
	Name string
}

// Param is a parameter of a function.
type Param struct {
	Pos
	Name    string
	Mutable bool
	Default Expr
}

// Func is a function definition. Name is empty for def(x){...} and for lambdas. The bodies of "def f(x): e" and "x ->
// e" are a single Return.
type Func struct {
	Pos
	Name        string
	Params      []Param
	Body        []Stmt
	Aggregate   bool     // defg
	Annotations []string // "state" for @state
	// Start and End bound its text in the source, annotations included.
	Start, End int
}

// Meta is <x>: code as a value. X may be a Select, Update or Delete.
type Meta struct {
	Pos
	X Expr
}

// Alias is x as name, or f(x) as `a`b. It may occur in a select list, an argument list, a vector and metacode. Macro is
// set instead by "as _$name".
type Alias struct {
	Pos
	X     Expr
	Names []string
	Macro *Macro
}

// Macro is _$name or _$$names: columns named by a variable.
type Macro struct {
	Pos
	Name   string
	IsList bool
}

// Embedded is a run-time value in a tree that a program built. The parser never produces one.
type Embedded struct {
	Pos
	Value fmt.Stringer
}

func (*Literal) expr()   {}
func (*Ident) expr()     {}
func (*VectorLit) expr() {}
func (*TupleLit) expr()  {}
func (*DictLit) expr()   {}
func (*Unary) expr()     {}
func (*Binary) expr()    {}
func (*Range) expr()     {}
func (*Ternary) expr()   {}
func (*Call) expr()      {}
func (*Partial) expr()   {}
func (*Operator) expr()  {}
func (*Adverb) expr()    {}
func (*FuncRef) expr()   {}
func (*Index) expr()     {}
func (*Member) expr()    {}
func (*Func) expr()      {}
func (*Meta) expr()      {}
func (*Alias) expr()     {}
func (*Macro) expr()     {}
func (*Embedded) expr()  {}
