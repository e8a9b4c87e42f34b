// Package partitions runs the partitions of a parallel graph node on other workers.
//
// A remote partition only computes: the journal, output and snapshots stay with the
// graph's owner. So losing one costs a replay, like any other interrupted step.
package partitions

import (
	"time"

	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/graph"
	"github.com/dosh-db/dosh/stream/state"
)

// A request is an opcode, the partition's id and the opcode's arguments. A response is
// the engine's deadline and the opcode's result. The numbers are part of the wire protocol.
const (
	opStart = iota + 1
	opProcess
	opSave
	opStats
	opClose
)

func encodeEngine(e *value.Encoder, spec graph.EngineSpec, entries []state.Entry) {
	e.Text(spec.GraphName)
	value.EncodeSlice(e, spec.Args)
	e.Int(len(spec.Inputs))
	for _, input := range spec.Inputs {
		e.Schema(input)
	}
	if e.Bool(len(spec.Output.Types) > 0); len(spec.Output.Types) > 0 {
		e.Schema(spec.Output)
	}
	state.WriteEntries(e, entries)
}

func decodeEngine(d *value.Decoder) (graph.EngineSpec, []state.Entry) {
	spec := graph.EngineSpec{GraphName: d.Text(), Args: value.DecodeSlice[byte](d)}
	for range d.Count(1) {
		spec.Inputs = append(spec.Inputs, d.Schema())
	}
	if d.Bool() {
		spec.Output = d.Schema()
	}
	return spec, state.ReadEntries(d)
}

func encodeInput(e *value.Encoder, input graph.PartitionInput) {
	e.Int(input.Port)
	encodeRows(e, input.Rows)
	encodeTime(e, input.Clock)
	e.Long(int64(input.Seed))
}

func decodeInput(d *value.Decoder) graph.PartitionInput {
	return graph.PartitionInput{Port: d.Int(), Rows: decodeRows(d), Clock: decodeTime(d), Seed: uint64(d.Long())}
}

func encodeRows(e *value.Encoder, rows *value.Table) {
	if e.Bool(rows != nil); rows != nil {
		e.Table(rows)
	}
}

func decodeRows(d *value.Decoder) *value.Table {
	if !d.Bool() {
		return nil
	}
	return d.Table()
}

func encodeTime(e *value.Encoder, t time.Time) {
	if e.Bool(!t.IsZero()); !t.IsZero() {
		graph.EncodeClock(e, t)
	}
}

func decodeTime(d *value.Decoder) time.Time {
	if !d.Bool() {
		return time.Time{}
	}
	return graph.DecodeClock(d)
}
