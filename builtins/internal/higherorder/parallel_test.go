package higherorder_test

import (
	"context"
	"errors"
	"runtime"
	"testing"
	"time"

	"github.com/dosh-db/dosh/internal/doshtest"
	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
)

func runScript(ctx context.Context, script string) (string, error) {
	x, err := doshtest.NewHost(interp.Sandbox{}).NewSession(nil).NewThread(ctx).Run(&lang.Source{Name: "test", Text: script})
	return x.String(), err
}

func TestRandomNumbersDoNotDependOnCoreCount(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	results := map[string]bool{}
	for _, cores := range []int{1, 2, 7} {
		runtime.GOMAXPROCS(cores)
		actual, err := runScript(t.Context(), `x = peach(def(i): rand(1000000, 1)[0], 1..50); (nunique(x) > 45, x, rand(1000000, 3))`)
		if err != nil || actual[:5] != "(true" {
			t.Fatalf("expected distinct random numbers, actual %s, error %v", actual, err)
		}
		results[actual] = true
	}
	if len(results) != 1 {
		t.Fatalf("the results differ: %v", results)
	}
}

func TestInfiniteLoopsCanBeInterrupted(t *testing.T) {
	for _, script := range []string{
		`peach(def(i) { do { i2 = i } while (true) }, 1..8)`,
		`reduce(neg, NULL, 1)`,
		`nothrowCall(sleep, 3600000)`,
	} {
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
		if _, err := runScript(ctx, script); !errors.Is(err, interp.ErrInterrupted) {
			t.Errorf("%s: expected ErrInterrupted, actual %v", script, err)
		}
		cancel()
	}
}
