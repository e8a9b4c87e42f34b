package database

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/store"
)

// The catalog may be missing or older than the files, so a file that it does
// not list may still hold committed rows. A file is deleted only if this catalog
// allocated its number. Any other is reported and kept, and its number is skipped.

// allocation is the file numbers that the catalog has allocated in one table's directory.
type allocation struct {
	last int64
	// skipped lists, in ascending order, the numbers up to last that belong to unknown files.
	skipped []int64
}

func allocationKey(id int64) string { return allocationPrefix + strconv.FormatInt(id, 10) }

func (a allocation) contains(number int64) bool {
	_, skipped := slices.BinarySearch(a.skipped, number)
	return number <= a.last && !skipped
}

// readAllocation returns the zero allocation for a table that has none stored.
func (s storage) readAllocation(id int64) (a allocation, err error) {
	err = s.readValue(allocationKey(id), func(d *value.Decoder) { a.last, a.skipped = d.Long(), value.DecodeSlice[int64](d) })
	if errors.Is(err, store.ErrNotFound) {
		err = nil
	}
	return a, err
}

// allocateNumbers commits count new file numbers, and returns the first. It requires committer.mu.
func (t *tableFiles) allocateNumbers(count int) (first int64, err error) {
	first = t.allocation.last + 1
	t.allocation.last += int64(count)
	e := newEncoder()
	e.Long(t.allocation.last)
	value.EncodeSlice(e, t.allocation.skipped)
	return first, t.storage.commit(store.Put(allocationKey(t.tableID), e.Bytes()))
}

// parseNumber returns the table or file number in the last element of a path, without suffix.
func parseNumber(name, suffix string) (number int64, ok bool) {
	base := path.Base(name)
	number, err := strconv.ParseInt(strings.TrimSuffix(base, suffix), 10, 62) // with 62 bits, later numbers cannot overflow
	return number, err == nil && number > 0 && base == strconv.FormatInt(number, 10)+suffix
}

func (s storage) reportUnknownFiles(names []string) {
	const maxListed = 5
	if len(names) == 0 {
		return
	}
	var paths []string
	for _, name := range names[:min(len(names), maxListed)] {
		paths = append(paths, s.store.Path(name))
	}
	list := strings.Join(paths, ", ")
	if len(names) > maxListed {
		list += fmt.Sprintf(" and %d more", len(names)-maxListed)
	}
	s.store.Warn("stored-table files that the catalog does not list are kept, since it may be missing or older than they are: " + list)
}

// deleteOrphanedTables completes the drops and rolls back the creations that a crash interrupted.
// It returns the highest ID of a directory that the catalog does not list, which must not be reused.
func (s storage) deleteOrphanedTables(live map[int64]bool) (maxUnknownID int64, err error) {
	keys, err := s.store.KV().Keys(tablePrefix)
	if err != nil {
		return 0, err
	}
	// A table's records are committed before its first file and deleted after its last.
	orphaned := map[int64]bool{}
	for _, key := range keys {
		if id, ok := parseNumber(path.Dir(key), ""); ok && !live[id] {
			orphaned[id] = true
		}
	}
	var unknown []string
	for _, parent := range []string{parquetDirectory, walDirectory} {
		directories, err := s.store.ListNames(parent)
		if err != nil {
			return 0, err
		}
		for _, directory := range directories {
			if id, ok := parseNumber(directory, ""); ok && !live[id] && !orphaned[id] {
				unknown, maxUnknownID = append(unknown, directory), max(maxUnknownID, id)
			}
		}
	}
	s.reportUnknownFiles(unknown)
	for id := range orphaned {
		s.warnOnError("deleting a dropped table", s.deleteTable(id, nil))
	}
	return maxUnknownID, nil
}

// deleteTable deletes the files, then the records, of a table that no database lists. With a nil allocation it reads the stored one.
func (s storage) deleteTable(id int64, allocated *allocation) error {
	if allocated == nil {
		stored, err := s.readAllocation(id)
		if err != nil {
			return err
		}
		allocated = &stored
	}
	names, err := s.store.ListNames(tableDirectory(id))
	if err != nil {
		return err
	}
	unknown, err := s.deleteAllocatedFiles(names, *allocated)
	if err == nil && len(unknown) == 0 {
		err = s.store.RemoveFile(tableDirectory(id))
	}
	if err == nil {
		if err = s.store.SyncDirectory(parquetDirectory); errors.Is(err, fs.ErrNotExist) {
			err = nil
		}
	}
	wal := writeAheadLog{storage: s, tableID: id}
	keys, keysErr := s.store.KV().Keys(recordPrefix(id))
	if err := errors.Join(err, keysErr, wal.remove()); err != nil {
		return err
	}
	changes := []store.Change{store.Delete(allocationKey(id))}
	for _, key := range keys {
		changes = append(changes, store.Delete(key))
	}
	return s.commit(changes...)
}

// deleteAllocatedFiles deletes those of the files whose numbers were allocated, and reports and returns the others.
func (s storage) deleteAllocatedFiles(names []string, allocated allocation) (unknown []string, err error) {
	for _, name := range names {
		if number, ok := parseNumber(name, fileSuffix); ok && allocated.contains(number) {
			err = errors.Join(err, s.store.RemoveFile(name))
		} else {
			unknown = append(unknown, name)
		}
	}
	s.reportUnknownFiles(unknown)
	return unknown, err
}

// reconcileDirectory compares a newly loaded table's partitions with its directory. It marks
// missing files, and deletes the files of uncommitted writes and those that a write has replaced.
func (t *tableFiles) reconcileDirectory(partitions map[string]*partition) (err error) {
	s := t.storage
	if t.allocation, err = s.readAllocation(t.tableID); err != nil {
		return err
	}
	names, err := s.store.ListNames(tableDirectory(t.tableID))
	if err != nil {
		return err
	}
	unused := map[string]bool{}
	for _, name := range names {
		unused[name] = true
	}
	for _, p := range partitions {
		for _, f := range p.files {
			f.missing = !unused[t.fileName(f)]
			delete(unused, t.fileName(f))
			t.allocation.last = max(t.allocation.last, f.id)
		}
	}
	unknown, err := s.deleteAllocatedFiles(slices.Sorted(maps.Keys(unused)), t.allocation)
	s.warnOnError("deleting unused files of "+t.tableName.String(), err)
	for _, name := range unknown {
		if number, ok := parseNumber(name, fileSuffix); ok {
			t.allocation.last, t.allocation.skipped = max(t.allocation.last, number), append(t.allocation.skipped, number)
		}
	}
	slices.Sort(t.allocation.skipped)
	t.allocation.skipped = slices.Compact(t.allocation.skipped)
	return nil
}
