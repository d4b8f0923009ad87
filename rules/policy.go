package rules

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/agext/levenshtein"
	"github.com/bmatcuk/doublestar/v4"

	"github.com/planwarden/planwarden/internal/plan"
)

// Policy is the rules section of .planwarden.yaml, or of an entry in the server's configuration file.
// The zero value gives the defaults.
type Policy struct {
	// Severity overrides the default severity of rules, by their ID.
	Severity map[string]Severity `yaml:"severity" json:"severity,omitempty"`
	// Exceptions turn a rule off for some addresses.
	Exceptions []Exception `yaml:"exceptions" json:"exceptions,omitempty"`
	// Disposable lists the types and addresses that may be destroyed without a confirmation. The default is
	// local_file and local_sensitive_file. A guest is never disposable.
	Disposable []string `yaml:"disposable" json:"disposable"`
	// Unstable lists attributes, as ADDRESS.PATH, that differ in every plan.
	Unstable []string `yaml:"unstable" json:"unstable,omitzero"`
	// Proxmox says which VMIDs, addresses and pools guests may use.
	Proxmox Proxmox `yaml:"proxmox" json:"proxmox,omitzero"`
	// Custom holds the policy's own rules.
	Custom []CustomRule `yaml:"custom" json:"custom,omitempty"`

	// Operator, if set, is the operator's policy, which this policy cannot relax. Under sets it.
	Operator *Policy `yaml:"-" json:"-"`
}

// Exception drops a rule's findings for some addresses. It cannot take a destructive change below Confirm.
type Exception struct {
	// Rule is the ID of a built-in or a custom rule.
	Rule string `yaml:"rule" json:"rule"`
	// Address is a pattern in which * stands for any text; one without instance
	// keys stands for all instances. Without it, the exception covers every finding of the rule.
	Address string `yaml:"address" json:"address,omitempty"`
	// Root is a glob for the folders of the root modules to which the exception applies. The default is all of them.
	Root string `yaml:"root" json:"root,omitempty"`
	// Reason says why the exception is needed. It is required.
	Reason string `yaml:"reason" json:"reason"`
}

// Validate reports every mistake in the policy, each as "rules.KEY: message" with its remedy.
func (p *Policy) Validate() error {
	var m policyErrors
	for _, id := range slices.Sorted(maps.Keys(p.Severity)) {
		switch rule, known := p.lookup(id); {
		case !known:
			m.add("severity", "there is no rule %q; the nearest is %q", id, p.nearest(id).ID)
		case p.Severity[id] < rule.Lowest:
			m.add("severity."+id, "cannot be lower than %s; %s", rule.Lowest, useDisposable)
		}
	}
	for i, e := range p.Exceptions {
		p.validateException(&m, fmt.Sprintf("exceptions[%d]", i), e)
	}
	for i, pattern := range p.Disposable {
		_, name := splitAddress(pattern)
		if key := fmt.Sprintf("disposable[%d]", i); strings.TrimSpace(pattern) == "" {
			m.add(key, "is empty; give a type or an address, such as local_file")
		} else if plan.IsGuestType(topName(name)) {
			m.add(key, "%s is a guest, and a guest is never disposable; remove the entry", pattern)
		}
	}
	for i, pattern := range p.Unstable {
		if !strings.Contains(strings.Trim(pattern, "."), ".") {
			m.add(fmt.Sprintf("unstable[%d]", i),
				"%q names no attribute; write ADDRESS.ATTRIBUTE, such as local_file.user_data.content", pattern)
		}
	}
	p.Proxmox.validate(&m)
	validateCustom(&m, p.Custom)
	return errors.Join(m...)
}

const useDisposable = "list resources that are safe to destroy under rules.disposable"

// policyErrors collects the errors in a policy.
type policyErrors []error

func (m *policyErrors) add(key, format string, args ...any) {
	*m = append(*m, fmt.Errorf("rules.%s: %s", key, fmt.Sprintf(format, args...)))
}

func (p *Policy) validateException(m *policyErrors, key string, e Exception) {
	switch rule, known := p.lookup(e.Rule); {
	case e.Rule == "":
		m.add(key, "names no rule; add `rule`, with an ID from `planwarden rules`")
	case !known:
		m.add(key+".rule", "there is no rule %q; the nearest is %q", e.Rule, p.nearest(e.Rule).ID)
	case rule.Lowest > Off && max(p.Severity[e.Rule], p.operators().Severity[e.Rule]) <= rule.Lowest:
		m.add(key+".rule", "%s always needs a confirmation; %s", e.Rule, useDisposable)
	}
	if strings.TrimSpace(e.Reason) == "" {
		m.add(key, "has no reason; add `reason`, to say why the exception is needed")
	}
	if !doublestar.ValidatePattern(e.Root) || strings.Contains(e.Root, "{") {
		m.add(key+".root", "is not a plain glob; write a folder's path, with * or ** as wildcards")
	}
}

// PlanOptions returns the options with which to read a plan under this policy.
func (p Policy) PlanOptions() plan.Options {
	operator := p.operators()
	o := plan.Options{Disposable: p.disposable(), Unstable: p.Unstable, Protected: operator.protects}
	if p.Unstable == nil {
		o.Unstable = operator.Unstable
	} else {
		o.UnstableLimit = operator.Unstable
	}
	return o
}

// disposable returns the policy's own list, or else the operator's, or else the default.
func (p *Policy) disposable() []string {
	switch {
	case p.Disposable != nil:
		return p.Disposable
	case p.Operator != nil:
		return p.Operator.disposable()
	}
	return []string{"local_file", "local_sensitive_file"}
}

// rules returns the built-in rules, the policy's custom rules, and the operator's custom rules with other IDs.
func (p *Policy) rules() []Rule {
	all := All()
	for _, custom := range p.Custom {
		all = append(all, custom.rule())
	}
	for _, custom := range p.operators().Custom {
		if !p.hasCustom(custom.ID) {
			all = append(all, custom.rule())
		}
	}
	return all
}

func (p *Policy) lookup(id string) (Rule, bool) {
	all := p.rules()
	if i := slices.IndexFunc(all, func(r Rule) bool { return r.ID == id }); i >= 0 {
		return all[i], true
	}
	return Rule{}, false
}

func (p *Policy) nearest(id string) Rule {
	return slices.MinFunc(p.rules(), func(a, b Rule) int {
		return levenshtein.Distance(id, a.ID, nil) - levenshtein.Distance(id, b.ID, nil)
	})
}

type exceptions []Exception

// exceptionsTo returns the exceptions to a rule that select a root by its name or by its folder.
func (p *Policy) exceptionsTo(rule string, root RootID) (found exceptions) {
	for _, e := range p.Exceptions {
		selects := func(root string) bool { return doublestar.MatchUnvalidated(path.Clean(e.Root), root) }
		if e.Rule == rule && (e.Root == "" || selects(root.Name) || selects(root.Folder)) {
			found = append(found, e)
		}
	}
	return found
}

func (all exceptions) cover(address string) bool {
	return slices.ContainsFunc(all, func(e Exception) bool {
		return e.Address == "" || plan.Matches(e.Address, address) || plan.Matches(e.Address, plan.WithoutKeys(address))
	})
}
