package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/planwarden/planwarden/internal/support/atomicfile"
)

// Restored tells what Restore did.
type Restored struct {
	// Taken is when the backup was made.
	Taken   time.Time
	Records int
	// Former is where the store that was replaced is kept, if there was one.
	Former string
}

// Restore makes the embedded store at path from a backup. It lets amend change
// the new store, which then takes the place of the old in one step. An error
// leaves the old in place; one that is open elsewhere gives ErrInUse.
func Restore(
	ctx context.Context, path string, backup *os.File, amend func(context.Context, Store) error,
) (Restored, error) {
	taken, contents, err := readBackup(backup)
	if err != nil {
		return Restored{}, err
	}
	old, err := lockFile(path)
	if err != nil {
		return Restored{}, err
	}
	defer func() { _ = old.Close() }()

	draft := path + ".restoring"
	defer func() { _ = os.Remove(draft) }()
	records, err := buildStore(ctx, draft, contents, amend)
	if err != nil {
		return Restored{}, fmt.Errorf("make the store from the backup: %w", err)
	}
	former, err := replaceStore(old, draft)
	if err != nil {
		return Restored{}, fmt.Errorf("put the restored store in place: %w", err)
	}
	return Restored{Taken: taken, Records: records, Former: former}, nil
}

// lockFile takes bbolt's lock without reading the store, which may be damaged.
func lockFile(path string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, fmt.Errorf("make the store's folder: %w", err)
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, fmt.Errorf("open the store: %w", err)
	}
	err = syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		err = fmt.Errorf("the store %s is %w: stop the service first", path, ErrInUse)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// buildStore makes a new embedded store at path, and returns how many records it was given.
func buildStore(
	ctx context.Context, path string, contents entries, amend func(context.Context, Store) error,
) (records int, err error) {
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return 0, err
	}
	s, err := openEmbedded(path)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	records, err = commitAll(ctx, s, contents)
	if err != nil {
		return 0, err
	}
	return records, amend(ctx, s)
}

// replaceStore renames draft over old. Unless old is empty, it is kept under the name that is returned.
func replaceStore(old *os.File, draft string) (former string, err error) {
	path := old.Name()
	info, err := old.Stat()
	if err != nil {
		return "", err
	}
	if info.Size() == 0 {
		return "", atomicfile.Replace(draft, path)
	}
	// Root may be restoring for the service's own user.
	if owner, ok := info.Sys().(*syscall.Stat_t); ok && os.Geteuid() == 0 {
		if err := os.Chown(draft, int(owner.Uid), int(owner.Gid)); err != nil {
			return "", err
		}
	}
	former = path + ".before-" + fileStamp(time.Now())
	if err := os.Link(path, former); err != nil {
		return "", err
	}
	return former, atomicfile.Replace(draft, path)
}

// fileStamp is a time as a part of a file's name.
func fileStamp(t time.Time) string { return t.UTC().Format("20060102T150405.000Z") }
