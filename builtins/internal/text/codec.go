package text

import (
	"crypto/md5" //nolint:gosec // the md5 builtin is a checksum that scripts ask for by name
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"hash/crc32"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

func codecBuiltins() []interp.Builtin {
	const elementwise = interp.Elementwise
	digestResult := resultType[value.Wide]{value.Int128, func(w value.Wide) value.Value { return value.NewWide(value.Int128, w) }}
	return []interp.Builtin{
		{Name: "base64Encode", Params: "X", Doc: "The bytes of X in Base64.",
			Fn:     base64Encode,
			Traits: elementwise, Returns: mapTextRule(value.String)},
		{Name: "base64Decode", Params: "X", Doc: "The bytes decoded from Base64 text X, as a BLOB.", Fn: base64Decode,
			Traits: elementwise, Returns: mapTextRule(value.Blob)},
		{Name: "md5", Params: "X", Doc: "The MD5 digest of X, as an INT128.", Fn: newUnaryTextBuiltin(digestResult, md5Digest),
			Traits: elementwise, Returns: mapTextRule(value.Int128)},
		{Name: "crc32", Params: "str, [cksum=0]", Doc: "The CRC-32 checksum of str, continuing from cksum.", Fn: checksum,
			Traits: elementwise, Returns: zipRule(value.Int)},
		{Name: "hex", Params: "X, [reverse=false]", Doc: "The bytes of each number in X in hexadecimal, most significant first unless reverse is true.", Fn: hexadecimal,
			Traits: elementwise, Returns: types.MapResult(value.String, func(t value.Type) bool { return !t.IsText() })},
		{Name: "parseInteger", Params: "X, type, [radix=10]", Aliases: []string{"parseInt"},
			Doc: "The integer at the start of each string in X, as type, in base radix from 2 to 16.", Fn: parseInteger,
			Traits: elementwise, Returns: parsedIntegerType},
	}
}

func base64Encode(c *interp.Call) (value.Value, error) {
	c.Abort(c.ReserveCopies(c.Arg(0), 2))
	return mapText(c.Arg(0), stringResult(), func(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) })
}

func base64Decode(c *interp.Call) (value.Value, error) {
	c.Abort(c.ReserveCopies(c.Arg(0), 1))
	return mapFallible(c.Arg(0), blobResult(), func(s string) (string, error) {
		bytes, err := base64.StdEncoding.DecodeString(s)
		return string(bytes), err
	})
}

func md5Digest(s string) value.Wide {
	sum := md5.Sum([]byte(s)) //nolint:gosec // as at the import
	return value.Wide{Hi: binary.BigEndian.Uint64(sum[:8]), Lo: binary.BigEndian.Uint64(sum[8:])}
}

func checksum(c *interp.Call) (value.Value, error) {
	seed := value.NewInt(0)
	if c.Has(1) {
		seed = c.Arg(1)
	}
	return zipText(c.Arg(0), seed, readLongs, intResult(), func(s string, seed int64) int32 {
		return int32(crc32.Update(uint32(seed), crc32.IEEETable, []byte(s)))
	})
}

// appendBytes appends the bytes of a scalar in big-endian order.
func appendBytes(buf []byte, x value.Value) []byte {
	switch t := x.Type(); {
	case t == value.Float:
		return binary.BigEndian.AppendUint32(buf, math.Float32bits(float32(x.RawDouble())))
	case t == value.Double:
		return binary.BigEndian.AppendUint64(buf, math.Float64bits(x.RawDouble()))
	case t.Storage() == value.StoreWide:
		return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(buf, x.Wide().Hi), x.Wide().Lo)
	case t == value.Short:
		return binary.BigEndian.AppendUint16(buf, uint16(x.RawLong()))
	case t.Storage() == value.StoreInt8:
		return append(buf, byte(x.RawLong()))
	case t.Storage() == value.StoreInt32:
		return binary.BigEndian.AppendUint32(buf, uint32(x.RawLong()))
	default:
		return binary.BigEndian.AppendUint64(buf, uint64(x.RawLong()))
	}
}

func hexadecimal(c *interp.Call) (value.Value, error) {
	reverse := c.BoolOr(1, false)
	return kernel.Map(c.Arg(0), func(v *value.Vector) (*value.Vector, error) {
		if v.Type().IsText() {
			return nil, fmt.Errorf("expected numbers, got %s", v.Type())
		}
		out := make([]string, v.Len())
		var buf []byte
		for i := range out {
			if x := v.At(i); !x.IsNull() {
				if buf = appendBytes(buf[:0], x); reverse {
					slices.Reverse(buf)
				}
				out[i] = hex.EncodeToString(buf)
			}
		}
		return value.Of(value.String, out), nil
	})
}

func parseInteger(c *interp.Call) (value.Value, error) {
	t, radix := c.Type(1), c.IntOr(2, 10)
	if t.Category() != value.Integral {
		return value.Null(), c.BadArg(1, "CHAR, SHORT, INT or LONG")
	} else if radix < 2 || radix > 16 {
		return value.Null(), c.BadArg(2, "from 2 to 16")
	}
	longs, err := mapFallible(c.Arg(0), resultType[int64]{value.Long, value.NewLong}, func(s string) (int64, error) { return parseLeadingInteger(s, radix) })
	if err != nil {
		return longs, err
	}
	return kernel.Map(longs, func(v *value.Vector) (*value.Vector, error) { return value.CoerceVector(v, t) })
}

// parseLeadingInteger parses the longest prefix of digits in radix. Blank text is NULL.
func parseLeadingInteger(s string, radix int) (int64, error) {
	rest, sign := strings.TrimLeft(s, whiteSpace), ""
	if rest == "" {
		return value.NullLong, nil
	} else if rest[0] == '+' || rest[0] == '-' {
		sign, rest = rest[:1], rest[1:]
	}
	if radix == 16 && len(rest) > 2 && strings.EqualFold(rest[:2], "0x") {
		rest = rest[2:]
	}
	end := 0
	for end < len(rest) && strings.IndexByte("0123456789abcdef"[:radix], lowerByte(rest[end])) >= 0 {
		end++
	}
	n, err := strconv.ParseInt(sign+rest[:end], radix, 64)
	if err != nil {
		return 0, fmt.Errorf("%.40q does not start with a base-%d integer that fits a LONG", s, radix)
	}
	return n, nil
}
