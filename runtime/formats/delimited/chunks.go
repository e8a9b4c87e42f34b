package delimited

import (
	"context"
	"errors"
	"io"

	"github.com/dosh-db/dosh/runtime/value"
)

// Chunk is a range of complete rows of a ValidatedInput.
type Chunk struct {
	input        *ValidatedInput
	offset, size int64
	line         int // lines before it
}

// Chunks splits the input into chunks of about size bytes, each of which can be read independently.
func (s *ValidatedInput) Chunks(size int64) []Chunk {
	var chunks []Chunk
	boundaries := s.reader.boundaries
	for start, i := 0, 1; i < len(boundaries); i++ {
		if i == len(boundaries)-1 || boundaries[i+1].offset-boundaries[start].offset > size {
			chunks = append(chunks, Chunk{s, boundaries[start].offset, boundaries[i].offset - boundaries[start].offset, boundaries[start].line})
			start = i
		}
	}
	return chunks
}

// blockBoundary is a position between two blocks.
type blockBoundary struct {
	offset int64
	line   int
}

// Read returns the chunk's rows.
func (c Chunk) Read(ctx context.Context) (*value.Table, error) {
	in, err := c.input.open()
	if err != nil {
		return nil, err
	}
	defer in.Close()
	if seeker, ok := in.(io.Seeker); ok {
		_, err = seeker.Seek(c.offset, io.SeekCurrent)
	} else {
		_, err = io.CopyN(io.Discard, in, c.offset)
	}
	if err != nil {
		return nil, errors.Join(errChanged, err)
	}
	r := c.input.reader.cloneWithInput(io.LimitReader(in, c.size))
	r.splitter.dialect, r.line = r.dialect, c.line
	rows, _, err := r.readRange(ctx, c.size+1)
	if err == nil && r.splitter.bytesRead != c.size {
		return nil, errChanged
	}
	return rows, err
}
