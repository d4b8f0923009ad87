package rules

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/planwarden/planwarden/internal/plan"
)

// The operator's policy is the rules section of an entry in the server's configuration file. A plan is reviewed
// twice: under the repository's policy, and under the operator's policy for the rules that the operator sets. If
// both give the same finding, the stricter one stays. So a repository can tighten those rules, but never relax
// them.

// operatorNote ends the message of a finding that no edit of .planwarden.yaml can remove.
const operatorNote = "The operator sets this rule, and a repository cannot relax it."

// Under returns a repository's policy, bound by the operator's.
func (p Policy) Under(operator Policy) Policy {
	p.Operator = &operator
	return p
}

// operators returns the operator's policy, which is empty where there is none.
func (p *Policy) operators() *Policy { return cmp.Or(p.Operator, &Policy{}) }

// sets reports whether the policy gives a rule its severity, its condition or its range.
// An exception alone does not set a rule.
func (p *Policy) sets(rule string) bool {
	if _, overridden := p.Severity[rule]; overridden {
		return true
	}
	switch rule {
	case "pve-vmid-range":
		return p.Proxmox.VMIDRange != ""
	case "pve-ip-range":
		return len(p.Proxmox.IPRanges) > 0
	case "pve-pool":
		return len(p.Proxmox.Pools) > 0
	}
	return p.hasCustom(rule)
}

func (p *Policy) hasCustom(id string) bool {
	return slices.ContainsFunc(p.Custom, func(c CustomRule) bool { return c.ID == id })
}

// lossRuleOf names the rule that reports the loss in each action.
var lossRuleOf = map[plan.Action]string{plan.Delete: "destroy", plan.Replace: "replace", plan.Unknown: "unknown-action"}

// protects reports whether the operator's policy p keeps a repository from making an object disposable.
func (p *Policy) protects(c plan.Change) bool {
	return (p.Disposable != nil || p.sets(lossRuleOf[c.Action])) && !c.IsAmong(p.disposable())
}

// operatorsOptions returns the options with which the operator's rules read a plan. With these options, the
// repository's disposable and unstable lists hide only what the operator's lists also hide.
func (p *Policy) operatorsOptions() plan.Options {
	operator, options := p.operators(), p.PlanOptions()
	options.Protected = func(c plan.Change) bool { return !c.IsAmong(operator.disposable()) }
	options.UnstableLimit = append([]string{}, operator.Unstable...)
	return options
}

// operatorsReview returns the review under the operator's policy, or nil if that sets no rule.
func (rv *review) operatorsReview() *review {
	operator := rv.Policy.operators()
	if !slices.ContainsFunc(operator.rules(), func(rule Rule) bool { return operator.sets(rule.ID) }) {
		return nil
	}
	in := rv.Input
	in.Policy = *operator
	if rv.Policy.Disposable != nil || rv.Policy.Unstable != nil {
		in.Plan = in.Plan.With(rv.Policy.operatorsOptions())
	}
	other := newReview(in)
	other.forOperator = true
	other.proxmox = operator.Proxmox.or(rv.Policy.Proxmox)
	other.reserved = rv.reserved
	return other
}

// judges reports whether this review's findings of a rule count.
func (rv *review) judges(rule string) bool {
	return rv.Policy.sets(rule) || !rv.forOperator && !rv.Policy.operators().sets(rule)
}

// protects reports whether only the operator can make r disposable.
func (rv *review) protects(r *plan.Resource) bool {
	if rv.forOperator {
		return rv.Policy.protects(r.Change)
	}
	return rv.Policy.operators().protects(r.Change)
}

// exceptionsTo returns the root's exceptions to a rule. The operator's exceptions count too, unless the repository
// sets the rule itself.
func (rv *review) exceptionsTo(rule string) exceptions {
	found := rv.Policy.exceptionsTo(rule, rv.ReviewedAs)
	if !rv.Policy.sets(rule) {
		found = append(found, rv.Policy.operators().exceptionsTo(rule, rv.ReviewedAs)...)
	}
	return found
}

// stricter joins the findings of both reviews. A finding that is in both gets the higher severity.
func stricter(own, operators []Finding) []Finding {
	type identity struct {
		rule, address, deposed, message, file string
		line                                  int
	}
	identify := func(f Finding) identity { return identity{f.Rule, f.Address, f.Deposed, f.Message, f.File, f.Line} }
	joined, places := slices.Clone(own), map[identity]int{}
	for i, f := range own {
		places[identify(f)] = i
	}
	for _, f := range operators {
		i, twice := places[identify(f)]
		delete(places, identify(f))
		f.Operator = true
		f.Message = paragraph(f.Message, operatorNote)
		switch {
		case !twice:
			joined = append(joined, f)
		case joined[i].Severity > f.Severity:
			joined[i] = joined[i].covering(f)
		default:
			joined[i] = f.covering(joined[i])
		}
	}
	SortFindings(joined)
	return joined
}

// covering returns f, changed to represent a milder finding too. If that finding needs a confirmation, f still
// needs it after a waiver.
func (f Finding) covering(milder Finding) Finding {
	f.Operator = true
	if f.Waivable() && milder.Waived().Severity == Confirm {
		f.AfterWaiver = Confirm
	}
	return f
}

// DigestTerms returns what a plan's digest must also cover, given its findings.
//
// A digest leaves out the repository's unstable attributes, but the operator's rules and checks may object to
// exactly those attributes. Without these terms, an approval or a waiver would carry over to a plan that the
// operator's policy judges differently.
func (p Policy) DigestTerms(made *plan.Plan, findings []Finding) (terms []string) {
	worst := Off
	for _, f := range findings {
		if f.Operator && f.Severity >= Warn {
			terms = append(terms, fmt.Sprintf("operator %q %q %s", f.Rule, f.Address, f.Severity))
			worst = max(worst, f.Severity)
		}
	}
	if len(terms) == 0 || len(p.Unstable) == 0 {
		return nil
	}
	whole := made.With(p.operatorsOptions()).Digest()
	if whole == made.Digest() {
		return nil
	}
	slices.Sort(terms)
	if worst >= Confirm {
		terms = append(terms, whole)
	}
	return terms
}
