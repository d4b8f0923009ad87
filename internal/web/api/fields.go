package api

import (
	"time"
)

// Page is a part of a list.
type Page[T any] struct {
	Items []T `json:"items"`
	// Next is the cursor of the following page, or empty on the last.
	Next string `json:"next,omitempty"`
}

// Problem is the body of every answer that is not a success.
type Problem struct {
	Error string `json:"error"`
}

// Counts counts a plan's changes to managed resources, by action.
type Counts struct {
	Create  int `json:"create"`
	Update  int `json:"update"`
	Replace int `json:"replace"`
	Delete  int `json:"delete"`
	Forget  int `json:"forget"`
	Import  int `json:"import"`
	Move    int `json:"move"`
}

// Request is a merge request.
type Request struct {
	// ID stays the same when the repository is renamed.
	ID     string `json:"id"`
	Forge  string `json:"forge"`
	Repo   string `json:"repo"`
	Number int64  `json:"number"`
	// Name is as its forge writes it, such as "infra/prod!12".
	Name  string `json:"name"`
	Title string `json:"title"`
	URL   string `json:"url"`
}

// Run is one apply, repair or restore.
type Run struct {
	ID      string  `json:"id"`
	Request Request `json:"request"`
	// Command is "apply", "restore", "untaint" or "force-unlock".
	Command     string    `json:"command"`
	Phase       string    `json:"phase"`
	Actor       string    `json:"actor"`
	Approvers   []string  `json:"approvers"`
	Roots       []string  `json:"roots"`
	Commit      string    `json:"commit,omitempty"`
	Emergency   string    `json:"emergency,omitempty"`
	NoBackup    bool      `json:"no_backup,omitempty"`
	CancelledBy string    `json:"cancelled_by,omitempty"`
	Received    time.Time `json:"received"`
	Started     time.Time `json:"started,omitzero"`
	Ended       time.Time `json:"ended,omitzero"`
	// WaitsFor and Refusals are Markdown.
	WaitsFor           string   `json:"waits_for,omitempty"`
	Refusals           []string `json:"refusals,omitempty"`
	DestructiveFailure bool     `json:"destructive_failure"`
	TicketURL          string   `json:"ticket_url,omitempty"`
	// ChangeName and ChangeURL identify the change ticket that the run started under, filed, or is waiting for.
	ChangeName string `json:"change_name,omitempty"`
	ChangeURL  string `json:"change_url,omitempty"`
	// Rollback is true for an apply that returns all its roots to the target branch's code.
	Rollback bool `json:"rollback"`
	// Results has one result for each of Roots.
	Results []Result `json:"results"`
	// Guests is empty unless the run is a restore.
	Guests []RestoredGuest `json:"guests,omitempty"`
}

// Result is what a run has done to one root.
type Result struct {
	Root string `json:"root"`
	// Kind is the kind of the root's plan: "change", "destroy" or "rollback".
	Kind  string `json:"kind,omitempty"`
	Phase string `json:"phase"`
}

// RestoredGuest is how far the restore of one guest has come.
type RestoredGuest struct {
	Root    string `json:"root"`
	Address string `json:"address"`
	Label   string `json:"label"`
	Archive string `json:"archive"`
	Stage   string `json:"stage"`
}

// Damage is a resource that is missing or tainted now.
type Damage struct {
	Root    string `json:"root"`
	Address string `json:"address"`
	Label   string `json:"label"`
	// Cause is "not-replaced", "may-be-gone", "mistaken" or "tainted".
	Cause string    `json:"cause"`
	Since time.Time `json:"since"`
	// Request and Run are those of the apply that caused it.
	Request    Request `json:"request"`
	Run        string  `json:"run"`
	TicketName string  `json:"ticket_name,omitempty"`
	TicketURL  string  `json:"ticket_url,omitempty"`
	Archive    string  `json:"archive,omitempty"`
	// Command is the comment on Request that restores or untaints it, if there is one.
	Command string `json:"command,omitempty"`
}

// Token is a token of the configuration that expires within two weeks, or has expired.
type Token struct {
	Forge   string `json:"forge"`
	Setting string `json:"setting"`
	// Match is the `match` of the entry under `repos` that has the token.
	Match   string    `json:"match,omitempty"`
	Expires time.Time `json:"expires"`
}

// RunDetail is a run with its steps.
type RunDetail struct {
	Run
	Steps []Step `json:"steps"`
}

// Step is the applying of one root's plan.
type Step struct {
	Root   string   `json:"root"`
	Phase  string   `json:"phase"`
	Counts Counts   `json:"counts"`
	Ledger []Change `json:"ledger"`
	Log    string   `json:"log"`
	// LogCut is true when the log's start is left out.
	LogCut bool `json:"log_cut"`
}

// Change is the outcome of one planned change.
type Change struct {
	Address     string `json:"address"`
	Action      string `json:"action"`
	Destructive bool   `json:"destructive"`
	Status      string `json:"status"`
	// Gone is true when the old object was deleted.
	Gone  bool   `json:"gone"`
	Error string `json:"error,omitempty"`
}

// Hold keeps all other merge requests from applying.
type Hold struct {
	Request Request   `json:"request"`
	Since   time.Time `json:"since,omitzero"`
	// Unknown is true while an apply may still be running.
	Unknown bool `json:"unknown"`
	// Unsaved is true while the backend lacks the state that an apply left.
	Unsaved bool `json:"unsaved"`
}

// Lock is the lock of a root, a state or a group. It is held, or runs are waiting for it.
type Lock struct {
	ID   string `json:"id"`
	Kind string `json:"kind"`
	// Name is the root's path, or the name of the state or the group.
	Name string `json:"name"`
	Hold *Hold  `json:"hold,omitempty"`
	// Line has the IDs of the runs in the lock's queue, in order.
	Line []string `json:"line"`
}

// Root is a root that was planned, applied or found to have drifted.
type Root struct {
	ID      string       `json:"id"`
	Forge   string       `json:"forge"`
	Repo    string       `json:"repo"`
	Path    string       `json:"path"`
	Hold    *Hold        `json:"hold,omitempty"`
	Drift   *DriftedRoot `json:"drift,omitempty"`
	LastRun *Run         `json:"last_run,omitempty"`
	// LastResult is what LastRun has done to this root.
	LastResult *Result  `json:"last_result,omitempty"`
	Missing    []Damage `json:"missing"`
	Tainted    []Damage `json:"tainted"`
}

// FreezeOrder asks for a freeze.
type FreezeOrder struct {
	// Repo is a path or a glob.
	Repo   string    `json:"repo"`
	Forge  string    `json:"forge,omitempty"`
	Reason string    `json:"reason"`
	By     string    `json:"by,omitempty"`
	Until  time.Time `json:"until,omitzero"`
}

// Freeze is an active freeze.
type Freeze struct {
	FreezeOrder
	Since time.Time `json:"since,omitzero"`
	// Configured is true for a freeze in the service's configuration, which the API cannot lift.
	Configured bool `json:"configured"`
	// Covers has the paths of the known repositories that it stops.
	Covers []string `json:"covers"`
}

// Ticket is an open ticket.
type Ticket struct {
	Kind    string    `json:"kind"`
	Title   string    `json:"title"`
	Name    string    `json:"name"`
	URL     string    `json:"url"`
	Opened  time.Time `json:"opened"`
	Request Request   `json:"request"`
	// Run is the ID of the run whose failure opened it.
	Run string `json:"run,omitempty"`
}

// Held is a merge request's hold on roots.
type Held struct {
	Hold
	Roots []string `json:"roots"`
	// UnsavedRoots are those of Roots whose state is not saved.
	UnsavedRoots []string `json:"unsaved_roots,omitempty"`
}

// Status is what needs a person, and what is under way.
type Status struct {
	Missing       []Damage       `json:"missing"`
	Tainted       []Damage       `json:"tainted"`
	Failed        []Run          `json:"failed"`
	Tickets       []Ticket       `json:"tickets"`
	Running       []Run          `json:"running"`
	Waiting       []Run          `json:"waiting"`
	Held          []Held         `json:"held"`
	Drift         []Drift        `json:"drift"`
	Freezes       []Freeze       `json:"freezes"`
	OfflineAgents []OfflineAgent `json:"offline_agents"`
	// Tokens is empty unless the caller has the admin token.
	Tokens []Token `json:"tokens"`
	// BrokenFiles is empty unless the caller has the admin token.
	BrokenFiles []BrokenFile `json:"broken_files"`
}

// BrokenFile is a customer's file that cannot be used.
type BrokenFile struct {
	File   string `json:"file"`
	Reason string `json:"reason"`
}

// OfflineAgent is an agent that has no host online.
type OfflineAgent struct {
	Name  string    `json:"name"`
	Since time.Time `json:"since"`
}

// AuditEntry is one entry of the audit log.
type AuditEntry struct {
	At     time.Time `json:"at"`
	Event  string    `json:"event"`
	Actor  string    `json:"actor,omitempty"`
	Forge  string    `json:"forge,omitempty"`
	Repo   string    `json:"repo,omitempty"`
	Number int64     `json:"number,omitempty"`
	// Comment is the ID of the command's comment.
	Comment int64  `json:"comment,omitempty"`
	Detail  string `json:"detail,omitempty"`
}
