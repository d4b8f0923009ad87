package ci

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/report"
	"github.com/planwarden/planwarden/internal/report/message"
	"github.com/planwarden/planwarden/internal/support/retry"
)

// nameForm matches a valid --name. It excludes "--", which would end the marker's HTML comment.
var nameForm = regexp.MustCompile(`^(-?[\w./]){1,60}$`)

// accessDenied matches the forge adapters' error for a token that is refused.
var accessDenied = regexp.MustCompile(`HTTP 40[13]:`)

func (r *run) marker() string {
	return forge.Marker(strings.TrimSuffix("ci:"+r.Name, ":"))
}

// comment creates or updates the job's comment. A fork's job has no token that can write, so for a fork a failure is
// only logged.
func (r *run) comment(ctx context.Context, s report.Summary) error {
	if r.NoComment {
		return nil
	}
	err := errors.New("the job has no PLANWARDEN_TOKEN")
	if r.Forge != nil {
		err = withRetries(ctx, func() (time.Duration, error) {
			err := r.putComment(ctx, s)
			if err == nil || !worthRetrying(err) {
				return 0, err
			}
			return max(retry.Wait(err), time.Second), err
		})
	}
	switch {
	case err == nil:
		return nil
	case r.Job.Request.Fork:
		r.logf("\nNo comment was posted, which is normal for a fork. See the job's summary. (%s)", r.redactError(err))
		return nil
	case r.Job.Kind == config.GitLab:
		return fmt.Errorf("%w\nto comment, PLANWARDEN_TOKEN needs the scope api and the role Reporter or higher", err)
	}
	return fmt.Errorf("%w\nto comment, the job needs `permissions: {contents: read, pull-requests: write}`", err)
}

func worthRetrying(err error) bool {
	if retry.Wait(err) > 0 {
		return true
	}
	return !retry.IsFinal(err) && !errors.Is(err, forge.ErrNotFound) && !accessDenied.MatchString(err.Error())
}

// putComment looks for the comment before it creates one, so a retry after a lost answer posts no duplicate.
func (r *run) putComment(ctx context.Context, s report.Summary) error {
	request, err := r.Forge.Request(ctx, r.Job.Request.Repo, r.Job.Request.Number)
	if err != nil {
		return err
	}
	if request.Head != s.Commit {
		r.logf("\nNo comment was posted: the latest commit is now %s, and its job will comment.",
			message.Short(request.Head))
		return nil
	}
	self, err := r.Forge.Self(ctx)
	if err != nil {
		return err
	}
	comments, err := r.Forge.Comments(ctx, request)
	if err != nil {
		return err
	}
	body := strings.TrimSpace(report.Comment(s, r.Forge.Dialect().BodyLimit())) + "\n\n" + r.marker()
	ours := slices.IndexFunc(comments, func(c forge.Comment) bool {
		return c.Author.ID == self.ID && c.Marked(r.marker())
	})
	switch {
	case ours < 0 && len(s.Roots)+len(s.Notices) == 0:
		return nil
	case ours < 0:
		_, err = r.Forge.CreateComment(ctx, request, body)
	case forge.Normalized(comments[ours].Body) != body:
		_, err = r.Forge.EditComment(ctx, request, comments[ours].ID, body)
	}
	if err == nil {
		r.logf("\nThe comment is on %s", request.URL)
	}
	return err
}
