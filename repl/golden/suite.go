package golden

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// Suite is a run of many test files.
type Suite struct {
	Options
	// Filter, if set, selects files by path.
	Filter *regexp.Regexp
	// Parallel is the number of files that run concurrently.
	Parallel int
	// Verbose also lists the cases that passed.
	Verbose bool
}

// Run runs the tests at or under paths and reports to out, in path order. It returns an error if a test failed or none ran.
func (s Suite) Run(ctx context.Context, paths []string, out io.Writer) ([]Case, error) {
	var files []string
	for _, path := range paths {
		found, err := Find(path)
		if err != nil {
			return nil, err
		}
		files = append(files, found...)
	}
	slices.Sort(files)
	files = slices.DeleteFunc(slices.Compact(files), func(path string) bool {
		return s.Filter != nil && !s.Filter.MatchString(filepath.ToSlash(path))
	})
	var cases []Case
	var counts [Updated + 1]int
	for _, result := range s.startWorkers(ctx, files) {
		for _, c := range <-result {
			s.printCase(out, c)
			counts[c.Outcome]++
			cases = append(cases, c)
		}
	}
	fmt.Fprintf(out, "%d passed, %d failed", counts[Passed]+counts[Updated], counts[Failed])
	if counts[Skipped] > 0 {
		fmt.Fprintf(out, ", %d skipped", counts[Skipped])
	}
	fmt.Fprintln(out)
	switch {
	case counts[Failed] > 0:
		return cases, errors.New("some tests failed")
	case counts[Passed]+counts[Updated] == 0:
		return cases, errors.New("no test was run")
	default:
		return cases, nil
	}
}

// startWorkers runs files in the background, and returns a result channel for each.
func (s Suite) startWorkers(ctx context.Context, files []string) []chan []Case {
	results, queue := make([]chan []Case, len(files)), make(chan int, len(files))
	for i := range files {
		results[i] = make(chan []Case, 1)
		queue <- i
	}
	close(queue)
	for range min(max(s.Parallel, 1), len(files)) {
		go func() {
			for i := range queue {
				results[i] <- RunFile(ctx, files[i], s.Options)
			}
		}()
	}
	return results
}

// Title returns the file's path, with the case's name if it has one.
func (c Case) Title() string { return strings.TrimSpace(c.Path + " " + c.Name) }

func (s Suite) printCase(out io.Writer, c Case) {
	if c.Outcome == Passed && !s.Verbose {
		return
	}
	fmt.Fprintf(out, "%-7s %s\n", [...]string{"ok", "FAIL", "skipped", "updated"}[c.Outcome], c.Title())
	if c.Detail != "" {
		fmt.Fprintln(out, "    "+strings.ReplaceAll(c.Detail, "\n", "\n    "))
	}
}
