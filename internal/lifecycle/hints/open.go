package hints

import (
	"context"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/store"
)

// Served lists the known repositories that have open requests, and whose entry is wanted.
func Served(ctx context.Context, s *lifecycle.Service, wanted func(config.Repo) bool) (repos []record.Ref, err error) {
	for listed, err := range record.All[record.Repository](ctx, s.Store, store.Span{Prefix: record.RepositoryPrefix}) {
		if err != nil {
			return nil, err
		}
		ref := record.ParseRepoKey(listed.Key[len(record.RepositoryPrefix):])
		if repo, served := s.Config.Repo(ref.Forge, listed.Record.Path); served && len(listed.Record.Open) > 0 && wanted(repo) {
			repos = append(repos, ref)
		}
	}
	return repos, nil
}

// WakeOpen wakes the open requests of some repositories, for news that is not the forge's.
func WakeOpen(tx *record.Tx, repos []record.Ref) {
	for _, repo := range repos {
		for _, number := range tx.Repository(repo).Open {
			tx.Wake(lifecycle.ReconcileQueue, repo.With(number).Child(lifecycle.OwnNews))
		}
	}
}
