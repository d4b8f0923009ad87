package rules

var codeRules = []Rule{
	{
		ID: "provider-action", Severity: Warn, check: providerActions,
		Summary: "The apply runs a provider's action",
		Explanation: "An action can run a playbook, stop a machine or call any API, and the plan does not show what it does. " +
			"Read the `action` block before approving.",
	},
}

func providerActions(rv *review) (findings []Finding) {
	for _, address := range rv.Plan.Invocations {
		findings = append(findings, Finding{
			Address: address,
			Message: "The action " + code(address) + " runs during the apply. No plan shows what it changes.",
			Fix:     "Read its `action` block, and whatever that runs.",
		})
	}
	return findings
}
