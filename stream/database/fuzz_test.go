package database

import (
	"testing"

	"github.com/dosh-db/dosh/runtime/value"
)

// FuzzRecords checks that any input is either rejected or decodes to a table whose partitions can be listed.
func FuzzRecords(f *testing.F) {
	level, _ := NewLevel(Range, value.Of(value.Int, []int32{0, 5, 10}))
	db := InMemory([]Level{level})
	rows := value.TableOf([]string{"k"}, []*value.Vector{value.Of(value.Int, []int32{1, 7})})
	def, _ := Definition{Schema: rows.Schema(), PartitionBy: []string{"k"}}.resolve(db.Levels())
	edits, _ := def.splitRows(db.Levels(), rows)
	edits[0].replace, edits[0].files = true, []*dataFile{{id: 1, rowCount: 2, bounds: computeBounds(rows, []int{0})}}
	first, _ := tableEdit{isSnapshot: true, def: def, writerOffsets: map[string]int64{"g": 3}, partitions: edits}.encode()
	f.Add(first)
	f.Add(db.encodeRecord(db.Levels(), nil).Value)
	f.Fuzz(func(_ *testing.T, data []byte) {
		d := value.NewDecoder(data)
		d.Int()
		db.set.decodeDatabase("db", d)

		d = value.NewDecoder(data)
		d.Int()
		if e := decodeEdit(d, nil, db.Levels()); d.Err() == nil {
			t := db.newTable(1, "t")
			t.state.applyEdit(e, nil)
			t.state.listKeys(includeAll)
		}
	})
}
