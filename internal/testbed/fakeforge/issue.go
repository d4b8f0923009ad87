package fakeforge

import (
	"time"

	"github.com/planwarden/planwarden/internal/testbed"
)

// Issue is an issue on the forge. The fakes send no webhook requests for issues.
type Issue struct {
	ID, Number  int64
	Author      *User
	Title, Body string
	// State is Open or Closed.
	State State
	// Deleted marks a deleted issue, whose number stays in use.
	Deleted bool
	// Comments have no Request.
	Comments         []*Comment
	Created, Updated time.Time
}

// AddIssue opens an issue.
func (r *Repo) AddIssue(user *User, number int64, title, body string) *Issue {
	now := r.Server.Now()
	issue := &Issue{
		ID: r.Server.NextID(), Number: number, Author: user, Title: title, Body: body, Created: now, Updated: now,
	}
	r.Issues = append(r.Issues, issue)
	return issue
}

// Issue finds an issue by number, deleted or not, or returns nil.
func (r *Repo) Issue(number int64) *Issue {
	return Find(r.Issues, func(i *Issue) bool { return i.Number == number })
}

// EditIssue gives an issue a title, a body and a state.
func (r *Repo) EditIssue(user *User, issue *Issue, title, body string, state State) error {
	if user != issue.Author && user.Role < Writer {
		return ErrForbidden
	}
	issue.Title, issue.Body, issue.State, issue.Updated = title, body, state, r.Server.Now()
	return nil
}

// CommentIssue stores a comment on an issue.
func (r *Repo) CommentIssue(user *User, issue *Issue, body string) *Comment {
	now := r.Server.Now()
	comment := &Comment{ID: r.Server.NextID(), Author: user, Body: body, Created: now, Updated: now}
	issue.Comments = append(issue.Comments, comment)
	issue.Updated = now
	return comment
}

// Issues lists the issues, open or closed, oldest first.
func (d *Driver) Issues() (issues []testbed.Issue) {
	d.repo.Lock()
	defer d.repo.Unlock()
	for _, i := range d.repo.Issues {
		if !i.Deleted {
			issues = append(issues, testbed.Issue{
				Number: i.Number, Author: i.Author.Login, Title: i.Title, Body: i.Body, Closed: i.State == Closed,
				Comments: written(i.Comments),
			})
		}
	}
	return issues
}

// CloseIssue closes an issue.
func (d *Driver) CloseIssue(login string, number int64) {
	d.t.Helper()
	d.onIssue(login, number, func(user *User, i *Issue) error {
		return d.repo.EditIssue(user, i, i.Title, i.Body, Closed)
	})
}

// DeleteIssue deletes an issue.
func (d *Driver) DeleteIssue(number int64) {
	d.t.Helper()
	d.onIssue(Admin, number, func(_ *User, i *Issue) error {
		i.Deleted = true
		return nil
	})
}

func (d *Driver) onIssue(login string, number int64, action func(*User, *Issue) error) {
	d.t.Helper()
	d.As(login, func(user *User) error {
		if issue := d.repo.Issue(number); issue != nil && !issue.Deleted {
			return action(user, issue)
		}
		return ErrNotFound
	})
}
