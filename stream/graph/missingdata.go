package graph

import (
	"errors"
	"fmt"

	"github.com/dosh-db/dosh/stream/store"
)

// A log whose files were deleted or truncated is indistinguishable from a shorter
// log. This file detects that by comparing it with what the graph has stored elsewhere.

// inputLoss is stored when a source table has lost rows. New appends reuse their offsets, after
// which the table's length no longer shows the loss. A reset at or after NextRecord clears it.
type inputLoss struct {
	Reason     string `json:"Reason"`
	NextRecord int64  `json:"NextRecord"`
}

// findUnusedRecord returns the first record number that no snapshot or table sink has seen.
func (md *metadata) findUnusedRecord() (next int64) {
	for _, s := range md.listSnapshots() {
		next = max(next, s.Progress.Next)
	}
	for _, t := range md.listTables(OpTable) {
		if step, ok := t.WriterOffset(md.id); ok {
			next = max(next, step+1)
		}
	}
	return next
}

// detectMissingData reports rows that were durable at the newest snapshot and are missing. A graph that lacks
// input or journal records fails here, before recovery can mistake that for a power loss and truncate its output.
func (r *recoverer) detectMissingData() error {
	md := r.metadata
	if md.progress.IsStateLost {
		return nil
	}
	lossKey := keyPrefix + md.id + inputLossKeySuffix
	loss, err := getJSON[inputLoss](r.env, lossKey)
	if err != nil && !errors.Is(err, store.ErrCorrupt) { // which includes a missing key
		return err
	}
	if err == nil && md.progress.ResetAt < loss.NextRecord {
		r.markStateLost(errors.New(loss.Reason))
		return nil
	}
	if md.progress.ActivatedAt == noRecord && md.findUnusedRecord() > md.progress.Next {
		r.markStateLost(fmt.Errorf("%s is %w: its records are missing", r.journal.getName(), store.ErrCorrupt))
	}
	if len(md.snapshots) == 0 {
		return nil
	}
	newest := md.snapshots[len(md.snapshots)-1]
	for _, op := range []Op{OpSource, OpTable} {
		for _, t := range md.listTables(op) {
			expectedEnd := newest.Ends[t.ID()]
			if t.End() >= expectedEnd || newest.Progress.Next <= md.progress.ResetAt {
				continue
			}
			err := fmt.Errorf("table %s in %s is %w: it ends at row %d, but had %d rows at snapshot %d", t.Name(), t.Dir(), store.ErrCorrupt, t.End(), expectedEnd, newest.ID)
			if op == OpSource {
				r.markStateLost(err)
				return r.env.Storage.KV().Commit(putJSON(lossKey, inputLoss{err.Error(), md.progress.Next}))
			}
			md.logWarning("%v", err)
		}
	}
	return nil
}

// markStateLost fails a graph whose state cannot be rebuilt, until an activation resets it.
func (r *recoverer) markStateLost(cause error) {
	md := r.metadata
	md.logWarning("%v", cause)
	md.progress.Status, md.progress.Reason, md.progress.IsStateLost = Failed, cause.Error(), true
}
