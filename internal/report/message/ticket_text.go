package message

import (
	"encoding/json"
	"fmt"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/ticket"
)

// ticketWriter returns the ticket writer for a merge request in the thread's repository.
func (t Thread) ticketWriter(about record.Ref) ticketWriter {
	request := t.Records.Request(about)
	words := ticketWriter{Request: request.Facts, LastRun: request.LastRun, Dialect: t.Dialect}
	words.HasSnapshot = func(run *record.Run, root string) bool { return t.Records.Snapshot(run.Key(), root) != nil }
	words.EarlierBackup = t.earlierBackup
	if t.Repo.ITop != nil {
		words.Runbook = t.Repo.ITop.Runbook
	}
	return words
}

func (t Thread) earlierBackup(step *record.Step, archive string) *record.Backup {
	applied := t.Records.Plan(step.Plan)
	if applied == nil {
		return nil
	}
	for _, m := range t.Records.MissingUnder(applied.Locks) {
		if m.Archive == archive && m.Ref.RepoKey() == t.Ref.RepoKey() {
			return t.Records.Run(m.RunKey()).BackupOf(m.Root, m.Address)
		}
	}
	return nil
}

func (t Thread) runs(ids []int64) (runs []*record.Run) {
	for _, id := range ids {
		runs = append(runs, t.run(id))
	}
	return runs
}

// Ticket returns the text of a ticket, without its marker. It calls standing only for a review.
func (t Thread) Ticket(work *record.TicketWork, standing func() Summarizer) (text ticket.Ticket) {
	stored := t.ticket(work.ID)
	words := t.ticketWriter(t.Ref)
	switch {
	case work.Text != nil:
		_ = json.Unmarshal(work.Text, &text) // It was stored from this type.
		return text
	case stored.Kind == record.ReviewTicket:
		return words.review(*stored.Command, standing())
	case stored.Command != nil:
		return words.incident(*stored.Command, t.runs(stored.Losses))
	}
	return words.failure(t.run(stored.Run))
}

// LogEntry returns the text of an entry in a ticket's log. It has no section if a later entry has replaced it.
func (t Thread) LogEntry(stored *record.Ticket, entry record.LogEntry) (text ticket.Entry) {
	switch {
	case entry.Text != nil:
		_ = json.Unmarshal(entry.Text, &text) // It was stored from this type.
	case entry.Dismissal != nil:
		text = dismissalEntry(entry.Dismissal)
	case entry.Command != nil:
		text = t.ticketWriter(t.Ref).incidentEntry(*entry.Command, t.runs(entry.Losses))
	default:
		if run := t.Records.Run(entry.Run); run.Phase == entry.Phase {
			text = t.ticketWriter(run.Ref).outcome(run, run.Key() == stored.Key())
		}
	}
	text.Marker = entry.Marker
	return text
}

// ReviewFile is the summary as a file for a ticket, in at most limit bytes.
func (v Summarizer) ReviewFile(stored *record.Ticket, limit int) (file ticket.File) {
	if stored.FileText != nil {
		_ = json.Unmarshal(stored.FileText, &file) // It was stored from this type.
		return file
	}
	facts := v.Request.Facts
	name := fmt.Sprintf("review-%d-%s.md", facts.Number, Short(facts.Head))
	return ticket.File{Name: name, Markdown: v.Comment(limit)}
}
