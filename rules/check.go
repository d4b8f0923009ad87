package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/support/hashing"
	"github.com/planwarden/planwarden/internal/support/markdown"
)

// The IDs of the findings about files that were written during a plan. The planner makes these findings, and a
// policy cannot refer to them.
const (
	AlteredFiles = "altered-files"
	AddedFiles   = "added-files"
)

// How many bytes a finding keeps from the start and from the end of a check's output.
const (
	outputStart = 3000
	outputEnd   = 1000
)

// ValidateCheckName returns an error if a check under the operator's policy p cannot have this name.
// The name is the rule ID of the check's finding.
func (p *Policy) ValidateCheckName(name string) error {
	if !ruleID.MatchString(name) {
		return errBadRuleID
	}
	if _, taken := p.lookup(name); taken || slices.Contains([]string{RecreateEmpty, AlteredFiles, AddedFiles}, name) {
		return fmt.Errorf("there is a rule %s already: choose another name", name)
	}
	return nil
}

// CheckRefused is the finding of an operator's check that has ended with an exit code other than 0.
// The output must be redacted.
func CheckRefused(name string, exitCode int, output string) Finding {
	return checkFinding(name, fmt.Sprintf("refuses this plan (exit code %d).", exitCode), output).
		fix("Change the code so that the check passes.",
			"If the check is wrong, ask the operator: a repository cannot change it.")
}

// CheckBroken is the finding of an operator's check that gave no verdict. how completes the sentence "It …".
// The output must be redacted.
func CheckBroken(name, how, output string) Finding {
	return checkFinding(name, "gave no verdict on this plan: it "+how+".", output).
		fix("Ask the operator to fix the check, and then plan again.")
}

// checkFinding hashes the message into the stake, so rewording a message ends the waivers of that finding.
func checkFinding(name, what, output string) Finding {
	f := Finding{
		Rule: name, Severity: Block, AfterWaiver: Warn, Operator: true,
		Message: paragraph("The operator's check", code(name), what), Output: shorten(output),
	}
	f.Stake = hashing.Sum(f.Message, output)[:16]
	return f
}

// shorten keeps the start of an output, where most programs list their errors, and its end, where they sum up.
func shorten(output string) string {
	output = strings.TrimSpace(markdown.Clean(output))
	if len(output) <= outputStart+outputEnd {
		return output
	}
	start, end := output[:outputStart], output[len(output)-outputEnd:]
	if i := strings.LastIndexByte(start, '\n'); i > outputStart/2 {
		start = start[:i]
	}
	if i := strings.IndexByte(end, '\n'); i < outputEnd/2 {
		end = end[i+1:]
	}
	return strings.ToValidUTF8(start+"\n… (the middle is left out) …\n"+end, "")
}
