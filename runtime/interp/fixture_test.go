package interp_test

import (
	"context"
	"io"
	"testing"

	"github.com/dosh-db/dosh/internal/doshtest"
	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

func newHost() *interp.Host {
	return doshtest.NewHost(interp.Sandbox{DenyFiles: true, MemoryLimit: 256 << 20})
}

func newThread(ctx context.Context) *interp.Thread {
	return newHost().NewSession(io.Discard).NewThread(ctx)
}

func runScript(t testing.TB, th *interp.Thread, text string) value.Value {
	t.Helper()
	x, err := th.Run(&lang.Source{Name: "test.dos", Text: text})
	if err != nil {
		t.Fatal(interp.FormatError(err))
	}
	return x
}

func asFunction(t testing.TB, x value.Value) interp.Function {
	t.Helper()
	fn, ok := value.As[interp.Function](x)
	if !ok {
		t.Fatalf("%s is not a function", x)
	}
	return fn
}
