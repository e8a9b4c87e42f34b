package value

import "slices"

// ElementBytes returns the memory that a vector of type t takes for each
// element, not counting what the element points to.
func (t Type) ElementBytes() int64 {
	return [...]int64{
		StoreValue: 24, StoreInt8: 1, StoreInt32: 4, StoreInt64: 8,
		StoreFloat64: 8, StoreString: 16, StoreSymbol: 4, StoreWide: 16,
	}[t.Storage()]
}

// Bytes estimates the memory that a value holds. It ignores containers nested more deeply than a table of tuples, so it
// terminates on a cycle.
func Bytes(x Value) int64 { return estimateBytes(x, 3) }

func estimateBytes(x Value, depth int) int64 {
	if t := x.Table(); t != nil {
		var total int64
		for _, column := range t.columns {
			total += estimateBytes(column.Value(), depth)
		}
		return total
	}
	if d := x.Dict(); d != nil {
		keys, values := d.Entries()
		return estimateBytes(keys.Value(), depth) + estimateBytes(values.Value(), depth)
	}
	if x.IsScalar() {
		return x.Type().ElementBytes() + int64(len(x.Text()))
	}
	v := AsVector(x)
	total := int64(v.Len()) * v.typ.ElementBytes()
	if storage := v.typ.Storage(); depth > 0 && (storage == StoreString || storage == StoreValue) {
		for i := range v.Len() {
			if item := v.At(i); item.IsScalar() {
				total += int64(len(item.Text()))
			} else {
				total += estimateBytes(item, depth-1)
			}
		}
	}
	return total
}

// CountElements returns how many elements x has at any depth. A shared vector is counted once per reference, as a
// calculation would copy it. Counting stops at limit.
func CountElements(x Value, limit int64) int64 {
	c := elementCounter{limit: limit}
	c.add(x, 0)
	return c.elements
}

// ExpandedBytes is CountElements in bytes, with the text of every string and 16 for each element.
func ExpandedBytes(x Value, limit int64) int64 {
	c := elementCounter{limit: limit, countsText: true}
	c.add(x, 0)
	return 16*c.elements + c.textBytes
}

type elementCounter struct {
	elements, textBytes, limit int64
	countsText                 bool
}

// add reports whether to continue. A value that is nested too deeply is rejected wherever it is used.
func (c *elementCounter) add(x Value, depth int) bool {
	switch {
	case depth > MaxDepth:
		return false
	case x.Table() != nil:
		return !slices.ContainsFunc(x.Table().columns, func(v *Vector) bool { return !c.add(v.Value(), depth+1) })
	case x.Dict() != nil:
		keys, values := x.Dict().Entries()
		return c.add(keys.Value(), depth+1) && c.add(values.Value(), depth+1)
	case x.Elements() == nil:
		c.elements, c.textBytes = c.elements+1, c.textBytes+int64(len(x.Text()))
	case x.Elements().typ.Storage() == StoreValue:
		c.elements++
		return !slices.ContainsFunc(x.Elements().Values(), func(item Value) bool { return !c.add(item, depth+1) })
	default:
		c.addFlat(x.Elements())
	}
	return c.elements < c.limit && (!c.countsText || 16*c.elements+c.textBytes < c.limit)
}

func (c *elementCounter) addFlat(v *Vector) {
	if c.elements += int64(v.Len()); !c.countsText {
		return
	}
	switch v.typ.Storage() {
	case StoreString:
		for _, text := range Data[string](v) {
			c.textBytes += int64(len(text))
		}
	case StoreSymbol:
		names := v.Symbols().Names()
		for _, code := range Data[int32](v) {
			c.textBytes += int64(len(names[code]))
		}
	default:
	}
}
