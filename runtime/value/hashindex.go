package value

import (
	"hash/maphash"
	"math/bits"
	"slices"
)

var (
	hashSeed  = maphash.MakeSeed()
	shortSeed = maphash.String(hashSeed, "")
)

// hashString hashes short keys, such as tickers, without a call.
func hashString(s string) uint32 {
	n := len(s)
	var word uint64
	switch {
	case n > 8 || n == 0:
		return uint32(maphash.String(hashSeed, s))
	case n >= 4:
		word = loadUint32(s)<<32 | loadUint32(s[n-4:])
	default:
		word = uint64(s[0])<<16 | uint64(s[n/2])<<8 | uint64(s[n-1])
	}
	hi, lo := bits.Mul64(word^shortSeed, 0x9e3779b97f4a7c15+uint64(2*n))
	return uint32((hi ^ lo) * 0xd6e8feb86659fd93 >> 32)
}

func loadUint32(s string) uint64 {
	_ = s[3]
	return uint64(uint32(s[0]) | uint32(s[1])<<8 | uint32(s[2])<<16 | uint32(s[3])<<24)
}

func hashLong(n int64) uint32 {
	h := uint64(n) * 0x9e3779b97f4a7c15
	return uint32((h ^ h>>32) * 0xd6e8feb86659fd93 >> 32)
}

// hashIndex assigns dense IDs to keys in insertion order. Unlike a Go map's, its order is deterministic, and the IDs
// index columns directly.
type hashIndex[K int64 | string] struct {
	// slots holds hash<<32 | id+1, or 0 where free.
	slots []uint64
	keys  []K
}

// find returns the key's id, or -1.
func (x *hashIndex[K]) find(key K, hash uint32) int32 {
	slots := x.slots
	if len(slots) == 0 {
		return -1
	}
	mask := uint32(len(slots) - 1)
	for index := hash & mask; slots[index] != 0; index = (index + 1) & mask {
		if slot := slots[index]; uint32(slot>>32) == hash && x.keys[uint32(slot)-1] == key {
			return int32(slot) - 1
		}
	}
	return -1
}

// locate returns the key's ID. A new key gets the next ID if add is set, and otherwise -1.
func (x *hashIndex[K]) locate(key K, hash uint32, add bool) int32 {
	if id := x.find(key, hash); id >= 0 || !add {
		return id
	}
	if len(x.keys) >= x.capacity() {
		old := x.slots
		x.slots = make([]uint64, max(8, 2*len(old)))
		x.keys = slices.Grow(x.keys, x.capacity()-len(x.keys))
		for _, slot := range old {
			if slot != 0 {
				x.insertSlot(slot)
			}
		}
	}
	x.keys = append(x.keys, key)
	x.insertSlot(uint64(hash)<<32 | uint64(len(x.keys)))
	return int32(len(x.keys) - 1)
}

// locateAll processes batchSize keys at a time, and is slower than locate for fewer than minBatchSize.
const (
	batchSize    = 256
	minBatchSize = 16
)

// exceedsCache reports whether the slots are too large for a core's cache.
func (x *hashIndex[K]) exceedsCache() bool { return len(x.slots) > 1<<16 }

// locateAll is locate for at most batchSize keys. It first reads all their slots, and then the keys that those refer
// to, so that the cache misses overlap.
func (x *hashIndex[K]) locateAll(keys []K, hashes []uint32, ids []int32, add bool) {
	slots, mask := x.slots, uint32(len(x.slots)-1)
	for i, hash := range hashes {
		ids[i] = int32(slots[hash&mask]) - 1
	}
	for i, key := range keys {
		if id := ids[i]; id < 0 || x.keys[id] != key {
			ids[i] = -1
		}
	}
	for i, key := range keys {
		if ids[i] < 0 {
			ids[i] = x.locate(key, hashes[i], add)
		}
	}
}

// capacity returns the number of keys at which the table grows. One that fits the cache has a lower load factor, since
// an extra probe costs more there than the memory does.
func (x *hashIndex[K]) capacity() int {
	if len(x.slots) <= 1<<15 {
		return len(x.slots) / 4
	}
	return len(x.slots) / 2
}

func (x *hashIndex[K]) insertSlot(slot uint64) {
	mask := uint32(len(x.slots) - 1)
	index := uint32(slot>>32) & mask
	for x.slots[index] != 0 {
		index = (index + 1) & mask
	}
	x.slots[index] = slot
}

// remove deletes a key that is present. Its ID is not reused.
func (x *hashIndex[K]) remove(id int32, hash uint32) {
	mask := uint32(len(x.slots) - 1)
	index := hash & mask
	for int32(x.slots[index]) != id+1 {
		index = (index + 1) & mask
	}
	x.slots[index] = 0
	// The following keys may have probed past the freed slot.
	for index = (index + 1) & mask; x.slots[index] != 0; index = (index + 1) & mask {
		slot := x.slots[index]
		x.slots[index] = 0
		x.insertSlot(slot)
	}
}
