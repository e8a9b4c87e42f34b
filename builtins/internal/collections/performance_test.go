package collections_test

import (
	"io"
	"runtime"
	"sync"
	"testing"

	"github.com/dosh-db/dosh/internal/doshtest"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

func newThread(t *testing.T) *interp.Thread {
	t.Helper()
	return doshtest.NewHost(interp.Sandbox{MemoryLimit: 256 << 20}).NewSession(io.Discard).NewThread(t.Context())
}

func callBuiltin(t *testing.T, th *interp.Thread, name string, args ...value.Value) value.Value {
	t.Helper()
	result, err := th.CallNamed(name, args...)
	if err != nil {
		t.Error(err)
	}
	return result
}

func TestScalarCallsDoNotAllocate(t *testing.T) {
	th := newThread(t)
	one, half, key := value.NewInt(1), value.NewDouble(0.5), value.NewString("k")
	numbers := value.Of(value.Int, []int32{3, 1}).Value()
	record := value.Record([]string{"k"}, []value.Value{one}).Value()
	for name, args := range map[string][]value.Value{
		"isNull": {half}, "isValid": {key}, "size": {numbers}, "strlen": {key}, "strpos": {key, key},
		"nullFill": {value.NullOf(value.Double), one}, "iif": {value.NewBool(true), one, half},
		"in": {key, record}, "notIn": {one, numbers}, "find": {record, key}, "substr": {key, one},
	} {
		builtin := th.Session.Host.Registry.Lookup(name)
		c := &interp.Call{Thread: th, Args: args}
		if n := testing.AllocsPerRun(20, func() { _, _ = builtin.Fn(c) }); n > 0 {
			t.Errorf("%s allocates %v times", name, n)
		}
	}
}

// Each of these loops would copy the long vector on every iteration if a step lost the vector's spare capacity or its
// private storage.
func TestLoopsDoNotCopyVector(t *testing.T) {
	const length, iterations = 100_000, 200
	th, zero := newThread(t), value.NewInt(0)
	appendFn, _ := th.LookupFunction("append!")
	for name, iterate := range map[string]func(v, d value.Value){
		"stack": func(v, _ value.Value) { callBuiltin(t, th, "pop!", v); callBuiltin(t, th, "append!", v, zero) },
		"queue": func(v, _ value.Value) {
			callBuiltin(t, th, "removeHead!", v, value.NewInt(1))
			callBuiltin(t, th, "append!", v, zero)
		},
		"window": func(v, _ value.Value) {
			callBuiltin(t, th, "tail", v, value.NewInt(5))
			callBuiltin(t, th, "fill!", v, zero, zero)
		},
		"lists": func(_, d value.Value) {
			callBuiltin(t, th, "dictUpdate!", d, value.NewObject(appendFn), value.NewString("k"), zero)
		},
	} {
		v := value.Zeros(value.Long, length).Copy().Value()
		d := value.Record([]string{"k"}, []value.Value{value.Zeros(value.Long, length).Value()}).Value()
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		for range iterations {
			iterate(v, d)
		}
		runtime.ReadMemStats(&after)
		if copies := (after.TotalAlloc - before.TotalAlloc) / (8 * length); copies > 10 {
			t.Errorf("%s: %d iterations allocated as much as %d copies", name, iterations, copies)
		}
	}
}

func TestDictUpdateIsAtomicAcrossThreads(t *testing.T) {
	const threads, iterations = 4, 2000
	th, key := newThread(t), value.NewString("hits")
	counts := callBuiltin(t, th, "syncDict", value.String.Constant(), value.Long.Constant())
	add, _ := th.LookupFunction("add")
	var workers sync.WaitGroup
	for range threads {
		fork := th.Fork()
		workers.Go(func() {
			for range iterations {
				callBuiltin(t, fork, "dictUpdate!", counts, value.NewObject(add), key, value.NewInt(1))
			}
		})
	}
	workers.Wait()
	if actual := callBuiltin(t, th, "find", counts, key).Long(); actual != threads*iterations {
		t.Errorf("expected count %d, actual %d", threads*iterations, actual)
	}
}
