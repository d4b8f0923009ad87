package requests

import (
	"slices"
	"time"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/outbox"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/support/sets"
)

// longConversation is the number of comments from which a reading lists only those that have changed.
// Fewer usually fit on one page, along with GitLab's system notes.
const longConversation = 50

// CommentsSince returns the time from which changed comments must be listed. It is zero when all must be.
func (o *Observation) CommentsSince() time.Time {
	if o.Before.Facts.CommentCount < longConversation {
		return time.Time{}
	}
	return o.Before.Listed.Until
}

// CommentsAddUp reports whether the forge's count of comments equals ours. If not, a partial list has missed
// something: a comment was deleted, or appeared later than its timestamp says.
func (o *Observation) CommentsAddUp() bool { return o.commentCount() == o.Request.CommentCount }

func (o *Observation) commentCount() (count int) {
	var counted map[int64]bool
	if o.Partial {
		count = o.Before.Listed.Count
		counted = sets.Index(o.Before.Seen)
	}
	for _, comment := range o.Comments {
		if !comment.Review && !counted[comment.ID] {
			count++
		}
	}
	return count
}

// lastChange returns when a comment last changed. It ignores changes since the reading began, because a list of
// several pages may include one such change and miss an earlier one.
func (o *Observation) lastChange() time.Time {
	last := o.Before.Listed.Until
	for _, comment := range o.Comments {
		if !comment.Review && comment.Updated.After(last) && !comment.Updated.After(o.began) {
			last = comment.Updated
		}
	}
	return last
}

// listedSummary returns the summary, if the list has it. deleted is true when the list should have had it.
func (o *Observation) listedSummary() (summary *forge.Comment, deleted bool) {
	id := o.summary.Receipt.CommentID
	if i := slices.IndexFunc(o.Comments, func(c forge.Comment) bool { return c.ID == id }); i >= 0 {
		return &o.Comments[i], false
	}
	unchanged := o.Partial && slices.Contains(o.Before.Seen, id)
	return nil, id != 0 && !unchanged
}

// overlapsOurEdit reports whether we wrote the summary during the reading, so that its text proves nothing.
func (o *Observation) overlapsOurEdit(tx *lifecycle.Tx) bool {
	return o.summary.Writing != "" || tx.Effect(record.SummaryEffect).Writes != o.summary.Writes
}

// noteListed records where the next list of comments starts. It never moves past a change to the summary that
// guardSummary cannot check, so it must be called before guardSummary.
func noteListed(tx *lifecycle.Tx, seen *Observation) {
	listed := &tx.Request().Listed
	listed.Count = seen.commentCount()
	if _, deleted := seen.listedSummary(); deleted {
		listed.Until = time.Time{}
	} else if !seen.overlapsOurEdit(tx) {
		listed.Until = seen.lastChange()
	}
}

// guardSummary rewrites the summary when someone has edited or deleted it. Its text in between is unknown, so its
// changes count as shown only once it is written again.
func guardSummary(tx *lifecycle.Tx, seen *Observation) {
	was := seen.summary
	effect := tx.Effect(record.SummaryEffect)
	isSummary := func(c forge.Comment) bool { return c.Marked(forge.Marker(record.SummaryEffect)) }
	if was.Revision == 0 && slices.ContainsFunc(seen.Comments, isSummary) {
		// An earlier installation may have written it.
		effect.Sent = true
	}
	if seen.overlapsOurEdit(tx) || seen.Deleted {
		return
	}
	summary, deleted := seen.listedSummary()
	if deleted || summary != nil && record.BodyHash(summary.Body) != was.Receipt.BodyHash {
		tx.Request().ForgetShowings()
		effect.Writing = record.UnknownText
		effect.Writes++
		outbox.Refresh(tx, record.SummaryEffect, effect.Want)
	}
}
