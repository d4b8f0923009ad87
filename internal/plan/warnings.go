package plan

import (
	"io"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/planwarden/planwarden/internal/plan/redact"
)

// CheckFailed is the summary of the engines' warning about a check block.
const CheckFailed = "Check block assertion failed"

// failedChecks returns a warning for each instance of a check that a plan records as failed.
func failedChecks(checks []tfjson.CheckResultStatic, r *redact.Redactor) (failed []Diagnostic) {
	for _, check := range checks {
		for _, instance := range check.Instances {
			if instance.Status != tfjson.CheckStatusFail && instance.Status != tfjson.CheckStatusError {
				continue
			}
			var messages []string
			for _, problem := range instance.Problems {
				messages = append(messages, problem.Message)
			}
			slices.Sort(messages)
			failed = append(failed, Diagnostic{
				Summary: CheckFailed,
				Detail:  redactAndCut(strings.Join(messages, " "), r, maxDetail),
				Address: hideKeys(instance.Address.ToDisplay, r),
			})
		}
	}
	return failed
}

// ReadWarnings returns the first few warnings in the -json log of a plan, each once. It leaves out deprecations.
func ReadWarnings(log io.Reader, r *redact.Redactor) (warnings []Diagnostic) {
	lines := lineWriter{handle: func(line []byte) {
		e, _ := parseEvent(line)
		if d, ok := e.asWarning(r); ok && len(warnings) < maxWarnings && !slices.Contains(warnings, d) {
			warnings = append(warnings, d)
		}
	}}
	_, _ = io.Copy(&lines, log) // what was read before an error still counts
	lines.flush()
	return warnings
}
