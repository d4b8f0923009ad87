package message

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/notify"
	"github.com/planwarden/planwarden/internal/plan/explain"
	"github.com/planwarden/planwarden/internal/report"
	"github.com/planwarden/planwarden/internal/support/wording"
	"github.com/planwarden/planwarden/rules"
)

// mostChatLines keeps a chat message short enough to read at a glance.
const mostChatLines = 10

// Chat returns a chat message. It has no title if later news has replaced it.
func (t Thread) Chat(chat *record.Chat) (m notify.Message) {
	news := chat.News
	switch {
	case news.Text != nil:
		_ = json.Unmarshal(news.Text, &m) // It was stored from this type.
	case news.Drift != nil:
		m = driftNews(*news.Drift)
	case news.Token != nil:
		m = tokenNews(*news.Token, chat.Time)
	case news.Agent != nil:
		m = agentNews(*news.Agent)
	case news.File != nil:
		m = fileNews(*news.File)
	default:
		facts := t.Records.Request(t.Ref).Facts
		m = t.requestNews(news)
		m.Repo = facts.Repo
		m.Number = facts.Number
		m.Sigil = t.Dialect.Sigil
		m.URL = facts.URL
	}
	m.Event = cmp.Or(m.Event, notify.Event(news.Event))
	m.ID = chat.ID
	m.Time = chat.Time
	return m
}

func (t Thread) requestNews(news record.News) notify.Message {
	facts := t.Records.Request(t.Ref).Facts
	request := Name(facts, t.Dialect) + ": " + facts.Title
	switch {
	case news.Event == record.ChatDestructivePlan:
		return t.destructivePlan(news.Plans)
	case news.Change != 0:
		opened := t.Records.Change(t.Ref, news.Change).Receipt
		title := "Change " + opened.Name + " needs an approval"
		return notify.Message{Title: title, Lines: []string{request}, TicketURL: opened.URL, Routine: true}
	case news.Event == record.ChatTicket:
		opened := t.ticket(news.Ticket)
		return notify.Message{
			Title: "Ticket " + opened.Receipt.Name + " is open", Lines: []string{opened.Title},
			TicketURL: opened.Receipt.URL, Routine: opened.Kind == record.ReviewTicket,
		}
	case news.Event == record.ChatEmergency:
		run := t.run(news.Run)
		lines := []string{request, "Reason: " + run.Emergency}
		return notify.Message{Title: "Emergency apply by " + run.Actor.Login, Lines: lines}
	case news.Callout != nil:
		roots := strings.Join(wording.AtMost(news.Callout.Roots, mostChatLines), ", ")
		differ := "The target branch and the infrastructure now differ: " + roots
		return notify.Message{Title: t.calloutNotice(news.Callout).Title, Lines: []string{request, differ}}
	}
	run := t.run(news.Run)
	if run.Phase != news.Phase {
		return notify.Message{}
	}
	if run.Schedule != nil && len(run.Steps) == 0 {
		return t.unstartedNews(run, request)
	}
	lines := append([]string{request, Authorization(run)}, outcomeLines(run)...)
	return notify.Message{Title: outcomeTitle(run), Lines: lines}
}

// destructivePlan returns the chat message for unapplied plans that have destructive changes.
func (t Thread) destructivePlan(ids []string) notify.Message {
	var all []rules.Review
	var losses []string
	for _, id := range ids {
		p := t.Records.Plan(id)
		if p == nil || p.Review == nil {
			continue
		}
		all = append(all, *p.Review)
		for _, change := range p.Review.Destructive() {
			losses = append(losses, fmt.Sprintf("%s in %s: %s", change.Label(), p.Root, change.Action))
		}
	}
	facts := t.Records.Request(t.Ref).Facts
	request := fmt.Sprintf("%s by %s: %s", Name(facts, t.Dialect), facts.Author.Login, facts.Title)
	lines := append([]string{request}, wording.AtMost(losses, mostChatLines)...)
	return notify.Message{Title: report.Headline(all...), Lines: lines}
}

func outcomeLines(run *record.Run) []string {
	if run.Restore != nil {
		return wording.AtMost(restoreLines(run), mostChatLines)
	}
	var lines []string
	if !run.WentWrong() {
		for _, step := range run.Steps {
			lines = append(lines, step.Root+": "+step.Counts.Past())
		}
		return wording.AtMost(lines, mostChatLines)
	}
	for _, g := range ledgerGroups(run) {
		for _, line := range g.lines(asIs) {
			lines = append(lines, g.heading+": "+line)
		}
	}
	return append(whatFailed(run), wording.AtMost(lines, mostChatLines)...)
}

// whatFailed returns a line for each root that went wrong, with the known cause of its first error, or else with that
// error's summary.
func whatFailed(run *record.Run) (lines []string) {
	for _, step := range run.Steps {
		if step.Phase == record.Succeeded || step.Phase == record.Queued {
			continue
		}
		line := step.Root + ": " + stepOutcome(step)
		if errors := step.Ledger.Errors; len(errors) > 0 {
			explanation, _ := explain.Error(errors[0])
			cause, _, _ := strings.Cut(explanation.Text, "\n")
			line += ". " + cmp.Or(cause, "Error: "+errors[0].Summary)
		}
		lines = append(lines, line)
	}
	return lines
}
