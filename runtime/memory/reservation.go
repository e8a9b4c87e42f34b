package memory

import (
	"maps"
	"runtime"
	"runtime/metrics"
	"sync"
	"time"
)

const (
	// grantLifetime is how long a granted request counts against other threads' requests. By then its allocation is
	// included in the heap size.
	grantLifetime = 500 * time.Millisecond
	// A request below 1/trackedFraction of the limit is too small to be tracked.
	trackedFraction = 64
)

type grant struct {
	bytes   int64
	expires time.Time
}

// grants holds the latest large request of each Reservation. Like the heap, it belongs to the process.
var grants = struct {
	sync.Mutex
	byID   map[uint64]grant
	lastID uint64
}{byID: map[uint64]grant{}}

// Reservation checks the allocations of one goroutine. The zero value is ready for use.
type Reservation struct{ id uint64 }

// Request reports whether an allocation of bytes fits under limit, and returns the heap size. It waits for other
// goroutines' recent grants to expire, so that two cannot reserve the same free memory.
func (r *Reservation) Request(bytes, limit int64) (used int64, fits bool) {
	for {
		used, fits = CheckHeap(bytes, limit)
		if !fits || limit == 0 || bytes < limit/trackedFraction || r.tryGrant(bytes, limit) {
			return used, fits
		}
		time.Sleep(grantLifetime / 10)
	}
}

func (r *Reservation) tryGrant(bytes, limit int64) bool {
	grants.Lock()
	defer grants.Unlock()
	now := time.Now()
	maps.DeleteFunc(grants.byID, func(id uint64, g grant) bool { return id == r.id || now.After(g.expires) })
	var pending int64
	for _, g := range grants.byID {
		pending += g.bytes
	}
	if pending > 0 && readHeapBytes()+pending+bytes > limit {
		return false
	}
	grants.lastID++
	r.id = grants.lastID
	grants.byID[r.id] = grant{bytes, now.Add(grantLifetime)}
	return true
}

// CheckHeap reports whether an allocation of bytes fits under limit, and returns the heap size. It runs the garbage
// collector before it reports false. A limit of 0 means no limit.
func CheckHeap(bytes, limit int64) (used int64, fits bool) {
	if limit == 0 {
		return 0, true
	}
	if used = readHeapBytes(); used > limit-bytes && bytes <= limit {
		runtime.GC()
		used = readHeapBytes()
	}
	return used, used <= limit-bytes
}

func readHeapBytes() int64 {
	sample := [1]metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample[:])
	return int64(sample[0].Value.Uint64())
}
