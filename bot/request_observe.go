package bot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/repo/git"
	"github.com/planwarden/planwarden/internal/report/message"
)

// observation is one reading of the forge.
type observation struct {
	// before and summary are our records from when the reading began.
	before  record.Request
	summary record.Effect
	// unoffered is true when a plan may be ready that the summary does not offer yet.
	unoffered bool
	// installed is how far back the records reach, and met when we began to serve this repository.
	installed, met time.Time

	at       time.Time
	request  forge.Request
	survey   codeSurvey
	comments []forge.Comment
	orders   []order
	earlier  *record.Approvals
	// authorWrote is when the author was last known to have write access, or zero.
	authorWrote time.Time
}

func (s *scope) observe(ctx context.Context, how reading) (*observation, error) {
	seen, err := read(ctx, s, func(c change) *observation {
		return &observation{
			before: *c.request, summary: *c.effect(summaryEffect), unoffered: c.unoffered(),
			installed: c.tx.Installation().Since(), met: c.tx.Repository(c.ref).Met, at: time.Now(),
		}
	})
	if err != nil {
		return nil, err
	}
	before := &seen.before
	var listing sync.WaitGroup
	var listErr error
	// Before a new plan is offered, comments are listed last, so that a command
	// written meanwhile is known to be older than that plan. Else they need not wait.
	early := before.Reads > 0 && !seen.unoffered
	if early {
		facts := before.Facts
		facts.Repo = s.path
		listing.Go(func() { seen.comments, listErr = s.forge.Comments(ctx, facts) })
	}
	if how.light && before.Facts.State == forge.Open && before.Obstacle == nil && s.mirror.Has(ctx, before.Source.Tip, before.Source.Head) {
		seen.request, seen.at, seen.authorWrote = before.Facts, before.ReadAt, before.AuthorWrote
		seen.survey, err = s.compare(ctx, before.Source)
	} else {
		err = s.readRequest(ctx, seen)
	}
	if err == nil && !early {
		if how.light {
			// This spares the summary's delivery the wait. Without it, that looks for itself.
			listing.Go(func() { seen.earlier, _ = s.earlierApprovals(ctx, before) })
		}
		seen.comments, listErr = s.forge.Comments(ctx, seen.request)
	}
	listing.Wait()
	if err = cmp.Or(err, listErr); err != nil {
		return nil, err
	}
	seen.orders, err = s.orders(ctx, seen, how.report)
	return seen, err
}

func (c change) unoffered() bool {
	return slices.ContainsFunc(c.request.Roots, func(root *record.Root) bool {
		p := c.tx.Plan(root.Plan)
		return p == nil || p.Digest != c.request.Offer.Digests[root.Path]
	})
}

// readRequest reads the request, its branches and its author's access.
func (s *scope) readRequest(ctx context.Context, seen *observation) (err error) {
	// Most requests still go where they went, so git need not wait for the forge to say so.
	var fetching sync.WaitGroup
	var tip string
	was := seen.before.Facts
	if was.State == forge.Open && seen.before.Obstacle == nil {
		fetching.Go(func() { tip, _ = s.fetch(ctx, was.Target, git.AnyHead) }) // The survey fetches again, and reports.
	}
	seen.request, err = s.askRequest(ctx)
	fetching.Wait()
	if err != nil || seen.request.State == forge.Closed {
		return err
	}
	if now := seen.request; now.State != forge.Open || now.Target != was.Target || !s.mirror.Has(ctx, now.Head) {
		tip = ""
	}

	seen.survey, err = s.survey(ctx, seen.request, &seen.before, tip)
	if err == nil && seen.absorbed() {
		if now, err := s.askRequest(ctx); err != nil {
			return err
		} else if now.State != forge.Open {
			return s.readRequest(ctx, seen)
		}
	}
	seen.authorWrote = seen.before.AuthorWrote
	if err == nil {
		err = s.readAuthor(ctx, seen)
	}
	if err != nil {
		seen.survey = codeSurvey{err: err, obstacle: message.Unreadable(s.explain(err))}
	}
	return nil
}

// readAuthor lets an answer last an hour: only writers can push to a branch that is no fork's.
func (s *scope) readAuthor(ctx context.Context, seen *observation) error {
	if seen.request.Fork || seen.request.State != forge.Open || time.Since(seen.authorWrote) < time.Hour {
		return nil
	}
	writer, err := s.forge.CanWrite(ctx, s.path, seen.request.Author)
	if err == nil {
		seen.authorWrote = since(time.Time{}, writer)
	}
	return err
}

// absorbed reports whether the target has moved and now has all of the request's
// changes, as it does when the request was merged while we were reading it.
func (o *observation) absorbed() bool {
	moved := o.request.State == forge.Open && o.survey.obstacle == nil && o.survey.source.Tip != o.before.Source.Tip
	moved = moved && len(o.before.Roots) > 0
	return moved && len(o.survey.touched)+len(o.survey.removed) == 0
}

// bygone reports whether the request was over before we knew it.
func (o *observation) bygone() bool {
	at := o.request.MergedAt
	over := o.request.State == forge.Closed || o.request.State == forge.Merged && !at.IsZero() && (at.Before(o.installed) || at.Before(o.met))
	return over && o.before.Reads == 0
}

// askRequest reads the request from the forge. If its repository was renamed, it
// notes the new path and fails, so that the next try starts from there.
func (s *scope) askRequest(ctx context.Context) (forge.Request, error) {
	request, err := s.forge.Request(ctx, s.path, s.ref.Number)
	if err == nil && request.Number != s.ref.Number {
		// Gitea answers "null" while it renames a repository. Taken for closed, that would end the holds.
		return request, errors.New("the forge's answer is not about this request")
	}
	request.Title = s.opts.Secrets.String(request.Title)
	now := forge.Repo{ID: request.RepoID, Path: request.Repo}
	if err == nil && s.repoID != 0 && now.ID != 0 && now.ID != s.repoID {
		err = fmt.Errorf("%s is another repository now: %w", s.path, forge.ErrNotFound)
	}
	if errors.Is(err, forge.ErrNotFound) && s.repoID != 0 {
		switch found, lookErr := s.forge.RepoByID(ctx, s.repoID); {
		case lookErr != nil:
			err = lookErr
		case !strings.EqualFold(found.Path, s.path):
			now, err = found, nil
		}
	}
	if err != nil || strings.EqualFold(now.Path, s.path) {
		return request, err
	}
	return request, errors.Join(fmt.Errorf("%s was renamed to %s", s.path, now.Path), s.update(ctx, func(tx *record.Tx) error {
		tx.Rename(s.ref, now.Path)
		return nil
	}))
}
