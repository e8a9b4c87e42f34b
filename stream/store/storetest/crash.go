package storetest

import (
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/dosh-db/dosh/stream/store"
)

// CloneAfterKill returns the file system as the next process would find it if this one were killed now. f remains usable.
func (f *FS) CloneAfterKill() *FS {
	return f.clone(func(next *FS) {
		// A durable entry may be a file that has since been removed or replaced.
		for path, durable := range f.durable {
			next.durable[path] = next.createFile(path, durable.readAll(), durable.synced)
			if f.files[path] == nil {
				requireNoError(0, next.Remove(path))
			}
		}
		for path, live := range f.files {
			if live != f.durable[path] {
				next.createFile(path, live.readAll(), live.synced)
			}
		}
	})
}

// CloneAfterPowerLoss returns the file system as it could be after a power loss now.
// seed determines which unsynced directory entries and sectors survive. f remains usable.
func (f *FS) CloneAfterPowerLoss(seed uint64) *FS {
	random := rand.New(rand.NewPCG(seed, 0))
	return f.clone(func(next *FS) {
		candidates := maps.Clone(f.durable)
		maps.Copy(candidates, f.files)
		for _, path := range slices.Sorted(maps.Keys(candidates)) {
			file := f.files[path]
			if random.IntN(4) == 0 {
				file = f.durable[path]
			}
			if file != nil {
				data := dropUnsyncedSectors(file.readAll(), file.synced, random)
				next.durable[path] = next.createFile(path, data, data)
			}
		}
	})
}

// clone atomically copies the key-value store and, through copyFiles, the files.
func (f *FS) clone(copyFiles func(next *FS)) *FS {
	f.mu.Lock()
	defer f.mu.Unlock()
	next := NewFS()
	for _, key := range requireNoError(f.kv.Keys("")) {
		requireNoError(0, next.kv.Commit(store.Put(key, requireNoError(f.kv.Get(key)))))
	}
	next.corruptKeys = maps.Clone(f.corruptKeys)
	copyFiles(next)
	return next
}

// dropUnsyncedSectors returns a random mix of a file's current and synced content, with a length between theirs.
func dropUnsyncedSectors(current, synced []byte, random *rand.Rand) []byte {
	const sectorBytes = 512
	lo, hi := min(len(current), len(synced)), max(len(current), len(synced))
	out := make([]byte, [...]int{lo, hi, lo + random.IntN(hi-lo+1)}[random.IntN(3)])
	copy(out, synced)
	inOrder := random.IntN(2) == 0
	for offset := 0; offset < min(len(out), len(current)); offset += sectorBytes {
		if inOrder || random.IntN(4) > 0 {
			copy(out[offset:], current[offset:min(offset+sectorBytes, len(current))])
		}
	}
	return out
}
