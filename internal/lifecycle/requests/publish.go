package requests

import (
	"context"
	"fmt"
	"time"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/gate"
	"github.com/planwarden/planwarden/internal/lifecycle/outbox"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/lifecycle/tickets"
	"github.com/planwarden/planwarden/internal/lifecycle/view"
)

// quickPlan is how long a plan may take before the summary says that it is being made.
const quickPlan = 3 * time.Second

// View returns the current view of the request.
func View(tx *lifecycle.Tx) view.View { return view.Read(tx.Records, tx.Ref, tx.Config, tx.Now()) }

// publish queues the summary, the statuses and everything else that shows the request's state.
func publish(tx *lifecycle.Tx, seen *Observation) {
	updateClaims(tx)
	v := View(tx)
	digest := v.Digest()
	wantSummary(tx, v, digest)
	if seen.pushed() && seen.Before.Reads > 0 {
		abandonStatuses(tx, seen.Before.Facts.Head)
	}
	wantStatuses(tx, v, digest)
	wantLines(tx, v, digest)
	wantLabel(tx, v)
	wantMerge(tx, v)
	announceDestructivePlan(tx, v)
	callOut(tx, v)
	tickets.OpenReviews(tx, v)

	if c := v.Change; c != nil && c.State.Stage == record.StageApproved && !c.State.Lapsed(v.Now) {
		// The summary says when its planned dates have passed.
		tx.Records.WakeAt(lifecycle.ReconcileQueue, tx.Ref.Child("change"), c.State.End.Time)
	}
	// The summary names the freezes in force.
	if next := gate.NextFreezeChange(v.Repo, v.Freezes, v.Now); !next.IsZero() && !v.Request.Ended() {
		tx.Records.WakeAt(lifecycle.ReconcileQueue, tx.Ref.Child("freeze"), next)
	}
}

// wantSummary queues the summary, and records the changes that it is about to show.
func wantSummary(tx *lifecycle.Tx, v view.View, digest string) {
	r := tx.Request()
	offered := r.Offer
	r.Offer = v.Offer()
	if !outbox.EverWanted(tx, record.SummaryEffect) && !v.WorthAComment() {
		return
	}
	var at time.Time
	if r.Obstacle == nil && !r.Closed() && v.Planning() && offered.Equal(r.Offer) {
		at = tx.Now().Add(quickPlan)
	}
	outbox.WantAt(tx, record.SummaryEffect, record.Want{Summary: &record.Summary{View: digest, Offer: r.Offer}}, at)
}

func wantStatuses(tx *lifecycle.Tx, v view.View, digest string) {
	r := v.Request
	name := record.StatusesEffect(r.Facts.Head)
	if r.Closed() {
		abandonStatuses(tx, r.Facts.Head)
		return
	}
	if r.Obstacle.OutOfScope() && !outbox.EverWanted(tx, name) {
		return
	}
	after := []string{record.SummaryEffect}
	if r.LastRun != 0 {
		after = append(after, record.ReplyEffect(r.LastRun))
	}
	statuses := &record.Statuses{Commit: r.Facts.Head, View: digest, Pipeline: r.Facts.Pipeline}
	want := record.Want{Statuses: statuses, After: after}
	if r.Facts.NoOpenThread && v.ApplyStatus().State != forge.Success {
		// Someone has resolved the thread that blocks the merge. Setting the status opens the thread again.
		outbox.Refresh(tx, name, want)
		return
	}
	outbox.Want(tx, name, want)
}

// abandonStatuses ends our pending statuses on a commit that no longer matters.
func abandonStatuses(tx *lifecycle.Tx, commit string) {
	if name := record.StatusesEffect(commit); outbox.EverWanted(tx, name) {
		outbox.Want(tx, name, record.Want{Statuses: &record.Statuses{Commit: commit}})
	}
}

// wantLines queues the comments on the lines that cause a loss or a block finding, if the request
// has or ever had such a line.
func wantLines(tx *lifecycle.Tx, v view.View, digest string) {
	if roots, known := v.LineFindings(); known && (len(roots) > 0 || outbox.EverWanted(tx, record.LinesEffect)) {
		outbox.Want(tx, record.LinesEffect, record.Want{Lines: digest})
	}
}

// wantLabel keeps the repository's destroy_label on a request for as long as its plans are destructive.
func wantLabel(tx *lifecycle.Tx, v view.View) {
	r := v.Request
	if tx.Repo.DestroyLabel == "" || r.Obstacle != nil || r.Facts.State != forge.Open || v.Planning() {
		return
	}
	if on := view.Destructive(v.Roots); on || outbox.EverWanted(tx, record.LabelEffect) {
		outbox.Want(tx, record.LabelEffect, record.Want{Label: &record.Label{Name: tx.Repo.DestroyLabel, On: on}})
	}
}

// wantMerge queues the merge of the head once all its changes are applied.
func wantMerge(tx *lifecycle.Tx, v view.View) {
	if head := v.Request.Facts.Head; MayMerge(v, head) {
		want := record.Want{Merge: head, After: []string{record.StatusesEffect(head)}}
		if outbox.EverWanted(tx, record.LinesEffect) {
			// An open thread of ours could hold back the merge.
			want.After = append(want.After, record.LinesEffect)
		}
		outbox.Want(tx, fmt.Sprint("merge:", v.Last.ID), want)
	}
}

// MayMerge reports whether planwarden is to merge a head.
func MayMerge(v view.View, head string) bool {
	return v.Repo.MergeAfterApply && v.Request.Facts.Head == head && v.Complete()
}

// SettleMerge commits the result of an attempt to merge. A merge that was not tried, because MayMerge had become
// false, is queued again once MayMerge is true.
func SettleMerge(ctx context.Context, s *lifecycle.Scope, d outbox.Delivery, tried bool, result outbox.Result) error {
	return s.Commit(ctx, func(tx *lifecycle.Tx) error {
		outbox.Note(tx, d, result)
		switch {
		case !tried:
			tx.Effect(d.Name).Want.After = nil
			wantMerge(tx, View(tx))
		case result.GivenUp:
			outbox.Comment(tx, "un"+d.Name, record.Reply{Kind: record.ReplyNotMerged, Cause: result.Trouble})
		case result.Delivered():
			tx.WakeRequest()
		}
		return nil
	})
}

func announceDestructivePlan(tx *lifecycle.Tx, v view.View) {
	// The plan of a held root may show only how the holder's work would be undone.
	unapplied := v.Where(func(r gate.Root) bool { return !r.Done() && r.Hold == nil })
	if v.Request.Obstacle != nil || v.Request.Closed() || v.Planning() || !view.Destructive(unapplied) {
		return
	}
	news := record.News{Event: record.ChatDestructivePlan}
	for _, root := range unapplied {
		news.Plans = append(news.Plans, root.Plan)
	}
	outbox.Announce(tx, "destructive:"+gate.Fingerprint(unapplied), news)
}

// callOut warns, once, about a request that has ended while its code and the infrastructure differ.
func callOut(tx *lifecycle.Tx, v view.View) {
	name := fmt.Sprintf("callout:%s:%d", v.Request.Facts.State, v.Request.LastRun)
	if v.Request.Facts.State == forge.Merged {
		name = "callout:merged"
	}
	if callout := v.Callout(); callout != nil && !outbox.EverWanted(tx, name) {
		outbox.Comment(tx, name, record.Reply{Kind: record.ReplyCallout, Callout: callout})
		outbox.Announce(tx, name, record.News{Event: record.ChatFailed, Callout: callout})
	}
}
