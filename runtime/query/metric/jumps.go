package metric

import (
	"slices"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/value"
)

// jumpRewriter rewrites break and continue in one loop of an inlined function as flags that guard the following
// statements, since each row may exit in a different iteration.
type jumpRewriter struct {
	pos lang.Pos
	// break clears loopActive, and both break and continue clear iterationActive.
	loopActive, iterationActive *lang.Ident
}

// eliminateJumps returns the statements to run before loop, and its body without break or continue.
func eliminateJumps(loop *lang.For) (before, body []lang.Stmt) {
	if !slices.ContainsFunc(loop.Body, containsJump) {
		return nil, loop.Body
	}
	j := jumpRewriter{loop.Pos, &lang.Ident{Pos: loop.Pos, Name: loopActivePrefix + loop.Location()}, &lang.Ident{Pos: loop.Pos, Name: iterationActivePrefix + loop.Location()}}
	iteration := append([]lang.Stmt{j.assignFlag(j.iterationActive, true)}, j.guardStatements(loop.Body)...)
	return []lang.Stmt{j.assignFlag(j.loopActive, true)}, []lang.Stmt{&lang.If{Pos: j.pos, Cond: j.loopActive, Then: iteration}}
}

// containsJump reports whether s contains a break or continue of the enclosing loop.
func containsJump(s lang.Stmt) bool {
	switch s := s.(type) {
	case *lang.Break, *lang.Continue:
		return true
	case *lang.Block:
		return slices.ContainsFunc(s.Body, containsJump)
	case *lang.If:
		return slices.ContainsFunc(s.Then, containsJump) || slices.ContainsFunc(s.Else, containsJump)
	}
	return false
}

func (j jumpRewriter) assignFlag(flag *lang.Ident, to bool) lang.Stmt {
	return &lang.Assign{Pos: j.pos, Targets: []lang.Expr{flag}, Value: embedValue(j.pos, value.NewBool(to))}
}

func (j jumpRewriter) guardStatements(body []lang.Stmt) []lang.Stmt {
	index := slices.IndexFunc(body, containsJump)
	if index < 0 {
		return body
	}
	out := slices.Clone(body[:index])
	switch s := body[index].(type) {
	case *lang.Break:
		return append(out, j.assignFlag(j.loopActive, false), j.assignFlag(j.iterationActive, false))
	case *lang.Continue:
		return append(out, j.assignFlag(j.iterationActive, false))
	case *lang.Block:
		out = append(out, j.guardStatements(s.Body)...)
	case *lang.If:
		out = append(out, &lang.If{Pos: s.Pos, Cond: s.Cond, Then: j.guardStatements(s.Then), Else: j.guardStatements(s.Else)})
	}
	return append(out, &lang.If{Pos: j.pos, Cond: j.iterationActive, Then: j.guardStatements(body[index+1:])})
}
