//go:build !dosh_minimal

package xlsx

import (
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	_ "github.com/dosh-db/dosh/lang/testseed"
)

func TestFormatCodesAreClassified(t *testing.T) {
	for expected, codes := range map[formatKind][]string{
		numberFormat:   {"General", "0.00E+00", `0 "days"`, `#,##0_);[Red]\(#,##0\)`, `0\m`, "[$USD] 0.00", "[mm]:ss", "@", ""},
		dateFormat:     {"DD.MM.YYYY", "mmm", `yyyy"年"m"月"d"日";@`, `[$-F800]dddd\,\ mmmm\ dd\,\ yyyy`},
		timeFormat:     {"h:mm AM/PM", "mm:ss.000"},
		dateTimeFormat: {`yyyy\-mm\-dd\ hh:mm:ss.000`},
	} {
		for _, code := range codes {
			if actual := classifyFormatCode(code); actual != expected {
				t.Errorf("%s: expected kind %d, actual %d", code, expected, actual)
			}
		}
	}
}

func TestSerialDatesKeepMilliseconds(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		millis, date1904 := rapid.Int64Range(-2e12, 2e14).Draw(rt, "milliseconds since 1970"), rapid.Bool().Draw(rt, "date1904")
		unixEpochSerial := map[bool]float64{false: 25569, true: 24107}[date1904]
		expected := strings.TrimSuffix(time.UnixMilli(millis).UTC().Format("2006-01-02 15:04:05.000"), ".000")
		if actual, _ := formatSerial(unixEpochSerial+float64(millis)/864e5, dateTimeFormat, date1904); actual != expected {
			rt.Fatalf("expected %s, actual %s", expected, actual)
		}
	})
}

func FuzzReadSheet(f *testing.F) {
	f.Add(`<worksheet><sheetData><row r="2"><c r="B2" t="s"><v>0</v></c><c s="1"><f>A1</f><v>1.5</v></c></row><row><c t="inlineStr"><is><t>a</t></is></c></row></sheetData></worksheet>`)
	f.Fuzz(func(t *testing.T, content string) {
		d := &cellDecoder{formats: []formatKind{numberFormat, dateFormat}}
		setSharedStrings(d, []time.Month{time.June})
		sheet, err := d.readSheet(t.Context(), strings.NewReader(content), Options{Reserve: func(int64) error { return nil }})
		if err == nil && sheet.FindRow(1) != 1 {
			t.Fatalf("line 1 is in row %d", sheet.FindRow(1))
		}
	})
}
