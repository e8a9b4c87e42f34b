package classic

import (
	"slices"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/engine"
)

// PreviewOutput returns the output for rows, including that of open windows. It
// processes them in a copy of the engine, so the state and the output table do not change.
func (e *Engine) PreviewOutput(th *interp.Thread, rows *value.Table) (output *value.Table, err error) {
	if rows, err = e.Schema().Conform(rows, value.CoerceVector); err != nil {
		return nil, err
	}
	if err := th.WaitIdle(nil); err != nil {
		return nil, err
	}
	err = e.withLock(th, func() error {
		entries, err := e.operator.Save(th)
		if err != nil {
			return err
		}
		clone, err := engine.NewWithOutput(th, buildPreviewSpec(e.operator), e.inputs, e.output.Schema)
		if err != nil {
			return err
		}
		if _, err := clone.Restore(th, entries); err != nil {
			return err
		}
		if output, err = clone.Process(th, 0, value.TableOf(e.Schema().Names, slices.Clone(rows.Columns()))); err != nil {
			return err
		}
		if output == nil {
			schema, _ := clone.Output()
			output = schema.Empty()
		}
		output, err = e.output.convertRows(output)
		return err
	})
	return output, err
}

// buildPreviewSpec returns the spec of e, with updateTime=0 for a time series engine so that it outputs open windows.
func buildPreviewSpec(e *engine.Engine) engine.Spec {
	spec := e.Spec()
	if e.Kind().HasParameter("windowSize") && e.Kind().HasParameter("updateTime") && spec.Arg("updateTime").IsVoid() {
		spec.Names, spec.Values = append(slices.Clip(spec.Names), "updateTime"), append(slices.Clip(spec.Values), value.NewInt(0))
	}
	return spec
}
