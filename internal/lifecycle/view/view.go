// Package view describes the current state of a merge request. The summary comment, the commit statuses and the
// dashboard page are all made from one View, so they cannot disagree.
package view

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/gate"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/support/hashing"
	"github.com/planwarden/planwarden/internal/support/sets"
	"github.com/planwarden/planwarden/rules/cause"
)

// View is the current state of a merge request.
type View struct {
	Request *record.Request
	Roots   []gate.Root
	// Last is the last run that started an engine, or nil.
	Last *record.Run
	// LastReply links to that run's reply or, until there is one, to its command.
	LastReply string
	// Missing lists the resources that are missing from the states of the request's roots, and all
	// that the request has lost.
	Missing []Missing
	// Undone is the part of a closed request's applies that restores have undone.
	Undone Undone
	// Collisions and DoubleClaims are the VMIDs and addresses that are claimed twice.
	Collisions   []Collision
	DoubleClaims []DoubleClaim
	// Freezes are the stored freezes that cover the repository at the time Now.
	Freezes []record.Freeze
	Now     time.Time
	Repo    config.Repo
	// AgentOffline is true while the repository's agent has no host online.
	AgentOffline bool
	// Change is the current change ticket, or nil.
	Change *record.ChangeTicket
	// Scheduled lists the runs that wait for their time.
	Scheduled []*record.Run
	// Restoring is true while a restore is under way. The summary then shows plans from before the restore.
	Restoring bool
	// Restores lists the restores that have ended since the last apply started, if they may have changed anything.
	Restores []*record.Run

	records *record.Tx
}

// Missing is a missing resource, and its incident once that is opened.
type Missing struct {
	record.Missing
	Incident record.TicketReceipt
}

// Read returns a request's view at a time.
func Read(tx *record.Tx, ref record.Ref, cfg *config.Server, now time.Time) View {
	path := tx.Repository(ref).Path
	v := View{records: tx, Request: tx.Request(ref), Now: now, Freezes: tx.FreezesOn(ref.Forge, path, now)}
	v.Repo, _ = cfg.Repo(ref.Forge, path)
	v.AgentOffline = v.Repo.Agent != "" && !tx.Agent(v.Repo.Agent).Offline.IsZero()
	v.Roots = gate.Join(tx, ref, v.Request.Roots)
	if v.Request.LastRun != 0 {
		v.Last = tx.Run(record.RunKey(ref, v.Request.LastRun))
		v.LastReply = cmp.Or(tx.Effect(ref.Child(record.ReplyEffect(v.Last.ID))).Receipt.URL, v.Last.URL)
	}
	for _, m := range gate.MissingFor(tx, v.Request, v.Roots) {
		incident := tx.Ticket(record.TicketKey(m.Ref, m.Ticket))
		v.Missing = append(v.Missing, Missing{Missing: m, Incident: incident.Receipt})
	}
	if v.Request.Closed() && len(v.Request.Destroyed) > 0 {
		v.Undone = undone(tx, v.Request)
	}
	v.Change = tx.CurrentChange(v.Request)
	for _, id := range v.Request.Runs {
		run := tx.Run(record.RunKey(ref, id))
		if run.Scheduled() {
			v.Scheduled = append(v.Scheduled, run)
		}
		v.Restoring = v.Restoring || run.Restore != nil && run.Restore.Begun()
	}
	for _, id := range v.Request.Restores {
		run := tx.Run(record.RunKey(ref, id))
		begun := run.Restore != nil && run.Restore.Begun()
		if begun && !run.Ended.IsZero() && (v.Last == nil || !run.Ended.Before(v.Last.Started)) {
			v.Restores = append(v.Restores, run)
		}
	}
	v.Collisions = collisions(tx, ref, cfg)
	_, v.DoubleClaims = Claims(tx, ref)
	return v
}

// Digest returns a hash that is equal for two views that give the same summary and statuses.
func (v View) Digest() string {
	r := v.Request
	facts := []any{
		r.Facts.Head, r.Facts.Target, r.Facts.State, r.Facts.Draft, r.Facts.URL, r.Deleted, r.Obstacle, r.Source.Tip,
		r.Removed, r.Changed, len(r.Holds) > 0, v.Collisions, v.DoubleClaims, v.Callout(), v.Applying(), v.Failed(),
		v.Limits(v.Roots), v.Repo.Approvals, v.Repo.ApplyAfterMerge, v.Missing, gate.Fingerprint(v.Roots),
		r.Consent, v.ApprovalsLacking(v.Unapplied()), v.Undone, r.Unplanned, r.UnreadVarFiles, v.AwaitsAgent(),
	}
	for _, root := range v.Roots {
		facts = append(facts, root.Path, root.Plan, root.Previous, root.Result, root.After, root.Why, root.Rollback,
			root.Destroy, root.Gone, root.Hold, root.AwaitsPlan(), root.Planned == nil, root.Done(), v.InLastRun(root),
			root.Ownership, root.Waived)
		if root.Hold != nil {
			facts = append(facts, v.records.Request(root.Hold.By).Deleted)
		}
	}
	facts = append(facts, gate.Paths(v.NeedingChange(v.Roots)), v.Repo.Waivers != nil, v.Restoring)
	if v.Change != nil {
		facts = append(facts, v.Change.ID(), v.Change.Receipt, v.Change.State, v.Change.State.Lapsed(v.Now))
	}
	for _, run := range v.Scheduled {
		facts = append(facts, run.ID, run.Schedule)
	}
	for _, run := range v.Restores {
		facts = append(facts, run.ID)
	}
	if last := v.Last; last != nil {
		facts = append(facts, last.ID, last.WentWrong(), last.Phase == record.Unknown, last.Incident)
		if !v.Applying() {
			facts = append(facts, v.LastReply)
		}
	}
	data, _ := json.Marshal(facts) // Records always encode.
	return hashing.Sum(string(data))
}

// Where returns the roots for which keep is true.
func (v View) Where(keep func(gate.Root) bool) []gate.Root { return sets.Filter(v.Roots, keep) }

// Any reports whether matches is true for any root.
func (v View) Any(matches func(gate.Root) bool) bool { return slices.ContainsFunc(v.Roots, matches) }

// Lost lists the missing resources that the request's own applies have lost.
func (v View) Lost() []Missing {
	return sets.Filter(v.Missing, func(m Missing) bool { return m.Ref == v.Request.Ref })
}

// Planning reports whether a root's plan is still being made.
func (v View) Planning() bool { return v.Any(gate.Root.AwaitsPlan) }

// AwaitsAgent reports whether the request has work left for an agent that is offline.
func (v View) AwaitsAgent() bool {
	return v.AgentOffline && !v.Request.Closed() && v.Request.Obstacle == nil && len(v.Unapplied())+len(v.Missing) > 0
}

// Unapplied lists the roots that have something left to apply, or may have.
func (v View) Unapplied() []gate.Root { return v.Where(func(r gate.Root) bool { return !r.Done() }) }

// Partial lists the roots whose plans are limited to some targets.
func (v View) Partial() []gate.Root { return v.Where(gate.Root.Partial) }

// Limits returns the freezes and windows that limit an apply of some roots.
func (v View) Limits(roots []gate.Root) gate.Limits {
	return gate.LimitsOn(v.Repo, v.Freezes, roots, v.Now)
}

// NeedingChange returns the given roots whose plans need an approved change ticket.
func (v View) NeedingChange(roots []gate.Root) []gate.Root {
	return gate.NeedingChange(v.Repo, v.Change, roots)
}

// ApprovalsLacking returns how many more approvals an apply of some roots needs.
func (v View) ApprovalsLacking(roots []gate.Root) int {
	if len(v.Request.Consent.Approvals) == 0 {
		return gate.ApprovalsRequired(v.Repo, roots)
	}
	return gate.ApprovalsLacking(v.records, v.Request, v.Repo, roots)
}

// WorthAComment reports whether there is enough to say for a first comment.
func (v View) WorthAComment() bool {
	switch r := v.Request; {
	case r.Closed():
		return false
	case r.Obstacle != nil:
		return !r.Obstacle.OutOfScope()
	default:
		notices := len(r.Removed) + len(r.Unplanned) + len(r.UnreadVarFiles)
		return notices > 0 || v.AwaitsAgent() || v.Any(func(r gate.Root) bool { return r.Planned != nil })
	}
}

// Destructive reports whether the plan of any of the roots is destructive, whether or not it was applied.
func Destructive(roots []gate.Root) bool {
	return slices.ContainsFunc(roots, func(r gate.Root) bool {
		return r.Planned != nil && !r.Failed() && len(r.Planned.Review.Destructive()) > 0
	})
}

// LineFindings lists the unapplied roots with findings that belong on a changed line. known is false before the
// head's plans are ready, for example, and the existing comments must then stay as they are.
func (v View) LineFindings() (roots []cause.Root, known bool) {
	r := v.Request
	if r.Ended() || r.Obstacle != nil || r.Source.Head != r.Facts.Head || v.Planning() {
		return nil, false
	}
	for _, root := range v.Unapplied() {
		byCommand := root.Rollback != 0 || root.Destroy && !root.Gone
		if !byCommand && root.Hold == nil && slices.ContainsFunc(root.Findings(), cause.Matters) {
			roots = append(roots, cause.Root{Path: root.Path, Review: root.Planned.Review})
		}
	}
	return roots, true
}

// Complete reports whether an apply has left nothing to do for the head of an open request. It is false after a
// rollback, because that undoes the request.
func (v View) Complete() bool {
	r := v.Request
	last := v.Last
	if last == nil || last.Phase != record.Succeeded || last.Head != r.Facts.Head {
		return false
	}
	rolledBack := slices.ContainsFunc(last.Steps, func(s *record.Step) bool { return s.Kind == record.Rollback })
	left := len(r.Runs) + len(r.Unplanned) + len(v.Unapplied()) + len(v.DestroyedWithCode()) + len(v.Lost())
	return !rolledBack && r.Facts.State == forge.Open && r.Obstacle == nil && left == 0
}

// Offer returns the changes that the summary of this view shows.
func (v View) Offer() record.Offer {
	r := v.Request
	if r.Obstacle != nil {
		return r.Offer
	}
	offer := record.Offer{Head: r.Offer.Head, Digests: map[string]string{}}
	offer.Foreseeable = !r.Bygone && !r.Retargeted && len(r.Asked) == 0
	for _, root := range v.Roots {
		offer.Foreseeable = offer.Foreseeable && !root.Special()
		offer.Digests[root.Path] = r.Offer.Digests[root.Path]
		if root.Planned != nil {
			offer.Digests[root.Path] = root.Planned.Digest
		}
	}
	offer.Blocks = v.blocks()
	maps.DeleteFunc(offer.Digests, func(_, digest string) bool { return digest == "" })
	if !v.Planning() {
		offer.Head = r.Facts.Head
	}
	return offer
}

// blocks identifies the findings in the summary that could be waived, by root.
func (v View) blocks() map[string]string {
	if v.Repo.Waivers == nil {
		return nil
	}
	blocks := map[string]string{}
	for _, root := range v.Roots {
		if id := gate.BlocksID(v.records.AdoptedPlan(root.Root)); id != "" {
			blocks[root.Path] = id
		}
	}
	return blocks
}

// DestroyedWithCode lists the roots of an open request that are planned as a destroy, though their code stays.
func (v View) DestroyedWithCode() []gate.Root {
	open := v.Request.Facts.State == forge.Open
	return v.Where(func(r gate.Root) bool { return open && r.Destroy && !r.Gone && r.Rollback == 0 })
}

// Masked lists the roots of DestroyedWithCode that have nothing to destroy. Such a plan does not show
// what their code would do.
func (v View) Masked() []gate.Root {
	return sets.Filter(v.DestroyedWithCode(), func(r gate.Root) bool { return r.Done() && !r.WasApplied() })
}

// AppliesOnMerge reports whether the request is open, and will be applied when it is merged.
func (v View) AppliesOnMerge() bool {
	return v.Repo.ApplyAfterMerge && v.Request.Facts.State == forge.Open
}

// Applying reports whether the last run is under way.
func (v View) Applying() bool { return v.Last != nil && v.Last.Phase == record.Started }

// InLastRun reports whether the last run has the root, and is under way or may be.
func (v View) InLastRun(root gate.Root) bool {
	return v.Last != nil && root.Run == v.Last.ID && (v.Applying() || v.Last.Phase == record.Unknown)
}

// Failed reports whether the last apply went wrong, nobody has pushed since, and no later plan that someone asked
// for shows that nothing is left to apply.
func (v View) Failed() bool {
	if v.Last == nil || !v.Last.WentWrong() || v.Last.EndHead != v.Request.Facts.Head {
		return false
	}
	return v.Last.Phase == record.Unknown || v.Request.Rechecked.Before(v.Last.Ended) || len(v.Unapplied()) > 0
}

// Callout returns the warning for a request that has ended while its code and the infrastructure differ, or nil.
func (v View) Callout() *record.Callout {
	r := v.Request
	callout := &record.Callout{Target: r.Facts.Target}
	switch {
	case len(r.Runs) > 0, r.Facts.State == forge.Closed && v.Undone.All:
		return nil
	case r.Facts.State == forge.Closed && len(r.Changed) > 0:
		callout.Kind = record.ClosedAfterApply
		callout.Roots = r.Changed
		callout.Restored = v.Undone.Guests
		return callout
	case r.Facts.State != forge.Merged || r.Deleted:
		return nil
	}
	callout.Roots = gate.Paths(v.Unapplied())
	switch {
	case r.Obstacle.Broken():
		callout.Kind = record.MergedUnplanned
	case r.Obstacle == nil && !v.Planning() && v.Any(func(r gate.Root) bool { return !r.Done() && !r.Inconclusive() }):
		callout.Kind = record.MergedUnapplied
	default:
		return nil
	}
	return callout
}
