package gitea

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/testbed"
)

// draftPrefix in a title is all that makes a draft on Gitea.
const draftPrefix = "WIP: "

type pull struct {
	Number             int64
	Title, Body, State string
	Merged             bool
	Labels             []struct{ Name string }
	User               struct{ Login string }
	Head               struct {
		Ref, SHA string
		Repo     struct {
			Path string `json:"full_name"`
		}
	}
}

func pullPath(number int64) string { return fmt.Sprint("/pulls/", number) }
func commentPath(id int64) string  { return fmt.Sprint("/issues/comments/", id) }

func (r *Repo) pull(number int64) (p pull) {
	r.t.Helper()
	r.call(Admin, http.MethodGet, pullPath(number), nil, &p)
	return p
}

// awaitHead waits for the request's ref, which Gitea moves in the background.
func (r *Repo) awaitHead(number int64, sha string) {
	r.t.Helper()
	if !poll(func() bool { return r.ref(fmt.Sprintf("pull/%d/head", number)) == sha }) {
		r.t.Fatalf("gitea: %s#%d did not get the commit %s within %v", r.path, number, sha, waitLimit)
	}
}

// RequestURL returns a request's page.
func (r *Repo) RequestURL(number int64) string { return r.URL() + pullPath(number) }

// Open opens a request from branch to target.
func (r *Repo) Open(user, branch, target, title string) int64 {
	r.t.Helper()
	var p pull
	r.call(user, http.MethodPost, "/pulls", object{"head": branch, "base": target, "title": title}, &p)
	return p.Number
}

// OpenFromFork commits files to a new branch of the user's fork, and opens a request to main.
func (r *Repo) OpenFromFork(user, title string, files testbed.Files) int64 {
	r.t.Helper()
	fork := &Repo{t: r.t, server: r.server, path: user + strings.TrimPrefix(r.path, organization)}
	if !fork.find("", nil) {
		r.call(user, http.MethodPost, "/forks", object{}, nil)
	}
	branch := fmt.Sprint("patch-", len(list[struct{}](fork, "/branches?")))
	fork.push(user, branch, files)
	return r.Open(user, user+":"+branch, mainBranch, title)
}

// PushToFork adds a commit to a request that OpenFromFork opened, as its author.
func (r *Repo) PushToFork(number int64, files testbed.Files) string {
	r.t.Helper()
	p := r.pull(number)
	fork := &Repo{t: r.t, server: r.server, path: p.Head.Repo.Path}
	sha := fork.push(p.User.Login, p.Head.Ref, files)
	r.awaitHead(number, sha)
	return sha
}

// Requests lists the requests of any state, oldest first.
func (r *Repo) Requests() (requests []testbed.Request) {
	r.t.Helper()
	for _, p := range list[pull](r, "/pulls?state=all&") {
		requests = append(requests, testbed.Request{
			Number: p.Number, Author: p.User.Login, Title: p.Title, Body: p.Body, Source: p.Head.Ref,
		})
	}
	slices.SortFunc(requests, func(a, b testbed.Request) int { return int(a.Number - b.Number) })
	return requests
}

// Head returns a request's newest commit.
func (r *Repo) Head(number int64) string {
	r.t.Helper()
	return r.pull(number).Head.SHA
}

// SetDraft marks a request as a draft or as ready, as its author.
func (r *Repo) SetDraft(number int64, draft bool) {
	r.t.Helper()
	p := r.pull(number)
	title := strings.TrimPrefix(p.Title, draftPrefix)
	if draft {
		title = draftPrefix + title
	}
	r.call(p.User.Login, http.MethodPatch, pullPath(number), object{"title": title}, nil)
}

// Approve approves a request's head. Gitea refuses its author.
func (r *Repo) Approve(user string, number int64) {
	r.t.Helper()
	r.call(user, http.MethodPost, pullPath(number)+"/reviews",
		object{"event": "APPROVED", "commit_id": r.Head(number)}, nil)
}

// RequestChanges rejects a request's head.
func (r *Repo) RequestChanges(user string, number int64) {
	r.t.Helper()
	r.call(user, http.MethodPost, pullPath(number)+"/reviews",
		object{"event": "REQUEST_CHANGES", "body": "Not like this."}, nil)
}

// Retarget changes a request's target branch, as its author.
func (r *Repo) Retarget(number int64, target string) {
	r.t.Helper()
	r.call(r.pull(number).User.Login, http.MethodPatch, pullPath(number), object{"base": target}, nil)
}

// State returns "open", "merged" or "closed".
func (r *Repo) State(number int64) string {
	r.t.Helper()
	p := r.pull(number)
	if p.Merged {
		return "merged"
	}
	return p.State
}

// Labels lists a request's labels.
func (r *Repo) Labels(number int64) (names []string) {
	r.t.Helper()
	for _, label := range r.pull(number).Labels {
		names = append(names, label.Name)
	}
	return names
}

// Merge makes a merge commit, after Gitea has finished its check for conflicts. Gitea gives the same answer for a
// conflict as for an unfinished check, so a conflict fails only after a long wait.
func (r *Repo) Merge(user string, number int64) {
	r.t.Helper()
	r.merge(user, number, object{"Do": "merge"})
}

// MergeAndDeleteBranch is Merge with the option to delete the source branch.
func (r *Repo) MergeAndDeleteBranch(user string, number int64) {
	r.t.Helper()
	r.merge(user, number, object{"Do": "merge", "delete_branch_after_merge": true})
}

func (r *Repo) merge(user string, number int64, options object) {
	r.t.Helper()
	var err error
	poll(func() bool {
		err = r.try(user, http.MethodPost, pullPath(number)+"/merge", options, nil)
		refused, ok := errors.AsType[*refusal](err)
		return !ok ||
			!strings.Contains(refused.body, "try again later") && !strings.Contains(refused.body, "out of date")
	})
	r.must(err)
}

// Close closes a request without merging it.
func (r *Repo) Close(user string, number int64) {
	r.t.Helper()
	r.call(user, http.MethodPatch, pullPath(number), object{"state": "closed"}, nil)
}

// Reopen opens a closed request again.
func (r *Repo) Reopen(user string, number int64) {
	r.t.Helper()
	r.call(user, http.MethodPatch, pullPath(number), object{"state": "open"}, nil)
}

// DeleteRequest deletes a request.
func (r *Repo) DeleteRequest(number int64) {
	r.t.Helper()
	r.DeleteIssue(number) // To Gitea a request is an issue too.
}

type comment struct {
	ID   int64
	User struct{ Login string }
	Body string
}

// Comment comments on a request.
func (r *Repo) Comment(user string, number int64, body string) int64 {
	r.t.Helper()
	var c comment
	r.call(user, http.MethodPost, fmt.Sprintf("/issues/%d/comments", number), object{"body": body}, &c)
	return c.ID
}

// EditComment replaces a comment's text. Any writer may edit anyone's.
func (r *Repo) EditComment(user string, _, id int64, body string) {
	r.t.Helper()
	r.call(user, http.MethodPatch, commentPath(id), object{"body": body}, nil)
}

// DeleteComment deletes a comment. Any writer may delete anyone's.
func (r *Repo) DeleteComment(user string, _, id int64) {
	r.t.Helper()
	r.call(user, http.MethodDelete, commentPath(id), nil, nil)
}

// Comments lists a request's comments, oldest first.
func (r *Repo) Comments(number int64) []testbed.Comment {
	r.t.Helper()
	var all []comment // Gitea does not page this list.
	r.call(Admin, http.MethodGet, fmt.Sprintf("/issues/%d/comments", number), nil, &all)
	var comments []testbed.Comment
	for _, c := range all {
		comments = append(comments, testbed.Comment{ID: c.ID, Author: c.User.Login, Body: c.Body})
	}
	return comments
}

// Reactions lists the names of the reactions to a comment.
func (r *Repo) Reactions(_, id int64) []string {
	r.t.Helper()
	var all []struct{ Content string }
	r.call(Admin, http.MethodGet, commentPath(id)+"/reactions", nil, &all)
	var names []string
	for _, reaction := range all {
		names = append(names, reaction.Content)
	}
	return names
}
