package gate

import (
	"slices"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/rules"
)

// fitness lists why a root's plan cannot be applied, even with approval.
func (f Facts) fitness(root Root) (refusals []record.Refusal) {
	others := len(f.Roots) > 1
	deferred := len(f.unappliedDependencies(root)) > 0
	switch {
	case deferred && (root.Failed() || root.Mocked()):
		// An unapplied dependency can cause either, and the root is planned again after the dependency is applied.
		return nil
	case root.heldAs(record.HoldUnsaved) && root.Hold.By == f.Request.Ref:
		return []record.Refusal{{Kind: record.RefuseUnsaved, Root: root.Path}}
	case root.Mocked():
		mocked := root.Planned.Mocked
		return []record.Refusal{{Kind: record.RefuseMocked, Root: root.Path, Roots: mocked, OtherRoots: others}}
	case root.Failed():
		return []record.Refusal{{Kind: record.RefusePlanFailed, Root: root.Path, OtherRoots: others}}
	case root.Partial() && root.Empty():
		return []record.Refusal{{Kind: record.RefuseEmptyTarget, Root: root.Path, OtherRoots: others}}
	}

	switch ids := root.blockingRules(); {
	case root.heldAs(record.HoldUnknown):
		// The function Apply has already refused this hold.
	case root.barred():
		refusals = []record.Refusal{root.held()}
	case len(ids) > 0:
		refusals = []record.Refusal{{Kind: record.RefuseBlocked, Root: root.Path, Names: ids, OtherRoots: others}}
	}
	settings := root.Settings(f.Repo)
	for _, variable := range root.Planned.Fixed {
		value, overridden := settings.ApplyEnv["TF_VAR_"+variable]
		if overridden && value != settings.Env["TF_VAR_"+variable] {
			refusal := record.Refusal{Kind: record.RefuseFixedVariable, Root: root.Path, Subject: variable}
			refusals = append(refusals, refusal)
		}
	}
	return refusals
}

func (r Root) blockingRules() (ids []string) {
	for _, finding := range r.findings(rules.Block) {
		ids = append(ids, finding.Rule)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// backups refuses to skip a backup where the server forbids that.
func (f Facts) backups(roots []Root) []record.Refusal {
	if !f.Run.NoBackup {
		return nil
	}
	var guests []string
	for _, root := range roots {
		if cluster := root.Settings(f.Repo).Proxmox; cluster == nil || !cluster.RequireBackup {
			continue
		}
		for _, loss := range root.Planned.Guests.Losses {
			guests = append(guests, loss.Label)
		}
	}
	if len(guests) == 0 {
		return nil
	}
	return []record.Refusal{{Kind: record.RefuseBackupRequired, Names: guests}}
}
