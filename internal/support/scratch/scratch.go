// Package scratch clears and checks folders in which untrusted code has run.
package scratch

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Empty leaves dir as an empty folder that only its owner can enter.
func Empty(dir string) error {
	if err := Remove(dir); err != nil {
		return err
	}
	return os.MkdirAll(dir, 0o700)
}

// Remove deletes dir, even if it holds read-only folders. It follows no link.
func Remove(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	// Errors are ignored here, because the second removal reports whatever is left.
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	if err := os.RemoveAll(dir); err != nil {
		return fmt.Errorf("clear %s: %w", dir, err)
	}
	return nil
}
