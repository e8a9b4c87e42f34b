package window

import (
	"math"

	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/kernel/aggregate"
	"github.com/dosh-db/dosh/runtime/value"
)

// Lag returns the element of a column of type t from steps rows earlier.
func Lag(t value.Type, steps int) kernel.Series {
	if steps == 0 {
		return newComposite(t, func(_ kernel.Groups, columns []*value.Vector) *value.Vector { return columns[0].Copy() })
	}
	switch t.Storage() {
	case value.StoreInt32:
		return newLag(t, steps, value.NullElem[int32](), value.Data[int32], value.Of[int32])
	case value.StoreInt64:
		return newLag(t, steps, value.NullElem[int64](), value.Data[int64], value.Of[int64])
	case value.StoreFloat64:
		return newLag(t, steps, null, value.Data[float64], value.Of[float64])
	case value.StoreInt8:
		return newLag(t, steps, value.NullElem[int8](), value.Data[int8], value.Of[int8])
	case value.StoreSymbol:
		return newSymbolLag(steps)
	default:
		return newLag(t, steps, value.Null(), (*value.Vector).Values, aggregate.FromItems[value.Value])
	}
}

// symbolDictionary is the dictionary of a kernel's symbol codes: that of its first input.
type symbolDictionary struct{ symbols *value.Symbols }

func (*symbolDictionary) Reset([]int32) {}

func (k *symbolDictionary) Save(e *value.Encoder) {
	if e.Bool(k.symbols != nil); k.symbols != nil {
		e.Texts(k.symbols.Names())
	}
}

func (k *symbolDictionary) Load(d *value.Decoder) {
	if k.symbols = nil; d.Bool() {
		k.symbols = value.NewSymbols()
		k.symbols.Codes(d.Texts())
	}
}

func newSymbolLag(steps int) kernel.Series {
	var dictionary symbolDictionary
	lag := newLag(value.Symbol, steps, 0, func(v *value.Vector) []int32 {
		if dictionary.symbols == nil {
			dictionary.symbols = v.Symbols()
		}
		return value.Data[int32](dictionary.symbols.Recode(v))
	}, func(_ value.Type, codes []int32) *value.Vector { return value.OfCodes(dictionary.symbols, codes) })
	return newComposite(value.Symbol, lag.Step, lag, &dictionary)
}

func newLag[T value.Elem](t value.Type, steps int, none T, read func(*value.Vector) []T, write func(value.Type, []T) *value.Vector) kernel.Series {
	r := &ringBuffers[T, int64]{size: int64(steps)}
	return newComposite(t, func(groups kernel.Groups, columns []*value.Vector) *value.Vector {
		xs := read(columns[0])
		cursors, out := r.growCursors(groups.Count), make([]T, len(xs))
		for i, id := range groups.RowIDs(len(xs))[:len(xs)] {
			c := &cursors[id]
			if c.index == c.end {
				if c.rows < r.size {
					r.wrapCursor(c)
				} else {
					c.index -= r.size
				}
			}
			slot := &r.slots[c.index]
			if out[i], *slot = *slot, xs[i]; c.rows < r.size {
				out[i] = none
			}
			c.index++
			c.rows++
		}
		return write(t, out)
	}, r)
}

// ApplyWithLag applies op to each element of a column of type t and the element from steps rows earlier.
func ApplyWithLag(op kernel.Op, t value.Type, steps int) (kernel.Series, error) {
	none := value.NewVector(t, 0).Value()
	result, err := kernel.Binary(op, none, none)
	if err != nil {
		return nil, err
	}
	lag := Lag(t, steps)
	return newComposite(result.Type(), func(groups kernel.Groups, columns []*value.Vector) *value.Vector {
		result, err := kernel.Binary(op, columns[0].Value(), lag.Step(groups, columns).Value())
		panicOnError(err)
		return result.Vector()
	}, lag), nil
}

// Changed returns whether each element of a column of type t differs from the previous one.
func Changed(t value.Type) (kernel.Series, error) {
	differs, err := ApplyWithLag(kernel.Ne, t, 1)
	if err != nil {
		return nil, err
	}
	return chainSeries(differs, newScan(value.Bool, func(started []int8, ids []int32, columns []*value.Vector) *value.Vector {
		out := value.Mutable[int8](columns[0])
		for i, id := range ids {
			out[i], started[id] = out[i]&started[id], 1
		}
		return columns[0]
	})), nil
}

// PreviousState returns the value before the current run of equal values, in a column of numbers or times of type t. A
// NULL ends a run and is not a state itself.
func PreviousState(t value.Type) kernel.Series {
	type state struct{ last, lastPresent, previous uint64 }
	return newScan(t, func(states []state, ids []int32, columns []*value.Vector) *value.Vector {
		keys := aggregate.Keys(columns[0])
		for i, key := range keys {
			s := &states[ids[i]]
			if key != s.last {
				s.last, s.previous = key, s.lastPresent
			}
			if key != 0 {
				s.lastPresent = key
			}
			keys[i] = s.previous
		}
		return aggregate.FromKeys(t, keys)
	})
}

// TrueRange returns the largest difference among a row's high, its low and the previous close.
func TrueRange() kernel.Series {
	lag := Lag(value.Double, 1)
	return newComposite(value.Double, func(groups kernel.Groups, columns []*value.Vector) *value.Vector {
		out := stepSeries(lag, groups, value.Of(value.Double, columns[2].Doubles()))
		highs, lows, ranges := columns[0].Doubles(), columns[1].Doubles(), value.Data[float64](out)
		for i, before := range ranges {
			high, low := highs[i], lows[i]
			if ranges[i] = null; high != null && low != null && before != null {
				ranges[i] = max(math.Abs(high-low), math.Abs(high-before), math.Abs(before-low))
			}
		}
		return out
	}, lag)
}

// FillRows fills an array vector of type t: a row that is only NULL from the previous row, and any other NULL from the
// last element at the same index.
func FillRows(t value.Type) kernel.Series {
	var lastRows, lastElements aggregate.States[value.Value]
	return newComposite(t, func(groups kernel.Groups, columns []*value.Vector) *value.Vector {
		rows, elements := lastRows.Grow(groups.Count), lastElements.Grow(groups.Count)
		out := make([]value.Value, columns[0].Len())
		for i, id := range groups.RowIDs(len(out)) {
			row := value.AsVector(columns[0].At(i))
			if empty := row.Len() == 0 || row.Len() == 1 && row.At(0).IsNull(); !empty || rows[id].IsVoid() {
				lastValues := row.Empty()
				if before := elements[id].Vector(); before != nil {
					lastValues = before.Copy()
				}
				lastValues.Resize(max(lastValues.Len(), row.Len()))
				for j, x := range row.Values() {
					if !x.IsNull() {
						panicOnError(lastValues.Set(j, x))
					}
				}
				elements[id], rows[id] = lastValues.Value(), value.Keep(lastValues.Slice(0, row.Len()).Value())
			}
			out[i] = rows[id]
		}
		return value.Of(t, out)
	}, &lastRows, &lastElements)
}

// Fill replaces each NULL in a column of type t by the last element before it,
// unless limit is positive and that is more rows back.
func Fill(t value.Type, limit int) kernel.Series {
	if !aggregate.HasExactKeys(t) || limit > 0 {
		return aggregate.RowSelector{Rank: aggregate.RankNonNull(value.Null()), Latest: true, MaxDistance: limit}.Element(t).Running()
	}
	return newScan(t, func(last []uint64, ids []int32, columns []*value.Vector) *value.Vector {
		keys := aggregate.Keys(columns[0])
		for i, key := range keys {
			if key == 0 {
				key = last[ids[i]]
			}
			keys[i], last[ids[i]] = key, key
		}
		return aggregate.FromKeys(t, keys)
	})
}
