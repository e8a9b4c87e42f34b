package metric

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/value"
)

// Higher-order window functions, such as moving and stateIterate, have no kernel of their own. In a PerRow plan, each
// call is replaced by a call of a generated builtin whose kernel holds the function.

// template is the expansion of one such call. err holds the first error.
type template struct {
	b    *builder
	call *lang.Call
	fn   interp.Function
	args []lang.Expr
	// operands are the arguments of the replacement call, and columnArgs lists the indexes of the columns among them.
	operands   []lang.Arg
	columnArgs []int
	err        error
}

// scriptKernel is a kernel that runs script code, and therefore needs a thread and may fail.
type scriptKernel interface {
	kernel.Series
	stepOnThread(th *interp.Thread, g kernel.Groups, columns []*value.Vector) (*value.Vector, error)
}

// kernelFactory creates a template's kernel from its operands, and from those that are columns.
type kernelFactory func(args []value.Value, columns []*value.Vector) (kernel.Series, error)

var templates map[interp.Template]func(*template) kernelFactory

// The map is filled in init to avoid an initialization cycle: the templates build expressions, which reads it.
func init() {
	templates = map[interp.Template]func(*template) kernelFactory{
		interp.MovingTemplate:             (*template).expandMoving,
		interp.TimeMovingTemplate:         (*template).expandTimeMoving,
		interp.WindowTemplate:             (*template).expandWindow,
		interp.AccumulateTemplate:         (*template).expandAccumulate,
		interp.IterateTemplate:            (*template).expandIterate,
		interp.GenericIterateTemplate:     (*template).expandGenericIterate,
		interp.GenericTimeIterateTemplate: (*template).expandGenericTimeIterate,
		interp.StateIterateTemplate:       (*template).expandStateIterate,
		interp.ConditionalIterateTemplate: (*template).expandConditionalIterate,
		interp.TalibTemplate:              (*template).expandTalib,
		interp.SegmentTemplate:            (*template).expandSegmentBy,
		interp.ByColumnTemplate:           (*template).expandByColumn,
	}
}

// expandTemplate returns the replacement for a call of a template, or call itself.
func (b *builder) expandTemplate(builtin *interp.Builtin, call *lang.Call) (lang.Expr, error) {
	switch {
	case builtin.Template == interp.TalibNullTemplate:
		return expandTalibNull(call), nil
	case builtin.Template == interp.DifferenceTemplate && len(call.Args) == 1 && b.resolver.isArrayColumn(call.Args[0].Value):
		previous := &lang.Call{Pos: call.Pos, Fn: &lang.FuncRef{Pos: call.Pos, Name: "prev"}, Args: call.Args}
		return &lang.Binary{Pos: call.Pos, Op: "-", X: call.Args[0].Value, Y: previous}, nil
	case templates[builtin.Template] == nil:
		return call, nil
	}
	t := &template{b: b, call: call, fn: builtin}
	if t.args, t.err = BindArguments(builtin, call); t.err != nil {
		return nil, b.th.AttachPos(call.Pos, t.err)
	}
	newKernel := templates[builtin.Template](t)
	if t.err != nil || newKernel == nil {
		return call, t.err
	}
	columnArgs := t.columnArgs
	generated := &interp.Builtin{Name: builtin.Name, Params: "args...", Traits: interp.Sequential, Fn: func(*interp.Call) (value.Value, error) {
		return value.Null(), errors.New("its arguments must be columns where the documentation specifies columns, and constants otherwise")
	}}
	generated.Series = func(args []value.Value) (kernel.Series, []int, error) {
		columns := make([]*value.Vector, len(columnArgs))
		for i, index := range columnArgs {
			columns[i] = value.AsVector(args[index]).Empty()
		}
		series, err := newKernel(args, columns)
		return series, columnArgs, err
	}
	return &lang.Call{Pos: call.Pos, Fn: embedValue(call.Pos, value.NewObject(generated)), Args: t.operands}, nil
}

// expandTalibNull rewrites talibNull in terms of the cumsum kernel.
func expandTalibNull(call *lang.Call) lang.Expr {
	newCall := func(name string, args ...lang.Expr) lang.Expr {
		out := &lang.Call{Pos: call.Pos, Fn: &lang.FuncRef{Pos: call.Pos, Name: name}}
		for _, arg := range args {
			out.Args = append(out.Args, lang.Arg{Value: arg})
		}
		return out
	}
	valid := embedValue(call.Pos, value.NewBool(true))
	for _, arg := range call.Args {
		valid = &lang.Binary{Pos: call.Pos, Op: "&&", X: valid, Y: newCall("isValid", arg.Value)}
	}
	hasStarted := &lang.Binary{Pos: call.Pos, Op: ">", X: newCall("cumsum", valid), Y: embedValue(call.Pos, value.NewInt(0))}
	list := &lang.TupleLit{Pos: call.Pos}
	for _, arg := range call.Args {
		list.Items = append(list.Items, &lang.Case{Pos: call.Pos, Whens: []lang.Expr{hasStarted}, Thens: []lang.Expr{arg.Value}})
	}
	return list
}

// require records the error that argument i must be expected, unless ok is set.
func (t *template) require(ok bool, i int, expected string) {
	if !ok && t.err == nil {
		params := t.fn.Signature()
		t.err = t.b.th.AttachPos(t.call.Pos, fmt.Errorf("%s: in an engine, %s must be %s", t.fn.FuncName(), params[min(i, len(params)-1)].Name, expected))
	}
}

func (t *template) buildExpr(e lang.Expr) *node {
	n, err := t.b.build(e, false)
	if t.err = cmp.Or(t.err, err); err != nil {
		return t.b.graph.internConstant(t.call.Pos, value.Null())
	}
	return n
}

func (t *template) buildArgument(i int) *node {
	if t.args[i] == nil {
		t.require(t.fn.Signature()[i].Optional, i, "given")
		return t.b.graph.internConstant(t.call.Pos, value.Null())
	}
	return t.buildExpr(t.args[i])
}

// addOperand adds an argument to the replacement call, and returns its index.
func (t *template) addOperand(n *node) int {
	t.operands = append(t.operands, lang.Arg{Value: n.toEmbedded()})
	return len(t.operands) - 1
}

func (t *template) parseConstant(i int) value.Value {
	n := t.buildArgument(i)
	t.require(n.kind == constantNode, i, "a constant")
	if t.args[i] != nil {
		t.addOperand(n)
	}
	return n.constant
}

func (t *template) parseFunction(i int) interp.Function {
	fn, ok := value.As[interp.Function](t.parseConstant(i))
	t.require(ok, i, "a function")
	return fn
}

func (t *template) parseCount(i int, minValue int64) int {
	x := t.parseConstant(i)
	t.require(x.IsScalar() && x.Type().IsInteger() && x.Long() >= minValue && x.Long() <= value.MaxLen, i, fmt.Sprint("an integer of at least ", minValue))
	return int(x.Long())
}

// addColumn adds argument i, which is a column or a scalar to repeat.
func (t *template) addColumn(i int) { t.addColumnOperand(i, t.buildArgument(i)) }

func (t *template) addColumnOperand(i int, n *node) {
	t.require(n.kind != constantNode || n.constant.IsScalar(), i, "a column")
	t.columnArgs = append(t.columnArgs, t.addOperand(n))
}

// buildList returns the nodes of argument i, which is one column, a list of columns, or [].
func (t *template) buildList(i int) []*node {
	list, isList := lang.ListItems(t.args[i])
	if !isList {
		if n := t.buildArgument(i); n.items == nil {
			return []*node{n}
		}
		return t.buildArgument(i).items
	}
	nodes := make([]*node, len(list))
	for j, e := range list {
		nodes[j] = t.buildExpr(e)
	}
	return nodes
}

func (t *template) addColumns(i int) {
	for _, n := range t.buildList(i) {
		t.addColumnOperand(i, n)
	}
}

// innerCall is a template's call of a builtin that has a kernel.
type innerCall struct {
	builtin *interp.Builtin
	// operands holds for each parameter the index of the template's operand, absentOperand or feedbackOperand.
	operands []int
}

// The parameters of an innerCall that have no operand.
const (
	absentOperand = -1
	// feedbackOperand receives the template's own earlier results.
	feedbackOperand = -2
)

// parseInnerCall parses argument i, a window function that may have fixed arguments, and fills its open parameters with
// extraArgs, in which nil is feedbackOperand. It returns nil for any other function.
func (t *template) parseInnerCall(i int, extraArgs ...*node) *innerCall {
	fn, fixed := t.b.resolveClosure(t.buildArgument(i))
	builtin, ok := fn.(*interp.Builtin)
	if !ok || builtin.Series == nil {
		return nil
	}
	t.addOperand(t.b.graph.internConstant(t.call.Pos, value.NewObject(builtin)))
	in := &innerCall{builtin: builtin}
	for p := range max(len(builtin.Signature()), len(fixed)) {
		index := absentOperand
		if p < len(fixed) && fixed[p] != nil {
			index = t.addOperand(fixed[p])
		} else if len(extraArgs) > 0 {
			if index = feedbackOperand; extraArgs[0] != nil {
				index = t.addOperand(extraArgs[0])
			}
			extraArgs = extraArgs[1:]
		}
		if in.operands = append(in.operands, index); index >= 0 && getEmbeddedNode(t.operands[index].Value).kind != constantNode {
			t.columnArgs = append(t.columnArgs, index)
		}
	}
	t.require(len(extraArgs) == 0, i, "a function that takes these arguments")
	return in
}

// innerKernel is the kernel of an innerCall.
type innerKernel struct {
	kernel.Series
	// sources holds for each of its columns the index among the template's columns, absentOperand or feedbackOperand.
	sources   []int
	constants []value.Value
}

// newKernel creates the kernel. columnArgs lists the template's columns among args, and feedbackType is the type of
// feedbackOperand.
func (in *innerCall) newKernel(args []value.Value, columnArgs []int, feedbackType value.Type) (*innerKernel, error) {
	innerArgs := make([]value.Value, len(in.operands))
	for p, index := range in.operands {
		switch index {
		case absentOperand:
			innerArgs[p] = value.Unset()
		case feedbackOperand:
			innerArgs[p] = value.NewVector(feedbackType, 0).Value()
		default:
			innerArgs[p] = args[index]
		}
	}
	series, innerColumnArgs, err := in.builtin.Series(innerArgs)
	if err != nil {
		return nil, fmt.Errorf("%s: %s", in.builtin.Name, err.Error())
	}
	a := &innerKernel{Series: series}
	for _, p := range innerColumnArgs {
		source := slices.Index(columnArgs, in.operands[p])
		if in.operands[p] == feedbackOperand {
			source = feedbackOperand
		}
		a.sources, a.constants = append(a.sources, source), append(a.constants, innerArgs[p])
	}
	return a, nil
}

// stepRows passes the given rows of the template's columns to the kernel, with results as feedbackOperand.
func (a *innerKernel) stepRows(g kernel.Groups, columns []*value.Vector, rows []int32, results *value.Vector) *value.Vector {
	columnArgs := make([]*value.Vector, len(a.sources))
	for i, source := range a.sources {
		switch source {
		case feedbackOperand:
			columnArgs[i] = results
		case absentOperand:
			columnArgs[i] = value.Repeat(a.constants[i], len(rows))
		default:
			columnArgs[i] = columns[source].Take(rows)
		}
	}
	return a.Step(g, columnArgs)
}

// selectGroups returns the groups of the given rows of a batch.
func selectGroups(g kernel.Groups, rows []int32) kernel.Groups {
	return kernel.Groups{IDs: value.Data[int32](value.Of(value.Int, g.IDs).Take(rows)), Count: g.Count}
}

// splitIntoRounds partitions the rows of a batch into rounds, and keeps their order within each round. A row for which
// startsRound is true is in the round after the previous row of its group.
func splitIntoRounds(ids []int32, startsRound func(row int) bool) [][]int32 {
	roundByGroup, rounds := map[int32]int{}, [][]int32{nil}
	for row, id := range ids {
		round := roundByGroup[id]
		if startsRound(row) {
			round++
			if roundByGroup[id] = round; round == len(rounds) {
				rounds = append(rounds, nil)
			}
		}
		rounds[round] = append(rounds[round], int32(row))
	}
	return rounds
}
