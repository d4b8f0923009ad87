package scratch

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// Stamp is file metadata that changes when the file is written, replaced or given another mode. It holds the inode's
// change time (ctime), which no program can set back.
type Stamp struct {
	Mode                    uint32
	inode                   uint64
	size, modified, changed int64
}

// StampOf returns a file's stamp. It does not follow a symbolic link.
func StampOf(path string) (Stamp, error) {
	var stat unix.Stat_t
	if err := unix.Lstat(path, &stat); err != nil {
		return Stamp{}, &fs.PathError{Op: "lstat", Path: path, Err: err}
	}
	mode := uint32(stat.Mode) //nolint:unconvert // It is narrower on macOS.
	return Stamp{
		Mode:     mode,
		inode:    stat.Ino,
		size:     stat.Size,
		modified: stat.Mtim.Nano(),
		changed:  stat.Ctim.Nano(),
	}, nil
}

// Seal returns a hash of the stamps of all files in dirs. It changes when any file is added, modified or removed.
func Seal(dirs ...string) (string, error) {
	sum := sha256.New()
	for _, dir := range dirs {
		err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			if err != nil {
				return err
			}
			stamp, err := StampOf(path)
			if entry.IsDir() {
				stamp = Stamp{Mode: stamp.Mode}
			}
			_, _ = fmt.Fprintf(sum, "%q %v\n", path, stamp)
			return err
		})
		if err != nil {
			return "", err
		}
	}
	return fmt.Sprintf("%x", sum.Sum(nil)), nil
}

// Protect makes the files under dir read-only. It follows no link.
func Protect(dir string) error {
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		return unix.Chmod(path, uint32(info.Mode().Perm()&^0o222))
	})
}
