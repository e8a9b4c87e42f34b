package lang

import "strings"

// tokenReader is the classifier's input: a position in the scanned tokens, with unlimited lookahead.
type tokenReader struct {
	tokens []token // without comments and blank lines
	index  int
	// closerIndexes holds, at the index of each opening bracket, the index of its closing bracket.
	closerIndexes []int32
}

func (r *tokenReader) matchBrackets() {
	r.closerIndexes = make([]int32, len(r.tokens))
	var open []int
	for i := range r.tokens {
		switch t := &r.tokens[i]; {
		case t.Kind != PunctToken:
		case t.is("(", "[", "{"):
			open = append(open, i)
			r.closerIndexes[i] = int32(len(r.tokens) - 1)
		case t.is(")", "]", "}") && len(open) > 0:
			r.closerIndexes[open[len(open)-1]] = int32(i)
			open = open[:len(open)-1]
		}
	}
}

func (r *tokenReader) peek(n int) *token { return &r.tokens[min(r.index+n, len(r.tokens)-1)] }

// distanceTo returns the index, relative to the current token, of the nth following token that is not a newline.
func (r *tokenReader) distanceTo(n int) int {
	distance := 0
	for ; n > 0; n-- {
		if distance++; r.peek(distance).Kind == NewlineToken {
			distance++
		}
	}
	return distance
}

// peekPastNewlines is peek, not counting newlines.
func (r *tokenReader) peekPastNewlines(n int) *token { return r.peek(r.distanceTo(n)) }

// peekPastBrackets returns the token after the brackets that open at distance n.
func (r *tokenReader) peekPastBrackets(n int) *token {
	return r.peek(int(r.closerIndexes[r.index+n]) - r.index + 1)
}

// matchPhrase returns the first of keywords that matches at the current token, ignoring case, and its word count.
func (r *tokenReader) matchPhrase(keywords ...string) (keyword string, count int) {
next:
	for _, keyword := range keywords {
		count = 0
		for word := range strings.SplitSeq(keyword, " ") {
			if !r.peekPastNewlines(count).is(word) {
				continue next
			}
			count++
		}
		return keyword, count
	}
	return "", 0
}

// bracesHoldValue distinguishes a dictionary or function from a block at the start of a statement.
func (r *tokenReader) bracesHoldValue() bool {
	first, second := r.peekPastNewlines(1), r.peekPastNewlines(2)
	if second.is(":") && (first.Kind == NameToken || first.isLiteral()) || first.is("def", "defg") && second.is("(") {
		return true
	}
	n := 1
	for r.peek(n).Kind == NameToken && r.peek(n+1).is(",") {
		n += 2
	}
	return r.peek(n + 1).is("->")
}

// closesMeta reports whether ">" has no right operand.
func (r *tokenReader) closesMeta() bool {
	next := r.peek(1)
	if next.Kind == OperatorToken && (next.is("-", "&") || r.peek(2).is(":")) {
		return false
	}
	return !next.startsValue() || next.is("as", "else", "join")
}
