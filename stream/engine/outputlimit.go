package engine

import (
	"errors"
	"fmt"

	"github.com/dosh-db/dosh/runtime/interp"
)

const (
	// maxOutputRows is the maximum output of one batch. It is a constant, so whether a batch exceeds it does not depend
	// on the available memory.
	maxOutputRows = 100_000_000
	// maxCatchUpRows is the output at which a timer stops filling windows. It stays due, so the next tick continues.
	maxCatchUpRows = 1 << 20
)

// ErrOutputLimit is the cause when a batch would exceed maxOutputRows.
var ErrOutputLimit = errors.New("one append may make an engine output at most 100,000,000 rows")

// reserveOutput returns an error unless an output of rowCount rows is allowed and fits in memory.
func reserveOutput(th *interp.Thread, rowCount int64, columnCount int) error {
	if rowCount > maxOutputRows {
		return ErrOutputLimit
	}
	if err := th.Interrupted(); err != nil {
		return err
	}
	// Each cell is copied once during output, and each row has a few indexes.
	return th.ReserveBytes(rowCount * int64(16*columnCount+32))
}

// checkOutputGrowth calls reserveOutput about once per million cells, as the row count grows from before to after.
func checkOutputGrowth(th *interp.Thread, before, after, columnCount int) error {
	if after <= maxOutputRows && before*columnCount>>20 == after*columnCount>>20 {
		return nil
	}
	return reserveOutput(th, int64(after), columnCount)
}

// reservePairs rejects a batch, before it changes the join, if pairing the rows of keys with all rows of the other side
// would exceed the output limit. A key of -1 has no match.
func (j *join) reservePairs(th *interp.Thread, port int, keys []int32) error {
	var pairCount int64
	for row, key := range keys {
		if key < 0 {
			continue
		}
		matchCount := j.sides[1-port].keys[key].size
		if pairCount += int64(matchCount); pairCount > maxOutputRows {
			return &RowError{row, fmt.Errorf("the %s row at index %d of the append matches %d %s rows: %w",
				getSideName(port), row, matchCount, getSideName(1-port), ErrOutputLimit)}
		}
	}
	return reserveOutput(th, pairCount, len(j.output.Names))
}
