package overview

import (
	"context"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/report"
	"github.com/planwarden/planwarden/internal/report/message"
	"github.com/planwarden/planwarden/internal/store"
)

// Run is an apply, a repair or a restore, and the merge request in which it was asked for.
type Run struct {
	*record.Run
	Request Request
	// These are worded for the viewer. Waiting is Markdown, and empty unless the run waits.
	Waiting  string
	Refusals []message.Refusal
	Words    message.RunWords
}

// RootPaths lists the roots that the run has come to, or else those that it names.
func (r Run) RootPaths() (paths []string) {
	if r.Repair != nil {
		return []string{r.Repair.Root}
	}
	if r.Restore != nil {
		return r.Restore.Roots()
	}
	for _, step := range r.Steps {
		paths = append(paths, step.Root)
	}
	if len(paths) == 0 {
		return r.Roots
	}
	return append(paths, r.Deferred...)
}

// ChangeTicket returns the change that the run has started under or waits for. It is zero until one exists.
func (r Run) ChangeTicket() record.TicketReceipt {
	switch {
	case r.Change != nil:
		return r.Change.Receipt
	case r.Wait != nil && r.Wait.Change != nil:
		return r.Wait.Change.Receipt
	}
	return record.TicketReceipt{}
}

// Live reports whether the run can still change by itself.
func (r Run) Live() bool { return r.Pending() || r.Phase == record.Started }

// Running reports whether the run is doing its work. Repairs and restores do their work in the phase Preparing.
func (r Run) Running() bool {
	return r.Phase == record.Started || r.Phase == record.Preparing && r.Command() != "apply" && !r.Started.IsZero()
}

// RunDetail is a run with all that its page shows.
type RunDetail struct {
	Run
	Details []StepDetail
	// Current is the merge request's summary, until the run has plans of its own.
	Current report.Summary
	// Ticket is the ticket for the run's failure, or nil.
	Ticket *Ticket
	// Missing lists what the run has lost, and is still missing.
	Missing []Damage
	// Restoring is empty unless the run is a restore.
	Restoring message.RestoreWords
}

// StepDetail is a step with its plan and its log. Either may be nil.
type StepDetail struct {
	*record.Step
	Planned *record.Plan
	Log     *record.Log
}

// Runs lists runs, the newest first.
func (r *Reader) Runs(ctx context.Context, q Query) (Page[Run], error) {
	return read(ctx, r, func(l *lookup) Page[Run] { return l.runs(record.HistoryPrefix, q) })
}

// RunsOn lists the runs that started on the root with a key, the newest first.
func (r *Reader) RunsOn(ctx context.Context, rootKey string, q Query) (Page[Run], error) {
	return read(ctx, r, func(l *lookup) Page[Run] {
		repo, root, _ := record.ParseRootKey(rootKey)
		return l.runs(record.RootHistoryPrefix(repo, root), q)
	})
}

// Run returns the run with a key.
func (r *Reader) Run(ctx context.Context, key string) (RunDetail, error) {
	return read(ctx, r, func(l *lookup) (detail RunDetail) {
		var ok bool
		detail.Run, ok = l.run(key)
		if !ok {
			l.fail(ErrNotFound)
			return detail
		}
		for _, step := range detail.Steps {
			stepDetail := StepDetail{Step: step, Planned: l.tx.Plan(step.Plan), Log: l.tx.Log(key, step.Root)}
			detail.Details = append(detail.Details, stepDetail)
			for _, lost := range l.missing(l.tx.Lock(record.RootLock(detail.Ref, step.Root))) {
				if lost.Request.Ref == detail.Ref && lost.RunID == detail.ID {
					detail.Missing = append(detail.Missing, lost)
				}
			}
		}
		if detail.Restore != nil {
			detail.Restoring = l.reader(detail.Ref).RestoreWords(detail.Run.Run)
		} else if detail.Pending() && len(detail.Steps) == 0 {
			detail.Current = l.standing(detail.Ref).Summary()
		}
		if c := l.tx.Ticket(record.TicketKey(detail.Ref, detail.ID)); c.ID != 0 {
			detail.Ticket = &Ticket{Ticket: c, Request: detail.Request}
		}
		return detail
	})
}

func (l *lookup) runs(index string, q Query) Page[Run] {
	owner := func(key *string) record.Ref { return refOf(*key) }
	show := func(key *string) (Run, bool) { return l.run(*key) }
	return scan(l, store.Span{Prefix: index, Backward: true}, q, owner, show)
}

// refOf returns the merge request that a key starts with. For an invalid key, only an admin may read the result.
func refOf(key string) record.Ref {
	ref, _, _ := record.ParseKey(key)
	return ref
}

// run returns the run with a key. It returns false if the viewer may not read the run, or if it has expired.
func (l *lookup) run(key string) (Run, bool) {
	if !l.canRead(refOf(key)) {
		return Run{}, false
	}
	run := l.tx.Run(key)
	if run.Phase == "" {
		return Run{}, false
	}
	l.hideInOldRun(run)
	reader := l.reader(run.Ref)
	shown := Run{Run: run, Request: l.request(run.Ref), Refusals: reader.RunRefusals(run), Words: reader.RunWords(run)}
	if run.Wait != nil {
		shown.Waiting = reader.Wait(run.Wait)
	}
	return shown, true
}
