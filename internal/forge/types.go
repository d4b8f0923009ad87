package forge

import "time"

// User is an account. Compare users by ID: logins can be renamed.
type User struct {
	ID    int64  `json:"id"`
	Login string `json:"login"`
	Bot   bool   `json:"bot,omitempty"`
}

// Repo is a repository. Its ID outlasts a rename or a transfer.
type Repo struct {
	ID   int64
	Path string
}

// State is where a request stands.
type State string

// The states of a request.
const (
	Open   State = "open"
	Merged State = "merged"
	Closed State = "closed"
)

// Request is a merge request or a pull request.
type Request struct {
	// Repo is the target repository's current path, whichever it was asked for by.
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
	// DefaultBranch is the repository's, where the forge sends it along; else it is empty.
	DefaultBranch string `json:"default_branch,omitempty"`
	// Base is a commit of the target that has none of the request's commits. It
	// tells what a merged request changed, and may be empty.
	Base string `json:"base,omitempty"`
	// Pipeline identifies where the forge looks for Head's statuses before a merge,
	// or is 0. On GitLab it is the request's pipeline, and on GitHub it stands for its
	// commit in a merge queue. A status that is on another one must be set again: a
	// lower number can replace a higher one. It changes without moving Updated, and a
	// list has it only where it may have changed.
	Pipeline int64 `json:"pipeline,omitempty"`
	// NoOpenThread is true when an open thread would hold back the merge, and there
	// is none. Unless GateStatus is a success, it must then be set again.
	NoOpenThread bool `json:"no_open_thread,omitempty"`
	// Updated moves when the request gets a commit or a comment. GitLab may leave
	// it for a comment that follows within a minute; Notes moves then.
	Updated time.Time `json:"updated"`
	// Notes is the number of comments on GitLab, and 0 elsewhere.
	Notes int `json:"notes,omitempty"`
	// CommentCount is the number of comments that are no Review. It is 0 in a list of
	// requests, and on Gitea, which sends any number of comments in one answer.
	CommentCount int `json:"comment_count,omitempty"`
	// MergedAt is when a merged request was merged.
	MergedAt time.Time `json:"merged_at,omitzero"`
	// MergeCommit is the newest commit that the merge put on the target: a merge
	// commit, a squashed one, or the last of those rebased. It may be empty.
	MergeCommit string `json:"merge_commit,omitempty"`
	// MergedBy is who merged it. GitHub's lists leave that out.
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

// Approval is a user's standing approval of a request.
type Approval struct {
	// ID differs for each approval that is given, even by one user.
	ID   string
	User User
	// At is the forge's time. An old GitLab notes it late, and it is zero until then.
	At time.Time
	// OfHead is true when the forge's records say that it was given for the current head.
	OfHead bool
	// Movable is true where the forge is known to carry an old approval over to
	// a new head, so that OfHead alone proves nothing.
	Movable bool
}

// Mergeability is the forge's opinion on merging a request.
type Mergeability struct {
	// Checking is true while the forge has not made up its mind.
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
	// Pipeline, unless 0, is where this status was last set. It is ended there
	// when the request has another pipeline for it to move to.
	Pipeline int64 `json:"pipeline,omitempty"`
}

// Issue is an issue on the forge.
type Issue struct {
	Number int64
	URL    string
	Closed bool
}

// IssueEdit is a change to an issue. What is left empty stays as it is.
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

// Hint is what a delivery says to look at. Without a Repo there is nothing.
type Hint struct {
	Repo   string
	RepoID int64
	// Number is the request that changed, or 0 when a branch did.
	Number int64
	// Branch is the branch that was pushed or deleted, when Number is 0. Gitea
	// retargets the requests into a deleted branch a moment later, and does not tell.
	Branch string
	// Source, in place of Number and Branch, is a branch that got a pipeline. The
	// open requests from it need a look.
	Source string
	// Pusher pushed Head to the request. Both are set by such deliveries only.
	Pusher User
	Head   string
	// Edited is the comment that the delivery says was edited, or 0.
	Edited int64
	// Marked is the new text of a comment that holds MarkerPrefix, by which the
	// echo of one of our own writes can be told.
	Marked string
}

// Access is what a token may do in a repository.
type Access struct {
	// Write is the role that the bot needs, and Admin the one that webhooks take.
	Write, Admin bool
	// MissingScopes names, in the forge's words, what the bot needs and the token
	// is known to lack. A fine-grained token does not tell.
	MissingScopes []string
}

// MergeGate is how a repository's settings hold back a merge until GateStatus is a success.
type MergeGate struct {
	// By names the settings that do so. It is empty when nothing does.
	By string
	// Remedy says what to switch on. Beside By, it says how to close a remaining gap.
	Remedy string
	// HiddenChecks, unless empty, says what the token needs for Mergeability to see check runs.
	HiddenChecks string
}

// ExpiryNotice is how long before a token expires that is announced.
const ExpiryNotice = 14 * 24 * time.Hour

// Webhook is a webhook on the forge. No forge shows its secret.
type Webhook struct {
	ID     int64
	URL    string
	Active bool
	// MissingEvents names, in the forge's words, the events that we need and it does not send.
	MissingEvents []string
	// Trouble is what else the forge shows to be wrong with it, or "".
	Trouble string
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

// Dialect is how a forge differs where people can see it.
type Dialect struct {
	// Noun is "merge request" or "pull request".
	Noun string
	// Sigil goes before a request's number: "!" or "#".
	Sigil string
	// CommentLimit is the size in bytes that a comment must stay within.
	CommentLimit int
	// Reapprove tells someone who has approved how to do so again.
	Reapprove string
	// HiddenWriters, unless empty, tells the writers whom CanWrite cannot see what to do.
	HiddenWriters string
	// SuggestionReach is how many lines above or below a changed line a suggestion
	// can replace. It is 0 where the forge has no suggestions.
	SuggestionReach int
	// SuggestionOffsets is true where a suggestion says which lines it replaces.
	// Elsewhere it replaces the lines that its comment is on.
	SuggestionOffsets bool
}
