package analysis

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/types"
)

// Effects is the join of the effects of all code that a function can reach. "Rows" are those of the arguments whose
// Rows is types.Column.
type Effects struct {
	// Traits holds Volatile and Effect, if a builtin with that trait is reached.
	Traits interp.Trait
	// Sequential is the first call whose result for a row depends on earlier rows.
	Sequential *Site
	// CrossRow is the first operation whose result for a row may depend on later rows.
	CrossRow *Site
	// NeedsScalars is set if the code is valid only for one row at a time, such as an if on a column.
	NeedsScalars bool
	// NeedsVectors is set if the code loops over the rows itself, or changes a column in place.
	NeedsVectors bool
	// NeedsPipeline is set if a call compares keys or closes windows when it is given to streamEngineParser.
	NeedsPipeline bool
	// Errors lists the operations that fail whenever they are reached.
	Errors []Error
}

// Reasons why an operation cannot be streamed.
const (
	ReasonRowCount  = "depends on how many rows there are"
	ReasonAggregate = "gives one result for all the rows"
)

// Error is an error in the analyzed code, with its source position.
type Error struct {
	Pos lang.Pos
	Err error
}

// Site is an operation, with the reason why it was recorded.
type Site struct {
	Pos               lang.Pos
	Operation, Reason string
}

// FirstError returns the first error as the evaluator would report it, or nil.
func (e *Effects) FirstError(th *interp.Thread) error {
	if len(e.Errors) == 0 {
		return nil
	}
	return th.AttachPos(e.Errors[0].Pos, e.Errors[0].Err)
}

func (e *Effects) merge(other Effects) {
	e.Traits |= other.Traits
	e.Sequential, e.CrossRow = cmp.Or(e.Sequential, other.Sequential), cmp.Or(e.CrossRow, other.CrossRow)
	e.NeedsScalars, e.NeedsVectors = e.NeedsScalars || other.NeedsScalars, e.NeedsVectors || other.NeedsVectors
	e.NeedsPipeline = e.NeedsPipeline || other.NeedsPipeline
	for _, err := range other.Errors {
		e.addError(err)
	}
}

func (e *Effects) addError(err Error) {
	if !slices.ContainsFunc(e.Errors, func(other Error) bool { return other.Pos == err.Pos }) {
		e.Errors = append(slices.Clip(e.Errors), err)
	}
}

// effectRecorder records the effects and errors of one pass in its Instance.
type effectRecorder struct {
	instance *Instance
	// suppressDepth is above 0 where errors are suppressed: a try would catch them, or a name may refer to an unknown column.
	suppressDepth int
}

// reportError records an error, unless errors are suppressed.
func (r *effectRecorder) reportError(node lang.Node, format string, args ...any) {
	if r.suppressDepth == 0 {
		r.instance.addError(Error{node.Position(), fmt.Errorf(format, args...)})
	}
}

// reportExternalAccess records a graph's access to state that is not in its snapshots. A try does not suppress it.
func (r *effectRecorder) reportExternalAccess(node lang.Node, err error) {
	if err != nil {
		r.instance.addError(Error{node.Position(), err})
	}
}

func (r *effectRecorder) reportCrossRow(node lang.Node, operation, reason string) {
	r.instance.CrossRow = cmp.Or(r.instance.CrossRow, &Site{node.Position(), operation, reason})
}

// lowerToRow returns the types for one row at a time, and sets NeedsScalars if any of them contains a column.
func (r *effectRecorder) lowerToRow(list ...types.Type) []types.Type {
	r.instance.NeedsScalars = r.instance.NeedsScalars || slices.ContainsFunc(list, holdsColumn)
	return mapTypes(list, OneRow)
}

// withRows returns t with the row dependence rows.
func withRows(t types.Type, rows types.Dependence) types.Type {
	if t.Form != types.Never {
		t.Rows = rows
	}
	return t
}

// Column returns the type of an input column.
func Column(vector types.Type) types.Type { return withRows(vector, types.Column) }

// OneRow returns the type of t when code receives one row at a time: each column in it becomes an element.
func OneRow(t types.Type) types.Type {
	if t.Rows == types.Column && t.Form == types.Vector {
		t = withRows(t.Item(), types.WithinRow)
	} else if t.Rows == types.Column {
		t.Rows = types.WithinRow
	}
	if t.Form == types.Table {
		return t // its columns stay vectors
	}
	return mapParts(t, OneRow)
}

// Independent returns t without any row dependence.
func Independent(t types.Type) types.Type {
	return mapParts(withRows(t, types.Independent), Independent)
}

func isColumn(t types.Type) bool { return t.Rows == types.Column }

func holdsColumn(t types.Type) bool { return t.Contains(isColumn) }

func isRowCount(t types.Type) bool { return t.Rows >= types.RowCount && t.Rows <= types.RowIndexes }

// isRowScalar reports whether t is one value of each row, which a query would pass as a column.
func isRowScalar(t types.Type) bool {
	return (t.Rows == types.WithinRow || t.Rows == types.RowIndex) && t.Form == types.Scalar
}

// toColumn is the inverse of OneRow for a scalar: the column that a query would pass instead.
func toColumn(t types.Type) types.Type {
	if isRowScalar(t) && t.IsPlain() {
		return Column(types.VectorOf(t.Elem()))
	}
	return t
}

// inheritRowDependence returns result as a value that is computed within a row, if any of its inputs depends on the rows.
func inheritRowDependence(result types.Type, inputs ...types.Type) types.Type {
	if result.Rows == types.Independent && slices.ContainsFunc(inputs, types.Type.DependsOnRows) {
		return withRows(result, types.WithinRow)
	}
	return result
}

// asColumns marks the result of an operation that has an element for each row. A tuple may contain several such columns.
func asColumns(result types.Type) types.Type {
	if result.IsTuple() && (result.Items != nil || holdsColumn(result)) || result.Form == types.Table || result.Form == types.Dict {
		if result.DependsOnRows() {
			return result
		}
		if result.Items != nil {
			return result.MapItems(asColumns)
		}
	}
	return withRows(result, types.Column)
}
