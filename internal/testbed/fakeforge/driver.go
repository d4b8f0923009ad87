package fakeforge

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/support/sets"
	"github.com/planwarden/planwarden/internal/testbed"
)

// Driver is the part of testbed.Repo that is the same on both fakes. It acts on
// the repository's state directly, so Calls lists only what the code under test
// did. Its Faults apply to this repository alone.
type Driver struct {
	*Faults
	t    testbed.T
	repo *Repo
}

// As runs an account's action with the repository locked, and fails the test on an error.
func (d *Driver) As(login string, action func(*User) error) {
	d.t.Helper()
	user := d.repo.Server.User(login)
	if user == nil {
		d.t.Fatalf("there is no account %q", login)
	}
	d.repo.Lock()
	err := action(user)
	d.repo.Unlock()
	if err != nil {
		d.t.Fatalf("%s: %s: %v", d.repo.Path(), login, err)
	}
}

// On is As for an action on a request.
func (d *Driver) On(login string, number int64, action func(*User, *Request) error) {
	d.t.Helper()
	d.As(login, func(user *User) error {
		request := d.repo.Request(number)
		if request == nil {
			return fmt.Errorf("there is no request %d", number)
		}
		return action(user, request)
	})
}

// With is like On, for a change that belongs to no user and cannot fail.
func (d *Driver) With(number int64, action func(*Request)) {
	d.t.Helper()
	d.On(Admin, number, func(_ *User, request *Request) error {
		action(request)
		return nil
	})
}

// Path returns "infra/NAME".
func (d *Driver) Path() string { return d.repo.Path() }

// URL returns the repository's page. With ".git" added, git can clone it and push to it.
func (d *Driver) URL() string { return d.repo.URL() }

// SetWebhook replaces the repository's webhook. An empty url removes it.
func (d *Driver) SetWebhook(url, secret string) {
	d.repo.Lock()
	defer d.repo.Unlock()
	d.repo.Hooks = nil
	if url != "" {
		d.repo.Hooks = []*Hook{{ID: d.repo.Server.NextID(), URL: url, Secret: secret}}
	}
}

// Rename changes the last part of the repository's path.
func (d *Driver) Rename(name string) { d.Move(strings.TrimSuffix(d.Path(), d.repo.Name()) + name) }

// Move gives the repository a new path, which on GitLab may lie in a subgroup.
func (d *Driver) Move(path string) {
	d.repo.Lock()
	defer d.repo.Unlock()
	d.repo.paths.Store(new(append([]string{path}, *d.repo.paths.Load()...)))
}

// AwaitDeliveries waits until the webhook requests for all events so far have been attempted.
func (d *Driver) AwaitDeliveries() {
	d.repo.Lock()
	idle := d.repo.idle
	d.repo.Unlock()
	if idle != nil {
		<-idle
	}
}

// Protect requires statuses of a merge into main. Writers may still push to it.
func (d *Driver) Protect(statuses ...string) {
	d.repo.Lock()
	defer d.repo.Unlock()
	d.repo.Required = slices.Clone(statuses)
}

// Push commits to a branch, which starts from main if it is new.
func (d *Driver) Push(login, branch string, files testbed.Files) (sha string) {
	d.t.Helper()
	d.As(login, func(user *User) (err error) {
		sha, err = d.repo.push(user, branch, files)
		return err
	})
	return sha
}

// NewBranch starts a branch at the tip of another.
func (d *Driver) NewBranch(login, branch, from string) {
	d.t.Helper()
	d.As(login, func(user *User) error { return d.repo.SetBranch(user, branch, d.repo.Branch(from)) })
}

// DeleteBranch deletes a branch, and closes the open requests that use it.
func (d *Driver) DeleteBranch(login, branch string) {
	d.t.Helper()
	d.As(login, func(user *User) error { return d.repo.SetBranch(user, branch, "") })
}

// Open opens a request from branch to target.
func (d *Driver) Open(login, branch, target, title string) int64 {
	d.t.Helper()
	var request *Request
	d.As(login, func(user *User) (err error) {
		request, err = d.repo.Open(user, branch, target, title, "")
		return err
	})
	return request.Number
}

// OpenFromFork opens a request to main whose commit is on no branch of the repository.
func (d *Driver) OpenFromFork(login, title string, files testbed.Files) int64 {
	d.t.Helper()
	var request *Request
	d.As(login, func(user *User) (err error) {
		request, err = d.repo.openFromFork(user, title, files)
		return err
	})
	return request.Number
}

// PushToFork adds a commit to a request that OpenFromFork opened, as its author.
func (d *Driver) PushToFork(number int64, files testbed.Files) (sha string) {
	d.t.Helper()
	d.On(Admin, number, func(_ *User, request *Request) (err error) {
		if request.Fork == nil || request.State != Open {
			return errors.New("the request is not an open one from a fork")
		}
		sha, err = d.repo.git.commit(d.repo.Flavor.HeadRef(number), request.Head(), request.Author, files)
		if err != nil {
			return err
		}
		return d.repo.moveHead(request.Author, request, sha)
	})
	return sha
}

// Requests lists the requests of any state, oldest first.
func (d *Driver) Requests() (requests []testbed.Request) {
	d.repo.Lock()
	defer d.repo.Unlock()
	for _, q := range d.repo.Requests {
		requests = append(requests, testbed.Request{
			Number: q.Number, Author: q.Author.Login, Title: q.Title, Body: q.Body, Source: q.Source,
		})
	}
	return requests
}

// Head returns a request's newest commit.
func (d *Driver) Head(number int64) (sha string) {
	d.t.Helper()
	d.With(number, func(request *Request) { sha = request.Head() })
	return sha
}

// SetDraft marks a request as a draft or as ready, as its author.
func (d *Driver) SetDraft(number int64, draft bool) {
	d.t.Helper()
	d.On(Admin, number, func(_ *User, request *Request) error {
		return d.repo.SetDraft(request.Author, request, draft)
	})
}

// SetMergeStatus makes the API report status as GitLab's detailed_merge_status or GitHub's mergeable_state, until it is
// set to "". Merge still uses the real status.
func (d *Driver) SetMergeStatus(number int64, status string) {
	d.t.Helper()
	d.With(number, func(request *Request) { request.MergeStatus = status })
}

// Retarget changes a request's target branch, as its author.
func (d *Driver) Retarget(number int64, target string) {
	d.t.Helper()
	d.On(Admin, number, func(_ *User, request *Request) error {
		return d.repo.Retarget(request.Author, request, target)
	})
}

// State returns "open", "merged" or "closed".
func (d *Driver) State(number int64) (state string) {
	d.t.Helper()
	d.With(number, func(request *Request) {
		state = map[State]string{Open: "open", Merged: "merged", Closed: "closed"}[request.State]
	})
	return state
}

// Labels lists a request's labels.
func (d *Driver) Labels(number int64) (labels []string) {
	d.t.Helper()
	d.With(number, func(request *Request) { labels = slices.Clone(request.Labels) })
	return labels
}

// Merge makes a merge commit.
func (d *Driver) Merge(login string, number int64) {
	d.t.Helper()
	d.On(login, number, d.repo.Merge)
}

// MergeAndDeleteBranch merges a request, retargets those that are stacked on it, and deletes its branch.
func (d *Driver) MergeAndDeleteBranch(login string, number int64) {
	d.t.Helper()
	d.On(login, number, d.repo.mergeAndDeleteBranch)
}

// DeleteRequest deletes a request. It sends no webhook request.
func (d *Driver) DeleteRequest(number int64) {
	d.t.Helper()
	d.With(number, func(request *Request) {
		d.repo.Requests = sets.Filter(d.repo.Requests, func(other *Request) bool { return other != request })
	})
}

// Close closes a request without merging it.
func (d *Driver) Close(login string, number int64) {
	d.t.Helper()
	d.On(login, number, d.repo.Close)
}

// Reopen opens a closed request again.
func (d *Driver) Reopen(login string, number int64) {
	d.t.Helper()
	d.On(login, number, d.repo.Reopen)
}

// Comment comments on a request. The id is 0 if the forge stored nothing.
func (d *Driver) Comment(login string, number int64, body string) (id int64) {
	d.t.Helper()
	d.On(login, number, func(user *User, request *Request) error {
		comment, err := d.repo.AddComment(user, request, body)
		if comment != nil {
			id = comment.ID
		}
		return err
	})
	return id
}

// AddOldComments adds comments that were written a minute apart, ending now. It sends no webhook request.
func (d *Driver) AddOldComments(login string, number int64, count int) {
	d.On(login, number, func(user *User, request *Request) error {
		for i := range count {
			at := time.Now().UTC().Add(-time.Duration(count-i) * time.Minute)
			request.Comments = append(request.Comments, &Comment{
				ID: d.repo.Server.NextID(), Request: request, Author: user, Body: "A remark.", Created: at, Updated: at,
			})
		}
		return nil
	})
}

// EditComment replaces a comment's text.
func (d *Driver) EditComment(login string, number, id int64, body string) {
	d.t.Helper()
	d.On(login, number, func(user *User, request *Request) error {
		return d.repo.EditComment(user, request.Comment(id), body)
	})
}

// DeleteComment deletes a comment.
func (d *Driver) DeleteComment(login string, number, id int64) {
	d.t.Helper()
	d.On(login, number, func(user *User, request *Request) error {
		return d.repo.DeleteComment(user, request.Comment(id))
	})
}

// Comments lists a request's comments, oldest first, without system notes.
func (d *Driver) Comments(number int64) (comments []testbed.Comment) {
	d.t.Helper()
	d.With(number, func(request *Request) { comments = written(request.Comments) })
	return comments
}

func written(all []*Comment) (comments []testbed.Comment) {
	for _, c := range all {
		if !c.System {
			comments = append(comments, testbed.Comment{ID: c.ID, Author: c.Author.Login, Body: c.Body})
		}
	}
	return comments
}

// Reactions lists the names of the reactions to a comment.
func (d *Driver) Reactions(number, id int64) (names []string) {
	d.t.Helper()
	d.On(Admin, number, func(_ *User, request *Request) error {
		comment := request.Comment(id)
		if comment == nil {
			return ErrNotFound
		}
		for _, reaction := range comment.Reactions {
			names = append(names, reaction.Name)
		}
		return nil
	})
	return names
}
