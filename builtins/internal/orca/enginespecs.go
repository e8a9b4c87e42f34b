package orca

import (
	"slices"
	"strings"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/engine"
)

// qualifyJoinMetrics lets the metrics of a join name a side by its stream's variable, or by its upstream table.
func qualifyJoinMetrics(c *interp.Call, g *Graph, spec engine.Spec, inputs []int) engine.Spec {
	nodes := g.Definition().Nodes
	hasAncestor := func(index int, name string) bool {
		for ; ; index = nodes[index].Inputs[0] {
			if full := nodes[index].Name; strings.EqualFold(full[strings.LastIndex(full, ".")+1:], name) {
				return true
			} else if len(nodes[index].Inputs) == 0 {
				return false
			}
		}
	}
	return spec.QualifyColumns(c.Thread, func(name string, x value.Value) int {
		if s, ok := value.As[*Stream](x); ok && s.Graph == g && slices.Contains(inputs, s.Node) {
			return slices.Index(inputs, s.Node)
		}
		if hasAncestor(inputs[0], name) != hasAncestor(inputs[1], name) {
			return slices.IndexFunc(inputs, func(index int) bool { return hasAncestor(index, name) })
		}
		return engine.FindSidePort(name)
	})
}

// addEngineWithCallback adds a rule engine. Its callback has effects, so it becomes a function sink that is called for each row.
func addEngineWithCallback(c *interp.Call, g *Graph, kind *engine.Kind, spec engine.Spec, input int) int {
	index := slices.Index(spec.Names, "callback")
	callback := c.Func(slices.IndexFunc(c.Builtin().Signature(), func(p interp.Param) bool { return p.Name == "callback" }))
	spec.Values[index] = value.NewString(callback.FuncName())
	e, err := lang.ParseExpr(&lang.Source{Name: kind.Name, Text: "(def(f, rows) { for (i in 0:rows.size()) { f(rows[[i]]) } }){callback}"})
	c.Abort(err)
	eachRow, err := c.Eval(e, interp.Bindings{"callback": value.NewObject(callback)})
	c.Abort(err)
	node := g.Engine(c.Thread, kind, spec, input)
	g.FunctionSink(node, eachRow)
	return node
}
