package dosh_test

import (
	"context"
	"errors"
	"testing"

	"github.com/dosh-db/dosh"
	"github.com/dosh-db/dosh/runtime/interp"
)

func TestCancelReturnsFromBuiltinWithoutCancellationPoint(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	unblock := make(chan struct{})
	block := dosh.Function{Name: "block", Call: func(context.Context, []dosh.Value) (dosh.Value, error) {
		cancel()
		<-unblock
		return dosh.Value{}, nil
	}}
	rt := openRuntime(t, dosh.Options{Functions: []dosh.Function{block}})
	if _, err := rt.Eval(ctx, "x = 1; block(); x = 2"); !errors.Is(err, interp.ErrInterrupted) {
		t.Errorf("expected an interrupt, got %v", err)
	}
	close(unblock)
	if x, err := rt.Eval(t.Context(), "x"); err != nil || x.Long() != 1 {
		t.Errorf("expected x = 1, got %v, %v", x, err)
	}
}

func TestSessionsShareClosureState(t *testing.T) {
	const sessionCount, callCount = 4, 500
	rt := openRuntime(t, dosh.Options{})
	counter, err := rt.Eval(t.Context(), "def newCounter() { d = dict([`n], [0]); return def(step) { d[`n] += step; return d[`n] } }\nnewCounter()")
	if err != nil {
		t.Fatal(err)
	}
	failures := make(chan error)
	for range sessionCount {
		go func() {
			session := rt.NewSession(nil)
			var err error
			for i := 0; i < callCount && err == nil; i++ {
				_, err = session.Call(t.Context(), "call", counter, dosh.Of(1))
			}
			failures <- err
		}()
	}
	for range sessionCount {
		if err := <-failures; err != nil {
			t.Error(err)
		}
	}
	if total, err := rt.Call(t.Context(), "call", counter, dosh.Of(0)); err != nil || total.Long() != sessionCount*callCount {
		t.Errorf("expected %d, got %v, %v", sessionCount*callCount, total, err)
	}
}

func TestShutdownReturnsFromBuiltinWithoutCancellationPoint(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	unblock := make(chan struct{})
	defer close(unblock)
	block := dosh.Function{Name: "block", Call: func(context.Context, []dosh.Value) (dosh.Value, error) {
		cancel()
		<-unblock
		return dosh.Value{}, nil
	}}
	rt := openRuntime(t, dosh.Options{Functions: []dosh.Function{block}})
	if _, err := rt.Eval(ctx, "block()"); !errors.Is(err, interp.ErrInterrupted) {
		t.Errorf("expected an interrupt, got %v", err)
	}
	if err := rt.Shutdown(ctx); err != nil {
		t.Errorf("Shutdown: %v", err)
	}
}
