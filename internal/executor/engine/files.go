package engine

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/planwarden/planwarden/internal/support/atomicfile"
)

func (s *Session) placeFiles() error { return placeAll(s.job.Files, s.job.Tree, s.home()) }

// homeFiles returns the files whose destination is in a home folder.
func homeFiles(files map[string]string) map[string]string {
	files = maps.Clone(files)
	maps.DeleteFunc(files, func(destination, _ string) bool { return !strings.HasPrefix(destination, "~/") })
	return files
}

func placeAll(files map[string]string, tree, home string) error {
	for destination, source := range files {
		dir := tree
		name, inHome := strings.CutPrefix(destination, "~/")
		if inHome {
			dir = home
		}
		if err := place(dir, filepath.Clean(name), source); err != nil {
			return fmt.Errorf("cannot copy %s from the setting `files`: %w", destination, err)
		}
	}
	return nil
}

// place copies source to name under dir. It follows no link there, because the merge request controls
// the links in the checkout.
func place(dir, name, source string) error {
	if !filepath.IsLocal(name) {
		return errors.New(`the destination must start with "~/" or be a path inside the repository`)
	}
	info, err := os.Stat(source)
	if err != nil {
		return err
	}
	content, err := os.ReadFile(source)
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	for parent := filepath.Dir(name); parent != "."; parent = filepath.Dir(parent) {
		if _, err := root.Readlink(parent); err == nil {
			return fmt.Errorf("%s is a symbolic link. Replace it with a folder", parent)
		}
	}
	if err := root.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	if err := root.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return root.WriteFile(name, content, 0o600|info.Mode()&0o100)
}

// writeDurably writes a private file atomically, and so that it survives a power cut.
func writeDurably(path string, content []byte) error {
	if err := atomicfile.Write(path, content, 0o600); err != nil {
		return err
	}
	return syncPath(filepath.Dir(path))
}

// removeDurably removes a file so that a power cut cannot bring it back.
func removeDurably(path string) error {
	if err := os.RemoveAll(path); err != nil {
		return err
	}
	return syncPath(filepath.Dir(path))
}

// syncParents syncs the folders above dir, so that its path survives a power cut. It stops at the first folder that
// this process cannot write, because the process has created nothing there.
func syncParents(dir string) error {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return err
	}
	for parent := filepath.Dir(dir); parent != dir; dir, parent = parent, filepath.Dir(parent) {
		if unix.Access(parent, unix.R_OK|unix.W_OK) != nil {
			break
		}
		// Some file systems cannot sync a folder, and say so with EINVAL.
		if err := syncPath(parent); err != nil && !errors.Is(err, syscall.EINVAL) {
			return err
		}
	}
	return nil
}

func syncPath(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// move moves a regular file, also to another file system, and makes it private.
func move(from, to string) error {
	info, err := os.Lstat(from)
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", from)
	}
	// Renaming comes first because it works on a full disk.
	if os.Chmod(from, 0o600) == nil && os.Rename(from, to) == nil {
		return errors.Join(syncPath(to), syncPath(filepath.Dir(to)))
	}
	content, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	if err := writeDurably(to, content); err != nil {
		return err
	}
	return os.Remove(from)
}

// withoutForks keeps this process from forking while write creates an executable. A child forked meanwhile would hold
// the file open until its exec, and running the file would fail with "text file busy".
func withoutForks(write func() error) error {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return write()
}
