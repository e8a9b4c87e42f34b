package kafka

import (
	"context"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/dosh-db/dosh/runtime/value"
)

const (
	// batchOverheadBytes bounds what a record batch of one message adds to its key and value.
	batchOverheadBytes = 84
	// maxScalarBytes bounds the text of a cell that is not a string, with its quotes and separators.
	maxScalarBytes = 400
	// maxEscapeBytes is the longest escape of one byte: \u0000.
	maxEscapeBytes = 6
)

// ValidateRows fails unless each row can be encoded as a message that the topic accepts.
func (s *sink) ValidateRows(ctx context.Context, rows *value.Table) error {
	if s.needsKey && s.KeyColumn == "" {
		return fmt.Errorf("topic %s has cleanup.policy=compact, which rejects messages without a key; set keyColumn", s.Topic)
	}
	// WriteStep encodes the rows too, so only those that may be too large or not UTF-8 are encoded here.
	if s.encoder.maxMessageBytes(rows)+batchOverheadBytes <= s.maxBatchBytes && !slices.ContainsFunc(rows.Columns(), hasInvalidUTF8) {
		return nil
	}
	for start := 0; start < rows.Len(); start += maxEncodeRows {
		messages, err := s.encoder.encodeRows(ctx, rows.Slice(start, min(start+maxEncodeRows, rows.Len())))
		if err != nil {
			return err
		}
		for i := range messages {
			if size := len(messages[i].Key) + len(messages[i].Value) + batchOverheadBytes; size > s.maxBatchBytes {
				return fmt.Errorf("a row needs %d bytes, but max.message.bytes of topic %s is %d", size, s.Topic, s.maxBatchBytes)
			}
		}
	}
	return nil
}

// maxMessageBytes returns an upper bound on the key and value of any one row.
func (e *encoder) maxMessageBytes(rows *value.Table) (total int) {
	for i, column := range rows.Columns() {
		cellBytes := maxScalarBytes + maxVariableBytes(column)
		if i == e.keyIndex {
			cellBytes *= 2
		}
		total += cellBytes + maxEscapeBytes*len(rows.Names()[i]) + len(e.Delimiter)
	}
	return total
}

// maxVariableBytes bounds the encoded length of a column's longest string or array.
func maxVariableBytes(column *value.Vector) (longest int) {
	switch {
	case column.Type().IsArray():
		for i := range column.Len() {
			longest = max(longest, maxScalarBytes*column.At(i).Len())
		}
	case column.Type().IsText(), column.Type() == value.Blob:
		for i := range column.Len() {
			longest = max(longest, maxEscapeBytes*len(column.At(i).Text()))
		}
	}
	return longest
}

// hasInvalidUTF8 reports whether a column has text that JSON cannot hold.
func hasInvalidUTF8(column *value.Vector) bool {
	if !column.Type().Elem().IsText() {
		return false
	}
	for i := range column.Len() {
		if x := column.At(i); !utf8.ValidString(x.Text()) || x.Vector() != nil && hasInvalidUTF8(x.Vector()) {
			return true
		}
	}
	return false
}
