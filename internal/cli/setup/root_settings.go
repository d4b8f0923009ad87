package setup

import (
	"slices"

	"github.com/planwarden/planwarden/internal/cli/doctor"
	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/repo/roots"
)

// unusedSettings warns of each entry of the server's `roots` that no root gets. After a typing mistake there,
// the root that was meant has the repository's approvals and credentials.
func unusedSettings(repo config.Repo, found []roots.Root) (results []doctor.Result) {
	used := map[int]bool{}
	for _, root := range found {
		id := config.RootID{Folder: root.Path, Name: root.Name}
		used[slices.IndexFunc(repo.Roots, func(entry config.RootSettings) bool { return entry.Selects(id) })] = true
	}
	for i, entry := range repo.Roots {
		if !used[i] {
			results = append(results, rootsSubject.Warn(
				"none of them gets the server's settings for "+entry.String(),
				"Compare that entry's `path` and `name` with `planwarden roots`. "+
					"The first entry that selects a root wins."))
		}
	}
	return results
}
