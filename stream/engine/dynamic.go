package engine

import (
	"fmt"
	"slices"

	"github.com/dosh-db/dosh/runtime/query/metric"
	"github.com/dosh-db/dosh/runtime/value"
)

// A metric whose type static analysis cannot infer is an ANY column inside its engine. The output has the type of its values.

// InternalTypes returns types that hold any output: ANY for a column that is dynamic.
func (e *Engine) InternalTypes() []value.Type { return e.op.outputSchema().Types }

// EstimateOutput is Output with DOUBLE for each dynamic type that is unresolved. It has no types if the columns are unknown too.
func (e *Engine) EstimateOutput() value.Schema {
	output, isTyped := e.Output()
	if isTyped {
		return output
	}
	output.Types = slices.Clone(e.InternalTypes())
	if udf, ok := e.op.(interface{ inferredTypes() []value.Type }); ok {
		output.Types = slices.Clone(udf.inferredTypes())
	}
	for i, t := range output.Types {
		if t == value.Void || t == value.Any {
			output.Types[i] = value.Double
		}
	}
	return output
}

// dynamicTypes holds the types that the output of a dynamic engine has had so far, or nil before any output.
type dynamicTypes []value.Type

// resolveTypes converts the ANY columns of out to the types of all their values so far.
func (types *dynamicTypes) resolveTypes(out *value.Table) (*value.Table, error) {
	out = out.Map(func(column *value.Vector) *value.Vector {
		if column.Type() == value.Any {
			return metric.Pack(column.Values())
		}
		return column
	})
	*types = widenTypes(*types, out)
	out, err := value.Schema{Names: out.Names(), Types: *types}.Conform(out, value.Widen)
	if err != nil {
		return nil, fmt.Errorf("a metric's result has no common type with its earlier results: %w", err)
	}
	return out, nil
}

// newCodec returns the codec of the resolved types of an operator with this output schema.
func (types *dynamicTypes) newCodec(output value.Schema) stateCodec {
	return stateCodec{
		name: entryDynamicTypes, signature: output.String(), isAuxiliary: true,
		save: func(encoder *value.Encoder) { value.EncodeSlice(encoder, *types) },
		load: func(d *value.Decoder) {
			saved := value.DecodeSlice[value.Type](d)
			if len(saved) > 0 && d.Require(len(saved) == len(output.Types) &&
				!slices.ContainsFunc(saved, func(t value.Type) bool { return !t.Valid() }), "invalid output types") {
				*types = slices.Clone(saved)
			}
		},
	}
}

// widenTypes returns types that hold both the earlier rows, which had the types before, and rows. A column that has no
// common type with its earlier rows keeps its type.
func widenTypes(before []value.Type, rows *value.Table) []value.Type {
	after := before
	if before == nil {
		after = make([]value.Type, len(rows.Columns()))
	}
	for i, column := range rows.Columns()[:min(len(after), len(rows.Columns()))] {
		switch t := after[i]; {
		case t == column.Type() && t != value.Void:
		case t == value.Void && column.Type() == value.Void:
			after[i] = value.Double
		case t == value.Void:
			after[i] = column.Type()
		default:
			if _, err := value.ConvertExactly(column, t); err != nil {
				after = slices.Clone(after)
				after[i] = value.WiderType(t, column.Type())
			}
		}
	}
	return after
}
