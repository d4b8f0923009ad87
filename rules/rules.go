// Package rules reviews a plan: from the plan, its source and a policy it
// derives findings. It uses no network and starts no process.
package rules

import (
	"cmp"
	"io/fs"
	"slices"

	"github.com/planwarden/planwarden/internal/plan"
)

//go:generate go test -run TestRulesPageIsCurrent -update

// RootID is the name and the folder of a root.
type RootID struct{ Name, Folder string }

// Input is everything that a rule may look at.
type Input struct {
	// Plan must have been read with Policy.PlanOptions. When it is nil, only
	// the rules that need no plan find anything.
	Plan   *plan.Plan
	Policy Policy
	// Root is the root's folder in Source and Base.
	Root string
	// Name is what the root is called. It is Root if left out.
	Name string
	// ReviewedAs is what Policy's exceptions and custom rules see of the root. It is Name and Root if left out.
	ReviewedAs RootID
	// Engine is "tofu" or "terraform", and decides whether .tofu files count. If it is left out, they do.
	Engine string
	// Source is the whole repository as merged. It may be nil.
	Source fs.FS
	// Base is the target branch. It may be nil.
	Base fs.FS

	// InService says that Source is a commit, and that LocalState and SameState are complete. Otherwise Source is a
	// user's folder: files that git ignores do not count, and the backend is read from the source.
	InService bool
	// LocalState is set when the engine reports a local backend.
	LocalState bool
	// SameState lists the other roots whose backend settings and workspace equal this one's.
	SameState []string
	// StateChange, when not empty, says how the root now points at another backend or workspace.
	StateChange string
	// Workspaces and EngineChange are facts from the backend that are not in the plan.
	Workspaces   Workspaces
	EngineChange EngineChange
	// LostProjects are the projects of an atlantis.yaml that are missing from a new .planwarden.yaml.
	LostProjects []string
	// Targets, unless empty, are the addresses to which the plan is limited.
	Targets []string
	// FixedVariables are the variables that apply_env would change, and whose values are stored in the saved plan.
	FixedVariables []string
	// Overrides are the values that the apply would use instead of those in apply_env.
	Overrides []Override
	// Warnings are the warnings that the engine logged during the plan.
	Warnings []plan.Diagnostic
	// Checkout is zero unless planwarden made the plan.
	Checkout Checkout
}

// Rule is one check and its documentation.
type Rule struct {
	ID string
	// Severity is the default.
	Severity Severity
	// Lowest is the least severity that a policy may ask for.
	Lowest Severity
	// Summary is one line; Explanation says why the rule matters and what to do.
	Summary, Explanation string

	// check leaves Finding.Rule empty, and Finding.Severity unless it differs from the default.
	check func(*review) []Finding
}

// All returns every built-in rule.
func All() []Rule {
	return slices.Concat(
		lossRules, cascadeRules, renameRules, driftRules, stateRules, providerRules, secretRules,
		codeRules, engineRules, warningRules, checkoutRules,
		diskRules, rebootRules, updateRules, guestRules, cloudInitRules, fileRules, unsettledRules,
		rangeRules, conflictRules, connectionRules, accessRules, clusterRules,
		backupRules, liveRules,
	)
}

// Lookup returns the built-in rule with this ID.
func Lookup(id string) (Rule, bool) {
	return new(Policy).lookup(id)
}

// Nearest returns the built-in rule whose ID is most like a mistyped one.
func Nearest(id string) Rule {
	return new(Policy).nearest(id)
}

// Check runs every rule, the policy's own included, and returns the findings with the worst first.
// The rules that need the service find nothing here: see Inspect.
func Check(in Input) []Finding {
	rv := newReview(in)
	findings := rv.run(rv.Policy.rules())
	if operators := rv.operatorsReview(); operators != nil {
		findings = stricter(findings, operators.run(operators.Policy.rules()))
	}
	return findings
}

func (rv *review) run(rules []Rule) (findings []Finding) {
	for _, rule := range rules {
		if rv.judges(rule.ID) {
			findings = append(findings, rv.runOne(rule)...)
		} else if rv.live != nil {
			rule.check(rv) // The check records what it could not learn from the cluster, for pve-unchecked.
		}
	}
	SortFindings(findings)
	return findings
}

func (rv *review) runOne(rule Rule) (findings []Finding) {
	severity, overridden := rv.Policy.Severity[rule.ID]
	exceptions := rv.exceptionsTo(rule.ID)
	for _, f := range rule.check(rv) {
		unadjusted := cmp.Or(f.Severity, rule.Severity)
		f.Rule, f.Severity = rule.ID, unadjusted
		if overridden {
			f.Severity = severity
		}
		if exceptions.cover(f.Address) {
			f.Severity = Off
		}
		f.Severity = max(f.Severity, rule.Lowest, f.floor)
		if f.Severity == Block && rv.InService {
			f.AfterWaiver = afterWaiver(rule, unadjusted, f.floor)
		}
		if f.Severity != Off {
			findings = append(findings, rv.finish(f))
		}
	}
	return findings
}
