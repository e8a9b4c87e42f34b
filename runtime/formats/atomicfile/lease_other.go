//go:build !linux

package atomicfile

import "os"

// isOpenElsewhere reports false, since only Linux can detect other descriptors.
func isOpenElsewhere(*os.File) bool { return false }
