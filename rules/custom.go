package rules

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/rules/condition"
)

// CustomRule is a repository's own rule, or the operator's.
type CustomRule struct {
	// ID names the rule in findings, severities and exceptions.
	ID string `yaml:"id" json:"id"`
	// Severity is Warn when left out.
	Severity *Severity `yaml:"severity" json:"severity,omitempty"`
	// When is an expression in CEL over one change. Where it is true, there is a finding.
	When string `yaml:"when" json:"when"`
	// Message says what is wrong, after the name of the resource.
	Message string `yaml:"message" json:"message"`
	// Fix says what to do. It may be left out.
	Fix string `yaml:"fix" json:"fix,omitempty"`
}

var (
	ruleID       = regexp.MustCompile(`^[A-Za-z][\w-]{0,63}$`)
	errBadRuleID = errors.New("expected up to 64 letters, digits and dashes, with a letter first")
)

func validateCustom(m *policyErrors, custom []CustomRule) {
	for i, c := range custom {
		key := fmt.Sprintf("custom[%d]", i)
		switch _, builtIn := Lookup(c.ID); {
		case c.ID == "":
			m.add(key, "has no id; add one, such as small-vms")
		case !ruleID.MatchString(c.ID):
			m.add(key+".id", "%v", errBadRuleID)
		case builtIn || slices.ContainsFunc(custom[:i], func(other CustomRule) bool { return other.ID == c.ID }):
			m.add(key+".id", "there is a rule %s already; choose another id", c.ID)
		}
		if strings.TrimSpace(c.Message) == "" {
			m.add(key, "has no message; add `message`, to say what is wrong")
		}
		if strings.TrimSpace(c.When) == "" {
			m.add(key, "has no condition; add `when`, such as guest.cores > 8")
		} else if _, err := condition.Compile(c.When); err != nil {
			m.add(key+".when", "%v", err)
		}
	}
}

func (c CustomRule) rule() Rule {
	rule := Rule{ID: c.ID, Severity: Warn, check: c.check}
	if c.Severity != nil {
		rule.Severity = *c.Severity
	}
	return rule
}

// check runs the rule, and fails closed: if the condition cannot be evaluated, that is a finding with the rule's
// own severity. That finding is about the whole root module, so that it appears only once.
func (c CustomRule) check(rv *review) (findings []Finding) {
	breaks, correct := "breaks a rule of this repository:", "Correct its `when` in `.planwarden.yaml`."
	if rv.forOperator || !rv.Policy.hasCustom(c.ID) {
		breaks = "breaks the rule " + code(c.ID) + ":"
		correct = "Ask the operator to correct its `when` in the server's configuration file."
	}
	broken := func(what string, err error) Finding {
		return Finding{
			Message: paragraph("The custom rule", code(c.ID), what+":", rv.Plan.Redact(err.Error())+"."),
			Fix:     correct,
		}
	}
	when, err := condition.Compile(c.When)
	if err != nil {
		return []Finding{broken("does not compile", err)}
	}
	for r := range rv.resources() {
		if r.Action == plan.NoOp {
			continue
		}
		switch holds, err := when.Holds(rv.ReviewedAs.Name, rv.ReviewedAs.Folder, r); {
		case errors.Is(err, condition.ErrUnknown):
			f := about(r, "cannot be judged by the custom rule", code(c.ID)+":",
				"a value that it reads is known only after the apply.")
			findings = append(findings, f.as(min(Warn, c.rule().Severity)))
		case err != nil:
			return append(findings, broken("failed on "+code(r.Address), err))
		case holds:
			findings = append(findings, about(r, breaks, strings.TrimSpace(c.Message)).fix(c.Fix))
		}
	}
	return findings
}
