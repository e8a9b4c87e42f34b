package lang

import "strings"

// keywordFinder looks ahead for the tokens that open or continue a query or a line. It consumes nothing.
type keywordFinder struct {
	*tokenReader
	state classifierState
	// clause is the SQL clause that is open in the current frame, or "".
	clause string
}

func (c *classifier) newKeywordFinder() keywordFinder {
	return keywordFinder{&c.tokenReader, c.state, c.currentFrame().clause}
}

func (k keywordFinder) continuesLine() bool {
	t, next := k.peek(0), k.peek(1)
	if t.Kind != OperatorToken {
		return t.is(",") || k.wordContinuesLine()
	}
	switch {
	case next.is(":"), t.is("!", "@"):
		return false
	case t.is("-", "&", "<"):
		return next.followsSpace && !next.is("select", "exec", "update", "delete") || k.clause == "select"
	}
	return true
}

// wordContinuesLine reports whether the first word of a line continues the previous line.
func (k keywordFinder) wordContinuesLine() bool {
	if k.peek(0).Kind != NameToken {
		return false
	}
	if k.peek(1).is("=") {
		return k.clause == "partitioned by" && k.peek(0).is("sortColumns", "keepDuplicates", "primaryKey", "sortKeyMappingFunction")
	}
	_, infix := wordLevel(k.peek(0).Text)
	if (infix || k.clause != "" && k.peek(0).is("as")) && (k.peek(1).followsSpace || k.clause == "where" && k.peek(0).is("and", "or")) {
		return true
	}
	if k.clause == "with" || k.clause == "insert into" {
		return k.peek(0).is("select", "exec", "values")
	}
	_, _, count := k.findClauseKeyword()
	return count > 0
}

// findQueryKeyword returns the keyword that opens a query at the current token, without consuming it.
func (k keywordFinder) findQueryKeyword() (keyword string, count int) {
	switch t, next := k.peek(0), k.peekPastNewlines(1); {
	case t.is("select", "exec"):
		if k.startsSelectList() {
			return "select", 1
		}
	case k.state == afterValue:
	case t.is("update", "delete"):
		sameLine := next == k.peek(1)
		if (sameLine && next.startsValue() && next.followsSpace && !next.is("as") || next.is("from") || k.peekPastNewlines(2).is("set")) && k.clause == "" {
			return strings.ToLower(t.Text), 1
		}
	case t.is("with"):
		if next.Kind == NameToken && k.peekPastNewlines(2).is("as", "(") {
			return "with", 1
		}
	case t.is("insert", "create", "alter", "drop"):
		return k.matchPhrase("insert into", "create database", "create table", "create local temporary table",
			"create temporary table", "alter table", "drop table", "drop database")
	}
	return "", 0
}

func (k keywordFinder) startsSelectList() bool {
	switch next := k.peekPastNewlines(1); {
	case next.role == roleEnd:
		return k.state.atStatement()
	case next.Kind == OperatorToken:
		return next.is("*", "-", "!", "&", "<") || k.peekPastNewlines(2).is(":")
	default:
		return next.startsValue() && !next.is("as") && (!next.is("from") || k.clause == "")
	}
}

// findClauseKeyword returns the keyword that continues the open query, without consuming it.
func (k keywordFinder) findClauseKeyword() (r role, keyword string, count int) {
	// These are keywords even where a value is expected, so that a missing value is reported.
	if k.state != afterValue && !k.peek(0).is("from", "where") && !k.peekPastNewlines(1).is("by") {
		return 0, "", 0
	}
	if next := k.peekPastNewlines(1); k.peek(0).is("union") && (next.is("all", "select", "exec") || next.is("(") && k.peekPastNewlines(2).is("select", "exec")) {
		keyword, count = k.matchPhrase("union all", "union")
		return roleWord, keyword, count
	}
	switch k.clause {
	case "", "with", "drop table", "drop database", "add", "drop", "rename", "values", "partitioned by", "on commit preserve rows":
		return 0, "", 0
	case "select", "delete", "set":
		keyword, count = k.matchPhrase("from")
	case "update":
		keyword, count = k.matchPhrase("set")
	case "insert into":
		keyword, count = k.matchPhrase("values")
	case "alter table":
		keyword, count = k.matchPhrase("add", "drop", "rename")
	case "order by", "csort":
		keyword, count = k.matchPhrase("asc", "desc", "nulls first", "nulls last")
	case "from":
		if keyword, count = k.matchPhrase("join", "inner join", "cross join", "left join", "left outer join", "left semijoin",
			"left semi join", "right join", "right outer join", "full join", "full outer join"); count > 0 {
			return roleJoin, keyword, count
		}
		keyword, count = k.matchPhrase("on")
	default:
		if strings.HasPrefix(k.clause, "create") {
			keyword, count = k.matchPhrase("partitioned by", "on commit preserve rows")
			return roleWord, keyword, count
		}
	}
	if count > 0 {
		return roleWord, keyword, count
	}
	keyword, count = k.matchPhrase("where", "group by", "cgroup by", "context by", "pivot by", "order by", "csort", "having", "limit", "map")
	if next := k.peek(1); keyword == "map" && !next.endsStatement() && !next.is(")", ",", ">", "]", "union") || next.is(".") {
		return 0, "", 0
	}
	return roleClause, keyword, count
}
