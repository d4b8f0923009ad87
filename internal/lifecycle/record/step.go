package record

import (
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/rules"
)

// Step is the apply of one root's plan.
type Step struct {
	Root   string      `json:"root"`
	Plan   string      `json:"plan"`
	Phase  Phase       `json:"phase"`
	Counts plan.Counts `json:"counts"`
	Ledger plan.Ledger `json:"ledger"`
	Kind   PlanKind    `json:"kind,omitempty"`
	// Folder and Workspace come from the plan. They tell people where to push an ErroredState.
	Folder    string `json:"folder,omitempty"`
	Workspace string `json:"workspace,omitempty"`
	// Partial is true for a plan that was limited by --target.
	Partial bool `json:"partial,omitempty"`
	// Fingerprint is the fingerprint of this step's plan alone, or "".
	Fingerprint string `json:"fingerprint,omitempty"`
	// Recreates lists the addresses at which the step creates a missing resource again, with confirmation.
	Recreates []string `json:"recreates,omitempty"`
	// Originals holds, by address in Recreates, the archive from before the earlier loss, if there is one.
	Originals map[string]string `json:"originals,omitempty"`
	// Recovered lists the addresses that the step has lost, and that exist again or were dismissed.
	Recovered []string `json:"recovered,omitempty"`
	// SeenIntact lists the addresses in Recovered that a plan showed while the outcome was unknown. The engine may have
	// destroyed them afterwards.
	SeenIntact []string `json:"seen_intact,omitempty"`
	// Restored lists the addresses in Recovered that a /restore has brought back.
	Restored []string `json:"restored,omitempty"`
	// Stopped is why planwarden interrupted the engine, if it did.
	Stopped StopReason `json:"stopped,omitempty"`
	// Died is true when the engine ended without an exit code. Its log may then lack its end.
	Died bool `json:"died,omitempty"`
	// StateLock is the ID of the lock that a killed engine left on its state.
	StateLock string `json:"state_lock,omitempty"`
	// LockUnchecked is true when the backend did not say whether the engine left a lock.
	LockUnchecked bool `json:"lock_unchecked,omitempty"`
	// ErroredState is the path of the saved state that the backend did not accept.
	ErroredState string `json:"errored_state,omitempty"`
	// Unfinished names the after_apply hooks that did not finish. The engine itself may have finished.
	Unfinished []string `json:"unfinished,omitempty"`
	// Check is nil until the plan after the apply was made.
	Check *Check `json:"check,omitempty"`
}

// Uncertain reports whether the engine may have done more than the ledger says.
func (s *Step) Uncertain() bool { return s.Phase == Unknown || s.Died }

// Hit reports whether an entry of the step's ledger destroyed something, or may have.
func (s *Step) Hit(e plan.Entry) bool {
	return e.Destructive && (s.Uncertain() || e.Status != plan.NotStarted && !e.Spared)
}

// StopReason is why planwarden interrupted an engine.
type StopReason string

// The reasons to stop an engine.
const (
	StoppedByCancel   StopReason = "cancel"
	StoppedByShutdown StopReason = "shutdown"
	StoppedByTimeout  StopReason = "timeout"
	StoppedByLog      StopReason = "log"
)

// Progress is how far a step's engine has come.
type Progress struct {
	Ledger plan.Ledger
	Log    Log
}

// Outcome is how a step's engine ended, as its host reports it.
type Outcome struct {
	Progress
	// Spawned is false when the engine certainly never ran.
	Spawned bool
	// Exited is false when there is no exit code: the engine or its runner was killed.
	Exited   bool
	ExitCode int
	// Hook names the hook at which the step stopped, if any.
	Hook    string
	Stopped StopReason
	// These are as in Step.
	StateLock     string
	LockUnchecked bool
	ErroredState  string
}

// Check is what the plan after an apply found.
type Check struct {
	// Remains describes each change that is still planned, in plain text.
	Remains []string `json:"remains,omitempty"`
	// Causes are the findings that say why those changes remain.
	Causes []rules.Finding   `json:"causes,omitempty"`
	Errors []plan.Diagnostic `json:"errors,omitempty"`
	Guests GuestChecks       `json:"guests,omitzero"`
	// Inventory is nil if that plan failed. It is stored in a GuestList, and not here.
	Inventory *plan.Inventory `json:"inventory,omitempty"`
}

// Unsettled reports whether the plan after the apply was made, and still has changes.
func (c *Check) Unsettled() bool { return c != nil && len(c.Remains) > 0 }

// Log is the end of a step's output, redacted and as plain text. It is in the
// store so that every replica can show it.
type Log struct {
	Text string `json:"text"`
	// Cut is true when the start of the output is left out.
	Cut bool `json:"cut,omitempty"`
}

func logKey(runKey, root string) string { return logPrefix + runKey + ":" + root }

// Log returns the log of a run's step, or nil.
func (tx *Tx) Log(runKey, root string) *Log { return immutable[Log](tx, logKey(runKey, root)) }

// SetLog replaces the log of a run's step.
func (tx *Tx) SetLog(runKey, root string, log Log) { put(tx, logKey(runKey, root), &log) }
