package value

import (
	"errors"
	"fmt"
	"slices"
	"sync"
)

// Key describes the unique key of a keyed table.
type Key struct {
	Columns []string
	// Time, if set, names a column: a row with an earlier time than the stored one is ignored.
	Time string
	// Indexed records that the script asked for an indexed table.
	Indexed bool
}

// tableKey keeps the invariant that a key's id is its row.
type tableKey struct {
	Key
	columnIndexes []int
	timeIndex     int
	// mu guards index, whose cache readers share. A view's index may also contain later rows.
	mu    *sync.Mutex
	index *KeyIndex
}

func (k *tableKey) clone() *tableKey {
	if k == nil {
		return nil
	}
	return new(*k)
}

// Key returns the table's key, if it has one.
func (t *Table) Key() (Key, bool) {
	if t.key == nil {
		return Key{}, false
	}
	return t.key.Key, true
}

func newTableKey(schema Schema, key Key) (*tableKey, error) {
	if len(key.Columns) == 0 {
		return nil, errors.New("a keyed table needs at least one key column")
	}
	indexes, err := schema.Indexes(key.Columns...)
	if err != nil {
		return nil, err
	}
	k := &tableKey{Key: key, columnIndexes: indexes, timeIndex: -1, mu: &sync.Mutex{}}
	if key.Time != "" {
		if k.timeIndex = schema.Index(key.Time); k.timeIndex < 0 {
			return nil, NoColumn(schema.Names, key.Time)
		}
	}
	types := make([]Type, len(indexes))
	for i, column := range indexes {
		types[i] = schema.Types[column]
	}
	k.index = NewKeyIndex(types...)
	return k, nil
}

// Keyed returns a keyed table to which t's rows have been appended.
func (t *Table) Keyed(key Key) (*Table, error) {
	out := t.Map((*Vector).Empty)
	var err error
	if out.key, err = newTableKey(t.Schema(), key); err != nil {
		return nil, err
	}
	return out, out.upsert(t)
}

// inheritKey copies the key of old to t, and reuses its index if the key columns are unchanged.
func (t *Table) inheritKey(old *Table) error {
	key, err := newTableKey(t.Schema(), old.key.Key)
	if err != nil {
		return fmt.Errorf("a keyed table must keep its key columns: %w", err)
	}
	if columns := t.Pick(key.columnIndexes); slices.Equal(columns, old.Pick(old.key.columnIndexes)) {
		key.mu, key.index = old.key.mu, old.key.index
	} else if key.index.Assign(columns, nil); key.index.Len() != t.Len() {
		return errors.New("two rows of a keyed table would have the same key")
	}
	t.key = key
	return nil
}

// RowsWithFirstKey returns, unordered, the rows of a keyed table whose first key column is in firstKeys, which must have its type.
func (t *Table) RowsWithFirstKey(firstKeys *Vector) []int32 {
	t.key.mu.Lock()
	defer t.key.mu.Unlock()
	rows := t.key.index.FindByFirst(firstKeys)
	if t.key.index.Len() > t.Len() {
		rows = slices.DeleteFunc(slices.Clone(rows), func(row int32) bool { return int(row) >= t.Len() })
	}
	return rows
}

// FindRows returns the row of each key, or -1. The table must be keyed, and the
// columns must have its key columns' types.
func (t *Table) FindRows(keys []*Vector) []int32 {
	t.key.mu.Lock()
	defer t.key.mu.Unlock()
	rows := t.key.index.Find(keys, nil)
	if rowCount := t.Len(); t.key.index.Len() > rowCount {
		for i, row := range rows {
			if int(row) >= rowCount {
				rows[i] = -1
			}
		}
	}
	return rows
}

func (k *tableKey) assignRows(keys []*Vector) []int32 {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.index.Assign(keys, nil)
}

func (t *Table) upsert(rows *Table) error {
	ids := t.key.assignRows(rows.Pick(t.key.columnIndexes))
	for _, column := range t.columns {
		column.Resize(t.key.index.Len())
	}
	if t.key.timeIndex >= 0 {
		rows, ids = t.dropStaleRows(rows, ids)
	}
	for i, column := range t.columns {
		if err := column.Scatter(ids, rows.columns[i]); err != nil {
			return err
		}
	}
	return nil
}

// dropStaleRows removes the rows that are older than the one stored for their key.
func (t *Table) dropStaleRows(rows *Table, ids []int32) (*Table, []int32) {
	stored := t.columns[t.key.timeIndex]
	latest := make(map[int32]int64)
	var keptRows, keptIDs []int32
	for row, timestamp := range rows.columns[t.key.timeIndex].Longs() {
		id := ids[row]
		newest, seen := latest[id]
		if !seen {
			newest = stored.At(int(id)).Long()
		}
		if timestamp >= newest {
			latest[id] = timestamp
			keptRows, keptIDs = append(keptRows, int32(row)), append(keptIDs, id)
		}
	}
	return rows.Take(keptRows), keptIDs
}
