package value

import (
	"bytes"
	"iter"
	"slices"
)

// Baseline detects whether anything that some values can reach has been mutated
// since it was taken. It holds lazy copies, so an unchanged column costs no
// memory and is compared by its address. Writes need no bookkeeping.
type Baseline struct {
	roots      []Value
	containers []containerCopy
}

// containerCopy is the shallow content of a value that has an identity.
type containerCopy struct {
	container Value
	names     []string
	columns   []*Vector
}

// NewBaseline records all that roots can reach.
func NewBaseline(roots []Value) *Baseline {
	b := &Baseline{roots: slices.Clone(roots)}
	for x := range Reachable(roots) {
		names, columns := getShallowContent(x)
		copies := make([]*Vector, len(columns))
		for i, column := range columns {
			copies[i] = column.Copy()
		}
		b.containers = append(b.containers, containerCopy{x, names, copies})
	}
	return b
}

// Differs reports whether roots differ from the recorded ones, or reach a value that was mutated.
func (b *Baseline) Differs(roots []Value) bool {
	return !slices.EqualFunc(b.roots, roots, isSameMember) || slices.ContainsFunc(b.containers, func(recorded containerCopy) bool {
		names, columns := getShallowContent(recorded.container)
		return !slices.Equal(names, recorded.names) || !slices.EqualFunc(columns, recorded.columns, hasSameElements)
	})
}

// Overlaps reports whether any recorded value is an entry of heap.
func (b *Baseline) Overlaps(heap *HeapWriter) bool {
	return slices.ContainsFunc(b.containers, func(recorded containerCopy) bool { return heap.Contains(recorded.container) })
}

// Reachable yields, once each, the values with an identity that are among roots or inside them.
func Reachable(roots []Value) iter.Seq[Value] {
	return func(yield func(Value) bool) {
		var visited IdentityIndex
		enqueue := func(values []Value) {
			for _, x := range values {
				if HasIdentity(x) {
					visited.Add(x)
				}
			}
		}
		enqueue(roots)
		for i := 0; i < len(visited.values) && yield(visited.values[i]); i++ {
			_, columns := getShallowContent(visited.values[i])
			for _, column := range columns {
				if column.typ == Any {
					enqueue(Data[Value](column))
				}
			}
		}
	}
}

// getShallowContent returns the mutable content of x itself, as column names and vectors.
func getShallowContent(x Value) (names []string, columns []*Vector) {
	switch x.Form() {
	case FormScalar:
		composite, _ := As[Composite](x)
		var members []Value
		for _, member := range composite.Members() {
			members = append(members, member.Value)
		}
		return nil, []*Vector{Of(Any, members)}
	case FormMatrix:
		m := x.Matrix()
		layout := Of(Long, []int64{int64(m.Rows), int64(m.Cols), int64(m.Indexing), NewBool(m.RowLabels != nil).RawLong()})
		return nil, slices.DeleteFunc([]*Vector{layout, m.Cells, m.RowLabels, m.ColLabels}, func(v *Vector) bool { return v == nil })
	case FormDict:
		keys, values := x.Dict().Entries()
		return nil, []*Vector{keys, values}
	case FormTable:
		return x.Table().Names(), x.Table().Columns()
	default:
		return nil, []*Vector{AsVector(x)}
	}
}

// isSameMember is hasSameIdentity for any value. Each lookup boxes a builtin again, so builtins are compared by name.
func isSameMember(a, b Value) bool {
	return hasSameIdentity(a, b) || a.tag == b.tag && a.Object() != nil && !HasIdentity(a) && !HasIdentity(b) && a.Object().String() == b.Object().String()
}

func hasSameElements(a, b *Vector) bool {
	if a.typ != b.typ || a.Len() != b.Len() || a.symbols != b.symbols && a.Len() > 0 {
		return false
	}
	switch a.typ.Storage() {
	case StoreInt8:
		return hasSameBytes[int8](a, b)
	case StoreInt32, StoreSymbol:
		return hasSameBytes[int32](a, b)
	case StoreInt64:
		return hasSameBytes[int64](a, b)
	case StoreFloat64:
		return hasSameBytes[float64](a, b)
	case StoreWide:
		return hasSameBytes[Wide](a, b)
	case StoreString:
		return hasSameAddress[string](a, b) || slices.Equal(Data[string](a), Data[string](b))
	default:
		return hasSameAddress[Value](a, b) || slices.EqualFunc(Data[Value](a), Data[Value](b), isSameMember)
	}
}

func hasSameAddress[T Elem](a, b *Vector) bool {
	return a.Len() == 0 || &Data[T](a)[0] == &Data[T](b)[0]
}

func hasSameBytes[T Elem](a, b *Vector) bool {
	return hasSameAddress[T](a, b) || bytes.Equal(RawBytes(Data[T](a)), RawBytes(Data[T](b)))
}
