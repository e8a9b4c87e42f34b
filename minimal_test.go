//go:build dosh_minimal

package dosh_test

import (
	"archive/zip"
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/dosh-db/dosh"
)

func TestMinimalBuildOmitsLibraries(t *testing.T) {
	packages := must(exec.Command("go", "list", "-deps", "-tags", "dosh_minimal", ".").Output())
	if linked := regexp.MustCompile(`(?m)^.*(franz-go|kafka/|connector/kafka|nats|image|excelize).*$`).FindAll(packages, -1); linked != nil {
		t.Errorf("unexpected packages: %q", linked)
	}
}

func TestMinimalBuildNamesItsTag(t *testing.T) {
	var workbook bytes.Buffer
	archive := zip.NewWriter(&workbook)
	must(archive.Create("xl/workbook.xml"))
	must(0, archive.Close())
	directory := t.TempDir()
	must(0, os.WriteFile(filepath.Join(directory, "book.xlsx"), workbook.Bytes(), 0o600))

	rt := openRuntime(t, dosh.Options{FileRoot: directory})
	for _, script := range []string{
		`plot(1 2 3)`,
		`loadText("book.xlsx")`,
		`createStreamGraph("g").kafkaSource("input", "127.0.0.1:9092", "topic", ["x"], [INT])`,
	} {
		_, err := rt.Eval(t.Context(), script)
		assertErrorContains(t, err, "dosh_minimal")
	}
	_, err := dosh.Open(dosh.Options{Dir: t.TempDir(), Cluster: dosh.Cluster{URL: "nats://127.0.0.1:4222"}})
	assertErrorContains(t, err, "dosh_minimal")
}
