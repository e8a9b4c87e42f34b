package main

import (
	_ "embed"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/dosh-db/dosh/builtins"
	"github.com/dosh-db/dosh/stream/engine"
)

// resumeScript wrote format1_resume.zip. Its header says how to regenerate the archive.
//
//go:embed testdata/format1_resume.dos
var resumeScript string

// The archive holds a checkpoint of every engine and kernel, a journal to replay, and a classic snapshot.
func TestFormat1ResumesWithEqualOutput(t *testing.T) {
	resumed := extractArchive(t, "testdata/format1_resume.zip", "")
	reference := resumed
	reference.dir = t.TempDir()
	var outputs [2][]string
	for i, f := range []workDir{reference, resumed} {
		mode := []string{"reference", "resume"}[i]
		f.writeFile("script.dos", resumeScript)
		// A snapshot that does not load is reported on stderr, even if replaying the whole journal replaces it.
		result := f.runDosh("", "script.dos", mode)
		if result.status != 0 || result.stderr != "" || result.stdout == "" {
			t.Fatalf("mode %s: exit status %d, %d bytes of output, stderr:\n%s", mode, result.status, len(result.stdout), result.stderr)
		}
		outputs[i] = strings.Split(result.stdout, "\n")
	}
	expected, actual := outputs[0], outputs[1]
	if len(actual) != len(expected) {
		t.Fatalf("expected %d columns, actual %d", len(expected), len(actual))
	}
	for i := range expected {
		if !isEqualWithinRounding(expected[i], actual[i]) {
			t.Errorf("expected %s\nactual   %s", expected[i], actual[i])
		}
	}
}

var floatPattern = regexp.MustCompile(`-?\d+(\.\d+)?(e[-+]?\d+)?`)

// isEqualWithinRounding compares two printed columns. The archive was written on amd64, and
// other architectures fuse multiplications and additions, which changes the last digits.
func isEqualWithinRounding(expected, actual string) bool {
	isClose := func(a, b string) bool {
		x, _ := strconv.ParseFloat(a, 64)
		y, _ := strconv.ParseFloat(b, 64)
		return math.Abs(x-y) <= 1e-7*max(1, math.Abs(x))
	}
	return slices.Equal(floatPattern.Split(expected, -1), floatPattern.Split(actual, -1)) &&
		slices.EqualFunc(floatPattern.FindAllString(expected, -1), floatPattern.FindAllString(actual, -1), isClose)
}

func TestFormat1ArchiveCoversEveryEngineAndKernel(t *testing.T) {
	// The first release of format 1 could not run these incrementally. A new kernel or engine belongs here.
	notInArchive := []string{"next", "nextState"}
	var names []string
	for _, b := range builtins.All() {
		if b.Aggregate != nil || b.Series != nil {
			names = append(names, b.Name)
		}
	}
	for _, kind := range engine.Kinds() {
		names = append(names, kind.Name)
	}
	for _, name := range names {
		isCalled := regexp.MustCompile(`\b` + name + `\(`).MatchString(resumeScript)
		if isCalled == slices.Contains(notInArchive, name) {
			t.Errorf("%s must be either in format1_resume.dos or in notInArchive", name)
		}
	}
}
