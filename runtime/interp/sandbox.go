package interp

import (
	"errors"

	"github.com/dosh-db/dosh/runtime/fileroot"
)

// Sandbox limits what scripts can access.
type Sandbox struct {
	// DenyFiles rejects all file access by scripts.
	DenyFiles bool
	// DenyNetwork rejects all network connections by scripts.
	DenyNetwork bool
	// FileRoot, if set, confines the files of scripts to that directory.
	FileRoot string
	// MemoryLimit is the maximum heap size in bytes while a script runs. Zero sets no limit.
	MemoryLimit int64
}

// ResolvePath returns the path for a file name in a script, or an error if scripts may not access it.
func (s *Sandbox) ResolvePath(name string) (fileroot.Path, error) {
	switch {
	case s.DenyFiles:
		return fileroot.Path{}, errors.New("file access is turned off")
	case s.FileRoot == "":
		return fileroot.Unconfined(name), nil
	default:
		return fileroot.Confine(s.FileRoot, name)
	}
}
