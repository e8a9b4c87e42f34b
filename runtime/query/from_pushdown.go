package query

import (
	"slices"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

// joinInput is one of the tables of a join.
type joinInput struct {
	expr  lang.Expr
	table value.Value
	// allowsPushdown is set if removing one of its rows removes only that row's results from the join.
	allowsPushdown bool
	sample         *value.Table
	where          []Condition
}

// pushDownConditions returns a reader in which the tables of a join are already evaluated, without the partitions that
// the where clause excludes.
func (s sourceReader) pushDownConditions(q *lang.Select) (sourceReader, error) {
	tables, err := s.evalJoinInputs(q.From, true)
	if err != nil {
		return sourceReader{}, err
	}
	evaluated, dryRun := sourceReader{s.ev, map[lang.Expr]value.Value{}}, sourceReader{s.ev, map[lang.Expr]value.Value{}}
	for _, t := range tables {
		evaluated.tables[t.expr] = t.table
	}
	if !slices.ContainsFunc(tables, func(t *joinInput) bool { _, ok := value.As[PartitionedScanner](t.table); return ok }) {
		return evaluated, nil
	}
	// The same join of empty tables resolves each name to its column.
	for _, t := range tables {
		schema, err := SchemaOf(s.ev.th, t.table)
		if err != nil {
			return sourceReader{}, withPosition(t.expr, err)
		}
		if t.sample = schema.Empty(); t.table.Table() != nil {
			t.sample.Name = t.table.Table().Name
		}
		dryRun.tables[t.expr] = t.sample.Value()
	}
	f, err := dryRun.readFrom(q.From, q.Where)
	if err != nil {
		return evaluated, nil //nolint:nilerr // the join itself reports it
	}
	for _, c := range extractConditions(s.ev, f, q.Where) {
		for _, t := range tables {
			if column := f.columns[c.Column]; column.origin == t.sample && t.allowsPushdown {
				if index := slices.Index(t.sample.Columns(), column.base); index >= 0 {
					t.where = append(t.where, Condition{index, c.Function, c.Op, c.Value})
				}
			}
		}
	}
	if call, ok := stripTableAlias(q.From).(*lang.Call); ok && len(tables) == 2 {
		tables[1].where = append(tables[1].where, s.propagateConditions(call, tables[0], tables[1])...)
	}
	for _, t := range tables {
		if stored, ok := value.As[PartitionedScanner](t.table); ok && t.where != nil {
			rows, err := stored.SnapshotWhere(s.ev.th, t.where)
			if err != nil {
				return sourceReader{}, withPosition(t.expr, err)
			}
			rows.Name = ""
			evaluated.tables[t.expr] = rows.Value()
		}
	}
	return evaluated, nil
}

// evalJoinInputs evaluates the tables of a from clause, from left to right.
func (s sourceReader) evalJoinInputs(e lang.Expr, allowsPushdown bool) ([]*joinInput, error) {
	var sides []lang.Expr
	var left, right bool
	if join, ok := stripTableAlias(e).(*lang.Join); ok {
		sides, left, right = []lang.Expr{join.Left, join.Right}, join.Kind != "right" && join.Kind != "full", join.Kind == "inner" || join.Kind == "cross"
	} else if call, ok := stripTableAlias(e).(*lang.Call); ok && s.ev.isJoin(call) {
		args, err := s.ev.getArguments(call)
		if err != nil || args[0] == nil || args[1] == nil {
			return nil, err
		}
		kind := s.ev.getJoinKind(call)
		filtered := acceptsFilters(kind) && slices.ContainsFunc(args[min(2+firstFilterIndex, len(args)):], func(e lang.Expr) bool { return e != nil })
		sides, left, right = args[:2], !filtered && kind != interp.RightJoin && kind != interp.FullJoin, !filtered && (kind == interp.InnerJoin || kind == interp.SortedJoin || kind == interp.CrossJoin)
	} else {
		x, _, err := s.resolveSource(e)
		return []*joinInput{{expr: stripTableAlias(e), table: x, allowsPushdown: allowsPushdown}}, err
	}
	first, err := s.evalJoinInputs(sides[0], allowsPushdown && left)
	if err != nil {
		return nil, err
	}
	second, err := s.evalJoinInputs(sides[1], allowsPushdown && right)
	return append(first, second...), err
}

// propagateConditions returns the left table's conditions on equality keys as conditions on the right table's keys.
func (s sourceReader) propagateConditions(call *lang.Call, left, right *joinInput) (found []Condition) {
	keysIndex, inexactKeyCount := 2, 0
	switch s.ev.getJoinKind(call) {
	case interp.InnerJoin, interp.SortedJoin, interp.LeftJoin, interp.LeftSemiJoin:
	case interp.AsofJoin:
		inexactKeyCount = 1
	case interp.WindowJoin, interp.PrevailingJoin:
		keysIndex, inexactKeyCount = 4, 1
	default:
		return nil
	}
	args, _ := s.ev.getArguments(call)
	var names [2][]string
	for side, e := range args[min(keysIndex, len(args)):min(keysIndex+2, len(args))] {
		if names[side] = names[0]; e != nil {
			x, err := s.ev.eval(e)
			if err != nil || !x.Type().IsText() {
				return nil
			}
			names[side] = value.AsVector(x).Strings()
		}
	}
	if names[1] == nil {
		names[1] = names[0]
	}
	leftSchema, rightSchema := left.sample.Schema(), right.sample.Schema()
	for _, c := range left.where {
		key := value.ColumnIndex(names[0], leftSchema.Names[c.Column])
		if key < 0 || key >= len(names[1])-inexactKeyCount {
			continue
		}
		if index := rightSchema.Index(names[1][key]); index >= 0 && rightSchema.Types[index] == leftSchema.Types[c.Column] {
			found = append(found, Condition{index, c.Function, c.Op, c.Value})
		}
	}
	return found
}
