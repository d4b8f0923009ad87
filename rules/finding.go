package rules

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/plan"
)

// Severity says what a finding requires before an apply. Severities are ordered, and are
// written as words in JSON and YAML.
type Severity int

// The severities, mildest first.
const (
	// Off turns a rule off in a Policy. No finding has it.
	Off Severity = iota
	Info
	Warn
	// Confirm needs /apply --confirm with the plan's Fingerprint.
	Confirm
	// Block cannot be applied.
	Block
)

var severityNames = []string{"off", "info", "warn", "confirm", "block"}

func (s Severity) String() string {
	if s < Off || s > Block {
		return fmt.Sprintf("severity(%d)", int(s))
	}
	return severityNames[s]
}

// MarshalText implements encoding.TextMarshaler.
func (s Severity) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *Severity) UnmarshalText(text []byte) error {
	i := slices.Index(severityNames, string(text))
	if i < 0 {
		return fmt.Errorf("%q is not a severity: use one of %s", text, strings.Join(severityNames, ", "))
	}
	*s = Severity(i)
	return nil
}

// Finding is one thing that a reviewer should know. It holds no secret, and is stored as JSON.
//
// Message, Fix and Steps are untrusted plain text in which backticks enclose code. A message about a resource
// starts with its label.
//
// A waiver identifies a block finding by its Message too. If a release rewords the message, the finding of a new
// plan must be waived again.
type Finding struct {
	Rule     string   `json:"rule"`
	Severity Severity `json:"severity"`
	// Address is empty for a finding about the whole root.
	Address string `json:"address,omitempty"`
	// Deposed distinguishes a deposed object from the current object at Address.
	Deposed string `json:"deposed,omitempty"`
	Message string `json:"message"`
	Fix     string `json:"fix,omitempty"`
	// Steps continue Fix, in order.
	Steps []string `json:"steps,omitempty"`
	// Snippet is HCL that carries out Fix, ready to paste. It has no final newline.
	Snippet string `json:"snippet,omitempty"`
	// Output is what a check printed, redacted and shortened.
	Output string `json:"output,omitempty"`
	// File is a path in Input.Source, and Line counts from 1. Both are empty when the place is unknown.
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
	// Stake identifies what a confirmation accepts to lose, such as one object and its disks.
	Stake string `json:"stake,omitempty"`
	// Operator is true when the finding comes from a rule or a check in the server's configuration file.
	Operator bool `json:"operator,omitempty"`
	// AfterWaiver is the severity of a Block after a waiver: Warn or Confirm. It is Off if the finding cannot be
	// waived.
	AfterWaiver Severity `json:"after_waiver,omitempty"`

	// floor is the severity below which no policy can take this finding.
	floor Severity
	// subject and attribute are what Check derives Stake, File and Line from.
	subject   *plan.Resource
	attribute string
}

// SortFindings puts the worst first, and otherwise keeps the order.
func SortFindings(findings []Finding) {
	slices.SortStableFunc(findings, func(a, b Finding) int { return cmp.Compare(b.Severity, a.Severity) })
}

// Worst returns the highest severity among findings, or Off when there are none.
func Worst(findings []Finding) Severity {
	worst := Off
	for _, f := range findings {
		worst = max(worst, f.Severity)
	}
	return worst
}

// Fingerprint returns 12 hex digits that stand for the Confirm findings of the
// given roots, or "" when there are none. It changes with what is lost and not
// with wording or order, so a confirmation cannot carry over to another loss.
func Fingerprint(byRoot map[string][]Finding) string {
	var lines []string
	for root, findings := range byRoot {
		for _, f := range findings {
			if f.Severity == Confirm {
				lines = append(lines, fmt.Sprintf("%q", []string{root, f.Rule, f.Address, f.Deposed, f.Stake}))
			}
		}
	}
	if len(lines) == 0 {
		return ""
	}
	slices.Sort(lines)
	sum := sha256.Sum256([]byte(strings.Join(lines, "\n")))
	return hex.EncodeToString(sum[:6])
}
