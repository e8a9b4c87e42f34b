package query

import (
	"errors"
	"slices"
	"strings"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/query/metric"
	"github.com/dosh-db/dosh/runtime/value"
)

// Scan describes what a statement reads from a stored table.
type Scan struct {
	// Columns lists the indexes of the needed columns, ascending. It is never empty.
	Columns []int
	// Where is true for every row of the result, so chunks in which it cannot be true may be skipped. The query always
	// applies its entire where clause itself.
	Where []Condition
	// Partitions requests each partition as one chunk, for the map keyword.
	Partitions bool
}

// Scanner is a table that is read a chunk at a time, and may be larger than memory.
type Scanner interface {
	interp.Relation
	Schema() value.Schema
	// Scan calls yield with the rows in order, as tables of the needed columns that it may retain. An error from yield
	// ends the scan and is returned.
	Scan(th *interp.Thread, scan Scan, yield func(*value.Table) error) error
}

// Rewrite is an update or delete of a stored table.
type Rewrite struct {
	Where []Condition
	// MergePartitions requests the partitions as one table, since the change to a row depends on other rows.
	MergePartitions bool
	// Change modifies the table in place and returns the matched row count. If that is 0, the table is unchanged.
	Change func(*value.Table) (int, error)
}

// Rewriter is a stored table that update and delete can change.
type Rewriter interface {
	Scanner
	// Rewrite calls Change on all the columns of each partition in which Where may be true. The changes are committed atomically.
	Rewrite(th *interp.Thread, r Rewrite) error
}

// Databases creates and drops stored databases and tables. Names are paths: "dfs://db"."t" is {"dfs://db", "t"}, and
// catalog.schema.t is its three parts.
type Databases interface {
	CreateDatabase(th *interp.Thread, path []string, stmt *lang.CreateDatabase, scope interp.Scope) error
	CreateTable(th *interp.Thread, path []string, schema value.Schema, stmt *lang.CreateTable, scope interp.Scope) error
	Drop(th *interp.Thread, path []string, stmt *lang.Drop) error
}

var (
	errLimitReached = errors.New("row limit reached")
	errTypesChanged = errors.New("the table's column types have changed")
)

// tableScan is one execution of a query on a Scanner.
type tableScan struct {
	ev                  *evaluator
	query               *lang.Select
	table               Scanner
	name                string
	scan                Scan
	types               []value.Type // of all the table's columns when the query was planned
	empty               *value.Table // of the needed columns
	chunkConditions     []lang.Expr  // the conditions that can be applied to each chunk
	remainingConditions []lang.Expr
	sample              *frame
}

// selectFromScanner runs q, and plans it again if a graph that the scan waited for widened the table's column types.
func selectFromScanner(ev *evaluator, q *lang.Select, table Scanner, name string) (value.Value, error) {
	for {
		if x, err := scanTable(ev, q, table, name); !errors.Is(err, errTypesChanged) {
			return x, err
		}
	}
}

func scanTable(ev *evaluator, q *lang.Select, table Scanner, name string) (value.Value, error) {
	schema := table.Schema()
	all := schema.Empty()
	s := &tableScan{ev: ev, query: q, table: table, name: name, types: schema.Types, remainingConditions: q.Where}
	s.scan = Scan{Columns: findReferencedColumns(q, all.Names()), Where: extractConditions(ev, newFrame(all, name), q.Where), Partitions: q.Map}
	names := make([]string, len(s.scan.Columns))
	for i, index := range s.scan.Columns {
		names[i] = all.Names()[index]
	}
	s.empty = value.TableOf(names, all.Pick(s.scan.Columns))
	s.sample = newFrame(s.empty, name)
	if q.Map {
		return s.queryEachPartition()
	}
	for len(s.remainingConditions) > 0 && isChunkSafe(ev, s.sample, s.remainingConditions[0]) {
		s.chunkConditions, s.remainingConditions = append(s.chunkConditions, s.remainingConditions[0]), s.remainingConditions[1:]
	}
	items, err := expandSelectList(s.sample, q.Columns)
	if err != nil {
		return value.Value{}, err
	}
	if out, ok, err := s.aggregateChunks(items); ok || err != nil {
		if err != nil {
			return value.Value{}, err
		}
		return finishSelect(ev, q, out, len(items))
	}
	t, err := s.collectRows(items)
	if err != nil {
		return value.Value{}, err
	}
	return executeClauses(ev, q, newFrame(t, name), s.remainingConditions)
}

// findReferencedColumns returns the indexes of the columns that q may read.
func findReferencedColumns(q *lang.Select, names []string) []int {
	used := make([]bool, len(names))
	all := slices.ContainsFunc(q.Columns, func(e lang.Expr) bool { _, ok := e.(*lang.Star); return ok })
	lang.Walk(q, func(n lang.Node) bool {
		var name string
		switch n := n.(type) {
		case *lang.Ident:
			name = n.Name
		case *lang.Member:
			name = n.Name
		}
		for i := range names {
			used[i] = used[i] || all || strings.EqualFold(names[i], name)
		}
		return true
	})
	var columns []int
	for i := range used {
		if used[i] {
			columns = append(columns, i)
		}
	}
	if columns == nil {
		return []int{0}
	}
	return columns
}

// isChunkSafe reports whether the value of e for each row is independent of the other rows.
func isChunkSafe(ev *evaluator, sample *frame, e lang.Expr) bool {
	if containsNode(e, addsColumn) {
		return false
	}
	bound, err := ev.bind(sample, stripAlias(e))
	if err != nil {
		return false
	}
	return !slices.ContainsFunc(splitConjuncts(bound), func(part lang.Expr) bool {
		comparisons := parseComparison(ev, sample, part)
		return (comparisons == nil || comparisons[0].Function != "") && !ev.isRowWise(sample, part)
	})
}

func (s *tableScan) forEachChunk(visit func(*frame) error) error {
	err := s.table.Scan(s.ev.th, s.scan, func(chunk *value.Table) error {
		if types := s.table.Schema().Types; len(types) == len(s.types) && !slices.Equal(types, s.types) {
			return errTypesChanged
		}
		f, err := filterRows(s.ev, newFrame(chunk, s.name), s.chunkConditions)
		if err != nil {
			return err
		}
		return errors.Join(s.ev.th.Interrupted(), visit(f))
	})
	if errors.Is(err, errLimitReached) {
		return nil
	}
	return withPosition(s.query.From, err)
}

// collectRows reads the rows that satisfy chunkConditions into memory.
func (s *tableScan) collectRows(items []selectItem) (*value.Table, error) {
	q, maxRows := s.query, value.MaxLen
	plain := q.GroupBy == nil && q.CGroupBy == nil && q.ContextBy == nil && q.PivotBy == nil && q.Having == nil && q.OrderBy == nil
	if q.Limit != nil && plain && !q.Distinct && len(s.remainingConditions) == 0 &&
		!slices.ContainsFunc(items, func(it selectItem) bool { return !isChunkSafe(s.ev, s.sample, it.expr) }) {
		limit, err := evalLimit(s.ev, q)
		if err != nil {
			return nil, err
		}
		_, maxRows = limit.getBounds(value.MaxLen)
	}
	parts, rows := []*value.Table{}, 0
	err := s.forEachChunk(func(f *frame) error {
		if parts, rows = append(parts, f.toTable()), rows+f.rowCount; rows >= maxRows {
			return errLimitReached
		}
		return s.ev.th.Reserve(min(int64(rows)*int64(len(f.columns)), value.MaxLen), value.Long)
	})
	if err != nil || len(parts) == 0 {
		return s.empty, err
	}
	return value.Concat(parts...)
}

// aggregateChunks aggregates the chunks incrementally, if every item has kernels.
func (s *tableScan) aggregateChunks(items []selectItem) (out projection, ok bool, err error) {
	q, keys := s.query, resolveGroupKeys(s.sample, items, s.query.GroupBy)
	schema := s.sample.schema()
	if q.CGroupBy != nil || q.ContextBy != nil || q.PivotBy != nil || len(s.remainingConditions) > 0 ||
		slices.ContainsFunc(keys, func(e lang.Expr) bool { return s.ev.isInterval(e) || !isChunkSafe(s.ev, s.sample, e) }) ||
		slices.ContainsFunc(slices.Concat(q.Columns, []lang.Expr{q.Having}), func(e lang.Expr) bool { return e != nil && containsNode(e, addsColumn) }) {
		return out, false, nil
	}
	a, err := planAggregation(s.ev, q, s.sample, items, keys)
	if err != nil {
		return out, false, err
	}
	plan, err := metric.Compile(s.ev.th, a.items, schema, metric.Options{Mode: metric.PerGroup, Keys: a.keys, Untyped: true})
	if err != nil || !plan.IsIncremental() || len(keys) == 0 && plan.IsStateless() {
		return out, false, nil //nolint:nilerr // the query in memory reports it
	}
	columns, err := s.ev.evalColumns(s.sample, a.keys)
	if err != nil {
		return out, false, err
	}
	var index *value.KeyIndex
	if len(keys) > 0 {
		index, _ = value.Group(columns...)
	}
	state, neededColumns, g := plan.NewState(), plan.NeededColumns(), kernel.Single()
	err = s.forEachChunk(func(f *frame) error {
		if index != nil && f.rowCount > 0 {
			columns, err := s.ev.evalColumns(f, a.keys)
			if err != nil {
				return err
			}
			g.IDs = index.Assign(columns, g.IDs)
			g.Count = index.Len()
		} else if index != nil {
			return nil
		}
		return state.Add(s.ev.th, f.buildInput(schema, neededColumns), g)
	})
	if err != nil {
		return out, true, err
	}
	order := []int32{0}
	if index != nil {
		groups, err := groupRowsSorted(s.ev.th, index.Keys(), index.Len())
		if err != nil {
			return out, true, err
		}
		order = groups.firstRows
		columns = takeFromEach(index.Keys(), order)
	}
	outputs, err := state.Results(s.ev.th, order)
	if err != nil {
		return out, true, err
	}
	out, err = a.buildResult(q, columns, outputs, len(order))
	out.isScalar = index == nil
	return out, true, err
}

// queryEachPartition runs the query on each partition, and concatenates the results.
func (s *tableScan) queryEachPartition() (value.Value, error) {
	q := *s.query
	q.Exec = false
	var parts []*value.Table
	queryPartition := func(f *frame) error {
		x, err := executeClauses(s.ev, &q, f, q.Where)
		parts = append(parts, x.Table())
		return err
	}
	err := s.forEachChunk(queryPartition)
	if err == nil && parts == nil {
		if err = queryPartition(s.sample); err == nil {
			parts[0] = parts[0].Take(nil)
		}
	}
	if err != nil {
		return value.Value{}, err
	}
	t, err := value.Concat(parts...)
	if err != nil {
		return value.Value{}, withPosition(&q, err)
	}
	if s.query.Exec && len(t.Columns()) == 1 {
		return t.Columns()[0].Value(), nil
	}
	return t.Value(), nil
}
