package doctor

import (
	"context"
	"os"
	"slices"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/executor/planner"
	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/forge/forgestate"
	"github.com/planwarden/planwarden/internal/repo/git"
	"github.com/planwarden/planwarden/internal/repo/roots"
	"github.com/planwarden/planwarden/internal/support/scratch"
)

// UnusedRootSettings warns about each entry of the server's `roots` that no root gets. After a typing mistake
// there, the intended root would silently have the repository's approvals and credentials.
func UnusedRootSettings(subject Subject, repo config.Repo, found []roots.Root) (results []Result) {
	used := map[int]bool{}
	for _, root := range found {
		id := config.RootID{Folder: root.Path, Name: root.Name}
		used[slices.IndexFunc(repo.Roots, func(entry config.RootSettings) bool { return entry.Selects(id) })] = true
	}
	const remedy = "Compare that entry's `path` and `name` with `planwarden roots`. " +
		"The first entry that selects a root wins."
	for i, entry := range repo.Roots {
		if !used[i] {
			text := "no root module gets the server's settings for " + entry.String()
			results = append(results, subject.Warn(text, remedy))
		}
	}
	return results
}

// checkRootSettings compares an entry's `roots` with the default branch. It leaves out an entry whose `match` is
// a glob, because each of its settings may be meant for only some of its repositories.
func (d doctor) checkRootSettings(ctx context.Context, s *site, path string, repo config.Repo) []Result {
	if len(repo.Roots) == 0 || config.IsGlob(repo.Match) {
		return nil
	}
	found, err := d.defaultBranchRoots(ctx, s, path, repo)
	if err != nil {
		const text = "the server's `roots` were not compared with the default branch"
		return []Result{Subject(path).Skip(text, "If the repository is large, raise --timeout.").Because(err)}
	}
	return UnusedRootSettings(Subject(path), repo, found)
}

// defaultBranchRoots fetches a repository into a temporary folder, and returns the roots of its default branch.
func (d doctor) defaultBranchRoots(ctx context.Context, s *site, path string, repo config.Repo) ([]roots.Root, error) {
	dir, err := os.MkdirTemp("", "planwarden-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = scratch.Remove(dir) }()
	source := planner.Repo{
		Mirror: git.New(dir, d.Config.CAFile).Repo(path), Path: path, Config: repo,
		Forge:  forgestate.Site{Kind: s.config.Kind, URL: s.config.URL},
		Remote: func(ctx context.Context) (forge.Remote, error) { return s.forge.Remote(ctx, path, 0) },
	}
	tip, err := FetchDefaultBranch(ctx, s.forge, path, source.Mirror)
	if err != nil {
		return nil, err
	}
	tree, err := source.Clone(ctx, tip, d.Client, d.Config.Limits)
	if err != nil {
		return nil, err
	}
	project, err := repo.ReadProject(tree)
	if err != nil {
		return nil, err
	}
	found := roots.Discover(tree, project)
	return found, tree.Err()
}

// FetchDefaultBranch fetches a repository's default branch into a mirror, and returns its tip.
func FetchDefaultBranch(ctx context.Context, f forge.Forge, path string, mirror *git.Repo) (tip string, err error) {
	branch, err := f.DefaultBranch(ctx, path)
	if err != nil {
		return "", err
	}
	remote, err := f.Remote(ctx, path, 0)
	if err != nil {
		return "", err
	}
	return mirror.Fetch(ctx, remote, branch, "")
}
