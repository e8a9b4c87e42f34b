package lang

import "github.com/alecthomas/participle/v2/lexer"

// The grammar is LL(1) over the classifier's tokens. A quoted literal matches
// a token's word; names and terms have none, so they never match by accident.
// The Offset of a participle position is an index into the classified tokens.
// A repeated group captures into a list only once: participle would reorder two.

type scriptSyntax struct {
	Statements []*statementSyntax `parser:"(';' | @@)*"`
}

type statementSyntax struct {
	Pos        lexer.Position
	Simple     *simpleSyntax     `parser:"  @@"`
	If         *ifSyntax         `parser:"| 'if' @@"`
	Block      *blockSyntax      `parser:"| 'transaction'? @@"`
	Def        *functionSyntax   `parser:"| 'def' @@"`
	Keyword    *keywordSyntax    `parser:"| @@"`
	For        *forSyntax        `parser:"| 'for' @@"`
	Do         *doSyntax         `parser:"| 'do' @@"`
	Try        *trySyntax        `parser:"| 'try' @@"`
	Timer      *timerSyntax      `parser:"| @@"`
	Class      *classSyntax      `parser:"| 'class' @@"`
	MapReduce  *functionSyntax   `parser:"| 'mapr' @@"`
	Annotation *annotationSyntax `parser:"| @@"`
}

// simpleSyntax is an expression or an assignment.
type simpleSyntax struct {
	Left  []*valueSyntax `parser:"@@ (',' @@)*"`
	Op    *lexer.Token   `parser:"( @'='"`
	Right []*valueSyntax `parser:"  @@ (',' @@)* )?"`
}

// keywordSyntax is a statement made of a keyword and the expressions after it.
type keywordSyntax struct {
	Bare bool          `parser:"  @('break' | 'continue' | 'go')"`
	Rest *simpleSyntax `parser:"| 'return' @@? | ('throw' | 'assert' | 'share' | 'const' | 'module' | 'use' | 'use catalog' | '#include') @@"`
}

type blockSyntax struct {
	Statements []*statementSyntax `parser:"'block' (';' | @@)* '}'"`
}

type ifSyntax struct {
	Cond *valueSyntax     `parser:"'(' @@ ')'"`
	Then *statementSyntax `parser:"(';' | @@)"`
	Else *statementSyntax `parser:"('else' @@)?"`
}

type forSyntax struct {
	Head []*valueSyntax   `parser:"'(' @@ (',' @@)* ')'"`
	Body *statementSyntax `parser:"@@"`
}

type doSyntax struct {
	Body *statementSyntax `parser:"@@"`
	Cond *valueSyntax     `parser:"'while' '(' @@ ')'"`
}

type trySyntax struct {
	Body  *statementSyntax `parser:"@@"`
	Name  lexer.Token      `parser:"'catch' '(' @Name ')'"`
	Catch *statementSyntax `parser:"@@"`
}

type timerSyntax struct {
	Count *valueSyntax     `parser:"('timer' | 'repeat' '(' @@ ')')"`
	Body  *statementSyntax `parser:"@@"`
}

type classSyntax struct {
	Name lexer.Token  `parser:"@Name"`
	Base *lexer.Token `parser:"(':' @Name)?"`
	Body *blockSyntax `parser:"@@"`
}

type annotationSyntax struct {
	Bare bool           `parser:"  @'@'"`
	Args []*valueSyntax `parser:"| '@:' @@ (',' @@)*"`
}

// functionSyntax is what follows def. With no body it declares the name.
type functionSyntax struct {
	Pos, EndPos lexer.Position
	Name        *lexer.Token   `parser:"@Name?"`
	Params      []*valueSyntax `parser:"'(' (@@ (',' @@)*)? ')'"`
	Block       *blockSyntax   `parser:"( @@"`
	Result      *flatSyntax    `parser:"| ':' 'return'? @@ )?"`
}

// valueSyntax is an expression where a union of queries is valid.
type valueSyntax struct {
	First  *aliasedSyntax `parser:"@@"`
	Unions []*unionSyntax `parser:"@@*"`
}

type unionSyntax struct {
	Word  lexer.Token `parser:"@('union' | 'union all')"`
	Right *flatSyntax `parser:"@@"`
}

type aliasedSyntax struct {
	X     *flatSyntax   `parser:"@@"`
	Alias []lexer.Token `parser:"('as' @((Name | Term)+))?"`
}

// flatSyntax is an expression as a list of segments. Precedence is applied during lowering.
type flatSyntax struct {
	Segments []*segmentSyntax `parser:"@@+"`
}

type segmentSyntax struct {
	Pos, EndPos lexer.Position
	Terms       bool            `parser:"  @((Name | Term)+)"`
	Slots       []*slotSyntax   `parser:"| '(' @@* ')' | '[' @@* ']' | '{' @@* '}'"`
	Meta        *valueSyntax    `parser:"| '<' @@ '>'"`
	Func        *functionSyntax `parser:"| 'lambda' @@"`
	Case        *caseSyntax     `parser:"| 'case' @@"`
	Window      *windowSyntax   `parser:"| 'over' @@"`
	Query       *querySyntax    `parser:"| @@"`
}

// slotSyntax is a comma or an element of a list, in which any element may be omitted.
type slotSyntax struct {
	Comma *lexer.Token `parser:"  @','"`
	Value *valueSyntax `parser:"| @@"`
}

type querySyntax struct {
	Select *selectSyntax `parser:"  'select' @@"`
	With   *withSyntax   `parser:"| 'with' @@"`
	Insert *insertSyntax `parser:"| 'insert into' @@"`
	Update *updateSyntax `parser:"| 'update' @@"`
	Delete *deleteSyntax `parser:"| 'delete' @@"`
	Create *createSyntax `parser:"| ('create database' | 'create table' | 'create local temporary table' | 'create temporary table') @@"`
	Alter  *alterSyntax  `parser:"| 'alter table' @@"`
	Drop   *dropSyntax   `parser:"| ('drop table' | 'drop database') @@"`
}

type selectSyntax struct {
	Options []*selectOptionSyntax `parser:"@@*"`
	Columns []*aliasedSyntax      `parser:"@@ ('comma' @@)*"`
	From    *fromSyntax           `parser:"('from' @@)?"`
	Clauses []*clauseSyntax       `parser:"@@*"`
}

type selectOptionSyntax struct {
	Tokens []lexer.Token
	Found  bool `parser:"@('hint' | 'distinct' | 'top' Term (':' Term)?)"`
}

type fromSyntax struct {
	First *aliasedSyntax `parser:"@@"`
	Joins []*joinSyntax  `parser:"@@*"`
}

type joinSyntax struct {
	Word  lexer.Token    `parser:"@(Join | 'comma')"`
	Table *aliasedSyntax `parser:"@@"`
	On    *flatSyntax    `parser:"('on' @@)?"`
}

type clauseSyntax struct {
	Pos  lexer.Position
	Keys []*keySyntax `parser:"'map' | Clause @@ ('comma' @@)*"`
}

type keySyntax struct {
	X     *aliasedSyntax `parser:"@@"`
	Desc  bool           `parser:"('asc' | @'desc')?"`
	Nulls string         `parser:"@('nulls first' | 'nulls last')?"`
}

type withSyntax struct {
	Tables []*commonTableSyntax `parser:"@@ ('comma' @@)*"`
	Query  *valueSyntax         `parser:"@@"`
}

type commonTableSyntax struct {
	Name    lexer.Token   `parser:"@Name"`
	Columns []*flatSyntax `parser:"('(' @@ (',' @@)* ')')?"`
	Query   *valueSyntax  `parser:"'as' '(' @@ ')'"`
}

type insertSyntax struct {
	Target *flatSyntax   `parser:"@@"`
	Rows   []*flatSyntax `parser:"('values' @@ ('comma' @@)*)?"`
}

type updateSyntax struct {
	Table       *aliasedSyntax  `parser:"@@"`
	Assignments []*flatSyntax   `parser:"'set' @@ ('comma' @@)*"`
	From        *fromSyntax     `parser:"('from' @@)?"`
	Clauses     []*clauseSyntax `parser:"@@*"`
}

type deleteSyntax struct {
	Table   *flatSyntax     `parser:"@@?"`
	From    *fromSyntax     `parser:"'from' @@"`
	Clauses []*clauseSyntax `parser:"@@*"`
}

type createSyntax struct {
	Target  *flatSyntax   `parser:"@@"`
	Options []*flatSyntax `parser:"(('comma' 'partitioned by'? | 'partitioned by') @@)* 'on commit preserve rows'?"`
}

type alterSyntax struct {
	Table  *flatSyntax `parser:"@@"`
	Action string      `parser:"@('add' | 'drop' | 'rename')"`
	Column *flatSyntax `parser:"@@"`
}

type dropSyntax struct {
	IfExists bool        `parser:"@'if exists'?"`
	Name     *flatSyntax `parser:"@@"`
}

type caseSyntax struct {
	Subject *flatSyntax  `parser:"@@?"`
	Arms    []*armSyntax `parser:"@@+"`
	Else    *flatSyntax  `parser:"('else' @@)? 'end'"`
}

type armSyntax struct {
	When *flatSyntax `parser:"'when' @@"`
	Then *flatSyntax `parser:"'then' @@"`
}

type windowSyntax struct {
	PartitionBy []*flatSyntax  `parser:"'(' ('partition by' @@ ('comma' @@)*)?"`
	OrderBy     []*keySyntax   `parser:"('order by' @@ ('comma' @@)*)?"`
	Unit        string         `parser:"( @('rows between' | 'range between' | 'rows' | 'range')"`
	Bounds      []*boundSyntax `parser:"  @@ ('and' @@)? )? ')'"`
}

type boundSyntax struct {
	Offset    *flatSyntax `parser:"'current row' | ('unbounded' | @@)"`
	Direction string      `parser:"@('preceding' | 'following')"`
}
