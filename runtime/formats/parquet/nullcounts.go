package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math/bits"

	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// For the fields of a nullable struct in a list, Arrow leaves null and empty lists
// out of num_nulls in a v2 page header. The library trusts that count and rejects
// the page, so it reads these columns from a copy with corrected headers.

var errInvalidPage = errors.New("the Parquet file is corrupt: a page does not match the sizes in its header")

// needsNullCounts reports whether the leaf has an optional ancestor inside its innermost list.
func (l leaf) needsNullCounts() bool {
	level := l.column.MaxDefinitionLevel()
	if l.column.Optional() {
		level--
	}
	return len(l.listLevels) > 0 && level > l.listLevels[len(l.listLevels)-1]
}

// reserveHeaderSpace records the sizes of the leaf's chunks, and doubles them in the
// metadata: they limit what the library reads, and a corrected header can be longer.
func (f *File) reserveHeaderSpace(l *leaf) {
	for _, group := range f.file.Metadata().RowGroups {
		chunk := &group.Columns[l.column.Index()].MetaData
		l.chunkSizes = append(l.chunkSizes, chunk.TotalCompressedSize)
		chunk.TotalCompressedSize *= 2
	}
}

// openPages returns the pages of a leaf in one row group.
func (f *File) openPages(l leaf, group int) (pq.Pages, error) {
	chunk := f.getChunk(l, group)
	if l.chunkSizes == nil {
		return chunk.Pages(), nil
	}
	metadata := &f.file.Metadata().RowGroups[group].Columns[l.column.Index()].MetaData
	offset := metadata.DataPageOffset
	if metadata.DictionaryPageOffset != 0 {
		offset = metadata.DictionaryPageOffset
	}
	data, err := io.ReadAll(io.NewSectionReader(f.file, offset, l.chunkSizes[group]))
	if err != nil {
		return nil, err
	}
	if data, err = correctNullCounts(data, l.column.MaxDefinitionLevel()); err != nil {
		return nil, err
	}
	return chunk.PagesFrom(offsetReader{bytes.NewReader(data), offset}), nil
}

// offsetReader presents data as the part of a file that starts at offset.
type offsetReader struct {
	data   io.ReaderAt
	offset int64
}

func (r offsetReader) ReadAt(p []byte, offset int64) (int, error) {
	return r.data.ReadAt(p, offset-r.offset)
}

// correctNullCounts returns a column chunk with num_nulls of each v2 page recounted from its definition levels.
func correctNullCounts(chunk []byte, maxLevel int) ([]byte, error) {
	var protocol thrift.CompactProtocol
	out := make([]byte, 0, len(chunk))
	for len(chunk) > 0 {
		var header format.PageHeader
		reader := protocol.NewReaderFromBytes(chunk)
		if err := thrift.NewDecoder(reader).Decode(&header); err != nil {
			return nil, err
		}
		encoded, rest := chunk[:reader.BytesRead()], chunk[reader.BytesRead():]
		if header.CompressedPageSize < 0 || int(header.CompressedPageSize) > len(rest) {
			return nil, errInvalidPage
		}
		body := rest[:header.CompressedPageSize]
		if v2 := &header.DataPageHeaderV2.V; header.DataPageHeaderV2.Valid {
			start, size := int(v2.RepetitionLevelsByteLength), int(v2.DefinitionLevelsByteLength)
			if start < 0 || size < 0 || start+size > len(body) {
				return nil, errInvalidPage
			}
			defined, err := countLevel(body[start:start+size], int(v2.NumValues), maxLevel)
			if err != nil {
				return nil, err
			}
			v2.NumNulls, v2.Statistics = v2.NumValues-int32(defined), format.Statistics{}
			if encoded, err = thrift.Marshal(&protocol, &header); err != nil {
				return nil, err
			}
		}
		out, chunk = append(append(out, encoded...), body...), rest[len(body):]
	}
	return out, nil
}

// countLevel counts maxLevel among the first n levels of a hybrid RLE and bit-packed stream. The library's exported
// decoder would allocate the unverified length of each run.
func countLevel(data []byte, n, maxLevel int) (count int, _ error) {
	width := bits.Len(uint(maxLevel))
	for n > 0 {
		header, size := binary.Uvarint(data)
		if size <= 0 || size == len(data) {
			return 0, errInvalidPage
		}
		data = data[size:]
		length := int(min(header>>1, uint64(n)))
		if header&1 == 0 {
			if int(data[0]) == maxLevel {
				count += length
			}
			data, n = data[1:], n-length
			continue
		}
		// The length of a bit-packed run is in groups of 8 levels, each of width bytes.
		for ; length > 0 && n > 0; length-- {
			var group [8]byte
			if len(data) == 0 {
				return 0, errInvalidPage
			}
			data = data[copy(group[:width], data):]
			for i, packed := 0, binary.LittleEndian.Uint64(group[:]); i < 8 && n > 0; i, n = i+1, n-1 {
				if int(packed>>(i*width)&(1<<width-1)) == maxLevel {
					count++
				}
			}
		}
	}
	return count, nil
}
