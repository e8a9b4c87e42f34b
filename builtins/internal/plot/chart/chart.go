// Package chart draws charts as text, SVG and PNG.
package chart

import (
	"math"
	"strconv"
	"strings"
	"unicode"

	"github.com/mattn/go-runewidth"

	"github.com/dosh-db/dosh/runtime/value"
)

// Kind is a chart type. The values equal the script constants.
type Kind int

// The chart types.
const (
	Area Kind = iota
	Bar
	Column
	Histogram
	Line
	Pie
	Scatter
	Surface
)

// Series is a named sequence of numbers. NaN marks a missing one, and none is infinite.
type Series struct {
	Name   string
	Values []float64
}

// Chart is one or more series of equal, non-zero length, with their drawing options.
type Chart struct {
	Kind   Kind
	Series []Series
	// Labels, if not nil, has one label for each point. A histogram's are its bin edges, so it has one more.
	Labels *value.Vector
	// Positions, if not nil, holds the x coordinates of a scatter chart's points.
	Positions []float64
	// Titles are those of the chart and of its x, y and z axes.
	Titles  [4]string
	Stacked bool
	// MultiYAxes gives each series its own y scale.
	MultiYAxes bool
}

// Type makes a Chart a value.Object.
func (*Chart) Type() value.Type { return value.Resource }

// TypeString returns the result of typestr.
func (*Chart) TypeString() string { return "CHART" }

// String draws the chart as text, at a size that suits a log.
func (c *Chart) String() string { return c.Draw(72, 20, false) }

func (c *Chart) pointCount() int { return len(c.Series[0].Values) }

func (c *Chart) labelAt(i int) string {
	switch {
	case c.Labels == nil:
		return strconv.Itoa(i)
	case c.Labels.Type().IsFloating() && !c.Labels.At(i).IsNull():
		return formatNumber(c.Labels.At(i).Double())
	}
	return truncateText(c.Labels.At(i).String(), maxLabelWidth)
}

const maxLabelWidth = 30

// truncateText limits user text to width columns, and replaces the characters that a terminal or XML would interpret.
func truncateText(text string, width int) string {
	return runewidth.Truncate(strings.Map(func(r rune) rune {
		if !unicode.IsGraphic(r) {
			return unicode.ReplacementChar
		}
		return r
	}, text), max(width, 1), "…")
}

// formatNumber formats x with few digits, omitting binary rounding error.
func formatNumber(x float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', 9, 64), 64)
	if magnitude := math.Abs(rounded); magnitude >= 1e10 || magnitude < 1e-5 && magnitude > 0 {
		return strconv.FormatFloat(rounded, 'g', -1, 64)
	}
	text := strconv.FormatFloat(rounded+0, 'f', -1, 64)
	if math.Abs(x) >= 1 && len(text) > 9 && strings.Contains(text, ".") {
		return strconv.FormatFloat(x, 'g', max(7, strings.IndexByte(text, '.')), 64)
	}
	return text
}
