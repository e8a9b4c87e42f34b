package lang

// Script is a parsed source.
type Script struct {
	Source *Source
	Stmts  []Stmt
}

// Stmt is a statement.
type Stmt interface {
	Node
	stmt()
}

// ExprStmt is an expression, or any SQL statement, on its own. "print a, b"
// is the call print(a, b).
type ExprStmt struct {
	Pos
	X Expr
}

// Assign is a = x, a, b = x, y and a += x. A target is an Ident, Index or Member.
type Assign struct {
	Pos
	Targets []Expr
	Op      string // "" for =, else the binary operator: "+" for +=
	Value   Expr   // several values make a TupleLit
	Ref     bool   // &a = b
	Const   bool   // const a = x
}

// Def defines a named function.
type Def struct {
	Pos
	Func *Func
}

// Block is { ... } on its own, or transaction { ... }.
type Block struct {
	Pos
	Body        []Stmt
	Transaction bool
}

// If is if (cond) ... else .... An "else if" is an Else of one If.
type If struct {
	Pos
	Cond       Expr
	Then, Else []Stmt
}

// For is for (name in x) ....
type For struct {
	Pos
	Names []string
	X     Expr
	Body  []Stmt
}

// DoWhile is do ... while (cond).
type DoWhile struct {
	Pos
	Body []Stmt
	Cond Expr
}

// Break leaves a loop.
type Break struct{ Pos }

// Continue starts a loop's next iteration.
type Continue struct{ Pos }

// Return leaves a function. X is nil without a value, and a TupleLit for several.
type Return struct {
	Pos
	X Expr
}

// Try is try ... catch (name) ....
type Try struct {
	Pos
	Body  []Stmt
	Name  string
	Catch []Stmt
}

// Throw raises an error.
type Throw struct {
	Pos
	X Expr
}

// Assert is assert [label,] cond.
type Assert struct {
	Pos
	Label, Cond Expr
}

// Timer is timer[(count)] statement.
type Timer struct {
	Pos
	Count Expr
	Body  []Stmt
}

// Share is share x as name.
type Share struct {
	Pos
	X    Expr
	Name string
}

// Go ends the part of a script that is compiled together.
type Go struct{ Pos }

// Module is module a::b.
type Module struct {
	Pos
	Name string
}

// Use is use a::b, or with Catalog set, use catalog name.
type Use struct {
	Pos
	Name    string
	Catalog bool
}

// Include is #include "path".
type Include struct {
	Pos
	Path string
}

// Annotation is a line such as @testing:case="name", exception=1. Names are
// as written, so the first there is "testing:case".
type Annotation struct {
	Pos
	Args []Arg
}

// Class is a class definition. Its members are checked for syntax only.
type Class struct {
	Pos
	Name, Base string
	Fields     []ColumnDef
	Methods    []*Func
}

// MapReduce is mapr f(x) { mapper(x), reducer }.
type MapReduce struct {
	Pos
	Name   string
	Params []Param
	Parts  [][]Expr // the lists between semicolons
}

func (*ExprStmt) stmt()   {}
func (*Assign) stmt()     {}
func (*Def) stmt()        {}
func (*Block) stmt()      {}
func (*If) stmt()         {}
func (*For) stmt()        {}
func (*DoWhile) stmt()    {}
func (*Break) stmt()      {}
func (*Continue) stmt()   {}
func (*Return) stmt()     {}
func (*Try) stmt()        {}
func (*Throw) stmt()      {}
func (*Assert) stmt()     {}
func (*Timer) stmt()      {}
func (*Share) stmt()      {}
func (*Go) stmt()         {}
func (*Module) stmt()     {}
func (*Use) stmt()        {}
func (*Include) stmt()    {}
func (*Annotation) stmt() {}
func (*Class) stmt()      {}
func (*MapReduce) stmt()  {}
