package collections

import (
	byteorder "encoding/binary"
	"fmt"
	"math"
	"strings"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

func hashBuiltins() []interp.Builtin {
	return []interp.Builtin{
		{Name: "hashBucket", Params: "X, buckets", Doc: "The hash of each element of X, from 0 to buckets-1; -1 for a NULL number.", Fn: hashBucket,
			Traits: interp.Elementwise, Returns: types.MapResult(value.Int, nil)},
		{Name: "makeKey", Params: "args...", Aliases: []string{"makeSortedKey"},
			Doc: "One BLOB for each row of args, with the same sort order as the rows.", Fn: makeKey,
			Traits: interp.Elementwise, Returns: func(c *types.Call) types.Type { return types.Broadcast(value.Blob, c.Args) }},
	}
}

func hashBucket(c *interp.Call) (value.Value, error) {
	buckets := c.Int(1)
	if buckets < 1 || buckets > value.MaxLen {
		return value.Null(), c.BadArg(1, "a positive INT")
	}
	return kernel.Map(c.Arg(0), func(v *value.Vector) (*value.Vector, error) { return kernel.HashBuckets(v, buckets) })
}

func makeKey(c *interp.Call) (value.Value, error) {
	args, n, allScalars := c.Rest(0), 1, true
	for _, x := range args {
		if !x.IsScalar() && (x.Vector() == nil || !allScalars && x.Len() != n) || x.Type().Storage() == value.StoreValue {
			return x, fmt.Errorf("the arguments must be scalars or vectors of equal length, got %s", value.Describe(x))
		} else if !x.IsScalar() {
			n, allScalars = x.Len(), false
		}
	}
	byteCount := int64(0)
	for _, x := range args {
		byteCount += value.ExpandedBytes(x, c.Session.Host.MemoryLimit) + int64(n)*int64(len(x.Text()))
	}
	c.Abort(c.ReserveBytes(byteCount))
	keys := make([]string, n)
	var key []byte
	for row := range keys {
		key = key[:0]
		for _, x := range args {
			if v := x.Vector(); v != nil {
				x = v.At(row)
			}
			key = appendKeyPart(key, x)
		}
		keys[row] = string(key)
	}
	if allScalars {
		return value.NewBlob(keys[0]), nil
	}
	return value.Of(value.Blob, keys).Value(), nil
}

// appendKeyPart encodes x so that byte order matches value order, and different rows have different keys: ("a", "bc")
// must differ from ("ab", "c").
func appendKeyPart(key []byte, x value.Value) []byte {
	const sign = 1 << 63
	switch t := x.Type(); {
	case t.IsText():
		text := strings.ReplaceAll(strings.ReplaceAll(x.Text(), "\x01", "\x01\x02"), "\x00", "\x01\x01")
		return append(append(key, text...), 0)
	case t.IsFloating():
		bits := math.Float64bits(x.RawDouble() + 0)
		return byteorder.BigEndian.AppendUint64(key, bits^(uint64(int64(bits)>>63)|sign))
	case t.Storage() == value.StoreWide:
		return byteorder.BigEndian.AppendUint64(byteorder.BigEndian.AppendUint64(key, x.Wide().Hi^sign), x.Wide().Lo)
	case x.IsVoid():
		return byteorder.BigEndian.AppendUint64(key, 0)
	default:
		return byteorder.BigEndian.AppendUint64(key, uint64(x.RawLong())^sign)
	}
}
