package message

import (
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/lifecycle/command"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/support/markdown"
	"github.com/planwarden/planwarden/internal/support/sets"
	"github.com/planwarden/planwarden/internal/support/wording"
)

// shortName returns the name of a lost guest, or the label of any other lost resource.
func shortName(m record.Missing) string {
	if m.Guest != nil && m.Guest.Name != "" {
		return markdown.Cut(m.Guest.Name, 60)
	}
	return markdown.Cut(m.Label, 100)
}

// fewNames names lost resources in plain text: "a", "a and b", or "a and 2 more".
func fewNames(lost []record.Missing) string {
	if len(lost) == 2 {
		return nameAmong(lost[0], lost) + " and " + nameAmong(lost[1], lost)
	}
	return nameAmong(lost[0], lost) + wording.AndMore(len(lost)-1)
}

// nameAmong returns a short name for m that distinguishes it from the others in all.
func nameAmong(m record.Missing, all []record.Missing) string {
	name := shortName(m)
	sameName := sets.Filter(all, func(other record.Missing) bool { return shortName(other) == name })
	sameRoot := sets.Filter(sameName, func(other record.Missing) bool { return other.Root == m.Root })
	switch {
	case len(sameName) == 1:
		return name
	case len(sameRoot) == 1 && m.Root != "":
		return name + " in " + markdown.Cut(rootName(m.Root, asIs), 60)
	}
	return markdown.Cut(m.Label, 100)
}

// byNumber chooses between the words for one thing and for several.
func byNumber(n int, one, several string) string {
	if n == 1 {
		return one
	}
	return several
}

// hasArchive reports whether a missing resource is a guest that planwarden backed up.
func hasArchive(m record.Missing) bool { return m.Guest != nil && m.Archive != "" }

// restoreLine returns the /restore command for exactly these guests.
func restoreLine(lost []record.Missing) string {
	line := commandLine(command.Restore)
	root := lost[0].Root
	if !slices.ContainsFunc(lost, func(m record.Missing) bool { return m.Root != root }) {
		for _, m := range lost {
			line += " " + m.Address
		}
		return line + " --root " + commandWord(root)
	}
	// The command takes only one --root. So guests in several roots are selected by name or VMID,
	// which are unique more often than addresses.
	var names []string
	for _, m := range lost {
		name := m.Address
		switch {
		case m.Guest == nil:
		case m.Guest.Name != "" && nameAmong(m, lost) == shortName(m):
			name = commandWord(m.Guest.Name)
		case m.Guest.VMID != "":
			name = m.Guest.VMID
		}
		if slices.Contains(names, name) {
			return line // Two guests have the same name, so only a plain /restore selects both.
		}
		names = append(names, name)
	}
	return line + " " + strings.Join(names, " ")
}

// dismissLine returns the /dismiss command for a missing resource, with TEXT in place of the reason.
func dismissLine(address, root string) string {
	return commandLine(command.Dismiss) + " " + address + " --root " + commandWord(root) + " --reason TEXT"
}

func dismissed(d *record.Dismissal) string {
	them := byNumber(len(d.Labels), "it", "them")
	return "### ☑️ No longer counted as missing\n\n" + markdown.Code(d.User) + " accepted the loss of " +
		markdown.Codes(d.Labels) + ". Reason: " + markdown.Text(markdown.Cut(d.Reason, 1000)) +
		"\n\nNothing was restored or deleted. " +
		"If the code still has " + them + ", a plan can now create " + them + " **empty** without this warning.\n\n" +
		"**Next:** read the summary for what is left to do."
}
