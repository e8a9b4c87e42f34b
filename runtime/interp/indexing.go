package interp

import (
	"slices"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/value"
)

const readOnlyColumnMessage = "a table's column cannot be changed through a function; use update or replaceColumn!"

// compileIndex compiles x[...]. inPlace is set if a function will mutate the result.
func (c *exprCompiler) compileIndex(e *lang.Index, inPlace bool) expr {
	if len(e.Subscripts) == 1 {
		if field := c.compileRowField(e.X, e.Subscripts[0]); field != nil {
			return field
		}
	}
	s := &callSite{pos: e.Pos}
	if len(e.Subscripts) != 1 || e.Subscripts[0] == nil || inPlace {
		x, subscripts := c.compileOperand(e.X), c.compileExprs(e.Subscripts)
		return func(f *frame) value.Value {
			container := x.evalFull(f)
			result := getIndex(f.th, container, evalAll(f, subscripts), s)
			if inPlace && IsTable(container) && result.Vector() != nil {
				f.th.raisef(e.Pos, readOnlyColumnMessage)
			}
			return result
		}
	}
	keepPrivate := c.privateContainer == lang.Expr(e)
	x, subscript := c.compileContainerOperand(e.X), c.compileOperand(e.Subscripts[0])
	return func(f *frame) value.Value {
		container, key := x.get(f), subscript.get(f)
		if x.eval != nil && container.Tag() == value.TagVector && container.IsImmutable() {
			if element, ok := readPrivateOrExpose(container, key); ok {
				return element
			}
		}
		if container.Tag() == value.TagVector && isIntOrLong(key.Tag()) {
			v := container.Vector()
			if element, ok := v.TryGet(key.RawLong()); ok {
				return element
			}
			if uint64(key.RawLong()) < uint64(v.Len()) && !isNested(v) {
				return f.th.trackElement(v.At(int(key.RawLong())), container, key)
			}
		} else if d := container.Dict(); d != nil && isPlain(key) {
			result, row := d.TryGet(key)
			if f.lastKeyRow = row; row >= 0 {
				return result
			}
			return getEntry(f.th, d, key, keepPrivate, s)
		}
		container, key = x.resolve(f, container), subscript.resolve(f, key)
		if d := container.Dict(); keepPrivate && d != nil && isPlain(key) {
			return getEntry(f.th, d, key, true, s)
		}
		return getIndex(f.th, container, []value.Value{key}, s)
	}
}

// isNested reports whether a subscript of v selects within each row.
func isNested(v *value.Vector) bool { return v.Type().IsArray() || v.Columnar() }

// isPlain reports whether x is a scalar that is neither Unset nor an object.
func isPlain(x value.Value) bool { return x.Tag() < value.TagVector }

// Index returns x[subscripts...], where x may also be a Relation or a function,
// and a subscript metacode or a function.
func (th *Thread) Index(x value.Value, subscripts ...value.Value) (result value.Value, err error) {
	defer th.recoverPanic(th.depth, &err)
	return getIndex(th, x, subscripts, &callSite{}), nil
}

func getIndex(th *Thread, x value.Value, subscripts []value.Value, s *callSite) value.Value {
	if len(subscripts) == 0 || len(subscripts) == 1 && subscripts[0].IsUnset() {
		if t, ok := TypeOf(x); ok && x.Tag() == tagInt && t.ArrayOf().Valid() {
			return t.ArrayOf().Constant()
		}
		th.raisef(s.pos, "a subscript is missing")
	}
	if fn, ok := value.As[Function](x); ok {
		if len(subscripts) == 1 && subscripts[0].IsTuple() {
			subscripts = append([]value.Value(nil), subscripts[0].Vector().Values()...)
		}
		return th.applyFunction(fn, subscripts, s)
	}
	if code, ok := value.As[*Code](subscripts[0]); ok && IsTable(x) && len(subscripts) == 1 {
		query := &lang.Select{Pos: s.pos, Columns: []lang.Expr{&lang.Star{}}, From: Embed(x), Where: []lang.Expr{code.Expr}}
		return runDynamicQuery(th, query, code.getSite(), th.ScopeOf(code), s)
	}
	if r, ok := value.As[Relation](x); ok {
		rows, err := r.Snapshot(th)
		th.raiseIfError(s.pos, err)
		x = rows.Value()
	}
	applySubscripts(th, x, subscripts, s)
	result, err := th.IndexChecked(x, subscripts...)
	if th.raiseIfError(s.pos, err); len(subscripts) == 1 {
		th.trackElement(result, x, subscripts[0])
	}
	return result
}

// applySubscripts replaces each subscript that is a function by its value for x.
func applySubscripts(th *Thread, x value.Value, subscripts []value.Value, s *callSite) {
	for i, subscript := range subscripts {
		if fn, ok := value.As[Function](subscript); ok {
			subscripts[i] = evalSubscriptFunction(th, fn, x, len(subscripts) == 1, s)
		}
	}
}

// evalSubscriptFunction returns fn(x). If x is a matrix, fn is its only subscript and fn returns a scalar for every column, it
// returns those scalars.
func evalSubscriptFunction(th *Thread, fn Function, x value.Value, isOnlySubscript bool, s *callSite) value.Value {
	m := x.Matrix()
	if m == nil || !isOnlySubscript || m.Cols == 0 {
		return th.applyFunction(fn, []value.Value{x}, s)
	}
	results := make([]value.Value, m.Cols)
	for col := range results {
		if results[col] = th.applyFunction(fn, []value.Value{m.Column(col).Value()}, s); !results[col].IsScalar() {
			return th.applyFunction(fn, []value.Value{x}, s)
		}
	}
	return value.Pack(results).Value()
}

func setIndex(th *Thread, x value.Value, subscripts []value.Value, newValue value.Value, s *callSite) {
	if len(subscripts) == 0 {
		th.raisef(s.pos, "a subscript is missing")
	}
	if !IsTable(x) {
		th.raiseIfError(s.pos, checkMutable(x))
		applySubscripts(th, x, subscripts, s)
		th.raiseIfError(s.pos, kernel.SetIndex(x, subscripts, newValue))
		return
	}
	if update, scope := buildUpdate(th, x, subscripts, newValue, s); update != nil {
		runDynamicQuery(th, update, nil, scope, s)
		return
	}
	if x.Table() != nil && len(subscripts) == 1 { // it may add columns
		th.raiseIfError(s.pos, th.AccountElements(x.Len()*subscripts[0].Len()))
	}
	th.raiseIfError(s.pos, th.ModifyRows(x, append(slices.Clip(subscripts), newValue), func(t *value.Table) error { return kernel.SetIndex(t.Value(), subscripts, newValue) }))
}

// buildUpdate returns the update statement equivalent to t[columns, <filter>] = <values>, or nil if it contains no metacode.
func buildUpdate(th *Thread, table value.Value, subscripts []value.Value, newValue value.Value, s *callSite) (*lang.Update, Scope) {
	var scope Scope
	asExpr := func(x value.Value) lang.Expr {
		if code, ok := value.As[*Code](x); ok {
			scope = th.ScopeOf(code)
			return code.Expr
		}
		return Embed(x)
	}
	update := &lang.Update{Pos: s.pos, Table: Embed(table)}
	for _, filter := range subscripts[1:] {
		update.Where = append(update.Where, asExpr(filter))
	}
	values := []lang.Expr{asExpr(newValue)}
	if list, ok := values[0].(*lang.VectorLit); ok && !subscripts[0].IsScalar() {
		values = list.Items
	} else if newValue.IsTuple() && !subscripts[0].IsScalar() {
		values = values[:0]
		for _, item := range newValue.Vector().Values() {
			values = append(values, asExpr(item))
		}
	}
	if scope == nil {
		return nil, nil
	}
	names := value.AsVector(subscripts[0])
	if !names.Type().IsText() || names.Len() != len(values) {
		th.raisef(s.pos, "expected one column name for each of the %d new values", len(values))
	}
	for i, name := range names.Strings() {
		update.Set = append(update.Set, lang.ColumnAssignment{Column: &lang.Ident{Pos: s.pos, Name: name}, Value: values[i]})
	}
	return update, scope
}

// DottedPath returns the names of a.b.c, or nil for any other expression.
func DottedPath(e lang.Expr) []string {
	switch e := e.(type) {
	case *lang.Ident:
		return []string{e.Name}
	case *lang.Member:
		if path := DottedPath(e.X); path != nil {
			return append(path, e.Name)
		}
	}
	return nil
}

// maxTablePath is the length of catalog.schema.table.
const maxTablePath = 3

func (c *exprCompiler) compileMember(e *lang.Member, inPlace bool) expr {
	if field := c.compileRowField(e.X, &lang.Literal{Kind: lang.StringLiteral, Text: e.Name}); field != nil {
		return field
	}
	keepPrivate := c.privateContainer == lang.Expr(e)
	container, s := c.compileExpr(e.X), &callSite{pos: e.Pos}
	read := func(f *frame) value.Value {
		x := container(f)
		if inPlace && IsTable(x) {
			f.th.raisef(e.Pos, readOnlyColumnMessage)
		}
		if d := x.Dict(); keepPrivate && d != nil {
			return getEntry(f.th, d, value.NewString(e.Name), true, s)
		}
		return getMember(f.th, x, e.Name, s)
	}
	path := DottedPath(e)
	if path == nil || len(path) > maxTablePath || c.host.Catalogs == nil {
		return read
	}
	slot, isVariable := c.findSlot(path[0])
	_, isBound := c.bound[path[0]]
	return func(f *frame) value.Value {
		if isBound || isVariable && !f.slots[slot].IsUnset() {
			return read(f)
		}
		if _, isShared := c.host.Shared(path[0]); !isShared {
			table, ok, err := c.host.Catalogs.Table(f.th, path)
			if f.th.raiseIfError(e.Pos, err); ok {
				return table
			}
		}
		return read(f)
	}
}

// getMember returns a table's column, a dictionary's entry, or the result of a function called on x without brackets.
func getMember(th *Thread, x value.Value, name string, s *callSite) value.Value {
	if d := x.Dict(); d != nil {
		return getEntry(th, d, value.NewString(name), false, s)
	}
	if IsTable(x) {
		t, err := th.Snapshot(x)
		th.raiseIfError(s.pos, err)
		if column := t.Column(name); column != nil {
			return th.trackElement(column.Value(), x, value.NewString(name))
		}
		th.raise(s.pos, "", value.NoColumn(t.Names(), name))
	}
	if method := th.Session.Host.Registry.findMethod(x, name); method != nil {
		return th.applyFunction(method, []value.Value{x}, s)
	}
	fn, ok := th.LookupFunction(name)
	if !ok {
		th.raisef(s.pos, "%s has no member %s", formatBrief(x), name)
	}
	return th.applyFunction(fn, []value.Value{x}, s)
}
