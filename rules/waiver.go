package rules

import "slices"

// neverWaived are the built-in rules whose block no waiver lifts, also where a policy has raised it.
var neverWaived = []string{
	// The apply would lose the state, write to the wrong state, or make the state differ from the cluster.
	"state-local", "state-changed", "state-shared", "state-unlocked", "state-on-cluster",
	"workspace-unset", "workspace-new", "engine-changed", "pve-vmid-conflict", "pve-guest-moved",
	// The apply cannot succeed. All of these are checked again just before the apply, and would stop it then.
	"variable-fixed", "pve-vmid-taken", "pve-template-missing", "pve-node-missing",
	"pve-datastore-missing", "pve-datastore-space",
}

// afterWaiver returns the severity of a rule's block finding after a waiver, or Off if it cannot be waived.
// unadjusted is the severity that the finding would have without any `severity` setting.
func afterWaiver(rule Rule, unadjusted, floor Severity) Severity {
	switch least := max(rule.Lowest, floor); {
	case least == Block || slices.Contains(neverWaived, rule.ID):
		return Off
	case least == Confirm || unadjusted == Confirm:
		return Confirm
	}
	return Warn
}

// Waivable reports whether a waiver can lift the finding: it is a block, and does not guard the state.
// Only findings from the service's own review can be waived.
func (f Finding) Waivable() bool {
	return f.Severity == Block && (f.AfterWaiver == Warn || f.AfterWaiver == Confirm)
}

// Waived returns the finding after a waiver: a warning or, for a loss, a finding that still needs a confirmation.
// A finding that is not Waivable stays as it is.
func (f Finding) Waived() Finding {
	if f.Waivable() {
		f.Severity, f.AfterWaiver = f.AfterWaiver, Off
	}
	return f
}
