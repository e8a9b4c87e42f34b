package interp

import (
	"fmt"
	"slices"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/value"
)

// rowPlan is the compile-time information about a function that runs once for each row.
type rowPlan struct {
	param   string
	input   value.Schema
	outputs []string
	// escapes is set if the body uses the row other than to read a column by a fixed name.
	escapes bool
}

// RowRunner calls a function once for each row of a batch. The function is recompiled for the batch's schema, so that
// msg["x"] reads directly from the column and a returned dictionary is written directly to the output.
type RowRunner struct {
	fn Function
	// specialized is fn compiled for rows, or nil if fn is not a script function.
	specialized *Func
	rowEscapes  bool
	outputs     []string

	// The state of one Run.
	input          []*value.Vector
	row            int
	columns        []*value.Vector
	outputRowCount int
	// origins is nil while each input row has produced exactly one output row.
	origins []int32
}

// NewRowRunner prepares fn, whose last parameter is the row, to produce the columns named by outputs.
func NewRowRunner(th *Thread, fn Function, input value.Schema, outputs []string) (*RowRunner, error) {
	r := &RowRunner{fn: fn, rowEscapes: true, outputs: outputs}
	script, ok := fn.(*Func)
	if !ok || len(script.Def.Params) == 0 || len(script.captured)+len(script.sharedDefaults) > 0 || script.Def.Params[len(script.Def.Params)-1].Mutable {
		return r, nil
	}
	plan := &rowPlan{param: script.Def.Params[len(script.Def.Params)-1].Name, input: input, outputs: outputs}
	p, err := compileFunc(th.Session.Host, script.namespace, script.Def, func(c *symbolTable) { c.row, c.bound = plan, script.bound })
	if err != nil {
		return nil, err
	}
	r.specialized, r.rowEscapes = &Func{program: p}, plan.escapes
	return r, nil
}

// Run calls the function on each row, with state as its leading arguments, and updates state. An output column has its
// type in types until a value needs a wider one; VOID means the type of the first value. On an error it returns the
// index of the failing row.
func (r *RowRunner) Run(th *Thread, state []value.Value, rows *value.Table, types []value.Type) (out *value.Table, failedRow int, err error) {
	r.input, r.columns, r.outputRowCount, r.origins = rows.Columns(), nil, 0, nil
	for _, t := range types {
		r.columns = append(r.columns, value.Zeros(t, rows.Len()))
	}
	if err := r.runAll(th, state, rows); err != nil {
		return nil, r.row, err
	}
	for j, column := range r.columns {
		if column.Resize(r.outputRowCount); column.Type() == value.Void {
			r.columns[j] = value.Nulls(value.Double, r.outputRowCount)
		}
	}
	return value.TableOf(r.outputs, r.columns), 0, nil
}

func (r *RowRunner) runAll(th *Thread, state []value.Value, rows *value.Table) (err error) {
	defer th.recoverPanic(th.depth, &err)
	n := rows.Len()
	if r.specialized == nil || len(state)+1 != len(r.specialized.defaults) {
		args := append(slices.Clone(state), value.Value{})
		for r.row = 0; r.row < n; r.row++ {
			args[len(state)] = rows.Row(r.row).Value()
			th.raiseIfError(lang.Pos{}, r.appendResult(th.applyFunction(r.fn, args, nil)))
			copy(state, args)
			r.recordOrigin()
		}
		return nil
	}
	f := th.pushFrame(r.specialized.slotCount)
	f.row = r
	for i, x := range state {
		f.slots[i] = value.BindByReference(x)
	}
	locals, body := f.slots[len(state):], r.specialized.body
	f.fn = r.specialized.program
	for r.row = 0; r.row < n; r.row++ {
		for i := range locals {
			locals[i] = value.Unset()
		}
		if r.rowEscapes {
			locals[0] = rows.Row(r.row).Value()
		}
		th.tick()
		if result := body(f); !result.IsVoid() {
			th.raiseIfError(r.specialized.Def.Pos, r.appendResult(result))
		}
		r.recordOrigin()
	}
	copy(state, f.slots)
	f.row = nil
	th.popFrame(f)
	return nil
}

// Origins returns the input row index of each output row of the last Run, or nil if they correspond one to one.
func (r *RowRunner) Origins() []int32 { return r.origins }

func (r *RowRunner) recordOrigin() {
	if r.origins != nil || r.outputRowCount != r.row+1 {
		r.recordUnevenOrigins()
	}
}

func (r *RowRunner) recordUnevenOrigins() {
	if r.origins == nil {
		r.origins = value.RowRange(0, r.row)
	}
	for len(r.origins) < r.outputRowCount {
		r.origins = append(r.origins, int32(r.row))
	}
}

// appendResult adds a returned dictionary or table to the output.
func (r *RowRunner) appendResult(result value.Value) error {
	if result.IsVoid() {
		return nil
	}
	parts, n, err := r.splitResult(result)
	for row := 0; row < n && err == nil; row++ {
		for j := 0; j < len(parts) && err == nil; j++ {
			if part := parts[j]; result.Table() != nil {
				err = r.setOutput(j, part.Vector().At(row), part.Type())
			} else {
				err = r.setOutput(j, part, value.Void)
			}
		}
		r.outputRowCount++
	}
	return err
}

// splitResult returns the value or column of result for each output, and its row count.
func (r *RowRunner) splitResult(result value.Value) ([]value.Value, int, error) {
	var names []string
	var part func(int) value.Value
	n := 1
	if t := result.Table(); t != nil {
		names, part, n = t.Names(), func(i int) value.Value { return t.Columns()[i].Value() }, t.Len()
	} else if d := result.Dict(); d != nil {
		keys, values := d.Entries()
		names, part = keys.Strings(), values.At
	} else {
		return nil, 0, fmt.Errorf("the function must return a dictionary, a table or NULL, but returned %s", formatBrief(result))
	}
	parts := make([]value.Value, len(r.outputs))
	for j, name := range r.outputs {
		index := value.ColumnIndex(names, name)
		if index < 0 {
			return nil, 0, fmt.Errorf("in the function's result, %w", value.NoColumn(names, name))
		}
		parts[j] = part(index)
	}
	return parts, n, nil
}

// setOutput writes x to column j of the current output row. declared is the type of the column that x came from, or Void.
func (r *RowRunner) setOutput(j int, x value.Value, declared value.Type) error {
	column := r.columns[j]
	if r.outputRowCount >= column.Len() {
		column.Resize(2*r.outputRowCount + 1)
	}
	if t := column.Type(); x.Tag() != value.Tag(t) && (t == value.Void || !fitsType(x, t)) {
		widerType := columnTypeFor(x, declared)
		if t != value.Void {
			widerType = value.WiderType(t, widerType)
		}
		if !fitsType(x, widerType) {
			return fmt.Errorf("output column %s is %s, so it cannot hold %s", r.outputs[j], t, value.Describe(x)+" "+formatBrief(x))
		}
		var err error
		if column, err = value.CoerceVector(column, widerType); err != nil {
			return fmt.Errorf("output column %s: %w", r.outputs[j], err)
		}
		r.columns[j] = column
	}
	if !x.IsScalar() { // it may be a state variable, which the next row changes
		var err error
		if x, err = value.DeepCopy(x); err != nil {
			return fmt.Errorf("output column %s: %w", r.outputs[j], err)
		}
	}
	return column.Set(r.outputRowCount, x)
}

func columnTypeFor(x value.Value, declared value.Type) value.Type {
	switch {
	case declared != value.Void:
		return declared
	case x.IsScalar():
		return x.Type()
	case x.Vector() != nil && x.Type().ArrayOf().Valid():
		return x.Type().ArrayOf()
	default:
		return value.Any
	}
}

// fitsType reports whether a column of type t can hold x without loss.
func fitsType(x value.Value, t value.Type) bool {
	switch {
	case x.IsVoid(), t == value.Any, x.Tag() == tagString && t == value.Symbol, x.Tag() == tagInt && (t == value.Long || t == value.Double):
		return true
	case t.IsArray():
		_, err := value.Widen(value.AsVector(x), t.Elem())
		return err == nil
	case !x.IsScalar():
		return false
	}
	converted, err := value.Coerce(x, t)
	if err != nil {
		return false
	}
	restored, err := value.Coerce(converted, x.Type())
	return err == nil && value.Equal(restored, x)
}

// compileRowField compiles msg["name"] in a row function, and returns nil for any other expression.
func (c *symbolTable) compileRowField(container, key lang.Expr) expr {
	name, isName := container.(*lang.Ident)
	text, isLiteral := key.(*lang.Literal)
	if c.row == nil || !isName || name.Name != c.row.param || !isLiteral || text.Kind != lang.StringLiteral {
		return nil
	}
	columnIndex := slices.Index(c.row.input.Names, text.Text)
	if columnIndex < 0 {
		return nil
	}
	if c.row.input.Types[columnIndex] == value.Double {
		return func(f *frame) value.Value {
			return value.NewDouble(value.Data[float64](f.row.input[columnIndex])[f.row.row])
		}
	}
	return func(f *frame) value.Value {
		column := f.row.input[columnIndex]
		if x, ok := column.TryGet(int64(f.row.row)); ok {
			return x
		}
		return column.At(f.row.row)
	}
}

// compileRowReturn compiles the return of a dictionary with constant keys in a row function, and returns nil for any other expression.
func (c *exprCompiler) compileRowReturn(e lang.Expr) expr {
	if c.row == nil {
		return nil
	}
	names, values := c.matchConstantKeyDict(e)
	if len(names) != len(c.row.outputs) {
		return nil
	}
	// The values are evaluated in source order, regardless of the column order.
	fields, outputIndexes := make([]operand, len(names)), make([]int, len(names))
	for i, name := range names {
		if outputIndexes[i] = value.ColumnIndex(c.row.outputs, name); outputIndexes[i] < 0 || slices.Contains(outputIndexes[:i], outputIndexes[i]) {
			return nil
		}
		fields[i] = c.compileOperand(values[i])
	}
	pos := e.Position()
	return func(f *frame) value.Value {
		r := f.row
		for i, j := range outputIndexes {
			if x := fields[i].get(f); !r.columns[j].TrySet(int64(r.outputRowCount), x) {
				f.th.raiseIfError(pos, r.setOutput(j, fields[i].resolve(f, x), value.Void))
			}
		}
		r.outputRowCount++
		return value.Value{}
	}
}

// matchConstantKeyDict returns the keys and values of {"a": x} or dict(["a"], (x, ...)).
func (c *symbolTable) matchConstantKeyDict(e lang.Expr) (names []string, values []lang.Expr) {
	var keys lang.Expr
	switch e := e.(type) {
	case *lang.DictLit:
		keys, values = &lang.VectorLit{Items: e.Keys}, e.Values
	case *lang.Call:
		fn, isName := e.Fn.(*lang.Ident)
		if !isName || !c.callsBuiltin(fn.Name, BuildsDict) || len(e.Args) != 2 || e.Args[1].Name != "" {
			return nil, nil
		}
		if tuple, ok := e.Args[1].Value.(*lang.TupleLit); ok {
			keys, values = e.Args[0].Value, tuple.Items
		}
	}
	if x, ok := c.evalConstant(keys); ok && x.Vector() != nil && x.Type() == value.String && x.Len() == len(values) {
		return x.Vector().Strings(), values
	}
	return nil, nil
}
