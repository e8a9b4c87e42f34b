package fileroot

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/dosh-db/dosh/internal/testutil"
)

// createRoot returns a root that contains data/file.txt and several symbolic links, and a directory outside it.
func createRoot(t *testing.T) (root, outside string) {
	t.Helper()
	root, outside = t.TempDir(), t.TempDir()
	testutil.RequireNoError(t, os.Mkdir(filepath.Join(root, "data"), 0o700))
	testutil.RequireNoError(t, os.WriteFile(filepath.Join(root, "data", "file.txt"), []byte("content"), 0o600))
	for link, target := range map[string]string{
		filepath.Join(root, "relative"): "data",
		filepath.Join(root, "absolute"): filepath.Join(root, "data"),
		filepath.Join(root, "out"):      outside,
		filepath.Join(root, "dangling"): filepath.Join(outside, "new"),
		filepath.Join(outside, "alias"): root,
	} {
		if err := os.Symlink(target, link); err != nil {
			t.Skip(err)
		}
	}
	return root, outside
}

func assertContent(t *testing.T, path Path, expected string) {
	t.Helper()
	if actual, err := path.ReadFile(); err != nil || string(actual) != expected {
		t.Errorf("%s: expected %q, actual %q (error %v)", path, expected, actual, err)
	}
}

func TestPathsInsideRootAreReadable(t *testing.T) {
	root, outside := createRoot(t)
	alias := filepath.Join(outside, "alias")
	for _, rootDir := range []string{root, alias} {
		for _, dir := range []string{"data", "missing/../data", "relative", "absolute", filepath.Join(root, "data"), filepath.Join(alias, "data")} {
			assertContent(t, testutil.Must(Confine(rootDir, dir+"/file.txt"))(t), "content")
		}
	}
}

func TestConfineRejectsPathsOutsideRoot(t *testing.T) {
	root, outside := createRoot(t)
	for _, name := range []string{"..", "../x", outside, "out", "out/x", "dangling", "dangling/x"} {
		if _, err := Confine(root, name); !errors.Is(err, errOutsideRoot) {
			t.Errorf("%s: expected %v, actual %v", name, errOutsideRoot, err)
		}
	}
}

func TestOperationsRejectLinkCreatedAfterValidation(t *testing.T) {
	root, outside := createRoot(t)
	path, source := testutil.Must(Confine(root, "later/x"))(t), testutil.Must(Confine(root, "data/file.txt"))(t)
	testutil.RequireNoError(t, os.Symlink(outside, filepath.Join(root, "later")))
	for operation, err := range map[string]error{
		"WriteFile": path.WriteFile(nil, 0o600), "MkdirAll": path.MkdirAll(0o700), "RemoveAll": path.RemoveAll(), "Rename": source.Rename(path),
	} {
		if !errors.Is(err, errOutsideRoot) {
			t.Errorf("%s: expected %v, actual %v", operation, errOutsideRoot, err)
		}
	}
}

func TestRemoveDeletesLinkAndNotTarget(t *testing.T) {
	root, _ := createRoot(t)
	dir := testutil.Must(Confine(root, "."))(t)
	testutil.RequireNoError(t, errors.Join(dir.Join("absolute").RemoveAll(), dir.Join("relative").Remove()))
	assertContent(t, dir.Join("data/file.txt"), "content")
	if _, err := dir.Join("absolute").Lstat(); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("expected %v, actual %v", fs.ErrNotExist, err)
	}
}

func TestChainOfLinksExceedsLimitOfOSRoot(t *testing.T) {
	root, _ := createRoot(t)
	name := "data"
	for range 12 {
		testutil.RequireNoError(t, os.Symlink(name, filepath.Join(root, name+"x")))
		name += "x"
	}
	assertContent(t, testutil.Must(Confine(root, name+"/file.txt"))(t), "content")
}

func TestRemoveRejectsRoot(t *testing.T) {
	root, outside := createRoot(t)
	for _, name := range []string{".", root, "data/.."} {
		path := testutil.Must(Confine(filepath.Join(outside, "alias"), name))(t)
		for _, err := range []error{path.Remove(), path.RemoveAll()} {
			if !errors.Is(err, errRemoveRoot) {
				t.Errorf("%s: expected %v, actual %v", name, errRemoveRoot, err)
			}
		}
	}
	assertContent(t, Unconfined(root).Join("data/file.txt"), "content")
}

func TestWriteRenameAndListInNewRoot(t *testing.T) {
	dir := testutil.Must(Confine(filepath.Join(t.TempDir(), "root"), "a/b"))(t)
	testutil.RequireNoError(t, errors.Join(
		dir.MkdirAll(0o700), dir.Join("z").WriteFile(nil, 0o600), dir.Join("x").WriteFile([]byte("abc"), 0o600),
		dir.Join("x").Rename(dir.Join("y")), dir.Join("y").Truncate(2)))
	assertContent(t, dir.Join("z").Sibling("y"), "ab")
	entries := testutil.Must(dir.ReadDir())(t)
	if len(entries) != 2 || entries[0].Name() != "y" || testutil.Must(entries[0].Info())(t).Size() != 2 {
		t.Errorf("expected y with 2 bytes and z, actual %v", entries)
	}
}

func TestUnconfinedPathFollowsAnyLink(t *testing.T) {
	root, outside := createRoot(t)
	testutil.RequireNoError(t, Unconfined(root).Join("out/x").WriteFile([]byte("abc"), 0o600))
	assertContent(t, Unconfined(outside).Join("x"), "abc")
}

func TestContains(t *testing.T) {
	root, outside := createRoot(t)
	for path, expected := range map[string]bool{
		root: true, filepath.Join(root, "missing/x"): true, filepath.Join(outside, "alias/data"): true,
		outside: false, filepath.Join(root, "out"): false, filepath.Dir(root): false,
	} {
		if actual := Contains(root, path); actual != expected {
			t.Errorf("%s: expected %v, actual %v", path, expected, actual)
		}
	}
}
