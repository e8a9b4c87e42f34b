package scripts_test

import (
	"testing"

	"github.com/dosh-db/dosh/repl/golden"
)

func TestScripts(t *testing.T) {
	for _, directory := range []string{"examples", "tests"} {
		scripts, err := golden.Find(directory)
		if err != nil {
			t.Fatal(err)
		}
		for _, script := range scripts {
			t.Run(script, func(t *testing.T) {
				t.Parallel()
				for _, c := range golden.RunFile(t.Context(), script, golden.Options{}) {
					if c.Outcome != golden.Passed {
						t.Errorf("%s\n%s", c.Title(), c.Detail)
					}
				}
			})
		}
	}
}
