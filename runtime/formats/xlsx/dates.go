//go:build !dosh_minimal

package xlsx

import (
	"math"
	"strings"
	"time"

	"github.com/xuri/excelize/v2"
	"github.com/xuri/nfp"
)

// formatKind specifies whether a number format displays a date, a time of day, both or neither.
type formatKind uint8

const (
	numberFormat   formatKind = 0
	dateFormat     formatKind = 1
	timeFormat     formatKind = 2
	dateTimeFormat            = dateFormat | timeFormat
)

// classifyStyles returns the kind of each cell style's number format.
func classifyStyles(book *excelize.File) (kinds []formatKind) {
	if book.Styles.CellXfs == nil {
		return nil
	}
	custom := map[int]formatKind{}
	if book.Styles.NumFmts != nil {
		for _, format := range book.Styles.NumFmts.NumFmt {
			custom[format.NumFmtID] = classifyFormatCode(format.FormatCode)
		}
	}
	for _, style := range book.Styles.CellXfs.Xf {
		id := 0
		if style.NumFmtID != nil {
			id = *style.NumFmtID
		}
		kind, isCustom := custom[id]
		if !isCustom {
			kind = classifyBuiltinFormat(id)
		}
		kinds = append(kinds, kind)
	}
	return kinds
}

// classifyBuiltinFormat covers the ids of every locale. One that is a date in
// some locales and a time in others is a timeFormat, which keeps any date too.
func classifyBuiltinFormat(id int) formatKind {
	switch id {
	case 14, 15, 16, 17, 27, 28, 29, 30, 31, 36, 50, 51, 54, 57, 58, 71, 72, 73, 74, 81:
		return dateFormat
	case 18, 19, 20, 21, 32, 33, 34, 35, 45, 47, 52, 53, 55, 56, 75, 76, 78, 80:
		return timeFormat
	case 22, 77:
		return dateTimeFormat
	}
	return numberFormat
}

// classifyFormatCode treats an elapsed time such as [h]:mm as a number, since it may exceed a day.
func classifyFormatCode(code string) (kind formatKind) {
	parser, hasMonthOrMinute := nfp.NumberFormatParser(), false
	for _, section := range parser.Parse(code) {
		for _, token := range section.Items {
			switch letters := strings.ToLower(token.TValue); {
			case token.TType == nfp.TokenTypeElapsedDateTimes:
				return numberFormat
			case token.TType != nfp.TokenTypeDateTimes:
			case strings.ContainsAny(letters, "yd"):
				kind |= dateFormat
			case strings.ContainsAny(letters, "hs"):
				kind |= timeFormat
			case strings.HasPrefix(letters, "m"):
				hasMonthOrMinute = true
			}
		}
	}
	if kind == numberFormat && hasMonthOrMinute {
		return dateFormat
	}
	return kind
}

// formatSerial returns a serial date in ISO form, with any date or time of day that its format hides.
// It rounds to Excel's resolution of a millisecond; excelize.ExcelDateToTime would drop those.
func formatSerial(serial float64, kind formatKind, date1904 bool) (text string, isTime bool) {
	const (
		millisPerDay = 24 * 60 * 60 * 1000
		year10000    = 2958466
		// The 1900 system counts a February 29, 1900, which did not exist.
		falseLeapDay = 60
	)
	if kind == numberFormat || !(serial >= 0 && serial < year10000) {
		return "", false
	}
	total := int64(math.Round(serial * millisPerDay))
	days, millis := int(total/millisPerDay), time.Duration(total%millisPerDay)*time.Millisecond
	epoch := time.Date(1899, time.December, 30, 0, 0, 0, 0, time.UTC)
	switch {
	case date1904:
		epoch = time.Date(1904, time.January, 1, 0, 0, 0, 0, time.UTC)
	case days == falseLeapDay:
		return "", false
	case days < falseLeapDay:
		epoch = epoch.AddDate(0, 0, 1)
	}
	layout := time.DateTime
	if kind == timeFormat && days == 0 {
		layout = time.TimeOnly
	} else if kind != dateTimeFormat && millis == 0 {
		layout = time.DateOnly
	}
	if millis%time.Second != 0 {
		layout += ".000"
	}
	return epoch.AddDate(0, 0, days).Add(millis).Format(layout), true
}
