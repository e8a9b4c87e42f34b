package graph

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dosh-db/dosh/stream/table"
)

// activationReason is why a version is being activated.
type activationReason int

const (
	firstStart activationReason = iota
	afterStop
	withoutStop // a live upgrade, or a start after a failure
)

// noPosition is the position in a table that the graph has not read.
const noPosition = -1

// sourcePosition is what determines where one source starts.
type sourcePosition struct {
	offset     int64 // subscription.sourceOffset
	first, end int64 // the range of rows in its table
	position   int64 // the next unread row, or noPosition
	isInternal bool  // it reads the graph's own keyed buffer
}

// planStart returns where each source starts, and whether the state is reset.
func planStart(sources []sourcePosition, reason activationReason, skipRestore bool) (positions []int64, reset bool) {
	reset = skipRestore || reason != firstStart && slices.ContainsFunc(sources, func(s sourcePosition) bool {
		return s.offset == offsetReplay && !s.isInternal && s.position != noPosition
	})
	for _, s := range sources {
		hasPosition := s.position != noPosition
		start := s.position
		switch {
		case skipRestore, s.isInternal && !hasPosition && reason != firstStart:
			start = s.end
		case s.isInternal && (reset || !hasPosition && s.offset != offsetLatest):
			start = s.first // the buffer will drop the rows that are computed again
		case s.isInternal && hasPosition:
		case s.offset == offsetLatest && (!hasPosition || reason == afterStop):
			start = s.end
		case s.offset == offsetReplay, !hasPosition && s.offset == offsetResume:
			start = s.first
		case !hasPosition:
			start = max(s.offset, s.first)
		}
		positions = append(positions, start)
	}
	return positions, reset
}

// findSourcePositions describes the sources of next, which is to replace current at p. The readers
// of one table inherit the previous readers' positions in order, wrapping around if there are more.
func findSourcePositions(tables *table.Set, current, next *Version, p *progress) ([]sourcePosition, error) {
	previous := map[string][]int64{}
	if indexes := current.FindNodes(OpSource); len(p.Positions) == len(indexes) {
		for i, index := range indexes {
			name := current.Nodes[index].Name
			previous[name] = append(previous[name], p.Positions[i])
		}
	}
	var sources []sourcePosition
	readerCounts := map[string]int{}
	for _, index := range next.FindNodes(OpSource) {
		n := &next.Nodes[index]
		t := tables.Get(n.Name)
		s := sourcePosition{offset: int64(next.getSourceSettings(index)[keyOffset]), position: noPosition, isInternal: n.readsOwnOutput()}
		if t == nil && n.hasDeferredTable() {
			s.position = 0
			sources = append(sources, s)
			continue
		} else if t == nil {
			return nil, fmt.Errorf("there is no stream table %s", n.Name)
		}
		s.first, s.end = t.Bounds()
		if positions := previous[n.Name]; len(positions) > 0 {
			s.position = positions[readerCounts[n.Name]%len(positions)]
		} else if retained, ok := p.RetainedOffsets.findOffset(t.ID()); ok && !s.isInternal && s.offset != offsetLatest && s.offset != offsetReplay {
			s.position = max(retained, s.first)
		}
		readerCounts[n.Name]++
		sources = append(sources, s)
	}
	return sources, nil
}

// retainedOffsets has a stored line "TABLE-ID NEXT-UNREAD-ROW" for each table that a graph has stopped
// reading. A version that reads the table again, as after a downgrade, resumes there and so processes no row twice.
type retainedOffsets string

func (o retainedOffsets) findOffset(tableID int64) (offset int64, ok bool) {
	for line := range strings.Lines(string(o)) {
		var id int64
		if _, err := fmt.Sscan(line, &id, &offset); err == nil && id == tableID {
			return offset, true
		}
	}
	return 0, false
}

// computeRetainedOffsets returns the offsets to retain when next replaces current at p.
func computeRetainedOffsets(tables *table.Set, current, next *Version, p *progress) (offsets retainedOffsets) {
	sources := current.FindNodes(OpSource)
	for _, t := range tables.List() {
		offset, ok := p.RetainedOffsets.findOffset(t.ID())
		i := slices.IndexFunc(sources, func(index int) bool { return current.Nodes[index].Name == t.Name() })
		if i >= 0 && i < len(p.Positions) {
			offset, ok = p.Positions[i], true
		}
		if ok && !slices.Contains(next.InputTables(), t.Name()) {
			offsets += retainedOffsets(fmt.Sprintln(t.ID(), offset))
		}
	}
	return offsets
}
