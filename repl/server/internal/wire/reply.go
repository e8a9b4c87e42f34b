package wire

import (
	"bufio"
	"context"
	"encoding/binary"
	"fmt"
	"strings"
	"time"

	"github.com/dosh-db/dosh/runtime/value"
)

// Kind is the kind of a server's message.
type Kind int

// The kinds. A Result or a Failure ends a request.
const (
	Result Kind = iota
	Failure
	// Print is a line that a script printed.
	Print
	// Batch belongs to a subscription: first a table without rows, then tuples of columns.
	Batch
	// Note is a dosh extension: a value for the console, sent while a request runs.
	Note
)

// Message is what a server sends.
type Message struct {
	Kind Kind
	// Session is set in a Result and a Failure.
	Session int64
	// Text is a Failure's reason, a Print's line or a Batch's topic.
	Text  string
	Value value.Value
	// Sent is a Batch's send time, and LastOffset the offset of the last row that it covers.
	Sent       time.Time
	LastOffset int64
}

const (
	printPrefix  = "MSG"
	notePrefix   = "NOTE"
	statusOK     = "OK"
	littleEndian = 1
)

// Encode returns the message in wire format. The argument resolve may be nil.
func (m Message) Encode(ctx context.Context, resolve Resolver) (Frame, error) {
	e := encoder{ctx: ctx, resolve: resolve}
	switch m.Kind {
	case Result:
		if m.Value.IsVoid() {
			return Frame{fmt.Appendf(nil, "%d 0 1\n%s\n", m.Session, statusOK)}, nil
		}
		e.buf = fmt.Appendf(nil, "%d 1 1\n%s\n", m.Session, statusOK)
	case Failure:
		// A line break in the reason, or a reason equal to statusOK, would be parsed as another message or as success.
		reason := strings.NewReplacer("\n", " ", "\r", " ", "\x00", " ").Replace(m.Text)
		if reason == statusOK || reason == "" {
			reason = "error: " + reason
		}
		return Frame{fmt.Appendf(nil, "%d 0 1\n%s\n", m.Session, reason)}, nil
	case Print:
		return Frame{[]byte(printPrefix + "\n" + strings.ReplaceAll(m.Text, "\x00", "\ufffd") + "\x00")}, nil
	case Batch:
		e.buf = binary.LittleEndian.AppendUint64([]byte{littleEndian}, uint64(m.Sent.UnixNano()))
		e.buf = binary.LittleEndian.AppendUint64(e.buf, uint64(m.LastOffset))
		e.writeText(m.Text)
	case Note:
		e.buf = []byte(notePrefix + "\n")
	}
	e.writeValue(m.Value)
	return e.finishFrame()
}

// ReadMessage reads a message of at most limit bytes. It returns io.EOF if the connection ended between messages.
func ReadMessage(in *bufio.Reader, limit int64) (m Message, err error) {
	first, err := in.Peek(1)
	if err != nil {
		return m, err
	}
	d := newDecoder(in, limit)
	if first[0] == littleEndian {
		readNumber[uint8](d)
		if fields := readNumbers[int64](d, 2); d.err == nil {
			m = Message{Kind: Batch, Sent: time.Unix(0, fields[0]), LastOffset: fields[1], Text: d.readUntil(0), Value: d.readValue()}
		}
		return m, d.err
	}
	switch line := d.readUntil('\n'); line {
	case printPrefix:
		m = Message{Kind: Print, Text: d.readUntil(0)}
	case notePrefix:
		m = Message{Kind: Note, Value: d.readValue()}
	default:
		var valueCount int
		_, err := fmt.Sscanf(line, "%d %d 1", &m.Session, &valueCount)
		d.requireValid(err == nil, "not a reply of a DolphinDB or dosh server")
		if status := d.readUntil('\n'); status != statusOK {
			m.Kind, m.Text = Failure, status
		} else if valueCount > 0 {
			m.Value = d.readValue()
		}
	}
	return m, d.err
}
