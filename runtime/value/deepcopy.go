package value

import (
	"fmt"
	"slices"
	"unsafe"
)

// DeepCopy returns a value that shares no mutable container with x. Aliases and
// cycles within x are preserved. Objects, such as functions and handles, are not copied.
func DeepCopy(x Value) (Value, error) {
	if x.IsScalar() {
		return x, nil
	}
	var c deepCopier
	out := c.copyValue(x)
	return out, c.err
}

// DeepCopyCells returns rows with a DeepCopy of each cell of their ANY and
// array vector columns. It returns rows itself if there is no such column.
func DeepCopyCells(rows *Table) (*Table, error) {
	var columns []*Vector
	for i, column := range rows.columns {
		if column.typ.Storage() != StoreValue {
			continue
		}
		if columns == nil {
			columns = slices.Clone(rows.columns)
		}
		var c deepCopier
		columns[i] = mapCells(column, func(cell Value) Value {
			c.copies = nil // cells do not alias each other
			return c.copyValue(cell)
		})
		if c.err != nil {
			return nil, fmt.Errorf("column %s: %w", rows.names[i], c.err)
		}
	}
	if columns == nil {
		return rows, nil
	}
	return TableOf(rows.names, columns), nil
}

func mapCells(v *Vector, convert func(Value) Value) *Vector {
	out := v.Copy()
	out.unshare()
	cells := Data[Value](out)
	for i, cell := range cells {
		cells[i] = convert(cell)
	}
	return out
}

type deepCopier struct {
	copies map[unsafe.Pointer]Value // by the address of the original
	depth  int
	err    error
}

func (c *deepCopier) copyValue(x Value) Value {
	switch elements := x.Elements(); {
	case x.IsScalar() || x.IsUnset() || x.Object() != nil || c.err != nil:
		return x
	case elements != nil && elements.typ.Storage() != StoreValue:
		return Keep(x.WithElements(elements.Copy()))
	case c.depth >= MaxDepth:
		c.err = ErrNesting
		return x
	}
	if out, ok := c.copies[x.ptr]; ok {
		return Keep(out)
	}
	c.depth++
	defer func() { c.depth-- }()
	switch {
	case x.Set() != nil:
		return c.register(x, x.Set().Copy().Value())
	case x.Dict() != nil:
		return c.copyDict(x.Dict())
	case x.Table() != nil:
		return c.copyTable(x.Table())
	default:
		return c.register(x, Keep(x.WithElements(mapCells(x.Elements(), c.copyValue))))
	}
}

// register is called before a dictionary's or table's cells are copied, since one may refer back to it.
func (c *deepCopier) register(original, out Value) Value {
	if c.copies == nil {
		c.copies = map[unsafe.Pointer]Value{}
	}
	c.copies[original.ptr] = out
	return out
}

func (c *deepCopier) copyDict(d *Dict) Value {
	out := d.Copy()
	c.register(d.Value(), out.Value())
	if out.values.typ.Storage() == StoreValue {
		out.values = mapCells(out.values, c.copyValue)
	}
	if d.Synchronized() {
		out.Synchronize()
	}
	return out.Value()
}

func (c *deepCopier) copyTable(t *Table) Value {
	out := t.Snapshot()
	if key, ok := t.Key(); ok {
		if out, c.err = out.Keyed(key); c.err != nil {
			return t.Value()
		}
	}
	c.register(t.Value(), out.Value())
	for i, column := range out.columns {
		if column.typ.Storage() == StoreValue {
			out.columns[i] = mapCells(column, c.copyValue).Keep()
		}
	}
	return out.Value()
}
