package record

import (
	"time"

	"github.com/planwarden/planwarden/internal/plan/address"
	"github.com/planwarden/planwarden/rules"
)

// Root is one root's part in a request.
type Root struct {
	Path string `json:"path"`
	// Plan is the ID of the wanted plan, which is being made until its record
	// exists. Previous is the last good plan before it.
	Plan     string `json:"plan"`
	Previous string `json:"previous,omitempty"`
	// Inputs is the hash of what Plan is made from. Emptying it asks for a new plan.
	Inputs string `json:"inputs"`
	// Since is when Plan was asked for, and Head the newest head that it is good for.
	Since time.Time `json:"since"`
	Head  string    `json:"head"`
	Wishes
	// After lists the request's roots that must be applied before this one.
	After []string `json:"after,omitempty"`
	// Destroy asks for a plan that ends all that the root manages. It is made from
	// the target's code when the root is Gone from the request's.
	Destroy bool `json:"destroy,omitempty"`
	Gone    bool `json:"gone,omitempty"`
	// Why says in plain words which changed files the root reads.
	Why []string `json:"why,omitempty"`
	// Hooks says how the request changes the root's hooks, until that is applied.
	// After the merge, the target's code no longer tells.
	Hooks []rules.Hook `json:"hooks,omitempty"`
	// Unfinished names the after_apply hooks that the root's last apply still owes.
	Unfinished []string `json:"unfinished,omitempty"`

	// Busy is the run that uses the root's checkout. A plan that is Outdated meanwhile waits for it.
	Busy     int64 `json:"busy,omitempty"`
	Outdated bool  `json:"outdated,omitempty"`
	// Applied is true once Plan was applied in full.
	Applied bool `json:"applied,omitempty"`
	// Unsaved is true from an apply whose state did not reach the backend until someone asks for a plan.
	Unsaved bool `json:"unsaved,omitempty"`
	// Unsettled is true when the plan after that apply was not empty.
	Unsettled bool `json:"unsettled,omitempty"`
}

// Wishes are what people have asked of a root's plan. They last until an apply or a /plan,
// and Forget outlasts an apply that fails.
type Wishes struct {
	Replace []string         `json:"replace,omitempty"`
	Forget  []address.Forget `json:"forget,omitempty"`
	Import  []Import         `json:"import,omitempty"`
	// Rollback is the ID of the comment that asked for the target's code in place of the request's.
	Rollback int64 `json:"rollback,omitempty"`
}

// Wished reports whether the plan is another than the request's code alone gives.
func (w Wishes) Wished() bool {
	return len(w.Replace)+len(w.Forget)+len(w.Import) > 0 || w.Rollback != 0
}

// Import is something that exists, and is to be managed at an address.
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
	// Heirs are the roots that have its backend. Moved is true when it was renamed to those.
	Heirs []string `json:"heirs,omitempty"`
	Moved bool     `json:"moved,omitempty"`
}
