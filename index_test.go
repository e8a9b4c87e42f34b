package dosh_test

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/dosh-db/dosh/builtins"
	"github.com/dosh-db/dosh/internal/core"
	"github.com/dosh-db/dosh/internal/doshtest"
	"github.com/dosh-db/dosh/runtime/interp"
)

var update = flag.Bool("update", false, "write docs/functions.md")

const indexHeader = `# Functions

Every builtin, generated from its declaration by ` + "`go test . -run TestFunctionIndex -update`. In the console, `?name`" + `
shows the same entry. Square brackets mark optional parameters, and a name with ` + "`::`" + ` is a method of a stream graph or
of a stream.
`

func TestFunctionIndex(t *testing.T) {
	registry := doshtest.Open(t, core.Options{}).Host.Registry
	names := registry.Names()
	slices.SortStableFunc(names, func(a, b string) int { return strings.Compare(strings.ToLower(a), strings.ToLower(b)) })
	var page strings.Builder
	page.WriteString(indexHeader)
	var letter string
	for _, name := range names {
		b := registry.Lookup(name)
		if b.Doc == "" || builtins.IsUnsupported(name) {
			t.Errorf("%s has no line of help, or is listed in builtins/lacking.txt", name)
		}
		if first := strings.ToUpper(name[:1]); first != letter {
			letter = first
			fmt.Fprintf(&page, "\n## %s\n\n", letter)
		}
		if name == b.Name {
			fmt.Fprintf(&page, "- `%s(%s)`: %s\n", name, b.Params, strings.ReplaceAll(b.Doc, "<", `\<`))
		} else {
			fmt.Fprintf(&page, "- `%s`: The same as `%s`.\n", name, b.Name)
		}
	}
	const path = "docs/functions.md"
	if *update {
		must(0, os.WriteFile(path, []byte(page.String()), 0o666))
	}
	if stored := string(must(os.ReadFile(path))); strings.ReplaceAll(stored, "\r\n", "\n") != page.String() {
		t.Errorf("%s is out of date; run go test . -run TestFunctionIndex -update", path)
	}
}

func TestNoNameIsDeclaredTwice(t *testing.T) {
	seen := map[string]bool{}
	doshtest.Open(t, core.Options{Extend: func(all []interp.Builtin) []interp.Builtin {
		for _, b := range all {
			for _, name := range append([]string{b.Name}, b.Aliases...) {
				if seen[name] {
					t.Errorf("%s is declared twice", name)
				}
				seen[name] = true
			}
		}
		return all
	}})
}
