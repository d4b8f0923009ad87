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

// Runbook returns the runbook that a repository's incidents cite, or "".
func Runbook(repo config.Repo) string {
	if repo.ITop == nil {
		return ""
	}
	return repo.ITop.Runbook
}

// OpenIncident queues the one ticket for a destructive failure.
func OpenIncident(tx *lifecycle.Tx, run *record.Run) {
	run.Incident = &record.Incident{Runbook: Runbook(tx.Repo)}
	t := tx.Records.AddTicket(record.Ticket{
		Ref: tx.Ref, ID: run.ID, Run: run.ID, Kind: record.IncidentTicket, Roots: run.Touched(),
	})
	t.Told.Add(outcomeNews(run))
	addLosses(tx, t, []*record.Run{run})
	Deliver(tx, t)
}

// ReportIncident handles an /incident. It adds to the request's latest live incident, or else opens a new one.
func ReportIncident(tx *lifecycle.Tx, command record.TicketCommand) {
	for _, t := range slices.Backward(tx.Records.LiveTickets(tx.Ref)) {
		if t.Ref == tx.Ref && t.Kind == record.IncidentTicket {
			entry := record.LogEntry{Command: &command, Losses: addLosses(tx, t, tx.PastRuns())}
			missing.MarkMistaken(tx, entry.Losses, t.ID)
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
	t.Losses = addLosses(tx, t, tx.PastRuns())
	missing.MarkMistaken(tx, t.Losses, t.ID)
	Deliver(tx, t)
	answer(tx, t)
}

// addLosses returns the IDs of the runs whose losses a ticket does not list yet, and queues links to their guests.
func addLosses(tx *lifecycle.Tx, t *record.Ticket, runs []*record.Run) (news []int64) {
	for _, run := range runs {
		if !run.Destroyed() || !t.Told.Add(fmt.Sprintf("losses:%s:%s", run.Key(), run.Phase)) {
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

// LogRun adds an apply or a repair to the logs of the incidents that it affects. It is called when the run has
// ended, and again when an unknown outcome becomes known.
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

// LogDismissal adds a /dismiss to the log of the dismissed resource's incident.
func LogDismissal(tx *lifecycle.Tx, lost record.Missing, comment int64, dismissal *record.Dismissal) {
	if t := tx.Records.Ticket(record.TicketKey(lost.Ref, lost.Ticket)); t.Live() {
		addEntry(tx, t, fmt.Sprint("dismiss:", comment), record.LogEntry{Dismissal: dismissal})
	}
}
