package wire

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"unsafe"

	"github.com/dustin/go-humanize"

	"github.com/dosh-db/dosh/runtime/value"
)

// decoder reads one message. It reserves memory from a budget before each allocation, and at least one byte for each
// byte read. It keeps the first error, after which reads return zero values.
type decoder struct {
	in            *bufio.Reader
	limit, budget int64
	err           error
	depth         int
	// bases are the symbol dictionaries that later columns may reference by ID.
	bases map[int32]symbolBase
}

// The memory overhead of container structures in bytes, rounded up.
const (
	objectCost = 256
	// keyCost covers an entry of a hash index, and the garbage from the index's growth.
	keyCost = 256
)

func newDecoder(in *bufio.Reader, limit int64) *decoder {
	return &decoder{in: in, limit: limit, budget: limit}
}

func (d *decoder) fail(err error) {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = fmt.Errorf("%w: unexpected end of input", ErrMalformed)
	}
	if d.err == nil {
		d.err = err
	}
}

func (d *decoder) failMalformed(format string, args ...any) {
	if d.err == nil {
		d.err = fmt.Errorf("%w: "+format, append([]any{ErrMalformed}, args...)...)
	}
}

// requireValid records message as a format error if ok is false, and reports whether there has been no error.
func (d *decoder) requireValid(ok bool, message string) bool {
	if !ok {
		d.failMalformed("%s", message)
	}
	return d.err == nil
}

// reserveBytes subtracts n*size from the budget, and reports whether there has been no error.
func (d *decoder) reserveBytes(n, size int) bool {
	if d.budget -= int64(n) * int64(size); d.budget < 0 && d.err == nil {
		d.err = fmt.Errorf("%w: the limit is %s", ErrTooLarge, humanize.IBytes(uint64(d.limit)))
	}
	return d.err == nil
}

// allocate returns n zero values, or nil if they exceed the budget.
func allocate[T any](d *decoder, n int) []T {
	var item T
	if !d.reserveBytes(n, int(unsafe.Sizeof(item))) {
		return nil
	}
	return make([]T, n)
}

// readNumbers reads n elements whose encoding equals their memory layout.
func readNumbers[T any](d *decoder, n int) []T {
	items := allocate[T](d, n)
	_, err := io.ReadFull(d.in, value.RawBytes(items))
	d.fail(err)
	return items
}

func readNumber[T uint8 | int8 | uint16 | int16 | int32](d *decoder) (n T) {
	size := int(unsafe.Sizeof(n))
	if !d.reserveBytes(1, size) {
		return 0
	}
	data, err := d.in.Peek(size)
	for i, b := range data {
		n |= T(b) << (8 * i)
	}
	_, _ = d.in.Discard(len(data)) // they are in the buffer
	if d.fail(err); err != nil {
		return 0
	}
	return n
}

func (d *decoder) readCount() int {
	if n := readNumber[int32](d); d.requireValid(n >= 0, "a negative count") {
		return int(n)
	}
	return 0
}

// readFixedText reads a string of n bytes.
func (d *decoder) readFixedText(n int) string {
	data := readNumbers[byte](d, n)
	return unsafe.String(unsafe.SliceData(data), len(data))
}

// readUntil reads a string up to delimiter, and discards the delimiter.
func (d *decoder) readUntil(delimiter byte) string {
	var text []byte
	for d.err == nil {
		// Reading only buffered data makes an unterminated string fail as soon as it exceeds the budget.
		_, err := d.in.Peek(1)
		d.fail(err)
		buffered, _ := d.in.Peek(d.in.Buffered())
		chunk, _, found := bytes.Cut(buffered, []byte{delimiter})
		if needed := len(text) + len(chunk); needed > cap(text) {
			grown := allocate[byte](d, max(needed, 2*cap(text)))
			d.budget += int64(cap(text))
			text = grown[:copy(grown, text)]
		}
		if d.err != nil {
			break
		}
		text = append(text, chunk...)
		if _, _ = d.in.Discard(len(chunk)); found {
			readNumber[uint8](d)
			return unsafe.String(unsafe.SliceData(text), len(text))
		}
	}
	return ""
}

// sharedTextBytes is how many bytes of short strings share an allocation, which any one of them keeps alive.
const sharedTextBytes = 1024

// fillTexts reads len(texts) NUL-terminated strings.
func (d *decoder) fillTexts(texts []string) {
	for i := 0; i < len(texts) && d.err == nil; {
		buffered, _ := d.in.Peek(min(d.in.Buffered(), sharedTextBytes))
		completeCount, span := 0, 0
		for index := 0; index < len(buffered) && i+completeCount < len(texts); index++ {
			if buffered[index] == 0 {
				completeCount, span = completeCount+1, index+1
			}
		}
		if completeCount == 0 {
			texts[i] = d.readUntil(0)
			i++
			continue
		}
		if !d.reserveBytes(span, 1) {
			return
		}
		rest := string(buffered[:span])
		_, _ = d.in.Discard(span)
		for ; completeCount > 0; i, completeCount = i+1, completeCount-1 {
			end := strings.IndexByte(rest, 0)
			texts[i], rest = rest[:end], rest[end+1:]
		}
	}
}

func (d *decoder) readTexts(n int) []string {
	texts := allocate[string](d, n)
	d.fillTexts(texts)
	return texts
}
