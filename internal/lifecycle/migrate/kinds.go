package migrate

import (
	"slices"

	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/outbox"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/lifecycle/tickets"
	"github.com/planwarden/planwarden/internal/support/sets"
)

// kind is how the records under a prefix are rewritten. name is a record's key without that prefix.
type kind struct {
	prefix  string
	rewrite func(tx *lifecycle.Tx, name string)
}

// kinds lists all kinds of record that need rewriting. Plans, saved plans, logs and the other indexes are
// the same in both formats.
var kinds = []kind{
	{record.RepositoryPrefix, func(tx *lifecycle.Tx, name string) { tx.Records.Repository(record.ParseRepoKey(name)) }},
	{record.RequestPrefix, rewriteRequest},
	{record.LockPrefix, func(tx *lifecycle.Tx, name string) { tx.Records.Lock(name) }},
	{record.RunPrefix, rewriteRun},
	{record.EffectPrefix, rewriteEffect},
	{record.TicketPrefix, rewriteTicket},
	{record.DriftReportPrefix, rewriteDriftReport},
	{record.AuditPrefix, indexAudit},
}

func rewriteRequest(tx *lifecycle.Tx, _ string) {
	r := tx.Request()
	moveUnsaved(tx, tx.Records.UnsavedInFormat1(tx.Ref))
	unplanned := slices.ContainsFunc(r.Roots, (*record.Root).AwaitsPlan)
	if r.Reads > 0 && (!r.Ended() || unplanned && !r.Closed() || len(r.Holds) > 0) {
		tx.WakeRequest()
	}
}

// moveUnsaved records on their locks that the states of some roots were not saved. Format 1 kept that on the
// request, and copied it to all of its holds.
func moveUnsaved(tx *lifecycle.Tx, paths []string) {
	r := tx.Request()
	for _, path := range paths {
		for _, name := range locksOf(tx, path) {
			lock := tx.Records.Lock(name)
			lock.Unsaved = sets.Add(lock.Unsaved, record.UnsavedState{Ref: tx.Ref, Root: path})
			r.Holds = sets.Add(r.Holds, name)
		}
	}
	if len(paths) == 0 {
		return
	}
	for _, name := range r.Holds {
		lock := tx.Records.Lock(name)
		lock.Unsaved = sets.Remove(lock.Unsaved, record.UnsavedState{Ref: tx.Ref})
	}
}

// locksOf returns the locks of a root and its state. If no plan of the root shows its state, it returns the locks
// of all states that the request holds.
func locksOf(tx *lifecycle.Tx, path string) []string {
	root := tx.Request().Root(path)
	for _, id := range []string{root.Plan, root.Previous} {
		if p := tx.Records.Plan(id); p != nil && p.Review != nil {
			return sets.Filter(p.Locks, func(name string) bool { return !record.IsGroupLock(name) })
		}
	}
	return append(sets.Filter(tx.Request().Holds, record.IsStateLock), record.RootLock(tx.Ref, path))
}

func rewriteRun(tx *lifecycle.Tx, key string) {
	switch run := tx.Records.Run(key); {
	case run.Phase == record.Started:
		// Waking the run now would mark its outcome unknown, while the earlier release may still be following it.
		migration := tx.Records.Migration()
		migration.Running = sets.Add(migration.Running, key)
	case run.Pending() || slices.ContainsFunc(run.Backups.List, (*record.Backup).Due):
		tx.Records.Wake(lifecycle.RunQueue, key)
	}
}

func rewriteEffect(tx *lifecycle.Tx, key string) {
	effect := tx.Records.Effect(key)
	if !effect.Pending() {
		return
	}
	tx.Records.Wake(lifecycle.OutboxQueue, key)
	if effect.Want.Summary != nil {
		// The earlier release may have been editing the summary, which must not count as tampering.
		effect.Writing = record.UnknownText
	}
}

func rewriteTicket(tx *lifecycle.Tx, key string) {
	t := tx.Records.Ticket(key)
	if t.AwaitsPlans {
		tx.WakeRequest()
	}
	if t.Live() && t.Kind == record.IncidentTicket && t.Run != 0 {
		noteLosses(tx, t)
	}
	if !t.Open() {
		return
	}
	tx.Records.Wake(lifecycle.TicketQueue, key)
	if t.Owed() {
		tickets.Deliver(tx, t)
	}
}

func rewriteDriftReport(tx *lifecycle.Tx, name string) {
	tx.Ref = record.ParseRepoKey(name)
	tx.Records.DriftReport(tx.Ref)
	if tx.Records.DriftIssuePendingInFormat1(tx.Ref) {
		outbox.Refresh(tx, record.DriftIssueEffect, record.Want{DriftIssue: true})
	}
}

func indexAudit(tx *lifecycle.Tx, name string) {
	key := record.AuditPrefix + name
	if entry := tx.Records.AuditEntries([]string{key})[0]; entry != nil {
		tx.Records.IndexAudit(key, entry.Ref)
	}
}
