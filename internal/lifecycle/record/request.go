package record

import (
	"slices"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/forge"
)

// Request is planwarden's record of one merge request.
type Request struct {
	Ref Ref `json:"ref"`
	// Facts are what the forge said at the time ReadAt. Reads counts the reads, so that an older read
	// cannot overwrite a newer one.
	Facts  forge.Request `json:"facts"`
	ReadAt time.Time     `json:"read_at"`
	Reads  int64         `json:"reads"`
	// Pushed is when we saw the head commit change.
	Pushed time.Time `json:"pushed,omitzero"`
	// Retargeted is true once we have seen the target branch change.
	Retargeted bool `json:"retargeted,omitempty"`
	// Bygone is true for a request that had ended before we served its repository.
	Bygone bool `json:"bygone,omitempty"`
	// Missing is the time since which the forge has said that the request does not exist.
	Missing time.Time `json:"missing,omitzero"`
	// Deleted is true once we accept that the request is gone. Facts then say that it is closed, unless it was merged.
	Deleted bool `json:"deleted,omitempty"`
	// Seen lists the comments that were checked for commands, so that no command runs twice.
	Seen []int64 `json:"seen,omitempty"`
	// Listed lets the next reading of a long conversation list only what has changed.
	Listed ListedComments `json:"listed,omitzero"`

	// Vouched is the last head commit for which a user with write access asked for a plan.
	Vouched string `json:"vouched,omitempty"`
	// AuthorWrote is when the author last had write access.
	AuthorWrote time.Time `json:"author_wrote,omitzero"`
	// Obstacle, unless nil, is why nothing can be planned. Source and Roots then keep their earlier values.
	Obstacle *Obstacle `json:"obstacle,omitempty"`
	Source   Source    `json:"source"`
	Roots    []*Root   `json:"roots,omitempty"`
	// ServedTarget is the branch that Source.Tip is from. Its code is trusted, unlike that of Facts.Target, which the
	// author can change to any branch.
	ServedTarget string `json:"served_target,omitempty"`
	// Removed lists the roots whose code the request deletes.
	Removed []Removal `json:"removed,omitempty"`
	// Unplanned lists the roots that the request touches, but that are planned only when someone asks.
	Unplanned []string `json:"unplanned,omitempty"`
	// UnreadVarFiles lists the var files that the request changes, and that no root reads.
	UnreadVarFiles []string `json:"unread_var_files,omitempty"`
	// Asked lists the roots that someone named in /plan.
	Asked []string `json:"asked,omitempty"`
	// Plans counts the plans that were asked for, and gives each its number.
	Plans int64 `json:"plans"`

	// Offer is what the summary should show, and Showings what it has shown, oldest first.
	Offer    Offer     `json:"offer"`
	Showings []Showing `json:"showings,omitempty"`

	// Consent is used only for the summary. The gates always ask the forge again.
	Consent Consent `json:"consent,omitzero"`

	// Runs lists the runs that have not ended, and LastRun is the last that started.
	Runs    []int64 `json:"runs,omitempty"`
	LastRun int64   `json:"last_run,omitempty"`
	// Change is the ID of the change ticket whose approval may count, or 0. AskedChanges are the IDs of the
	// /change commands that wait for plans.
	Change       int64   `json:"change,omitempty"`
	AskedChanges []int64 `json:"asked_changes,omitempty"`
	// Rechecked is when someone last asked for a plan, or repaired a state.
	Rechecked time.Time `json:"rechecked,omitzero"`
	// Changed lists the roots on which an apply has ever started.
	Changed []string `json:"changed,omitempty"`
	// Destroyed lists the roots in which an apply destroyed something, or may have. A rollback does not
	// remove a root from this list.
	Destroyed []string `json:"destroyed,omitempty"`
	// Restores lists the runs of the request's /restore commands.
	Restores []int64 `json:"restores,omitempty"`
	// NewOutputs lists the applied roots whose plans changed outputs. The roots that depend on them join the request.
	NewOutputs []string `json:"new_outputs,omitempty"`
	// AppliedFrom holds, for each root in Changed, the code of its last apply. AppliedAs holds its ownership then.
	AppliedFrom map[string]Source           `json:"applied_from,omitempty"`
	AppliedAs   map[string]config.Ownership `json:"applied_as,omitempty"`
	// Holds lists the locks that the request holds, or on which it has left an unsaved state.
	Holds []string `json:"holds,omitempty"`
}

// ListedComments is how far a request's comments have been read. The texts of reviews are left out.
type ListedComments struct {
	// Count is how many comments the request had.
	Count int `json:"count"`
	// Until is the forge's time of the last change to a comment. When it is zero, all comments must be listed.
	Until time.Time `json:"until,omitzero"`
}

// Consent is who had approved a request's head, and who may have pushed it, when it was last read.
type Consent struct {
	Approvals []Approval   `json:"approvals,omitempty"`
	Pushers   []forge.User `json:"pushers,omitempty"`
}

// Approval is an approval, and whether the approver has write access.
type Approval struct {
	forge.Approval
	Writer bool
}

// Source is the code that is planned: the merge of Head into Tip, or Tip alone.
type Source struct {
	Tip  string `json:"tip"`
	Head string `json:"head,omitempty"`
}

// Request returns a request's record. In a new record, Reads is 0.
func (tx *Tx) Request(ref Ref) *Request { return mutable[Request](tx, RequestPrefix+ref.Key()) }

// Closed reports whether the request can no longer be planned or applied, unless it is reopened.
func (r *Request) Closed() bool { return r.Facts.State == forge.Closed || r.Deleted }

// Ended reports whether the request is known to be merged or closed.
func (r *Request) Ended() bool { return r.Facts.State == forge.Merged || r.Closed() }

// Trusted reports whether the head's code may run.
func (r *Request) Trusted() bool {
	return r.Facts.State == forge.Merged || r.Vouched == r.Facts.Head || !r.Facts.Fork && !r.AuthorWrote.IsZero()
}

// Root returns the root at path, or nil.
func (r *Request) Root(path string) *Root {
	if i := slices.IndexFunc(r.Roots, func(root *Root) bool { return root.Path == path }); i >= 0 {
		return r.Roots[i]
	}
	return nil
}

// Paths lists the roots' paths.
func (r *Request) Paths() []string {
	paths := make([]string, len(r.Roots))
	for i, root := range r.Roots {
		paths[i] = root.Path
	}
	return paths
}

// Pusher returns the user who pushed head to a request according to a webhook, or a zero user.
func (tx *Tx) Pusher(ref Ref, head string) *forge.User {
	return mutable[forge.User](tx, pusherPrefix+ref.Key()+":"+head)
}

// Behind reports whether the request may have changed since we last read it. now is the request as a poll lists
// it, and since is the time from which that poll lists changes.
func (r *Request) Behind(now forge.Request, since time.Time) bool {
	if r.Reads == 0 {
		// A request that ended before we knew it gets no record.
		return now.State == forge.Open || now.Updated.After(since)
	}
	was := r.Facts
	// Two changes within one second can have the same time.
	fresh := now.Updated.Add(2 * time.Second).After(r.ReadAt)
	newPipeline := now.Pipeline != 0 && now.Pipeline != was.Pipeline
	return fresh || newPipeline || !now.Updated.Equal(was.Updated) || now.Notes != was.Notes ||
		now.Head != was.Head || now.Target != was.Target || now.Draft != was.Draft || now.State != was.State
}
