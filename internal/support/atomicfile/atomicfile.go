// Package atomicfile writes files atomically: a file appears complete, or not at all.
package atomicfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Write is like os.WriteFile, but readers never see half a file. It replaces a
// link at path, and does not follow it.
func Write(path string, content []byte, mode fs.FileMode) error {
	draft, err := Draft(filepath.Dir(path), content, mode)
	if err != nil {
		return err
	}
	if err := os.Rename(draft, path); err != nil {
		return errors.Join(err, os.Remove(draft))
	}
	return nil
}

// Draft writes and syncs a hidden temporary file in dir, which the caller renames or removes.
func Draft(dir string, content []byte, mode fs.FileMode) (path string, err error) {
	file, err := os.CreateTemp(dir, ".planwarden-")
	if err != nil {
		return "", err
	}
	_, err = file.Write(content)
	if err = errors.Join(err, file.Chmod(mode), file.Sync(), file.Close()); err != nil {
		return "", errors.Join(err, os.Remove(file.Name()))
	}
	return file.Name(), nil
}

// Replace renames a synced file and syncs its folder, so that a power cut cannot undo the rename.
func Replace(draft, path string) error {
	if err := os.Rename(draft, path); err != nil {
		return err
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
