package engine_test

import (
	"testing"

	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/engine"
)

// A stored graph is built again from its arguments, so every form that a release accepted must remain valid.
func TestStoredArgumentFormsAreAccepted(t *testing.T) {
	for _, script := range []string{
		`reactiveStateEngine(<cumsum(qty)>, set(["sym", "venue"]))`,
		`reactiveStateEngine(<cumsum(qty)>, matrix(symbol(["sym", "venue"])))`,
		`reactiveStateEngine(<cumsum(qty)>, "sym":"venue")`,
		`reactiveStateEngine(<cumsum(qty)>, ("sym", "venue"), keepOrder=1, keyCapacity=8.0)`,
		`lookupJoinEngine(NULL, <right.qty>, "sym", checkTimes=set([09:30:07]))`,
	} {
		t.Run(script, func(t *testing.T) { newFixture().defineEngine(t, script, tickSchema)(t) })
	}
}

func TestCheckTimesDictionaryIsAcceptedOnlyOnResume(t *testing.T) {
	f, inputs := newFixture(), []value.Schema{tickSchema, tickSchema}
	f.runScript(t, `lookupJoinEngine(NULL, <right.qty>, "sym", checkTimes=dict([1], [09:30:07]))`)
	if _, err := engine.New(f.th, f.spec, inputs); err == nil {
		t.Error("New: expected an error for checkTimes, actual nil")
	}
	if _, err := engine.Resume(f.th, f.spec, inputs, value.Schema{}); err != nil {
		t.Errorf("Resume: expected no error, actual %v", err)
	}
}
