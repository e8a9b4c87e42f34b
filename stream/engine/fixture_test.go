package engine_test

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/dosh-db/dosh/internal/doshtest"
	"github.com/dosh-db/dosh/internal/testutil"
	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/engine"
	"github.com/dosh-db/dosh/stream/state"
)

// fixture runs scripts in which each kind of engine is a function that records its Spec.
type fixture struct {
	th   *interp.Thread
	spec engine.Spec
}

// startTime is the wall clock time when a test starts, and the time of its first rows.
var startTime = time.Date(2024, 1, 2, 9, 30, 0, 0, time.UTC)

// tickSchema is the schema of every input.
var tickSchema = value.Schema{
	Names: []string{"time", "sym", "venue", "price", "qty"},
	Types: []value.Type{value.DateTime, value.Symbol, value.String, value.Double, value.Int},
}

func newFixture() *fixture {
	f := &fixture{}
	var all []interp.Builtin
	for _, kind := range engine.Kinds() {
		all = append(all, interp.Builtin{Name: kind.Name, Params: kind.Params, Fn: func(c *interp.Call) (value.Value, error) {
			f.spec = kind.NewSpec(c.Args)
			return value.Null(), nil
		}})
	}
	host := doshtest.NewHost(interp.Sandbox{}, all...)
	f.th = host.NewSession(nil).NewThread(context.Background())
	f.th.SetClock(startTime)
	return f
}

func (f *fixture) runScript(t testutil.T, script string) value.Value {
	t.Helper()
	return testutil.Must(f.th.Run(&lang.Source{Name: "test", Text: script}))(t)
}

// defineEngine runs a script that ends by calling a kind, and returns a factory of that engine. The definition is
// encoded and decoded, as a graph's is.
func (f *fixture) defineEngine(t testutil.T, script string, input value.Schema) func(testutil.T) *engine.Engine {
	t.Helper()
	f.runScript(t, script)
	kind, _ := engine.FindKind(f.spec.Kind)
	inputs := slices.Repeat([]value.Schema{input}, kind.Inputs)
	e := f.th.NewEncoder()
	e.Value(f.spec.BindVariables(f.th, inputs).Value())
	stored := testutil.Must(e.Bytes(), e.Err())(t)
	return func(t testutil.T) *engine.Engine {
		t.Helper()
		return testutil.Must(engine.New(f.th, testutil.Must(engine.SpecOf(f.th.NewDecoder(stored).Value()))(t), inputs))(t)
	}
}

// transferState saves one engine, restores the state into another, and returns the unmatched entries.
func (f *fixture) transferState(t testutil.T, from, to *engine.Engine) []string {
	t.Helper()
	var e value.Encoder
	state.WriteEntries(&e, testutil.Must(from.Save(f.th))(t))
	return testutil.Must(to.Restore(f.th, state.ReadEntries(value.NewDecoder(e.Bytes()))))(t)
}

// describeDifference describes the first cell in which two tables differ by more than rounding, or returns "".
func describeDifference(expected, actual *value.Table) string {
	if expected.Len() != actual.Len() || len(expected.Columns()) != len(actual.Columns()) {
		return fmt.Sprintf("the sizes differ\nexpected\n%s\nactual\n%s", expected.Value(), actual.Value())
	}
	for c, column := range expected.Columns() {
		for row := range column.Len() {
			x, y := column.At(row), actual.Columns()[c].At(row)
			areNumbers := x.IsScalar() && y.IsScalar() && x.Type().IsNumeric() && y.Type().IsNumeric() && !x.IsNull() && !y.IsNull()
			if x.String() != y.String() && (!areNumbers || math.Abs(x.Double()-y.Double()) > 1e-9*max(1, math.Abs(x.Double()))) {
				return fmt.Sprintf("row %d of %s is %s, expected %s\nexpected\n%s\nactual\n%s", row, actual.Names()[c], y, x, expected.Value(), actual.Value())
			}
		}
	}
	return ""
}
