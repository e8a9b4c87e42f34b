package value_test

import (
	"testing"

	"github.com/dosh-db/dosh/runtime/value"
)

func TestStoreElementCopiesOnlyAnExposedVector(t *testing.T) {
	d, key := value.Record([]string{"v"}, []value.Value{value.Zeros(value.Long, 3).Value()}), value.NewString("v")
	d.Synchronize()
	storeElement := func(n int64) value.Value {
		if !d.StoreElement(key, 0, value.NewLong(n)) {
			t.Fatalf("%d was not stored", n)
		}
		entry, _ := d.GetPrivate(key)
		return entry
	}
	if first, second := storeElement(1), storeElement(2); !value.Same(first, second) {
		t.Error("a private vector was copied")
	}
	for name, read := range map[string]func() value.Value{
		"Get":    func() value.Value { x, _ := d.Get(key); return x },
		"Lookup": func() value.Value { x, _ := d.Lookup(key); return x },
		"Values": func() value.Value { return d.Values().At(0) },
	} {
		storeElement(3)
		exposed := read()
		if storeElement(4); exposed.Vector().At(0).Long() != 3 {
			t.Errorf("a store changed the result of %s to %v", name, exposed)
		}
	}
}
