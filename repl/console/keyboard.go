package console

import (
	"bytes"
	"io"
	"strings"
	"sync"
	"time"
)

// Terminal input sequences.
const (
	ctrlC      = '\x03'
	ctrlZ      = "\x1a"
	pasteStart = "\x1b[200~"
	pasteEnd   = "\x1b[201~"
	altEnter   = "\x1b\n"
	deleteKey  = "\x1b[3~"
	// exitModeKey ends readline's search or completion mode, so that the next key has its normal meaning.
	exitModeKey = "\a"
	// unboundKeys are the control keys that readline would insert as text, or treat as the end of input.
	unboundKeys = "\x00\x0f\x11\x16\x18\x1a\x1c\x1d\x1e\x1f"
)

const (
	// burstGap is the maximum delay between the chunks of one paste or escape sequence.
	burstGap = 30 * time.Millisecond
	// pasteTimeout ends a bracketed paste whose pasteEnd was lost.
	pasteTimeout = 2 * time.Second
	// maxTypedBytes is the most input between two reads that counts as typed, not pasted.
	maxTypedBytes = 128
)

// keyboard buffers input between the terminal and readline. It reads continuously, so it detects Ctrl-C during a
// statement. It withholds pasted text from readline, which would complete at each tab and redraw the line for each
// character.
type keyboard struct {
	mu sync.Mutex
	// queue is the unconsumed input, with line endings normalized to \n.
	queue   []byte
	closed  bool
	changed chan struct{}

	// pendingKeys is the part of the latest keys that readline has not read.
	pendingKeys string
	reason      returnReason
}

// returnReason describes why readline returned, if the keyboard caused the return.
type returnReason struct {
	// pasted is inserted at the cursor. The line is then submitted if enter is set.
	pasted         string
	isPaste, enter bool
	// deleted is set by the Delete key, which readline treats as Ctrl-D.
	deleted bool
}

func newKeyboard() *keyboard { return &keyboard{changed: make(chan struct{})} }

// readInput queues the data from in until a read fails.
func (k *keyboard) readInput(in io.Reader, suspend func()) {
	defer k.close()
	buf, afterCR := make([]byte, 64<<10), false
	for {
		n, err := in.Read(buf)
		if err != nil {
			return
		}
		text := string(buf[:n])
		if text == ctrlZ {
			suspend()
			continue
		}
		if afterCR {
			text = strings.TrimPrefix(text, "\n")
		}
		afterCR = strings.HasSuffix(text, "\r")
		text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
		k.updateAndNotify(func() { k.queue = append(k.queue, text...) })
	}
}

func (k *keyboard) updateAndNotify(change func()) {
	k.mu.Lock()
	defer k.mu.Unlock()
	change()
	close(k.changed)
	k.changed = make(chan struct{})
}

// close ends the input and discards the queue.
func (k *keyboard) close() { k.updateAndNotify(func() { k.closed, k.queue = true, nil }) }

func (k *keyboard) isClosed() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.closed
}

// waitForInput releases mu until there is more input, and reports whether any arrived before timeout. A nil timeout never expires.
func (k *keyboard) waitForInput(timeout <-chan time.Time) bool {
	if k.closed {
		return false
	}
	changed := k.changed
	k.mu.Unlock()
	defer k.mu.Lock()
	select {
	case <-changed:
		return true
	case <-timeout:
		return false
	}
}

func (k *keyboard) takeBytes(n int) string {
	taken := string(k.queue[:n])
	k.queue = k.queue[n:]
	return taken
}

func (k *keyboard) skipPrefix(prefix string) (found bool) {
	k.queue, found = bytes.CutPrefix(k.queue, []byte(prefix))
	return found
}

// scanLine returns the length of the plain text at the head of the queue, and whether a newline follows it.
func (k *keyboard) scanLine() (n int, hasNewline bool) {
	n = bytes.IndexFunc(k.queue, func(r rune) bool { return r < ' ' && r != '\t' || r == '\x7f' })
	if n < 0 {
		return len(k.queue), false
	}
	return n, k.queue[n] == '\n'
}

// takeLine consumes a complete line that was pasted without brackets or typed ahead.
func (k *keyboard) takeLine() (string, bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	n, hasNewline := k.scanLine()
	for n > 0 && n == len(k.queue) && k.waitForInput(time.After(burstGap)) {
		n, hasNewline = k.scanLine()
	}
	if !hasNewline {
		return "", false
	}
	return k.takeBytes(n + 1)[:n], true
}

// peekInput returns the start of the queue. If inBurst is set, it first waits up to burstGap for the next chunk.
func (k *keyboard) peekInput(inBurst bool) string {
	const maxPeekBytes = 4096
	k.mu.Lock()
	defer k.mu.Unlock()
	if inBurst && len(k.queue) < maxTypedBytes {
		k.waitForInput(time.After(burstGap))
	}
	return string(k.queue[:min(len(k.queue), maxPeekBytes)])
}

// takeInterrupt reports whether Ctrl-C was pressed, and if so discards the input before it. With anyKey, other input
// counts too, and stays queued for the prompt unless it is a single q, Enter or Escape. The channel changed is closed
// when more input arrives.
func (k *keyboard) takeInterrupt(anyKey bool) (pressed bool, changed <-chan struct{}) {
	k.mu.Lock()
	defer k.mu.Unlock()
	index := bytes.IndexByte(k.queue, ctrlC)
	pressed = index >= 0 || anyKey && (len(k.queue) > 0 || k.closed)
	if k.takeBytes(index + 1); index < 0 && anyKey && len(k.queue) == 1 && strings.Contains("q\n\x1b", string(k.queue)) {
		k.takeBytes(1)
	}
	return pressed, k.changed
}

// injectKeys makes readline read keys before any other input.
func (k *keyboard) injectKeys(keys string) { k.updateAndNotify(func() { k.pendingKeys += keys }) }

func (k *keyboard) takeReturnReason() returnReason {
	k.mu.Lock()
	defer k.mu.Unlock()
	reason := k.reason
	k.reason = returnReason{}
	return reason
}

// Read returns keys to readline, up to the first one that may make Readline return.
func (k *keyboard) Read(p []byte) (int, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for k.pendingKeys == "" {
		if k.closed {
			// At EOF, readline would submit the unfinished line.
			k.pendingKeys = exitModeKey + string(ctrlC)
		} else if len(k.queue) == 0 {
			k.waitForInput(nil)
		} else {
			k.pendingKeys = k.takeNextKeys()
		}
	}
	n := copy(p, k.pendingKeys)
	k.pendingKeys = k.pendingKeys[n:]
	return n, nil
}

// Close implements io.ReadCloser, which readline requires.
func (k *keyboard) Close() error { return nil }

func (k *keyboard) takeNextKeys() string {
	if len(k.queue) < len(pasteStart) && strings.HasPrefix(pasteStart, string(k.queue)) && k.waitForInput(time.After(burstGap)) {
		return ""
	}
	k.reason = returnReason{}
	n, hasNewline := k.scanLine()
	// A tab that is immediately followed by text was pasted, and does not request completion.
	hasInnerTab := n > 0 && bytes.IndexByte(bytes.TrimRight(k.queue[:n], "\t"), '\t') >= 0
	switch {
	case len(k.queue) == 0:
		return ""
	case k.skipPrefix(pasteStart):
		k.reason = returnReason{pasted: k.takePaste(), isPaste: true}
	case k.skipPrefix(altEnter):
		k.reason = returnReason{pasted: "\n", isPaste: true}
	case k.skipPrefix(deleteKey):
		k.reason.deleted = true
		return deleteKey
	case n > maxTypedBytes || hasInnerTab || hasNewline && n > 0 && k.queue[n-1] == '\t' && len(k.queue) > n+1:
		k.reason = returnReason{pasted: k.takeBytes(n), isPaste: true, enter: k.skipPrefix("\n")}
	case n > 0:
		return k.takeBytes(n)
	case strings.IndexByte(unboundKeys, k.queue[0]) >= 0:
		k.takeBytes(1)
		return ""
	default:
		return k.takeBytes(1)
	}
	return exitModeKey + "\n"
}

func (k *keyboard) takePaste() string {
	for {
		if end := bytes.Index(k.queue, []byte(pasteEnd)); end >= 0 {
			return k.takeBytes(end + len(pasteEnd))[:end]
		}
		if !k.waitForInput(time.After(pasteTimeout)) {
			return k.takeBytes(len(k.queue))
		}
	}
}
