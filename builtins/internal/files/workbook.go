package files

import (
	"errors"
	"fmt"

	"github.com/dosh-db/dosh/runtime/formats/cells"
	"github.com/dosh-db/dosh/runtime/formats/delimited"
	"github.com/dosh-db/dosh/runtime/formats/xlsx"
	"github.com/dosh-db/dosh/runtime/interp"
)

// convertWorkbook replaces a workbook input by one of its sheets as CSV, and adjusts o to read that.
func (in *input) convertWorkbook(th *interp.Thread, sheetName string, o *delimited.Options) error {
	switch {
	case in.encoding != nil:
		return errors.New("encoding does not apply to an .xlsx workbook")
	case o.Delimiter != "" && o.Delimiter != ",":
		return errors.New("delimiter does not apply to an .xlsx workbook")
	}
	sheet, err := xlsx.ReadSheet(th.Context(), in.workbook, xlsx.Options{
		SheetName: sheetName, SkipRows: o.SkipRows, DecimalComma: o.Decimal == ',', Reserve: th.ReserveBytes,
	})
	if err != nil {
		return err
	}
	if sheetName == "" && len(sheet.VisibleSheetNames) > 1 {
		o.OnWarning(&cells.Error{Message: fmt.Sprintf("only sheet %q is read; pass sheet to choose among %s", sheet.Name, formatNames(sheet.VisibleSheetNames))})
	}
	in.workbook, in.sheet, in.contentName = nil, sheet, ""
	in.openRaw, in.size, in.isSingleUse = newBytesOpener(sheet.CSV), int64(len(sheet.CSV)), false
	o.Delimiter, o.SkipRows, o.TypeHint = ",", 0, sheet.GetTypeHint
	if o.Decimal == 0 {
		o.Decimal = '.'
	}
	return nil
}
