package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/value"
)

// keyTable assigns each key a group id, by which an engine indexes its state. Without key columns every row is in group 0.
type keyTable struct {
	schema  value.Schema
	columns []int
	index   *value.KeyIndex
	// An entry of the index is its own group until a key is deleted. From then on groupOf and entryOf translate, and
	// new keys reuse the free groups.
	groupOf, entryOf, free []int32

	keyColumns []*value.Vector
	ids        []int32
}

// readKeyTable returns the table for the columns of input that an argument names.
func readKeyTable(b *builder, name string, input value.Schema) *keyTable {
	k := newKeyTable(input, b.readColumns(name, input))
	for i, t := range k.schema.Types {
		b.require(t.Storage() != value.StoreValue, name, "column %s is %s, which cannot be a key", k.schema.Names[i], t)
	}
	return k
}

func newKeyTable(input value.Schema, columns []int) *keyTable {
	k := &keyTable{schema: selectColumns(input, columns), columns: columns, keyColumns: make([]*value.Vector, len(columns))}
	if len(columns) > 0 {
		k.index = value.NewKeyIndex(k.schema.Types...)
	}
	return k
}

// keyCount returns the number of keys.
func (k *keyTable) keyCount() int { return k.groupCount() - len(k.free) }

// groupCount returns an exclusive upper bound of the group ids.
func (k *keyTable) groupCount() int {
	switch {
	case k.index == nil:
		return 1
	case k.entryOf != nil:
		return len(k.entryOf)
	default:
		return k.index.Len()
	}
}

// assignGroups returns the group of each row, valid until the next call.
func (k *keyTable) assignGroups(rows *value.Table) kernel.Groups {
	if k.index == nil {
		return kernel.Single()
	}
	for i, index := range k.columns {
		k.keyColumns[i] = rows.Columns()[index]
	}
	k.ids = k.index.Assign(k.keyColumns, k.ids)
	clear(k.keyColumns)
	if k.entryOf != nil {
		k.translateEntries()
	}
	return kernel.Groups{IDs: k.ids, Count: k.groupCount()}
}

// assignRowIDs is assignGroups for a caller that needs an id for each row even without keys.
func (k *keyTable) assignRowIDs(rows *value.Table) []int32 {
	if k.index != nil {
		return k.assignGroups(rows).IDs
	}
	if len(k.ids) < rows.Len() {
		k.ids = make([]int32, rows.Len())
	}
	return k.ids[:rows.Len()]
}

// findGroups returns the groups of those keys that are in the table.
func (k *keyTable) findGroups(keys []*value.Vector) []int32 {
	ids := slices.DeleteFunc(k.index.Find(keys, nil), func(id int32) bool { return id < 0 })
	if k.entryOf != nil {
		return takeIDs(k.groupOf, ids)
	}
	return ids
}

func (k *keyTable) translateEntries() {
	for entry := len(k.groupOf); entry < k.index.Len(); entry++ {
		group := int32(len(k.entryOf))
		if last := len(k.free) - 1; last >= 0 {
			group, k.free = k.free[last], k.free[:last]
		} else {
			k.entryOf = append(k.entryOf, 0)
		}
		k.groupOf, k.entryOf[group] = append(k.groupOf, group), int32(entry)
	}
	for i, entry := range k.ids {
		k.ids[i] = k.groupOf[entry]
	}
}

// listGroups returns the group of each key, oldest first. The result is read-only.
func (k *keyTable) listGroups() []int32 {
	if k.entryOf != nil {
		return k.groupOf
	}
	return value.RowRange(0, k.groupCount())
}

// takeKeys returns the key columns with a row for each listed group.
func (k *keyTable) takeKeys(groups []int32) []*value.Vector {
	if k.index == nil {
		return nil
	}
	entries := groups
	if k.entryOf != nil {
		entries = takeIDs(k.entryOf, groups)
	}
	columns := make([]*value.Vector, len(k.columns))
	for i, keys := range k.index.Keys() {
		columns[i] = keys.Take(entries)
	}
	return columns
}

// deleteKeys deletes keys. The caller must reset the state of their groups.
func (k *keyTable) deleteKeys(groups []int32) {
	if k.index == nil || len(groups) == 0 {
		return
	}
	isDeleted := make([]bool, k.groupCount())
	for _, group := range groups {
		isDeleted[group] = true
	}
	kept := slices.DeleteFunc(slices.Clone(k.listGroups()), func(group int32) bool { return isDeleted[group] })
	k.rebuildIndex(k.takeKeys(kept), kept, append(k.free, groups...))
}

func (k *keyTable) rebuildIndex(keys []*value.Vector, groupOf, free []int32) {
	k.index = value.NewKeyIndex(k.schema.Types...)
	k.index.Assign(keys, nil)
	k.groupOf, k.entryOf, k.free = groupOf, nil, free
	if n := len(groupOf) + len(free); n > 0 {
		k.entryOf = make([]int32, n)
		for entry, group := range groupOf {
			k.entryOf[group] = int32(entry)
		}
	}
}

// nameSuffix returns the suffix that names the keys in an entry name.
func (k *keyTable) nameSuffix() string {
	if k.index == nil {
		return ""
	}
	return suffixKeys + strings.ToLower(strings.Join(k.schema.Names, ", "))
}

// signature must be in the signature of all state that is indexed by these groups.
func (k *keyTable) signature() string {
	return k.nameSuffix() + strings.ReplaceAll(fmt.Sprint(k.schema.Types), value.Symbol.String(), value.String.String())
}

// newCodec returns the codec of the keys. signature distinguishes the tables of one engine.
func (k *keyTable) newCodec(signature string) stateCodec {
	return stateCodec{name: entryKeys, signature: k.signature() + signature, isAuxiliary: true, save: k.save, load: k.load}
}

func (k *keyTable) save(e *value.Encoder) {
	if k.index == nil {
		return
	}
	for _, keys := range k.index.Keys() {
		if keys.Type() == value.Symbol {
			// Keys seldom repeat, so dictionary encoding would save nothing.
			keys = value.Of(value.String, keys.Strings())
		}
		e.Vector(keys)
	}
	value.EncodeSlice(e, k.groupOf)
	value.EncodeSlice(e, k.free)
}

func (k *keyTable) load(d *value.Decoder) {
	if k.index == nil {
		return
	}
	keys := make([]*value.Vector, len(k.columns))
	for i, t := range k.schema.Types {
		keys[i] = d.Vector()
		hasType := keys[i].Type() == t || t == value.Symbol && keys[i].Type() == value.String
		d.Require(hasType && keys[i].Len() == keys[0].Len(), "invalid key columns")
	}
	groupOf, free := value.DecodeSlice[int32](d), value.DecodeSlice[int32](d)
	all := slices.Concat(groupOf, free)
	if d.Require(allInRange(all, len(all)) && (len(all) == 0 || len(groupOf) == keys[0].Len()), "invalid key groups") {
		k.rebuildIndex(keys, groupOf, free)
	}
}
