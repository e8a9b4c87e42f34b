package value

import (
	"testing"

	"pgregory.net/rapid"
)

// noComposites is the CompositeDecoder of a heap that holds only containers.
type noComposites struct{}

func (noComposites) Allocate(int) Composite { return nil }

func (noComposites) Fill(*Decoder, int, Composite) error { return ErrMalformed }

// encodeWithHeap returns a message and a heap segment for each root.
func encodeWithHeap(roots []Value) (messages, segments [][]byte) {
	var heap HeapWriter
	for _, root := range roots {
		message, segment := Encoder{Heap: &heap}, Encoder{Heap: &heap}
		if message.Value(root); heap.HasPending() {
			segment.HeapSegment()
			segments = append(segments, segment.Bytes())
		}
		messages = append(messages, message.Bytes())
	}
	return messages, segments
}

// drawContainers returns dictionaries and tuples, each of its own index and then of references to any of them.
func drawContainers(t *rapid.T) (containers []Value, edges [][]int) {
	count := rapid.IntRange(1, 4*maxFillDepth).Draw(t, "count")
	for range count {
		if rapid.Bool().Draw(t, "is tuple") {
			containers = append(containers, Tuple().Value())
		} else {
			containers = append(containers, NewDict(Int, Any).Value())
		}
	}
	for i, container := range containers {
		// The edge to the next container makes a cycle that is longer than maxFillDepth.
		edges = append(edges, append(rapid.SliceOfN(rapid.IntRange(0, count-1), 0, 2).Draw(t, "edges"), (i+1)%count))
		members := []Value{NewInt(i)}
		for _, target := range edges[i] {
			members = append(members, containers[target])
		}
		if d := container.Dict(); d != nil {
			d.setEntries(Of(Int, RowRange(0, len(members))), Of(Any, members))
		} else {
			container.Vector().Replace(Of(Any, members))
		}
	}
	return containers, edges
}

func TestHeapPreservesIdentities(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		containers, edges := drawContainers(t)
		messages, segments := encodeWithHeap(containers)
		heap, err := NewHeapReader(segments, nil, noComposites{})
		if err != nil {
			t.Fatal(err)
		}
		decoded := make([]Value, len(messages))
		for i, message := range messages {
			d := heap.Decoder(message)
			if decoded[i] = d.Value(); d.Err() != nil {
				t.Fatal(d.Err())
			}
		}
		for i, container := range decoded {
			_, columns := getShallowContent(container)
			members := columns[len(columns)-1].Values()
			if len(members) != 1+len(edges[i]) || members[0].Long() != int64(i) {
				t.Fatalf("container %d has %d members, of which the first is %s", i, len(members), members[0])
			}
			for j, target := range edges[i] {
				if !Same(members[1+j], decoded[target]) {
					t.Fatalf("member %d of container %d is not container %d", 1+j, i, target)
				}
			}
		}
	})
}

func FuzzHeapReader(f *testing.F) {
	d := NewDict(String, Any)
	d.Put("self", d.Value())
	d.Put("table", TableOf([]string{"x"}, []*Vector{Tuple(NewPair(Of(Int, []int32{1, 2})), NewSet(Int).Value())}).Value())
	d.Put("matrix", NewMatrix(Of(Double, []float64{1, 2}), 1, 2).Value())
	messages, segments := encodeWithHeap([]Value{d.Value()})
	f.Add(messages[0], segments[0])
	f.Fuzz(func(_ *testing.T, message, segment []byte) {
		if heap, err := NewHeapReader([][]byte{segment}, nil, noComposites{}); err == nil {
			heap.Decoder(message).Value()
		}
	})
}

func TestBaselineDetectsMutations(t *testing.T) {
	type fixture struct {
		vector *Vector
		table  *Table
		set    *Set
		dict   *Dict
	}
	for name, c := range map[string]struct {
		change   func(fixture) error
		expected bool
	}{
		"nothing":        {func(fixture) error { return nil }, false},
		"equal element":  {func(f fixture) error { return f.vector.Set(0, NewInt(1)) }, false},
		"element":        {func(f fixture) error { return f.vector.Set(0, NewInt(9)) }, true},
		"pop, then push": {func(f fixture) error { f.vector.Resize(1); return f.vector.Push(NewInt(9)) }, true},
		"appended row":   {func(f fixture) error { return f.table.Append(f.table.Snapshot()) }, true},
		"column name":    {func(f fixture) error { return f.table.Rename([]string{"y"}) }, true},
		"set member":     {func(f fixture) error { return f.set.Add(NewInt(1)) }, true},
		"deleted key":    {func(f fixture) error { f.dict.Delete(NewString("set")); return nil }, true},
	} {
		t.Run(name, func(t *testing.T) {
			f := fixture{vector: Of(Int, []int32{1, 2}), table: TableOf([]string{"x"}, []*Vector{Of(String, []string{"a"})}), set: NewSet(Int)}
			f.dict = Record([]string{"vector", "table", "set"}, []Value{f.vector.Value(), Tuple(f.table.Value()).Value(), f.set.Value()})
			roots := []Value{f.dict.Value()}
			baseline := NewBaseline(roots)
			if err := c.change(f); err != nil {
				t.Fatal(err)
			}
			if actual := baseline.Differs(roots); actual != c.expected {
				t.Errorf("Differs: expected %t, actual %t", c.expected, actual)
			}
		})
	}
}
