package hints

import (
	"context"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/store"
)

// ReposWithOpenRequests lists the served repositories that have open requests, and for which wanted is true.
func ReposWithOpenRequests(
	ctx context.Context, s *lifecycle.Service, wanted func(config.Repo) bool,
) (repos []record.Ref, err error) {
	for listed, err := range record.All[record.Repository](ctx, s.Store, store.Span{Prefix: record.RepositoryPrefix}) {
		if err != nil {
			return nil, err
		}
		ref := record.ParseRepoKey(listed.Key[len(record.RepositoryPrefix):])
		repo, served := s.Config.Repo(ref.Forge, listed.Record.Path)
		if served && len(listed.Record.Open) > 0 && wanted(repo) {
			repos = append(repos, ref)
		}
	}
	return repos, nil
}

// WakeOpen wakes the open requests of some repositories, after a change that did not come from the forge.
func WakeOpen(tx *record.Tx, repos []record.Ref) {
	for _, repo := range repos {
		for _, number := range tx.Repository(repo).Open {
			tx.Wake(lifecycle.ReconcileQueue, repo.With(number).Child(lifecycle.OwnNews))
		}
	}
}
