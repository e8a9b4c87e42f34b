package engines

import (
	"slices"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/classic"
	"github.com/dosh-db/dosh/stream/engine"
)

// createBuiltins declares a create…Engine call for each kind of engine.
func (a *api) createBuiltins() []interp.Builtin {
	var all []interp.Builtin
	for _, kind := range engine.Kinds() {
		if kind.Classic != "" {
			all = append(all, interp.Builtin{
				Name: kind.Classic, Aliases: kind.ClassicAliases, Params: kind.ClassicParams, Doc: kind.Doc,
				Traits: interp.Effect | interp.TakesHandles | interp.Silent,
				Fn:     func(c *interp.Call) (value.Value, error) { return a.createEngine(namedArgs{c}, kind) }, Returns: types.DynamicResult,
			})
		}
	}
	return all
}

// namedArgs finds a call's arguments by name, since their indexes differ between engine kinds.
type namedArgs struct{ *interp.Call }

// paramIndex returns the index of a parameter, or an index past the last one if there is none.
func (a namedArgs) paramIndex(name string) int {
	params := a.Builtin().Signature()
	if i := slices.IndexFunc(params, func(p interp.Param) bool { return p.Name == name }); i >= 0 {
		return i
	}
	return len(params)
}

// ReadSchema returns the columns of argument i, a table of any kind or an engine.
func ReadSchema(c *interp.Call, i int) value.Schema {
	if target, ok := value.As[interp.Appender](c.Arg(i)); ok {
		return target.Schema()
	}
	t, err := c.Snapshot(c.Arg(i))
	if err != nil {
		c.Abort(c.BadArg(i, "a table"))
	}
	return t.Schema()
}

func (a namedArgs) readInputSchemas(kind *engine.Kind) []value.Schema {
	switch {
	case kind.ClassicInput.Names != nil:
		return []value.Schema{kind.ClassicInput}
	case kind.Inputs == 2:
		return []value.Schema{ReadSchema(a.Call, a.paramIndex("leftTable")), a.readRightSchema()}
	default:
		return []value.Schema{ReadSchema(a.Call, a.paramIndex("dummyTable"))}
	}
}

func (a namedArgs) readOutput() classic.OutputOptions {
	output := classic.OutputOptions{AsTable: a.BoolOr(a.paramIndex("msgAsTable"), false)}
	if index := a.paramIndex("outputHandler"); a.Has(index) {
		output.Handler = a.Func(index)
	}
	if index := a.paramIndex("callback"); a.Has(index) {
		output.Callback = a.Func(index)
	}
	if index := a.paramIndex("outputTable"); a.Has(index) {
		output.Table, output.Schema = a.Arg(index), ReadSchema(a.Call, index)
		if !classic.IsAppendable(output.Table) {
			a.Abort(a.BadArg(index, "a table that rows can be appended to"))
		}
	}
	return output
}

func (a namedArgs) readSnapshotOptions() classic.SnapshotOptions {
	directoryIndex, intervalIndex := a.paramIndex("snapshotDir"), a.paramIndex("snapshotIntervalInMsgCount")
	if a.TextOr(directoryIndex, "") == "" {
		return classic.SnapshotOptions{}
	}
	if !a.Has(intervalIndex) || a.Long(intervalIndex) < 1 {
		a.Abort(a.BadArg(intervalIndex, "a positive integer, since snapshotDir is given"))
	}
	path, err := a.Session.Host.ResolvePath(a.Text(directoryIndex))
	a.Abort(err)
	if info, err := path.Stat(); err != nil || !info.IsDir() {
		a.Abort(a.BadArg(directoryIndex, "an existing directory"))
	}
	return classic.SnapshotOptions{Directory: path, IntervalRows: a.Long(intervalIndex)}
}

func (a *api) createEngine(args namedArgs, kind *engine.Kind) (value.Value, error) {
	if index := args.paramIndex("raftGroup"); args.Has(index) {
		args.RejectUnsupported(index)
	}
	o := classic.EngineOptions{Name: ReadEngineName(args.Call, args.paramIndex("name")), Inputs: args.readInputSchemas(kind), Output: args.readOutput(), Snapshots: args.readSnapshotOptions()}
	o.Spec, o.Lookup = args.readSpec(kind, o.Inputs), args.readLookupSource()
	h, err := a.registry.CreateEngine(args.Thread, o)
	if err != nil {
		return value.Null(), err
	}
	return value.NewObject(h), nil
}
