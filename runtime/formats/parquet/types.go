// Package parquet reads and writes tables as Parquet files, a column at a time.
//
// Each type is stored as the nearest standard Parquet type, so other tools read the files. The exact types are recorded
// in the file's metadata.
package parquet

import (
	"fmt"
	"time"

	pq "github.com/parquet-go/parquet-go"

	"github.com/dosh-db/dosh/runtime/value"
)

// typesKey is the stored metadata key that lists the columns' types. A change of its meaning needs another key.
const typesKey = "dosh.types.v1"

// tuplesKey is the stored metadata key that lists the indexes of the ANY columns that are written as lists. Their
// entries under typesKey are the element types.
const tuplesKey = "dosh.tuples.v1"

const (
	nanosPerMilli = int64(time.Millisecond)
	nanosPerMicro = int64(time.Microsecond)
)

// buildLeafNode returns the Parquet type that stores the elements of type t.
func buildLeafNode(t value.Type) (pq.Node, error) {
	switch t.Base() {
	case value.Bool:
		return pq.Leaf(pq.BooleanType), nil
	case value.Char:
		return pq.Int(8), nil
	case value.Short:
		return pq.Int(16), nil
	case value.Int, value.Void:
		return pq.Int(32), nil
	case value.Long, value.Duration:
		return pq.Int(64), nil
	case value.Float:
		return pq.Leaf(pq.FloatType), nil
	case value.Double:
		return pq.Leaf(pq.DoubleType), nil
	case value.Date, value.Month:
		return pq.Date(), nil
	case value.Time, value.Minute, value.Second:
		return pq.TimeAdjusted(pq.Millisecond, false), nil
	case value.NanoTime:
		return pq.TimeAdjusted(pq.Nanosecond, false), nil
	case value.Timestamp, value.DateTime, value.DateHour:
		return pq.TimestampAdjusted(pq.Millisecond, false), nil
	case value.NanoTimestamp:
		return pq.TimestampAdjusted(pq.Nanosecond, false), nil
	case value.Symbol:
		return pq.Encoded(pq.String(), &pq.RLEDictionary), nil
	case value.String:
		return pq.Encoded(pq.String(), &pq.Plain), nil
	case value.Blob, value.Any:
		return pq.Encoded(pq.Leaf(pq.ByteArrayType), &pq.Plain), nil
	case value.Decimal32, value.Decimal64: // a DECIMAL32 can have ten digits, one more than Parquet's INT32 may
		return pq.Decimal(t.Scale(), 18, pq.Int64Type), nil
	case value.Decimal128:
		return pq.Decimal(t.Scale(), 38, pq.FixedLenByteArrayType(16)), nil
	case value.UUID:
		return pq.UUID(), nil
	case value.IPAddr, value.Int128, value.Complex, value.Point:
		return pq.Leaf(pq.FixedLenByteArrayType(16)), nil
	}
	return nil, fmt.Errorf("Parquet cannot store a column of %s", t) //nolint:staticcheck // a proper name
}
