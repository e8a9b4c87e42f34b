package console

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/dosh-db/dosh/repl"
)

const historyLimit = 2000

// history is the file of past entries, one quoted entry per line, so that multi-line entries are preserved. Several
// consoles may append to it concurrently.
type history struct {
	// path is empty if saving is disabled.
	path string
	// entries are those of the file and of this console, oldest first.
	entries []string
}

// loadEntries resolves the file's path and reads its newest entries.
func (h *history) loadEntries() {
	path, isSet := os.LookupEnv("DOSH_HISTORY")
	if home, err := os.UserHomeDir(); !isSet && err == nil {
		path = filepath.Join(home, ".dosh_history")
	}
	h.path = path
	data, _ := os.ReadFile(path) // the file may not exist yet, and addEntry reports other errors
	lines := strings.SplitAfter(string(data), "\n")
	newest := lines[max(len(lines)-historyLimit, 0):]
	if len(lines) > 2*historyLimit {
		_ = repl.ReplaceFile(path, []byte(strings.Join(newest, ""))) // on failure, the file only stays untrimmed
	}
	for _, line := range newest {
		if entry, err := strconv.Unquote(strings.TrimSpace(line)); err == nil {
			h.entries = append(h.entries, entry)
		}
	}
}

// addEntry saves entry, unless it may contain a password. A write error disables saving.
func (h *history) addEntry(entry string) error {
	if len(h.entries) > 0 && h.entries[len(h.entries)-1] == entry {
		return nil
	}
	h.entries = append(h.entries, entry)
	lower := strings.ToLower(entry)
	if h.path == "" || strings.Contains(lower, "login(") || strings.Contains(lower, "password") {
		return nil
	}
	file, err := os.OpenFile(h.path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err == nil {
		_, err = file.WriteString(strconv.Quote(entry) + "\n")
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		h.path = ""
	}
	return err
}
