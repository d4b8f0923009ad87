package rules

import "github.com/planwarden/planwarden/internal/plan"

// RecreateEmpty is the rule about a plan that creates a resource which an earlier apply has lost.
// Only the service knows of such a loss, and no repository can relax the rule.
const RecreateEmpty = "recreate-empty"

// Recreation is the finding about a change that creates a missing resource. loss identifies that loss.
func Recreation(change plan.Change, backedUp bool, loss string) Finding {
	finding := Finding{
		Rule: RecreateEmpty, Severity: Confirm, Address: change.Address, Stake: loss,
		Message: "An earlier apply lost it. This plan creates it again empty, without its data.",
		Fix:     "To get the data back, follow the steps in the incident first.",
	}
	if backedUp {
		finding.Fix = "To get it back from its backup, comment `/restore` instead."
	}
	return finding
}
