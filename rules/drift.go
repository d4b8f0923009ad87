package rules

import (
	"slices"

	"github.com/planwarden/planwarden/internal/plan"
)

var driftRules = []Rule{{
	ID: "drift", Severity: Warn, check: eachChange(drift),
	Summary: "The plan undoes a change that was made outside the code",
	Explanation: "Someone edited or deleted the resource by hand or with another tool. To keep that change, write it " +
		"into the code.",
}}

// vanished reports whether the state has r, and the provider could not find it.
func (rv *review) vanished(r *plan.Resource) bool {
	found := rv.drifted[r.Address]
	return found != nil && found.Action == plan.Delete
}

// replacedForTaint reports whether r is replaced because it is tainted. A failed create leaves an incomplete state,
// so what a refresh finds in such an object is no evidence of an outside edit.
func replacedForTaint(r *plan.Resource) bool {
	return r.Action == plan.Replace && (r.Tainted || r.Reason == byTaint)
}

func drift(rv *review, r *plan.Resource) Finding {
	found := rv.drifted[r.Address]
	_, unlisted := rv.unlistedSnippet(r)
	switch {
	case found == nil || unlisted || !creates(r) && r.Action != plan.Update:
		return Finding{}
	case found.Action == plan.Delete && r.Guest != nil:
		f := about(r, "has vanished: the state has it, but Proxmox did not find it.",
			"The plan creates an empty one in its place.")
		return f.fix("It may be on another node, or hidden from the token: look for it before applying.",
			"If it was deleted by mistake, restore its backup and plan again.")
	case found.Action == plan.Delete:
		return about(r, "was deleted outside the code, and the plan creates it again.").
			fix("If it was deleted on purpose, remove it from the code.")
	case replacedForTaint(r):
		// The finding about the replace names the disks that are lost, whoever added them.
		return Finding{}
	}
	var undone []plan.Attribute
	how := "The plan undoes that."
	for _, edit := range found.Diff {
		at := slices.IndexFunc(r.Diff, func(planned plan.Attribute) bool { return overwrites(r, planned, edit) })
		if at < 0 || blank(edit) || keepsElements(r, found, edit.Path) {
			continue
		}
		undone = append(undone, edit)
		if r.Diff[at].Path == edit.Path && r.Diff[at].After != edit.Before {
			how = "The plan overwrites that."
		}
	}
	if len(undone) == 0 {
		return Finding{}
	}
	if rv.forcedByDrift(r) {
		how = "The plan undoes that by replacing " + noun(r) + "."
	}
	return about(r, "was changed outside the code:", differences(undone)+".", how).on(undone[0].Path).
		fix("To keep the outside edit, write it into the code, or add it to `lifecycle.ignore_changes`.")
}

// unmanaged are attributes that Telmate/proxmox reads back although the code
// leaves them out, and then plans to clear, to no effect.
var unmanaged = []string{"vm_state", "power_state", "startup_shutdown", "bootdisk", "smbios"}

func overwrites(r *plan.Resource, planned, edit plan.Attribute) bool {
	switch {
	case !within(planned.Path, edit.Path) && !within(edit.Path, planned.Path):
		return false
	case planned.After == plan.NotKnown:
		// A computed value, such as the addresses that the agent reports.
		return false
	}
	return r.Type != telmateVM || planned.After != "" || !slices.Contains(unmanaged, topName(planned.Path))
}

// keepsElements reports whether an attribute is a list of words, such as tags, and the plan keeps the drift in it:
// the added words stay, and the removed words do not come back.
func keepsElements(r, found *plan.Resource, name string) bool {
	isList := name == "tags" || len(found.Before.Get(name).List())+len(found.After.Get(name).List()) > 0
	if !isList || r.After.Get(name).Unknown() {
		return false
	}
	// Telmate has its tags in one string.
	elements := func(side plan.Value) []string {
		return append(texts(side.Get(name)), splitList(side.Get(name).Text())...)
	}
	was, is, planned := elements(found.Before), elements(found.After), elements(r.After)
	return !slices.ContainsFunc(slices.Concat(was, is), func(e string) bool {
		drifted := slices.Contains(was, e) != slices.Contains(is, e)
		// A block has no text, and cannot be compared here.
		return e == "" || drifted && slices.Contains(is, e) != slices.Contains(planned, e)
	})
}

// blank reports whether a difference is only between ways to write "not set".
func blank(a plan.Attribute) bool {
	unset := func(text string) bool { return slices.Contains([]string{"", `""`, "false", "0", "[]", "{}"}, text) }
	return a.Lines == nil && unset(a.Before) && unset(a.After)
}
