// Package plot declares the builtins that create charts and save them.
package plot

import (
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/types"
)

// Builtins returns the chart functions.
func Builtins() []interp.Builtin {
	return []interp.Builtin{
		{
			Name: "plot", Params: "data, [labels], [title], [chartType=LINE], [stacking=false], [extras]", Traits: interp.LooksAhead | interp.UsesArgLabels, Fn: plot,
			Doc:     "A chart of data, a vector or each column of a tuple, matrix or table. chartType is LINE, AREA, COLUMN, BAR, PIE, SCATTER or SURFACE.",
			Returns: types.DynamicResult,
		},
		{
			Name: "plotHist", Params: "data, [binNum], [range], [title]", Traits: interp.LooksAhead | interp.UsesArgLabels, Fn: plotHist,
			Doc: "A histogram of how many values of data fall in each of binNum equal-width bins over range.", Returns: types.DynamicResult,
		},
		{
			Name: "savePlot", Params: "chart, filename, [width=900], [height=500]", Traits: interp.Effect | interp.Silent, Fn: savePlot,
			Doc: "Writes chart to filename, a .svg or .png file, at width by height pixels.", Returns: types.NullResult,
		},
	}
}
