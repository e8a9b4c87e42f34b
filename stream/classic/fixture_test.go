package classic_test

import (
	"context"
	"testing"

	"go.uber.org/goleak"

	"github.com/dosh-db/dosh"
	"github.com/dosh-db/dosh/internal/doshtest"
	"github.com/dosh-db/dosh/internal/testutil"
	_ "github.com/dosh-db/dosh/lang/testseed"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// openRuntime opens a runtime through the public API, in memory if directory is empty.
func openRuntime(t testutil.T, directory string) *dosh.Runtime {
	t.Helper()
	return testutil.Must(dosh.Open(dosh.Options{Dir: directory, Memory: directory == ""}))(t)
}

// abortRuntime closes rt as a crash would: nothing is drained or checkpointed.
func abortRuntime(rt *dosh.Runtime) {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	_ = rt.Shutdown(ctx) // it reports the handlers that the test made fail
}

func runScript(t testutil.T, s *dosh.Session, script string) string {
	t.Helper()
	return doshtest.Scripts{T: t, Evaluate: s.Eval}.Run(script).String()
}

func assertResult(t testutil.T, s *dosh.Session, script, expected string) {
	t.Helper()
	doshtest.Scripts{T: t, Evaluate: s.Eval}.AssertResult(script, expected)
}
