package query

import (
	"slices"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/query/metric"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

// JoinRule returns the rule for the result type of the function that Join runs.
func JoinRule(kind interp.JoinKind) types.Rule {
	return func(c *types.Call) types.Type {
		left, right := c.Arg(0).WithRows(), c.Arg(1).WithRows()
		unknown := types.TableResult(c)
		if left.Form != types.Table || right.Form != types.Table || left.Items == nil || right.Items == nil {
			return unknown
		}
		// The frames have no rows. They only derive the result's column names as the join does.
		j := &join{kind: kind, left: newFrame(newEmptyTable(left), c.Label(0)), right: newFrame(newEmptyTable(right), c.Label(1))}
		if kind >= interp.WindowJoin {
			return inferWindowJoinType(c, j, left)
		}
		if kind != interp.CrossJoin && (!c.Arg(2).IsConst || c.Arg(3).IsPassed() && !c.Arg(3).IsConst || j.setKeys(c.Arg(2).Const, c.Arg(3).Const) != nil) {
			return unknown
		}
		switch kind {
		case interp.FullJoin, interp.PrefixJoin:
			j.keys = nil
		case interp.AsofJoin:
			j.keys = j.keys[:len(j.keys)-1]
		default:
		}
		joined, all := j.buildResult(nil, nil, j.keys), slices.Concat(left.Items, right.Items)
		var columns []types.Type
		for i := range joined.columns {
			if !joined.columns[i].hidden {
				columns = append(columns, all[i])
			}
		}
		return types.TableOf(joined.names(), columns)
	}
}

// inferWindowJoinType returns the columns of left and then one of unknown type for each aggregate.
func inferWindowJoinType(c *types.Call, j *join, left types.Type) types.Type {
	items, err := metric.FlattenItems(new(interp.Thread), c.Arg(3).Const) // the scopes of the items are not used
	if !c.Arg(3).IsConst || err != nil || len(j.right.columns) == 0 {
		return types.TableResult(c)
	}
	added, columns := &frame{}, slices.Clone(left.Items)
	for _, item := range items {
		for _, name := range getAggregateNames(item.Expr) {
			if name != "" {
				column := newComputedColumn(name, value.NewVector(value.Int, 0))
				column.table = j.right.columns[0].table
				added.columns, columns = append(added.columns, column), append(columns, types.VectorOf(types.Unknown))
			}
		}
	}
	return types.TableOf(concatColumns(j.left, added, "right").names(), columns)
}

// newEmptyTable returns a table without rows that has the column names of t.
func newEmptyTable(t types.Type) *value.Table {
	return value.Schema{Names: t.Names, Types: slices.Repeat([]value.Type{value.Int}, len(t.Names))}.Empty()
}

// ClassifyJoin returns the Classify of the function that Join runs. A join that returns
// each left row exactly once is elementwise unless the right table depends on the rows.
func ClassifyJoin(kind interp.JoinKind) func([]types.Type) interp.Trait {
	if kind == interp.LeftSemiJoin || kind >= interp.AsofJoin {
		return interp.ClassifyLookup(1)
	}
	return nil
}
