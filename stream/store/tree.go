package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// SyncTree makes every file and directory under root durable.
func SyncTree(root string) error {
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() {
			return osFS{}.SyncDir(path)
		}
		file, err := os.OpenFile(path, os.O_WRONLY, 0) // Windows syncs only writable handles
		if err != nil {
			return err
		}
		return errors.Join(file.Sync(), file.Close())
	})
}

// RemoveTree deletes directory atomically, by renaming it to trashPath first. A crash can leave files at trashPath.
func RemoveTree(directory, trashPath string) error {
	if err := os.Rename(directory, trashPath); err != nil {
		return err
	}
	if err := (osFS{}).SyncDir(filepath.Dir(directory)); err != nil {
		return err
	}
	return os.RemoveAll(trashPath)
}
