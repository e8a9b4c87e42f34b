package tables

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/query"
	"github.com/dosh-db/dosh/runtime/query/metric"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

func columnBuiltins() []interp.Builtin {
	return []interp.Builtin{
		{Name: "addColumn", Params: "table, colNames, colTypes", Fn: addColumn,
			Doc:    "Adds NULL-filled columns colNames of types colTypes to table.",
			Traits: interp.Mutates | interp.TakesHandles | interp.Silent, Returns: types.InPlace(addedColumnsType)},
		{Name: "dropColumns!", Aliases: []string{"drop!"}, Params: "table, colNames", Fn: dropColumns,
			Doc:    "Removes the columns colNames from table.",
			Traits: interp.Mutates | interp.TakesHandles, Returns: types.InPlace(droppedColumnsType)},
		{Name: "rename!", Params: "X, Y, [Z]", Fn: rename,
			Doc:    "Renames vector X or the columns of table X, or sets the row and column labels of matrix X.",
			Traits: interp.Mutates | interp.TakesHandles, Returns: types.InPlace(renamedType)},
		{Name: "reorderColumns!", Params: "table, reorderedColNames", Fn: reorderColumns,
			Doc:    "Moves the columns reorderedColNames to the front of table, in that order.",
			Traits: interp.Mutates | interp.TakesHandles, Returns: types.InPlace(reorderedType)},
		{Name: "replaceColumn!", Params: "table, colName, newCol", Fn: replaceColumn,
			Doc:    "Replaces the one or more columns colName of table with the vectors newCol, which may have other types. In a stored table, only converts the columns to those types.",
			Traits: interp.Mutates | interp.TakesHandles, Returns: types.InPlace(replacedColumnsType)},
		{Name: "update!", Params: "table, colNames, newValues, [filter]", Fn: update,
			Doc:    "Sets the columns colNames of table to newValues, which may be metacode, in the rows that match filter.",
			Traits: interp.Mutates | interp.TakesHandles, Returns: types.InPlace(updatedType)},
	}
}

func addColumn(c *interp.Call) (value.Value, error) {
	columns := value.Schema{Names: c.Texts(1), Types: c.Types(2)}
	if len(columns.Names) != len(columns.Types) {
		return value.Value{}, fmt.Errorf("colNames has %d elements, but colTypes has %d", len(columns.Names), len(columns.Types))
	}
	return c.Arg(0), query.AddColumns(c.Thread, c.Arg(0), columns)
}

func dropColumns(c *interp.Call) (value.Value, error) {
	return c.Arg(0), query.DropColumns(c.Thread, c.Arg(0), c.Texts(1))
}

func rename(c *interp.Call) (value.Value, error) {
	switch x := c.Arg(0); {
	case x.Matrix() != nil:
		return x, setMatrixLabels(c, x.Matrix())
	case x.Vector() != nil:
		c.RejectUnsupported(2)
		x.Vector().Rename(c.Text(1))
		return x, nil
	case c.Has(2):
		return x, query.RenameColumns(c.Thread, x, c.Texts(1), c.Texts(2))
	default:
		return x, query.RenameColumns(c.Thread, x, nil, c.Texts(1))
	}
}

func setMatrixLabels(c *interp.Call, m *value.Matrix) error {
	readLabels := func(i, expectedCount int, axisName string) *value.Vector {
		if !c.Has(i) {
			return nil
		}
		v := c.Vector(i)
		if v.Len() != expectedCount {
			c.Abort(fmt.Errorf("the matrix has %d %s, but there are %d labels", expectedCount, axisName, v.Len()))
		}
		for j := 1; j < expectedCount && m.Indexing != value.PlainMatrix; j++ {
			if value.Compare(v.At(j-1), v.At(j)) >= 0 {
				c.Abort(errors.New("the labels of an indexed matrix must be strictly ascending"))
			}
		}
		return v.Copy()
	}
	if len(c.Args) < 3 { // rename!(labels, ) labels the rows
		m.ColLabels = readLabels(1, m.Cols, "columns")
	} else {
		m.RowLabels, m.ColLabels = readLabels(1, m.Rows, "rows"), readLabels(2, m.Cols, "columns")
	}
	return nil
}

func reorderColumns(c *interp.Call) (value.Value, error) {
	leadingColumns := c.Texts(1)
	return c.Arg(0), c.Modify(c.Arg(0), func(t *value.Table) error {
		order, err := t.Schema().Indexes(leadingColumns...)
		if err != nil {
			return err
		}
		for i := range t.Names() {
			if !slices.Contains(order, i) {
				order = append(order, i)
			}
		}
		names := make([]string, len(order))
		for i, index := range order {
			names[i] = t.Names()[index]
		}
		return t.Reset(names, t.Pick(order))
	})
}

func replaceColumn(c *interp.Call) (value.Value, error) {
	names, values := c.Texts(1), []value.Value{c.Arg(2)}
	if !c.Arg(1).IsScalar() && c.Arg(2).IsTuple() {
		values = c.Vector(2).Values()
	}
	if len(values) != len(names) {
		return value.Value{}, c.BadArg(2, fmt.Sprintf("a tuple of %d vectors", len(names)))
	}
	// A stored table keeps its values, and takes only the new columns' types.
	stored, isStored := value.As[interface{ InMemory() bool }](c.Arg(0))
	return c.Arg(0), c.Modify(c.Arg(0), func(t *value.Table) error {
		indexes, err := t.Schema().Indexes(names...)
		if err != nil {
			return err
		}
		key, _ := t.Key()
		columns := slices.Clone(t.Columns())
		for i, index := range indexes {
			if slices.ContainsFunc(key.Columns, func(k string) bool { return strings.EqualFold(k, names[i]) }) {
				return fmt.Errorf("column %s is part of the table's key, and cannot be replaced", names[i])
			}
			if isStored && !stored.InMemory() {
				if columns[index], err = convertColumn(columns[index], values[i].Type()); err != nil {
					return fmt.Errorf("column %s: %w", names[i], err)
				}
				continue
			}
			if values[i].Form() != value.FormVector || values[i].Len() != t.Len() {
				return fmt.Errorf("the new column %s must be a vector of %d elements", names[i], t.Len())
			}
			columns[index] = values[i].Vector().Copy()
		}
		return t.Reset(t.Names(), columns)
	})
}

func convertColumn(v *value.Vector, t value.Type) (*value.Vector, error) {
	if t.IsText() {
		return value.CastVector(v, t)
	}
	return value.CoerceVector(v, t)
}

func update(c *interp.Call) (value.Value, error) {
	if !interp.IsTable(c.Arg(0)) {
		return value.Value{}, c.BadArg(0, "a table")
	}
	names, values := c.Texts(1), []value.Value{c.Arg(2)}
	a := query.NewCodeBuilder(c.Thread)
	var exprs []lang.Expr
	if items, err := metric.FlattenItems(c.Thread, c.Arg(2)); err == nil && len(items) == len(names) {
		exprs = a.AddItems(items)
	} else {
		if len(names) > 1 && c.Arg(2).Vector() != nil {
			values = c.Vector(2).Values()
		}
		for _, x := range values {
			exprs = append(exprs, a.AddValue(x))
		}
	}
	if len(exprs) != len(names) {
		return value.Value{}, fmt.Errorf("colNames has %d elements, but newValues has %d", len(names), len(exprs))
	}
	stmt := &lang.Update{Table: interp.Embed(c.Arg(0))}
	for i, name := range names {
		stmt.Set = append(stmt.Set, lang.ColumnAssignment{Column: &lang.Ident{Name: name}, Value: exprs[i]})
	}
	if items, err := metric.FlattenItems(c.Thread, c.Arg(3)); err == nil {
		stmt.Where = a.AddItems(items)
	} else if c.Has(3) {
		stmt.Where = []lang.Expr{a.AddValue(c.Arg(3))}
	}
	_, err := c.EvalCode(a.Build(stmt))
	return c.Arg(0), err
}
