package classic

import (
	"errors"
	"fmt"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/value"
)

// NewColumnFilter returns a function that selects the rows whose filter column matches filter. t may be nil, which is an error.
func NewColumnFilter(t *Table, filter value.Value) (func(*interp.Thread, *value.Table) (*value.Table, error), error) {
	if t == nil || t.Settings().FilterColumn == "" {
		return nil, errors.New("the table has no filter column; set one with setStreamTableFilterColumn, or pass a function")
	}
	index := t.Schema().Index(t.Settings().FilterColumn)
	predicate, err := newColumnPredicate(filter, t.Schema().Types[index])
	return func(th *interp.Thread, rows *value.Table) (*value.Table, error) {
		mask, err := predicate(th, rows.Columns()[index])
		if err != nil {
			return nil, err
		}
		return selectRows(rows, mask), nil
	}, err
}

// ColumnPredicate returns 1 for each element that matches.
type ColumnPredicate func(*interp.Thread, *value.Vector) ([]int8, error)

func selectRows(rows *value.Table, mask []int8) *value.Table {
	if selected := value.TrueRows(mask); len(selected) < rows.Len() {
		return rows.Take(selected)
	}
	return rows
}

// newColumnPredicate accepts a vector of values, a half-open range, or (buckets, bucket or range of buckets).
func newColumnPredicate(filter value.Value, columnType value.Type) (ColumnPredicate, error) {
	switch {
	case filter.Form() == value.FormPair:
		return newRangePredicate(filter.Elements().At(0), filter.Elements().At(1), kernel.Lt), nil
	case filter.IsTuple() && filter.Len() == 2:
		bucketCount, buckets := filter.Vector().At(0), filter.Vector().At(1)
		matchBuckets := newRangePredicate(buckets, buckets, kernel.Le)
		if buckets.Form() == value.FormPair {
			matchBuckets = newRangePredicate(buckets.Elements().At(0), buckets.Elements().At(1), kernel.Lt)
		}
		return func(th *interp.Thread, v *value.Vector) ([]int8, error) {
			hashed, err := th.CallNamed("hashBucket", v.Value(), bucketCount)
			if err != nil {
				return nil, err
			}
			return matchBuckets(th, hashed.Vector())
		}, nil
	case filter.Vector() != nil && !filter.IsTuple() && filter.Type().IsText() == columnType.IsText():
		return NewSetPredicate(filter.Vector(), columnType)
	default:
		return nil, fmt.Errorf("must be a function, a vector or pair of %s values, or (buckets, bucket); got %s", columnType, value.Describe(filter))
	}
}

// NewSetPredicate matches the elements that are in members. The predicate is not safe for concurrent use.
func NewSetPredicate(members *value.Vector, columnType value.Type) (ColumnPredicate, error) {
	members, err := value.CoerceVector(members, columnType)
	if err != nil {
		return nil, err
	}
	index, ids := value.Group(members)
	return func(_ *interp.Thread, v *value.Vector) ([]int8, error) {
		ids = index.Find([]*value.Vector{v}, ids)
		return value.Data[int8](value.OfBools(len(ids), func(i int) bool { return ids[i] >= 0 })), nil
	}, nil
}

// newRangePredicate matches the elements x for which lower <= x and upperOp(x, upper).
func newRangePredicate(lower, upper value.Value, upperOp kernel.Op) ColumnPredicate {
	return func(_ *interp.Thread, v *value.Vector) ([]int8, error) {
		aboveLower, lowerErr := kernel.Binary(kernel.Ge, v.Value(), lower)
		belowUpper, upperErr := kernel.Binary(upperOp, v.Value(), upper)
		if err := errors.Join(lowerErr, upperErr); err != nil {
			return nil, err
		}
		mask := value.Data[int8](aboveLower.Vector())
		for i, matches := range value.Data[int8](belowUpper.Vector()) {
			mask[i] &= matches
		}
		return mask, nil
	}
}
