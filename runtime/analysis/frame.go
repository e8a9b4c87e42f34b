package analysis

import (
	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/types"
)

// frame is one pass over a function's body. It infers the types of expressions; stmtAnalyzer adds control flow.
type frame struct {
	*Analyzer
	variableState
	nameScope
	effectRecorder

	// loop is the innermost enclosing loop, or nil.
	loop *loop
	// mask is the text of the condition in v[condition] = ..., while the right side is analyzed.
	mask string
}

func (a *Analyzer) newFrame(instance *Instance, fn *function) *frame {
	instance.Types, instance.Callees = map[lang.Expr]types.Type{}, map[lang.Node][]*Instance{}
	return &frame{Analyzer: a, variables: variables{}, thread: a.th, function: fn, instance: instance}
}
