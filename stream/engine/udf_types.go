package engine

import (
	"slices"

	"github.com/dosh-db/dosh/runtime/analysis"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/query/metric"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

// checkResultType rejects a function with a call that always fails, or that never returns rows.
func checkResultType(b *builder, instance *analysis.Instance) types.Type {
	result := instance.Result
	if !b.isResumed {
		b.checkError("func", instance.FirstError(b.th))
		mayBeRows := result.Form <= types.Never || result.Form >= types.Dict || result.IsNull()
		b.require(mayBeRows, "func", "must return a table, a dictionary or nothing, but returns %s", result)
	}
	return result
}

// inferBatchOutput returns the columns that a function of a table returns, with VOID for a type that is dynamic.
func inferBatchOutput(b *builder, fn interp.Function) value.Schema {
	result := checkResultType(b, analysis.New(b.th).Call(fn, types.FromSchema(b.inputs[0])))
	if result.Form < types.Dict || len(result.Items) == 0 {
		return value.Schema{}
	}
	output := value.Schema{Names: result.Names}
	for _, column := range result.Items {
		elem := column.Elem()
		if column.Form > types.Vector || elem == types.Unknown {
			elem = value.Void
		}
		output.Types = append(output.Types, elem)
	}
	return output
}

// inferRowOutput returns the type of each output column of a row function, or VOID if it is dynamic.
func inferRowOutput(b *builder, fn interp.Function, initial []value.Value, names []string) []value.Type {
	params := fn.Signature()
	if last := len(initial); !b.isResumed && last < len(params) && params[last].Mutable {
		index := slices.IndexFunc(params[:last], func(p interp.Param) bool { return !p.Mutable })
		b.require(index < 0, "func", "its mutable parameters must come first and the row last, but %s comes before mutable %s",
			params[max(index, 0)].Name, params[last].Name)
	}
	var args []types.Type
	for _, x := range initial {
		args = append(args, types.Of(x).WithoutConstants())
	}
	row := types.FromSchema(b.inputs[0]).Item()
	row.IsRow = true
	result := checkResultType(b, analysis.New(b.th).CallRepeatedly(fn, len(initial), append(args, row)...))
	columnTypes := make([]value.Type, len(names))
	if result.Form < types.Dict || result.Items == nil {
		return columnTypes
	}
	for i, name := range names {
		index := value.ColumnIndex(result.Names, name)
		if index < 0 {
			b.require(b.isResumed, "outputColumns", "in the function's result, %w", value.NoColumn(result.Names, name))
			continue
		}
		column := result.Items[index]
		if result.Form == types.Dict {
			column = metric.PackedType(column)
		}
		switch columnTypes[i] = column.Elem(); column.Elem() {
		case types.Unknown:
			columnTypes[i] = value.Void
		case value.Void:
			columnTypes[i] = value.Double
		}
	}
	return columnTypes
}
