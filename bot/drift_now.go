package bot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/store/queue"
	"github.com/planwarden/planwarden/internal/support/retry"
)

// How long a check that someone asked for waits for its report: while tries fail, and in any case.
const (
	troubledReportWait = 8 * time.Second
	reportWait         = time.Minute
)

// CheckDrift plans the default branch of each served repository that a glob
// matches, reports as a scheduled check does, and returns what it found. An empty
// glob matches all. A repository that cannot be checked comes back with Trouble.
func (b *Bot) CheckDrift(ctx context.Context, glob string) ([]record.Drift, error) {
	glob = strings.ToLower(cmp.Or(strings.Trim(glob, "/"), "**"))
	repos, unreached, err := b.reposToCheck(ctx, glob)
	if err != nil {
		return nil, err
	}
	if len(repos)+len(unreached) == 0 {
		return nil, fmt.Errorf("no served repository matches %q: give a path or a glob, such as infra/prod, that `repos` covers and the token can see", glob)
	}
	var scopes []*scope
	for _, ref := range repos {
		s, err := b.scope(ctx, ref)
		if err == nil {
			err = s.checkDrift(ctx)
		}
		if err != nil {
			return nil, err
		}
		scopes = append(scopes, s)
	}
	var found []record.Drift
	for began := time.Now(); len(found) < len(scopes); {
		d, err := scopes[len(found)].awaitDriftReport(ctx, began)
		if err != nil {
			return nil, err
		}
		found = append(found, d)
	}
	return append(found, unreached...), nil
}

// CheckDriftAlone is CheckDrift for a Bot that does not Run. It delivers the reports, and leaves all other work in the store alone.
func (b *Bot) CheckDriftAlone(ctx context.Context, glob string) ([]record.Drift, error) {
	news := queue.Queue{Name: effectQueue, Parallel: 8, Work: func(ctx context.Context, t queue.Task) (time.Duration, error) {
		if ref, _, err := record.ParseKey(t.Key); err != nil || ref.Number != 0 {
			return time.Second, nil //nolint:nilerr // The key is a service's to judge.
		}
		return b.scoped((*scope).wakeEffect)(ctx, t)
	}}
	var queues sync.WaitGroup
	defer queues.Wait()
	serving, stop := context.WithCancel(ctx)
	defer stop()
	for _, q := range []queue.Queue{b.driftReports(), news} {
		queues.Go(func() { b.workers.Serve(serving, q) })
	}
	return b.CheckDrift(ctx, glob)
}

func (s *scope) checkDrift(ctx context.Context) error {
	check, err := s.lookForDrift(ctx)
	if err != nil {
		return err
	}
	return s.commit(ctx, func(c change) error { c.noteDrift(check); return nil })
}

// reposToCheck returns the served repositories that a glob matches, and as unreached those that the forges would not show.
func (b *Bot) reposToCheck(ctx context.Context, glob string) (refs []record.Ref, unreached []record.Drift, err error) {
	seen := map[string]bool{}
	var absent []record.Drift
	for _, name := range slices.Sorted(maps.Keys(b.opts.Forges)) {
		failed := func(path string, err error) record.Drift {
			return record.Drift{Repo: record.Ref{Forge: name, Repo: path}, Path: path, Trouble: b.opts.Secrets.String(err.Error())}
		}
		repos, listErr := b.matching(ctx, name, glob)
		if listErr != nil {
			unreached = append(unreached, failed(glob, listErr))
		}
		for _, repo := range repos {
			// One that is only named gets no record until it is known to exist.
			if repo.ID == 0 {
				if _, err := b.opts.Forges[name].DefaultBranch(ctx, repo.Path); errors.Is(err, forge.ErrNotFound) {
					absent = append(absent, failed(repo.Path, err))
					continue
				} else if err != nil {
					unreached = append(unreached, failed(repo.Path, err))
					continue
				}
			}
			var ref record.Ref
			if err := b.update(ctx, func(tx *record.Tx) error { ref = tx.Identify(name, repo); return nil }); err != nil {
				return nil, nil, err
			}
			refs, seen[strings.ToLower(repo.Path)] = append(refs, ref), true
		}
	}
	// An entry that names no forge need be on only one of them.
	return refs, append(unreached, slices.DeleteFunc(absent, func(d record.Drift) bool { return seen[strings.ToLower(d.Path)] })...), nil
}

// matching lists a forge's served repositories that a glob matches. With an error, some may be missing.
func (b *Bot) matching(ctx context.Context, forgeName, glob string) ([]forge.Repo, error) {
	repos, err := b.opts.Forges[forgeName].Repos(ctx)
	if !config.IsGlob(glob) || !slices.ContainsFunc(b.opts.Config.Repos, func(r config.Repo) bool { return config.IsGlob(r.Match) }) {
		err = nil // Every one has been named.
	}
	repos = slices.DeleteFunc(b.served(forgeName, repos), func(r forge.Repo) bool {
		matches, _ := doublestar.Match(glob, strings.ToLower(r.Path)) // A malformed glob matches nothing.
		return !matches
	})
	if _, served := b.opts.Config.Repo(forgeName, glob); served && !config.IsGlob(glob) && len(repos) == 0 {
		repos = []forge.Repo{{Path: glob}}
	}
	slices.SortFunc(repos, func(a, b forge.Repo) int { return strings.Compare(a.Path, b.Path) })
	return repos, err
}

// awaitDriftReport returns the last check once the issue and chat have it, or have been waited for long enough.
func (s *scope) awaitDriftReport(ctx context.Context, began time.Time) (record.Drift, error) {
	for {
		d, untried, err := s.driftDelivery(ctx)
		waited := time.Since(began)
		if err != nil || d.Undelivered == "" || waited > reportWait || !untried && waited > troubledReportWait {
			return d, err
		}
		if !retry.Sleep(ctx, 100*time.Millisecond) {
			return d, ctx.Err()
		}
	}
}

// driftDelivery returns the last check with what is undelivered of it, and whether some of that has yet to be tried.
func (s *scope) driftDelivery(ctx context.Context) (d record.Drift, untried bool, err error) {
	var owed []string
	owe := func(what, trouble string) {
		owed, untried = append(owed, what+": "+cmp.Or(trouble, "no answer yet")), untried || trouble == ""
	}
	d, err = read(ctx, s, func(c change) record.Drift {
		if report := c.tx.DriftReport(c.ref); report.Pending() {
			owe("the issue", report.Trouble)
		}
		return *c.tx.Drift(c.ref)
	})
	if err != nil {
		return d, false, err
	}
	news, err := record.PendingNews(ctx, s.opts.Store, s.ref)
	for _, effect := range news {
		owe("chat", effect.Record.Trouble)
	}
	d.Undelivered = strings.Join(slices.Compact(owed), "; ")
	return d, untried, err
}
