package graph

import (
	"errors"
	"fmt"
	"slices"

	"github.com/dosh-db/dosh/runtime/value"
)

// Any row can widen a column of an engine's output. This file propagates that to the engines downstream.

// errMergedWidening causes a step to be retried one append at a time, so that the appends before the one that widens a
// column are processed in the old type.
var errMergedWidening = errors.New("a column was widened within merged appends")

// pickWiderType is value.WiderType, but keeps a text type, since each holds any text.
func pickWiderType(current, actual value.Type) value.Type {
	if current.IsText() {
		return current
	}
	return value.WiderType(current, actual)
}

// widenTypes returns current, with each type widened to hold the one at its index in actual.
func widenTypes(current, actual []value.Type) []value.Type {
	wider := slices.Clone(current)
	for i, t := range actual[:min(len(actual), len(current))] {
		wider[i] = pickWiderType(current[i], t)
	}
	return wider
}

func hasTypes(rows *value.Table, types []value.Type) bool {
	return slices.EqualFunc(rows.Columns(), types, func(column *value.Vector, t value.Type) bool { return column.Type() == t })
}

// isDeclared reports whether an edge's columns were known at submission. They then match by index.
func (e edge) isDeclared() bool { return e.to.version.Nodes[e.to.Inputs[e.port]].Typed() }

// matchesInput reports whether rows have the columns that a node's engines were built for.
func (e edge) matchesInput(rows *value.Table) bool {
	input := e.to.engines[0].Inputs()[e.port]
	return hasTypes(rows, input.Types) && (e.isDeclared() || slices.Equal(rows.Names(), input.Names))
}

// concatWidened is value.Concat in types that hold every table's values.
func concatWidened(tables []*value.Table) (*value.Table, error) {
	schema := tables[0].Schema()
	if !slices.ContainsFunc(tables, func(t *value.Table) bool { return !hasTypes(t, schema.Types) }) {
		return value.Concat(tables...)
	}
	for _, t := range tables {
		schema.Types = widenTypes(schema.Types, t.Schema().Types)
	}
	conformed := make([]*value.Table, len(tables))
	for i, t := range tables {
		var err error
		if conformed[i], err = schema.Conform(t, value.ConvertExactly); err != nil {
			return nil, err
		}
	}
	return value.Concat(conformed...)
}

// conformInput returns rows in the input types of a node's engines, which it first rebuilds if those are too narrow.
func (ex *executor) conformInput(e edge, rows *value.Table) (*value.Table, error) {
	n := e.to
	current := n.engines[0].Inputs()[e.port]
	if e.matchesInput(rows) {
		return rows, nil
	}
	input := rows.Schema()
	if e.isDeclared() && len(input.Names) == len(current.Names) {
		input.Names = current.Names
	}
	for i, name := range input.Names {
		if index := current.Index(name); index >= 0 {
			if _, compatible := value.CommonType(current.Types[index], input.Types[i]); compatible {
				input.Types[i] = pickWiderType(current.Types[index], input.Types[i])
			}
		}
	}
	if !input.Equal(current) {
		if ex.isMerged && !ex.isReplaying() {
			return nil, &nodeError{node: n, err: errMergedWidening}
		}
		inputs := slices.Clone(n.engines[0].Inputs())
		inputs[e.port] = input
		if err := n.rebuildEngines(ex.mainThread(), inputs); err != nil {
			return nil, &nodeError{node: n, err: wrapRebuildError(current, input, err)}
		}
	}
	rows, err := input.Conform(rows, value.ConvertExactly)
	if err != nil {
		return nil, &nodeError{node: n, err: err}
	}
	return rows, nil
}

// conformPartitions is conformInput for the partitions of one batch, whose types may differ.
func (ex *executor) conformPartitions(e edge, batches []partitionBatch) (conformed []partitionBatch, err error) {
	conformed = batches
	// The second pass converts the partitions that preceded a rebuild.
	for range 2 {
		for partition, p := range conformed {
			if p.rowCount() == 0 || e.matchesInput(p.rows) {
				continue
			}
			conformed = slices.Clone(conformed)
			if conformed[partition].rows, err = ex.conformInput(e, p.rows); err != nil {
				return nil, err
			}
		}
	}
	return conformed, nil
}

func wrapRebuildError(old, next value.Schema, cause error) error {
	for i, name := range next.Names {
		if index := old.Index(name); index >= 0 && old.Types[index] != next.Types[i] {
			from, to := old.Types[index], next.Types[i]
			return fmt.Errorf("input column %s changed from %s to %s: %w. Cast it in the previous step: cast(%[1]s, %[2]s) keeps the state, "+
				"and cast(%[1]s, %[3]s) needs a start with allowNonRestoredState=true", name, from, to, cause)
		}
	}
	return fmt.Errorf("its input changed from %s to %s: %w", old, next, cause)
}

// narrowInputs returns inputs with the saved type for each column that an upgrade widens.
func narrowInputs(inputs, saved []value.Schema) []value.Schema {
	narrowed := slices.Clone(inputs)
	for port, input := range inputs[:min(len(inputs), len(saved))] {
		narrowed[port].Types = slices.Clone(input.Types)
		for i, t := range input.Types {
			if index := saved[port].Index(input.Names[i]); index >= 0 && pickWiderType(saved[port].Types[index], t) == t {
				narrowed[port].Types[i] = saved[port].Types[index]
			}
		}
	}
	return narrowed
}

// narrowRows converts each column read back from a keyed buffer to the earliest of its types that holds the rows. So a
// replay sees the same types, although the table has been widened since.
func (s *source) narrowRows(rows *value.Table) *value.Table {
	if !s.node.readsOwnOutput() || hasTypes(rows, s.initialTypes) {
		return rows
	}
	columns := slices.Clone(rows.Columns())
	for i, initial := range s.initialTypes {
		for _, t := range slices.Insert(s.table.Spec().TypeHistory(i), 0, initial) {
			if converted, err := value.ConvertExactly(columns[i], t); err == nil && pickWiderType(initial, t) == t {
				columns[i] = converted
				break
			}
		}
	}
	return value.TableOf(rows.Names(), columns)
}
