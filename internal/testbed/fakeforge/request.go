package fakeforge

import (
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/planwarden/planwarden/internal/support/sets"
	"github.com/planwarden/planwarden/internal/testbed"
)

// State says whether a request is open, closed or merged.
type State int

// The states of a request.
const (
	Open State = iota
	Closed
	Merged
)

// Request is a merge request or a pull request.
type Request struct {
	ID, Number     int64
	Author         *User
	Title, Body    string
	Source, Target string
	// Fork is the fork that has the Source branch, or nil if the repository itself has it.
	Fork   *Fork
	State  State
	Draft  bool
	Labels []string
	// Versions has an entry for each head, oldest first.
	Versions []Version
	Comments []*Comment
	// ReviewComments are GitHub's comments on the diff. GitLab has them among its Comments.
	ReviewComments []*Comment
	// Approvals lists the reviews that were not withdrawn, oldest first. A user may have several.
	Approvals []*Approval
	// Retargeted has the time of each change of Target.
	Retargeted []time.Time
	// MergeStatus, unless empty, is reported instead of the real status.
	MergeStatus string
	MergeCommit string

	Created, Updated time.Time
	// Ended and EndedBy say when and by whom the request was merged or closed.
	Ended   time.Time
	EndedBy *User
}

// Fork is someone's copy of a repository. Only the heads of its requests can be reached.
type Fork struct {
	ID    int64
	Owner *User
}

// Version is a head that a request has had.
type Version struct {
	ID   int64
	Head string
	// Start is the target's tip when the version was made, and Base is the merge base of Start and Head.
	Start, Base string
	Created     time.Time
}

// Approval is a user's approval of a commit.
type Approval struct {
	ID     int64
	User   *User
	Commit string
	At     time.Time
	// RequestsChanges marks a review that requests changes. Only GitHub keeps such reviews, and dismissed reviews.
	RequestsChanges, Dismissed bool
	// Body is the text of a review on GitHub. A Neutral review neither approves nor requests changes.
	Body    string
	Neutral bool
	Edited  time.Time
}

// Latest returns the newest version.
func (q *Request) Latest() Version { return q.Versions[len(q.Versions)-1] }

// Head returns the newest commit.
func (q *Request) Head() string { return q.Latest().Head }

// managedBy reports whether user may close, reopen or retitle the request.
func (q *Request) managedBy(user *User) bool { return user == q.Author || user.Role >= Writer }

// Request finds a request by number, or returns nil.
func (r *Repo) Request(number int64) *Request {
	return Find(r.Requests, func(q *Request) bool { return q.Number == number })
}

// Open opens a request between two branches.
func (r *Repo) Open(user *User, branch, target, title, body string) (*Request, error) {
	if r.branches[branch] == "" || r.branches[target] == "" || branch == target {
		return nil, Refuse(http.StatusUnprocessableEntity, "%q and %q are not two branches", branch, target)
	}
	for _, q := range r.Requests {
		if q.State == Open && q.Fork == nil && q.Source == branch && q.Target == target {
			return nil, Refuse(http.StatusConflict, "request %d is already open for %s", q.Number, branch)
		}
	}
	request := &Request{Number: r.NextNumber(), Author: user, Title: title, Body: body, Source: branch, Target: target}
	return request, r.add(request, r.branches[branch])
}

func (r *Repo) openFromFork(user *User, title string, files testbed.Files) (*Request, error) {
	request := &Request{Number: r.NextNumber(), Author: user, Title: title, Target: MainBranch}
	request.Source = fmt.Sprint("patch-", request.Number)
	request.Fork = &Fork{ID: r.Server.NextID(), Owner: user}
	sha, err := r.git.commit(r.Flavor.HeadRef(request.Number), r.branches[MainBranch], user, files)
	if err != nil {
		return nil, err
	}
	return request, r.add(request, sha)
}

func (r *Repo) add(request *Request, head string) error {
	request.ID, request.Created = r.Server.NextID(), r.Server.Now()
	if err := r.addVersion(request, head); err != nil {
		return err
	}
	r.Requests = append(r.Requests, request)
	r.emit(Event{Kind: Opened, Actor: request.Author, Request: request})
	return nil
}

func (r *Repo) addVersion(request *Request, head string) error {
	start := r.branches[request.Target]
	base, _, err := r.git.ask("merge-base", start, head)
	if err != nil {
		return err
	}
	request.Versions = append(request.Versions, Version{
		ID: r.Server.NextID(), Head: head, Start: start, Base: base, Created: r.Server.Now(),
	})
	return r.git.setRef(r.Flavor.HeadRef(request.Number), head)
}

func (r *Repo) moveHead(user *User, request *Request, head string) error {
	before := request.Head()
	if err := r.addVersion(request, head); err != nil {
		return err
	}
	r.emit(Event{Kind: HeadMoved, Actor: user, Request: request, Before: before, After: head})
	return nil
}

// SetDraft marks a request as a draft or as ready.
func (r *Repo) SetDraft(user *User, request *Request, draft bool) error {
	if !request.managedBy(user) {
		return ErrForbidden
	}
	if request.Draft != draft {
		request.Draft = draft
		r.emit(Event{Kind: DraftToggled, Actor: user, Request: request})
	}
	return nil
}

// Approve records an approval of the head. The caller checks whether the user may approve.
func (r *Repo) Approve(user *User, request *Request) { r.Review(request, &Approval{User: user}) }

// Review records a review of the head, and fills in its id, commit and time.
func (r *Repo) Review(request *Request, approval *Approval) {
	approval.ID, approval.Commit, approval.At = r.Server.NextID(), request.Head(), r.Server.Now()
	request.Approvals = append(request.Approvals, approval)
	r.emit(Event{Kind: Approved, Actor: approval.User, Request: request, Approval: approval})
}

// SetLabel puts a label on a request, or takes it off.
func (r *Repo) SetLabel(user *User, request *Request, name string, on bool) error {
	if user.Role < Writer {
		return ErrForbidden
	}
	if slices.Contains(request.Labels, name) == on {
		return nil
	}
	request.Labels = sets.Filter(request.Labels, func(label string) bool { return label != name })
	if on {
		request.Labels = append(request.Labels, name)
	}
	r.emit(Event{Kind: Labelled, Actor: user, Request: request})
	return nil
}

// Retarget gives an open request another target, and so a new version of the same head.
func (r *Repo) Retarget(user *User, request *Request, target string) error {
	if !request.managedBy(user) {
		return ErrForbidden
	}
	if request.State != Open || r.branches[target] == "" {
		return Refuse(http.StatusUnprocessableEntity, "the request is not open, or %q is no branch", target)
	}
	event := Event{Kind: Retargeted, Actor: user, Request: request, Before: request.Target}
	request.Target = target
	request.Retargeted = append(request.Retargeted, r.Server.Now())
	if err := r.addVersion(request, request.Head()); err != nil {
		return err
	}
	r.emit(event)
	return nil
}

// Unapprove takes back a user's approvals, if there are any.
func (r *Repo) Unapprove(user *User, request *Request) {
	others := sets.Filter(request.Approvals, func(a *Approval) bool { return a.User != user })
	if len(others) < len(request.Approvals) {
		request.Approvals = others
		r.emit(Event{Kind: Unapproved, Actor: user, Request: request})
	}
}

// Close closes an open request.
func (r *Repo) Close(user *User, request *Request) error {
	if !request.managedBy(user) {
		return ErrForbidden
	}
	if request.State != Open {
		return Refuse(http.StatusUnprocessableEntity, "the request is not open")
	}
	r.end(user, request, Closed)
	return nil
}

func (r *Repo) end(user *User, request *Request, state State) {
	request.State, request.Ended, request.EndedBy = state, r.Server.Now(), user
	r.emit(Event{Kind: Ended, Actor: user, Request: request})
}

// Reopen opens a closed request again, at the current commit of its branch.
func (r *Repo) Reopen(user *User, request *Request) error {
	if !request.managedBy(user) {
		return ErrForbidden
	}
	head := request.Head()
	if request.Fork == nil {
		head = r.branches[request.Source]
	}
	if request.State != Closed || head == "" || r.branches[request.Target] == "" {
		return Refuse(http.StatusUnprocessableEntity, "the request is not closed, or one of its branches is gone")
	}
	if head != request.Head() {
		if err := r.addVersion(request, head); err != nil {
			return err
		}
	}
	request.State, request.Ended, request.EndedBy = Open, time.Time{}, nil
	r.emit(Event{Kind: Reopened, Actor: user, Request: request})
	return nil
}
