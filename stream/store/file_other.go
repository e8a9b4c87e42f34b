//go:build !linux

package store

func wrapFile(file osFile) File { return file }
