package engine

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

func listUDFKinds() []*Kind {
	return []*Kind{{
		Name: "map", Params: "func", Inputs: 1, Stateless: true, build: newBatchUDF,
		Doc: "Passes the rows of each append through a function that returns a table.",
	}, {
		Name: "udfEngine", Params: "func, [outputColumns], [variableNames], [initValues]", Inputs: 1,
		Doc: "Calls a function for each append or, with outputColumns, for each row with persistent variables.",
		build: func(b *builder) operator {
			if len(b.spec.Names) == 1 {
				return newBatchUDF(b)
			}
			return newRowUDF(b)
		},
	}}
}

// udfOutput is the result schema of a user function. It may be unknown at first, and widens as the results require.
type udfOutput struct {
	output value.Schema
	// declared holds the output types that the engine was given, if any.
	declared []value.Type
	// inferred holds the output types from static analysis, with VOID for a dynamic type.
	inferred []value.Type
}

func (u *udfOutput) inferredTypes() []value.Type { return u.inferred }

func (u *udfOutput) outputSchema() value.Schema { return u.output }

func (u *udfOutput) fillStats(*Stats) {}

// requireParameters rejects a function that cannot be called with argCount arguments.
func requireParameters(b *builder, fn interp.Function, argCount int, description string) {
	params := fn.Signature()
	required := slices.IndexFunc(append(slices.Clone(params), interp.Param{Optional: true}), func(p interp.Param) bool { return p.Optional })
	isCallable := argCount >= required && (argCount <= len(params) || slices.ContainsFunc(params, func(p interp.Param) bool { return p.Variadic }))
	b.require(isCallable, "func", "must take %s, but %s takes (%s)", description, fn.FuncName(), interp.FormatParams(fn))
}

// batchUDF calls a function with the table of each append.
type batchUDF struct {
	udfOutput
	fn interp.Function
}

func newBatchUDF(b *builder) operator {
	u := &batchUDF{udfOutput{output: b.declared, declared: b.declared.Types}, b.readFunction("func")}
	requireParameters(b, u.fn, 1, "one argument, the table of rows")
	if b.isPerAppend = true; u.declared == nil {
		u.output = inferBatchOutput(b, u.fn)
		if u.inferred = u.output.Types; slices.Contains(u.inferred, value.Void) {
			u.output.Types = nil
		}
	}
	return u
}

func (u *batchUDF) callFunction(th *interp.Thread, rows *value.Table) (*value.Table, error) {
	result, err := th.Call(u.fn, rows.Snapshot().Value())
	switch {
	case err != nil || result.IsVoid():
		return nil, err
	case result.Dict() != nil:
		return convertDictToRows(result.Dict())
	case !interp.IsTable(result):
		return nil, fmt.Errorf("the function must return a table, a dictionary or nothing, but returned %s", value.Describe(result))
	}
	out, err := th.Snapshot(result)
	if err != nil {
		return nil, err
	}
	return out.Snapshot(), nil
}

// convertDictToRows converts a dictionary of scalars or of columns to a table.
func convertDictToRows(d *value.Dict) (*value.Table, error) {
	keys, values := d.Entries()
	if !keys.Type().IsText() {
		return nil, errors.New("the keys of a returned dictionary must be column names")
	}
	n := 1
	if index := slices.IndexFunc(values.Values(), func(x value.Value) bool { return x.Vector() != nil }); index >= 0 {
		n = values.At(index).Len()
	}
	columns := make([]*value.Vector, values.Len())
	for i, x := range values.Values() {
		if columns[i] = x.Vector(); columns[i] == nil {
			columns[i] = value.Repeat(x, n)
		}
	}
	return value.NewTable(slices.Clone(keys.Strings()), columns)
}

func (u *batchUDF) processRows(th *interp.Thread, _ int, rows *value.Table) (*value.Table, error) {
	out, err := u.callFunction(th, rows)
	if err != nil || out == nil || out.Len() == 0 {
		return nil, err
	}
	if u.output.Types == nil {
		u.output.Names = out.Names()
	}
	columns := slices.Clone(out.Columns())
	if !slices.Equal(out.Names(), u.output.Names) && len(columns) == len(u.output.Names) {
		if index, err := out.Schema().Indexes(u.output.Names...); err == nil {
			columns = out.Pick(index)
		}
	}
	out = value.TableOf(out.Names(), columns)
	u.output.Types = widenTypes(u.output.Types, out)
	if out, err = u.output.Conform(out, value.Widen); err != nil {
		return nil, fmt.Errorf("the function's result is incompatible with its earlier results: %w", err)
	}
	return value.TableOf(u.output.Names, slices.Clone(out.Columns())), nil
}

// rowUDF calls a function for each row, with persistent variables.
type rowUDF struct {
	udfOutput
	runner    *interp.RowRunner
	names     []string
	variables []value.Value
	// signatures holds the type of each variable's initial value.
	signatures []string
}

func newRowUDF(b *builder) operator {
	fn := b.readFunction("func")
	u := &rowUDF{names: b.readTexts("variableNames")}
	u.output.Names = b.readTexts("outputColumns")
	b.expect(len(u.output.Names) > 0, "outputColumns", "the names of the columns that the function returns")
	b.requireDistinct("outputColumns", u.output.Names, strings.ToLower)
	b.requireDistinct("variableNames", u.names, strings.Clone)
	initial := readInitialValues(b, len(u.names))
	requireParameters(b, fn, len(u.names)+1, fmt.Sprintf("its %d variables and then the row", len(u.names)))
	for _, x := range initial {
		u.signatures = append(u.signatures, computeVariableSignature(x))
	}

	var err error
	u.runner, err = interp.NewRowRunner(b.th, fn, b.inputs[0], u.output.Names)
	b.checkError("func", err)
	u.variables, err = deepCopy(b.th, initial...)
	b.checkError("initValues", err)
	if len(b.declared.Types) == len(u.output.Names) {
		u.declared, u.output.Types = b.declared.Types, b.declared.Types
	} else if u.inferred = inferRowOutput(b, fn, initial, u.output.Names); !slices.Contains(u.inferred, value.Void) {
		u.output.Types = u.inferred
	}
	return u
}

func readInitialValues(b *builder, n int) []value.Value {
	x := b.arg("initValues")
	var values []value.Value
	switch {
	case x.Form() == value.FormVector && (n != 1 || x.Len() == 1):
		values = x.Vector().Values()
	case !x.IsUnset():
		values = []value.Value{x}
	}
	b.require(len(values) == n, "initValues", "has %d elements, but variableNames has %d", len(values), n)
	return values
}

func (u *rowUDF) processRows(th *interp.Thread, _ int, rows *value.Table) (*value.Table, error) {
	outputTypes := u.output.Types
	if outputTypes == nil {
		outputTypes = u.inferred
	}
	out, row, err := u.runner.Run(th, u.variables, rows, outputTypes)
	if err != nil {
		return nil, &RowError{row, err}
	}
	if out.Len() > 0 {
		u.output.Types = widenTypes(u.output.Types, out)
	}
	return out, nil
}

func (u *rowUDF) origins() []int32 { return u.runner.Origins() }
