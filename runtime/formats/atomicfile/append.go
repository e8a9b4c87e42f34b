package atomicfile

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"

	"github.com/dosh-db/dosh/runtime/fileroot"
)

// kill -9 can interrupt a write between two pages, so only a rename adds many
// pages atomically, at the cost of copying the file. These bound that cost.
const (
	minCopyBytes = 64 << 10 // smaller appends do not justify a copy and a sync
	maxCopyRatio = 16       // file size divided by append size
)

// Appender collects the bytes of one append.
type Appender struct {
	path fileroot.Path
	file *os.File // locked
	info os.FileInfo
	// Writes go to buffer up to copyThreshold bytes, and then to temp, a copy of file.
	buffer        bytes.Buffer
	copyThreshold int64 // 0 if the file cannot be replaced
	temp          *tempFile
	// scratchPrefix starts the names of the temporary copy and the redo record. It depends only on the file's name, so
	// that the next append finds the files that a crash has left.
	scratchPrefix string
}

// Append adds the output of write to an existing regular file. An error leaves the file unchanged. An append that is
// large relative to the file is made to a copy, which is renamed over it. Any other is one write, which the next Append
// completes if a kill interrupted it.
func Append(path fileroot.Path, write func(*Appender) error) error {
	file, err := openLocked(path)
	if err != nil {
		return err
	}
	nameHash := sha256.Sum256([]byte(filepath.Base(path.String())))
	a := &Appender{path: path, file: file, scratchPrefix: fmt.Sprintf("%s%x", tempPrefix, nameHash[:8])}
	defer a.close()
	if err := completeInterruptedAppend(file, a.redoPath()); err != nil {
		return err
	}
	if a.info, err = file.Stat(); err != nil {
		return err
	}
	a.copyThreshold = max(minCopyBytes, a.Offset()/maxCopyRatio)
	if err := write(a); err != nil {
		return err
	}
	if a.temp == nil {
		return errors.Join(a.appendInPlace(a.Offset(), a.buffer.Bytes()), file.Close())
	}
	return a.commit()
}

// commit renames the copy over the file. If another program uses the file, whose reads or writes would then miss the
// new one, it appends the new bytes in place instead.
func (a *Appender) commit() error {
	if err := a.temp.Sync(); err != nil {
		return err
	}
	current, err := a.file.Stat()
	if err != nil {
		return err
	}
	if current.Size() != a.Offset() || isOpenElsewhere(a.file) {
		content, err := a.temp.path.Open()
		if err != nil {
			return err
		}
		defer content.Close()
		data, err := io.ReadAll(io.NewSectionReader(content, a.Offset(), math.MaxInt64))
		if err == nil {
			current, err = a.file.Stat()
		}
		if err != nil {
			return err
		}
		a.discardCopy()
		return errors.Join(a.appendInPlace(current.Size(), data), a.file.Close())
	}
	if err = commitTempFile(a.temp, a.path); err == nil {
		a.temp = nil // the next holder of the lock may reuse its path
	}
	return err
}

// openLocked opens path for appending, and waits for its exclusive lock.
func openLocked(path fileroot.Path) (*os.File, error) {
	for {
		file, err := path.OpenFile(os.O_RDWR|os.O_APPEND, 0)
		if err != nil {
			return nil, err
		}
		lockErr := lockFile(file)
		locked, lockedErr := file.Stat()
		current, currentErr := path.Stat()
		// The previous holder of the lock may have replaced the file.
		if err = errors.Join(lockErr, lockedErr, currentErr); err == nil && os.SameFile(locked, current) {
			return file, nil
		}
		if err = errors.Join(err, file.Close()); err != nil {
			return nil, err
		}
	}
}

func (a *Appender) redoPath() fileroot.Path { return a.path.Sibling(a.scratchPrefix + redoSuffix) }

// discardCopy must run before the lock is released, since the next holder of the lock reuses the copy's path.
func (a *Appender) discardCopy() {
	if a.temp != nil {
		discardTempFile(a.temp)
		a.temp = nil
	}
}

func (a *Appender) close() {
	a.discardCopy()
	_ = a.file.Close() // Append has checked this if it wrote to the file
}

// Offset returns the size of the file before this append.
func (a *Appender) Offset() int64 { return a.info.Size() }

// ReadLastByte returns the byte before Offset, which must not be 0.
func (a *Appender) ReadLastByte() (byte, error) {
	var last [1]byte
	_, err := a.file.ReadAt(last[:], a.Offset()-1)
	return last[0], err
}

func (a *Appender) Write(data []byte) (int, error) {
	if a.temp == nil && a.copyThreshold > 0 && int64(a.buffer.Len()+len(data)) >= a.copyThreshold {
		if err := a.startCopy(); err != nil {
			return 0, err
		}
	}
	if a.temp != nil {
		return a.temp.Write(data)
	}
	return a.buffer.Write(data)
}

func (a *Appender) startCopy() (err error) {
	if a.copyThreshold = 0; !isReplaceable(a.file.Name(), a.info) || isOpenElsewhere(a.file) {
		return nil
	}
	path := a.path.Sibling(a.scratchPrefix + tempSuffix)
	if err := path.Remove(); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if a.temp, err = createTempFile(path, a.info); err != nil {
		return err
	}
	if _, err := a.file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	// On Linux this is copy_file_range, which shares the blocks on XFS and Btrfs.
	if _, err := io.CopyN(a.temp.File, a.file, a.Offset()); err != nil {
		return err
	}
	_, err = a.buffer.WriteTo(a.temp)
	return err
}
