package jetstream

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
)

func TestServerVersionIsChecked(t *testing.T) {
	for version, supported := range map[string]bool{
		"2.9.10": false, "2.10.29": false, "1.40.0": false, "": false, "2.11.0": true, "2.15.0-RC.1": true, "3.0.0": true,
	} {
		if err := checkServerVersion(version); (err == nil) != supported || err != nil && !strings.Contains(err.Error(), version) {
			t.Errorf("version %q: %v", version, err)
		}
	}
}

// The reader is disconnected while the stream loses its end and grows past the reader's position.
func TestLogClosesIfStreamDivergesWhileDisconnected(t *testing.T) {
	t.Parallel()
	directory, backup := t.TempDir(), t.TempDir()
	s, port := startNATS(t, directory, server.RANDOM_PORT)
	r := startReader(t, s)
	r.appendEntry("kept")
	stopNATS(s)
	if err := os.CopyFS(backup, os.DirFS(directory)); err != nil {
		t.Fatal(err)
	}
	s, _ = startNATS(t, directory, port)
	r.appendEntry("lost")

	unreachable, _ := startNATS(t, backup, server.RANDOM_PORT)
	writer := startReader(t, unreachable)
	for range 5 {
		writer.appendEntry("diverged")
	}
	writer.Close()
	writer.conn.Close()
	stopNATS(unreachable)
	stopNATS(s)
	startNATS(t, backup, port)
	select {
	case <-r.Context().Done():
	case <-newTimeoutContext(t).Done():
	}
	if err := context.Cause(r.Context()); !errors.Is(err, errRewritten) || len(r.entries) != 2 {
		t.Fatalf("the log ended with %v after the entries %q", err, r.entries)
	}
}
