package streams

import (
	"errors"
	"fmt"
	"time"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/classic"
	"github.com/dosh-db/dosh/stream/classic/replay"
)

func (a api) replayBuiltins() []interp.Builtin {
	return []interp.Builtin{
		{Name: "replay", Traits: interp.TakesHandles, Fn: wrapVoidFunc(a.replay),
			Params: "inputTables, outputTables, [dateColumn], [timeColumn], [replayRate], [absoluteRate=true], [parallelLevel=1], [sortColumns], [preciseRate=false]",
			Doc:    "Appends the rows of tables or data sources to tables or engines in time order, at full speed or at a rate.", Returns: types.NullResult},
		{Name: "replayDS", Params: "sqlObj, [dateColumn], [timeColumn], [timeRepartitionSchema]", Fn: replayDS,
			Doc: "Divides a query into data sources for replay, one for each day or part of a day.", Returns: types.VectorResult(value.Any)},
	}
}

// The intervals between the appends of a replay whose rate is relative to the data's time.
const defaultReplayInterval, preciseReplayInterval = 100 * time.Millisecond, time.Millisecond

func (a api) replay(c *interp.Call) error {
	o := &replay.Options{Rate: max(c.DoubleOr(4, 0), 0), IsHeterogeneous: c.Arg(0).Dict() != nil}
	if c.BoolOr(8, false) {
		o.Interval = preciseReplayInterval
	} else if !c.BoolOr(5, true) {
		o.Interval = defaultReplayInterval
	}
	if c.IntOr(6, 1) < 1 {
		return c.BadArg(6, "a positive integer")
	}
	readReplayInputs(c, o)
	if o.Rate > 0 && o.Interval > 0 && !c.Has(2) && !c.Has(3) {
		return errors.New("a rate relative to the data's time needs dateColumn or timeColumn")
	}
	if err := a.readOutputs(c, o); err != nil {
		return fmt.Errorf("outputTables: %w", err)
	}
	if c.Has(7) {
		o.SortColumns = c.Texts(7)
	}
	return replay.Run(c.Thread, *o)
}

func isDataSource(x value.Value) bool { return x.Type() == value.DataSource && x.Object() != nil }

func readReplayInputs(c *interp.Call, o *replay.Options) {
	inputs := listItems(c.Arg(0))
	var kinds *value.Vector
	if o.IsHeterogeneous {
		var values *value.Vector
		kinds, values = c.Dict(0).Entries()
		inputs = values.Values()
	} else if len(inputs) == 0 || isDataSource(inputs[0]) {
		inputs = []value.Value{c.Arg(0)}
	}
	isCountKnown := true
	for i, input := range inputs {
		replayInput := replay.Input{Sources: listItems(input)}
		for _, source := range replayInput.Sources {
			if !interp.IsTable(source) {
				c.Abort(c.BadArg(0, "a table or a tuple of data sources, or a tuple or dictionary of those"))
			}
			if isCountKnown = isCountKnown && source.Table() != nil; isCountKnown {
				o.TotalRows += int64(source.Table().Len())
			}
		}
		key := value.NewInt(i)
		if o.IsHeterogeneous {
			key = kinds.At(i)
			replayInput.MessageKind = value.ScalarText(key)
		}
		replayInput.DateColumn, replayInput.TimeColumn = readTimeColumnName(c, 2, key, len(inputs)), readTimeColumnName(c, 3, key, len(inputs))
		o.Inputs = append(o.Inputs, replayInput)
	}
	if !isCountKnown {
		o.TotalRows = 0
	}
}

// readTimeColumnName returns the column that argument i names for one of inputCount inputs, identified by its
// dictionary key or index.
func readTimeColumnName(c *interp.Call, i int, key value.Value, inputCount int) string {
	name := c.Arg(i)
	switch {
	case name.IsScalar() || name.IsVoid():
		return c.TextOr(i, "")
	case name.Dict() != nil:
		name, _ = name.Dict().Lookup(key)
	case name.Vector() != nil && name.Len() == inputCount && key.Type() == value.Int:
		name = name.Vector().At(int(key.Long()))
	}
	if !name.IsScalar() || name.Text() == "" {
		c.Abort(c.BadArg(i, "a column name, or one for each input"))
	}
	return name.Text()
}

func (a api) readOutputs(c *interp.Call, o *replay.Options) error {
	for _, output := range listItems(c.Arg(1)) {
		if name := output.Text(); name != "" {
			if output, _ = c.Resolve(name, c.Session); !classic.IsAppendable(output) {
				t, err := a.broker.ResolveSource(c.Session.Catalog, name)
				if err != nil {
					return err
				}
				output = value.NewObject(t)
			}
		}
		if !classic.IsAppendable(output) {
			return fmt.Errorf("must be tables or engines, or their names; got %s", value.Describe(output))
		}
		o.Outputs = append(o.Outputs, output)
	}
	switch outputCount := len(o.Outputs); {
	case outputCount != 1 && (o.IsHeterogeneous || outputCount != len(o.Inputs)):
		return fmt.Errorf("got %d outputs for %d inputs; pass one, or a tuple with one for each input", outputCount, len(o.Inputs))
	case o.IsHeterogeneous && !c.Has(2) && !c.Has(3):
		return errors.New("a heterogeneous stream needs dateColumn or timeColumn")
	case o.IsHeterogeneous:
		return classic.CheckEnvelope(classic.InputSchemaOf(o.Outputs[0]))
	}
	return nil
}
