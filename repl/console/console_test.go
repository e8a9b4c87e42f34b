package console

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/dosh-db/dosh/repl/display"
)

func TestUnresponsiveJobIsAbandoned(t *testing.T) {
	c := &console{editor: &editor{keyboard: newKeyboard()}, screen: display.NewScreen(io.Discard)}
	keys := c.editor.keyboard
	go func() {
		for t.Context().Err() == nil {
			keys.updateAndNotify(func() { keys.queue = []byte{ctrlC} })
			time.Sleep(cancelTimeout / 10)
		}
	}()
	err := c.runInterruptible(t.Context(), false, func(context.Context) error { <-t.Context().Done(); return nil })
	if !errors.Is(err, errAbandoned) {
		t.Errorf("expected errAbandoned, actual %v", err)
	}
}

// FuzzKeyboard checks that readline never receives a NUL, which it treats as the end of input.
func FuzzKeyboard(f *testing.F) {
	for _, seed := range []string{"a\tb\n", "\x00", pasteStart + "\x00\n" + pasteEnd + "x", altEnter + deleteKey} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, input string) {
		k := &keyboard{queue: []byte(input), closed: true}
		for len(k.queue) > 0 {
			if before, keys := len(k.queue), k.takeNextKeys(); strings.Contains(keys, "\x00") || len(k.queue) == before {
				t.Fatalf("takeNextKeys returned %q, which contains NUL or consumed no input", keys)
			}
		}
	})
}
