package gitea

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	sdk "code.gitea.io/sdk/gitea"

	"github.com/planwarden/planwarden/internal/forge"
)

// Gitea has line comments only within reviews, and deletes them only with their review. So each of our comments is a
// separate review. Gitea has no threads either: it shows the comments on one line together.

type reviewComment struct {
	ID       int64     `json:"id"`
	Review   int64     `json:"pull_request_review_id"`
	User     *sdk.User `json:"user"`
	Body     string    `json:"body"`
	Path     string    `json:"path"`
	Line     int       `json:"position"`
	OldLine  int       `json:"original_position"`
	DiffHunk string    `json:"diff_hunk"`
	// pending is true in a review that was never submitted, which nobody else sees.
	pending bool
}

func (c reviewComment) position() forge.Position {
	line := cmp.Or(c.Line, c.OldLine)
	return forge.Position{Path: c.Path, Removed: c.Line == 0, First: line, Last: line}
}

// code returns the line that the comment was made on, which is the last line of its hunk.
func (c reviewComment) code() string {
	hunk := strings.TrimSuffix(c.DiffHunk, "\n")
	last := hunk[strings.LastIndexByte(hunk, '\n')+1:]
	if !strings.HasPrefix(last, "+") && !strings.HasPrefix(last, "-") {
		return ""
	}
	return last[1:]
}

func (a *adapter) LineThreads(ctx context.Context, r forge.Request) ([]forge.LineThread, error) {
	self, err := a.Self(ctx)
	if err != nil {
		return nil, err
	}
	comments, err := a.reviewComments(ctx, r)
	if err != nil {
		return nil, err
	}
	isOurs := func(c reviewComment) bool {
		return convertUser(c.User).ID == self.ID && forge.Comment{Body: c.Body}.Marked(forge.LineMarker)
	}
	var threads []forge.LineThread
	for _, c := range comments {
		if !isOurs(c) {
			continue
		}
		thread := forge.LineThread{ID: c.ID, Thread: strconv.FormatInt(c.Review, 10), Code: c.code(), Body: c.Body}
		if !c.pending {
			thread.Position = c.position()
		}
		thread.Replied = slices.ContainsFunc(comments, func(other reviewComment) bool {
			follows := other.position() == c.position() && other.ID > c.ID
			return !isOurs(other) && (follows || other.Review == c.Review)
		})
		threads = append(threads, thread)
	}
	return threads, nil
}

// reviewComments lists all comments on a request's lines, oldest first.
func (a *adapter) reviewComments(ctx context.Context, r forge.Request) (all []reviewComment, err error) {
	reviews, err := a.reviews(ctx, r)
	if err != nil {
		return nil, err
	}
	for _, review := range reviews {
		if review.CodeCommentsCount == 0 {
			continue
		}
		var comments []reviewComment
		response, err := a.get(ctx, r.Repo, fmt.Sprintf("pulls/%d/reviews/%d/comments", r.Number, review.ID), &comments)
		if err != nil {
			return nil, a.explain("list the review comments of "+subject(r), response, err)
		}
		for _, c := range comments {
			c.pending = review.State == sdk.ReviewStatePending
			all = append(all, c)
		}
	}
	slices.SortFunc(all, func(a, b reviewComment) int { return cmp.Compare(a.ID, b.ID) })
	return all, nil
}

func (a *adapter) CreateLineComment(ctx context.Context, r forge.Request, c forge.LineComment) error {
	comment := sdk.CreatePullReviewComment{Path: c.Path, Body: c.Body, NewLineNum: int64(c.Last)}
	if c.Removed {
		comment.OldLineNum, comment.NewLineNum = int64(c.Last), 0
	}
	review := sdk.CreatePullReviewOptions{
		State: sdk.ReviewStateComment, CommitID: r.Head, Comments: []sdk.CreatePullReviewComment{comment},
	}
	response, err := a.call(ctx, http.MethodPost, r.Repo, fmt.Sprintf("pulls/%d/reviews", r.Number), review, nil)
	return a.explain(fmt.Sprintf("comment on line %d of %s in %s", c.Last, c.Path, subject(r)), response, err)
}

func (a *adapter) EditLineComment(ctx context.Context, r forge.Request, t forge.LineThread, body string) error {
	edit := sdk.EditIssueCommentOption{Body: body}
	response, err := a.call(ctx, http.MethodPatch, r.Repo, fmt.Sprint("issues/comments/", t.ID), edit, nil)
	return a.explain(fmt.Sprintf("edit comment %d of %s", t.ID, subject(r)), response, err)
}

func (a *adapter) DeleteLineThread(ctx context.Context, r forge.Request, t forge.LineThread) error {
	path := fmt.Sprintf("pulls/%d/reviews/%s", r.Number, t.Thread)
	response, err := a.call(ctx, http.MethodDelete, r.Repo, path, nil, nil)
	return a.explain(fmt.Sprintf("delete review %s of %s", t.Thread, subject(r)), response, err)
}

// ReleaseLineThread does nothing: on Gitea no conversation holds back a merge.
func (a *adapter) ReleaseLineThread(context.Context, forge.Request, forge.LineThread) error {
	return nil
}
