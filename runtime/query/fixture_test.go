package query_test

import (
	"context"
	"io"

	"github.com/dosh-db/dosh/internal/doshtest"
	"github.com/dosh-db/dosh/internal/testutil"
	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

// session runs scripts on one thread, which tests also use directly.
type session struct {
	doshtest.Scripts
	th *interp.Thread
}

func newSession(t testutil.T) session {
	th := doshtest.NewHost(interp.Sandbox{}).NewSession(io.Discard).NewThread(context.Background())
	evaluate := func(_ context.Context, script string) (value.Value, error) {
		return th.Run(&lang.Source{Name: "test", Text: script})
	}
	return session{doshtest.Scripts{T: t, Evaluate: evaluate}, th}
}
