package database

import "github.com/dosh-db/dosh/runtime/value"

// tableEdit is one write to a table, and the content of one record.
type tableEdit struct {
	// isSnapshot is set if the edit applies to an empty table, and so needs no earlier record.
	isSnapshot    bool
	def           *Definition // nil if unchanged
	writerOffsets map[string]int64
	partitions    []partitionEdit
}

// partitionEdit appends rows to a partition's write buffer. With replace, it first clears the buffer and sets the files.
type partitionEdit struct {
	key     partitionKey
	replace bool
	files   []*dataFile
	rows    *value.Table
}

func (e tableEdit) encode() ([]byte, error) {
	out := newEncoder()
	out.Bool(e.isSnapshot)
	if out.Bool(e.def != nil); e.def != nil {
		e.def.encode(out)
	}
	out.Int(len(e.writerOffsets))
	for writer, step := range e.writerOffsets {
		out.Text(writer)
		out.Long(step)
	}
	out.Int(len(e.partitions))
	for _, edit := range e.partitions {
		for _, x := range edit.key {
			out.Value(x)
		}
		out.Bool(edit.replace)
		out.Int(len(edit.files))
		for _, f := range edit.files {
			f.encode(out)
		}
		if out.Bool(edit.rows.Len() > 0); edit.rows.Len() > 0 {
			encodeRows(out, edit.rows)
		}
	}
	return out.Bytes(), out.Err()
}

// decodeEdit decodes an edit of a table whose definition is def, which is nil before the first record.
func decodeEdit(d *value.Decoder, def *Definition, levels []Level) tableEdit {
	e := tableEdit{isSnapshot: d.Bool(), writerOffsets: map[string]int64{}}
	if d.Bool() {
		e.def = decodeDefinition(d, levels)
	}
	if !d.Require(e.isSnapshot == (def == nil) && (e.def != nil || def != nil), "the order of records") {
		return e
	}
	if e.def != nil {
		def = e.def
	}
	for range d.Count(1) {
		writer := d.Text()
		e.writerOffsets[writer] = d.Long()
	}
	for n := d.Count(1); n > 0 && d.Err() == nil; n-- {
		edit := partitionEdit{key: make(partitionKey, len(def.partitionIndexes)), rows: value.TableOf(nil, nil)}
		for i := range edit.key {
			edit.key[i] = d.Value()
		}
		edit.replace, edit.files = d.Bool(), make([]*dataFile, d.Count(1))
		for i := range edit.files {
			edit.files[i] = decodeFile(d)
		}
		if d.Bool() {
			edit.rows = decodeRows(d, def.Schema)
		}
		e.partitions = append(e.partitions, edit)
	}
	return e
}

func encodeRows(e *value.Encoder, rows *value.Table) {
	for _, column := range rows.Columns() {
		e.Vector(column)
	}
}

func decodeRows(d *value.Decoder, schema value.Schema) *value.Table {
	columns := make([]*value.Vector, len(schema.Types))
	for i, t := range schema.Types {
		columns[i] = d.Vector()
		d.Require(columns[i].Type() == t && columns[i].Len() == columns[0].Len(), "a column of rows")
	}
	return value.TableOf(schema.Names, columns)
}
