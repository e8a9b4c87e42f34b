// Package atomicfile replaces files and appends to them so that a crash leaves no partial write.
package atomicfile

import (
	"crypto/rand"
	"errors"
	"io"
	"os"

	"github.com/dosh-db/dosh/runtime/fileroot"
)

// These parts of file names are stored: Append finds by name the files that a crash has left.
const (
	tempPrefix = ".dosh-"
	tempSuffix = ".tmp"
	redoSuffix = ".redo"
)

// Replace writes a temporary file in the same directory and renames it to path. old describes the existing file, whose
// permissions are kept, or is nil if there is none.
func Replace(path fileroot.Path, old os.FileInfo, write func(io.Writer) error) error {
	temp, err := createTempFile(path.Sibling(tempPrefix+rand.Text()+tempSuffix), old)
	if err != nil {
		return err
	}
	defer discardTempFile(temp)
	if err := write(temp.File); err != nil {
		return err
	}
	return commitTempFile(temp, path)
}

// tempFile is an open temporary file and its path.
type tempFile struct {
	*os.File
	path fileroot.Path
}

// createTempFile creates the temporary file that will replace the one that old describes.
func createTempFile(path fileroot.Path, old os.FileInfo) (*tempFile, error) {
	file, err := path.OpenFile(os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, err
	}
	temp := &tempFile{file, path}
	if old == nil {
		return temp, nil
	}
	if err := temp.Chmod(old.Mode().Perm()); err != nil {
		discardTempFile(temp)
		return nil, err
	}
	return temp, nil
}

func commitTempFile(temp *tempFile, path fileroot.Path) error {
	if err := errors.Join(temp.Sync(), temp.Close()); err != nil {
		return err
	}
	return temp.path.Rename(path)
}

// discardTempFile deletes a temporary file that was not committed. It is deferred, since a script error unwinds as a panic.
func discardTempFile(temp *tempFile) {
	_ = temp.Close()
	_ = temp.path.Remove()
}
