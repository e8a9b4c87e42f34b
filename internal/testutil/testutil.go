// Package testutil has test helpers that import no dosh package, so that the internal tests of any package can use them.
package testutil

import (
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"
)

// T is the part of testing.TB that rapid.T also has.
type T interface {
	Helper()
	Logf(format string, args ...any)
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
	Cleanup(func())
}

// Timeout turns a hang into a failure. No assertion depends on it.
const Timeout = 5 * time.Minute

// RequireNoError fails the test if err is not nil.
func RequireNoError(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// Must returns a function that returns x, or fails the test if err is not nil: Must(os.ReadFile(path))(t).
func Must[V any](x V, err error) func(T) V {
	return func(t T) V {
		t.Helper()
		RequireNoError(t, err)
		return x
	}
}

// WaitUntil polls condition until it is true, and fails the test after Timeout.
func WaitUntil(t T, description string, condition func() bool) {
	t.Helper()
	deadline := time.Now().Add(Timeout)
	for interval := time.Millisecond; !condition(); interval = min(2*interval, 50*time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting until %s", description)
		}
		time.Sleep(interval)
	}
}

// Buffer collects text from several goroutines.
type Buffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *Buffer) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(data)
}

func (b *Buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

// Lines returns the complete lines that have been written.
func (b *Buffer) Lines() []string { return slices.Collect(strings.Lines(b.String())) }

// NewFailingLogger returns a logger that fails the test at each record.
func NewFailingLogger(t T) *slog.Logger { return slog.New(slog.NewTextHandler(failingWriter{t}, nil)) }

type failingWriter struct{ t T }

func (w failingWriter) Write(record []byte) (int, error) {
	w.t.Errorf("unexpected log record: %s", record)
	return len(record), nil
}
