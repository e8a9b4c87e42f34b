package metric

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/value"
)

type nodeKind uint8

const (
	columnNode   nodeKind = iota
	constantNode          // computed once, at compile time
	rowNode               // an operation whose result for a row depends on that row alone
	callNode              // any other operation, which needs a whole group or a kernel
	partNode              // one of several results of its input
	starNode              // the * of count(*): a column that is never NULL
)

// node is one operation. Equal operations are one node.
type node struct {
	id     int
	kind   nodeKind
	expr   lang.Expr // the operation, with its inputs embedded
	inputs []*node
	fn     *interp.Func // expr as a function of the inputs

	index    int         // of a column or a part
	width    int         // how many parts the input of a part has
	constant value.Value // of a constant
	items    []*node     // the elements of a list

	callee  interp.Function
	builtin *interp.Builtin // the callee, if it has a kernel factory
	args    []*node         // the builtin's arguments in parameter order, nil if omitted
	reduces bool            // the result is one value for a group, whatever its form

	typeInfo
}

// String identifies the node within its plan.
func (n *node) String() string { return "#" + strconv.Itoa(n.id) }

func (n *node) toEmbedded() lang.Expr { return &lang.Embedded{Pos: n.expr.Position(), Value: n} }

func getEmbeddedNode(e lang.Expr) *node {
	if embedded, ok := e.(*lang.Embedded); ok {
		n, _ := embedded.Value.(*node)
		return n
	}
	return nil
}

func (n *node) errorf(th *interp.Thread, format string, args ...any) error {
	return th.AttachPos(n.expr.Position(), fmt.Errorf(format, args...))
}

// getArguments returns the builtin's arguments, with valueOf supplying each non-constant one.
func (n *node) getArguments(valueOf func(*node) value.Value) []value.Value {
	args := make([]value.Value, len(n.args))
	for i, arg := range n.args {
		switch {
		case arg == nil:
			args[i] = value.Unset()
		case arg.kind == constantNode:
			args[i] = arg.constant
		default:
			args[i] = valueOf(arg)
		}
	}
	return args
}

// boundKernel is a kernel and the indexes of the arguments that it takes as columns.
type boundKernel struct {
	aggregate  kernel.Aggregate
	series     kernel.Series
	columnArgs []int
}

func (m boundKernel) state() kernel.State {
	if m.series != nil {
		return m.series
	}
	return m.aggregate
}

// newKernel creates the node's kernel for args.
func (n *node) newKernel(args []value.Value, preferSeries bool) (m boundKernel, err error) {
	if b := n.builtin; b.Series != nil && (preferSeries || b.Aggregate == nil) {
		m.series, m.columnArgs, err = b.Series(args)
	} else {
		m.aggregate, m.columnArgs, err = b.Aggregate(args)
	}
	if err != nil {
		return m, err
	}
	if _, isMultiSeries := m.series.(kernel.MultiSeries); isMultiSeries && !preferSeries {
		return m, kernel.ErrNotIncremental
	}
	for i, arg := range n.args {
		isColumnArg := slices.Contains(m.columnArgs, i)
		// A kernel would misread a column as a constant, or a list as a column.
		if arg != nil && (isColumnArg && arg.kind == constantNode && !arg.constant.IsScalar() || !isColumnArg && arg.kind != constantNode) {
			return m, kernel.ErrNotIncremental
		}
	}
	return m, nil
}

// call runs the operation on the values of its inputs.
func (n *node) call(th *interp.Thread, args []value.Value) (value.Value, error) {
	if n.kind != partNode {
		return th.Call(n.fn, args...)
	}
	x := args[0]
	parts, ok := SplitResults(x, n.width, -1)
	if !ok {
		return x, n.errorf(th, "%d names were given for %s, which is %s of length %d",
			n.width, n.inputs[0].text(), value.Describe(x), x.Len())
	}
	return parts[n.index], nil
}

// SplitResults splits x into its results, and reports whether there are width of them. An array vector of length rowCount
// holds them within each row.
func SplitResults(x value.Value, width, rowCount int) ([]value.Value, bool) {
	var parts []value.Value
	switch v := x.Vector(); {
	case x.Table() != nil:
		for _, column := range x.Table().Columns() {
			parts = append(parts, column.Value())
		}
	case x.Matrix() != nil:
		for i := range x.Matrix().Cols {
			parts = append(parts, x.Matrix().Column(i).Value())
		}
	case x.Dict() != nil:
		parts = x.Dict().Values().Values()
	case v != nil && v.Len() == rowCount && (v.Type().IsArray() || v.Columnar()):
		for i := range width {
			part, err := kernel.Index(x, value.NewInt(i))
			if err != nil {
				return nil, false
			}
			parts = append(parts, part)
		}
	case v != nil && v.Len() == width:
		parts = v.Values()
	case x.IsNull():
		parts = slices.Repeat([]value.Value{x}, width)
	}
	return parts, len(parts) == width
}

// callEach runs the operation count times, with the arguments that getArg returns.
func (n *node) callEach(th *interp.Thread, count int, getArg func(input, i int) value.Value) ([]value.Value, error) {
	results, args := make([]value.Value, count), make([]value.Value, len(n.inputs))
	for i := range results {
		if err := th.Interrupted(); err != nil {
			return nil, err
		}
		for j := range args {
			args[j] = getArg(j, i)
		}
		x, err := n.call(th, args)
		if err != nil {
			return nil, err
		}
		results[i] = value.Keep(x)
	}
	return results, nil
}

// Pack returns a column with a row for each item: typed if they are scalars, an
// array vector if they are vectors of one type, and otherwise a tuple.
func Pack(items []value.Value) *value.Vector {
	elem, ragged := value.Void, false
	for _, x := range items {
		common, ok := value.CommonType(elem, x.Type())
		if !ok || !x.IsScalar() && x.Form() != value.FormVector || common.Storage() == value.StoreValue {
			return value.Tuple(items...)
		}
		elem, ragged = common, ragged || !x.IsScalar()
	}
	if !ragged {
		return value.Pack(items)
	}
	rows := make([]value.Value, len(items))
	for i, x := range items {
		row, err := value.CoerceVector(value.AsVector(x), elem)
		if err != nil {
			return value.Tuple(items...)
		}
		rows[i] = row.Value()
	}
	return kernel.Ragged(elem, rows)
}

// substituteInputs returns the node's expression with its inputs replaced by the names in params.
func (n *node) substituteInputs(params []string) lang.Expr {
	var replace func(lang.Expr) lang.Expr
	replace = func(e lang.Expr) lang.Expr {
		input := getEmbeddedNode(e)
		switch index := slices.Index(n.inputs, input); {
		case input == nil:
			return nil
		case input.kind == constantNode:
			return embedValue(n.expr.Position(), input.constant)
		case index < 0:
			return lang.Rewrite(input.getRowExpr(), replace) // see callForEachRow
		default:
			return &lang.Ident{Pos: e.Position(), Name: params[index]}
		}
	}
	return lang.Rewrite(n.expr, replace)
}

// bindKernelArgs sets n.builtin and n.args if call is of a builtin that has a kernel.
func (n *node) bindKernelArgs(call *lang.Call) {
	builtin, ok := n.callee.(*interp.Builtin)
	if !ok || n.kind != callNode || builtin.Aggregate == nil && builtin.Series == nil {
		return
	}
	args, err := BindArguments(builtin, call)
	if err != nil {
		return
	}
	nodes := make([]*node, len(args))
	for i, arg := range args {
		if nodes[i] = getEmbeddedNode(arg); arg != nil && nodes[i] == nil {
			return
		}
	}
	n.builtin, n.args = builtin, nodes
}

// getRowExpr returns the node's expression for one row.
func (n *node) getRowExpr() lang.Expr {
	if n.parts == nil {
		return n.expr
	}
	list := &lang.TupleLit{Pos: n.expr.Position()}
	for _, part := range n.parts {
		list.Items = append(list.Items, part.toEmbedded())
	}
	return list
}
