//go:build unix

package store

import (
	"errors"
	"math"
	"os"

	"golang.org/x/sys/unix"
)

func lockExclusive(file *os.File) error {
	err := unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB)
	if errors.Is(err, unix.EWOULDBLOCK) {
		return ErrInUse
	}
	return os.NewSyscallError("flock", err)
}

func syncDir(dir string) error {
	file, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(syncOpenDir(file), file.Close())
}

func syncOpenDir(dir *os.File) error { return dir.Sync() }

// getFileLimit returns how many descriptors the process may have open.
func getFileLimit() int {
	var limit unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) // it fails only for an invalid argument
	return int(min(limit.Cur, math.MaxInt32))
}

// FreeSpace returns the bytes available to this user on the file system of dir.
func FreeSpace(dir string) (int64, error) {
	var stat unix.Statfs_t
	err := unix.Statfs(dir, &stat)
	return int64(uint64(stat.Bavail) * uint64(stat.Bsize)), os.NewSyscallError("statfs", err) //nolint:unconvert // the types differ between systems
}

func isDiskFull(err error) bool { return errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) }
