package store

import (
	"errors"
	"os"
	"runtime/debug"

	"golang.org/x/sys/unix"
)

const (
	smallWriteBytes     = 1 << 10
	smallWriteThreshold = 256 // the number of consecutive small writes after which a window is mapped
	windowBytes         = 1 << 20
	preallocateBytes    = 2 << 20 // preallocated ahead of large appends, which makes them 25% cheaper
)

// linuxFile turns a long run of small appends into copies to a shared mapping. They reach the same page cache as a
// write, and so also survive kill -9, at a sixth of the cost. A window's blocks are allocated before it is mapped, so a
// full disk is reported as an error. Any failure falls back to a plain write.
type linuxFile struct {
	osFile
	window          []byte
	windowStart     int64 // the file offset of window
	end             int64 // the file offset at which the last append ended
	smallWriteCount int
	allocatedEnd    int64 // blocks are allocated up to this offset
}

func wrapFile(file osFile) File { return &linuxFile{osFile: file} }

func (f *linuxFile) WriteAt(data []byte, offset int64) (int, error) {
	if offset >= f.end {
		f.end = offset + int64(len(data))
		if f.smallWriteCount++; len(data) > smallWriteBytes {
			f.smallWriteCount = 0
		}
		if f.smallWriteCount > smallWriteThreshold {
			if (f.end <= f.windowStart+int64(len(f.window)) || f.mapWindow(offset)) && copyToMapping(f.window[offset-f.windowStart:], data) {
				return len(data), nil
			}
			f.smallWriteCount = 0
		}
		if len(data) > maxCopyBytes && f.end > max(f.allocatedEnd, preallocateBytes/4) {
			f.allocatedEnd = f.end + preallocateBytes
			_ = unix.Fallocate(int(f.Fd()), unix.FALLOC_FL_KEEP_SIZE, offset, f.allocatedEnd-offset) // the write reports any error that matters
		}
	}
	return f.osFile.WriteAt(data, offset)
}

// mapWindow maps a window that begins on the page of offset, and reports whether it succeeded.
func (f *linuxFile) mapWindow(offset int64) bool {
	fd, start := int(f.Fd()), offset&^int64(os.Getpagesize()-1)
	if f.unmap() != nil || unix.Fallocate(fd, 0, start, windowBytes) != nil {
		return false
	}
	window, err := unix.Mmap(fd, start, windowBytes, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err == nil {
		f.window, f.windowStart = window, start
	}
	return err == nil
}

// copyToMapping reports false on a fault, which a copy-on-write file system can
// raise on a full disk even for allocated blocks.
func copyToMapping(to, from []byte) (ok bool) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() { ok = recover() == nil }()
	copy(to, from)
	return true
}

func (f *linuxFile) unmap() error {
	window := f.window
	if f.window, f.windowStart = nil, 0; window == nil {
		return nil
	}
	return os.NewSyscallError("munmap", unix.Munmap(window))
}

func (f *linuxFile) Truncate(size int64) error {
	f.end, f.smallWriteCount, f.allocatedEnd = size, 0, 0
	return errors.Join(f.unmap(), f.osFile.Truncate(size))
}

func (f *linuxFile) DropPageCache() { _ = unix.Fadvise(int(f.Fd()), 0, 0, unix.FADV_DONTNEED) }

func (f *linuxFile) Close() error {
	var err error
	if f.allocatedEnd > f.end {
		err = f.Truncate(f.end) // frees the preallocated blocks
	}
	return errors.Join(err, f.unmap(), f.osFile.Close())
}
