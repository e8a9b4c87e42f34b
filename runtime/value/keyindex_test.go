package value_test

import (
	"testing"

	"github.com/dosh-db/dosh/runtime/value"
)

// A dictionary or set that is built from a column must be readable by scalar lookups.
func TestScalarLookupFindsBulkInsertedKeys(t *testing.T) {
	for _, typ := range []value.Type{value.Bool, value.Char, value.Short, value.Int, value.Long, value.Date, value.Float, value.Double, value.String, value.Symbol} {
		for _, n := range []int{3, 300, 80_000} {
			keys, err := value.CastVector(value.Of(value.Int, value.RowRange(0, n)), typ)
			if err != nil {
				t.Fatal(err)
			}
			keys.Resize(n + 1)
			set := value.SetOf(keys)
			dict, err := value.DictOf(keys, keys)
			if err != nil {
				t.Fatal(err)
			}
			copied := dict.Copy()
			for _, key := range keys.Values() {
				actual, found := dict.Lookup(key)
				if _, inCopy := copied.Lookup(key); !found || !inCopy || !set.Has(key) || value.Compare(actual, key) != 0 {
					t.Fatalf("%s %v was not found among %d keys", typ, key, n)
				}
			}
		}
	}
}
