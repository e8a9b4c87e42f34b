package repl

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/fileroot"
	"github.com/dosh-db/dosh/runtime/formats/atomicfile"
	"github.com/dosh-db/dosh/runtime/interp"
)

// Stdin is the file name that means standard input.
const Stdin = "-"

// ScriptFile is a script and the bytes that it was decoded from.
type ScriptFile struct {
	Path   string
	Data   []byte
	Source *lang.Source
}

// ReadScript returns the script in a file, or on standard input.
func ReadScript(path string, encoding interp.ScriptEncoding) (file ScriptFile, err error) {
	name := path
	if file.Path = path; path == Stdin {
		name = "stdin"
		file.Data, err = io.ReadAll(os.Stdin)
	} else {
		file.Data, err = os.ReadFile(path)
	}
	if err == nil {
		file.Source, err = encoding.DecodeSource(name, file.Data)
	}
	return file, err
}

// WalkScripts calls visit for each file in paths, and for each .dos file under each directory. It continues after an
// error, and returns all errors joined.
func WalkScripts(paths []string, encoding interp.ScriptEncoding, visit func(ScriptFile) error) error {
	var errs []error
	visitFile := func(path string) {
		file, err := ReadScript(path, encoding)
		if err == nil {
			err = visit(file)
		}
		errs = append(errs, err)
	}
	for _, root := range paths {
		if info, err := os.Stat(root); root == Stdin || err != nil || !info.IsDir() {
			visitFile(root)
			continue
		}
		errs = append(errs, fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() && strings.HasSuffix(name, ".dos") {
				visitFile(filepath.Join(root, name))
			}
			return err
		}))
	}
	return errors.Join(errs...)
}

// ReplaceFile replaces a file's content atomically, so that a failure leaves the old content.
func ReplaceFile(path string, data []byte) error {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	return atomicfile.Replace(fileroot.Unconfined(path), info, func(out io.Writer) error {
		_, err := out.Write(data)
		return err
	})
}

// FormatError is interp.Report for an error that may join several.
func FormatError(err error) string {
	joined, ok := err.(interface{ Unwrap() []error })
	if !ok {
		return interp.FormatError(err)
	}
	var messages, reports []string
	for _, cause := range joined.Unwrap() {
		messages, reports = append(messages, cause.Error()), append(reports, FormatError(cause))
	}
	if strings.Join(messages, "\n") != err.Error() {
		return interp.FormatError(err) // err adds its own text to the joined messages
	}
	return strings.Join(reports, "\n")
}
