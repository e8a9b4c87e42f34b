package lang

// SQL is a query or a statement on tables. The evaluator passes these nodes to the query engine.
type SQL interface {
	Expr
	sql()
}

// Select is a select or exec query.
type Select struct {
	Pos
	With      []CommonTable
	Exec      bool
	Distinct  bool
	Hints     []string
	Columns   []Expr // each may be an Alias or a Star
	From      Expr   // nil without a from clause; may be a Join or a TableAlias
	Where     []Expr // the parts between commas
	GroupBy   []Expr
	CGroupBy  []Expr
	ContextBy []Expr
	CSort     []Order
	PivotBy   []Expr
	Having    Expr
	OrderBy   []Order
	// Limit holds "top n" and "limit n" as n, and "top a:b" as a Range.
	// Offset is the first number of "limit offset, n".
	Limit, Offset Expr
	Top           bool
	Map           bool
}

// CommonTable is one "name(columns) as (query)" of a with clause.
type CommonTable struct {
	Name    string
	Columns []string
	Query   Expr
}

// NullsOrder is the position of NULL in the order of a sort key.
type NullsOrder uint8

// The positions of NULL.
const (
	NullsSmallest NullsOrder = iota
	NullsFirst
	NullsLast
)

// Order is one sort key.
type Order struct {
	X     Expr
	Desc  bool
	Nulls NullsOrder
}

// Union is a union [all] b.
type Union struct {
	Pos
	Left, Right Expr
	All         bool
}

// Insert is insert into table (columns) values (...), (...), or with Query
// set, insert into table select ....
type Insert struct {
	Pos
	Table   Expr
	Columns []string
	Rows    [][]Expr
	Query   Expr
}

// ColumnAssignment is one "column = value" assignment of an update.
type ColumnAssignment struct {
	Column Expr // an Ident, Member or Macro
	Value  Expr
}

// Update is update table set ....
type Update struct {
	Pos
	Table     Expr
	Set       []ColumnAssignment
	From      Expr
	Where     []Expr
	ContextBy []Expr
	CSort     []Order
	Having    Expr
}

// Delete is delete from table.
type Delete struct {
	Pos
	Table Expr
	From  Expr // the joined tables of "delete t from ej(...)"
	Where []Expr
	Map   bool
}

// ColumnDef is a column's name, type and options, such as [comment="..."].
type ColumnDef struct {
	Pos
	Name    string
	Type    Expr
	Options []Arg
}

// CreateDatabase is create database name partitioned by ..., engine='TSDB'.
type CreateDatabase struct {
	Pos
	Name        Expr
	PartitionBy []Expr
	Options     []Arg
}

// CreateTable is create table name (columns) partitioned by ..., option=....
// A name written "dfs://db"."t" is a Member of a string.
type CreateTable struct {
	Pos
	Name        Expr
	Temporary   bool
	Columns     []ColumnDef
	PartitionBy []Expr
	Options     []Arg
}

// AlterTable adds, drops or renames one column. Action is "add", "drop" or "rename".
type AlterTable struct {
	Pos
	Table   Expr
	Action  string
	Column  ColumnDef
	NewName string
}

// Drop is drop table or drop database.
type Drop struct {
	Pos
	Database bool
	IfExists bool
	Name     Expr
}

// Star is * or t.* in a select list, and the argument of count(*).
type Star struct {
	Pos
	Table string
}

// TableAlias is a table with a name, in a from clause or a join function.
type TableAlias struct {
	Pos
	X    Expr
	Name string
}

// Join is an ANSI join. Kind is "inner", "left", "left semi", "right", "full"
// or "cross"; a comma is a cross join.
type Join struct {
	Pos
	Kind        string
	Left, Right Expr
	On          Expr
}

// Case is case [subject] when ... then ... [else ...] end.
type Case struct {
	Pos
	Subject      Expr
	Whens, Thens []Expr
	Else         Expr
}

// FrameBound is one end of an analytic function's frame. Offset is nil for
// "unbounded" and "current row"; Direction is -1 preceding, 0 current, 1 following.
type FrameBound struct {
	Offset    Expr
	Direction int
}

// Over is f(x) over (partition by ... order by ... rows between ...).
type Over struct {
	Pos
	Call        *Call
	PartitionBy []Expr
	OrderBy     []Order
	Unit        string // "rows", "range", or "" without a frame
	From, To    FrameBound
}

func (*Select) expr()         {}
func (*Union) expr()          {}
func (*Insert) expr()         {}
func (*Update) expr()         {}
func (*Delete) expr()         {}
func (*CreateDatabase) expr() {}
func (*CreateTable) expr()    {}
func (*AlterTable) expr()     {}
func (*Drop) expr()           {}
func (*Star) expr()           {}
func (*TableAlias) expr()     {}
func (*Join) expr()           {}
func (*Case) expr()           {}
func (*Over) expr()           {}

func (*Select) sql()         {}
func (*Union) sql()          {}
func (*Insert) sql()         {}
func (*Update) sql()         {}
func (*Delete) sql()         {}
func (*CreateDatabase) sql() {}
func (*CreateTable) sql()    {}
func (*AlterTable) sql()     {}
func (*Drop) sql()           {}
func (*Case) sql()           {}
