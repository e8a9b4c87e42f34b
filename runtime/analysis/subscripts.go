package analysis

import (
	"slices"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

func (f *frame) inferMember(e *lang.Member) types.Type {
	if table, ok := e.X.(*lang.Ident); ok {
		for _, r := range slices.Backward(f.relations) {
			if column, ok := r.findQualifiedColumn(table.Name, e.Name); ok {
				return column
			}
		}
	}
	if path := interp.DottedPath(e); path != nil {
		if _, found := f.lookupName(path[0]); !found {
			if catalogs := f.th.Session.Host.Catalogs; catalogs != nil && f.th.Graph != nil {
				_, _, err := catalogs.Table(f.th, path)
				f.reportExternalAccess(e, err)
			}
			return types.Dynamic
		}
	}
	switch x := f.inferExpr(e.X); x.Form {
	case types.Dict, types.Table:
		return f.inferIndex(e, x, []types.Type{types.Of(value.NewString(e.Name))})
	case types.UnknownForm, types.Never:
		return toDynamic(x)
	default:
		fn, _ := f.lookupFunction(e.Name)
		return f.applyFunction(fn, []types.Type{x}, &callSite{node: e})
	}
}

// inferIndex analyzes x[subscripts...].
func (f *frame) inferIndex(node lang.Expr, x types.Type, subscripts []types.Type) types.Type {
	all := append([]types.Type{x}, subscripts...)
	if f.variables == nil {
		return types.Absent
	}
	if x.Elem() == value.FunctionDef && x.Form == types.Scalar {
		return f.applyFunction(x, subscripts, &callSite{node: node})
	}
	if values, ok := extractConstants(all); ok && !slices.ContainsFunc(subscripts, runsCode) {
		if result, err := f.th.Index(x.Const, values[1:]...); err == nil {
			return Constant(result)
		}
	}
	if len(subscripts) == 0 {
		return types.Dynamic
	}
	key := subscripts[0]
	if key.IsConst && key.Form == types.Scalar && key.Elem().IsText() && len(subscripts) == 1 && (x.Form == types.Table || x.Form == types.Dict) {
		return f.inferField(node, x, key.Const.Text())
	}
	if t, ok := f.inferRowIndex(node, x, subscripts); ok {
		return t
	}
	// Indexing a tuple of columns selects the same column for all rows.
	if !x.IsTuple() || x.Rows != types.Independent || key.DependsOnRows() {
		all = f.lowerToRow(all...)
	}
	result := elementOf(all[0], all[1:])
	if all[0].Rows != types.Independent || !result.DependsOnRows() && result.Form == types.UnknownForm {
		result = inheritRowDependence(result, all[0])
	}
	return inheritRowDependence(result, all[1:]...)
}

// runsCode reports whether a builtin that receives a value of type t may call script code.
func runsCode(t types.Type) bool {
	return t.Contains(func(part types.Type) bool { return part.Elem() == value.FunctionDef || part.Elem() == value.Code })
}

// inferField returns the type of a column or a dictionary's entry.
func (f *frame) inferField(node lang.Node, x types.Type, name string) types.Type {
	t, found := x.Field(name)
	switch {
	case found && (t.DependsOnRows() || x.Rows == types.Independent):
		return t
	case x.Items == nil && x.Form == types.Table:
		t = types.VectorOf(types.Unknown)
	case x.Items == nil:
		t = orNull(x.Item())
	case found:
	case x.Form == types.Table || x.IsRow && !f.testsForKey(name):
		f.reportError(node, "%w", value.NoColumn(x.Names, name))
	default:
		t = types.Null
	}
	if t.Rows == types.Independent {
		return withRows(t, x.Rows)
	}
	return t
}

// orNull widens t for the read of a missing element.
func orNull(t types.Type) types.Type { return types.Join(t, types.Null) }

// inferRowIndex handles the subscripts that are valid for entire columns.
func (f *frame) inferRowIndex(node lang.Expr, x types.Type, subscripts []types.Type) (types.Type, bool) {
	key := subscripts[0]
	isPosition := key.Form == types.Scalar && key.Elem().IsInteger()
	switch elem := x.Elem(); {
	case slices.ContainsFunc(subscripts, isRowCount):
	case key.Rows == types.RowIndex && holdsColumn(toColumn(x)) && !x.IsTuple():
		return withRows(OneRow(elementOf(toColumn(x), subscripts)), types.WithinRow), true
	case key.Rows == types.RowIndex:
	case !isColumn(x):
		// A lookup of each row's key or position.
		isLookup := isColumn(key) && key.IsPlain() && key.Elem() != value.Bool && len(subscripts) == 1 && !x.DependsOnRows()
		if isLookup && (x.Form == types.Dict || x.Form == types.Vector) && elem.Storage() != value.StoreValue && elem != types.Unknown {
			return Column(types.VectorOf(elem)), true
		}
		return types.Dynamic, false
	case elem.IsArray() || x.Form == types.Matrix:
		if len(subscripts) == 1 && !key.DependsOnRows() && (isPosition || key.Form == types.Pair) {
			return Column(elementOf(x, subscripts)), true
		}
		return types.Dynamic, false
	case isColumn(key) && key.Elem() == value.Bool:
		if index, ok := node.(*lang.Index); ok && lang.Print(index.Subscripts[0]) == f.mask {
			return x, true
		}
	case elem.IsText() && !key.DependsOnRows() || elem.Storage() == value.StoreValue || elem == types.Unknown:
		return types.Dynamic, false
	}
	f.reportCrossRow(node, lang.Print(node), "selects rows by index")
	return inheritRowDependence(Independent(elementOf(x, subscripts)), x, key), true
}

// elementOf returns the type of x[subscripts...], for any key but a constant name.
func elementOf(x types.Type, subscripts []types.Type) types.Type {
	key, elem := subscripts[0], x.Elem()
	isPosition := key.Form == types.Scalar && (key.Elem().IsInteger() || key.Elem() == types.Unknown)
	isSelection := key.Form == types.Pair || key.Form == types.Vector && key.IsPlain()
	switch {
	case len(subscripts) > 1:
		return elementOf2D(x, subscripts)
	case x.Form == types.Dict && (key.Form == types.Scalar || key.Form == types.UnknownForm):
		return orNull(x.Item())
	case x.Form == types.Dict && isSelection && elem != value.Any:
		return types.VectorOf(elem)
	case x.Form == types.Table && isPosition && key.Elem() != types.Unknown:
		return x.Item()
	case x.Form == types.Table && key.Form == types.Scalar && key.Elem().IsText():
		return types.VectorOf(types.Unknown)
	case x.Form == types.Table && (isSelection && !key.Elem().IsText() || key.Elem() == value.Code):
		return x
	case x.Form == types.Matrix && isPosition:
		return x.Item()
	case x.Form == types.Scalar && elem.IsText() && isPosition:
		return types.ScalarOf(value.Char)
	case x.Form == types.Scalar && x.IsPlain() && (isPosition || elem.IsText() && isSelection):
		return x.WithoutConstants()
	case x.Form != types.Vector && x.Form != types.Pair:
	case elem.IsArray() && isPosition:
		return types.VectorOf(elem.Elem())
	case isPosition && key.IsConst && uint64(key.Const.Long()) < uint64(len(x.Items)):
		return x.Items[key.Const.Long()]
	case isPosition && elem == value.Any && x.Items == nil && x.Rest == nil:
	case isPosition:
		return orNull(x.Item())
	case isSelection && elem == value.Any:
		return types.ListOf(orNull(x.Item()))
	case isSelection:
		return types.VectorOf(elem)
	case key.Form == types.UnknownForm && x.IsPlain():
		return types.New(types.UnknownForm, elem)
	}
	return types.Dynamic
}

// elementOf2D is elementOf for a row and a column.
func elementOf2D(x types.Type, subscripts []types.Type) types.Type {
	first, second := subscripts[0], subscripts[1]
	switch bothScalars := first.Form == types.Scalar && second.Form == types.Scalar; {
	case x.Form == types.Matrix && bothScalars:
		return types.ScalarOf(x.Elem())
	case x.Form == types.Table && bothScalars && hasField(x, first):
		column, _ := x.Field(first.Const.Text())
		return column.Item()
	case x.Form == types.Table && bothScalars && second.IsConst && uint64(second.Const.Long()) < uint64(len(x.Items)):
		return x.Items[second.Const.Long()].Item()
	}
	return types.Dynamic
}
