// Package download fetches and verifies the releases of OpenTofu, Terraform and Terragrunt
// that the operator allows, and keeps them on disk.
package download

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/hashicorp/go-version"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/support/scratch"
)

const (
	// keptFor is how long a release stays on disk after its last use.
	keptFor = 30 * 24 * time.Hour
	// timeLimit is the longest time that one download may take.
	timeLimit = 10 * time.Minute
)

// ErrUnavailable means that the configuration does not allow a download. Any other error is a download that failed.
var ErrUnavailable = errors.New("it is not available for download")

// unavailable is an ErrUnavailable whose text gives the reason.
type unavailable string

func (u unavailable) Error() string { return string(u) }
func (u unavailable) Unwrap() error { return ErrUnavailable }

// source is where one program's releases are published.
type source interface {
	// list returns every published version.
	list(ctx context.Context) ([]*version.Version, error)
	// fetch writes a verified release into an empty folder, as a file with the program's name.
	fetch(ctx context.Context, release *version.Version, dir string) error
}

// Store keeps downloaded releases on disk. It is safe for concurrent use. A nil Store allows no download.
type Store struct {
	dir      string
	programs map[string]program
}

type program struct {
	source
	allowed version.Constraints
	// busy is a lock: it holds a value while the program's folder is being changed.
	busy chan struct{}
}

// New returns a store that keeps its releases in dir. It touches neither the disk nor the network.
func New(dir string, settings config.EngineDownloads, client *http.Client) (*Store, error) {
	s := &Store{dir: dir, programs: map[string]program{}}
	for name, setting := range settings.ByProgram() {
		allowed, err := version.NewConstraint(setting.Versions)
		if err != nil {
			return nil, fmt.Errorf("engine_downloads.%s.versions: %w", name, err)
		}
		from := site{client: client, mirror: setting.Mirror, key: setting.PublicKey}
		sources := map[string]source{"tofu": tofu{from}, "terraform": terraform{from}, "terragrunt": terragrunt{from}}
		s.programs[name] = program{source: sources[name], allowed: allowed, busy: make(chan struct{}, 1)}
	}
	return s, nil
}

// ShareLocks makes a new store share its locks with an earlier store of the same folder, which may still be in use.
func (s *Store) ShareLocks(earlier *Store) {
	for name, p := range s.programs {
		if before, ok := earlier.program(name); ok {
			p.busy = before.busy
			s.programs[name] = p
		}
	}
}

func (s *Store) program(name string) (p program, ok bool) {
	if s != nil {
		p, ok = s.programs[name]
	}
	return p, ok
}

// Allows reports whether the operator allows a release to be downloaded and used.
func (s *Store) Allows(name string, release *version.Version) bool {
	p, ok := s.program(name)
	return ok && release.Metadata() == "" && (p.allowed.Check(release) || p.allowed.Check(release.Core()))
}

// Refusal returns an ErrUnavailable that says which releases of a program may be downloaded.
func (s *Store) Refusal(name string) error {
	p, ok := s.program(name)
	if !ok {
		return unavailable("The setting `engine_downloads` allows no download of " + name)
	}
	const text = "No matching release of %s is among the versions that `engine_downloads` allows (%s)"
	return unavailable(fmt.Sprintf(text, name, p.allowed))
}

// List fetches the list of a program's stable releases, and returns the allowed ones.
func (s *Store) List(ctx context.Context, name string) ([]*version.Version, error) {
	p, ok := s.program(name)
	if !ok {
		return nil, s.Refusal(name)
	}
	all, err := p.list(ctx)
	if errors.Is(err, ErrUnavailable) {
		return nil, err
	} else if err != nil {
		return nil, failed("list the releases of "+name, name, err)
	}
	leftOut := func(v *version.Version) bool { return v.Prerelease() != "" || !s.Allows(name, v) }
	return slices.DeleteFunc(all, leftOut), nil
}

// Kept returns the allowed releases that are on disk.
func (s *Store) Kept(name string) (kept []*version.Version) {
	if _, ok := s.program(name); !ok {
		return nil
	}
	entries, _ := os.ReadDir(filepath.Join(s.dir, name)) // There is no folder before the first download.
	for _, entry := range entries {
		if release, err := version.NewVersion(entry.Name()); err == nil && s.Allows(name, release) {
			kept = append(kept, release)
		}
	}
	return kept
}

func (s *Store) folder(name string, release *version.Version) string {
	return filepath.Join(s.dir, name, release.String())
}

// Get returns the path of a release's binary. It downloads the release if that is not on disk yet.
func (s *Store) Get(ctx context.Context, name string, release *version.Version) (string, error) {
	if !s.Allows(name, release) {
		return "", s.Refusal(name)
	}
	path := filepath.Join(s.folder(name, release), name)
	if markUsed(path) {
		return path, nil
	}
	p := s.programs[name]
	select {
	case p.busy <- struct{}{}:
		defer func() { <-p.busy }()
	case <-ctx.Done():
		return "", ctx.Err()
	}
	if markUsed(path) {
		return path, nil
	}
	if err := s.install(ctx, name, release); err != nil {
		return "", failed(fmt.Sprintf("download %s %s", name, release), name, err)
	}
	return path, nil
}

// Discard removes a release from the disk.
func (s *Store) Discard(name string, release *version.Version) error {
	return scratch.Remove(s.folder(name, release))
}

// markUsed reports whether a binary exists, and records the time of this use on its folder.
func markUsed(path string) bool {
	_, err := os.Stat(path)
	return err == nil && os.Chtimes(filepath.Dir(path), time.Time{}, time.Now()) == nil
}

// install downloads into a temporary folder and then renames it, so that a release is never incomplete.
func (s *Store) install(ctx context.Context, name string, release *version.Version) error {
	ctx, cancel := context.WithTimeout(ctx, timeLimit)
	defer cancel()
	parent := filepath.Join(s.dir, name)
	if err := errors.Join(os.MkdirAll(parent, 0o700), prune(parent), s.Discard(name, release)); err != nil {
		return err
	}
	dir, err := os.MkdirTemp(parent, "partial-")
	if err != nil {
		return err
	}
	defer func() { _ = scratch.Remove(dir) }() // A later prune removes what is left.
	if err := s.programs[name].fetch(ctx, release, dir); err != nil {
		return err
	}
	if err := seal(filepath.Join(dir, name)); err != nil {
		return err
	}
	return os.Rename(dir, s.folder(name, release))
}

// seal makes a binary read-only and executable, and syncs it to disk.
func seal(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Chmod(0o500), file.Sync(), file.Close())
}

// prune removes the releases that no job has used for a long time.
func prune(parent string) error {
	entries, err := os.ReadDir(parent)
	for _, entry := range entries {
		if info, unread := entry.Info(); unread == nil && time.Since(info.ModTime()) > keptFor {
			err = errors.Join(err, scratch.Remove(filepath.Join(parent, entry.Name())))
		}
	}
	return err
}

func failed(action, name string, err error) error {
	return fmt.Errorf("cannot %s: %w. Check that the release exists, "+
		"and check `engine_downloads.%s` in the server's or agent's configuration file", action, err, name)
}
