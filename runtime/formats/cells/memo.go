package cells

// memoKey is a text of up to 16 bytes. size encodes its length.
type memoKey struct {
	a, b uint64
	size uint32
}

const maxKeyBytes = 16

// makeMemoKey returns the key of data[lo:lo+n].
func makeMemoKey(data []byte, lo, n, size uint32) memoKey {
	masks := &keyMasks[n&31]
	return memoKey{a: loadWord(data, lo) & masks[0], b: loadWord(data, lo+8) & masks[1], size: size}
}

// keyMasks[n] selects the first n bytes of two words.
var keyMasks = [32][2]uint64{
	{}, {1<<8 - 1}, {1<<16 - 1}, {1<<24 - 1}, {1<<32 - 1}, {1<<40 - 1}, {1<<48 - 1}, {1<<56 - 1}, {allBits},
	{allBits, 1<<8 - 1}, {allBits, 1<<16 - 1}, {allBits, 1<<24 - 1}, {allBits, 1<<32 - 1}, {allBits, 1<<40 - 1}, {allBits, 1<<48 - 1}, {allBits, 1<<56 - 1}, {allBits, allBits},
}

const allBits = 1<<64 - 1

// memo caches the parsed values of short texts. Symbols and dates repeat, and this is several times faster than parsing
// them again or using a map.
type memo struct {
	slots []memoSlot
	count int
}

type memoSlot struct {
	memoKey
	value int64
}

// maxMemoSlots is the maximum slot count. A full memo is cleared.
const maxMemoSlots = 1 << 17

// findSlot returns k's slot, or the empty slot in which to insert it. The size of a key is never 0.
func (m *memo) findSlot(k memoKey) *memoSlot {
	mask := uint64(len(m.slots) - 1)
	for at := (k.a + k.b*0x9E3779B97F4A7C15) * 0xD6E8FEB86659FD93 >> 47; ; at++ {
		if s := &m.slots[at&mask]; s.memoKey == k || s.size == 0 {
			return s
		}
	}
}

// prepare must precede the first findSlot.
func (m *memo) prepare() {
	if m.slots == nil {
		m.slots = make([]memoSlot, 16)
	}
}

func (m *memo) add(k memoKey, value int64) {
	if m.count++; 4*m.count > len(m.slots) && len(m.slots) < maxMemoSlots {
		old := m.slots
		m.slots = make([]memoSlot, 2*len(old))
		for _, s := range old {
			if s.size != 0 {
				*m.findSlot(s.memoKey) = s
			}
		}
	} else if 2*m.count > len(m.slots) {
		clear(m.slots)
		m.count = 1
	}
	*m.findSlot(k) = memoSlot{k, value}
}
