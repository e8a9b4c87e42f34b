package windows

import (
	"errors"
	"slices"

	"github.com/dosh-db/dosh/runtime/kernel/aggregate"
	"github.com/dosh-db/dosh/runtime/kernel/window"
	"github.com/dosh-db/dosh/runtime/value"
)

// A window rule is read before a function's columns, because its times are the first kernel input.

func readCumulativeWindow(*args) window.Frame { return window.Frame{} }

// readRowWindow reads a window that is a number of rows, which has results from the first row.
func readRowWindow(a *args) window.Frame { return window.Frame{Rows: a.Int("window", 1)} }

// readMovingWindow reads the window of an m function. It has no result until it is full, unless minPeriods sets a
// minimum count. Over an indexed matrix it is a time window.
func readMovingWindow(a *args) window.Frame {
	minPeriods := a.IntOr("minPeriods", 0, 0)
	if labels := a.BindLabels(); labels != nil {
		// Any time window contains its own row, so a minimum of one is no constraint.
		if minPeriods == 1 {
			minPeriods = 0
		}
		return window.Frame{Span: readSpan(a, "window", labels.Type()), MinPeriods: minPeriods}
	}
	if a.Get("window").Type().Base() == value.Duration {
		a.Fail(errors.New("a time window requires an indexed series or matrix; use the tm functions for columns"))
	}
	rule := readRowWindow(a)
	rule.RequireFull, rule.MinPeriods = !a.Has("minPeriods"), minPeriods
	a.Require(minPeriods <= rule.Rows, "minPeriods", "no greater than window")
	return rule
}

func isTime(t value.Type) bool { return t.IsTemporal() || t.IsInteger() }

// readTimeWindow reads the times and the window of a tm function.
func readTimeWindow(a *args) window.Frame {
	t := a.BindColumn(a.NextColumnName(), "times or integers", isTime)
	if a.Call != nil && isTime(t) {
		times := a.Get("T").Vector().Counts()
		if !slices.IsSorted(times) || len(times) > 0 && times[0] == value.NullLong {
			a.Fail(errors.New("the times must be in ascending order, without NULL"))
		}
	}
	return window.Frame{Span: readSpan(a, "window", t)}
}

func readSpan(a *args, name string, t value.Type) *window.Span {
	length := a.Get(name)
	isLength := length.IsScalar() && (length.Type().IsInteger() || length.Type().Base() == value.Duration)
	if !isTime(t) {
		a.Fail(errors.New("the row labels must be times or integers"))
	}
	if a.Require(isLength && length.RawLong() > 0, name, "a positive integer or duration") {
		s, err := window.NewSpan(length, t)
		if err == nil {
			return s
		}
		a.Fail(err)
	}
	return &window.Span{}
}

// readTopN reads which rows of a window a TopN function selects.
func readTopN(a *args, rule window.Frame, ties aggregate.Ties) aggregate.Top {
	top := aggregate.Top{
		Direction: aggregate.Lowest, IsUnbounded: rule.IsUnbounded(),
		Ties: aggregate.Ties(a.Choice("tiesMethod", int(ties), "oldest", "latest", "all")),
	}
	if !a.Bool("ascending", true) {
		top.Direction = aggregate.Highest
	}
	if fraction := a.Get("top").Double(); fraction > 0 && fraction < 1 && !top.IsUnbounded {
		top.Fraction = fraction
	} else {
		top.Count = a.Int("top", 1)
	}
	return top
}
