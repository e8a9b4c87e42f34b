package jobs_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"

	"go.uber.org/goleak"

	"github.com/dosh-db/dosh/builtins"
	"github.com/dosh-db/dosh/builtins/internal/jobs"
	"github.com/dosh-db/dosh/internal/doshtest"
	"github.com/dosh-db/dosh/internal/testutil"
	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/logging"
	"github.com/dosh-db/dosh/runtime/value"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// fixture is a host with a job queue, which is closed when the test ends.
type fixture struct {
	t    *testing.T
	host *interp.Host
	jobs *jobs.Jobs
	log  *testutil.Buffer
}

func newFixture(t *testing.T, moduleDirs ...string) fixture {
	f := fixture{t: t, jobs: &jobs.Jobs{}, log: &testutil.Buffer{}}
	registry := interp.NewRegistry(append(builtins.All(), f.jobs.Builtins(".")...))
	f.host = interp.NewHost(interp.Config{Logger: logging.New(f.log), ModuleDirs: moduleDirs}, interp.Sandbox{}, interp.Services{Registry: registry})
	t.Cleanup(func() { f.jobs.Close(context.Background()) })
	return f
}

// newScripts runs scripts in session. The context of each is cancelled when it returns.
func (f fixture) newScripts(session *interp.Session) doshtest.Scripts {
	return doshtest.Scripts{T: f.t, Evaluate: func(ctx context.Context, script string) (value.Value, error) {
		return session.NewThread(ctx).Run(&lang.Source{Name: "test", Text: script})
	}}
}

func (f fixture) newSession() doshtest.Scripts { return f.newScripts(f.host.NewSession(nil)) }

func (f fixture) assertLog(expected string) {
	f.t.Helper()
	if actual := f.log.String(); actual != expected {
		f.t.Fatalf("log: expected %q, actual %q", expected, actual)
	}
}

func TestCloseWaitsForJobsThatJobsSubmit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		s := f.newSession()
		s.Run(`def resubmit(n) { sleep(5); if (n > 0) submitJob("chain", "", resubmit, n - 1) else writeLog("done") }
			submitJob("chain", "", resubmit, 3)`)
		f.jobs.Close(t.Context())
		f.assertLog("<INFO> :done\n")
		s.AssertError(`submitJob("late", "", now)`, "closing")
	})
}

func TestInterruptedCloseCancelsRunningAndQueuedJobs(t *testing.T) {
	f := newFixture(t)
	s := f.newSession()
	s.AssertResult(`for (i in 0:300) submitJob("sleeper", "", sleep, 3600000)
		submitJob("spin", "", def() { do { x = 1 } while (true) })`, "spin")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	f.jobs.Close(ctx)
	s.AssertResult(`sum(getRecentJobs().errorMsg == "the job was cancelled")`, "301")
}

func TestQueuedJobsStartByPriority(t *testing.T) {
	f := newFixture(t)
	f.newSession().AssertResult(`sleepers = each(def(i): submitJobEx("sleeper", "", 9, 1, sleep, 3600000), 1..256)
		submitJobEx("low", "", 1, 1, writeLog, "low")
		submitJobEx("high", "", 8, 1, writeLog, "high")
		cancelJob(sleepers[0])
		getJobReturn("low", true)
		cancelJob(sleepers)`, "")
	f.assertLog("<INFO> :high\n<INFO> :low\n")
}

func TestLoginCallsAuthenticate(t *testing.T) {
	f := newFixture(t)
	session := f.host.NewSession(nil)
	s := f.newScripts(session)
	f.host.SetAuthenticator(func(_, password string) error {
		if password != "right" {
			return errors.New("wrong password")
		}
		return nil
	})
	s.AssertError(`login("ops", "wrong")`, "wrong password")
	s.AssertResult(`isLoggedIn("ops")`, "false")
	s.AssertResult(`login("ops", "right"); isLoggedIn("ops")`, "true")
}

func TestViewsAreVisibleToOtherSessionsUntilDropped(t *testing.T) {
	f := newFixture(t)
	owner, other := f.newSession(), f.newSession()
	owner.AssertResult(`def inner(x): x + 1
		def outer(x): 2 * inner(x)
		addFunctionView(outer)`, "")
	other.AssertResult(`def callView(): outer(4)
		callView()`, "10")
	owner.AssertResult(`dropFunctionView("outer")`, "")
	other.AssertError(`callView()`, "unknown function outer")
}

func TestClearCachedModulesReloadsModules(t *testing.T) {
	f := newFixture(t, t.TempDir())
	writeModule := func(result string) {
		if err := os.WriteFile(filepath.Join(f.host.ModuleDirs[0], "m.dos"), []byte("module m\ndef getVersion(): "+result), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	s := f.newSession()
	writeModule("1")
	s.AssertResult("use m\ngetVersion()", "1")
	writeModule("2")
	s.AssertResult("use m\ngetVersion()", "1")
	s.AssertResult("clearCachedModules()\ngo\nuse m\ngetVersion()", "2")
}
