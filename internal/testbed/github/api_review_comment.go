package github

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"

	"github.com/planwarden/planwarden/internal/support/sets"
	"github.com/planwarden/planwarden/internal/testbed/fakeforge"
)

// diffContext is how many unchanged lines around a change can get a comment.
const diffContext = 3

func (r *repository) reviewCommentJSON(c *fakeforge.Comment) object {
	comment := object{
		"id": c.ID, "body": c.Body, "user": userJSON(r.Server, c.Author), "path": c.Anchor.Path, "side": "RIGHT",
		"original_line": c.Anchor.Last, "original_commit_id": c.Anchor.Version.Head,
		"created_at": apiTime(c.Created), "updated_at": apiTime(c.Updated),
	}
	if c.Anchor.Removed {
		comment["side"] = "LEFT"
	}
	if c.Parent != nil {
		comment["in_reply_to_id"] = c.Parent.ID
	}
	// An outdated comment has no line.
	if now := r.Follow(c); now != nil {
		comment["line"] = now.Last
		if now.First != now.Last {
			comment["start_line"] = now.First
		}
	}
	return comment
}

func (r *repository) listReviewComments(c *call) (any, error) {
	return page(c, c.Request.ReviewComments, r.reviewCommentJSON), nil
}

func (r *repository) createReviewComment(c *call) (any, error) {
	isCommit := func(v fakeforge.Version) bool { return v.Head == c.Param("commit_id") }
	version := slices.IndexFunc(c.Request.Versions, isCommit)
	if version < 0 {
		return nil, invalid("commit_id is not part of the pull request")
	}
	anchor := fakeforge.Anchor{
		Version: c.Request.Versions[version], Path: c.Param("path"), Removed: c.Param("side") == "LEFT",
	}
	anchor.Last, _ = strconv.Atoi(c.Param("line")) // 0 is in no diff.
	anchor.First, _ = strconv.Atoi(cmp.Or(c.Param("start_line"), c.Param("line")))
	if c.Has("start_line") && anchor.First >= anchor.Last {
		return nil, invalid("pull_request_review_thread.start_line must precede the end line")
	}
	if shown, err := r.InDiff(anchor, diffContext); !shown {
		return nil, cmp.Or(err, invalid("pull_request_review_thread.line must be part of the diff"))
	}
	body, err := r.Submit(c.User, c.Request, c.Param("body"))
	if err != nil {
		return nil, err
	}
	return r.reviewCommentJSON(r.AddReviewComment(c.User, c.Request, &anchor, body)), nil
}

// reviewComment returns the comment that a call is about to change.
func (r *repository) reviewComment(c *call) (*fakeforge.Comment, error) {
	for _, request := range r.Requests {
		for _, comment := range request.ReviewComments {
			if comment.ID != c.PathID("comment") {
				continue
			}
			if comment.Author != c.User && !r.MayModerate(c.User) {
				return nil, fakeforge.ErrForbidden
			}
			return comment, nil
		}
	}
	return nil, fakeforge.ErrNotFound
}

func (r *repository) editReviewComment(c *call) (any, error) {
	comment, err := r.reviewComment(c)
	if err != nil {
		return nil, err
	}
	body, err := r.Submit(c.User, comment.Request, c.Param("body"))
	if err != nil {
		return nil, err
	}
	comment.Body, comment.Updated = body, r.Server.Now()
	return r.reviewCommentJSON(comment), nil
}

func (r *repository) deleteReviewComment(c *call) (any, error) {
	comment, err := r.reviewComment(c)
	if err != nil {
		return nil, err
	}
	isOther := func(other *fakeforge.Comment) bool { return other != comment }
	comment.Request.ReviewComments = sets.Filter(comment.Request.ReviewComments, isOther)
	c.Status = http.StatusNoContent
	return nil, nil
}
