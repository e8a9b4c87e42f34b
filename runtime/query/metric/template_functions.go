package metric

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

// The templates in this file accept any function, and use a lookbackKernel.

// inferResultType returns the type of a column of fn's results, or DOUBLE if that is dynamic.
func (t *template) inferResultType(fn interp.Function, columns []*value.Vector, args []types.Type) (value.Type, error) {
	instance := t.b.checker.analyzer().Call(fn, args...)
	elem := PackedType(instance.Result).Elem()
	_, isBuiltin := fn.(*interp.Builtin)
	// The type is part of the saved state, in which a script's integers from floating columns are DOUBLE.
	widensToDouble := !isBuiltin && elem.IsInteger() && elem != value.Bool && slices.ContainsFunc(columns, func(v *value.Vector) bool { return v.Type().IsFloating() })
	if widensToDouble || elem == types.Unknown || elem == value.Void {
		elem = value.Double
	}
	return elem, instance.FirstError(t.b.th)
}

// inferWindowResultType is inferResultType for a function of a window of each column.
func (t *template) inferWindowResultType(fn interp.Function, columns []*value.Vector, first int) (value.Type, error) {
	var args []types.Type
	for _, column := range columns[first:] {
		if window := types.VectorOf(column.Type()); interp.TakesRowTuples(fn) && column.Type().IsArray() {
			args = append(args, types.ListOf(window.Item()))
		} else {
			args = append(args, window)
		}
	}
	return t.inferResultType(fn, columns, args)
}

// callOnWindows calls fn on a window of each column.
func callOnWindows(th *interp.Thread, fn interp.Function, windows []value.Value) (value.Value, error) {
	for i, window := range windows {
		if window.Type().IsArray() && interp.TakesRowTuples(fn) {
			windows[i] = value.Tuple(window.Vector().Values()...).Value()
		}
	}
	return th.Call(fn, windows...)
}

func (t *template) expandMoving() kernelFactory {
	fn := t.parseFunction(0)
	t.addColumns(1)
	size := t.parseCount(2, 1)
	minRows := size
	if t.args[3] != nil {
		minRows = t.parseCount(3, 1)
	}
	return t.newRowWindow(fn, size, 0, minRows)
}

func (t *template) expandWindow() kernelFactory {
	fn := t.parseFunction(0)
	t.addColumns(1)
	ends := value.AsVector(t.parseConstant(2))
	ok := ends.Len() == 2 && ends.Type().IsInteger()
	if ok {
		from, to := ends.At(0).Long(), ends.At(1).Long()
		if ok = -value.MaxLen < from && from <= to && to <= 0; ok {
			return t.newRowWindow(fn, int(1-from), int(-to), 1)
		}
	}
	t.require(ok, 2, "a pair of integers that are at most 0, since later rows are not available")
	return nil
}

// newRowWindow calls fn on the last size rows without the latest skip, if at least minRows remain.
func (t *template) newRowWindow(fn interp.Function, size, skip, minRows int) kernelFactory {
	t.require(len(t.columnArgs) > 0, 1, "one or more columns")
	next := func(th *interp.Thread, lookback *lookbackBuffer, row []value.Value) (value.Value, error) {
		err := lookback.push(row...)
		if lookback.keepLast(size); err != nil || lookback.len()-skip < minRows {
			return value.Null(), err
		}
		return callOnWindows(th, fn, lookback.getWindow(0, lookback.len()-skip))
	}
	return func(_ []value.Value, columns []*value.Vector) (kernel.Series, error) {
		typ, err := t.inferWindowResultType(fn, columns, 0)
		return &lookbackKernel{typ: typ, prototypes: columns, computeRow: next}, err
	}
}

// parseTimeWindow parses argument i, a window length. It returns a function that returns, for a time type, a function
// that shifts a time by that length in either direction.
func (t *template) parseTimeWindow(i int) func(value.Type) (func(time, sign int64) int64, error) {
	length := t.parseConstant(i)
	isDuration := length.Type().Base() == value.Duration
	t.require(length.IsScalar() && (isDuration || length.Type().IsInteger()) && length.Long() > 0, i, "a positive integer or duration")
	return func(typ value.Type) (func(time, sign int64) int64, error) {
		n, unit := length.Long(), length.Type().Unit()
		switch {
		case !typ.IsTemporal() && !typ.IsInteger():
			return nil, fmt.Errorf("the column T must be temporal or integer, but is %s", typ)
		case !isDuration:
			return func(time, sign int64) int64 { return time + sign*n }, nil
		case unit.Nanos() > 0 && typ.Tick() > 0 && unit.Nanos()%typ.Tick() == 0:
			return func(time, sign int64) int64 { return time + sign*n*(unit.Nanos()/typ.Tick()) }, nil
		case typ.HasDate() && kernel.ShiftedType(typ, unit) == typ:
			return func(time, sign int64) int64 { return kernel.Shift(typ, time, sign*n, unit) }, nil
		}
		return nil, fmt.Errorf("a window of %s is incompatible with times of type %s", length, typ)
	}
}

// isInOrder reports whether time is not NULL and not earlier than the buffer's last time.
func (t *lookbackBuffer) isInOrder(time value.Value) bool {
	return !time.IsNull() && (t.len() == 0 || time.RawLong() >= t.getLast(0).RawLong())
}

func (t *template) expandTimeMoving() kernelFactory {
	fn := t.parseFunction(0)
	t.addColumn(1)
	t.addColumns(2)
	span := t.parseTimeWindow(3)
	t.require(len(t.args) < 5 || t.args[4] == nil, 4, "omitted")
	return func(_ []value.Value, columns []*value.Vector) (kernel.Series, error) {
		shift, err := span(columns[0].Type())
		next := func(th *interp.Thread, lookback *lookbackBuffer, row []value.Value) (value.Value, error) {
			if !lookback.isInOrder(row[0]) {
				return value.Null(), nil
			}
			lookback.keepAfter(shift(row[0].RawLong(), -1))
			if err := lookback.push(row...); err != nil {
				return value.Null(), err
			}
			return callOnWindows(th, fn, lookback.getWindow(1, lookback.len()))
		}
		typ, typeErr := t.inferWindowResultType(fn, columns, 1)
		return &lookbackKernel{typ: typ, prototypes: columns, computeRow: next}, cmp.Or(err, typeErr)
	}
}

// getFeedbackType returns the type of an iteration's results. Numbers become DOUBLE, which can hold any numeric result.
func getFeedbackType(initial value.Type) value.Type {
	if initial.IsInteger() && initial != value.Bool || initial.IsFloating() || initial == value.Void {
		return value.Double
	}
	return initial
}

func (t *template) expandGenericIterate() kernelFactory {
	t.addColumn(1)
	t.addColumns(0)
	size, fn := t.parseCount(2, 0), t.parseFunction(3)
	next := func(th *interp.Thread, lookback *lookbackBuffer, row []value.Value) (x value.Value, err error) {
		switch {
		case lookback.len() < size:
			x = row[0]
		case size > 0:
			x, err = th.Call(fn, append(lookback.getWindow(0, size), row[1:]...)...)
		default:
			if lookback.len() > 0 {
				row[0] = lookback.getLast(0)
			}
			x, err = th.Call(fn, row...)
		}
		return lookback.pushResult(x, err, max(size, 1))
	}
	return func(_ []value.Value, columns []*value.Vector) (kernel.Series, error) {
		typ := getFeedbackType(columns[0].Type())
		return &lookbackKernel{typ: typ, prototypes: []*value.Vector{value.NewVector(typ, 0)}, computeRow: next}, nil
	}
}

// pushResult appends x unless err is set, and retains the last n rows.
func (t *lookbackBuffer) pushResult(x value.Value, err error, n int) (value.Value, error) {
	if err == nil {
		err = t.push(x)
	}
	t.keepLast(n)
	return x, err
}

func (t *template) expandGenericTimeIterate() kernelFactory {
	t.addColumn(0)
	t.addColumn(2)
	t.addColumns(1)
	span, fn, closed := t.parseTimeWindow(3), t.parseFunction(4), int64(0)
	if t.parseConstant(5).Long() > 0 {
		closed = 1
	}
	return func(_ []value.Value, columns []*value.Vector) (kernel.Series, error) {
		shift, err := span(columns[0].Type())
		next := func(th *interp.Thread, lookback *lookbackBuffer, row []value.Value) (x value.Value, err error) {
			if !lookback.isInOrder(row[0]) {
				return value.Null(), nil
			}
			time := row[0].RawLong()
			if lookback.len() == 0 {
				lookback.firstTime = time
			}
			// The window is the one that ended with the previous row.
			if x = row[1]; time >= shift(lookback.firstTime, 1) {
				x, err = th.Call(fn, append(lookback.getWindow(1, lookback.len()), row[2:]...)...)
			}
			if err != nil {
				return x, err
			}
			lookback.keepAfter(shift(time, -1) - closed)
			return x, lookback.push(row[0], x)
		}
		typ := getFeedbackType(columns[1].Type())
		return &lookbackKernel{typ: typ, prototypes: []*value.Vector{columns[0], value.NewVector(typ, 0)}, computeRow: next}, err
	}
}

func (t *template) expandAccumulate() kernelFactory {
	fn := t.parseFunction(0)
	t.addColumns(1)
	width, hasInit := len(t.columnArgs), t.args[2] != nil
	if hasInit {
		t.addColumn(2)
	}
	t.require(width == 1 || width > 1 && hasInit, 1, "one column, or several with init")
	buildArgs := func(previous value.Value, row []value.Value) []value.Value {
		return append([]value.Value{previous}, row[:width]...)
	}
	next := func(th *interp.Thread, lookback *lookbackBuffer, row []value.Value) (x value.Value, err error) {
		if x = row[len(row)-1]; lookback.len() > 0 {
			x = lookback.getLast(0)
		}
		if hasInit || lookback.len() > 0 {
			x, err = th.Call(fn, buildArgs(x, row)...)
		}
		return lookback.pushResult(x, err, 1)
	}
	return func(_ []value.Value, columns []*value.Vector) (kernel.Series, error) {
		args := []types.Type{types.VectorOf(columns[len(columns)-1].Type()).Item()}
		for _, column := range columns[:width] {
			args = append(args, types.VectorOf(column.Type()).Item())
		}
		typ, err := t.inferResultType(fn, columns, args)
		return &lookbackKernel{typ: typ, prototypes: []*value.Vector{value.NewVector(typ, 0)}, computeRow: next}, err
	}
}

func (t *template) expandIterate() kernelFactory {
	initial, weights := value.AsVector(t.parseConstant(0)), value.AsVector(t.parseConstant(1))
	t.require(initial.Type().IsNumeric() && initial.Len() > 0 && !slices.Contains(initial.NullMask(), 1), 0, "one or more numbers")
	t.require(weights.Type().IsNumeric() && weights.Len() == initial.Len() && !slices.Contains(weights.NullMask(), 1), 1, "as many numbers as init")
	t.addColumn(2)
	next := func(_ *interp.Thread, lookback *lookbackBuffer, row []value.Value) (value.Value, error) {
		if lookback.len() == 0 {
			lookback.columns[0] = value.Of(value.Double, slices.Clone(initial.Doubles()))
		}
		previous := value.Data[float64](lookback.columns[0])[lookback.start:]
		var sum float64
		if !row[0].IsNull() {
			sum = row[0].Double()
		}
		for i, weight := range weights.Doubles() {
			sum += weight * previous[i]
		}
		return lookback.pushResult(value.NewDouble(sum), nil, len(previous))
	}
	return func(_ []value.Value, columns []*value.Vector) (kernel.Series, error) {
		if !columns[0].Type().IsNumeric() {
			return nil, errors.New("input must be numeric")
		}
		return &lookbackKernel{typ: value.Double, prototypes: []*value.Vector{value.NewVector(value.Double, 0)}, computeRow: next}, nil
	}
}
