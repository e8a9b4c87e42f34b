package classic

import (
	"errors"
	"fmt"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/value"
)

// FilterOptions defines the router of streamFilter.
type FilterOptions struct {
	RouterOptions
	Rules []FilterRule
	// MessageSchemas has the schema of each message kind, if the input is a heterogeneous stream.
	MessageSchemas map[string]value.Schema
	// TimeColumn is the column that the rules' time ranges apply to.
	TimeColumn int
}

// FilterRule selects the rows for one handler.
type FilterRule struct {
	// Handler is a function, a table or an engine.
	Handler value.Value
	// MessageKind is the only kind that the rule selects from a heterogeneous stream.
	MessageKind string
	// A row must satisfy all Conditions, and lie in one of TimeRanges if there are any.
	Conditions []func(*interp.Thread, *value.Table) ([]int8, error)
	TimeRanges []value.Value
}

// ComputeMask returns 1 for each row that the rule's conditions and time ranges select.
func (r *FilterRule) ComputeMask(th *interp.Thread, rows *value.Table, timeColumn int) ([]int8, error) {
	mask := make([]int8, rows.Len())
	for _, timeRange := range r.TimeRanges {
		times, err := value.CastVector(rows.Columns()[timeColumn], timeRange.Type())
		if err != nil {
			return nil, fmt.Errorf("timeRange: %w", err)
		}
		inRange, err := newRangePredicate(timeRange.Elements().At(0), timeRange.Elements().At(1), kernel.Le)(th, times)
		if err != nil {
			return nil, err
		}
		for i := range inRange {
			mask[i] |= inRange[i] & 1
		}
	}
	for i := 0; r.TimeRanges == nil && i < len(mask); i++ {
		mask[i] = 1
	}
	for _, condition := range r.Conditions {
		matches, err := condition(th, rows)
		if err != nil {
			return nil, err
		}
		for i := range matches {
			mask[i] &= matches[i]
		}
	}
	return mask, nil
}

// ruleFilter is the route of a streamFilter.
type ruleFilter struct {
	FilterOptions
	session *interp.Session
}

// CreateFilterRouter creates a router that gives each rule's handler the rows that the rule selects.
func (r *EngineRegistry) CreateFilterRouter(th *interp.Thread, o FilterOptions) (*Router, error) {
	filter := &ruleFilter{o, th.Session}
	route := filter.routeRows
	if o.MessageSchemas != nil {
		route = filter.routeMessages
	}
	handlers := make([]value.Value, len(o.Rules))
	for i, rule := range o.Rules {
		handlers[i] = rule.Handler
	}
	return r.createRouter(th, o.RouterOptions, "StreamFilter", route, nil, handlers)
}

func (f *ruleFilter) deliverRows(th *interp.Thread, rule *FilterRule, rows *value.Table) error {
	if rows.Len() == 0 {
		return nil
	}
	if fn, ok := value.As[interp.Function](rule.Handler); ok {
		_, err := th.Call(fn, rows.Snapshot().Value())
		return err
	}
	return appendToTarget(th, f.session, rule.Handler, rows)
}

func (f *ruleFilter) routeRows(th *interp.Thread, rows *value.Table) (joinedErr error) {
	for i := range f.Rules {
		mask, err := f.Rules[i].ComputeMask(th, rows, f.TimeColumn)
		if err == nil {
			err = f.deliverRows(th, &f.Rules[i], selectRows(rows, mask))
		}
		joinedErr = errors.Join(joinedErr, err)
	}
	return joinedErr
}

// routeMessages delivers each run of messages of one kind before the next run, so that all handlers observe one time order.
func (f *ruleFilter) routeMessages(th *interp.Thread, rows *value.Table) (firstErr error) {
	kinds, blobs := rows.Columns()[1].Strings(), rows.Columns()[2].Strings()
	masks, messages, deliveredCounts := make([][]int8, len(f.Rules)), make([]*value.Table, len(f.Rules)), make([]int, len(f.Rules))
	for i, rule := range f.Rules {
		var err error
		if masks[i], err = rule.ComputeMask(th, rows, 0); err != nil {
			return err
		}
		messages[i] = f.MessageSchemas[rule.MessageKind].Empty()
		for row, kind := range kinds {
			if kind != rule.MessageKind {
				masks[i][row] = 0
			} else if masks[i][row] == 1 {
				if err := decodeMessage(blobs[row], messages[i]); err != nil {
					return fmt.Errorf("a message of kind %s: %w", kind, err)
				}
			}
		}
	}
	for start, end := 0, 0; start < len(kinds) && th.Interrupted() == nil; start = end {
		for end < len(kinds) && kinds[end] == kinds[start] {
			end++
		}
		for i := range f.Rules {
			first := deliveredCounts[i]
			for _, isSelected := range masks[i][start:end] {
				deliveredCounts[i] += int(isSelected)
			}
			if deliveredCounts[i] == first {
				continue
			}
			if err := f.deliverRows(th, &f.Rules[i], messages[i].Slice(first, deliveredCounts[i])); firstErr == nil {
				firstErr = err
			}
		}
	}
	return errors.Join(firstErr, th.Interrupted())
}
