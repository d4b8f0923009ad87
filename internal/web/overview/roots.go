package overview

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
)

// Root is a root that was planned, applied or found to have drifted.
type Root struct {
	// Key is record.RootKey.
	Key  string
	Repo Repo
	Path string
	Hold *Hold
	// Drift is nil unless the last drift check found changes in the root, or could not plan it.
	Drift *Drift
	// Last is the last run that started on it, or nil.
	Last *Run
	// Missing and Tainted are as in Status.
	Missing, Tainted []Damage
}

// Drift is a root whose plan on the default branch is not empty.
type Drift struct {
	record.DriftedRoot
	IssueURL string
}

// Roots lists roots by repository and path.
func (r *Reader) Roots(ctx context.Context, q Query) (Page[Root], error) {
	return read(ctx, r, func(l *lookup) Page[Root] {
		known := map[string]bool{}
		for _, one := range all[struct{}](l, record.RootLockPrefix) {
			known[strings.TrimPrefix(one.Key, record.RootLockPrefix)] = true
		}
		for _, drift := range l.drifts() {
			for _, root := range drift.Roots {
				known[record.RootKey(drift.Repo, root.Path)] = true
			}
		}
		keys := slices.Sorted(maps.Keys(known))
		loadAccess(l, keys, repoOf)
		keys = slices.DeleteFunc(keys, func(key string) bool { return !l.picks(q, repoOf(key)) })
		chosen := paginate(l, keys, "root/", q, func(key string) string { return key })
		page := Page[Root]{Next: chosen.Next}
		for _, key := range chosen.Items {
			page.Items = append(page.Items, l.root(key))
		}
		return page
	})
}

// Root returns the root with a key. In a repository that the viewer may read, any path has a page.
func (r *Reader) Root(ctx context.Context, key string) (Root, error) {
	return read(ctx, r, func(l *lookup) Root {
		if repo, path, _ := record.ParseRootKey(key); path == "" || !l.canRead(repo) ||
			l.tx.Repository(repo).Path == "" {
			l.fail(ErrNotFound)
			return Root{}
		}
		return l.root(key)
	})
}

func repoOf(rootKey string) record.Ref {
	repo, _, _ := record.ParseRootKey(rootKey)
	return repo
}

func (l *lookup) root(key string) Root {
	repo, path, _ := record.ParseRootKey(key)
	lock := l.tx.Lock(record.RootLock(repo, path))
	history := l.rootHistory(repo, path, lock)
	root := Root{
		Key: key, Repo: l.repo(repo), Path: path, Hold: l.hold(lock),
		Missing: l.missing(lock), Tainted: l.tainted(history),
	}
	for _, drifted := range l.tx.Drift(repo).Roots {
		if drifted.Path == path {
			root.Drift = &Drift{DriftedRoot: drifted, IssueURL: l.tx.Drift(repo).IssueURL}
		}
	}
	if last := history.last(); last != nil {
		if run, ok := l.run(last.Key()); ok {
			root.Last = &run
		}
	}
	return root
}

// Checked returns the answer to a drift check, worded for the viewer.
func (r *Reader) Checked(ctx context.Context, d record.Drift) (record.Drift, error) {
	return read(ctx, r, func(l *lookup) record.Drift { return l.worded(d) })
}

// worded fills in the reason, as text, for each root that a drift check left out.
func (l *lookup) worded(d record.Drift) record.Drift {
	d.LeftOut = slices.Clone(d.LeftOut)
	for i, root := range d.LeftOut {
		root.Reason = l.oldText(d.Repo, root.Reason)
		d.LeftOut[i].Reason = l.reader(d.Repo).LeftOut(root)
	}
	return d
}

// drifts lists the repositories that have drifted, or could not be checked, under their current paths.
func (l *lookup) drifts() (found []record.Drift) {
	checks := slices.DeleteFunc(all[record.Drift](l, record.DriftPrefix), func(one record.Listed[record.Drift]) bool {
		return len(one.Record.Roots) == 0 && one.Record.Trouble == ""
	})
	loadAccess(l, checks, func(one record.Listed[record.Drift]) record.Ref { return one.Record.Repo })
	for _, one := range checks {
		if d := one.Record; l.canRead(d.Repo) {
			d.Path = l.repo(d.Repo).Path
			found = append(found, l.worded(*d))
		}
	}
	return found
}
