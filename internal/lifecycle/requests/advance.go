package requests

import (
	"context"
	"slices"
	"time"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/changes"
	"github.com/planwarden/planwarden/internal/lifecycle/command"
	"github.com/planwarden/planwarden/internal/lifecycle/gate"
	"github.com/planwarden/planwarden/internal/lifecycle/hints"
	"github.com/planwarden/planwarden/internal/lifecycle/locks"
	"github.com/planwarden/planwarden/internal/lifecycle/plans"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/lifecycle/runs"
	"github.com/planwarden/planwarden/internal/support/sets"
)

// Advance commits all that follows from an observation, unless a later observation has already been committed.
// With wakeRuns, the waiting runs check the gates again.
func Advance(ctx context.Context, s *lifecycle.Scope, seen *Observation, wakeRuns bool) error {
	return s.Commit(ctx, func(tx *lifecycle.Tx) error {
		if tx.Request().Reads != seen.Before.Reads || !tx.Records.Installation().Since().Equal(seen.installed) {
			return lifecycle.ErrOvertaken
		}
		if seen.endedBeforeKnown() && len(seen.Commands) == 0 {
			return nil
		}
		noteFacts(tx, seen)
		noteListed(tx, seen)
		guardSummary(tx, seen)
		plans.AdoptFinished(tx)
		handleCommands(tx, seen)
		plans.Update(tx, seen.Code)
		runs.EndOvertaken(tx)
		changes.Update(tx)
		applyOnMerge(tx, seen)
		locks.ReleaseIfEnded(tx)
		wakeOthers(tx, seen)
		publish(tx, seen)
		if wakeRuns {
			tx.WakeWaitingRuns()
		}
		return nil
	})
}

func noteFacts(tx *lifecycle.Tx, seen *Observation) {
	r := tx.Request()
	r.Ref = tx.Ref
	r.Retargeted = r.Retargeted || r.Reads > 0 && r.Facts.Target != seen.Request.Target
	r.Facts = seen.Request
	r.Deleted = seen.Deleted
	if r.Deleted && r.Facts.State == forge.Open {
		r.Facts.State = forge.Closed
	}
	r.Bygone = r.Ended() && (r.Bygone || seen.endedBeforeKnown())
	r.Missing = time.Time{}
	r.ReadAt = seen.At
	r.Reads++
	r.Obstacle = seen.Code.Obstacle
	r.AuthorWrote = seen.AuthorWrote
	if seen.pushed() && seen.Before.Reads > 0 {
		r.Pushed = seen.At
	}
	if seen.Consent != nil {
		r.Consent = *seen.Consent
	} else if seen.pushed() {
		r.Consent = record.Consent{}
	}
	repository := tx.Records.Repository(tx.Ref)
	repository.Open = sets.Set(repository.Open, tx.Ref.Number, !r.Ended())
	if seen.Earlier != nil {
		tx.Effect(record.SummaryEffect).Earlier = seen.Earlier
	}
}

// handleCommands carries out the new commands, in the order in which they were written.
func handleCommands(tx *lifecycle.Tx, seen *Observation) {
	r := tx.Request()
	known := sets.Index(r.Seen)
	for _, comment := range seen.Comments {
		if !known[comment.ID] {
			r.Seen = append(r.Seen, comment.ID)
		}
	}
	for _, given := range seen.Commands {
		command.Handle(tx, given, command.Reading{At: seen.At, Code: seen.Code, Pushed: seen.pushed()})
	}
}

// applyOnMerge starts the run for apply_after_merge. The gates treat it as an /apply that the merging user wrote
// at the time of the merge.
func applyOnMerge(tx *lifecycle.Tx, seen *Observation) {
	facts := tx.Request().Facts
	justMerged := facts.State == forge.Merged && seen.Before.Facts.State != forge.Merged
	timely := seen.At.Sub(facts.MergedAt) < lifecycle.MaxCommandAge
	if !tx.Repo.ApplyAfterMerge || !justMerged || !timely || facts.MergedAt.Before(*tx.Records.Restored()) {
		return
	}
	if slices.ContainsFunc(plans.Roots(tx), func(root gate.Root) bool { return !root.Done() }) {
		runs.Enqueue(tx, record.Run{ID: record.OnMerge, URL: facts.URL, Written: facts.MergedAt, Actor: facts.MergedBy})
	}
}

// wakeOthers wakes the other requests that may have changed on the forge without a webhook.
func wakeOthers(tx *lifecycle.Tx, seen *Observation) {
	r := tx.Request()
	if seen.pushed() || len(seen.Commands) > 0 {
		for _, holder := range Holders(tx) {
			tx.Records.Wake(lifecycle.ReconcileQueue, holder.Key())
		}
	}
	if r.Deleted != seen.Before.Deleted {
		// A comment can no longer release its remaining holds, so the watchers' summaries must say what to do instead.
		locks.WakeWatchers(tx, r.Holds)
	}
	if r.Facts.State == forge.Merged && seen.Before.Facts.State == forge.Open && !r.Facts.Fork {
		// A request that is stacked on this one is about to get another target.
		hints.WakeTargeting(tx.Records, tx.Ref, r.Facts.Source, tx.Now())
	}
}
