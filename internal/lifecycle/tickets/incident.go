package tickets

import (
	"fmt"
	"slices"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/missing"
	"github.com/planwarden/planwarden/internal/lifecycle/outbox"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/support/sets"
)

// Runbook names the one that a repository's incidents cite, or "".
func Runbook(repo config.Repo) string {
	if repo.ITop == nil {
		return ""
	}
	return repo.ITop.Runbook
}

// OpenIncident wants the one ticket of a destructive failure.
func OpenIncident(tx *lifecycle.Tx, run *record.Run) {
	run.Incident = &record.Incident{Runbook: Runbook(tx.Repo)}
	t := tx.Records.AddTicket(record.Ticket{
		Ref: tx.Ref, ID: run.ID, Run: run.ID, Kind: record.IncidentTicket, Roots: run.Touched(),
	})
	t.Tell(outcomeNews(run))
	tellLosses(tx, t, []*record.Run{run})
	Deliver(tx, t)
}

// ReportIncident opens an incident by hand, or adds to the request's latest that is live.
func ReportIncident(tx *lifecycle.Tx, command record.TicketCommand) {
	for _, t := range slices.Backward(tx.Records.LiveTickets(tx.Ref)) {
		if t.Ref == tx.Ref && t.Kind == record.IncidentTicket {
			entry := record.LogEntry{Command: &command, Losses: tellLosses(tx, t, tx.PastRuns())}
			missing.CallMistaken(tx, entry.Losses, t.ID)
			addEntry(tx, t, fmt.Sprint("incident:", command.ID), entry)
			outbox.Reply(tx, command.ID, record.Reply{Kind: record.ReplyLogPending, Ticket: t.ID})
			return
		}
	}
	roots := tx.Request().Changed
	if len(roots) == 0 {
		roots = tx.Request().Paths()
	}
	t := tx.Records.AddTicket(record.Ticket{
		Ref: tx.Ref, ID: command.ID, Kind: record.IncidentTicket, Command: &command, Roots: slices.Clone(roots),
	})
	t.Losses = tellLosses(tx, t, tx.PastRuns())
	missing.CallMistaken(tx, t.Losses, t.ID)
	Deliver(tx, t)
	answer(tx, t)
}

// tellLosses returns the IDs of the runs whose losses are news to a ticket, and has it link their guests.
func tellLosses(tx *lifecycle.Tx, t *record.Ticket, runs []*record.Run) (news []int64) {
	for _, run := range runs {
		if !run.Destroyed() || !t.Tell(fmt.Sprintf("losses:%s:%s", run.Key(), run.Phase)) {
			continue
		}
		news = append(news, run.ID)
		for _, step := range run.Steps {
			if step.Phase != record.Queued {
				t.Roots = sets.Add(t.Roots, step.Root)
			}
			linkGuests(t, tx.Records.Plan(step.Plan), func(change plan.Change) bool {
				hit := func(e plan.Entry) bool { return e.Address == change.Address && step.Hit(e) }
				return slices.ContainsFunc(step.Ledger.Entries, hit)
			})
		}
	}
	return news
}

// LogRun enters an apply or a repair in the logs of the incidents that it bears
// on. It is called when the run has ended, and when its true outcome is learnt.
func LogRun(tx *lifecycle.Tx, run *record.Run) {
	if run.Phase != record.Succeeded && !run.WentWrong() {
		return
	}
	for _, t := range tx.Records.LiveTickets(tx.Ref) {
		if t.Follows(run) {
			addEntry(tx, t, outcomeNews(run), record.LogEntry{Run: run.Key(), Phase: run.Phase})
		}
	}
}

// LogDismissal enters a /dismiss in the log of the incident of a resource that it gives up.
func LogDismissal(tx *lifecycle.Tx, lost record.Missing, comment int64, dismissal *record.Dismissal) {
	if t := tx.Records.Ticket(record.TicketKey(lost.Ref, lost.Ticket)); t.Live() {
		addEntry(tx, t, fmt.Sprint("dismiss:", comment), record.LogEntry{Dismissal: dismissal})
	}
}
