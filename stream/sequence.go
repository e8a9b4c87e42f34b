package stream

import (
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/stream/table"
)

// WriteSequenced calls write with the writer offset that deduplicates th's next append to the table, or with nil if it needs none.
func (t *Table) WriteSequenced(th *interp.Thread, write func(offsets []table.WriterOffset) error) error {
	sequencer := th.Sequencer()
	if sequencer == nil || t.Stored.Spec().Volatile {
		return write(nil)
	}
	return sequencer.Sequence(t.Stored, func(writer string, number int64) error {
		return write([]table.WriterOffset{{Writer: writer, Step: number}})
	})
}
