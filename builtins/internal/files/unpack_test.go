package files_test

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dosh-db/dosh"
	"github.com/dosh-db/dosh/internal/testutil"
)

// makeZip returns an archive of alternating names and contents.
func makeZip(t *testing.T, members ...string) string {
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	for i := 0; i < len(members); i += 2 {
		member, err := archive.Create(members[i])
		testutil.RequireNoError(t, err)
		_, err = io.WriteString(member, members[i+1])
		testutil.RequireNoError(t, err)
	}
	testutil.RequireNoError(t, archive.Close())
	return data.String()
}

func makeGzip(t *testing.T, content string) string {
	var data bytes.Buffer
	w := gzip.NewWriter(&data)
	_, err := io.WriteString(w, content)
	testutil.RequireNoError(t, errors.Join(err, w.Close()))
	return data.String()
}

// scriptCase is a script that reads content from the file "data", and a substring of its result, warnings or error.
type scriptCase struct{ content, script, expected string }

func runScriptCases(t *testing.T, memoryLimit int64, cases []scriptCase) {
	t.Helper()
	directory := t.TempDir()
	for i, c := range cases {
		var log bytes.Buffer
		runtime, err := dosh.Open(dosh.Options{Memory: true, FileRoot: directory, Log: &log, MemoryLimit: memoryLimit})
		testutil.RequireNoError(t, err)
		testutil.RequireNoError(t, os.WriteFile(filepath.Join(directory, "data"), []byte(c.content), 0o600))
		result, err := runtime.Eval(t.Context(), c.script)
		testutil.RequireNoError(t, runtime.Close())
		if actual := fmt.Sprintln(result, err, log.String()); !strings.Contains(actual, c.expected) || strings.Contains(actual, "encoding=") {
			t.Errorf("case %d, %s: expected %s, actual %s", i, c.script, c.expected, actual)
		}
	}
}

func TestZipMembers(t *testing.T) {
	const rows, load, expected = "sym,qty\n'=A,10\n", `toStdJson(loadText("data"))`, `[{"sym": "=A","qty": 10}]`
	single := makeZip(t, "out/", "", "out/a.csv", rows, "__MACOSX/out/._a.csv", "\x00\x05", ".DS_Store", "\x00")
	several := makeZip(t, "x/a.csv", "n\n1\n", "y/a.csv", "n\n2\n", "y/b.json", `{"n":3}`)
	encrypted := []byte(makeZip(t, "a.csv", rows))
	encrypted[bytes.Index(encrypted, []byte("PK\x01\x02"))+8] |= 1
	runScriptCases(t, 0, []scriptCase{
		{single, load, expected},
		{makeGzip(t, single), load, expected},
		{makeZip(t, "a.csv.gz", makeGzip(t, rows)), load, expected},
		{single, `exec type from extractTextSchema("data")`, `["SYMBOL","INT"]`},
		{single, `mr(textChunkDS("data", 1), def(t): sum(t.qty), add)`, "10 <nil>"},
		{makeZip(t, "a.txt", "\xff\xfen\x00\n\x007\x00"), `loadText("data").n`, "[7]"},
		{makeZip(t, "\xb6\xa9.csv", "n\n7\n", "b.csv", ""), `loadText("data", encoding="gbk", member="订.csv").n`, "[7]"},
		{several, load, `the zip archive has 3 files; pass one as member: ["x/a.csv" "y/a.csv" "y/b.json"]`},
		{several, `loadText("data", member="y/a.csv").n`, "[2]"},
		{several, `loadJson("data", member="b.json").n`, "[3]"},
		{several, `loadText("data", member="a.csv")`, "pass one as member"},
		{several, `loadText("data", member="c.csv")`, `has no member "c.csv"; it has ["x/a.csv"`},
		{rows, `loadText("data", member="a.csv")`, "member applies only to zip archives"},
		{makeZip(t, "a.csv", "a,b\n1\n2,3\n"), load, "data (a.csv), line 2"},
		{makeZip(t), load, "the zip archive has no files"},
		{single[:len(single)/2], load, "truncated or corrupt"},
		{string(encrypted), load, `zip member "a.csv" is encrypted`},
	})
}

func TestBinaryFormatsAreNamed(t *testing.T) {
	const load = `loadText("data")`
	runScriptCases(t, 0, []scriptCase{
		{"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1\x00\x00", load, "a legacy .xls workbook or an encrypted Office file"},
		{"", `saveParquet(table(1 2 as n), "data"); loadText("data")`, "a Parquet file, not text; use loadParquet"},
		{"\x28\xb5\x2f\xfd\x24\x01", `loadJson("data")`, "zstd"},
		{"BZh91AY&SY\xc1\xc0", load, "bzip2"},
		{makeZip(t, "a.7z", "7z\xbc\xaf\x27\x1c\x00\x04"), load, "a 7z archive"},
		{makeZip(t, "mimetype", "application/vnd.oasis.opendocument.spreadsheet"), load, ".ods"},
		{"\x89PNG\r\n\x1a\n\x00\x00\x01\x02", load, "binary data"},
		{"PAR1,BZh\n1,2\n", `loadText("data").PAR1`, "[1]"},
	})
}

// makeWorkbook returns a workbook with a hidden sheet, a sheet Trades that has the given row elements, and another.
// Styles 1 to 5 are a date, a date with a time, a time, a number with a quoted unit and an elapsed time.
func makeWorkbook(t *testing.T, properties, rows string) string {
	const (
		namespace     = ` xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"`
		relationships = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
		packageStart  = `<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">`
	)
	return makeZip(t,
		"_rels/.rels", packageStart+`<Relationship Id="a" Type="`+relationships+`/officeDocument" Target="xl/workbook.xml"/></Relationships>`,
		"xl/workbook.xml", `<workbook`+namespace+` xmlns:r="`+relationships+`"><workbookPr `+properties+`/><sheets>`+
			`<sheet name="Lookup" sheetId="1" state="hidden" r:id="a"/><sheet name="Trades" sheetId="2" r:id="b"/><sheet name="Notes" sheetId="3" r:id="a"/></sheets></workbook>`,
		"xl/_rels/workbook.xml.rels", packageStart+`<Relationship Id="a" Type="`+relationships+`/worksheet" Target="worksheets/sheet1.xml"/>`+
			`<Relationship Id="b" Type="`+relationships+`/worksheet" Target="/xl/worksheets/sheet2.xml"/></Relationships>`,
		"xl/styles.xml", `<styleSheet`+namespace+`><numFmts><numFmt numFmtId="164" formatCode="yyyy\-mm\-dd hh:mm"/>`+
			`<numFmt numFmtId="165" formatCode="[Red]0.0 &quot;days&quot;"/><numFmt numFmtId="166" formatCode="[h]:mm"/></numFmts>`+
			`<cellXfs><xf/><xf numFmtId="14"/><xf numFmtId="164"/><xf numFmtId="21"/><xf numFmtId="165"/><xf numFmtId="166"/></cellXfs></styleSheet>`,
		"xl/sharedStrings.xml", `<sst`+namespace+`><si><t>x</t></si><si><r><t>600</t></r><r><t>519</t></r></si><si><t>`+strings.Repeat("a", 30000)+`</t></si></sst>`,
		"xl/worksheets/sheet1.xml", `<worksheet`+namespace+`><sheetData>`+headerRow+`<row><c><v>42</v></c></row></sheetData></worksheet>`,
		"xl/worksheets/sheet2.xml", `<worksheet`+namespace+`><sheetData>`+rows+`</sheetData></worksheet>`)
}

const headerRow = `<row><c t="s"><v>0</v></c></row>`

func makeTextCell(text string) string { return `<c t="inlineStr"><is><t>` + text + `</t></is></c>` }

func TestWorkbookCells(t *testing.T) {
	const load = `x = loadText("data").x; typestr(x) + " " + concat(string(x), " ")`
	makeColumn := func(cells ...string) string {
		return makeWorkbook(t, "", headerRow+"<row>"+strings.Join(cells, "</row><row>")+"</row>")
	}
	runScriptCases(t, 0, []scriptCase{
		{makeColumn(`<c t="s"><v>1</v></c>`, makeTextCell("300750")), load, "SYMBOL VECTOR 600519 300750"},
		{makeColumn(makeTextCell("000001"), `<c><v>600519</v></c>`), load, "SYMBOL VECTOR 000001 600519"},
		{makeColumn(makeTextCell(`'=a,"b"_x000A_c`)), load, "SYMBOL VECTOR '=a,\"b\"\nc"},
		{makeColumn(`<c><v>9007199254740993</v></c>`, `<c><f>1+1</f><v>2</v></c>`), load, "LONG VECTOR 9007199254740993 2"},
		{makeColumn(`<c s="4"><v>0.30000000000000004</v></c>`, `<c s="5"><v>1.5E-20</v></c>`), `loadText("data").x - [0.1 + 0.2, 1.5e-20] == 0`, "[true,true]"},
		{makeColumn(`<c><v>1.1000000000000001</v></c>`), `string(loadText("data", schema=table(["x"] as name, ["DECIMAL128(17)"] as type)).x)`, "1.10000000000000000"},
		{makeColumn(`<c><v>1.234</v></c>`, makeTextCell("2,5")), `loadText("data", decimal=",").x`, "[1.234,2.5]"},
		{makeColumn(`<c t="b"><v>1</v></c>`, `<c t="b"><v>0</v></c>`), load, "BOOL VECTOR"},
		{makeColumn(`<c><v>1</v></c>`, `<c t="e"><f>NA()</f><v>#N/A</v></c>`), `isNull(loadText("data").x)`, "[false,true]"},
		{makeColumn(`<c s="1"><v>45446</v></c>`, `<c s="1"><v>59</v></c>`, `<c s="1"><v>61</v></c>`), load, "DATE VECTOR 2024.06.03 1900.02.28 1900.03.01"},
		{makeColumn(`<c s="1"><v>45446.75</v></c>`), load, "DATETIME VECTOR 2024.06.03T18:00:00"},
		{makeColumn(`<c s="2"><v>45446.395834756943</v></c>`), load, "TIMESTAMP VECTOR 2024.06.03T09:30:00.123"},
		{makeColumn(`<c s="3"><v>0.39583333333333331</v></c>`), load, "SECOND VECTOR 09:30:00"},
		{makeWorkbook(t, `date1904="1"`, headerRow+`<row><c s="1"><v>43984</v></c></row>`), load, "DATE VECTOR 2024.06.03"},
		{makeColumn(`<c><f>1+1</f><v/></c>`), load, `sheet "Trades": cell A2: the formula has no cached value`},
		{makeColumn(`<c t="s"><v>9</v></c>`), load, `cell A2: invalid shared string index "9"`},
		{makeColumn(`<c><v>1</c>`), load, "XML syntax error"},
	})
}

func TestWorkbookLayout(t *testing.T) {
	book := makeWorkbook(t, "", `<row r="2"><c r="A2" s="1"/>`+makeTextCell("Daily&#10;report")+`</row>`+
		`<row r="4"><c/>`+makeTextCell("sym")+makeTextCell("qty")+`<c r="XFD4" s="1"/></row>`+
		`<row><c/>`+makeTextCell("AAA")+`<c><v>1</v></c></row><row><c/>`+makeTextCell("BBB")+`<c><v>2.5</v></c></row>`+
		`<row r="9"><c/>`+makeTextCell("Prices are delayed, not advice")+`</row>`)
	const expected = `[{"sym": "AAA","qty": 1},{"sym": "BBB","qty": 2.5}]`
	runScriptCases(t, 0, []scriptCase{
		{book, `toStdJson(loadText("data"))`, expected},
		{makeZip(t, "report.xlsx", book), `toStdJson(loadText("data", skipRows=3, skipFooter=1))`, expected},
		{book, `loadText("data")`, `data, line 9: "Prices are delayed, not advice" and any lines below it are skipped`},
		{book, `loadText("data", schema=table(["qty"] as name, ["INT"] as type))`, `data, line 6, column 2 (qty): "2.5" is not a valid INT`},
		{book, `loadText("data", sheet="lookup").x`, "[42]"},
		{book, `loadText("data", sheet="Fills")`, `no sheet "Fills"; its worksheets are ["Lookup" "Trades" "Notes"]`},
		{book, `loadText("data")`, `only sheet "Trades" is read; pass sheet to choose among ["Trades" "Notes"]`},
		{book, `loadText("data", ";")`, "delimiter does not apply"},
		{book, `loadJson("data")`, "an .xlsx workbook; use loadText"},
		{"x\n1\n", `loadText("data", sheet="Trades")`, "sheet applies only to .xlsx workbooks"},
	})
}

func TestDecompressionRespectsTheMemoryLimit(t *testing.T) {
	const memoryLimit, expected = 100 << 20, "limit of 100 MB"
	spaces := strings.Repeat(" ", 40<<20)
	cases := []scriptCase{
		{makeWorkbook(t, "", spaces), `loadText("data")`, expected},
		{makeWorkbook(t, "", strings.Repeat(`<row><c t="s"><v>2</v></c></row>`, 10000)), `loadText("data")`, expected},
		{makeWorkbook(t, "", `<row><c><v>1</v></c><c r="XFD1"><v>1</v></c></row>`+strings.Repeat(headerRow, 10000)), `loadText("data")`, expected},
		{makeZip(t, "a.csv", "n\n"+strings.Repeat("1\n", 30<<20)), `loadText("data")`, expected},
	}
	runScriptCases(t, memoryLimit, cases)
}
