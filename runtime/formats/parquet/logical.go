package parquet

import (
	"slices"

	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/dosh-db/dosh/runtime/value"
)

// logicalKind specifies how the physical values of a column are interpreted.
type logicalKind uint8

const (
	plainKind logicalKind = iota
	unsignedKind
	decimalKind
	float16Kind
	instantKind // a date or timestamp
	timeOfDayKind
	intervalKind
)

// logicalType is the interpretation of a Parquet type.
type logicalType struct {
	kind logicalKind
	// tick is the nanoseconds in one stored count of a time.
	tick int64
	// scale is a decimal's digits after the point.
	scale int
	// candidates are the types that the column may load as. It takes the first
	// that holds all of its values.
	candidates []value.Type
}

func (l logicalType) equal(other logicalType) bool {
	return l.kind == other.kind && l.tick == other.tick && l.scale == other.scale && slices.Equal(l.candidates, other.candidates)
}

func newLogicalType(kind logicalKind, tick int64, candidates ...value.Type) logicalType {
	return logicalType{kind: kind, tick: tick, candidates: candidates}
}

func newPlainType(candidates ...value.Type) logicalType {
	return newLogicalType(plainKind, 0, candidates...)
}

// interpretColumn is interpretType for a column of a file. The library drops the
// annotation of a 96-bit TIMESTAMP, so that is read from the schema element.
func interpretColumn(t pq.Type, element *format.SchemaElement) logicalType {
	if timestamp, ok := element.LogicalType.Value.(*format.TimestampType); ok && t.Kind() == pq.FixedLenByteArray && t.Length() == 12 {
		return interpretTimestamp(getTick(timestamp.Unit))
	}
	return interpretType(t)
}

func interpretType(t pq.Type) logicalType {
	var annotation format.LogicalTypeValue
	if l := t.LogicalType(); l != nil {
		annotation = l.Value
	}
	switch a := annotation.(type) {
	case *format.StringType, *format.EnumType, *format.JsonType:
		return newPlainType(value.String)
	case *format.UUIDType:
		return newPlainType(value.UUID)
	case *format.NullType:
		return newPlainType(value.Int)
	case *format.Float16Type:
		return newLogicalType(float16Kind, 0, value.Float)
	case *format.DateType:
		return newLogicalType(instantKind, value.NanosPerDay, value.Date)
	case *format.TimeType:
		return interpretTime(getTick(a.Unit))
	case *format.TimestampType:
		return interpretTimestamp(getTick(a.Unit))
	case *format.DecimalType:
		return interpretDecimal(int(a.Precision), int(a.Scale))
	case *format.IntType:
		return interpretInteger(int(a.BitWidth), a.IsSigned)
	}
	if converted := t.ConvertedType(); converted != nil && *converted == deprecated.Interval {
		return newLogicalType(intervalKind, 0, getDurationType(value.Milliseconds), getDurationType(value.Months), value.String)
	}
	switch t.Kind() {
	case pq.Boolean:
		return newPlainType(value.Bool)
	case pq.Int32:
		return interpretInteger(32, true)
	case pq.Int64:
		return interpretInteger(64, true)
	case pq.Int96:
		return interpretTimestamp(1)
	case pq.Float:
		return newPlainType(value.Float)
	case pq.Double:
		return newPlainType(value.Double)
	default:
		return newPlainType(value.Blob)
	}
}

func getTick(unit format.TimeUnit) int64 {
	switch unit.Value.(type) {
	case *format.MilliSeconds:
		return nanosPerMilli
	case *format.MicroSeconds:
		return nanosPerMicro
	default:
		return 1
	}
}

func getDurationType(unit value.Unit) value.Type { return value.Duration.WithScale(int(unit)) }

// interpretTime falls back to a DURATION, which holds the 24:00:00 that SQL allows.
func interpretTime(tick int64) logicalType {
	switch tick {
	case nanosPerMilli:
		return newLogicalType(timeOfDayKind, tick, value.Time, getDurationType(value.Milliseconds))
	case nanosPerMicro:
		return newLogicalType(timeOfDayKind, tick, value.NanoTime, getDurationType(value.Microseconds))
	default:
		return newLogicalType(timeOfDayKind, tick, value.NanoTime, getDurationType(value.Nanoseconds))
	}
}

// interpretTimestamp falls back to ANY, in which each cell is a NANOTIMESTAMP or a TIMESTAMP.
func interpretTimestamp(tick int64) logicalType {
	if tick == nanosPerMilli {
		return newLogicalType(instantKind, tick, value.Timestamp)
	}
	return newLogicalType(instantKind, tick, value.NanoTimestamp, value.Timestamp, value.Any)
}

func interpretDecimal(precision, scale int) logicalType {
	var candidates []value.Type
	switch digits := max(precision, scale); {
	case scale < 0 || scale > value.Decimal128.MaxScale():
		candidates = []value.Type{value.String}
	case digits <= value.Decimal32.MaxScale():
		candidates = []value.Type{value.Decimal32.WithScale(scale)}
	case digits <= value.Decimal64.MaxScale():
		candidates = []value.Type{value.Decimal64.WithScale(scale)}
	case digits <= value.Decimal128.MaxScale():
		candidates = []value.Type{value.Decimal128.WithScale(scale)}
	default:
		candidates = []value.Type{value.Decimal128.WithScale(scale), value.String}
	}
	return logicalType{kind: decimalKind, scale: scale, candidates: candidates}
}

// interpretInteger gives each signed type a wider fallback, because its minimum is the NULL sentinel.
func interpretInteger(bits int, signed bool) logicalType {
	switch {
	case bits <= 8: // a CHAR would print as a letter, and cannot hold -128
		return newPlainType(value.Short)
	case bits <= 16 && signed:
		return newPlainType(value.Short, value.Int)
	case bits <= 16:
		return newPlainType(value.Int)
	case bits <= 32 && signed:
		return newPlainType(value.Int, value.Long)
	case bits <= 32:
		return newLogicalType(unsignedKind, 0, value.Long)
	case signed:
		return newPlainType(value.Long, value.Decimal128)
	default:
		return newLogicalType(unsignedKind, 0, value.Long, value.Decimal128)
	}
}
