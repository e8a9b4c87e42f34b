package aggregates

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/kernel/aggregate"
	"github.com/dosh-db/dosh/runtime/value"
)

// Function declares a builtin by its kernel, which a direct call also runs.
type Function struct {
	Name, Params, Doc string
	// Columns is the number of leading parameters that are columns, and Optional names any others.
	Columns  int
	Optional []string
	Accepts  ColumnKind
	// Costly marks a series whose cost for each row is proportional to its window length.
	Costly bool
	// Traits are those of a series, in addition to its effect class.
	Traits interp.Trait
}

// binding is a Function with its kernel constructor.
type binding[K kernel.State] struct {
	Function
	params    func() []interp.Param
	newKernel func(*Args) K
}

func newBinding[K kernel.State](f Function, newKernel func(*Args) K) *binding[K] {
	f.Columns = max(f.Columns, 1)
	return &binding[K]{f, sync.OnceValue(func() []interp.Param { return (&interp.Builtin{Params: f.Params}).Signature() }), newKernel}
}

func (b *binding[K]) buildKernel(values []value.Value) (k K, columns []int, err error) {
	a := &Args{params: b.params(), values: values}
	built := b.newKernel(a)
	switch {
	case a.Backward && a.err == nil:
		return k, nil, kernel.ErrNotIncremental
	case a.err == nil:
		return built, a.columnArgs, nil
	}
	// A direct call may still accept a tuple, or a column where the kernel needs a constant.
	for i, x := range values {
		if x.IsTuple() || !x.IsScalar() && !slices.Contains(a.columnArgs, i) {
			return k, nil, kernel.ErrNotIncremental
		}
	}
	return k, nil, a.err
}

// maxColumns is the maximum number of columns that a kernel reads.
const maxColumns = 4

// kernelRunner runs a kernel over all of its input.
type kernelRunner[K kernel.State] func(k K, a *Args, input []*value.Vector) value.Value

// callByColumn creates and runs a kernel for each column of a call's arguments.
func (b *binding[K]) callByColumn(c *interp.Call, reduces bool, run kernelRunner[K]) (value.Value, error) {
	args := Args{params: b.params(), values: c.Args}
	indexes := make([]int, b.Columns, maxColumns)
	for i := range indexes {
		indexes[i] = i
	}
	for _, name := range b.Optional {
		if args.Has(name) {
			indexes = append(indexes, args.paramIndex(name))
		}
	}
	if !slices.ContainsFunc(indexes, func(index int) bool { return !isPlainVector(c.Args[index]) || c.Args[index].Len() != c.Args[0].Len() }) {
		return b.callOnVectors(c, c.Args, nil, run)
	}
	operands := make([]value.Value, len(indexes))
	for i, index := range indexes {
		operands[i] = c.Args[index]
	}
	return ColumnMapper{b.Accepts, reduces, func(columns []*value.Vector, labels *value.Vector) (value.Value, error) {
		values := c.Rest(0)
		for i, index := range indexes {
			values[index] = columns[i].Value()
		}
		return b.callOnVectors(c, values, labels, run)
	}}.Apply(operands...)
}

func isPlainVector(x value.Value) bool { return x.Tag() == value.TagVector && !x.IsTuple() }

// callOnVectors is callByColumn for arguments whose columns are vectors of equal length.
func (b *binding[K]) callOnVectors(c *interp.Call, values []value.Value, labels *value.Vector, run kernelRunner[K]) (value.Value, error) {
	// One allocation holds all three, which matters for short vectors.
	storage := &struct {
		Args
		indexes [maxColumns]int
		input   [maxColumns]*value.Vector
	}{Args: Args{Call: c, params: b.params(), values: values, labels: labels}}
	a, input := &storage.Args, storage.input[:0]
	a.columnArgs = storage.indexes[:0]
	k := b.newKernel(a)
	if a.err != nil {
		return value.Null(), a.err
	}
	for _, index := range a.columnArgs {
		if index == labelsColumn {
			input = append(input, labels)
		} else {
			input = append(input, values[index].Vector())
		}
	}
	return run(k, a, input), nil
}

// DeclareSeries declares the function as one that returns a value for each row.
func (f Function) DeclareSeries(newKernel func(*Args) kernel.Series) interp.Builtin {
	b := newBinding(f, newKernel)
	return interp.Builtin{Name: f.Name, Params: f.Params, Doc: f.Doc, Series: b.buildKernel,
		Traits: interp.Sequential | f.Traits, Classify: b.classifySeries, Returns: b.seriesType, Fn: func(c *interp.Call) (value.Value, error) {
			return b.callByColumn(c, false, func(k kernel.Series, a *Args, input []*value.Vector) value.Value {
				switch {
				case a.Backward:
					return reverseVector(k.Step(kernel.Single(), []*value.Vector{reverseVector(input[0])})).Value()
				case f.Costly:
					return aggregate.StepInChunks(kernel.Single(), input, func(groups kernel.Groups, chunk []*value.Vector) *value.Vector {
						c.Abort(c.Interrupted())
						return k.Step(groups, chunk)
					}).Value()
				default:
					return k.Step(kernel.Single(), input).Value()
				}
			})
		}}
}

// reverseVector returns the elements of v in reverse order.
func reverseVector(v *value.Vector) *value.Vector {
	rows := value.RowRange(0, v.Len())
	slices.Reverse(rows)
	return v.Take(rows)
}

// DeclareAggregate declares the function as one that returns one value for a column. An array vector is reduced over
// all its elements, and a tuple of vectors elementwise.
func (f Function) DeclareAggregate(newKernel func(*Args) kernel.Aggregate) interp.Builtin {
	b := newBinding(f, func(a *Args) kernel.Aggregate {
		t := a.argAt(0).Type()
		if !t.IsArray() || f.Columns > 1 || f.Accepts == AnyColumn {
			return newKernel(a)
		}
		originalArgs := a.values
		a.values = append([]value.Value{value.NewVector(t.Elem(), 0).Value()}, originalArgs[1:]...)
		k := aggregate.Flattened(newKernel(a))
		a.values = originalArgs
		return k
	})
	var cache atomic.Pointer[cachedKernel]
	return interp.Builtin{Name: f.Name, Params: f.Params, Doc: f.Doc, Aggregate: b.buildKernel,
		Traits: interp.Reduces, Returns: b.aggregateType, Fn: func(c *interp.Call) (value.Value, error) {
			if len(c.Args) == 1 && isPlainVector(c.Args[0]) {
				if result, ok := reduceWithCachedKernel(&cache, b.buildKernel, c.Args); ok {
					return result, nil
				}
			}
			if x := c.Arg(0); b.Columns == 1 && x.IsTuple() && (ColumnMapper{Accepts: f.Accepts}).countColumns(x) >= 0 {
				return reduceAcrossItems(b.buildKernel, c.Rest(0))
			}
			return b.callByColumn(c, true, func(k kernel.Aggregate, _ *Args, input []*value.Vector) value.Value { return reduceColumns(k, input) })
		}}
}

// cachedKernel is the kernel of a call on one vector. Creating one costs more than reducing a short vector, and
// functions that run for each row or group make many such calls.
type cachedKernel struct {
	kernel.Aggregate
	inputType value.Type
	columns   [1]*value.Vector
	groupIDs  [1]int32
}

func reduceWithCachedKernel(cache *atomic.Pointer[cachedKernel], factory kernel.Factory[kernel.Aggregate], args []value.Value) (value.Value, bool) {
	k, x := cache.Swap(nil), args[0].Vector()
	if k == nil || k.inputType != x.Type() {
		built, _, err := factory(args)
		if err != nil {
			return value.Null(), false
		}
		k = &cachedKernel{Aggregate: built, inputType: x.Type()}
	}
	k.columns[0] = x
	k.Add(kernel.Single(), k.columns[:])
	result := k.Results(k.groupIDs[:]).At(0)
	k.columns[0] = nil
	k.Reset(k.groupIDs[:])
	cache.Store(k)
	return result, true
}

// reduceAcrossItems aggregates a tuple of vectors or matrices elementwise, and a columnar tuple over all elements.
func reduceAcrossItems(factory kernel.Factory[kernel.Aggregate], args []value.Value) (value.Value, error) {
	tuple := args[0].Vector()
	items := tuple.Values()
	shape, t := items[slices.IndexFunc(items, isNonScalar)], value.Void
	for _, item := range items {
		var ok bool
		if t, ok = value.CommonType(t, item.Type()); !ok || t.Storage() == value.StoreValue || item.Form() > value.FormMatrix {
			return item, errors.New("the items of a tuple must be vectors or matrices of compatible types")
		}
		if !tuple.Columnar() && !item.IsScalar() && item.Len() != shape.Len() {
			return item, fmt.Errorf("the items of the tuple differ in length: %d and %d", shape.Len(), item.Len())
		}
	}
	args[0] = value.NewVector(t, 0).Value()
	k, _, err := factory(args)
	if err != nil {
		return shape, err
	}
	groups := kernel.Groups{IDs: value.RowRange(0, shape.Len()), Count: shape.Len()}
	if tuple.Columnar() {
		groups = kernel.Single()
	}
	for _, item := range items {
		column := value.AsVector(item)
		if item.IsScalar() {
			column = value.Repeat(item, groups.Count)
		}
		if column, err = value.CastVector(column, t); err != nil {
			return item, err
		}
		k.Add(groups, []*value.Vector{column})
	}
	if tuple.Columnar() {
		return k.Results([]int32{0}).At(0), nil
	}
	return shape.WithElements(k.Results(groups.IDs)), nil
}
