package lang

import "strings"

// The precedence levels, lowest first.
const (
	levelLowest = iota
	levelTernary
	levelOr
	levelAnd
	levelCompare
	levelBitOr
	levelBitXor
	levelBitAnd
	levelShift
	levelAdd
	levelMultiply
	levelRange
	levelUnary
	levelPrimary
)

// operatorLevel returns the level of a binary operator, or 0 for anything else.
func operatorLevel(op string) int {
	switch op {
	case "||", "or":
		return levelOr
	case "&&", "and":
		return levelAnd
	case "<", "<=", ">", ">=", "==", "!=", "<>", "=":
		return levelCompare
	case "|":
		return levelBitOr
	case "^":
		return levelBitXor
	case "&":
		return levelBitAnd
	case "<<", ">>":
		return levelShift
	case "+", "-":
		return levelAdd
	case "*", "/", `\`, "%", "**", "$", "<-", "@":
		return levelMultiply
	case ":", "..":
		return levelRange
	}
	return 0
}

// wordLevel returns the precedence of an infix function, and whether name is used as infix often enough to resolve an
// ambiguity. An alias of an operator has that operator's precedence.
func wordLevel(name string) (level int, known bool) {
	switch strings.ToLower(name) {
	case "or":
		return levelOr, true
	case "and":
		return levelAnd, true
	case "in", "like", "ilike", "between", "notin", "notlike", "notbetween":
		return levelCompare, true
	}
	switch name {
	case "at":
		return levelOr, false // x at x > 3 filters
	case "lt", "le", "gt", "ge", "eq", "ne":
		return levelCompare, false
	case "bitOr":
		return levelBitOr, false
	case "bitXor":
		return levelBitXor, false
	case "bitAnd":
		return levelBitAnd, false
	case "lshift", "rshift":
		return levelShift, false
	case "add", "sub":
		return levelAdd, false
	case "pair", "seq":
		return levelRange, false
	}
	return levelMultiply, name == "join" || name == "pow" || name == "mod"
}

// takesOneArgument reports whether name is a common unary function, so that "sum abs x" is not parsed as abs(sum, x).
func takesOneArgument(name string) bool {
	switch name {
	case "sum", "avg", "mean", "count", "size", "std", "isNull", "isValid", "distinct", "reverse", "flatten",
		"cumsum", "prev", "next", "string", "int", "long", "double", "date", "typestr":
		return true
	}
	return isMathFunction(name)
}

// isMathFunction reports whether name is so rarely a variable that "abs -1" is parsed as a call.
func isMathFunction(name string) bool {
	switch name {
	case "abs", "neg", "sqrt", "exp", "log", "sin", "cos", "tan", "asin", "acos", "atan", "signum":
		return true
	}
	return false
}
