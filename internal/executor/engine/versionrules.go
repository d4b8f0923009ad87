package engine

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/go-version"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/repo/roots"
	"github.com/planwarden/planwarden/internal/support/markdown"
)

var (
	wholeVersion   = regexp.MustCompile(`^=?\s*(v?\d+\.\d+\.\d+(?:[-+][\w.+-]+)?)$`)
	partialVersion = regexp.MustCompile(`^(?:latest:|prefix:)?v?(\d+(?:\.\d+)?)$`)
	// fromGrep translates the operators of grep's basic expressions, which tfenv uses.
	fromGrep = strings.NewReplacer(`\+`, `+`, `\?`, `?`, `\|`, `|`, `\(`, `(`, `\)`, `)`, `\{`, `{`, `\}`, `}`)
)

// longestValue limits how much of a version file a message quotes.
const longestValue = 60

// versionRule is what one setting or file requires of a program's version.
type versionRule struct {
	// source quotes the rule, and says where it is written.
	source string
	// allows is nil if any program is acceptable, even one that prints no version.
	allows func(*version.Version) bool
	// exact, if set, lists the only versions that the rule allows.
	exact []*version.Version
	// order, if set, sorts the preferred version first.
	order func(a, b *version.Version) int
}

func newestFirst(a, b *version.Version) int { return b.Compare(a) }

// versionRules is a list of rules that must all be met.
type versionRules []versionRule

// constraintRule returns the rule for a version constraint. It returns nil for a malformed constraint, which the engine
// reports with its line number.
func constraintRule(text, place string) versionRules {
	constraints, err := version.NewConstraint(text)
	if err != nil {
		return nil
	}
	allows := func(v *version.Version) bool { return constraints.Check(v) || constraints.Check(v.Core()) }
	return versionRules{{source: fmt.Sprintf("%q %s", text, place), allows: allows, exact: exactly(text)}}
}

// exactly returns the version that a text names in full, or nil if the text is anything else.
func exactly(text string) []*version.Version {
	if match := wholeVersion.FindStringSubmatch(text); match != nil {
		if v, err := version.NewVersion(match[1]); err == nil {
			return []*version.Version{v}
		}
	}
	return nil
}

// valueRule parses one value of a version file, as tfenv, tenv, asdf or mise would.
func valueRule(value string) (rule versionRule, ok bool) {
	if exact := exactly(value); exact != nil {
		return versionRule{allows: exact[0].Equal, exact: exact}, true
	}
	if match := partialVersion.FindStringSubmatch(value); match != nil {
		value = "latest:^" + regexp.QuoteMeta(match[1]+".")
	}
	switch word, pattern, _ := strings.Cut(value, ":"); word {
	case "system":
		return rule, true
	case "latest", "latest-stable", "latest-pre", "latest-allowed", "min", "min-required":
		rule.order = newestFirst
		if strings.HasPrefix(word, "min") {
			rule.order = (*version.Version).Compare
		}
		matcher, err := regexp.Compile(fromGrep.Replace(pattern))
		if pattern != "" {
			rule.allows = func(v *version.Version) bool { return matcher.MatchString(v.String()) }
		}
		return rule, err == nil
	}
	if found := constraintRule(value, ""); found != nil {
		return versionRule{allows: found[0].allows, order: newestFirst}, true
	}
	return rule, false
}

// pinRule returns a rule that allows what any of a pin's values allows, and prefers an earlier value.
func pinRule(pin roots.Pin) (versionRule, error) {
	source := fmt.Sprintf("%q in %s", markdown.Cut(strings.Join(pin.Values, " "), longestValue), pin.File)
	var choices versionRules
	for _, value := range pin.Values {
		if choice, ok := valueRule(value); ok {
			choices = append(choices, choice)
		}
	}
	switch len(choices) {
	case 0:
		return versionRule{}, fmt.Errorf("%s is not a version of %s. In that file, write a version such as 1.9.1, "+
			"a constraint, latest or min-required. Or set the root's `version` in %s",
			source, pin.Program, config.ProjectFile)
	case 1:
		choices[0].source = source
		return choices[0], nil
	}
	rank := func(v *version.Version) int {
		return slices.IndexFunc(choices, func(choice versionRule) bool { return versionRules{choice}.allow(v) })
	}
	rule := versionRule{
		source: source,
		allows: func(v *version.Version) bool { return rank(v) >= 0 },
		order:  func(a, b *version.Version) int { return cmp.Or(rank(a)-rank(b), newestFirst(a, b)) },
	}
	if !slices.ContainsFunc(choices, func(choice versionRule) bool { return choice.exact == nil }) {
		for _, choice := range choices {
			rule.exact = append(rule.exact, choice.exact...)
		}
	}
	return rule, nil
}

// versionRulesFor collects the rules for one program. If the root has a `version` setting, that overrides every pin,
// except a pin that names an exact version which the setting allows.
func versionRulesFor(program, setting string, pins []roots.Pin, required []roots.Requirement) (versionRules, error) {
	bySetting := constraintRule(setting, "in the root's `version`")
	all := slices.Clone(bySetting)
	for _, pin := range pins {
		if pin.Program != program {
			continue
		}
		rule, err := pinRule(pin)
		if bySetting != nil && !slices.ContainsFunc(rule.exact, bySetting.allow) {
			continue
		}
		if err != nil {
			return nil, err
		}
		all = append(all, rule)
	}
	for _, r := range required {
		all = append(all, constraintRule(r.Constraint, "in the required_version of "+r.File)...)
	}
	return all, nil
}

// allow reports whether a version meets every rule. An unknown version is nil.
func (all versionRules) allow(v *version.Version) bool {
	return !slices.ContainsFunc(all, func(rule versionRule) bool {
		return rule.allows != nil && (v == nil || !rule.allows(v))
	})
}

// order returns the order of the first rule that has one, or nil.
func (all versionRules) order() func(a, b *version.Version) int {
	if i := slices.IndexFunc(all, func(rule versionRule) bool { return rule.order != nil }); i >= 0 {
		return all[i].order
	}
	return nil
}

// compare sorts the preferred version first, and an unknown one last.
func (all versionRules) compare(a, b *version.Version) int {
	switch order := all.order(); {
	case a == nil && b == nil:
		return 0
	case a == nil:
		return 1
	case b == nil:
		return -1
	case order != nil:
		return order(a, b)
	}
	return newestFirst(a, b)
}

// exact returns the only versions that can meet the rules, or nil if all the rules are ranges.
func (all versionRules) exact() []*version.Version {
	if i := slices.IndexFunc(all, func(rule versionRule) bool { return rule.exact != nil }); i >= 0 {
		return slices.Clone(all[i].exact)
	}
	return nil
}

// conflict returns an error if one rule refuses all the exact versions that another rule names.
func (all versionRules) conflict(program string) error {
	for _, naming := range all {
		for _, other := range all {
			if naming.exact != nil && !slices.ContainsFunc(naming.exact, versionRules{other}.allow) {
				return fmt.Errorf("two settings disagree on the version of %s: %s, and %s. Change one of them. "+
					"The root's `version` in %s overrides a version file, and its `engine` selects the program",
					program, naming.source, other.source, config.ProjectFile)
			}
		}
	}
	return nil
}

func (all versionRules) String() string {
	var sources []string
	for _, rule := range all {
		sources = append(sources, rule.source)
	}
	return strings.Join(sources, " and ")
}
