//go:build unix

package atomicfile

import (
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

// lockFile waits for an exclusive advisory lock, which ends when file is closed.
func lockFile(file *os.File) error {
	return os.NewSyscallError("flock", unix.Flock(int(file.Fd()), unix.LOCK_EX))
}

// isReplaceable reports whether a copy can be renamed over path, and would keep its owner and all its hard links.
func isReplaceable(path string, info os.FileInfo) bool {
	var directory unix.Stat_t
	file, dir := info.Sys().(*syscall.Stat_t), filepath.Dir(path)
	return file.Nlink == 1 && int(file.Uid) == os.Geteuid() && unix.Access(dir, unix.W_OK) == nil &&
		unix.Stat(dir, &directory) == nil && directory.Dev == file.Dev // a bind-mounted file is on another device
}
