package api

import (
	"cmp"
	"strings"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/report/message"
	"github.com/planwarden/planwarden/internal/web/overview"
)

// each converts the items of a list. It never returns nil, so that an empty list is encoded as [] and not as null.
func each[From, To any](list []From, convert func(From) To) []To {
	converted := make([]To, len(list))
	for i, item := range list {
		converted[i] = convert(item)
	}
	return converted
}

func maybe[From, To any](from *From, convert func(From) To) *To {
	if from == nil {
		return nil
	}
	return new(convert(*from))
}

func texts(list []string) []string { return append([]string{}, list...) }

func newCounts(n plan.Counts) Counts {
	return Counts{
		Create: n.Create, Update: n.Update, Replace: n.Replace, Delete: n.Delete, Forget: n.Forget,
		Import: n.Import, Move: n.Move,
	}
}

// String returns such words as "1 to add, 1 to replace".
func (n Counts) String() string {
	return plan.Counts{
		Create: n.Create, Update: n.Update, Replace: n.Replace, Delete: n.Delete, Forget: n.Forget,
		Import: n.Import, Move: n.Move,
	}.String()
}

func newRequest(r overview.Request) Request {
	return Request{
		ID: r.Ref.Key(), Forge: r.Repo.Forge, Repo: r.Repo.Path, Number: r.Ref.Number, Name: r.Name,
		Title: r.Title, URL: r.URL,
	}
}

func newRun(r overview.Run) Run {
	run := Run{
		ID: r.Key(), Request: newRequest(r.Request), Command: r.Command(), Phase: string(r.Phase), Actor: r.Actor.Login,
		Approvers: each(r.Approvers, func(u forge.User) string { return u.Login }), Roots: texts(r.RootPaths()),
		Commit: r.Head, Emergency: r.Emergency, NoBackup: r.NoBackup, CancelledBy: r.CancelledBy.Login,
		Received: r.Received.UTC(), Started: r.Started.UTC(), Ended: r.Ended.UTC(),
		WaitsFor: r.Waiting, DestructiveFailure: r.DestructiveFailure(),
		ChangeName: r.ChangeTicket().Name, ChangeURL: r.ChangeTicket().URL,
		Rollback: r.Rollback(), Results: each(r.Results(), newResult),
		Refusals: each(r.Refusals, refusalText),
	}
	if r.Restore != nil {
		run.Guests = each(r.Restore.Guests, newRestoredGuest)
	}
	if r.Incident != nil && r.Incident.Receipt != nil {
		run.TicketURL = r.Incident.Receipt.URL
	}
	return run
}

func refusalText(r message.Refusal) string { return strings.TrimSpace(r.Reason + " " + r.Remedy) }

func newResult(r overview.Result) Result {
	return Result{Root: r.Root, Kind: string(r.Kind), Phase: string(r.Phase)}
}

func newRestoredGuest(g *record.GuestRestore) RestoredGuest {
	lost := g.Lost
	return RestoredGuest{
		Root: lost.Root, Address: lost.Address, Label: lost.Label, Archive: lost.Archive, Stage: string(g.Stage),
	}
}

func newDamage(d overview.Damage) Damage {
	damage := Damage{
		Root: d.Root, Address: d.Address, Label: d.Label, Cause: cmp.Or(string(d.Cause), "tainted"),
		Since:   d.Since.UTC(),
		Request: newRequest(d.Request), Run: record.RunKey(d.Request.Ref, d.RunID),
		Archive: d.Archive, Command: d.Remedy.Command,
	}
	if d.Ticket != nil {
		damage.TicketName = d.Ticket.Receipt.Name
		damage.TicketURL = d.Ticket.Receipt.URL
	}
	return damage
}

func newToken(t overview.Token) Token {
	return Token{Forge: t.Forge, Setting: t.Setting, Match: t.Customer, Expires: t.At.UTC()}
}

func newHeld(h overview.Held) Held {
	return Held{Hold: newHold(h.Hold), Roots: texts(h.Roots), UnsavedRoots: h.UnsavedRoots}
}

func newStep(s overview.StepDetail) Step {
	step := Step{
		Root: s.Root, Phase: string(s.Phase), Counts: newCounts(s.Counts), Ledger: each(s.Ledger.Entries, newChange),
	}
	if s.Log != nil {
		step.Log = s.Log.Text
		step.LogCut = s.Log.Cut
	}
	return step
}

func newChange(e plan.Entry) Change {
	return Change{
		Address: e.Address, Action: string(e.Action), Destructive: e.Destructive, Status: string(e.Status),
		Gone: e.Gone, Error: e.Error,
	}
}

func newHold(h overview.Hold) Hold {
	return Hold{Request: newRequest(h.Request), Since: h.Since.UTC(), Unknown: h.Unknown, Unsaved: h.Unsaved}
}

func newLock(l overview.Lock) Lock {
	return Lock{ID: l.Name, Kind: l.Kind, Name: l.Subject, Hold: maybe(l.Hold, newHold), Line: texts(l.Line)}
}

func newRoot(r overview.Root) Root {
	root := Root{
		ID: r.Key, Forge: r.Repo.Forge, Repo: r.Repo.Path, Path: r.Path, Hold: maybe(r.Hold, newHold),
		LastRun: maybe(r.Last, newRun),
		Drift:   maybe(r.Drift, func(d overview.Drift) DriftedRoot { return newDriftedRoot(d.DriftedRoot) }),
		Missing: each(r.Missing, newDamage), Tainted: each(r.Tainted, newDamage),
	}
	if r.Last != nil {
		root.LastResult = new(newResult(r.Last.Result(r.Path)))
	}
	return root
}

func newFreeze(f overview.Freeze) Freeze {
	order := FreezeOrder{Repo: f.Match, Forge: f.Forge, Reason: f.Reason, By: f.By, Until: f.Until.UTC()}
	return Freeze{FreezeOrder: order, Since: f.Since.UTC(), Configured: f.Configured, Covers: texts(f.Repos)}
}

func newTicket(t overview.Ticket) Ticket {
	ticket := Ticket{
		Kind: string(t.Kind), Title: t.Title, Name: t.Receipt.Name, URL: t.Receipt.URL, Opened: t.Opened.UTC(),
		Request: newRequest(t.Request),
	}
	if t.Run != 0 {
		ticket.Run = record.RunKey(t.Ref, t.Run)
	}
	return ticket
}

func newOfflineAgent(a overview.OfflineAgent) OfflineAgent {
	return OfflineAgent{Name: a.Name, Since: a.Since.UTC()}
}

func newStatus(s overview.Status) Status {
	return Status{
		Failed: each(s.Failed, newRun), Tickets: each(s.Tickets, newTicket), Running: each(s.Running, newRun),
		Waiting: each(s.Waiting, newRun),
		Missing: each(s.Missing, newDamage), Tainted: each(s.Tainted, newDamage), Tokens: each(s.Tokens, newToken),
		BrokenFiles: each(s.Faults, func(f config.Fault) BrokenFile { return BrokenFile(f) }),
		Held:        each(s.Held, newHeld), Drift: each(s.Drift, newDrift), Freezes: each(s.Freezes, newFreeze),
		OfflineAgents: each(s.OfflineAgents, newOfflineAgent),
	}
}

// newAuditEntry leaves Comment at 0 for a run that was started by a merge, and not by a comment.
func newAuditEntry(e overview.Entry) AuditEntry {
	return AuditEntry{
		At: e.At.UTC(), Event: e.Event, Actor: e.Actor, Forge: e.Repo.Forge, Repo: e.Repo.Path, Number: e.Ref.Number,
		Comment: max(e.Comment, 0), Detail: e.Detail,
	}
}
