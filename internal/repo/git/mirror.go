// Package git keeps a bare git mirror of each repository, and makes
// merges, read-only trees and checkouts from it.
package git

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/support/cabundle"
)

// ErrNoCommit means that the forge's refs do not have a commit yet. They can
// trail its API by some seconds.
var ErrNoCommit = errors.New("the Git host does not serve the commit yet")

// ErrNoBranch means that the forge has no branch of that name.
var ErrNoBranch = errors.New("the repository has no such branch")

// Mirrors is a folder of mirrors, owned by one process. It and its Repos are
// safe for concurrent use.
type Mirrors struct {
	dir string

	mu       sync.Mutex
	caFile   string
	repos    map[string]*Repo
	caBundle string
}

// New keeps mirrors in dir. If caFile is given, its CA certificates are trusted in addition to the system's.
func New(dir, caFile string) *Mirrors {
	if absolute, err := filepath.Abs(dir); err == nil { // Checkouts name paths in it.
		dir = absolute
	}
	return &Mirrors{dir: dir, caFile: caFile, repos: map[string]*Repo{}}
}

// Repo is the mirror of one repository.
type Repo struct {
	mirrors *Mirrors
	dir     string
	// fetching has room for the one fetch that may run.
	fetching chan struct{}
	objects  objects
	tidied   time.Time
	tidying  sync.WaitGroup
	files    fileStore
}

var unsafeInName = regexp.MustCompile(`[^A-Za-z0-9]+`)

// Repo returns the mirror for key, which may be any text. Its first fetch creates it.
func (m *Mirrors) Repo(key string) *Repo {
	name := fmt.Sprintf("%.60s-%s.git", unsafeInName.ReplaceAllString(key, "_"), digest(key))
	return m.repoAt(filepath.Join(m.dir, name))
}

func (m *Mirrors) repoAt(dir string) *Repo {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.repos[dir] == nil {
		r := &Repo{mirrors: m, dir: dir, fetching: make(chan struct{}, 1)}
		r.objects.repo = r
		r.files.dir = filepath.Join(dir, "files")
		m.repos[dir] = r
	}
	return m.repos[dir]
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf("%x", sum[:12])
}

// SetCAFile replaces the CA file that New was given. The file is read again at the next fetch.
func (m *Mirrors) SetCAFile(caFile string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.caFile, m.caBundle = caFile, ""
}

// trust returns the environment variables that make git trust the private CA.
func (m *Mirrors) trust() ([]string, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.caFile == "" {
		return nil, nil
	}
	if m.caBundle == "" {
		path := filepath.Join(m.dir, "ca.pem")
		if err := cabundle.Write(path, m.caFile); err != nil {
			return nil, err
		}
		m.caBundle = path
	}
	return []string{"GIT_SSL_CAINFO=" + m.caBundle}, nil
}

// AnyHead makes Fetch bring whatever remote.HeadRef holds.
const AnyHead = "any"

// Fetch brings branch up to date and returns its tip. Unless head is empty or
// already here, the same fetch brings remote.HeadRef; if head is missing even
// then, the error is ErrNoCommit.
func (r *Repo) Fetch(ctx context.Context, remote forge.Remote, branch, head string) (tip string, err error) {
	leave, err := r.enter(ctx)
	if err != nil {
		return "", err
	}
	defer leave()
	return r.fetchBranch(ctx, remote, branch, head)
}

// FetchMissing is Fetch for a caller that needs only the commits tip and head. It does nothing if an earlier fetch,
// which may still be running, brings them.
func (r *Repo) FetchMissing(ctx context.Context, remote forge.Remote, branch, tip, head string) error {
	leave, err := r.enter(ctx)
	if err != nil {
		return err
	}
	defer leave()
	if r.Has(ctx, tip, cmp.Or(head, tip)) {
		return nil
	}
	_, err = r.fetchBranch(ctx, remote, branch, head)
	return err
}

// fetchBranch is Fetch for a caller that has entered the mirror.
func (r *Repo) fetchBranch(ctx context.Context, remote forge.Remote, branch, head string) (tip string, err error) {
	if branch == "" || strings.ContainsAny(branch+remote.HeadRef, ":* \n") {
		return "", fmt.Errorf("%q and %q are not both names of refs", branch, remote.HeadRef)
	}
	// Local names are digests, so that branch "a/b" may follow a deleted "a".
	target := "refs/targets/" + digest(branch)
	refspecs := []string{"+refs/heads/" + branch + ":" + target}
	missing := head == AnyHead || head != "" && !r.Has(ctx, head)
	if missing && remote.HeadRef != "" {
		// As a pattern, a ref that the forge lacks does not fail the fetch.
		refspecs = append(refspecs, "+"+remote.HeadRef+"*:"+requestRef(remote.HeadRef)+"*")
	}
	err = r.fetch(ctx, remote, refspecs)
	if err != nil && strings.Contains(err.Error(), "couldn't find remote ref") {
		err = ErrNoBranch
	}
	if err != nil {
		return "", fmt.Errorf("fetch %s from %s: %w", branch, remote.URL, err)
	}
	if missing && head != AnyHead && !r.Has(ctx, head) {
		return "", errors.Join(fmt.Errorf("fetch %s: %w", head, ErrNoCommit), ctx.Err())
	}
	r.tidyIfDue(ctx)
	return r.resolve(ctx, target+"^{commit}")
}

// FetchCommit fetches a commit of some branch, unless the mirror has it. The commit is kept until the next FetchCommit.
func (r *Repo) FetchCommit(ctx context.Context, remote forge.Remote, commit string) error {
	leave, err := r.enter(ctx)
	if err != nil {
		return err
	}
	defer leave()
	if r.Has(ctx, commit) {
		return nil
	}
	if err := r.fetch(ctx, remote, []string{"+" + commit + ":refs/commits/last"}); err != nil {
		return fmt.Errorf("fetch %s from %s: %w", commit, remote.URL, err)
	}
	r.tidyIfDue(ctx)
	return nil
}

// enter waits until no fetch runs, and creates the mirror if need be.
func (r *Repo) enter(ctx context.Context) (leave func(), err error) {
	select {
	case r.fetching <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	leave = func() { <-r.fetching }
	if err := r.create(ctx); err != nil {
		leave()
		return nil, fmt.Errorf("create the mirror: %w", err)
	}
	return leave, nil
}

func requestRef(headRef string) string { return "refs/requests/" + digest(headRef) }

// Forget deletes the ref that Fetch made for a closed request's headRef, so that git can later drop its objects. A ref
// that does not exist is not an error.
func (r *Repo) Forget(ctx context.Context, headRef string) error {
	select {
	case r.fetching <- struct{}{}:
		defer func() { <-r.fetching }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if _, err := os.Stat(r.dir); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if _, err := r.git(ctx, "update-ref", "-d", requestRef(headRef)); err != nil {
		return fmt.Errorf("forget %s: %w", headRef, err)
	}
	return nil
}

func (r *Repo) fetch(ctx context.Context, remote forge.Remote, refspecs []string) error {
	args := slices.Concat(strings.Fields(fetchCommand), []string{"--", remote.URL}, refspecs)
	_, err := r.reach(ctx, remote, args...)
	if err != nil && strings.Contains(err.Error(), ".lock") {
		r.removeLocks()
		_, err = r.reach(ctx, remote, args...)
	}
	return err
}

const fetchCommand = "fetch --quiet --no-tags --no-write-fetch-head --no-recurse-submodules --no-auto-maintenance"

// reach runs a git command that connects to the forge. The credentials are only in its environment, never in its
// arguments.
func (r *Repo) reach(ctx context.Context, remote forge.Remote, args ...string) (string, error) {
	var settings []setting
	if remote.Authorization != "" {
		settings = []setting{{"http.extraHeader", "Authorization: " + remote.Authorization}}
	}
	if remote.FewRefs {
		// The old protocol sends the refs with its first answer; the new one waits to be asked.
		settings = append(settings, setting{"protocol.version", "0"})
	}
	trust, err := r.mirrors.trust()
	if err != nil {
		return "", err
	}
	cmd := r.command(ctx, settings, args...)
	cmd.Env = append(cmd.Env, trust...)
	out, err := output(ctx, cmd)
	if failure, ok := errors.AsType[*gitError](err); ok {
		failure.message = explain(failure.message, remote.Authorization)
	}
	return out, err
}

const tokenRefused = "the Git host refused the token: check that it is valid and can read the repository"

// explain removes credentials that a server echoed, and rewords git's complaint
// about a prompt, which is how it reports a refusal.
func explain(message, authorization string) string {
	if strings.Contains(message, "could not read Username") {
		return tokenRefused
	}
	if words := strings.Fields(authorization); len(words) > 0 {
		return strings.ReplaceAll(message, words[len(words)-1], "***")
	}
	return message
}

// create creates the mirror atomically, unless it exists.
func (r *Repo) create(ctx context.Context) error {
	if _, err := os.Stat(r.dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	partial := r.dir + ".partial"
	if err := errors.Join(os.RemoveAll(partial), os.MkdirAll(partial, 0o700)); err != nil {
		return err
	}
	if _, err := output(ctx, command(ctx, nil, "init", "--quiet", "--bare", "--template=", "--", partial)); err != nil {
		return err
	}
	return os.Rename(partial, r.dir)
}

// removeLocks clears what a killed git left, which would fail every later fetch.
func (r *Repo) removeLocks() {
	for _, pattern := range []string{"*.lock", "refs/*/*.lock"} {
		names, _ := fs.Glob(os.DirFS(r.dir), pattern)
		for _, name := range names {
			_ = os.Remove(filepath.Join(r.dir, name)) // The next fetch reports a lock that stays.
		}
	}
}

// Has reports whether the mirror holds all the commits.
func (r *Repo) Has(ctx context.Context, commits ...string) bool {
	for _, commit := range commits {
		if _, err := r.resolve(ctx, commit+"^{commit}"); err != nil {
			return false
		}
	}
	return true
}

func (r *Repo) resolve(ctx context.Context, revision string) (string, error) {
	id, err := r.objects.copy(io.Discard, revision)
	if err = errors.Join(err, ctx.Err()); err != nil {
		return "", fmt.Errorf("find %s: %w", revision, err)
	}
	return id, nil
}
