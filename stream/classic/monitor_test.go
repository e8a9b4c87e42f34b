package classic

import (
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/dosh-db/dosh/internal/testutil"
	"github.com/dosh-db/dosh/runtime/interp"
)

func TestHandlerTimeoutAppliesToEachCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log testutil.Buffer
		host := interp.NewHost(interp.Config{Logger: slog.New(slog.NewTextHandler(&log, nil))}, interp.Sandbox{}, interp.Services{Registry: interp.NewRegistry(nil)})
		var monitor handlerMonitor
		assertTimedOut := func(delay time.Duration, expected bool) {
			t.Helper()
			time.Sleep(delay)
			if actual := monitor.hasTimedOut(); actual != expected {
				t.Fatalf("hasTimedOut after %v: expected %v, actual %v", delay, expected, actual)
			}
		}
		assertTimedOut(time.Hour, false)
		monitor.current.Store(&Subscription{thread: host.NewSession(nil).NewThread(t.Context())})
		for callCount := 1; callCount <= 2; callCount++ {
			monitor.callCount.Add(1)
			assertTimedOut(0, false)
			assertTimedOut(10*time.Second-time.Millisecond, false)
			assertTimedOut(time.Millisecond, true)
			assertTimedOut(time.Minute, true)
			if actual := len(log.Lines()); actual != callCount {
				t.Fatalf("expected %d warnings, actual %d", callCount, actual)
			}
		}
	})
}
