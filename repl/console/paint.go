package console

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/chzyer/readline"
	"github.com/mattn/go-runewidth"

	"github.com/dosh-db/dosh/repl/display"
)

// Readline positions the cursor incorrectly in a line that wraps or has wide characters, so the editor emits both
// cursor movements itself: to the cursor, and back to the line's start.
const (
	// endOfPaint terminates the result of Paint. The cursor movements that readline appends are dropped.
	endOfPaint = "\x00"
	// startOfErase begins the write with which readline erases its line.
	startOfErase = "\x1b[J\x1b[2K\r"
)

// writeReadlineOutput writes readline's output, replacing its cursor movements with the editor's.
func (e *editor) writeReadlineOutput(data []byte) {
	if bytes.HasPrefix(data, []byte(startOfErase)) {
		e.updateBuffer(func(b *editBuffer) { data, b.cursorRow = []byte(moveCursor(b.cursorRow, 0)+"\x1b[J"), 0 })
	}
	data, _, _ = bytes.Cut(data, []byte(endOfPaint))
	_, _ = readline.Stdout.Write(data) // the keyboard detects a closed terminal
}

// moveCursor returns the escape sequence that moves the cursor up by rowsUp, and to column.
func moveCursor(rowsUp, column int) string {
	out := "\r"
	if rowsUp > 0 {
		out += fmt.Sprintf("\x1b[%dA", rowsUp)
	}
	if column > 0 {
		out += fmt.Sprintf("\x1b[%dC", column)
	}
	return out
}

// measureText returns the cursor position after text, wrapped at width.
func measureText(text string, width int) (row, column int) {
	for _, r := range strings.ReplaceAll(text, "\t", indent) {
		cells := runewidth.RuneWidth(r)
		if display.IsControl(r) || string(r) == lineBreak {
			cells = 1 // highlightSyntax and Paint substitute one cell
		}
		if column+cells > width {
			row, column = row+1, 0
		}
		column += cells
	}
	return row + column/width, column % width
}

// Paint implements readline.Painter. It highlights line and draws the lines below it.
func (e *editor) Paint(line []rune, pos int) []rune {
	pos = min(pos, len(line))
	b, viewport, currentLine := e.snapshotBuffer(), e.screen.Viewport(), strings.ReplaceAll(string(line), lineBreak, "\n")
	out := strings.ReplaceAll(highlightSyntax(viewport, b.above, currentLine), "\n", "↵")
	lastRow, lastColumn := measureText(b.prompt+string(line), viewport.Width)
	if lastColumn == 0 {
		out += " \b" // a terminal wraps only when the next character is written
	}
	if below := b.linesBelow(viewport); len(below) > 0 {
		for _, rendered := range renderLines(viewport, b.prompt, b.above+currentLine+"\n", strings.Join(below, "\n")+"\n") {
			out, lastRow = out+"\n"+rendered.text, lastRow+1
		}
	}
	row, column := measureText(b.prompt+string(line[:pos]), viewport.Width)
	if pos < len(line) || b.below != "" {
		out += moveCursor(lastRow-row, column)
	}
	e.updateBuffer(func(b *editBuffer) {
		if b.cursorRow = row; b.pendingLine == nil {
			b.line, b.pos = string(line), pos
		}
	})
	return []rune(out + endOfPaint)
}

// formatPrompt returns the styled prompt for the first line, and the continuation prompt for later lines.
func formatPrompt(viewport display.Viewport, prompt string, first bool) string {
	if !first {
		return viewport.ApplyStyle(display.Faint, runewidth.FillLeft("...> ", runewidth.StringWidth(prompt)))
	}
	return viewport.ApplyStyle(display.Bold, prompt)
}

// renderedLine is a line of an entry as it is written to the terminal, and its height after wrapping.
type renderedLine struct {
	text string
	rows int
}

// renderLines formats newline-terminated lines; before is the preceding part of the entry.
func renderLines(viewport display.Viewport, prompt, before, lines string) []renderedLine {
	lines = strings.ReplaceAll(lines, "\t", indent)
	plain := strings.Split(lines, "\n")
	highlighted := strings.Split(highlightSyntax(viewport, before, lines), "\n")
	rendered := make([]renderedLine, len(plain)-1)
	for i := range rendered {
		row, column := measureText(prompt+plain[i], viewport.Width)
		rendered[i] = renderedLine{formatPrompt(viewport, prompt, i == 0 && before == "") + highlighted[i], row + min(column, 1)}
	}
	return rendered
}

// linesBelow returns the visible lines below the cursor's line, each truncated to one row.
func (b editBuffer) linesBelow(viewport display.Viewport) []string {
	lines := strings.Split(strings.ReplaceAll(b.below, "\t", indent), "\n")[1:]
	lines = lines[:min(len(lines), viewport.Height/2)]
	for i := range lines {
		lines[i] = display.Truncate(lines[i], viewport.Width-1-runewidth.StringWidth(b.prompt))
	}
	return lines
}
