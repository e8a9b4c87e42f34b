package kafka_test

import (
	"fmt"
	"testing"

	"github.com/dosh-db/dosh/internal/core"
	"github.com/dosh-db/dosh/internal/testutil"
)

// noteSinkScript submits a graph that writes the table notes to the topic small, with each note cut to a length.
const noteSinkScript = `g = createStreamGraph("g")
g.source("notes", ["note"], [STRING]).map(def(length, t) { return select left(note, length) as note from t }{%d}).kafkaSink(BROKERS, "small", "csv"%s)
g.submit();`

const appendNote = `appendOrcaStreamTable("notes", table([repeat("x", %d)] as note));`

func TestKafkaRowThatPassesValidationIsWritten(t *testing.T) {
	t.Parallel()
	f := newFakeCluster(t).openRuntime(core.Options{})
	const maxMessageBytes, maxNoteBytes = 20000, 20000 - 84
	testutil.RequireNoError(t, f.CreateTopic("small", 1, map[string]string{"max.message.bytes": fmt.Sprint(maxMessageBytes)}))
	f.Run(fmt.Sprintf(noteSinkScript+appendNote+waitForSink+appendNote, maxMessageBytes, "", maxNoteBytes, maxNoteBytes+1))
	f.waitForStatus("failed", "a row needs 20001 bytes, but max.message.bytes of topic small is 20000")
	f.Run(fmt.Sprintf(noteSinkScript+waitForSink, 5, ""))
	if actual := f.readCommitted("small"); len(actual) != 2 || len(actual[0].Value) != maxNoteBytes || string(actual[1].Value) != "xxxxx" {
		t.Fatalf("the topic holds %d messages, expected one of %d bytes and one of 5", len(actual), maxNoteBytes)
	}
}

func TestKafkaCompactedTopicNeedsAKey(t *testing.T) {
	t.Parallel()
	f := newFakeCluster(t).openRuntime(core.Options{})
	testutil.RequireNoError(t, f.CreateTopic("small", 1, map[string]string{"cleanup.policy": "compact"}))
	f.Run(fmt.Sprintf(noteSinkScript+appendNote, 5, "", 1))
	f.waitForStatus("failed", "set keyColumn")
	f.Run(fmt.Sprintf(noteSinkScript+waitForSink, 5, `, keyColumn="note"`))
	if actual := f.readCommitted("small"); len(actual) != 1 || string(actual[0].Key) != "x" {
		t.Fatalf("the topic holds %d messages, expected one with key x", len(actual))
	}
}

func TestKafkaJSONSinkRejectsInvalidUTF8(t *testing.T) {
	t.Parallel()
	f := newFakeCluster(t).openRuntime(core.Options{})
	testutil.RequireNoError(t, f.CreateTopic("small", 1, nil))
	f.Run(`g = createStreamGraph("g")
		g.source("notes", ["note"], [BLOB]).kafkaSink(BROKERS, "small")
		g.submit()
		appendOrcaStreamTable("notes", table([base64Decode("/w==")] as note))`)
	f.waitForStatus("failed", "not UTF-8")
}
