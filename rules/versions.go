package rules

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/plan/source"
)

var providerRules = []Rule{
	{
		ID: "provider-unpinned", Severity: Warn, check: providerUnpinned,
		Summary: "A provider's version is not pinned",
		Explanation: "A new version can replace guests whose code has not changed. Commit a lock file, or allow only " +
			"one minor version (one major version from 1.0 on). For providers other than Proxmox's, the severity is " +
			"`info`.",
	},
	{
		ID: "provider-upgrade", Severity: Warn, check: providerUpgrade,
		Summary: "The branch changes a provider's version",
		Explanation: "Read the release notes, and test the version first. For providers other than Proxmox's, the " +
			"severity is `info`.",
	},
}

func providerUnpinned(rv *review) (findings []Finding) {
	required, locked := rv.code.Required(), rv.code.Locked()
	// The plan drops the constraints of modules that inherit their provider.
	hidden := rv.code == nil && len(rv.configModule(nil).ModuleCalls) > 0
	constraints := map[string][]source.Version{}
	for _, p := range rv.providers() {
		if p.name != "builtin/terraform" && !hidden && (rv.code != nil || isProxmox(p.name)) {
			inPlan := []source.Version{{Text: p.VersionConstraint}}
			constraints[p.name] = slices.Concat(constraints[p.name], required[p.name], inPlan)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(constraints)) {
		all := constraints[name]
		if locked[name].Text != "" || slices.ContainsFunc(all, func(v source.Version) bool { return pins(v.Text) }) {
			continue
		}
		how := "has no version constraint"
		if i := slices.IndexFunc(all, func(v source.Version) bool { return v.Text != "" }); i >= 0 {
			how = "has the open constraint " + code(all[i].Text)
		}
		findings = append(findings, Finding{
			Message: "The provider " + code(name) + " " + how + ", so the next `init` may install an untested version.",
			Fix: "Set `version` in `required_providers` to the version that you have tested, " +
				"and commit `.terraform.lock.hcl`.",
			Severity: forProvider(name), Stake: name,
		}.at(all[0].Place))
	}
	return findings
}

func forProvider(name string) Severity {
	if isProxmox(name) {
		return Warn
	}
	return Info
}

var constraintPart = regexp.MustCompile(`^\s*(=|~>|<=|<)?\s*v?(\d+)(\.\d+)?(\.\d+)?`)

// pins reports whether a constraint excludes the next version that may have breaking changes.
func pins(constraint string) bool {
	for part := range strings.SplitSeq(constraint, ",") {
		m := constraintPart.FindStringSubmatch(part)
		if m == nil {
			continue
		}
		switch operator, major, minor, patch := m[1], m[2], m[3], m[4]; operator {
		case "~>":
			if patch != "" || major != "0" {
				return true
			}
		case "<":
			if major != "1" || minor != "" && minor != ".0" {
				return true
			}
		default:
			return true
		}
	}
	return !source.Known(constraint)
}

type upgrade struct {
	name     string
	from, to source.Version
}

func (rv *review) upgrades() (upgrades []upgrade) {
	if rv.code == nil || rv.Base == nil {
		return nil
	}
	base := rv.base()
	wasLocked, wasRequired, locked, required := base.Locked(), base.Required(), rv.code.Locked(), rv.code.Required()
	names := slices.AppendSeq(slices.Collect(maps.Keys(locked)), maps.Keys(required))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		from, to := wasLocked[name], locked[name]
		if from.Text == "" || to.Text == "" {
			from, to = firstConstraint(wasRequired[name]), firstConstraint(required[name])
		}
		if from.Text != "" && to.Text != "" && bare.Replace(from.Text) != bare.Replace(to.Text) {
			upgrades = append(upgrades, upgrade{name, from, to})
		}
	}
	return upgrades
}

// bare makes "= 1.2.3" and "1.2.3" alike.
var bare = strings.NewReplacer(">=", ">=", "<=", "<=", "!=", "!=", "=", "", " ", "")

func firstConstraint(versions []source.Version) source.Version {
	versions = slices.DeleteFunc(slices.Clone(versions), func(v source.Version) bool { return v.Text == "" })
	return cmp.Or(versions...)
}

func providerUpgrade(rv *review) (findings []Finding) {
	for _, u := range rv.upgrades() {
		findings = append(findings, Finding{
			Message: "The provider " + code(u.name) + " goes from " + code(u.from.Text) +
				" to " + code(u.to.Text) + ".",
			Fix: "Read its release notes, and test the new version first. " +
				"It can replace or reboot resources whose code has not changed.",
			Severity: forProvider(u.name), Stake: u.name + " " + u.to.Text,
		}.at(u.to.Place))
	}
	return findings
}
