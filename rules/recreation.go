package rules

import "github.com/planwarden/planwarden/internal/plan"

// RecreateEmpty is the rule about a plan that creates a resource which an earlier apply has lost.
// Only the service knows of such a loss, and no repository can relax the rule.
const RecreateEmpty = "recreate-empty"

// Recreation is the finding about a change that creates a missing resource. loss identifies that loss.
func Recreation(change plan.Change, backedUp bool, loss string) Finding {
	finding := Finding{
		Rule: RecreateEmpty, Severity: Confirm, Address: change.Address, Stake: loss,
		Message: change.Label() + " is missing since an earlier apply. " +
			"This plan creates it again empty, without its data.",
		Fix: "To get the data back, follow the steps in the incident first.",
	}
	if backedUp {
		finding.Fix = "To get it back from its backup, comment `/restore` instead."
	}
	return finding
}

// Recreating describes RecreateEmpty. It is not among All, since no review runs it and no policy can name it.
var Recreating = Rule{
	ID: RecreateEmpty, Severity: Confirm, Lowest: Confirm,
	Summary: "The plan creates a missing resource again, without its data",
	Explanation: "An earlier apply destroyed the resource and did not replace it, or `/incident` marked the destroy " +
		"as a mistake. To get a guest back from its backup, comment `/restore` instead. No setting changes this rule.",
}
