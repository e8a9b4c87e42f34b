package state

import "github.com/dosh-db/dosh/runtime/value"

// minEntryBytes is the encoded size of an entry with no name, signature or data.
const minEntryBytes = 4

// WriteEntries writes the number of entries, then each entry. The field order is stored.
func WriteEntries(e *value.Encoder, entries []Entry) {
	e.Int(len(entries))
	for _, entry := range entries {
		e.Text(entry.Name)
		e.Text(entry.Signature)
		e.Bool(entry.Auxiliary)
		value.EncodeSlice(e, entry.Data)
	}
}

// ReadEntries reads what WriteEntries wrote. The entries' Data aliases the input of d, which records any error.
func ReadEntries(d *value.Decoder) []Entry {
	entries := make([]Entry, d.Count(minEntryBytes))
	for i := range entries {
		entries[i] = Entry{Name: d.Text(), Signature: d.Text(), Auxiliary: d.Bool(), Data: d.View()}
	}
	return entries
}
