package bot

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/gate"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
)

// plannedKey wakes a request for our own news alone: its plans are ready.
const plannedKey = "planned"

// reading says how a request is read.
type reading struct {
	// light reuses the last reading of the request and its branches, unless there is a new command.
	light bool
	// report tells the request of a failure that lasts, beside returning it.
	report bool
}

func (s *scope) wakeRequest(ctx context.Context, t task) (time.Duration, error) {
	err := s.reconcile(ctx, reading{light: t.name == plannedKey, report: t.Failures >= patience})
	if err != nil {
		return 0, t.doubt(err)
	}
	over := false
	err = s.commit(ctx, func(c change) error {
		c.wakeRuns()
		over = c.over()
		return nil
	})
	if over && err == nil {
		s.dropCheckouts(ctx)
	}
	return 0, err
}

// over reports whether the request has ended and will need no engine again.
func (c change) over() bool {
	r := c.request
	if r.Reads == 0 || r.Facts.State == forge.Open || len(r.Runs) > 0 {
		return false
	}
	return !slices.ContainsFunc(c.roots(), func(root gate.Root) bool {
		return root.Busy != 0 || r.Facts.State == forge.Merged && !root.Done()
	})
}

// reconcile brings the records in line with the forge. Several may run at once.
func (s *scope) reconcile(ctx context.Context, how reading) error {
	for ; ; how.light = false {
		seen, err := s.observe(ctx, how)
		switch {
		case err != nil:
			return err
		case how.light && len(seen.orders) > 0:
			continue
		case seen.survey.err != nil && !how.report:
			return seen.survey.err
		}
		err = s.commit(ctx, func(c change) error { return c.advance(seen) })
		if !errors.Is(err, errOvertaken) {
			return errors.Join(err, seen.survey.err)
		}
	}
}

// advance is the whole decision on a merge request.
func (c change) advance(seen *observation) error {
	r := c.request
	if r.Reads != seen.before.Reads {
		return errOvertaken
	}
	if seen.bygone() && len(seen.orders) == 0 {
		return nil
	}
	r.Bygone, r.Missing = seen.request.State != forge.Open && (r.Bygone || seen.bygone()), time.Time{}
	r.Ref, r.Facts, r.ReadAt, r.Reads = c.ref, seen.request, seen.at, r.Reads+1
	r.Obstacle, r.AuthorWrote = seen.survey.obstacle, seen.authorWrote
	open := &c.tx.Repository(c.ref).Open
	*open = setMember(*open, c.ref.Number, r.Facts.State == forge.Open)

	if seen.earlier != nil {
		c.effect(summaryEffect).Earlier = seen.earlier
	}
	c.guardSummary(seen)
	c.obey(seen)
	c.adoptRoots(seen.survey)
	c.applyOnMerge(seen)
	c.noteUnsaved()
	if r.Facts.State != forge.Open && !c.applyRunning() {
		c.releaseEnded(false)
	}
	pushed := seen.before.Facts.Head != r.Facts.Head
	if pushed && seen.before.Reads > 0 {
		r.Pushed = seen.at
		c.abandonStatuses(seen.before.Facts.Head)
	}
	if pushed || len(seen.orders) > 0 {
		c.wakeHolders()
	}
	c.publish()
	return nil
}

// guardSummary has the summary written again when someone edited or deleted it.
// Nobody can tell what it said meanwhile, so its changes count as shown anew.
func (c change) guardSummary(seen *observation) {
	was := seen.summary
	if was.Revision == 0 && slices.ContainsFunc(seen.comments, func(comment forge.Comment) bool { return comment.Marked(forge.Marker(summaryEffect)) }) {
		// An earlier installation may have written it.
		c.effect(summaryEffect).Sent = true
	}
	if was.Pending() || was.Receipt.CommentID == 0 {
		return
	}
	i := slices.IndexFunc(seen.comments, func(comment forge.Comment) bool { return comment.ID == was.Receipt.CommentID })
	if i >= 0 && bodyHash(seen.comments[i].Body) == was.Receipt.BodyHash {
		return
	}
	c.request.ForgetShowings()
	c.resend(summaryEffect, time.Time{})
}

// applyOnMerge starts the run that a merge stands for. It passes the gates as an
// /apply would that whoever merged had written at that moment.
func (c change) applyOnMerge(seen *observation) {
	facts := c.request.Facts
	justMerged := facts.State == forge.Merged && seen.before.Facts.State != forge.Merged && seen.at.Sub(facts.MergedAt) < lateness
	if c.repo.ApplyAfterMerge && justMerged && !facts.MergedAt.Before(*c.tx.Restored()) && len(c.view().Unapplied()) > 0 {
		c.enqueue(record.Run{ID: record.OnMerge, URL: facts.URL, Written: facts.MergedAt, Actor: facts.MergedBy})
	}
}
