package query

import (
	"errors"
	"slices"

	"github.com/dosh-db/dosh/runtime/interp"
)

// joinPrefixes matches each left string with the right strings that are prefixes of it.
func (j *join) joinPrefixes(th *interp.Thread) (*frame, error) {
	k := j.keys[0]
	if len(j.keys) > 1 || !k.left.Type().IsText() {
		return nil, errors.New("a prefix join requires exactly one matching column, of type STRING or SYMBOL")
	}
	rowsByPrefix := map[string][]int32{}
	var lengths []int
	for row, prefix := range k.right.Strings() {
		if prefix != "" {
			rowsByPrefix[prefix], lengths = append(rowsByPrefix[prefix], int32(row)), append(lengths, len(prefix))
		}
	}
	slices.Sort(lengths)
	lengths = slices.Compact(lengths)
	p := rowPairs{left: []int32{}}
	for row, text := range k.left.Strings() {
		from := len(p.right)
		for _, n := range lengths {
			if n <= len(text) {
				p.right = append(p.right, rowsByPrefix[text[:n]]...)
			}
		}
		slices.Sort(p.right[from:])
		for len(p.left) < len(p.right) {
			p.left = append(p.left, int32(row))
		}
		if row%64 == 0 {
			if err := errors.Join(th.Interrupted(), j.reserveMemory(th, int64(len(p.left)))); err != nil {
				return nil, err
			}
		}
	}
	return j.buildResult(p.left, p.right, nil), nil
}
