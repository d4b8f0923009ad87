package bot

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/executor/planner"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
)

// errFetch wraps a failure to get commits. It says nothing of a plan, so the work is tried again.
var errFetch = errors.New("the commits cannot be fetched")

func (s *scope) fetch(ctx context.Context, target, head string) (tip string, err error) {
	remote, err := s.forge.Remote(ctx, s.path, s.ref.Number)
	if err != nil {
		return "", err
	}
	// Each request that there has ever been leaves a ref or two.
	remote.FewRefs = s.ref.Number < 1000
	return s.mirror.Fetch(ctx, remote, target, head)
}

// obtain brings a source into the mirror, which lacks it when another replica surveyed it.
func (s *scope) obtain(ctx context.Context, source record.Source, target string) error {
	commits := []string{source.Tip, cmp.Or(source.Head, source.Tip)}
	if s.mirror.Has(ctx, commits...) {
		return nil
	}
	if _, err := s.fetch(ctx, target, source.Head); err != nil && !s.mirror.Has(ctx, commits...) {
		return fmt.Errorf("%w: %w", errFetch, err)
	}
	return nil
}

func (s *scope) plannerRepo() planner.Repo {
	repo := planner.Repo{Mirror: s.mirror, Config: s.repo, Path: s.path}
	if f := s.opts.Config.Forges[s.ref.Forge]; f.Kind == config.GitLab {
		repo.GitLabURL = f.URL
	}
	return repo
}

func (s *scope) job(source record.Source, root string, destroy bool) planner.Job {
	return planner.Job{Repo: s.plannerRepo(), Owner: s.ref.Key(), Source: source, Root: root, Destroy: destroy}
}
