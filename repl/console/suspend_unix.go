//go:build unix

package console

import (
	"syscall"
	"time"
)

// stopProcess suspends the process as Ctrl-Z does outside raw mode, and returns when it is resumed.
func stopProcess() {
	_ = syscall.Kill(0, syscall.SIGTSTP) // without job control, nothing happens
	time.Sleep(100 * time.Millisecond)   // the signal may reach another thread first
}
