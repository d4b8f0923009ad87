package store

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/planwarden/planwarden/internal/support/atomicfile"
)

// ErrNotBackup means that a file does not even start like a backup.
var ErrNotBackup = errors.New("this is not a file that `planwarden backup` wrote")

var errDamaged = errors.New("the backup is damaged or cut short: take another copy, or an older backup")

// Restored tells what Restore did.
type Restored struct {
	// Taken is when the backup was made.
	Taken   time.Time
	Records int
	// Former is where the store that was replaced is kept, if there was one.
	Former string
}

// CheckBackup returns nil if file is a whole backup that this build can restore.
func CheckBackup(file *os.File) error {
	_, err := backupBody(file)
	return err
}

// Restore makes the embedded store at path from a backup. It lets amend change
// the new store, which then takes the place of the old in one step. An error
// leaves the old in place; one that is open elsewhere gives ErrInUse.
func Restore(ctx context.Context, path string, backup *os.File, amend func(context.Context, Store) error) (Restored, error) {
	body, err := backupBody(backup)
	if err != nil {
		return Restored{}, err
	}
	old, err := lockFile(path)
	if err != nil {
		return Restored{}, err
	}
	defer func() { _ = old.Close() }()
	was, err := old.Stat()
	if err != nil {
		return Restored{}, err
	}

	draft := path + ".restoring"
	defer func() { _ = os.Remove(draft) }()
	done, err := build(ctx, draft, body, amend)
	if err != nil {
		return Restored{}, err
	}
	// Root may be restoring for the service's own user.
	if owner, ok := was.Sys().(*syscall.Stat_t); ok && was.Size() > 0 && os.Geteuid() == 0 {
		err = os.Chown(draft, int(owner.Uid), int(owner.Gid))
	}
	if err == nil && was.Size() > 0 {
		done.Former = path + ".before-" + fileStamp(time.Now())
		err = os.Link(path, done.Former)
	}
	if err == nil {
		err = atomicfile.Replace(draft, path)
	}
	if err != nil {
		return Restored{}, fmt.Errorf("put the restored store in place: %w", err)
	}
	return done, nil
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

// backupBody checks a backup's first line and its checksum, and returns what lies between.
func backupBody(file *os.File) (io.Reader, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	line, _ := bufio.NewReader(io.NewSectionReader(file, 0, 64)).ReadString('\n')
	number, ours := strings.CutPrefix(line, backupMagic)
	format, err := strconv.Atoi(strings.TrimSpace(number))
	switch {
	case !ours || err != nil:
		return nil, ErrNotBackup
	case format != backupFormat:
		return nil, fmt.Errorf("the backup has format %d and this planwarden reads %d: use the release that wrote it, or a newer one", format, backupFormat)
	}
	start, end := int64(len(line)), info.Size()-sha256.Size
	if end <= start {
		return nil, errDamaged
	}
	sum, want := sha256.New(), make([]byte, sha256.Size)
	if _, err = io.Copy(sum, io.NewSectionReader(file, 0, end)); err == nil {
		_, err = file.ReadAt(want, end)
	}
	if err != nil {
		return nil, fmt.Errorf("read the backup: %w", err)
	}
	if !bytes.Equal(sum.Sum(nil), want) {
		return nil, errDamaged
	}
	return io.NewSectionReader(file, start, end-start), nil
}

func build(ctx context.Context, draft string, body io.Reader, amend func(context.Context, Store) error) (Restored, error) {
	if err := os.Remove(draft); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Restored{}, err
	}
	s, err := OpenEmbedded(draft)
	if err != nil {
		return Restored{}, err
	}
	done, err := load(ctx, s, body)
	if err == nil {
		err = amend(ctx, s)
	}
	if err = errors.Join(err, s.Close()); err != nil {
		return Restored{}, fmt.Errorf("make the store from the backup: %w", err)
	}
	return done, nil
}

// load commits the entries of a backup's body to a store.
func load(ctx context.Context, s Store, body io.Reader) (Restored, error) {
	unpacked, err := gzip.NewReader(body)
	if err != nil {
		return Restored{}, err
	}
	lines := json.NewDecoder(unpacked)
	var header entry
	if err := lines.Decode(&header); err != nil {
		return Restored{}, err
	}
	done := Restored{Taken: header.Taken}
	err = commitAll(ctx, s, func(visit func(entry) error) error {
		for {
			var e entry
			err := lines.Decode(&e)
			if errors.Is(err, io.EOF) {
				return nil
			}
			if err != nil {
				return err
			}
			if e.Queue == "" {
				done.Records++
			}
			if err := visit(e); err != nil {
				return err
			}
		}
	})
	return done, err
}

// fileStamp is a time as a part of a file's name.
func fileStamp(t time.Time) string { return t.UTC().Format("20060102T150405.000Z") }
