package protocol

import (
	"github.com/planwarden/planwarden/internal/executor"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan/cluster"
)

// Method is the name of a call or a callback, with the types of its arguments and its result.
type Method[Args, Value any] string

// None stands for no arguments, or no result.
type None struct{}

// The methods of executor.Worksite.
const (
	Plan         Method[record.PlanJob, executor.Planned] = "plan"
	PlanForDrift Method[DriftRoot, executor.Planned]      = "plan-for-drift"
	Tidy         Method[None, None]                       = "tidy"
)

// Prefetch takes a merge request's target branch. The agent fetches that branch and the merge request's head, since a
// plan may follow.
const Prefetch Method[string, None] = "prefetch"

// The methods of executor.Run.
const (
	Stage          Method[Step, bool]                                   = "stage"
	Unmet          Method[Step, []string]                               = "unmet"
	GuestsToBackUp Method[Step, []cluster.Loss]                         = "guests-to-back-up"
	BackUp         Method[Backups, []record.Refusal]                    = "back-up"
	StopBackups    Method[Backups, None]                                = "stop-backups"
	Snapshot       Method[Backups, []byte]                              = "snapshot"
	Start          Method[Step, None]                                   = "start"
	Await          Method[Step, bool]                                   = "await"
	Progress       Method[ProgressSince, Progressed]                    = "progress"
	Stop           Method[StopStep, None]                               = "stop"
	Outcome        Method[Step, record.Outcome]                         = "outcome"
	Check          Method[Step, record.Check]                           = "check"
	OpenState      Method[Repair, string]                               = "open-state"
	RepairState    Method[Repair, None]                                 = "repair"
	Examine        Method[executor.Restoration, Examined]               = "examine"
	Restore        Method[executor.Restoration, record.RestoreProgress] = "restore"
	Clear          Method[[]string, None]                               = "clear"
	Leave          Method[None, None]                                   = "leave"
)

// The callbacks.
const (
	// SealedPlan takes the ID of one of the call's plans.
	SealedPlan    Method[string, []byte]               = "sealed-plan"
	SaveBackups   Method[[]*record.Backup, None]       = "save-backups"
	ReportRestore Method[record.RestoreProgress, None] = "report-restore"
)

// DriftRoot is a root at a commit.
type DriftRoot struct {
	Commit string `json:"commit"`
	Root   string `json:"root"`
}

// Step is an executor.Step.
type Step struct {
	PlanID string `json:"plan_id"`
	// Plan is omitted once it was sent in a successful call with the same handle.
	Plan   *record.Plan  `json:"plan,omitempty"`
	Source record.Source `json:"source"`
	Target string        `json:"target"`
}

// Backups holds some of a run's backups, and the steps that need them.
type Backups struct {
	List   []*record.Backup `json:"list"`
	Steps  []Step           `json:"steps"`
	Reason string           `json:"reason,omitempty"`
}

// ProgressSince asks for a step's progress, if that has changed since Version.
type ProgressSince struct {
	Step    Step  `json:"step"`
	Version int64 `json:"version"`
}

// Progressed answers a ProgressSince. Progress is nil if the version has not changed.
type Progressed struct {
	Progress *record.Progress `json:"progress,omitempty"`
	Version  int64            `json:"version"`
}

// StopStep interrupts a step.
type StopStep struct {
	Step Step              `json:"step"`
	Why  record.StopReason `json:"why"`
}

// Repair is a state repair, with its merge request's target branch.
type Repair struct {
	Repair record.Repair `json:"repair"`
	Target string        `json:"target,omitempty"`
}

// Examined is what executor.Restorer's Examine returns.
type Examined struct {
	Site  *record.RestoreSite  `json:"site,omitempty"`
	Fault *record.RestoreFault `json:"fault,omitempty"`
}
