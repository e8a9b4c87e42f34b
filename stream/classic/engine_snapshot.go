package classic

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/dosh-db/dosh/runtime/fileroot"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/engine"
	"github.com/dosh-db/dosh/stream/state"
	"github.com/dosh-db/dosh/stream/store"
)

// NoMessageID is the message ID of rows that were appended without one. It is stored in snapshots.
const NoMessageID = -1

// The format version and the file extensions are stored.
const (
	snapshotVersion   = 1
	latestExtension   = ".snapshot"
	previousExtension = ".old"
	tempExtension     = ".tmp"
)

// SnapshotOptions is an engine's snapshotDir and snapshotIntervalInMsgCount. The zero value disables snapshots.
type SnapshotOptions struct {
	Directory    fileroot.Path
	IntervalRows int64
}

// SnapshotStatus describes an engine's latest snapshot.
type SnapshotStatus struct {
	SnapshotOptions
	SavedMessageID int64
	SavedAt        time.Time
}

// snapshotFiles saves an engine's state to NAME.snapshot, and keeps the previous one as NAME.old. A file holds
// a checksum, the version, the message ID, the time and the state entries. The engine's lock guards it.
type snapshotFiles struct {
	SnapshotStatus
	engineName      string
	unsavedRowCount int64
	lastMessageID   int64
}

func newSnapshotFiles(engineName string, o SnapshotOptions) snapshotFiles {
	return snapshotFiles{SnapshotStatus: SnapshotStatus{SnapshotOptions: o, SavedMessageID: NoMessageID}, engineName: engineName, lastMessageID: NoMessageID}
}

func (s *snapshotFiles) isEnabled() bool { return s.IntervalRows > 0 }

func (s *snapshotFiles) buildPath(extension string) fileroot.Path {
	return s.Directory.Join(s.engineName + extension)
}

// restoreLatest loads the newest valid snapshot, if there is one.
func (s *snapshotFiles) restoreLatest(th *interp.Thread, e *engine.Engine) error {
	if !s.isEnabled() {
		return nil
	}
	path := s.buildPath(latestExtension)
	entries, err := s.readFile(path)
	if err != nil && !errors.Is(err, store.ErrNewerFormat) {
		previous, previousErr := s.readFile(s.buildPath(previousExtension))
		switch isMissing := errors.Is(err, fs.ErrNotExist); {
		case isMissing && errors.Is(previousErr, fs.ErrNotExist):
			return nil
		case isMissing:
			path, entries, err = s.buildPath(previousExtension), previous, previousErr
		case previousErr == nil:
			th.Log(err.Error() + "; using the previous snapshot")
			path, entries, err = s.buildPath(previousExtension), previous, nil
		}
	}
	if err != nil {
		return err
	}
	unmatched, err := e.Restore(th, entries)
	if err == nil && len(unmatched) > 0 {
		err = fmt.Errorf("this engine has no state that matches %s; remove the engine's snapshot files to start with empty state", strings.Join(unmatched, "; "))
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func (s *snapshotFiles) readFile(path fileroot.Path) ([]state.Entry, error) {
	data, err := path.ReadFile()
	if err != nil {
		return nil, err
	}
	if len(data) < crc32.Size || binary.LittleEndian.Uint32(data) != crc32.ChecksumIEEE(data[crc32.Size:]) {
		return nil, fmt.Errorf("%s is corrupt: checksum mismatch", path)
	}
	d := value.NewDecoder(data[crc32.Size:])
	if err := store.CheckVersion(d.Int(), snapshotVersion); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	s.SavedMessageID, s.SavedAt = d.Long(), time.UnixMilli(d.Long())
	s.lastMessageID = s.SavedMessageID
	return state.ReadEntries(d), d.Err()
}

// saveIfDue counts rowCount processed rows, and saves the state once IntervalRows are unsaved.
func (s *snapshotFiles) saveIfDue(th *interp.Thread, e *engine.Engine, rowCount int, messageID int64) error {
	if messageID != NoMessageID {
		s.lastMessageID = messageID
	}
	if s.unsavedRowCount += int64(rowCount); !s.isEnabled() || s.unsavedRowCount < s.IntervalRows {
		return nil
	}
	entries, err := e.Save(th)
	if err != nil {
		return err
	}
	now := th.Now()
	body := new(value.Encoder)
	body.Int(snapshotVersion)
	body.Long(s.lastMessageID)
	body.Long(now.UnixMilli())
	state.WriteEntries(body, entries)
	if err := s.writeFile(body.Bytes()); err != nil {
		return fmt.Errorf("the rows were processed, but their snapshot failed: %w", err)
	}
	s.unsavedRowCount, s.SavedMessageID, s.SavedAt = 0, s.lastMessageID, now
	return nil
}

func (s *snapshotFiles) writeFile(body []byte) error {
	file, err := s.buildPath(tempExtension).OpenFile(os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o666)
	if err != nil {
		return err
	}
	_, headerErr := file.Write(binary.LittleEndian.AppendUint32(nil, crc32.ChecksumIEEE(body)))
	_, bodyErr := file.Write(body)
	if err := errors.Join(headerErr, bodyErr, file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := s.buildPath(latestExtension).Rename(s.buildPath(previousExtension)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return s.buildPath(tempExtension).Rename(s.buildPath(latestExtension))
}
