package value

import (
	"errors"
	"testing"
)

func TestDeepCopyKeepsCyclesAndSharesNothing(t *testing.T) {
	original := Record([]string{"n"}, []Value{NewInt(1)})
	original.Put("self", Tuple(original.Value()).Value())
	out, err := DeepCopy(original.Value())
	if err != nil {
		t.Fatal(err)
	}
	original.Put("n", NewInt(2))
	n, _ := out.Dict().Lookup(NewString("n"))
	self, _ := out.Dict().Lookup(NewString("self"))
	if n.Long() != 1 || !Same(self.Vector().At(0), out) {
		t.Errorf("expected n to be 1 and self to refer to the copy, actual n is %d", n.Long())
	}
}

func TestDeepCopyRejectsExcessiveNesting(t *testing.T) {
	nested := NewInt(1)
	for range MaxDepth + 1 {
		nested = Tuple(nested).Value()
	}
	if _, err := DeepCopy(nested); !errors.Is(err, ErrNesting) {
		t.Errorf("expected ErrNesting, actual %v", err)
	}
}
