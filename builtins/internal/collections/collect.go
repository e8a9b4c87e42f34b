package collections

import (
	"errors"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/value"
)

func collectorBuiltins() []interp.Builtin {
	declare := func(name, doc string, columnType func(value.Type) value.Type, columnar bool) interp.Builtin {
		return interp.Builtin{
			Name: name, Params: "X", Doc: doc, Traits: interp.Reduces, Returns: elementsType,
			Fn: func(c *interp.Call) (value.Value, error) {
				if m := c.Arg(0).Matrix(); m != nil {
					return m.Cells.Copy().Value(), nil
				}
				return c.Vector(0).Copy().Value(), nil
			},
			Aggregate: func(args []value.Value) (kernel.Aggregate, []int, error) {
				if len(args) != 1 {
					return nil, nil, errors.New("expected exactly one column")
				}
				t := args[0].Type()
				return &collector{elementType: t, resultType: columnType(t), columnar: columnar}, []int{0}, nil
			},
		}
	}
	tupleType := func(value.Type) value.Type { return value.Any }
	return []interp.Builtin{
		declare("toArray", "The elements of X in each group, as one row of an array vector.", func(t value.Type) value.Type { return kernel.Ragged(t, nil).Type() }, true),
		declare("toTuple", "The elements of X in each group, as one element of a tuple.", tupleType, false),
		declare("toColumnarTuple", "The elements of X in each group, as one row of a columnar tuple.", tupleType, true),
	}
}

// collector is the aggregate that keeps every element of each group.
type collector struct {
	elementType, resultType value.Type
	columnar                bool
	groups                  []*value.Vector // nil for a group without rows
}

func (k *collector) Type() value.Type { return k.resultType }

func (k *collector) Add(groups kernel.Groups, columns []*value.Vector) {
	k.groups = append(k.groups, make([]*value.Vector, max(groups.Count-len(k.groups), 0))...)
	column := columns[0]
	for row := range column.Len() {
		id := int32(0)
		if groups.IDs != nil {
			id = groups.IDs[row]
		}
		if k.groups[id] == nil {
			k.groups[id] = column.Empty()
		}
		_ = k.groups[id].Push(column.At(row)) // the element has the vector's type
	}
}

func (k *collector) copyGroup(id int32) *value.Vector {
	if int(id) >= len(k.groups) || k.groups[id] == nil {
		return value.NewVector(k.elementType, 0)
	}
	return k.groups[id].Copy()
}

func (k *collector) Results(groups []int32) *value.Vector {
	rows := make([]value.Value, len(groups))
	for i, id := range groups {
		rows[i] = k.copyGroup(id).Value()
	}
	if k.resultType.IsArray() {
		return kernel.Ragged(k.elementType, rows)
	}
	out := value.Tuple(rows...)
	out.SetColumnar(k.columnar)
	return out
}

func (k *collector) Reset(groups []int32) {
	for _, id := range groups {
		if int(id) < len(k.groups) {
			k.groups[id] = nil
		}
	}
}

func (k *collector) Save(e *value.Encoder) {
	e.Int(len(k.groups))
	for id := range k.groups {
		e.Vector(k.copyGroup(int32(id)))
	}
}

func (k *collector) Load(d *value.Decoder) {
	k.groups = make([]*value.Vector, d.Count(1))
	for id := range k.groups {
		v := d.Vector()
		if !d.Require(d.Err() == nil && (v.Type() == k.elementType || v.Type().IsText() && k.elementType.IsText()), "the type of collected elements") {
			return
		}
		k.groups[id] = v
	}
}
