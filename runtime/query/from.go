package query

import (
	"slices"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

// sourceReader reads the tables and joins of a from clause into a frame.
type sourceReader struct {
	ev *evaluator
	// tables holds the tables that pushDownConditions has already evaluated.
	tables map[lang.Expr]value.Value
}

func newSourceReader(ev *evaluator) sourceReader { return sourceReader{ev: ev} }

// resolveSource returns the table that a from clause names, and its name in the query. For a join the value is unset,
// and openSource runs it.
func (s sourceReader) resolveSource(e lang.Expr) (x value.Value, name string, err error) {
	if alias, ok := e.(*lang.Alias); ok && len(alias.Names) == 1 {
		e = &lang.TableAlias{Pos: alias.Pos, X: alias.X, Name: alias.Names[0]}
	}
	if alias, ok := e.(*lang.TableAlias); ok {
		x, _, err = s.resolveSource(alias.X)
		return x, alias.Name, err
	}
	if s.ev.isJoin(e) {
		return value.Unset(), "", nil
	}
	if x, err = s.evalTable(e); err != nil {
		return x, "", err
	}
	switch e.(type) {
	case *lang.Ident, *lang.Member:
		name = interp.ColumnLabel(e)
	default:
		if t := x.Table(); t != nil {
			name = t.Name
		}
	}
	if q, ok := e.(*lang.Select); ok && q.Exec && !interp.IsTable(x) {
		x = value.TableOf(getColumnNames(q.Columns[:1]), []*value.Vector{value.AsVector(x)}).Value()
	}
	if !interp.IsTable(x) {
		return x, "", errorAt(e, "%s must be a table, but is %s", lang.Print(e), value.Describe(x))
	}
	return x, name, nil
}

// evalTable is eval, except that "dfs://db"."name" is a stored table.
func (s sourceReader) evalTable(e lang.Expr) (value.Value, error) {
	if x, ok := s.tables[e]; ok {
		return x, nil
	}
	if member, ok := e.(*lang.Member); ok && s.ev.th.Session.Host.Catalogs != nil {
		if database, ok := member.X.(*lang.Literal); ok && database.Kind == lang.StringLiteral {
			if x, found, err := s.ev.th.Session.Host.Catalogs.Table(s.ev.th, []string{database.Text, member.Name}); found || err != nil {
				return x, withPosition(e, err)
			}
		}
	}
	return s.ev.eval(e)
}

// readFrom returns the rows of a from clause. The conditions of where are not applied, but may supply join keys.
func (s sourceReader) readFrom(e lang.Expr, where []lang.Expr) (*frame, error) {
	x, name, err := s.resolveSource(e)
	if err != nil {
		return nil, err
	}
	return s.openSource(e, x, name, where)
}

// openSource is readFrom for a clause whose source has been resolved.
func (s sourceReader) openSource(e lang.Expr, source value.Value, name string, where []lang.Expr) (f *frame, err error) {
	if !source.IsUnset() {
		t, err := s.ev.th.Snapshot(source)
		if err != nil {
			return nil, withPosition(e, err)
		}
		return newFrame(t, name), nil
	}
	if alias, ok := e.(*lang.TableAlias); ok {
		e = alias.X
	}
	switch e := stripAlias(e).(type) {
	case *lang.Join:
		f, err = s.readANSIJoin(e, where)
	case *lang.Call:
		f, err = s.readJoinCall(e)
	}
	if err != nil || name == "" {
		return f, withPosition(e, err)
	}
	f.columns = slices.DeleteFunc(f.columns, func(c column) bool { return c.hidden })
	for i := range f.columns {
		c := &f.columns[i]
		c.name, c.table, c.localName = c.outputName(), name, c.outputName()
	}
	return f, nil
}

// readJoinCall runs a join function such as ej in a from clause, where its tables keep their names.
func (s sourceReader) readJoinCall(call *lang.Call) (*frame, error) {
	exprs, err := s.ev.getArguments(call)
	if err != nil {
		return nil, err
	}
	kind := s.ev.getJoinKind(call)
	var sides [2]*frame
	for i := range sides {
		if exprs[i] == nil {
			return nil, errorAt(call, "%s requires two tables", getCalleeName(call))
		}
		if sides[i], err = s.readFrom(exprs[i], nil); err != nil {
			return nil, err
		}
	}
	args := make([]value.Value, len(exprs)-2)
	for i, e := range exprs[2:] {
		switch side := i - firstFilterIndex; {
		case e == nil:
			args[i] = value.Unset()
		case side >= 0 && acceptsFilters(kind):
			args[i], err = s.ev.evalOnFrame(sides[side], e)
		default:
			args[i], err = s.ev.eval(e)
		}
		if err != nil {
			return nil, err
		}
	}
	f, err := executeJoin(s.ev, kind, sides[0], sides[1], args)
	if _, hasPosition := err.(*interp.Error); err != nil && !hasPosition { //nolint:errorlint // a wrapped error has no position of its own
		err = errorAt(call, "%s: %w", getCalleeName(call), err)
	}
	return f, err
}

// readANSIJoin runs an ANSI join. Equalities between the two sides become its keys, and the rest of the condition
// filters the matching pairs.
func (s sourceReader) readANSIJoin(e *lang.Join, where []lang.Expr) (*frame, error) {
	kind := map[string]interp.JoinKind{
		"inner": interp.InnerJoin, "cross": interp.InnerJoin, "left": interp.LeftJoin, "left semi": interp.LeftSemiJoin,
		"right": interp.RightJoin, "full": interp.FullJoin,
	}[e.Kind]
	if kind != interp.InnerJoin {
		where = nil
	}
	left, err := s.readFrom(e.Left, where)
	if err != nil {
		return nil, err
	}
	right, err := s.readFrom(e.Right, nil)
	if err != nil {
		return nil, err
	}
	j := &join{kind: kind, left: left, right: right}
	combined := concatColumns(left.take(nil), right.take(nil), "right")
	if e.On == nil {
		// The where clause compares NULL with NULL as equal, so the join must too.
		j.nullsMatch, j.keepsKeys = true, true
		for _, condition := range where {
			for _, part := range splitConjuncts(condition) {
				_, _ = j.tryAddKey(s.ev, combined, part) // it may name a table that is joined later
			}
		}
		return j.joinEqual(s.ev)
	}
	for _, part := range splitConjuncts(e.On) {
		isKey, err := j.tryAddKey(s.ev, combined, part)
		if err != nil {
			return nil, err
		}
		if !isKey {
			j.residual = append(j.residual, part)
		}
	}
	return j.joinEqual(s.ev)
}
