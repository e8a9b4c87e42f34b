package analysis

import (
	"slices"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

func (f *stmtAnalyzer) analyzeAssign(s *lang.Assign) {
	if index, ok := s.Targets[0].(*lang.Index); ok && len(index.Subscripts) == 1 && index.Subscripts[0] != nil {
		f.mask = lang.Print(index.Subscripts[0])
		defer func() { f.mask = "" }()
	}
	sourceType := f.inferExpr(s.Value)
	for i, target := range s.Targets {
		t := sourceType
		if len(s.Targets) > 1 {
			t = UnpackedType(sourceType, i, len(s.Targets))
		}
		if s.Op != "" {
			t = f.inferBinary(s, s.Op, f.inferExpr(target), t)
		}
		if f.variables != nil {
			f.assignTo(target, t)
		}
	}
	name, isName := s.Targets[0].(*lang.Ident)
	if source, fromName := s.Value.(*lang.Ident); isName && fromName && sourceType.Form >= types.Set {
		f.references = append(f.references, [2]string{name.Name, source.Name})
	}
}

// UnpackedType returns the type of the target at index, of count targets, in a, b = source.
func UnpackedType(source types.Type, index, count int) types.Type {
	switch {
	case source.IsTuple() && len(source.Items) == count:
		return inheritRowDependence(source.Items[index], withRows(types.Dynamic, source.Rows))
	case source.Form == types.Vector && source.IsConst && source.Const.Len() == count:
		return Constant(source.Const.Vector().At(index))
	case source.Form == types.Matrix:
		return withRows(source.Item(), source.Rows)
	case source.Form == types.Vector || source.Form == types.Pair || source.Form == types.UnknownForm:
		return inheritRowDependence(source.Item(), source)
	default:
		return source
	}
}

func (f *frame) assignTo(target lang.Expr, t types.Type) {
	switch target := target.(type) {
	case *lang.Ident:
		f.setVariable(target.Name, t)
	case *lang.Member:
		f.analyzeElementStore(target, target.X, []types.Type{types.Of(value.NewString(target.Name))}, t)
	case *lang.Index:
		f.analyzeElementStore(target, target.X, f.inferExprs(target.Subscripts), t)
	}
}

// analyzeElementStore analyzes container[subscripts] = item.
func (f *frame) analyzeElementStore(node lang.Node, container lang.Expr, subscripts []types.Type, item types.Type) {
	before := f.inferMutatedContainer(container)
	if f.variables == nil || len(subscripts) == 0 {
		return
	}
	if before = toColumn(before); isColumn(before) && subscripts[0].Elem() == value.Bool {
		subscripts[0] = toColumn(subscripts[0])
	}
	key, isVector := subscripts[0], before.Form == types.Vector || before.Form == types.UnknownForm
	switch {
	case key.Rows == types.RowIndex && isVector, isColumn(key) && key.Elem() == value.Bool && isColumn(before):
		f.instance.NeedsVectors = true
		f.replaceContents(container, before, Column(withItem(before, key, Independent(item))), true)
		return
	case isColumn(before) && before.Form == types.Vector && !before.IsPlain(), before.Rows == types.WithinRow:
		lowered := f.lowerToRow(before, key, item)
		before, key, item = lowered[0], lowered[1], lowered[2]
	case isColumn(before) && before.Form == types.Vector || slices.ContainsFunc(subscripts, isRowCount):
		f.reportCrossRow(node, "this assignment", "selects rows by index")
	case before.Form != types.Table && (!key.IsConst || before.Elem() != value.Any):
		lowered := f.lowerToRow(key, item)
		key, item = lowered[0], lowered[1]
	}
	after := withItem(before, key, item)
	if before.Form == types.Table && len(subscripts) > 1 && key.Elem().IsText() && hasField(before, key) {
		after = before // t[`x, rows] = item preserves the column's type
	}
	if !after.DependsOnRows() || key.DependsOnRows() {
		after = inheritRowDependence(after, key, item)
	}
	f.replaceContents(container, before, after, false)
}

func hasField(t, key types.Type) bool {
	_, found := t.Field(key.Const.Text())
	return found && key.IsConst
}

// withItem returns the type of a container after container[key] = item.
func withItem(container, key, item types.Type) types.Type {
	container.Const, container.IsConst, container.IsRow = value.Value{}, false, false
	isName := key.IsConst && key.Form == types.Scalar && key.Elem().IsText()
	switch {
	case container.Form == types.Table && isName:
		return withColumn(container, key.Const.Text(), item)
	case container.Form == types.Table && (key.Elem().IsText() || key.Elem() == types.Unknown):
		return withRows(types.Type{Form: types.Table}, toDynamic(container).Rows)
	case container.Elem() != value.Any || container.Items == nil && container.Rest == nil:
		return container
	case container.Form == types.Dict && container.Items != nil && isName:
		return withField(container, slices.Index(container.Names, key.Const.Text()), key.Const.Text(), item)
	case container.IsTuple() && key.IsConst && key.Form == types.Scalar && uint64(key.Const.Long()) < uint64(len(container.Items)):
		return withField(container, int(key.Const.Long()), "", item)
	}
	if key.Form != types.Scalar && key.Form != types.UnknownForm {
		item = types.Join(item, item.Item())
	}
	container.Rest, container.Items, container.Names = new(types.Join(container.Item(), item)), nil, nil
	return container
}

// withField replaces the item at index, or appends a named item if index is -1.
func withField(container types.Type, index int, name string, item types.Type) types.Type {
	if container.Items = slices.Clone(container.Items); index >= 0 {
		container.Items[index] = item
	} else {
		container.Names, container.Items = append(slices.Clip(container.Names), name), append(container.Items, item)
	}
	return container
}

func withColumn(table types.Type, name string, values types.Type) types.Type {
	if table.Items == nil {
		return inheritRowDependence(table, values)
	}
	return withField(table, value.ColumnIndex(table.Names, name), name, columnOf(values))
}

// columnOf returns the type of the table column that is created from a value of type t.
func columnOf(t types.Type) types.Type {
	switch {
	case t.Form == types.Vector:
		return t.WithoutConstants()
	case t.Elem().Storage() == value.StoreValue || t.Form > types.Pair:
		return withRows(types.VectorOf(types.Unknown), toDynamic(t).Rows)
	default:
		return withRows(types.VectorOf(t.Elem()), t.Rows)
	}
}

// inferMutatedContainer is inferExpr for a container that will be mutated, which does not count as a read of a variable.
func (f *frame) inferMutatedContainer(container lang.Expr) types.Type {
	if name, ok := container.(*lang.Ident); ok {
		if t, isSet := f.variables[name.Name]; isSet {
			return t
		}
	}
	return f.inferExpr(container)
}

// replaceContents records that a container was mutated in place. isCurrentRow is set if, in a loop over the rows, only
// the element of the current row changed.
func (f *frame) replaceContents(container lang.Expr, before, after types.Type, isCurrentRow bool) {
	if f.variables == nil {
		return
	}
	if before.Form == types.Dict && !types.Identical(before, after) {
		f.widenReferences(before, after)
	}
	switch e := container.(type) {
	case *lang.Ident:
		if rows := f.loop.findRowLoop(); rows != nil && !isCurrentRow && !slices.Contains(rows.assigned, e.Name) {
			after = withRows(after, types.LoopCarried)
		}
		for _, pair := range f.references {
			if i := slices.Index(pair[:], e.Name); i >= 0 && types.Identical(f.variables[pair[1-i]], before) {
				f.setVariable(pair[1-i], after)
			}
		}
		f.setVariable(e.Name, after)
	case *lang.Member, *lang.Index:
		f.assignTo(e, after)
	}
}
