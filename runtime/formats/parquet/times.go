package parquet

import (
	"encoding/binary"
	"math"
	"time"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding"

	"github.com/dosh-db/dosh/runtime/value"
)

const (
	// julianEpoch is the Julian day of 1970.01.01.
	julianEpoch  = 2440588
	microsPerDay = value.NanosPerDay / nanosPerMicro
)

// instant is a timestamp of any range: days since 1970.01.01, and nanoseconds since midnight.
type instant struct{ days, nanos int64 }

func splitCount(count, tick int64) instant {
	perDay := value.NanosPerDay / tick
	return instant{value.FloorDiv(count, perDay), value.FloorMod(count, perDay) * tick}
}

func decodeInt96(x deprecated.Int96) instant {
	days, nanos := int64(int32(x[2]))-julianEpoch, int64(x[1])<<32|int64(x[0])
	if days < math.MinInt64/microsPerDay {
		// Spark's count of microseconds overflows when it adds the Julian epoch to
		// a time after the year 287,000. The same overflow reverses that.
		return splitCount(days*microsPerDay+nanos/nanosPerMicro, nanosPerMicro)
	}
	t := splitCount(nanos, 1)
	return instant{days + t.days, t.nanos}
}

// decodeLittleEndian96 reads the count of a FIXED_LEN_BYTE_ARRAY(12) timestamp.
func decodeLittleEndian96(bytes []byte) value.Wide {
	return value.Wide{Lo: binary.LittleEndian.Uint64(bytes), Hi: uint64(int32(binary.LittleEndian.Uint32(bytes[8:])))}
}

// getInstant returns value i of a date or timestamp column, and false if its days overflow 64 bits.
func (d *decoder) getInstant(data encoding.Values, i int) (instant, bool) {
	switch data.Kind() {
	case encoding.Int32:
		return splitCount(int64(data.Int32()[i]), d.tick), true
	case encoding.Int64:
		return splitCount(data.Int64()[i], d.tick), true
	case encoding.Int96:
		return decodeInt96(data.Int96()[i]), true
	default:
		days, remainder := decodeLittleEndian96(getBytes(data, i)).QuoRem(value.WideOf(value.NanosPerDay / d.tick))
		t := splitCount(int64(remainder.Lo), d.tick)
		return instant{int64(days.Lo) + t.days, t.nanos}, days.FitsLong()
	}
}

// isSentinel reports whether t represents an open end of a period: it is outside the range of NANOTIMESTAMP, and either
// has the fraction .999999, as 9999-12-31 23:59:59.999999 has in any time zone, or is DuckDB's infinity, the extreme
// count of microseconds.
func (t instant) isSentinel() bool {
	if t == splitCount(math.MaxInt64, nanosPerMicro) || t == splitCount(-math.MaxInt64, nanosPerMicro) {
		return true
	}
	return t.nanos%int64(time.Second) >= 999_999*nanosPerMicro && value.JoinTime(value.NanoTimestamp, t.days, t.nanos) == value.NullLong
}

// convertInstant returns t as a count of typ, or NULL if that would lose significant digits.
func (d *decoder) convertInstant(t instant, typ value.Type) int64 {
	count := value.JoinTime(typ, t.days, t.nanos)
	if count == value.NullLong || d.truncate || typ == value.NanoTimestamp {
		return count
	}
	if days, nanos := value.SplitTime(typ, count); t == (instant{days, nanos}) || typ == value.Timestamp && t.isSentinel() {
		return count
	}
	return value.NullLong
}

func (d *decoder) decodeTimes(data encoding.Values, n int) *value.Vector {
	isCount := data.Kind() == encoding.Int32 || data.Kind() == encoding.Int64
	switch tick := d.typ.Tick(); {
	case d.typ == value.Any:
		return d.decodeMixedInstants(data, n)
	case isCount && (tick == d.tick || d.typ.Base() == value.Duration):
		return d.decodeIntegers(data, n)
	case isCount && d.typ != value.Month:
		return d.narrowCounts(d.rescaleCounts(d.loadIntegers(data, n), tick))
	}
	counts := d.getBuffer(n)
	for i := range counts {
		counts[i] = value.NullLong
		if t, ok := d.getInstant(data, i); ok {
			counts[i] = d.convertInstant(t, d.typ)
		}
	}
	return value.OfCounts(d.typ, counts)
}

// rescaleCounts converts counts of d.tick to counts of tick, with NULL where that overflows or loses digits.
func (d *decoder) rescaleCounts(counts []int64, tick int64) []int64 {
	out := d.getBuffer(len(counts))
	if tick < d.tick {
		factor := d.tick / tick
		limit := math.MaxInt64 / factor
		for i, count := range counts {
			if out[i] = count * factor; count < -limit || count > limit {
				out[i] = value.NullLong
			}
		}
		return out
	}
	divisor := tick / d.tick
	for i, count := range counts {
		out[i] = value.FloorDiv(count, divisor)
		if out[i]*divisor != count && !d.truncate && (d.typ != value.Timestamp || !splitCount(count, d.tick).isSentinel()) {
			out[i] = value.NullLong
		}
	}
	return out
}

// decodeMixedInstants returns a tuple with a NANOTIMESTAMP for each value in that range, and a TIMESTAMP for each other.
func (d *decoder) decodeMixedInstants(data encoding.Values, n int) *value.Vector {
	items := make([]value.Value, n)
	for i := range items {
		t, ok := d.getInstant(data, i)
		if !ok {
			continue
		}
		if items[i] = value.NewCounted(value.NanoTimestamp, d.convertInstant(t, value.NanoTimestamp)); items[i].IsNull() {
			items[i] = value.NewCounted(value.Timestamp, d.convertInstant(t, value.Timestamp))
		}
	}
	return value.Tuple(items...)
}

// interval is a value of Parquet's INTERVAL type.
type interval struct{ months, days, millis int64 }

func decodeInterval(bytes []byte) interval {
	order := binary.LittleEndian
	return interval{int64(order.Uint32(bytes)), int64(order.Uint32(bytes[4:])), int64(order.Uint32(bytes[8:]))}
}

// countUnits returns the interval in months or in milliseconds, or NULL if it has a part in the other unit.
func (v interval) countUnits(unit value.Unit) int64 {
	switch millis := v.days*(value.NanosPerDay/nanosPerMilli) + v.millis; {
	case unit == value.Months && millis == 0:
		return v.months
	case unit == value.Milliseconds && v.months == 0:
		return millis
	default:
		return value.NullLong
	}
}
