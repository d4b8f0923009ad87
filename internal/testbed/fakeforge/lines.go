package fakeforge

import (
	"slices"

	"github.com/planwarden/planwarden/internal/support/diff"
	"github.com/planwarden/planwarden/internal/support/sets"
	"github.com/planwarden/planwarden/internal/testbed"
)

// Anchor is a range of lines in one version of a request's diff.
type Anchor struct {
	Version       Version
	Path, OldPath string
	// Removed is true if the line numbers refer to the version's base, and not to its head.
	Removed     bool
	First, Last int
}

func (r *Repo) diff(from, to string) (diff.Diff, error) {
	patch, err := r.git.run("", "diff", "--find-renames", from, to)
	return diff.Parse(patch), err
}

// InDiff reports whether each of an anchor's lines is changed, or at most context lines from a change.
func (r *Repo) InDiff(a Anchor, context int) (bool, error) {
	files, err := r.diff(a.Version.Base, a.Version.Head)
	i := slices.IndexFunc(files, func(f diff.File) bool {
		return f.Path == a.Path && (a.OldPath == "" || f.OldPath == a.OldPath)
	})
	if i < 0 || a.First < 1 || a.Last < a.First {
		return false, err
	}
	for line := a.First; line <= a.Last; line++ {
		near := func(h diff.Hunk) bool {
			start, count := h.Start, len(h.Added)
			if a.Removed {
				start, count = h.OldStart, len(h.Removed)
			}
			return start-context <= line && line < start+count+context
		}
		if !slices.ContainsFunc(files[i].Hunks, near) {
			return false, nil
		}
	}
	return true, nil
}

// Follow moves a comment's anchor to the request's latest version. It returns nil once the comment is outdated.
func (r *Repo) Follow(c *Comment) *Anchor {
	a, latest := *c.Anchor, c.Request.Latest()
	from, to := a.Version.Head, latest.Head
	if a.Removed {
		from, to = a.Version.Base, latest.Base
	}
	moves, err := r.diff(from, to)
	if err != nil {
		r.Server.t.Errorf("following a comment: %v", err)
	}
	_, a.First, _ = moves.Follow(a.Path, a.First)
	_, a.Last, _ = moves.Follow(a.Path, a.Last)
	a.Version = latest
	if shown, _ := r.InDiff(a, 3); !shown { // An error was reported above.
		return nil
	}
	return &a
}

// LineThreads lists the threads on a request's diff, oldest first.
func (d *Driver) LineThreads(number int64) (threads []testbed.LineThread) {
	d.t.Helper()
	d.With(number, func(request *Request) {
		all := slices.Concat(request.Comments, request.ReviewComments)
		for _, c := range all {
			if c.Anchor == nil || c.Parent != nil {
				continue
			}
			thread := testbed.LineThread{Comment: written([]*Comment{c})[0], Path: c.Anchor.Path, Line: c.Anchor.Last}
			if c.Anchor.Removed {
				thread.Line = -thread.Line
			}
			for _, reply := range sets.Filter(all, func(other *Comment) bool { return other.Parent == c }) {
				thread.Replies = append(thread.Replies, reply.Body)
			}
			threads = append(threads, thread)
		}
	})
	return threads
}

// ReplyOnLine replies in the thread that a comment starts.
func (d *Driver) ReplyOnLine(login string, number, id int64, body string) {
	d.t.Helper()
	d.On(login, number, func(user *User, request *Request) error {
		if first := Find(request.ReviewComments, func(c *Comment) bool { return c.ID == id }); first != nil {
			d.repo.AddReviewComment(user, request, first.Anchor, body).Parent = first
			return nil
		}
		first := request.Comment(id)
		if first == nil {
			return ErrNotFound
		}
		reply, err := d.repo.AddComment(user, request, body)
		if reply != nil {
			reply.Thread, reply.Anchor, reply.Parent = true, first.Anchor, first
		}
		return err
	})
}

// AddReviewComment comments on the diff as GitHub does, apart from the request's other comments.
func (r *Repo) AddReviewComment(user *User, request *Request, anchor *Anchor, body string) *Comment {
	now := r.Server.Now()
	comment := &Comment{
		ID: r.Server.NextID(), Request: request, Author: user, Body: body, Anchor: anchor, Created: now, Updated: now,
	}
	request.ReviewComments = append(request.ReviewComments, comment)
	request.Updated = now
	return comment
}
