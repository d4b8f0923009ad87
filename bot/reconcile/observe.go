package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/planwarden/planwarden/internal/executor"
	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/command"
	"github.com/planwarden/planwarden/internal/lifecycle/gate"
	"github.com/planwarden/planwarden/internal/lifecycle/plans"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/lifecycle/requests"
)

// authorAccessLife is how long the author's write access is cached. That is safe, because only a user with write access
// can push to a branch of the repository itself.
const authorAccessLife = time.Hour

// errDeleted means that the repository exists on the forge, but the merge request does not.
var errDeleted = fmt.Errorf("the merge request no longer exists: %w", forge.ErrNotFound)

// observe reads the merge request once. unreadable is a failure of git, which the observation also has as an obstacle.
func (r reader) observe(ctx context.Context) (seen *requests.Observation, unreadable, err error) {
	seen, err = lifecycle.Read(ctx, r.Scope.Scope, requests.Begin)
	if err != nil {
		return nil, nil, err
	}
	before := &seen.Before
	var calls sync.WaitGroup
	var listErr error
	early := !seen.MayOfferMore()
	if early {
		facts := before.Facts
		facts.Repo = r.Path
		calls.Go(func() { listErr = r.listComments(ctx, seen, facts) })
	}
	reused := r.canReuse(ctx, before)
	if reused {
		err = r.reuse(ctx, seen)
	} else {
		unreadable, err = r.readRequest(ctx, seen)
	}
	if err == nil && !early {
		if r.light {
			// Reading the approvals now saves the summary's delivery a call. After an error it reads them itself.
			calls.Go(func() { seen.Earlier, _ = r.EarlierApprovals(ctx, before) })
		}
		listErr = r.listComments(ctx, seen, seen.Request)
	}
	calls.Wait()
	if errors.Is(err, errDeleted) && before.Reads > 0 && (r.insist || before.Deleted) {
		seen.Request = before.Facts
		seen.Deleted = true
		seen.Comments = nil
		seen.Partial = false
		return seen, nil, nil
	}
	if err = cmp.Or(err, listErr); err != nil {
		return nil, nil, err
	}
	// Reused facts have an old count of comments, so it is not checked. That is safe: a command causes a full read.
	if seen.Partial && !reused && !seen.CommentsAddUp() {
		seen.Partial = false
		if seen.Comments, err = r.Forge.Comments(ctx, seen.Request); err != nil {
			return nil, nil, err
		}
	}
	seen.Commands = seen.NewCommands(r.Repo, r.Hide)
	return seen, unreadable, r.readAccess(ctx, seen.Request, seen.Commands)
}

// listComments lists only what has changed in a long conversation. Before an apply it lists every comment.
func (r reader) listComments(ctx context.Context, seen *requests.Observation, request forge.Request) (err error) {
	since := seen.CommentsSince()
	seen.Partial = !since.IsZero() && !r.beforeGates
	if seen.Partial {
		seen.Comments, err = r.Forge.CommentsSince(ctx, request, since)
	} else {
		seen.Comments, err = r.Forge.Comments(ctx, request)
	}
	return err
}

// canReuse reports whether the stored facts may be reused. After a failure they may not, since the merge request may be
// gone.
func (r reader) canReuse(ctx context.Context, before *record.Request) bool {
	plain := before.Facts.State == forge.Open && before.Obstacle == nil && r.Obstacle() == nil
	return r.light && !r.insist && plain && r.Code.Has(ctx, before.Source.Tip, before.Source.Head)
}

func (r reader) reuse(ctx context.Context, seen *requests.Observation) (err error) {
	seen.Request = seen.Before.Facts
	seen.At = seen.Before.ReadAt
	seen.AuthorWrote = seen.Before.AuthorWrote
	seen.Code, err = r.compare(ctx, seen.Before.Source)
	return err
}

// readRequest reads the request, its branches and its author's access.
func (r reader) readRequest(ctx context.Context, seen *requests.Observation) (unreadable, err error) {
	// The target branch rarely changes, so fetch it while the forge is asked.
	var fetching sync.WaitGroup
	var tip string
	was := seen.Before.Facts
	if was.State == forge.Open && seen.Before.Obstacle == nil {
		fetching.Go(func() { tip, _ = r.Code.Fetch(ctx, was.Target, executor.AnyHead) }) // survey retries.
	}
	seen.Request, err = r.askRequest(ctx)
	fetching.Wait()
	if err != nil || seen.Request.State == forge.Closed {
		return nil, err
	}
	if now := seen.Request; now.State != forge.Open || now.Target != was.Target || !r.Code.Has(ctx, now.Head) {
		tip = ""
	}

	seen.Code, unreadable = r.survey(ctx, seen.Request, &seen.Before, tip)
	if unreadable == nil && seen.Absorbed() {
		now, err := r.askRequest(ctx)
		if err != nil {
			return nil, err
		}
		if now.State != forge.Open {
			return r.readRequest(ctx, seen)
		}
	}
	if r.Repo.MostApprovals() > 0 && !r.beforeGates && seen.NeedsConsent() {
		// Only the summary's next step depends on this, so after an error the stored answer stays.
		if approvals, pushers, err := r.Consent(ctx, seen.Request); err == nil {
			seen.Consent = &record.Consent{Approvals: approvals, Pushers: pushers}
		}
	}
	seen.AuthorWrote = seen.Before.AuthorWrote
	if unreadable == nil {
		unreadable = r.readAuthor(ctx, seen)
	}
	if unreadable != nil {
		seen.Code = plans.Code{Obstacle: &record.Obstacle{Kind: record.Unreadable, Cause: r.Explain(unreadable)}}
	}
	return unreadable, nil
}

func (r reader) readAuthor(ctx context.Context, seen *requests.Observation) error {
	if seen.Request.Fork || seen.Request.State != forge.Open || time.Since(seen.AuthorWrote) < authorAccessLife {
		return nil
	}
	writer, err := r.Forge.CanWrite(ctx, r.Path, seen.Request.Author)
	if err != nil {
		return err
	}
	seen.AuthorWrote = time.Time{}
	if writer || r.Repo.TrustsBot(seen.Request.Author.Login) {
		seen.AuthorWrote = time.Now()
	}
	return nil
}

// readAccess asks the forge for the rights of each command's author.
func (r reader) readAccess(ctx context.Context, request forge.Request, commands []command.Given) error {
	type question struct {
		user   int64
		needed gate.Access
	}
	answers := map[question]gate.Rights{}
	for i := range commands {
		given := &commands[i]
		q := question{given.Comment.Author.ID, given.Needs()}
		if _, asked := answers[q]; !asked {
			rights, err := r.Rights(ctx, given.Comment.Author, q.needed)
			if err != nil && !r.insist {
				return err
			}
			if err != nil {
				given.Trouble = r.Explain(err)
				continue
			}
			answers[q] = rights
		}
		given.Rights = answers[q]
		if err := r.readWaiver(ctx, request, given); err != nil && !r.insist {
			return err
		} else if err != nil {
			given.Trouble = r.Explain(err)
		}
	}
	return nil
}

// readWaiver finds out whether the author of a command that waives a finding may do so.
func (r reader) readWaiver(ctx context.Context, request forge.Request, given *command.Given) (err error) {
	if !given.NeedsWaiverRights() {
		return nil
	}
	given.MayWaive, err = r.Among(ctx, given.Comment.Author, r.Repo.Waivers)
	if given.MayWaive {
		request.Repo = r.Path
		given.Pusher, err = r.Forge.Pusher(ctx, request)
	}
	return err
}

// askRequest reads the request from the forge. If its repository was renamed, it
// notes the new path and fails, so that the next try starts from there.
func (r reader) askRequest(ctx context.Context) (forge.Request, error) {
	request, err := r.Forge.Request(ctx, r.Path, r.Ref.Number)
	if err == nil && request.Number != r.Ref.Number {
		// Gitea answers "null" while it renames a repository. That would look like a closed request, and end its holds.
		return request, errors.New("the Git host answered about something else")
	}
	request.Title = r.Hide(request.Title)
	path := request.Repo
	replaced := err == nil && request.RepoID != 0 && request.RepoID != r.RepoID
	if r.RepoID != 0 && (replaced || errors.Is(err, forge.ErrNotFound)) {
		path, err = r.findRepository(ctx, replaced)
	}
	if err != nil || strings.EqualFold(path, r.Path) {
		return request, err
	}
	renamed := fmt.Errorf("%s was renamed to %s", r.Path, path)
	return request, errors.Join(renamed, requests.Rename(ctx, r.Scope.Scope, path))
}

// findRepository returns the new path of a repository whose request was not found at the old one.
func (r reader) findRepository(ctx context.Context, replaced bool) (string, error) {
	found, err := r.Forge.RepoByID(ctx, r.RepoID)
	switch {
	case err != nil || !strings.EqualFold(found.Path, r.Path):
		return found.Path, err
	case replaced:
		return "", fmt.Errorf("%s is another repository now: %w", r.Path, forge.ErrNotFound)
	}
	// The first "not found" may have come from a proxy, while the forge was restarting.
	_, err = r.Forge.Request(ctx, r.Path, r.Ref.Number)
	if errors.Is(err, forge.ErrNotFound) {
		return "", errDeleted
	}
	return "", cmp.Or(err, fmt.Errorf("the Git host could not find the %s for a moment", r.Forge.Dialect().Noun))
}
