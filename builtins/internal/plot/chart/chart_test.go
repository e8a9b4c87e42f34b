package chart

import (
	"bytes"
	"encoding/xml"
	"errors"
	"image/png"
	"io"
	"math"
	"strings"
	"testing"
	"unicode"

	"github.com/mattn/go-runewidth"
	"pgregory.net/rapid"

	_ "github.com/dosh-db/dosh/lang/testseed"
	"github.com/dosh-db/dosh/runtime/value"
)

func TestAnyChartCanBeDrawn(t *testing.T) {
	numbers := rapid.OneOf(rapid.Float64Range(-9, 9), rapid.SampledFrom([]float64{0, math.NaN(), math.MaxFloat64, -math.MaxFloat64, 5e-324, 1e18, 1e18 + 128}))
	text := rapid.SampledFrom([]string{"", "a", "上海", "</text><script>&\"", "\x1b[2J\x00\xff\n", strings.Repeat("long ", 50)})
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.IntRange(1, 40).Draw(t, "points")
		c := Chart{Kind: rapid.SampledFrom([]Kind{Area, Bar, Column, Line, Pie, Scatter, Surface}).Draw(t, "kind"), Stacked: rapid.Bool().Draw(t, "stacked")}
		c.Labels = value.OfStrings(value.String, rapid.SliceOfN(text, n, n).Draw(t, "labels"))
		copy(c.Titles[:], rapid.SliceOfN(text, 4, 4).Draw(t, "titles"))
		for range rapid.IntRange(1, 3).Draw(t, "series") {
			c.Series = append(c.Series, Series{text.Draw(t, "name"), rapid.SliceOfN(numbers, n, n).Draw(t, "values")})
		}
		width := rapid.IntRange(40, 120).Draw(t, "width")
		for line := range strings.SplitSeq(c.Draw(width, 24, false), "\n") {
			if runewidth.StringWidth(line) > width || strings.ContainsFunc(line, unicode.IsControl) {
				t.Fatalf("line is too wide or has a control character: %q", line)
			}
		}
		for decoder := xml.NewDecoder(bytes.NewReader(c.SVG(200, 200))); ; {
			token, err := decoder.Token()
			if errors.Is(err, io.EOF) {
				break
			}
			if start, ok := token.(xml.StartElement); err != nil || ok && !strings.Contains("svg path text", start.Name.Local) {
				t.Fatalf("unexpected SVG token %v, error %v", token, err)
			}
		}
		if _, err := c.PNG(200, 200); err != nil {
			t.Fatal(err)
		}
	})
}

func TestDownsamplingKeepsSpike(t *testing.T) {
	values := make([]float64, 100000)
	values[77777] = 1
	c := Chart{Kind: Line, Series: []Series{{Values: values}}}
	if top, _, _ := strings.Cut(c.String(), "\n"); strings.HasSuffix(top, "┤") {
		t.Errorf("the top line is empty: %q", top)
	}
	if size := len(c.SVG(900, 500)); size > 50000 {
		t.Errorf("the SVG has %d bytes", size)
	}
}

func TestPNGDrawsColumns(t *testing.T) {
	c := Chart{Kind: Column, Series: []Series{{Values: []float64{1, 10}}}}
	data, err := c.PNG(400, 300)
	if err != nil {
		t.Fatal(err)
	}
	img, err := png.Decode(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	isFilled := func(x, y int) bool { r, _, b, _ := img.At(x, y).RGBA(); return b > 2*r }
	if isFilled(110, 130) || !isFilled(110, 212) || !isFilled(290, 130) {
		t.Error("expected a short column on the left and a tall one on the right")
	}
}
