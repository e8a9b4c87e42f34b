package engine

import (
	"slices"
	"testing"

	"github.com/dosh-db/dosh/runtime/value"
)

// These structs are stored as raw memory. The expected bytes are those of format 1.
func TestStoredStructLayouts(t *testing.T) {
	for name, c := range map[string]struct{ actual, expected []byte }{
		"keyTimer":     {value.RawBytes([]keyTimer{{due: 1, queued: 2}}), value.RawBytes([]int64{1, 2})},
		"slot":         {value.RawBytes([]slot{{window: 1, serial: 2, key: 3, unreported: 4}}), value.RawBytes([]int32{1, 0, 2, 0, 3, 4})},
		"runningTotal": {value.RawBytes([]runningTotal{{total: 0, last: 2, slot: 3}}), value.RawBytes([]int64{0, 2, 3})},
		"keyWatermark": {value.RawBytes([]keyWatermark{{last: [2]int64{1, 2}, frameEnd: 3, touched: 4}}), value.RawBytes([]int64{1, 2, 3, 4})},
	} {
		if !slices.Equal(c.actual, c.expected) {
			t.Errorf("%s: expected %v, actual %v", name, c.expected, c.actual)
		}
	}
}
