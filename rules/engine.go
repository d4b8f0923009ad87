package rules

import "strings"

// PlanPartial is the ID of the rule that marks a plan with targets.
const PlanPartial = "plan-partial"

var engineRules = []Rule{
	{
		ID: PlanPartial, Severity: Warn, Lowest: Warn, check: planPartial,
		Summary: "The plan covers only some addresses",
		Explanation: "`/plan ROOT --target ADDRESS` leaves out every change that its targets do not depend on. " +
			"After its apply, the root may still differ from its code.",
	},
	{
		ID: "variable-fixed", Severity: Block, Lowest: Block, check: variableFixed,
		Summary: "`apply_env` changes a variable that the saved plan fixes",
		Explanation: "A saved plan holds the value of every variable that is not ephemeral. " +
			"So the apply cannot use another value, such as a token that may write.",
	},
}

// targetingWarning is the summary of the engines' own warning about a partial plan.
const targetingWarning = "Resource targeting is in effect"

func planPartial(rv *review) []Finding {
	if len(rv.Targets) == 0 {
		return nil
	}
	return []Finding{{
		Message: "This plan is partial. It covers only " + rv.Plan.Redact(some(rv.Targets, code)) +
			", with dependencies. Other changes to this root are not shown, and will not be applied.",
		Fix:   "For the whole plan, comment `/plan` without `--target`.",
		Stake: rv.Plan.Redact(strings.Join(rv.Targets, "\n")),
	}}
}

func variableFixed(rv *review) (findings []Finding) {
	if len(rv.Plan.Changes)+len(rv.Plan.Outputs)+len(rv.Plan.Invocations) == 0 {
		return nil
	}
	for _, name := range rv.FixedVariables {
		f := Finding{
			Message: "The server's `apply_env` changes " + code("TF_VAR_"+name) +
				", but a saved plan fixes that variable's value. So this plan cannot be applied.",
			Fix: "Declare the variable with `ephemeral = true`, which needs OpenTofu 1.11 or Terraform 1.10. " +
				"Or give the value through the provider's own environment variable.",
			Stake: name,
		}
		findings = append(findings, f.at(rv.code.Top().Get("variable", name).Place()))
	}
	return findings
}
