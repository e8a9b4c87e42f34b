package query

import (
	"errors"
	"slices"
	"strings"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

// PartitionedScanner is a Scanner whose partitions can be read separately.
type PartitionedScanner interface {
	Scanner
	// SplitByPartition returns the partitions in which where may be true.
	SplitByPartition(th *interp.Thread, where []Condition) ([]Scanner, error)
	// SnapshotWhere is Snapshot, except that it may omit rows for which where is false.
	SnapshotWhere(th *interp.Thread, where []Condition) (*value.Table, error)
}

// PreparedSelect is a select whose table and variables have been resolved, so that it can run later, on any thread, any
// number of times. It is a data source.
type PreparedSelect struct {
	query lang.Select
	scope interp.Scope
	// Table is what the query selects from. It is unset for a join, and if resolution is deferred.
	Table value.Value
	name  string
}

// Prepare returns the select in code.
func Prepare(th *interp.Thread, code *interp.Code) (*PreparedSelect, error) {
	if q, ok := code.Expr.(*lang.Select); !ok || q.From == nil {
		return nil, errors.New("the metacode must be a select from a table")
	}
	ev := newEvaluator(th, th.BindFreeNames(code, nil).Scope)
	stmt, err := ev.expandMacros(code.Expr.(*lang.Select))
	if err != nil {
		return nil, toScriptError(th, err)
	}
	p := &PreparedSelect{query: *stmt.(*lang.Select), scope: ev.scope, Table: value.Unset()}
	if p.query.With != nil {
		return p, nil
	}
	table, name, err := newSourceReader(ev).resolveSource(p.query.From)
	if p.name = name; err != nil || table.IsUnset() {
		return p, toScriptError(th, err)
	}
	return p.withTable(table), nil
}

// PrepareDeferred returns a select that resolves its table and variables in scope each time it runs.
func PrepareDeferred(q *lang.Select, scope interp.Scope) *PreparedSelect {
	return &PreparedSelect{query: *q, scope: scope, Table: value.Unset()}
}

func (p PreparedSelect) withTable(table value.Value) *PreparedSelect {
	p.Table, p.query.From = table, interp.Embed(table)
	if p.name != "" {
		p.query.From = &lang.TableAlias{Pos: p.query.Pos, X: p.query.From, Name: p.name}
	}
	return &p
}

// WithConditions returns the query with more conditions, after its own.
func (p PreparedSelect) WithConditions(conditions ...lang.Expr) *PreparedSelect {
	p.query.Where = slices.Concat(p.query.Where, conditions)
	return &p
}

// SplitByPartition returns one query for each partition that p reads. Unless force is set, it rejects a query whose concatenated
// results might differ from p's. partitionBy lists the partitioning columns.
func (p *PreparedSelect) SplitByPartition(th *interp.Thread, force bool, partitionBy []string) ([]*PreparedSelect, error) {
	table, ok := value.As[PartitionedScanner](p.Table)
	if !ok {
		return []*PreparedSelect{p}, nil
	}
	q := &p.query
	keys := slices.Concat(q.GroupBy, q.ContextBy)
	splitsGroups := keys != nil && slices.ContainsFunc(partitionBy, func(name string) bool {
		return !slices.ContainsFunc(keys, func(key lang.Expr) bool { return readsColumn(key, name) })
	})
	if !force && len(partitionBy) > 0 && (splitsGroups || q.OrderBy != nil || q.Limit != nil && q.ContextBy == nil || q.Distinct || q.PivotBy != nil || q.CGroupBy != nil) {
		return nil, errors.New("the query sorts, limits or groups across partitions, so it cannot run on each partition separately; forcePartition=true overrides this check")
	}
	ev := newEvaluator(th, p.scope)
	parts, err := table.SplitByPartition(th, extractConditions(ev, newFrame(table.Schema().Empty(), p.name), q.Where))
	queries := make([]*PreparedSelect, len(parts))
	for i, part := range parts {
		queries[i] = p.withTable(value.NewObject(part))
	}
	return queries, err
}

func readsColumn(e lang.Expr, column string) bool {
	return containsNode(e, func(n lang.Node) bool {
		name, ok := n.(*lang.Ident)
		return ok && strings.EqualFold(name.Name, column)
	})
}

// Type implements value.Object.
func (p *PreparedSelect) Type() value.Type { return value.DataSource }

func (p *PreparedSelect) String() string { return "DataSource< " + lang.Print(&p.query) + " >" }

// Snapshot runs the query.
func (p *PreparedSelect) Snapshot(th *interp.Thread) (*value.Table, error) {
	q := p.query
	q.Exec = false
	x, err := th.Session.Host.Query(th, &q, p.scope)
	return x.Table(), err
}
