package wire

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/dosh-db/dosh/runtime/value"
)

// RequestPrefix begins every request.
const RequestPrefix = "API"

// Command is the kind of a request.
type Command string

// The commands.
const (
	Connect  Command = "connect"
	Script   Command = "script"
	Function Command = "function"
	Variable Command = "variable"
	// Interrupt is a dosh extension. It cancels the preceding request, and has no reply.
	Interrupt Command = "interrupt"
)

// Flags are a request's option bits.
type Flags uint32

// The flags that dosh reads.
const (
	// Async suppresses the reply.
	Async Flags = 1 << 2
	// ClearVariables deletes the variables that the request creates.
	ClearVariables Flags = 1 << 4
	PythonSyntax   Flags = 1 << 11
	KdbSyntax      Flags = 1 << 12
	// OtherSQL is not zero for the dialects of Oracle and MySQL.
	OtherSQL Flags = 3 << 19
)

// Request is a message from a client.
type Request struct {
	Command Command
	// Text is a script, a function, comma-separated variable names, or the text after the word connect.
	Text string
	Args []value.Value
	// Prints requests the script's printed output.
	Prints bool
	Flags  Flags
	// FetchSize, if not zero, requests a longer table as a tuple of tables with this many rows.
	FetchSize int
}

const maxHeaderBytes = 512

// ReadRequest reads a request of at most limit bytes, both encoded and decoded.
func ReadRequest(in *bufio.Reader, limit int64) (*Request, error) {
	header := newDecoder(in, 3*maxHeaderBytes)
	line := header.readUntil('\n')
	if errors.Is(header.err, ErrTooLarge) {
		return nil, fmt.Errorf("%w: the header line is too long", ErrMalformed)
	} else if header.err != nil {
		return nil, header.err
	}
	d, r := newDecoder(in, limit), &Request{}
	command, text, _ := strings.Cut(d.readFixedText(d.parseHeader(line, r)), "\n")
	switch r.Command, r.Text = Command(command), text; r.Command {
	case Connect, Script, Interrupt:
	case Function, Variable:
		r.Args = readEach(d, d.parseArgumentCount(r), d.readValue)
	default:
		d.failMalformed("unknown command %.20q", command)
	}
	return r, d.err
}

// parseHeader parses "API2 session length / flags_cancellable_priority_parallelism_root_fetchSize", and returns the length.
func (d *decoder) parseHeader(line string, r *Request) int {
	line, settings, _ := strings.Cut(line, " / ")
	fields := strings.Split(line, " ")
	if !d.requireValid(len(fields) == 3 && (fields[0] == RequestPrefix || fields[0] == RequestPrefix+"2"), "the header must begin with API, a session and a length") {
		return 0
	}
	r.Prints = fields[0] != RequestPrefix
	const fetchSizeIndex = 5
	for i, setting := range strings.Split(settings, "_") {
		if i == 0 && setting != "" {
			r.Flags = Flags(d.parseNumber(setting, "flags"))
		} else if i == fetchSizeIndex && setting != "" {
			r.FetchSize = d.parseNumber(setting, "fetch size")
		}
	}
	return d.parseNumber(fields[2], "length")
}

func (d *decoder) parseNumber(text, fieldName string) int {
	n, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		d.failMalformed("invalid %s %.20q", fieldName, text)
		return 0
	}
	return int(n)
}

// parseArgumentCount removes the last two lines from r.Text, an argument count and a byte order, and returns the count.
func (d *decoder) parseArgumentCount(r *Request) int {
	rest, isLittleEndian := strings.CutSuffix(strings.TrimSuffix(r.Text, "\n"), "\n1")
	index := strings.LastIndexByte(rest, '\n')
	if !d.requireValid(isLittleEndian && index >= 0, "the request must specify an argument count and little-endian byte order") {
		return 0
	}
	r.Text = rest[:index]
	return d.parseNumber(rest[index+1:], "argument count")
}

// Encode returns the request in wire format.
func (r *Request) Encode(ctx context.Context) (Frame, error) {
	prefix, body := RequestPrefix, string(r.Command)+"\n"+r.Text
	if r.Prints {
		prefix += "2"
	}
	if r.Command == Function || r.Command == Variable {
		body += fmt.Sprintf("\n%d\n1", len(r.Args))
	}
	e := encoder{ctx: ctx, buf: fmt.Appendf(nil, "%s 0 %d / %d_1_4_2__%d\n%s", prefix, len(body), r.Flags, r.FetchSize, body)}
	for _, arg := range r.Args {
		e.writeValue(arg)
	}
	return e.finishFrame()
}

// The functions behind dosh's console. Their names are not valid identifiers, so no script can shadow them.
const (
	// ExecCall takes (name, text, isEntry, width, height, colour) and returns NULL or an error report. Each of its
	// Notes is a BLOB to print, or a progress tuple (label, done, total, unit).
	ExecCall = "dosh exec"
	// CompleteCall takes (entry, cursor), and returns the typed prefix followed by the candidates.
	CompleteCall = "dosh complete"
)
