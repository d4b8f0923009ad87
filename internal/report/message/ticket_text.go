package message

import (
	"encoding/json"
	"fmt"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/ticket"
)

// ticketWords returns the words of a ticket that is about a request of the thread's repository.
func (t Thread) ticketWords(about record.Ref) ticketWords {
	request := t.Records.Request(about)
	words := ticketWords{Request: request.Facts, LastRun: request.LastRun, Dialect: t.Dialect}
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

// Ticket returns the text of a ticket, without its marker. Only a review reads the request's standing.
func (t Thread) Ticket(work *record.TicketWork, standing func() Standing) (text ticket.Ticket) {
	stored, words := t.ticket(work.ID), t.ticketWords(t.Ref)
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
		text = t.ticketWords(t.Ref).remark(*entry.Command, t.runs(entry.Losses))
	default:
		if run := t.Records.Run(entry.Run); run.Phase == entry.Phase {
			text = t.ticketWords(run.Ref).outcome(run, run.Key() == stored.Key())
		}
	}
	text.Marker = entry.Marker
	return text
}

// ReviewFile is the summary as a file for a ticket, in at most limit bytes.
func (v Standing) ReviewFile(stored *record.Ticket, limit int) (file ticket.File) {
	if stored.FileText != nil {
		_ = json.Unmarshal(stored.FileText, &file) // It was stored from this type.
		return file
	}
	facts := v.Request.Facts
	return ticket.File{Name: fmt.Sprintf("review-%d-%s.md", facts.Number, Short(facts.Head)), Markdown: v.Comment(limit)}
}
