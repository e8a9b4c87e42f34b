//go:build !unix

package console

// stopProcess does nothing where there is no job control.
func stopProcess() {}
