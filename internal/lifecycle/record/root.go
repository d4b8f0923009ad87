package record

import (
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/plan/address"
	"github.com/planwarden/planwarden/rules"
)

// RootState is the state of a root in one request.
type RootState string

// The states of a root.
const (
	// RootStale needs a new plan, which has not been asked for yet.
	RootStale RootState = "stale"
	// RootPlanning waits for its plan.
	RootPlanning RootState = "planning"
	// RootPlanned has its plan, which may have failed.
	RootPlanned RootState = "planned"
	// RootReserved belongs to a run, which uses its checkout.
	RootReserved RootState = "reserved"
	// RootOutdated is reserved, and needs a new plan once the run releases it.
	RootOutdated RootState = "outdated"
	// RootApplied had its plan applied in full.
	RootApplied RootState = "applied"
	// RootFinished is merged with nothing left to apply. Later merges of other requests do not affect it.
	RootFinished RootState = "finished"
)

// RootTransitions are the allowed transitions of a root.
var RootTransitions = Transitions[RootState]{
	RootStale:    {RootPlanning},
	RootPlanning: {RootPlanned, RootStale},
	RootPlanned:  {RootReserved, RootFinished, RootStale},
	RootReserved: {RootPlanned, RootApplied, RootOutdated, RootStale},
	RootOutdated: {RootReserved, RootStale},
	RootApplied:  {RootFinished, RootStale},
	RootFinished: {RootStale},
}

// Result is the result of applying a root's plan in full. It is empty until then.
type Result string

// The results.
const (
	// Settled means that no change is known to remain.
	Settled Result = "settled"
	// Unsettled means that the plan after the apply was not empty.
	Unsettled Result = "unsettled"
)

// Root is the record of one root module in a request.
type Root struct {
	// Path is the root's name, which is its folder unless the repository gives it another.
	Path  string    `json:"path"`
	State RootState `json:"state"`
	// Ownership decides who may apply the root, and how many approvals that needs.
	Ownership config.Ownership `json:"ownership,omitzero"`
	// Run is the ID of the run that has reserved the root, or 0.
	Run int64 `json:"run,omitempty"`

	// Plan is the ID of the last plan that was asked for. Previous is the last good plan before it.
	Plan     string `json:"plan"`
	Previous string `json:"previous,omitempty"`
	Result   Result `json:"result,omitempty"`
	// Inputs is the hash of what Plan is made from. It is empty once the plan was invalidated.
	Inputs string `json:"inputs"`
	// Since is when Plan was asked for, and Head is the newest head commit for which Plan is valid.
	Since time.Time `json:"since"`
	Head  string    `json:"head"`

	PlanOptions
	// After lists the request's roots that must be applied before this one.
	After []string `json:"after,omitempty"`
	// Destroy asks for a plan that destroys every resource in the root. Gone is true when the request removes the
	// root, and that plan is then made from the target branch's code.
	Destroy bool `json:"destroy,omitempty"`
	Gone    bool `json:"gone,omitempty"`
	// Why lists the first few changed files that the root reads, and how the root uses each.
	Why []string `json:"why,omitempty"`
	// Hooks says how the request changes the root's hooks, until that is applied. After the merge, a comparison
	// with the target branch no longer shows this.
	Hooks []rules.Hook `json:"hooks,omitempty"`
	// AppliedHooks are the hooks that the request's last apply of this root had.
	AppliedHooks []rules.Hook `json:"applied_hooks,omitempty"`
	// Waivers are the latest waivers for this root. Each counts only for its own plan and commit.
	Waivers []Waiver `json:"waivers,omitempty"`
	// Unfinished names the after_apply hooks that the root's last apply did not finish.
	Unfinished []string `json:"unfinished,omitempty"`
}

// NewRoot returns a root that has no plan yet.
func NewRoot(path string) *Root { return &Root{Path: path, State: RootStale} }

func (r *Root) become(state RootState) { RootTransitions.move("the root "+r.Path, &r.State, state) }

// Settings returns the settings of a repository that apply to the root.
func (r *Root) Settings(repo config.Repo) config.Repo { return repo.ForRoot(r.Ownership.Or(r.Path)) }

// Reserved reports whether a run has the root.
func (r *Root) Reserved() bool { return r.State == RootReserved || r.State == RootOutdated }

// AwaitsPlan reports whether the root's next plan is still to come.
func (r *Root) AwaitsPlan() bool {
	return r.State == RootStale || r.State == RootPlanning || r.State == RootOutdated
}

// WasApplied reports whether Plan was applied in full.
func (r *Root) WasApplied() bool { return r.Result != "" }

// Invalidated reports whether Invalidate was called since Plan was asked for.
func (r *Root) Invalidated() bool { return r.Inputs == "" }

// Invalidate makes the root need a new plan, even if its code stays the same.
func (r *Root) Invalidate() {
	r.Inputs = ""
	r.Outdate()
}

// Outdate records that the plan no longer fits the code or the state.
func (r *Root) Outdate() {
	if r.Reserved() {
		r.become(RootOutdated)
	} else {
		r.become(RootStale)
	}
}

// KeepPlan records that the plan is also valid for a head commit.
func (r *Root) KeepPlan(head string) {
	r.Head = head
	if r.State == RootOutdated {
		r.become(RootReserved)
	}
}

// AskForPlan records that the plan with an ID is being made.
func (r *Root) AskForPlan(id, inputs, head string, now time.Time) {
	r.become(RootPlanning)
	r.Plan = id
	r.Result = ""
	r.Inputs = inputs
	r.Head = head
	r.Since = now
}

// AdoptPlan records that the plan has been made, and may be shown.
func (r *Root) AdoptPlan() { r.become(RootPlanned) }

// Reserve gives the root to a run.
func (r *Root) Reserve(run int64) {
	r.become(RootReserved)
	r.Run = run
}

// Unreserve releases the root from a run that has not applied its plan in full.
func (r *Root) Unreserve() { r.leaveRun(RootPlanned) }

// MarkApplied releases the root from a run that has applied its plan in full.
func (r *Root) MarkApplied(result Result) {
	r.leaveRun(RootApplied)
	r.Result = result
	r.Hooks = nil
	r.Unfinished = nil
}

func (r *Root) leaveRun(next RootState) {
	if r.State == RootOutdated {
		next = RootStale
	}
	r.become(next)
	r.Run = 0
}

// Finish records that the root of a merged request has nothing left to apply.
func (r *Root) Finish() { r.become(RootFinished) }

// PlanOptions are the options that commands have set for a root's plan. They last until an apply or a /plan.
// Forget also remains after a failed apply.
type PlanOptions struct {
	Replace []string         `json:"replace,omitempty"`
	Forget  []address.Forget `json:"forget,omitempty"`
	Import  []Import         `json:"import,omitempty"`
	// Target limits the plan to some addresses, and what they depend on.
	Target []string `json:"target,omitempty"`
	// Rollback is the ID of the comment that asked for the target's code in place of the request's.
	Rollback int64 `json:"rollback,omitempty"`
}

// Special reports whether the plan differs from the one that the request's code alone gives.
func (o PlanOptions) Special() bool {
	return len(o.Replace)+len(o.Forget)+len(o.Import)+len(o.Target) > 0 || o.Rollback != 0
}

// Partial reports whether the plan leaves some of the root out.
func (o PlanOptions) Partial() bool { return len(o.Target) > 0 }

// Import is an existing object that is to be managed at an address.
type Import struct {
	Address string `json:"address"`
	ID      string `json:"id"`
}

// Removal is a root whose code is deleted, and what it leaves behind.
type Removal struct {
	Path      string   `json:"path"`
	Resources []string `json:"resources,omitempty"`
	// OnTarget is true when the target had the root's code while the request was open.
	OnTarget bool `json:"on_target,omitempty"`
	// Heirs are the roots that use the same backend. Moved is true when the root was renamed to them.
	Heirs []string `json:"heirs,omitempty"`
	Moved bool     `json:"moved,omitempty"`
}
