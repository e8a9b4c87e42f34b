package collections_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/dosh-db/dosh/builtins/internal/collections"
	"github.com/dosh-db/dosh/builtins/internal/text"
	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

// edgeCaseValues covers every form, with empty, null and extreme members.
const edgeCaseValues = `(NULL, 00i, true, 0, 1, 2, -3, 9223372036854775807, -9223372036854775807, 1.5, double("nan"), 'c', "", "a", "0.0", "%i", blob("b"),
	2024.01.01, 09:30m, 5s, decimal32(1.5, 1), decimal128(2, 3), uuid("5d212a78-cc48-e3b1-4235-b4d91473ee87"), INT, ANY, SYMBOL, INT[], DECIMAL64(2),
	add, append!, <a > 1>, 0:2, 3:1, 1:, :, 0.5:2.5, "a":"b", 1:"a", (), array(INT), array(STRING), array(DOUBLE[]), [NULL, NULL], [1], 1 2 3, 2 NULL 0,
	true NULL false, 0.5 NULL 1.0, [double("nan"), 1.0], "a" "" "b", symbol("a" "b" "a"), 2024.01.01 2024.01.02 NULL, decimal64(1 2 3, 2), 'a' 'b' 'c',
	(1, "a", 2.5), (1 2 3, 4 5 6), (0, 1), (1, (2, ())), ([1], [2.5, 3.5], NULL).setColumnarTuple!(false), [1 2, 3, 4 5].setColumnarTuple!(),
	array(INT[]).append!([1 2, NULL, 0 1 5]), array(BOOL[]).append!([true false, NULL, true true false]), 1..6 $ 3:2, (1..6 $ 3:2) > 2, (1..6 $ 3:2)[0:0],
	(1..6 $ 3:2)[0:0, ], set(1 2), set(array(STRING)), dict(1 2 3, 4 5 6), {"a": 1 2, "b": "x"}, dict(STRING, ANY), dict(1 2 3, true false true),
	table(1 NULL 3 as a, "x" "y" "" as b), table(1 2 3 as a), table(array(INT) as a), keyedTable("a", table(1 2 as a, 3 4 as b)))`

// validateValue returns an error if x violates the invariants of its form.
func validateValue(x value.Value) error {
	if m := x.Matrix(); m != nil && m.Rows*m.Cols != m.Cells.Len() {
		return errors.New("the matrix has the wrong number of cells")
	}
	if t := x.Table(); t != nil && slices.ContainsFunc(t.Columns(), func(v *value.Vector) bool { return v.Len() != t.Len() }) {
		return errors.New("the table's columns differ in length")
	}
	if x.Tag() == value.TagPair && x.Len() != 2 {
		return errors.New("the pair does not have two elements")
	}
	_ = x.String()
	return nil
}

func TestNoArgumentsCauseAnInternalError(t *testing.T) {
	const callsPerBuiltin = 1000
	th, random := newThread(t), rand.New(rand.NewPCG(1, 2))
	pool, err := th.Run(&lang.Source{Name: "pool", Text: edgeCaseValues})
	if err != nil {
		t.Fatal(err)
	}
	for _, builtin := range slices.Concat(collections.Builtins(), text.Builtins()) {
		if builtin.Name == "sleep" {
			continue
		}
		for range callsPerBuiltin {
			args := make([]value.Value, 1+random.IntN(len(builtin.Signature())+1))
			for i := range args {
				args[i] = callBuiltin(t, th, "deepCopy", pool.Vector().At(random.IntN(pool.Len())))
			}
			before := fmt.Sprintf("%q", args)
			result, err := th.CallNamed(builtin.Name, slices.Clone(args)...)
			if err != nil && !errors.Is(err, interp.ErrInternal) {
				result, err = value.Null(), nil
			}
			if err == nil {
				err = th.Protect(func() error { return errors.Join(validateValue(result), validateValue(args[0])) })
			}
			if err != nil {
				t.Errorf("%s%s: %v", builtin.Name, before, err)
				break
			}
		}
	}
}
