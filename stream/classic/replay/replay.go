// Package replay appends the rows of tables or data sources to other tables in time order, optionally at a limited rate.
package replay

import (
	"errors"
	"slices"
	"time"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/classic"
)

// maxBatchRows bounds the rows of one append.
const maxBatchRows = 1 << 16

// Input is one input of a replay.
type Input struct {
	// Sources are tables or data sources. About one is in memory at a time.
	Sources []value.Value
	// DateColumn and TimeColumn determine a row's time. Either or both may be empty.
	DateColumn, TimeColumn string
	// MessageKind is the input's key in a heterogeneous replay.
	MessageKind string
}

// Options defines a replay.
type Options struct {
	Inputs []Input
	// Outputs has one table or engine, or one for each input.
	Outputs []value.Value
	// IsHeterogeneous encodes the rows of all inputs as messages of one stream.
	IsHeterogeneous bool
	// SortColumns order the rows that have equal times.
	SortColumns []string
	// Rate is 0 for no limit. If Interval is 0 it is in rows per second. Otherwise it
	// is a multiple of the data's own speed, and rows are appended once per Interval.
	Rate     float64
	Interval time.Duration
	// TotalRows is reported as progress. It is 0 if unknown.
	TotalRows int64
}

// replayer is a replay in progress.
type replayer struct {
	Options
	th        *interp.Thread
	startTime time.Time
	// firstRowTime is the first time that is not null.
	firstRowTime int64
	appendedRows int64
}

// Run replays the inputs on th, and returns after the last row.
func Run(th *interp.Thread, o Options) error {
	r := &replayer{Options: o, th: th, startTime: time.Now(), firstRowTime: value.NullLong}
	cursors := make([]*inputCursor, len(o.Inputs))
	for i, input := range o.Inputs {
		cursors[i] = &inputCursor{Input: input}
	}
	return mergeInputs(th, cursors, o.SortColumns, r.replayChunk)
}

// computeDelay returns how long after the start a row with rowTime is due.
func (r *replayer) computeDelay(rowTime int64) time.Duration {
	if r.firstRowTime == value.NullLong {
		r.firstRowTime = rowTime
	}
	return time.Duration(min(float64(max(rowTime, r.firstRowTime)-r.firstRowTime)/r.Rate, 1<<62))
}

func (r *replayer) replayChunk(chunk mergedChunk) error {
	for start, end := 0, 0; start < len(chunk.order); start = end {
		end = min(start+maxBatchRows, len(chunk.order))
		var appendDelay, resumeDelay time.Duration
		if r.Rate > 0 && r.Interval == 0 {
			end = min(end, start+int(min(max(r.Rate, 1), maxBatchRows)))
			resumeDelay = time.Duration(min(float64(r.appendedRows+int64(end-start))/r.Rate*float64(time.Second), 1<<62))
		} else if r.Rate > 0 {
			slot := r.computeDelay(chunk.times[start]) / r.Interval
			if n := slices.IndexFunc(chunk.times[start:end], func(rowTime int64) bool { return r.computeDelay(rowTime)/r.Interval > slot }); n > 0 {
				end = start + n
			}
			appendDelay = r.computeDelay(chunk.times[end-1])
		}
		if err := r.waitUntil(appendDelay); err != nil {
			return err
		}
		if err := r.appendRows(chunk, start, end); err != nil {
			return err
		}
		r.appendedRows += int64(end - start)
		r.th.ReportProgress(interp.Progress{Label: "replaying", Done: r.appendedRows, Total: r.TotalRows, Unit: "rows"})
		if err := r.waitUntil(resumeDelay); err != nil {
			return err
		}
	}
	return r.th.Interrupted()
}

// waitUntil uses real time, as sleep does, so that a manual clock cannot block a replay indefinitely.
func (r *replayer) waitUntil(sinceStart time.Duration) error {
	if remaining := sinceStart - time.Since(r.startTime); remaining > 0 {
		return r.th.Sleep(remaining)
	}
	return r.th.Interrupted()
}

func (r *replayer) appendRows(chunk mergedChunk, start, end int) error {
	tables, indexes := chunk.selectRows(start, end)
	var rows *value.Table
	var err error
	switch {
	case r.IsHeterogeneous:
		rows, err = r.buildEnvelopes(tables, indexes, chunk.times[start:end])
	case len(r.Outputs) < len(tables):
		if rows, err = value.Concat(slices.DeleteFunc(tables, func(t *value.Table) bool { return t == nil })...); err == nil {
			rows = rows.Take(indexes)
		}
	default:
		for i := 0; i < len(tables) && err == nil; i++ {
			if tables[i] != nil {
				_, err = r.th.Append(r.Outputs[i], tables[i].Value())
			}
		}
		return err
	}
	if err == nil {
		_, err = r.th.Append(r.Outputs[0], rows.Value())
	}
	return err
}

// buildEnvelopes converts the rows of tables to rows of a heterogeneous stream, in the order of indexes.
func (r *replayer) buildEnvelopes(tables []*value.Table, indexes []int32, times []int64) (*value.Table, error) {
	schema := classic.InputSchemaOf(r.Outputs[0])
	timestamps, kinds, blobs := make([]int64, len(times)), value.NewVector(schema.Types[1], len(times)), value.NewVector(value.Blob, len(times))
	for i, rowTime := range times {
		if timestamps[i] = rowTime; rowTime != value.NullLong {
			timestamps[i] = value.ConvertTime(value.NanoTimestamp, schema.Types[0], rowTime)
		}
	}
	for i, t := range tables {
		if t == nil {
			continue
		}
		messages, err := classic.EncodeMessages(t)
		if err == nil {
			err = errors.Join(blobs.Append(messages), kinds.Append(value.Repeat(value.NewString(r.Inputs[i].MessageKind), t.Len())))
		}
		if err != nil {
			return nil, err
		}
	}
	columns := []*value.Vector{value.OfCounts(schema.Types[0], timestamps), kinds.Take(indexes), blobs.Take(indexes)}
	for i := classic.EnvelopeColumnCount; i < len(schema.Names); i++ {
		column, err := concatColumn(tables, schema.Names[i])
		if err != nil {
			return nil, err
		}
		if column == nil {
			column = value.Nulls(schema.Types[i], len(indexes))
		}
		columns = append(columns, column.Take(indexes))
	}
	return value.TableOf(schema.Names, columns), nil
}
