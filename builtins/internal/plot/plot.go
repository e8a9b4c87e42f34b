//go:build !dosh_minimal

package plot

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/dosh-db/dosh/builtins/internal/plot/chart"
	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

// maxSeries limits the cost of drawing. A surface is downsampled instead.
const maxSeries = 100

func plot(c *interp.Call) (value.Value, error) {
	out := &chart.Chart{Kind: chart.Kind(c.IntOr(3, int(chart.Line))), Titles: readTitles(c, 2), Stacked: c.BoolOr(4, false)}
	switch {
	case out.Kind < chart.Area || out.Kind > chart.Surface:
		return value.Null(), c.BadArg(3, "a chart type such as LINE")
	case out.Kind == chart.Histogram:
		return value.Null(), errors.New("use plotHist for a histogram")
	case out.Kind == chart.Surface && c.Arg(0).Matrix() == nil:
		return value.Null(), c.BadArg(0, "a matrix, for a SURFACE")
	case out.Stacked && slices.Contains([]chart.Kind{chart.Pie, chart.Scatter, chart.Surface}, out.Kind):
		return value.Null(), errors.New("stacking requires a LINE, AREA, BAR or COLUMN chart")
	}
	out.Series, out.Labels = readSeries(c, !c.Has(1))
	if n := len(out.Series); n > 1 && out.Kind == chart.Pie {
		return value.Null(), fmt.Errorf("a PIE shows one series, and data has %d", n)
	} else if n > maxSeries && out.Kind != chart.Surface {
		return value.Null(), fmt.Errorf("a chart shows at most %d series, and data has %d", maxSeries, n)
	}
	if c.Has(1) {
		out.Labels = c.Vector(1)
	}
	if out.Labels != nil {
		if n := len(out.Series[0].Values); out.Labels.Len() != n {
			return value.Null(), fmt.Errorf("there are %d labels for %d points", out.Labels.Len(), n)
		}
		out.Labels = out.Labels.Copy()
		if t := out.Labels.Type(); out.Kind == chart.Scatter && (t.IsNumeric() || t.IsTemporal()) {
			out.Positions = toPlotValues(out.Labels)
		}
	}
	out.MultiYAxes = readMultiYAxes(c, 5) && len(out.Series) > 1
	if out.MultiYAxes && (out.Stacked || out.Kind == chart.Bar || out.Kind == chart.Surface) {
		return value.Null(), errors.New("multiYAxes cannot be combined with stacking, BAR or SURFACE")
	}
	return value.NewObject(out), nil
}

func readTitles(c *interp.Call, i int) (all [4]string) {
	if c.Has(i) {
		copy(all[:], c.Texts(i))
	}
	return all
}

func readMultiYAxes(c *interp.Call, i int) (enabled bool) {
	if !c.Has(i) {
		return false
	}
	keys, values := c.Dict(i).Entries()
	for index := range keys.Len() {
		if keys.At(index).Text() != "multiYAxes" || values.At(index).Type() != value.Bool || !values.At(index).IsScalar() {
			c.Abort(errors.New("extras may only set multiYAxes, to true or false"))
		}
		enabled = values.At(index).Long() == 1
	}
	return enabled
}

// toPlotValues returns a copy of v with NaN for NULL and infinite elements.
func toPlotValues(v *value.Vector) []float64 {
	out := slices.Clone(v.Doubles())
	for i, isNull := range v.NullMask() {
		if isNull == 1 || math.IsInf(out[i], 0) {
			out[i] = math.NaN()
		}
	}
	return out
}

func isPlottable(v *value.Vector) bool { return v.Type().IsNumeric() || v.Type() == value.Bool }

// readSeries reads argument 0 and its labels. If labelsFromTable is set, a table's first column supplies the labels
// when it is not numeric.
func readSeries(c *interp.Call, labelsFromTable bool) (series []chart.Series, labels *value.Vector) {
	var names []string
	var columns []*value.Vector
	switch data := c.Arg(0); {
	case data.Table() != nil:
		names, columns = data.Table().Names(), data.Table().Columns()
		if labelsFromTable && len(columns) > 1 && !isPlottable(columns[0]) {
			labels, names, columns = columns[0], names[1:], columns[1:]
		}
	case data.Matrix() != nil:
		m := data.Matrix()
		for i := range m.Cols {
			if names, columns = append(names, "#"+strconv.Itoa(i)), append(columns, m.Column(i)); m.ColLabels != nil {
				names[i] = m.ColLabels.At(i).String()
			}
		}
		labels = m.RowLabels
	case data.IsTuple():
		for i, item := range data.Vector().Values() {
			if item.Form() != value.FormVector {
				c.Abort(c.BadArg(0, "a vector, a tuple of vectors, a matrix or a table"))
			}
			names, columns = append(names, deriveItemName(c.Expr(0), i)), append(columns, item.Vector())
		}
	default:
		names, columns = []string{c.Label(0)}, []*value.Vector{c.Vector(0)}
	}
	if len(columns) == 0 || columns[0].Len() == 0 {
		c.Abort(errors.New("there is nothing to draw: data is empty"))
	}
	for i, column := range columns {
		if !isPlottable(column) {
			c.Abort(fmt.Errorf("only numbers can be drawn, and %s is %s", cmp.Or(names[i], "data"), value.Describe(column.Value())))
		}
		if column.Len() != columns[0].Len() {
			c.Abort(fmt.Errorf("the series must have equal length, but have %d and %d points", columns[0].Len(), column.Len()))
		}
		c.Abort(c.Reserve(int64(column.Len()), value.Double))
		series = append(series, chart.Series{Name: names[i], Values: toPlotValues(column)})
	}
	return series, labels
}

// deriveItemName returns the name of item i from the source text of tuple.
func deriveItemName(tuple lang.Expr, i int) string {
	if items, isList := lang.ListItems(tuple); isList && i < len(items) && interp.ColumnLabel(items[i]) != "" {
		return interp.ColumnLabel(items[i])
	}
	return "#" + strconv.Itoa(i)
}

const maxBins = 10000

func plotHist(c *interp.Call) (value.Value, error) {
	series, _ := readSeries(c, false)
	if len(series) != 1 {
		return value.Null(), c.BadArg(0, "one column of numbers")
	}
	values := slices.DeleteFunc(series[0].Values, math.IsNaN)
	if len(values) == 0 {
		return value.Null(), errors.New("there is nothing to draw: data is all NULL")
	}
	binCount := c.IntOr(1, min(int(math.Ceil(math.Sqrt(float64(len(values))))), 40))
	if binCount < 1 || binCount > maxBins {
		return value.Null(), c.BadArg(1, fmt.Sprintf("from 1 to %d", maxBins))
	}
	lo, hi := slices.Min(values), slices.Max(values)
	if c.Has(2) {
		bounds := c.Arg(2).Vector()
		if bounds == nil || bounds.Len() != 2 || !isPlottable(bounds) || !(toPlotValues(bounds)[0] < toPlotValues(bounds)[1]) {
			return value.Null(), c.BadArg(2, "a pair of numbers, the lower first")
		}
		lo, hi = toPlotValues(bounds)[0], toPlotValues(bounds)[1]
	} else if lo == hi {
		lo, hi = lo-0.5, hi+0.5
	}
	counts, edges := make([]float64, binCount), make([]float64, binCount+1)
	for _, x := range values {
		if x >= lo && x <= hi {
			counts[min(max(int((x-lo)*float64(binCount)/(hi-lo)), 0), binCount-1)]++
		}
	}
	for i := range edges {
		fraction := float64(i) / float64(binCount)
		edges[i] = lo*(1-fraction) + hi*fraction
	}
	series[0].Values = counts
	return value.NewObject(&chart.Chart{Kind: chart.Histogram, Series: series, Labels: value.OfFloats(value.Double, edges), Titles: readTitles(c, 3)}), nil
}

// The range of an image's width and height, in pixels.
const (
	minImageSide = 200
	maxImageSide = 4000
)

func savePlot(c *interp.Call) (value.Value, error) {
	savedChart, size := interp.Object[*chart.Chart](c, 0, "a chart from plot or plotHist"), []int{c.IntOr(2, 900), c.IntOr(3, 500)}
	for i, side := range size {
		if side < minImageSide || side > maxImageSide {
			return value.Null(), c.BadArg(2+i, fmt.Sprintf("from %d to %d", minImageSide, maxImageSide))
		}
	}
	path, err := c.Session.Host.ResolvePath(c.Text(1))
	c.Abort(err)
	var data []byte
	switch strings.ToLower(filepath.Ext(path.String())) {
	case ".svg":
		data = savedChart.SVG(size[0], size[1])
	case ".png":
		data, err = savedChart.PNG(size[0], size[1])
	default:
		err = c.BadArg(1, "a name that ends in .svg or .png")
	}
	c.Abort(err)
	return value.Null(), path.WriteFile(data, 0o644)
}
