package overview

import (
	"context"
	"slices"
	"time"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/store"
)

// Entry is one of the audit log. Repo and Request are empty for one that is
// about no request, such as a freeze, which only an admin sees.
type Entry struct {
	record.Audit
	Repo Repo
	// Request is a name such as "infra/prod!12".
	Request string
}

// OfRun reports whether the entry is one that only a run writes. Comment is then that run's ID.
func (e Entry) OfRun() bool {
	phases := []record.Phase{record.Started, record.Succeeded, record.Failed, record.Interrupted, record.Unknown, record.Cancelled}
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
	return read(ctx, r, func(l *look) Page[Entry] {
		return scan(l, span, q, func(a *record.Audit) record.Ref { return a.Ref }, func(a *record.Audit) (Entry, bool) {
			entry := Entry{Audit: *a}
			if a.Ref.Forge != "" {
				entry.Repo = l.repo(a.Ref)
			}
			if a.Ref.Number != 0 {
				entry.Request = l.name(a.Ref)
			}
			// A command is its author's own text, which they must not be able to hide.
			if a.Event != record.EventCommand {
				entry.Detail, _ = l.discreet(a.Ref, a.Detail)
			}
			return entry, true
		})
	})
}
