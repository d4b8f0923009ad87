package rules

import (
	"regexp"
	"strings"

	"github.com/planwarden/planwarden/internal/plan"
)

var connectionRules = []Rule{
	{
		ID: "pve-root-auth", Severity: Warn, check: rootAuth,
		Summary: "The provider signs in as `root@pam`",
		Explanation: "One wrong destroy can then reach any VM. Use the token of a user that is limited to a pool. " +
			"Credentials from the environment are not checked.",
	},
	{
		ID: "pve-insecure-tls", Severity: Warn, check: insecureTLS,
		Summary: "The provider does not verify the cluster's certificate",
		Explanation: "Anyone who intercepts the connection gets the token. Trust the cluster's certificate authority " +
			"(CA) instead, with `ca_file`.",
	},
	{
		ID: "pve-mixed-providers", Severity: Warn, check: mixedProviders,
		Summary:     "One state uses both bpg/proxmox and Telmate/proxmox",
		Explanation: "Neither provider knows what the other will create, so both can choose the same VMID.",
	},
}

var rootUser = regexp.MustCompile(`^(PVEAPIToken=)?root@pam($|!)`)

func rootAuth(rv *review) (findings []Finding) {
	for _, p := range rv.providers() {
		for _, name := range [...]string{"api_token", "username", "pm_api_token_id", "pm_user"} {
			if isProxmox(p.name) && rootUser.MatchString(p.setting(name)) {
				findings = append(findings, Finding{
					Message: p.title() + " signs in as the root user, through " + code(name) + ". " +
						"One wrong destroy can then reach any guest.",
					Fix:   "Use the token of a user that is limited to a pool, and pass it in the environment.",
					Stake: p.key,
				}.at(p.block.Nearest(name).Place()))
				break
			}
		}
	}
	return findings
}

// skipsChecks matches the names of variables that turn verification off when they are true.
var skipsChecks = regexp.MustCompile(`(?i)insecure|skip|ignore|disable|self_?signed|no_?verify|unverified`)

func insecureTLS(rv *review) (findings []Finding) {
	for _, p := range rv.providers() {
		for _, name := range [...]string{"insecure", "pm_tls_insecure"} {
			if !isProxmox(p.name) || p.setting(name) != "true" {
				continue
			}
			// Without the source, `!var.verify` looks the same as `var.verify`.
			variable := p.soleVariable(name)
			if !p.block.Exists() && variable != nil && !skipsChecks.MatchString(strings.Join(variable, ".")) {
				continue
			}
			findings = append(findings, Finding{
				Message: p.title() + " has " + code(name) + " on, " +
					"so it gives its credentials to any server that answers.",
				Fix: "Turn it off, and trust the certificate authority (CA) that signed the cluster's " +
					"certificate.",
				Stake: p.key,
			}.at(p.block.Nearest(name).Place()))
		}
	}
	return findings
}

func mixedProviders(rv *review) []Finding {
	first := map[string]*plan.Resource{}
	for r := range rv.resources() {
		if (r.Provider == bpg || r.Provider == telmate) && first[r.Provider] == nil && remains(r) {
			first[r.Provider] = r
		}
	}
	if len(first) < 2 {
		return nil
	}
	return []Finding{Finding{
		Message: "This state uses both Proxmox providers: bpg for " + code(first[bpg].Address) +
			", and Telmate for " + code(first[telmate].Address) + ".",
		Fix: "Use a separate root module for each provider.",
	}.at(rv.block(first[telmate]).Place())}
}
