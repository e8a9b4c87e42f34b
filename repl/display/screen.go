package display

import (
	"io"
	"os"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/term"

	"github.com/dosh-db/dosh/runtime/value"
)

// Screen receives a script's output. On a terminal it truncates values to fit, escapes control characters and can keep
// status lines below the output. Other output is written unchanged. It is safe for concurrent use.
type Screen struct {
	out *Buffer
	// terminal is nil unless the output goes to a terminal.
	terminal *os.File

	mu          sync.Mutex
	statusLines int
}

// IsTerminal reports whether f is a terminal.
func IsTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// NewScreen returns a screen that writes to out.
func NewScreen(out io.Writer) *Screen {
	if f, ok := out.(*os.File); ok && IsTerminal(f) {
		return NewTerminal(out, f)
	}
	return &Screen{out: NewBuffer(out)}
}

// NewTerminal returns a screen for terminal that writes through out.
func NewTerminal(out io.Writer, terminal *os.File) *Screen {
	return &Screen{out: NewBuffer(out), terminal: terminal}
}

// IsTerminal reports whether the screen is a terminal, and so truncates values.
func (s *Screen) IsTerminal() bool { return s.terminal != nil }

// CanRedraw reports whether the screen can redraw status lines.
func (s *Screen) CanRedraw() bool { return s.terminal != nil && os.Getenv("TERM") != "dumb" }

// Viewport returns the terminal's current size and colour support.
func (s *Screen) Viewport() Viewport {
	viewport := Viewport{Width: 80, Height: 24}
	if s.terminal != nil {
		if width, height, err := term.GetSize(int(s.terminal.Fd())); err == nil && width > 0 && height > 0 {
			viewport.Width, viewport.Height = width, height
		}
		viewport.Colour = s.CanRedraw() && os.Getenv("NO_COLOR") == "" && IsTerminal(s.terminal)
	}
	return viewport
}

// Write writes text that a script prints.
func (s *Screen) Write(data []byte) (int, error) {
	if s.terminal == nil {
		return s.out.Write(data)
	}
	s.writeText(Escape(string(data)), 0)
	return len(data), nil
}

// PrintValue writes x.
func (s *Screen) PrintValue(x value.Value) {
	if s.terminal == nil {
		s.PrintLines(x.String())
	} else {
		s.PrintLines(s.Viewport().FormatValue(x))
	}
}

// PrintLines writes lines that are already escaped.
func (s *Screen) PrintLines(lines ...string) {
	if len(lines) > 0 {
		s.writeText(strings.Join(lines, "\n")+"\n", 0)
	}
}

// PrintStyled escapes text and writes it as a line in style.
func (s *Screen) PrintStyled(style Style, text string) {
	s.PrintLines(s.Viewport().ApplyStyle(style, Escape(text)))
}

// SetStatus writes lines that the next output erases. They must fit the viewport.
func (s *Screen) SetStatus(lines ...string) {
	if s.CanRedraw() {
		s.writeText(strings.Join(append(lines[:len(lines):len(lines)], ""), "\n"), len(lines))
	}
}

func (s *Screen) writeText(text string, statusLines int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.statusLines > 0 {
		text = "\r\x1b[" + strconv.Itoa(s.statusLines) + "A\x1b[J" + text
	}
	s.statusLines = statusLines
	_, _ = io.WriteString(s.out, text) // Flush returns the error
}

// Flush erases the status lines and writes the buffered output. It returns the first error of any write.
func (s *Screen) Flush() error {
	s.SetStatus()
	return s.out.Flush()
}

// NewOrderedWriter returns a writer to other, such as standard error, that flushes the screen before each write.
func (s *Screen) NewOrderedWriter(other io.Writer) io.Writer {
	return WriterFunc(func(data []byte) {
		_ = s.Flush() // the screen's owner gets the error from its own Flush
		next := NewScreen(other)
		_, _ = next.Write(data)
		_ = next.Flush() // an error on the log stream cannot be reported
	})
}

// WriterFunc is a writer that cannot fail.
type WriterFunc func(data []byte)

func (f WriterFunc) Write(data []byte) (int, error) {
	f(data)
	return len(data), nil
}
