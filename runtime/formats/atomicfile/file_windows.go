package atomicfile

import (
	"math"
	"os"

	"golang.org/x/sys/windows"
)

// lockFile waits for an exclusive lock, which ends when file is closed. Windows
// blocks reads of a locked range, so the range is one byte beyond any content.
func lockFile(file *os.File) error {
	position := windows.Overlapped{OffsetHigh: math.MaxInt32}
	return os.NewSyscallError("LockFileEx", windows.LockFileEx(windows.Handle(file.Fd()), windows.LOCKFILE_EXCLUSIVE_LOCK, 0, 1, 0, &position))
}

// isReplaceable reports false: Windows cannot rename over a file that is open.
func isReplaceable(string, os.FileInfo) bool { return false }
