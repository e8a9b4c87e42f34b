package chart

import (
	"fmt"
	"image"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/mattn/go-runewidth"
)

// textStyle distinguishes series on a terminal: by colour, or else by glyph.
type textStyle struct{ colour bool }

func (style textStyle) colourize(series int, text string) string {
	if !style.colour || text == "" {
		return text
	}
	return "\x1b[" + strconv.Itoa([]int{34, 33, 32, 31, 35, 36}[series%6]) + "m" + text + "\x1b[0m"
}

func (style textStyle) selectGlyph(series int, glyphs string) string {
	choices := []rune(glyphs)
	if style.colour {
		series = 0
	}
	return string(choices[series%len(choices)])
}

const (
	pointGlyphs = "•+xo*#"
	barGlyphs   = "█▒▓░#="
)

// Draw returns the chart as text for a terminal of width by height characters.
func (c *Chart) Draw(width, height int, colour bool) string {
	width, style := min(max(width, 30), 160)-1, textStyle{colour}
	var lines []string
	if c.Titles[0] != "" {
		lines = append(lines, centreText(c.Titles[0], width))
	}
	if c.Kind == Pie || c.Kind == Bar {
		lines = append(lines, c.drawTextBars(width, max(height-5, 10), style)...)
	} else {
		lines = append(lines, c.drawTextPlot(width, min(max(height-8, 6), 20), style)...)
	}
	for i, line := range lines {
		lines[i] = strings.TrimRight(line, " ")
	}
	return strings.Join(lines, "\n")
}

func centreText(text string, width int) string {
	text = truncateText(text, width)
	return strings.Repeat(" ", (width-runewidth.StringWidth(text))/2) + text
}

// formatLegend returns the non-empty names, each after its key, wrapped to width.
func formatLegend(names []string, width int, key func(i int) string) []string {
	const maxLines = 3
	var lines []string
	remainingWidth := 0
	for i, name := range names {
		if name = truncateText(strings.TrimSpace(name), width-4); name == "" {
			continue
		}
		if remainingWidth -= runewidth.StringWidth(name) + 4; remainingWidth < 0 {
			if len(lines) == maxLines {
				return append(lines, "  …")
			}
			lines, remainingWidth = append(lines, ""), width-runewidth.StringWidth(name)-4
		}
		lines[len(lines)-1] += "  " + key(i) + " " + name
	}
	return lines
}

// brailleGrid is a grid of Braille characters, each two dots wide and four high.
type brailleGrid struct {
	columns, rows int
	bits          []rune
	seriesIndexes []int
}

func (d *brailleGrid) setDot(x, y, seriesIndex int) {
	index := y/4*d.columns + x/2
	d.bits[index] |= [2][4]rune{{1, 2, 4, 64}, {8, 16, 32, 128}}[x%2][y%4]
	d.seriesIndexes[index] = seriesIndex
}

func (d *brailleGrid) drawSegment(from, to point, seriesIndex int) {
	maxX, maxY := float64(d.columns*2-1), float64(d.rows*4-1)
	steps := math.Ceil(max(math.Abs(to.x-from.x)*maxX, math.Abs(to.y-from.y)*maxY, 1))
	for step := 0.0; step <= steps; step++ {
		x, y := from.x+(to.x-from.x)*step/steps, from.y+(to.y-from.y)*step/steps
		d.setDot(int(x*maxX+0.5), int((1-y)*maxY+0.5), seriesIndex)
	}
}

func (d *brailleGrid) drawLayer(l layer, seriesIndex int) {
	// Ordered dithering: a shade sets the dots whose threshold it exceeds.
	thresholds := [4][4]float64{{0, 8, 2, 10}, {12, 4, 14, 6}, {3, 11, 1, 9}, {15, 7, 13, 5}}
	box := image.Rect(0, 0, d.columns*2, d.rows*4)
	mask := rasterize(box, viewport(box).toPixels(l.polygons))
	for y := range box.Dy() {
		for x := range box.Dx() {
			if mask.AlphaAt(x, y).A >= 120 && (l.shade == 0 || l.shade*16 > thresholds[y%4][x%4]) {
				d.setDot(x, y, seriesIndex)
			}
		}
	}
	for _, line := range l.lines {
		for i, p := range line {
			d.drawSegment(line[max(i-1, 0)], p, seriesIndex)
		}
	}
	for _, p := range l.dots {
		d.drawSegment(p, p, seriesIndex)
	}
}

func (c *Chart) drawTextPlot(width, rows int, style textStyle) []string {
	// The plot's width depends on that of the labels, which are the same in a coarse scene.
	margin := min(measureTickWidth(c.buildScene(resolution{1, 1, width, rows}).yTicks), width/3)
	d := brailleGrid{columns: width - margin - 2, rows: rows}
	d.bits, d.seriesIndexes = make([]rune, d.columns*rows), make([]int, d.columns*rows)
	s := c.buildScene(resolution{d.columns * 2, rows * 4, d.columns, rows})
	for _, i := range c.drawOrder(s) {
		d.drawLayer(s.layers[i], i)
	}
	byGlyph := !style.colour && len(c.Series) > 1 && c.Kind != Surface
	style.colour = style.colour && c.Kind != Surface
	var lines []string
	if c.Titles[2] != "" {
		lines = append(lines, truncateText(c.Titles[2], width))
	}
	for row := range rows {
		line := strings.Repeat(" ", margin) + " │"
		if index := slices.IndexFunc(s.yTicks, func(t tick) bool { return int((1-t.position)*float64(rows*4-1)+0.5)/4 == row }); index >= 0 {
			line = runewidth.FillLeft(truncateText(s.yTicks[index].text, margin), margin) + " ┤"
		}
		for index := row * d.columns; index < (row+1)*d.columns; index++ {
			switch {
			case d.bits[index] == 0:
				line += " "
			case byGlyph:
				line += style.selectGlyph(d.seriesIndexes[index], pointGlyphs)
			default:
				line += style.colourize(d.seriesIndexes[index], string('\u2800'+d.bits[index]))
			}
		}
		lines = append(lines, line)
	}
	lines = append(lines, drawXAxis(s.xTicks, margin+2, d.columns)...)
	if c.Titles[1] != "" {
		lines = append(lines, centreText(c.Titles[1], width))
	}
	var names []string
	for _, l := range s.layers {
		names = append(names, l.name)
	}
	return append(lines, formatLegend(names, width, func(i int) string {
		if c.Kind == Surface {
			return []string{"⠁", "⣿"}[min(i, 1)]
		}
		return style.colourize(i, style.selectGlyph(i, pointGlyphs))
	})...)
}

func drawXAxis(ticks []tick, margin, columns int) []string {
	axisLine, labels, usedWidth := []rune(strings.Repeat("─", columns)), "", -1
	for _, t := range ticks {
		column, text := int(t.position*float64(columns*2-1)+0.5)/2, truncateText(t.text, columns)
		width := runewidth.StringWidth(text)
		if start := min(max(margin+column-width/2, 0), margin+columns-width); start > usedWidth {
			labels = runewidth.FillRight(labels, start) + text
			axisLine[column], usedWidth = '┬', start+width
		}
	}
	return []string{strings.Repeat(" ", margin-1) + "└" + string(axisLine), labels}
}

// textBar is one line of a bar chart: a length for each series, some of them zero.
type textBar struct {
	label, valueText string
	lengths          []float64
}

// buildTextBars returns about limit lines of a bar or pie chart, and the number of points omitted.
func (c *Chart) buildTextBars(limit int) (bars []textBar, omittedCount int) {
	if c.Kind == Pie {
		names, fractions := c.computePieSlices()
		for i, name := range names {
			bars = append(bars, textBar{name, formatPercent(fractions[i]), fractions[i : i+1]})
		}
		return bars, 0
	}
	for i := range c.pointCount() {
		if len(bars) >= limit {
			return bars, c.pointCount() - i
		}
		label, total := c.labelAt(i), 0.0
		for j, series := range c.Series {
			if j == 0 || !c.Stacked {
				bars, label, total = append(bars, textBar{label: label, lengths: make([]float64, len(c.Series))}), "", 0
			}
			if x, bar := series.Values[i], &bars[len(bars)-1]; !math.IsNaN(x) {
				total += x
				bar.lengths[j], bar.valueText = x/float64(len(c.Series)), formatNumber(total) // divided so that their sum cannot overflow
			}
		}
	}
	return bars, 0
}

func (c *Chart) drawTextBars(width, limit int, style textStyle) []string {
	bars, omittedCount := c.buildTextBars(limit)
	labelWidth, figureWidth, extents := 0, 0, []float64{0}
	for _, bar := range bars {
		labelWidth, figureWidth = max(labelWidth, min(runewidth.StringWidth(bar.label), width/3)), max(figureWidth, len(bar.valueText))
		var below, above float64
		for _, length := range bar.lengths {
			below, above = below+min(length, 0), above+max(length, 0)
		}
		extents = append(extents, below, above)
	}
	x, barWidth := newScale(extents), float64(max(width-labelWidth-figureWidth-3, 1))
	cells := func(length float64) int { return int(math.Round(x.normalize(length) * barWidth)) }
	var lines []string
	for _, bar := range bars {
		var left, right string
		var below, above float64
		for j, length := range bar.lengths {
			if length < 0 {
				left, below = style.colourize(j, strings.Repeat(style.selectGlyph(j, barGlyphs), cells(below)-cells(below+length)))+left, below+length
			} else {
				right, above = right+style.colourize(j, strings.Repeat(style.selectGlyph(j, barGlyphs), cells(above+length)-cells(above))), above+length
			}
		}
		lines = append(lines, runewidth.FillLeft(truncateText(bar.label, labelWidth), labelWidth)+" "+strings.Repeat(" ", cells(below))+left+"│"+right+" "+bar.valueText)
	}
	if omittedCount > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", omittedCount))
	}
	var names []string
	for _, series := range c.Series {
		names = append(names, series.Name)
	}
	return append(lines, formatLegend(names, width, func(i int) string { return style.colourize(i, style.selectGlyph(i, barGlyphs)) })...)
}
