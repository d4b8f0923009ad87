package record

import (
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/rules"
)

// PlanKind says what a plan is for.
type PlanKind string

// The kinds of plan.
const (
	// Change is the plan of a merge request's code.
	Change PlanKind = "change"
	// Destroy destroys every resource in a root.
	Destroy PlanKind = "destroy"
	// Rollback returns a root to the target branch's code.
	Rollback PlanKind = "rollback"
)

// Plan is the outcome of planning one root. It never changes, and holds no secret.
type Plan struct {
	ID     string    `json:"id"`
	Kind   PlanKind  `json:"kind"`
	Root   string    `json:"root"`
	Source Source    `json:"source"`
	Inputs string    `json:"inputs"`
	Made   time.Time `json:"made"`
	Engine string    `json:"engine,omitempty"`
	// Workspace is empty unless the root or its `env` sets one.
	Workspace string `json:"workspace,omitempty"`
	// Ownership selects the credentials and the cluster that the plan was made with.
	Ownership config.Ownership `json:"ownership,omitzero"`
	// Locks are the names of the locks that an apply of the plan takes.
	Locks []string `json:"locks"`
	// Fixed lists the variables whose values are stored in the saved plan, so that the apply cannot change them.
	Fixed []string `json:"fixed,omitempty"`
	// Mocked lists the dependencies whose mock outputs went into the plan, or may have.
	Mocked []string `json:"mocked,omitempty"`
	// Interrupts lists the running guests that an update in place restarts or stops.
	Interrupts []string `json:"interrupts,omitempty"`
	// Programs identifies the provisioners, providers and other programs that the root's code runs.
	Programs []string `json:"programs,omitempty"`
	// Ends is true for the rollback of a root that is not on the target branch. Such a rollback destroys the root.
	Ends   bool   `json:"ends,omitempty"`
	Guests Guests `json:"guests,omitzero"`

	// Dependents is zero unless the repository has a CMDB.
	Dependents Dependents `json:"dependents,omitzero"`
	// Intact lists the addresses in PlanJob.Doubted that are in the state, and are neither tainted
	// nor the target of a move.
	Intact []string `json:"intact,omitempty"`
	// FormerAddresses holds, for an address that the plan creates, the addresses that `moved` blocks move to it.
	FormerAddresses map[string][]string `json:"former_addresses,omitempty"`

	// A plan that failed has Errors in place of Digest and Review.
	Errors []plan.Diagnostic `json:"errors,omitempty"`
	Digest string            `json:"digest,omitempty"`
	Review *rules.Review     `json:"review,omitempty"`
}

// Plan returns the plan with an ID, or nil.
func (tx *Tx) Plan(id string) *Plan {
	if id == "" {
		return nil
	}
	return immutable[Plan](tx, planPrefix+id)
}

// Prefetch reads the plans of a request's roots, and the locks of those plans, in two calls to the store.
func (tx *Tx) Prefetch(ref Ref, roots []*Root) {
	tx.PrefetchPlans(roots)
	var locks []string
	for _, root := range roots {
		for _, name := range LocksOf(ref, root.Path, tx.AdoptedPlan(root)) {
			locks = append(locks, LockPrefix+name)
		}
	}
	tx.prefetch(locks)
}

// PrefetchPlans reads the plans of some roots in one call to the store.
func (tx *Tx) PrefetchPlans(roots []*Root) {
	var keys []string
	for _, root := range roots {
		if root.Plan != "" {
			keys = append(keys, planPrefix+root.Plan)
		}
	}
	tx.prefetch(keys)
}

// AdoptedPlan returns a root's last plan, or nil while it is planning or has had none.
func (tx *Tx) AdoptedPlan(root *Root) *Plan {
	if root.State == RootPlanning {
		return nil
	}
	return tx.Plan(root.Plan)
}

// LocksOf names the locks of a root with a plan, which may be nil. The lock of the state is known only from a plan.
func LocksOf(ref Ref, root string, p *Plan) []string {
	if p == nil {
		return []string{RootLock(ref, root)}
	}
	return p.Locks
}

// AddPlan stores a plan and, unless it is nil, its encrypted bundle.
func (tx *Tx) AddPlan(p *Plan, bundle []byte) {
	put(tx, planPrefix+p.ID, p)
	if bundle != nil {
		tx.writes.Put[bundlePrefix+p.ID] = bundle
	}
}

// Bundle returns a plan's encrypted bundle, or nil.
func (tx *Tx) Bundle(id string) []byte { return tx.get(bundlePrefix + id).Value }

// DropBundle deletes the bundle of a plan that can no longer be applied.
func (tx *Tx) DropBundle(id string) { tx.Delete(bundlePrefix + id) }

// Binding returns the data that a plan's bundle is encrypted with, so that no other record can decrypt it.
func (p *Plan) Binding() string { return p.ID + "\n" + p.Inputs + "\n" + p.Digest }

// CodeIn returns the part of a request's source that applying the plan runs.
func (p *Plan) CodeIn(source Source) Source {
	if p.Kind == Rollback && !p.Ends {
		source.Head = ""
	}
	return source
}
