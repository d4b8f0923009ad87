package testbed

// The accounts that every test forge has. All but Reader and Outsider have
// write access to each repository, and none of them has more.
const (
	Bot      = "planwarden"
	Author   = "author"
	Reviewer = "reviewer"
	Operator = "operator"
	// Reader may read, comment and, where the forge allows it, approve.
	Reader = "reader"
	// Outsider may read and fork.
	Outsider = "outsider"
)

// Admin is the account that may do anything, webhooks included.
const Admin = "boss"

// Group is a subgroup on GitLab, and a team on GitHub and Gitea. Its members are Operator and Bot, since Gitea shows a
// team only to its members.
const Group = "infra/operators"

// Forge is a real Gitea, or a fake of GitLab or GitHub, on loopback.
type Forge interface {
	// Kind is "gitlab", "github" or "gitea".
	Kind() string
	URL() string
	// Token returns an account's API token.
	Token(user string) string
	// NewRepo makes a repository of a new name under "infra/", with files on main.
	NewRepo(t T, files Files) Repo
}

// T is the part of testing.TB that a Repo needs, so that a program can drive one too.
type T interface {
	Helper()
	// Fatalf must not return.
	Fatalf(format string, args ...any)
}

// Files maps paths to contents. In a push, the content Deleted removes the file.
type Files map[string]string

// Deleted is the content that removes a file.
const Deleted = "\x00deleted"

// Repo acts on one repository as its users would. If the forge refuses an action, the test that made the Repo fails.
// Each action sends the webhook requests that the forge would send.
type Repo interface {
	Path() string
	// Rename gives the repository a new last part of its path. The old path redirects.
	Rename(name string)
	// SetWebhook replaces the repository's webhook. An empty url removes it.
	SetWebhook(url, secret string)
	// Protect lets nothing merge into main until these statuses have succeeded.
	Protect(statuses ...string)

	// Push commits to a branch, which starts from main if it is new, and returns
	// the commit once the branch's open request, if any, shows it as its head.
	Push(user, branch string, files Files) (sha string)
	// NewBranch starts a branch at the tip of another.
	NewBranch(user, branch, from string)
	// DeleteBranch deletes a branch. Gitea soon retargets the requests into it to main; the fakes close them.
	DeleteBranch(user, branch string)
	// Open opens a request from branch to target.
	Open(user, branch, target, title string) (number int64)
	// OpenFromFork forks the repository, commits files there and opens a request to main.
	OpenFromFork(user, title string, files Files) (number int64)
	// Requests lists the requests of any state, oldest first.
	Requests() []Request
	Head(number int64) (sha string)
	SetDraft(number int64, draft bool)
	Approve(user string, number int64)
	RequestChanges(user string, number int64)
	// Retarget changes a request's target branch, as its author.
	Retarget(number int64, target string)
	// State is "open", "merged" or "closed".
	State(number int64) string
	Labels(number int64) []string
	// Merge makes a merge commit.
	Merge(user string, number int64)
	// MergeAndDeleteBranch is Merge with the option to delete the source branch. The
	// forge retargets the requests that are stacked on that branch.
	MergeAndDeleteBranch(user string, number int64)
	Close(user string, number int64)
	Reopen(user string, number int64)
	// DeleteRequest deletes a request, as Admin. On GitHub only its support staff can.
	DeleteRequest(number int64)

	Comment(user string, number int64, body string) (id int64)
	EditComment(user string, number, id int64, body string)
	DeleteComment(user string, number, id int64)
	// Comments lists a request's comments, oldest first, without system notes.
	Comments(number int64) []Comment
	Reactions(number, id int64) []string
	// LineThreads lists the threads on a request's diff, oldest first.
	LineThreads(number int64) []LineThread
	// ReplyOnLine replies in the thread that a comment starts.
	ReplyOnLine(user string, number, id int64, body string)

	// SetStatus sets a status as a CI system would. The state is "pending", "success" or "failure".
	SetStatus(sha, name, state string)
	// Statuses returns the newest status of each name on a commit.
	Statuses(sha string) map[string]Status

	// Issues lists the issues, open or closed, oldest first.
	Issues() []Issue
	CloseIssue(user string, number int64)
	// DeleteIssue deletes an issue, as Admin.
	DeleteIssue(number int64)
}

// Comment is a comment as a reader of the forge sees it.
type Comment struct {
	ID     int64
	Author string
	Body   string
}

// LineThread is a comment on a line of the diff, as it was first placed.
type LineThread struct {
	Comment
	Path string
	// Line is the last line that the comment covers. It is negative for a removed line.
	Line    int
	Replies []string
}

// Status is a commit status. State is "pending", "success", "failure" or "canceled" on every forge.
type Status struct {
	State       string
	Description string
}

// Issue is an issue on the forge.
type Issue struct {
	Number int64
	Author string
	Title  string
	Body   string
	Closed bool
	// Comments are oldest first, without system notes.
	Comments []Comment
}

// Request is a merge request or a pull request, as it was opened.
type Request struct {
	Number      int64
	Author      string
	Title, Body string
	Source      string
}
