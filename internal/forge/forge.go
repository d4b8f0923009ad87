// Package forge is what planwarden needs of GitLab, GitHub and Gitea. Each has
// an adapter in a package below this one.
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
	// ErrSignature means that a delivery does not prove that it knows the webhook secret.
	ErrSignature = errors.New("the delivery's signature or token does not match the webhook secret")
)

// Forge is one configured forge. Making one touches no network. No method
// repeats a call: errors carry the advice of package retry, and never the token.
// A repo argument is a path such as "infra/prod".
type Forge interface {
	Reader
	Writer
	Annotator
	Admin
	Receiver
	// Dialect describes how the forge differs where people can see it.
	Dialect() Dialect
	// PollPause says how long to wait before polling a repository, so that a part of the
	// rate limit is left for other work. With "" it is about Repos. It makes no call.
	PollPause(repo string) time.Duration
	// Remote says how git reaches a repository and a request's head. Ask for
	// each fetch: the credentials may last only minutes. Git follows no rename, so
	// repo must be the current path.
	Remote(ctx context.Context, repo string, number int64) (Remote, error)
}

// Reader asks the forge for facts. Lists are complete, however they are paged.
type Reader interface {
	// Self returns the token's own user. A good answer is cached.
	Self(ctx context.Context) (User, error)
	// Repos lists the repositories that the token is a member of, or that the App is installed on.
	Repos(ctx context.Context) ([]Repo, error)
	// RepoByID finds a repository, whatever it is called now.
	RepoByID(ctx context.Context, id int64) (Repo, error)
	// DefaultBranch returns the name of a repository's default branch, as of the last minute.
	DefaultBranch(ctx context.Context, repo string) (string, error)
	// Tip returns a branch's newest commit, or ErrNotFound where the API does not tell.
	Tip(ctx context.Context, repo, branch string) (string, error)
	// Recent lists the requests of any state that got a change or a comment at or
	// after since, newest first. On GitLab it adds those of the minute before,
	// whose Updated a comment may not have moved, and those that got a new Pipeline.
	Recent(ctx context.Context, repo string, since time.Time) ([]Request, error)
	// OpenRequests lists a repository's open requests.
	OpenRequests(ctx context.Context, repo string) ([]Request, error)
	Request(ctx context.Context, repo string, number int64) (Request, error)
	// Comments lists what people and bots wrote on a request, oldest first,
	// without the forge's own system notes. On GitHub the texts of reviews are among them.
	Comments(ctx context.Context, request Request) ([]Comment, error)
	// CommentsSince is Comments for those that were written or edited at or after a
	// time. It may list earlier ones too.
	CommentsSince(ctx context.Context, request Request, since time.Time) ([]Comment, error)
	// CanWrite reports whether user may push to the repository.
	CanWrite(ctx context.Context, repo string, user User) (bool, error)
	// Approvals lists the approvals that stand, at most one for each user. It
	// does not judge who gave them.
	Approvals(ctx context.Context, request Request) ([]Approval, error)
	// Objectors lists the users whose request for changes stands. It does not judge
	// their rights. One that stands in nobody's name is a final error.
	Objectors(ctx context.Context, request Request) ([]User, error)
	// InGroup reports whether user is a member, directly or not, of a GitLab
	// group or of the team "ORG/TEAM". A group that the token cannot see is a
	// final ErrNotFound.
	InGroup(ctx context.Context, group string, user User) (bool, error)
	// Pusher returns who pushed the request's head, or a zero User when the forge does not tell.
	Pusher(ctx context.Context, request Request) (User, error)
	// Mergeability says what keeps a request from being merged, leaving out
	// the commit statuses with the given names.
	Mergeability(ctx context.Context, request Request, ignore []string) (Mergeability, error)
	// FindIssue returns the issue, open or closed, that the token's user wrote
	// with marker in its title. It returns ErrNotFound only when there is surely none.
	FindIssue(ctx context.Context, repo, marker string) (Issue, error)
	// Issue returns ErrNotFound when the issue was deleted.
	Issue(ctx context.Context, repo string, number int64) (Issue, error)
	// IssueComments is Comments for an issue. On GitLab they have no URL.
	IssueComments(ctx context.Context, repo string, number int64) ([]Comment, error)
}

// Writer changes the forge. Only Repo, Number and URL of a request are read,
// except by SetStatus and Merge.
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
	// CreateRequest opens a request between two branches of a repository. It fails while they have an open one.
	CreateRequest(ctx context.Context, repo string, proposal Proposal) (Request, error)
	// SetLabel puts a label on a request, creating it if need be, or takes it
	// off. Doing either twice is no error.
	SetLabel(ctx context.Context, request Request, name string, on bool) error
	// Merge merges request.Head and no other commit, by a method that the
	// repository allows. A request that is merged already is no error. The error is
	// final when the head has moved, the request is closed or the token may not
	// merge; "not yet" is worth another try. Where the target has a merge queue, the
	// request is put into that, and stays open for a while.
	Merge(ctx context.Context, request Request) error
}

// Admin is what setting a repository up, and checking it, takes.
type Admin interface {
	// Access says what the token may do in a repository. It changes nothing.
	Access(ctx context.Context, repo string) (Access, error)
	// MergeGate says what keeps an unapplied request out of a repository's default branch.
	MergeGate(ctx context.Context, repo string) (MergeGate, error)
	// TokenExpiry returns when the token stops working. It is zero for a token that
	// does not expire, and where the forge does not tell.
	TokenExpiry(ctx context.Context) (time.Time, error)
	// Webhooks lists a repository's webhooks or, for a GitHub App, the App's one.
	// Without Access.Admin it returns ErrNotAdmin.
	Webhooks(ctx context.Context, repo string) ([]Webhook, error)
	// PutWebhook makes a webhook send the events that we need to url. With id 0 it
	// takes the webhook that has that url, or else creates one. On Gitea the id
	// changes. Without Access.Admin it returns ErrNotAdmin.
	PutWebhook(ctx context.Context, repo string, id int64, url, secret string) error
}

// Receiver reads webhook deliveries.
type Receiver interface {
	// Receive returns ErrSignature unless the delivery is authentic; with an
	// empty secret, none is. One that is authentic but of no use to us, or
	// unreadable, gives a zero Hint and no error.
	Receive(header http.Header, body []byte) (Hint, error)
}

// Options are what every adapter is made from.
type Options struct {
	// URL is the forge's site, as people open it.
	URL string
	// APIURL is the API's root, such as a CI job is given. Left empty, it follows from URL.
	APIURL string
	Token  string
	// Login is whose token it is, should the forge refuse to say. It does for a
	// job's token: "github-actions[bot]" or "gitea-actions".
	Login         string
	WebhookSecret string
	Client        *http.Client
	// AppID and AppKey, in PEM form, stand in for Token on GitHub.
	AppID  int64
	AppKey string
}
