package value

import (
	"sync"
	"sync/atomic"
	"unsafe"
)

// Symbols is the dictionary of SYMBOL vectors. It only grows, so a code keeps
// its meaning and any number of vectors and goroutines can share it. Code 0 is NULL.
type Symbols struct {
	mu    sync.Mutex
	index hashIndex[string]
	// Readers take no lock. first is stored before count, so the array that
	// they find after reading count holds at least that many names.
	first atomic.Pointer[string]
	count atomic.Int32
}

// NewSymbols returns a dictionary that holds only NULL.
func NewSymbols() *Symbols {
	s := &Symbols{}
	s.intern("")
	return s
}

// OfCodes returns a SYMBOL vector, and takes ownership of the slice.
func OfCodes(symbols *Symbols, codes []int32) *Vector {
	v := Of(Symbol, codes)
	v.symbols = symbols
	return v
}

// Names returns the names, indexed by code. The caller must not modify them.
func (s *Symbols) Names() []string {
	count := s.count.Load()
	return unsafe.Slice(s.first.Load(), count)
}

// Name returns the name of a code.
func (s *Symbols) Name(code int32) string { return s.Names()[code] }

// Len returns the number of codes, that of NULL included.
func (s *Symbols) Len() int { return int(s.count.Load()) }

func (s *Symbols) intern(name string) int32 {
	code := s.index.locate(name, hashString(name), true)
	if code == s.count.Load() {
		s.first.Store(&s.index.keys[0])
		s.count.Store(code + 1)
	}
	return code
}

// Code returns the code of a name, adding it if new.
func (s *Symbols) Code(name string) int32 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.intern(name)
}

// Find returns the code of a name, or -1.
func (s *Symbols) Find(name string) int32 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.index.find(name, hashString(name))
}

// Codes returns the code of each name, adding the new ones.
func (s *Symbols) Codes(names []string) []int32 {
	s.mu.Lock()
	defer s.mu.Unlock()
	codes := make([]int32, len(names))
	for i, name := range names {
		codes[i] = s.intern(name)
	}
	return codes
}

// Recode returns a vector of any text type as a SYMBOL vector of this dictionary.
func (s *Symbols) Recode(v *Vector) *Vector {
	if v.symbols == s {
		return v
	}
	if v.symbols == nil || v.Len() < v.symbols.Len() {
		return OfCodes(s, s.Codes(v.Strings()))
	}
	var memo codeMemo
	return OfCodes(s, memo.translate(v, make([]int32, v.Len()), s.Code))
}

// codeMemo caches a number for each code of one dictionary, which turns a hash lookup for each row into an array read.
type codeMemo struct {
	symbols      *Symbols
	numbers      []int32 // the number plus one; 0 if not cached
	prefetchSink byte    // keeps the compiler from eliminating the prefetching reads
}

// maxCachedCodes is about the number of codes that fit in a core's cache.
const maxCachedCodes = 1 << 16

// translate fills out with number(name) for each element of a SYMBOL vector. Negative numbers are not cached.
func (m *codeMemo) translate(v *Vector, out []int32, number func(string) int32) []int32 {
	names := v.symbols.Names()
	if m.symbols != v.symbols {
		m.symbols, m.numbers = v.symbols, m.numbers[:0]
	}
	if grow := len(names) - len(m.numbers); grow > 0 {
		m.numbers = append(m.numbers, make([]int32, grow)...)
	}
	known, codes := m.numbers, Data[int32](v)
	out = out[:len(codes)]
	if len(known) > maxCachedCodes && len(codes) >= minBatchSize {
		// Prefetch: the cache misses of a branch-free loop overlap, as do those for the uncached names.
		for i, code := range codes {
			out[i] = known[code]
		}
		for i, code := range codes {
			if out[i] == 0 && names[code] != "" {
				m.prefetchSink += names[code][0]
			}
		}
	}
	for i, code := range codes {
		n := known[code]
		if n == 0 {
			n = number(names[code]) + 1
			known[code] = n
		}
		out[i] = n - 1
	}
	return out
}
