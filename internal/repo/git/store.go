package git

import (
	"context"
	"crypto/sha1" //nolint:gosec // It is what git names blobs by.
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/planwarden/planwarden/internal/support/scratch"
)

// keepUnused is how long a stored file or a submodule's mirror is kept after its last use.
const keepUnused = 30 * 24 * time.Hour

var errWrongContent = errors.New("the content does not match its checksum")

// fileStore keeps a repository's LFS objects and large blobs as read-only files, each named by its id.
// Checkouts link to them. A file is verified before its first use, and again whenever it has changed.
type fileStore struct {
	dir string

	mu       sync.Mutex
	verified map[string]scratch.Stamp
	// turns has a lock for each id. It is a channel, so that waiting for it can be cancelled.
	turns map[string]chan struct{}
}

func (s *fileStore) path(n *node) string { return filepath.Join(s.dir, n.id) }

// has reports whether the store holds the content of n.
func (s *fileStore) has(n *node) bool {
	info, err := os.Lstat(s.path(n))
	if err != nil || !info.Mode().IsRegular() || info.Size() != n.size {
		return false
	}
	stamp, err := scratch.StampOf(s.path(n))
	s.mu.Lock()
	known := s.verified[n.id] == stamp
	s.mu.Unlock()
	if err != nil {
		return false
	}
	if !known {
		sum := newChecksum(n)
		if s.copy(sum, n) != nil || !sum.matches() {
			return false
		}
	}
	if time.Since(info.ModTime()) > keepUnused/30 {
		_ = os.Chtimes(s.path(n), time.Time{}, time.Now()) // At worst it is pruned, and fetched again.
	}
	return s.trust(n) == nil
}

// trust records that the file of n is verified in its current state.
func (s *fileStore) trust(n *node) error {
	stamp, err := scratch.StampOf(s.path(n))
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.verified == nil {
		s.verified = map[string]scratch.Stamp{}
	}
	s.verified[n.id] = stamp
	return err
}

func (s *fileStore) copy(w io.Writer, n *node) error {
	file, err := os.Open(s.path(n))
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	_, err = io.CopyN(w, file, n.size)
	return err
}

// add stores what write produces as the content of n, unless another caller has done so meanwhile.
func (s *fileStore) add(ctx context.Context, n *node, write func(io.Writer) error) error {
	turn := s.turn(n.id)
	select {
	case turn <- struct{}{}:
		defer func() { <-turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if s.has(n) {
		return nil
	}
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(s.dir, "partial-")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(file.Name()) }() // It is gone after a success.
	sum := newChecksum(n)
	// Every copy may be run, since one content can have several modes.
	if err := errors.Join(write(io.MultiWriter(file, sum)), file.Chmod(0o555), file.Close()); err != nil {
		return err
	}
	if !sum.matches() {
		return errWrongContent
	}
	// Dated back, so that a write within the same tick of the clock still shows.
	past := time.Now().Add(-2 * time.Second)
	if err := errors.Join(os.Chtimes(file.Name(), time.Time{}, past), os.Rename(file.Name(), s.path(n))); err != nil {
		return err
	}
	return s.trust(n)
}

func (s *fileStore) turn(id string) chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.turns == nil {
		s.turns = map[string]chan struct{}{}
	}
	if s.turns[id] == nil {
		s.turns[id] = make(chan struct{}, 1)
	}
	return s.turns[id]
}

// pruneUnused removes the entries of dir that were not used within keepUnused. It ignores errors, since the next call
// tries again.
func pruneUnused(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > keepUnused {
			_ = os.RemoveAll(filepath.Join(dir, entry.Name()))
		}
	}
}

// checksum tells whether what is written to it is the content of a node.
type checksum struct {
	hash.Hash
	want string
}

func newChecksum(n *node) checksum {
	sum := checksum{sha256.New(), n.id}
	if len(n.id) == 2*sha1.Size {
		sum.Hash = sha1.New() //nolint:gosec // See the import.
	}
	if !n.inLFS {
		_, _ = fmt.Fprintf(sum, "blob %d\x00", n.size) // A hash cannot fail.
	}
	return sum
}

func (c checksum) matches() bool { return hex.EncodeToString(c.Sum(nil)) == c.want }
