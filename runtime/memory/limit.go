// Package memory determines how much memory the process may use, and checks allocations against a limit.
package memory

import (
	"github.com/KimMachineGun/automemlimit/memlimit"
	system "github.com/pbnjay/memory"
)

const (
	// addressSpaceMargin is reserved for later mappings: Badger's files, log segments and thread stacks.
	addressSpaceMargin = 256 << 20
	// minLimit lets small scripts run under an rlimit that is almost exhausted.
	minLimit = 32 << 20
)

// memoryBounds holds the memory bounds of the process, in bytes. Zero means no bound.
type memoryBounds struct {
	machine, cgroup int64
	rlimits         []rlimit
}

// rlimit is a bound on mapped memory, and how much of that is mapped outside the Go heap.
type rlimit struct{ bytes, mapped int64 }

// DefaultLimit returns the Go heap size that the machine's memory, the cgroup and the rlimits allow.
func DefaultLimit() int64 {
	cgroup, _ := memlimit.FromCgroup() // on any error no limit is known, and the result is 0
	return memoryBounds{int64(system.TotalMemory()), int64(cgroup), readRlimits()}.computeLimit()
}

func (c memoryBounds) computeLimit() int64 {
	limit := minBound(c.machine, c.cgroup) / 4 * 3
	for _, r := range c.rlimits {
		// Go never unmaps its heap, and a large vector needs a contiguous range, so
		// the heap's mappings can be several times its live size.
		limit = minBound(limit, max((r.bytes-r.mapped-addressSpaceMargin)/3, minLimit))
	}
	return limit
}

// minBound returns the lower of two bounds, where 0 is no bound.
func minBound(a, b int64) int64 {
	if a == 0 || b == 0 {
		return a + b
	}
	return min(a, b)
}
