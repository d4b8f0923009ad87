package record

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/store"
)

// Repository is what we know of a repository as a whole.
type Repository struct {
	// ID is the forge's ID of the repository, and Path is its current path.
	ID   int64  `json:"id,omitempty"`
	Path string `json:"path,omitempty"`
	// Met is when we began to serve the repository. A request that had ended by then gets no callout.
	Met time.Time `json:"met"`
	// Open lists the requests that were open when last read.
	Open []int64 `json:"open,omitempty"`
	// Polled is the time of the newest change that the poll has seen, on the forge's clock.
	Polled time.Time `json:"swept,omitzero"`
	// ListedOpen is when the poll last listed all open requests.
	ListedOpen time.Time `json:"roll_called,omitzero"`
	// Tips holds, by target branch, the commit that the poll last saw.
	Tips map[string]string `json:"tips,omitempty"`
}

// Repository returns the repository of a request.
func (tx *Tx) Repository(ref Ref) *Repository {
	return mutable[Repository](tx, RepositoryPrefix+ref.RepoKey())
}

// Identify returns the Ref, without a number, under which a repository's records are kept, and records its current
// path. The Ref keeps the first path that we saw, so that the repository's holds survive a rename.
func (tx *Tx) Identify(forgeName string, repo forge.Repo, now time.Time) Ref {
	ref := Ref{Forge: forgeName, Repo: cmp.Or(*tx.nameAt(forgeName, repo.Path), strings.ToLower(repo.Path))}
	if repo.ID != 0 {
		name := tx.nameOf(forgeName, repo.ID)
		if *name == "" {
			*name = ref.Repo
			if other := tx.Repository(ref).ID; other != 0 && other != repo.ID {
				*name = fmt.Sprintf("%s~%d", strings.ToLower(repo.Path), repo.ID)
			}
		}
		ref.Repo = *name
		tx.Repository(ref).ID = repo.ID
	}
	known := tx.Repository(ref)
	if known.Path == "" {
		// The event that tells us of the repository happened a little earlier.
		known.Met = now.Add(-time.Minute)
	}
	if repo.ID != 0 || known.Path == "" {
		tx.Rename(ref, repo.Path)
	}
	return ref
}

// Rename records a repository's current path.
func (tx *Tx) Rename(ref Ref, path string) {
	tx.Repository(ref).Path = path
	*tx.nameAt(ref.Forge, path) = ref.Repo
}

// Known returns the Ref, without a number, of the repository with an ID, if it has been identified before.
func (tx *Tx) Known(forgeName string, id int64) (ref Ref, known bool) {
	name := *tx.nameOf(forgeName, id)
	return Ref{Forge: forgeName, Repo: name}, name != ""
}

// nameOf returns the name in the Ref of the repository with an ID.
func (tx *Tx) nameOf(forgeName string, id int64) *string {
	return mutable[string](tx, fmt.Sprintf("%s%s:%d", repositoryIDPrefix, forgeName, id))
}

// nameAt returns the name in the Ref of the repository that was last seen at a path.
func (tx *Tx) nameAt(forgeName, path string) *string {
	return mutable[string](tx, repositoryPathPrefix+forgeName+":"+strings.ToLower(path))
}

// Repositories lists the known repositories of a forge.
func Repositories(ctx context.Context, s store.Store, forgeName string) ([]forge.Repo, error) {
	known, err := List[Repository](ctx, s, store.Span{Prefix: RepositoryPrefix + forgeName + ":"})
	var repos []forge.Repo
	for _, one := range known {
		repos = append(repos, forge.Repo{ID: one.Record.ID, Path: one.Record.Path})
	}
	return repos, err
}
