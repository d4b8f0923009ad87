// Package forge defines what planwarden needs from a Git host: GitLab, GitHub or Gitea. Each has an adapter in a
// package below this one. In these packages, a Request is a merge request or a pull request.
package forge

import (
	"context"
	"errors"
	"net/http"
	"time"
)

var (
	// ErrNotFound means that the thing is gone, or that the token may not see it.
	ErrNotFound = errors.New("not found")
	// ErrNotAdmin means that the token may not manage webhooks.
	ErrNotAdmin = errors.New("the token may not manage webhooks")
	// ErrSignature means that a webhook request does not prove that its sender knows the webhook secret.
	ErrSignature = errors.New("the webhook request's signature or token does not match the webhook secret")
)

// Forge is one configured forge. Creating one makes no network call. No method retries: errors carry the advice of
// package retry, and never contain the token. A repo argument is a path such as "infra/prod".
type Forge interface {
	Reader
	Writer
	Annotator
	Admin
	Receiver
	// Dialect describes the differences between forges that users can see.
	Dialect() Dialect
	// PollPause returns how long to wait before polling a repository, so that part of the rate limit is left for
	// other work. If repo is "", the pause is for a call to Repos. It makes no network call.
	PollPause(repo string) time.Duration
	// Remote returns how git reaches a repository and a request's head. Call it for each fetch, since the credentials
	// may last only minutes. Git does not follow a rename, so repo must be the current path.
	Remote(ctx context.Context, repo string, number int64) (Remote, error)
}

// Reader reads from the forge. Methods that return a list read all of its pages.
type Reader interface {
	// Self returns the token's own user. A successful result is cached.
	Self(ctx context.Context) (User, error)
	// Repos lists the repositories that the token is a member of, or that the App is installed on.
	Repos(ctx context.Context) ([]Repo, error)
	// RepoByID finds a repository, whatever it is called now.
	RepoByID(ctx context.Context, id int64) (Repo, error)
	// DefaultBranch returns the name of a repository's default branch. It is cached for a minute.
	DefaultBranch(ctx context.Context, repo string) (string, error)
	// Tip returns a branch's newest commit, or ErrNotFound if the API does not show it.
	Tip(ctx context.Context, repo, branch string) (string, error)
	// Recent lists the requests, in any state, that were changed or commented on at or after since, newest first. On
	// GitLab it adds those of the minute before, since a comment may not have changed their Updated time, and those
	// that got a new Pipeline.
	Recent(ctx context.Context, repo string, since time.Time) ([]Request, error)
	// OpenRequests lists a repository's open requests.
	OpenRequests(ctx context.Context, repo string) ([]Request, error)
	Request(ctx context.Context, repo string, number int64) (Request, error)
	// Comments lists what people and bots wrote on a request, oldest first,
	// without the forge's own system notes. On GitHub the texts of reviews are among them.
	Comments(ctx context.Context, request Request) ([]Comment, error)
	// CommentsSince lists the comments that were written or edited at or after since. It may list earlier ones too.
	CommentsSince(ctx context.Context, request Request, since time.Time) ([]Comment, error)
	// CanWrite reports whether user may push to the repository.
	CanWrite(ctx context.Context, repo string, user User) (bool, error)
	// Approvals lists the current approvals, at most one for each user. It does not check the users' permissions.
	Approvals(ctx context.Context, request Request) ([]Approval, error)
	// Objectors lists the users who currently request changes. It does not check their permissions. If changes are
	// requested but the forge does not say by whom, it returns a final error.
	Objectors(ctx context.Context, request Request) ([]User, error)
	// InGroup reports whether user is a member, directly or not, of a GitLab
	// group or of the team "ORG/TEAM". A group that the token cannot see is a
	// final ErrNotFound.
	InGroup(ctx context.Context, group string, user User) (bool, error)
	// Pusher returns who pushed the request's head, or a zero User when the forge does not tell.
	Pusher(ctx context.Context, request Request) (User, error)
	// Mergeability returns what prevents a request from being merged. It ignores the commit statuses named in ignore.
	Mergeability(ctx context.Context, request Request, ignore []string) (Mergeability, error)
	// FindIssue returns the issue, open or closed, that the token's user wrote with marker in its title. It returns
	// ErrNotFound only when it is certain that no such issue exists.
	FindIssue(ctx context.Context, repo, marker string) (Issue, error)
	// Issue returns ErrNotFound when the issue was deleted.
	Issue(ctx context.Context, repo string, number int64) (Issue, error)
	// IssueComments lists an issue's comments, like Comments. On GitLab they have no URL.
	IssueComments(ctx context.Context, repo string, number int64) ([]Comment, error)
}

// Writer writes to the forge. Its methods read only Repo, Number and URL of a request, except SetStatus and Merge.
type Writer interface {
	CreateComment(ctx context.Context, request Request, body string) (Comment, error)
	// EditComment returns ErrNotFound when the comment was deleted.
	EditComment(ctx context.Context, request Request, id int64, body string) (Comment, error)
	// React puts "eyes" on a comment. Doing so twice is no error.
	React(ctx context.Context, request Request, commentID int64) error
	// SetStatus sets a status on request.Head. Repeating a state is no error. It
	// returns the pipeline that the status is on, or 0 where the forge has none.
	SetStatus(ctx context.Context, request Request, status Status) (pipeline int64, err error)
	CreateIssue(ctx context.Context, repo, title, body string) (Issue, error)
	// EditIssue returns ErrNotFound when the issue was deleted. Repeating an edit is no error.
	EditIssue(ctx context.Context, repo string, number int64, edit IssueEdit) (Issue, error)
	// CommentIssue comments on an issue, open or closed.
	CommentIssue(ctx context.Context, repo string, number int64, body string) (Comment, error)
	// CreateRequest opens a request between two branches of a repository. It fails if one is already open between
	// them.
	CreateRequest(ctx context.Context, repo string, proposal Proposal) (Request, error)
	// SetLabel adds a label to a request, creating the label if needed, or removes it. Doing either twice is not an
	// error.
	SetLabel(ctx context.Context, request Request, name string, on bool) error
	// Merge merges request.Head and no other commit, by a method that the repository allows. A request that is
	// already merged is not an error. The error is final if the head has moved, the request is closed or the token
	// may not merge. Other errors are worth a retry. If the target branch has a merge queue, the request is added to
	// the queue, and stays open for a while.
	Merge(ctx context.Context, request Request) error
}

// Admin has the methods that set up a repository and check its setup.
type Admin interface {
	// Access says what the token may do in a repository. It changes nothing.
	Access(ctx context.Context, repo string) (Access, error)
	// MergeGate returns the settings that keep an unapplied request from being merged into the default branch.
	MergeGate(ctx context.Context, repo string) (MergeGate, error)
	// TokenExpiry returns when the token stops working. It is zero for a token that
	// does not expire, and where the forge does not tell.
	TokenExpiry(ctx context.Context) (time.Time, error)
	// Webhooks lists a repository's webhooks or, for a GitHub App, the App's webhook. Without Access.Admin it returns
	// ErrNotAdmin.
	Webhooks(ctx context.Context, repo string) ([]Webhook, error)
	// PutWebhook makes a webhook send the events that we need to url. If id is 0, it updates the webhook that has
	// that url, or else creates one. On Gitea the id changes. Without Access.Admin it returns ErrNotAdmin.
	PutWebhook(ctx context.Context, repo string, id int64, url, secret string) error
}

// Receiver reads webhook requests.
type Receiver interface {
	// Receive returns ErrSignature unless the webhook request is authentic. With an empty secret, it always does. An
	// authentic webhook request that is irrelevant or unreadable gives a zero Hint and no error.
	Receive(header http.Header, body []byte) (Hint, error)
}

// Options configure an adapter.
type Options struct {
	// URL is the forge's address, as users open it in a browser.
	URL string
	// APIURL is the API's root URL, such as a CI job is given. If it is empty, it is derived from URL.
	APIURL string
	Token  string
	// Login names the token's user, in case the forge refuses to say. That happens with a CI job's token, whose user
	// is "github-actions[bot]" or "gitea-actions".
	Login         string
	WebhookSecret string
	Client        *http.Client
	// AppID and AppKey, in PEM form, replace Token for a GitHub App.
	AppID  int64
	AppKey string
}
