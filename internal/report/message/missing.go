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

// shortName is a guest's name, or else the label of what was lost.
func shortName(m record.Missing) string {
	if m.Guest != nil && m.Guest.Name != "" {
		return markdown.Cut(m.Guest.Name, 60)
	}
	return markdown.Cut(m.Label, 100)
}

// fewNames names two losses in plain text, or else the first and how many more.
func fewNames(lost []record.Missing) string {
	if len(lost) == 2 {
		return nameAmong(lost[0], lost) + " and " + nameAmong(lost[1], lost)
	}
	return nameAmong(lost[0], lost) + wording.AndMore(len(lost)-1)
}

// nameAmong is a short name that tells a loss from its namesakes.
func nameAmong(m record.Missing, all []record.Missing) string {
	name := shortName(m)
	namesakes := sets.Filter(all, func(other record.Missing) bool { return shortName(other) == name })
	sameRoot := sets.Filter(namesakes, func(other record.Missing) bool { return other.Root == m.Root })
	switch {
	case len(namesakes) == 1:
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

// hasArchive reports whether a loss is a guest that planwarden backed up.
func hasArchive(m record.Missing) bool { return m.Guest != nil && m.Archive != "" }

// restoreLine writes the /restore of exactly these guests.
func restoreLine(lost []record.Missing) string {
	line := commandLine(command.Restore)
	root := lost[0].Root
	if !slices.ContainsFunc(lost, func(m record.Missing) bool { return m.Root != root }) {
		for _, m := range lost {
			line += " " + m.Address
		}
		return line + " --root " + commandWord(root)
	}
	// A command takes one root, and names differ between roots more often than addresses do.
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
			return line // Only the command without names can have chosen both.
		}
		names = append(names, name)
	}
	return line + " " + strings.Join(names, " ")
}

// dismissLine writes the /dismiss of a missing resource, with TEXT in place of the reason.
func dismissLine(address, root string) string {
	return commandLine(command.Dismiss) + " " + address + " --root " + commandWord(root) + " --reason TEXT"
}

func dismissed(d *record.Dismissal) string {
	return "### ☑️ No longer counted as missing\n\n" + markdown.Code(d.User) + " gave up " + markdown.Codes(d.Labels) +
		". Reason: " + markdown.Text(markdown.Cut(d.Reason, 1000)) + "\n\nNothing was restored or deleted. " +
		"If the code still has " + byNumber(len(d.Labels), "it", "them") + ", a plan can now create " +
		byNumber(len(d.Labels), "it", "them") + " **empty** without this warning.\n\n" +
		"**Next:** read the summary for what is left to do."
}
