package drift

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/planwarden/planwarden/bot/work"
	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/drift"
	"github.com/planwarden/planwarden/internal/lifecycle/hints"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/support/retry"
	"github.com/planwarden/planwarden/internal/support/sets"
)

// How long a manual check waits for its report to be delivered: after a failed attempt, and at most.
const (
	troubledReportWait = 8 * time.Second
	reportWait         = time.Minute
)

// CheckNow plans the default branch of each served repository that a glob matches, reports as a
// scheduled check does, and returns what it found. An empty glob matches all. A repository
// that cannot be checked comes back with Trouble.
func CheckNow(ctx context.Context, env *work.Env, glob string) (found []drift.Checked, err error) {
	glob = strings.ToLower(cmp.Or(strings.Trim(glob, "/"), "**"))
	repos, unreached, err := reposToCheck(ctx, env, glob)
	if err != nil {
		return nil, err
	}
	if len(repos)+len(unreached) == 0 {
		return nil, fmt.Errorf("no served repository matches %q: "+
			"give a path or a glob, such as infra/prod, that `repos` covers and the token can see", glob)
	}
	var scopes []*work.Scope
	for _, ref := range repos {
		s, err := env.Open(ctx, ref)
		if err != nil {
			return nil, err
		}
		check, _ := checkRepository(ctx, s) // check.Trouble has the error.
		if err := cmp.Or(ctx.Err(), drift.Save(ctx, s.Scope, check)); err != nil {
			return nil, err
		}
		scopes = append(scopes, s)
	}
	began := time.Now()
	for _, s := range scopes {
		checked, err := awaitReport(ctx, s, began)
		if err != nil {
			return nil, err
		}
		found = append(found, checked)
	}
	return append(found, unreached...), nil
}

// reposToCheck returns the served repositories that a glob matches, and a failed check for each that could not be read.
func reposToCheck(
	ctx context.Context, env *work.Env, glob string,
) (refs []record.Ref, unreached []drift.Checked, err error) {
	seen := map[string]bool{}
	var absent []drift.Checked
	for _, name := range slices.Sorted(maps.Keys(env.Forges)) {
		failed := func(path string, err error) drift.Checked {
			repo := record.Ref{Forge: name, Repo: path}
			return drift.Checked{Drift: record.Drift{Repo: repo, Path: path, Trouble: env.Hide(err.Error())}}
		}
		repos, listErr := matching(ctx, env, name, glob)
		if listErr != nil {
			unreached = append(unreached, failed(glob, listErr))
		}
		for _, repo := range repos {
			var err error
			if repo.ID == 0 {
				// A repository that only the configuration names gets no record until it is known to exist.
				_, err = env.Forges[name].DefaultBranch(ctx, repo.Path)
			}
			if errors.Is(err, forge.ErrNotFound) {
				absent = append(absent, failed(repo.Path, err))
				continue
			}
			if err != nil {
				unreached = append(unreached, failed(repo.Path, err))
				continue
			}
			ref, err := hints.Identify(ctx, env.Service, name, repo)
			if err != nil {
				return nil, nil, err
			}
			refs = append(refs, ref)
			seen[strings.ToLower(repo.Path)] = true
		}
	}
	// A `repos` entry without a forge needs to exist on only one forge.
	absent = sets.Filter(absent, func(c drift.Checked) bool { return !seen[strings.ToLower(c.Path)] })
	return refs, append(unreached, absent...), nil
}

// matching lists a forge's served repositories that a glob matches. After an error the list may be incomplete.
func matching(ctx context.Context, env *work.Env, forgeName, glob string) ([]forge.Repo, error) {
	repos, err := env.Forges[forgeName].Repos(ctx)
	anyGlob := slices.ContainsFunc(env.Config.Repos, func(r config.Repo) bool { return config.IsGlob(r.Match) })
	if !config.IsGlob(glob) || !anyGlob {
		err = nil // The configuration or the glob names every repository in full.
	}
	repos = sets.Filter(env.Served(forgeName, repos), func(r forge.Repo) bool {
		matches, _ := doublestar.Match(glob, strings.ToLower(r.Path)) // A malformed glob matches nothing.
		return matches
	})
	if _, served := env.Config.Repo(forgeName, glob); served && !config.IsGlob(glob) && len(repos) == 0 {
		repos = []forge.Repo{{Path: glob}}
	}
	slices.SortFunc(repos, func(a, b forge.Repo) int { return strings.Compare(a.Path, b.Path) })
	return repos, err
}

// awaitReport returns the last check once its issue and chat message are delivered, or the wait has timed out.
func awaitReport(ctx context.Context, s *work.Scope, began time.Time) (checked drift.Checked, err error) {
	for {
		owed, untried, err := undelivered(ctx, s)
		if err != nil {
			return checked, err
		}
		waited := time.Since(began)
		if owed == "" || waited > reportWait || !untried && waited > troubledReportWait {
			return lifecycle.Read(ctx, s.Scope, func(tx *lifecycle.Tx) drift.Checked {
				return drift.Checked{Drift: *tx.Records.Drift(tx.Ref), Undelivered: owed}
			})
		}
		if !retry.Sleep(ctx, 100*time.Millisecond) {
			return checked, ctx.Err()
		}
	}
}

// undelivered describes the reports that are not delivered yet. untried is true if one of them has had no attempt.
func undelivered(ctx context.Context, s *work.Scope) (owed string, untried bool, err error) {
	effects, err := record.List[record.Effect](ctx, s.Store, record.RepositoryEffects(s.Ref))
	var parts []string
	for _, listed := range slices.Backward(effects) {
		effect, what := listed.Record, "chat"
		if effect.Want.DriftIssue {
			what = "the issue"
		}
		if effect.Pending() {
			parts = append(parts, what+": "+cmp.Or(effect.Trouble, "no answer yet"))
			untried = untried || effect.Trouble == ""
		}
	}
	return strings.Join(slices.Compact(parts), "; "), untried, err
}
