//go:build dosh_minimal

package plot

import (
	"errors"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

var plot, plotHist, savePlot = rejectCall, rejectCall, rejectCall

func rejectCall(*interp.Call) (value.Value, error) {
	return value.Null(), errors.New("charts are excluded by the build tag dosh_minimal")
}
