package memory

import (
	"fmt"
	"math"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// readRlimits returns RLIMIT_AS and RLIMIT_DATA, where they are set.
func readRlimits() (limits []rlimit) {
	for _, resource := range []int{unix.RLIMIT_AS, unix.RLIMIT_DATA} {
		var limit unix.Rlimit
		if unix.Getrlimit(resource, &limit) == nil && limit.Cur < math.MaxInt64 {
			limits = append(limits, rlimit{int64(limit.Cur), readMappedBytes(resource)})
		}
	}
	return limits
}

// readMappedBytes returns how much of a resource is in use outside the Go heap.
// The Go runtime and libc reserve over 1 GB of address space at start-up.
func readMappedBytes(resource int) int64 {
	var totalPages, dataPages, skipped int64
	statm, _ := os.ReadFile("/proc/self/statm") // without /proc the counts stay 0
	_, _ = fmt.Sscan(string(statm), &totalPages, &skipped, &skipped, &skipped, &skipped, &dataPages)
	pages := totalPages
	if resource == unix.RLIMIT_DATA {
		pages = dataPages
	}
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return max(pages*int64(os.Getpagesize())-int64(stats.HeapSys), 0)
}
