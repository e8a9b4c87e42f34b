package store

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/table"
)

// checkTables detects the corruption that Badger does not report. Badger treats a directory without a manifest as new
// and deletes its tables, and panics on a background goroutine if a table's footer is invalid.
func checkTables(dir string) error {
	f, err := os.Open(filepath.Join(dir, badger.ManifestFilename))
	if err != nil {
		return err
	}
	defer f.Close()
	manifest, _, err := badger.ReplayManifestFile(f, 0, badgerOptions(dir))
	for id := range manifest.Tables {
		if err == nil {
			err = checkFooter(table.NewFilename(id, dir))
		}
	}
	return err
}

// checkFooter checks that a table file is long enough for its trailing checksum and index, each of which is followed by its length.
func checkFooter(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	var length [4]byte
	end := info.Size()
	for range 2 {
		_, err := f.ReadAt(length[:], end-4)
		if end -= 4 + int64(binary.BigEndian.Uint32(length[:])); err != nil || end < 0 {
			return fmt.Errorf("the footer of %s is truncated", path)
		}
	}
	return nil
}
