package record

import (
	"slices"
	"time"

	"github.com/planwarden/planwarden/internal/forge"
)

// Request is what we know and want of one merge request.
type Request struct {
	Ref Ref `json:"ref"`
	// Facts are the forge's, as of ReadAt. Reads counts their readings, so that
	// an older one cannot overwrite a newer.
	Facts  forge.Request `json:"facts"`
	ReadAt time.Time     `json:"read_at"`
	Reads  int64         `json:"reads"`
	// Pushed is when we saw the head take the place of another.
	Pushed time.Time `json:"pushed,omitzero"`
	// Bygone is true for a request that had ended before we served its repository.
	Bygone bool `json:"bygone,omitempty"`
	// Missing is since when the forge has denied that the request exists.
	Missing time.Time `json:"missing,omitzero"`
	// Deleted is true once that is believed. Facts then say that the request is closed, unless it was merged.
	Deleted bool `json:"deleted,omitempty"`
	// Seen lists the comments that were looked at, so that none is a command twice.
	Seen []int64 `json:"seen,omitempty"`
	// Listed lets the next reading of a long conversation list only what has changed.
	Listed ListedComments `json:"listed,omitzero"`

	// Vouched is the last head of which a writer asked for a plan.
	Vouched string `json:"vouched,omitempty"`
	// AuthorWrote is when the author last had write access.
	AuthorWrote time.Time `json:"author_wrote,omitzero"`
	// Obstacle, unless nil, is why nothing can be planned. Source and Roots are
	// then as they were before it.
	Obstacle *Obstacle `json:"obstacle,omitempty"`
	Source   Source    `json:"source"`
	Roots    []*Root   `json:"roots,omitempty"`
	// Removed lists the roots whose code the request deletes.
	Removed []Removal `json:"removed,omitempty"`
	// Unplanned lists the roots that it touches, and that are planned only when someone asks.
	Unplanned []string `json:"unplanned,omitempty"`
	// UnreadVarFiles lists the var files that it changes, and that no root reads.
	UnreadVarFiles []string `json:"unread_var_files,omitempty"`
	// Asked lists the roots that someone named in /plan.
	Asked []string `json:"asked,omitempty"`
	// Plans counts the plans that were wanted, and so numbers them.
	Plans int64 `json:"plans"`

	// Offer is what the summary should show, and Showings what it has shown, oldest first.
	Offer    Offer     `json:"offer"`
	Showings []Showing `json:"showings,omitempty"`

	// Consent is only for the summary. The gates ask the forge afresh.
	Consent Consent `json:"consent,omitzero"`

	// Runs lists the runs that have not ended, and LastRun is the last that started.
	Runs    []int64 `json:"runs,omitempty"`
	LastRun int64   `json:"last_run,omitempty"`
	// Change is the ID of the change ticket whose approval may count, or 0.
	// AskedChanges are those of the /change commands that wait for plans.
	Change       int64   `json:"change,omitempty"`
	AskedChanges []int64 `json:"asked_changes,omitempty"`
	// Rechecked is when someone last asked for a plan, or repaired a state.
	Rechecked time.Time `json:"rechecked,omitzero"`
	// Changed lists the roots on which an apply has ever started.
	Changed []string `json:"changed,omitempty"`
	// Destroyed lists those of them in which it destroyed something, or may have. A rollback takes none out.
	Destroyed []string `json:"destroyed,omitempty"`
	// Restores lists the runs of its /restore commands.
	Restores []int64 `json:"restores,omitempty"`
	// NewOutputs lists those of Changed whose plans changed outputs. The roots that
	// depend on one join the request.
	NewOutputs []string `json:"new_outputs,omitempty"`
	// AppliedFrom holds, for each of Changed, the code of its last apply.
	AppliedFrom map[string]Source `json:"applied_from,omitempty"`
	// Holds lists the locks that the request holds, or on which it has left an unsaved state.
	Holds []string `json:"holds,omitempty"`
}

// ListedComments is how far a request's comments have been read. The texts of reviews are left out.
type ListedComments struct {
	// Count is how many comments the request had.
	Count int `json:"count"`
	// Until is the forge's time of the last change to one of them. When it is zero, all must be listed.
	Until time.Time `json:"until,omitzero"`
}

// Consent is who had approved a request's head, and who may have pushed it, when it was last read.
type Consent struct {
	Approvals []Approval   `json:"approvals,omitempty"`
	Pushers   []forge.User `json:"pushers,omitempty"`
}

// Approval is an approval and its giver's access.
type Approval struct {
	forge.Approval
	Writer bool
}

// Source is the code that is planned: the merge of Head into Tip, or Tip alone.
type Source struct {
	Tip  string `json:"tip"`
	Head string `json:"head,omitempty"`
}

// Request returns a request's record. One that is new has no Reads.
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

// Pusher returns who a delivery said pushed head to a request, or a zero user.
func (tx *Tx) Pusher(ref Ref, head string) *forge.User {
	return mutable[forge.User](tx, pusherPrefix+ref.Key()+":"+head)
}

// Behind reports whether the request, as a sweep from since on lists it, may have changed since we last read it.
func (r *Request) Behind(now forge.Request, since time.Time) bool {
	if r.Reads == 0 {
		// One that was over before we knew it gets no record.
		return now.State == forge.Open || now.Updated.After(since)
	}
	was := r.Facts
	// Two changes within one second can have the same time.
	fresh := now.Updated.Add(2 * time.Second).After(r.ReadAt)
	newPipeline := now.Pipeline != 0 && now.Pipeline != was.Pipeline
	return fresh || newPipeline || !now.Updated.Equal(was.Updated) || now.Notes != was.Notes ||
		now.Head != was.Head || now.Target != was.Target || now.Draft != was.Draft || now.State != was.State
}
