package fakeforge

import (
	"cmp"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/planwarden/planwarden/internal/testbed"
)

// Every repository has this owner and this default branch.
const (
	Owner      = "infra"
	MainBranch = "main"
)

// Flavor is the behaviour of a repository that differs between forges. Its methods are called with the repository
// locked.
type Flavor interface {
	// HeadRef returns the ref that holds a request's head.
	HeadRef(number int64) string
	// Announce records an event, and returns the forge's webhook request for it, or nil.
	Announce(Event) *Delivery
	// Sign adds the headers that authenticate a webhook request.
	Sign(header http.Header, hook *Hook, body []byte)
	// Submit validates a comment's text and runs any commands in it. It returns the text to store, which may be "".
	Submit(user *User, request *Request, body string) (string, error)
	// MayModerate reports whether user may edit and delete the comments of others.
	MayModerate(user *User) bool
	// Obstacle says why an open request cannot be merged, or returns "".
	Obstacle(*Request) (string, error)
}

// Repo is the state of a repository. Callers must hold its lock to use its methods or its mutable fields.
type Repo struct {
	sync.Mutex
	Server *Server
	Flavor Flavor
	ID     int64

	Requests []*Request
	Issues   []*Issue
	Hooks    []*Hook
	// Required names the statuses that a merge into main needs.
	Required []string

	git      repository
	branches map[string]string
	// merges caches the tree that a target and a head merge to: "" for a conflict.
	merges map[[2]string]string
	// numbers is the last number that NextNumber gave.
	numbers int64
	// paths holds each path that the repository has had, the current one first.
	paths atomic.Pointer[[]string]
	// idle is closed once the newest delivery has been tried. It is nil before the first.
	idle   chan struct{}
	faults Faults
}

// Path returns the current path. It needs no lock.
func (r *Repo) Path() string { return (*r.paths.Load())[0] }

// Name returns the last part of the path.
func (r *Repo) Name() string { return r.Path()[strings.LastIndex(r.Path(), "/")+1:] }

// URL returns the repository's page.
func (r *Repo) URL() string { return r.Server.URL() + "/" + r.Path() }

// NextNumber returns the next number of the series that requests are numbered from.
func (r *Repo) NextNumber() int64 {
	r.numbers++
	return r.numbers
}

// Branch returns a branch's commit, or "".
func (r *Repo) Branch(name string) string { return r.branches[name] }

var commitID = regexp.MustCompile(`^[0-9a-f]{40}$`)

// HasCommit reports whether sha is the full id of a commit of the repository.
func (r *Repo) HasCommit(sha string) bool {
	if !commitID.MatchString(sha) {
		return false
	}
	if slices.ContainsFunc(r.Requests, func(q *Request) bool { return q.Head() == sha }) {
		return true
	}
	kind, err := r.git.run("", "cat-file", "-t", sha)
	return err == nil && kind == "commit"
}

// Parents lists a commit's parents.
func (r *Repo) Parents(sha string) ([]string, error) {
	parents, err := r.git.run("", "rev-parse", sha+"^@")
	return strings.Fields(parents), err
}

// File returns a file of a branch, without the white space around it, or ErrNotFound.
func (r *Repo) File(branch, path string) (string, error) {
	content, err := r.git.run("", "cat-file", "blob", "refs/heads/"+branch+":"+path)
	if err != nil {
		return "", ErrNotFound
	}
	return content, nil
}

// BranchesWith lists the branches that contain a commit, by name.
func (r *Repo) BranchesWith(sha string) ([]string, error) {
	branches, err := r.git.branches("--contains=" + sha)
	return slices.Sorted(maps.Keys(branches)), err
}

func (r *Repo) push(user *User, branch string, files testbed.Files) (string, error) {
	if user.Role < Writer {
		return "", ErrForbidden
	}
	parent, exists := r.branches[branch]
	if !exists {
		parent = r.branches[MainBranch]
	}
	sha, err := r.git.commit("refs/heads/"+branch, parent, user, files)
	if err != nil {
		return "", err
	}
	return sha, r.branchMoved(user, branch, sha)
}

// SetBranch points a branch at a commit or, given "", deletes it.
func (r *Repo) SetBranch(user *User, branch, sha string) error {
	if err := r.git.setRef("refs/heads/"+branch, cmp.Or(sha, NoCommit)); err != nil {
		return err
	}
	return r.branchMoved(user, branch, sha)
}

// Branches lists the branches' names.
func (r *Repo) Branches() []string { return slices.Sorted(maps.Keys(r.branches)) }

// ChangedFiles lists the paths that a request changes.
func (r *Repo) ChangedFiles(request *Request) ([]string, error) {
	paths, err := r.git.run("", "diff", "--no-renames", "--name-only", "-z", request.Latest().Base, request.Head())
	return strings.FieldsFunc(paths, func(c rune) bool { return c == 0 }), err
}

// followBranches updates the branches and their requests after a push by a git client.
func (r *Repo) followBranches(user *User) error {
	now, err := r.git.branches()
	if err != nil {
		return err
	}
	all := maps.Clone(r.branches)
	maps.Copy(all, now)
	for _, branch := range slices.Sorted(maps.Keys(all)) {
		if now[branch] == r.branches[branch] {
			continue
		}
		if err := r.branchMoved(user, branch, now[branch]); err != nil {
			return err
		}
	}
	return nil
}

// branchMoved records that a branch is now at sha, or deleted, and updates its open requests.
func (r *Repo) branchMoved(user *User, branch, sha string) error {
	r.emit(Event{Kind: Pushed, Actor: user, Branch: branch, Before: r.branches[branch], After: sha})
	r.branches[branch] = sha
	if sha == "" {
		delete(r.branches, branch)
	}
	for _, request := range r.Requests {
		isSource := request.Source == branch && request.Fork == nil
		switch {
		case request.State != Open:
		case sha == "" && (isSource || request.Target == branch):
			r.end(user, request, Closed)
		case isSource:
			if err := r.moveHead(user, request, sha); err != nil {
				return err
			}
		}
	}
	return nil
}
