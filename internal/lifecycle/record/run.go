package record

import (
	"fmt"
	"slices"
	"time"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/plan"
)

// Run is one /apply, repair or /restore, from its comment to its outcome.
type Run struct {
	Ref Ref `json:"ref"`
	// ID, URL and Written are the ID, URL and time of the command's comment.
	ID      int64      `json:"id"`
	URL     string     `json:"url,omitempty"`
	Written time.Time  `json:"written"`
	Actor   forge.User `json:"actor"`
	Roots   []string   `json:"roots,omitempty"`
	Confirm string     `json:"confirm,omitempty"`
	// Emergency is the reason given for skipping approvals and windows.
	Emergency string `json:"emergency,omitempty"`
	// NoBackup is true when the command asked to skip the backups.
	NoBackup bool `json:"no_backup,omitempty"`
	// Schedule is nil unless the command asked to wait for the right time.
	Schedule *Schedule `json:"schedule,omitempty"`
	// Repair, unless nil, is what the run does in place of applying plans.
	Repair *Repair `json:"repair,omitempty"`
	// Restore, unless nil, is what the run of a /restore does.
	Restore *Restore `json:"restore,omitempty"`
	// Offer is the most that the summary can have shown when we first saw the command.
	Offer    Offer     `json:"offer"`
	Received time.Time `json:"received"`

	Phase Phase `json:"phase"`
	// Wait, unless nil, is why the run cannot start yet.
	Wait     *Wait     `json:"wait,omitempty"`
	Refusals []Refusal `json:"refusals,omitempty"`
	// Locks are the names of the locks in whose queues the run is.
	Locks []string `json:"locks,omitempty"`
	// Failing is the time since which errors have prevented the check of the gates. NotBefore is when to try again.
	Failing   time.Time `json:"failing,omitzero"`
	NotBefore time.Time `json:"not_before,omitzero"`
	// Checking is the time since which the forge has not known whether the request can be merged.
	Checking time.Time `json:"checking,omitzero"`
	// Replans counts the times that a plan turned out stale under the lock.
	Replans int `json:"replans,omitempty"`

	// CancelledBy is who asked the run to stop.
	CancelledBy forge.User `json:"cancelled_by,omitzero"`
	Backups     Backups    `json:"backups,omitzero"`

	Head      string       `json:"head,omitempty"`
	Source    Source       `json:"source,omitzero"`
	Approvers []forge.User `json:"approvers,omitempty"`
	// Change, unless nil, is the change ticket that allowed the run, or that the run opened in an emergency.
	Change *ChangeRef `json:"change,omitempty"`
	// Host is the ID of the data folder. Only that host can read the engine's outcome.
	Host  string  `json:"host,omitempty"`
	Steps []*Step `json:"steps,omitempty"`
	// Deferred lists the chosen roots that have no step. A root that comes after one of Steps is
	// planned again once that step is applied, and the run is then queued again. In a run that has
	// ended, these roots were not applied.
	Deferred []string `json:"deferred,omitempty"`
	// Confirmed holds, by deferred root, the fingerprint that Confirm covered.
	Confirmed map[string]string `json:"confirmed,omitempty"`
	Started   time.Time         `json:"started,omitzero"`
	Ended     time.Time         `json:"ended,omitzero"`
	// EndHead is the request's head when the run ended.
	EndHead string `json:"end_head,omitempty"`

	Incident *Incident `json:"incident,omitempty"`
}

// Schedule is how far an /apply --in-window has come.
type Schedule struct {
	// Head is the request's head commit when the run passed the other gates and began to wait. It is empty until then.
	Head string `json:"head,omitempty"`
	// UnderChange is true once the run has waited for a change ticket's approval or dates.
	UnderChange bool `json:"under_change,omitempty"`
	// Opened is when the run's time came and it passed all gates. From then on it is like any other apply.
	Opened time.Time `json:"opened,omitzero"`
}

// Repair is a change to a root's state that no plan can make.
type Repair struct {
	// Command is Untaint or ForceUnlock, and Subject its address or lock ID.
	Command string `json:"command"`
	Subject string `json:"subject"`
	Root    string `json:"root"`
	// Source is code that was reviewed, since it runs with the credentials of an apply.
	Source Source            `json:"source"`
	Errors []plan.Diagnostic `json:"errors,omitempty"`
}

// The commands that repair a state.
const (
	Untaint     = "untaint"
	ForceUnlock = "force-unlock"
)

// Untaints reports whether the repair is an /untaint, and not a /force-unlock.
func (r *Repair) Untaints() bool { return r.Command == Untaint }

// OnMerge is the ID of the run that a merge starts, which has no comment.
const OnMerge int64 = -1

// RunQueue has the key of each run that waits for a worker. It is declared here for packages that only read the store.
const RunQueue = "apply"

// RunKey is a run's key in the store, its queue and a lock's queue.
func RunKey(ref Ref, id int64) string { return fmt.Sprintf("%s:%d", ref.Key(), id) }

// Key returns the run's RunKey.
func (r *Run) Key() string { return RunKey(r.Ref, r.ID) }

// Run returns the run with a key.
func (tx *Tx) Run(key string) *Run { return mutable[Run](tx, RunPrefix+key) }

// Current returns the first step that is not both applied and checked, or nil.
func (r *Run) Current() *Step {
	if i := slices.IndexFunc(r.Steps, func(s *Step) bool { return s.Phase != Succeeded || s.Check == nil }); i >= 0 {
		return r.Steps[i]
	}
	return nil
}

// Step returns the run's step on a root, or nil.
func (r *Run) Step(root string) *Step {
	if i := slices.IndexFunc(r.Steps, func(s *Step) bool { return s.Root == root }); i >= 0 {
		return r.Steps[i]
	}
	return nil
}

// FailedWithIncident reports whether the run has its own incident, and has not turned out to have succeeded.
func (r *Run) FailedWithIncident() bool { return r.Incident != nil && r.Phase != Succeeded }

// BackupOf returns the finished backup of the guest at an address, or nil.
func (r *Run) BackupOf(root, address string) *Backup {
	for _, backup := range r.Backups.List {
		if backup.Root == root && backup.Address == address && backup.IsCurrentGuest() && backup.State == BackupDone {
			return backup
		}
	}
	return nil
}

// ApproverLogins lists the users with whose approval the run started.
func (r *Run) ApproverLogins() (logins []string) {
	for _, user := range r.Approvers {
		logins = append(logins, user.Login)
	}
	return logins
}

// ApprovedChange returns the change ticket whose approval let the run start, or nil.
func (r *Run) ApprovedChange() *ChangeRef {
	if r.Emergency != "" {
		return nil
	}
	return r.Change
}

// Cancelled reports whether someone has asked the run to stop.
func (r *Run) Cancelled() bool { return r.CancelledBy != forge.User{} }

// Pending reports whether the run has neither started nor ended.
func (r *Run) Pending() bool { return r.Phase == Queued || r.Phase == Preparing }

// Scheduled reports whether the run was left to wait for its time, and has started nothing yet.
func (r *Run) Scheduled() bool {
	return r.Schedule != nil && r.Schedule.Head != "" && r.Pending() && len(r.Steps) == 0
}

// AwaitsOpening reports whether the run may wait for its window or change ticket, instead of being refused.
func (r *Run) AwaitsOpening() bool { return r.Schedule != nil && r.Schedule.Opened.IsZero() }

// Due returns the time from which the run was meant to start.
func (r *Run) Due() time.Time {
	if r.Schedule != nil && !r.Schedule.Opened.IsZero() {
		return r.Schedule.Opened
	}
	return r.Received
}

// WentWrong reports whether the run started and did not end well.
func (r *Run) WentWrong() bool { return r.Phase.wentWrong() }

// DestructiveFailure reports whether a step went wrong, in a run that destroyed something or may have. A run that
// was stopped between two roots has no such step: everything that it destroyed was planned.
func (r *Run) DestructiveFailure() bool {
	failed := slices.ContainsFunc(r.Steps, func(s *Step) bool { return s.Phase.wentWrong() })
	return r.WentWrong() && failed && r.Destroyed()
}

// Touched lists the roots that a run has started on.
func (r *Run) Touched() (roots []string) {
	if r.Repair != nil {
		return []string{r.Repair.Root}
	}
	if r.Restore != nil {
		return r.Restore.Roots()
	}
	for _, step := range r.Steps {
		if step.Phase != Queued {
			roots = append(roots, step.Root)
		}
	}
	return roots
}

// Destroyed reports whether the run destroyed something, or may have, however it ended.
func (r *Run) Destroyed() bool {
	return slices.ContainsFunc(r.Steps, func(s *Step) bool { return slices.ContainsFunc(s.Ledger.Entries, s.Hit) })
}
