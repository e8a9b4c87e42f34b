package console

import (
	"errors"
	"io"
	"os"
	"runtime"
	"strings"
	"sync"

	"github.com/chzyer/readline"

	"github.com/dosh-db/dosh/repl"
	"github.com/dosh-db/dosh/repl/display"
)

// lineBreak replaces each newline while readline holds an entry from its history search. It is a Unicode noncharacter,
// reserved for internal use.
const lineBreak = "\ufdd0"

// editor reads entries. The terminal stays in raw mode while the editor is open, so that input that arrives during a
// statement is neither echoed nor altered.
type editor struct {
	readline *readline.Instance
	keyboard *keyboard
	screen   *display.Screen
	history  history
	raw      readline.RawMode
	complete completer

	// writeMu serializes writes and guards editing.
	writeMu sync.Mutex
	editing bool

	// mu guards buffer, which readline's goroutine also uses.
	mu     sync.Mutex
	buffer editBuffer
}

// completer returns the prefix of the word that ends at the byte offset cursor, and the candidates that complete it.
type completer func(entry string, cursor int) (part string, words []string)

func newEditor(complete completer) (*editor, error) {
	e := &editor{keyboard: newKeyboard(), complete: complete}
	keepRawMode := func() error { return nil }
	config := &readline.Config{
		Stdin: e.keyboard, Stdout: display.WriterFunc(e.writeReadlineOutput), AutoComplete: e, Painter: e, Listener: e, FuncFilterInputRune: e.filterKey,
		HistoryLimit: historyLimit, DisableAutoSaveHistory: true, HistorySearchFold: true,
		UniqueEditLine: true, ForceUseInteractive: true, FuncMakeRaw: keepRawMode, FuncExitRaw: keepRawMode,
		FuncGetWidth: func() int { return display.NewScreen(os.Stdout).Viewport().Width },
	}
	var err error
	if e.readline, err = readline.NewEx(config); err != nil {
		return nil, err
	}
	e.screen = display.NewTerminal(display.WriterFunc(e.writeOutput), os.Stdout)
	e.history.loadEntries()
	for _, entry := range e.history.entries {
		e.addSearchHistory(entry)
	}
	if err := e.enterRawMode(); err != nil {
		return nil, err
	}
	go e.keyboard.readInput(readline.Stdin, e.suspend)
	return e, nil
}

// writeOutput prints data above the line being edited, if there is one.
func (e *editor) writeOutput(data []byte) {
	e.writeMu.Lock()
	defer e.writeMu.Unlock()
	out := io.Writer(e.readline.Terminal)
	if e.editing {
		out = e.readline.Stdout()
	}
	_, _ = out.Write(data) // the keyboard detects a closed terminal
	e.updateBuffer(func(b *editBuffer) { b.rowsAbove = 0 })
}

// setEditing records whether a line is being edited. Readline updates its own flag too late.
func (e *editor) setEditing(editing bool) {
	e.writeMu.Lock()
	defer e.writeMu.Unlock()
	e.editing = editing
}

// enterRawMode puts the terminal in raw mode and enables bracketed paste.
func (e *editor) enterRawMode() error {
	e.sendModeSequence("\x1b[?2004h")
	return e.raw.Enter()
}

// close restores the terminal. Readline's Close can hang, and is not needed.
func (e *editor) close() {
	e.flush()
	e.sendModeSequence("\x1b[?2004l")
	_ = e.raw.Exit() // fails only if the terminal is closed
}

func (e *editor) sendModeSequence(sequence string) {
	if e.screen.CanRedraw() && runtime.GOOS != "windows" {
		_, _ = io.WriteString(os.Stdout, sequence) // fails only if the terminal is closed
	}
}

func (e *editor) suspend() {
	e.close()
	stopProcess()
	_ = e.enterRawMode() // fails only if the terminal is closed
	e.readline.Refresh()
}

// addHistory adds entry to the history and its file.
func (e *editor) addHistory(entry string) {
	if entry = strings.Trim(entry, "\n"); strings.TrimSpace(entry) != "" {
		e.addSearchHistory(entry)
		if err := e.history.addEntry(entry); err != nil {
			e.screen.PrintStyled(display.Yellow, "Cannot save the history: "+err.Error())
		}
	}
}

func (e *editor) addSearchHistory(entry string) {
	_ = e.readline.SaveHistory(strings.ReplaceAll(entry, "\n", lineBreak)) // cannot fail, since readline has no history file
}

// readEntry reads lines until they form a complete entry. Its only error is io.EOF.
func (e *editor) readEntry(prompt string) (string, error) {
	resetBuffer := func(b *editBuffer) { *b = editBuffer{prompt: prompt} }
	e.updateBuffer(resetBuffer)
	for line := ""; !e.keyboard.isClosed(); {
		text, enter, err := "", false, error(nil)
		if line == "" {
			text, enter = e.keyboard.takeLine()
		}
		inBurst := enter
		if !enter {
			text, enter, err = e.editLine(line)
		}
		b := e.snapshotBuffer()
		if line = ""; errors.Is(err, io.EOF) && b.above+b.below == "" {
			break
		} else if err != nil {
			e.updateBuffer(resetBuffer)
			continue
		}
		text = strings.ReplaceAll(text, lineBreak, "\n")
		if enter && b.below != "" && !repl.IsIncomplete(b.above+text+b.below) {
			text, b.below = text+b.below, ""
		}
		if enter {
			text += "\n"
		}
		end := strings.LastIndexByte(text, '\n') + 1
		e.acceptLines(b, text[:end])
		if line = text[end:]; enter && b.below == "" {
			if entry := b.above + text[:end-1]; e.isComplete(entry, inBurst) {
				return entry, nil
			}
		}
	}
	return "", io.EOF
}

// editLine lets the user edit line. If enter is false, text is the line with pasted text inserted, and editing continues.
func (e *editor) editLine(line string) (text string, enter bool, err error) {
	e.flush()
	b := e.snapshotBuffer()
	e.readline.SetPrompt(formatPrompt(e.screen.Viewport(), b.prompt, b.above == ""))
	if e.setEditing(true); line != "" {
		e.readline.Operation.SetBuffer(line)
	}
	text, err = e.readline.Readline()
	if e.setEditing(false); !errors.Is(err, readline.ErrInterrupt) {
		e.readline.Clean()
	}
	reason := e.keyboard.takeReturnReason()
	switch {
	case errors.Is(err, readline.ErrInterrupt):
		e.screen.PrintLines(e.screen.Viewport().ApplyStyle(display.Faint, "^C") + "\x1b[J")
	case err != nil && reason.deleted:
		return "", false, nil
	case reason.isPaste:
		runes := []rune(text)
		cursor := min(e.snapshotBuffer().posBeforeKey, len(runes))
		if text = string(runes[:cursor]) + reason.pasted + string(runes[cursor:]); !reason.enter {
			e.keyboard.injectKeys(strings.Repeat(string(rune(readline.CharBackward)), len(runes)-cursor))
			return text, false, nil
		}
	}
	return text, true, err
}

func (e *editor) flush() { _ = e.screen.Flush() } // writeOutput never fails

// acceptLines appends finished lines to the edit buffer and prints them highlighted.
func (e *editor) acceptLines(b editBuffer, lines string) {
	for _, line := range renderLines(e.screen.Viewport(), b.prompt, b.above, lines) {
		e.screen.PrintLines(line.text)
		b.rowsAbove += line.rows
	}
	e.flush()
	e.updateBuffer(func(next *editBuffer) { next.above, next.below, next.rowsAbove = b.above+lines, b.below, b.rowsAbove })
}

// isComplete reports whether entry should run now. If more input is queued, as in an unbracketed paste, it also checks
// whether the next line continues entry.
func (e *editor) isComplete(entry string, inBurst bool) bool {
	if name, argument, ok := parseCommand(entry); ok {
		return name != "time" || !repl.IsIncomplete(argument)
	}
	queued := e.keyboard.peekInput(inBurst)
	// A syntax error inside a pasted body must not let the rest of the body run on its own.
	return (queued == "" || !repl.InBrackets(entry) && !isContinuedBy(entry, queued)) && !repl.IsIncomplete(entry)
}
