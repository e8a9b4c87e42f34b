package query

import (
	"slices"
	"sync"

	"github.com/dosh-db/dosh/runtime/query/metric"
	"github.com/dosh-db/dosh/runtime/value"
)

// columnAssembler assembles one column from chunks that goroutines compute. Chunks of the first one's type are copied
// to their destination while they are still in the CPU cache.
type columnAssembler struct {
	once   sync.Once
	column *value.Vector
	chunks []*value.Vector
	// hasMixedTypes is set if any chunk is not in column. mu guards it.
	hasMixedTypes bool
	mu            sync.Mutex
}

func (s *columnAssembler) addChunk(chunkIndex int, v *value.Vector, offset, rowCount int) {
	s.once.Do(func() {
		if storage := v.Type().Storage(); storage != value.StoreSymbol && storage != value.StoreValue {
			s.column = value.Zeros(v.Type(), rowCount)
		}
	})
	if s.column == nil || s.column.Type() != v.Type() {
		s.mu.Lock()
		s.chunks[chunkIndex], s.hasMixedTypes = v, true
		s.mu.Unlock()
		return
	}
	switch v.Type().Storage() {
	case value.StoreInt8:
		s.chunks[chunkIndex] = copyInto[int8](s.column, v, offset)
	case value.StoreInt32:
		s.chunks[chunkIndex] = copyInto[int32](s.column, v, offset)
	case value.StoreInt64:
		s.chunks[chunkIndex] = copyInto[int64](s.column, v, offset)
	case value.StoreFloat64:
		s.chunks[chunkIndex] = copyInto[float64](s.column, v, offset)
	case value.StoreString:
		s.chunks[chunkIndex] = copyInto[string](s.column, v, offset)
	default:
		s.chunks[chunkIndex] = copyInto[value.Wide](s.column, v, offset)
	}
}

func copyInto[T value.Elem](column, v *value.Vector, offset int) *value.Vector {
	destination := slices.Clip(value.Data[T](column)[offset : offset+v.Len()])
	copy(destination, value.Data[T](v))
	return value.Of(v.Type(), destination)
}

func (s *columnAssembler) finish() (*value.Vector, error) {
	if s.hasMixedTypes {
		return metric.Concat(s.chunks)
	}
	return s.column, nil
}
