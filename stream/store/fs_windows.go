package store

import (
	"errors"
	"os"

	"golang.org/x/sys/windows"
)

func lockExclusive(file *os.File) error {
	const flags = windows.LOCKFILE_EXCLUSIVE_LOCK | windows.LOCKFILE_FAIL_IMMEDIATELY
	err := windows.LockFileEx(windows.Handle(file.Fd()), flags, 0, 1, 0, &windows.Overlapped{})
	if errors.Is(err, windows.ERROR_LOCK_VIOLATION) {
		return ErrInUse
	}
	return os.NewSyscallError("LockFileEx", err)
}

// syncDir does nothing, as Windows cannot sync a directory.
func syncDir(string) error { return nil }

func syncOpenDir(*os.File) error { return nil }

// getFileLimit returns how many handles the process may have open.
func getFileLimit() int { return 1 << 24 }

// FreeSpace returns the bytes available to this user on the file system of dir.
func FreeSpace(dir string) (int64, error) {
	name, err := windows.UTF16PtrFromString(dir)
	if err != nil {
		return 0, err
	}
	var free uint64
	err = windows.GetDiskFreeSpaceEx(name, &free, nil, nil)
	return int64(free), os.NewSyscallError("GetDiskFreeSpaceEx", err)
}

func isDiskFull(err error) bool {
	return errors.Is(err, windows.ERROR_DISK_FULL) || errors.Is(err, windows.ERROR_HANDLE_DISK_FULL)
}
