package kernel

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/dosh-db/dosh/runtime/value"
)

// HashBuckets returns the bucket of each element, and -1 for a NULL number. Stored tables partition their rows by it,
// so its results must never change.
func HashBuckets(v *value.Vector, buckets int) (*value.Vector, error) {
	out, n := make([]int32, v.Len()), uint64(buckets)
	switch t := v.Type(); {
	case t.IsText():
		for i, text := range v.Strings() {
			out[i] = int32(uint64(murmur2(text)) % n)
		}
	case t.Storage() == value.StoreWide:
		for i, w := range value.Data[value.Wide](v) {
			bytes := binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, w.Lo), w.Hi)
			out[i] = int32(uint64(murmur2(string(bytes))) % n)
		}
	case t.IsCounted():
		// A negative number is read as unsigned, in 32 bits unless its type has 64.
		bits := uint64(math.MaxUint32)
		if t.Storage() == value.StoreInt64 {
			bits = math.MaxUint64
		}
		for i, count := range v.Counts() {
			if out[i] = int32(uint64(count) & bits % n); count == value.NullLong {
				out[i] = -1
			}
		}
	default:
		return nil, fmt.Errorf("%s cannot be hashed", t)
	}
	return value.Of(value.Int, out), nil
}

// murmur2 is the 32-bit MurmurHash2 with seed 0, by which DolphinDB buckets text.
func murmur2(s string) uint32 {
	const m = 0x5bd1e995
	h := uint32(len(s))
	for ; len(s) >= 4; s = s[4:] {
		k := (uint32(s[0]) | uint32(s[1])<<8 | uint32(s[2])<<16 | uint32(s[3])<<24) * m
		h = h*m ^ (k^k>>24)*m
	}
	if s != "" {
		for i := range len(s) {
			h ^= uint32(s[i]) << (8 * i)
		}
		h *= m
	}
	h = (h ^ h>>13) * m
	return h ^ h>>15
}
