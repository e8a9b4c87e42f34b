package classic

import (
	"errors"
	"fmt"

	"github.com/dosh-db/dosh/runtime/value"
)

const (
	// EnvelopeColumnCount is the number of leading columns of a heterogeneous stream: the time, the message kind and the message.
	EnvelopeColumnCount = 3
	// messageVersion is stored at the start of each message, before the cell count and the cells.
	messageVersion = 1
)

// CheckEnvelope returns an error unless s is the schema of a heterogeneous stream.
func CheckEnvelope(s value.Schema) error {
	if len(s.Types) < EnvelopeColumnCount || !s.Types[0].IsTemporal() || !s.Types[1].IsText() || s.Types[2] != value.Blob {
		return fmt.Errorf("a heterogeneous stream starts with a time, a SYMBOL or STRING, and a BLOB; got %s", s)
	}
	return nil
}

// EncodeMessages encodes each row as a message.
func EncodeMessages(rows *value.Table) (*value.Vector, error) {
	blobs := make([]string, rows.Len())
	var e value.Encoder
	for row := range blobs {
		e.Reset()
		e.Int(messageVersion)
		e.Int(len(rows.Columns()))
		for _, column := range rows.Columns() {
			e.Value(column.At(row))
		}
		if e.Err() != nil {
			return nil, e.Err()
		}
		blobs[row] = string(e.Bytes())
	}
	return value.Of(value.Blob, blobs), nil
}

// decodeMessage appends a message to target, which is invalid after an error.
func decodeMessage(blob string, target *value.Table) error {
	d := value.NewDecoder([]byte(blob))
	if d.Int() != messageVersion {
		return errors.New("it was not written by replay")
	}
	if cellCount := d.Int(); cellCount != len(target.Columns()) {
		return fmt.Errorf("it has %d columns, but its table in msgSchema has %d", cellCount, len(target.Columns()))
	}
	for i, column := range target.Columns() {
		if err := column.Push(d.Value()); err != nil {
			return fmt.Errorf("column %s: %w", target.Names()[i], err)
		}
	}
	return d.Err()
}
