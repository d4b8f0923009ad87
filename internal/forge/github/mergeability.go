package github

import (
	"context"
	"slices"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/forge/internal/rest"
)

// Mergeability works out why a pull request is "blocked". GitHub gives no reason, and a required status that is in
// ignore is enough to cause that state.
func (a *adapter) Mergeability(ctx context.Context, r forge.Request, ignore []string) (forge.Mergeability, error) {
	pr, err := a.pull(ctx, r)
	if err != nil {
		return forge.Mergeability{}, err
	}
	r.Target = pr.GetBase().GetRef()
	var result forge.Mergeability
	switch {
	case pr.GetState() != "open":
		result.Obstacles = []string{rest.NotOpen}
	case pr.GetDraft():
		result.Obstacles = []string{rest.Draft}
	case pr.Mergeable == nil:
		result.Checking = true
	case !pr.GetMergeable():
		result.Obstacles = []string{rest.Conflict}
	case pr.GetMergeableState() == "behind":
		result.Obstacles = []string{rest.Behind}
	}
	reviews, err := a.reviewObstacles(ctx, r)
	if err != nil {
		return forge.Mergeability{}, err
	}
	checks, err := a.checkObstacles(ctx, r, ignore, pr.GetMergeableState() == "clean")
	if err != nil {
		return forge.Mergeability{}, err
	}
	result.Obstacles = slices.Concat(result.Obstacles, reviews, checks)
	return result, nil
}
