package higherorder

import (
	"slices"
	"strings"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

func callType(c *types.Call) types.Type { return c.Apply(c.Arg(0), c.Rest(1)...) }

func unifiedCallType(c *types.Call) types.Type {
	args := c.Arg(1)
	if args.IsTuple() && args.Items != nil {
		return c.Apply(c.Arg(0), args.Items...)
	}
	// The number of items is known only from the function's signature.
	n, _ := countRequiredArgs(c.Arg(0))
	if args.IsConst {
		n = args.Const.Len()
	}
	return c.Apply(c.Arg(0), slices.Repeat([]types.Type{args.Each()}, n)...)
}

// countRequiredArgs returns the number of required arguments of fn if that is known, and otherwise 1.
func countRequiredArgs(fn types.Type) (count int, known bool) {
	function, isConstant := value.As[interp.Function](fn.Const)
	if isConstant {
		minArgs, _ := getArity(function)
		return minArgs, true
	}
	if fn.Closure == nil {
		return 1, false
	}
	code, ok := fn.Closure.Code.(interface{ Signature() []interp.Param })
	if !ok {
		return 1, false
	}
	for i, param := range code.Signature() {
		if !param.Optional && (i >= len(fn.Closure.Fixed) || fn.Closure.Fixed[i].Form == types.Never) {
			count++
		}
	}
	return count, true
}

// assembledType returns the result type of assemble for any number of results of type result.
func (r assembleRule) assembledType(result types.Type) types.Type {
	switch result = result.WithoutConstants(); {
	case r == assembleTuple:
		return types.ListOf(result)
	case result.IsNull() || result.Form == types.Never:
		return types.Null
	case result.Form == types.Dict && result.Items != nil && result.Key().IsText():
		return types.TableOf(result.Names, result.Items).MapItems(cellColumnType)
	case result.Form == types.Dict:
		return types.Dynamic
	case result.Form == types.Vector && r != assembleNoMatrix && result.Rows == types.Column && result.IsPlain():
		return types.New(types.Matrix, result.Elem())
	case result.Form == types.Vector && r != assembleNoMatrix:
		return types.New(types.UnknownForm, result.Leaf()) // a matrix, unless the lengths differ
	default:
		return types.Pack(result)
	}
}

// cellColumnType returns the type of a table column whose cells have type cell.
func cellColumnType(cell types.Type) types.Type {
	switch {
	case cell.Form == types.Vector && cell.IsPlain():
		return types.Ragged(cell.Elem())
	case cell.Form == types.UnknownForm || cell.Form == types.Vector:
		return types.VectorOf(types.Unknown)
	default:
		return types.Pack(cell)
	}
}

// assembledItemsType returns the result type of itemSource.assemble for the items of source.
func (r assembleRule) assembledItemsType(source, result types.Type) types.Type {
	if source.IsTuple() && source.Rest != nil && !source.Rest.DependsOnRows() && result.Rows == types.Column {
		result.Rows = types.WithinRow // the items are rows, whose lengths may differ
	}
	switch {
	case r == assembleTuple:
	case source.Form == types.Dict && result.Form == types.UnknownForm:
		return types.DictOf(source.Key(), types.Unknown)
	case source.Form == types.Dict:
		values := types.Pack(result)
		out := types.DictOf(source.Key(), values.Elem())
		out.Rest = values.Rest
		return out
	case source.Form == types.UnknownForm:
		return types.New(types.UnknownForm, r.assembledType(result).Leaf())
	}
	return r.assembledType(result)
}

// assembledTypeForCall is assembledItemsType for the rule that the parameters of assembleRuleParams select.
func assembledTypeForCall(c *types.Call, source, result types.Type) types.Type {
	r, known := c.Arg(3).Int(int(assembleByForm))
	if letter, isText := c.Arg(3).Text(""); c.Arg(4).IsPassed() {
		r, known = int(assembleByForm), true
	} else if isText && len(letter) == 1 {
		r, known = strings.Index("DCUK", strings.ToUpper(letter)), true
	}
	if !known || r < int(assembleByForm) || r > int(assembleNoMatrix) {
		return types.Dynamic
	}
	return assembleRule(r).assembledItemsType(source, result)
}

func eachRule(r assembleRule) types.Rule {
	return func(c *types.Call) types.Type {
		sources, source := c.Rest(1), types.Null
		if i := slices.IndexFunc(sources, func(t types.Type) bool { return t.Form != types.Scalar }); i >= 0 {
			source = sources[i]
		}
		// The items of a known tuple keep their own types.
		if r == assembleTuple && source.IsTuple() && source.Items != nil {
			results := make([]types.Type, len(source.Items))
			for i := range results {
				results[i] = c.Apply(c.Arg(0), itemTypesAt(sources, i)...)
			}
			return types.TupleOf(results...)
		}
		return r.assembledItemsType(source, c.Apply(c.Arg(0), types.EachOf(sources)...))
	}
}

func itemTypesAt(sources []types.Type, index int) []types.Type {
	items := types.EachOf(sources)
	for i, source := range sources {
		if columns := source.Columns(); source.IsTuple() && index < len(source.Items) && len(columns) == len(source.Items) {
			items[i] = columns[index]
		}
	}
	return items
}

func eachSideRule(side int) types.Rule {
	return func(c *types.Call) types.Type {
		args := []types.Type{c.Arg(1), c.Arg(2)}
		args[side] = args[side].Each()
		return assembledTypeForCall(c, c.Arg(1+side), c.Apply(c.Arg(0), args...))
	}
}

// dataAndSeedTypes is readDataAndSeed for types. Where the order depends on the sizes, both are Dynamic.
func dataAndSeedTypes(c *types.Call) (data, seed types.Type) {
	data, seed = c.Arg(1), c.Arg(2)
	switch {
	case data.Form == types.Scalar && seed.Form > types.Scalar:
		return seed, data
	case data.Form == types.Vector && !data.IsTuple() && seed.Form == types.Matrix, data.Form == types.Scalar && seed.Form == types.UnknownForm:
		either := types.Type{Rows: max(data.Rows, seed.Rows)}
		return either, either
	default:
		return data, seed
	}
}

func eachAdjacentType(c *types.Call) types.Type {
	x, boundaryValue := dataAndSeedTypes(c)
	result := c.Apply(c.Arg(0), x.Each(), x.Each()).WithoutConstants()
	if boundaryValue.IsPassed() {
		result = types.OneOf(result, c.Apply(c.Arg(0), x.Each(), boundaryValue).WithoutConstants())
	} else if x.IsTuple() && result.Form != types.Scalar {
		return types.Dynamic // the item without a neighbour yields NULL
	}
	return assembledTypeForCall(c, x, result)
}

func crossType(c *types.Call) types.Type {
	columns := c.Arg(1)
	if c.Arg(2).IsPassed() {
		columns = c.Arg(2)
	}
	switch cell := c.Apply(c.Arg(0), c.Arg(1).Each(), columns.Each()); {
	case cell.Form == types.Scalar && cell.IsPlain():
		return types.New(types.Matrix, cell.Elem())
	case cell.Form > types.Scalar:
		return types.VectorOf(value.Any)
	default:
		return types.Dynamic
	}
}

// foldedType returns the data that a fold iterates over, and the type that covers each result.
func foldedType(c *types.Call) (data, result types.Type) {
	fn := c.Arg(0)
	count, known := countRequiredArgs(fn)
	data, seed := dataAndSeedTypes(c)
	items := []types.Type{data.Each()}
	stop := c.Arg(1)
	switch isScalar := stop.Form == types.Scalar || stop.Form == types.Never; {
	case isScalar && count <= 1 && (known || c.Arg(2).Form == types.Scalar || stop.Elem() == value.FunctionDef):
		result = types.Converge(c.Arg(2).WithoutConstants(), func(last types.Type) types.Type { return types.Join(last, c.Apply(fn, last).WithoutConstants()) })
		if stop.Elem() == value.FunctionDef {
			c.Apply(stop, result)
		}
		return types.Null, result
	case count > 2 && len(data.Items) == count-1:
		data, items = data.Columns()[0], types.EachOf(data.Columns())
	case count > 2:
		data, items = data.Each(), slices.Repeat([]types.Type{data.Each().Each()}, count-1)
	}
	if result = types.Absent; !seed.IsPassed() {
		seed, result = items[0], items[0]
	}
	return data, types.Converge(result, func(last types.Type) types.Type {
		return types.Join(last, c.Apply(fn, append([]types.Type{types.Join(seed.WithoutConstants(), last)}, items...)...).WithoutConstants())
	})
}

func reducedType(c *types.Call) types.Type {
	_, result := foldedType(c)
	return result
}

// classifyAccumulate classifies a call whose initial value is a whole column as looking ahead.
func classifyAccumulate(args []types.Type) interp.Trait {
	c := types.Call{Args: args}
	if seed := c.Arg(2); c.Arg(1).Form != types.Scalar && seed.Form > types.Scalar && seed.DependsOnRows() {
		return interp.LooksAhead
	}
	return interp.Sequential
}

func accumulatedType(c *types.Call) types.Type {
	data, result := foldedType(c)
	if data.Leaf() == value.Bool && result.Leaf() != value.Bool && !c.Arg(2).IsPassed() {
		return types.Dynamic // the first result stays BOOL, which forms a tuple with numbers
	}
	return assembledTypeForCall(c, data, result)
}

// funcArgTypes returns the types of the arguments that func receives from the parameter at index: slices of its columns.
func funcArgTypes(c *types.Call, index int) []types.Type {
	source := c.Arg(index)
	args := source.Columns()
	if count, _ := countRequiredArgs(c.Arg(0)); count > 1 && source.Items == nil && source.Leaf() == types.Unknown {
		args = slices.Repeat([]types.Type{source.Each()}, count)
	}
	for i, arg := range args {
		args[i] = arg.Rearranged()
	}
	return args
}

// applyByColumnType returns the result type of applyByColumn, given the result type f for vectors.
func applyByColumnType(args []types.Type, f func(args []types.Type) types.Type) types.Type {
	columnArgs, template := slices.Clone(args), types.Absent
	for i, arg := range args {
		switch arg.Form {
		case types.Matrix:
			columnArgs[i] = arg.Each()
		case types.Dict:
			columnArgs[i] = types.Type{Rows: max(arg.Rows, arg.Values().Item().Rows)}
		case types.Table, types.UnknownForm:
			columnArgs[i] = types.Type{Rows: arg.Rows}
		default:
			continue
		}
		if template.Form == types.Never {
			template = arg
		}
	}
	switch result := f(columnArgs); template.Form {
	case types.Never:
		return result
	case types.Matrix, types.UnknownForm:
		return types.New(template.Form, result.Leaf())
	default:
		return types.New(template.Form, types.Unknown)
	}
}

// spanColumnType returns the type of the vector that holds a result for each span.
func spanColumnType(result types.Type) types.Type {
	if result.Form != types.Scalar {
		return types.VectorOf(types.Unknown)
	}
	return types.Pack(result)
}

// applyToWindows returns the type of func's result for the window of one row.
func applyToWindows(c *types.Call, args []types.Type) types.Type {
	return c.Apply(c.Arg(0), types.TupleOf(args...).WithinRow().Items...)
}

func slidingRule(argsIndex int) types.Rule {
	return func(c *types.Call) types.Type {
		return applyByColumnType(funcArgTypes(c, argsIndex), func(args []types.Type) types.Type { return spanColumnType(applyToWindows(c, args)) })
	}
}

func movingValidType(c *types.Call) types.Type {
	return applyByColumnType(funcArgTypes(c, 1), func(args []types.Type) types.Type {
		for i, arg := range args {
			if arg.Form == types.Vector {
				args[i] = types.VectorOf(arg.Leaf())
				args[i].Rows = arg.Rows
			}
		}
		return spanColumnType(applyToWindows(c, args))
	})
}

// classifySides classifies eachLeft and eachRight as elementwise unless they pair each row with every other.
func classifySides(args []types.Type) interp.Trait {
	if len(args) > 2 && args[1].DependsOnRows() && args[2].DependsOnRows() {
		return interp.LooksAhead
	}
	return interp.Elementwise
}

// classifyReduce classifies a fold as elementwise unless it is over the rows.
func classifyReduce(args []types.Type) interp.Trait {
	c := &types.Call{Args: args}
	data := c.Arg(1)
	if count, known := countRequiredArgs(c.Arg(0)); count > 1 || !known {
		data, _ = dataAndSeedTypes(c)
	}
	if data.DependsOnRows() && data.Form != types.Matrix {
		return interp.Reduces
	}
	return interp.Elementwise
}

// classifyWindow classifies a range that ends after the current row as looking ahead.
func classifyWindow(args []types.Type) interp.Trait {
	if offsets := (&types.Call{Args: args}).Arg(2).Const.Vector(); offsets != nil && offsets.Len() == 2 && offsets.At(1).Long() > 0 {
		return interp.LooksAhead
	}
	return interp.Sequential
}

// transformedType returns the type of grouped.Call.Transform's result.
func transformedType(result types.Type) types.Type {
	if result.Form == types.Matrix {
		return types.VectorOf(types.Unknown)
	}
	return result.AsVector().Rearranged()
}

func groupedType(c *types.Call) types.Type {
	return applyByColumnType(funcArgTypes(c, 1), func(args []types.Type) types.Type { return transformedType(c.Apply(c.Arg(0), args...)) })
}

func contextbyType(c *types.Call) types.Type {
	result := groupedType(c)
	return types.Switch(c.Arg(5), false, types.Dynamic, result)
}

func groupbyType(c *types.Call) types.Type {
	c.Apply(c.Arg(0), funcArgTypes(c, 1)...)
	return types.TableResult(c) // the column names come from the text of the call
}

func talibType(c *types.Call) types.Type {
	args := slices.Clone(c.Rest(1))
	for i, arg := range args {
		if i == 0 || arg.DependsOnRows() {
			args[i] = arg.Rearranged()
		}
	}
	return applyByColumnType(args, func(args []types.Type) types.Type {
		result := c.Apply(c.Arg(0), args...).WithoutConstants()
		if result.Form == types.Pair {
			return types.VectorOf(result.Elem())
		}
		return result
	})
}

func withNullFillType(c *types.Call) types.Type {
	filledColumnType := func(x types.Type, elem value.Type) types.Type {
		if elem == value.Void {
			elem = c.Arg(3).Leaf()
		}
		column := types.VectorOf(elem)
		column.Rows = x.Rows
		return column
	}
	x, y := c.Arg(1), c.Arg(2)
	result := c.Apply(c.Arg(0), filledColumnType(x, x.Leaf()), filledColumnType(y, y.Leaf())).Leaf()
	return types.Map2(x, y, func(_, _ value.Type) value.Type { return result })
}
