package atomicfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io/fs"
	"os"

	"github.com/dosh-db/dosh/runtime/fileroot"
)

// A stored redo record is the offset of an append, in 8 bytes, and then its data. It
// exists from before the append's write until after it.
const redoHeaderBytes = 8

func (a *Appender) appendInPlace(offset int64, data []byte) error {
	// A write within one page is atomic.
	if pageSize := int64(os.Getpagesize()); offset%pageSize+int64(len(data)) > pageSize {
		redoPath := a.redoPath()
		defer func() { _ = redoPath.Remove() }() // the next Append deletes a record that remains
		// A file may be writable in a directory that is not.
		if err := writeRedoRecord(redoPath, offset, data); err != nil && !errors.Is(err, fs.ErrPermission) {
			return err
		}
	}
	if _, err := a.file.Write(data); err != nil {
		return errors.Join(err, a.path.Truncate(offset))
	}
	return nil
}

func writeRedoRecord(path fileroot.Path, offset int64, data []byte) error {
	record, err := path.OpenFile(os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if err = binary.Write(record, binary.LittleEndian, offset); err == nil {
		_, err = record.Write(data)
	}
	return errors.Join(err, record.Close())
}

// completeInterruptedAppend writes the rest of the append in the redo record, if there is one and
// file ends with a proper prefix of it. Any other file has been changed since, and is left as it is.
func completeInterruptedAppend(file *os.File, redoPath fileroot.Path) error {
	record, err := redoPath.ReadFile()
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	info, statErr := file.Stat()
	if err := errors.Join(err, statErr); err != nil {
		return err
	}
	if len(record) > redoHeaderBytes {
		offset, data := int64(binary.LittleEndian.Uint64(record)), record[redoHeaderBytes:]
		if writtenCount := info.Size() - offset; offset >= 0 && writtenCount > 0 && writtenCount < int64(len(data)) {
			written := make([]byte, writtenCount)
			if _, err = file.ReadAt(written, offset); err == nil && bytes.HasPrefix(data, written) {
				_, err = file.Write(data[writtenCount:])
			}
		}
	}
	if err != nil {
		return err
	}
	return redoPath.Remove()
}
