package chart

import (
	"fmt"
	"math"
	"slices"

	"github.com/mattn/go-runewidth"

	"github.com/dosh-db/dosh/runtime/value"
)

// point is a position in the plot, from 0,0 at the bottom left to 1,1.
type point struct{ x, y float64 }

// layer holds the shapes of one colour.
type layer struct {
	name            string
	polygons, lines [][]point
	dots            []point
	// shade, in (0, 1], replaces the colour in a heat map.
	shade float64
}

// scene is a chart converted to shapes, downsampled to its resolution.
type scene struct {
	layers         []layer
	xTicks, yTicks []tick
}

// resolution is the size of a scene: in dots, and in characters and lines for its labels.
type resolution struct{ width, height, characters, lines int }

func newRectangle(x0, y0, x1, y1 float64) []point {
	y0, y1 = min(y0, y1), max(y0, y1)
	return []point{{x0, y0}, {x1, y0}, {x1, y1}, {x0, y1}}
}

func (c *Chart) buildScene(r resolution) scene {
	switch c.Kind {
	case Pie:
		return c.buildPie(r)
	case Surface:
		return c.buildHeatMap(r)
	}
	var s scene
	tops, bases := c.computeStackLevels()
	for i, series := range c.Series {
		y, l := c.computeYScale(tops, i), layer{name: series.Name}
		if c.MultiYAxes {
			l.name += fmt.Sprintf(" (%s to %s)", formatNumber(y.lo), formatNumber(y.hi))
		}
		switch c.Kind {
		case Line, Area:
			l.lines = c.buildLines(tops[i], y, r.width)
			if c.Kind == Area {
				l.polygons = fillUnderLines(l.lines, y.normalize(0))
			}
		case Scatter:
			l.dots = c.buildScatter(tops[i], y, r)
		default:
			l.polygons = c.buildColumns(i, tops[i], bases[i], y, r.width)
		}
		s.layers = append(s.layers, l)
	}
	s.xTicks, s.yTicks = c.computeXTicks(r.characters), c.computeYScale(tops, 0).computeTicks(r.lines/3, formatNumber)
	if c.Kind == Bar {
		s.xTicks = c.computeYScale(tops, 0).computeTicks(r.characters/14, formatNumber)
		s.yTicks = computeCategoryTicks(c.pointCount(), r.lines, func(i int) float64 { return 1 - c.xPosition(i) }, c.labelAt)
		for _, l := range s.layers {
			for _, polygon := range l.polygons {
				for i, p := range polygon {
					polygon[i] = point{p.y, 1 - p.x}
				}
			}
		}
	}
	return s
}

// computeStackLevels returns the y values at which each series' points end and, if Stacked is set, start.
func (c *Chart) computeStackLevels() (tops, bases [][]float64) {
	var positiveSums, negativeSums []float64
	if c.Stacked {
		positiveSums, negativeSums = make([]float64, c.pointCount()), make([]float64, c.pointCount())
	}
	for _, series := range c.Series {
		top, base := series.Values, []float64(nil)
		if c.Stacked {
			top, base = slices.Clone(top), make([]float64, len(top))
			for i, x := range top {
				sum := positiveSums
				if x < 0 && c.hasColumns() {
					sum = negativeSums
				}
				if base[i] = sum[i]; !math.IsNaN(x) {
					sum[i] = min(max(sum[i]+x, -math.MaxFloat64), math.MaxFloat64)
					top[i] = sum[i]
				}
			}
		}
		tops, bases = append(tops, top), append(bases, base)
	}
	return tops, bases
}

func (c *Chart) hasColumns() bool { return c.Kind == Bar || c.Kind == Column || c.Kind == Histogram }

func (c *Chart) computeYScale(tops [][]float64, series int) scale {
	if c.MultiYAxes {
		tops = tops[series : series+1]
	}
	if c.hasColumns() || c.Kind == Area {
		return newScale(append(slices.Clone(tops), []float64{0})...)
	}
	return newScale(tops...)
}

// xPosition returns the x coordinate of point i, when points are evenly spaced.
func (c *Chart) xPosition(i int) float64 {
	if c.hasColumns() || c.Kind == Surface || c.pointCount() == 1 {
		return (float64(i) + 0.5) / float64(c.pointCount())
	}
	return float64(i) / float64(c.pointCount()-1)
}

func (c *Chart) computeXTicks(characters int) []tick {
	n := c.pointCount()
	labelWidth := 3 + max(runewidth.StringWidth(c.labelAt(0)), runewidth.StringWidth(c.labelAt(n/2)), runewidth.StringWidth(c.labelAt(n-1)))
	count := min(characters/labelWidth, 12)
	switch {
	case c.Kind == Histogram:
		return newScale(c.Labels.Doubles()).computeTicks(characters/12, formatNumber)
	case c.Positions != nil && c.Labels.Type().IsTemporal():
		return newScale(c.Positions).computeTicks(count, func(x float64) string { return value.NewCounted(c.Labels.Type(), int64(x)).String() })
	case c.Positions != nil:
		return newScale(c.Positions).computeTicks(characters/12, formatNumber)
	case c.Labels == nil && !c.hasColumns() && n > 2*count:
		return scale{0, float64(n - 1)}.computeTicks(count*2/3, formatNumber)
	}
	return computeCategoryTicks(n, count, c.xPosition, c.labelAt)
}

// forEachBucket splits values into at most count buckets, and calls visit with the indexes of the minimum and maximum
// of each, so that downsampling keeps every spike. Both are -1 for a bucket that has no number.
func forEachBucket(values []float64, count int, visit func(from, to, minIndex, maxIndex int)) {
	count = max(min(count, len(values)), 1)
	for bucket := range count {
		from, to, minIndex, maxIndex := bucket*len(values)/count, (bucket+1)*len(values)/count, -1, -1
		for i := from; i < to; i++ {
			if x := values[i]; minIndex < 0 && !math.IsNaN(x) {
				minIndex, maxIndex = i, i
			} else if minIndex >= 0 && x < values[minIndex] {
				minIndex = i
			} else if minIndex >= 0 && x > values[maxIndex] {
				maxIndex = i
			}
		}
		visit(from, to, minIndex, maxIndex)
	}
}

// buildLines returns the polylines of a series, which is split at missing values.
func (c *Chart) buildLines(values []float64, y scale, dotCount int) [][]point {
	var lines [][]point
	inGap := true
	forEachBucket(values, dotCount, func(_, _, minIndex, maxIndex int) {
		if minIndex >= 0 && inGap {
			lines = append(lines, nil)
		}
		if inGap = minIndex < 0; inGap {
			return
		}
		for _, i := range slices.Compact([]int{min(minIndex, maxIndex), max(minIndex, maxIndex)}) {
			lines[len(lines)-1] = append(lines[len(lines)-1], point{c.xPosition(i), y.normalize(values[i])})
		}
	})
	return lines
}

func fillUnderLines(lines [][]point, baseline float64) [][]point {
	var polygons [][]point
	for _, line := range lines {
		polygons = append(polygons, append(slices.Clone(line), point{line[len(line)-1].x, baseline}, point{line[0].x, baseline}))
	}
	return polygons
}

func (c *Chart) buildScatter(values []float64, y scale, r resolution) []point {
	var dots []point
	x, occupied := newScale(c.Positions), make([]bool, (r.width+1)*(r.height+1))
	for i, v := range values {
		p := point{c.xPosition(i), y.normalize(v)}
		if c.Positions != nil {
			p.x = x.normalize(c.Positions[i])
		}
		if math.IsNaN(p.x + p.y) {
			continue
		}
		if index := int(p.y*float64(r.height))*(r.width+1) + int(p.x*float64(r.width)); !occupied[index] {
			occupied[index], dots = true, append(dots, p)
		}
	}
	return dots
}

func (c *Chart) buildColumns(series int, tops, bases []float64, y scale, dotCount int) [][]point {
	var polygons [][]point
	n, adjacentCount := float64(len(tops)), float64(len(c.Series))
	if c.Stacked {
		series, adjacentCount = 0, 1
	}
	margin := 0.12
	if c.Kind == Histogram || len(tops) > dotCount/4 {
		margin = 0
	}
	forEachBucket(tops, dotCount, func(from, to, minIndex, maxIndex int) {
		if minIndex < 0 {
			return
		}
		slotWidth := float64(to-from) / n
		width := slotWidth * (1 - 2*margin) / adjacentCount
		left, base := float64(from)/n+slotWidth*margin+width*float64(series), 0.0
		if bases != nil {
			base = bases[maxIndex]
		}
		polygons = append(polygons, newRectangle(left, y.normalize(min(base, tops[minIndex])), left+width, y.normalize(max(base, tops[maxIndex]))))
	})
	return polygons
}

// maxPieSlices is the maximum number of slices in a pie. The last one sums all remaining values.
const maxPieSlices = 10

// computePieSlices returns the name and fraction of each slice of a pie.
func (c *Chart) computePieSlices() (names []string, fractions []float64) {
	values := c.Series[0].Values
	unit, total := newScale(values, []float64{0}).hi, 0.0
	for i, x := range values {
		if i < maxPieSlices {
			names, fractions = append(names, c.labelAt(i)), append(fractions, 0)
		} else {
			names[maxPieSlices-1] = "the rest"
		}
		if x > 0 {
			fractions[len(fractions)-1] += x / unit
			total += x / unit
		}
	}
	for i := range fractions {
		fractions[i] /= max(total, 1)
	}
	return names, fractions
}

func formatPercent(fraction float64) string { return fmt.Sprintf("%.1f%%", fraction*100) }

func (c *Chart) buildPie(r resolution) scene {
	var s scene
	names, fractions := c.computePieSlices()
	radius, startFraction := float64(min(r.width, r.height))/2, 0.0
	for i, fraction := range fractions {
		polygon := []point{{0.5, 0.5}}
		const steps = 90
		for step := range steps + 1 {
			sin, cos := math.Sincos(2 * math.Pi * (startFraction + fraction*float64(step)/steps))
			polygon = append(polygon, point{0.5 + sin*radius/float64(r.width), 0.5 + cos*radius/float64(r.height)})
		}
		startFraction += fraction
		s.layers = append(s.layers, layer{name: names[i] + " " + formatPercent(fraction), polygons: [][]point{polygon}})
	}
	return s
}

// buildHeatMap draws a surface from above: rows along x, and one series for each step of y.
func (c *Chart) buildHeatMap(r resolution) scene {
	const shades, maxCells = 16, 128
	tops, _ := c.computeStackLevels()
	z, s := newScale(tops...), scene{layers: make([]layer, shades), xTicks: c.computeXTicks(r.characters)}
	for i := range s.layers {
		s.layers[i].shade = float64(i+1) / shades
	}
	s.layers[0].name, s.layers[shades-1].name = c.Titles[3]+" "+formatNumber(z.lo), c.Titles[3]+" "+formatNumber(z.hi)
	columnCount, rowCount := min(c.pointCount(), maxCells), min(len(tops), maxCells)
	for i := range columnCount {
		for j := range rowCount {
			if height := tops[j*len(tops)/rowCount][i*c.pointCount()/columnCount]; !math.IsNaN(height) {
				l := &s.layers[min(int(z.normalize(height)*shades), shades-1)]
				l.polygons = append(l.polygons, newRectangle(float64(i)/float64(columnCount), float64(j)/float64(rowCount), float64(i+1)/float64(columnCount), float64(j+1)/float64(rowCount)))
			}
		}
	}
	s.yTicks = computeCategoryTicks(len(tops), r.lines/2, func(j int) float64 { return (float64(j) + 0.5) / float64(len(tops)) },
		func(j int) string { return truncateText(c.Series[j].Name, maxLabelWidth) })
	return s
}

// isDrawnInReverse reports whether the first layer is drawn last, as in stacked areas.
func (c *Chart) isDrawnInReverse() bool { return c.Kind == Area && c.Stacked }

// drawOrder returns the layer indexes in drawing order.
func (c *Chart) drawOrder(s scene) []int {
	order := make([]int, len(s.layers))
	for i := range order {
		if order[i] = i; c.isDrawnInReverse() {
			order[i] = len(order) - 1 - i
		}
	}
	return order
}

func measureTickWidth(ticks []tick) int {
	width := 0
	for _, t := range ticks {
		width = max(width, runewidth.StringWidth(t.text))
	}
	return width
}
