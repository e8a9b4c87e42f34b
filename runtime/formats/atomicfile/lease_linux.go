package atomicfile

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// isOpenElsewhere reports whether any other descriptor refers to file, in which case Linux denies a write lease.
func isOpenElsewhere(file *os.File) bool {
	_, err := unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_WRLCK)
	if err == nil {
		_, _ = unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_UNLCK) // closing the file releases it too
	}
	return errors.Is(err, unix.EAGAIN)
}
