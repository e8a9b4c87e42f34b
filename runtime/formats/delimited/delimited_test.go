package delimited

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"

	_ "github.com/dosh-db/dosh/lang/testseed"
	"github.com/dosh-db/dosh/runtime/formats/cells"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/runtime/value/valuetest"
)

func drawColumn(t *rapid.T, rows int) *value.Vector {
	typ := valuetest.Types().Filter(func(t value.Type) bool {
		return t != value.Void && t != value.Complex && t != value.Point && t != value.Char
	}).Draw(t, "type")
	switch {
	case typ.IsText():
		return value.OfStrings(typ, rapid.SliceOfN(rapid.StringMatching(`[a1é ,;"\r\n\t]{0,20}`), rows, rows).Draw(t, "texts"))
	case typ.HasDate(): // text holds only years of four digits
		counts := make([]int64, rows)
		for i := range counts {
			counts[i] = value.JoinTime(typ, rapid.Int64Range(19000, 19002).Draw(t, "day"), rapid.Int64Range(0, value.NanosPerDay-1).Draw(t, "nanos"))
		}
		return value.OfCounts(typ, counts)
	}
	return valuetest.Vector(t, typ, rows)
}

func readAll(r *Reader, schema value.Schema) (*value.Table, error) {
	all := schema.Empty()
	for {
		rows, err := r.Next()
		if errors.Is(err, io.EOF) {
			return all, nil
		} else if err == nil {
			err = all.Append(rows)
		}
		if err != nil {
			return all, err
		}
	}
}

func TestWrittenTablesRoundTrip(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		rows := rapid.IntRange(0, 30).Draw(rt, "rows")
		var names []string
		var columns []*value.Vector
		for i := range rapid.IntRange(1, 5).Draw(rt, "columns") {
			names, columns = append(names, fmt.Sprint("c", i)), append(columns, drawColumn(rt, rows))
		}
		expected, delimiter := value.TableOf(names, columns), rapid.SampledFrom([]string{",", "\t", "||", " "}).Draw(rt, "delimiter")
		var text bytes.Buffer
		if err := Write(t.Context(), &text, expected, WriteOptions{Delimiter: delimiter}); err != nil {
			rt.Fatal(err)
		}
		options := Options{Delimiter: delimiter, Fields: cells.FieldsOf(expected.Schema()), blockSize: rapid.IntRange(1, 300).Draw(rt, "block")}
		loaded, err := Parse(t.Context(), text.Bytes(), options)
		if err != nil || !value.Equal(loaded.Value(), expected.Value()) {
			rt.Fatalf("%q loads as %v, %v", text.String(), loaded, err)
		}
		streamed, err := readAll(NewReader(iotest.OneByteReader(&text), options), expected.Schema())
		if err != nil || !value.Equal(streamed.Value(), expected.Value()) {
			rt.Fatalf("%s streams as %s, %v", expected.Value(), streamed.Value(), err)
		}
	})
}

// The fast paths must agree with the reference parsers, and an inferred type must not depend on block boundaries.
func TestFastPathsMatchReferenceParsers(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		number := rapid.StringMatching(`-?(0|[1-9][0-9]{0,6})(\.[0-9]{1,8})?`)
		timeText := rapid.StringMatching(`2024-0[12]-1[01] (0[0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9](\.[0-9]{1,9})?`)
		var numbers, timeTexts []string
		text, end := "x,t\n", rapid.SampledFrom([]string{"\n", "\r\n", "\r"}).Draw(rt, "end")
		for i := range rapid.IntRange(1, 60).Draw(rt, "rows") {
			numbers, timeTexts = append(numbers, number.Draw(rt, "x")), append(timeTexts, timeText.Draw(rt, "t"))
			text += numbers[i] + "," + timeTexts[i] + end
		}
		actual, err := Parse(t.Context(), []byte(text), Options{blockSize: rapid.IntRange(50, 2000).Draw(rt, "block")})
		if err != nil || actual.Len() != len(numbers) {
			rt.Fatal(actual, err)
		}
		for i := range numbers {
			x, _ := strconv.ParseFloat(numbers[i], 64)
			at, _ := value.ParseTemporal(timeTexts[i])
			if actual.Column("x").At(i).Double() != x || value.Compare(actual.Column("t").At(i), at) != 0 {
				rt.Fatalf("%s,%s reads as %s", numbers[i], timeTexts[i], actual.Row(i).Value())
			}
		}
	})
}

func TestALateCellWidensItsColumn(t *testing.T) {
	for _, c := range []struct{ early, late, typ, first, last string }{
		{"7", "2.5", "DOUBLE", "7", "2.5"},
		{"7", "3000000000", "LONG", "7", "3000000000"},
		{"7", "007", "SYMBOL", "7", "007"},
		{"1.50", "oops", "SYMBOL", "1.50", "oops"},
		{"", "2024-01-02", "DATE", "", "2024.01.02"},
		{"20240102", "5", "INT", "20240102", "5"},
		{"03/04/2024", "03/25/2024", "DATE", "2024.03.04", "2024.03.25"},
		{"03/04/2024", "25/03/2024", "DATE", "2024.04.03", "2024.03.25"},
		{"2024-01-02", "2024-01-02 10:00:00.5", "TIMESTAMP", "2024.01.02T00:00:00.000", "2024.01.02T10:00:00.500"},
	} {
		text := "id,x\n" + strings.Repeat("1,"+c.early+"\n", 500) + "1," + c.late + "\n"
		actual, err := Parse(t.Context(), []byte(text), Options{blockSize: 256})
		if err != nil {
			t.Fatal(c, err)
		}
		x := actual.Column("x")
		if x.Len() != 501 || x.Type().String() != c.typ || value.ScalarText(x.At(0)) != c.first || value.ScalarText(x.At(500)) != c.last {
			t.Errorf("%v: actual %d rows of %s, from %s to %s", c, x.Len(), x.Type(), x.At(0), x.At(x.Len()-1))
		}
	}
}

func TestFirstParseErrorIsReportedWithItsLine(t *testing.T) {
	rows := strings.Repeat("1,\"a\r\nb\"\r\n\r\n", 100)
	text := "id,s\r\n" + rows + "x,y\r\n" + rows + "1,2,3\r\n"
	fields := []cells.Field{{Name: "id", Type: value.Int}, {Name: "s", Type: value.String}}
	for size := 8; size < 60; size++ {
		_, err := Parse(t.Context(), []byte(text), Options{Fields: fields, blockSize: size})
		if expected := `line 302, column 1 (id): "x" is not a valid INT`; fmt.Sprint(err) != expected {
			t.Fatalf("block size %d: unexpected result %v", size, err)
		}
	}
}

func TestChunksAndBatchesCoverTheFile(t *testing.T) {
	text := "id,s\r\n"
	for i := range 300 {
		text += fmt.Sprintf("%d,\"a\n%d\"\r\n", i, i)
	}
	text += "0.5,end"
	expected, _ := Parse(t.Context(), []byte(text), Options{})
	for size := 40; size < 70; size++ {
		s, err := Validate(t.Context(), func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(text)), nil }, Options{blockSize: size})
		if err != nil {
			t.Fatal(err)
		}
		batched, chunked := s.Schema().Empty(), s.Schema().Empty()
		err = s.ForEachBatch(t.Context(), 500, batched.Append)
		for _, chunk := range s.Chunks(500) {
			rows, err := chunk.Read(t.Context())
			if err != nil || chunked.Append(rows) != nil {
				t.Fatal(size, err)
			}
		}
		if err != nil || len(s.Chunks(500)) < 5 || !value.Equal(batched.Value(), expected.Value()) || !value.Equal(chunked.Value(), expected.Value()) {
			t.Fatal(size, batched.Len(), chunked.Len(), err)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"a,b\n1,2\n", "Title\n\nd;x\r\n31.01.2024 10:00;1.234,5\r\n", "a\t\"b\"\"\"\n[1,2]\t4 Jan 24\n", "sep=|\n1|2", "a,b\n1,'=2\n\nEnd of report, page 1"} {
		f.Add([]byte(seed), uint8(9))
	}
	f.Fuzz(func(t *testing.T, data []byte, size uint8) {
		actual, err := Parse(t.Context(), data, Options{blockSize: int(size), DetectFooter: true, UnescapeFormulas: true})
		if err != nil {
			return
		}
		if _, err := value.NewTable(actual.Names(), actual.Columns()); err != nil {
			t.Fatal(err)
		}
		r := NewReader(bytes.NewReader(data), Options{blockSize: int(size), ArrayMarker: "[]", FooterRows: int(size % 3)})
		for err == nil {
			_, err = r.Next()
		}
	})
}
