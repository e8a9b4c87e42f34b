package graph

import (
	"errors"
	"fmt"
	"slices"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/connector"
	"github.com/dosh-db/dosh/stream/table"
)

// output collects one step's rows for one destination.
type output struct {
	node     *node
	batches  []*value.Table
	rowCount int32
	ends     []int32 // of the appends among those rows

	table       *table.Table
	columnCount int // of the table's leading columns that the graph writes

	sink       connector.Sink
	lastStep   int64 // the last that sink has
	needsFlush bool
}

// sinkWrite is one step's rows for one output.
type sinkWrite struct {
	output *output
	rows   *value.Table
	ends   []int32
}

func (o *output) getTableSchema() value.Schema {
	schema := o.table.Schema()
	return value.Schema{Names: schema.Names[:o.columnCount], Types: schema.Types[:o.columnCount]}
}

// isStoredTable reports whether the sink is a stored table. Its rows are visible once written, and recovery can
// truncate them. So their step need not be durable first, and the sink is not flushed when the graph becomes idle.
func (o *output) isStoredTable() bool {
	_, ok := o.sink.(*storedTableSink)
	return ok
}

// takeWrite removes and returns the collected rows, of which there must be some.
func (o *output) takeWrite() (w sinkWrite, err error) {
	w = sinkWrite{output: o, rows: o.batches[0]}
	if len(o.batches) > 1 {
		if w.rows, err = concatWidened(o.batches); err != nil {
			return w, &nodeError{node: o.node, err: err}
		}
	}
	if len(o.ends) > 1 {
		w.ends = slices.Clone(slices.Compact(o.ends))
	}
	clear(o.batches)
	o.batches, o.rowCount, o.ends = o.batches[:0], 0, o.ends[:0]
	return w, nil
}

// outputSet collects, validates and writes an executor's output. The step lock guards it,
// except that writeStep may run in the background while the next step collects its rows.
type outputSet struct {
	env      *Env
	metadata *metadata
	// effectThread's context interrupts the sinks.
	effectThread *interp.Thread
	// awaitWrite waits for the background writeStep.
	awaitWrite func() error

	all         []*output
	isReplaying bool
	// isDurable is set while replaying steps whose output is known to be durable.
	isDurable bool
	// suppressedSinks names the sinks that already have the output of the rows being processed.
	suppressedSinks []string
}

// ensureOutput gives branches with the same destination one output, since a destination has one offset for each writer.
func (s *outputSet) ensureOutput(n *node) *output {
	for _, o := range s.all {
		if n.Op != OpFunction && o.node.Op == n.Op && o.node.Name == n.Name {
			return o
		}
	}
	s.all = append(s.all, &output{node: n})
	return s.all[len(s.all)-1]
}

// collectRows adds b to the step's output. It detects whatever could make a
// sink reject the rows, while the step can still fail without being journaled.
func (s *outputSet) collectRows(n *node, b batch) (err error) {
	o, rows := n.output, b.rows
	switch {
	case n.Op == OpFunction:
	case s.isDurable, slices.Contains(s.suppressedSinks, n.Name):
		return nil
	case n.Op == OpTable:
		if o.table == nil {
			if err := s.openTable(n, rows.Schema()); err != nil {
				return err
			}
		}
		// A branch whose schema was unknown at submission has not been checked against the table.
		if rows, err = o.getTableSchema().ReorderColumns(rows); err != nil {
			return &nodeError{node: n, err: err}
		}
		// In a replay, rows that no longer convert matter only if the table lacks their step.
		if conformed, err := s.conformToTable(o, rows); err == nil {
			rows = conformed
		} else if !s.isReplaying || !isPermanent(err) {
			return err
		}
	}
	if n.Op != OpFunction {
		// A cell may be an engine's state, which changes again before the rows are written.
		if rows, err = value.DeepCopyCells(rows); err != nil {
			return &nodeError{node: n, err: err}
		}
		// A replay opens and validates only the sinks that lack the step.
		if !s.isReplaying {
			if err := s.validateRows(o, rows); err != nil {
				return err
			}
		}
	}
	for _, end := range b.ends {
		o.ends = append(o.ends, o.rowCount+end)
	}
	o.rowCount += int32(rows.Len())
	o.batches, o.ends = append(o.batches, rows), append(o.ends, o.rowCount)
	return nil
}

// validateRows fails if a table or an external sink would reject rows.
func (s *outputSet) validateRows(o *output, rows *value.Table) (err error) {
	if o.table != nil {
		if _, err := s.conformToTable(o, rows); err != nil {
			return err
		}
		err = value.CheckStorable(rows)
	} else if err = s.openSink(o, rows.Schema()); err == nil {
		err = o.sink.ValidateRows(s.effectThread.Context(), rows)
	} else if !errors.Is(err, errSinkDropped) {
		return err // it may be reachable later
	}
	if err != nil {
		return &nodeError{node: o.node, err: err}
	}
	return nil
}

// conformToTable returns rows in the types of a sink's table, which it first widens if necessary.
func (s *outputSet) conformToTable(o *output, rows *value.Table) (*value.Table, error) {
	if hasTypes(rows, o.getTableSchema().Types) {
		return rows, nil
	}
	if schema := o.getTableSchema(); !slices.Equal(widenTypes(schema.Types, rows.Schema().Types), schema.Types) {
		// The previous step's rows must be in the table, for it to check that they convert.
		if err := s.awaitWrite(); err != nil {
			return nil, err
		}
		typed := *o.node.Node
		typed.Output = value.Schema{Names: schema.Names, Types: widenTypes(schema.Types, rows.Schema().Types)}
		if err := extendTable(&typed, o.table); err != nil {
			return nil, &nodeError{node: o.node, err: err}
		}
	}
	rows, err := o.getTableSchema().Conform(rows, value.ConvertForStorage)
	if err != nil {
		return nil, &nodeError{node: o.node, err: err}
	}
	return rows, nil
}

// openSink connects an external sink and reads its last step, unless it is open.
func (s *outputSet) openSink(o *output, schema value.Schema) (err error) {
	if o.sink != nil {
		return nil
	}
	var sink connector.Sink
	if b, ok := s.metadata.findBinding(o.node.Name); ok {
		sink, err = s.env.newBoundSink(b, schema)
	} else {
		sink, err = s.env.newSink(s.effectThread.Session.Catalog, o.node.Name, o.node.args, schema)
	}
	if err != nil {
		return err
	}
	lastStep, err := sink.Connect(s.effectThread.Context(), connector.Writer{ID: s.metadata.id, IsReplaying: s.isReplaying})
	if err != nil {
		return errors.Join(o.wrapWriteError(err), sink.Close())
	}
	o.sink, o.lastStep = sink, lastStep
	return nil
}

func (o *output) wrapWriteError(err error) error {
	return fmt.Errorf("writing to %s: %w", o.node.Name, err)
}

// openTable finds a sink's table. If only real rows could determine its types, it is created or checked now.
func (s *outputSet) openTable(n *node, schema value.Schema) error {
	typed := *n.Node
	typed.Output = schema
	t := s.env.Tables.Get(n.Name)
	if t == nil {
		var err error
		if t, err = s.env.createTable(&typed, schema); err != nil {
			if t = s.env.Tables.Get(n.Name); t == nil && isRetryable(err) {
				return err
			} else if t == nil {
				return &nodeError{node: n, err: err}
			}
		}
		s.metadata.holdRows() // the graph may read the table back
	}
	if err := checkTable(&typed, t, n.version); err != nil {
		return &nodeError{node: n, err: err}
	}
	// Only the columns that the table lacks take their types from schema. conformToTable widens the others.
	typed.Output.Types = slices.Clone(schema.Types)
	copy(typed.Output.Types, t.Schema().Types)
	if err := extendTable(&typed, t); err != nil {
		return err
	}
	n.output.table, n.output.columnCount = t, len(schema.Types)
	return nil
}

// lacksStep reports whether the destination of w has yet to receive the output of a journaled step.
func (s *outputSet) lacksStep(w sinkWrite, step int64) (bool, error) {
	o := w.output
	if o.table != nil {
		lastStep, ok := o.table.WriterOffset(s.metadata.id)
		return !ok || lastStep < step, nil
	}
	if b, ok := s.metadata.findBinding(o.node.Name); ok && step < b.FirstStep {
		return false, nil
	}
	err := s.openSink(o, w.rows.Schema())
	if errors.Is(err, errSinkDropped) {
		return false, nil
	}
	if err != nil {
		return false, fmt.Errorf("%s: %w", o.node.Name, err)
	}
	return o.lastStep < step, nil
}

// writeStep writes the output of a journaled step.
func (s *outputSet) writeStep(step int64, writes []sinkWrite) error {
	for _, w := range writes {
		var err error
		if o := w.output; o.table != nil {
			_, err = o.table.Write(table.Write{Rows: w.rows, Ends: w.ends, WriterOffsets: []table.WriterOffset{{Writer: s.metadata.id, Step: step}}, AllowMissingColumns: true, Fence: s.env.Fence})
		} else {
			err = s.writeExternal(o, step, w.rows)
		}
		if err != nil {
			w.output.needsFlush = false // a sink that has failed is only closed
			return w.output.wrapWriteError(err)
		}
	}
	return nil
}

func (s *outputSet) writeExternal(o *output, step int64, rows *value.Table) error {
	// A replay skips the steps that the sink has, so this one is new, and would be lost.
	if step <= o.lastStep {
		return connector.ErrOtherWriter
	}
	// Output outside the data directory cannot be truncated after a power loss, so its step is made durable first.
	if !o.isStoredTable() {
		if err := s.env.Storage.Sync(); err != nil {
			return err
		}
	}
	o.lastStep, o.needsFlush = step, true
	return o.sink.WriteStep(s.effectThread.Context(), step, rows)
}

// flushScope selects the sinks to flush.
type flushScope int

const (
	// connectorSinks makes all output readable.
	connectorSinks flushScope = iota
	// allSinks also commits the stored tables.
	allSinks
)

func (s *outputSet) flushSinks(scope flushScope) (err error) {
	for _, o := range s.all {
		if o.needsFlush && (scope == allSinks || !o.isStoredTable()) {
			o.needsFlush = false
			if flushErr := o.sink.Flush(s.effectThread.Context()); flushErr != nil {
				err = errors.Join(err, o.wrapWriteError(flushErr))
			}
		}
	}
	return err
}

func (s *outputSet) closeSinks() {
	for _, o := range s.all {
		if o.sink != nil {
			if err := o.sink.Close(); err != nil {
				s.env.Host.Logger.Warn(fmt.Sprintf("closing %s: %v", o.node.label, err))
			}
		}
	}
}
