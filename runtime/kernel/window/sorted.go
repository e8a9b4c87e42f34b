package window

import (
	"math/bits"
	"slices"
)

// maxBlockKeys is the maximum size of a block, small enough that moving its keys is cheap.
const maxBlockKeys = 512

// sortedKeys is a sorted multiset of keys, in blocks. A short window has one block.
type sortedKeys struct {
	blocks [][]uint64
	counts []int32 // a Fenwick tree of the blocks' lengths
	n      int
}

// lowerBound returns how many of the sorted keys are below key, without a branch on them.
func lowerBound(keys []uint64, key uint64) int {
	offset := 0
	for n := len(keys); n > 0; n /= 2 {
		_, below := bits.Sub64(keys[offset+n/2], key, 0)
		offset += (n - n/2) & -int(below)
	}
	return offset
}

// locateKey returns the block, and the index in it, of the first key that is not less than key.
func (s *sortedKeys) locateKey(key uint64) (block, offset int) {
	for hi := len(s.blocks) - 1; block < hi; {
		if mid := (block + hi) / 2; s.blocks[mid][len(s.blocks[mid])-1] < key {
			block = mid + 1
		} else {
			hi = mid
		}
	}
	return block, lowerBound(s.blocks[block], key)
}

func (s *sortedKeys) insert(key uint64) {
	if s.blocks == nil {
		s.blocks, s.counts = make([][]uint64, 1), make([]int32, 1)
	}
	block, offset := s.locateKey(key)
	keys := append(s.blocks[block], 0)
	copy(keys[offset+1:], keys[offset:])
	keys[offset], s.blocks[block] = key, keys
	s.adjustCount(block, 1)
	if len(keys) >= maxBlockKeys {
		s.blocks[block] = keys[:maxBlockKeys/2]
		s.blocks = slices.Insert(s.blocks, block+1, slices.Clone(keys[maxBlockKeys/2:]))
		s.rebuildCounts()
	}
}

// remove deletes a key that is in the set.
func (s *sortedKeys) remove(key uint64) {
	block, offset := s.locateKey(key)
	keys := s.blocks[block]
	s.blocks[block] = append(keys[:offset], keys[offset+1:]...)
	s.adjustCount(block, -1)
	if len(keys) == 1 && len(s.blocks) > 1 {
		s.blocks = slices.Delete(s.blocks, block, block+1)
		s.rebuildCounts()
	}
}

func (s *sortedKeys) adjustCount(block int, delta int32) {
	s.n += int(delta)
	for ; block < len(s.counts); block |= block + 1 {
		s.counts[block] += delta
	}
}

func (s *sortedKeys) rebuildCounts() {
	s.counts = append(s.counts[:0], make([]int32, len(s.blocks))...)
	for i, keys := range s.blocks {
		s.counts[i] += int32(len(keys))
		if parent := i | (i + 1); parent < len(s.counts) {
			s.counts[parent] += s.counts[i]
		}
	}
}

// countLess returns the number of keys less than key.
func (s *sortedKeys) countLess(key uint64) int {
	if s.n == 0 {
		return 0
	}
	block, count := s.locateKey(key)
	for ; block > 0; block &= block - 1 {
		count += int(s.counts[block-1])
	}
	return count
}

// countAtMost returns the number of keys not greater than key.
func (s *sortedKeys) countAtMost(key uint64) int {
	if key+1 == 0 {
		return s.n
	}
	return s.countLess(key + 1)
}

// keyAt returns the key at index, from 0.
func (s *sortedKeys) keyAt(index int) uint64 {
	block := 0
	for step := 1 << bits.Len(uint(len(s.counts))) / 2; step > 0; step /= 2 {
		if next := block + step; next <= len(s.counts) && int(s.counts[next-1]) <= index {
			block, index = next, index-int(s.counts[next-1])
		}
	}
	return s.blocks[block][index]
}
