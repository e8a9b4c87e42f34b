package console

import (
	"strings"
	"unicode/utf8"

	"github.com/chzyer/readline"
)

// editBuffer is the entry being edited. Readline supports only one line, so it holds the line with the cursor, and the
// editor draws the other lines.
type editBuffer struct {
	prompt string
	// Each line in above ends with a newline, and each line in below starts with one.
	above, below string
	// line and pos are those of the last Paint. posBeforeKey is pos before the latest key.
	line              string
	pos, posBeforeKey int
	// rowsAbove is the number of screen rows of this entry directly above line, and cursorRow the cursor's row within line.
	rowsAbove, cursorRow int
	// pendingLine, if not nil, replaces readline's line, with the cursor at pos.
	pendingLine []rune

	// historyDepth is the distance from the newest history entry, and typedText the text before browsing began.
	historyDepth int
	typedText    string
	browsing     bool
}

func (b editBuffer) text() string {
	return b.above + strings.ReplaceAll(b.line, lineBreak, "\n") + b.below
}

func (e *editor) snapshotBuffer() editBuffer {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.buffer
}

func (e *editor) updateBuffer(edit func(b *editBuffer)) {
	e.mu.Lock()
	defer e.mu.Unlock()
	edit(&e.buffer)
}

// filterKey handles the keys that cross line boundaries, and replaces them with a no-op key for readline.
func (e *editor) filterKey(key rune) (rune, bool) {
	isArrow := key == readline.CharPrev || key == readline.CharNext
	e.updateBuffer(func(b *editBuffer) { b.posBeforeKey, b.browsing = b.pos, b.browsing && isArrow })
	if !e.readline.Operation.IsNormalMode() {
		return key, true
	}
	b := e.snapshotBuffer()
	before := b.above + strings.ReplaceAll(string([]rune(b.line)[:b.pos]), lineBreak, "\n")
	text := b.text()
	cursor, start := len(before), strings.LastIndexByte(before, '\n')+1
	rest, _, hasBelow := strings.Cut(text[cursor:], "\n")
	column := utf8.RuneCountInString(text[start:cursor])
	switch {
	case key == readline.CharPrev && (b.browsing || start == 0):
		e.browseHistory(b, 1)
	case key == readline.CharNext && (b.browsing || !hasBelow):
		e.browseHistory(b, -1)
	case key == readline.CharPrev:
		e.setText(text, findColumnOffset(text, strings.LastIndexByte(text[:start-1], '\n')+1, column))
	case key == readline.CharNext:
		e.setText(text, findColumnOffset(text, cursor+len(rest)+1, column))
	case key == readline.CharBackward && cursor == start && cursor > 0:
		e.setText(text, cursor-1)
	case key == readline.CharForward && rest == "" && hasBelow:
		e.setText(text, cursor+1)
	case (key == readline.CharBackspace || key == readline.CharCtrlH) && cursor == start && cursor > 0:
		e.setText(text[:cursor-1]+text[cursor:], cursor-1)
	default:
		return key, true
	}
	return readline.CharBell, true
}

// findColumnOffset returns the byte offset of column in the line that begins at start, or of the line's end if it is shorter.
func findColumnOffset(text string, start, column int) int {
	line, _, _ := strings.Cut(text[start:], "\n")
	runes := []rune(line)
	return min(start+len(string(runes[:min(column, len(runes))])), start+len(line))
}

// browseHistory moves by step through the history entries that start with the typed text.
func (e *editor) browseHistory(b editBuffer, step int) {
	if b.historyDepth == 0 {
		b.typedText = b.text()
	}
	entries := e.history.entries
	for depth := b.historyDepth + step; depth >= 0 && depth <= len(entries); depth += step {
		text := b.typedText
		if depth > 0 {
			if text = entries[len(entries)-depth]; !strings.HasPrefix(text, b.typedText) || text == b.text() {
				continue
			}
		}
		e.updateBuffer(func(next *editBuffer) {
			next.historyDepth, next.typedText, next.browsing = depth, b.typedText, depth > 0
		})
		e.setText(text, len(text))
		return
	}
}

// setText replaces and redraws the edit buffer, and moves the cursor to the byte offset cursor.
func (e *editor) setText(text string, cursor int) {
	start := strings.LastIndexByte(text[:cursor], '\n') + 1
	rest, _, _ := strings.Cut(text[cursor:], "\n")
	end, viewport, b := cursor+len(rest), e.screen.Viewport(), e.snapshotBuffer()
	b.above, b.below = text[:start], text[end:]
	lines, rows := renderLines(viewport, b.prompt, "", b.above), 0
	first := len(lines)
	for maxRows := viewport.Height - 2 - len(b.linesBelow(viewport)); first > 0 && rows+lines[first-1].rows <= maxRows; first-- {
		rows += lines[first-1].rows
	}
	out := moveCursor(b.rowsAbove, 0) + "\x1b[J"
	for _, line := range lines[first:] {
		out += line.text + "\n"
	}
	e.readline.Clean()
	_, _ = e.readline.Terminal.Write([]byte(out)) // the keyboard detects a closed terminal
	e.readline.SetPrompt(formatPrompt(viewport, b.prompt, start == 0))
	e.updateBuffer(func(next *editBuffer) {
		next.above, next.below, next.rowsAbove = b.above, b.below, rows
		next.pendingLine, next.pos = append([]rune{}, []rune(text[start:end])...), utf8.RuneCountInString(text[start:cursor])
	})
}

// OnChange implements readline.Listener. It returns the line that setText selected.
func (e *editor) OnChange(_ []rune, _ int, _ rune) (line []rune, pos int, ok bool) {
	e.updateBuffer(func(b *editBuffer) { line, pos, b.pendingLine = b.pendingLine, b.pos, nil })
	return line, pos, line != nil
}
