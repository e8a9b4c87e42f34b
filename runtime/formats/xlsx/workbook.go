//go:build !dosh_minimal

package xlsx

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"math"
	"path"
	"strings"

	"github.com/xuri/excelize/v2"
)

// ReadSheet converts one sheet of the workbook in data.
func ReadSheet(ctx context.Context, data []byte, o Options) (*Sheet, error) {
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, err
	}
	if err := checkParts(ctx, archive, o.Reserve); err != nil {
		return nil, err
	}
	// Below these limits excelize writes no temporary files.
	book, err := excelize.OpenReader(bytes.NewReader(data), excelize.Options{UnzipSizeLimit: math.MaxInt64, UnzipXMLSizeLimit: math.MaxInt64})
	if err != nil {
		return nil, fmt.Errorf("invalid workbook: %w", err)
	}
	defer book.Close()
	name, part, visibleNames, err := findWorksheet(book, archive, o.SheetName)
	if err != nil {
		return nil, err
	}
	decoder, err := newCellDecoder(book, name, o.DecimalComma)
	if err != nil {
		return nil, fmt.Errorf("invalid workbook: %w", err)
	}
	content, err := part.Open()
	if err != nil {
		return nil, err
	}
	defer content.Close()
	sheet, err := decoder.readSheet(ctx, content, o)
	if err != nil {
		return nil, fmt.Errorf("sheet %q: %w", name, err)
	}
	sheet.Name, sheet.VisibleSheetNames = name, visibleNames
	return sheet, nil
}

// checkParts reserves the memory that excelize needs, and verifies the checksums, which it ignores.
func checkParts(ctx context.Context, archive *zip.Reader, reserve func(int64) error) error {
	// excelize buffers every part, and decodes all but worksheets into structs.
	const bufferedCopies, decodedCopies, maxPartBytes = 3, 16, 1 << 40
	total := int64(0)
	for _, part := range archive.File {
		copies := int64(bufferedCopies)
		if name := strings.ToLower(part.Name); path.Ext(name) == ".xml" && !strings.Contains(name, "worksheets") {
			copies = decodedCopies
		}
		total = min(total+copies*int64(min(part.UncompressedSize64, maxPartBytes)), math.MaxInt64/4)
	}
	if err := reserve(total); err != nil {
		return err
	}
	for _, part := range archive.File {
		content, err := part.Open()
		if err == nil {
			_, err = io.Copy(io.Discard, content)
			err = errors.Join(err, content.Close())
		}
		if err != nil {
			return fmt.Errorf("workbook part %s is corrupt: %w", part.Name, err)
		} else if ctx.Err() != nil {
			return context.Cause(ctx)
		}
	}
	return nil
}

// readWorksheetParts returns the part of each worksheet by relationship id. Chart sheets have none.
func readWorksheetParts(archive *zip.Reader) (map[string]*zip.File, error) {
	part := findPart(archive, relationshipsPath)
	if part == nil {
		return nil, errors.New("missing " + relationshipsPath)
	}
	content, err := part.Open()
	if err != nil {
		return nil, err
	}
	defer content.Close()
	var list struct {
		Relationship []struct {
			ID     string `xml:"Id,attr"`
			Type   string `xml:",attr"`
			Target string `xml:",attr"`
		}
	}
	if err := xml.NewDecoder(content).Decode(&list); err != nil {
		return nil, err
	}
	parts := map[string]*zip.File{}
	for _, r := range list.Relationship {
		if path.Base(r.Type) != "worksheet" {
			continue
		}
		name, isAbsolute := strings.CutPrefix(r.Target, "/")
		if !isAbsolute {
			name = path.Join(path.Dir(workbookPath), name)
		}
		if parts[r.ID] = findPart(archive, name); parts[r.ID] == nil {
			return nil, errors.New("missing " + name)
		}
	}
	return parts, nil
}

// findWorksheet returns the worksheet called sheetName or, if that is empty, the first visible one.
func findWorksheet(book *excelize.File, archive *zip.Reader, sheetName string) (name string, part *zip.File, visibleNames []string, err error) {
	parts, err := readWorksheetParts(archive)
	if err != nil {
		return "", nil, nil, fmt.Errorf("invalid workbook: %w", err)
	}
	var names []string
	for _, sheet := range book.WorkBook.Sheets.Sheet {
		if parts[sheet.ID] == nil {
			continue
		}
		isVisible := sheet.State == "" || sheet.State == "visible"
		if names = append(names, sheet.Name); isVisible {
			visibleNames = append(visibleNames, sheet.Name)
		}
		if part == nil && (strings.EqualFold(sheet.Name, sheetName) || sheetName == "" && isVisible) {
			name, part = sheet.Name, parts[sheet.ID]
		}
	}
	if part == nil && sheetName == "" {
		err = fmt.Errorf("the workbook has no visible worksheet; pass sheet to read one of %q", names)
	} else if part == nil {
		err = fmt.Errorf("the workbook has no sheet %q; its worksheets are %q", sheetName, names)
	}
	return name, part, visibleNames, err
}
