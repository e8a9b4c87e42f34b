package atomicfile

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/dosh-db/dosh/internal/testutil"
	"github.com/dosh-db/dosh/runtime/fileroot"
)

func createFile(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "rows.csv")
	testutil.RequireNoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func appendText(path, text string, result error) error {
	return Append(fileroot.Unconfined(path), func(out *Appender) error {
		_, err := out.Write([]byte(text))
		return errors.Join(err, result)
	})
}

func assertContent(t *testing.T, path, expected string) {
	t.Helper()
	actual, err := os.ReadFile(path)
	if testutil.RequireNoError(t, err); string(actual) != expected {
		t.Fatalf("the file's %d bytes differ from the %d expected", len(actual), len(expected))
	}
}

func TestAppendIsInvisibleUntilComplete(t *testing.T) {
	for _, size := range []int{10, minCopyBytes / 2, 4 * minCopyBytes} {
		path, text := createFile(t, "old\n"), strings.Repeat("x", size)
		errFailed := errors.New("failed")
		if err := appendText(path, text, errFailed); !errors.Is(err, errFailed) {
			t.Fatalf("expected the callback's error, actual %v", err)
		}
		testutil.RequireNoError(t, Append(fileroot.Unconfined(path), func(out *Appender) error {
			for range 2 {
				_, err := out.Write([]byte(text))
				testutil.RequireNoError(t, err)
				assertContent(t, path, "old\n")
			}
			return nil
		}))
		assertContent(t, path, "old\n"+text+text)
		if entries, err := os.ReadDir(filepath.Dir(path)); err != nil || len(entries) != 1 {
			t.Fatalf("expected no temporary file, actual %v (error %v)", entries, err)
		}
	}
}

func TestSmallAppendDoesNotCopyTheFile(t *testing.T) {
	path := createFile(t, strings.Repeat("x", 2*maxCopyRatio*minCopyBytes))
	before, err := os.Stat(path)
	testutil.RequireNoError(t, errors.Join(err, appendText(path, strings.Repeat("y", minCopyBytes), nil)))
	after, err := os.Stat(path)
	if testutil.RequireNoError(t, err); !os.SameFile(before, after) {
		t.Fatal("the file was replaced")
	}
}

func TestAppendUpdatesEveryHardLink(t *testing.T) {
	path, text := createFile(t, "old\n"), strings.Repeat("x", minCopyBytes)
	testutil.RequireNoError(t, os.Link(path, path+".link"))
	testutil.RequireNoError(t, appendText(path, text, nil))
	assertContent(t, path+".link", "old\n"+text)
}

func TestInterruptedAppendIsCompleted(t *testing.T) {
	for afterKill, expected := range map[string]string{
		"old\n":         "old\n",
		"old\n1\n2":     "old\n1\n22\n",
		"old\n1\n22\n":  "old\n1\n22\n",
		"old\n9\n":      "old\n9\n",
		"other content": "other content",
	} {
		path := createFile(t, afterKill)
		var redoPath fileroot.Path
		testutil.RequireNoError(t, Append(fileroot.Unconfined(path), func(out *Appender) error { redoPath = out.redoPath(); return nil }))
		testutil.RequireNoError(t, writeRedoRecord(redoPath, 4, []byte("1\n22\n")))
		testutil.RequireNoError(t, appendText(path, "next\n", nil))
		assertContent(t, path, expected+"next\n")
	}
}

func TestConcurrentAppendsAreAllWritten(t *testing.T) {
	path := createFile(t, "")
	sizes := map[string]int{"a": 1, "b": 5000, "c": minCopyBytes, "d": 2 * minCopyBytes}
	const appendCount = 10
	var writers sync.WaitGroup
	for letter, size := range sizes {
		writers.Go(func() {
			for range appendCount {
				if err := appendText(path, strings.Repeat(letter, size), nil); err != nil {
					t.Error(err)
				}
			}
		})
	}
	writers.Wait()
	content, err := os.ReadFile(path)
	testutil.RequireNoError(t, err)
	for letter, size := range sizes {
		if actual := bytes.Count(content, []byte(letter)); actual != appendCount*size {
			t.Errorf("%s: expected %d bytes, actual %d", letter, appendCount*size, actual)
		}
	}
}
