package collections

import (
	"errors"
	"fmt"
	"slices"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

func searchBuiltins() []interp.Builtin {
	return []interp.Builtin{
		{Name: "in", Operator: "in", Params: "X, Y", Doc: "Whether each element of X is among the elements or keys of Y.", Fn: newBinaryBuiltin(newMembershipTest(true)),
			Traits: interp.LooksAhead | interp.TestsMembership, Returns: func(c *types.Call) types.Type { return lookupType(c.Arg(1), c.Arg(0), value.Bool) }, Classify: interp.ClassifyLookup(1)},
		{Name: "notIn", Params: "X, Y", Doc: "Whether each element of X is not among the elements or keys of Y.", Fn: newBinaryBuiltin(newMembershipTest(false)),
			Traits: interp.LooksAhead | interp.TestsMembership, Returns: func(c *types.Call) types.Type { return lookupType(c.Arg(1), c.Arg(0), value.Bool) }, Classify: interp.ClassifyLookup(1)},
		{Name: "find", Params: "X, Y", Doc: "The first index in X of each element of Y, or -1; for a dictionary X, the value of each key in Y.", Fn: find,
			Traits: interp.LooksAhead, Returns: findType, Classify: interp.ClassifyLookup(0)},
		{Name: "binsrch", Params: "X, Y", Doc: "The first index in sorted X of each element of Y, or -1.", Fn: searchSorted(findExactIndexes),
			Traits: interp.LooksAhead, Returns: sortedSearchType, Classify: interp.ClassifyLookup(0)},
		{Name: "asof", Params: "X, Y", Doc: "For each element of Y, the last index in sorted X whose value is not greater, or -1.", Fn: searchSorted(findAsofIndexes),
			Traits: interp.LooksAhead, Returns: sortedSearchType, Classify: interp.ClassifyLookup(0)},
		{Name: "lowerBound", Params: "X, Y", Doc: "For each element of Y, the first index in sorted X whose value is not less.", Fn: searchSorted(findLowerBounds),
			Traits: interp.LooksAhead, Returns: sortedSearchType, Classify: interp.ClassifyLookup(0)},
		{Name: "conditionalFilter", Params: "X, condition, filterMap", Doc: "Whether each element of X is among the values, or within the pair, that filterMap gives for its condition.", Fn: conditionalFilter,
			Traits: interp.LooksAhead, Returns: types.Map2Result(value.Bool), Classify: interp.ClassifyLookup(2)},
	}
}

// linearSearch returns the first index of x in v. ok is false unless x has v's type and that type has a fast path.
func linearSearch(v *value.Vector, x value.Value) (index int, ok bool) {
	t := v.Type()
	if x.IsNull() || x.Tag() != value.Tag(t) && (t != value.Symbol || x.Tag() != value.Tag(value.String)) {
		return -1, false
	}
	switch t.Storage() {
	case value.StoreInt32:
		return slices.Index(value.Data[int32](v), int32(x.RawLong())), true
	case value.StoreInt64:
		return slices.Index(value.Data[int64](v), x.RawLong()), true
	case value.StoreFloat64:
		return slices.Index(value.Data[float64](v), x.RawDouble()), true
	case value.StoreString:
		return slices.Index(value.Data[string](v), x.Text()), true
	case value.StoreSymbol:
		return slices.Index(value.Data[int32](v), v.Symbols().Find(x.Text())), true
	default:
		return -1, false
	}
}

// searchType returns the type in which searchKeys are compared with candidates.
func searchType(candidates, searchKeys value.Type) (value.Type, error) {
	switch {
	case candidates == searchKeys || searchKeys == value.Void || candidates.IsText() && searchKeys.IsText():
		return candidates, nil
	case candidates.Storage() == value.StoreValue || searchKeys.Storage() == value.StoreValue:
		return value.Any, nil
	case candidates == value.Void:
		return searchKeys, nil
	case candidates.IsInteger() && searchKeys.IsFloating():
		// DolphinDB rounds a float that is looked up among integers.
		return value.Long, nil
	}
	if t, ok := value.CommonType(candidates, searchKeys); ok {
		return t, nil
	}
	return candidates, fmt.Errorf("cannot search for %s among %s", searchKeys, candidates)
}

func castSearchKeys(v *value.Vector, t value.Type) (*value.Vector, error) {
	if v.Type().IsText() && t.IsText() {
		return v, nil
	}
	if t == value.Any {
		return value.Of(t, v.Values()), nil
	}
	return value.CastVector(v, t)
}

// findIndexes returns the first index in candidates of each element of searchKeys, or -1.
func findIndexes(candidates, searchKeys *value.Vector) ([]int32, error) {
	if candidates.Type() == value.Any && candidates.Len() > 0 {
		candidates = value.Pack(candidates.Values())
	}
	if candidates.Len() == 0 {
		return slices.Repeat([]int32{-1}, searchKeys.Len()), nil
	}
	t, err := searchType(candidates.Type(), searchKeys.Type())
	if err != nil {
		return nil, err
	}
	if candidates, err = castSearchKeys(candidates, t); err != nil {
		return nil, err
	}
	if searchKeys, err = castSearchKeys(searchKeys, t); err != nil {
		return nil, err
	}
	if searchKeys.Len() == 1 {
		if index, ok := linearSearch(candidates, searchKeys.At(0)); ok {
			return []int32{int32(index)}, nil
		}
	}
	return kernel.FindAll(candidates, searchKeys), nil
}

// findKeyedRows returns the row index in keyed table t of each of searchKeys.
func findKeyedRows(t *value.Table, key value.Key, searchKeys value.Value) ([]int32, error) {
	schema := value.Schema{Names: key.Columns}
	for _, name := range key.Columns {
		schema.Types = append(schema.Types, t.Column(name).Type())
	}
	rows, err := value.RowsFor(schema, searchKeys)
	if err == nil {
		rows, err = schema.Conform(rows, value.CoerceVector)
	}
	if err != nil {
		return nil, fmt.Errorf("the keys do not match the key columns: %w", err)
	}
	return t.FindRows(rows.Columns()), nil
}

// lookUpIndexes returns toResult(indexes in candidates), in the shape of searchKeys.
func lookUpIndexes(candidates, searchKeys value.Value, toResult func([]int32) *value.Vector) (value.Value, error) {
	var candidateVector *value.Vector
	switch t := candidates.Table(); {
	case candidates.Dict() != nil:
		candidateVector = candidates.Dict().Keys()
	case t == nil:
		candidateVector = value.AsVector(candidates)
	default:
		key, keyed := t.Key()
		if keyed && (len(key.Columns) > 1 || searchKeys.IsTuple() || searchKeys.Table() != nil) {
			return lookUpKeyedRows(t, key, searchKeys, toResult)
		} else if keyed {
			candidateVector = t.Column(key.Columns[0])
			if searchKeys.Type() == candidateVector.Type() && searchKeys.Dict() == nil && searchKeys.Matrix() == nil || searchKeys.Tag() == value.Tag(value.String) {
				return lookUpKeyedRows(t, key, searchKeys, toResult)
			}
		} else if len(t.Names()) == 1 {
			candidateVector = t.Columns()[0]
		} else {
			return candidates, errors.New("the searched table must be keyed or have one column")
		}
	}
	if searchKeys.Set() != nil {
		searchKeys = searchKeys.Set().Keys().Value()
	}
	if searchKeys.Object() != nil {
		index := slices.IndexFunc(candidateVector.Values(), func(item value.Value) bool { return value.Equal(item, searchKeys) })
		return toResult([]int32{int32(index)}).At(0), nil
	}
	return kernel.Map(searchKeys, func(v *value.Vector) (*value.Vector, error) {
		indexes, err := findIndexes(candidateVector, v)
		return toResult(indexes), err
	})
}

func lookUpKeyedRows(t *value.Table, key value.Key, searchKeys value.Value, toResult func([]int32) *value.Vector) (value.Value, error) {
	rows, err := findKeyedRows(t, key, searchKeys)
	if err != nil {
		return searchKeys, err
	}
	scalars := searchKeys.IsScalar() || searchKeys.IsTuple() && searchKeys.Len() > 0 && searchKeys.Vector().At(0).IsScalar()
	if scalars && len(rows) == 1 {
		return toResult(rows).At(0), nil
	}
	return toResult(rows).Value(), nil
}

// containsScalar reports whether candidates contains x, without allocating. ok is false if the general search is needed.
func containsScalar(candidates, x value.Value) (found, ok bool) {
	var t value.Type
	switch candidates.Tag() {
	case value.TagVector:
		index, ok := linearSearch(candidates.Vector(), x)
		return index >= 0, ok
	case value.TagSet:
		t, found = candidates.Set().Type(), candidates.Set().Has(x)
	case value.TagDict:
		t = candidates.Dict().KeyType()
		_, found = candidates.Dict().Lookup(x)
	default:
		return false, candidates.IsVoid() && !x.IsNull()
	}
	return found, x.Type() == t || x.Type().IsText() && t.IsText() || x.Type().IsInteger() && t == value.Long
}

func newMembershipTest(matchFound bool) binaryFunc {
	toResult := func(indexes []int32) *value.Vector {
		return value.OfBools(len(indexes), func(i int) bool { return indexes[i] >= 0 == matchFound })
	}
	return func(x, candidates value.Value) (value.Value, error) {
		if x.IsScalar() {
			if found, ok := containsScalar(candidates, x); ok {
				return value.NewBool(found == matchFound), nil
			}
		}
		// Hash lookups of a few elements avoid a pass over all keys.
		if hashed := candidates.Dict() != nil || candidates.Set() != nil; hashed && x.Tag() == value.TagVector && x.Len() > 0 && x.Len() < candidates.Len() {
			if _, ok := containsScalar(candidates, x.Vector().At(0)); ok && x.Type().Storage() != value.StoreValue {
				return value.OfBools(x.Len(), func(i int) bool {
					found, _ := containsScalar(candidates, x.Vector().At(i))
					return found == matchFound
				}).Value(), nil
			}
		}
		return lookUpIndexes(candidates, x, toResult)
	}
}

func find(c *interp.Call) (value.Value, error) {
	candidates, searchKeys := c.Arg(0), c.Arg(1)
	if candidates.Dict() != nil {
		return kernel.Index(candidates, searchKeys)
	}
	if v := candidates.Vector(); v != nil && searchKeys.IsScalar() {
		if index, ok := linearSearch(v, searchKeys); ok {
			return value.NewInt(index), nil
		}
	}
	return lookUpIndexes(candidates, searchKeys, newIntVector)
}

func conditionalFilter(c *interp.Call) (value.Value, error) {
	filters := c.Dict(2)
	isInRange, isMember := newRangeTest(kernel.Ge, kernel.And, kernel.Le), newMembershipTest(true)
	return kernel.Map2(c.Arg(0), c.Arg(1), func(v, conditions *value.Vector) (*value.Vector, error) {
		v, conditions = broadcast(v, conditions), broadcast(conditions, v)
		out := value.Zeros(value.Bool, v.Len())
		keys, groups := groupRows(conditions)
		for id, rows := range groups {
			allowed, found := filters.Lookup(keys.At(id))
			if !found {
				continue
			}
			filter := isMember
			if allowed.Tag() == value.TagPair {
				filter = isInRange
			}
			result, err := filter(v.Take(rows).Value(), allowed)
			if err == nil {
				err = out.Scatter(rows, result.Vector())
			}
			if err != nil {
				return nil, err
			}
		}
		return out, nil
	})
}
