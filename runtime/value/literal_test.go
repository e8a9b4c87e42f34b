package value_test

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/dosh-db/dosh/runtime/value"
)

func TestCalendarMatchesTheStandardLibrary(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		days := rapid.Int64Range(-5_000_000, 5_000_000).Draw(t, "days")
		expected := time.Unix(days*86400, 0).UTC()
		year, month, day := value.CivilOf(days)
		if year != expected.Year() || month != int(expected.Month()) || day != expected.Day() ||
			value.DaysOf(year, month, day) != days || (value.Weekday(days)+1)%7 != int64(expected.Weekday()) {
			t.Fatalf("day %d is %d-%d-%d, expected %s", days, year, month, day, expected)
		}
	})
}

func TestTimeFormatsMatchTheStandardLibrary(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		ms := rapid.Int64Range(-30e12, 250e12).Draw(t, "ms")
		instant, x := time.UnixMilli(ms).UTC(), value.NewCounted(value.Timestamp, ms)
		for _, text := range []string{instant.Format("2006.01.02T15:04:05.000"), instant.Format("2006-01-02 15:04:05.000"), x.String()} {
			if actual, err := value.ParseTemporal(text); err != nil || !value.Equal(actual, x) {
				t.Fatalf("%s read as %s, error %v", text, actual, err)
			}
		}
		for format, expected := range map[string]string{
			"yyyyMMddHHmmss.SSS":    instant.Format("20060102150405.000"),
			"d/M/y HH:m:s,SSS (aa)": instant.Format("2/1/2006 15:4:5,000 (PM)"),
		} {
			layout, err := value.CompileLayout(format)
			if err != nil {
				t.Fatal(err)
			}
			if actual := string(layout.Append(nil, value.Timestamp, ms)); actual != expected || layout.Parse(expected) != ms {
				t.Fatalf("%s formatted %s and parsed %d; expected %s and %d", format, actual, layout.Parse(expected), expected, ms)
			}
		}
	})
}

func TestInvalidLiteralsAreRejected(t *testing.T) {
	for _, text := range []string{"", "-", "1e", "1x", "0x", "1.2.3", "1_0", "inf", "1.5d", "1e999", "99999999999999999999i"} {
		if x, err := value.ParseNumber(text); err == nil {
			t.Errorf("the number %q read as %s", text, x)
		}
	}
	for _, text := range []string{"", "12", "2023.02.29", "2024.13M", "2024.00.01", "24:00:00", "09:60m", "2024.01.01T", "2100.01.01T00:00:00", "09:00:00.0123456789"} {
		if x, err := value.ParseTemporal(text); err == nil {
			t.Errorf("the time %q read as %s", text, x)
		}
	}
	for _, text := range []string{"", "s", "5", "5x", "1.5s", "--1s"} {
		if x, err := value.ParseDuration(text); err == nil {
			t.Errorf("the duration %q read as %s", text, x)
		}
	}
}

// FuzzLiteral checks that no text panics, and that a time or duration round-trips through its printed form.
func FuzzLiteral(f *testing.F) {
	for _, seed := range []string{"-1.5e3", "0x1Fl", "1.20P", "00i", "2024.02.29T23:59:59.999999999", "09:30m", "2024.01M", "-3ms", "::1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if x, err := value.ParseNumber(text); err == nil && !x.IsNull() && !x.Type().IsNumeric() {
			t.Fatalf("%q read as %s", text, value.Describe(x))
		}
		for _, parse := range []func(string) (value.Value, error){value.ParseTemporal, value.ParseDuration} {
			if x, err := parse(text); err == nil && !x.IsNull() {
				if roundTrip, err := parse(x.String()); err != nil || !value.Equal(roundTrip, x) {
					t.Fatalf("%q prints as %s, which reads as %s, error %v", text, x, roundTrip, err)
				}
			}
		}
		for _, to := range []value.Type{value.Char, value.Long, value.Double, value.Date, value.UUID, value.IPAddr, value.Decimal128.WithScale(7)} {
			if x, err := value.Cast(value.NewString(text), to); err == nil && x.Type() != to {
				t.Fatalf("%q cast to %s is %s", text, to, value.Describe(x))
			}
		}
	})
}

// FuzzLayout checks that no format or text panics, and that what is read can be written.
func FuzzLayout(f *testing.F) {
	f.Add("yyyy-MM-dd HH:mm:ss.SSS", "2024-02-29 23:59:59.999")
	f.Add("dMMMyy", "5jan99")
	f.Add("hhmmssaa", "110203PM")
	f.Fuzz(func(t *testing.T, format, text string) {
		layout, err := value.CompileLayout(format)
		if err != nil {
			return
		}
		if n := layout.Parse(text); n != value.NullLong && len(layout.Append(nil, layout.Type(), n)) == 0 {
			t.Fatalf("%q read %q but writes nothing", format, text)
		}
	})
}
