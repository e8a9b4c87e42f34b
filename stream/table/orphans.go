package table

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/dosh-db/dosh/stream/store"
)

// tombstonePrefix starts the stored key of a tombstone, which is committed with a table's drop and deleted after its
// files. It is the only reason to delete a table's directory.
const tombstonePrefix = "table/dropped/"

func tombstoneKey(id int64) string { return tombstonePrefix + strconv.FormatInt(id, 10) }

func (s *Set) removeFiles(id int64) error {
	if err := s.store.RemoveLog(logName(id)); err != nil {
		return err
	}
	return s.store.KV().Commit(store.Delete(tombstoneKey(id)))
}

// finishDrops deletes the files of the tables whose drop a crash interrupted.
func (s *Set) finishDrops() error {
	keys, err := s.store.KV().Keys(tombstonePrefix)
	for _, key := range keys {
		if id, parseErr := strconv.ParseInt(strings.TrimPrefix(key, tombstonePrefix), 10, 64); parseErr == nil {
			err = errors.Join(err, s.removeFiles(id))
		}
	}
	return err
}

// checkOrphans reports the table directories that have no catalog entry. An id beyond the
// last one allocated is an error: the catalog is stale, and would allocate that id again.
func (s *Set) checkOrphans() error {
	names, err := s.store.ListNames(tablesDir)
	if err != nil {
		return err
	}
	known := map[int64]bool{}
	for _, t := range s.tables {
		known[t.id] = true
	}
	var unallocated []string
	for _, name := range names {
		switch id, err := strconv.ParseInt(strings.TrimPrefix(name, tablesDir+"/"), 10, 64); {
		case err != nil || known[id]:
		case id > s.lastID:
			unallocated = append(unallocated, name)
		default:
			s.store.Warn(fmt.Sprintf("%s has no catalog entry; it is kept, and can be deleted if its rows are not needed", s.store.Path(name)))
		}
	}
	if len(unallocated) > 0 {
		return fmt.Errorf("the catalog of data directory %s is %w: it has no entry for %s. Restore the current catalog, or move those directories out of the data directory",
			s.store.Dir(), store.ErrCorrupt, strings.Join(unallocated, ", "))
	}
	return nil
}
