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

// maxPackage is larger than the largest provider. A limit is needed because a huge sparse file is free to create, but
// slow to hash and to copy.
const maxPackage = 2 << 30

// plainFiles lists a package's files. plain is false if any is not a regular file, or if they are too large together.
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
		files = append(files, name)
		room -= info.Size()
		return nil
	})
	return files, err == nil
}

// copyOut copies a package's file to dir. It makes every file executable, because the checksum that names a package
// does not cover file modes.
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

// publish copies files to the shared package pkg. It also removes the packages that have not been used for a long time.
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
	if err := errors.Join(err, syncAll(partial)); err != nil {
		return err
	}
	if err := os.Rename(partial, pkg); err != nil && !exists(pkg) {
		return err
	}
	return syncPath(packages)
}

// syncAll syncs everything under dir, so that a power cut cannot leave a package without its content.
func syncAll(dir string) error {
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type() == fs.ModeSymlink {
			return err
		}
		return syncPath(path)
	})
}

// evict removes a package. It renames the package first, so that no job links to a half-removed package.
func evict(pkg string) error {
	doomed := filepath.Join(filepath.Dir(pkg), ".old-"+filepath.Base(pkg))
	if err := errors.Join(scratch.Remove(doomed), os.Rename(pkg, doomed)); err != nil && exists(pkg) {
		return err
	}
	return scratch.Remove(doomed)
}
