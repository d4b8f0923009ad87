package command

import (
	"cmp"
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/gate"
	"github.com/planwarden/planwarden/internal/lifecycle/inventory"
	"github.com/planwarden/planwarden/internal/lifecycle/missing"
	"github.com/planwarden/planwarden/internal/lifecycle/plans"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/lifecycle/runs"
	"github.com/planwarden/planwarden/internal/lifecycle/tickets"
	"github.com/planwarden/planwarden/internal/plan/address"
	"github.com/planwarden/planwarden/internal/support/sets"
)

// handleRestore queues the restore of the guests that a command names, or else of all missing guests.
func handleRestore(tx *lifecycle.Tx, g Given, _ Reading) []record.Refusal {
	chosen, refusals := chooseLosses(g, missingHere(tx), pastLosses(tx))
	refusals = append(refusals, g.barredFromLosses(tx, chosen)...)
	if len(refusals) > 0 {
		return refusals
	}
	restore := &record.Restore{}
	for _, lost := range chosen {
		if refusal := unrestorable(tx, lost); refusal != nil {
			refusals = append(refusals, *refusal)
			continue
		}
		// The engine gets the credentials of an apply, so it runs code that has passed the gates.
		loser := tx.Records.Request(lost.Ref)
		restore.Guests = append(restore.Guests, &record.GuestRestore{
			Lost: lost, Source: cmp.Or(loser.AppliedFrom[lost.Root], record.Source{Tip: loser.Source.Tip}),
			Target: loser.ServedTarget, RestoreProgress: record.RestoreProgress{Stage: record.RestoreWaiting},
		})
	}
	// A resource that cannot be restored stops the others only if the command names it.
	if len(restore.Guests) == 0 || len(refusals) > 0 && len(g.Subjects) > 0 {
		return refusals
	}
	restore.Skipped = refusals
	run := g.run(tx)
	run.Roots = restore.Roots()
	run.Confirm = g.Confirm
	run.Restore = restore
	tx.Request().Restores = append(tx.Request().Restores, run.ID)
	runs.Enqueue(tx, run)
	return nil
}

// barredFromLosses returns the first reason for which the commenter may not act on some losses.
func (g Given) barredFromLosses(tx *lifecycle.Tx, losses []record.Missing) []record.Refusal {
	for _, lost := range losses {
		if refusals := g.Rights.BarredFrom(g.Comment.Author, lost.Root, lost.Ownership, tx.Repo); len(refusals) > 0 {
			return refusals
		}
	}
	return nil
}

func unrestorable(tx *lifecycle.Tx, lost record.Missing) *record.Refusal {
	refusal := &record.Refusal{Root: lost.Root, Subject: lost.Address}
	switch {
	case lost.Ref.RepoKey() != tx.Ref.RepoKey():
		refusal.Kind = record.RefuseLostElsewhere
	case lost.Guest == nil:
		refusal.Kind = record.RefuseNoGuest
	case lost.Archive == "":
		refusal.Kind = record.RefuseNoArchive
	case tx.Records.Snapshot(lost.RunKey(), lost.Root) == nil:
		refusal.Kind = record.RefuseNoSnapshot
	default:
		return nil
	}
	return refusal
}

func missingHere(tx *lifecycle.Tx) []record.Missing {
	return gate.MissingFor(tx.Records, tx.Request(), plans.Roots(tx))
}

// pastLosses lists what the request's applies have destroyed, newest first. In a root that is rolled back, what the
// rollback destroyed comes last: that is the unwanted replacement, and the original is in an earlier backup.
func pastLosses(tx *lifecycle.Tx) []record.Missing {
	var losses, unwanted []record.Missing
	for _, run := range slices.Backward(tx.PastRuns()) {
		for _, step := range run.Steps {
			for _, loss := range missing.Losses(tx, run, step) {
				if loss.ByRollback && !slices.Contains(tx.Request().Changed, step.Root) {
					unwanted = append(unwanted, loss.Missing)
				} else {
					losses = append(losses, loss.Missing)
				}
			}
		}
	}
	return append(losses, unwanted...)
}

// chooseLosses returns the losses that a command names, or else all of lost. A name that matches nothing in
// lost is looked up in others.
func chooseLosses(g Given, lost, others []record.Missing) (chosen []record.Missing, refusals []record.Refusal) {
	var known, addresses []string
	for _, m := range slices.Concat(lost, others) {
		known = sets.Add(known, m.Root)
		addresses = sets.Add(addresses, m.Address)
	}
	if len(known) == 0 {
		return nil, record.Refuse(record.RefuseNothingMissing)
	}
	roots, refusals := gate.Resolve(g.Roots, known, record.RefuseUnlistedRoot)
	if len(refusals) > 0 {
		return nil, refusals
	}
	inRoot := func(m record.Missing) bool { return len(roots) == 0 || m.Root == roots[0] }
	if len(g.Subjects) == 0 {
		chosen = sets.Filter(lost, inRoot)
		if len(chosen) == 0 {
			refusals = []record.Refusal{{Kind: record.RefuseNothingMissing, Names: addresses}}
		}
		return chosen, refusals
	}
	candidates := sets.Filter(slices.Concat(lost, others), inRoot)
	for _, written := range g.Subjects {
		matches, refusal := lossesAt(written, candidates)
		if refusal != nil {
			refusal.Names = addresses
			refusals = append(refusals, *refusal)
		}
		for _, m := range matches {
			if !slices.ContainsFunc(chosen, m.Same) {
				chosen = append(chosen, m)
			}
		}
	}
	return chosen, refusals
}

// lossesAt returns the first candidate at each address that written covers. written may also be a guest's name or VMID.
func lossesAt(written string, candidates []record.Missing) (matches []record.Missing, refusal *record.Refusal) {
	var roots []string
	for _, m := range candidates {
		namesGuest := m.Guest != nil && (m.Guest.Name == written || m.Guest.VMID == written)
		named := namesGuest || address.Covers(written, m.Address)
		if named && !slices.ContainsFunc(matches, m.SameResource) {
			matches = append(matches, m)
			roots = sets.Add(roots, m.Root)
		}
	}
	switch {
	case len(roots) == 0:
		return nil, &record.Refusal{Kind: record.RefuseNotLost, Subject: written}
	case len(roots) > 1:
		return nil, &record.Refusal{Kind: record.RefuseAmbiguousRoot, Roots: roots}
	}
	return matches, nil
}

// handleDismiss stops counting some resources as missing.
func handleDismiss(tx *lifecycle.Tx, g Given, _ Reading) []record.Refusal {
	chosen, refusals := chooseLosses(g, missingHere(tx), nil)
	refusals = append(refusals, g.barredFromLosses(tx, chosen)...)
	if len(refusals) > 0 {
		return refusals
	}
	dismissal := &record.Dismissal{User: g.Comment.Author.Login, Reason: g.Reason}
	for _, lost := range chosen {
		if lost.Ref.RepoKey() != tx.Ref.RepoKey() {
			return []record.Refusal{{Kind: record.RefuseLostElsewhere, Root: lost.Root, Subject: lost.Address}}
		}
		dismissal.Labels = append(dismissal.Labels, lost.Label)
	}
	for _, lost := range chosen {
		missing.Clear(tx, lost)
		tickets.LogDismissal(tx, lost, g.Comment.ID, dismissal)
	}
	inventory.WantSync(tx)
	detail := strings.Join(dismissal.Labels, ", ") + ": " + dismissal.Reason
	tx.Audit(record.Audit{Actor: dismissal.User, Comment: g.Comment.ID, Event: record.EventDismiss, Detail: detail})
	g.reply(tx, record.Reply{Kind: record.ReplyDismissed, Dismissal: dismissal})
	return nil
}
