package forge

import "time"

// User is an account. Compare users by ID: logins can be renamed.
type User struct {
	ID    int64  `json:"id"`
	Login string `json:"login"`
	Bot   bool   `json:"bot,omitempty"`
}

// Repo is a repository. Its ID survives a rename or a transfer.
type Repo struct {
	ID   int64
	Path string
}

// State is the state of a request or an issue.
type State string

// The states of a request.
const (
	Open   State = "open"
	Merged State = "merged"
	Closed State = "closed"
)

// Request is a merge request or a pull request.
type Request struct {
	// Repo is the target repository's current path, even if the request was read by an older path.
	Repo   string   `json:"repo"`
	RepoID int64    `json:"repo_id,omitempty"`
	Number int64    `json:"number"`
	Title  string   `json:"title"`
	URL    string   `json:"url"`
	Author User     `json:"author"`
	State  State    `json:"state"`
	Draft  bool     `json:"draft,omitempty"`
	Fork   bool     `json:"fork,omitempty"`
	Labels []string `json:"labels,omitempty"`
	// Head is the newest commit of the Source branch.
	Head   string `json:"head"`
	Source string `json:"source"`
	Target string `json:"target"`
	// DefaultBranch is the repository's default branch, or "" if the forge does not send it with the request.
	DefaultBranch string `json:"default_branch,omitempty"`
	// Base is a commit of the target branch that contains none of the request's commits. It is used to find what a
	// merged request changed, and may be empty.
	Base string `json:"base,omitempty"`
	// Pipeline identifies where the forge looks for Head's statuses before a merge, or is 0. On GitLab it is the
	// request's pipeline. On GitHub it stands for the request's commit in a merge queue. When it changes, even to a
	// lower number, the statuses must be set again. It changes without a change to Updated. In a list of requests, it
	// is set only where it may have changed.
	Pipeline int64 `json:"pipeline,omitempty"`
	// NoOpenThread is true if the project blocks merges on open threads, and the request has no open thread.
	// GateStatus must then be set again, unless it is a success.
	NoOpenThread bool `json:"no_open_thread,omitempty"`
	// Updated changes when the request gets a commit or a comment. GitLab may not change it for a comment that
	// follows within a minute, but Notes changes then.
	Updated time.Time `json:"updated"`
	// Notes is the number of comments on GitLab, and 0 elsewhere.
	Notes int `json:"notes,omitempty"`
	// CommentCount is the number of comments, not counting the texts of reviews. It is 0 in a list of requests, and
	// on Gitea, which sends all comments in one response.
	CommentCount int `json:"comment_count,omitempty"`
	// MergedAt is when a merged request was merged.
	MergedAt time.Time `json:"merged_at,omitzero"`
	// MergeCommit is the newest commit that the merge put on the target: a merge
	// commit, a squashed one, or the last of those rebased. It may be empty.
	MergeCommit string `json:"merge_commit,omitempty"`
	// MergedBy is the user who merged the request. GitHub leaves it out of lists.
	MergedBy User `json:"merged_by,omitzero"`
}

// Comment is a comment on a request. Its times are the forge's.
type Comment struct {
	ID      int64
	Author  User
	Body    string
	URL     string
	Created time.Time
	Updated time.Time
	// Edited is true when Body may differ from what Author first wrote.
	Edited bool
	// Review is true for the text of a review on GitHub.
	Review bool
}

// Approval is a user's current approval of a request.
type Approval struct {
	// ID differs for each approval that is given, even by one user.
	ID   string
	User User
	// At is the time of the approval, by the forge's clock. An old GitLab records it late, and it is zero until then.
	At time.Time
	// OfHead is true when the forge's records say that it was given for the current head and target branch.
	OfHead bool
	// Movable is true where the forge is known to carry an old approval over to
	// a new head, so that OfHead alone proves nothing.
	Movable bool
}

// Mergeability says whether the forge would allow a request to be merged.
type Mergeability struct {
	// Checking is true while the forge is still working that out.
	Checking bool
	// Obstacles are phrases such as "the check ci/lint has failed".
	Obstacles []string
}

const (
	// StatusPrefix starts the name of each of our commit statuses.
	StatusPrefix = "planwarden/"
	// GateStatus is the status that holds back a merge until the changes are applied.
	GateStatus = StatusPrefix + "apply"
)

// StatusState is the state of a commit status.
type StatusState string

// The states of a commit status.
const (
	Pending StatusState = "pending"
	Success StatusState = "success"
	Failure StatusState = "failure"
	// Abandoned ends a pending status whose commit no longer matters. It is sent
	// only to a forge on which a pending status keeps a pipeline running.
	Abandoned StatusState = "abandoned"
)

// Status is a commit status. Adapters cut Description to what their forge takes.
type Status struct {
	Name        string      `json:"name"`
	State       StatusState `json:"state"`
	Description string      `json:"description"`
	URL         string      `json:"url,omitempty"`
	// Pipeline, unless 0, is the pipeline in which this status was last set. The status is cancelled there when it
	// moves to another pipeline.
	Pipeline int64 `json:"pipeline,omitempty"`
}

// Issue is an issue on the forge.
type Issue struct {
	Number int64
	URL    string
	Closed bool
}

// IssueEdit is a change to an issue. Empty fields are left unchanged.
type IssueEdit struct {
	Title, Body string
	// State is Open or Closed.
	State State
}

// Proposal is a request that is yet to be opened.
type Proposal struct {
	Source, Target string
	Title, Body    string
}

// Hint says what a webhook request reports as changed. If Repo is empty, there is nothing to do.
type Hint struct {
	Repo   string
	RepoID int64
	// Number is the request that changed, or 0 if a branch changed.
	Number int64
	// Branch is the branch that was pushed or deleted, when Number is 0. After a deletion, Gitea changes the target
	// of the requests into that branch a moment later, and sends no webhook for that.
	Branch string
	// Source is set instead of Number and Branch when a branch got a pipeline. The open requests from that branch
	// must be read again.
	Source string
	// Pusher is the user who pushed Head to the request. Both are set only for a push to a request.
	Pusher User
	Head   string
	// Edited is the ID of the comment that was edited, or 0.
	Edited int64
	// Marked is the new text of a comment that contains MarkerPrefix. It identifies a webhook request that one of our
	// own writes has caused.
	Marked string
}

// Access is what a token may do in a repository.
type Access struct {
	// Write is true if the token has the role that the bot needs, and Admin if it may manage webhooks.
	Write, Admin bool
	// MissingScopes lists the scopes, by the forge's names, that the bot needs and the token is known to lack. It is
	// empty for a fine-grained token, whose permissions cannot be read.
	MissingScopes []string
}

// MergeGate is how a repository's settings hold back a merge until GateStatus is a success.
type MergeGate struct {
	// By names the settings that block the merge. It is empty if no setting does.
	By string
	// Remedy says which setting to turn on. If By is set too, it says how to close a remaining gap.
	Remedy string
	// HiddenChecks, unless empty, says what the token needs for Mergeability to see check runs.
	HiddenChecks string
}

// ExpiryNotice is how long before a token expires planwarden starts to warn about it.
const ExpiryNotice = 14 * 24 * time.Hour

// Webhook is a webhook on the forge. No forge shows its secret.
type Webhook struct {
	ID     int64
	URL    string
	Active bool
	// MissingEvents names, in the forge's words, the events that we need and it does not send.
	MissingEvents []string
	// Problem is any other problem that the forge reports for the webhook, or "".
	Problem string
}

// Remote is how git reaches a repository.
type Remote struct {
	// URL is built from the configuration and holds no secret.
	URL string
	// Authorization is the value of that HTTP header.
	Authorization string
	// HeadRef is the ref at which the target repository keeps the request's head.
	HeadRef string
	// FewRefs says that listing all of the repository's refs costs less than one more round trip.
	FewRefs bool
}

// Dialect describes the differences between forges that users can see.
type Dialect struct {
	// Noun is "merge request" or "pull request".
	Noun string
	// Sigil goes before a request's number: "!" or "#".
	Sigil string
	// CommentLimit is the size in bytes that a comment must stay within.
	CommentLimit int
	// Reapprove tells someone who has approved how to do so again.
	Reapprove string
	// HiddenWriters, unless empty, is advice for users who have write access that CanWrite cannot see.
	HiddenWriters string
	// SuggestionReach is how many lines above or below a changed line a suggestion
	// can replace. It is 0 where the forge has no suggestions.
	SuggestionReach int
	// SuggestionOffsets is true where a suggestion says which lines it replaces.
	// Elsewhere it replaces the lines that its comment is on.
	SuggestionOffsets bool
}
