package graph

import (
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/dosh-db/dosh/runtime/analysis"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/engine"
)

// Compile validates the definition and returns it as a version without a number. Later changes in the session do not affect it.
func (b *Builder) Compile(th *interp.Thread) (*Version, error) {
	def, args := b.pruneCopiedNodes()
	if len(def.Nodes) == 0 {
		return nil, errors.New("it has no source")
	}
	if err := b.inferOutputs(th, &def, args); err != nil {
		return nil, err
	}
	labels := def.Labels()
	for i := range def.Nodes {
		if err := errors.Join(def.assignParallelism(i), b.checkNode(th, &def, i, args[i])); err != nil {
			return nil, fmt.Errorf("%s: %w", labels[i], err)
		}
	}
	encoded, digests, err := encodeAll(th, slices.Concat(args, b.initialValues))
	if err != nil {
		return nil, err
	}
	for i := range def.Nodes {
		def.Nodes[i].Digest = digests[i]
	}
	for i := range def.Shared {
		def.Shared[i].Digest = digests[len(args)+i]
	}
	return &Version{Definition: def, Args: encoded[:len(args)], Initial: encoded[len(args):], SerialResults: true}, def.checkSharedAddresses()
}

// encodeAll encodes and fingerprints each value separately.
func encodeAll(th *interp.Thread, values []value.Value) (encoded [][]byte, digests []string, err error) {
	for _, x := range values {
		e := th.NewEncoder()
		e.Value(x)
		sum, err := th.ComputeFingerprint(x)
		if e.Fail(err); e.Err() != nil {
			return nil, nil, e.Err()
		}
		encoded, digests = append(encoded, e.Bytes()), append(digests, hex.EncodeToString(sum[:16]))
	}
	return encoded, digests, nil
}

func decodeValue(th *interp.Thread, data []byte) (value.Value, error) {
	d := th.NewDecoder(data)
	x := d.Value()
	return x, d.Err()
}

// decodeArgs also fails if the arguments refer to a Go function or shared table that the host lacks.
func decodeArgs(th *interp.Thread, data []byte) (value.Value, error) {
	args, err := decodeValue(th, data)
	if err == nil {
		err = th.CheckDefined(args)
	}
	return args, err
}

func decodeAll(th *interp.Thread, encoded [][]byte) (values []value.Value, err error) {
	values = make([]value.Value, len(encoded))
	for i, data := range encoded {
		if values[i], err = decodeValue(th, data); err != nil {
			return nil, err
		}
	}
	return values, nil
}

// Builder returns a builder that holds the version's definition.
func (v *Version) Builder(env *Env, th *interp.Thread, name string) (b *Builder, err error) {
	b = NewBuilder(env, name)
	b.def = Definition{Nodes: slices.Clone(v.Nodes), Shared: slices.Clone(v.Shared), Config: v.Config}
	if b.args, err = decodeAll(th, v.Args); err != nil {
		return nil, err
	}
	b.initialValues, err = decodeAll(th, v.Initial)
	return b, err
}

func (b *Builder) inferOutputs(th *interp.Thread, def *Definition, args []value.Value) error {
	for i := range def.Nodes {
		n := &def.Nodes[i]
		if n.Op == OpEngine {
			var err error
			if n.Output, err = b.inferOutput(th, def, i, args[i]); err != nil {
				if label := def.Labels()[i]; !strings.HasPrefix(err.Error(), label+": ") {
					err = fmt.Errorf("%s: %w", label, err)
				}
				return err
			}
		} else if len(n.Inputs) > 0 {
			n.Output = def.Nodes[n.Inputs[0]].Output
		}
	}
	return nil
}

// inferOutput builds an engine to determine its output schema.
func (b *Builder) inferOutput(th *interp.Thread, def *Definition, index int, args value.Value) (value.Schema, error) {
	if err := th.CheckPure(args); err != nil {
		return value.Schema{}, err
	}
	n := &def.Nodes[index]
	inputs, hasTypedInputs := make([]value.Schema, len(n.Inputs)), true
	for port, input := range n.Inputs {
		if inputs[port] = def.estimateOutput(input); len(inputs[port].Types) == 0 {
			return value.Schema{}, nil
		}
		hasTypedInputs = hasTypedInputs && def.Nodes[input].Typed()
	}
	spec, err := engine.SpecOf(args)
	if err != nil {
		return value.Schema{}, err
	}
	e, err := b.buildInScope(th, spec, inputs)
	if err != nil && hasTypedInputs {
		return value.Schema{}, err
	} else if err != nil {
		return value.Schema{}, th.Interrupted() // the real types may be valid where the estimated ones are not
	}
	n.estimate = e.EstimateOutput()
	output, typed := e.Output()
	if !typed || !hasTypedInputs {
		output.Types = nil
	}
	return output, th.Interrupted()
}

// estimateOutput returns a node's columns, with an estimate for each dynamic type.
func (d *Definition) estimateOutput(index int) value.Schema {
	switch n := &d.Nodes[index]; {
	case n.Typed(), len(n.Inputs) == 0:
		return n.Output
	case n.Op == OpEngine:
		return n.estimate
	default:
		return d.estimateOutput(n.Inputs[0])
	}
}

// buildInScope builds an engine as a step would see it: with copies of the shared variables, and a fixed clock, so that
// the result is deterministic.
func (b *Builder) buildInScope(th *interp.Thread, spec engine.Spec, inputs []value.Schema) (*engine.Engine, error) {
	encoded, _, err := encodeAll(th, b.initialValues)
	if err != nil {
		return nil, err
	}
	shared, err := decodeAll(th, encoded)
	if err != nil {
		return nil, err
	}
	stepThread := th.Session.Host.NewSession(io.Discard).NewThread(th.Context())
	stepThread.Graph, stepThread.Muted = &sharedScope{b.def.Shared, shared}, true
	stepThread.SetClock(time.Unix(1_700_000_000, 0))
	stepThread.Seed(0)
	e, err := engine.New(stepThread, spec, inputs)
	return e, cmp.Or(stepThread.ExternalAccessError(), err)
}

// assignParallelism gives a node the parallelism of its first input.
func (d *Definition) assignParallelism(index int) error {
	n := &d.Nodes[index]
	if n.Op == OpSource {
		return nil
	}
	input := &d.Nodes[n.Inputs[0]]
	switch {
	case n.IsEngine():
		n.Parallelism, n.Column = input.Parallelism, input.Column
	case n.Op == OpSync:
		if !slices.ContainsFunc(d.Nodes[:index], func(p Node) bool { return p.Op == OpParallelize }) {
			return errors.New("there is no parallelize before it")
		}
	case input.Parallelism > 0:
		return errors.New("the stream is still split by parallelize; call sync() first")
	case n.Op == OpParallelize && n.Typed():
		_, err := n.Output.Indexes(n.Column)
		return err
	}
	return nil
}

func (b *Builder) checkNode(th *interp.Thread, def *Definition, index int, args value.Value) error {
	n := &def.Nodes[index]
	switch {
	case n.Origin != nil:
		_, err := b.env.newConnectorSource(n, args)
		return err
	case n.Op == OpTable:
		if slices.Contains(def.InputTables(), n.Name) {
			return errors.New("the graph also reads this table, which creates a cycle")
		}
		if first := def.FindWriter(n.Name); first.Typed() && n.Typed() && !first.Output.Equal(n.Output) {
			return fmt.Errorf("one branch writes %s and another %s", first.Output, n.Output)
		}
	case n.Op == OpEngine && !n.Stateless:
		for _, source := range def.findSources(index) {
			if t := b.env.Tables.Get(def.Nodes[source].Name); def.Nodes[source].Table.isChangelog() || t != nil && ChangelogKey(t) != nil {
				return errors.New("engines cannot retract a row that a changelogSource has replaced; only map, udfEngine(func) and sinks may follow one")
			}
		}
	case n.Op == OpFunction || n.Op == OpTimer:
		return cmp.Or(th.CheckDefined(args), checkBoundTables(args.Vector().Values()), checkCall(th, n, args.Vector().Values()))
	case n.Op == OpExternal && n.Typed():
		sink, err := b.env.newSink(th.Session.Catalog, n.Name, args, n.Output)
		if err != nil {
			return err
		}
		return sink.Close()
	}
	return nil
}

// checkCall rejects a function sink or timer that contains a call which always fails.
func checkCall(th *interp.Thread, n *Node, call []value.Value) error {
	fn, _ := value.As[interp.Function](call[0])
	var args []types.Type
	for _, x := range call[1:] {
		args = append(args, types.Of(x).WithoutConstants())
	}
	if n.Op == OpFunction && n.Typed() {
		args = append(args, types.FromSchema(n.Output))
	} else if n.Op == OpFunction {
		args = append(args, types.Dynamic)
	}
	return analysis.New(th).Call(fn, args...).FirstError(th)
}

// checkBoundTables rejects a call that would modify a table of the session: the graph stores a copy of it, so the rows
// would be inaccessible.
func checkBoundTables(call []value.Value) error {
	fn, _ := value.As[interp.Function](call[0])
	args := call[1:]
	for partial, ok := fn.(*interp.Partial); ok; partial, ok = fn.(*interp.Partial) {
		fn, args = partial.Fn, partial.MergeArgs(slices.Clone(args))
	}
	b, isBuiltin := fn.(*interp.Builtin)
	isMutating := isBuiltin && b.Is(interp.Mutates)
	for i, param := range fn.Signature() {
		if i < len(args) && args[i].Table() != nil && (param.Mutable || isMutating && i == 0) {
			return fmt.Errorf("%s would change the graph's own copy of the table %s; share the table, and pass it by its shared name", fn.FuncName(), param.Name)
		}
	}
	return nil
}

// findSources returns the sources outside the graph whose rows reach a node.
func (d *Definition) findSources(index int) []int {
	reaches := make([]bool, index+1)
	reaches[index] = true
	var sources []int
	for i, n := range slices.Backward(d.Nodes[:index+1]) {
		if !reaches[i] {
			continue
		}
		for _, input := range n.Inputs {
			reaches[input] = true
		}
		if len(n.Inputs) == 0 {
			sources = append(sources, i)
		}
	}
	return sources
}

// checkSharedAddresses fails if nodes that share a connector source or an external sink describe it differently.
func (d *Definition) checkSharedAddresses() error {
	first := map[string]*Node{}
	for i := range d.Nodes {
		n := &d.Nodes[i]
		if n.Origin == nil && n.Op != OpExternal {
			continue
		}
		other := first[n.Name]
		if other == nil {
			first[n.Name] = n
		} else if other.Digest != n.Digest || other.Typed() && n.Typed() && !slices.Equal(other.Output.Names, n.Output.Names) {
			return fmt.Errorf("%s is used twice, with different options or columns", n.Name)
		}
	}
	return nil
}
