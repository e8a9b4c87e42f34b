//go:build !dosh_minimal

package xlsx

import (
	"encoding/xml"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"
)

// cellDecoder converts the c elements of a worksheet to text.
type cellDecoder struct {
	sharedStrings []string
	// decodeRichText reads an inline string, which has the markup of a shared one.
	decodeRichText func(*xml.Decoder, *xml.StartElement) (string, error)
	formats        []formatKind // by style index
	date1904       bool
	decimalComma   bool
}

func newCellDecoder(book *excelize.File, sheetName string, decimalComma bool) (*cellDecoder, error) {
	// excelize loads the shared strings when it first reads a row.
	rows, err := book.Rows(sheetName)
	if err != nil {
		return nil, err
	}
	_, err = rows.Columns(excelize.Options{RawCellValue: true})
	if err = errors.Join(err, rows.Close()); err != nil {
		return nil, err
	}
	properties, err := book.GetWorkbookProps()
	if err != nil {
		return nil, err
	}
	d := &cellDecoder{formats: classifyStyles(book), date1904: properties.Date1904 != nil && *properties.Date1904, decimalComma: decimalComma}
	setSharedStrings(d, book.SharedStrings.SI)
	return d, nil
}

// setSharedStrings is generic because excelize does not export its type for rich text.
func setSharedStrings[RichText fmt.Stringer](d *cellDecoder, items []RichText) {
	for _, item := range items {
		d.sharedStrings = append(d.sharedStrings, item.String())
	}
	d.decodeRichText = func(decoder *xml.Decoder, start *xml.StartElement) (string, error) {
		var item RichText
		err := decoder.DecodeElement(&item, start)
		return item.String(), err
	}
}

func getAttribute(element *xml.StartElement, name string) string {
	for _, attribute := range element.Attr {
		if attribute.Name.Local == name {
			return attribute.Value
		}
	}
	return ""
}

// decodeCell reads the c element that start opens. isString is false for a number, time, boolean or error.
func (d *cellDecoder) decodeCell(decoder *xml.Decoder, start *xml.StartElement) (text string, isString bool, err error) {
	text, hasFormula, err := d.readContent(decoder)
	cellType := getAttribute(start, "t")
	switch {
	case err != nil:
		return "", false, err
	case cellType == "str", cellType == "inlineStr":
		return text, true, nil
	case text == "" && hasFormula:
		return "", false, errors.New("the formula has no cached value; open the workbook in a spreadsheet program and save it")
	case text == "", cellType == "e", cellType == "d":
		return text, false, nil
	case cellType == "b":
		isTrue, err := strconv.ParseBool(strings.TrimSpace(text))
		return strconv.FormatBool(isTrue), false, err
	case cellType == "s":
		index, err := strconv.Atoi(strings.TrimSpace(text))
		if err != nil || index < 0 || index >= len(d.sharedStrings) {
			return "", false, fmt.Errorf("invalid shared string index %q", text)
		}
		return d.sharedStrings[index], true, nil
	}
	kind := numberFormat
	if style, _ := strconv.Atoi(getAttribute(start, "s")); style >= 0 && style < len(d.formats) { // the default style is 0
		kind = d.formats[style]
	}
	return d.formatNumber(strings.TrimSpace(text), kind), false, nil
}

// readContent reads the children of a c element, and its end tag.
func (d *cellDecoder) readContent(decoder *xml.Decoder) (text string, hasFormula bool, err error) {
	for err == nil {
		var token xml.Token
		token, err = decoder.Token()
		switch element := token.(type) {
		case xml.EndElement:
			return text, hasFormula, nil
		case xml.StartElement:
			switch element.Name.Local {
			case "v":
				err = decoder.DecodeElement(&text, &element)
			case "is":
				text, err = d.decodeRichText(decoder, &element)
			default:
				hasFormula, err = hasFormula || element.Name.Local == "f", decoder.Skip()
			}
		}
	}
	return "", false, err
}

// formatNumber returns a stored number as a time, or else with the fewest digits that identify it: Excel stores 1.1 as
// 1.1000000000000001, which would be wrong in a DECIMAL column.
func (d *cellDecoder) formatNumber(stored string, kind formatKind) string {
	number, err := strconv.ParseFloat(stored, 64)
	if err != nil {
		return stored
	}
	if text, isTime := formatSerial(number, kind, d.date1904); isTime {
		return text
	} else if !strings.ContainsAny(stored, ".eE") {
		return stored // other programs store integers that a float64 would round
	}
	notation := byte('f')
	if size := math.Abs(number); size >= 1e15 || size != 0 && size < 1e-15 {
		notation = 'e'
	}
	text := strconv.FormatFloat(number, notation, -1, 64)
	if d.decimalComma {
		return strings.Replace(text, ".", ",", 1)
	}
	return text
}
