package lang

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/alecthomas/participle/v2/lexer"
)

// lowerer converts the expressions in the grammar's output to syntax trees. The functions in lower_stmt.go,
// lower_sql.go and lower_ddl.go use it to convert statements and SQL. All report errors through tokenList.fail.
type lowerer struct {
	tokenList
	limiter sizeLimiter
	// inQuery is set in SQL and metacode, where "=" compares.
	inQuery bool
}

// setInQuery sets inQuery and returns a function that restores it.
func (l *lowerer) setInQuery(on bool) (restore func()) {
	previous := l.inQuery
	l.inQuery = on
	return func() { l.inQuery = previous }
}

func (l *lowerer) lowerFlat(f *flatSyntax) Expr {
	if f == nil {
		return nil
	}
	return l.lowerExpr(l.getItems(f))
}

func (l *lowerer) lowerValue(v *valueSyntax) Expr { return l.lowerSuffixes(l.lowerFlat(v.First.X), v) }

// lowerSuffixes applies the alias and unions of v to x, its lowered expression.
func (l *lowerer) lowerSuffixes(x Expr, v *valueSyntax) Expr {
	x = l.lowerAlias(x, v.First.Alias)
	for _, u := range v.Unions {
		x = &Union{Pos: l.pos(u.Word.Pos.Offset), Left: x, Right: l.lowerFlat(u.Right), All: u.Word.Value == "union all"}
	}
	return x
}

func mapSlice[From, To any](from []From, convert func(From) To) []To {
	var to []To
	for _, x := range from {
		to = append(to, convert(x))
	}
	return to
}

// lowerValueList lowers "a" or "a, b".
func (l *lowerer) lowerValueList(values []*valueSyntax) Expr {
	list := mapSlice(values, l.lowerValue)
	if len(list) == 1 {
		return list[0]
	}
	return &TupleLit{Pos: list[0].Position(), Items: list}
}

func (l *lowerer) lowerAlias(x Expr, names []lexer.Token) Expr {
	if names == nil {
		return x
	}
	first := names[0].Pos.Offset
	alias := &Alias{Pos: l.pos(first - 1), X: x}
	if len(names) == 3 && l.text(names[1]) == "..." {
		alias.Names = l.expandNameSeries(first)
		return alias
	}
	for i := range names {
		t := &l.tokens[first+i]
		if i > 0 && (t.Kind != StringToken || l.tokens[first].Kind != StringToken) {
			l.failUnexpected(first + i)
		}
		if alias.Macro = l.parseMacro(first + i); alias.Macro == nil {
			alias.Names = append(alias.Names, l.parseName(first+i))
		}
	}
	return alias
}

// maxSeriesLength is the maximum number of names in col1...colN.
const maxSeriesLength = 32768

// expandNameSeries expands col1...col3, which starts at tokenIndex.
func (l *lowerer) expandNameSeries(tokenIndex int) []string {
	first, last := l.parseName(tokenIndex), l.parseName(tokenIndex+2)
	prefix := strings.TrimRight(first, "0123456789")
	from, err1 := strconv.Atoi(first[len(prefix):])
	to, err2 := strconv.Atoi(strings.TrimPrefix(last, prefix))
	if err1 != nil || err2 != nil || !strings.HasPrefix(last, prefix) || to < from || to-from >= maxSeriesLength {
		l.fail(tokenIndex+1, "expected a column series such as col1...col9, with at most %d columns", maxSeriesLength)
	}
	if l.limiter.remainingNodes -= to - from; l.limiter.remainingNodes < 0 {
		l.fail(tokenIndex+1, "the column series in this script expand to too many columns")
	}
	names := make([]string, to-from+1)
	for i := range names {
		names[i] = fmt.Sprintf("%s%0*d", prefix, len(first)-len(prefix), from+i)
	}
	return names
}

// lowerRest lowers the items after the first n.
func (l *lowerer) lowerRest(items []item, n int) Expr {
	if len(items) == n {
		l.failExpected(items[n-1].end, "a value")
	}
	return l.lowerExpr(items[n:])
}

func (l *lowerer) lowerArg(v *valueSyntax) Arg {
	if v == nil {
		return Arg{}
	}
	items := l.getItems(v.First.X)
	if isNamed(items) {
		return Arg{Name: items[0].Text, Value: l.lowerSuffixes(l.lowerRest(items, 2), v)}
	}
	if v.First.Alias == nil && endsWithAlias(items) {
		return Arg{Value: l.lowerSuffixes(l.lowerImplicitAlias(items), v)}
	}
	return Arg{Value: l.lowerSuffixes(l.lowerExpr(items), v)}
}

func (l *lowerer) lowerArgs(p *segmentSyntax) []Arg { return mapSlice(l.getSlots(p), l.lowerArg) }

// lowerElements lowers a vector or tuple, in which an empty slot is NULL.
func (l *lowerer) lowerElements(it item) []Expr {
	return mapSlice(l.getSlots(it.segment), func(v *valueSyntax) Expr {
		if v == nil {
			return &Literal{Pos: l.pos(it.start), Kind: NullLiteral, Text: "NULL"}
		}
		return l.lowerValue(v)
	})
}

// endsWithAlias finds an alias without "as", as in "sum(x) total" and "t.x y".
// After a bare name it would be an argument: "last price".
func endsWithAlias(items []item) bool {
	n := len(items)
	if n < 2 || !items[n-1].isName() || items[n-1].isInfixWord() {
		return false
	}
	before := items[n-2]
	return before.isConst() || before.segment != nil && !before.opens("{") || n > 2 && items[n-3].isOp(".")
}

func (l *lowerer) lowerImplicitAlias(items []item) Expr {
	last := len(items) - 1
	return &Alias{Pos: l.pos(items[last].start), X: l.lowerExpr(items[:last]), Names: []string{l.parseName(items[last].start)}}
}
