package overview

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
)

// Freeze is a freeze in force. A glob can name what a viewer may not know of,
// so all but an admin get one Freeze for each repository of theirs that it covers.
type Freeze struct {
	record.Freeze
	// Configured is true for one in the configuration, and not from the API.
	Configured bool
	// Repos has the paths of the repositories that it covers, of those that were met so far.
	Repos []string
}

// Freezes lists those in force.
func (r *Reader) Freezes(ctx context.Context, q Query) (Page[Freeze], error) {
	return read(ctx, r, func(l *look) Page[Freeze] { return cut(l, l.freezes(), "freeze/", q, Freeze.key) })
}

func (f Freeze) key() string {
	return fmt.Sprint(f.Match, "\n", f.Forge, "\n", f.Since.UTC().Format(time.RFC3339Nano), "\n", f.Until.UTC().Format(time.RFC3339Nano), "\n", f.Reason)
}

func (l *look) freezes() (found []Freeze) {
	repos := sync.OnceValue(func() []record.Listed[record.Repository] { return all[record.Repository](l, record.RepositoryPrefix) })
	for _, f := range *l.tx.Freezes() {
		if !f.Over(l.now) {
			found = append(found, l.shown(Freeze{Freeze: f}, repos(), func(forgeName, path string) bool { return f.Covers(forgeName, path, l.now) })...)
		}
	}
	for _, entry := range l.Config.Repos {
		serves := func(forgeName, path string) bool {
			first, _ := l.Config.Repo(forgeName, path)
			return first.Match == entry.Match && first.Forge == entry.Forge
		}
		for _, f := range entry.Freezes {
			if f.Contains(l.now) {
				stop := record.Freeze{Match: entry.Match, Forge: entry.Forge, Reason: f.Reason, Since: f.Start, Until: f.End}
				found = append(found, l.shown(Freeze{Freeze: stop, Configured: true}, repos(), serves)...)
			}
		}
	}
	slices.SortFunc(found, func(a, b Freeze) int { return strings.Compare(a.key(), b.key()) })
	return found
}

// shown returns what the viewer sees of a freeze.
func (l *look) shown(f Freeze, repos []record.Listed[record.Repository], covers func(forgeName, path string) bool) (found []Freeze) {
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
	learn(l, covered, itself)
	for i, ref := range covered {
		if l.sees(ref) {
			f.Match, f.Forge, f.Repos = paths[i], ref.Forge, []string{paths[i]}
			found = append(found, f)
		}
	}
	return found
}
