package parquet

import (
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go/encoding"

	"github.com/dosh-db/dosh/runtime/value"
)

// formatValue returns the exact text of value i, which may fit no other type.
func (d *decoder) formatValue(data encoding.Values, i int) string {
	switch {
	case d.kind == intervalKind:
		v := decodeInterval(getBytes(data, i))
		return fmt.Sprintf("P%dM%dDT%d.%03dS", v.months, v.days, v.millis/1000, v.millis%1000)
	case d.kind == instantKind:
		if t, ok := d.getInstant(data, i); ok {
			return formatInstant(t, d.tick)
		}
		return value.NewWide(value.Decimal128, decodeLittleEndian96(getBytes(data, i))).String()
	case d.kind == timeOfDayKind:
		return formatTimeOfDay(d.getInteger(data, i).Int64(), d.tick)
	case data.Kind() == encoding.Double:
		return strconv.FormatFloat(data.Double()[i], 'g', -1, 64)
	default:
		return formatDecimal(d.getInteger(data, i), d.scale)
	}
}

// getInteger returns value i of an integer column, or the digits of a decimal.
func (d *decoder) getInteger(data encoding.Values, i int) *big.Int {
	switch unsigned := d.kind == unsignedKind; {
	case data.Kind() == encoding.Int32 && unsigned:
		return big.NewInt(int64(uint32(data.Int32()[i])))
	case data.Kind() == encoding.Int32:
		return big.NewInt(int64(data.Int32()[i]))
	case data.Kind() == encoding.Int64 && unsigned:
		return new(big.Int).SetUint64(uint64(data.Int64()[i]))
	case data.Kind() == encoding.Int64:
		return big.NewInt(data.Int64()[i])
	}
	bytes := getBytes(data, i)
	n := new(big.Int).SetBytes(bytes)
	if len(bytes) > 0 && int8(bytes[0]) < 0 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(bytes))))
	}
	return n
}

func formatDecimal(digits *big.Int, scale int) string {
	// The file gives the scale, so padding is limited to the 76 digits of a 256-bit decimal.
	const maxPaddedScale = 76
	switch {
	case scale == 0:
		return digits.String()
	case scale < 0 || scale > maxPaddedScale:
		return fmt.Sprintf("%de%d", digits, -scale)
	}
	text := fmt.Sprintf("%.*d", scale+1, digits)
	return text[:len(text)-scale] + "." + text[len(text)-scale:]
}

func formatInstant(t instant, tick int64) string {
	year, month, day := value.CivilOf(t.days)
	date := fmt.Sprintf("%04d.%02d.%02d", year, month, day)
	if tick == value.NanosPerDay {
		return date
	}
	return date + "T" + formatTimeOfDay(t.nanos/tick, tick)
}

// formatTimeOfDay writes a count of tick nanoseconds as hours, minutes and seconds.
func formatTimeOfDay(count, tick int64) string {
	sign, magnitude := "", uint64(count)
	if count < 0 {
		sign, magnitude = "-", -magnitude
	}
	perSecond := uint64(int64(time.Second) / tick)
	seconds, fraction := magnitude/perSecond, strings.TrimPrefix(strconv.FormatUint(perSecond+magnitude%perSecond, 10), "1")
	return fmt.Sprintf("%s%02d:%02d:%02d.%s", sign, seconds/3600, seconds/60%60, seconds%60, fraction)
}
