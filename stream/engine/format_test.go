package engine_test

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/dosh-db/dosh/internal/testutil"
	"github.com/dosh-db/dosh/stream/state"
)

var updateKeys = flag.Bool("update-keys", false, "add the keys of new cases to testdata/entry_keys.txt")

// Saved state is matched by these keys, so a key that is in the file must never change.
func TestEntryKeysAreFrozen(t *testing.T) {
	const path = "testdata/entry_keys.txt"
	frozen := slices.Collect(strings.Lines(string(testutil.Must(os.ReadFile(path))(t))))
	var actual []string
	f := newFixture()
	for _, c := range listAllCases() {
		e := f.defineEngine(t, c.script, c.selectInput(t, tickSchema.Empty()).Schema())(t)
		for _, entry := range testutil.Must(e.Save(f.th))(t) {
			actual = append(actual, fmt.Sprintf("%q %q auxiliary=%t\n", entry.Name, entry.Signature, entry.Auxiliary))
		}
	}
	slices.Sort(actual)
	actual = slices.Compact(actual)
	for _, key := range frozen {
		if !slices.Contains(actual, key) {
			t.Errorf("no engine saves the frozen key %s", key)
		}
	}
	if *updateKeys && !t.Failed() {
		testutil.RequireNoError(t, os.WriteFile(path, []byte(strings.Join(actual, "")), 0o644))
	} else if len(actual) != len(frozen) {
		t.Errorf("the engines save %d keys, but %s has %d; run with -update-keys to add new ones", len(actual), path, len(frozen))
	}
}

func TestEverySavedEntryIsKnown(t *testing.T) {
	f := newFixture()
	newEmptyEngine := f.defineEngine(t, "map(rows -> rows)", tickSchema)
	for _, c := range listAllCases() {
		e := f.defineEngine(t, c.script, c.selectInput(t, tickSchema.Empty()).Schema())(t)
		entries := testutil.Must(e.Save(f.th))(t)
		unmatched, err := newEmptyEngine(t).Restore(f.th, entries)
		if expected := state.ListPrimaryNames(entries); err != nil || !slices.Equal(unmatched, expected) {
			t.Errorf("%s: expected the unmatched entries %q, actual %q and error %v", c.name, expected, unmatched, err)
		}
	}
}

func TestUnknownEntryIsAnError(t *testing.T) {
	f := newFixture()
	newEngine := f.defineEngine(t, "reactiveStateEngine(<cumsum(qty)>, `sym)", tickSchema)
	saved := testutil.Must(newEngine(t).Save(f.th))(t)
	for _, unknown := range []state.Entry{
		{Name: "late row count", Auxiliary: true},
		{Name: "keys by sym", Auxiliary: true},
		{Name: "metric cumsum(qty)", Auxiliary: true},
		{Name: "kernel cumsum(qty)", Signature: "[INT] #2"},
		{Name: "late rows"},
	} {
		_, err := newEngine(t).Restore(f.th, append(saved, unknown))
		if expected := fmt.Sprintf("unknown state entry %q", unknown.Name); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("expected the error %s, actual %v", expected, err)
		}
	}
}

// An unchanged capture is saved only to preserve an alias, and a mutated one is state.
func TestUnmatchedCaptureIsKnown(t *testing.T) {
	f := newFixture()
	e := f.defineEngine(t, `
		def countRow(lookup, mutable counts, mutable alias, row) { counts["n"] = row["qty"]; alias = lookup; return {"n": 1} }
		udfEngine(countRow{dict(STRING, INT), dict(STRING, INT)}, ["n"], ["alias"], [dict(STRING, INT)])`, tickSchema)(t)
	e.TrackCaptures(f.th)
	testutil.Must(e.Process(f.th, 0, generateRowsAt(t, 1, 1)))(t)
	unmatched := f.transferState(t, e, f.defineEngine(t, "map(rows -> rows)", tickSchema)(t))
	if expected := []string{"variable alias", "argument counts of countRow"}; !slices.Equal(unmatched, expected) {
		t.Errorf("expected the unmatched entries %q, actual %q", expected, unmatched)
	}
}

func TestUnmatchedAuxiliaryEntryIsReported(t *testing.T) {
	f := newFixture()
	newEngine := f.defineEngine(t, `reactiveStateEngine(<cumsum(qty)>, "sym")`, tickSchema)
	saved := testutil.Must(newEngine(t).Save(f.th))(t)
	index := slices.IndexFunc(saved, func(e state.Entry) bool { return e.Name == "keys" })
	saved[index].Signature += " changed"
	heap := testutil.Must(f.th.NewHeapReader(state.ListHeapSegments(saved)))(t)
	restoration := newEngine(t).NewRestoration(f.th, heap, saved)
	if _, err := restoration.Load(); err != nil || !slices.Equal(restoration.Discarded, []string{"keys"}) {
		t.Errorf("expected the entry keys to be discarded, actual %q and error %v", restoration.Discarded, err)
	}
}

// An earlier release can have inferred another type for a metric. A graph opens with a warning only if that is in Unsaved.
func TestLastValueOfAnotherTypeIsUnsaved(t *testing.T) {
	f := newFixture()
	newEngine := f.defineEngine(t, `timeSeriesEngine(10, 10, <avg(qty) as mean>, "time", fill="ffill")`, tickSchema)
	saved := testutil.Must(newEngine(t).Save(f.th))(t)
	const name = "last value of mean"
	index := slices.IndexFunc(saved, func(e state.Entry) bool { return e.Name == name })
	saved[index].Signature = strings.Replace(saved[index].Signature, "DOUBLE", "INT", 1)
	heap := testutil.Must(f.th.NewHeapReader(state.ListHeapSegments(saved)))(t)
	restoration := newEngine(t).NewRestoration(f.th, heap, saved)
	if _, err := restoration.Load(); err != nil || !slices.Equal(restoration.Unsaved, []string{name}) {
		t.Errorf("expected the unsaved state %q, actual %q and error %v", name, restoration.Unsaved, err)
	}
}
