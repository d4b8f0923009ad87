package gitea

import (
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/testbed"
)

const mainBranch = "main"

// Repo is a repository on a real Gitea. See testbed.Repo for its methods.
type Repo struct {
	t      testbed.T
	server *Server
	path   string
}

var _ testbed.Repo = (*Repo)(nil)

// NewRepo makes a private repository of a new name. The result is a *Repo.
func (s *Server) NewRepo(t testbed.T, files testbed.Files) testbed.Repo {
	t.Helper()
	return s.newRepo(t, organization, object{"name": fmt.Sprintf("repo-%d", s.repos.Add(1)), "private": true}, files)
}

// NewPublicRepo makes "infra/NAME", which can be read without signing in.
func (s *Server) NewPublicRepo(t testbed.T, name string, files testbed.Files) *Repo {
	t.Helper()
	return s.newRepo(t, organization, object{"name": name, "private": false}, files)
}

func (s *Server) newRepo(t testbed.T, owner string, options object, files testbed.Files) *Repo {
	t.Helper()
	r := &Repo{t: t, server: s, path: fmt.Sprint(owner, "/", options["name"])}
	options["default_branch"] = mainBranch
	options["auto_init"] = len(files) == 0
	r.must(s.call(Admin, http.MethodPost, "/orgs/"+owner+"/repos", options, nil))
	for user, permission := range access {
		r.call(Admin, http.MethodPut, "/collaborators/"+user, object{"permission": permission}, nil)
	}
	if len(files) > 0 {
		r.commit(Admin, object{"branch": mainBranch}, files, nil)
	}
	return r
}

func (r *Repo) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatalf("gitea: %v", err)
	}
}

// call calls a path below the repository's, and fails the test on a refusal.
func (r *Repo) call(user, method, path string, body object, reply any) {
	r.t.Helper()
	r.must(r.try(user, method, path, body, reply))
}

func (r *Repo) try(user, method, path string, body object, reply any) error {
	return r.server.call(user, method, "/repos/"+r.path+path, body, reply)
}

// find reads path into reply, and reports whether it exists.
func (r *Repo) find(path string, reply any) bool {
	r.t.Helper()
	err := r.try(Admin, http.MethodGet, path, nil, reply)
	if refused, ok := errors.AsType[*refusal](err); ok && refused.status == http.StatusNotFound {
		return false
	}
	r.must(err)
	return true
}

// list reads every page of path, which ends in "?" or "&".
func list[Item any](r *Repo, path string) (all []Item) {
	r.t.Helper()
	const limit = 50
	for page := 1; ; page++ {
		var items []Item
		r.call(Admin, http.MethodGet, fmt.Sprintf("%slimit=%d&page=%d", path, limit, page), nil, &items)
		all = append(all, items...)
		if len(items) < limit {
			return all
		}
	}
}

// Path returns "infra/NAME".
func (r *Repo) Path() string { return r.path }

// Rename renames the repository. Nothing else may use it meanwhile.
func (r *Repo) Rename(name string) {
	r.t.Helper()
	r.call(Admin, http.MethodPatch, "", object{"name": name}, nil)
	r.path = organization + "/" + name
}

// URL returns the repository's page.
func (r *Repo) URL() string { return r.server.URL() + "/" + r.path }

// SetWebhook replaces the repository's webhook. An empty url removes it.
func (r *Repo) SetWebhook(url, secret string) {
	r.t.Helper()
	for _, hook := range list[struct{ ID int64 }](r, "/hooks?") {
		r.call(Admin, http.MethodDelete, fmt.Sprint("/hooks/", hook.ID), nil, nil)
	}
	if url == "" {
		return
	}
	r.call(Admin, http.MethodPost, "/hooks", object{
		"type": "gitea", "active": true,
		"events": []string{"push", "delete", "pull_request", "pull_request_comment", "pull_request_review"},
		"config": object{"url": url, "content_type": "json", "secret": secret},
	}, nil)
}

// Protect requires statuses of a merge into main. Writers may still push to it.
func (r *Repo) Protect(statuses ...string) {
	r.t.Helper()
	method, path := http.MethodPost, "/branch_protections"
	if r.find(path+"/"+mainBranch, nil) {
		method, path = http.MethodPatch, path+"/"+mainBranch
	}
	r.call(Admin, method, path, object{
		"rule_name": mainBranch, "enable_push": true,
		"enable_status_check": len(statuses) > 0, "status_check_contexts": statuses,
	}, nil)
}

// Push commits to a branch, and waits until its open requests have the commit.
func (r *Repo) Push(user, branch string, files testbed.Files) string {
	r.t.Helper()
	sha := r.push(user, branch, files)
	for _, pull := range list[pull](r, "/pulls?state=open&") {
		if pull.Head.Ref == branch && pull.Head.Repo.Path == r.path {
			r.awaitHead(pull.Number, sha)
		}
	}
	return sha
}

func (r *Repo) push(user, branch string, files testbed.Files) string {
	r.t.Helper()
	options, parent := object{"branch": branch}, r.ref("heads/"+branch)
	if parent == "" {
		options, parent = object{"branch": mainBranch, "new_branch": branch}, r.ref("heads/"+mainBranch)
	}
	return r.commit(user, options, files, r.blobs(parent))
}

// NewBranch starts a branch at the tip of another.
func (r *Repo) NewBranch(user, branch, from string) {
	r.t.Helper()
	r.call(user, http.MethodPost, "/branches", object{"new_branch_name": branch, "old_ref_name": from}, nil)
}

// DeleteBranch deletes a branch.
func (r *Repo) DeleteBranch(user, branch string) {
	r.t.Helper()
	r.call(user, http.MethodDelete, "/branches/"+(&url.URL{Path: branch}).EscapedPath(), nil, nil)
}

// ref returns the commit of "refs/NAME", or "".
func (r *Repo) ref(name string) string {
	r.t.Helper()
	var refs []struct {
		Ref    string
		Object struct{ SHA string }
	}
	// Gitea lists every ref that starts with the name.
	r.find("/git/refs/"+(&url.URL{Path: name}).EscapedPath(), &refs)
	for _, ref := range refs {
		if ref.Ref == "refs/"+name {
			return ref.Object.SHA
		}
	}
	return ""
}

// blobs maps each path of a commit to its object.
func (r *Repo) blobs(commit string) map[string]string {
	r.t.Helper()
	blobs := map[string]string{}
	for page := 1; ; page++ {
		var reply struct {
			Tree  []struct{ Path, SHA string }
			Total int `json:"total_count"`
		}
		r.call(Admin, http.MethodGet, fmt.Sprintf("/git/trees/%s?recursive=1&page=%d", commit, page), nil, &reply)
		for _, entry := range reply.Tree {
			blobs[entry.Path] = entry.SHA
		}
		if len(reply.Tree) == 0 || len(blobs) >= reply.Total {
			return blobs
		}
	}
}

func (r *Repo) commit(user string, options object, files testbed.Files, blobs map[string]string) string {
	r.t.Helper()
	paths := slices.Sorted(maps.Keys(files))
	var changes []object
	for _, path := range paths {
		change := object{"operation": "create", "path": path, "sha": blobs[path]}
		if files[path] == testbed.Deleted {
			change["operation"] = "delete"
		} else {
			change["content"] = base64.StdEncoding.EncodeToString([]byte(files[path]))
			if blobs[path] != "" {
				change["operation"] = "update"
			}
		}
		changes = append(changes, change)
	}
	options["files"] = changes
	options["message"] = "Change " + strings.Join(paths[:min(len(paths), 3)], ", ")
	var reply struct{ Commit struct{ SHA string } }
	r.call(user, http.MethodPost, "/contents", options, &reply)
	return reply.Commit.SHA
}

// SetStatus sets a status as a CI system would.
func (r *Repo) SetStatus(sha, name, state string) {
	r.t.Helper()
	r.call(Admin, http.MethodPost, "/statuses/"+sha, object{"context": name, "state": state}, nil)
}

// Statuses returns the newest status of each name on a commit.
func (r *Repo) Statuses(sha string) map[string]testbed.Status {
	r.t.Helper()
	type status struct {
		ID                           int64
		Context, Status, Description string
	}
	all := list[status](r, "/statuses/"+sha+"?")
	slices.SortFunc(all, func(a, b status) int { return int(a.ID - b.ID) })
	newest := map[string]testbed.Status{}
	for _, s := range all {
		if s.Status == "error" {
			s.Status = "failure"
		}
		newest[s.Context] = testbed.Status{State: s.Status, Description: s.Description}
	}
	return newest
}

// Issues lists the issues, open or closed, oldest first.
func (r *Repo) Issues() []testbed.Issue {
	r.t.Helper()
	type issue struct {
		Number             int64
		User               struct{ Login string }
		Title, Body, State string
	}
	var issues []testbed.Issue
	for _, i := range list[issue](r, "/issues?state=all&type=issues&") {
		issues = append(issues, testbed.Issue{
			Number: i.Number, Author: i.User.Login, Title: i.Title, Body: i.Body, Closed: i.State == "closed",
			Comments: r.Comments(i.Number),
		})
	}
	slices.SortFunc(issues, func(a, b testbed.Issue) int { return int(a.Number - b.Number) })
	return issues
}

// CloseIssue closes an issue.
func (r *Repo) CloseIssue(user string, number int64) {
	r.t.Helper()
	r.call(user, http.MethodPatch, fmt.Sprint("/issues/", number), object{"state": "closed"}, nil)
}

// DeleteIssue deletes an issue.
func (r *Repo) DeleteIssue(number int64) {
	r.t.Helper()
	r.call(Admin, http.MethodDelete, fmt.Sprint("/issues/", number), nil, nil)
}
