package overview

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/store"
	"github.com/planwarden/planwarden/internal/support/sets"
)

// Entry is an entry of the audit log. Repo and Request are empty if it is not about a merge request, as with a freeze.
// Only an admin sees those entries.
type Entry struct {
	record.Audit
	Repo Repo
	// Request is a name such as "infra/prod!12".
	Request string
}

// OfRun reports whether the entry is one that only a run writes. Comment is then that run's ID.
func (e Entry) OfRun() bool {
	phases := []record.Phase{
		record.Started, record.Succeeded, record.Failed, record.Interrupted, record.Unknown, record.Cancelled,
	}
	return slices.Contains(phases, record.Phase(e.Event))
}

// Audit lists the entries from a time on, the oldest first.
func (r *Reader) Audit(ctx context.Context, since time.Time, q Query) (Page[Entry], error) {
	return r.audit(ctx, store.Span{Prefix: record.AuditPrefix, After: record.AuditKeyBefore(since)}, q)
}

// LatestAudit lists the entries, the newest first.
func (r *Reader) LatestAudit(ctx context.Context, q Query) (Page[Entry], error) {
	return r.audit(ctx, store.Span{Prefix: record.AuditPrefix, Backward: true}, q)
}

func (r *Reader) audit(ctx context.Context, span store.Span, q Query) (Page[Entry], error) {
	return read(ctx, r, func(l *lookup) Page[Entry] {
		if repos, few := l.fewRepositories(q); few {
			return l.indexedAudit(repos, span, q)
		}
		owner := func(a *record.Audit) record.Ref { return a.Ref }
		return scan(l, span, q, owner, func(a *record.Audit) (Entry, bool) { return l.entry(a), true })
	})
}

// maxIndexed is the most repositories whose entries are read through their indexes. With more, their entries are
// frequent enough for a scan of the log itself.
const maxIndexed = 50

// fewRepositories returns the repositories that the viewer may read and the query selects. few is false if there are
// too many to use their indexes.
func (l *lookup) fewRepositories(q Query) (repos []record.Ref, few bool) {
	if l.viewer.Admin() && strings.Trim(q.Repo, "/ ") == "" {
		return nil, false
	}
	for _, one := range all[struct{}](l, record.RepositoryPrefix) {
		repos = append(repos, record.ParseRepoKey(strings.TrimPrefix(one.Key, record.RepositoryPrefix)))
	}
	repos = sets.Filter(repos, func(repo record.Ref) bool { return l.queryMatches(q, repo) })
	loadAccess(l, repos, itself)
	repos = sets.Filter(repos, l.canRead)
	return repos, len(repos) <= maxIndexed
}

// indexedAudit returns a page of the entries of some repositories, and reads no others.
func (l *lookup) indexedAudit(repos []record.Ref, span store.Span, q Query) (page Page[Entry]) {
	if q.Cursor != "" {
		span.After = l.after(span.Prefix, q.Cursor)
	}
	var keys []string
	for _, repo := range repos {
		index := store.Span{Prefix: record.AuditIndexPrefix(repo), Backward: span.Backward, Limit: q.Limit + 1}
		if span.After != "" {
			index.After = index.Prefix + span.After
		}
		listed, err := record.List[string](l.ctx, l.Store, index)
		l.fail(err)
		for _, one := range listed {
			keys = append(keys, *one.Record)
		}
	}
	slices.Sort(keys)
	if span.Backward {
		slices.Reverse(keys)
	}
	if len(keys) > q.Limit {
		keys = keys[:q.Limit]
		page.Next = cursor(keys[q.Limit-1])
	}
	for _, a := range l.tx.AuditEntries(keys) {
		if a != nil {
			page.Items = append(page.Items, l.entry(a))
		}
	}
	return page
}

func (l *lookup) entry(a *record.Audit) Entry {
	entry := Entry{Audit: *a}
	if a.Ref.Forge != "" {
		entry.Repo = l.repo(a.Ref)
	}
	if a.Ref.Number != 0 {
		entry.Request = l.name(a.Ref)
	}
	// A command is shown as it was written, so that its author cannot get parts of it hidden.
	if a.Event != record.EventCommand {
		entry.Detail = l.oldMarkdown(a.Ref, a.Detail)
	}
	entry.Detail = l.reader(a.Ref).AuditDetail(&entry.Audit)
	return entry
}
