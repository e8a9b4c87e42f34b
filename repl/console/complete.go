package console

import (
	"context"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/chzyer/readline"
	"github.com/mattn/go-runewidth"

	"github.com/dosh-db/dosh/repl/display"
)

const (
	indent = "    "
	// completionTimeout limits how long the backend may block typing.
	completionTimeout = time.Second
)

// Do implements readline.AutoCompleter. It returns the suffixes that complete the word before the cursor, and the
// length of the typed prefix.
func (e *editor) Do(line []rune, pos int) (suffixes [][]rune, length int) {
	buffer := e.snapshotBuffer()
	buildText := func(runes []rune) string { return buffer.above + strings.ReplaceAll(string(runes), lineBreak, "\n") }
	if strings.TrimSpace(string(line[:pos])) == "" {
		return [][]rune{[]rune(indent)}, 0
	}
	prefix, candidates := e.complete(buildText(line)+buffer.below, len(buildText(line[:pos])))
	candidates = slices.DeleteFunc(candidates, func(candidate string) bool { return display.EscapeLine(candidate) != candidate })
	if len(candidates) > 1 {
		candidates = limitCandidates(e.screen.Viewport(), candidates)
	}
	for _, candidate := range candidates {
		suffixes = append(suffixes, []rune(candidate[len(prefix):]))
	}
	return suffixes, utf8.RuneCountInString(prefix)
}

// limitCandidates returns as many of the sorted words as readline can list in the viewport.
func limitCandidates(viewport display.Viewport, candidates []string) []string {
	// Readline divides by zero if a word is wider than the viewport.
	candidates = slices.DeleteFunc(candidates, func(candidate string) bool { return readline.Runes{}.WidthAll([]rune(candidate)) > viewport.Width-2 })
	maxWidth := 1
	for _, candidate := range candidates {
		maxWidth = max(maxWidth, runewidth.StringWidth(candidate)+1)
	}
	if capacity := max((viewport.Width-1)/maxWidth*(viewport.Height/2), 2); len(candidates) > capacity {
		// Keeping the last word preserves the common prefix of the full list.
		candidates = slices.Delete(candidates, capacity-1, len(candidates)-1)
	}
	return candidates
}

// complete is the console's completer. For a command, it completes the name, or the argument from the names that the
// command accepts.
func (c *console) complete(entry string, cursor int) (prefix string, candidates []string) {
	ctx, cancel := context.WithTimeout(context.Background(), completionTimeout)
	defer cancel()
	name, argument, isCommand := parseCommand(entry[:cursor])
	if !isCommand {
		return c.backend.Complete(ctx, entry, cursor)
	}
	if typed := strings.TrimSpace(entry[:cursor]); typed == `\`+name && strings.HasSuffix(entry[:cursor], typed) {
		for _, command := range listCommands() {
			candidates = append(candidates, `\`+command.name)
		}
		return typed, filterByPrefix(typed, candidates)
	}
	switch name {
	case "graph":
		return argument, filterByPrefix(argument, c.queryNames(ctx, "getStreamGraphMeta"))
	case "follow":
		_, candidates = c.backend.Complete(ctx, "", 0)
		return argument, filterByPrefix(argument, append(candidates, c.queryNames(ctx, "getOrcaStreamTableMeta")...))
	}
	if strings.HasSuffix(entry[:cursor], " ") {
		argument += " "
	}
	return c.backend.Complete(ctx, argument+entry[cursor:], len(argument))
}

// queryNames returns the full and short names that the builtin metaFunction lists.
func (c *console) queryNames(ctx context.Context, metaFunction string) []string {
	listed, err := c.queryTable(ctx, metaFunction+"()")
	if err != nil {
		return nil
	}
	var names []string
	for _, name := range listed.Column("fqn").Strings() {
		names = append(names, name, shortName(name))
	}
	return names
}

func filterByPrefix(prefix string, candidates []string) []string {
	candidates = slices.DeleteFunc(candidates, func(candidate string) bool { return !strings.HasPrefix(candidate, prefix) })
	slices.Sort(candidates)
	return slices.Compact(candidates)
}
