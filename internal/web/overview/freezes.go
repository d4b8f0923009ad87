package overview

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
)

// Freeze is an active freeze. Its glob can reveal repositories that a viewer may not see, so a viewer who is not an
// admin gets one Freeze for each covered repository that the viewer may read.
type Freeze struct {
	record.Freeze
	// Configured is true for a freeze from the configuration, and false for a freeze from the API.
	Configured bool
	// Repos has the paths of the known repositories that the freeze covers.
	Repos []string
}

// Freezes lists the active freezes.
func (r *Reader) Freezes(ctx context.Context, q Query) (Page[Freeze], error) {
	return read(ctx, r, func(l *lookup) Page[Freeze] { return paginate(l, l.freezes(), "freeze/", q, Freeze.key) })
}

func (f Freeze) key() string {
	since := f.Since.UTC().Format(time.RFC3339Nano)
	until := f.Until.UTC().Format(time.RFC3339Nano)
	return strings.Join([]string{f.Match, f.Forge, since, until, f.Reason}, "\n")
}

func (l *lookup) freezes() (found []Freeze) {
	repos := sync.OnceValue(func() []record.Listed[record.Repository] {
		return all[record.Repository](l, record.RepositoryPrefix)
	})
	for _, f := range *l.tx.Freezes() {
		if !f.Over(l.now) {
			covers := func(forgeName, path string) bool { return f.Covers(forgeName, path, l.now) }
			found = append(found, l.shown(Freeze{Freeze: f}, repos(), covers)...)
		}
	}
	for _, entry := range l.Config.Repos {
		serves := func(forgeName, path string) bool {
			first, _ := l.Config.Repo(forgeName, path)
			return first.Match == entry.Match && first.Forge == entry.Forge
		}
		for _, f := range entry.Freezes {
			if f.Contains(l.now) {
				stop := record.Freeze{
					Match: entry.Match, Forge: entry.Forge, Reason: f.Reason, Since: f.Start, Until: f.End,
				}
				found = append(found, l.shown(Freeze{Freeze: stop, Configured: true}, repos(), serves)...)
			}
		}
	}
	slices.SortFunc(found, func(a, b Freeze) int { return strings.Compare(a.key(), b.key()) })
	return found
}

// shown returns what the viewer sees of a freeze.
func (l *lookup) shown(
	f Freeze, repos []record.Listed[record.Repository], covers func(forgeName, path string) bool,
) (found []Freeze) {
	var covered []record.Ref
	var paths []string
	for _, one := range repos {
		repo := record.ParseRepoKey(strings.TrimPrefix(one.Key, record.RepositoryPrefix))
		if covers(repo.Forge, one.Record.Path) {
			covered = append(covered, repo)
			paths = append(paths, one.Record.Path)
		}
	}
	f.Repos = paths
	if l.viewer.Admin() {
		return []Freeze{f}
	}
	loadAccess(l, covered, itself)
	for i, ref := range covered {
		if l.canRead(ref) {
			f.Match = paths[i]
			f.Forge = ref.Forge
			f.Repos = []string{paths[i]}
			found = append(found, f)
		}
	}
	return found
}
