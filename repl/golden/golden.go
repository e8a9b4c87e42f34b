// Package golden is the test runner. It compares what scripts print with stored
// output, and runs DolphinDB's unit-test files.
package golden

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/diff"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
)

// Options configures a test run.
type Options struct {
	// Update writes each x.out instead of comparing with it.
	Update bool
	// Timeout limits the duration of one file; zero sets no limit.
	Timeout time.Duration
	// ModuleDirs replaces the default, modules/ in the script's directory.
	ModuleDirs []string
	// ScriptEncoding is the encoding of scripts and modules. It does not apply to x.out.
	ScriptEncoding interp.ScriptEncoding
	// MemoryLimit applies to each file's runtime.
	MemoryLimit int64
}

// Outcome is the status of a finished case.
type Outcome int

// The outcomes.
const (
	Passed Outcome = iota
	Failed
	Skipped
	Updated
)

// Case is the result of a golden file, or of one case of a unit-test file.
type Case struct {
	Path string
	// Name is empty for a golden file.
	Name    string
	Outcome Outcome
	// Detail explains an Outcome other than Passed.
	Detail   string
	Duration time.Duration
}

// Find returns root if it is a file, and otherwise the scripts under it, excluding hidden directories and modules/.
func Find(root string) ([]string, error) {
	info, err := os.Stat(root)
	if err != nil || !info.IsDir() {
		return []string{root}, err
	}
	var scripts []string
	err = fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
			return err
		case entry.IsDir() && (entry.Name() == "modules" || entry.Name()[0] == '.'):
			return fs.SkipDir
		case !entry.IsDir() && filepath.Ext(name) == ".dos":
			scripts = append(scripts, filepath.Join(root, name))
		}
		return nil
	})
	return scripts, err
}

// RunFile runs one test file in a new data directory.
func RunFile(ctx context.Context, path string, options Options) []Case {
	if options.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, options.Timeout, fmt.Errorf("the test timed out after %v", options.Timeout))
		defer cancel()
	}
	start, result := time.Now(), Case{Path: path}
	src, err := readScript(path, options.ScriptEncoding)
	if err != nil {
		result.Outcome, result.Detail = Failed, err.Error()
		return []Case{result}
	}
	outPath := strings.TrimSuffix(path, filepath.Ext(path)) + ".out"
	outFile, err := readExpected(outPath)
	switch missing := errors.Is(err, fs.ErrNotExist); {
	case missing && isUnitTest(src):
		return runUnitTests(ctx, path, src, options)
	case missing && !options.Update:
		result.Outcome, result.Detail = Skipped, "there is no "+filepath.Base(outPath)+"; --update writes it"
	case err != nil && !missing:
		result.Outcome, result.Detail = Failed, err.Error()
	default:
		result.Outcome, result.Detail = runGoldenFile(ctx, src, outFile, outPath, options)
	}
	result.Duration = time.Since(start)
	return []Case{result}
}

func readScript(path string, encoding interp.ScriptEncoding) (*lang.Source, error) {
	src, err := encoding.ReadSource(path)
	if err == nil {
		src.Name, err = filepath.Abs(path)
	}
	return src, err
}

// readExpected reads an output file, which may hold any bytes that a script can print.
func readExpected(path string) (*lang.Source, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return &lang.Source{Name: path, Text: string(text)}, err
}

// errorPrefix precedes the report of an uncaught error in a test's output.
const errorPrefix = "error: "

// runGoldenFile runs src and compares its output with outFile, which is nil if the file does not exist.
func runGoldenFile(ctx context.Context, src, outFile *lang.Source, outPath string, options Options) (Outcome, string) {
	var output bytes.Buffer
	runErr := withEnvironment(ctx, src.Name, options, &output, func(env *testEnvironment) error { return env.runScript(src) })
	if ctx.Err() != nil || errors.Is(runErr, interp.ErrInternal) {
		return Failed, formatError(errors.Join(runErr, context.Cause(ctx)), src) // never an expected error
	}
	if runErr != nil {
		fmt.Fprintln(&output, errorPrefix+formatError(runErr, src))
	}
	// An editor or a checkout may have changed the line endings or the final newline.
	var expected string
	if outFile != nil {
		expected = strings.ReplaceAll(outFile.Text, "\r\n", "\n")
	}
	actual := strings.ReplaceAll(makePathsRelative(output.String(), src), "\r\n", "\n")
	switch {
	case outFile != nil && strings.TrimSuffix(expected, "\n") == strings.TrimSuffix(actual, "\n"):
		return Passed, ""
	case !options.Update:
		_, changes, _ := strings.Cut(string(diff.Diff(outPath, []byte(expected), "output", []byte(actual))), "\n")
		return Failed, strings.TrimSuffix(changes, "\n")
	}
	if err := os.WriteFile(outPath, []byte(actual), 0o666); err != nil {
		return Failed, err.Error()
	}
	if runErr != nil {
		return Updated, "it now expects this " + errorPrefix + formatError(runErr, src)
	}
	return Updated, ""
}
