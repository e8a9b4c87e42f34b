package jetstream

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"pgregory.net/rapid"

	"github.com/dosh-db/dosh/internal/testutil"
	_ "github.com/dosh-db/dosh/lang/testseed"
)

// Each entry is reassembled once and in order, whichever messages are repeated or lost.
func TestReassemblerAcceptsEachEntryOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		entries := rapid.SliceOf(rapid.SliceOfN(rapid.Byte(), 0, 20)).Draw(t, "entries")
		var messages, actual [][]byte
		for _, entry := range entries {
			messages = append(messages, splitIntoFrames(strings.Repeat("w", idBytes), uint64(len(messages)), entry, 3)...)
		}
		var reassembler Reassembler
		deliver := func(message []byte) {
			f, err := decodeFrame(message)
			if err != nil {
				t.Fatal(err)
			}
			if payload, accepted := reassembler.acceptFrame(f); accepted && f.last {
				actual = append(actual, payload)
			}
		}
		for _, index := range rapid.SliceOf(rapid.IntRange(-2, 2)).Draw(t, "offsets") {
			if index += int(reassembler.Next); index >= 0 && index < len(messages) {
				deliver(messages[index])
			}
		}
		for _, message := range messages {
			deliver(message)
		}
		if !slices.EqualFunc(actual, entries, bytes.Equal) {
			t.Fatalf("expected entries %v, actual %v", entries, actual)
		}
	})
}

func FuzzFrame(f *testing.F) {
	f.Add(frame{senderID: strings.Repeat("w", idBytes), number: 7, last: true, data: []byte("x")}.encode())
	f.Fuzz(func(t *testing.T, message []byte) {
		if decoded, err := decodeFrame(message); err == nil && !bytes.Equal(decoded.encode(), message) {
			t.Fatal("the frame did not round-trip")
		}
	})
}

func startNATS(t *testing.T, dir string, port int) (*server.Server, int) {
	s, err := server.NewServer(&server.Options{Host: "127.0.0.1", Port: port, JetStream: true, StoreDir: dir, MaxPayload: 4096, NoSigs: true, NoLog: true})
	if err != nil {
		t.Fatal(err)
	}
	s.Start()
	t.Cleanup(func() { stopNATS(s) })
	if !s.ReadyForConnections(testutil.Timeout) {
		t.Fatal("NATS did not start")
	}
	return s, s.Addr().(*net.TCPAddr).Port
}

func stopNATS(s *server.Server) {
	s.Shutdown()
	s.WaitForShutdown()
}

func newTimeoutContext(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), testutil.Timeout)
	t.Cleanup(cancel)
	return ctx
}

func dialServer(t *testing.T, s *server.Server) *Conn {
	c, err := Dial(s.ClientURL(), "test")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	if err := c.OpenStreams(newTimeoutContext(t), true); err != nil {
		t.Fatal(err)
	}
	return c
}

// recordingReader records the entries that it has applied. They may be read once an append has returned and no other is in progress.
type recordingReader struct {
	*Log
	t       *testing.T
	entries []string
}

func startReader(t *testing.T, s *server.Server) *recordingReader {
	r := &recordingReader{t: t}
	r.Log = dialServer(t, s).NewLog()
	t.Cleanup(r.Close)
	err := r.Start(Position{}, func(e Entry) (Outcome, error) {
		if len(e.Data) > 0 {
			r.entries = append(r.entries, string(e.Data))
		}
		return Outcome{}, nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func (r *recordingReader) appendEntry(text string) {
	if _, err := r.Append(newTimeoutContext(r.t), []byte(text)); err != nil {
		r.t.Error(err)
	}
}

func TestLogKeepsOneOrderThroughARestart(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s, port := startNATS(t, dir, server.RANDOM_PORT)
	writers := []*recordingReader{startReader(t, s), startReader(t, s)}
	const entriesPerWriter = 40
	var writing, halfway sync.WaitGroup
	for w, r := range writers {
		halfway.Add(1)
		writing.Go(func() {
			for i := range entriesPerWriter {
				if r.appendEntry(fmt.Sprint(w, " ", i, strings.Repeat(".", i*i*200))); i == entriesPerWriter/2 {
					halfway.Done()
				}
			}
		})
	}
	halfway.Wait()
	stopNATS(s)
	s, _ = startNATS(t, dir, port)
	writing.Wait()
	late := startReader(t, s)
	late.appendEntry("")
	for _, r := range writers {
		if r.appendEntry(""); len(r.entries) != 2*entriesPerWriter || !slices.Equal(r.entries, late.entries) {
			t.Errorf("a writer has %d entries and a late reader %d, or they differ", len(r.entries), len(late.entries))
		}
	}
}

func TestLogClosesIfJetStreamLosesMessages(t *testing.T) {
	t.Parallel()
	dir, backup := t.TempDir(), t.TempDir()
	s, port := startNATS(t, dir, server.RANDOM_PORT)
	r := startReader(t, s)
	r.appendEntry("kept")
	stopNATS(s)
	if err := os.CopyFS(backup, os.DirFS(dir)); err != nil {
		t.Fatal(err)
	}
	s, _ = startNATS(t, dir, port)
	r.appendEntry("lost")
	stopNATS(s)
	startNATS(t, backup, port)
	if _, err := r.Append(newTimeoutContext(t), []byte("next")); !errors.Is(err, ErrStreamLost) {
		t.Fatalf("expected ErrStreamLost, actual %v", err)
	}
}

func TestCallsCarryLargePayloadsAndCancel(t *testing.T) {
	t.Parallel()
	s, _ := startNATS(t, t.TempDir(), server.RANDOM_PORT)
	caller, callee := dialServer(t, s), dialServer(t, s)
	interrupted := make(chan struct{})
	stopServing, err := callee.Serve(func(ctx context.Context, callerID string, request []byte) []byte {
		if len(request) == 0 {
			<-ctx.Done()
			close(interrupted)
		}
		return append(request, callerID...)
	})
	if err = errors.Join(err, callee.nats.Flush()); err != nil {
		t.Fatal(err)
	}
	large := bytes.Repeat([]byte("0123456789"), 100_000)
	if response, err := caller.Call(newTimeoutContext(t), callee.ID, large); err != nil || string(response) != string(large)+caller.ID {
		t.Errorf("expected the request and the caller ID, actual %d bytes and error %v", len(response), err)
	}
	shortCtx, cancel := context.WithTimeout(t.Context(), 2*keepaliveInterval)
	defer cancel()
	if _, err := caller.Call(shortCtx, callee.ID, nil); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("expected DeadlineExceeded, actual %v", err)
	}
	<-interrupted
	stopServing()
	if _, err := caller.Call(newTimeoutContext(t), callee.ID, large); !errors.Is(err, ErrNoResponse) {
		t.Errorf("expected ErrNoResponse, actual %v", err)
	}
}
