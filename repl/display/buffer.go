package display

import (
	"io"
	"sync"
	"time"
)

const (
	// flushDelay is the maximum time that output stays buffered, so that it appears even if the script then blocks.
	flushDelay = 2 * time.Millisecond
	flushBytes = 64 << 10
)

// Buffer coalesces small writes into large ones, and never splits a write. It is safe for concurrent use.
type Buffer struct {
	mu      sync.Mutex
	out     io.Writer
	pending []byte
	timer   *time.Timer
	err     error
}

// NewBuffer returns a buffer that writes to out.
func NewBuffer(out io.Writer) *Buffer { return &Buffer{out: out} }

func (b *Buffer) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.timer == nil {
		b.timer = time.AfterFunc(flushDelay, func() { _ = b.Flush() }) // b.err keeps the error
	} else if len(b.pending) == 0 {
		b.timer.Reset(flushDelay)
	}
	if b.pending = append(b.pending, data...); len(b.pending) >= flushBytes {
		b.flush()
	}
	return len(data), b.err
}

// Flush writes the buffered data, and returns the first error of any write.
func (b *Buffer) Flush() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.flush()
	return b.err
}

func (b *Buffer) flush() {
	if len(b.pending) > 0 && b.err == nil {
		_, b.err = b.out.Write(b.pending)
	}
	if b.pending = b.pending[:0]; cap(b.pending) > 2*flushBytes {
		b.pending = nil
	}
}
