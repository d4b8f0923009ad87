package rules

import (
	"cmp"
	"fmt"

	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/plan/source"
)

var lossRules = []Rule{
	{
		ID: "destroy", Severity: Confirm, Lowest: Confirm, check: eachDestructive(plan.Delete, destroyed),
		Summary: "A resource is destroyed",
		Explanation: "A guest's disks are erased with it, even those attached to another guest. To rename a " +
			"resource, add a `moved` block. To stop managing it, add a `removed` block.",
	},
	{
		ID: "replace", Severity: Confirm, Lowest: Confirm, check: eachDestructive(plan.Replace, replaced),
		Summary: "A resource is destroyed and created again",
		Explanation: "The new resource has none of the old data. The finding names the cause. Undo that change, add " +
			"it to `lifecycle.ignore_changes`, or confirm the loss.",
	},
	{
		ID: "unknown-action", Severity: Confirm, Lowest: Confirm, check: eachDestructive(plan.Unknown, unknownAction),
		Summary:     "The plan has an action that planwarden does not know",
		Explanation: "An unknown action counts as destructive. Read the plan itself before you confirm.",
	},
}

func eachDestructive(action plan.Action, describe func(*review, *plan.Resource) Finding) func(*review) []Finding {
	return eachChange(func(rv *review, r *plan.Resource) Finding {
		if !r.Destructive || r.Action != action {
			return Finding{}
		}
		return describe(rv, r)
	})
}

var deleteReasons = map[string]string{
	"delete_because_no_resource_config": ": it is no longer in the code",
	"delete_because_no_module":          ": its module is no longer in the code",
	"delete_because_count_index":        ": its index is beyond `count`",
	"delete_because_each_key":           ": its key is no longer in `for_each`",
	"delete_because_wrong_repetition":   ": its resource gained or lost `count` or `for_each`",
	"delete_because_no_move_target":     ": it was moved to an address that is not in the code",
}

func destroyed(rv *review, r *plan.Resource) Finding {
	if r.Deposed != "" {
		return loss(r, "is destroyed: an earlier replace left this old object behind.", rv.disksLost(r))
	}
	f := loss(r, "is destroyed"+deleteReasons[r.Reason]+".", rv.guardRemoved(r), rv.disksLost(r))
	_, stillDeclared := rv.declared()[plan.WithoutKeys(r.Address)]
	switch to := rv.renames()[r]; {
	case to != nil && to.Action == plan.Create:
		return f.fix("It seems to be renamed to", code(to.Address)+". To keep", noun(r)+", add a `moved` block.")
	case deleteReasons[r.Reason] == "":
		return f
	case !stillDeclared &&
		(r.Reason == "delete_because_no_resource_config" || r.Reason == "delete_because_no_module"):
		const removed = "removed {\n  from = %s\n\n  lifecycle {\n    destroy = false\n  }\n}"
		f = f.fix("To keep", noun(r)+", add a `moved` block if it was renamed,",
			"or a `removed` block with `destroy = false` to stop managing it.")
		return f.paste(fmt.Sprintf(removed, plan.WithoutKeys(r.Address)))
	}
	// A removed block cannot name one instance.
	return f.fix("If only its address changed, add a `moved` block from", code(r.Address)+".",
		"To keep", noun(r), "but stop managing it, run", command("state rm", r)+".")
}

// guardRemoved returns a sentence if r has prevent_destroy on the target branch. The engine cannot report this,
// because it sees only the merge request's code.
func (rv *review) guardRemoved(r *plan.Resource) string {
	calls, name := splitAddress(cmp.Or(r.MovedFrom, r.Address))
	if source.First(rv.base().Child(calls...).Named(name)).Text("lifecycle", "prevent_destroy") != "true" {
		return ""
	}
	return "The target branch protects it with `prevent_destroy`, and this branch removes that protection."
}

func unknownAction(_ *review, r *plan.Resource) Finding {
	f := loss(r, "has an action that planwarden does not know:", code(fmt.Sprint(r.Actions))+".",
		"It counts as destructive.")
	f.Stake = fmt.Sprint(r.Actions)
	return f.fix("Read the plan from OpenTofu or Terraform before you confirm.")
}

// disksLost says which disks are destroyed with r, and which other guests use them.
func (rv *review) disksLost(r *plan.Resource) string {
	lost := ""
	switch n := len(r.DisksLost); {
	case n == 1:
		lost = "Its " + DescribeDisks(r.DisksLost...) + " is lost."
	case n > 1:
		lost = "Its " + DescribeDisks(r.DisksLost...) + " are lost."
	case r.Guest != nil:
		lost = "The plan lists no disk for it. Any disk that it has, for example from its template, is lost."
	}
	if r.Guest == nil {
		return lost
	}
	vmid, _ := r.GuestBefore().VMID()
	users := rv.borrowers()[vmidKey{rv.cluster(r), vmid}]
	if len(users) == 0 {
		return lost
	}
	describe := func(b borrower) string { return label(b.guest) + " as " + code(b.slot) }
	return lost + " Its volumes are also used by " + some(users, describe) + "."
}

// borrower is a guest that has another guest's volume in a slot.
type borrower struct {
	guest *plan.Resource
	slot  string
}

func (rv *review) findBorrowers() map[vmidKey][]borrower {
	borrowers := map[vmidKey][]borrower{}
	for _, r := range rv.guests {
		if r.Action == plan.Delete {
			continue
		}
		config := r.GuestBefore()
		if r.Action == plan.Create {
			config = r.GuestAfter()
		}
		for _, d := range config.Disks() {
			if !d.Borrowed {
				continue
			}
			if own, _ := config.VMID(); d.Owner() != 0 && d.Owner() != own {
				owner := vmidKey{rv.cluster(r), d.Owner()}
				borrowers[owner] = append(borrowers[owner], borrower{r, d.Slot})
			}
		}
	}
	return borrowers
}
