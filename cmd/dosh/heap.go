package main

import (
	"fmt"
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"

	"github.com/dustin/go-humanize"

	"github.com/dosh-db/dosh/runtime/memory"
)

const (
	// minHeapTarget is the approximate heap size below which no collection starts. With Go's default, a script that
	// allocates temporary vectors triggers one after every few.
	minHeapTarget = 64 << 20
	// goMinHeapTarget is Go's minimum at GOGC=100. It scales with GOGC.
	goMinHeapTarget = 4 << 20
)

// minMemoryLimit is above the heap that an idle runtime with a data directory holds.
const minMemoryLimit = 32 << 20

// byteSize is the value of --memory-limit.
type byteSize int64

func (s *byteSize) UnmarshalText(text []byte) error {
	bytes, err := humanize.ParseBytes(string(text))
	if err != nil || bytes < minMemoryLimit || bytes > math.MaxInt64/2 {
		return fmt.Errorf("expected a size of at least 32MiB, such as 512MiB or 4GB, but got %q", text)
	}
	*s = byteSize(bytes)
	return nil
}

// resolveMemoryLimit returns --memory-limit or its default. Unless GOMEMLIMIT is set, it also gives
// the collector a soft limit just above that, since garbage could otherwise double the heap.
func (c *cli) resolveMemoryLimit() int64 {
	limit := int64(c.MemoryLimit)
	if limit == 0 {
		limit = memory.DefaultLimit()
	}
	if limit > 0 && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(limit + limit/6)
	}
	return limit
}

// raiseMinHeapTarget applies minHeapTarget, unless the environment configures the collector.
func raiseMinHeapTarget() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		adjustGCPercent(0, 0)
	}
}

// computeGCPercent returns the GOGC value for a heap of liveBytes.
func computeGCPercent(liveBytes uint64) int {
	return 100 * max(1, int(minHeapTarget/max(liveBytes, goMinHeapTarget))-1)
}

// adjustGCPercent sets GOGC, and runs again after the next collection.
func adjustGCPercent(liveBytes uint64, previous int) {
	percent := computeGCPercent(liveBytes)
	if percent != previous {
		debug.SetGCPercent(percent)
	}
	runtime.AddCleanup(new(*byte), func(previous int) {
		sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(sample)
		adjustGCPercent(sample[0].Value.Uint64(), previous)
	}, percent)
}
