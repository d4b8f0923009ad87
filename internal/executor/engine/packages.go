package engine

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/mod/sumdb/dirhash"

	"github.com/planwarden/planwarden/internal/support/scratch"
)

// maxPackage is above the largest provider's size. A sparse file costs its maker nothing, and us a hash and a copy.
const maxPackage = 2 << 30

// plainFiles lists a package's files, unless any is a link or a pipe, or they are too large.
func plainFiles(pkg *os.Root) (files []string, plain bool) {
	room := int64(maxPackage)
	err := fs.WalkDir(pkg.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := pkg.Lstat(name)
		if err != nil || !info.Mode().IsRegular() || info.Size() > room {
			return fs.ErrInvalid
		}
		files, room = append(files, name), room-info.Size()
		return nil
	})
	return files, err == nil
}

// copyOut makes every file a program, since the checksum that names a package says nothing of modes.
func copyOut(from *os.Root, name, dir string) error {
	original, err := openRegular(from, name)
	if err != nil {
		return err
	}
	defer func() { _ = original.Close() }()
	path := filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o500)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, io.LimitReader(original, maxPackage))
	return errors.Join(err, file.Close())
}

// publish copies files to pkg, and removes the packages that have long been unused.
func publish(from *os.Root, files []string, pkg string) error {
	packages := filepath.Dir(pkg)
	if err := os.MkdirAll(packages, 0o700); err != nil {
		return err
	}
	entries, _ := os.ReadDir(packages)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > unusedLimit {
			_ = evict(filepath.Join(packages, entry.Name())) // What stays is tried again next time.
		}
	}
	partial, err := os.MkdirTemp(packages, ".partial-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(partial) }()
	for _, name := range files {
		if err := withoutForks(func() error { return copyOut(from, name, partial) }); err != nil {
			return err
		}
	}
	// The job can still write the original, so only the copy's checksum counts.
	hash, err := dirhash.HashDir(partial, "", dirhash.Hash1)
	if err == nil && packageName(hash) != filepath.Base(pkg) {
		return errors.New("a provider changed while it was copied")
	}
	if err = errors.Join(err, syncAll(partial)); err != nil {
		return err
	}
	if err := os.Rename(partial, pkg); err != nil && !exists(pkg) {
		return err
	}
	return syncPath(packages)
}

// syncAll keeps a power cut from leaving a package with its name and without its content.
func syncAll(dir string) error {
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type() == fs.ModeSymlink {
			return err
		}
		return syncPath(path)
	})
}

// evict renames a package first, so that nobody links half of it.
func evict(pkg string) error {
	doomed := filepath.Join(filepath.Dir(pkg), ".old-"+filepath.Base(pkg))
	if err := errors.Join(scratch.Remove(doomed), os.Rename(pkg, doomed)); err != nil && exists(pkg) {
		return err
	}
	return scratch.Remove(doomed)
}
