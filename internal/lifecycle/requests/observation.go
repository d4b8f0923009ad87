// Package requests commits all that follows from one reading of a merge request on the forge.
package requests

import (
	"slices"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/command"
	"github.com/planwarden/planwarden/internal/lifecycle/plans"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/support/sets"
)

// Observation is one reading of the forge.
type Observation struct {
	// Before is the request's record from when the reading began, and summary is the effect of its summary comment.
	Before  record.Request
	summary record.Effect
	// installed is how far back the records reach, and met is when we began to serve this repository.
	installed, met time.Time
	// began is when this reading began. At is earlier if an earlier reading is reused.
	began time.Time

	At      time.Time
	Request forge.Request
	// Deleted is true when the forge no longer has the request. Request is then as it was last read.
	Deleted  bool
	Code     plans.Code
	Comments []forge.Comment
	// Partial is true when Comments may lack those that have not changed since CommentsSince.
	Partial  bool
	Commands []command.Given
	// Earlier, unless nil, are the approvals that came before the next summary.
	Earlier *record.Approvals
	// Consent, unless nil, was read with the request.
	Consent *record.Consent
	// AuthorWrote is when the author was last known to have write access, or zero.
	AuthorWrote time.Time
}

// Begin returns an observation that has our own records, and nothing of the forge yet.
func Begin(tx *lifecycle.Tx) *Observation {
	return &Observation{
		Before: *tx.Request(), summary: *tx.Effect(record.SummaryEffect), At: tx.Now(), began: tx.Now(),
		installed: tx.Records.Installation().Since(), met: tx.Records.Repository(tx.Ref).Met,
	}
}

// MayOfferMore reports whether a plan may be ready that the summary does not show yet. Comments must then be
// listed last, so that a command written meanwhile is known to be older than that plan.
func (o *Observation) MayOfferMore() bool {
	planning := slices.ContainsFunc(o.Before.Roots, (*record.Root).AwaitsPlan)
	return o.Before.Reads == 0 || o.Before.Obstacle != nil || planning
}

// NewCommands returns the commands in the comments that were not seen before. Our own comments
// never start like a command.
func (o *Observation) NewCommands(repo config.Repo, hide func(string) string) (commands []command.Given) {
	seen := sets.Index(o.Before.Seen)
	for _, comment := range o.Comments {
		if seen[comment.ID] || comment.Created.Before(o.installed) {
			continue
		}
		if given, ok := command.Read(comment, repo, hide); ok {
			commands = append(commands, given)
		}
	}
	return commands
}

// NeedsConsent reports whether the approvals must be read for the summary. A head that was just pushed has no approval.
func (o *Observation) NeedsConsent() bool {
	unapplied := slices.ContainsFunc(o.Before.Roots, func(root *record.Root) bool { return !root.WasApplied() })
	return o.Request.State == forge.Open && !o.pushed() && unapplied
}

// Absorbed reports whether the target has moved and now has all of the request's
// changes, as it does when the request was merged while we were reading it.
func (o *Observation) Absorbed() bool {
	moved := o.Request.State == forge.Open && o.Code.Obstacle == nil && o.Code.Source.Tip != o.Before.Source.Tip
	return moved && len(o.Before.Roots) > 0 && len(o.Code.Touched)+len(o.Code.Removed) == 0
}

// endedBeforeKnown reports whether the request had ended before we first read it.
func (o *Observation) endedBeforeKnown() bool {
	at := o.Request.MergedAt
	mergedEarlier := o.Request.State == forge.Merged && !at.IsZero() && (at.Before(o.installed) || at.Before(o.met))
	return o.Before.Reads == 0 && (o.Request.State == forge.Closed || mergedEarlier)
}

func (o *Observation) pushed() bool { return o.Before.Facts.Head != o.Request.Head }
