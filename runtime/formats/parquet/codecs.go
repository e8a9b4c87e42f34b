package parquet

import (
	"bytes"
	"fmt"
	"io"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/parquet-go/parquet-go/compress"
)

// parquet-java writes zero bytes for the values of a v2 page of nulls. The library
// passes them to the codec, and its Snappy and gzip codecs reject them. These
// replacements must limit the output to the page size, len(dst), themselves: the
// library does so only for its own codecs.

type snappyCodec struct{ compress.Codec }

func (c snappyCodec) Decode(dst, src []byte) ([]byte, error) {
	if len(src) == 0 {
		return dst[:0], nil
	}
	size, err := snappy.DecodedLen(src)
	if err != nil {
		return nil, err
	}
	if size > len(dst) {
		return nil, fmt.Errorf("the Snappy data exceeds the page size %d", len(dst))
	}
	return c.Codec.Decode(dst, src)
}

type gzipCodec struct{ compress.Codec }

var gzipReaders = sync.Pool{New: func() any { return new(gzip.Reader) }}

func (gzipCodec) Decode(dst, src []byte) ([]byte, error) {
	if len(src) == 0 {
		return dst[:0], nil
	}
	r := gzipReaders.Get().(*gzip.Reader)
	defer gzipReaders.Put(r)
	if err := r.Reset(bytes.NewReader(src)); err != nil {
		return nil, err
	}
	// A v2 page's size includes its levels, so the data can be shorter than dst.
	// The library rejects a result that has the extra byte.
	out := bytes.NewBuffer(dst[:0])
	_, err := out.ReadFrom(io.LimitReader(r, int64(len(dst))+1))
	return out.Bytes(), err
}
