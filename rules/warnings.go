package rules

import (
	"slices"

	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/support/markdown"
	"github.com/planwarden/planwarden/internal/support/wording"
)

var warningRules = []Rule{
	{
		ID: "check-failed", Severity: Warn, check: checkFailed,
		Summary:     "A `check` block fails",
		Explanation: "OpenTofu and Terraform only warn about this. To prevent the apply, raise this rule to `block`.",
	},
	{
		ID: "engine-warning", Severity: Info, check: engineWarnings,
		Summary: "OpenTofu, Terraform or a provider printed a warning",
		Explanation: "Deprecations are left out. `planwarden review` cannot show these warnings, because they are " +
			"not in the plan's JSON.",
	},
}

// maxWarning is how many bytes of a warning's text a finding quotes.
const maxWarning = 400

func checkFailed(rv *review) (findings []Finding) {
	for _, check := range rv.Plan.FailedChecks {
		calls, name := splitAddress(check.Address)
		f := Finding{
			Address: check.Address,
			Message: paragraph(code(check.Address), "fails.", inline(markdown.Cut(check.Detail, maxWarning))),
		}
		findings = append(findings, f.at(rv.code.Child(calls...).Top().Get(attributeNames(name)...).Place()))
	}
	return findings
}

func engineWarnings(rv *review) (findings []Finding) {
	var titles []string
	byTitle := map[string][]plan.Diagnostic{}
	for _, w := range rv.Warnings {
		if w.Summary == plan.CheckFailed && len(rv.Plan.FailedChecks) > 0 {
			continue
		}
		if w.Summary == targetingWarning && len(rv.Targets) > 0 {
			continue
		}
		if byTitle[w.Summary] == nil {
			titles = append(titles, w.Summary)
		}
		byTitle[w.Summary] = append(byTitle[w.Summary], w)
	}
	for _, title := range titles {
		findings = append(findings, warningsAsOne(title, byTitle[title]))
	}
	return findings
}

func warningsAsOne(title string, alike []plan.Diagnostic) Finding {
	var addresses []string
	for _, w := range alike {
		if w.Address != "" && !slices.Contains(addresses, w.Address) {
			addresses = append(addresses, w.Address)
		}
	}
	opening := "The engine warns"
	if len(alike) > 1 {
		opening += " " + wording.Count(len(alike), "time")
	}
	if len(addresses) > 0 {
		opening += " about " + some(addresses, code)
	}
	detail := inline(markdown.Cut(alike[0].Detail, maxWarning))
	return Finding{Message: paragraph(opening+":", inline(markdown.Cut(title, maxWarning))+".", detail), Stake: title}
}
