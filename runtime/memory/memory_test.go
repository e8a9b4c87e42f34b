package memory

import (
	"testing"
	"time"
)

func TestDefaultLimitIsTheLowestBound(t *testing.T) {
	const mib = 1 << 20
	for name, c := range map[string]struct {
		memoryBounds
		expected int64
	}{
		"machine only":         {memoryBounds{machine: 8000 * mib}, 6000 * mib},
		"cgroup below machine": {memoryBounds{machine: 8000 * mib, cgroup: 400 * mib}, 300 * mib},
		"cgroup above machine": {memoryBounds{machine: 8000 * mib, cgroup: 9000 * mib}, 6000 * mib},
		"rlimit":               {memoryBounds{machine: 8000 * mib, rlimits: []rlimit{{3256 * mib, 1500 * mib}}}, 500 * mib},
		"lower of two rlimits": {memoryBounds{machine: 8000 * mib, rlimits: []rlimit{{3256 * mib, 1500 * mib}, {956 * mib, 100 * mib}}}, 200 * mib},
		"exhausted rlimit":     {memoryBounds{machine: 8000 * mib, rlimits: []rlimit{{1000 * mib, 990 * mib}}}, minLimit},
		"no bounds":            {memoryBounds{}, 0},
	} {
		if actual := c.computeLimit(); actual != c.expected {
			t.Errorf("%s: expected %d, actual %d", name, c.expected, actual)
		}
	}
}

func TestTwoReservationsCannotShareFreeMemory(t *testing.T) {
	const limit, bytes = 1 << 40, 3 << 38
	var first, second Reservation
	start := time.Now()
	for _, r := range []*Reservation{&first, &first, &second} {
		if _, fits := r.Request(bytes, limit); !fits {
			t.Fatal("a request below the limit was rejected")
		}
	}
	if elapsed := time.Since(start); elapsed < grantLifetime {
		t.Errorf("the second reservation was granted after %v, before the first had expired", elapsed)
	}
}
