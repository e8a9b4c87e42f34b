package databases

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/query"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/database"
)

func sourceBuiltins() []interp.Builtin {
	return []interp.Builtin{
		{Name: "sqlDS", Params: "sqlObj, [forcePartition=false]", Traits: readTraits, Fn: sqlDS,
			Doc: "A tuple of data sources, each of which runs a query on one partition.", Returns: types.VectorResult(value.Any)},
		{Name: "repartitionDS", Params: "query, [column], [partitionType], [partitionScheme], [local=true]", Traits: readTraits, Fn: repartitionDS,
			Doc:     "A tuple of data sources that divide a query by the values or ranges of a column, or one for each of several queries.",
			Returns: types.VectorResult(value.Any)},
		{Name: "transDS!", Params: "ds, transFunc", Traits: interp.Mutates | interp.TakesHandles, Fn: transDS,
			Doc: "Adds a transform function, which must return a table, to each data source of a tuple.", Returns: types.InPlace(inferTransformedSourcesType)},
		{Name: "mr", Params: "ds, mapFunc, [reduceFunc], [finalFunc], [parallel=true]", Traits: interp.LooksAhead | interp.TakesHandles, Fn: mapReduce,
			Doc: "Applies mapFunc to the rows of each data source, combines the results in order with reduceFunc, and passes the result to finalFunc.", Returns: inferMapReduceType},
		{Name: "loadTableBySQL", Params: "sql", Traits: readTraits, Doc: "The result of a query on a stored table, in memory.",
			Returns: types.DynamicResult,
			Fn: func(c *interp.Call) (value.Value, error) {
				rows, err := prepareQuery(c, c.Code(0)).Snapshot(c.Thread)
				c.Abort(err)
				return rows.Value(), nil
			}},
	}
}

func prepareQuery(c *interp.Call, code *interp.Code) *query.PreparedSelect {
	p, err := query.Prepare(c.Thread, code)
	c.Abort(err)
	return p
}

func packQueries(queries []*query.PreparedSelect) value.Value {
	items := make([]value.Value, len(queries))
	for i, q := range queries {
		items[i] = value.NewObject(q)
	}
	return value.Tuple(items...).Value()
}

func sqlDS(c *interp.Call) (value.Value, error) {
	fullQuery := prepareQuery(c, c.Code(0))
	var partitionBy []string
	if t, ok := value.As[*database.Table](fullQuery.Table); ok {
		partitionBy = t.PartitionBy()
	}
	subqueries, err := fullQuery.SplitByPartition(c.Thread, c.BoolOr(1, false), partitionBy)
	return packQueries(subqueries), err
}

func repartitionDS(c *interp.Call) (value.Value, error) {
	var subqueries []*query.PreparedSelect
	if c.Arg(0).IsTuple() {
		c.RejectUnsupported(1, 2, 3)
		for _, item := range c.Vector(0).Values() {
			code, ok := value.As[*interp.Code](item)
			if !ok {
				return value.Null(), c.BadArg(0, "a query or a tuple of queries")
			}
			subqueries = append(subqueries, prepareQuery(c, code))
		}
		return packQueries(subqueries), nil
	}
	fullQuery := prepareQuery(c, c.Code(0))
	level := resolveRepartitionLevel(c, fullQuery)
	var column lang.Expr = &lang.Ident{Name: c.Text(1)}
	if schema, err := query.SchemaOf(c.Thread, fullQuery.Table); err == nil && level.Type.IsTemporal() {
		if index := schema.Index(c.Text(1)); index >= 0 && schema.Types[index] != level.Type {
			column = &lang.Call{Fn: &lang.Ident{Name: strings.ToLower(level.Type.String())}, Args: []lang.Arg{{Value: column}}}
		}
	}
	compare := func(op string, index int) lang.Expr {
		return &lang.Binary{Op: op, X: column, Y: interp.Embed(level.Values.At(index))}
	}
	for i := range level.Values.Len() {
		if level.Kind == database.Value {
			subqueries = append(subqueries, fullQuery.WithConditions(compare("==", i)))
		} else if i > 0 {
			subqueries = append(subqueries, fullQuery.WithConditions(compare(">=", i-1), compare("<", i)))
		}
	}
	return packQueries(subqueries), nil
}

// resolveRepartitionLevel returns the scheme in the arguments of repartitionDS, or else the column's own.
func resolveRepartitionLevel(c *interp.Call, fullQuery *query.PreparedSelect) database.Level {
	var level database.Level
	if t, ok := value.As[*database.Table](fullQuery.Table); ok {
		level, _ = t.FindLevel(c.Text(1))
	}
	kind := database.Kind(c.IntOr(2, int(level.Kind)))
	switch {
	case kind != database.Value && kind != database.Range:
	case kind == level.Kind && !c.Has(3):
		level.Values = level.Values.Take(kernel.OrderBy(level.Values))
		return level
	case c.Has(3) && c.Arg(3).IsScalar() && kind == database.Range:
		c.Abort(c.BadArg(3, "a vector of bounds"))
	case c.Has(3):
		level, err := database.NewLevel(kind, c.Vector(3))
		c.Abort(err)
		return level
	}
	c.Abort(errors.New("partitionType (VALUE or RANGE) and partitionScheme are required unless the table is partitioned on the column by VALUE or RANGE"))
	return level
}

// transformedSource is a data source whose rows are passed through a function.
type transformedSource struct {
	interp.Relation
	function interp.Function
}

// HeldValues implements value.Holder.
func (t *transformedSource) HeldValues(bool) []value.Value {
	return []value.Value{value.NewObject(t.Relation), value.NewObject(t.function)}
}

func (t *transformedSource) Snapshot(th *interp.Thread) (*value.Table, error) {
	rows, err := t.Relation.Snapshot(th)
	if err != nil {
		return nil, err
	}
	return applyTransform(th, t.function, rows)
}

func applyTransform(th *interp.Thread, function interp.Function, rows *value.Table) (*value.Table, error) {
	x, err := th.Call(function, rows.Value())
	if err == nil && x.Table() == nil {
		err = fmt.Errorf("%s must return a table, but returned %s", function.FuncName(), value.Describe(x))
	}
	return x.Table(), err
}

func transDS(c *interp.Call) (value.Value, error) {
	items := slices.Clone(c.Vector(0).Values())
	for i, item := range items {
		source, ok := value.As[interp.Relation](item)
		if !ok || !c.Arg(0).IsTuple() {
			return value.Null(), c.BadArg(0, "a tuple of data sources")
		}
		items[i] = value.NewObject(&transformedSource{source, c.Func(1)})
	}
	c.Vector(0).Replace(value.Tuple(items...))
	return c.Arg(0), nil
}

func mapReduce(c *interp.Call) (result value.Value, err error) {
	sources, mapper, workerCount := c.Vector(0).Values(), c.Func(1), 1
	if slices.ContainsFunc(sources, func(x value.Value) bool { return !interp.IsTable(x) }) {
		return result, c.BadArg(0, "a tuple of data sources")
	}
	if c.BoolOr(4, true) && c.Graph == nil {
		workerCount = runtime.GOMAXPROCS(0)
	}
	if workerCount > 1 {
		prepared, release := c.PrepareParallel(mapper)
		defer release()
		if prepared == nil {
			workerCount = 1
		} else {
			mapper = prepared
		}
	}
	// Sources are mapped in batches, so that reduced results need not all be in memory at once.
	var results []value.Value
	for batch := range slices.Chunk(sources, workerCount) {
		mapped, seed := make([]value.Value, len(batch)), c.Rand().Uint64()
		c.Abort(c.Thread.RunParallel(len(batch), func(th *interp.Thread, i int) error {
			if len(batch) > 1 {
				th.Seed(seed + uint64(i))
			}
			rows, err := th.Snapshot(batch[i])
			if err == nil {
				mapped[i], err = th.Call(mapper, rows.Value())
			}
			return err
		}))
		for _, x := range mapped {
			if results = append(results, value.Keep(x)); c.Has(2) && len(results) == 2 {
				x, err = c.Call(c.Func(2), results...)
				c.Abort(err)
				results = append(results[:0], x)
			}
		}
	}
	if result = value.Tuple(results...).Value(); c.Has(2) {
		result = append(results, value.Null())[0]
	}
	if c.Has(3) {
		return c.Call(c.Func(3), result)
	}
	return result, nil
}
