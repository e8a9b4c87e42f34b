package graph

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/store"
)

func TestPlanStart(t *testing.T) {
	const first, unread, row, end = 2, 5, 7, 10
	type start struct {
		position int64
		reset    bool
	}
	for offset, expected := range map[int64][4]start{
		// first activation, after a stop, without a stop, with skipRestoreState
		offsetResume: {{first, false}, {unread, false}, {unread, false}, {end, true}},
		offsetLatest: {{end, false}, {end, false}, {unread, false}, {end, true}},
		offsetReplay: {{first, false}, {first, true}, {first, true}, {end, true}},
		row:          {{row, false}, {unread, false}, {unread, false}, {end, true}},
	} {
		for i, reason := range []activationReason{firstStart, afterStop, withoutStop, afterStop} {
			s := sourcePosition{offset: offset, first: first, end: end, position: unread}
			if reason == firstStart {
				s.position = noPosition
			}
			positions, reset := planStart([]sourcePosition{s}, reason, i == 3)
			if actual := (start{positions[0], reset}); actual != expected[i] {
				t.Errorf("offset %d, case %d: expected %v, actual %v", offset, i, expected[i], actual)
			}
		}
	}
}

func TestListRestartPoints(t *testing.T) {
	newSnapshot := func(id int, next int64) Snapshot { return Snapshot{ID: id, Progress: progress{Version: 1, Next: next}} }
	for name, c := range map[string]struct {
		snapshots      []Snapshot
		resetAt, first int64
		expected       []int
	}{
		"no snapshot":            {nil, 0, 0, []int{0}},
		"newest first":           {[]Snapshot{newSnapshot(1, 10), newSnapshot(2, 20)}, 0, 0, []int{2, 1, 0}},
		"journal trimmed":        {[]Snapshot{newSnapshot(1, 10), newSnapshot(2, 20)}, 0, 15, []int{2}},
		"corrupt":                {[]Snapshot{newSnapshot(1, 10), {ID: 2, ErrorMessage: "checksum mismatch"}}, 0, 10, []int{1}},
		"reset after a snapshot": {[]Snapshot{newSnapshot(1, 10), newSnapshot(2, 20)}, 10, 10, []int{2, 0}},
		"ahead of the journal":   {[]Snapshot{newSnapshot(1, 10), newSnapshot(2, 40)}, 0, 5, []int{1}},
		"no restart point":       {nil, noRecord, 0, nil},
	} {
		var actual []int
		for _, point := range listRestartPoints(c.snapshots, progress{Next: 30, ResetAt: c.resetAt}, c.first) {
			actual = append(actual, point.snapshotID)
		}
		if !slices.Equal(actual, c.expected) {
			t.Errorf("%s: expected %v, actual %v", name, c.expected, actual)
		}
	}
}

// defineEngines defines a source and one engine for each word: its digest, then "=name"
// if it has one. A word that starts with "/" begins a new branch, and "map" is stateless.
func defineEngines(words ...string) *Definition {
	d := &Definition{Nodes: []Node{{Op: OpSource, Name: "in"}}}
	for i, word := range words {
		n := Node{Op: OpEngine, Kind: "k", Inputs: []int{i}, Stateless: word == "map"}
		if word[0] == '/' {
			n.Inputs, word = []int{0}, word[1:]
		}
		if n.Digest = word[:1]; len(word) > 2 && word[1] == '=' {
			n.Name = word[2:]
		}
		d.Nodes = append(d.Nodes, n)
	}
	return d
}

func TestMatchNodes(t *testing.T) {
	for name, c := range map[string]struct {
		old, next   *Definition
		from        []int
		isAmbiguous bool
	}{
		"other arguments":          {defineEngines("a"), defineEngines("b"), []int{1}, false},
		"stateless step added":     {defineEngines("a", "b"), defineEngines("map", "a", "map", "c"), []int{-1, 1, -1, 2}, false},
		"engine added after":       {defineEngines("a"), defineEngines("a", "b"), []int{1, -1}, false},
		"engine added before":      {defineEngines("a"), defineEngines("b", "a"), []int{-1, -1}, true},
		"added before, and named":  {defineEngines("a"), defineEngines("b", "a=x"), []int{-1, 1}, false},
		"equal engine added":       {defineEngines("a"), defineEngines("a", "a"), []int{-1, -1}, true},
		"first of two removed":     {defineEngines("a", "b"), defineEngines("b"), []int{-1}, true},
		"swapped":                  {defineEngines("a", "b"), defineEngines("b", "a"), []int{-1, -1}, true},
		"branches reordered":       {defineEngines("a", "/b"), defineEngines("b", "/a"), []int{2, 1}, false},
		"one branch changed":       {defineEngines("a", "/b"), defineEngines("a", "/c"), []int{1, 2}, false},
		"both branches changed":    {defineEngines("a", "/b"), defineEngines("c", "/d"), []int{-1, -1}, true},
		"equal branches, the same": {defineEngines("a", "/a"), defineEngines("a", "/a"), []int{1, 2}, false},
		"named and moved":          {defineEngines("a=x"), defineEngines("b", "c=x"), []int{-1, 1}, false},
		"renamed":                  {defineEngines("a=x"), defineEngines("a=y"), []int{-1}, false},
	} {
		m := matchNodes(c.old, c.next)
		if !slices.Equal(m.oldIndexes[1:], c.from) || slices.Contains(m.isAmbiguous, true) != c.isAmbiguous {
			t.Errorf("%s: expected %v, ambiguous %v; actual %v, ambiguous %v", name, c.from, c.isAmbiguous, m.oldIndexes[1:], m.isAmbiguous)
		}
	}
}

// Saved state is in the partition of its key, so these must hold in every release.
func TestPartitionHashIsStableAndUniform(t *testing.T) {
	names := make([]string, 4000)
	for i := range names {
		names[i] = "S" + strconv.Itoa(i)
	}
	var r partitioner
	byText := slices.Clone(r.assignPartitions(value.OfStrings(value.String, names), 4))
	if !slices.Equal(byText, r.assignPartitions(value.OfStrings(value.Symbol, names), 4)) {
		t.Fatal("a SYMBOL and the equal STRING have different partitions")
	}
	var counts [4]int
	for _, partition := range byText {
		counts[partition]++
	}
	if slices.Min(counts[:]) < 800 {
		t.Errorf("expected at least 800 keys in each partition, actual %v", counts)
	}
	// n times the golden ratio, modulo one, in quarters.
	if actual := r.assignPartitions(value.Of(value.Int, []int32{1, 2, 3, 4, value.NullInt32}), 4); !slices.Equal(actual, []int16{2, 0, 3, 1, noPartition}) {
		t.Errorf("unexpected partitions of 1 to 4 and NULL: %v", actual)
	}
}

func FuzzRecord(f *testing.F) {
	var e value.Encoder
	(&record{kind: recordStep, clock: time.Unix(1, 2), seed: 3, reads: []sourceRead{{0, 4}, {1, 5}}, text: "reason"}).encode(&e)
	f.Add(e.Bytes())
	f.Fuzz(func(t *testing.T, data []byte) {
		var r, decoded record
		if err := r.decode(data); err != nil {
			if !errors.Is(err, store.ErrCorrupt) && !errors.Is(err, store.ErrNewerFormat) {
				t.Fatal(err)
			}
			return
		}
		p := newProgress()
		p.applyRecord(&r)
		var e value.Encoder
		r.encode(&e)
		if err := decoded.decode(e.Bytes()); err != nil || !decoded.clock.Equal(r.clock) || decoded.seed != r.seed || !slices.Equal(decoded.reads, r.reads) {
			t.Fatalf("round trip: expected %+v, actual %+v, error %v", r, decoded, err)
		}
	})
}

func FuzzState(f *testing.F) {
	v := &Version{Definition: *defineEngines("a")}
	var e value.Encoder
	(&executorState{nodes: make([]nodeState, 2), shared: []byte{1}, pendingCalls: []pendingCall{{node: 1}}}).encode(&e)
	f.Add(e.Bytes())
	f.Fuzz(func(t *testing.T, data []byte) {
		s, err := decodeState(value.NewDecoder(data), v)
		if err == nil && slices.ContainsFunc(s.pendingCalls, func(d pendingCall) bool { return d.node >= len(v.Nodes) }) {
			t.Fatal("a pending call names a node that does not exist")
		}
	})
}

func TestUnmatchedAuxiliaryEntryOfOwnVersionIsAnError(t *testing.T) {
	unmatched := unmatchedState{auxiliary: []string{"open windows of bars"}}
	if _, err := unmatched.checkOwnVersion(); err == nil || !strings.Contains(err.Error(), "open windows of bars") {
		t.Errorf("expected an error that names the entry, actual %v", err)
	}
	// A corrected plan explains the entry.
	unmatched.unsaved = []string{"metric mavg(x, 3) of bars"}
	if warnings, err := unmatched.checkOwnVersion(); err != nil || len(warnings) != 1 {
		t.Errorf("expected one warning, actual %q and error %v", warnings, err)
	}
}
