package tables

import (
	"errors"
	"fmt"
	"slices"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/query"
	"github.com/dosh-db/dosh/runtime/query/metric"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

func rowBuiltins() []interp.Builtin {
	const upsertParams = "obj, newData, [ignoreNull=false], [keyColNames], [sortColumns]"
	return []interp.Builtin{
		{Name: "tableInsert", Params: "table, args...", Fn: tableInsert,
			Doc:    "Appends the rows in args to table, and returns the number of rows added.",
			Traits: interp.AppendsRows | interp.Mutates | interp.TakesHandles, Returns: insertRule(types.ScalarOf(value.Int))},
		{Name: "upsert!", Params: upsertParams, Fn: upsert,
			Doc:    "Updates the rows of obj whose keys are in newData, and appends the other rows of newData.",
			Traits: interp.Mutates | interp.TakesHandles, Returns: func(c *types.Call) types.Type { return c.Store(c.Arg(0).WithRows()) }},
		{Name: "tableUpsert", Params: upsertParams, Fn: tableUpsert,
			Doc:    "Like upsert!, but returns the pair of the numbers of rows inserted and updated.",
			Traits: interp.Mutates | interp.TakesHandles, Returns: insertRule(types.New(types.Pair, value.Long))},
		{Name: "sortBy!", Params: "table, sortColumns, [sortDirections]", Fn: sortBy,
			Doc:    "Sorts table in place by sortColumns, which are names or metacode; 0 in sortDirections is descending.",
			Traits: interp.Mutates | interp.TakesHandles, Returns: types.InPlace(types.RearrangedResult)},
		{Name: "sliceByKey", Params: "table, rowKeys, [colNames], [preserveOrder=false]", Fn: sliceByKey,
			Doc:    "The rows of a keyed or indexed table whose keys are in rowKeys.",
			Traits: interp.LooksAhead | interp.TakesHandles, Returns: keySliceType},
	}
}

func tableInsert(c *interp.Call) (value.Value, error) {
	target := c.Arg(0)
	if name := target.Text(); name != "" {
		var found bool
		if target, found = c.Resolve(name, c.Session); !found {
			return target, fmt.Errorf("there is no table %s", name)
		}
	}
	n, err := query.Insert(c.Thread, target, c.Rest(1)...)
	return value.NewInt(n), err
}

func upsert(c *interp.Call) (value.Value, error) {
	_, err := tableUpsert(c)
	return c.Arg(0), err
}

func tableUpsert(c *interp.Call) (value.Value, error) {
	u := query.Upsert{Rows: c.Table(1), IgnoreNull: c.BoolOr(2, false)}
	if c.Has(3) {
		u.Keys = c.Texts(3)
	}
	var inserted, updated int
	var err error
	if stored, ok := value.As[query.Upserter](c.Arg(0)); ok {
		if c.Has(4) {
			u.SortColumns = c.Texts(4)
		}
		inserted, updated, err = stored.Upsert(c.Thread, u)
	} else {
		c.RejectUnsupported(4)
		err = c.ModifyRows(c.Arg(0), nil, func(t *value.Table) (err error) {
			inserted, updated, err = u.Apply(t)
			return err
		})
	}
	return value.NewPair(value.Of(value.Long, []int64{int64(inserted), int64(updated)})), err
}

func sortBy(c *interp.Call) (value.Value, error) {
	a := query.NewCodeBuilder(c.Thread)
	var keys []lang.Expr
	if items, err := metric.FlattenItems(c.Thread, c.Arg(1)); err == nil {
		keys = a.AddItems(items)
	} else {
		for _, name := range c.Texts(1) {
			keys = append(keys, &lang.Ident{Name: name})
		}
	}
	orders, err := query.NewSortKeys(keys, c.Arg(2))
	if err != nil {
		return value.Value{}, fmt.Errorf("sortDirections %w", err)
	}
	return c.Arg(0), c.Modify(c.Arg(0), func(t *value.Table) error {
		sorted, err := c.EvalCode(a.Build(&lang.Select{Columns: []lang.Expr{&lang.Star{}}, From: interp.Embed(t.Value()), OrderBy: orders}))
		if err != nil {
			return err
		}
		return t.Reset(t.Names(), sorted.Table().Columns())
	})
}

func sliceByKey(c *interp.Call) (x value.Value, err error) {
	var names []string
	if c.Has(2) {
		names = c.Texts(2)
	}
	preserveOrder := c.BoolOr(3, false)
	err = c.ReadKeyed(c.Arg(0), c.Args[1:2], func(t *value.Table) error {
		rows, err := findRowsByKey(t, c.Arg(1))
		if err != nil {
			return err
		}
		if !preserveOrder {
			slices.Sort(rows)
		}
		if names == nil {
			x = t.Take(rows).Value()
			return nil
		}
		indexes, err := t.Schema().Indexes(names...)
		if err != nil {
			return err
		}
		columns := t.Pick(indexes)
		for i, v := range columns {
			columns[i] = v.Take(rows)
		}
		if c.Arg(2).IsScalar() {
			x = columns[0].Value()
			return nil
		}
		x, err = toTableResult(value.NewTable(names, columns))
		return err
	})
	return x, err
}

func findRowsByKey(t *value.Table, rowKeys value.Value) ([]int32, error) {
	key, isKeyed := t.Key()
	if !isKeyed {
		return nil, errors.New("the table must be a keyed or indexed table")
	}
	keyValues := []value.Value{rowKeys}
	if rowKeys.IsTuple() || len(key.Columns) > 1 && !key.Indexed && rowKeys.Vector() != nil {
		keyValues = rowKeys.Vector().Values()
	}
	if len(keyValues) == 0 || len(keyValues) > len(key.Columns) || len(keyValues) < len(key.Columns) && !key.Indexed {
		return nil, fmt.Errorf("the table has %d key columns, but rowKeys has values for %d", len(key.Columns), len(keyValues))
	}
	indexes, _ := t.Schema().Indexes(key.Columns[:len(keyValues)]...)
	schema := value.Schema{Names: key.Columns[:len(keyValues)]}
	for _, v := range t.Pick(indexes) {
		schema.Types = append(schema.Types, v.Type())
	}
	keys, err := value.RowsFor(schema, keyValues...)
	if err == nil {
		keys, err = schema.Conform(keys, value.CoerceVector)
	}
	if err != nil {
		return nil, err
	}
	if len(keyValues) == len(key.Columns) {
		return slices.DeleteFunc(t.FindRows(keys.Columns()), func(row int32) bool { return row < 0 }), nil
	}
	index, _ := value.Group(keys.Columns()...)
	ids := index.Find(t.Pick(indexes), nil)
	order := kernel.OrderBy(value.Of(value.Int, ids))
	return slices.DeleteFunc(order, func(row int32) bool { return ids[row] < 0 }), nil
}
