package doctor

import (
	"context"
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/support/cabundle"
	"github.com/planwarden/planwarden/internal/support/sets"
)

// checkCustomers reports the included files. With the Repo option, another customer's mistake is only a warning.
func (d doctor) checkCustomers(context.Context) (results []Result) {
	for _, pattern := range d.Config.Unmatched {
		results = append(results, Subject("include").Warn(pattern+" matches no file",
			"Correct the glob, or add a customer with `planwarden setup --customer NAME`."))
	}
	for _, fault := range d.Config.Faults {
		const text = "cannot be used, so nothing is planned or applied for its repositories"
		remedy := "  " + strings.ReplaceAll(fault.Reason, "\n", "\n  ") + "\nFix that, and run `planwarden reload`."
		stopsRepo := slices.ContainsFunc(d.repos(), func(entry config.Repo) bool {
			return entry.Broken != "" && (entry.File == fault.File || strings.Contains(entry.Broken, fault.File))
		})
		if d.Repo == "" || stopsRepo {
			results = append(results, Subject(fault.File).Fail(text, remedy))
		} else {
			results = append(results, Subject(fault.File).Warn("cannot be used, which does not stop "+d.Repo,
				"Run `planwarden doctor` without --repo to see why."))
		}
	}
	return results
}

// checkDelegated lists the agents as skipped, because their work cannot be checked from the server.
func (d doctor) checkDelegated(context.Context) (results []Result) {
	served := map[string][]string{}
	for _, entry := range d.repos() {
		if entry.Agent != "" && entry.Broken == "" {
			served[entry.Agent] = append(served[entry.Agent], entry.Match)
		}
	}
	const remedy = "Run `planwarden doctor --agent` on its host. `planwarden status` says if it is offline."
	for _, name := range sortedKeys(served) {
		text := "has the engines, hooks and Proxmox tokens of " + strings.Join(served[name], ", ")
		results = append(results, Subject("agent "+name).Skip(text, remedy))
	}
	return results
}

// worksHere reports whether this host may plan a selected repository: one that has no agent, and is not stopped.
func (d doctor) worksHere() bool {
	entries := d.repos()
	here := func(entry config.Repo) bool { return entry.Agent == "" && entry.Broken == "" }
	return len(entries) == 0 || slices.ContainsFunc(entries, here)
}

// inScope reports whether an entry is checked: with the Repo option, only those of that repository's file are.
func (d doctor) inScope(entry config.Repo) bool {
	sameFile := func(selected config.Repo) bool { return selected.File == entry.File }
	return entry.Broken == "" && (d.Repo == "" || slices.ContainsFunc(d.repos(), sameFile))
}

func (d doctor) entriesInScope() []config.Repo { return sets.Filter(d.Config.Repos, d.inScope) }

// trusting returns a doctor whose client also trusts a customer's ca_file.
func (d doctor) trusting(certificates string) doctor {
	d.Client = cabundle.Trusting(d.Client, certificates)
	return d
}
