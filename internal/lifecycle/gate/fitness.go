package gate

import (
	"fmt"
	"slices"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/support/markdown"
	"github.com/planwarden/planwarden/rules"
)

// fitness lists why a root's plan can't be applied, whoever approves it.
func (f Facts) fitness(root Root) (refusals []record.Refusal) {
	name := markdown.Code(root.Path)
	others := ""
	if len(f.Roots) > 1 {
		others = " `/apply ROOT` applies another root alone."
	}
	// Either may come of what it depends on being unapplied, and it is planned again after that.
	if deferred := len(f.unappliedDependencies(root)) > 0; deferred && (root.Failed() || root.Mocked()) {
		return nil
	}
	if root.Unsaved {
		return refuse("The state of the last apply to "+name+" did not reach its backend, so this plan would do its work again.", "Push that state as its reply says, then comment `/plan`.")
	}
	if root.Mocked() {
		return refuse(name+" was planned with mock outputs of "+markdown.Codes(root.Planned.Mocked)+".", "Apply that first: `/plan ROOT` adds a root that is not touched."+others)
	}
	if root.Failed() {
		return refuse(name+" could not be planned.", "The summary shows the error: push a fix, or comment `/plan`."+others)
	}
	if root.Blocked() {
		var ids []string
		for _, finding := range root.with(rules.Block) {
			ids = append(ids, finding.Rule)
		}
		slices.Sort(ids)
		refusals = refuse(name+" is blocked by "+markdown.Codes(slices.Compact(ids))+".", "The summary says how to resolve it."+others)
	}
	// While its apply runs, a holder is waited for: it may be merged by then.
	if holder := root.Holder; holder != nil && !holder.Unknown && !root.Contended {
		refusals = append(refusals, Held(name, holder))
	}
	for _, variable := range f.ApplyVariables {
		if slices.Contains(root.Planned.Fixed, variable) {
			refusals = append(refusals, record.Refusal{
				Reason: fmt.Sprintf("The server's `apply_env` changes %s, but the saved plan of %s fixes that variable's value.", markdown.Code("TF_VAR_"+variable), name),
				Remedy: "Declare the variable with `ephemeral = true`, or give the value through the provider's own environment variable.",
			})
		}
	}
	return refusals
}

// Held is the refusal of a root, named in Markdown, that another apply keeps from us.
func Held(name string, holder *record.Holder) record.Refusal {
	link := markdown.Link(holder.Name, holder.URL)
	if holder.Unknown {
		return record.Refusal{
			Reason: fmt.Sprintf("%s is held by %s, whose apply has an unknown outcome and may still be running.", name, link),
			Remedy: "Make sure that it has stopped, then comment `/release` there.",
		}
	}
	if holder.Unsaved {
		return record.Refusal{
			Reason: fmt.Sprintf("%s is held by %s, whose apply could not save its state.", name, link),
			Remedy: "Push that state as the reply there says, then comment `/release` there.",
		}
	}
	return record.Refusal{
		Reason: fmt.Sprintf("%s is held by %s, which was applied and is not merged yet. This plan would undo its work.", name, link),
		Remedy: "Merge or close that one, or comment `/release` on it. This one is then planned again.",
	}
}

// backups refuses to skip a backup where the server forbids that.
func (f Facts) backups(roots []Root) []record.Refusal {
	if !f.Run.NoBackup || f.Repo.Proxmox == nil || !f.Repo.Proxmox.RequireBackup {
		return nil
	}
	var guests []string
	for _, root := range roots {
		for _, loss := range root.Planned.Guests.Losses {
			guests = append(guests, loss.Label)
		}
	}
	if len(guests) == 0 {
		return nil
	}
	return refuse("The server's `require_backup` forbids `--no-backup`, and this plan needs a backup of "+markdown.Codes(guests)+".", "Give the command without that flag.")
}
