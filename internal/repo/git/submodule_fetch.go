package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/support/retry"
)

// growthInterval is how often a download's size is checked.
const growthInterval = 100 * time.Millisecond

var errDownloadTooLarge = errors.New("the download is too large")

// submoduleMirror returns the mirror for a submodule. It is inside the repository's own mirror, so no other repository
// can read it. Its name depends on whether a token is used, so content that needed a token is not served once that
// token is removed.
func (r *Repo) submoduleMirror(remote forge.Remote) *Repo {
	parent := filepath.Join(r.dir, "submodules")
	dir := filepath.Join(parent, digest(fmt.Sprint(remote.URL, " ", remote.Authorization != ""))+".git")
	if os.Chtimes(dir, time.Time{}, time.Now()) != nil {
		pruneUnused(parent) // It is a new one.
	}
	return r.mirrors.repoAt(dir)
}

// fetchCommit brings a commit into the mirror, unless that has it. limit bounds the download. relay may be nil.
func (r *Repo) fetchCommit(ctx context.Context, remote forge.Remote, relay *Relay, commit string, limit int64) error {
	if r.Has(ctx, commit) {
		return nil
	}
	leave, err := r.enter(ctx)
	if err != nil {
		return err
	}
	defer leave()
	ctx, stop := r.limitDownload(ctx, limit)
	defer stop()
	byID := []string{commit + ":refs/commits/" + commit}
	err = r.fetch(ctx, relay.route(remote), byID)
	if err != nil && noAccess.MatchString(err.Error()) && remote.Authorization != "" {
		remote.Authorization = "" // A forge can refuse a token for a repository that is public.
		err = r.fetch(ctx, relay.route(remote), byID)
	}
	if err != nil && redirect.MatchString(err.Error()) && !strings.HasSuffix(remote.URL, ".git") {
		remote.URL += ".git" // That is where GitLab redirects to. No redirect is followed.
		err = r.fetch(ctx, relay.route(remote), byID)
	}
	if err != nil && unknownCommit.MatchString(err.Error()) {
		// Some servers give only what a ref names.
		err = r.fetch(ctx, relay.route(remote), []string{"+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"})
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err == nil && !r.Has(ctx, commit) {
		return ErrNoCommit
	}
	r.tidyIfDue(ctx)
	return err
}

var (
	redirect      = regexp.MustCompile(`returned error: 30\d`)
	unknownCommit = regexp.MustCompile(`not our ref|unadvertised object|couldn't find remote ref`)
	// A forge gives the same answer for a private repository as for one that does not exist.
	noAccess = regexp.MustCompile(regexp.QuoteMeta(tokenRefused) + `|not found|returned error: 40[134]`)
)

func explainSubmoduleFetch(err error, remote forge.Remote, commit string) error {
	switch {
	case errors.Is(err, ErrNoCommit):
		return fmt.Errorf("%s lacks its commit %.12s: push that commit, and plan again", remote.URL, commit)
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("the submodules were not all fetched within %s: plan again to fetch the rest", submoduleTime)
	case redirect.MatchString(err.Error()):
		return fmt.Errorf("%s redirects elsewhere: put the repository's new address in .gitmodules", remote.URL)
	case noAccess.MatchString(err.Error()) && remote.Authorization == "":
		return fmt.Errorf("%s is private, or does not exist: "+
			"ask the operator to add a token that can read it to this repository's `module_tokens`", remote.URL)
	case noAccess.MatchString(err.Error()):
		return fmt.Errorf("%s does not exist, or its token in `module_tokens` cannot read it", remote.URL)
	}
	return fmt.Errorf("%s failed with %w. Plan again once it answers", remote.URL, err)
}

// limitDownload returns a context that ends once git has received more than limit bytes. Git has no such limit.
// The caller holds the mirror's turn to fetch, so stop can remove what an aborted fetch has left.
func (r *Repo) limitDownload(ctx context.Context, limit int64) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	partial := func() (names []string) {
		names, _ = fs.Glob(os.DirFS(r.dir), "objects/pack/tmp_pack_*")
		return names
	}
	go func() {
		for retry.Sleep(ctx, growthInterval) {
			for _, name := range partial() {
				if info, err := os.Stat(filepath.Join(r.dir, name)); err == nil && info.Size() > limit {
					cancel(errDownloadTooLarge)
				}
			}
		}
	}()
	return ctx, func() {
		if ctx.Err() != nil {
			for _, name := range partial() {
				_ = os.Remove(filepath.Join(r.dir, name)) // Otherwise git gc removes it.
			}
		}
		cancel(nil)
	}
}
