//go:build !linux

package memory

// readRlimits returns nil, because the rlimits are read only on Linux.
func readRlimits() []rlimit { return nil }
