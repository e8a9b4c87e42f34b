package value

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
)

// scalarIndex numbers the distinct scalars of one type.
type scalarIndex struct {
	numbers hashIndex[int64]
	texts   hashIndex[string]
}

func floatKey(f float64) int64 { return int64(math.Float64bits(f + 0)) } // -0 + 0 is 0

// hashKey reduces a scalar to the number or text that identifies it.
func hashKey(x Value, t Type) (number int64, text string, isText bool) {
	switch t.Storage() {
	case StoreString, StoreSymbol:
		return 0, x.Text(), true
	case StoreFloat64:
		return floatKey(x.RawDouble()), "", false
	case StoreWide:
		w := x.Wide()
		return 0, string(binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, w.Lo), w.Hi)), true
	case StoreValue:
		return 0, encodeKey(x), true
	case StoreInt8:
		return toStoredKey[int8](x), "", false
	case StoreInt32:
		return toStoredKey[int32](x), "", false
	default:
		return x.RawLong(), "", false
	}
}

// toStoredKey returns the number that a column stores for x, which for NULL differs from the scalar's.
func toStoredKey[T int8 | int32](x Value) int64 {
	if x.IsNull() {
		return int64(NullElem[T]())
	}
	return x.RawLong()
}

// encodeKey returns a string that is equal for equal values of any form.
func encodeKey(x Value) string {
	var e Encoder
	if v := x.Vector(); v != nil && v.typ == Symbol {
		x = Of(String, v.Strings()).Value()
	}
	if e.Value(x); e.Err() != nil {
		return x.String()
	}
	return string(e.Bytes())
}

// findText is texts.find with a fast path for strings with the same address, such as the elements of a SYMBOL vector.
func (x *scalarIndex) findText(text string) int32 {
	if slots, hash := x.texts.slots, hashString(text); len(slots) > 0 {
		slot := slots[hash&uint32(len(slots)-1)]
		if uint32(slot>>32) == hash && slot != 0 {
			if isSameString(x.texts.keys[uint32(slot)-1], text) {
				return int32(slot) - 1
			}
		}
		return x.texts.find(text, hash)
	}
	return -1
}

func (x *scalarIndex) locateText(text string, add bool) int32 {
	return x.texts.locate(text, hashString(text), add)
}

func (x *scalarIndex) locate(key Value, t Type, add bool) int32 {
	number, text, isText := hashKey(key, t)
	if isText {
		return x.locateText(text, add)
	}
	return x.numbers.locate(number, hashLong(number), add)
}

// keyColumn is a scalarIndex that looks up a column at a time.
type keyColumn struct {
	scalarIndex
	// previousMemo is kept because the two sides of a join alternate.
	memo, previousMemo codeMemo
	// uncachedRowCount counts the rows looked up by name since the memo last changed.
	uncachedRowCount int
}

func (c *keyColumn) locateAll(v *Vector, ids []int32, add bool) {
	switch v.typ.Storage() {
	case StoreInt8:
		locateNumbers(&c.numbers, Data[int8](v), ids, add)
	case StoreInt32:
		locateNumbers(&c.numbers, Data[int32](v), ids, add)
	case StoreInt64:
		locateNumbers(&c.numbers, Data[int64](v), ids, add)
	case StoreSymbol:
		if c.previousMemo.symbols == v.symbols {
			c.memo, c.previousMemo = c.previousMemo, c.memo
		}
		// A memo costs a word for each symbol, so it is built only after enough rows to amortize it.
		if c.memo.symbols != v.symbols {
			c.uncachedRowCount += len(ids)
		}
		if c.memo.symbols == v.symbols || 16*c.uncachedRowCount >= v.symbols.Len() {
			if c.memo.symbols != v.symbols {
				c.memo, c.previousMemo, c.uncachedRowCount = c.previousMemo, c.memo, 0
			}
			c.memo.translate(v, ids, func(name string) int32 { return c.locateText(name, add) })
			return
		}
		fallthrough
	case StoreString:
		locateTexts(&c.texts, v.Strings(), ids, add)
	case StoreFloat64:
		var keys [batchSize]int64
		for floats := range slices.Chunk(Data[float64](v), batchSize) {
			for i, f := range floats {
				keys[i] = floatKey(f)
			}
			locateNumbers(&c.numbers, keys[:len(floats)], ids, add)
			ids = ids[len(floats):]
		}
	default:
		for i := range ids {
			ids[i] = c.locate(v.At(i), v.typ, add)
		}
	}
}

func locateNumbers[T int8 | int32 | int64](index *hashIndex[int64], items []T, ids []int32, add bool) {
	for len(items) > 0 {
		n := min(len(items), batchSize)
		if index.exceedsCache() && n >= minBatchSize {
			var keys [batchSize]int64
			var hashes [batchSize]uint32
			for i, item := range items[:n] {
				keys[i], hashes[i] = int64(item), hashLong(int64(item))
			}
			index.locateAll(keys[:n], hashes[:n], ids, add)
		} else {
			var id int32
			for i, item := range items[:n] {
				if i == 0 || item != items[i-1] {
					id = index.locate(int64(item), hashLong(int64(item)), add)
				}
				ids[i] = id
			}
		}
		items, ids = items[n:], ids[n:]
	}
}

// locatePairs replaces ids[i] with the ID of the pair (ids[i], secondIDs[i]), and adds new pairs.
func locatePairs(index *hashIndex[int64], ids, secondIDs []int32) {
	var pairs [batchSize]int64
	for ids := range slices.Chunk(ids, batchSize) {
		for i, id := range ids {
			pairs[i] = int64(id)<<32 | int64(secondIDs[i])
		}
		locateNumbers(index, pairs[:len(ids)], ids, true)
		secondIDs = secondIDs[len(ids):]
	}
}

func locateTexts(index *hashIndex[string], texts []string, ids []int32, add bool) {
	for len(texts) > 0 {
		n := min(len(texts), batchSize)
		if index.exceedsCache() && n >= minBatchSize {
			var hashes [batchSize]uint32
			for i, text := range texts[:n] {
				hashes[i] = hashString(text)
			}
			index.locateAll(texts[:n], hashes[:n], ids, add)
		} else {
			for i, text := range texts[:n] {
				ids[i] = index.locate(text, hashString(text), add)
			}
		}
		texts, ids = texts[n:], ids[n:]
	}
}

// KeyIndex assigns a dense ID to each distinct row of some key columns, in order of first appearance. NULL is an
// ordinary key. Grouping, joins, keyed tables and engines all index their state by these IDs. Even Find writes to a
// cache, so it is not safe for concurrent use.
type KeyIndex struct {
	keys    []*Vector
	columns []keyColumn
	// pairIndexes[i] numbers the pairs (ID over columns 0..i, ID in column i+1).
	pairIndexes []hashIndex[int64]
	scratch     []int32
	// Linked lists for FindByFirst: the newest key with each ID in column 0, and each key's predecessor, or -1.
	newest, previous []int32
}

// NewKeyIndex returns an empty index over one or more columns of these types.
func NewKeyIndex(types ...Type) *KeyIndex {
	k := &KeyIndex{columns: make([]keyColumn, len(types)), pairIndexes: make([]hashIndex[int64], len(types)-1)}
	for _, t := range types {
		k.keys = append(k.keys, NewVector(t, 0))
	}
	return k
}

// Group numbers the distinct rows of columns, and returns each row's id.
func Group(columns ...*Vector) (*KeyIndex, []int32) {
	types := make([]Type, len(columns))
	for i, column := range columns {
		types[i] = column.typ
	}
	k := NewKeyIndex(types...)
	return k, k.Assign(columns, nil)
}

// Len returns the number of distinct keys.
func (k *KeyIndex) Len() int { return k.keys[0].Len() }

// Keys returns the key columns, with a row for each ID. The caller must not modify them. Assigning them to a new index
// rebuilds this one.
func (k *KeyIndex) Keys() []*Vector { return k.keys }

// Assign returns the id of each row, adding new keys. The columns must have
// the index's types, where STRING and SYMBOL count as one. It reuses buffer.
func (k *KeyIndex) Assign(columns []*Vector, buffer []int32) []int32 {
	ids := k.locate(columns, buffer, true)
	oldCount, total := k.Len(), k.countAssigned()
	if oldCount == total {
		return ids
	}
	newRows := make([]int32, 0, total-oldCount)
	for row := 0; oldCount < total; row++ {
		if int(ids[row]) == oldCount {
			newRows = append(newRows, int32(row))
			oldCount++
		}
	}
	for i, column := range columns {
		if err := k.keys[i].Append(column.Take(newRows)); err != nil {
			panic(fmt.Errorf("key column %d: %w", i, err))
		}
	}
	return ids
}

// Find is Assign without adding: an unknown key gives -1.
func (k *KeyIndex) Find(columns []*Vector, buffer []int32) []int32 {
	return k.locate(columns, buffer, false)
}

// FindByFirst returns, unordered, the keys whose first column is in firstKeys.
func (k *KeyIndex) FindByFirst(firstKeys *Vector) (found []int32) {
	lookupIDs := func(v *Vector) []int32 {
		ids := make([]int32, v.Len())
		k.columns[0].locateAll(v, ids, false)
		return ids
	}
	for _, id := range lookupIDs(k.keys[0].Part(len(k.previous), k.Len())) {
		if int(id) == len(k.newest) {
			k.newest = append(k.newest, -1)
		}
		k.previous, k.newest[id] = append(k.previous, k.newest[id]), int32(len(k.previous))
	}
	for _, id := range slices.Compact(slices.Sorted(slices.Values(lookupIDs(firstKeys)))) {
		if id >= 0 {
			for key := k.newest[id]; key >= 0; key = k.previous[key] {
				found = append(found, key)
			}
		}
	}
	return found
}

func (k *KeyIndex) countAssigned() int {
	if n := len(k.pairIndexes); n > 0 {
		return len(k.pairIndexes[n-1].keys)
	}
	return len(k.columns[0].numbers.keys) + len(k.columns[0].texts.keys)
}

func (k *KeyIndex) locate(columns []*Vector, buffer []int32, add bool) []int32 {
	n := columns[0].Len()
	ids := slices.Grow(buffer[:0], n)[:n]
	k.columns[0].locateAll(columns[0], ids, add)
	for j := range k.pairIndexes {
		k.scratch = slices.Grow(k.scratch[:0], n)[:n]
		k.columns[j+1].locateAll(columns[j+1], k.scratch, add)
		if add && n >= batchSize {
			locatePairs(&k.pairIndexes[j], ids, k.scratch)
			continue
		}
		for i, next := range k.scratch {
			if ids[i]|next < 0 {
				ids[i] = -1
				continue
			}
			pair := int64(ids[i])<<32 | int64(next)
			ids[i] = k.pairIndexes[j].locate(pair, hashLong(pair), add)
		}
	}
	return ids
}
